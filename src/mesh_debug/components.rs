//! The effects' settings.

use bevy::prelude::*;

use crate::settings::builders;

/// Draws lines along a mesh's normals, from yellow at the root to red at the tip.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct MeshNormals {
    /// In world units, whatever the entity's scale.
    #[reflect(@0.0..=100.0_f32)]
    pub length: f32,
    /// A line for each vertex that has a normal.
    pub vertices: bool,
    /// A line from the middle of each triangle, from cyan to blue.
    pub faces: bool,
    /// For each vertex that has a tangent: that in red, and the bitangent in green.
    pub tangents: bool,
}

impl Default for MeshNormals {
    fn default() -> Self {
        Self { length: 0.2, vertices: true, faces: false, tangents: false }
    }
}

impl MeshNormals {
    builders! {
        with_length => length: f32,
        with_vertices => vertices: bool,
        with_faces => faces: bool,
        with_tangents => tangents: bool,
    }
}

/// Draws the edges of a triangle list over its shaded surface. It needs no optional GPU feature.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct MeshWireframe {
    /// Blended over the surface by its alpha.
    pub color: Color,
    /// In physical pixels.
    #[reflect(@0.0..=16.0_f32)]
    pub width: f32,
}

impl Default for MeshWireframe {
    fn default() -> Self {
        Self { color: Color::srgba(0.0, 0.0, 0.0, 0.85), width: 1.0 }
    }
}

impl MeshWireframe {
    builders! {
        with_color => color: Color,
        with_width => width: f32,
    }
}

/// Moves each triangle along its face normal, and draws both of its sides. The entity keeps its
/// material and its shadow.
///
/// Meanwhile its `Mesh3d` holds a copy, so other users of the mesh are untouched. The mesh must be
/// a triangle list that is kept in main memory, as meshes are by default and terrains are not.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct MeshExplode {
    /// In world units. Changing it costs nothing.
    #[reflect(@-100.0..=100.0_f32)]
    pub distance: f32,
}

impl MeshExplode {
    /// Exploded by this [`distance`](Self::distance).
    pub const fn new(distance: f32) -> Self {
        Self { distance }
    }
}

impl Default for MeshExplode {
    fn default() -> Self {
        Self::new(0.25)
    }
}
