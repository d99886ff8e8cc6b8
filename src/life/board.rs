//! A board's checked settings, how its cells are packed, and what can be asked of it.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bevy::prelude::*;

use super::{Life, LifeEdges, LifeError, Pattern, rule::Rule};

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
    /// [`Rule::totals`]; with them, the board takes the fast path.
    pub totals: Option<[u32; 2]>,
}

impl Board {
    /// A grid suffix in `rule` overrides `size` and `edges`.
    pub fn new(mut size: UVec2, mut edges: LifeEdges, rule: &str) -> Result<Self, LifeError> {
        let (rule, grid) = Rule::parse(rule)?;
        if let Some(grid) = grid {
            (size, edges) = (UVec2::select(grid.size.cmpeq(UVec2::ZERO), size, grid.size), grid.edges);
        }
        let board = Self { size, edges, totals: rule.totals(), rule };
        let limit = board.packing().max_side();
        if size.min_element() == 0 || size.max_element() > limit {
            return Err(LifeError::Size { size, limit });
        }
        Ok(board)
    }

    pub fn packing(&self) -> Packing {
        if self.totals.is_some() { Packing::Bits } else { Packing::Bytes }
    }

    /// Texels of four words in each row.
    pub fn columns(&self) -> u32 {
        self.packing().words(self.size.x).div_ceil(4)
    }

    /// The rule with the suffix that gives Golly this grid.
    pub fn rule_with_grid(&self) -> String {
        let grid = if self.edges == LifeEdges::Wrap { 'T' } else { 'P' };
        format!("{}:{grid}{},{}", self.rule.text, self.size.x, self.size.y)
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

    /// Whether a pattern of `size` lies within the edges when its top left is at `corner`.
    pub fn holds(&self, corner: IVec2, size: UVec2) -> bool {
        corner.min_element() >= 0 && (corner.as_uvec2() + size).cmple(self.size).all()
    }
}

/// One thing asked of a board. They happen in order, and positions are within the board.
#[derive(Debug)]
pub(super) enum Request {
    /// Keeps the cells that still fit.
    Become(Board),
    /// Empties the board and its trail, and sets the generation.
    Restart(u64),
    Fill {
        rect: URect,
        state: u8,
        density: f32,
        seed: u32,
    },
    Set(Vec<(UVec2, u8)>),
    Stamp(Pattern, UVec2),
    Step(u64),
    Read {
        rect: URect,
        save_to: Option<SaveTo>,
    },
}

impl Request {
    pub fn save_to(&self) -> Option<&SaveTo> {
        match self {
            Self::Read { save_to, .. } => save_to.as_ref(),
            _ => None,
        }
    }
}

/// A file that a board has been asked to save. Clones share it, and one of them must take it: if none
/// does, as when the game exits, that is logged.
#[derive(Clone, Debug)]
pub(super) struct SaveTo(Arc<Untaken>);

#[derive(Debug)]
struct Untaken(Mutex<Option<PathBuf>>);

impl SaveTo {
    pub fn new(path: PathBuf) -> Self {
        Self(Arc::new(Untaken(Mutex::new(Some(path)))))
    }

    pub fn take(&self) -> Option<PathBuf> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn is_taken(&self) -> bool {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}

impl Drop for Untaken {
    fn drop(&mut self) {
        if let Ok(Some(path)) = self.0.get_mut() {
            error!(
                "{} was not saved: its board was gone before the cells came from the GPU; wait for `LifeSaved`",
                path.display()
            );
        }
    }
}
