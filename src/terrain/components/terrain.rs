//! The [`Terrain`] component.

use bevy::{math::DVec2, prelude::*};
use noise::NoiseFn;

use super::{TerrainDebugView, TerrainDetail, TerrainLayers, TerrainStatus};
use crate::{
    settings::builders,
    terrain::source::{HeightFn, HeightSource, PerThread, Resampling, heightmap::Heightmap, tiles::TileMap},
};

/// A landscape, centred on its entity, with north toward -Z.
///
/// Lengths are in the entity's local units, so `Transform` moves, turns and scales it.
/// [`TerrainDetail`] sets its cost and [`TerrainLayers`] its look.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// use bevy_relief::noise::{Fbm, Perlin};
///
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn(Terrain::default());
///     commands.spawn(Terrain::from_noise(Fbm::<Perlin>::new(7)).with_water_level(-20.0));
///     commands.spawn(Terrain::from_fn(|x, z| (x / 30.0).sin() * (z / 30.0).cos() * 8.0));
///     commands.spawn(Terrain::from_heightmap(assets.load("N45E006.hgt")));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, TerrainDetail, TerrainLayers, TerrainDebugView, TerrainStatus)]
#[type_path = "bevy_relief::terrain::component"]
#[non_exhaustive]
pub struct Terrain {
    /// Where the heights come from.
    pub source: HeightSource,
    /// How far the terrain reaches.
    pub extent: TerrainExtent,
    /// The distance between samples of a generated source. A heightmap has its own.
    #[reflect(@0.001..=1000.0_f32)]
    pub cell_size: f32,
    /// The horizontal distance that one unit of a generated source's input covers.
    #[reflect(@0.001..=100_000.0_f32)]
    pub feature_size: f32,
    /// Multiplies the source's heights.
    #[reflect(@-10_000.0..=10_000.0_f32)]
    pub height_scale: f32,
    /// Ground below this height is drawn as flat water. Queries and colliders see the bed.
    pub water_level: Option<f32>,
    /// The point (x, z) of the source that lies at the entity's origin.
    ///
    /// To keep a far-travelled player near the world's origin, add their position to this and
    /// take it from everything else. Nothing is baked again.
    pub origin: DVec2,
    /// The first and last column and row of a heightmap to use. The terrain is centred on them.
    pub crop: Option<URect>,
    /// Gives a heightmap cells of another size.
    pub resampling: Option<Resampling>,
}

/// How far a [`Terrain`] reaches.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::component"]
#[non_exhaustive]
pub enum TerrainExtent {
    /// A heightmap's own size, or 8192 cells a side for a generated source.
    #[default]
    Natural,
    /// This length along x and z. A heightmap is stretched to it.
    Size(Vec2),
    /// No edge: generated ground is drawn at least this far around each camera.
    Endless {
        /// In the terrain's local units.
        view_distance: f32,
    },
}

impl Default for Terrain {
    fn default() -> Self {
        Self::landscape(0)
    }
}

impl Terrain {
    fn new(source: HeightSource) -> Self {
        Self {
            source,
            extent: TerrainExtent::Natural,
            cell_size: 1.0,
            feature_size: 1.0,
            height_scale: 1.0,
            water_level: None,
            origin: DVec2::ZERO,
            crop: None,
            resampling: None,
        }
    }

    /// Mountain ridges, valleys and lakes, in metres, with water at height 0.
    pub fn landscape(seed: u32) -> Self {
        Self::new(HeightSource::Landscape { seed }).with_water_level(0.0)
    }

    /// Heights from noise, whose unit is made 1000 wide and 200 high.
    ///
    /// For noise that cannot be shared between threads, see [`Terrain::from_local_noise`].
    pub fn from_noise(noise: impl NoiseFn<f64, 2> + Send + Sync + 'static) -> Self {
        Self::from_fn(move |x, z| noise.get([x, z])).with_feature_size(1000.0).with_height_scale(200.0)
    }

    /// Like [`Terrain::from_noise`], for noise such as `Worley` and `Cache` that each thread
    /// must make for itself.
    pub fn from_local_noise<N: NoiseFn<f64, 2> + 'static>(make: impl Fn() -> N + Send + Sync + 'static) -> Self {
        Self::from_noise(PerThread::new(make))
    }

    /// Heights from a function of x and z. It runs on background threads, and must always give
    /// the same height for the same point.
    pub fn from_fn(height: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::new(HeightSource::Function(HeightFn::new(height)))
    }

    /// Heights from a [`Heightmap`] asset. The terrain follows changes to it.
    pub fn from_heightmap(heightmap: Handle<Heightmap>) -> Self {
        Self::new(HeightSource::Heightmap(heightmap))
    }

    /// Heights that are streamed from a map of any size. Coarse ground shows first.
    pub fn from_tiles(map: TileMap) -> Self {
        Self::new(HeightSource::Tiles(map))
    }

    /// Sets the length along x and z.
    #[must_use]
    pub fn with_size(self, size: Vec2) -> Self {
        self.with_extent(TerrainExtent::Size(size))
    }

    /// Takes the edge away; see [`TerrainExtent::Endless`].
    #[must_use]
    pub fn endless(self, view_distance: f32) -> Self {
        self.with_extent(TerrainExtent::Endless { view_distance })
    }

    /// Turns the water off.
    #[must_use]
    pub fn without_water(mut self) -> Self {
        self.water_level = None;
        self
    }

    builders! {
        with_extent => extent: TerrainExtent,
        with_cell_size => cell_size: f32,
        with_feature_size => feature_size: f32,
        with_height_scale => height_scale: f32,
        with_water_level => water_level: f32,
        with_origin => origin: DVec2,
        with_crop => crop: URect,
        with_resampling => resampling: Resampling,
    }
}
