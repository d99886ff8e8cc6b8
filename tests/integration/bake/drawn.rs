//! What Bevy draws with a baked map, against the normals of the detailed surface.

use bevy::{
    core_pipeline::prepass::{DepthPrepass, NormalPrepass},
    mesh::VertexAttributeValues,
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    tangent::{BakedMaps, Green},
};

use super::{Corner, at_size, mesh_of, triangles_of};
use crate::rig::{Rig, bumpy, degrees, looking, pixels};

/// Pixels are about as small as texels, since a mipmap holds a mean and not the normal at one point.
const SIZE: UVec2 = uvec2(1020, 1020);

/// One half is the other's mirror image. They share their texels, and the vertices where they meet.
fn mirrored_sphere() -> Mesh {
    let on_plane = |vector: Vec3| if vector.y.abs() < 1e-5 { vector.with_y(0.0) } else { vector };
    let place = |corner: Corner, side: f32| Corner {
        position: on_plane(corner.position * vec3(1.0, side, 1.0)),
        normal: on_plane(corner.normal * vec3(1.0, side, 1.0)),
        uv: vec2(1.9, 0.95) * corner.uv + 0.025,
    };
    let half =
        triangles_of(&bumpy::simple()).into_iter().filter(|corners| corners.iter().all(|corner| corner.uv.x < 0.51));
    mesh_of(half.flat_map(|[a, b, c]| [[a, b, c].map(|at| place(at, 1.0)), [a, c, b].map(|at| place(at, -1.0))]))
}

/// Each face is an island, and every other one is mirrored.
fn hard_cube() -> Mesh {
    mesh_of((0..).zip(triangles_of(&Cuboid::from_length(1.5).into())).map(|(triangle, corners)| {
        let (face, cell) = (triangle / 2, uvec2(triangle / 2 % 3, triangle / 6).as_vec2());
        let turned = |uv: Vec2| if face % 2 == 0 { uv } else { uv.yx() };
        corners.map(|corner| Corner { uv: (cell + 0.04 + 0.92 * turned(corner.uv)) / vec2(3.0, 2.0), ..corner })
    }))
}

/// Its own tangents are far from MikkTSpace's, and lean out of the surface.
fn skewed_sphere() -> Mesh {
    let mut mesh = bumpy::simple().with_generated_tangents().unwrap();
    let normals = mesh.attribute(Mesh::ATTRIBUTE_NORMAL).unwrap().as_float3().unwrap().to_vec();
    let Some(VertexAttributeValues::Float32x4(tangents)) = mesh.attribute_mut(Mesh::ATTRIBUTE_TANGENT) else {
        unreachable!()
    };
    for (tangent, normal) in tangents.iter_mut().zip(normals.into_iter().map(Vec3::from)) {
        let own = Vec4::from(*tangent);
        *tangent = (own.xyz() + normal.cross(own.xyz()) + 0.5 * normal).normalize().extend(own.w).into();
    }
    mesh
}

/// The mean and the 99th percentile of the error in degrees, from two opposite sides, in each material.
fn errors(rig: &mut Rig, camera: Entity, baked: BakedMaps, green: Green, placement: Transform) -> [(f32, f32); 2] {
    let (mesh, map) = (&baked.meshes[0], rig.add::<Image>(baked.normal_map));
    let standard = StandardMaterial {
        normal_map_texture: Some(map.clone()),
        flip_normal_map_y: green == Green::DirectX,
        ..default()
    };
    let all: Vec<_> = pixels(SIZE / 4).map(|pixel| 4 * pixel).collect();
    [true, false].map(|is_ours| {
        let shown = match is_ours {
            true => rig.mesh(mesh.clone(), NormalMapped::from_normal_map(map.clone()).with_green(green), placement),
            false => rig.mesh(mesh.clone(), standard.clone(), placement),
        };
        let mut errors = Vec::new();
        for eye in [vec3(3.0, 1.0, 2.0), vec3(-3.0, -1.0, -2.0)] {
            rig.insert(camera, looking(eye, Vec3::ZERO));
            rig.settle();
            let drawn = rig.drawn_points(camera, &all).into_iter().zip(rig.prepass_normals(camera, &all));
            // The averaged normals of each of these meshes point away from its centre, so the rays do.
            let axes = placement.compute_affine();
            let expected = |point| axes.transform_vector3(bumpy::normal(axes.inverse().transform_point3(point)));
            errors.extend(
                drawn.filter(|(point, _)| point.length() < 2.0).map(|(at, normal)| degrees(normal, expected(at))),
            );
        }
        rig.world().despawn(shown);
        assert!(errors.len() > all.len() / 2);
        errors.sort_by(f32::total_cmp);
        (errors.iter().sum::<f32>() / errors.len() as f32, errors[errors.len() * 99 / 100])
    })
}

#[test]
fn a_baked_sphere_is_drawn_with_the_normals_of_the_detailed_one() {
    let detailed = bumpy::mesh(500_000);
    let mut rig = Rig::new();
    let camera = rig.flat_camera(SIZE, 2.7, default());
    rig.insert(camera, (DepthPrepass, NormalPrepass));
    let mirrored = Transform::from_rotation(Quat::from_rotation_x(0.7)).with_scale(vec3(-1.1, 1.1, 1.1));
    for (name, simple, green, placement) in [
        ("sphere", bumpy::simple(), Green::OpenGl, default()),
        ("mirrored half", mirrored_sphere(), Green::OpenGl, default()),
        ("hard cube", hard_cube(), Green::OpenGl, default()),
        ("own tangents, mirrored transform, DirectX", skewed_sphere(), Green::DirectX, mirrored),
    ] {
        let baked = at_size(1024).with_green(green).bake([(&detailed, placement)], [(simple, placement)]).unwrap();
        let report = baked.report;
        assert_eq!(report.missed_rays, 0, "{name}");
        assert_eq!(report.overlapping_texels, if name == "mirrored half" { report.texels } else { 0 }, "{name}");
        let errors = errors(&mut rig, camera, baked, green, placement);
        println!("{name}: NormalMapped {:.2?}, StandardMaterial {:.2?}", errors[0], errors[1]);
        assert!(errors.iter().all(|&(mean, most)| mean < 1.0 && most < 3.0), "{name}: {errors:?}");
    }
}
