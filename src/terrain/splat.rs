//! Splat maps: images that choose a terrain's layers.

use std::sync::Arc;

use bevy::prelude::*;

use super::{TerrainLayers, edit::store::Paint, grid::Grid, ground::Ground};
use crate::maps::{texels::Texels, watch::ImageWatcher};

/// Copies of a terrain's splat maps, for its baking tasks.
pub(super) struct Splat {
    /// The images that were loaded when the copies were made.
    sources: [Option<AssetId<Image>>; 2],
    maps: [Option<Texels<'static>>; 2],
}

impl Splat {
    /// The maps are stretched over a bounded terrain, and repeat every 4096 cells on an endless one.
    pub fn paint(&self, grid: &Grid, sample: IVec2) -> Paint {
        let uv = match grid.cells {
            Some(cells) => sample.as_vec2() / cells.as_vec2(),
            None => (sample & 4095).as_vec2() / 4096.0,
        };
        let mut weights = [0.0; 8];
        for (map, weights) in self.maps.iter().zip(weights.chunks_mut(4)) {
            let Some(map) = map else { continue };
            let texel = map.bilinear(uv);
            // Bevy gives an RGB file full alpha, so alpha counts only for what the colours leave.
            texel.with_w(texel.w.min(1.0 - texel.xyz().element_sum()).max(0.0)).write_to_slice(weights);
        }
        Paint::from_weights(weights)
    }
}

pub(super) fn refresh_splat(
    mut terrains: Query<(Entity, &TerrainLayers, &mut Ground)>,
    images: Res<Assets<Image>>,
    mut watcher: ImageWatcher,
) {
    let modified = watcher.news().modified;
    for (entity, layers, mut ground) in &mut terrains {
        let Some(field) = &mut ground.field else { continue };
        let sources =
            layers.splat_maps.each_ref().map(|map| map.as_ref().map(Handle::id).filter(|id| images.contains(*id)));
        let copied = field.splat.as_ref().map_or([None; 2], |splat| splat.sources);
        if sources == copied && !sources.iter().flatten().any(|id| modified.contains(id)) {
            continue;
        }
        let maps = sources.map(|id| {
            Texels::of(images.get(id?)?)
                .inspect_err(|error| error!("terrain {entity}: a splat map is left out: {error}"))
                .ok()
                .map(Texels::into_owned)
        });
        field.splat = (sources != [None; 2]).then(|| Arc::new(Splat { sources, maps }));
        ground.revision += 1;
    }
}
