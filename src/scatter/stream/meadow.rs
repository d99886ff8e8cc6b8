//! Where grass grows around the cameras, and in what colour.

use std::{future::ready, sync::Arc};

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};

use super::squares::Squares;
use crate::{
    maps::texels::to_u8,
    scatter::{
        placement::{Changes, GRASS_KEY, Habitat, cover_of_layers},
        settings::Grass,
    },
    terrain::{Area, GroundUse, Land, Palette, Plot},
};

const TILE_CELLS: usize = 8;
pub(in crate::scatter) const TILE_SAMPLES: usize = (TILE_CELLS + 1).pow(2);

pub(in crate::scatter) struct Meadow {
    /// Those that have any grass.
    pub tiles: Arc<[Arc<Tile>]>,
    squares: Squares<Tile>,
    /// Nothing while it is out of date.
    palette: Option<Arc<Palette>>,
}

pub(in crate::scatter) struct Tile {
    /// In map space.
    pub corner: DVec2,
    /// The lowest and highest of the samples that have grass.
    pub heights: Vec2,
    /// `blades.wgsl` describes them.
    pub samples: [[u32; 2]; TILE_SAMPLES],
}

impl Meadow {
    /// `old`, if its tiles have the right size.
    pub(super) fn reusing(old: Option<Self>, grass: &Grass) -> Self {
        let side = f64::from(grass.usable_range() / 8.0).log2().floor().exp2();
        let kept = old.filter(|old| old.side() == side);
        kept.unwrap_or_else(|| Self { tiles: default(), squares: Squares::new(side), palette: None })
    }

    /// Of a tile.
    pub fn side(&self) -> f64 {
        self.squares.side()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.squares.is_busy() || self.palette.is_none()
    }

    /// The terrain's maps are pending whenever their images load or change.
    pub(super) fn follow_colors(
        &mut self,
        habitat: &Habitat,
        images: &Assets<Image>,
        are_maps_pending: bool,
        changes: &Changes,
    ) {
        if are_maps_pending || changes.areas.contains(&Area::ALL) {
            self.palette = None;
        }
        if !are_maps_pending && self.palette.is_none() {
            self.palette = Some(Arc::new(Palette::new(habitat.land.layers(), images)));
            self.squares.outdate(Area::ALL);
        }
    }

    pub(super) fn follow(&mut self, grass: &Grass, habitat: &Habitat, changes: &Changes, eyes: &[DVec3]) {
        let everywhere = changes.is_grass_new.then_some(&Area::ALL);
        changes.areas.iter().chain(everywhere).for_each(|&area| self.squares.outdate(area));
        let Some(palette) = &self.palette else { return };

        // A camera that flies far above the grass would only keep the tasks busy.
        let range = f64::from(grass.usable_range());
        let is_low =
            |eye: &&DVec3| habitat.land.plot(eye.xz()).is_none_or(|plot| eye.y - f64::from(plot.height) < 3.0 * range);
        let maker = || {
            let habitat = habitat.clone();
            let palette = palette.clone();
            move |area: Area, _: Area, _: Option<Arc<Tile>>| ready(Tile::new(&habitat, &palette, area))
        };
        if self.squares.advance(eyes.iter().filter(is_low).map(|eye| eye.xz()), range, habitat.land.bounds(), maker) {
            self.tiles = self.squares.values().filter(|tile| tile.heights.x <= tile.heights.y).cloned().collect();
        }
    }
}

impl Tile {
    fn new(habitat: &Habitat, palette: &Palette, area: Area) -> Self {
        let land = habitat.land.narrowed_to(area);
        let mut heights = vec2(f32::INFINITY, f32::NEG_INFINITY);
        let samples = std::array::from_fn(|index| {
            let steps = DVec2::new((index % (TILE_CELLS + 1)) as f64, (index / (TILE_CELLS + 1)) as f64);
            let place = area.min + steps * area.size() / TILE_CELLS as f64;
            let Some(plot) = land.plot(place).filter(|plot| land.ground_use(place, plot.height) == GroundUse::Open)
            else {
                return [0; 2];
            };
            let (words, cover) = sample(habitat, &land, palette, place, plot);
            if cover > 0.0 {
                heights = vec2(heights.x.min(plot.height), heights.y.max(plot.height));
            }
            words
        });
        Self { corner: area.min, heights, samples }
    }
}

/// For open ground: its words, and the part of the density that it has.
fn sample(habitat: &Habitat, land: &Land, palette: &Palette, place: DVec2, plot: Plot) -> ([u32; 2], f32) {
    let weights = land.weights(place);
    let by_layers = habitat.rules.grass_layers.map_or(1.0, |layers| cover_of_layers(layers, &weights));
    let cover = habitat.edits.paint_at(GRASS_KEY, place).over(by_layers);
    let [red, green, blue] = land.color(place, &weights, palette).to_array().map(|channel| to_u8(channel.sqrt()));
    let tilt = plot.normal.xz().to_array().map(|part| (part * 32767.0) as i16);
    ([u32::from_le_bytes([red, green, blue, 1 + (cover * 254.0) as u8]), bytemuck::cast(tilt)], cover)
}
