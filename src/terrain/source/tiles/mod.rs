//! Maps that are read a tile at a time, at the level of detail that is needed.

mod folder;
mod mosaic;
mod sheets;
mod web;

pub(crate) use mosaic::{Mosaic, Tile};
pub use web::TilePyramid;
pub(crate) use web::{fetch, fill_in};

use std::{fmt, path::Path, sync::Arc};

use bevy::{
    math::DVec2,
    prelude::*,
    tasks::{BoxedFuture, ConditionalSendFuture},
};

use super::heightmap::{HeightmapError, HeightmapSettings, MapPlace, Voids, refuse};
use crate::settings::builders;

/// Heights that take a while to come, such as from a disk, a server or a slow generator.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_relief::{prelude::*, terrain::{TileError, TileId, TileLayout, TileMap, TileSource}};
///
/// struct Waves(TileLayout);
///
/// impl TileSource for Waves {
///     async fn tile(&self, id: TileId) -> Result<Vec<f32>, TileError> {
///         Ok(self.0.points(id).map(|point| (50.0 * (point.x / 400.0).sin()) as f32).collect())
///     }
/// }
///
/// let layout = TileLayout::new(UVec2::splat(100_000));
/// let terrain = Terrain::from_tiles(TileMap::new(layout, Waves(layout))?);
/// # Ok::<(), BevyError>(())
/// ```
pub trait TileSource: Send + Sync + 'static {
    /// A tile's `tile_side`² heights, row by row from the north-west, with NaN for no data. Those beyond the map's edge
    /// are ignored.
    ///
    /// It runs on Bevy's `IoTaskPool`, and is dropped if the tile is no longer wanted.
    fn tile(&self, id: TileId) -> impl ConditionalSendFuture<Output = Result<Vec<f32>, TileError>>;

    /// What messages call a tile.
    fn name_of(&self, id: TileId) -> String {
        format!("{} of level {}", id.index, id.level)
    }
}

/// A [`TileSource`] of any type.
trait AnySource: Send + Sync {
    fn tile(&self, id: TileId) -> BoxedFuture<'_, Result<Vec<f32>, TileError>>;

    fn name_of(&self, id: TileId) -> String;
}

impl<S: TileSource> AnySource for S {
    fn tile(&self, id: TileId) -> BoxedFuture<'_, Result<Vec<f32>, TileError>> {
        Box::pin(TileSource::tile(self, id))
    }

    fn name_of(&self, id: TileId) -> String {
        TileSource::name_of(self, id)
    }
}

/// Names one tile of a [`TileLayout`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn read(tile: TileId) -> Result<Vec<u8>, TileError> {
///     std::fs::read(format!("map/{}/{}_{}.bin", tile.level, tile.index.x, tile.index.y)).map_err(|_| TileError::Missing)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileId {
    /// Each of its samples stands for 2^level by 2^level of the map's, so 0 is the finest.
    pub level: u32,
    /// Its column and row among that level's tiles.
    pub index: UVec2,
}

impl TileId {
    pub(crate) fn parent(self) -> Self {
        Self { level: self.level + 1, index: self.index / 2 }
    }
}

/// Why a [`TileSource`] has no tile. Until it has, that ground takes the heights of the level above.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn read(tile: TileId) -> Result<Vec<u8>, TileError> {
///     std::fs::read(format!("map/{}/{}_{}.bin", tile.level, tile.index.x, tile.index.y)).map_err(|_| TileError::Missing)
/// }
/// ```
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TileError {
    /// There is none, which is no fault.
    #[error("it does not exist")]
    Missing,
    /// It is logged once, and not asked for again.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It is asked for again, after a delay that doubles each time.
    #[error("{0}")]
    Unavailable(String),
}

/// How a map is cut into tiles. Tiles share no samples, and a coarse level need not be a part of a finer one.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// let layout = TileLayout::new(UVec2::splat(100_000)).with_cell_size(Vec2::splat(10.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TileLayout {
    /// The map's columns and rows at level 0: from 2 to 16,777,216.
    pub size: UVec2,
    /// In samples: a power of two from 16 to 1024.
    pub tile_side: u32,
    /// The coarsest is always in memory, and may have 2048 samples a side at most.
    pub levels: u32,
    /// The distance between samples along x and z.
    pub cell_size: Vec2,
    /// Where on the Earth it lies.
    pub place: Option<MapPlace>,
}

impl TileLayout {
    /// Tiles of 256 samples, one unit apart, up to a level that has two by two at most.
    pub fn new(size: UVec2) -> Self {
        let levels = size.max_element().div_ceil(512).next_power_of_two().ilog2() + 1;
        Self { size, tile_side: 256, levels, cell_size: Vec2::ONE, place: None }
    }

    builders! {
        with_tile_side => tile_side: u32,
        with_levels => levels: u32,
        with_cell_size => cell_size: Vec2,
        with_place => place: MapPlace,
    }

    /// The map's column and row at the middle of each of a tile's samples, row by row.
    pub fn points(&self, id: TileId) -> impl Iterator<Item = DVec2> + use<> {
        let side = self.tile_side;
        let samples = (0..side).flat_map(move |row| (0..side).map(move |column| id.index * side + uvec2(column, row)));
        samples.map(move |sample| (sample.as_dvec2() + 0.5) * f64::from(id.level).exp2() - 0.5)
    }

    /// The last sample of a level.
    #[inline]
    pub(crate) fn last_sample(&self, level: u32) -> UVec2 {
        uvec2((self.size.x - 1) >> level, (self.size.y - 1) >> level)
    }

