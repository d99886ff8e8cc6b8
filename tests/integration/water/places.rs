//! Where water lies, on a server.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, Course},
    water::{Buoyant, Lake, LakeStatus, River, Sea, WaterLook, WaterPlugin, WaterQuery},
};

use super::water_at;
use crate::{
    common::headless,
    rig::{self, Rig, log, pixels},
    terrain::{hilly, levels::save},
};

fn server() -> Rig {
    Rig::server((
        headless::assets(),
        bevy::mesh::MeshPlugin,
        PhysicsPlugins::default(),
        TerrainPlugin::default(),
        WaterPlugin::default(),
    ))
}

/// A slope down to the east with two level shelves, at 30 and 10. Each has a cone 6 deep and 24 in radius.
fn shelves(x: f64, z: f64) -> f64 {
    let slope = 30.0 - (x + 20.0).clamp(0.0, 40.0) / 2.0 - (x - 85.0).max(0.0);
    let cone = |middle: f64| (6.0 - (x - middle).hypot(z) / 4.0).max(0.0);
    slope - cone(-50.0) - cone(50.0)
}

fn lake(rig: &mut Rig, terrain: Entity, lake: Lake, place: Vec3) -> Entity {
    rig.spawn((lake, Transform::from_translation(place), ChildOf(terrain)))
}

#[test]
fn each_lake_stays_in_its_own_hollow_and_follows_the_ground() {
    let _turn = rig::alone();
    let mut rig = server();
    let terrain = rig.spawn(Terrain::from_fn(shelves).with_size(Vec2::splat(192.0)));
    let high = lake(&mut rig, terrain, default(), vec3(-40.0, 0.0, 7.0));
    let low = lake(&mut rig, terrain, Lake::default().with_height(2.0), vec3(50.0, 5.0, 0.0));
    [high, low].into_iter().for_each(|lake| rig.insert(lake, WaterLook::default().with_wave_height(0.0)));
    rig.settle();
    let wet_places = |rig: &mut Rig, lakes: [(Entity, f32, f32, f32); 2]| {
        for point in pixels(uvec2(64, 32)).map(|at| 3.0 * at.as_vec2() - vec2(94.7, 48.2)) {
            let shore = |&(_, middle, radius, _): &(Entity, f32, f32, f32)| point.distance(Vec2::X * middle) - radius;
            let hit = water_at(rig, point).map(|hit| (hit.body, hit.height));
            let expected = lakes.iter().find(|lake| shore(lake) < 0.0).map(|lake| (lake.0, lake.3));
            let is_by_the_notch = point.y.abs() < 2.5 && (-37.0..-8.0).contains(&point.x);
            assert!(
                hit == expected || is_by_the_notch || lakes.iter().any(|lake| shore(lake).abs() < 1.5),
                "{hit:?} at {point}"
            );
        }
    };
    wet_places(&mut rig, [(high, -50.0, 24.0, 30.0), (low, 50.0, 12.0, 7.0)]);
    assert!((rig.get::<LakeStatus>(low).area / (144.0 * std::f32::consts::PI) - 1.0).abs() < 0.05);
    assert_eq!(water_at(&mut rig, vec2(-50.0, 0.0)).unwrap().depth, 6.0);

    // A notch lowers the brim, and no lake stands above its brim.
    let notch =
        Brush::new(BrushEffect::Ramp { to: vec3(-10.0, 24.0, 0.0) }, vec3(-34.0, 28.0, 0.0), 1.5).with_hardness(1.0);
    rig.editor(|editor| editor.apply(terrain, &notch)).unwrap();
    rig.insert(low, Lake::default().with_height(50.0));
    rig.settle();
    let level = rig.get::<LakeStatus>(high).level.unwrap();
    assert!((level - 28.0).abs() < 0.3);
    wet_places(&mut rig, [(high, -50.0, 4.0 * (level - 24.0), level), (low, 50.0, 24.0, 10.0)]);
    assert_eq!(log::take(), [""; 0]);

    rig.edit::<Transform>(high).translation = vec3(0.0, 0.0, 60.0);
    rig.settle();
    log::expect_one(&["the lake", "no hollow"]);
    assert_eq!((rig.get::<LakeStatus>(high).level, water_at(&mut rig, vec2(-50.0, 0.0))), (None, None));
}

