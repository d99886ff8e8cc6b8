//! A game's own modifiers, and the messages that tell of changes.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bevy::{math::dvec2, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, ModifierArea, RegisterTerrainModifier, TerrainChanged, TerrainChannels, TerrainModifier},
};

use super::{hills, hilly};
use crate::rig::{self, Rig, log};

fn square(half_side: f32) -> Rect {
    Rect { min: Vec2::splat(-half_side), max: Vec2::splat(half_side) }
}

/// A bowl with rock on its floor.
#[derive(Component, Clone)]
pub struct Crater {
    pub radius: f32,
    pub depth: f32,
}

impl TerrainModifier for Crater {
    fn bounds(&self) -> Rect {
        square(self.radius)
    }

    fn modify(&self, area: &mut ModifierArea) {
        for sample in area.samples() {
            let bowl = (1.0 - (sample.position() / self.radius).length_squared()).max(0.0);
            sample.height -= self.depth * bowl;
            sample.paint(2, bowl);
        }
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::HEIGHTS | TerrainChannels::PAINT
    }
}

/// Levels a square at its entity's height.
#[derive(Component, Clone)]
pub struct Pad(pub f32, pub i32);

impl TerrainModifier for Pad {
    fn bounds(&self) -> Rect {
        square(self.0)
    }

    fn modify(&self, area: &mut ModifierArea) {
        area.samples().for_each(|sample| sample.height = 0.0);
    }

    fn order(&self) -> i32 {
        self.1
    }
}

/// A round hole.
#[derive(Component, Clone)]
pub struct Shaft(pub f32);

impl TerrainModifier for Shaft {
    fn bounds(&self) -> Rect {
        square(self.0)
    }

    fn modify(&self, area: &mut ModifierArea) {
        area.samples().for_each(|sample| sample.hole |= sample.position().length() < self.0);
    }
}

/// A rectangle of layer 1. It writes heights too, which must be ignored.
#[derive(Component, Clone)]
pub struct Stripe(pub Vec2);

impl TerrainModifier for Stripe {
    fn bounds(&self) -> Rect {
        Rect::from_center_size(Vec2::ZERO, self.0)
    }

    fn modify(&self, area: &mut ModifierArea) {
        for sample in area.samples() {
            sample.paint(1, 1.0);
            sample.height = f32::NAN;
        }
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::PAINT
    }
}

/// Covers everything, and counts the samples that it is shown far from the origin.
#[derive(Component, Clone)]
struct Witness(Arc<AtomicUsize>);

impl TerrainModifier for Witness {
    fn bounds(&self) -> Rect {
        square(1e6)
    }

    fn modify(&self, area: &mut ModifierArea) {
        let reach = 150.0 + 5.0 * area.spacing();
        self.0
            .fetch_add(area.samples().filter(|sample| sample.position().abs().max_element() > reach).count(), Relaxed);
    }
}

pub fn modifier_plugin(app: &mut App) {
    app.register_terrain_modifier::<Crater>()
        .register_terrain_modifier::<Pad>()
        .register_terrain_modifier::<Shaft>()
        .register_terrain_modifier::<Stripe>()
        .register_terrain_modifier::<Witness>();
}

fn server() -> Rig {
    Rig::server((AssetPlugin::default(), TerrainPlugin::default(), modifier_plugin))
}

#[track_caller]
fn assert_height(rig: &mut Rig, x: f32, z: f32, expected: f64) {
    rig.frames(1);
    let found = rig.query(|terrain| terrain.height(vec2(x, z))).unwrap();
    assert!((f64::from(found) - expected).abs() < 1e-4, "{found} at {x}, {z}, and not {expected}");
}

