//! The [`Pattern`] asset and its file formats.

mod loader;
mod macrocell;
mod mcell;
mod parse;
mod rle;
mod text;

pub use loader::LifePattern;
pub(super) use loader::{PatternLoader, load_patterns};
pub use parse::PatternError;
pub(super) use parse::lines;

use std::sync::Arc;

use bevy::prelude::*;

use super::{LifeError, RuleTable, board::Packing, rule::Rule};

/// A rectangle of cells, with the rule, position and generation that came with them.
///
/// `assets.load`, [`Pattern::from_bytes`] and `str::parse` read RLE, plaintext, Life 1.05,
/// Life 1.06, macrocell and MCell, and trim the pattern to its live cells. Clones share their cells.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::life::Pattern;
/// let glider: Pattern = "bo$2bo$3o!".parse()?;
/// assert_eq!((glider.size(), glider.turned(1).cells().count()), (uvec2(3, 3), 5));
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Asset, TypePath, Clone)]
pub struct Pattern {
    size: UVec2,
    packing: Packing,
    /// Row by row; each row starts a word.
    words: Arc<Vec<u32>>,
    /// Where it is known without looking at every cell.
    highest_state: Option<u8>,
    notes: Notes,
}

/// What a file says beside its cells.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    pub rule: Option<String>,
    pub rule_line: Option<usize>,
    /// The rule's table, or what is wrong with the file that was found for it.
    pub table: Option<Result<RuleTable, PatternError>>,
    pub position: Option<IVec2>,
    pub generation: u64,
}

impl Pattern {
    /// A pattern whose cells' states come from a function. Nothing if a side is past
    /// 16384, or past 8192 with a state above 1.
    pub fn from_fn(size: UVec2, mut state: impl FnMut(UVec2) -> u8) -> Option<Self> {
        let mut pattern = Self::blank(size, Packing::Bits)?;
        for cell in (0..size.y).flat_map(|y| (0..size.x).map(move |x| uvec2(x, y))) {
            let state = state(cell);
            if state > 1 && pattern.packing == Packing::Bits {
                pattern = pattern.rearranged(size, Packing::Bytes, |cell| cell)?;
            }
            if state > 0 {
                pattern.write(cell, 1, state);
            }
        }
        Some(pattern)
    }

    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// The state of a cell: 0 if it is dead, or outside.
    pub fn state(&self, cell: UVec2) -> u8 {
        if cell.cmpge(self.size).any() {
            return 0;
        }
        let (word, shift, mask) = self.packing.locate(cell.x);
        ((self.words[cell.y as usize * self.stride() + word] & mask) >> shift) as u8
    }

    /// Each cell whose state is not 0, with that state, row by row.
    pub fn cells(&self) -> impl Iterator<Item = (UVec2, u8)> {
        let (bits, stride) = (self.packing.bits(), self.stride());
        self.words.iter().enumerate().filter(|(_, word)| **word != 0).flat_map(move |(index, word)| {
            let (first, mut rest) = (uvec2((index % stride) as u32 * (32 / bits), (index / stride) as u32), *word);
            std::iter::from_fn(move || {
                let shift = (rest != 0).then(|| rest.trailing_zeros() & !(bits - 1))?;
                let state = rest >> shift & ((1 << bits) - 1);
                rest ^= state << shift;
                Some((first + uvec2(shift >> bits.ilog2(), 0), state as u8))
            })
        })
    }

    /// The rule as its file wrote it, with any grid suffix.
    pub fn rule(&self) -> Option<&str> {
        self.notes.rule.as_deref()
    }

    /// Its top left, counted from the middle of a board as Golly does.
    pub fn position(&self) -> Option<IVec2> {
        self.notes.position
    }

    /// The generation that it had reached.
    pub fn generation(&self) -> u64 {
        self.notes.generation
    }

    /// Replaces the rule and its grid suffix. With nothing, a board that loads it keeps its own.
    #[must_use]
    pub fn with_rule(mut self, rule: Option<&str>) -> Self {
        (self.notes.rule, self.notes.rule_line) = (rule.map(Into::into), None);
        self
    }

    /// The table that came with its rule.
    pub fn table(&self) -> Option<&RuleTable> {
        self.notes.table.as_ref()?.as_ref().ok()
    }

