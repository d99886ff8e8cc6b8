//! Rectangles of samples at any level, and values over them.

use std::ops::{Index, IndexMut};

use bevy::prelude::*;

/// Every point of a rectangle, edges included, row by row.
pub(crate) fn samples_of(rect: IRect) -> impl Iterator<Item = IVec2> + Clone {
    (rect.min.y..=rect.max.y).flat_map(move |z| (rect.min.x..=rect.max.x).map(move |x| ivec2(x, z)))
}

/// How many those are. It saturates, since a browser's `usize` has 32 bits.
pub(crate) fn count_of(rect: IRect) -> usize {
    let sides = (rect.size() + 1).as_usizevec2();
    sides.x.saturating_mul(sides.y)
}

/// Whether two rectangles, edges included, have a point in common.
#[inline]
pub(crate) fn touches(a: IRect, b: IRect) -> bool {
    a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y
}

/// The points that two rectangles have in common. Unlike `IRect::intersect`, it tells one point from none.
pub(crate) fn overlap(a: IRect, b: IRect) -> Option<IRect> {
    let common = IRect { min: a.min.max(b.min), max: a.max.min(b.max) };
    common.min.cmple(common.max).all().then_some(common)
}

/// A rectangle of every `2^level`-th sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    pub level: u32,
    /// Counted in steps of `2^level` cells. It may pass the terrain's edge.
    pub points: IRect,
}

impl Lattice {
    pub fn new(level: u32, points: IRect) -> Self {
        Self { level, points }
    }

    /// The smallest that reaches every edge of `samples`.
    pub fn around(level: u32, samples: IRect) -> Self {
        Self::new(level, IRect { min: samples.min >> level, max: -(-samples.max >> level) })
    }

    /// Its part that lies within `samples`.
    pub fn within(self, samples: IRect) -> Option<Self> {
        let inside = IRect { min: -(-samples.min >> self.level), max: samples.max >> self.level };
        Some(Self::new(self.level, overlap(self.points, inside)?))
    }

    pub fn inflate(self, points: i32) -> Self {
        Self::new(self.level, self.points.inflate(points))
    }

    /// From its first sample to its last.
    pub fn samples(self) -> IRect {
        IRect { min: self.points.min << self.level, max: self.points.max << self.level }
    }

    pub fn len(self) -> usize {
        count_of(self.points)
    }
}

/// A value for each point of a [`Lattice`].
#[derive(Clone, PartialEq)]
pub(crate) struct Raster<T> {
    pub lattice: Lattice,
    /// Row by row.
    pub values: Vec<T>,
}

impl<T> Raster<T> {
    pub fn filled(lattice: Lattice, value: T) -> Self
    where
        T: Clone,
    {
        Self { lattice, values: vec![value; lattice.len()] }
    }

    pub fn from_fn(lattice: Lattice, mut value: impl FnMut(IVec2) -> T) -> Self {
        let IRect { min, max } = lattice.points;
        let mut values = Vec::with_capacity(lattice.len());
        for z in min.y..max.y + 1 {
            for x in min.x..max.x + 1 {
                values.push(value(ivec2(x, z)));
            }
        }
        Self { lattice, values }
    }

    /// Changes each value within `points`, which must be among its own.
    #[inline]
    pub fn update(&mut self, points: IRect, mut change: impl FnMut(IVec2, &mut T)) {
        for z in points.min.y..points.max.y + 1 {
            let first = self.index_of(ivec2(points.min.x, z));
            for x in points.min.x..points.max.x + 1 {
                change(ivec2(x, z), &mut self.values[first + (x - points.min.x) as usize]);
            }
        }
    }

    /// The values of row `z`, from one x to another, both included.
    #[inline]
    pub fn row(&self, z: i32, first: i32, last: i32) -> &[T] {
        &self.values[self.index_of(ivec2(first, z))..=self.index_of(ivec2(last, z))]
    }

    #[inline]
    pub fn row_mut(&mut self, z: i32, first: i32, last: i32) -> &mut [T] {
        let indices = self.index_of(ivec2(first, z))..=self.index_of(ivec2(last, z));
        &mut self.values[indices]
    }

    #[inline]
    fn index_of(&self, point: IVec2) -> usize {
        let IRect { min, max } = self.lattice.points;
        (point.y - min.y) as usize * (max.x - min.x + 1) as usize + (point.x - min.x) as usize
    }
}

impl<T> Index<IVec2> for Raster<T> {
    type Output = T;

    #[inline]
    fn index(&self, point: IVec2) -> &T {
        &self.values[self.index_of(point)]
    }
}

impl<T> IndexMut<IVec2> for Raster<T> {
    #[inline]
    fn index_mut(&mut self, point: IVec2) -> &mut T {
        let index = self.index_of(point);
        &mut self.values[index]
    }
}
