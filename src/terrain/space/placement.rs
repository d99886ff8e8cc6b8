//! Where a grid lies in the world.

use bevy::{
    math::{DAffine3, DVec2, DVec3},
    prelude::*,
};

use super::Grid;
use crate::terrain::error::{TerrainError, require};

/// In sample space, y is the height in the terrain's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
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

    pub fn is_mirrored(&self) -> bool {
        self.world_from_sample.matrix3.determinant() < 0.0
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
pub(crate) fn lift(ground: DVec2, height: f64) -> DVec3 {
    DVec3::new(ground.x, height, ground.y)
}
