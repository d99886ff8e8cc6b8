//! Lines, wireframes and exploding.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_relief::{prelude::*, terrain::TerrainDebugView};

use crate::{
    common::classic,
    rig::{Picture, Rig, degrees, looking, pixels},
};

fn unlit(color: Color) -> StandardMaterial {
    StandardMaterial { unlit: true, ..color.into() }
}

fn lit_pixels(picture: &Picture) -> impl Iterator<Item = UVec2> {
    pixels(picture.size).filter(|&pixel| picture.color(pixel) != Vec3::ZERO)
}

#[test]
fn normal_lines_on_a_squashed_sphere_are_perpendicular_and_a_fifth_long() {
    let mut rig = Rig::new();
    let (scale, size) = (vec3(0.9, 0.6, 0.9), UVec2::splat(256));
    let sphere = rig.mesh(Sphere::new(1.0).mesh().uv(12, 12), unlit(Color::BLACK), Transform::from_scale(scale));
    rig.insert(sphere, MeshNormals::default());
    let camera = rig.flat_camera(size, 0.25, default());
    // Bevy's sphere has a ring of vertices in the plane z = 0, which a thin slice shows alone.
    for step in [0, 1, 2, 4, 8] {
        let on_sphere = Vec2::from_angle(step as f32 * std::f32::consts::TAU / 12.0).extend(0.0);
        let (root, normal) = (on_sphere * scale, (on_sphere / scale).normalize());
        rig.insert(camera, Transform::from_translation(root + 0.1 * normal + Vec3::Z * 0.05));
        let Projection::Orthographic(lens) = rig.edit::<Projection>(camera) else { unreachable!() };
        lens.far = 0.1;
        let picture = rig.picture(camera);
        let point = |pixel: UVec2| rig.ray_through(camera, pixel).origin.with_z(0.0);
        let by_reach = |a: &UVec2, b: &UVec2| point(*a).distance(root).total_cmp(&point(*b).distance(root));
        let (first, last) =
            (lit_pixels(&picture).min_by(by_reach).unwrap(), lit_pixels(&picture).max_by(by_reach).unwrap());
        assert!(
            degrees(point(last) - root, normal) < 1.0 && (point(last).distance(root) - 0.2).abs() < 0.003,
            "{}",
            point(last) - root
        );
        assert!(picture.color(first).y > 240.0 && picture.color(last).y < 40.0 && picture.color(last).x == 255.0);
    }
}

#[test]
fn face_normals_and_tangent_frames_point_their_ways() {
    let mut rig = Rig::new();
    let triangle = Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO, Vec3::Z, Vec3::X * 0.003]);
    let entity = rig.mesh(triangle.clone(), unlit(Color::BLACK), default());
    rig.insert(entity, MeshNormals::default().with_faces(true).with_tangents(true).with_length(0.4));
    let camera = rig.flat_camera(UVec2::splat(65), 1.0, looking(Vec3::Z * 3.0, Vec3::ZERO));
    let bare = rig.picture(camera);
    assert!(bare.color(uvec2(32, 20)).z == 255.0 && lit_pixels(&bare).all(|pixel| pixel.x == 32 && pixel.y <= 32));

    let framed = triangle
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::Z; 3])
        .with_inserted_attribute(Mesh::ATTRIBUTE_TANGENT, vec![vec4(1.0, 0.0, 0.0, -1.0); 3]);
    let framed = Mesh3d(rig.add(framed));
    rig.insert(entity, framed);
    let picture = rig.picture(camera);
    assert_eq!([uvec2(45, 32), uvec2(32, 45)].map(|pixel| picture.color(pixel)), [Vec3::X * 255.0, Vec3::Y * 255.0]);
    rig.set_state(MeshDebugState::Off);
    assert_eq!(rig.picture(camera).coverage(), 0.0);
}

