//! Trees and bushes that branch: four orders of tapering limbs, with cards of leaves on the last.

use bevy::prelude::*;

use super::builder::{Builder, GOLDEN_ANGLE, Vertex};
use crate::scatter::dice::Dice;

pub(super) struct Habit {
    /// Of a limb of each order, from the trunk out.
    lengths: [f32; 4],
    /// How many limbs each of the first three orders bears.
    children: [u32; 3],
    trunk_radius: f32,
    /// Where the trunk's first limb is, as a part of its length.
    first_fork: f32,
    /// The least and greatest angle between a limb and its parent, in radians.
    spread: (f32, f32),
    cards_a_twig: u32,
    card_size: f32,
}

pub(super) const TREE: Habit = Habit {
    lengths: [7.4, 4.0, 2.3, 1.3],
    children: [9, 4, 3],
    trunk_radius: 0.34,
    first_fork: 0.55,
    spread: (0.7, 1.3),
    cards_a_twig: 4,
    card_size: 1.8,
};

pub(super) const BUSH: Habit = Habit {
    lengths: [0.25, 0.62, 0.38, 0.26],
    children: [9, 3, 2],
    trunk_radius: 0.035,
    first_fork: 0.1,
    spread: (0.6, 1.5),
    cards_a_twig: 3,
    card_size: 0.7,
};

const SEGMENTS: usize = 4;

struct Card {
    root: Vec3,
    along: Vec3,
    across: Vec3,
    /// The middle of the limb that bears its twig.
    bunch: Vec3,
    color: Vec3,
}

/// Both levels of detail are made from the same one.
#[derive(Default)]
struct Skeleton {
    /// Each with its order, and its points with their radii.
    limbs: Vec<(usize, Vec<(Vec3, f32)>)>,
    cards: Vec<Card>,
}

impl Skeleton {
    fn grow(
        &mut self,
        habit: &Habit,
        dice: &mut Dice,
        order: usize,
        (start, radius): (Vec3, f32),
        heading: Vec3,
        bunch: Vec3,
    ) {
        // Upright limbs are the shorter, which rounds the crown.
        let shortening = if order == 0 { 1.0 } else { 1.0 - 0.35 * heading.y.max(0.0).powi(3) };
        let length = habit.lengths[order] * shortening * dice.between(0.85, 1.15);
        let mut path = vec![(start, radius)];
        let mut direction = heading;
        for segment in 1..=SEGMENTS {
            // It wanders, and turns toward the light.
            direction = (direction + if order == 0 { 0.09 } else { 0.24 } * dice.offset() + 0.1 * Vec3::Y).normalize();
            let thinning = 1.0 - 0.62 * segment as f32 / SEGMENTS as f32;
            path.push((path[segment - 1].0 + direction * length / SEGMENTS as f32, radius * thinning));
        }
        let at = |part: f32| {
            let segment = ((part * SEGMENTS as f32) as usize).min(SEGMENTS - 1);
            let ((from, from_radius), (to, to_radius)) = (path[segment], path[segment + 1]);
            let within = part * SEGMENTS as f32 - segment as f32;
            (from.lerp(to, within), from_radius.lerp(to_radius, within))
        };

        if let Some(&children) = habit.children.get(order) {
            let first = if order == 0 { habit.first_fork } else { 0.35 };
            let turn = dice.between(0.0, 7.0);
            for child in 0..children {
                let part = child as f32 / (children - 1) as f32;
                // The lowest limbs spread the widest, and the last carries on as the leader.
                let angle = if child == children - 1 { 0.2 } else { habit.spread.1.lerp(habit.spread.0, part) };
                let axis = Quat::from_axis_angle(direction, turn + child as f32 * GOLDEN_ANGLE)
                    * direction.any_orthonormal_vector();
                let (fork, fork_radius) = at(first.lerp(1.0, part));
                let child_radius = fork_radius * if child == children - 1 { 1.0 } else { 0.62 };
                self.grow(
                    habit,
                    dice,
                    order + 1,
                    (fork, child_radius),
                    Quat::from_axis_angle(axis, angle) * direction,
                    at(0.6).0,
                );
            }
        } else {
            let color = vec3(dice.between(0.8, 1.25), dice.between(0.85, 1.12), 1.0);
            for card in 0..habit.cards_a_twig {
                let along = (0.5 * direction + dice.offset() * vec3(1.0, 0.6, 1.0)).normalize();
                let across = along.cross(Vec3::Y + 1.1 * dice.offset()).normalize_or(Vec3::X);
                let root = at((card + 1) as f32 / habit.cards_a_twig as f32).0;
                self.cards.push(Card { root, along, across, bunch, color });
            }
        }
        self.limbs.push((order, path));
    }
}

pub(super) fn meshes(habit: &Habit, dice: &mut Dice, is_simple: bool) -> Vec<Mesh> {
    let hue = vec3(dice.between(0.75, 1.3), dice.between(0.88, 1.08), dice.between(0.7, 1.2));
    let mut skeleton = Skeleton::default();
    skeleton.grow(habit, dice, 0, (Vec3::ZERO, habit.trunk_radius), Vec3::Y, Vec3::ZERO);

    let roots = || skeleton.cards.iter().map(|card| card.root);
    let (min, max) = (roots().fold(Vec3::MAX, Vec3::min), roots().fold(Vec3::MIN, Vec3::max));
    // From -1 to 1 across the crown.
    let in_crown = |point: Vec3| (point - min.midpoint(max)) / ((max - min) / 2.0);
    let daylight = |point: Vec3| (0.35 + 0.55 * in_crown(point).length() + 0.12 * in_crown(point).y).clamp(0.6, 1.1);

    let mut leaves = Builder::default();
    let (stride, size) = if is_simple { (2, 1.3 * habit.card_size) } else { (1, habit.card_size) };
    for card in skeleton.cards.iter().step_by(stride) {
        let middle = card.root + 0.35 * habit.card_size * card.along;
        let corners = [(0.0, 1.0), (1.0, 1.0), (0.0, 0.0), (1.0, 0.0)].map(|(u, v)| {
            let position = middle + size * ((u - 0.5) * card.across + (0.5 - v) * card.along);
            // Out of the crown and out of its bunch, so that the tree is lit as a heap of billows.
            let outward = in_crown(position).normalize_or_zero() + 0.9 * (position - card.bunch).normalize_or_zero();
            let normal = (outward + 0.6 * Vec3::Y).normalize_or(Vec3::Y);
            Vertex { position, normal, uv: vec2(u, v), color: hue * card.color * daylight(position), ..default() }
        });
        leaves.sheet(2, corners);
    }

    let mut bark = Builder::default();
    let sides: &[usize] = if is_simple { &[5, 3] } else { &[10, 6, 4, 3] };
    for (order, mut path) in skeleton.limbs.iter().filter(|(order, _)| *order < sides.len()).cloned() {
        if is_simple || order > 1 {
            path = path.into_iter().step_by(if order == 3 { SEGMENTS } else { 2 }).collect();
        }
        if order == 0 {
            // It flares, and goes on into the ground for the sake of slopes.
            let radius = habit.trunk_radius;
            path[0] = (path[1].0.normalize() * 2.0 * radius, radius);
            path.splice(0..0, [(-2.5 * radius * Vec3::Y, 1.7 * radius), (0.3 * radius * Vec3::Y, 1.35 * radius)]);
        }
        bark.tube(&path, sides[order], |point| {
            Vec3::splat(1.0_f32.lerp(0.75, (point.y / min.y.max(0.1)).clamp(0.0, 1.0)))
        });
    }
    vec![bark.mesh(), leaves.mesh()]
}
