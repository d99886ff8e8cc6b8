//! Dragged brushes, and undo by the stroke.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, BrushStroke, HeightGrid, TerrainHistory},
};

use super::hilly;
use crate::rig::{Rig, mean_and_worst, signed};

const WHOLE: Rect = Rect { min: Vec2::splat(-96.0), max: Vec2::splat(96.0) };

pub fn server(source: Terrain) -> (Rig, Entity) {
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain = rig.spawn(source);
    rig.frames(1);
    (rig, terrain)
}

/// A brush of any kind, somewhere on a terrain 192 wide.
pub fn any_brush(random: &mut fastrand::Rng) -> Brush {
    let mut point = || vec3(signed(random), signed(random), signed(random)) * vec3(100.0, 20.0, 100.0);
    let (center, to) = (point(), point());
    let heightmap = Heightmap::new(uvec2(3, 2), (0..6).map(|_| random.f32()).collect()).unwrap();
    let effects = [
        BrushEffect::Raise(3.0 * signed(random)),
        BrushEffect::Flatten,
        BrushEffect::Smooth,
        BrushEffect::Stamp { heightmap, scale: 3.0, angle: 4.0 * signed(random) },
        BrushEffect::Paint(random.usize(..4)),
        BrushEffect::Paint(random.usize(..4)),
        BrushEffect::ErasePaint,
        BrushEffect::CutHole,
        BrushEffect::FillHole,
        BrushEffect::Ramp { to },
        BrushEffect::Roughen { height: 2.0, size: 9.0, seed: random.u32(..) },
        BrushEffect::Erase,
        BrushEffect::Tint(LinearRgba::new(random.f32(), random.f32(), random.f32(), random.f32())),
    ];
    let brush = Brush::new(random.choice(effects).unwrap(), center, 2.0 + 20.0 * random.f32());
    brush.with_hardness(random.f32()).with_strength(random.f32())
}

/// Every bit of the edits.
pub fn bits(rig: &mut Rig, terrain: Entity) -> Vec<u8> {
    rig.editor(|editor| editor.to_bytes(terrain)).unwrap()
}

fn grid(rig: &mut Rig, terrain: Entity) -> HeightGrid {
    rig.query(|query| query.height_grid(terrain, WHOLE)).unwrap()
}

/// Drags a brush at an even speed.
fn drag(rig: &mut Rig, terrain: Entity, brush: &Brush, by: Vec3, frames: u32, seconds: f32) -> TerrainHistory {
    let mut history = TerrainHistory::default();
    drag_within(&mut history, rig, terrain, brush, by, frames, seconds);
    history
}

fn drag_within(
    history: &mut TerrainHistory,
    rig: &mut Rig,
    terrain: Entity,
    brush: &Brush,
    by: Vec3,
    frames: u32,
    seconds: f32,
) {
    let mut stroke = BrushStroke::new(brush.clone());
    rig.editor(|editor| {
        for frame in 1..=frames {
            for dab in stroke.drag_to(brush.center + by * frame as f32 / frames as f32, seconds / frames as f32) {
                history.record(terrain, editor.apply(terrain, &dab).unwrap());
            }
        }
    });
    history.end_stroke();
}

#[test]
fn a_stroke_does_the_same_at_any_frame_rate() {
    for effect in [BrushEffect::Raise(2.0), BrushEffect::Flatten, BrushEffect::Smooth] {
        let brush = Brush::new(effect, vec3(-60.0, 15.0, -10.0), 9.0).with_strength(0.7);
        let [untouched, slow, others @ ..] = [0, 12, 30, 144, 1000].map(|frames| {
            let (mut rig, terrain) = server(hilly(192.0));
            drag(&mut rig, terrain, &brush, vec3(110.0, 0.0, 30.0), frames, 1.0);
            grid(&mut rig, terrain).heights
        });
        let difference = |other: &Vec<f32>| mean_and_worst(slow.iter().zip(other).map(|(a, b)| (a - b).abs())).1;
        assert!(difference(&untouched) > 0.005, "{brush:?}");
        assert!(others.iter().all(|other| difference(other) < 0.01 * difference(&untouched)), "{brush:?}");
    }
}

