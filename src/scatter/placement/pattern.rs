//! The points at which a kind may grow, and the chance that goes with each.
//!
//! One tile of Poisson-disc points repeats over the plane. Its edges wrap, so no two points are too close
//! anywhere. Only the candidates repeat: which of them grow does not.

use std::sync::LazyLock;

use bevy::{
    math::{DVec2, I64Vec2},
    prelude::*,
};

use super::Point;
use crate::{
    scatter::dice::{Dice, value_noise},
    settings::smoothstep,
};

/// The least distance between the tile's points, in the whole numbers that it is measured in.
const GAP: i64 = 1024;
/// A bucket is two gaps wide.
const BUCKETS_A_SIDE: i64 = 32;
const TILE_SIDE: i64 = 2 * GAP * BUCKETS_A_SIDE;
/// Points for each square of the gap's side. Darts thrown at random can reach 0.696 at most.
const CROWDING: f64 = 0.65;
/// In units.
const WIDEST_GAP: f64 = 4096.0;

/// The points of each bucket, counted from its corner.
static TILE: LazyLock<Vec<Vec<I64Vec2>>> = LazyLock::new(throw_darts);

fn bucket_index(column: i64, row: i64) -> usize {
    ((row & (BUCKETS_A_SIDE - 1)) * BUCKETS_A_SIDE + (column & (BUCKETS_A_SIDE - 1))) as usize
}

fn throw_darts() -> Vec<Vec<I64Vec2>> {
    let mut buckets = vec![Vec::<I64Vec2>::new(); (BUCKETS_A_SIDE * BUCKETS_A_SIDE) as usize];
    let mut missing = (CROWDING * (TILE_SIDE / GAP).pow(2) as f64) as usize;
    let mut dice = Dice(0);
    while missing > 0 {
        let dart = I64Vec2::new(dice.below(TILE_SIDE), dice.below(TILE_SIDE));
        let first = (dart - GAP).div_euclid(I64Vec2::splat(2 * GAP));
        let is_clear = [(0, 0), (1, 0), (0, 1), (1, 1)].into_iter().all(|offset| {
            let bucket = first + I64Vec2::from(offset);
            let from_corner = dart - bucket * 2 * GAP;
            buckets[bucket_index(bucket.x, bucket.y)]
                .iter()
                .all(|&other| other.distance_squared(from_corner) >= GAP * GAP)
        });
        if is_clear {
            buckets[bucket_index(dart.x / (2 * GAP), dart.y / (2 * GAP))].push(dart % (2 * GAP));
            missing -= 1;
        }
    }
    buckets
}

/// The tile at one kind's scale.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Candidates {
    /// In a point's steps.
    gap: i64,
    /// So that kinds with the same gap do not ask for the same places.
    shift: I64Vec2,
}

impl Candidates {
    /// Candidates that are at least `spacing` apart. For a sparse kind the gap doubles as often as still leaves
    /// room for twice its `density`, so that few are looked at in vain.
    pub fn new(spacing: f64, density: f64, seed: u64) -> Self {
        // Rounding may bring two points nearer by under two steps.
        let mut candidates = Self { gap: (spacing * Point::STEPS_A_UNIT).ceil() as i64 + 2, shift: I64Vec2::ZERO };
        while candidates.density() / 4.0 >= 2.0 * density && (candidates.gap as f64) < WIDEST_GAP * Point::STEPS_A_UNIT
        {
            candidates.gap *= 2;
        }
        let mut dice = Dice(seed);
        let period = 2 * BUCKETS_A_SIDE * candidates.gap;
        Self { shift: I64Vec2::new(dice.below(period), dice.below(period)), ..candidates }
    }

    /// For each square unit.
    pub fn density(self) -> f64 {
        let gap = self.gap as f64 / Point::STEPS_A_UNIT;
        CROWDING / (gap * gap)
    }

    /// Those from `min` up to, and without, `end`.
    pub fn within(self, min: Point, end: Point) -> impl Iterator<Item = Point> {
        let side = 2 * self.gap;
        let first = (min.steps() - self.shift).div_euclid(I64Vec2::splat(side));
        let last = (end.steps() - self.shift).div_euclid(I64Vec2::splat(side));
        let buckets = (first.y..=last.y).flat_map(move |row| (first.x..=last.x).map(move |column| (column, row)));
        let points = buckets.flat_map(move |(column, row)| {
            TILE[bucket_index(column, row)].iter().map(move |point| Point {
                x: self.shift.x + column * side + point.x * self.gap / GAP,
                z: self.shift.y + row * side + point.y * self.gap / GAP,
            })
        });
        points.filter(move |point| (min.x..end.x).contains(&point.x) && (min.z..end.z).contains(&point.z))
    }
}

/// 1 in a clump and -1 between clumps, with as much of each. `place` counts in clumps.
pub(super) fn clump_at(seed: u64, place: DVec2) -> f32 {
    // The second octave is turned, which hides the lattice, and the third frays the edges.
    let turned = DVec2::new(place.x + place.y, place.y - place.x);
    let noise =
        value_noise(seed, place) + 0.6 * value_noise(!seed, 1.9 * turned) + 0.3 * value_noise(seed ^ 1, 7.3 * place);
    2.0 * smoothstep(-0.2, 0.2, noise) - 1.0
}
