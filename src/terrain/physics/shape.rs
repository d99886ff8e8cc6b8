//! The collider for one square of a terrain.

use avian3d::{
    parry::{
        shape::{HeightField, HeightFieldCellStatus, HeightFieldFlags, SharedShape},
        utils::Array2,
    },
    prelude::*,
};
use bevy::{
    math::{DMat3, DQuat, DVec3},
    prelude::*,
};

use crate::terrain::{
    source::Shape,
    space::{Grid, Placement, Raster, lift, samples_of},
};

/// Cells along a collider's side. Parry's rays miss on the grid lines unless it is a power of two.
const SIDE: i32 = 32;
/// A body that nears a heightfield's outer edge is thrown up by it, even where a neighbour carries
/// on level. So colliders overlap, and curve away under each other: by this much, in cells, at each
/// sample past the seam.
const RIM_SINK: [f32; 6] = [0.0, 0.003, 0.009, 0.027, 0.08, 0.24];
const RIM: i32 = RIM_SINK.len() as i32 - 1;
/// Cells from seam to seam.
pub(super) const SQUARE_CELLS: i32 = SIDE - 2 * RIM;

/// With its rim.
pub(super) fn samples_of_square(square: IVec2) -> IRect {
    IRect { min: square * SQUARE_CELLS, max: (square + 1) * SQUARE_CELLS }.inflate(RIM)
}

/// A terrain's placement, split into a turn, which a collider's entity can take, and a stretch,
/// which must be built into its shape.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ColliderFrame {
    pub placement: Placement,
    rotation: DQuat,
    /// From sample space to a collider's own, whose y is the terrain's up.
    stretch: DMat3,
    /// No turn undoes a mirroring, so x and z change places, which keeps the cells' diagonals.
    is_mirrored: bool,
}

impl ColliderFrame {
    pub fn new(placement: Placement) -> Self {
        let axes = placement.world_from_sample.matrix3;
        let is_mirrored = placement.is_mirrored();
        let up = axes.y_axis.normalize();
        let across = if is_mirrored { axes.z_axis } else { axes.x_axis }.reject_from_normalized(up).normalize();
        let turn = DMat3::from_cols(across, up, across.cross(up));
        Self { placement, rotation: DQuat::from_mat3(&turn).normalize(), stretch: turn.transpose() * axes, is_mirrored }
    }

    /// Whether colliders made for `other` need only be moved.
    pub fn has_shapes_of(&self, other: &Self) -> bool {
        (0..3).all(|axis| {
            self.stretch.col(axis).distance(other.stretch.col(axis)) <= 1e-5 * self.stretch.col(axis).length()
        })
    }

    /// The world length of a cell along the collider's x and z, and of a unit of height.
    fn scale(&self) -> DVec3 {
        let scale = self.placement.scale();
        if self.is_mirrored { scale.zyx() } else { scale }
    }

    fn is_sheared(&self) -> bool {
        let [x, y, z] = [0, 1, 2].map(|axis| self.stretch.col(axis).normalize());
        x.dot(y).abs().max(y.dot(z).abs()).max(z.dot(x).abs()) > 1e-5
    }

    /// Where the collider of a square lies. Its heights count from `base`, to keep f32 precise on high ground.
    pub fn pose(&self, square: IVec2, base: f32) -> (Position, Rotation) {
        let middle = self
            .placement
            .world_from_sample
            .transform_point3(lift(samples_of_square(square).center().as_dvec2(), base.into()));
        // Parry's sums are exact for cells that are a power of two long. With others, a ray right on
        // a grid line may pass between two cells, so the lines are moved off round positions.
        let scale = self.scale();
        let is_exact = |length: f64| length.log2().fract() == 0.0;
        let mut nudge = DVec3::ZERO;
        if !(is_exact(scale.x) && is_exact(scale.z) && self.rotation.is_near_identity()) {
            let least = 3.0 * f64::from(f32::EPSILON) * middle.abs().max_element();
            nudge = self.rotation * (DVec3::new(1.0, 0.0, 1.0) * (5e-5 * scale).max(DVec3::splat(least)));
        }
        (Position((middle + nudge).as_vec3()), Rotation(self.rotation.as_quat()))
    }

