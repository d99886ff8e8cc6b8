//! The lowest and highest ground in each cell of a square, at every level. Rays skip what they clear.

use bevy::prelude::*;

pub(super) struct Bounds {
    /// The square is one cell of this level.
    level: u32,
    /// The levels from the coarsest down, each row by row.
    cells: Vec<Vec2>,
}

impl Bounds {
    /// Finer cells would take more memory than they save time.
    pub const FINEST_LEVEL: u32 = 2;

    /// `fill_row` is given a row of the square's samples, counted from 0, and writes its heights.
    pub fn new(level: u32, fill_row: impl Fn(i32, &mut [f32])) -> Self {
        const STEP: usize = 1 << Bounds::FINEST_LEVEL;
        let mut bounds = Self { level, cells: Vec::new() };
        bounds.cells = vec![vec2(f32::INFINITY, f32::NEG_INFINITY); bounds.index(Self::FINEST_LEVEL - 1, IVec2::ZERO)];

        let across = 1 << (level - Self::FINEST_LEVEL);
        let mut heights = vec![0.0; (1 << level) + 1];
        for row in 0..=1 << level {
            fill_row(row, &mut heights);
            // A row of samples on a border belongs to the cells on both sides.
            let north = (row - 1).max(0) >> Self::FINEST_LEVEL;
            let south = (row >> Self::FINEST_LEVEL).min(across - 1);
            for column in 0..across {
                let mut range = Vec2::splat(heights[column as usize * STEP]);
                for &height in &heights[column as usize * STEP + 1..][..STEP] {
                    range = widest(range, Vec2::splat(height));
                }
                bounds.widen(Self::FINEST_LEVEL, ivec2(column, north), range);
                bounds.widen(Self::FINEST_LEVEL, ivec2(column, south), range);
            }
        }
        for finer in Self::FINEST_LEVEL..level {
            let across = 1 << (level - finer);
            for index in 0..across * across {
                let cell = ivec2(index % across, index / across);
                bounds.widen(finer + 1, cell >> 1, bounds.get(finer, cell));
            }
        }
        bounds
    }

    /// `cell` may be counted from the corner of any square on the same grid.
    #[inline]
    pub fn get(&self, level: u32, cell: IVec2) -> Vec2 {
        self.cells[self.index(level, cell)]
    }

    #[inline]
    fn index(&self, level: u32, cell: IVec2) -> usize {
        let depth = self.level - level;
        let last = (1 << depth) - 1;
        // 1 + 4 + 16 + ... cells come before it.
        let coarser = ((1 << (2 * depth)) - 1) / 3;
        (coarser + ((cell.y & last) << depth) + (cell.x & last)) as usize
    }

    #[inline]
    fn widen(&mut self, level: u32, cell: IVec2, range: Vec2) {
        let index = self.index(level, cell);
        self.cells[index] = widest(self.cells[index], range);
    }
}

#[inline]
fn widest(first: Vec2, second: Vec2) -> Vec2 {
    vec2(first.x.min(second.x), first.y.max(second.y))
}
