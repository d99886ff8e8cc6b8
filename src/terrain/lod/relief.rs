//! What patch selection knows of the ground in a tile.

use bevy::prelude::*;

use super::Node;

/// A square of ground.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Block {
    /// The lowest and highest.
    pub heights: Vec2,
    /// The most that any of the tile's finest vertices has: its error, over the length of the edge
    /// that it halves. It is infinite at the rim of a hole.
    pub roughness: f32,
}

impl Block {
    pub const EMPTY: Self = Self { heights: vec2(f32::INFINITY, f32::NEG_INFINITY), roughness: 0.0 };

    #[inline]
    pub fn union(self, other: Self) -> Self {
        let heights = vec2(self.heights.x.min(other.heights.x), self.heights.y.max(other.heights.y));
        Self { heights, roughness: self.roughness.max(other.roughness) }
    }

    /// As it is drawn: flat wherever it is under water.
    #[inline]
    pub fn flooded(self, water_level: f32) -> Self {
        let is_flat = self.heights.y <= water_level && self.roughness.is_finite();
        let heights = vec2(self.heights.x.max(water_level), self.heights.y.max(water_level));
        Self { heights, roughness: if is_flat { 0.0 } else { self.roughness } }
    }
}

/// A tile as 8 x 8 blocks, so that a far crest in it does not count as near.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Relief {
    /// For each child, 4 x 4 blocks row by row.
    blocks: [[Block; 16]; 4],
    quarters: [Block; 4],
}

impl Relief {
    pub const BLOCKS_ACROSS: i32 = 8;

    /// `block` is given a column and a row.
    pub fn new(block: impl Fn(IVec2) -> Block) -> Self {
        let blocks: [[Block; 16]; 4] = std::array::from_fn(|quarter| {
            let first = 4 * ivec2(quarter as i32 % 2, quarter as i32 / 2);
            std::array::from_fn(|index| block(first + ivec2(index as i32 % 4, index as i32 / 4)))
        });
        Self { quarters: blocks.map(|blocks| blocks.into_iter().fold(Block::EMPTY, Block::union)), blocks }
    }

    pub fn whole(&self) -> Block {
        self.quarters.into_iter().fold(Block::EMPTY, Block::union)
    }

    #[inline]
    fn index(child: Node) -> usize {
        (child.quarter().x + 2 * child.quarter().y) as usize
    }

    /// The ground of one child of the tile's node.
    #[inline]
    pub fn quarter(&self, child: Node) -> Block {
        self.quarters[Self::index(child)]
    }

    /// The same as 16 blocks, each with its samples.
    pub fn blocks(&self, child: Node) -> impl Iterator<Item = (IRect, Block)> {
        let IRect { min, max } = child.samples();
        let side = (max.x - min.x) / 4;
        (0..).zip(&self.blocks[Self::index(child)]).map(move |(index, &block)| {
            let first = ivec2(min.x + index % 4 * side, min.y + index / 4 * side);
            (IRect { min: first, max: ivec2(first.x + side, first.y + side) }, block)
        })
    }
}