#[test]
fn a_modifier_follows_its_transform_lies_under_edits_and_leaves_no_trace() {
    let mut rig = server();
    let terrain = rig.spawn((hilly(256.0), Transform::from_xyz(1000.0, 50.0, 0.0)));
    rig.frames(1);
    let all = |rig: &mut Rig| rig.query(|query| query.height_grid(terrain, square(128.0))).unwrap();
    let untouched = all(&mut rig);

    let turned =
        Transform::from_xyz(20.0, 0.0, -30.0).with_rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2));
    let crater =
        rig.spawn((Crater { radius: 10.0, depth: 4.0 }, turned.with_scale(vec3(2.0, 0.5, 1.0)), ChildOf(terrain)));
    // Its long axis now runs along z, and it is half as deep.
    assert_height(&mut rig, 1020.0, -20.0, 50.0 + hills(20.0, -20.0) - 1.5);
    assert_height(&mut rig, 1031.0, -30.0, 50.0 + hills(31.0, -30.0));
    assert_eq!(rig.query(|terrain| terrain.layer_weights(vec2(1020.0, -30.0))).unwrap()[2], 1.0);

    // One that is nobody's child works in the world, and lies over the earlier crater.
    let pad = rig.spawn((Pad(3.0, 0), Transform::from_xyz(1020.0, 57.0, -30.0)));
    assert_height(&mut rig, 1020.0, -30.0, 57.0);
    rig.insert(pad, Pad(3.0, -1));
    assert_height(&mut rig, 1020.0, -30.0, 55.0);
    let undo = rig.editor(|editor| editor.apply(terrain, &Brush::raise(vec3(1020.0, 0.0, -30.0), 2.0, 9.0))).unwrap();
    rig.edit::<Transform>(pad).translation.y = 60.0;
    assert_height(&mut rig, 1020.0, -30.0, 67.0);

    rig.editor(|editor| editor.revert(terrain, &undo)).unwrap();
    rig.world().despawn(crater);
    rig.world().entity_mut(pad).remove::<Pad>();
    rig.frames(1);
    assert!(all(&mut rig) == untouched);
}

#[test]
fn one_message_tells_of_every_cause_with_its_ground_and_channels() {
    let mut rig = server();
    let map =
        rig.add::<Heightmap>(Heightmap::new(UVec2::splat(2), vec![0.0; 4]).unwrap().with_cell_size(Vec2::splat(64.0)));
    let terrain = rig.spawn(hilly(2048.0));
    let changes = |rig: &mut Rig| {
        rig.frames(2);
        let mut found: Vec<_> =
            rig.messages::<TerrainChanged>().iter().map(|change| (change.rect, change.channels)).collect();
        found.sort_by(|a, b| a.0.min.x.total_cmp(&b.0.min.x));
        found
    };
    let around = |x: f32, reach: f32| Rect::from_center_half_size(vec2(x, 0.0), Vec2::splat(reach));
    assert_eq!(changes(&mut rig), [(square(1024.0), TerrainChannels::ALL)]);
    assert_eq!(changes(&mut rig), []);

    let stripe = rig.spawn((Stripe(Vec2::splat(10.0)), Transform::default(), ChildOf(terrain)));
    assert_eq!(changes(&mut rig), [(square(6.0), TerrainChannels::PAINT)]);
    rig.edit::<Transform>(stripe).translation.x = 500.0;
    assert_eq!(changes(&mut rig), [0.0, 500.0].map(|x| (around(x, 6.0), TerrainChannels::PAINT)));
    rig.edit::<Transform>(terrain).rotate_y(0.3);
    assert_eq!(changes(&mut rig), []);
    rig.insert(terrain, Transform::default());
    assert_eq!(changes(&mut rig), []);

    for x in [-400.0, 400.0] {
        rig.editor(|editor| editor.apply(terrain, &Brush::lower(vec3(x, 0.0, 0.0), 4.0, 1.0))).unwrap();
    }
    assert_eq!(changes(&mut rig), [-400.0, 400.0].map(|x| (around(x, 5.0), TerrainChannels::HEIGHTS)));
    // Loading changes only the blocks that differ, and not the 800 cells between them.
    let saved = rig.editor(|editor| editor.to_bytes(terrain)).unwrap();
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, vec3(16.0, 0.0, 16.0), 3.0))).unwrap();
    changes(&mut rig);
    rig.editor(|editor| editor.load_bytes(terrain, &saved)).unwrap();
    assert_eq!(changes(&mut rig), [(Rect::new(-1.0, -1.0, 32.0, 32.0), TerrainChannels::HOLES)]);
    rig.editor(|editor| editor.clear(terrain)).unwrap();
    assert!(changes(&mut rig).iter().all(|(rect, _)| rect.width() < 70.0));

    rig.insert(terrain, Terrain::from_heightmap(map.clone()));
    assert_eq!(changes(&mut rig), [(square(32.0), TerrainChannels::ALL)]);
    *rig.asset(&map) = Heightmap::new(UVec2::splat(2), vec![1.0; 4]).unwrap().with_cell_size(Vec2::splat(64.0));
    assert_eq!(changes(&mut rig), [(square(32.0), TerrainChannels::ALL)]);
    rig.edit::<Terrain>(terrain).origin = dvec2(8.0, 0.0);
    assert_eq!(changes(&mut rig), []);
}

