//! Keeps edits in their place when a terrain's samples change.
//!
//! On generated ground that place is in map space. On a heightmap it is among the file's own samples,
//! so edits stay on their hill however the map is stretched, cropped or resampled.

use std::sync::Arc;

use bevy::{
    math::{DAffine2, DMat2, DVec2, dvec2},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    PaintMix,
    edits::{
        CHUNK_LEVEL, Chunk, EditStore, LazyChunk, MAX_CHUNKS, chunks_of, index_in_chunk, plane, samples_of_chunk,
        values,
    },
};
use crate::terrain::space::{ENDLESS_REACH, Grid, count_of, samples_of};

/// A little farther than an endless terrain reaches.
const MAX_SAMPLE: f64 = (ENDLESS_REACH + 64) as f64;

/// What the samples of some edits stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct EditFrame {
    pub grid: Grid,
    /// On a heightmap: its columns and rows, and the way from the grid's samples to its own.
    pub map: Option<(UVec2, DAffine2)>,
}

impl EditFrame {
    /// Leads from this frame's sample space to `other`'s.
    pub fn to(&self, other: &Self) -> DAffine2 {
        let map_from_sample = |grid: &Grid| {
            DAffine2::from_mat2_translation(DMat2::from_diagonal(grid.cell_size), grid.map_from_sample(DVec2::ZERO))
        };
        match self.map.zip(other.map) {
            Some(((size, from), (other_size, to))) if size == other_size => to.inverse() * from,
            _ => map_from_sample(&other.grid).inverse() * map_from_sample(&self.grid),
        }
    }
}

/// Edits, with the frame that they were made in.
#[derive(Clone)]
pub(crate) struct Sheet {
    pub frame: EditFrame,
    pub store: Arc<EditStore>,
}

/// The samples of another frame whose values depend on `samples`. Nothing if they are out of any terrain's reach.
pub(crate) fn reach_of(samples: IRect, new_from_old: DAffine2) -> Option<IRect> {
    // A sample blends into its neighbours, but has no part in them.
    let (min, max) = (samples.min.as_dvec2() - 0.999, samples.max.as_dvec2() + 0.999);
    let corners =
        [min, dvec2(max.x, min.y), dvec2(min.x, max.y), max].map(|corner| new_from_old.transform_point2(corner));
    let min = corners.into_iter().fold(DVec2::MAX, DVec2::min).ceil();
    let max = corners.into_iter().fold(DVec2::MIN, DVec2::max).floor().max(min);
    let is_in_reach = corners.iter().all(|corner| corner.is_finite() && corner.abs().max_element() < MAX_SAMPLE);
    is_in_reach.then(|| IRect { min: min.as_ivec2(), max: max.as_ivec2() })
}

/// The chunks that hold `parts`. Nothing if they are far past the limit.
pub(crate) fn chunks_holding(parts: impl Iterator<Item = Option<IRect>>) -> Option<HashSet<IVec2>> {
    // A shift by part of a chunk spreads each over four.
    const MOST: usize = 4 * MAX_CHUNKS;
    let mut found = HashSet::new();
    for part in parts {
        let chunks = chunks_of(part?);
        if count_of(chunks) > MOST || found.len() > MOST {
            return None;
        }
        found.extend(samples_of(chunks));
    }
    Some(found)
}

impl Sheet {
    /// Its edits on another frame's samples, beyond that one's edges too. Nothing if they would be too many.
    pub fn converted(&self, frame: &EditFrame) -> Option<Arc<EditStore>> {
        let new_from_old = self.frame.to(frame);
        if self.frame == *frame || new_from_old.abs_diff_eq(DAffine2::IDENTITY, 1e-12) {
            return Some(self.store.clone());
        }
        let reaches = self.store.all().into_iter().map(|(at, _)| reach_of(samples_of_chunk(at), new_from_old));
        let old_from_new = new_from_old.inverse();
        let mut store = EditStore::default();
        for at in chunks_holding(reaches)? {
            let old = self.store.clone();
            store.replace(
                at,
                Some(LazyChunk::new(move || resample(&old, old_from_new, Chunk::default(), &[samples_of_chunk(at)]))),
            );
        }
        Some(Arc::new(store))
    }
}

/// `chunk`, with the samples in some `parts` of it taken from the edits of another frame.
pub(crate) fn resample(old: &EditStore, old_from_new: DAffine2, mut chunk: Chunk, parts: &[IRect]) -> Chunk {
    let (mut rises, mut paint, mut holes) = (values(&chunk.rises), values(&chunk.paint), values(&chunk.holes));
    let around = parts.iter().copied().reduce(|all, one| all.union(one)).into_iter().flat_map(samples_of);
    for sample in around.filter(|&sample| parts.iter().any(|part| part.contains(sample))) {
        // Samples that the two frames share keep their very bits.
        let point = old_from_new.transform_point2(sample.as_dvec2());
        let point = DVec2::select((point - point.round()).abs().cmplt(DVec2::splat(1e-6)), point.round(), point);
        let first = point.floor();
        let (mut rise, mut mix, mut hole) = (0.0, PaintMix::default(), 0.0);
        for corner in [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE] {
            let share = (1.0 - (point - first - corner).abs()).element_product() as f32;
            let at = (first + corner).as_ivec2();
            let Some(from) = old.get(at >> CHUNK_LEVEL).filter(|_| share > 0.0).map(LazyChunk::get) else { continue };
            let index = index_in_chunk(at);
            rise += share * from.rises.as_ref().map_or(0.0, |rises| rises[index]);
            hole += share * f32::from(from.holes.as_ref().is_some_and(|holes| holes[index]));
            if let Some(paint) = &from.paint {
                mix.add(paint[index], share);
            }
        }
        let index = index_in_chunk(sample);
        (rises[index], paint[index], holes[index]) = (rise, mix.paint(), hole >= 0.5);
    }
    (chunk.rises, chunk.paint, chunk.holes) = (plane(rises), plane(paint), plane(holes));
    chunk
}
