//! Sets a whole rectangle of heights.

use std::sync::Arc;

use bevy::{math::DVec2, prelude::*};

use super::{EditError, undo::Replacement};
use crate::terrain::{
    field::{
        Field, TerrainChannels,
        edits::{Chunk, LazyChunk, MAX_CHUNKS, chunks_of, index_in_chunk, plane, samples_of_chunk, values},
    },
    query::HeightGrid,
    space::{Lattice, MAX_HEIGHT, Raster, count_of, is_height, overlap, samples_of},
};

/// What gives `field` the heights of `grid`. `origin` is the terrain's.
pub(super) fn with_heights(field: &Field, origin: DVec2, grid: &HeightGrid) -> Result<Replacement, EditError> {
    let samples = samples_under(field, origin, grid)?;
    let chunks = chunks_of(samples);
    if count_of(chunks) > MAX_CHUNKS {
        return Err(EditError::TooManyEdits);
    }
    if !grid.heights.iter().copied().all(is_height) {
        return Err(EditError::Heights("each must be finite, within ±1e9"));
    }
    let shared = Arc::new((field.clone(), Raster { lattice: Lattice::new(0, samples), values: grid.heights.clone() }));
    let lazily = |at: IVec2| {
        let shared = shared.clone();
        let work = move || {
            // Outside `work_out`, whose planes would otherwise pile up on the stack for each edit that waits.
            let old = shared.0.edits.own().get(at).map(|old| old.get().clone()).unwrap_or_default();
            work_out(&shared.0, &shared.1, at, old)
        };
        (at, Some(LazyChunk::new(work)))
    };
    let chunks = samples_of(chunks).map(lazily).collect();
    Ok(Replacement { areas: vec![samples], channels: TerrainChannels::HEIGHTS, chunks })
}

fn samples_under(field: &Field, origin: DVec2, grid: &HeightGrid) -> Result<IRect, EditError> {
    let require = |holds: bool, cause| holds.then_some(()).ok_or(EditError::Heights(cause));
    let count = grid.size.as_u64vec2().element_product();
    require(count > 0 && count == grid.heights.len() as u64, "its heights must fill its size")?;
    require(grid.cell_size == field.grid.cell_size.as_vec2(), "its cells must be the terrain's")?;
    let first = field.grid.sample_from_map(grid.corner.as_dvec2() + origin).round();
    let last = first + grid.size.as_dvec2() - 1.0;
    let inside = field.grid.samples_within(first, last);
    let whole = inside.filter(|samples| samples.min.as_dvec2() == first && samples.max.as_dvec2() == last);
    whole.ok_or(EditError::Heights("it must lie within the terrain"))
}

#[inline(never)]
fn work_out(before: &Field, heights: &Raster<f32>, at: IVec2, mut chunk: Chunk) -> Chunk {
    let shapes = before.shapes(Lattice::new(0, samples_of_chunk(at)));
    let mut rises = values(&chunk.rises);
    for sample in overlap(samples_of_chunk(at), heights.lattice.points).into_iter().flat_map(samples_of) {
        // Adding the difference leaves a height that is the same untouched, to the bit.
        let rise = &mut rises[index_in_chunk(sample)];
        *rise = (*rise + (heights[sample] - shapes[sample].height)).clamp(-MAX_HEIGHT, MAX_HEIGHT);
    }
    chunk.rises = plane(rises);
    chunk
}
