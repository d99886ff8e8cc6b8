//! Checks a terrain's settings, and makes its source from them.

use bevy::{math::DVec2, prelude::*};

use crate::terrain::{
    components::{Terrain, TerrainExtent},
    error::{TerrainError, require, require_length},
    source::{
        HeightFn, HeightSource, MapWindow, Resampling, Source,
        heightmap::Heightmap,
        tiles::{Mosaic, TileMap},
    },
    space::{Grid, is_height},
};

/// Cells along a side of a generated terrain with no size given.
const NATURAL_CELLS: i32 = 8192;

/// Everything that decides the source's samples.
#[derive(PartialEq)]
pub(super) struct Recipe {
    grid: Grid,
    heights: Heights,
}

#[derive(PartialEq)]
enum Heights {
    Map { map: Heightmap, kept: IRect, resampling: Option<Resampling> },
    Tiles(TileMap),
    Function { function: HeightFn, feature_size: f64 },
    Landscape { seed: u32, feature_size: f64 },
}

impl Recipe {
    /// Nothing while the terrain's heightmap is not among `heightmaps`, or its tiles are not the `mosaic`'s.
    pub fn new(
        terrain: &Terrain,
        heightmaps: Option<&Assets<Heightmap>>,
        mosaic: Option<&Mosaic>,
    ) -> Result<Option<Self>, TerrainError> {
        require(is_height(terrain.height_scale), "height_scale", "finite, within ±1e9")?;
        require(terrain.water_level.is_none_or(is_height), "water_level", "finite, within ±1e9")?;
        let feature_size = require_length(terrain.feature_size, "feature_size")?;
        let heights = match &terrain.source {
            HeightSource::Heightmap(handle) => {
                let map = heightmaps.and_then(|heightmaps| heightmaps.get(handle));
                return map.map(|map| Self::of_map(terrain, map)).transpose();
            }
            HeightSource::Tiles(map) => {
                let recipe = Self::of_tiles(terrain, map)?;
                return Ok(mosaic.filter(|mosaic| mosaic.map == *map).map(|_| recipe));
            }
            HeightSource::Function(function) => Heights::Function { function: function.clone(), feature_size },
            HeightSource::Landscape { seed } => Heights::Landscape { seed: *seed, feature_size },
        };
        let cell_size = require_length(terrain.cell_size, "cell_size")?;
        let grid = match terrain.extent {
            TerrainExtent::Natural => {
                Grid { cell_size: DVec2::splat(cell_size), cells: Some(IVec2::splat(NATURAL_CELLS)) }
            }
            TerrainExtent::Size(size) => Grid::fitting(lengths(size, "size")?, cell_size, "size")?,
            TerrainExtent::Endless { view_distance } => {
                require_length(view_distance, "view_distance")?;
                Grid::endless(cell_size)
            }
        };
        Ok(Some(Self { grid, heights }))
    }

    fn of_map(terrain: &Terrain, map: &Heightmap) -> Result<Self, TerrainError> {
        let kept = MapWindow::kept_samples(map, terrain.crop)?;
        let cells = kept.size().as_dvec2();
        let cell_size = stretched_cell(terrain, cells, map.cell_size())?;
        let grid = match terrain.resampling {
            Some(settings) => Grid::fitting(cells * cell_size, settings.checked_cell_size()?, "resampling.cell_size")?,
            None => Grid { cell_size, cells: Some(kept.size()) },
        };
        Ok(Self { grid, heights: Heights::Map { map: map.clone(), kept, resampling: terrain.resampling } })
    }

    fn of_tiles(terrain: &Terrain, map: &TileMap) -> Result<Self, TerrainError> {
        require(terrain.crop.is_none(), "crop", "`None` for a `TileMap`")?;
        require(terrain.resampling.is_none(), "resampling", "`None` for a `TileMap`")?;
        let cells = map.layout().size.as_ivec2() - 1;
        let cell_size = stretched_cell(terrain, cells.as_dvec2(), map.layout().cell_size)?;
        Ok(Self { grid: Grid { cell_size, cells: Some(cells) }, heights: Heights::Tiles(map.clone()) })
    }

    /// `mosaic` is the one that it was made with.
    pub fn source(&self, mosaic: Option<&Mosaic>) -> Option<Source> {
        Some(match &self.heights {
            Heights::Tiles(_) => Source::from_mosaic(self.grid, mosaic?.clone()),
            Heights::Map { map, kept, resampling } => {
                Source::from_map(self.grid, MapWindow::new(map.clone(), *kept), *resampling)
            }
            Heights::Function { function, feature_size } => {
                Source::from_function(self.grid, function.clone(), *feature_size)
            }
            Heights::Landscape { seed, feature_size } => Source::landscape(self.grid, *seed, *feature_size),
        })
    }
}

/// The size of each of a map's `cells`, which is its `own` unless the terrain stretches it.
fn stretched_cell(terrain: &Terrain, cells: DVec2, own: Vec2) -> Result<DVec2, TerrainError> {
    let is_bounded = !matches!(terrain.extent, TerrainExtent::Endless { .. });
    require(is_bounded, "extent", "bounded, since a heightmap has edges")?;
    match terrain.extent {
        TerrainExtent::Size(size) => Ok(lengths(size, "size")? / cells),
        _ => lengths(own, "cell_size"),
    }
}

fn lengths(sides: Vec2, field: &'static str) -> Result<DVec2, TerrainError> {
    Ok(DVec2::new(require_length(sides.x, field)?, require_length(sides.y, field)?))
}
