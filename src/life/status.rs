//! What a board reports.

use std::{io, path::PathBuf};

use bevy::prelude::*;

use super::{LifeProcessor, Pattern};

/// The latest count of a [`Life`](super::Life) board, a few frames old from the GPU. The plugin writes it.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct LifeStatus {
    /// The generation that was counted.
    pub generation: u64,
    /// How many cells were in a state other than 0.
    pub population: u64,
    /// What runs the board now.
    pub processor: LifeProcessor,
    pub(super) settled: bool,
    #[reflect(ignore, clone)]
    pub(super) error: Option<LifeError>,
}

impl LifeStatus {
    /// Whether all that was asked up to the last frame has been done, painted and counted.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// What is wrong with the board's fields, if anything. It is also logged, once. Meanwhile the
    /// board runs on with the last usable ones.
    pub fn error(&self) -> Option<&LifeError> {
        self.error.as_ref()
    }
}

/// The answer to [`Life::read`](super::Life::read).
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct LifeCells {
    /// The board's entity.
    pub board: Entity,
    /// The part of the rectangle that is on the board.
    pub rect: URect,
    /// Its cells, with the board's rule and generation.
    pub cells: Pattern,
}

/// The outcome of [`Life::save`](super::Life::save). A failure is also logged.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct LifeSaved {
    /// The board's entity.
    pub board: Entity,
    /// The file.
    pub path: PathBuf,
    /// Whether it was written.
    pub result: io::Result<()>,
}

/// The GPU device was lost, and with it any reads and saves of this board that were under way.
///
/// Its cells are not lost. It goes back to a recent copy and does again what was asked since, so its
/// generation falls for a moment.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct LifeLost {
    /// The board's entity.
    pub board: Entity,
}

/// Why a [`Life`](super::Life) board refused something.
#[derive(thiserror::Error, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LifeError {
    /// The rule cannot be read, or has a grid that boards do not.
    #[error("the rule `{rule}` cannot be run: {cause}")]
    #[non_exhaustive]
    Rule {
        /// As it was written.
        rule: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A side is zero, or past the limit for the rule.
    #[error("a board of {} x {} cells cannot be made: with this rule a side must have from 1 to {limit}", size.x, size.y)]
    #[non_exhaustive]
    Size {
        /// The size that was asked for.
        size: UVec2,
        /// The most cells along a side.
        limit: u32,
    },
    /// The pattern is wider or taller than the board.
    #[error("the pattern of {} x {} cells is too large for the board of {} x {}", pattern.x, pattern.y, board.x, board.y)]
    #[non_exhaustive]
    TooLarge {
        /// The pattern's size.
        pattern: UVec2,
        /// The board's size.
        board: UVec2,
    },
    /// The pattern would cross a dead edge.
    #[error("at {corner}, the pattern of {} x {} cells would cross an edge of the board of {} x {}", pattern.x, pattern.y, board.x, board.y)]
    #[non_exhaustive]
    OverEdge {
        /// The pattern's size.
        pattern: UVec2,
        /// Where its top left was to go.
        corner: IVec2,
        /// The board's size.
        board: UVec2,
    },
    /// The pattern has a state that the rule lacks.
    #[error("the pattern has cells in state {state}, and the rule has only {states} states")]
    #[non_exhaustive]
    State {
        /// The pattern's highest state.
        state: u8,
        /// How many the rule has.
        states: u32,
    },
}
