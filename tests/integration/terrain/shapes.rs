//! Roads, pads and stamps.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{Course, HeightStamp, Pad, Road, TerrainChanged},
};

use super::{
    hills, hilly,
    levels::{ground, open, save, server},
};
use crate::rig::{self, Rig, log, mean_and_worst, pixels};

fn stage(terrain: Terrain) -> (Rig, Entity) {
    let mut rig = server();
    let terrain = rig.spawn((terrain, TerrainLayers::natural()));
    rig.frames(1);
    (rig, terrain)
}

/// With a hairpin, a climb that is too steep, and a point that is given twice.
fn winding() -> Road {
    let points = [
        (-80., 0., -70.),
        (-20., 2., -60.),
        (50., 4., -65.),
        (62., 5., -52.),
        (50., 6., -42.),
        (50., 6., -42.),
        (0., 22., -30.),
        (-40., 14., 20.),
        (30., 13., 75.),
    ];
    Road::through(points.map(Vec3::from)).with_max_grade(0.12)
}

#[test]
fn a_road_lies_on_its_course_within_its_grade_and_leaves_no_trace() {
    let _turn = rig::with_others();
    let (mut rig, terrain) = stage(hilly(192.0));
    let untouched = ground(&mut rig, terrain);
    let road = rig.spawn((winding(), ChildOf(terrain)));
    rig.frames(1);
    let course = rig.get::<Course>(road).clone();
    for point in winding().points {
        assert!(course.nearest(point.xz()).position.xz().distance(point.xz()) < 1e-3);
    }
    assert!(
        course.nearest(vec2(-80.0, -70.0)).position.y.abs() < 1e-3,
        "where the grade allows, it has the points' heights"
    );

    let steps = (course.length() * 4.0) as u32;
    let places: Vec<_> = (0..steps).map(|step| course.at(step as f32 / 4.0)).collect();
    rig.query(|query| {
        let heights: Vec<_> = places.iter().map(|place| query.height(place.position.xz()).unwrap()).collect();
        let (_, farthest) =
            mean_and_worst(places.iter().zip(&heights).map(|(place, height)| (place.position.y - height).abs()));
        let (_, steepest) = mean_and_worst(heights.windows(9).map(|run| (run[8] - run[0]).abs() / 2.0));
        assert!(farthest < 0.02 && (0.119..0.123).contains(&steepest), "{farthest} off, at a grade of {steepest}");

        for place in places.iter().step_by(7).filter(|place| (5.0..course.length() - 5.0).contains(&place.distance)) {
            let side = place.direction.xz().perp().normalize();
            let [within, edge, beyond] =
                [1.5, 3.0, 4.5].map(|across| query.layer_weights(place.position.xz() + across * side).unwrap()[3]);
            assert!(
                within > 0.95 && (edge - 0.5).abs() < 0.06 && beyond < 0.05,
                "{within}, {edge}, {beyond} at {place:?}"
            );
            assert!((query.height(place.position.xz() + 3.0 * side).unwrap() - place.position.y).abs() < 0.03);
        }
        // Between the legs of the hairpin, the ground blends without a step.
        let between: Vec<_> = (-60..-44).map(|z| query.height(vec2(36.0, z as f32)).unwrap()).collect();
        assert!(between.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 2.0), "{between:?}");
    });

    rig.world().despawn(road);
    rig.frames(1);
    assert!(ground(&mut rig, terrain) == untouched);
}

#[test]
fn a_wheel_rolls_along_a_road_and_over_a_junction_without_a_bump() {
    let _turn = rig::with_others();
    let mut rig = Rig::server((
        AssetPlugin::default(),
        bevy::mesh::MeshPlugin,
        PhysicsPlugins::default(),
        TerrainPlugin::default(),
    ));
    rig.spawn(hilly(192.0));
    let road = rig.spawn(winding());
    rig.frames(1);
    let course = rig.get::<Course>(road).clone();
    let junction = course.nearest(vec2(-5.0, 55.0)).position;
    rig.spawn(Road::through([junction + vec3(-40.0, 2.0, 35.0), junction, junction + vec3(30.0, -1.0, -35.0)]));
    let wheel = rig.spawn((
        RigidBody::Dynamic,
        Collider::sphere(0.4),
        Transform::from_translation(course.at(1.0).position + 0.4 * Vec3::Y),
    ));

    let mut gaps = Vec::new();
    rig.until(|rig| {
        let middle = rig.get::<Transform>(wheel).translation;
        let place = course.nearest(middle.xz());
        let steering = (course.at(place.distance + 2.0).position - middle).xz().normalize() * 8.0;
        let velocity = rig.edit::<LinearVelocity>(wheel);
        velocity.0 = vec3(steering.x, velocity.y, steering.y);
        gaps.extend(rig.query(|query| query.height(middle.xz())).map(|height| (middle.y - 0.4 - height).abs()));
        place.distance > course.length() - 3.0
    });
    let (_, highest_hop) = mean_and_worst(gaps);
    assert!(highest_hop < 0.03, "{highest_hop}");
}

