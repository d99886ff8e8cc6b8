//! A player's edits, over those of the level.

use std::sync::Arc;

use bevy::prelude::*;

use super::edits::{Chunk, EditStore, LazyChunk, Plane, plane};
use crate::terrain::space::MAX_HEIGHT;

/// The two layers are kept apart for saving, and merged for reading. So a level that is saved from
/// the merged edits has the same bits as the ground that it was saved from.
#[derive(Clone, Default)]
pub(crate) struct EditLayers {
    level: Arc<EditStore>,
    own: Arc<EditStore>,
    /// Nothing while the level has no edits.
    merged: Option<Arc<EditStore>>,
}

impl EditLayers {
    pub fn new(level: Arc<EditStore>, own: Arc<EditStore>) -> Self {
        let merged = (!level.is_empty()).then(|| {
            let mut merged = EditStore::clone(&level);
            for (at, chunk) in own.all() {
                merged.replace(at, merge(level.get(at), Some(chunk)));
            }
            Arc::new(merged)
        });
        Self { level, own, merged }
    }

    pub fn level(&self) -> &Arc<EditStore> {
        &self.level
    }

    /// Those that a [`TerrainEditor`](crate::terrain::TerrainEditor) changes and saves.
    pub fn own(&self) -> &Arc<EditStore> {
        &self.own
    }

    #[inline]
    pub fn merged(&self) -> &Arc<EditStore> {
        self.merged.as_ref().unwrap_or(&self.own)
    }

    pub fn replace_own(&mut self, at: IVec2, chunk: Option<LazyChunk>) {
        if let Some(merged) = &mut self.merged {
            Arc::make_mut(merged).replace(at, merge(self.level.get(at), chunk.as_ref()));
        }
        Arc::make_mut(&mut self.own).replace(at, chunk);
    }

    /// Drops the own chunks that differ in nothing, which takes working them all out.
    pub fn prune(&mut self) {
        let own = self.own.clone();
        for (at, _) in own.all().into_iter().filter(|(_, chunk)| chunk.get().is_empty()) {
            self.replace_own(at, None);
        }
    }
}

fn merge(below: Option<&LazyChunk>, above: Option<&LazyChunk>) -> Option<LazyChunk> {
    let (Some(below), Some(above)) = (below.cloned(), above.cloned()) else { return below.or(above).cloned() };
    Some(LazyChunk::new(move || {
        let (below, above) = (below.get(), above.get());
        let mut chunk = Chunk::default();
        chunk.rises =
            merge_planes(&below.rises, &above.rises, |below, above| (below + above).clamp(-MAX_HEIGHT, MAX_HEIGHT));
        chunk.paint = merge_planes(&below.paint, &above.paint, |below, above| above.over(below));
        chunk.holes = merge_planes(&below.holes, &above.holes, |below, above| below | above);
        chunk
    }))
}

fn merge_planes<T: Copy + Default + PartialEq>(
    below: &Plane<T>,
    above: &Plane<T>,
    merge: impl Fn(T, T) -> T,
) -> Plane<T> {
    match (below, above) {
        (Some(below), Some(above)) => plane(std::array::from_fn(|index| merge(below[index], above[index]))),
        _ => below.clone().or_else(|| above.clone()),
    }
}