#[test]
fn a_river_only_descends_between_its_banks_and_drains_its_lake_no_lower_than_itself() {
    let _turn = rig::with_others();
    let mut rig = server();
    let terrain = rig.spawn(hilly(192.0));
    // One point rises, and the ground is now far above them and now far below.
    let points =
        [(-85., 9., -60.), (-40., 6., -30.), (0., 8., -50.), (40., 3., -10.), (10., -2., 30.), (70., -9., 80.)]
            .map(Vec3::from);
    let river = rig.spawn((River::through(points), ChildOf(terrain)));
    rig.frames(2);
    let course = rig.get::<Course>(river).clone();
    let mut last_height = f32::MAX;
    for place in (24..course.length() as u32 * 2 - 24).map(|step| course.at(step as f32 / 2.0)) {
        let hit = water_at(&mut rig, place.position.xz()).unwrap();
        assert!(hit.height <= last_height + 1e-5 && (hit.depth - 1.2).abs() < 0.06, "{hit:?}");
        assert!(hit.current.normalize().dot(*place.direction) > 0.999 && hit.current.length() >= 0.99);
        last_height = hit.height;
        for side in [-1.0, 1.0].map(|side| side * place.direction.xz().perp().normalize()) {
            // The edge of its surface is at 4.4.
            let bank = place.position.xz() + 4.4 * side;
            assert!(
                rig.query(|query| query.height(bank)).unwrap() > hit.height && water_at(&mut rig, bank).is_none(),
                "{place:?}"
            );
        }
    }

    rig.insert(terrain, Terrain::from_fn(shelves).with_size(Vec2::splat(192.0)));
    rig.insert(
        river,
        River::through([vec3(-38.0, 29.0, 0.0), vec3(-18.0, 28.9, 0.0), vec3(38.0, 9.5, 0.0)]).with_width(4.0),
    );
    let high = lake(&mut rig, terrain, default(), vec3(-50.0, 0.0, 0.0));
    rig.spawn((Sea::default(), WaterLook::default().with_clarity(9.0), ChildOf(terrain)));
    rig.settle();
    assert!((rig.get::<LakeStatus>(high).level.unwrap() - 29.0).abs() < 0.11, "{:?}", rig.get::<LakeStatus>(high));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("river.level");
    save(&mut rig, terrain, &path).unwrap();
    let mut other = server();
    let level = bevy_relief::terrain::TerrainLevel(other.load(path));
    other.spawn((Terrain::from_fn(shelves), level));
    other.until(|rig| rig.run(terrain_loaded));
    other.settle();
    assert_eq!(water_at(&mut other, Vec2::ZERO).unwrap().depth, water_at(&mut rig, Vec2::ZERO).unwrap().depth);
    assert!(
        water_at(&mut other, vec2(-50.0, 0.0)).is_some()
            && water_at(&mut other, vec2(500.0, 0.0)).unwrap().depth == f32::INFINITY
    );
    assert_eq!(other.run(|look: Single<&WaterLook, With<Sea>>| look.clarity), 9.0);
}

#[test]
fn a_box_floats_as_deep_as_its_density_says_and_drifts_with_the_current() {
    let _turn = rig::with_others();
    let mut rig = server();
    rig.spawn(Terrain::from_fn(|_, z| if z < 0.0 { -20.0 } else { 9.0 }).with_size(Vec2::splat(192.0)));
    rig.spawn((Sea::default(), WaterLook::default().with_wave_height(0.0), Transform::from_xyz(0.0, 1.0, 0.0)));
    rig.spawn(River::through([vec3(-90.0, 8.0, 50.0), vec3(90.0, 8.0, 50.0)]).with_speed(2.0));
    let mut float = |density: f32, place: Vec3| {
        let body = (RigidBody::Dynamic, Collider::cuboid(2.0, 1.0, 2.0), Buoyant::default().with_density(density));
        rig.spawn((body, Transform::from_translation(place).with_rotation(Quat::from_rotation_z(0.3))))
    };
    let boxes = [(0.5, -20.0), (0.2, 0.0), (1.5, 20.0)].map(|(density, x)| float(density, vec3(x, 3.0, -40.0)));
    let raft = float(0.3, vec3(-60.0, 9.0, 50.0));
    rig.frames(900);
    let heights = Vec3::from(boxes.map(|body| rig.get::<Transform>(body).translation.y));
    assert!(heights.abs_diff_eq(vec3(1.0, 1.3, -19.5), 0.01), "{heights}");
    assert!(rig.get::<LinearVelocity>(raft).0.abs_diff_eq(1.95 * Vec3::X, 0.1));
    assert!(rig.run(|water: WaterQuery| water.around(vec3(0.0, -3.0, -9.0)).is_some()
        && water.around(vec3(0.0, -30.0, -9.0)).is_none()));
}
