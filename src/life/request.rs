//! What can be asked of a board, whichever processor runs it.

use std::{
    ops::Range,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use bevy::prelude::*;

use super::{Pattern, board::Board};

/// One thing asked of a board. They happen in order, and positions are within the board.
#[derive(Clone, Debug)]
pub(super) enum Request {
    /// With `keeps_cells`, those that still fit stay. Without, the board starts empty.
    Become {
        board: Board,
        keeps_cells: bool,
    },
    /// Sets the generation, and empties these rows and the trail.
    Restart {
        generation: u64,
        rows: Range<u32>,
    },
    Fill(Fill),
    Set(Vec<(UVec2, u8)>),
    /// Adds the live cells in some of a pattern's rows.
    Stamp {
        pattern: Pattern,
        corner: UVec2,
        rows: Range<u32>,
    },
    Step(u64),
    Read {
        rect: URect,
        save_to: Option<SaveTo>,
    },
    /// Copies the whole board from the GPU, for the [journal](super::journal).
    Copy(Arc<OnceLock<Pattern>>),
}

/// Gives each cell of a rectangle `state` by a chance, and otherwise kills it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fill {
    pub rect: URect,
    pub state: u8,
    /// In parts of [`Fill::CERTAIN`].
    pub chance: u32,
    pub seed: u32,
}

impl Fill {
    pub const CERTAIN: u32 = 1 << 16;

    pub fn solid(rect: URect, state: u8) -> Self {
        Self { rect, state, chance: Self::CERTAIN, seed: 0 }
    }

    pub fn soup(board: &Board, density: f32, seed: u32) -> Self {
        Self { rect: board.whole(), state: 1, chance: (density * Self::CERTAIN as f32) as u32, seed }
    }

    pub fn clearing(board: &Board, rows: Range<u32>) -> Self {
        Self::solid(URect::new(0, rows.start, board.size.x, rows.end), 0)
    }
}

/// New values for some bits of one 32-bit word of a board.
#[derive(Clone, Copy)]
pub(super) struct WordEdit {
    pub row: u32,
    pub word: u32,
    pub changed: u32,
    pub values: u32,
}

impl Request {
    pub fn stamp(pattern: &Pattern, corner: UVec2) -> Self {
        Self::Stamp { pattern: pattern.clone(), corner, rows: 0..pattern.size().y }
    }

    /// What makes any board into `board` with exactly these cells.
    pub fn rebuilding(board: &Board, cells: &Pattern) -> [Self; 3] {
        [
            Self::Become { board: board.clone(), keeps_cells: false },
            Self::Restart { generation: cells.generation(), rows: 0..0 },
            Self::stamp(cells, UVec2::ZERO),
        ]
    }

    pub fn save_to(&self) -> Option<&SaveTo> {
        match self {
            Self::Read { save_to, .. } => save_to.as_ref(),
            _ => None,
        }
    }

    pub fn changes_board(&self) -> bool {
        !matches!(self, Self::Read { .. } | Self::Copy(_))
    }

    /// How many parts it can be cut into: generations, rows or cells.
    pub fn parts(&self) -> u64 {
        match self {
            Self::Restart { rows, .. } | Self::Stamp { rows, .. } => rows.len() as u64,
            Self::Fill(fill) => fill.rect.height().into(),
            Self::Set(cells) => cells.len() as u64,
            Self::Step(generations) => *generations,
            Self::Become { .. } | Self::Read { .. } | Self::Copy(_) => 1,
        }
    }

    /// How many cells each part of an edit covers.
    pub fn cells_in_part(&self, board: &Board) -> u32 {
        match self {
            Self::Restart { .. } => board.size.x,
            Self::Fill(fill) => fill.rect.width(),
            Self::Stamp { pattern, .. } => pattern.size().x,
            _ => 1,
        }
    }

    /// Keeps this many parts, which must be at least one, and returns any others.
    pub fn split_off(&mut self, parts: u64) -> Option<Self> {
        if parts >= self.parts() {
            return None;
        }
        let cut = |rows: &mut Range<u32>| {
            let middle = rows.start + parts as u32;
            middle..std::mem::replace(&mut rows.end, middle)
        };
        match self {
            Self::Restart { generation, rows } => Some(Self::Restart { generation: *generation, rows: cut(rows) }),
            Self::Stamp { pattern, corner, rows } => {
                Some(Self::Stamp { pattern: pattern.clone(), corner: *corner, rows: cut(rows) })
            }
            Self::Fill(fill) => {
                let mut rest = *fill;
                rest.rect.min.y += parts as u32;
                fill.rect.max.y = rest.rect.min.y;
                Some(Self::Fill(rest))
            }
            Self::Set(cells) => Some(Self::Set(cells.split_off(parts as usize))),
            Self::Step(generations) => Some(Self::Step(std::mem::replace(generations, parts) - parts)),
            Self::Become { .. } | Self::Read { .. } | Self::Copy(_) => None,
        }
    }

    /// The words that a `Set` or a `Stamp` changes, in order.
    pub fn for_each_word(&self, board: &Board, mut edit: impl FnMut(WordEdit)) {
        let packing = board.packing();
        let one_cell = |cell: UVec2, state: u8| {
            let (word, shift, changed) = packing.locate(cell.x);
            WordEdit { row: cell.y, word: word as u32, changed, values: u32::from(state) << shift }
        };
        let (pattern, corner, rows) = match self {
            Self::Set(cells) => return cells.iter().for_each(|&(cell, state)| edit(one_cell(cell, state))),
            Self::Stamp { pattern, corner, rows } => (pattern, *corner, rows.clone()),
            _ => return,
        };
        let cells_in_word = 32 / pattern.packing().bits();
        for y in rows {
            let row = (corner.y + y) % board.size.y;
            for (index, &source) in (0..).zip(pattern.row_words(y)).filter(|(_, source)| **source != 0) {
                let first = (corner.x + index * cells_in_word) % board.size.x;
                if pattern.packing() == packing && first + cells_in_word <= board.size.x {
                    // The word moves whole, and lands on two of the board's.
                    let (word, shift, _) = packing.locate(first);
                    let moved = u64::from(source) << shift;
                    for (word, values) in (word as u32..).zip([moved as u32, (moved >> 32) as u32]) {
                        if values != 0 {
                            edit(WordEdit { row, word, changed: packing.occupied(values.into()) as u32, values });
                        }
                    }
                    continue;
                }
                for offset in 0..cells_in_word {
                    let (_, shift, mask) = pattern.packing().locate(offset);
                    if source & mask != 0 {
                        edit(one_cell(uvec2((first + offset) % board.size.x, row), ((source & mask) >> shift) as u8));
                    }
                }
            }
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
                "{} was not saved: its board was gone before the cells were read; wait for `LifeSaved`",
                path.display()
            );
        }
    }
}
