//! Bodies on the terrain, with no renderer.

use std::{collections::BTreeSet, time::Duration};

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainCollider, TerrainColliderFocus},
};

use super::modifiers::{Pad, modifier_plugin};
use crate::rig::{Rig, pixels};

fn physics_server() -> Rig {
    Rig::server((TerrainPlugin::default(), PhysicsPlugins::default()))
}

fn slope(x: f64, z: f64) -> f64 {
    0.1 * x - 0.03 * z + 2.0 * (x / 15.0).sin() * (z / 9.0).cos()
}

fn ball(rig: &mut Rig, x: f32, z: f32, above: f32) -> Entity {
    rig.spawn((
        RigidBody::Dynamic,
        Collider::sphere(0.5),
        Transform::from_xyz(x, slope(x.into(), z.into()) as f32 + above, z),
    ))
}

fn clearance(rig: &mut Rig, body: Entity) -> f32 {
    let position = rig.get::<Position>(body).0;
    position.y
        - rig
            .query(|terrain| terrain.height(position.xz()))
            .unwrap_or(slope(position.x.into(), position.z.into()) as f32)
}

fn collider_count(rig: &mut Rig) -> usize {
    rig.run(|colliders: Query<&TerrainCollider>| colliders.count())
}

#[test]
fn balls_dropped_on_the_first_frame_stay_on_the_surface_except_over_a_hole() {
    let mut rig = physics_server();
    let terrain = rig.spawn(Terrain::from_fn(slope).with_size(vec2(900.0, 700.0)));
    let balls: Vec<_> = pixels(uvec2(10, 10))
        .map(|at| ball(&mut rig, at.x as f32 * 16.0 - 50.0, at.y as f32 * 13.0 - 70.0, 0.55 + at.x as f32))
        .collect();
    let over_hole = ball(&mut rig, 300.0, 200.0, 5.0);
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, vec3(300.0, 0.0, 200.0), 3.0)))
        .unwrap();
    rig.frames(640);
    for ball in balls {
        assert!((0.45..0.8).contains(&clearance(&mut rig, ball)), "{}", clearance(&mut rig, ball));
    }
    assert!(clearance(&mut rig, over_hole) < -100.0);
}

#[test]
fn a_sleeping_body_keeps_its_ground_and_falls_into_a_crater() {
    let mut rig = physics_server();
    let layers = CollisionLayers::new(0b10, LayerMask::ALL);
    let terrain = rig.spawn((Terrain::from_fn(|_, _| 0.0), Friction::new(0.9), layers));
    let body = rig.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Transform::from_xyz(10.0, 0.6, 10.0)));
    rig.until(|rig| rig.world().get::<Sleeping>(body).is_some());
    rig.frames(20);
    let surfaces = rig.run(|colliders: Query<(&Friction, &CollisionLayers), With<TerrainCollider>>| {
        colliders.iter().map(|(friction, layers)| (*friction, *layers)).collect::<Vec<_>>()
    });
    assert_eq!(surfaces, [(Friction::new(0.9), layers)]);

    rig.set_state(TerrainState::Off);
    rig.editor(|editor| editor.apply(terrain, &Brush::lower(vec3(10.0, 0.0, 10.0), 8.0, 3.0))).unwrap();
    rig.frames(200);
    assert!((rig.get::<Position>(body).y + 2.5).abs() < 0.05, "{:?}", rig.get::<Position>(body));
    rig.world().despawn(body);
    rig.frames(3);
    assert_eq!(collider_count(&mut rig), 0);
}

#[test]
fn a_capsule_crosses_seams_for_five_kilometres_with_few_colliders() {
    let mut rig = physics_server();
    let frictionless = Friction::ZERO.with_combine_rule(CoefficientCombine::Min);
    rig.spawn((Terrain::from_fn(|_, _| 3.0).endless(1000.0), frictionless));
    let velocity = vec3(24.0, 0.0, -7.0);
    let body = (RigidBody::Dynamic, Collider::capsule(0.4, 1.0), LockedAxes::ROTATION_LOCKED, LinearVelocity(velocity));
    let capsule = rig.spawn((body, Transform::from_xyz(0.0, 3.9, 0.0)));
    while rig.get::<Transform>(capsule).translation.length() < 5000.0 {
        rig.frames(8);
        // It coasts, so any catch would show in its speed for good.
        assert!(
            rig.get::<LinearVelocity>(capsule).distance(velocity) < 0.25,
            "{:?} at {:?}",
            rig.get::<LinearVelocity>(capsule),
            rig.get::<Position>(capsule)
        );
        assert!((rig.get::<Position>(capsule).y - 3.9).abs() < 0.03);
        assert!((1..=9).contains(&collider_count(&mut rig)));
    }
}

