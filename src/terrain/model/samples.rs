//! The ground within a rectangle, read once.

use bevy::{math::DVec2, prelude::*};
use rayon::prelude::*;

use crate::{
    mesh_bake::BakeError,
    terrain::{
        field::Field,
        query::lattice_over,
        source::heightmap::Heightmap,
        space::{Grid, Lattice},
    },
};

/// Rows that a thread reads at once.
const BAND_ROWS: usize = 64;

/// Points count from the rectangle's first sample. There is one more all round it, for the normals at its edge.
pub(super) struct Samples {
    /// In the terrain's sample space.
    pub first: IVec2,
    pub cells: IVec2,
    grid: Grid,
    heights: Vec<f32>,
    holes: Vec<bool>,
}

impl Samples {
    pub fn new(field: &Field, origin: DVec2, rect: Rect) -> Result<Self, BakeError> {
        let lattice = lattice_over(field, origin, rect, 0, Heightmap::MAX_SIDE)
            .ok_or(BakeError::Setting("a rectangle that holds from 2 to 16385 of the terrain's samples a side"))?;
        let wider = lattice.inflate(1);
        let IRect { min, max } = wider.points;
        let (mut heights, mut holes) = (vec![0.0; wider.len()], vec![false; wider.len()]);
        let band_length = BAND_ROWS * (max.x - min.x + 1) as usize;
        let bands = heights.par_chunks_mut(band_length).zip(holes.par_chunks_mut(band_length));
        bands.enumerate().for_each(|(band, (heights, holes))| {
            let first_row = min.y + (band * BAND_ROWS) as i32;
            let rows = IRect::new(min.x, first_row, max.x, max.y.min(first_row + BAND_ROWS as i32 - 1));
            for ((height, hole), shape) in heights.iter_mut().zip(holes).zip(field.shapes(Lattice::new(0, rows)).values)
            {
                (*height, *hole) = (shape.height, shape.hole);
            }
        });
        Ok(Self { first: lattice.points.min, cells: lattice.points.size(), grid: field.grid, heights, holes })
    }

    #[inline]
    fn index(&self, point: IVec2) -> usize {
        ((point.y + 1) * (self.cells.x + 3) + point.x + 1) as usize
    }

    #[inline]
    pub fn height(&self, point: IVec2) -> f32 {
        self.heights[self.index(point)]
    }

    #[inline]
    pub fn is_hole(&self, point: IVec2) -> bool {
        self.holes[self.index(point)]
    }

    pub fn has_holes(&self) -> bool {
        self.holes.contains(&true)
    }

    /// The smooth normal between samples, as the terrain is shaded.
    pub fn normal(&self, point: Vec2) -> Vec3 {
        let cell = point.as_ivec2().clamp(IVec2::ZERO, self.cells - 1);
        let place = point - cell.as_vec2();
        let tilt = |x, z| {
            let corner = cell + ivec2(x, z);
            self.grid.tilt(self.first + corner, 1, |side| self.height(corner + side))
        };
        let tilt = tilt(0, 0).lerp(tilt(1, 0), place.x).lerp(tilt(0, 1).lerp(tilt(1, 1), place.x), place.y);
        vec3(tilt.x, (1.0 - tilt.length_squared()).max(0.0).sqrt(), tilt.y)
    }
}
