//! Any source as samples on a grid.

use std::{
    ops::RangeInclusive,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bevy::{
    math::{DAffine2, DVec2},
    prelude::*,
};

use super::{
    HeightFn, MapWindow, Resampling, Shape,
    bounds::Bounds,
    cache::HeightCache,
    heightmap::{MapPlace, Stored, Voids},
    landscape::Landscape,
    resample::Resampled,
    tiles::Mosaic,
};
use crate::terrain::space::{Grid, Lattice, Raster, is_height, range_of, samples_of};

/// Fewer points than this are worked out afresh, since the cache works in blocks.
const FEWEST_CACHED: usize = 25;

/// Its heights are not yet multiplied by the terrain's `height_scale`, and may be NaN.
pub(crate) struct Source {
    pub grid: Grid,
    kind: Kind,
    cache: HeightCache,
    typical_range: OnceLock<Vec2>,
    /// No other source has the same, unless it differs only by the tiles that have come.
    pub serial: u64,
}

enum Kind {
    Map(MapWindow),
    Tiles(Mosaic),
    Resampled(Box<Resampled>),
    Function { function: HeightFn, feature_size: f64 },
    Landscape { landscape: Box<Landscape>, feature_size: f64 },
}

impl Source {
    fn new(grid: Grid, kind: Kind) -> Self {
        static SOURCES: AtomicU64 = AtomicU64::new(0);
        Self { grid, kind, cache: default(), typical_range: default(), serial: SOURCES.fetch_add(1, Relaxed) }
    }

    pub fn from_mosaic(grid: Grid, mosaic: Mosaic) -> Self {
        Self { typical_range: mosaic.range().into(), ..Self::new(grid, Kind::Tiles(mosaic)) }
    }

    /// This streamed source, with other tiles.
    pub fn with_mosaic(&self, mosaic: Mosaic) -> Self {
        Self { serial: self.serial, ..Self::from_mosaic(self.grid, mosaic) }
    }

    /// Nothing unless it is streamed.
    pub fn mosaic(&self) -> Option<&Mosaic> {
        if let Kind::Tiles(mosaic) = &self.kind { Some(mosaic) } else { None }
    }

    /// Where the samples of [`Source::place_on_map`] lie on the Earth.
    pub fn place_on_earth(&self) -> Option<MapPlace> {
        self.mosaic().map_or_else(|| self.window()?.map().place(), |mosaic| mosaic.layout().place)
    }

    pub fn from_map(grid: Grid, window: MapWindow, resampling: Option<Resampling>) -> Self {
        match resampling {
            Some(settings) => Self::new(grid, Kind::Resampled(Box::new(Resampled::new(window, &grid, settings)))),
            None => Self::new(grid, Kind::Map(window)),
        }
    }

    pub fn from_function(grid: Grid, function: HeightFn, feature_size: f64) -> Self {
        Self::new(grid, Kind::Function { function, feature_size })
    }

    pub fn landscape(grid: Grid, seed: u32, feature_size: f64) -> Self {
        Self::new(grid, Kind::Landscape { landscape: Box::new(Landscape::new(seed)), feature_size })
    }

    /// `sample` must be within the grid.
    #[inline]
    pub fn shape(&self, sample: IVec2) -> Shape {
        let input = |feature_size: f64| self.grid.map_from_sample(sample.as_dvec2()) / feature_size;
        let height = match &self.kind {
            Kind::Map(window) => return window.shape(sample),
            Kind::Tiles(mosaic) => return mosaic.shape(sample),
            Kind::Resampled(resampled) => return resampled.with_hole(sample, resampled.height(sample)),
            Kind::Function { function, feature_size } => function.call(input(*feature_size)),
            Kind::Landscape { landscape, feature_size } => landscape.height(input(*feature_size)),
        };
        Shape { height: height as f32, hole: false }
    }

    /// The height at any point of sample space, or nothing beyond the edge.
    pub fn height_between(&self, point: DVec2) -> Option<f32> {
        let (cell, place) = self.grid.locate(point)?;
        let input = |feature_size: f64| self.grid.map_from_sample(point) / feature_size;
        let row = |z| self.shape(cell + ivec2(0, z)).height.lerp(self.shape(cell + ivec2(1, z)).height, place.x as f32);
        Some(match &self.kind {
            Kind::Function { function, feature_size } => function.call(input(*feature_size)) as f32,
            Kind::Landscape { landscape, feature_size } => landscape.height(input(*feature_size)) as f32,
            _ => row(0).lerp(row(1), place.y as f32),
        })
    }

    fn window(&self) -> Option<&MapWindow> {
        match &self.kind {
            Kind::Map(window) => Some(window),
            Kind::Resampled(resampled) => Some(&resampled.window),
            _ => None,
        }
    }

    /// For a heightmap: its columns and rows, and the way from the grid's samples to its own.
    pub fn place_on_map(&self) -> Option<(UVec2, DAffine2)> {
        let streamed = self.mosaic().map(|mosaic| (mosaic.layout().size, DAffine2::IDENTITY));
        streamed.or_else(|| self.window().map(|window| (window.map().size(), window.map_from_grid(&self.grid))))
    }

    pub fn has_holes(&self) -> bool {
        self.window().is_some_and(|window| window.map().has_holes())
            || self.mosaic().is_some_and(|mosaic| mosaic.map.voids == Voids::Holes)
    }

    pub fn stored(&self) -> Option<Stored> {
        self.window().map(|window| window.map().stored())
    }

    /// A point beyond the edge takes the nearest sample.
    pub fn fill(&self, lattice: Lattice) -> Raster<Shape> {
        let sample = |point: IVec2| self.grid.nearest_sample(point, lattice.level);
        if matches!(self.kind, Kind::Map(_) | Kind::Tiles(_)) || lattice.len() < FEWEST_CACHED {
            return Raster::from_fn(lattice, |point| self.shape(sample(point)));
        }
        let heights = self.cache.fill(lattice, |sample| self.shape(self.grid.clamp(sample)).height);
        Raster::from_fn(lattice, |point| self.with_hole(sample(point), heights[point]))
    }

    /// Every sample of a rectangle, at a sixteenth of the cost where heights must be worked out:
    /// most of them are then interpolated.
    pub fn sketch(&self, samples: IRect) -> Raster<Shape> {
        const LEVEL: u32 = 2;
        if matches!(self.kind, Kind::Map(_) | Kind::Tiles(_)) {
            return self.fill(Lattice::new(0, samples));
        }
        let coarse =
            self.fill(Lattice::new(LEVEL, IRect { min: samples.min >> LEVEL, max: (samples.max >> LEVEL) + 1 }));
        Raster::from_fn(Lattice::new(0, samples), |sample| {
            let corner = sample >> LEVEL;
            let place = (sample - (corner << LEVEL)).as_vec2() / (1 << LEVEL) as f32;
            let row = |z| coarse[corner + ivec2(0, z)].height.lerp(coarse[corner + ivec2(1, z)].height, place.x);
            self.with_hole(self.grid.clamp(sample), row(0).lerp(row(1), place.y))
        })
    }

    #[inline]
    fn with_hole(&self, sample: IVec2, height: f32) -> Shape {
        match &self.kind {
            Kind::Resampled(resampled) => resampled.with_hole(sample, height),
            _ => Shape { height, hole: false },
        }
    }

    /// Limits that no height passes. A closure promises none, and nor do tiles that have yet to come.
    pub fn certain_range(&self) -> Option<Vec2> {
        match &self.kind {
            Kind::Map(window) => Some(window.outer_range()),
            Kind::Resampled(resampled) => Some(resampled.widen(resampled.window.outer_range())),
            Kind::Function { .. } | Kind::Tiles(_) => None,
            Kind::Landscape { .. } => Some(Landscape::RANGE),
        }
    }

    /// The levels at which [`Source::bounds`] is worth asking.
    pub fn bounded_levels(&self) -> Option<RangeInclusive<u32>> {
        match self.kind {
            Kind::Map(_) => Some(Bounds::FINEST_LEVEL..=MapWindow::PAGE_LEVEL),
            Kind::Resampled(_) => Some(5..=7),
            Kind::Function { .. } | Kind::Tiles(_) => None,
            Kind::Landscape { .. } => Some(7..=7),
        }
    }

    /// Limits that no height in a cell passes.
    #[inline]
    pub fn bounds(&self, level: u32, cell: IVec2) -> Option<Vec2> {
        match &self.kind {
            Kind::Map(window) => Some(window.bounds(level, cell)),
            Kind::Resampled(resampled) => {
                Some(resampled.bounds(IRect { min: cell << level, max: (cell + 1) << level }))
            }
            _ => self.certain_range(),
        }
    }

    /// Whether it can tell, without sampling, what errors lie between a coarse cell's corners.
    pub fn knows_its_errors(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// Raises `cells` to those errors, if it knows them.
    pub fn raise_errors(&self, cells: &mut Raster<f32>, scale: f32) {
        if let Kind::Map(window) = &self.kind {
            window.raise_errors(cells, scale);
        }
    }

    pub fn known_typical_range(&self) -> Option<Vec2> {
        self.typical_range.get().copied()
    }

    /// The lowest and highest: exact for a heightmap, otherwise from a few thousand samples.
    pub fn typical_range(&self) -> Vec2 {
        const STEPS: i32 = 48;
        *self.typical_range.get_or_init(|| {
            let (corner, size) = match (&self.kind, self.grid.cells) {
                (Kind::Map(window), _) => return window.range(),
                (Kind::Resampled(resampled), _) => return resampled.window.range(),
                (_, Some(cells)) => (IVec2::ZERO, cells),
                (_, None) => (IVec2::splat(-8192), IVec2::splat(16384)),
            };
            let steps = samples_of(IRect::new(0, 0, STEPS, STEPS));
            let heights = steps.map(|step| self.shape(corner + step * size / STEPS).height);
            range_of(heights.map(|height| if is_height(height) { height } else { 0.0 }))
        })
    }
}
