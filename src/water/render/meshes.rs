//! The water's meshes. `water.wgsl` says what their attributes mean.

use std::f32::consts::TAU;

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use crate::water::river::PlacedRiver;

const SECTORS: u32 = 96;
/// Each ring is wider than the last by the width of a sector, as far as waves show. Beyond, each is twice as wide.
const WAVY_RINGS: i32 = 104;
const FAR_RINGS: i32 = 12;
const FIRST_RADIUS: f32 = 0.4;
/// In half widths: where a river's vertices lie. The outer ones are within its banks.
const ACROSS: [f32; 5] = [-1.1, -0.55, 0.0, 0.55, 1.1];
/// The first UV coordinate of the triangle that covers the view of a camera under water.
const VEIL: f32 = 9.0;

/// A position, a current and a UV.
type Vertex = (Vec3, Vec3, Vec2);

/// Rows of `columns` vertices, and the veil.
fn sheet(vertices: impl Iterator<Item = Vertex>, columns: u32) -> Mesh {
    let mut vertices: Vec<_> = vertices.collect();
    let count = vertices.len() as u32;
    let corners = (0..count - columns).filter(|first| first % columns != columns - 1);
    let quads = corners.flat_map(|first| [0, 1, columns, 1, columns + 1, columns].map(|offset| first + offset));
    let indices = quads.chain(count..count + 3).collect();
    vertices.extend(
        [vec3(-1.0, -1.0, 0.0), vec3(3.0, -1.0, 0.0), vec3(-1.0, 3.0, 0.0)]
            .map(|corner| (corner, Vec3::ZERO, vec2(VEIL, 1.0))),
    );

    let (positions, currents, uvs): (Vec<_>, Vec<_>, Vec<_>) = vertices.into_iter().collect();
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, currents)
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs)
        .with_inserted_indices(Indices::U32(indices))
}

/// A disc that the shader centres on each camera, so that its triangles are small where waves are near.
pub(super) fn rings() -> Mesh {
    let growth = 1.0 + TAU / SECTORS as f32;
    let wavy = (0..WAVY_RINGS).map(|ring| FIRST_RADIUS * growth.powi(ring));
    let far = (0..FAR_RINGS).map(|ring| FIRST_RADIUS * growth.powi(WAVY_RINGS) * 2.0_f32.powi(ring));
    let ring = |radius: f32| {
        (0..=SECTORS).map(move |sector| {
            let offset = radius * Vec2::from_angle(TAU * (sector % SECTORS) as f32 / SECTORS as f32);
            (vec3(offset.x, 0.0, offset.y), Vec3::ZERO, Vec2::Y)
        })
    };
    sheet([0.0].into_iter().chain(wavy).chain(far).flat_map(ring), SECTORS + 1)
}

/// In world space.
pub(super) fn ribbon(river: &PlacedRiver) -> Mesh {
    let PlacedRiver { bed, place, .. } = river;
    let course = &bed.corridor.course;
    let row = |&distance: &f32| {
        let middle = course.at(distance);
        let right = middle.direction.cross(Vec3::Y).normalize_or_zero() * bed.half_width;
        ACROSS.map(|across| {
            let current = place.affine().transform_vector3(bed.current(&middle, across));
            (
                place.transform_point(middle.position + across * right),
                current,
                vec2(across, bed.closedness(2.0 * distance.min(course.length() - distance).min(course.length() / 4.0))),
            )
        })
    };
    sheet(course.distances.iter().flat_map(row), ACROSS.len() as u32)
}
