//! Gives a simple mesh the normals and tangents that it is to be drawn with.

use bevy::{
    mesh::{Indices, PrimitiveTopology, VertexAttributeValues},
    prelude::*,
};

use super::{
    BakeError, PlacedMesh,
    faces::SIMPLE,
    placed::{Readable, no_triangles},
};

/// What it lacks is made as glTF says: flat normals, and MikkTSpace's tangents.
pub(super) fn with_frames(placed: PlacedMesh) -> Result<PlacedMesh, BakeError> {
    let readable = Readable::new(&placed, SIMPLE)?;
    let Some(VertexAttributeValues::Float32x2(_)) = readable.attribute(Mesh::ATTRIBUTE_UV_0) else {
        return Err(BakeError::NoUvs);
    };
    let has_normals = readable.normals.is_some();
    if has_normals && matches!(readable.attribute(Mesh::ATTRIBUTE_TANGENT), Some(VertexAttributeValues::Float32x4(_))) {
        return Ok(placed);
    }

    let corners = readable.triangles.into_flattened();
    let mut apart = with_corners_apart(&placed.mesh, &corners);
    if !has_normals {
        apart.compute_flat_normals();
    }
    apart.generate_tangents().map_err(|_| no_triangles(SIMPLE))?;

    let mut mesh = placed.mesh;
    // Morph targets hold a value for each vertex, so theirs cannot be split.
    let mut is_whole = true;
    for attribute in [Mesh::ATTRIBUTE_NORMAL, Mesh::ATTRIBUTE_TANGENT].into_iter().skip(has_normals.into()) {
        is_whole &= match apart.attribute(attribute) {
            Some(VertexAttributeValues::Float32x3(values)) => share(&mut mesh, attribute, &corners, values),
            Some(VertexAttributeValues::Float32x4(values)) => share(&mut mesh, attribute, &corners, values),
            _ => false,
        };
    }
    if !is_whole && !mesh.has_morph_targets() {
        apart.merge_duplicate_vertices().map_err(|_| no_triangles(SIMPLE))?;
        mesh = apart;
    }
    Ok(PlacedMesh { mesh, ..placed })
}

/// `Mesh::generate_tangents` leaves a shared vertex the tangent of its last triangle, which is wrong where UVs mirror.
fn with_corners_apart(mesh: &Mesh, corners: &[u32]) -> Mesh {
    let mut apart = Mesh::new(PrimitiveTopology::TriangleList, mesh.asset_usage);
    mesh.attributes().for_each(|(attribute, values)| apart.insert_attribute(*attribute, values.clone()));
    apart.with_inserted_indices(Indices::U32(corners.to_vec())).with_duplicated_vertices()
}

/// Gives each vertex the value of one of its corners. Returns whether they all agree.
fn share<T: Copy + Default + PartialEq>(
    mesh: &mut Mesh,
    attribute: bevy::mesh::MeshVertexAttribute,
    corners: &[u32],
    of_corners: &[T],
) -> bool
where
    Vec<T>: Into<VertexAttributeValues>,
{
    let pairs = || corners.iter().map(|&vertex| vertex as usize).zip(of_corners);
    let mut of_vertices = vec![T::default(); mesh.count_vertices()];
    pairs().for_each(|(vertex, &value)| of_vertices[vertex] = value);
    let all_agree = pairs().all(|(vertex, value)| of_vertices[vertex] == *value);
    mesh.insert_attribute(attribute, of_vertices);
    all_agree
}
