//! What the CPU's kernels share: the cells that they read, the strip that they write, and what changed in it.

use std::ops::Range;

use bevy::prelude::*;

use super::low_bits;
use crate::life::{LifeEdges, board::Board};

/// Some rows of one column of words.
#[derive(Clone)]
pub(super) struct Strip {
    pub column: u32,
    pub rows: Range<u32>,
}

impl Strip {
    /// Where it lies in a copy of the board.
    pub fn words(&self, board: &Board) -> Range<usize> {
        let first = (self.column * board.size.y) as usize;
        first + self.rows.start as usize..first + self.rows.end as usize
    }

    /// How many bits of its words are on the board.
    pub fn bits(&self, board: &Board) -> u32 {
        u64::BITS.min(board.size.x * board.packing().bits() - self.column * u64::BITS)
    }
}

/// One generation of a board.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub board: &'a Board,
    pub words: &'a [u64],
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn column(self, column: u32) -> &'a [u64] {
        let height = self.board.size.y as usize;
        &self.words[column as usize * height..][..height]
    }

    /// The 64 bits of a row from `first` on, with zeros past its end.
    #[inline(always)]
    pub fn bits(self, first: u32, row: u32) -> u64 {
        let word = |column: u32| self.words.get((column * self.board.size.y + row) as usize).copied().unwrap_or(0);
        let shift = first % u64::BITS;
        word(first / u64::BITS) >> shift | word(first / u64::BITS + 1) << (63 - shift) << 1
    }

    #[inline(always)]
    pub fn state(self, cell: UVec2) -> u8 {
        self.lane(cell.x as i32).state(cell.y as usize)
    }

    /// A row that may lie beyond the top or the bottom. Nothing beyond a dead edge.
    #[inline(always)]
    pub fn row(self, y: i32) -> Option<usize> {
        self.across_edge(y, self.board.size.y).map(|row| row as usize)
    }

    /// The cells at an `x` that may lie beyond either side.
    #[inline(always)]
    pub fn lane(self, x: i32) -> Lane<'a> {
        let cell_bits = self.board.packing().bits();
        let x = self.across_edge(x, self.board.size.x);
        let bit = x.unwrap_or(0) * cell_bits;
        let mask = if x.is_some() { low_bits(cell_bits) } else { 0 };
        Lane { words: self.column(bit / u64::BITS), shift: bit % u64::BITS, mask }
    }

    #[inline(always)]
    fn across_edge(self, coordinate: i32, size: u32) -> Option<u32> {
        if (0..size as i32).contains(&coordinate) {
            return Some(coordinate as u32);
        }
        (self.board.edges == LifeEdges::Wrap).then(|| coordinate.rem_euclid(size as i32) as u32)
    }
}

/// The cells above each other at one x.
#[derive(Clone, Copy)]
pub(super) struct Lane<'a> {
    pub words: &'a [u64],
    /// Where the cell is in each word, and its bits once it is shifted down.
    pub shift: u32,
    pub mask: u64,
}

impl Lane<'_> {
    #[inline(always)]
    pub fn state(&self, row: usize) -> u8 {
        (self.words[row].wrapping_shr(self.shift) & self.mask) as u8
    }
}

/// Where a strip's new words differ from those that they replace. It has no branches, which would be guessed wrong.
#[derive(Default)]
pub(super) struct Change {
    bits: u64,
    rows: u32,
    first_row: u32,
    end_row: u32,
}

impl Change {
    /// Call it for each row in turn.
    #[inline(always)]
    pub fn write(&mut self, old: &mut u64, new: u64) {
        let difference = *old ^ new;
        *old = new;
        self.bits |= difference;
        self.rows = self.rows.wrapping_add(1);
        self.first_row = if self.bits == 0 { self.rows } else { self.first_row };
        self.end_row = if difference == 0 { self.end_row } else { self.rows };
    }

    pub fn cells(&self, strip: &Strip, board: &Board) -> Option<URect> {
        let cell_log = board.packing().bits().ilog2();
        let cell = |bit: u32| (strip.column * u64::BITS + bit) >> cell_log;
        let last = cell(self.bits.checked_ilog2()?);
        let min = uvec2(cell(self.bits.trailing_zeros()), strip.rows.start + self.first_row);
        Some(URect { min, max: uvec2(last + 1, strip.rows.start + self.end_row) })
    }
}
