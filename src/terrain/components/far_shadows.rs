//! The settings of a terrain's far shadows.

use bevy::prelude::*;

use crate::settings::builders;

/// Has a [`Terrain`](super::Terrain) shade itself from the sun at any distance, and gives its valleys less
/// of the sky's light. The sun is the brightest `DirectionalLight`.
///
/// It works on the default material and its extensions, beside Bevy's own shadows, which still serve
/// for everything else. It is worked out in the background, so it follows the sun a few frames late.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// let shaded = (Terrain::landscape(0), TerrainShadows::default().with_sky_occlusion(0.5));
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct TerrainShadows {
    /// The most cells along a side of its map, from 16 to 4096. That covers the whole terrain, or twice
    /// the view distance of an endless one, and takes 8 bytes a cell.
    #[reflect(@16..=4096_u32)]
    pub resolution: u32,
    /// How far the ground around a point hides the sky from it, from 0 to 1.
    #[reflect(@0.0..=1.0_f32)]
    pub sky_occlusion: f32,
}

impl Default for TerrainShadows {
    fn default() -> Self {
        Self { resolution: 1024, sky_occlusion: 1.0 }
    }
}

impl TerrainShadows {
    builders! {
        with_resolution => resolution: u32,
        with_sky_occlusion => sky_occlusion: f32,
    }
}
