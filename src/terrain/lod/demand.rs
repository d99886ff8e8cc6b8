//! The detail that cameras and focus points ask for. `subdivide.wgsl` has the same formulas.

use bevy::{math::DVec3, prelude::*};

/// Asks for a vertex spacing that grows with distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Viewer {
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

impl Viewer {
    /// A viewer with no axis.
    pub fn at(eye: DVec3, spacing_per_distance: f64) -> Self {
        Self { eye, axis: DVec3::ZERO, nearest_spacing: 0.0, spacing_per_distance }
    }

    #[inline]
    pub fn is_orthographic(&self) -> bool {
        self.nearest_spacing > 0.0
    }

    /// No more than it asks for anywhere within a box of samples and heights.
    #[inline]
    pub fn finest_spacing(&self, samples: IRect, heights: Vec2, scale: DVec3) -> f64 {
        let min = DVec3::new(samples.min.x.into(), heights.x.into(), samples.min.y.into());
        let max = DVec3::new(samples.max.x.into(), heights.y.into(), samples.max.y.into());
        let distance = if self.is_orthographic() {
            let offset = (min.midpoint(max) - self.eye) * scale;
            offset.reject_from_normalized(self.axis).length() - ((max - min) * scale).length() / 2.0
        } else {
            ((self.eye.max(min).min(max) - self.eye) * scale).length()
        };
        self.nearest_spacing.max(distance * self.spacing_per_distance)
    }
}

/// How the spacing that a viewer asks for on smooth ground leads to those for rough ground and for shading.
///
/// An error and a triangle shrink alike with distance. So a vertex is needed for its error that many
/// times farther away than for its triangles' size, whatever the viewer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DetailRule {
    /// Makes a roughness a ratio of world lengths. 0 asks for even triangles.
    pub roughness_scale: f32,
    /// The error allowed, over the spacing on smooth ground.
    pub tolerance: f32,
    /// A patch is split once the worst vertex that it lacks is this many times over that. Nearly all
    /// the others are then within it, and a split costs four whole meshes however few it helps.
    pub patience: f32,
    /// The spacing of the patches whose own tiles are just sharp enough, over the same.
    pub shading: f32,
}

impl DetailRule {
    /// One spacing for everything.
    pub const EVEN: Self = Self { roughness_scale: 0.0, tolerance: 1.0, patience: 1.0, shading: 1.0 };

    /// How many times finer than on smooth ground a vertex of this roughness asks its neighbourhood to be.
    #[inline]
    pub fn fineness(&self, roughness: f32) -> f32 {
        // At a cliff or a rim no cut is ever enough, so cutting stops at triangles as small as the error allowed.
        let roughness = if roughness.is_finite() { (roughness * self.roughness_scale).min(1.0) } else { 1.0 };
        (roughness / self.tolerance).max(1.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Demand {
    pub cameras: Vec<Viewer>,
    /// These ask for even triangles.
    pub foci: Vec<Viewer>,
    /// For the cameras.
    pub rule: DetailRule,
    /// The world length of a step along each axis of sample space.
    pub scale: DVec3,
    /// Far below any ground when there is no water.
    pub water_level: f32,
}

impl Demand {
    /// Cameras first.
    pub fn viewers(&self) -> impl Iterator<Item = &Viewer> + Clone {
        self.cameras.iter().chain(&self.foci)
    }
}
