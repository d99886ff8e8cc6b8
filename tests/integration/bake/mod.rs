mod closed_forms;
mod drawn;
mod input;
mod khronos;
#[path = "../../../examples/bake/models.rs"]
mod models;
mod terrain;

use bevy::{
    mesh::{PrimitiveTopology, VertexAttributeValues},
    prelude::*,
};
use bevy_relief::tangent::MeshBake;

fn at_size(side: u32) -> MeshBake {
    MeshBake::default().with_size(UVec2::splat(side))
}

/// From 0 to 1.
fn texel(map: &Image, at: UVec2) -> Vec3 {
    map.get_color_at(at.x, at.y).unwrap().to_linear().to_vec3()
}

fn normal_at(map: &Image, at: UVec2) -> Vec3 {
    texel(map, at) * 2.0 - 1.0
}

#[derive(Clone, Copy)]
struct Corner {
    position: Vec3,
    normal: Vec3,
    uv: Vec2,
}

fn triangles_of(mesh: &Mesh) -> Vec<[Corner; 3]> {
    let vectors = |attribute| mesh.attribute(attribute).unwrap().as_float3().unwrap();
    let (positions, normals) = (vectors(Mesh::ATTRIBUTE_POSITION), vectors(Mesh::ATTRIBUTE_NORMAL));
    let Some(VertexAttributeValues::Float32x2(uvs)) = mesh.attribute(Mesh::ATTRIBUTE_UV_0) else { panic!("no UVs") };
    let corner = |at: usize| Corner { position: positions[at].into(), normal: normals[at].into(), uv: uvs[at].into() };
    mesh.indices().unwrap().iter().map(corner).collect::<Vec<_>>().as_chunks().0.to_vec()
}

/// Corners that are alike become one vertex.
fn mesh_of(triangles: impl IntoIterator<Item = [Corner; 3]>) -> Mesh {
    let corners: Vec<_> = triangles.into_iter().flatten().collect();
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_POSITION,
            corners.iter().map(|corner| corner.position).collect::<Vec<_>>(),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, corners.iter().map(|corner| corner.normal).collect::<Vec<_>>())
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, corners.iter().map(|corner| corner.uv).collect::<Vec<_>>());
    mesh.merge_duplicate_vertices().unwrap();
    mesh
}

fn with_uvs(mesh: impl Into<Mesh>, change: impl Fn(Vec2) -> Vec2) -> Mesh {
    let moved = |triangle: [Corner; 3]| triangle.map(|corner| Corner { uv: change(corner.uv), ..corner });
    mesh_of(triangles_of(&mesh.into()).into_iter().map(moved))
}

/// A square that faces +Z, with the map's top left at its own.
fn square(side: f32) -> Mesh {
    Rectangle::from_length(side).into()
}

/// Where a texel of a map of `texels` a side lies on that square.
fn on_square(side: f32, texels: u32, at: UVec2) -> Vec2 {
    ((at.as_vec2() + 0.5) / texels as f32 - 0.5) * vec2(side, -side)
}

fn ball(radius: f32) -> Mesh {
    Sphere::new(radius).mesh().uv(256, 128)
}