#[test]
fn a_fast_stroke_leaves_no_gap_and_a_weak_one_adds_up() {
    let (mut rig, terrain) = server(Terrain::from_fn(|_, _| 0.0).with_size(WHOLE.size()));
    drag(&mut rig, terrain, &Brush::raise(vec3(-80.0, 0.0, 0.0), 4.0, 100.0), 160.0 * Vec3::X, 1, 1.0 / 60.0);
    let ridge = rig.query(|query| (-70..70).map(|x| query.height(vec2(x as f32, 0.0)).unwrap()).collect::<Vec<_>>());
    let (mean, highest) = mean_and_worst(ridge);
    // A sixtieth of a second is a twelfth of a dab. Its profile has the area of 1.25 radii, spread over 160.
    assert!((mean / (100.0 / 12.0 * 5.0 / 160.0) - 1.0).abs() < 0.03 && highest < 1.02 * mean, "{mean}, {highest}");

    let weak = Brush::raise(vec3(0.0, 0.0, 50.0), 4.0, 1.0).with_strength(0.002);
    drag(&mut rig, terrain, &weak, Vec3::ZERO, 2400, 10.0);
    assert!((rig.query(|query| query.height(vec2(0.0, 50.0))).unwrap() - 0.1).abs() < 1e-3);
}

#[test]
fn undoing_500_mixed_strokes_restores_every_bit_and_so_does_redoing_them() {
    let (mut rig, terrain) = server(hilly(192.0));
    let mut history = TerrainHistory::default();
    let mut random = fastrand::Rng::with_seed(5);
    let mut states = Vec::new();
    for stroke in 0..500 {
        states.extend((stroke % 25 == 0).then(|| bits(&mut rig, terrain)));
        let mut brush = any_brush(&mut random);
        brush.center *= 0.8;
        let by = vec3(signed(&mut random), 0.0, signed(&mut random)) * 10.0;
        drag_within(&mut history, &mut rig, terrain, &brush, by, 2, 0.05);
    }
    states.push(bits(&mut rig, terrain));
    assert!(states.windows(2).all(|pair| pair[0] != pair[1]));

    for state in states.iter().rev().skip(1) {
        assert!(rig.editor(|editor| (0..25).all(|_| history.undo(editor).unwrap())));
        assert!(bits(&mut rig, terrain) == *state);
    }
    assert!(!history.can_undo() && !rig.editor(|editor| history.undo(editor)).unwrap());
    for state in &states[1..] {
        assert!(rig.editor(|editor| (0..25).all(|_| history.redo(editor).unwrap())));
        assert!(bits(&mut rig, terrain) == *state);
    }
    assert!(!history.can_redo());
}

#[test]
fn what_the_game_does_beside_a_stroke_outlives_its_undo() {
    let crater = Brush::lower(vec3(22.0, 0.0, 6.0), 3.0, 2.0);
    let (mut only_crater, other) = server(hilly(192.0));
    only_crater.editor(|editor| editor.apply(other, &crater)).unwrap();

    // The stroke goes round the crater, within the same block of samples.
    let (mut rig, terrain) = server(hilly(192.0));
    let mut history = TerrainHistory::default();
    rig.editor(|editor| {
        history.record(terrain, editor.apply(terrain, &Brush::raise(vec3(6.0, 0.0, 6.0), 4.0, 1.0)).unwrap());
        editor.apply(terrain, &crater).unwrap();
        history.record(terrain, editor.apply(terrain, &Brush::raise(vec3(22.0, 0.0, 22.0), 4.0, 1.0)).unwrap());
        assert!(history.undo(editor).unwrap() && !history.can_undo());
    });
    assert!(bits(&mut rig, terrain) == bits(&mut only_crater, other));

    rig.world().despawn(terrain);
    assert!(!rig.editor(|editor| history.redo(editor)).unwrap());
}

#[test]
fn a_long_stroke_keeps_only_its_start_and_old_strokes_give_way_to_the_budget() {
    let (mut rig, terrain) = server(hilly(192.0));
    let brush = Brush::raise(Vec3::ZERO, 90.0, 1.0);
    rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
    let [short, long] =
        [0.02, 0.5].map(|seconds| drag(&mut rig, terrain, &brush, Vec3::ZERO, 1, seconds).memory_bytes());
    assert!(short == long && (100_000..200_000).contains(&short), "{short} and {long} bytes");

    let mut history = TerrainHistory::default().with_budget_mib(1);
    for _ in 0..20 {
        drag_within(&mut history, &mut rig, terrain, &brush, Vec3::ZERO, 1, 0.02);
    }
    assert!(history.memory_bytes() <= 1 << 20);
    let undone = rig.editor(|editor| (0..).take_while(|_| history.undo(editor).unwrap()).count());
    assert_eq!(undone as u64, (1 << 20) / short);
}
