//! The formulas of tangent space. `tangent.wgsl` has the same ones.

use bevy::prelude::*;

/// Which way a normal map's green channel points.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum Green {
    /// Up the image, as in glTF, Blender and Bevy.
    #[default]
    OpenGl,
    /// Down the image, as in Unreal and many texture libraries.
    DirectX,
}

impl Green {
    /// What to multiply a decoded y by.
    pub fn sign(self) -> f32 {
        match self {
            Self::OpenGl => 1.0,
            Self::DirectX => -1.0,
        }
    }
}

/// The normal of a texel from its four neighbours' heights, by central differences.
/// `depth` is how tall a height of 1 is, in texels.
pub fn normal_from_heights(left: f32, right: f32, down: f32, up: f32, depth: f32) -> Vec3 {
    (vec2(left - right, down - up) * depth / 2.0).extend(1.0).normalize_or(Vec3::Z)
}

/// A unit normal as the bytes of a normal map.
pub fn encode_normal(normal: Vec3) -> [u8; 3] {
    (normal * 0.5 + 0.5).to_array().map(crate::maps::texels::to_u8)
}

/// The unit normal that a normal map's bytes stand for.
pub fn decode_normal(bytes: [u8; 3]) -> Vec3 {
    (Vec3::from(bytes.map(f32::from)) / 127.5 - 1.0).normalize()
}

/// The unit normal of a map that stores only red and green.
pub fn decode_two_channel_normal(bytes: [u8; 2]) -> Vec3 {
    complete_normal(Vec2::from(bytes.map(f32::from)) / 127.5 - 1.0)
}

pub(crate) fn complete_normal(xy: Vec2) -> Vec3 {
    xy.extend((1.0 - xy.length_squared()).max(0.0).sqrt()).normalize_or(Vec3::Z)
}

/// The unit axes of a triangle's tangent space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TriangleFrame {
    /// Along +u.
    pub tangent: Vec3,
    /// At right angles to the other two, on the side of -v.
    pub bitangent: Vec3,
    /// On the side from which the corners run anticlockwise.
    pub normal: Vec3,
    /// The `w` of a vertex tangent: -1 where the UVs are mirrored, otherwise 1.
    pub handedness: f32,
}

/// Why a triangle has no tangent frame.
#[derive(thiserror::Error, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DegenerateTriangle {
    /// The corners lie on a line, or are not finite.
    #[error("the triangle has no area")]
    Positions,
    /// The UVs lie on a line, or are not finite.
    #[error("the triangle's UVs lie on a line")]
    Uvs,
}

/// The tangent frame of one triangle.
pub fn triangle_frame(positions: [Vec3; 3], uvs: [Vec2; 3]) -> Result<TriangleFrame, DegenerateTriangle> {
    let [edge_1, edge_2] = [1, 2].map(|corner| positions[corner] - positions[0]);
    let [step_1, step_2] = [1, 2].map(|corner| uvs[corner] - uvs[0]);
    let normal = edge_1.cross(edge_2).try_normalize().ok_or(DegenerateTriangle::Positions)?;
    let area = step_1.perp_dot(step_2);
    let spans_plane = area.abs() > 1e-6 * step_1.length() * step_2.length();
    let along_u = (edge_1 * step_2.y - edge_2 * step_1.y) * area.signum();
    let tangent = along_u.try_normalize().filter(|_| spans_plane).ok_or(DegenerateTriangle::Uvs)?;
    // v runs down, so unmirrored UVs wind the other way from the corners.
    let handedness = -area.signum();
    Ok(TriangleFrame { tangent, bitangent: handedness * normal.cross(tangent), normal, handedness })
}
