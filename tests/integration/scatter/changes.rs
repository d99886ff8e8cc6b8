//! Felling, planting and painting; colliders; levels.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    scatter::{
        Plant, Scatter, ScatterBrush, ScatterEdits, ScatterError, ScatterInstance, ScatterKind, ScatterModel,
        ScatterStatus,
    },
    terrain::{Band, TerrainLevel, TerrainSaved, save_level},
};

use super::{anonymous, flat, foot, kind, server, square};
use crate::rig::Rig;

/// The conifer nearest to the middle, alone in a clearing.
fn lone_tree(rig: &mut Rig) -> ScatterInstance {
    let conifers = ScatterKind::from_plant("Conifer", Plant::Conifer, 1).with_spacing(20.0).with_density(0.001);
    rig.spawn((flat(4000.0), Scatter::new([conifers.with_scale(1.0..=1.0).with_lean(0.0..=0.0)])));
    rig.frames(2);
    rig.instances(square(100.0)).into_iter().min_by(|a, b| foot(a).length().total_cmp(&foot(b).length())).unwrap()
}

/// Walks a capsule along +x at a point, from 3 before it, for 2 seconds. Returns how far past it that ends.
fn walk_at(rig: &mut Rig, point: Vec3) -> f32 {
    let locks = LockedAxes::ROTATION_LOCKED.lock_translation_y().lock_translation_z();
    let start = Transform::from_translation(point + vec3(-3.0, 0.95, 0.0));
    let walker = rig.spawn((RigidBody::Dynamic, Collider::capsule(0.4, 1.0), locks, Friction::ZERO, start));
    for _ in 0..128 {
        rig.edit::<LinearVelocity>(walker).x = 3.0;
        rig.frames(1);
    }
    let reached = rig.get::<Position>(walker).x - point.x;
    rig.world().despawn(walker);
    reached
}

#[test]
fn a_capsule_is_stopped_by_a_trunk_and_a_rock_and_passes_where_one_is_felled() {
    let mut rig = server();
    let tree = lone_tree(&mut rig);
    let stop = walk_at(&mut rig, foot(&tree));
    assert!((stop + 0.66).abs() < 0.03, "the radii add up to 0.66, and it stops at {stop}");

    // A body that stays keeps its neighbours' colliders, and they follow the edits.
    let bystander = rig.spawn((RigidBody::Kinematic, Transform::from_translation(foot(&tree) + 2.0 * Vec3::Z)));
    let is_solid = |rig: &mut Rig| {
        rig.frames(3);
        rig.run(move |solids: Query<&ScatterInstance, With<Collider>>| solids.iter().any(|one| *one == tree))
    };
    assert!(is_solid(&mut rig));
    rig.scatter(|editor| editor.remove(tree.terrain, tree.id)).unwrap();
    assert!(!is_solid(&mut rig) && walk_at(&mut rig, foot(&tree)) > 2.0);

    for x in [1500.0, foot(&tree).x] {
        rig.edit::<Transform>(bystander).translation.x = x;
        assert!(!is_solid(&mut rig));
        assert!(rig.run(|solids: Query<&ScatterInstance>| solids.count()) < 12, "only those near a body are solid");
    }
    rig.scatter(|editor| editor.restore(tree.terrain, tree.id)).unwrap();
    assert!(is_solid(&mut rig));

    rig.insert(tree.terrain, Scatter::new([ScatterKind::from_plant("Rock", Plant::Rock, 1).with_heights(Band::NONE)]));
    rig.frames(1);
    rig.scatter(|editor| {
        editor.add(tree.terrain, 0, 0, Transform::from_xyz(50.0, 0.0, 0.0).with_scale(Vec3::splat(1.8)))
    })
    .unwrap();
    let stop = walk_at(&mut rig, vec3(50.0, 0.0, 0.0));
    assert!((-3.0..-1.2).contains(&stop), "{stop}");
}

