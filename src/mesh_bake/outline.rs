//! Which points of a lattice a triangle covers.

use std::ops::Range;

use bevy::math::{DMat2, DVec3, I64Vec2};

/// A triangle with whole corners within ±2^30. A point on the edge between two belongs to exactly one.
pub(crate) struct Outline {
    corners: [I64Vec2; 3],
    weights_from_offset: DMat2,
}

impl Outline {
    /// Nothing if it has no area.
    pub fn new(corners @ [a, b, c]: [I64Vec2; 3]) -> Option<Self> {
        let edges = DMat2::from_cols((b - a).as_dvec2(), (c - a).as_dvec2());
        (edges.determinant() != 0.0).then(|| Self { corners, weights_from_offset: edges.inverse() })
    }

    pub fn rows(&self) -> Range<i64> {
        let [a, b, c] = self.corners;
        a.y.min(b.y).min(c.y)..a.y.max(b.y).max(c.y)
    }

    pub fn columns(&self, row: i64) -> Range<i64> {
        let [a, b, c] = self.corners;
        let (mut first, mut end) = (i64::MAX, i64::MIN);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let (from, to) = if from.y < to.y { (from, to) } else { (to, from) };
            if (from.y..to.y).contains(&row) {
                let crossing = from.x + divide_up((row - from.y) * (to.x - from.x), to.y - from.y);
                (first, end) = (first.min(crossing), end.max(crossing));
            }
        }
        if first < end { first..end } else { 0..0 }
    }

    /// Of the three corners.
    #[inline]
    pub fn weights(&self, point: I64Vec2) -> DVec3 {
        let later = self.weights_from_offset * (point - self.corners[0]).as_dvec2();
        DVec3::new(1.0 - later.x - later.y, later.x, later.y)
    }
}

pub(super) fn divide_up(value: i64, positive: i64) -> i64 {
    (value + positive - 1).div_euclid(positive)
}
