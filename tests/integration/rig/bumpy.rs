//! A bumpy unit sphere whose normals are known, for bakes. It is the same on both sides of y = 0.

use bevy::{math::DVec3, mesh::VertexAttributeValues, prelude::*};

fn radius(direction: DVec3) -> f64 {
    let DVec3 { x, y, z } = direction.normalize();
    let waves = |rate: f64| (rate * x + 1.0).sin() * (1.2 * rate * y).cos() * (1.1 * rate * z + 2.0).sin();
    1.0 + 0.04 * waves(9.0) + 0.008 * waves(29.0)
}

/// Where the line from the centre along `direction` meets it.
pub fn normal(direction: Vec3) -> Vec3 {
    let point = direction.as_dvec3().normalize() * radius(direction.as_dvec3());
    let outside = |point: DVec3| point.length() - radius(point);
    DVec3::from(DVec3::AXES.map(|axis| outside(point + 1e-6 * axis) - outside(point - 1e-6 * axis)))
        .normalize()
        .as_vec3()
}

/// With at least so many triangles.
pub fn mesh(triangles: u32) -> Mesh {
    let side = (f64::from(triangles) / 2.0).sqrt().ceil() as u32;
    let mut mesh = Sphere::new(1.0).mesh().uv(side, side + 1).with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let Some(VertexAttributeValues::Float32x3(points)) = mesh.attribute_mut(Mesh::ATTRIBUTE_POSITION) else {
        unreachable!()
    };
    let normals: Vec<_> = points.iter().map(|&point| normal(point.into())).collect();
    for point in points {
        *point = (Vec3::from(*point) * radius(Vec3::from(*point).as_dvec3()) as f32).into();
    }
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
}

/// A smooth sphere of 504 triangles, with a UV seam.
pub fn simple() -> Mesh {
    Sphere::new(1.0).mesh().uv(18, 15)
}