#[test]
fn paint_adds_and_takes_away_and_an_added_instance_stands_as_it_was_put() {
    let mut rig = server();
    let kinds = [kind("Painted", 0.1, 1.0).with_heights(Band::NONE), kind("Everywhere", 0.1, 0.1)];
    let place =
        Transform::from_xyz(7.0, 3.0, -9.0).with_rotation(Quat::from_rotation_y(0.7)).with_scale(Vec3::splat(2.0));
    let terrain = rig.spawn((flat(400.0), Scatter::new(kinds.map(|kind| kind.with_range(50.0))), place));
    rig.frames(2);
    let untouched = rig.instances(square(200.0));
    // A square unit of the terrain's is four of the world's.
    let densities = |rig: &mut Rig| {
        let within: Vec<_> =
            rig.instances(square(140.0)).into_iter().filter(|one| foot(one).xz().length() < 140.0).collect();
        [0, 1].map(|kind| {
            within.iter().filter(|one| one.kind == kind).count() as f32 / (std::f32::consts::PI * 70.0 * 70.0)
        })
    };
    let brush = ScatterBrush::grow(Vec3::ZERO, 150.0);
    rig.scatter(|editor| editor.paint(terrain, 0, &brush).and(editor.paint(terrain, 1, &brush.with_goal(-1.0))))
        .unwrap();
    let [painted, erased] = densities(&mut rig);
    assert!((painted - 0.1).abs() < 0.007 && erased == 0.0, "{painted} {erased}");
    assert!(rig.instances(square(200.0)).iter().all(|one| one.kind == 1 || foot(one).xz().length() < 156.0));

    let weak = brush.with_goal(0.0).with_strength(0.001);
    rig.scatter(|editor| (0..2 * 127).try_for_each(|dab| editor.paint(terrain, dab % 2, &weak))).unwrap();
    assert!(
        rig.get::<ScatterEdits>(terrain).is_empty() && rig.instances(square(200.0)) == untouched,
        "weak dabs add up"
    );

    let wanted =
        Transform::from_xyz(20.0, 99.0, 30.0).with_rotation(Quat::from_rotation_x(0.3)).with_scale(Vec3::splat(5.0));
    let id = rig.scatter(|editor| editor.add(terrain, 0, 0, wanted)).unwrap();
    let added = rig.scatter(|editor| editor.query().get(terrain, id)).unwrap().transform;
    assert!(
        added.to_matrix().abs_diff_eq(wanted.with_translation(vec3(20.0, 3.0, 30.0)).to_matrix(), 2e-3),
        "{added:?}"
    );
    rig.scatter(|editor| {
        editor.remove(terrain, id).unwrap();
        assert_eq!(editor.query().get(terrain, id), None);
        assert_eq!(editor.add(terrain, 2, 0, wanted), Err(ScatterError::NoSuchKind(2)));
        assert_eq!(editor.add(terrain, 0, 0, Transform::from_xyz(9e3, 0.0, 0.0)), Err(ScatterError::NoGround));
        assert!(matches!(editor.paint(terrain, 0, &ScatterBrush::grow(Vec3::NAN, 1.0)), Err(ScatterError::Invalid(_))));
    });
}

fn west_of_zero() -> ScatterKind {
    kind("Masked", 0.01, 1.0).with_mask_fn(|point| f32::from(point.x < 0.0))
}

/// A wood in which one tree is felled, one planted, and a glade erased.
fn edited_wood(rig: &mut Rig) -> Entity {
    let scatter = Scatter::temperate().with_seed(5).with_kind(west_of_zero());
    let ground = Terrain::landscape(0).with_origin([-1500.0, 2380.0].into());
    let terrain = rig.spawn((ground, TerrainLayers::natural(), scatter));
    rig.frames(2);
    let felled = rig.instances(square(100.0))[0].id;
    rig.scatter(|editor| {
        editor.remove(terrain, felled).unwrap();
        editor.add(terrain, 1, 2, Transform::from_xyz(3.0, 0.0, 4.0)).unwrap();
        editor.paint(terrain, 0, &ScatterBrush::clear(vec3(40.0, 0.0, 0.0), 30.0).with_hardness(0.3)).unwrap();
        assert_eq!(editor.query().get(terrain, felled), None);
    });
    terrain
}

#[test]
fn a_level_keeps_the_kinds_and_the_changes_and_takes_closures_from_the_game() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wood.level");
    let mut rig = server();
    let terrain = edited_wood(&mut rig);
    let expected = anonymous(rig.instances(square(100.0)));
    rig.world().commands().entity(terrain).queue(save_level(&path));
    rig.until(|rig| rig.messages::<TerrainSaved>().pop().map(|saved| saved.result.unwrap()).is_some());

    for file in [path, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/scatter_1.level").into()] {
        let mut other = server();
        let level = TerrainLevel(other.load(file));
        let terrain = other.spawn((level, Scatter::new([west_of_zero()])));
        other.until(|rig| rig.status(terrain).is_loaded());
        other.settle();
        assert_eq!(other.get::<ScatterStatus>(terrain).problems().next(), None);
        assert!(anonymous(other.instances(square(100.0))) == expected);
    }
    assert!((0..5).all(|kind| expected.iter().any(|one| one.kind == kind)));
}

#[test]
fn a_server_opens_a_level_whose_models_are_files_that_it_cannot_load() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wood.level");
    let _turn = crate::rig::alone();
    let mut client = Rig::build(default(), ReliefPlugins);
    let scene = ScatterModel::scene(client.load("oak.glb#Scene0"));
    let mesh = ScatterModel::mesh::<StandardMaterial>(
        client.load("oak.glb#Mesh0/Primitive0"),
        client.load("oak.glb#Material0/std"),
    );
    let in_code = super::block(&mut client, Vec3::ONE, 0.0);
    let scatter = Scatter::new([kind("Oak", 0.01, 2.0).with_models(vec![scene, mesh, in_code])]);
    let terrain = client.spawn((Terrain::landscape(0).without_water().with_size(Vec2::splat(200.0)), scatter));
    client.frames(2);
    client.world().commands().entity(terrain).queue(save_level(&path));
    client.until(|rig| rig.messages::<TerrainSaved>().pop().map(|saved| saved.result.unwrap()).is_some());

    let mut rig = server();
    let level = TerrainLevel(rig.load(path));
    let opened = rig.spawn(level);
    rig.until(|rig| rig.status(opened).is_loaded() || rig.status(opened).error().is_some());
    rig.frames(1);
    assert_eq!(rig.status(opened).error(), None);
    let expected = anonymous(client.instances(square(100.0)));
    assert!(expected.len() > 300 && anonymous(rig.instances(square(100.0))) == expected);
}
