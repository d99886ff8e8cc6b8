//! Putting chunks in a terrain's edits, and taking them back.

use std::{collections::VecDeque, sync::Arc};

use bevy::{
    prelude::*,
    tasks::{AsyncComputeTaskPool, TaskPool},
};

use super::EditError;
use crate::terrain::{
    components::Terrain,
    field::{
        Change, Field,
        edits::{ChunkIdentity, LazyChunk, MAX_CHUNKS, Plane, index_in_chunk, plane, samples_of_chunk, values},
    },
    space::{Grid, overlap, samples_of},
};

/// What an edit replaced. [`TerrainEditor::revert`](super::TerrainEditor::revert) puts it back exactly.
#[derive(Clone)]
pub struct TerrainEdit {
    pub(super) grid: Grid,
    /// Nothing if the brush missed the terrain.
    pub(super) change: Option<Change>,
    replaced: Vec<Replaced>,
}

#[derive(Clone)]
struct Replaced {
    at: IVec2,
    old: Option<LazyChunk>,
    new: Option<ChunkIdentity>,
}

impl std::fmt::Debug for TerrainEdit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TerrainEdit").field("grid", &self.grid).field("change", &self.change).finish_non_exhaustive()
    }
}

impl TerrainEdit {
    pub(super) fn nothing(grid: Grid) -> Self {
        Self { grid, change: None, replaced: Vec::new() }
    }

    /// Puts `chunks` in the field, and returns what they replaced.
    pub(super) fn make(
        field: &mut Field,
        change: Change,
        chunks: Vec<(IVec2, Option<LazyChunk>)>,
    ) -> Result<Self, EditError> {
        let fits = |field: &Field| {
            let added = chunks.iter().filter(|(at, chunk)| chunk.is_some() && field.edits.get(*at).is_none());
            field.edits.len() + added.count() <= MAX_CHUNKS
        };
        if !fits(field) {
            Arc::make_mut(&mut field.edits).prune();
        }
        if !fits(field) {
            return Err(EditError::TooManyEdits);
        }
        let store = Arc::make_mut(&mut field.edits);
        let replace = |(at, chunk): (IVec2, Option<LazyChunk>)| {
            let new = chunk.as_ref().map(LazyChunk::identity);
            Replaced { at, old: store.replace(at, chunk), new }
        };
        Ok(Self { grid: field.grid, change: Some(change), replaced: chunks.into_iter().map(replace).collect() })
    }

    /// The chunks that put its samples back.
    pub(super) fn restored(&self, field: &Field, samples: IRect) -> Vec<(IVec2, Option<LazyChunk>)> {
        let restore = |Replaced { at, old, new }: &Replaced| {
            let current = field.edits.get(*at).cloned();
            if current.as_ref().map(LazyChunk::identity) == *new {
                return (*at, old.clone());
            }
            // A later edit has changed this chunk too, and its other samples must stay.
            let (old, part) = (old.clone(), overlap(samples, samples_of_chunk(*at)));
            let merged = LazyChunk::new(move || {
                let [mut chunk, old] =
                    [current, old].map(|chunk| chunk.map(|chunk| chunk.get().clone()).unwrap_or_default());
                chunk.rises = copy_part(&chunk.rises, &old.rises, part);
                chunk.paint = copy_part(&chunk.paint, &old.paint, part);
                chunk.holes = copy_part(&chunk.holes, &old.holes, part);
                chunk
            });
            (*at, Some(merged))
        };
        self.replaced.iter().map(restore).collect()
    }

    /// Whether later edits have touched its chunks, so that undoing it may undo them in part.
    pub(super) fn is_overlaid(&self, field: &Field) -> bool {
        self.replaced.iter().any(|replaced| field.edits.get(replaced.at).map(LazyChunk::identity) != replaced.new)
    }
}

fn copy_part<T: Copy + Default + PartialEq>(into: &Plane<T>, from: &Plane<T>, part: Option<IRect>) -> Plane<T> {
    let (mut into, from) = (values(into), values(from));
    for index in part.into_iter().flat_map(samples_of).map(index_in_chunk) {
        into[index] = from[index];
    }
    plane(into)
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
