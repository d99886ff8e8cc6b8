//! Putting chunks in a terrain's edits, and taking them back.

use std::{
    panic::{RefUnwindSafe, UnwindSafe},
    sync::Arc,
};

use bevy::{
    math::DAffine2,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::EditError;
use crate::terrain::{
    components::TerrainLayers,
    field::{
        EditFrame, Field, Paint, TerrainChannels, chunks_holding,
        edits::{CHUNK_SAMPLES, ChunkIdentity, EditStore, LazyChunk, MAX_CHUNKS, samples_of_chunk},
        reach_of, resample,
    },
    space::overlap,
};

/// Part of a terrain's edits as they once were: what an edit replaced, or a
/// [`checkpoint`](super::TerrainEditor::checkpoint). [`revert`](super::TerrainEditor::revert) puts
/// it back exactly, also after it has been through `serde` to another machine.
#[derive(Clone)]
pub struct TerrainEdit {
    pub(super) frame: EditFrame,
    /// The samples that it is about. There are none if the brush missed the terrain.
    pub(super) areas: Vec<IRect>,
    channels: TerrainChannels,
    /// The chunks in and around them, as they were.
    pub(super) before: Arc<EditStore>,
    /// Where it put chunks, and which.
    placed: HashMap<IVec2, Option<ChunkIdentity>>,
    /// Whether those differ from `before` by this edit alone.
    owns_its_chunks: bool,
    /// The layers that its paint is for, if the edit rearranged them.
    pub(super) layers: Option<Arc<TerrainLayers>>,
}

// The asset handles in `layers` would take these away. It never changes them, so a panic cannot leave them half changed.
impl UnwindSafe for TerrainEdit {}
impl RefUnwindSafe for TerrainEdit {}

/// Chunks to put in a field, and the samples and channels in which they may differ from its own.
pub(super) struct Replacement {
    pub areas: Vec<IRect>,
    pub channels: TerrainChannels,
    /// Nothing where one is to go.
    pub chunks: Vec<(IVec2, Option<LazyChunk>)>,
}

impl std::fmt::Debug for TerrainEdit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TerrainEdit")
            .field("grid", &self.frame.grid)
            .field("areas", &self.areas)
            .finish_non_exhaustive()
    }
}

impl TerrainEdit {
    /// What `store` holds in `areas`.
    pub(super) fn of(frame: EditFrame, store: &EditStore, areas: Vec<IRect>) -> Self {
        let mut before = EditStore::default();
        // Resampling for another grid reads a little past them.
        for (at, chunk) in areas.iter().flat_map(|area| store.within(area.inflate(2))) {
            before.replace(at, Some(chunk.clone()));
        }
        let channels = TerrainChannels::ALL;
        Self {
            frame,
            areas,
            channels,
            before: Arc::new(before),
            placed: default(),
            owns_its_chunks: false,
            layers: None,
        }
    }

    /// Puts chunks in the field, and returns what they replaced.
    pub(super) fn make(field: &mut Field, replacement: Replacement) -> Result<Self, EditError> {
        let Replacement { areas, channels, chunks } = replacement;
        let fits = |field: &Field| {
            let added = chunks.iter().filter(|(at, chunk)| chunk.is_some() && field.edits.own().get(*at).is_none());
            added.count() <= MAX_CHUNKS.saturating_sub(field.edits.own().len())
        };
        if !fits(field) {
            field.edits.prune();
        }
        if !fits(field) {
            return Err(EditError::TooManyEdits);
        }
        let placed = chunks.iter().map(|(at, chunk)| (*at, chunk.as_ref().map(LazyChunk::identity))).collect();
        let inverse =
            Self { channels, placed, owns_its_chunks: true, ..Self::of(field.frame, field.edits.own(), areas) };
        for (at, chunk) in chunks {
            field.edits.replace_own(at, chunk);
        }
        Ok(inverse)
    }

