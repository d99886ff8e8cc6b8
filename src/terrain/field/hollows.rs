//! How hollow the ground is, for layers that gather in gullies and leave crests bare.
//!
//! It is measured on the source alone, and on one coarse lattice whatever the tile. So it is the same
//! at every distance and in queries, and an edit has nothing to bake for it.

use bevy::{math::DVec2, prelude::*};

use super::Field;
use crate::terrain::space::{Grid, Lattice, Raster};

/// In the terrain's units: about half the width of the hollows that count most.
const REACH: f64 = 32.0;
/// Ground that rises by this slope to every side is wholly hollow.
const FULL_SLOPE: f32 = 0.12;

/// From -1 on a crest to 1 in a hollow.
pub(crate) struct Hollows(Raster<f32>);

impl Hollows {
    /// The level of their lattice. Coarser tiles have none.
    pub fn level(grid: &Grid) -> u32 {
        (REACH / grid.cell_size.max_element()).log2().round().clamp(3.0, 5.0) as u32
    }

    pub fn around(field: &Field, samples: IRect) -> Self {
        let grid = &field.grid;
        let lattice = Lattice::around(Self::level(grid), samples);
        let shapes = field.scaled(field.source.fill(lattice.inflate(1)));
        let spacing = grid.cell_size.as_vec2() * (1 << lattice.level) as f32;
        Self(Raster::from_fn(lattice, |point| {
            let rise = |axis: IVec2| {
                let sides = [point - axis, point + axis];
                let is_inside = sides.iter().all(|&side| grid.bounds().contains(side << lattice.level));
                let mean = (shapes[sides[0]].height + shapes[sides[1]].height) / 2.0;
                if is_inside { mean - shapes[point].height } else { 0.0 }
            };
            let slopes = vec2(rise(IVec2::X), rise(IVec2::Y)) / spacing;
            (slopes.element_sum() / 2.0 / FULL_SLOPE).clamp(-1.0, 1.0)
        }))
    }

    /// `point` is in sample space, and within the samples that these were made for.
    #[inline]
    pub fn at(&self, point: DVec2) -> f32 {
        let Lattice { level, points } = self.0.lattice;
        let point = point / f64::from(1 << level);
        let first = point.floor().as_ivec2();
        let place = (point - first.as_dvec2()).as_vec2();
        let value = |x, z| self.0[(first + ivec2(x, z)).min(points.max)];
        value(0, 0).lerp(value(1, 0), place.x).lerp(value(0, 1).lerp(value(1, 1), place.x), place.y)
    }
}
