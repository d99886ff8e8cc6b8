//! Putting chunks in a terrain's edits, and taking them back.

use std::{collections::VecDeque, sync::Arc};

use bevy::{
    math::DAffine2,
    prelude::*,
    tasks::{AsyncComputeTaskPool, TaskPool},
};

use super::EditError;
use crate::terrain::{
    components::Terrain,
    field::{
        Change, EditFrame, Field, TerrainChannels, chunks_holding,
        edits::{ChunkIdentity, EditStore, LazyChunk, MAX_CHUNKS, samples_of_chunk},
        reach_of, resample,
    },
    space::overlap,
};

/// What an edit replaced. [`TerrainEditor::revert`](super::TerrainEditor::revert) puts it back exactly.
#[derive(Clone)]
pub struct TerrainEdit {
    frame: EditFrame,
    /// Nothing if the brush missed the terrain.
    change: Option<Change>,
    /// The chunks in and around it, as they were.
    before: Arc<EditStore>,
    /// Where it put chunks, and which.
    placed: Vec<(IVec2, Option<ChunkIdentity>)>,
}

/// Chunks to put in a field; nothing where one is to go.
pub(super) type Chunks = Vec<(IVec2, Option<LazyChunk>)>;

impl std::fmt::Debug for TerrainEdit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TerrainEdit")
            .field("grid", &self.frame.grid)
            .field("change", &self.change)
            .finish_non_exhaustive()
    }
}

impl TerrainEdit {
    pub(super) fn nothing(frame: EditFrame) -> Self {
        Self { frame, change: None, before: default(), placed: Vec::new() }
    }

    /// Puts `chunks` in the field, and returns what they replaced.
    pub(super) fn make(field: &mut Field, change: Change, chunks: Chunks) -> Result<Self, EditError> {
        let fits = |field: &Field| {
            let added = chunks.iter().filter(|(at, chunk)| chunk.is_some() && field.edits.get(*at).is_none());
            added.count() <= MAX_CHUNKS.saturating_sub(field.edits.len())
        };
        if !fits(field) {
            Arc::make_mut(&mut field.edits).prune();
        }
        if !fits(field) {
            return Err(EditError::TooManyEdits);
        }
        let mut before = EditStore::default();
        for (at, chunk) in field.edits.within(change.samples.inflate(2)) {
            before.replace(at, Some(chunk.clone()));
        }
        let placed = chunks.iter().map(|(at, chunk)| (*at, chunk.as_ref().map(LazyChunk::identity))).collect();
        let store = Arc::make_mut(&mut field.edits);
        for (at, chunk) in chunks {
            store.replace(at, chunk);
        }
        Ok(Self { frame: field.frame, change: Some(change), before: Arc::new(before), placed })
    }

    /// What undoing it changes, and the chunks that do so. Nothing if it changed nothing.
    pub(super) fn inverse(&self, field: &Field) -> Result<Option<(Change, Chunks)>, EditError> {
        let Some(change) = self.change else { return Ok(None) };
        let is_as_left = |(at, placed): &(IVec2, _)| field.edits.get(*at).map(LazyChunk::identity) == *placed;
        if self.frame == field.frame && self.placed.iter().all(is_as_left) {
            return Ok(Some((
                change,
                self.placed.iter().map(|(at, _)| (*at, self.before.get(*at).cloned())).collect(),
            )));
        }

        // A later edit shares its chunks, or the grid has changed. So only its own samples are put back.
        let new_from_old = if self.frame == field.frame { DAffine2::IDENTITY } else { self.frame.to(&field.frame) };
        let samples = reach_of(change.samples, new_from_old);
        let (samples, chunks) = samples.zip(chunks_holding([samples].into_iter())).ok_or(EditError::TooManyEdits)?;
        let restore = |at: IVec2| {
            let (before, current) = (self.before.clone(), field.edits.get(at).cloned());
            let part = overlap(samples, samples_of_chunk(at))?;
            let restored = LazyChunk::new(move || {
                resample(
                    &before,
                    new_from_old.inverse(),
                    current.map(|chunk| chunk.get().clone()).unwrap_or_default(),
                    part,
                )
            });
            Some((at, Some(restored)))
        };
        Ok(Some((Change { samples, channels: TerrainChannels::ALL }, chunks.into_iter().filter_map(restore).collect())))
    }
}

/// The chunks of each edit that may not be worked out yet, oldest first.
#[derive(Component, Default)]
pub(super) struct Backlog(VecDeque<Arc<[LazyChunk]>>);

/// The chunks hold the ground that they were made on, which must go with its `Terrain`.
pub(super) fn release_backlog(removed: On<Remove, Terrain>, mut backlogs: Query<&mut Backlog>) {
    if let Ok(mut backlog) = backlogs.get_mut(removed.entity) {
        backlog.0.clear();
    }
}

impl Backlog {
    /// Each holds the ground before it, and a query may have to work through them all. Past this many,
    /// the editing thread helps.
    const MAX_EDITS: usize = 48;

    /// Has a task work `chunks` out.
    pub fn push(&mut self, chunks: impl Iterator<Item = LazyChunk>) {
        let work_out = |chunks: &[LazyChunk]| chunks.iter().for_each(|chunk| _ = chunk.get());
        self.0.retain(|chunks| !chunks.iter().rev().all(LazyChunk::is_worked_out));
        let chunks: Arc<[_]> = chunks.collect();
        let unfinished = Arc::downgrade(&chunks);
        self.0.push_back(chunks);
        let task = async move { unfinished.upgrade().inspect(|chunks| work_out(chunks)).is_some() };
        AsyncComputeTaskPool::get_or_init(TaskPool::default).spawn(task).detach();
        if self.0.len() > Self::MAX_EDITS {
            self.0.pop_front().inspect(|oldest| work_out(oldest));
        }
    }
}
