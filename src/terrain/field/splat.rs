//! Splat maps: images that choose a terrain's layers.

use std::sync::Arc;

use bevy::{asset::LoadState, prelude::*};

use super::{Change, Ground, Paint, PaintMix, TerrainChannels, ground::upkeep::AppSetup};
use crate::{
    maps::{
        texels::Texels,
        watch::{ImageWatcher, is_loading},
    },
    terrain::{components::TerrainLayers, error::TerrainError, space::Grid},
};

/// The maps are stretched over a bounded terrain, and repeat after this many cells on an endless one.
const ENDLESS_PERIOD: i32 = 4096;
/// The most texels along a side that are averaged for one point.
const MAX_TAPS: f32 = 64.0;

const MAPS: usize = TerrainLayers::CAPACITY / 4;

/// Copies of a terrain's splat maps, for its baking tasks.
#[derive(Default)]
pub(super) struct Splat {
    /// The images that were loaded when the copies were made.
    sources: [Option<AssetId<Image>>; MAPS],
    maps: [Option<Arc<Texels<'static>>>; MAPS],
    /// The layer of each channel.
    layers: [Option<usize>; TerrainLayers::CAPACITY],
}

/// Bevy gives an RGB file full alpha, so alpha counts only for what the colours leave.
fn weights_of(texel: Vec4) -> Vec4 {
    texel.with_w(texel.w.min(1.0 - texel.xyz().element_sum()).max(0.0))
}

impl Splat {
    /// At a coarse `level` this is the average around the sample, so that no thin line is stepped over.
    pub fn paint(&self, grid: &Grid, sample: IVec2, level: u32) -> Paint {
        let cells = grid.cells.unwrap_or(IVec2::splat(ENDLESS_PERIOD)).as_vec2();
        let uv = if grid.cells.is_some() { sample } else { sample & (ENDLESS_PERIOD - 1) }.as_vec2() / cells;
        let footprint = ((1 << level) as f32 / cells).min(Vec2::ONE);
        let mut mix = PaintMix::default();
        for (map, layers) in self.maps.iter().zip(self.layers.chunks(4)) {
            let Some(map) = map else { continue };
            let taps = (footprint * map.size.as_vec2()).ceil().min(Vec2::splat(MAX_TAPS));
            let is_one_tap = level == 0 || taps == Vec2::ONE;
            let weights = if is_one_tap { weights_of(map.bilinear(uv)) } else { average(map, uv, footprint, taps) };
            for (layer, weight) in layers.iter().zip(weights.to_array()) {
                if let Some(layer) = *layer {
                    mix.add_layer(layer, weight.max(0.0));
                }
            }
        }
        mix.limited().paint()
    }
}

/// The weights over a rectangle around `uv`, whose size is `footprint`.
fn average(map: &Texels, uv: Vec2, footprint: Vec2, taps: Vec2) -> Vec4 {
    let mut sum = Vec4::ZERO;
    for y in 0..taps.y as u32 {
        for x in 0..taps.x as u32 {
            let tap = uv + footprint * ((uvec2(x, y).as_vec2() + 0.5) / taps - 0.5);
            sum += weights_of(map.get((tap * map.size.as_vec2()).as_uvec2().min(map.size - 1)));
        }
    }
    sum / taps.element_product()
}

/// The samples whose paint differs between two versions of a map.
fn changed_samples(grid: &Grid, old: Option<&Texels>, new: Option<&Texels>) -> Option<IRect> {
    let (Some(old), Some(new)) = (old, new) else { return old.or(new).map(|_| grid.bounds()) };
    let texels = new.differences(old)?;
    let Some(cells) = grid.cells else { return Some(grid.bounds()) };
    // A texel blends into its neighbours.
    let cells_per_texel = cells.as_dvec2() / new.size.as_dvec2();
    let first = (texels.min.as_dvec2() - 1.0) * cells_per_texel;
    let last = (texels.max.as_dvec2() + 1.0) * cells_per_texel;
    grid.samples_within(first.floor(), last.ceil())
}

/// Notes whether each terrain's splat maps are on their way, or never can be, and any map that failed to load.
pub(super) fn check_maps(
    mut terrains: Query<(&TerrainLayers, &mut Ground)>,
    images: Option<Res<Assets<Image>>>,
    server: Option<Res<AssetServer>>,
    setup: Res<AppSetup>,
) {
    for (layers, mut ground) in &mut terrains {
        let is_missing = |map: &&Handle<Image>| images.as_ref().is_none_or(|images| !images.contains(*map));
        let missing = || layers.all_splat_maps().into_iter().flatten().filter(is_missing);
        let is_hopeless = missing().any(|map| images.is_none() || (setup.lacks_image_loader && map.path().is_some()));
        let has_failed = |map: &&Handle<Image>| {
            server.as_ref().is_some_and(|server| matches!(server.load_state(*map), LoadState::Failed(_)))
        };
        let failed = layers.images().filter(is_missing).find(has_failed).and_then(Handle::path);
        let failed =
            failed.filter(|_| !setup.lacks_image_loader).map(|path| TerrainError::MissingMap(path.to_string()));
        ground.map_error = is_hopeless.then_some(TerrainError::NoImageLoader).or(failed);
        ground.awaits_splat_maps =
            !is_hopeless && server.as_ref().is_some_and(|server| missing().any(|map| is_loading(server, map.id())));
    }
}

pub(super) fn follow_splat_maps(
    mut terrains: Query<(Entity, &TerrainLayers, &mut Ground)>,
    images: Res<Assets<Image>>,
    mut watcher: ImageWatcher,
) {
    let modified = watcher.news().modified;
    for (entity, layers, mut ground) in &mut terrains {
        let named = layers.all_splat_maps().map(|map| map.map(Handle::id));
        let sources = named.map(|id| id.filter(|&id| images.contains(id)));

        ground.change(|field| {
            let old = field.splat.clone().unwrap_or_default();
            let mut new = Splat { sources, maps: old.maps.clone(), layers: layers.layers_of_splat_channels() };
            let mut changes = Vec::new();
            if field.splat.is_some() && new.layers != old.layers {
                changes.push(Change { samples: field.grid.bounds(), channels: TerrainChannels::PAINT });
            }
            for (index, source) in sources.into_iter().enumerate() {
                let is_same_image = source == old.sources[index];
                if is_same_image && source.is_none_or(|id| !modified.contains(&id)) {
                    continue;
                }
                let texels = source.and_then(|id| images.get(id)).map(Texels::of).transpose();
                // One that stays unusable as it changes is reported once.
                if let Some(error) = texels.as_ref().err().filter(|_| !is_same_image || old.maps[index].is_some()) {
                    error!("terrain {entity}: a splat map is left out: {error}");
                }
                let texels = texels.ok().flatten();
                if let Some(samples) = changed_samples(&field.grid, old.maps[index].as_deref(), texels.as_ref()) {
                    new.maps[index] = texels.map(|texels| Arc::new(texels.into_owned()));
                    changes.push(Change { samples, channels: TerrainChannels::PAINT });
                }
            }
            field.splat = (sources != [None; MAPS]).then(|| Arc::new(new));
            changes
        });
    }
}