    /// Nothing if there is not one triangle.
    pub fn collider(&self, grid: &Grid, shapes: &Raster<Shape>, base: f32) -> Option<Collider> {
        let samples = shapes.lattice.points;
        let scale = self.scale();
        let height = |sample: IVec2| {
            let past_seam = ((sample - samples.center()).abs().max_element() - SQUARE_CELLS / 2).max(0);
            let sink = RIM_SINK[past_seam as usize] * (scale.xz().max_element() / scale.y) as f32;
            shapes[sample].height - base - sink
        };
        // Whether a cell has its north-west triangle, and its south-east one.
        let triangles = |cell: IVec2| {
            let is_inside = grid.bounds().contains(cell) && grid.bounds().contains(cell + 1);
            let has_diagonal = is_inside && !shapes[cell + IVec2::X].hole && !shapes[cell + IVec2::Y].hole;
            [cell, cell + 1].map(|corner| has_diagonal && !shapes[corner].hole)
        };
        if self.is_sheared() {
            return self.triangle_mesh(samples, height, triangles);
        }

        let sample_at = |at: IVec2| samples.min + if self.is_mirrored { at.yx() } else { at };
        // Parry's rows run along z, and it stores columns whole.
        let columns = samples_of(IRect::new(0, 0, SIDE, SIDE)).map(|at| height(sample_at(at.yx())));
        let heights = Array2::new(SIDE as usize + 1, SIDE as usize + 1, columns.collect());
        let size = scale * DVec3::new(SIDE.into(), 1.0, SIDE.into());
        let mut field = HeightField::with_flags(heights, size.as_vec3(), HeightFieldFlags::FIX_INTERNAL_EDGES);
        for at in samples_of(IRect::new(0, 0, SIDE - 1, SIDE - 1)) {
            let [first, second] = triangles(sample_at(at));
            let mut status = HeightFieldCellStatus::empty();
            status.set(HeightFieldCellStatus::LEFT_TRIANGLE_REMOVED, !first);
            status.set(HeightFieldCellStatus::RIGHT_TRIANGLE_REMOVED, !second);
            field.set_cell_status(at.y as usize, at.x as usize, status);
        }
        Some(SharedShape::new(field).into())
    }

    /// A heightfield cannot be sheared, as a turned terrain is under an unevenly scaled parent.
    fn triangle_mesh(
        &self,
        samples: IRect,
        height: impl Fn(IVec2) -> f32,
        triangles: impl Fn(IVec2) -> [bool; 2],
    ) -> Option<Collider> {
        let vertex = |sample: IVec2| {
            (self.stretch * lift((sample - samples.center()).as_dvec2(), height(sample).into())).as_vec3()
        };
        let index = |sample: IVec2| (sample - samples.min).dot(ivec2(1, SIDE + 1)) as u32;
        let (left, right) = if self.is_mirrored { (IVec2::X, IVec2::Y) } else { (IVec2::Y, IVec2::X) };
        let mut indices = Vec::new();
        for cell in samples_of(IRect { min: samples.min, max: samples.max - 1 }) {
            let corners = [[cell, cell + left, cell + right], [cell + right, cell + left, cell + 1]];
            indices.extend(
                corners
                    .into_iter()
                    .zip(triangles(cell))
                    .filter(|(_, exists)| *exists)
                    .map(|(corners, _)| corners.map(index)),
            );
        }
        let vertices = samples_of(samples).map(vertex).collect();
        Collider::try_trimesh_with_config(vertices, indices, TrimeshFlags::FIX_INTERNAL_EDGES).ok()
    }
}
