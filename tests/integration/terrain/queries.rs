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
    terrain::{
        BrushEffect, Resampling, TerrainAtlas, TerrainColliderFocus, TerrainFocus, TerrainRegion, TerrainRegions,
    },
};

use super::{
    hills, hilly,
    modifiers::{Pad, modifier_plugin},
};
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
    // SwiftShader snaps vertices to a sixteenth of a pixel, which must stay well under a centimetre.
    let camera = rig.flat_camera(UVec2::splat(768), 100.0, looking(middle + Vec3::Y * 60.0, middle));
    rig.insert(camera, DepthPrepass);
    let mut random = fastrand::Rng::with_seed(5);
    let chosen: Vec<_> = (0..1000).map(|_| uvec2(random.u32(..768), random.u32(..768))).collect();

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
    rig.spawn((hilly(48.0), moved_and_turned()));
    rig.frames(1);
    assert_rays_agree(&mut rig, |at| hills(f64::from(at.x) - 24.0, f64::from(at.y) - 24.0) as f32);
}

#[test]
fn rays_that_skip_by_height_bounds_miss_no_spike_edit_or_modifier() {
    let mut rig = Rig::server((AssetPlugin::default(), ReliefPlugins, modifier_plugin));
    let spiky = |side: u32| {
        let height = |at: UVec2| {
            0.3 * hills(at.x.into(), at.y.into()) as f32 + 7.0 * f32::from((at.x * 7 + at.y * 13).is_multiple_of(61))
        };
        Heightmap::new(UVec2::splat(side), pixels(UVec2::splat(side)).map(height).collect()).unwrap()
    };
    let cropped =
        Terrain::from_heightmap(rig.add(spiky(60))).with_crop(URect::new(5, 3, 53, 51)).with_height_scale(-1.0);
    let resampled = Terrain::from_heightmap(rig.add(spiky(7).with_cell_size(Vec2::splat(8.0))));
    for source in [cropped, resampled.with_resampling(Resampling::new(1.0).with_noise_height(2.0))] {
        let terrain = rig.spawn((source, moved_and_turned()));
        for is_changed in [false, true] {
            if is_changed {
                rig.spawn((Pad(3.0, 0), Transform::from_xyz(-13.0, 9.0, 11.0), ChildOf(terrain)));
                let spot = moved_and_turned().transform_point(vec3(8.0, 0.0, 8.0));
                rig.editor(|editor| editor.apply(terrain, &Brush::raise(spot, 4.0, 8.0))).unwrap();
            }
            rig.frames(1);
            let grid = rig.query(|query| query.height_grid(terrain, Rect::new(-24.0, -24.0, 24.0, 24.0))).unwrap();
            assert_rays_agree(&mut rig, |at| grid.heights[(49 * at.y + at.x) as usize]);
        }
        rig.world().despawn(terrain);
    }
}

#[test]
fn a_ray_goes_on_past_any_number_of_cells() {
    let mut rig = Rig::server(TerrainPlugin::default());
    let wall = Terrain::from_fn(|x, _| if x == 150_001.0 { 10.0 } else { 0.0 }).with_size(vec2(400_000.0, 8.0));
    let plateau = Terrain::from_fn(|x, _| if x > 3e6 { 10.0 } else { 0.0 }).endless(500.0);
    let terrain = rig.spawn(());
    for (source, expected) in [(wall, 150_000.5), (plateau, 3_000_000.5)] {
        rig.insert(terrain, source);
        rig.frames(1);
        let cast = |terrain: &TerrainQuery, direction| terrain.cast_ray(Ray3d::new(5.0 * Vec3::Y, direction), f32::MAX);
        let hits = rig
            .query(|terrain| [Dir3::X, Dir3::NEG_X].map(|direction| cast(terrain, direction).map(|hit| hit.distance)));
        assert_eq!(hits, [Some(expected), None]);
    }
}

#[test]
fn a_snapshot_answers_on_another_thread_as_things_were_and_makes_a_mesh() {
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain = rig.spawn((hilly(100.0), Transform::from_xyz(500.0, 7.0, 0.0)));
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, vec3(505.0, 0.0, 5.0), 0.5))).unwrap();
    let snapshot = rig.query(|query| query.snapshot(terrain)).unwrap();
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(vec3(500.0, 0.0, 0.0), 30.0, 5.0))).unwrap();
    rig.world().despawn(terrain);

    let work = move || {
        assert_eq!(snapshot.height(vec2(503.0, -4.0)), Some(7.0 + hills(3.0, -4.0) as f32));
        assert!(snapshot.mesh(Rect::new(60.0, 0.0, 70.0, 9.0), 0).is_none());
        // The hole's one sample takes six triangles.
        for (rect, level, triangles) in
            [(Rect::new(0.0, 0.0, 10.0, 20.0), 0, 394), (Rect::new(-50.0, 43.0, 99.0, 99.0), 2, 100)]
        {
            let mesh = snapshot.mesh(rect, level).unwrap();
            assert_eq!(mesh.triangles().unwrap().count(), triangles);
            for triangle in mesh.triangles().unwrap() {
                assert!(triangle.normal().unwrap().y > 0.0);
                assert!(
                    triangle.vertices.iter().all(|corner| corner.y == hills(corner.x.into(), corner.z.into()) as f32)
                );
            }
        }
    };
    std::thread::spawn(work).join().unwrap();
}

/// For a terrain of 48 cells a side that is [`moved_and_turned`], with these heights at its samples.
fn assert_rays_agree(rig: &mut Rig, height: impl Fn(UVec2) -> f32) {
    let transform = moved_and_turned();
    let affine = transform.compute_affine().as_daffine3();
    let corner = |at: UVec2| {
        let ground = at.as_dvec2() - 24.0;
        affine.transform_point3(DVec3::new(ground.x, height(at).into(), ground.y))
    };
    let cell = |at: UVec2| [[at, at + UVec2::Y, at + UVec2::X], [at + UVec2::X, at + UVec2::Y, at + 1]];
    let triangles: Vec<_> = pixels(UVec2::splat(48)).flat_map(cell).map(|triangle| triangle.map(corner)).collect();

    let (mut random, mut hits) = (fastrand::Rng::with_seed(9), 0);
    for index in 0..2000 {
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
