//! Steps a B/S rule, 64 cells in each operation: neighbours are counted by adders, one word for each binary digit.

use super::{
    low_bits,
    strip::{Change, Source, Strip},
};
use crate::life::rule::Family;

const CONWAY: [u32; 2] = [0b1000, 0b1100];

/// How many of each cell's 3 x 3 block are alive, in binary.
#[derive(Clone, Copy)]
struct Total {
    ones: u64,
    twos: u64,
    fours: u64,
    eights: u64,
}

/// A row's cells, and how many of each cell and the two beside it are alive.
#[derive(Clone, Copy, Default)]
struct Row {
    alive: u64,
    ones: u64,
    twos: u64,
}

trait Rule: Copy {
    fn next(self, alive: u64, total: Total) -> u64;
}

#[derive(Clone, Copy)]
struct Conway;

impl Rule for Conway {
    /// A total of three, or of four with the cell itself.
    #[inline(always)]
    fn next(self, alive: u64, Total { ones, twos, fours, .. }: Total) -> u64 {
        choose(fours, ones & twos, alive & !(ones | twos))
    }
}

/// For each total, as masks: whether a dead cell is born, and whether a live one fares otherwise.
type Fates = [(u64, u64); 10];

impl Rule for &Fates {
    #[inline(always)]
    fn next(self, alive: u64, total: Total) -> u64 {
        let fate = |total: usize| self[total].0 ^ (self[total].1 & alive);
        let by_ones = |even: usize| choose(total.ones, fate(even), fate(even + 1));
        let below_four = choose(total.twos, by_ones(0), by_ones(2));
        let from_four = choose(total.twos, by_ones(4), by_ones(6));
        choose(total.eights, choose(total.fours, below_four, from_four), by_ones(8))
    }
}

/// How a column meets those beside it, as the shift and the mask that bring their nearest cells into place.
#[derive(Clone, Copy, PartialEq)]
struct Seams {
    west: (u32, u64),
    east: (u32, u64),
    /// The bits that are on the board.
    inside: u64,
}

/// Those of every column but the outer ones. As constants they leave the loop enough registers.
const INNER: Seams = Seams { west: (63, 1), east: (63, 1), inside: u64::MAX };

pub(super) fn step(source: Source, strip: &Strip, next: &mut [u64]) -> Change {
    let Family::Totals([births, survivals]) = source.board.rule.family else { return Change::default() };
    if [births, survivals] == CONWAY {
        return step_by(Conway, source, strip, next);
    }
    let mask = |counts: u32, total: usize| u64::from(counts >> total & 1).wrapping_neg();
    let fates: Fates = std::array::from_fn(|total| (mask(births, total), mask(births ^ survivals << 1, total)));
    step_by(&fates, source, strip, next)
}

/// `low` where `chooser` is 0, and `high` where it is 1.
#[inline(always)]
fn choose(chooser: u64, low: u64, high: u64) -> u64 {
    low ^ ((low ^ high) & chooser)
}

/// The sum of three bits: its ones, then its twos.
#[inline(always)]
fn add(a: u64, b: u64, c: u64) -> (u64, u64) {
    (a ^ b ^ c, (a & b) | ((a ^ b) & c))
}

impl Row {
    #[inline(always)]
    fn new(west: u64, alive: u64, east: u64, seams: Seams) -> Self {
        let from_west = west.wrapping_shr(seams.west.0) & seams.west.1;
        let from_east = (east & seams.east.1).wrapping_shl(seams.east.0);
        let (ones, twos) = add(alive << 1 | from_west, alive, alive >> 1 | from_east);
        Self { alive, ones, twos }
    }

    #[inline(always)]
    fn next(self, above: Self, below: Self, rule: impl Rule) -> u64 {
        let (ones, carry) = add(above.ones, self.ones, below.ones);
        let (twos, fours) = add(above.twos, self.twos, below.twos);
        rule.next(
            self.alive,
            Total { ones, twos: twos ^ carry, fours: fours ^ (twos & carry), eights: fours & twos & carry },
        )
    }
}

fn step_by(rule: impl Rule, source: Source, strip: &Strip, next: &mut [u64]) -> Change {
    let first_x = (strip.column * u64::BITS) as i32;
    let width = strip.bits(source.board);
    let west = source.lane(first_x - 1);
    let east = source.lane(first_x + width as i32);
    let own = source.column(strip.column);
    let seams = Seams { west: (west.shift, west.mask), east: (width - 1, east.mask), inside: low_bits(width) };
    let row_at = |y: i32| match source.row(y) {
        Some(row) => Row::new(west.words[row], own[row], east.words[row], seams),
        None => Row::default(),
    };

    // Only the row under the last can lie beyond an edge.
    let Some((last, others)) = next.split_last_mut() else { return Change::default() };
    let under = strip.rows.start as usize + 1..strip.rows.end as usize;
    let words = [&west.words[under.clone()], &own[under.clone()], &east.words[under]];
    let first = [row_at(strip.rows.start as i32 - 1), row_at(strip.rows.start as i32)];
    let ([above, middle], mut change) = if seams == INNER {
        walk_down(rule, INNER, first, words, others)
    } else {
        walk_down(rule, seams, first, words, others)
    };
    change.write(last, middle.next(above, row_at(strip.rows.end as i32), rule) & seams.inside);
    change
}

/// The words are those of the rows under `next`'s. Returns the last two rows, as it was given the first two.
#[inline(always)]
fn walk_down(
    rule: impl Rule,
    seams: Seams,
    [mut above, mut middle]: [Row; 2],
    [west, own, east]: [&[u64]; 3],
    next: &mut [u64],
) -> ([Row; 2], Change) {
    let mut change = Change::default();
    // This lets the compiler drop the checks of the index.
    let rows = next.len().min(west.len()).min(own.len()).min(east.len());
    for index in 0..rows {
        let below = Row::new(west[index], own[index], east[index], seams);
        change.write(&mut next[index], middle.next(above, below, rule) & seams.inside);
        above = middle;
        middle = below;
    }
    ([above, middle], change)
}
