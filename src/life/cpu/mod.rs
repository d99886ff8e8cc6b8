//! A board on the CPU.
//!
//! Like the GPU's, it has two copies of its cells and steps from one into the other. So the copy that is written
//! holds the generation before last. Where the new cells equal those, and the same holds all around, the next
//! generation is also in place already: that tile is empty, still or blinking, and sleeps.

mod bits;
mod bytes;
mod edit;
mod painter;
mod strip;
mod tiles;

pub(super) use painter::Painter;

use bevy::{
    prelude::*,
    tasks::{ComputeTaskPool, TaskPool},
};

use super::{
    Pattern,
    board::{Board, Packing, TILE_ROWS},
    request::Request,
    rule::Family,
};
use strip::{Source, Strip};
use tiles::TileSet;

/// A generation of less [effort](LifeGrid::effort_of_generation) is over before other threads would wake.
const THREADED_EFFORT: u64 = 1 << 21;

/// The cells of a board that runs on the CPU, from [`Life::cells_now`](super::Life::cells_now).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// fn tick(mut life: Single<&mut Life>) {
///     life.step(1);
///     if let Some(cells) = life.cells_now() {
///         info!("{} alive, and the corner is {}", cells.population(), cells.state(IVec2::ZERO));
///     }
/// }
/// ```
pub struct LifeGrid {
    board: Board,
    /// The latest generation, then the one before. Each is columns of words, one word wide, so that
    /// a strip of tiles lies in one piece. Bits beyond the board's width are zero.
    words: [Vec<u64>; 2],
    generation: u64,
    /// The tiles that the next generation runs.
    awake: TileSet,
    /// Edited tiles. They are not what the generation before gave, so they and those around run twice.
    edited: Option<TileSet>,
    unpainted: TileSet,
    /// Whether the trail is to start afresh.
    has_restarted: bool,
    /// For each copy and each of `awake`'s stacks, unless it has changed since it was counted.
    counts: [Vec<Option<u32>>; 2],
    population: Option<u64>,
}