    /// What puts it back.
    pub(super) fn replacement(&self, field: &Field) -> Result<Replacement, EditError> {
        let is_as_left = |(at, placed): (&IVec2, &_)| field.edits.own().get(*at).map(LazyChunk::identity) == *placed;
        if self.owns_its_chunks && self.frame == field.frame && self.placed.iter().all(is_as_left) {
            let chunks = self.placed.keys().map(|&at| (at, self.before.get(at).cloned())).collect();
            return Ok(Replacement { areas: self.areas.clone(), channels: self.channels, chunks });
        }
        self.replacement_of_own_samples(field).ok_or(EditError::TooManyEdits)
    }

    /// For when other edits share its chunks, or the grid has changed. Nothing if it covers too much of the new one.
    fn replacement_of_own_samples(&self, field: &Field) -> Option<Replacement> {
        let new_from_old = if self.frame == field.frame { DAffine2::IDENTITY } else { self.frame.to(&field.frame) };
        let areas: Vec<_> = self.areas.iter().map(|&area| reach_of(area, new_from_old)).collect::<Option<_>>()?;

        // Where neither side has a chunk, there is nothing to put back.
        let old_chunks = self.before.all().into_iter().map(|(at, _)| reach_of(samples_of_chunk(at), new_from_old));
        let mut edited: HashSet<_> = chunks_holding(old_chunks)?;
        edited.extend(areas.iter().flat_map(|&area| field.edits.own().within(area)).map(|(at, _)| at));

        let restore = |at: IVec2| {
            let parts: Vec<_> = areas.iter().filter_map(|&area| overlap(area, samples_of_chunk(at))).collect();
            let before = self.before.clone();
            let current = field.edits.own().get(at).cloned();
            (!parts.is_empty()).then(|| {
                let restored = LazyChunk::new(move || {
                    let current = current.map(|chunk| chunk.get().clone()).unwrap_or_default();
                    resample(&before, new_from_old.inverse(), current, &parts)
                });
                (at, Some(restored))
            })
        };
        let chunks = edited.into_iter().filter_map(restore).collect();
        Some(Replacement { areas, channels: TerrainChannels::ALL, chunks })
    }

    /// Takes in the inverse of a later edit on the same grid, so that one revert undoes both.
    /// What lay between the two is let go.
    pub(super) fn absorb(&mut self, later: Self) {
        let before = Arc::make_mut(&mut self.before);
        for (at, chunk) in later.before.all().into_iter().filter(|(at, _)| !self.placed.contains_key(at)) {
            before.replace(at, Some(chunk.clone()));
        }
        self.owns_its_chunks &= later.owns_its_chunks;
        for (at, placed) in later.placed {
            if let Some(earlier) = self.placed.insert(at, placed) {
                self.owns_its_chunks &= earlier == later.before.get(at).map(LazyChunk::identity);
            }
        }
        for area in later.areas {
            if !self.areas.iter().any(|known| known.union(area) == *known) {
                self.areas.push(area);
            }
        }
        self.channels = self.channels | later.channels;
        self.layers = self.layers.take().or(later.layers);
    }

    /// Whether putting it back would do nothing.
    pub(super) fn is_empty(&self) -> bool {
        self.areas.is_empty() && self.layers.is_none()
    }

    /// The most memory that it keeps from being freed. It shares the channels that it did not change.
    pub(super) fn bytes(&self) -> u64 {
        let TerrainChannels { heights, paint, holes } = self.channels;
        let of_a_sample =
            usize::from(heights) * size_of::<f32>() + usize::from(paint) * size_of::<Paint>() + usize::from(holes);
        let old_chunks =
            self.before.all().into_iter().filter(|(at, _)| self.placed.is_empty() || self.placed.contains_key(at));
        let addresses = self.placed.len() * 64 + self.areas.len() * size_of::<IRect>();
        (old_chunks.count() * CHUNK_SAMPLES * of_a_sample + self.before.table_bytes() + addresses + size_of::<Self>())
            as u64
    }
}