fn resting_ball(rig: &mut Rig, at: Vec3) -> Entity {
    let body = rig.spawn((RigidBody::Dynamic, Collider::sphere(0.5), Transform::from_translation(at)));
    rig.frames(90);
    body
}

#[track_caller]
fn assert_rests_at(rig: &mut Rig, body: Entity, height: f32) {
    // Large changes are baked in tasks, which take real time.
    for _ in 0..90 {
        rig.frames(1);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!((rig.get::<Position>(body).y - height).abs() < 0.03, "{:?}, and not {height}", rig.get::<Position>(body));
}

#[test]
fn a_body_is_lifted_whatever_raises_the_ground_but_one_in_a_cave_stays() {
    let mut rig = Rig::server((TerrainPlugin::default(), PhysicsPlugins::default(), modifier_plugin));
    let terrain = rig.spawn(Terrain::from_fn(|_, _| 1.0).with_size(Vec2::splat(256.0)));
    rig.spawn((RigidBody::Static, Collider::cuboid(4.0, 1.0, 4.0), Transform::from_xyz(0.0, -10.5, 0.0)));
    let in_cave = resting_ball(&mut rig, vec3(0.0, -9.5, 0.0));
    let body = resting_ball(&mut rig, vec3(0.3, 1.5, 0.4));
    let crates = [1.5, 2.5]
        .map(|y| rig.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Transform::from_xyz(3.0, y, 0.0))));
    let raise = |rig: &mut Rig, height: f32| {
        rig.editor(|editor| editor.apply(terrain, &Brush::raise(Vec3::ZERO, 30.0, height))).unwrap()
    };
    let check = |rig: &mut Rig, ground: f32| {
        for (body, height) in
            [(body, ground + 0.5), (crates[0], ground + 0.5), (crates[1], ground + 1.5), (in_cave, -9.5)]
        {
            assert_rests_at(rig, body, height);
        }
    };
    check(&mut rig, 1.0);

    raise(&mut rig, 0.6);
    check(&mut rig, 1.6);
    for _ in 0..20 {
        raise(&mut rig, 0.1);
        rig.frames(1);
    }
    check(&mut rig, 3.6);
    let crater = raise(&mut rig, -2.0);
    check(&mut rig, 1.6);
    rig.editor(|editor| editor.revert(terrain, &crater)).unwrap();
    check(&mut rig, 3.6);
    rig.edit::<Terrain>(terrain).height_scale = 11.0;
    check(&mut rig, 13.6);
    rig.insert(terrain, Terrain::from_fn(|_, _| 20.0).with_size(Vec2::splat(256.0)));
    check(&mut rig, 22.6);
    rig.spawn((Pad(9.0, 0), Transform::from_xyz(0.0, 100.0, 0.0), ChildOf(terrain)));
    check(&mut rig, 102.6);
    rig.edit::<Transform>(terrain).translation.y = 3.0;
    check(&mut rig, 105.6);
}

#[test]
fn a_body_spawned_before_its_heightmap_lands_on_it() {
    let mut rig = Rig::server((AssetPlugin::default(), TerrainPlugin::default(), PhysicsPlugins::default()));
    let map = rig.world().resource::<Assets<Heightmap>>().reserve_handle();
    rig.spawn(Terrain::from_heightmap(map.clone()));
    let body = resting_ball(&mut rig, vec3(0.0, 9.0, 0.0));
    rig.frames(300);
    let level = Heightmap::new(UVec2::splat(9), vec![5.0; 81]).unwrap();
    rig.world().resource_mut::<Assets<Heightmap>>().insert(&map, level).unwrap();
    assert_rests_at(&mut rig, body, 5.5);
}