#[test]
fn exploded_triangles_move_by_the_distance_with_any_indices() {
    let mut rig = Rig::new();
    let camera = rig.camera(UVec2::splat(64), looking(Vec3::Z * 9.0, Vec3::ZERO));
    let transform =
        Transform::from_xyz(0.5, 0.0, 0.0).with_rotation(Quat::from_rotation_z(0.6)).with_scale(vec3(2.0, 0.5, 1.0));
    let wide = Sphere::new(1.0).mesh().ico(1).unwrap();
    let narrow = wide
        .clone()
        .with_inserted_indices(Indices::U16(wide.indices().unwrap().iter().map(|index| index as u16).collect()));
    for mesh in [narrow, wide.clone(), wide.clone().with_duplicated_vertices()] {
        let entity = rig.mesh(mesh, unlit(Color::WHITE), transform);
        let original = rig.get::<Mesh3d>(entity).clone();
        let whole = rig.picture(camera);
        for distance in [0.5, 0.125] {
            rig.insert(entity, MeshExplode::new(distance));
            assert!(rig.picture(camera) != whole);
            let moved: Vec<_> = rig.triangles(&[entity]).in_world().collect();
            assert_eq!(moved.len(), 2 * 80);
            for (triangle, sides) in wide.triangles().unwrap().zip(moved.chunks(2)) {
                let [a, b, c] = triangle.vertices.map(|corner| transform * corner);
                let step = (b - a).cross(c - a).normalize() * distance;
                assert!(
                    [a, b, c, a, c, b]
                        .iter()
                        .zip(sides.as_flattened())
                        .all(|(corner, found)| found.distance(corner + step) < 1e-4)
                );
            }
        }
        rig.world().entity_mut(entity).remove::<MeshExplode>();
        assert!(rig.picture(camera) == whole && *rig.get::<Mesh3d>(entity) == original);
        rig.world().despawn(entity);
    }
}

#[test]
fn an_exploded_mesh_casts_its_shadow_and_leaves_other_users_whole() {
    let mut rig = Rig::new();
    let camera = rig.flat_camera(UVec2::splat(64), 8.0, looking(Vec3::Z * 9.0, Vec3::ZERO));
    let sun = rig.spawn(classic::sun(vec3(0.0, 1.0, 1.0)));
    rig.edit::<DirectionalLight>(sun).shadow_maps_enabled = true;
    rig.mesh(Rectangle::from_length(8.0), StandardMaterial::default(), default());
    let tile = rig.mesh(Rectangle::default(), unlit(Color::srgb(1.0, 0.0, 0.0)), Transform::from_xyz(-2.0, 2.0, 1.0));
    let shared = (rig.get::<Mesh3d>(tile).clone(), rig.get::<MeshMaterial3d<StandardMaterial>>(tile).clone());
    rig.spawn((shared, Transform::from_xyz(2.0, 2.0, 1.0)));
    rig.insert(tile, MeshExplode::new(2.0));
    let picture = rig.picture(camera);
    let in_shadow = |x, y| picture.color(rig.pixel_of(camera, vec3(x, y, 0.0))).y < 120.0;
    assert_eq!(
        [in_shadow(-2.0, -1.0), in_shadow(-2.0, 1.0), in_shadow(2.0, -1.0), in_shadow(2.0, 1.0)],
        [true, false, false, true]
    );

    rig.set_state(MeshDebugState::Paused);
    rig.insert(tile, MeshExplode::new(0.0));
    assert_eq!(rig.picture(camera), picture);
}

#[test]
fn wires_and_lines_follow_a_terrains_gpu_triangles() {
    let mut rig = Rig::new();
    let terrain = rig.spawn((
        Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(64.0)),
        // The default bumps tilt the normal by about a byte, and drivers filter them differently.
        TerrainLayers::default().with_variation(0.0),
        TerrainDebugView::Normals,
        MeshWireframe::default().with_width(2.0),
    ));
    let camera = rig.flat_camera(UVec2::splat(128), 4.0, looking(Vec3::Y * 9.0, Vec3::ZERO));
    let wired = rig.picture(camera);
    for pixel in pixels(wired.size) {
        let place = (pixel % 32).as_vec2() + 0.5;
        let to_edge = place.min(32.0 - place).min_element().min((place.element_sum() - 32.0).abs() / 2.0_f32.sqrt());
        assert!(
            if to_edge <= 0.5 { wired.color(pixel).y < 130.0 } else { to_edge < 1.5 || wired.color(pixel).y == 255.0 },
            "{pixel}"
        );
    }

    rig.world().entity_mut(terrain).remove::<MeshWireframe>().insert(MeshNormals::default().with_length(1.5));
    rig.insert(camera, looking(vec3(0.01, 0.0, 50.0), vec3(0.01, 0.0, 0.0)));
    let from_the_side = rig.picture(camera);
    assert_eq!(lit_pixels(&from_the_side).filter(|pixel| pixel.y == 30).count(), 4);
    assert!(lit_pixels(&from_the_side).all(|pixel| (15..=64).contains(&pixel.y)));
}
