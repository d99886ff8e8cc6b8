//! Which tiles are wanted, and how badly.

use std::collections::BinaryHeap;

use bevy::{math::FloatOrd, prelude::*};

use crate::terrain::{
    lod::{Demand, Viewer},
    source::tiles::{Tile, TileId, TileLayout},
    space::touches,
};

pub(super) struct Wants {
    pub demand: Demand,
    /// Samples that are wanted at the finest level.
    pub areas: Vec<IRect>,
    /// See [`data_spacing`](crate::terrain::atlas::data_spacing).
    pub data_spacing: f64,
    pub height_scale: f32,
}

impl Wants {
    /// How many times too coarse the tile's `parent` is; infinite in an area.
    fn urgency(&self, layout: &TileLayout, id: TileId, parent: &Tile) -> f32 {
        let samples = layout.samples(id);
        if self.areas.iter().any(|&area| touches(area, samples)) {
            return f32::INFINITY;
        }
        let heights = parent.range * self.height_scale;
        let heights = vec2(heights.min_element(), heights.max_element());
        let spacing_for = |viewer: &Viewer| viewer.finest_spacing(samples, heights, self.demand.scale);
        let of_cameras = self.demand.cameras.iter().map(|camera| spacing_for(camera) * self.data_spacing);
        let wanted = of_cameras.chain(self.demand.foci.iter().map(spacing_for)).fold(f64::INFINITY, f64::min);
        (f64::from(2_u32 << id.level) / wanted).min(1e30) as f32
    }

    /// The most urgent tiles under the roots, up to `count`, each after its parent. Those of a parent that is
    /// not `known` yet are left out.
    pub fn choose<'a>(
        &self,
        layout: &TileLayout,
        count: usize,
        known: impl Fn(TileId) -> Option<&'a Tile>,
    ) -> Vec<(TileId, f32)> {
        // Among equals the coarser comes first, and then the order is fixed by the index.
        let mut queue = BinaryHeap::new();
        let offer_children = |queue: &mut BinaryHeap<_>, parent: TileId| {
            let Some(tile) = known(parent).filter(|tile| !tile.is_final) else { return };
            let children = layout
                .children(parent)
                .map(|id| (FloatOrd(self.urgency(layout, id, tile)), id.level, id.index.to_array()));
            queue.extend(children.filter(|(urgency, ..)| urgency.0 > 1.0));
        };
        layout.roots().for_each(|root| offer_children(&mut queue, root));

        let mut chosen = Vec::new();
        while let Some((FloatOrd(urgency), level, index)) = queue.pop() {
            if chosen.len() == count {
                if urgency.is_infinite() {
                    warn_once!(
                        "the areas and bodies on a streamed terrain need more than its map's `budget_mib`, so some never load"
                    );
                }
                break;
            }
            let id = TileId { level, index: index.into() };
            chosen.push((id, urgency));
            offer_children(&mut queue, id);
        }
        chosen
    }
}