    /// Gives it the table that its rule names, for a board that loads it to take.
    #[must_use]
    pub fn with_table(mut self, table: &RuleTable) -> Self {
        self.notes.table = Some(Ok(table.clone()));
        self
    }

    /// Turned clockwise by this many quarter turns.
    #[must_use]
    pub fn turned(&self, quarter_turns: i32) -> Self {
        let last = self.size.saturating_sub(UVec2::ONE);
        match quarter_turns.rem_euclid(4) {
            0 => self.clone(),
            1 => self.moved(self.size.yx(), |cell| uvec2(last.y - cell.y, cell.x)),
            2 => self.moved(self.size, |cell| last - cell),
            _ => self.moved(self.size.yx(), |cell| uvec2(cell.y, last.x - cell.x)),
        }
    }

    /// Mirrored left to right.
    #[must_use]
    pub fn flipped(&self) -> Self {
        self.moved(self.size, |cell| uvec2(self.size.x - 1 - cell.x, cell.y))
    }

    /// Extended RLE that Golly opens, trimmed to the live cells.
    pub fn to_rle(&self) -> String {
        rle::write(self)
    }

    pub(super) fn from_words(size: UVec2, packing: Packing, words: Vec<u32>, notes: Notes) -> Self {
        Self { size, packing, words: Arc::new(words), highest_state: None, notes }
    }

    pub(super) fn highest_state(&self) -> u8 {
        match self.packing {
            Packing::Bits => 1,
            Packing::Bytes => {
                self.highest_state.or_else(|| bytemuck::cast_slice(&self.words).iter().copied().max()).unwrap_or(0)
            }
        }
    }

    pub(super) fn packing(&self) -> Packing {
        self.packing
    }

    pub(super) fn row_words(&self, row: u32) -> &[u32] {
        &self.words[row as usize * self.stride()..][..self.stride()]
    }

    /// The name of the `.rule` file that its rule needs.
    fn table_file(&self) -> Option<String> {
        Rule::table_file(self.rule()?)
    }

    /// Adds to an error about its rule what the files say of it.
    pub(super) fn blame_rule(&self, mut error: LifeError) -> LifeError {
        let LifeError::Rule { cause, .. } = &mut error else { return error };
        if let (Some(Err(fault)), Some(file)) = (&self.notes.table, self.table_file()) {
            *cause = format!("{file}: {fault}");
        } else if let Some(line) = self.notes.rule_line {
            *cause += &format!(" (line {line})");
        }
        error
    }

    fn blank(size: UVec2, packing: Packing) -> Option<Self> {
        (size.max_element() <= packing.max_side()).then(|| Self::zeroed(size, packing))
    }

    fn zeroed(size: UVec2, packing: Packing) -> Self {
        let words = vec![0; packing.words(size.x) as usize * size.y as usize];
        Self { highest_state: Some(0), ..Self::from_words(size, packing, words, default()) }
    }

    fn stride(&self) -> usize {
        self.packing.words(self.size.x) as usize
    }

    /// Sets `length` cells from `first` rightward.
    fn write(&mut self, first: UVec2, length: u32, state: u8) {
        self.highest_state = self.highest_state.map(|highest| highest.max(state));
        let (packing, row) = (self.packing, first.y as usize * self.stride());
        let words = &mut Arc::make_mut(&mut self.words)[row..];
        for (word, shift, mask) in (first.x..first.x + length).map(|x| packing.locate(x)) {
            words[word] = words[word] & !mask | u32::from(state) << shift;
        }
    }

    fn rearranged(&self, size: UVec2, packing: Packing, place: impl Fn(UVec2) -> UVec2) -> Option<Self> {
        let mut other = Self { notes: Notes { position: None, ..self.notes.clone() }, ..Self::blank(size, packing)? };
        self.cells().for_each(|(cell, state)| other.write(place(cell), 1, state));
        Some(other)
    }

    fn moved(&self, size: UVec2, place: impl Fn(UVec2) -> UVec2) -> Self {
        self.rearranged(size, self.packing, place).unwrap_or_else(|| self.clone())
    }
}

/// Two patterns are equal if they have the same size and cells.
impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.cells().eq(other.cells())
    }
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Pattern").field("size", &self.size).field("notes", &self.notes).finish_non_exhaustive()
    }
}
