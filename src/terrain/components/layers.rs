//! What covers a terrain: its layers, and the rules that place them.

use bevy::prelude::*;

use super::Terrain;
use crate::{
    settings::{FoldedInParts, builders, smoothstep, within},
    tangent::Green,
    terrain::space::MAX_HEIGHT,
};

/// The look of a [`Terrain`] that has no material of its own.
///
/// The first layer lies everywhere. Each later one covers those before it wherever both of its
/// bands hold. Splat maps and painting override the rules.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone, @FoldedInParts)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub struct TerrainLayers {
    /// Layers beyond [`TerrainLayers::MAX`] are left out, with a warning.
    pub layers: Vec<TerrainLayer>,
    /// What the layers' height bands count in.
    pub heights: LayerHeights,
    /// How much noise roughens the layers' borders, colours and normals; 0 for none.
    #[reflect(@0.0..=2.0_f32)]
    pub variation: f32,
    /// Images stretched over the terrain, whose channels are the weights of layers 0 to 3 and 4
    /// to 7. Alpha counts only for what red, green and blue leave. Weights that add up to less
    /// than 1 leave the rest to the rules.
    pub splat_maps: [Option<Handle<Image>>; 2],
    /// The colour of deep water.
    pub water_color: Color,
    /// The depth, in the terrain's units, at which water hides most of its bed.
    #[reflect(@0.0..=100.0_f32)]
    pub water_clarity: f32,
}

/// What the height bands of [`TerrainLayers`] count in.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub enum LayerHeights {
    /// 0 at the water, or at the lowest ground if there is none, and 1 at the highest ground.
    #[default]
    Relative,
    /// The terrain's own units.
    Absolute,
}

/// One kind of ground. Its maps are optional, and are resampled to at most 1024 texels a side.
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub struct TerrainLayer {
    /// Multiplies the colour map.
    pub color: Color,
    /// Perceptual roughness; multiplies the roughness map.
    #[reflect(@0.0..=1.0_f32)]
    pub roughness: f32,
    /// The heights at which it lies; see [`LayerHeights`].
    pub heights: Band,
    /// The slopes on which it lies, in degrees from level.
    pub slopes: Band,
    /// Its colour.
    pub color_map: Option<Handle<Image>>,
    /// Its tangent-space normals.
    pub normal_map: Option<Handle<Image>>,
    /// Its roughness, in the green channel as in glTF, or grey.
    pub roughness_map: Option<Handle<Image>>,
    /// Where layers meet, the one that is higher here shows.
    pub height_map: Option<Handle<Image>>,
    /// The convention of the normal map.
    pub green: Green,
    /// Multiplies the normal map's slopes.
    #[reflect(@0.0..=4.0_f32)]
    pub strength: f32,
    /// The length that the maps cover, in the terrain's units.
    #[reflect(@0.01..=1000.0_f32)]
    pub tile_size: f32,
}

/// A range of values with soft ends.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub struct Band {
    /// Where it is half faded in.
    pub start: f32,
    /// Where it is half faded out.
    pub end: f32,
    /// The width of each fade.
    #[reflect(@0.0..=1000.0_f32)]
    pub fade: f32,
}

impl Band {
    /// Every value.
    pub const ALL: Self = Self::above(-MAX_HEIGHT, 1.0);
    /// No value, for a layer that is only painted.
    pub const NONE: Self = Self::above(MAX_HEIGHT, 1.0);

    /// From `start` to `end`.
    pub const fn between(start: f32, end: f32, fade: f32) -> Self {
        Self { start, end, fade }
    }

    /// From `start` up.
    pub const fn above(start: f32, fade: f32) -> Self {
        Self::between(start, MAX_HEIGHT, fade)
    }

    /// Up to `end`.
    pub const fn below(end: f32, fade: f32) -> Self {
        Self::between(-MAX_HEIGHT, end, fade)
    }

    /// The start, the end and one over the fade, all finite.
    pub(crate) fn packed(self) -> Vec3 {
        let limit = |value| within(value, -1e12..=1e12);
        vec3(limit(self.start), limit(self.end), 1.0 / within(self.fade, 1e-6..=1e9))
    }

