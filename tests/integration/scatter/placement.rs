//! What stands where, on a server.

use bevy::{math::DVec2, prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    scatter::{Grass, Scatter, ScatterError, ScatterInstance, ScatterModel, ScatterPlugin, ScatterStatus},
    terrain::{Band, BrushEffect, LayerHeights, Pad, Road},
    water::{Lake, River, WaterQuery},
};

use super::{anonymous, flat, foot, kind, server, square};
use crate::{
    common::headless,
    materials::image_from,
    rig::{self, Rig, degrees, log, looking, pixels},
    terrain::hilly,
};

/// The least distance between two instances, over what their kinds' `spacings` ask.
fn tightest(instances: &[ScatterInstance], spacings: &[f32]) -> f32 {
    let mut sorted = instances.to_vec();
    sorted.sort_by(|a, b| foot(a).x.total_cmp(&foot(b).x));
    let ratios = sorted.iter().enumerate().flat_map(|(index, one)| {
        let near = sorted[index + 1..].iter().take_while(|other| foot(other).x - foot(one).x < 20.0);
        near.map(|other| foot(one).xz().distance(foot(other).xz()) / spacings[one.kind].midpoint(spacings[other.kind]))
    });
    ratios.fold(f32::INFINITY, f32::min)
}

#[test]
fn density_is_as_asked_and_none_is_nearer_than_its_spacing() {
    let mut rig = server();
    let terrain = rig.spawn(flat(8000.0));
    for (density, spacing, clumping) in
        [(0.04, 4.0, 0.0), (0.01, 4.0, 1.0), (2.0, 0.0, 0.0), (3e-4, 0.5, 0.6), (0.1, 2.0, 1.0)]
    {
        let half = (8000.0_f32 / density).sqrt() / 2.0;
        let kind = kind("A", density, spacing).with_clumping(clumping).with_clump_size(half / 40.0).with_range(50.0);
        rig.insert(terrain, Scatter::new([kind]));
        rig.frames(2);
        let instances = rig.instances(square(half));
        let ratio = instances.len() as f32 / 8000.0;
        assert!((ratio - 1.0).abs() < 0.05, "{ratio} of a density of {density}");
        assert!(spacing == 0.0 || tightest(&instances, &[spacing]) >= 1.0);
    }

    let spacings = [9.0, 3.0, 1.0];
    rig.insert(
        terrain,
        Scatter::new([kind("A", 0.004, 9.0), kind("B", 0.05, 3.0), kind("C", 0.3, 1.0).with_range(50.0)]),
    );
    rig.frames(1);
    let whole = rig.instances(square(100.0));
    assert!((0..3).all(|kind| whole.iter().filter(|one| one.kind == kind).count() > 100));
    assert!(tightest(&whole, &spacings) >= 1.0 - 1e-5);

    let corners = pixels(uvec2(8, 8)).map(|at| 25.0 * at.as_vec2() - 100.0).collect::<Vec<_>>();
    let mut in_parts: Vec<_> =
        corners.iter().rev().flat_map(|&min| rig.instances(Rect { min, max: min + 25.0 })).collect();
    in_parts.sort_by_key(|one| (one.kind, one.id));
    in_parts.dedup();
    assert!(in_parts == whole, "each part has its share of the whole");
}

