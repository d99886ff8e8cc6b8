//! A spruce: a straight trunk, and a spiral of boughs that are each a roof of two cards.

use std::f32::consts::FRAC_PI_2;

use bevy::prelude::*;

use super::builder::{Builder, GOLDEN_ANGLE, Vertex};
use crate::scatter::dice::Dice;

const BOUGHS: u32 = 192;
const TRUNK_RADIUS: f32 = 0.26;

struct Bough {
    root: Vec3,
    /// Level, and away from the trunk.
    outward: Vec3,
    length: f32,
    /// In radians: how it rises from the trunk, and how far its two sides hang.
    pitch: f32,
    droop: f32,
    color: Vec3,
    /// Added to its normals, so that no two boughs catch the same light.
    tilt: Vec3,
}

pub(super) fn meshes(dice: &mut Dice, is_simple: bool) -> Vec<Mesh> {
    let height = dice.between(17.0, 21.0);
    let crown_start = height * dice.between(0.14, 0.24);
    let longest = height * dice.between(0.19, 0.23);
    let hue = vec3(dice.between(0.8, 1.25), dice.between(0.9, 1.1), dice.between(0.8, 1.15));

    let mut needles = Builder::default();
    for index in 0..BOUGHS {
        // Boughs crowd toward the top, where they are short.
        let up_crown = (index as f32 / BOUGHS as f32).powf(0.88);
        let tapering = (1.0 - up_crown).powf(0.9) * (0.7 + 3.0 * up_crown).min(1.0);
        let bough = Bough {
            root: Vec3::Y * crown_start.lerp(height - 0.6, up_crown),
            outward: Quat::from_rotation_y(index as f32 * GOLDEN_ANGLE + dice.between(-0.5, 0.5)) * Vec3::X,
            length: 0.45 + longest * tapering * dice.between(0.65, 1.15),
            pitch: (-0.5_f32).lerp(0.45, up_crown * up_crown) + dice.between(-0.15, 0.15),
            droop: dice.between(0.45, 0.85),
            color: hue * dice.between(0.75, 1.15) * 0.75_f32.lerp(1.1, up_crown),
            tilt: 0.25 * dice.offset(),
        };
        if !is_simple {
            bough.add_to(&mut needles, &[0.0, 0.55, 1.0], 1.0);
        } else if index % 3 != 0 {
            bough.add_to(&mut needles, &[0.0, 1.0], 1.4);
        }
    }
    for outward in [Vec3::X, Vec3::Z] {
        let root = Vec3::Y * (height - 1.3);
        let leader = Bough { root, outward, length: 1.6, pitch: FRAC_PI_2, droop: 0.0, color: hue, tilt: Vec3::Y };
        leader.add_to(&mut needles, &[0.0, 1.0], 0.5);
    }

    let mut bark = Builder::default();
    let rings: &[f32] =
        if is_simple { &[-0.8, 1.2, 0.9 * height] } else { &[-0.8, 0.1, 0.45, 1.2, 5.0, 0.95 * height] };
    let radius_at = |y: f32| TRUNK_RADIUS * ((1.0 - y / height) + 0.6 * (-2.5 * y.max(0.0)).exp());
    let path: Vec<_> = rings.iter().map(|&y| (Vec3::Y * y, radius_at(y))).collect();
    bark.tube(&path, if is_simple { 4 } else { 10 }, |point| {
        vec3(0.75, 0.68, 0.65) * 1.0_f32.lerp(0.5, (point.y / (crown_start + 2.0)).clamp(0.0, 1.0))
    });
    vec![bark.mesh(), needles.mesh()]
}

impl Bough {
    /// `stations` run from 0 at the trunk to 1 at the tip.
    fn add_to(&self, builder: &mut Builder, stations: &[f32], widening: f32) {
        let along = self.outward * self.pitch.cos() + Vec3::Y * self.pitch.sin();
        let side = Vec3::Y.cross(self.outward);
        let half_width = widening * (0.14 + 0.36 * self.length);
        let vertex = |station: f32, across: f32| {
            // It sags in the middle, and turns up at the tip.
            let spine = self.root + self.length * (station * along - 0.35 * station * (1.0 - station) * Vec3::Y);
            let wing = across * self.droop.cos() * side - across.abs() * self.droop.sin() * Vec3::Y;
            Vertex {
                position: spine + half_width * wing,
                // Out of the crown, so that the tree is lit as one shape and not as cards.
                normal: (0.8 * self.outward + 0.6 * Vec3::Y + 0.3 * across * side + self.tilt).normalize(),
                uv: vec2(0.5 + 0.5 * across, 1.0 - station),
                color: self.color * 0.45_f32.lerp(1.1, station) * (1.0 - 0.25 * across.abs()),
                ..default()
            }
        };
        builder.sheet(3, stations.iter().flat_map(|&station| [-1.0, 0.0, 1.0].map(|across| vertex(station, across))));
    }
}
