//! Sets of tiles, as bits.

use std::ops::Range;

use bevy::prelude::*;

use super::{low_bits, strip::Strip};
use crate::life::board::{Board, TILE_ROWS};

/// The rows of a stack: 64 tiles above each other, which are the bits of one word.
const STACK_ROWS: u32 = u64::BITS * TILE_ROWS;

#[derive(Clone)]
pub(super) struct TileSet {
    /// Column by column.
    stacks: Vec<u64>,
    /// The board's, in cells.
    size: UVec2,
    /// The cells across a tile are 2 to this power.
    width_log: u32,
}

impl TileSet {
    pub fn empty(board: &Board) -> Self {
        let width_log = (u64::BITS / board.packing().bits()).ilog2();
        let stacks = board.size.x.div_ceil(1 << width_log) * board.size.y.div_ceil(STACK_ROWS);
        Self { stacks: vec![0; stacks as usize], size: board.size, width_log }
    }

    pub fn full(board: &Board) -> Self {
        let mut set = Self::empty(board);
        set.insert_around(board.whole(), 0);
        set
    }

    pub fn stacks(&self) -> &[u64] {
        &self.stacks
    }

    pub fn columns(&self) -> u32 {
        self.size.x.div_ceil(1 << self.width_log)
    }

    #[inline(always)]
    fn stacks_in_column(&self) -> u32 {
        self.size.y.div_ceil(STACK_ROWS)
    }

    pub fn len(&self) -> u64 {
        self.stacks.iter().filter(|&&stack| stack != 0).map(|stack| u64::from(stack.count_ones())).sum()
    }

    pub fn clear(&mut self) {
        self.stacks.fill(0);
    }

    pub fn stack_of(&self, strip: &Strip) -> usize {
        (strip.column * self.stacks_in_column() + strip.rows.start / STACK_ROWS) as usize
    }

    /// Where a stack's cells lie in a copy of the board.
    pub fn words_of_stack(&self, stack: usize) -> Range<usize> {
        let (column, top) = self.place_of(stack);
        let first = (column * self.size.y + top) as usize;
        first..first + STACK_ROWS.min(self.size.y - top) as usize
    }

    /// Its column and its top row.
    fn place_of(&self, stack: usize) -> (u32, u32) {
        (stack as u32 / self.stacks_in_column(), stack as u32 % self.stacks_in_column() * STACK_ROWS)
    }

    pub fn cells_of(&self, strip: &Strip) -> URect {
        let end = self.size.x.min((strip.column + 1) << self.width_log);
        URect::new(strip.column << self.width_log, strip.rows.start, end, strip.rows.end)
    }

    /// The strip must lie in one stack.
    pub fn insert(&mut self, strip: &Strip) {
        let stack = self.stack_of(strip);
        self.stacks[stack] |= tiles_of_rows(strip.rows.start % STACK_ROWS, (strip.rows.end - 1) % STACK_ROWS + 1);
    }

    pub fn insert_all(&mut self, other: &Self) {
        self.stacks.iter_mut().zip(&other.stacks).for_each(|(stack, other)| *stack |= other);
    }

    /// Adds the tiles within `range` cells of a rectangle. It wraps even at dead edges, which does no harm.
    pub fn insert_around(&mut self, cells: URect, range: u32) {
        let [columns, wrapped_columns] = widened(cells.min.x..cells.max.x, range, self.size.x);
        let [rows, wrapped_rows] = widened(cells.min.y..cells.max.y, range, self.size.y);
        self.insert_cells(&columns, &rows);
        if !wrapped_columns.is_empty() || !wrapped_rows.is_empty() {
            self.insert_cells(&columns, &wrapped_rows);
            self.insert_cells(&wrapped_columns, &rows);
            self.insert_cells(&wrapped_columns, &wrapped_rows);
        }
    }

    fn insert_cells(&mut self, xs: &Range<u32>, ys: &Range<u32>) {
        self.for_each_stack(xs, ys, |set, stack, tiles| set.stacks[stack] |= tiles);
    }

    pub fn touches(&mut self, cells: URect) -> bool {
        let mut touches = false;
        let (xs, ys) = (cells.min.x..cells.max.x, cells.min.y..cells.max.y);
        self.for_each_stack(&xs, &ys, |set, stack, tiles| touches |= set.stacks[stack] & tiles != 0);
        touches
    }

    /// Visits the stacks under these cells, each with those of its tiles that are.
    #[inline(always)]
    fn for_each_stack(&mut self, xs: &Range<u32>, ys: &Range<u32>, mut visit: impl FnMut(&mut Self, usize, u64)) {
        if xs.is_empty() || ys.is_empty() {
            return;
        }
        for level in ys.start / STACK_ROWS..ys.end.div_ceil(STACK_ROWS) {
            let top = level * STACK_ROWS;
            let tiles = tiles_of_rows(ys.start.saturating_sub(top), ys.end - top);
            for column in xs.start >> self.width_log..((xs.end - 1) >> self.width_log) + 1 {
                visit(self, (column * self.stacks_in_column() + level) as usize, tiles);
            }
        }
    }

    /// The set as runs of at most `longest` tiles, in the order of their words.
    pub fn strips(&self, longest: u32) -> impl Iterator<Item = Strip> {
        self.stacks.iter().enumerate().filter(|(_, tiles)| **tiles != 0).flat_map(move |(stack, tiles)| {
            let (column, top) = self.place_of(stack);
            let mut left = *tiles;
            std::iter::from_fn(move || {
                let first = (left != 0).then(|| left.trailing_zeros())?;
                let end = first + (left >> first).trailing_ones().min(longest);
                left &= !low_bits(end);
                Some(Strip { column, rows: top + first * TILE_ROWS..self.size.y.min(top + end * TILE_ROWS) })
            })
        })
    }
}

/// The tiles of a stack that hold its rows from `first` up to `end`.
#[inline(always)]
fn tiles_of_rows(first: u32, end: u32) -> u64 {
    low_bits(end.div_ceil(TILE_ROWS)) & !low_bits(first / TILE_ROWS)
}

/// `span` and `range` more at each end, on a ring of `size`: the part on the board, and the part that wraps.
#[inline(always)]
fn widened(span: Range<u32>, range: u32, size: u32) -> [Range<u32>; 2] {
    let end = span.end + range;
    if end + range - span.start >= size {
        [0..size, 0..0]
    } else if span.start < range {
        [0..end, size + span.start - range..size]
    } else {
        [span.start - range..end.min(size), 0..end.saturating_sub(size)]
    }
}
