//! Queries against the picture, the colliders, shaders and brute force.

use avian3d::prelude::*;
use bevy::{
    core_pipeline::prepass::DepthPrepass,
    math::DVec3,
    picking::{
        backend::PointerHits,
        pointer::{Location, PointerId, PointerLocation},
    },
    prelude::*,
    render::render_resource::TextureSampleType,
};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainAtlas, TerrainColliderFocus, TerrainFocus, TerrainRegion, TerrainRegions},
};

use super::{hills, hilly};
use crate::rig::{Rig, degrees, looking, mean_and_worst, pixels, signed};

fn moved_and_turned() -> Transform {
    Transform::from_xyz(31.0, 12.0, -17.0)
        .with_rotation(Quat::from_euler(EulerRot::YXZ, 0.7, 0.05, 0.0))
        .with_scale(vec3(1.3, 0.8, 0.9))
}

#[test]
fn query_picture_collider_and_shader_agree_before_and_after_edits() {
    let mut rig = Rig::with((ReliefPlugins, PhysicsPlugins::default()));
    let terrain = rig.spawn((hilly(200.0), moved_and_turned()));
    let middle = moved_and_turned().translation;
    rig.spawn((TerrainFocus::new(300.0), TerrainColliderFocus::new(100.0), Transform::from_translation(middle)));
    let camera = rig.flat_camera(UVec2::splat(128), 100.0, looking(middle + Vec3::Y * 60.0, middle));
    rig.insert(camera, DepthPrepass);
    let mut random = fastrand::Rng::with_seed(5);
    let chosen: Vec<_> = (0..1000).map(|_| uvec2(random.u32(..128), random.u32(..128))).collect();

    let mut before = Vec::new();
    for edited in [false, true] {
        rig.settle();
        let drawn = rig.drawn_points(camera, &chosen);
        let queried: Vec<_> =
            rig.query(|terrain| drawn.iter().map(|point| terrain.ground(point.xz()).unwrap().position).collect());
        let points = queried.clone();
        let collided = rig.run(move |space: SpatialQuery| -> Vec<Vec3> {
            let hit = |point: Vec3| space.cast_ray(point.with_y(80.0), Dir3::NEG_Y, 200.0, true, &default()).unwrap();
            points.iter().map(|&point| point.with_y(80.0 - hit(point).distance)).collect()
        });
        let atlas = rig.get::<TerrainAtlas>(terrain).image().clone();
        let atlas = (rig.gpu_image(&atlas).texture_view, TextureSampleType::Uint);
        let source = "#import bevy_relief::terrain::ground_at
            @group(0) @binding(1) var atlas: texture_2d<u32>;
            fn answer(point: vec4f) -> vec4f { return vec4(ground_at(atlas, point.xyz).position, 0.0); }";
        let above: Vec<_> = queried.iter().map(|point| (point + 3.0 * moved_and_turned().up()).extend(0.0)).collect();
        let in_shader: Vec<_> = rig.compute(source, Some(atlas), &above).iter().map(|point| point.xyz()).collect();

        for (name, others) in [("picture", drawn), ("collider", collided), ("shader", in_shader)] {
            let worst = mean_and_worst(queried.iter().zip(others).map(|(point, other)| point.distance(other))).1;
            println!("{name}, edited {edited}: {worst}");
            assert!(worst < 0.01, "{name}, edited {edited}: {worst}");
        }
        assert!(before != queried);
        before = queried;
        for brush in [
            Brush::raise(middle, 30.0, 7.0),
            Brush::lower(middle + Vec3::X * 20.0, 9.0, 4.0),
            Brush::new(BrushEffect::Smooth, middle - Vec3::Z * 20.0, 12.0),
        ] {
            rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
        }
    }
}

/// Möller and Trumbore's test, from either side.
fn distance_to(ray: Ray3d, triangle: &[DVec3; 3]) -> Option<f64> {
    let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
    let (first, second, offset) = (triangle[1] - triangle[0], triangle[2] - triangle[0], origin - triangle[0]);
    let volume = first.dot(direction.cross(second));
    let [u, v, distance] =
        [offset.dot(direction.cross(second)), direction.dot(offset.cross(first)), second.dot(offset.cross(first))]
            .map(|value| value / volume);
    (u >= -1e-9 && v >= -1e-9 && u + v <= 1.0 + 1e-9 && distance >= 0.0).then_some(distance)
}

