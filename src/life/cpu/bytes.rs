//! Steps the rules whose cells are bytes, eight to a word.

use super::{
    low_bits,
    strip::{Change, Source, Strip},
};
use crate::life::rule::{Family, RangeRule, Tree};

const CELLS: usize = 8;

/// A word's cells with the one to either side.
type Row = [u8; CELLS + 2];

pub(super) fn step(source: Source, strip: &Strip, next: &mut [u64]) -> Change {
    let states = source.board.rule.states;
    match &source.board.rule.family {
        Family::Block(table) => step_blocks(source, strip, next, |rows| next_by_block(table, states, rows)),
        Family::Table(table) => step_blocks(source, strip, next, |rows| next_by_tree(table.tree(), rows)),
        Family::Range(rule) => step_range(source, strip, next, rule),
        Family::Totals(_) => Change::default(),
    }
}

/// A cell that does not live on passes through each further state before it is dead.
#[inline(always)]
fn next_state(state: u8, lives: bool, states: u32) -> u8 {
    let older = if state == 0 || u32::from(state) + 1 == states { 0 } else { state.wrapping_add(1) };
    if state <= 1 && lives { 1 } else { older }
}

#[inline(always)]
fn step_blocks(source: Source, strip: &Strip, next: &mut [u64], rule: impl Fn(&[Row; 3]) -> [u8; CELLS]) -> Change {
    let first_x = strip.column as i32 * CELLS as i32;
    let bits = strip.bits(source.board);
    let width = bits as usize / 8;
    let own = source.column(strip.column);
    let west = source.lane(first_x - 1);
    let east = source.lane(first_x + width as i32);
    let load = |y: i32| {
        let mut cells = Row::default();
        if let Some(row) = source.row(y) {
            cells[0] = west.state(row);
            cells[1..=CELLS].copy_from_slice(&own[row].to_le_bytes());
            cells[width + 1] = east.state(row);
        }
        cells
    };

    let top = strip.rows.start as i32;
    let mut rows = [Row::default(), load(top - 1), load(top)];
    let mut change = Change::default();
    for (y, old) in (top..).zip(next) {
        rows = [rows[1], rows[2], load(y + 1)];
        change.write(old, u64::from_le_bytes(rule(&rows)) & low_bits(bits));
    }
    change
}

#[inline(always)]
fn next_by_block(table: &[u32; 16], states: u32, rows: &[Row; 3]) -> [u8; CELLS] {
    // A column of three cells, as the bits that it has when it is a block's rightmost.
    let column = |x: usize| {
        usize::from(rows[0][x] == 1) << 2 | usize::from(rows[1][x] == 1) << 5 | usize::from(rows[2][x] == 1) << 8
    };
    let mut block = column(0) >> 1 | column(1);
    let mut next = [0; CELLS];
    for (x, next) in next.iter_mut().enumerate() {
        block = block >> 1 & 0b011_011_011 | column(x + 2);
        *next = next_state(rows[1][x + 1], table[block / 32] >> (block % 32) & 1 == 1, states);
    }
    next
}

#[inline(always)]
fn next_by_tree(tree: &Tree, rows: &[Row; 3]) -> [u8; CELLS] {
    // The eight cells go down the tree together, so that their loads overlap.
    let mut nodes = [tree.root; CELLS];
    for &place in &tree.places {
        let states = &rows[usize::from(place / 3)][usize::from(place % 3)..];
        for (node, &state) in nodes.iter_mut().zip(states) {
            *node = tree.branches[*node as usize + usize::from(state)];
        }
    }
    nodes.map(|state| state as u8)
}

/// Each row of a neighbourhood is counted as the difference of two running sums along that row.
fn step_range(source: Source, strip: &Strip, next: &mut [u64], rule: &RangeRule) -> Change {
    let range = rule.range() as i32;
    let first_x = strip.column as i32 * CELLS as i32;
    let lanes: Vec<_> = (first_x - range..first_x + CELLS as i32 + range).map(|x| source.lane(x)).collect();
    let stride = lanes.len() + 1;
    let mut sums = vec![0_u32; stride * (next.len() + 2 * range as usize)];
    for (y, sums) in (strip.rows.start as i32 - range..).zip(sums.chunks_mut(stride)) {
        let Some(row) = source.row(y) else { continue };
        let mut sum = 0;
        for (lane, sum_so_far) in lanes.iter().zip(&mut sums[1..]) {
            sum += u32::from(lane.state(row) == 1);
            *sum_so_far = sum;
        }
    }

    let own = &source.column(strip.column)[strip.rows.start as usize..];
    let inside = low_bits(strip.bits(source.board));
    let mut change = Change::default();
    for (index, old) in next.iter_mut().enumerate() {
        let mut counts = [0_u32; CELLS];
        for (sums, &half_width) in sums[index * stride..].chunks(stride).zip(&rule.half_widths) {
            let before = &sums[(rule.range() - half_width) as usize..][..CELLS];
            let through = &sums[(rule.range() + half_width) as usize + 1..][..CELLS];
            for x in 0..CELLS {
                counts[x] = counts[x].wrapping_add(through[x].wrapping_sub(before[x]));
            }
        }
        let mut cells = own[index].to_le_bytes();
        for (state, count) in cells.iter_mut().zip(counts) {
            let lives = if *state == 0 { &rule.births } else { &rule.survivals }.contains(&count);
            *state = next_state(*state, lives, source.board.rule.states);
        }
        change.write(old, u64::from_le_bytes(cells) & inside);
    }
    change
}
