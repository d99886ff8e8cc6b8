//! The components that decide how finely a terrain is cut.

use bevy::prelude::*;

use crate::settings::builders;

/// How finely a [`Terrain`](super::Terrain) is cut, and what that may cost.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::terrain::detail"]
#[non_exhaustive]
pub struct TerrainDetail {
    /// Ground is cut until it is drawn within about this many physical pixels of where it lies, so
    /// crests get small triangles and plains large ones. With `None`, all triangles have one size.
    pub error_pixels: Option<f32>,
    /// The side on screen, in physical pixels, of a triangle that its error does not make smaller.
    /// Real sides are within a factor of √2 of it, until the source has no finer samples.
    #[reflect(@1.0..=256.0_f32)]
    pub triangle_pixels: f32,
    /// Whether new vertices slide into place or appear at once.
    pub spacing: TerrainSpacing,
    /// The GPU memory for this terrain's heights and meshes, in MiB, from 2 to 1024. Detail is
    /// lowered evenly to stay within it.
    #[reflect(@2..=1024_u32)]
    pub budget_mib: u32,
}

impl Default for TerrainDetail {
    fn default() -> Self {
        Self { error_pixels: Some(1.6), triangle_pixels: 24.0, spacing: default(), budget_mib: 128 }
    }
}

impl TerrainDetail {
    /// Asks for even triangles of this size, whatever their error: it sets
    /// [`triangle_pixels`](Self::triangle_pixels), and clears [`error_pixels`](Self::error_pixels).
    /// Call [`with_error_pixels`](Self::with_error_pixels) after it to have both.
    #[must_use]
    pub fn with_triangle_pixels(self, triangle_pixels: f32) -> Self {
        Self { error_pixels: None, triangle_pixels, ..self }
    }

    builders! {
        with_error_pixels => error_pixels: f32,
        with_spacing => spacing: TerrainSpacing,
        with_budget_mib => budget_mib: u32,
    }
}

/// How a terrain passes from one level of detail to the next.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::detail"]
#[non_exhaustive]
pub enum TerrainSpacing {
    /// New vertices slide out of old ones, so nothing pops.
    #[default]
    Continuous,
    /// New vertices appear in place.
    Integer,
}

/// Changes how much a camera counts toward terrain detail. Without it, a camera has weight 1.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::terrain::detail"]
#[non_exhaustive]
pub struct TerrainViewer {
    /// 2 halves the error and the size of triangles for this camera, and 0 leaves the camera out.
    #[reflect(@0.0..=16.0_f32)]
    pub weight: f32,
}

impl TerrainViewer {
    /// For a camera, such as a minimap's, that makes do with the detail that others ask for.
    pub const IGNORED: Self = Self::new(0.0);

    /// A camera with this [`weight`](Self::weight).
    pub const fn new(weight: f32) -> Self {
        Self { weight }
    }
}

impl Default for TerrainViewer {
    fn default() -> Self {
        Self::new(1.0)
    }
}

/// Pins full terrain detail around an entity, wherever the cameras are.
///
/// Focus points share what the cameras leave of the budget, which is at least an eighth. The 64
/// that are nearest to a camera count.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::terrain::detail"]
#[non_exhaustive]
pub struct TerrainFocus {
    /// In world units. Beyond it, detail falls off with distance.
    #[reflect(@0.0..=10_000.0_f32)]
    pub radius: f32,
}

impl TerrainFocus {
    /// Full detail within `radius`.
    pub const fn new(radius: f32) -> Self {
        Self { radius }
    }
}

impl Default for TerrainFocus {
    fn default() -> Self {
        Self::new(32.0)
    }
}

/// Replaces the default look of a [`Terrain`](super::Terrain) with a picture of how it is made.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::terrain::material::default"]
#[non_exhaustive]
pub enum TerrainDebugView {
    /// The usual look.
    #[default]
    Off,
    /// One unlit colour for each level of detail.
    Levels,
    /// The world normal n, stored as n / 2 + 1 / 2.
    Normals,
}
