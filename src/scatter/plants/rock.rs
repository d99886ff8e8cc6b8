//! A boulder: a sphere that random planes have flattened, with noise.

use bevy::prelude::*;
use noise::{NoiseFn, Perlin};

use super::builder::{Builder, Vertex};
use crate::{scatter::dice::Dice, settings::smoothstep};

const PLANES: usize = 22;
/// In metres: the length that the texture covers.
const TILE_SIZE: f32 = 3.2;
const MOSS: Vec3 = vec3(0.42, 0.66, 0.16);

pub(super) fn meshes(dice: &mut Dice, is_simple: bool) -> Vec<Mesh> {
    let planes: [(Vec3, f32); PLANES] =
        std::array::from_fn(|_| (dice.offset().normalize_or(Vec3::Y), dice.between(0.6, 0.9)));
    let stretch = vec3(dice.between(1.1, 1.5), dice.between(0.7, 1.05), dice.between(0.9, 1.2));
    let perlin = Perlin::new(dice.bits() as u32);
    let noise = |point: Vec3| perlin.get(point.as_dvec3().to_array()) as f32;
    let surface = |direction: Vec3| {
        let direction = direction.normalize();
        let cuts = planes.iter().map(|(normal, distance)| distance / normal.dot(direction).max(1e-3));
        let radius = cuts.fold(1.0, f32::min) + 0.045 * noise(2.3 * direction) + 0.015 * noise(6.1 * direction);
        // Its lower third lies in the ground.
        stretch * (radius * direction + 0.22 * Vec3::Y)
    };
    let vertex = |direction: Vec3| {
        // Wide steps round the edges off, as far as the triangles are large.
        let step = if is_simple { 0.14 } else { 0.05 };
        let (first, second) = direction.any_orthonormal_pair();
        let [along, across] =
            [first, second].map(|side| surface(direction + step * side) - surface(direction - step * side));
        let position = surface(direction);
        let normal = along.cross(across).normalize() * along.cross(across).dot(direction).signum();
        let moss = smoothstep(0.85, 1.25, normal.y + 0.8 * noise(1.7 * position + 5.0));
        let damp = 0.45_f32.lerp(0.95, smoothstep(-0.1, 0.45, position.y));
        Vertex { position, normal, color: damp * Vec3::ONE.lerp(MOSS, 0.8 * moss), ..default() }
    };

    let mut builder = Builder::default();
    let sphere = Sphere::new(1.0).mesh().ico(if is_simple { 2 } else { 7 });
    for triangle in sphere.iter().flat_map(|sphere| sphere.triangles().into_iter().flatten()) {
        // The texture is cast along the axis that the triangle lies toward.
        let toward = triangle.centroid();
        let axis = toward.abs().max_position();
        let up = if axis == 1 { Vec3::NEG_Z } else { Vec3::Y };
        let right = up.cross(Vec3::AXES[axis] * toward[axis].signum());
        builder.triangle(triangle.vertices.map(vertex).map(|vertex| Vertex {
            uv: vec2(vertex.position.dot(right), -vertex.position.dot(up)) / TILE_SIZE,
            tangent: right.reject_from_normalized(vertex.normal).normalize_or(up),
            ..vertex
        }));
    }
    vec![builder.mesh()]
}
