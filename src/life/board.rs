//! A board's checked settings, and how its cells are packed.

use bevy::prelude::*;

use super::{
    Life, LifeEdges, LifeError, Pattern, RuleTable,
    pattern::Notes,
    rule::{Family, Rule},
};

/// A board sleeps in tiles. Each is this high, and as wide as what is loaded at once: a texel on the GPU, a
/// word on the CPU.
pub(super) const TILE_ROWS: u32 = 8;
/// The tiles of a `Stack` in `tiles.wgsl`, each of which has a bit of one word.
pub(super) const STACK_TILES: u32 = 32;

/// How many cells share a word. The first is in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    Bits = 1,
    Bytes = 8,
}

impl Packing {
    pub fn bits(self) -> u32 {
        self as u32
    }

    pub fn max_side(self) -> u32 {
        match self {
            Self::Bits => Life::MAX_SIDE,
            Self::Bytes => Life::MAX_TABLE_SIDE,
        }
    }

    pub fn words(self, cells: u32) -> u32 {
        (cells * self.bits()).div_ceil(32)
    }

    /// A word with every bit set of each cell whose state is not 0.
    pub fn occupied(self, word: u64) -> u64 {
        const LOW_SEVEN: u64 = u64::from_ne_bytes([0x7f; 8]);
        match self {
            Self::Bits => word,
            Self::Bytes => (((((word & LOW_SEVEN) + LOW_SEVEN) | word) & !LOW_SEVEN) >> 7) * 0xff,
        }
    }

    /// The word that holds a row's cell `x`, the cell's lowest bit there, and its mask.
    pub fn locate(self, x: u32) -> (usize, u32, u32) {
        let (word, shift) = (x * self.bits() / 32, x * self.bits() % 32);
        (word as usize, shift, ((1 << self.bits()) - 1) << shift)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Board {
    pub size: UVec2,
    pub edges: LifeEdges,
    pub rule: Rule,
}

impl Board {
    /// A grid suffix in `rule` overrides `size` and `edges`.
    pub fn new(mut size: UVec2, mut edges: LifeEdges, rule: &str, tables: &[RuleTable]) -> Result<Self, LifeError> {
        let (rule, grid) = Rule::parse(rule, tables)?;
        if let Some(grid) = grid {
            (size, edges) = (UVec2::select(grid.size.cmpeq(UVec2::ZERO), size, grid.size), grid.edges);
        }
        let board = Self { size, edges, rule };
        let limit = board.packing().max_side();
        if size.min_element() == 0 || size.max_element() > limit {
            return Err(LifeError::Size { size, limit });
        }
        Ok(board)
    }

    pub fn packing(&self) -> Packing {
        if matches!(self.rule.family, Family::Totals(_)) { Packing::Bits } else { Packing::Bytes }
    }

    /// Texels of four words in each row.
    pub fn columns(&self) -> u32 {
        self.packing().words(self.size.x).div_ceil(4)
    }

    pub fn stacks(&self) -> u32 {
        self.columns() * self.size.y.div_ceil(STACK_TILES * TILE_ROWS)
    }

    /// The rule with the suffix that gives Golly this grid.
    pub fn rule_with_grid(&self) -> String {
        let grid = if self.edges == LifeEdges::Wrap { 'T' } else { 'P' };
        format!("{}:{grid}{},{}", self.rule.text, self.size.x, self.size.y)
    }

    pub fn table(&self) -> Option<&RuleTable> {
        if let Family::Table(table) = &self.rule.family { Some(table) } else { None }
    }

    /// What a pattern that is cut from the board says beside its cells.
    pub fn notes(&self, corner: UVec2, generation: u64) -> Notes {
        Notes {
            rule: Some(self.rule_with_grid()),
            rule_line: None,
            table: self.table().cloned().map(Ok),
            position: Some(corner.as_ivec2() - (self.size / 2).as_ivec2()),
            generation,
        }
    }

    /// Whether the cells of `old` are this board's cells too, bit for bit.
    pub fn can_reuse(&self, old: &Self) -> bool {
        self.size == old.size && self.packing() == old.packing() && self.rule.states >= old.rule.states
    }

    /// The cell at a position, which wraps if the edges do.
    pub fn cell(&self, position: IVec2) -> Option<UVec2> {
        let wrapped = position.rem_euclid(self.size.as_ivec2());
        (self.edges == LifeEdges::Wrap || wrapped == position).then_some(wrapped.as_uvec2())
    }

    pub fn whole(&self) -> URect {
        URect { min: UVec2::ZERO, max: self.size }
    }

    pub fn check_state(&self, state: u8) -> Result<(), LifeError> {
        (u32::from(state) < self.rule.states).then_some(()).ok_or(LifeError::State { state, states: self.rule.states })
    }

    pub fn check_fit(&self, pattern: &Pattern) -> Result<(), LifeError> {
        if pattern.size().cmpgt(self.size).any() {
            return Err(LifeError::TooLarge { pattern: pattern.size(), board: self.size });
        }
        self.check_state(pattern.highest_state())
    }

    /// The top left of a pattern that fits: where Golly would put it, or else what centres it.
    pub fn place(&self, pattern: &Pattern) -> UVec2 {
        let placed = pattern.position().map(|position| position.saturating_add((self.size / 2).as_ivec2()));
        let inside = placed.filter(|&corner| self.holds(corner, pattern.size()));
        inside.map_or(self.size / 2 - pattern.size() / 2, |corner| corner.as_uvec2())
    }

    /// Whether a pattern of `size` lies within the edges when its top left is at `corner`.
    pub fn holds(&self, corner: IVec2, size: UVec2) -> bool {
        corner.min_element() >= 0 && (corner.as_uvec2() + size).cmple(self.size).all()
    }
}
