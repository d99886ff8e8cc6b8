//! Addresses in the quadtree.

use bevy::prelude::*;

/// The most segments along a side of a patch.
pub(in crate::terrain) const PATCH_CELLS: i32 = 32;

/// A square of [`PATCH_CELLS`] segments a side, each `2^level` cells long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::terrain) struct Node {
    pub level: u32,
    x: i32,
    z: i32,
}

impl Node {
    /// West, east, north, south: the order of a patch's sides everywhere.
    const SIDES: [IVec2; 4] = [IVec2::NEG_X, IVec2::X, IVec2::NEG_Y, IVec2::Y];

    pub fn new(level: u32, index: IVec2) -> Self {
        Self { level, x: index.x, z: index.y }
    }

    fn index(self) -> IVec2 {
        ivec2(self.x, self.z)
    }

    pub fn samples(self) -> IRect {
        let side = PATCH_CELLS << self.level;
        IRect { min: self.index() * side, max: (self.index() + 1) * side }
    }

    pub fn parent(self) -> Self {
        Self::new(self.level + 1, self.index() >> 1)
    }

    pub fn children(self) -> [Self; 4] {
        [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|corner| Self::new(self.level - 1, self.index() * 2 + corner))
    }

    pub fn neighbours(self) -> [Self; 4] {
        Self::SIDES.map(|side| Self::new(self.level, self.index() + side))
    }

    /// The node whose tile holds this one's heights. A tile has twice the samples of its patch,
    /// so that shading is finer than the triangles; level 0 has none finer and shares its parent's.
    pub fn tile(self) -> Self {
        if self.level == 0 { self.parent() } else { self }
    }
}
