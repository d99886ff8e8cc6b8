//! Changes the cells of a board on the CPU.

use bevy::prelude::*;

use super::{LifeGrid, low_bits, strip::Strip, tiles::TileSet};
use crate::life::request::{Fill, Request, WordEdit};

impl LifeGrid {
    pub(in crate::life) fn edit(&mut self, edit: Request) {
        match edit {
            Request::Restart { generation, rows } => {
                self.generation = generation;
                self.has_restarted = true;
                self.fill(Fill::clearing(&self.board, rows));
            }
            Request::Fill(fill) => self.fill(fill),
            edit => edit.for_each_word(&self.board.clone(), |WordEdit { row, word, changed, values }| {
                let shift = word % 2 * 32;
                self.write(word / 2, row, u64::from(changed) << shift, u64::from(values) << shift);
            }),
        }
    }

    #[inline(always)]
    fn write(&mut self, column: u32, row: u32, changed: u64, values: u64) {
        let word = &mut self.words[0][(column * self.board.size.y + row) as usize];
        let edited = *word & !changed | values & changed;
        if std::mem::replace(word, edited) != edited {
            let strip = Strip { column, rows: row..row + 1 };
            self.edited.get_or_insert_with(|| TileSet::empty(&self.board)).insert(&strip);
            self.unpainted.insert(&strip);
            self.counts[0][self.awake.stack_of(&strip)] = None;
            self.population = None;
        }
    }

    fn fill(&mut self, fill: Fill) {
        let cell_bits = self.board.packing().bits();
        let cells_in_word = u64::BITS / cell_bits;
        let solid = u64::MAX / low_bits(cell_bits) * u64::from(fill.state);
        for column in fill.rect.min.x / cells_in_word..fill.rect.max.x.div_ceil(cells_in_word) {
            let first_x = column * cells_in_word;
            let before = |end: u32| low_bits(end.saturating_sub(first_x) * cell_bits);
            let changed = before(fill.rect.max.x) & !before(fill.rect.min.x);
            for row in fill.rect.min.y..fill.rect.max.y {
                let lucky =
                    if fill.chance < Fill::CERTAIN { lucky_cells(&fill, uvec2(first_x, row), cell_bits) } else { !0 };
                self.write(column, row, changed, solid & lucky);
            }
        }
    }

    /// Cells in states that this board's rule lacks die.
    pub(super) fn take_cells_of(&mut self, old: &Self) {
        let size = self.board.size.min(old.board.size);
        let cell_bits = self.board.packing().bits();
        let cells_in_word = u64::BITS / cell_bits;
        let is_alike = self.board.packing() == old.board.packing() && self.board.rule.states >= old.board.rule.states;
        for column in 0..size.x.div_ceil(cells_in_word) {
            let xs = column * cells_in_word..size.x.min((column + 1) * cells_in_word);
            let lanes: Vec<_> = xs.map(|x| old.source().lane(x as i32)).collect();
            let converted = |row: usize| {
                let states = lanes.iter().rev().map(|lane| u64::from(lane.state(row)));
                states.fold(0, |word, state| {
                    word << cell_bits | if state < self.board.rule.states.into() { state } else { 0 }
                })
            };
            let words = &mut self.words[0][(column * self.board.size.y) as usize..][..size.y as usize];
            for (row, word) in words.iter_mut().enumerate() {
                *word = if is_alike {
                    lanes[0].words[row] & low_bits(lanes.len() as u32 * cell_bits)
                } else {
                    converted(row)
                };
            }
        }
    }
}

/// All bits of those cells of a word that get the fill's state. It mirrors `random_word` in `edit.wgsl`.
fn lucky_cells(fill: &Fill, first: UVec2, cell_bits: u32) -> u64 {
    let stream = hash(first.y.wrapping_add(hash(fill.seed)));
    let mut lucky = 0_u64;
    for x in (first.x..first.x + u64::BITS / cell_bits).rev() {
        lucky =
            lucky.wrapping_shl(cell_bits) | u64::from(hash(stream ^ x.wrapping_mul(0x9e37_79b9)) >> 16 < fill.chance);
    }
    lucky * low_bits(cell_bits)
}

#[inline(always)]
fn hash(value: u32) -> u32 {
    let state = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}