    /// The map's samples that a tile stands for.
    pub(crate) fn samples(&self, id: TileId) -> IRect {
        let min = (id.index * self.tile_side) << id.level;
        let max = (((id.index + 1) * self.tile_side) << id.level).min(self.size) - 1;
        IRect { min: min.as_ivec2(), max: max.as_ivec2() }
    }

    /// The tiles of the coarsest level, row by row.
    pub(crate) fn roots(&self) -> impl Iterator<Item = TileId> + use<> {
        let level = self.levels - 1;
        let last = self.last_sample(level) / self.tile_side;
        (0..=last.y).flat_map(move |row| (0..=last.x).map(move |column| TileId { level, index: uvec2(column, row) }))
    }

    /// Those that are within the map.
    pub(crate) fn children(&self, id: TileId) -> impl Iterator<Item = TileId> + use<> {
        let level = id.level.checked_sub(1);
        let last = self.last_sample(level.unwrap_or(0)) / self.tile_side;
        let indices = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|quarter| 2 * id.index + quarter);
        indices
            .into_iter()
            .filter(move |index| index.cmple(last).all())
            .filter_map(move |index| Some(TileId { level: level?, index }))
    }

    fn check(&self) -> Result<(), HeightmapError> {
        let require = |holds: bool, cause: &str| holds.then_some(()).ok_or_else(|| refuse(cause));
        require(
            self.size.min_element() >= 2 && self.size.max_element() <= 1 << 24,
            "a side must have from 2 to 16,777,216 samples",
        )?;
        require(
            self.tile_side.is_power_of_two() && (16..=1024).contains(&self.tile_side),
            "a tile's side must be a power of two from 16 to 1024",
        )?;
        require((1..=21).contains(&self.levels), "it must have from 1 to 21 levels")?;
        require(
            self.last_sample(self.levels - 1).max_element() < 2048,
            "its coarsest level has over 2048 samples a side; give it more levels",
        )?;
        require(
            self.cell_size.to_array().iter().all(|side| (1e-6..=1e9).contains(side)),
            "its cell size must be positive",
        )
    }
}

/// A map of any size, for [`Terrain::from_tiles`](crate::terrain::Terrain::from_tiles). Only the tiles that cameras,
/// bodies and [`TerrainArea`](crate::terrain::TerrainArea)s need are read.
///
/// Two are equal if one is a clone of the other. Like a closure, it cannot be saved in a level.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TileMap};
/// fn setup(mut commands: Commands) -> Result {
///     commands.spawn(Terrain::from_tiles(TileMap::open("alps_10m.tif", &default())?));
///     Ok(())
/// }
/// ```
#[derive(Reflect, Clone)]
#[reflect(opaque, Clone)]
#[type_path = "bevy_relief::terrain"]
pub struct TileMap {
    source: Arc<dyn AnySource>,
    layout: TileLayout,
    /// The memory for its tiles, in MiB; 256 by default. Past it, the farthest ground is the coarser.
    pub budget_mib: u32,
    /// How many tiles may be on their way at once; 8 by default.
    pub max_requests: u32,
    /// What becomes of samples with no data. Filled ones take the level above's heights.
    pub voids: Voids,
}

impl TileMap {
    /// A map from a source of your own.
    pub fn new(layout: TileLayout, source: impl TileSource) -> Result<Self, HeightmapError> {
        layout.check()?;
        Ok(Self { source: Arc::new(source), layout, budget_mib: 256, max_requests: 8, voids: default() })
    }

    /// Opens what is on disk: a tiled GeoTIFF with overviews, a folder of `{z}/{x}/{y}` tiles, or a folder of sheets.
    ///
    /// It blocks while it reads each file's header. Tiles in colour need the setting `encoding`.
    pub fn open(path: impl AsRef<Path>, settings: &HeightmapSettings) -> Result<Self, HeightmapError> {
        let mut map = folder::open(path.as_ref(), settings)?;
        map.layout.cell_size = settings.cell_size.map_or(map.layout.cell_size, Vec2::from);
        map.layout.check()?;
        Ok(map.with_voids(settings.voids))
    }

    /// Web tiles through one of Bevy's asset sources: the game's assets, or with Bevy's feature `https`, a server.
    pub fn from_pyramid(assets: &AssetServer, pyramid: TilePyramid) -> Result<Self, HeightmapError> {
        web::open(assets.clone(), pyramid)
    }

    builders! {
        with_budget_mib => budget_mib: u32,
        with_max_requests => max_requests: u32,
        with_voids => voids: Voids,
    }

    /// How it is cut.
    pub fn layout(&self) -> &TileLayout {
        &self.layout
    }

    pub(crate) async fn read(&self, id: TileId) -> Result<Vec<f32>, TileError> {
        let heights = self.source.tile(id).await?;
        let side = self.layout.tile_side;
        if heights.len() != (side * side) as usize {
            return Err(TileError::Damaged(format!("it has {} heights, and not {side} x {side}", heights.len())));
        }
        Ok(heights)
    }

    pub(crate) fn name_of(&self, id: TileId) -> String {
        self.source.name_of(id)
    }
}

/// Its budget and its requests change no height, so they do not count.
impl PartialEq for TileMap {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source) && self.voids == other.voids
    }
}

impl fmt::Debug for TileMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TileMap").field("layout", &self.layout).finish_non_exhaustive()
    }
}