#[test]
fn avians_rays_always_hit_at_the_querys_height_under_any_transform() {
    let turned = Transform::from_xyz(3.0, 1.0, 0.0).with_rotation(Quat::from_rotation_y(0.6));
    let scaled = |x, y, z| Transform::from_scale(vec3(x, y, z));
    // The cell size, the parent's transform and the terrain's own.
    let cases: [(f32, Transform, Transform); _] = [
        (1.0, default(), default()),
        (0.1, default(), default()),
        (3.0, Transform::from_xyz(5.0, 0.0, 7.0), default()),
        (1.0, default(), scaled(-1.0, 1.0, 1.0)),
        (1.0, turned, scaled(1.5, 2.0, -0.7)),
        (1.0, scaled(2.0, 1.0, 0.7), turned),
        (1.0, scaled(-2.0, 1.0, 0.7), turned),
    ];
    for (cell, parent, own) in cases {
        let mut rig = physics_server();
        let parent = rig.spawn(parent);
        let ground = |x: f64, z: f64| if x.hypot(z) < 9.0 { 0.0 } else { slope(x, z) };
        let terrain = Terrain::from_fn(ground).with_cell_size(cell).with_size(Vec2::splat(120.0));
        let terrain = rig.spawn((terrain, own, ChildOf(parent)));
        rig.spawn(TerrainColliderFocus::new(22.0));
        rig.frames(3);
        let spots = || pixels(UVec2::splat(81)).map(|at| at.as_vec2() / 2.0 - 20.0);
        let hits = rig.run(move |space: SpatialQuery| -> Vec<_> {
            spots()
                .map(|spot| space.cast_ray(vec3(spot.x, 50.0, spot.y), Dir3::NEG_Y, 100.0, true, &default()))
                .collect()
        });
        for (spot, hit) in spots().zip(hits) {
            let height = rig.query(|terrain| terrain.height(spot)).unwrap();
            assert!(
                hit.is_some_and(|hit| (50.0 - hit.distance - height).abs() < 2e-3),
                "{cell}, {own:?}, {spot}: {hit:?}, {height}"
            );
        }
        let middle = rig.get::<GlobalTransform>(terrain).translation();
        let body = resting_ball(&mut rig, middle + 2.0 * Vec3::Y);
        assert_rests_at(&mut rig, body, middle.y + 0.5);
    }
}

#[test]
fn colliders_exist_only_where_a_body_can_reach_the_ground() {
    let mut rig = physics_server();
    let terrain = rig.spawn(Terrain::from_fn(slope).endless(1000.0));
    let high = (GravityScale(0.0), LinearVelocity(vec3(0.0, 0.0, 900.0)), Transform::from_xyz(0.0, 3000.0, 0.0));
    let plane = rig.spawn((RigidBody::Dynamic, Collider::sphere(0.1), high));
    for _ in 0..30 {
        rig.frames(1);
        assert_eq!(collider_count(&mut rig), 0);
    }
    // It dives at 900 metres a second, and the ground must be there to stop it.
    rig.insert(plane, LinearVelocity(vec3(0.0, -900.0, 0.0)));
    rig.until(|rig| clearance(rig, plane) < 30.0);
    assert!(collider_count(&mut rig) > 0);
    rig.frames(4);
    assert!(clearance(&mut rig, plane) > -1.0, "{:?}", rig.get::<Position>(plane).0);
    rig.world().despawn(plane);

    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, Vec3::ZERO, 3.0))).unwrap();
    let lost = ball(&mut rig, 0.0, 0.0, 2.0);
    rig.frames(600);
    assert!(clearance(&mut rig, lost) < -300.0 && collider_count(&mut rig) == 0);
}

#[test]
fn a_shift_of_origin_moves_the_colliders() {
    let mut rig = physics_server();
    let terrain = rig.spawn(Terrain::from_fn(|_, _| 2.0).endless(1000.0));
    let balls: Vec<_> = pixels(uvec2(5, 5))
        .map(|at| resting_ball(&mut rig, vec3(at.x as f32 * 50.0, 2.5, at.y as f32 * 50.0)))
        .collect();
    let colliders =
        |rig: &mut Rig| rig.run(|all: Query<Entity, With<TerrainCollider>>| all.iter().collect::<BTreeSet<_>>());
    let before = colliders(&mut rig);
    rig.edit::<Terrain>(terrain).origin.x += 5000.0;
    balls.iter().for_each(|&ball| rig.edit::<Transform>(ball).translation.x -= 5000.0);
    balls.iter().for_each(|&ball| rig.insert(ball, LinearVelocity(vec3(0.0, 0.5, 0.0))));
    balls.into_iter().step_by(6).for_each(|ball| assert_rests_at(&mut rig, ball, 2.5));
    assert_eq!(colliders(&mut rig), before);
}

#[test]
fn colliders_follow_avians_own_schedule_and_positions() {
    let plugins = [
        PhysicsPlugins::new(PostUpdate).build(),
        PhysicsPlugins::default().build().disable::<PhysicsTransformPlugin>(),
    ];
    for (index, physics) in plugins.into_iter().enumerate() {
        let mut rig = Rig::server((TerrainPlugin::default(), physics));
        if index == 0 {
            rig.world().insert_resource(Time::<Fixed>::from_hz(0.01));
        }
        rig.spawn(Terrain::from_fn(|_, _| 2.0).endless(1000.0));
        let body = rig.spawn((
            RigidBody::Dynamic,
            Collider::sphere(0.5),
            // Avian attaches no collider to a body that has no transform.
            Transform::default(),
            Position(vec3(70.0, 3.0, 0.0)),
            LinearVelocity(60.0 * Vec3::X),
        ));
        rig.frames(400);
        assert_rests_at(&mut rig, body, 2.5);
        assert!(rig.get::<Position>(body).x > 250.0, "{index}: {:?}", rig.get::<Position>(body));
    }
}