#[test]
fn rays_agree_with_brute_force_on_a_server() {
    let mut rig = Rig::server(ReliefPlugins);
    let transform = moved_and_turned();
    rig.spawn((hilly(48.0), transform));
    rig.frames(1);
    let affine = transform.compute_affine().as_daffine3();
    let corner = |at: UVec2| {
        let ground = at.as_dvec2() - 24.0;
        affine.transform_point3(DVec3::new(ground.x, (hills(ground.x, ground.y) as f32).into(), ground.y))
    };
    let cell = |at: UVec2| [[at, at + UVec2::Y, at + UVec2::X], [at + UVec2::X, at + UVec2::Y, at + 1]];
    let triangles: Vec<_> = pixels(UVec2::splat(48)).flat_map(cell).map(|triangle| triangle.map(corner)).collect();

    let (mut random, mut hits) = (fastrand::Rng::with_seed(9), 0);
    for index in 0..1500 {
        let mut vector = || vec3(signed(&mut random), signed(&mut random), signed(&mut random));
        let origin = transform.translation + vector() * vec3(45.0, 9.0, 45.0);
        let direction =
            [vector(), vector() * vec3(1.0, 0.02, 1.0), Vec3::NEG_Y, *transform.down(), *transform.right()][index % 5];
        let ray = Ray3d::new(origin, Dir3::new(direction).unwrap());
        let expected = triangles
            .iter()
            .filter_map(|triangle| Some((distance_to(ray, triangle)?, triangle)))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let found = rig.query(|terrain| terrain.cast_ray(ray, f32::INFINITY));
        assert_eq!(found.is_some(), expected.is_some(), "{ray:?}");
        if let Some((found, (distance, [a, b, c]))) = found.zip(expected) {
            assert!((f64::from(found.distance) - distance).abs() < 1e-3, "{ray:?}");
            assert!(degrees(found.normal, (b - a).cross(c - a).as_vec3()) < 0.1);
            assert!(rig.query(|terrain| terrain.cast_ray(ray, found.distance - 0.01)).is_none());
            hits += 1;
        }
    }
    assert!(hits > 200, "{hits}");
}

#[test]
fn water_depth_and_height_grids_come_from_the_same_samples() {
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain =
        rig.spawn(Terrain::from_fn(|x, z| x / 2.0 + z / 8.0).with_size(vec2(64.0, 32.0)).with_water_level(1.0));
    assert_eq!(rig.query(|terrain| terrain.height(Vec2::ZERO)), None);
    rig.frames(1);
    assert_eq!(
        rig.query(|terrain| [-6.0, 6.0, 33.0].map(|x| terrain.water_depth(vec2(x, 0.0)))),
        [Some(4.0), Some(0.0), None]
    );

    let grid = rig.query(|query| query.height_grid(terrain, Rect::new(1.5, 14.0, 3.5, 99.0))).unwrap();
    assert_eq!((grid.size, grid.corner), (uvec2(4, 3), vec2(1.0, 14.0)));
    assert_eq!(grid.heights[..5], [2.25, 2.75, 3.25, 3.75, 2.375]);
}

#[test]
fn regions_enter_and_leave_once_each() {
    let mut rig = Rig::server(TerrainPlugin::default());
    rig.spawn((Terrain::default().endless(1000.0), TerrainRegions::new(100.0, 40.0)));
    let walker = rig.spawn((TerrainFocus::default(), Transform::from_xyz(50.0, 0.0, 50.0)));
    let mut walk_to = |x: f32| {
        rig.edit::<Transform>(walker).translation.x = x;
        rig.frames(1);
        rig.messages::<TerrainRegion>()
            .iter()
            .map(|region| (region.index.x, region.rect.min.x, region.in_range))
            .collect::<Vec<_>>()
    };
    assert_eq!(walk_to(50.0), [(0, 0.0, true)]);
    assert_eq!(walk_to(70.0), [(1, 100.0, true)]);
    assert_eq!(walk_to(55.0), []);
    assert_eq!(walk_to(195.0), [(0, 0.0, false), (2, 200.0, true)]);
}

#[test]
fn a_pointer_hits_the_terrain_entity() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(hilly(2048.0));
    let camera = rig.blind_camera(UVec2::splat(64), looking(vec3(0.0, 200.0, 700.0), Vec3::ZERO));
    rig.spawn((Window::default(), bevy::window::PrimaryWindow));
    let target = rig.get::<bevy::camera::RenderTarget>(camera).normalize(None).unwrap();
    rig.spawn((PointerId::Touch(1), PointerLocation::new(Location { target, position: vec2(20.5, 40.5) })));
    rig.frames(4);
    let hits = rig.messages::<PointerHits>();
    let (entity, hit) = &hits.last().unwrap().picks[0];
    let ray = rig.ray_through(camera, uvec2(20, 40));
    let exact = rig.query(|terrain| terrain.cast_ray(ray, 1e4)).unwrap();
    assert!(*entity == terrain && hit.position.unwrap().distance(exact.position) < 0.01);
}