#[test]
fn moving_a_modifier_bakes_only_its_own_ground_and_paint_cuts_nothing() {
    let mut rig = Rig::with((ReliefPlugins, modifier_plugin));
    let terrain = rig.spawn(hilly(4096.0));
    let far_samples = Arc::new(AtomicUsize::new(0));
    rig.spawn(Witness(far_samples.clone()));
    let crater = rig.spawn((Crater { radius: 20.0, depth: 5.0 }, Transform::default()));
    let stripe = rig.spawn((Stripe(Vec2::splat(30.0)), Transform::default()));
    rig.blind_camera(uvec2(320, 240), Transform::from_xyz(0.0, 30.0, 60.0));
    rig.settle();
    assert!(far_samples.swap(0, Relaxed) > 100_000);

    let before = rig.status(terrain).clone();
    rig.edit::<Transform>(stripe).translation.x = 40.0;
    rig.settle();
    assert!(rig.status(terrain).cuts == before.cuts && rig.status(terrain).uploaded_bytes > before.uploaded_bytes);
    rig.edit::<Transform>(crater).translation.z = -45.0;
    rig.settle();
    assert!(rig.status(terrain).cuts > before.cuts);
    assert!(rig.status(terrain).uploaded_bytes - before.uploaded_bytes < before.uploaded_bytes / 8);
    assert_eq!(far_samples.load(Relaxed), 0);
}

#[test]
fn a_bad_modifier_is_left_out_with_one_error_that_names_its_entity() {
    let turn = rig::alone();
    let mut rig = server().holding(turn);
    rig.spawn(hilly(64.0));
    let cases = [
        (5.0, f32::NAN, 1.0, "NaN"),
        (5.0, 1e12, 1.0, "1e9"),
        (f32::NAN, 1.0, 1.0, "bounds"),
        (-5.0, 1.0, 1.0, "bounds"),
        (5.0, 1.0, 0.0, "Transform"),
    ];
    for (radius, depth, scale, cause) in cases {
        let bad = rig.spawn((Crater { radius, depth }, Transform::from_scale(Vec3::splat(scale))));
        for step in 0..4 {
            rig.edit::<Transform>(bad).translation.x = step as f32;
            rig.edit::<Crater>(bad);
            assert_height(&mut rig, 2.0, 1.0, hills(2.0, 1.0));
            assert_height(&mut rig, 2.0, 1.0, hills(2.0, 1.0));
        }
        log::expect_one(&["Crater", &bad.to_string(), cause]);
        rig.insert(bad, (Crater { radius: 5.0, depth: 1.0 }, Transform::default()));
        assert_height(&mut rig, 0.0, 0.0, hills(0.0, 0.0) - 1.0);
        rig.world().despawn(bad);
    }
}
