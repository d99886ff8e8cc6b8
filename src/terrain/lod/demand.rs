//! The detail that cameras and focus points ask for. `subdivide.wgsl` has the same formula.

use bevy::{math::DVec3, prelude::*};

/// The finest spacing, in cells, that anything asks for; it keeps the logarithm finite.
const FINEST_SPACING: f64 = 1.0 / 64.0;

/// Asks for a vertex spacing that grows with distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::terrain) struct Viewer {
    /// In sample space.
    pub eye: DVec3,
    /// Distance is measured from the line along this unit vector, or from the eye if it is zero.
    /// It is in sample space scaled to world lengths.
    pub axis: DVec3,
    /// The spacing in cells at zero distance.
    pub nearest_spacing: f64,
    /// Cells of spacing for each world unit of distance.
    pub spacing_per_distance: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::terrain) struct Demand {
    pub viewers: Vec<Viewer>,
    /// The world length of a step along each axis of sample space.
    pub scale: DVec3,
}

impl Demand {
    /// The most levels worth adding. Balancing gives the quadtree patches about this fine in any
    /// case, so more would only leave them unused.
    pub fn useful_bias(&self) -> f32 {
        const COARSEST_SPACING_PER_DISTANCE: f64 = 1.0 / 16.0;
        let finest = self.viewers.iter().map(|viewer| viewer.spacing_per_distance).fold(f64::MAX, f64::min);
        (COARSEST_SPACING_PER_DISTANCE / (finest * self.scale.xz().max_element())).max(1.0).log2() as f32
    }

    /// A level no higher than any that is asked for within a box of samples and heights.
    pub fn finest_level(&self, samples: IRect, heights: Vec2) -> f32 {
        let min = DVec3::new(samples.min.x.into(), heights.x.into(), samples.min.y.into());
        let max = DVec3::new(samples.max.x.into(), heights.y.into(), samples.max.y.into());
        let spacings = self.viewers.iter().map(|viewer| {
            let distance = if viewer.axis == DVec3::ZERO {
                ((viewer.eye.max(min).min(max) - viewer.eye) * self.scale).length()
            } else {
                let offset = (min.midpoint(max) - viewer.eye) * self.scale;
                offset.reject_from_normalized(viewer.axis).length() - ((max - min) * self.scale).length() / 2.0
            };
            viewer.nearest_spacing.max(distance * viewer.spacing_per_distance)
        });
        spacings.fold(f64::MAX, f64::min).max(FINEST_SPACING).log2() as f32
    }
}
