//! The two triangles of a cell. The picture, queries and physics all cut it the same way.

use bevy::{math::DVec2, prelude::*};

use crate::terrain::source::Shape;

/// Four samples, cut from the north-east corner to the south-west one.
#[derive(Clone, Copy)]
pub(crate) struct Cell(pub [Shape; 4]);

/// The plane of one triangle of a [`Cell`].
#[derive(Clone, Copy)]
pub(crate) struct Facet {
    /// The plane's height at the cell's north-west corner.
    base: f64,
    /// The rise across the cell along x and z.
    pub slope: DVec2,
    pub hole: bool,
}

impl Cell {
    pub const CORNERS: [IVec2; 4] = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE];

    /// The triangle under `place`, which runs from 0 to 1 across the cell.
    #[inline]
    pub fn facet(&self, place: DVec2) -> Facet {
        let [north_west, north_east, south_west, south_east] = self.0;
        let on_diagonal = north_east.hole || south_west.hole;
        let north = f64::from(north_east.height);
        let west = f64::from(south_west.height);
        if place.x + place.y <= 1.0 {
            let base = f64::from(north_west.height);
            Facet { base, slope: DVec2::new(north - base, west - base), hole: on_diagonal || north_west.hole }
        } else {
            let far = f64::from(south_east.height);
            let slope = DVec2::new(far - west, far - north);
            Facet { base: north + west - far, slope, hole: on_diagonal || south_east.hole }
        }
    }
}

impl Facet {
    #[inline]
    pub fn height(&self, place: DVec2) -> f64 {
        self.base + self.slope.dot(place)
    }
}