    /// `shift` moves both ends by that many fades.
    pub(crate) fn coverage(self, value: f32, shift: f32) -> f32 {
        let [start, end, steepness] = self.packed().to_array();
        let past = |edge: f32| smoothstep(-0.5, 0.5, (value - edge) * steepness + shift);
        past(start) * (1.0 - past(end))
    }
}

impl Default for Band {
    fn default() -> Self {
        Self::ALL
    }
}

impl Default for TerrainLayer {
    fn default() -> Self {
        Self::new(Color::WHITE)
    }
}

impl TerrainLayer {
    /// A plain, matt layer that lies everywhere.
    pub fn new(color: impl Into<Color>) -> Self {
        Self {
            color: color.into(),
            roughness: 0.95,
            heights: Band::ALL,
            slopes: Band::ALL,
            color_map: None,
            normal_map: None,
            roughness_map: None,
            height_map: None,
            green: default(),
            strength: 1.0,
            tile_size: 4.0,
        }
    }

    builders! {
        with_color => color: Color,
        with_roughness => roughness: f32,
        with_heights => heights: Band,
        with_slopes => slopes: Band,
        with_color_map => color_map: Handle<Image>,
        with_normal_map => normal_map: Handle<Image>,
        with_roughness_map => roughness_map: Handle<Image>,
        with_height_map => height_map: Handle<Image>,
        with_green => green: Green,
        with_strength => strength: f32,
        with_tile_size => tile_size: f32,
    }
}

/// Sand, grass, rock and snow, in that order.
impl Default for TerrainLayers {
    fn default() -> Self {
        Self::new([
            TerrainLayer::new(LinearRgba::rgb(0.36, 0.30, 0.19)),
            TerrainLayer::new(LinearRgba::rgb(0.062, 0.105, 0.026)).with_heights(Band::above(0.004, 0.005)),
            TerrainLayer::new(LinearRgba::rgb(0.155, 0.138, 0.122)).with_slopes(Band::above(35.0, 11.0)),
            TerrainLayer::new(LinearRgba::rgb(0.82, 0.84, 0.88))
                .with_roughness(0.7)
                .with_heights(Band::above(0.6, 0.11))
                .with_slopes(Band::below(45.0, 9.0)),
        ])
    }
}

impl TerrainLayers {
    /// The most layers on one terrain.
    pub const MAX: usize = 8;

    /// These layers, with relative heights.
    pub fn new(layers: impl IntoIterator<Item = TerrainLayer>) -> Self {
        Self {
            layers: layers.into_iter().collect(),
            heights: default(),
            variation: 1.0,
            splat_maps: default(),
            water_color: LinearRgba::rgb(0.004, 0.022, 0.034).into(),
            water_clarity: 3.0,
        }
    }

    builders! {
        with_heights => heights: LayerHeights,
        with_variation => variation: f32,
        with_splat_maps => splat_maps: [Option<Handle<Image>>; 2],
        with_water_color => water_color: Color,
        with_water_clarity => water_clarity: f32,
    }

    pub(crate) fn used(&self) -> &[TerrainLayer] {
        &self.layers[..self.layers.len().min(Self::MAX)]
    }

    pub(crate) fn usable_variation(&self) -> f32 {
        within(self.variation, 0.0..=2.0)
    }

    /// The height that the bands call 0, and what they count for each unit above it.
    pub(crate) fn height_frame(&self, terrain: &Terrain, ground_range: Vec2) -> Vec2 {
        match self.heights {
            LayerHeights::Absolute => Vec2::Y,
            LayerHeights::Relative => {
                // Ground that stays clear of the water has no beach, and flat ground no peaks.
                let span = (ground_range.y - ground_range.x).max(8.0 * terrain.cell_size.min(1.0));
                let zero = terrain.water_level.unwrap_or(ground_range.x - 0.02 * span);
                vec2(zero, 1.0 / (ground_range.y - zero).max(0.5 * span).max(1e-6))
            }
        }
    }
}
