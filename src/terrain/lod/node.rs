//! Addresses in the quadtree.

use bevy::prelude::*;

/// The most segments along a side of a patch.
pub(crate) const PATCH_CELLS: i32 = 32;

/// A square of [`PATCH_CELLS`] segments a side, each `2^level` cells long.
///
/// Its tile has twice as many, so each quarter of the tile holds the vertices of one child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node {
    pub level: u32,
    x: i32,
    z: i32,
}

/// One word, since a frame looks thousands of nodes up.
impl std::hash::Hash for Node {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.level) ^ (self.x as u64) << 5 ^ (self.z as u64) << 34);
    }
}

impl Node {
    #[inline]
    pub fn new(level: u32, index: IVec2) -> Self {
        Self { level, x: index.x, z: index.y }
    }

    #[inline]
    pub fn samples(self) -> IRect {
        let side = PATCH_CELLS << self.level;
        IRect { min: ivec2(self.x * side, self.z * side), max: ivec2((self.x + 1) * side, (self.z + 1) * side) }
    }

    /// The node of `level` that holds this one.
    #[inline]
    pub fn ancestor(self, level: u32) -> Self {
        Self { level, x: self.x >> (level - self.level), z: self.z >> (level - self.level) }
    }

    #[inline]
    pub fn parent(self) -> Self {
        self.ancestor(self.level + 1)
    }

    /// Where it lies in its parent: 0 or 1 along x and z.
    #[inline]
    pub fn quarter(self) -> IVec2 {
        ivec2(self.x & 1, self.z & 1)
    }

    #[inline]
    pub fn children(self) -> [Self; 4] {
        let child = |x, z| Self { level: self.level - 1, x: 2 * self.x + x, z: 2 * self.z + z };
        [child(0, 0), child(1, 0), child(0, 1), child(1, 1)]
    }

    #[inline]
    fn step(self, x: i32, z: i32) -> Self {
        Self { level: self.level, x: self.x + x, z: self.z + z }
    }

    /// In the order of a patch's sides: west, east, north, south.
    #[cfg(test)]
    pub fn neighbours(self) -> [Self; 4] {
        [self.step(-1, 0), self.step(1, 0), self.step(0, -1), self.step(0, 1)]
    }

    /// The two neighbours that have another parent.
    #[inline]
    pub fn cousins(self) -> [Self; 2] {
        [self.step(2 * (self.x & 1) - 1, 0), self.step(0, 2 * (self.z & 1) - 1)]
    }
}
