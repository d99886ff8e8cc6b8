//! Grids, rectangles and transforms.
//!
//! *Sample space* counts cells from the north-west corner, or from the centre of an endless
//! terrain. *Map space* is the source's own: lengths in the terrain's units, centred. The entity's
//! local space is map space less its `origin`. A rectangle of samples includes its edges.

mod area;
mod grid;
mod lattice;
mod placement;

pub(crate) use area::Area;
pub(super) use grid::{ENDLESS_REACH, Grid};
pub(crate) use lattice::{Lattice, Raster, count_of, overlap, samples_of, touches};
pub(crate) use placement::{Placement, lift};

use bevy::prelude::*;

/// No height lies beyond this, up or down.
pub(super) const MAX_HEIGHT: f32 = 1e9;

/// False for NaN too.
#[inline]
pub(super) fn is_height(height: f32) -> bool {
    height.abs() <= MAX_HEIGHT
}

/// The lowest and highest of `heights`.
pub(super) fn range_of(heights: impl IntoIterator<Item = f32>) -> Vec2 {
    let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
    for height in heights {
        low = low.min(height);
        high = high.max(height);
    }
    vec2(low, high)
}