#[test]
fn dragging_a_point_of_a_long_road_changes_only_the_spans_beside_it() {
    let _turn = rig::with_others();
    let (mut rig, terrain) = stage(Terrain::from_fn(|x, _| (x / 9.0).sin()).with_size(vec2(5200.0, 200.0)));
    let points = (-25..=25).map(|step| vec3(step as f32 * 100.0, (step % 3) as f32, 30.0 * (step as f32).sin()));
    let road = rig.spawn(Road::through(points));
    rig.frames(1);
    let grid = |rig: &mut Rig| {
        rig.query(|query| query.height_grid(terrain, Rect::new(-2600.0, -100.0, 2600.0, 100.0))).unwrap()
    };
    let before = grid(&mut rig);
    rig.messages::<TerrainChanged>();

    rig.edit::<Road>(road).points[25] += vec3(17.0, 3.0, 25.0);
    rig.frames(1);
    let changes = rig.messages::<TerrainChanged>();
    assert!(
        !changes.is_empty() && changes.iter().all(|change| change.rect.min.x > -270.0 && change.rect.max.x < 270.0),
        "{changes:?}"
    );
    for ((at, old), new) in pixels(before.size).zip(&before.heights).zip(grid(&mut rig).heights) {
        assert!(*old == new || changes.iter().any(|change| change.rect.contains(before.corner + at.as_vec2())), "{at}");
    }

    rig.edit::<TerrainLayers>(terrain).variation = 0.5;
    rig.frames(1);
    assert_eq!(rig.messages::<TerrainChanged>(), []);
}

#[test]
fn a_pad_levels_its_outline_and_a_stamp_adds_its_heights_wherever_they_are_put() {
    let _turn = rig::with_others();
    let (mut rig, terrain) = stage(hilly(192.0));
    let ell = [(0., 0.), (30., 0.), (30., 10.), (10., 10.), (10., 30.), (0., 30.)].map(Vec2::from);
    let place = Transform::from_xyz(-40.0, 20.0, 10.0).with_rotation(Quat::from_rotation_y(0.7));
    rig.spawn((Pad::polygon(ell).with_shoulder(4.0).with_layer(7), place, ChildOf(terrain)));
    let wedge = rig.add(Heightmap::new(uvec2(2, 2), vec![5.0, 7.0, 5.0, 7.0]).unwrap());
    let turned =
        Transform::from_xyz(50.0, -99.0, -50.0).with_rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2));
    rig.spawn((HeightStamp::new(wedge, vec2(40.0, 20.0), 8.0), turned, ChildOf(terrain)));
    rig.frames(1);
    let rise =
        |query: &TerrainQuery, point: Vec2| query.height(point).unwrap() - hills(point.x.into(), point.y.into()) as f32;
    rig.query(|query| {
        let in_world = |x, z| place.transform_point(vec3(x, 0.0, z)).xz();
        for point in [in_world(0.0, 0.0), in_world(29.0, 9.0), in_world(5.0, 29.0)] {
            assert!((query.height(point).unwrap() - 20.0).abs() < 1e-4);
        }
        assert!(
            query.layer_weights(in_world(5.0, 20.0)).unwrap()[7] == 1.0
                && rise(query, in_world(22.0, 22.0).round()).abs() < 1e-5
        );
        // The stamp's east lies to the north.
        let rises = Vec3::from([-60.0, -50.0, -30.0].map(|z| rise(query, vec2(50.0, z))));
        assert!(rises.abs_diff_eq(vec3(6.0, 4.0, 0.0), 1e-3), "{rises}");
    });

    rig.spawn((winding(), ChildOf(terrain)));
    rig.frames(1);
    let folder = tempfile::tempdir().unwrap();
    rig.edit::<Terrain>(terrain).source = Terrain::landscape(1).source;
    rig.frames(1);
    save(&mut rig, terrain, &folder.path().join("town.level")).unwrap();
    let mut other = server();
    let opened = open(&mut other, &folder.path().join("town.level"));
    assert!(ground(&mut other, opened) == ground(&mut rig, terrain));
}

#[test]
fn a_shape_that_cannot_be_used_gets_one_message_and_does_no_harm() {
    let _turn = rig::alone();
    let (mut rig, terrain) = stage(hilly(192.0));
    let untouched = ground(&mut rig, terrain);
    let road = rig.spawn(winding());
    let cases = [
        (Road::through([Vec3::ONE; 3]), "two `points`"),
        (Road::through([Vec3::ZERO, Vec3::NAN]), "must be finite"),
        (Road::through([]), "two `points`"),
        (Road::through([Vec3::ZERO, Vec3::X * 9e5]), "at most 200,000"),
        (winding().with_width(f32::NAN), "`width`"),
        (winding().with_layer(32), "`layer`"),
    ];
    for (bad, words) in cases {
        for _ in 0..2 {
            rig.insert(road, bad.clone());
            rig.frames(1);
        }
        log::expect_one(&["the road", words]);
        assert!(ground(&mut rig, terrain) == untouched);
    }
    rig.spawn(Pad::polygon([Vec2::ZERO, Vec2::X]));
    rig.frames(2);
    log::expect_one(&["the pad", "corners"]);

    // It crosses itself, and then turns straight back.
    let knot = [(-40., 0., 0.), (40., 3., 0.), (0., 6., 40.), (0., 9., -40.), (0., 9., 0.)].map(Vec3::from);
    rig.insert(road, Road::through(knot));
    rig.frames(2);
    assert!(ground(&mut rig, terrain).0.heights.iter().all(|height| height.abs() < 12.0) && log::take().is_empty());
}
