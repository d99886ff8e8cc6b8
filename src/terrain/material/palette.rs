//! The colour of the ground as it looks from a few steps away, for things that must blend into it.

use bevy::{math::DVec2, prelude::*};

use super::pattern::{PERIOD, mottle};
use crate::{
    maps::swatch::Swatch,
    terrain::{
        components::{GroundTexture, TerrainLayers},
        field::{Field, Weights},
    },
};

/// In texels a side: enough of a layer's map for its mean, and of the terrain's colour map for its hues.
const MEAN_SIDE: u32 = 32;
const COLOR_MAP_SIDE: u32 = 256;

/// What is needed of a terrain's images.
pub(crate) struct Palette {
    /// Each layer's linear colour, and the generated maps that multiply it.
    layers: Vec<(Vec3, Option<GroundTexture>)>,
    color_map: Option<Swatch>,
    variation: f32,
}

impl Palette {
    pub fn new(layers: &TerrainLayers, images: &Assets<Image>) -> Self {
        let swatch = |map: &Option<Handle<Image>>, side: u32| Swatch::of(images.get(map.as_ref()?)?, side).ok();
        let colors = layers.used().iter().map(|layer| {
            let mean = swatch(&layer.color_map, MEAN_SIDE).map(|swatch| swatch.mean());
            (layer.color.to_linear().to_vec3() * mean.unwrap_or(Vec3::ONE), layer.texture.filter(|_| mean.is_none()))
        });
        Self {
            layers: colors.collect(),
            color_map: swatch(&layers.color_map, COLOR_MAP_SIDE),
            variation: layers.usable_variation(),
        }
    }

    /// The steps of `terrain_surface` in `surface.wgsl`, with each map's mean for its texels. `point` is in sample space.
    pub(in crate::terrain) fn color_at(&self, field: &Field, point: DVec2, weights: &Weights) -> Vec3 {
        let mut sum = Vec4::ZERO;
        for (&(color, texture), weight) in self.layers.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
            sum += weight * weight * (color * texture.map_or(Vec3::ONE, GroundTexture::mean_color)).extend(1.0);
        }
        let ground = sum.xyz() / sum.w.max(1e-12);
        let mottled = ground * mottle(&field.grid, point, self.variation * (1.1 - 1.3 * ground.y).clamp(0.0, 1.0));

        let sample = field.grid.clamp(point.round().as_ivec2());
        let tint = Vec4::from(field.paint(IRect { min: sample, max: sample })[sample].tint.map(f32::from)) / 65535.0;
        let place = point / field.grid.cells.unwrap_or(IVec2::splat(PERIOD)).as_dvec2();
        let map = self.color_map.as_ref().map_or(Vec4::ZERO, |map| map.at(place.fract_gl().as_vec2()));
        let wash = tint + (1.0 - tint.w) * map.w * map.with_w(1.0);
        mottled * (1.0 - wash.w) + wash.xyz()
    }
}
