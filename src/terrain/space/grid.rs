//! The samples that a terrain has.

use bevy::{math::DVec2, prelude::*};
use serde::{Deserialize, Serialize};

use crate::terrain::error::{TerrainError, require};

const MAX_CELLS: f64 = (1 << 24) as f64;
/// How far an endless terrain reaches, in cells; it leaves i32 room for the largest patch.
pub(crate) const ENDLESS_REACH: i32 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "SavedGrid", from = "SavedGrid")]
pub(crate) struct Grid {
    pub cell_size: DVec2,
    /// Cells along x and z; there is one more sample each way. Nothing if endless.
    pub cells: Option<IVec2>,
}

type SavedGrid = ([f64; 2], Option<[i32; 2]>);

impl From<Grid> for SavedGrid {
    fn from(grid: Grid) -> Self {
        (grid.cell_size.into(), grid.cells.map(Into::into))
    }
}

impl From<SavedGrid> for Grid {
    fn from((cell_size, cells): SavedGrid) -> Self {
        Self { cell_size: cell_size.into(), cells: cells.map(Into::into) }
    }
}

impl Grid {
    pub fn endless(cell_size: f64) -> Self {
        Self { cell_size: DVec2::splat(cell_size), cells: None }
    }

    /// A whole number of cells, as near to `cell_size` as fit `size`. Too many are blamed on `setting`.
    pub fn fitting(size: DVec2, cell_size: f64, setting: &'static str) -> Result<Self, TerrainError> {
        let cells = (size / cell_size).round().max(DVec2::ONE);
        require(cells.max_element() <= MAX_CELLS, setting, "such that a side has at most 16,777,216 cells")?;
        Ok(Self { cell_size: size / cells, cells: Some(cells.as_ivec2()) })
    }

    /// The first and last samples.
    #[inline]
    pub fn bounds(&self) -> IRect {
        match self.cells {
            Some(cells) => IRect { min: IVec2::ZERO, max: cells },
            None => IRect { min: IVec2::splat(-ENDLESS_REACH), max: IVec2::splat(ENDLESS_REACH) },
        }
    }

    #[inline]
    pub fn clamp(&self, sample: IVec2) -> IVec2 {
        let IRect { min, max } = self.bounds();
        ivec2(sample.x.max(min.x).min(max.x), sample.y.max(min.y).min(max.y))
    }

    /// The sample that a point of a lattice stands for: its own, or the nearest if it is beyond the edge.
    #[inline]
    pub fn nearest_sample(&self, point: IVec2, level: u32) -> IVec2 {
        self.clamp(ivec2(point.x << level, point.y << level))
    }

    /// `samples`, and all the points beyond the edges that stand for one of them.
    pub fn with_beyond(&self, samples: IRect) -> IRect {
        let bounds = self.bounds();
        let beyond = IVec2::splat(2 * ENDLESS_REACH);
        IRect {
            min: IVec2::select(samples.min.cmple(bounds.min), -beyond, samples.min),
            max: IVec2::select(samples.max.cmpge(bounds.max), beyond, samples.max),
        }
    }

    /// The cell that holds a point of sample space, and the point's place in it, from 0 to 1.
    pub fn locate(&self, point: DVec2) -> Option<(IVec2, DVec2)> {
        /// In cells: a point given in f32 on the very edge may fall this far outside.
        const SLACK: f64 = 1e-3;
        let bounds = self.bounds();
        let inside = point.clamp(bounds.min.as_dvec2(), bounds.max.as_dvec2());
        let cell = inside.floor().as_ivec2().min(bounds.max - 1);
        inside.abs_diff_eq(point, SLACK).then(|| (cell, inside - cell.as_dvec2()))
    }

    /// The samples within a rectangle of sample space, if there are any.
    pub fn samples_within(&self, min: DVec2, max: DVec2) -> Option<IRect> {
        let bounds = self.bounds();
        let samples = IRect { min: min.ceil().as_ivec2().max(bounds.min), max: max.floor().as_ivec2().min(bounds.max) };
        (!min.is_nan() && !max.is_nan() && samples.min.cmple(samples.max).all()).then_some(samples)
    }

    /// The x and z of the smooth normal at `sample`, from the heights `reach` cells to each side.
    /// `height` is given the direction of each.
    pub fn tilt(&self, sample: IVec2, reach: i32, height: impl Fn(IVec2) -> f32) -> Vec2 {
        let slope = |axis: IVec2| {
            let cells = self.clamp(sample + axis * reach) - self.clamp(sample - axis * reach);
            (height(axis) - height(-axis)) / cells.element_sum().max(1) as f32
        };
        let slope = vec2(slope(IVec2::X), slope(IVec2::Y)) / self.cell_size.as_vec2();
        vec3(-slope.x, 1.0, -slope.y).normalize_or(Vec3::Y).xz()
    }

    fn center(&self) -> DVec2 {
        self.cells.map_or(DVec2::ZERO, |cells| cells.as_dvec2() / 2.0)
    }

    pub fn map_from_sample(&self, sample: DVec2) -> DVec2 {
        (sample - self.center()) * self.cell_size
    }

    pub fn sample_from_map(&self, point: DVec2) -> DVec2 {
        point / self.cell_size + self.center()
    }
}

impl std::fmt::Display for Grid {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.cells {
            Some(cells) => write!(f, "{} x {} cells", cells.x, cells.y)?,
            None => write!(f, "endless cells")?,
        }
        write!(f, " of {} x {}", self.cell_size.x, self.cell_size.y)
    }
}
