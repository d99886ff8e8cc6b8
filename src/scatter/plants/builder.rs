//! Collects a plant's tubes and cards into a mesh.

use std::f32::consts::TAU;

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

/// In radians: turning by this again and again never comes back to the same side.
pub(super) const GOLDEN_ANGLE: f32 = 2.399_963;
/// In metres: the length of bark that its texture covers.
const BARK_LENGTH: f32 = 1.3;

#[derive(Clone, Copy, Default)]
pub(super) struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    /// Multiplies the texture. It holds the shade of the plant's own inside too.
    pub color: Vec3,
    /// Toward greater u. Zero where the material has no normal map.
    pub tangent: Vec3,
}

#[derive(Default)]
pub(super) struct Builder {
    vertices: Vec<Vertex>,
    indices: Vec<u16>,
}

impl Builder {
    /// Joins vertices that are given row by row. Seen from the front, rows run to the right and follow each other upward.
    pub fn sheet(&mut self, columns: usize, vertices: impl IntoIterator<Item = Vertex>) {
        let first = self.vertices.len();
        self.vertices.extend(vertices);
        for corner in (first..self.vertices.len() - columns).filter(|corner| (corner - first) % columns < columns - 1) {
            let above = corner + columns;
            self.indices.extend([corner, corner + 1, above + 1, corner, above + 1, above].map(|index| index as u16));
        }
    }

    pub fn triangle(&mut self, corners: [Vertex; 3]) {
        self.indices.extend((0..3).map(|corner| (self.vertices.len() + corner) as u16));
        self.vertices.extend(corners);
    }

    /// Bark around a path of points, each with its radius.
    pub fn tube(&mut self, path: &[(Vec3, f32)], sides: usize, color: impl Fn(Vec3) -> Vec3) {
        let repeats = (TAU * path[0].1 / (0.6 * BARK_LENGTH)).round().max(1.0);
        let mut across = (path[1].0 - path[0].0).normalize().any_orthonormal_vector();
        let mut length = 0.0;
        let mut vertices = Vec::new();
        for (index, &(center, radius)) in path.iter().enumerate() {
            let before = path[index.saturating_sub(1)].0;
            let along = (path[(index + 1).min(path.len() - 1)].0 - before).normalize();
            // Carried along the path, so that the bark does not twist.
            across = across.reject_from_normalized(along).normalize();
            length += center.distance(before);
            vertices.extend((0..=sides).map(|side| {
                let turn = side as f32 / sides as f32;
                let normal = Quat::from_axis_angle(along, TAU * turn) * across;
                let position = center + radius * normal;
                let uv = vec2(turn * repeats, -length / BARK_LENGTH);
                Vertex { position, normal, uv, color: color(position), tangent: along.cross(normal) }
            }));
        }
        self.sheet(sides + 1, vertices);
    }

    pub fn mesh(self) -> Mesh {
        let vertices = &self.vertices;
        let each = |part: fn(&Vertex) -> Vec3| vertices.iter().map(part).collect::<Vec<_>>();
        let with_one = |parts: Vec<Vec3>| parts.into_iter().map(|part| part.extend(1.0)).collect::<Vec<_>>();
        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, each(|vertex| vertex.position))
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, each(|vertex| vertex.normal))
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vertices.iter().map(|vertex| vertex.uv).collect::<Vec<_>>())
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, with_one(each(|vertex| vertex.color)));
        if vertices.iter().any(|vertex| vertex.tangent != Vec3::ZERO) {
            mesh.insert_attribute(Mesh::ATTRIBUTE_TANGENT, with_one(each(|vertex| vertex.tangent)));
        }
        mesh.with_inserted_indices(Indices::U16(self.indices))
    }
}
