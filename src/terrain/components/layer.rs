//! One kind of ground, and the bands that place it.

use bevy::prelude::*;

use crate::{
    settings::{builders, smoothstep, within},
    tangent::Green,
    terrain::space::MAX_HEIGHT,
};

/// One kind of ground. Its maps are optional, and may have up to 4096 texels a side.
///
/// Compressed maps stay compressed if all of their kind on the terrain have one format.
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub struct TerrainLayer {
    /// What the overlay calls it.
    pub name: String,
    /// Multiplies the colour map.
    pub color: Color,
    /// Perceptual roughness; multiplies the roughness map.
    #[reflect(@0.0..=1.0_f32)]
    pub roughness: f32,
    /// The heights at which it lies; see [`LayerHeights`](super::LayerHeights).
    pub heights: Band,
    /// The slopes on which it lies, in degrees from level.
    pub slopes: Band,
    /// How much lower its band of heights lies in hollows, and higher on crests, counted in that band's
    /// fades. Snow has about 1. Hollows are those of the terrain's source, some 60 units across.
    #[reflect(@-8.0..=8.0_f32)]
    pub hollows: f32,
    /// Generated maps, which it has while it has no colour map.
    pub texture: Option<GroundTexture>,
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
    /// Where a tile shrinks to a hundred pixels or so, the maps fade into a copy that is this many times
    /// larger, so that far ground has detail and no fine repeats. 1 is off, and about 6 suits rock.
    #[reflect(@1.0..=32.0_f32)]
    pub far_scale: f32,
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
            name: String::new(),
            color: color.into(),
            roughness: 0.95,
            heights: Band::ALL,
            slopes: Band::ALL,
            hollows: 0.0,
            texture: None,
            color_map: None,
            normal_map: None,
            roughness_map: None,
            height_map: None,
            green: default(),
            strength: 1.0,
            tile_size: 4.0,
            far_scale: 1.0,
        }
    }

    /// Sets [`name`](Self::name).
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    builders! {
        with_color => color: Color,
        with_roughness => roughness: f32,
        with_heights => heights: Band,
        with_slopes => slopes: Band,
        with_hollows => hollows: f32,
        with_texture => texture: GroundTexture,
        with_color_map => color_map: Handle<Image>,
        with_normal_map => normal_map: Handle<Image>,
        with_roughness_map => roughness_map: Handle<Image>,
        with_height_map => height_map: Handle<Image>,
        with_green => green: Green,
        with_strength => strength: f32,
        with_tile_size => tile_size: f32,
        with_far_scale => far_scale: f32,
    }

    /// Colour, height, normal and roughness.
    pub(crate) fn maps(&self) -> [Option<&Handle<Image>>; 4] {
        [&self.color_map, &self.height_map, &self.normal_map, &self.roughness_map].map(Option::as_ref)
    }

    pub(crate) fn usable_hollows(&self) -> f32 {
        within(self.hollows, -8.0..=8.0)
    }
}

/// Maps that the crate generates, so that a terrain looks good with no files.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// let mut layer = TerrainLayer::new(Color::WHITE);
/// layer.texture = Some(GroundTexture::Snow);
/// ```
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub enum GroundTexture {
    /// Ripples, for tiles of about 4 metres.
    Sand,
    /// Green turf, for about 3.
    #[default]
    Grass,
    /// Yellow turf, for about 3.
    DryGrass,
    /// Brown soil with stones, for about 3.
    Earth,
    /// Loose grey stones, for about 5.
    Scree,
    /// Broken rock, for about 15.
    Rock,
    /// Darker, bedded rock, for about 40.
    Cliff,
    /// Drifts, for about 12.
    Snow,
}
