//! The lattice of samples, and the spaces around it.
//!
//! *Sample space* counts cells from the north-west corner, or from the centre of an endless
//! terrain. *Map space* is the source's own: lengths in the terrain's units, centred. The entity's
//! local space is map space less [`Terrain::origin`].

use bevy::{
    math::{DAffine3, DVec2, DVec3},
    prelude::*,
};
use serde::{Deserialize, Serialize};

use super::{Heightmap, Terrain, TerrainError, TerrainExtent};

const NATURAL_CELLS: f64 = 8192.0;
const MAX_CELLS: f64 = (1 << 24) as f64;
/// How far an endless terrain reaches, in cells; it leaves i32 room for the largest patch.
const ENDLESS_REACH: i32 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "SavedGrid", from = "SavedGrid")]
pub(super) struct Grid {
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

pub(super) fn require(holds: bool, field: &'static str, requirement: &'static str) -> Result<(), TerrainError> {
    holds.then_some(()).ok_or(TerrainError::Setting { field, requirement })
}

pub(super) fn require_length(length: f32, field: &'static str) -> Result<f64, TerrainError> {
    require((1e-6..=1e9).contains(&length), field, "a positive length, from 1e-6 to 1e9")?;
    Ok(length.into())
}

fn lengths(sides: Vec2, field: &'static str) -> Result<DVec2, TerrainError> {
    Ok(DVec2::new(require_length(sides.x, field)?, require_length(sides.y, field)?))
}

impl Grid {
    pub fn new(terrain: &Terrain, heightmap: Option<&Heightmap>) -> Result<Self, TerrainError> {
        let size = match terrain.extent {
            TerrainExtent::Natural => None,
            TerrainExtent::Size(size) => Some(lengths(size, "size")?),
            TerrainExtent::Endless { view_distance } => {
                require(heightmap.is_none(), "extent", "bounded, since a heightmap has edges")?;
                require_length(view_distance, "view_distance")?;
                let cell_size = DVec2::splat(require_length(terrain.cell_size, "cell_size")?);
                return Ok(Self { cell_size, cells: None });
            }
        };
        let (cells, natural_cell) = match heightmap {
            Some(map) => ((map.size() - 1).as_dvec2(), lengths(map.cell_size(), "cell_size")?),
            None => {
                let cell = DVec2::splat(require_length(terrain.cell_size, "cell_size")?);
                (size.map_or(DVec2::splat(NATURAL_CELLS), |size| (size / cell).round()), cell)
            }
        };
        require(cells.max_element() <= MAX_CELLS, "size", "at most 16,777,216 cells a side")?;
        let cells = cells.max(DVec2::ONE);
        Ok(Self { cell_size: size.map_or(natural_cell, |size| size / cells), cells: Some(cells.as_ivec2()) })
    }

    /// The first and last samples.
    pub fn bounds(&self) -> IRect {
        match self.cells {
            Some(cells) => IRect { min: IVec2::ZERO, max: cells },
            None => IRect::from_center_half_size(IVec2::ZERO, IVec2::splat(ENDLESS_REACH)),
        }
    }

    pub fn clamp(&self, sample: IVec2) -> IVec2 {
        let bounds = self.bounds();
        sample.clamp(bounds.min, bounds.max)
    }

    /// The samples within a rectangle of sample space, if there are any.
    pub fn samples_within(&self, min: DVec2, max: DVec2) -> Option<IRect> {
        let bounds = self.bounds();
        let samples = IRect { min: min.ceil().as_ivec2().max(bounds.min), max: max.floor().as_ivec2().min(bounds.max) };
        (!min.is_nan() && !max.is_nan() && samples.min.cmple(samples.max).all()).then_some(samples)
    }

    /// The x and z of the smooth normal at `sample`, from the heights `reach` cells to each side.
    /// `height` is given the direction of each.
    pub fn lean(&self, sample: IVec2, reach: i32, height: impl Fn(IVec2) -> f32) -> Vec2 {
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

/// Every sample of a rectangle, edges included, row by row.
pub(super) fn samples_of(rect: IRect) -> impl Iterator<Item = IVec2> + Clone {
    (rect.min.y..=rect.max.y).flat_map(move |z| (rect.min.x..=rect.max.x).map(move |x| ivec2(x, z)))
}

/// Whether two rectangles of samples, edges included, have a sample in common.
pub(super) fn touches(a: IRect, b: IRect) -> bool {
    a.min.cmple(b.max).all() && b.min.cmple(a.max).all()
}

/// Where a grid lies in the world. In sample space, y is the height in the terrain's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Placement {
    pub world_from_sample: DAffine3,
    pub sample_from_world: DAffine3,
}

impl Placement {
    pub fn new(grid: &Grid, origin: DVec2, transform: &GlobalTransform) -> Result<Self, TerrainError> {
        require(origin.abs().cmplt(DVec2::splat(1e15)).all(), "origin", "finite, within ±1e15")?;
        let affine = transform.affine().as_daffine3();
        require(
            affine.translation.abs().cmplt(DVec3::splat(1e15)).all()
                && (1e-18..1e18).contains(&affine.matrix3.determinant().abs()),
            "Transform",
            "finite, with no scale near zero",
        )?;
        let corner = grid.map_from_sample(DVec2::ZERO) - origin;
        let world_from_sample =
            affine * DAffine3::from_translation(lift(corner, 0.0)) * DAffine3::from_scale(lift(grid.cell_size, 1.0));
        Ok(Self { world_from_sample, sample_from_world: world_from_sample.inverse() })
    }

    pub fn to_sample(self, world: Vec3) -> DVec3 {
        self.sample_from_world.transform_point3(world.as_dvec3())
    }

    pub fn to_world(self, sample: DVec3) -> Vec3 {
        self.world_from_sample.transform_point3(sample).as_vec3()
    }

    /// The world length of one step along each axis of sample space.
    pub fn scale(&self) -> DVec3 {
        let axes = self.world_from_sample.matrix3;
        DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length())
    }

    /// The world normal of a plane that rises by `slope` for each cell along x and z.
    pub fn normal(&self, slope: DVec2) -> Vec3 {
        (self.sample_from_world.matrix3.transpose() * lift(-slope, 1.0)).normalize().as_vec3()
    }

    /// The box in world space around a rectangle of samples at height 0, seen from above.
    pub fn world_rect(&self, samples: IRect) -> Rect {
        let IRect { min, max } = samples;
        [min, ivec2(max.x, min.y), ivec2(min.x, max.y), max]
            .map(|corner| self.to_world(lift(corner.as_dvec2(), 0.0)).xz())
            .into_iter()
            .fold(Rect::EMPTY, |rect, corner| rect.union_point(corner))
    }
}

/// The point at `height` over (x, z).
pub(super) fn lift(ground: DVec2, height: f64) -> DVec3 {
    DVec3::new(ground.x, height, ground.y)
}
