//! Rectangles of map space, which is too large for f32.

use bevy::{math::DVec2, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Area {
    pub min: DVec2,
    pub max: DVec2,
}

impl Area {
    pub const ALL: Self = Self { min: DVec2::splat(-1e11), max: DVec2::splat(1e11) };

    /// The least that holds all the points.
    pub fn around(points: impl IntoIterator<Item = DVec2>) -> Self {
        let nothing = Self { min: DVec2::INFINITY, max: DVec2::NEG_INFINITY };
        points.into_iter().fold(nothing, |area, point| area.union(Self { min: point, max: point }))
    }

    /// One of the squares that tile the plane from its origin.
    pub fn square(index: IVec2, side: f64) -> Self {
        Self { min: index.as_dvec2() * side, max: (index.as_dvec2() + 1.0) * side }
    }

    /// Those that it touches. They end 2^30 from the origin.
    pub fn squares(self, side: f64) -> IRect {
        let index =
            |point: DVec2| (point / side).floor().as_ivec2().clamp(IVec2::splat(-1 << 30), IVec2::splat(1 << 30));
        IRect { min: index(self.min), max: index(self.max) }
    }

    pub fn inflate(self, margin: f64) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Nothing if they do not meet, or either is NaN.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let meet = self.min.cmple(other.max) & other.min.cmple(self.max) & self.min.cmple(self.max);
        meet.all().then(|| Self { min: self.min.max(other.min), max: self.max.min(other.max) })
    }

    pub fn size(self) -> DVec2 {
        self.max - self.min
    }

    pub fn distance_to(self, point: DVec2) -> f64 {
        point.max(self.min).min(self.max).distance(point)
    }
}
