//! Moves and removes layers, with their paint.

use std::sync::Arc;

use bevy::prelude::*;

use super::{EditError, TerrainEdit, TerrainEditor, undo::Replacement};
use crate::terrain::{
    components::TerrainLayers,
    field::{
        Field, TerrainChannels,
        edits::{LazyChunk, plane, samples_of_chunk, values},
    },
};

impl TerrainEditor<'_, '_> {
    /// Rearranges the terrain's [`TerrainLayers`], and returns the inverse. Paint and splat maps follow
    /// their layers, so it [takes over](Self::take_over_level_edits) the edits of a level.
    ///
    /// `order` has the present index of each layer that stays: `[1, 0, 3]` swaps the first two of four
    /// layers and removes the third. The component changes when commands are next applied. Through
    /// `serde` the inverse carries only the paint.
    pub fn reorder_layers(&mut self, terrain: Entity, order: &[usize]) -> Result<TerrainEdit, EditError> {
        let layers = self.layers.get(terrain).map_err(|_| EditError::NotReady(terrain))?;
        let reordered = layers.reordered(order).ok_or(EditError::LayerOrder)?;
        self.take_over_level_edits(terrain)?;
        let replacement = self.read(terrain, |field, _| Ok(with_paint_reordered(field, order.into())))?;
        let mut inverse = self.put(terrain, replacement)?;
        inverse.layers = self.replace_layers(terrain, reordered);
        Ok(inverse)
    }

    /// Returns those that it has now.
    pub(super) fn replace_layers(&mut self, terrain: Entity, layers: TerrainLayers) -> Option<Arc<TerrainLayers>> {
        self.commands.entity(terrain).try_insert(layers);
        self.layers.get(terrain).ok().cloned().map(Arc::new)
    }
}

fn with_paint_reordered(field: &Field, order: Arc<[usize]>) -> Replacement {
    let mut replacement = Replacement { areas: Vec::new(), channels: TerrainChannels::PAINT, chunks: Vec::new() };
    for (at, old) in field.edits.own().all().into_iter().filter(|(_, chunk)| chunk.get().paint.is_some()) {
        let mut chunk = old.get().clone();
        let order = order.clone();
        let reordered = LazyChunk::new(move || {
            chunk.paint = plane(values(&chunk.paint).map(|paint| paint.reordered(&order)));
            chunk
        });
        replacement.areas.push(samples_of_chunk(at));
        replacement.chunks.push((at, Some(reordered)));
    }
    replacement
}
