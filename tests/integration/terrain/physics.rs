//! Bodies on the terrain, with no renderer.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainCollider},
};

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
