//! The geometric errors of a square of ground, at every level.
//!
//! Each sample is the midpoint of one edge of the next coarser lattice; its *rank* is the level at
//! which it appears. Its *error* is how far it lies from that edge. A cell of level n holds the
//! largest error of the ranks below n within it: what is lost by drawing it as two triangles.

use bevy::prelude::*;
use half::bf16;

use crate::terrain::space::{Lattice, Raster, overlap};

/// The error at the rim of a hole, which only small triangles can follow.
pub(crate) const RIM: f32 = f32::INFINITY;
/// An error counts this much more at each coarser level, since `subdivide.wgsl` must put a vertex
/// in place a quarter of a level before those that hang on it.
pub(crate) const ERROR_GROWTH: f32 = 1.19;

/// One sample, as geometry sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Shape {
    pub height: f32,
    /// No triangle that touches this sample exists.
    pub hole: bool,
}

/// From a point to one end of the edge that it halves; zero if it is on the coarser lattice too.
/// Diagonals run from north-east to south-west.
#[inline]
pub(crate) fn edge_reach(point: IVec2) -> IVec2 {
    ivec2(point.x & 1, -(point.y & 1))
}

#[inline]
pub(crate) fn midpoint_error(middle: Shape, from: Shape, to: Shape) -> f32 {
    if middle.hole != from.hole || middle.hole != to.hole {
        return RIM;
    }
    (middle.height - 0.5 * (from.height + to.height)).abs()
}

pub(crate) struct Pyramid {
    /// The cells of each level from 1 up to the one that is the whole square.
    errors: Vec<Raster<bf16>>,
}

impl Pyramid {
    /// `square` has every sample of a cell of some level, edges included. Errors are left out
    /// where an edge passes `last`, the terrain's last sample, since it is cut short there.
    pub fn new(square: &Raster<Shape>, last: IVec2) -> Self {
        let IRect { min, max } = square.lattice.points;
        let mut pyramid = Self { errors: Vec::new() };
        for level in 1..=(max.x - min.x).ilog2() {
            let cells = Lattice::new(level, IRect { min: min >> level, max: (max >> level) - 1 });
            let errors = Raster::from_fn(cells, |cell| {
                let finer = pyramid.errors.last().map_or(0.0, |finer| {
                    children(cell).into_iter().fold(0.0, |worst, child| finer[child].to_f32().max(worst))
                });
                bf16::from_f32(own_error(square, level, cell, last).max(ERROR_GROWTH * finer))
            });
            pyramid.errors.push(errors);
        }
        pyramid
    }

    /// Raises each of `cells`, which may be of any level, to `scale` times the error known here.
    pub fn raise_errors(&self, cells: &mut Raster<f32>, scale: f32) {
        let level = cells.lattice.level;
        let Some(own) = self.errors[..self.errors.len().min(level as usize)].last() else { return };
        // Above the whole square, the cell that holds it takes its error.
        let levels_above = level - own.lattice.level;
        let scale = scale.max(f32::MIN_POSITIVE) * ERROR_GROWTH.powi(levels_above as i32);
        let IRect { min, max } = own.lattice.points;
        let covered = IRect { min: min >> levels_above, max: max >> levels_above };
        let Some(shared) = overlap(covered, cells.lattice.points) else { return };
        cells.update(shared, |cell, error| {
            *error = error.max(scale * own[if levels_above == 0 { cell } else { min }].to_f32());
        });
    }
}

#[inline]
fn children(cell: IVec2) -> [IVec2; 4] {
    let first = ivec2(2 * cell.x, 2 * cell.y);
    [first, ivec2(first.x + 1, first.y), ivec2(first.x, first.y + 1), ivec2(first.x + 1, first.y + 1)]
}

/// The largest error at the middles of a cell's four sides and of its diagonal.
#[inline]
fn own_error(square: &Raster<Shape>, level: u32, cell: IVec2, last: IVec2) -> f32 {
    let half = 1 << (level - 1);
    let (west, north) = (cell.x << level, cell.y << level);
    if west + 2 * half > last.x || north + 2 * half > last.y {
        return 0.0;
    }
    let at = |x: i32, z: i32| square[ivec2(west + x * half, north + z * half)];
    let (north_west, north_east, south_west, south_east) = (at(0, 0), at(2, 0), at(0, 2), at(2, 2));
    midpoint_error(at(1, 0), north_west, north_east)
        .max(midpoint_error(at(1, 2), south_west, south_east))
        .max(midpoint_error(at(0, 1), north_west, south_west))
        .max(midpoint_error(at(2, 1), north_east, south_east))
        .max(midpoint_error(at(1, 1), north_east, south_west))
}