#[test]
fn none_breaks_a_rule() {
    let ours = (TerrainPlugin::default(), ScatterPlugin::default());
    let mut rig = Rig::server((headless::assets(), ImagePlugin::default(), ours));
    // The shore is the line x = -100.
    let ground = |x: f64, z: f64| 0.1 * (x + 100.0) + 8.0 * (x / 60.0).clamp(0.0, 1.0) * (z / 11.0).sin();
    let layers = [
        TerrainLayer::default().with_name("Mud"),
        TerrainLayer::default().with_name("Moss").with_heights(Band::between(5.0, 14.0, 2.0)),
    ];
    let layers = TerrainLayers::new(layers).with_heights(LayerHeights::Absolute);
    let terrain = rig.spawn((Terrain::from_fn(ground).with_size(Vec2::splat(300.0)).with_water_level(0.0), layers));
    let east_half = rig.add(image_from(uvec2(64, 1), TextureFormat::R8Unorm, |at| [255 * u8::from(at.x >= 32)]));
    rig.frames(1);

    type Rule = fn(&ScatterInstance, Vec3, f32) -> bool;
    let any = || kind("A", 0.1, 1.0).with_range(50.0);
    let cases: [(_, Rule); 10] = [
        (any(), |one, _, _| foot(one).x >= -100.0),
        (any().with_heights(Band::between(8.0, 12.0, 2.0)), |one, _, _| (7.0..13.0).contains(&foot(one).y)),
        (any().with_slopes(Band::above(20.0, 4.0)), |_, normal, _| degrees(normal, Vec3::Y) > 18.0),
        (any().with_slopes(Band::below(20.0, 4.0)), |_, normal, _| degrees(normal, Vec3::Y) < 22.0),
        (any().with_layers(["moss"]), |_, _, moss| moss >= 0.5),
        (any().with_water_distance(Band::between(10.0, 24.0, 2.0)), |one, _, _| (-91.0..-75.0).contains(&foot(one).x)),
        (any().with_water_distance(Band::above(30.0, 0.0)), |one, _, _| foot(one).x >= -70.0),
        (any().with_mask(east_half), |one, _, _| foot(one).x > -2.4),
        (any().with_mask_fn(|point| f32::from(point.length() < 40.0)), |one, _, _| foot(one).xz().length() < 40.0),
        (any().with_scale(2.0..=3.0).with_lean(10.0..=20.0).with_turn(0.0..=0.0), |one, _, _| {
            let lean = degrees(*one.transform.up(), Vec3::Y);
            (2.0..=3.0).contains(&one.transform.scale.x)
                && (9.99..20.01).contains(&lean)
                && one.transform.right().x > 0.9
        }),
    ];
    for (index, (kind, holds)) in cases.into_iter().enumerate() {
        rig.insert(terrain, Scatter::new([kind]));
        rig.frames(1);
        let instances = rig.instances(square(150.0));
        rig.query(|query| {
            let obeys = |one: &ScatterInstance| {
                let point = foot(one).xz();
                let on_ground = query.height(point).is_some_and(|height| (height - foot(one).y).abs() < 1e-4);
                on_ground && holds(one, query.normal(point).unwrap(), query.layer_weights(point).unwrap()[1])
            };
            assert_eq!(instances.iter().find(|one| !obeys(one)), None, "case {index}");
        });
        assert!(instances.len() > 150, "case {index} has {}", instances.len());
    }
}

#[test]
fn roads_pads_water_and_holes_clear_their_ground_and_give_it_back() {
    let mut rig = server();
    let bowl = |x: f64, z: f64| (0.2 * (x - 60.0).hypot(z - 60.0)).min(4.0);
    let terrain = rig.spawn((
        Terrain::from_fn(bowl).with_size(Vec2::splat(200.0)),
        Scatter::new([kind("A", 0.2, 1.0).with_range(50.0)]),
    ));
    rig.frames(2);
    let before = rig.instances(square(100.0));
    let parts = [
        rig.spawn(Road::through([vec3(-100.0, 4.0, 0.0), vec3(100.0, 4.0, 0.0)])),
        rig.spawn((Pad::default(), Transform::from_xyz(-50.0, 4.0, 50.0))),
        rig.spawn(River::through([vec3(-100.0, 3.5, -50.0), vec3(100.0, 3.0, -50.0)])),
        rig.spawn((Lake::default().with_height(3.0), Transform::from_xyz(60.0, 0.0, 60.0))),
    ];
    let undo = rig
        .editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, vec3(0.0, 4.0, 50.0), 8.0)))
        .unwrap();
    rig.settle();

    let is_taken = |point: Vec2| {
        point.y.abs() < 3.0
            || (point - vec2(-50.0, 50.0)).abs().max_element() < 6.0
            || ((point.y + 50.0).abs() < 3.5 && point.x.abs() < 95.0)
            || point.distance(vec2(60.0, 60.0)) < 14.5
            || point.distance(vec2(0.0, 50.0)) < 5.0
    };
    let during = rig.instances(square(100.0));
    assert!(before.iter().filter(|one| is_taken(foot(one).xz())).count() > 600);
    assert_eq!(during.iter().find(|one| is_taken(foot(one).xz())), None);
    assert!(during.len() * 10 > before.len() * 8, "all else stays");
    let feet: Vec<_> = during.iter().map(|one| foot(one).xz()).collect();
    let deepest = rig
        .run(move |water: WaterQuery| feet.iter().filter_map(|&foot| Some(water.at(foot)?.depth)).fold(0.0, f32::max));
    assert!(deepest < 0.2, "one stands in {deepest} of water");

    parts.into_iter().for_each(|part| _ = rig.world().despawn(part));
    rig.editor(|editor| editor.revert(terrain, &undo)).unwrap();
    rig.frames(2);
    assert!(rig.instances(square(100.0)) == before);
}