impl LifeGrid {
    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.board.size
    }

    /// The generation that the cells are of.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// How many cells are in a state other than 0.
    pub fn population(&self) -> u64 {
        self.population.unwrap_or_default()
    }

    /// The state of a cell. Positions wrap if the edges do, and beyond a dead edge it is 0.
    pub fn state(&self, position: IVec2) -> u8 {
        self.board.cell(position).map_or(0, |cell| self.source().state(cell))
    }

    /// The cells of a rectangle, from `min` up to but not including `max`, as far as they are on the board.
    pub fn pattern(&self, rect: URect) -> Pattern {
        let rect = rect.intersect(self.board.whole());
        let packing = self.board.packing();
        let stride = packing.words(rect.width());
        let mut words = vec![0; (stride * rect.height()) as usize];
        // A band of rows at a time, so that the columns that are read and the rows that are written stay cached.
        for top in (0..rect.height()).step_by(32) {
            for word in 0..stride {
                let first_bit = rect.min.x * packing.bits() + 32 * word;
                let inside = low_bits(rect.max.x * packing.bits() - first_bit);
                for y in top..rect.height().min(top + 32) {
                    words[(y * stride + word) as usize] =
                        (self.source().bits(first_bit, rect.min.y + y) & inside) as u32;
                }
            }
        }
        Pattern::from_words(rect.size(), packing, words, self.board.notes(rect.min, self.generation))
    }

    /// Takes over what fits of `old`.
    pub(super) fn new(board: Board, old: Option<Self>) -> Self {
        let none = TileSet::empty(&board);
        let length = (none.columns() * board.size.y) as usize;
        let mut grid = Self {
            words: [vec![0; length], vec![0; length]],
            generation: old.as_ref().map_or(0, |old| old.generation),
            edited: (old.is_some() || board.rule.fills_emptiness()).then(|| TileSet::full(&board)),
            unpainted: TileSet::full(&board),
            has_restarted: false,
            counts: [(); 2].map(|()| vec![old.is_none().then_some(0); none.stacks().len()]),
            population: None,
            awake: none,
            board,
        };
        match old {
            Some(old) if grid.board.can_reuse(&old.board) => grid.words = old.words,
            Some(old) => grid.take_cells_of(&old),
            None => {}
        }
        grid
    }

    pub(super) fn board(&self) -> &Board {
        &self.board
    }

    pub(super) fn rebuilding(&self) -> [Request; 3] {
        Request::rebuilding(&self.board, &self.pattern(self.board.whole()))
    }

    fn source(&self) -> Source<'_> {
        Source { board: &self.board, words: &self.words[0] }
    }

    /// Brings the population up to date.
    pub(super) fn counted(&mut self) -> &Self {
        if self.population.is_none() {
            let packing = self.board.packing();
            let mut population = 0;
            for (stack, count) in self.counts[0].iter_mut().enumerate() {
                population += u64::from(*count.get_or_insert_with(|| {
                    let words = self.awake.words_of_stack(stack);
                    let bits: u32 = self.words[0][words].iter().map(|&word| packing.occupied(word).count_ones()).sum();
                    bits / packing.bits()
                }));
            }
            self.population = Some(population);
        }
        self
    }

    /// Roughly what the next generation takes, in updates of a cell under a B/S rule.
    pub(super) fn effort_of_generation(&self) -> u64 {
        let tiles = self.awake.len() + self.edited.as_ref().map_or(0, TileSet::len);
        let in_word = match &self.board.rule.family {
            Family::Totals(_) => 32,
            Family::Block(_) => 400,
            Family::Table(_) => 1500,
            Family::Range(rule) => 400 * u64::from(rule.range() + 2),
        };
        tiles * u64::from(TILE_ROWS) * in_word + 16 * self.awake.stacks().len() as u64 + 2000
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.edited.is_none() && self.awake.stacks().iter().all(|&stack| stack == 0)
    }

    pub(super) fn step(&mut self, generations: u64) {
        self.generation = self.generation.saturating_add(generations);
        self.population = None;
        let mut left = generations;
        while left > 0 && !self.is_asleep() {
            self.run_awake_tiles();
            self.swap();
            left -= 1;
        }
        if left % 2 == 1 {
            self.swap();
        }
    }

    fn swap(&mut self) {
        self.words.swap(0, 1);
        self.counts.swap(0, 1);
    }

    fn run_awake_tiles(&mut self) {
        let is_threaded = self.effort_of_generation() >= THREADED_EFFORT;
        let range = self.board.rule.range();
        let mut next_awake = TileSet::empty(&self.board);
        if let Some(edited) = self.edited.take() {
            edited.strips(u64::BITS).for_each(|strip| next_awake.insert_around(edited.cells_of(&strip), range));
            self.awake.insert_all(&next_awake);
        }

        // Long strips have fewer margins to read, and short ones say more exactly what changed.
        let longest = if is_threaded { u64::BITS } else { 4 };
        let strips: Vec<_> = self.awake.strips(longest).collect();
        let [latest, next] = &mut self.words;
        let source = Source { board: &self.board, words: latest };
        let changes = if is_threaded { run_threaded(source, &strips, next) } else { run(source, &strips, next, 0) };

        for (strip, changed) in changes {
            next_awake.insert_around(changed, range);
            self.unpainted.insert(&strip);
            self.counts[1][self.awake.stack_of(&strip)] = None;
        }
        self.awake = next_awake;
    }
}

/// Steps strips into `next`, whose first word is the board's word `offset`. Returns those that
/// changed, each with a rectangle of cells around its changes.
fn run(source: Source, strips: &[Strip], next: &mut [u64], offset: usize) -> Vec<(Strip, URect)> {
    let step = |strip: &Strip| {
        let words = strip.words(source.board);
        let next = &mut next[words.start - offset..words.end - offset];
        let change = match source.board.packing() {
            Packing::Bits => bits::step(source, strip, next),
            Packing::Bytes => bytes::step(source, strip, next),
        };
        Some((strip.clone(), change.cells(strip, source.board)?))
    };
    strips.iter().filter_map(step).collect()
}

fn run_threaded(source: Source, strips: &[Strip], mut next: &mut [u64]) -> Vec<(Strip, URect)> {
    let pool = ComputeTaskPool::get_or_init(TaskPool::default);
    // The calling thread works too, and smaller shares even out threads that start late.
    let share = strips.len().div_ceil(4 * (pool.thread_num() + 1)).max(1);
    let changes = pool.scope(|scope| {
        let mut offset = 0;
        for strips in strips.chunks(share) {
            let end = strips.last().map_or(offset, |last| last.words(source.board).end);
            let (own, rest) = std::mem::take(&mut next).split_at_mut(end - offset);
            scope.spawn(async move { run(source, strips, own, offset) });
            (next, offset) = (rest, end);
        }
    });
    changes.concat()
}

/// A word with this many of its lowest bits set, or all.
#[inline(always)]
fn low_bits(count: u32) -> u64 {
    if count >= u64::BITS { u64::MAX } else { (1 << count) - 1 }
}

impl std::fmt::Debug for LifeGrid {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("LifeGrid")
            .field("size", &self.size())
            .field("generation", &self.generation)
            .finish_non_exhaustive()
    }
}
