//! Has edits worked out in the background.

use std::{collections::VecDeque, sync::Arc};

use bevy::prelude::*;

use crate::{
    background,
    terrain::{components::Terrain, field::edits::LazyChunk},
};

#[derive(Component, Default)]
pub(crate) struct Backlog {
    /// The chunks of each edit that may not be worked out yet, oldest first.
    unfinished: VecDeque<Arc<[LazyChunk]>>,
    /// Counts every edit, undo and load.
    pub edits_made: u64,
}

/// The chunks hold the ground that they were made on, which must go with its `Terrain`.
pub(super) fn release_backlog(removed: On<Remove, Terrain>, mut backlogs: Query<&mut Backlog>) {
    if let Ok(mut backlog) = backlogs.get_mut(removed.entity) {
        backlog.unfinished.clear();
    }
}

impl Backlog {
    /// Each holds the ground before it, and a query may have to work through them all. Past this many,
    /// the editing thread helps.
    const MAX_EDITS: usize = 48;

    /// Has a task work `chunks` out.
    pub fn push(&mut self, chunks: impl Iterator<Item = LazyChunk>) {
        self.unfinished.retain(|chunks| !chunks.iter().rev().all(LazyChunk::is_worked_out));
        let chunks: Arc<[_]> = chunks.collect();
        let unfinished = Arc::downgrade(&chunks);
        self.unfinished.push_back(chunks);
        let task = async move {
            let Some(chunks) = unfinished.upgrade() else { return };
            for chunk in chunks.iter() {
                chunk.get();
                background::pause().await;
            }
        };
        background::spawn(task).detach();
        if self.unfinished.len() > Self::MAX_EDITS {
            self.unfinished.pop_front().inspect(|oldest| oldest.iter().for_each(|chunk| _ = chunk.get()));
        }
    }
}