#[test]
fn a_server_has_a_clients_instances_to_the_bit_wherever_the_origin_is() {
    let far = DVec2::new(3_000_000.0, -7_000_000.0);
    let world = |origin: DVec2| {
        let mut scatter = Scatter::temperate();
        scatter.kinds.iter_mut().for_each(|kind| (kind.range, kind.impostor_distance) = (60.0, Some(60.0)));
        (Terrain::landscape(3).endless(300.0).with_origin(origin).without_water(), TerrainLayers::natural(), scatter)
    };
    let mut client = Rig::new();
    client.blind_camera(uvec2(64, 64), looking(Vec3::Y * 500.0, Vec3::ZERO));
    client.spawn(world(far));
    client.settle();
    let seen = anonymous(client.instances(square(400.0)));
    assert!(seen.len() > 500, "{}", seen.len());

    let mut rig = server();
    let terrain = rig.spawn(world(far));
    rig.frames(2);
    assert!(anonymous(rig.instances(square(400.0))) == seen);

    let shift = vec3(1024.0, 0.0, -512.0);
    rig.edit::<Terrain>(terrain).origin += shift.xz().as_dvec2();
    rig.frames(1);
    let mut shifted = anonymous(rig.instances(Rect::from_center_half_size(-shift.xz(), Vec2::splat(400.0))));
    shifted.iter_mut().for_each(|one| one.transform.translation += shift);
    assert!(shifted == seen);
}

#[test]
fn what_cannot_be_done_is_said_once_and_the_rest_grows() {
    let mut rig = Rig::alone();
    rig.camera(uvec2(32, 32), looking(vec3(0.0, 30.0, 30.0), Vec3::ZERO));
    let plain = |name: &str| kind(name, 0.02, 1.0).with_range(100.0).with_impostor_distance(100.0);
    let missing = plain("Oak").with_models(vec![ScatterModel::scene(rig.load("no such oak.glb#Scene0"))]);
    let terrain = rig.spawn((flat(1000.0), Scatter::new([missing, plain("Stone")])));
    rig.settle();
    let ours: Vec<_> = log::take()
        .into_iter()
        .filter(|line| line.contains("bevy_relief"))
        .filter(|line| line.contains("scatter"))
        .collect();
    assert!(matches!(&ours[..], [line] if line.contains("\"Oak\"") && line.contains("no such oak.glb")), "{ours:?}");
    assert!(rig.get::<ScatterStatus>(terrain).instances[1] > 500);

    let dense = |name: &str, density: f32| kind(name, density, 0.0).with_range(2000.0).with_impostor_distance(1.0);
    rig.insert(terrain, Scatter::new([dense("A", 0.3), dense("B", 0.1)]).with_budget_mib(2));
    rig.settle();
    log::expect_one(&["budget_mib", "thinned"]);
    let status = rig.get::<ScatterStatus>(terrain).clone();
    let [first, second] = status.instances[..] else { panic!() };
    assert!((30_000..=33_500).contains(&(first + second)), "2 MiB hold 32,768: {status:?}");
    assert!((first as f32 / second as f32 - 3.0).abs() < 0.15, "{status:?}");

    rig.insert(terrain, (flat(1000.0).endless(100.0), Scatter::new([plain("Stone")])));
    rig.frames(2);
    assert_eq!(rig.scatter(|editor| editor.query().within(square(1e7))), Err(ScatterError::TooLarge));
    assert_eq!(rig.instances(Rect { min: Vec2::NAN, max: Vec2::NAN }), []);
}

#[test]
fn no_number_does_harm() {
    let _turn = rig::alone();
    let mut rig = Rig::build(default(), (ReliefPlugins, avian3d::prelude::PhysicsPlugins::default()));
    rig.camera(uvec2(32, 32), looking(vec3(0.0, 9.0, 8.0), Vec3::ZERO));
    rig.spawn(bevy_relief::terrain::TerrainColliderFocus::new(2.0));
    let terrain = rig.spawn(hilly(40.0));
    for odd in [f32::NAN, f32::INFINITY, -1.0, 0.0, 1e-30, 1e30] {
        let band = Band::between(odd, odd, odd);
        let tame = || kind("A", 0.05, 1.0).with_collider(default()).with_impostor_distance(1e9);
        let trunk = bevy_relief::scatter::ScatterCollider::Trunk { radius: odd, height: odd };
        let kinds = [
            tame().with_density(odd),
            tame().with_spacing(odd).with_clumping(odd).with_clump_size(odd),
            tame().with_heights(band).with_slopes(band),
            tame().with_water_distance(band).with_mask_fn(move |_| odd),
            tame().with_scale(odd..=odd).with_turn(odd..=odd).with_lean(odd..=odd).with_align(odd).with_sway(odd),
            tame().with_range(odd).with_collider(trunk),
            tame().with_models(vec![ScatterModel::default().with_simpler(odd, default())]),
            tame().with_models(Vec::new()),
        ];
        let grass = Grass::default().with_density(odd).with_height(odd).with_width(odd).with_range(odd.min(5.0));
        rig.insert(terrain, Scatter::new(kinds).with_grass(grass).with_budget_mib(0));
        rig.world().resource_mut::<bevy_relief::scatter::Wind>().velocity = Vec2::splat(odd);
        rig.settle();
        assert!(rig.instances(square(20.0)).iter().all(|one| one.transform.is_finite()), "{odd}");
    }
}
