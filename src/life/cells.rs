//! What a [`Life`](super::Life) knows of its cells: what has been asked, and what is needed to make them again.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{
    LifeEdges, LifeError, LifeGrid, LifeState, Pattern, RuleTable,
    board::Board,
    journal::Journal,
    request::{Request, SaveTo},
};

/// Reflection sees it as one value, which a scene [saves](super::scene).
#[derive(Reflect, Debug, Default)]
#[reflect(opaque, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cells {
    pub(super) requests: VecDeque<Request>,
    /// How many of the first requests were done once already. Nothing may cancel or pause those.
    pub(super) replays: usize,
    /// The board after those requests; nothing until the fields have been usable.
    pub(super) board: Option<Board>,
    /// Those that the rule may name.
    pub(super) tables: Vec<RuleTable>,
    /// The fields when they were last looked at, and what was wrong with them.
    pub(super) seen: Option<(UVec2, LifeEdges, String)>,
    pub(super) error: Option<LifeError>,
    pub(super) starts_empty: bool,
    pub(super) has_no_gpu: bool,
    /// What came before the requests is in one of these: on the CPU the grid, on the GPU the journal.
    pub(super) grid: Option<LifeGrid>,
    pub(super) journal: Journal,
    /// What the CPU has read, until the plugin passes it on.
    pub(super) answers: Vec<Answer>,
}

/// The cells that a `Read` asked for.
#[derive(Debug)]
pub(super) struct Answer {
    pub rect: URect,
    pub cells: Pattern,
    pub save_to: Option<SaveTo>,
}

impl Cells {
    /// Puts what has been done back before the requests, so that either processor can start from nothing.
    pub(super) fn rewind(&mut self) {
        let journal = std::mem::take(&mut self.journal);
        self.replay(journal.requests());
    }

    /// The same for a board that leaves the CPU.
    pub(super) fn rewind_grid(&mut self) {
        let grid = self.grid.take();
        self.replay(grid.iter().flat_map(LifeGrid::rebuilding));
    }

    fn replay(&mut self, done: impl DoubleEndedIterator<Item = Request>) {
        for request in done.rev() {
            self.requests.push_front(request);
            self.replays += 1;
        }
    }

    /// The request that may be done next. While the plugin is paused, a step holds up all behind it.
    pub(super) fn next_request(&self, state: LifeState) -> Option<&Request> {
        let may_step = state == LifeState::Running || self.replays > 0;
        self.requests.front().filter(|request| may_step || !matches!(request, Request::Step(_)))
    }

    /// Takes up to this many parts of the first request, and says whether that is all of it.
    pub(super) fn take_next(&mut self, most_parts: u64) -> Option<(Request, bool)> {
        let mut request = self.requests.pop_front()?;
        let rest = request.split_off(most_parts);
        let is_whole = rest.is_none();
        match rest {
            Some(rest) => self.requests.push_front(rest),
            None => self.replays = self.replays.saturating_sub(1),
        }
        Some((request, is_whole))
    }

    /// Does up to this many parts of the next request. Nothing if there is none.
    pub(super) fn run_next_on_cpu(&mut self, most_parts: u64) -> Option<()> {
        let (request, _) = self.take_next(most_parts)?;
        match (request, &mut self.grid) {
            (Request::Become { board, keeps_cells }, grid) => {
                *grid = Some(LifeGrid::new(board, grid.take().filter(|_| keeps_cells)));
            }
            (Request::Read { rect, save_to }, Some(grid)) => {
                self.answers.push(Answer { rect, cells: grid.pattern(rect), save_to });
            }
            (Request::Step(generations), Some(grid)) => grid.step(generations),
            (edit, Some(grid)) => grid.edit(edit),
            (_, None) => {}
        }
        Some(())
    }
}

/// A clone comes to the same cells, and leaves reads and saves to the original.
impl Clone for Cells {
    fn clone(&self) -> Self {
        let mut clone = Self {
            requests: self.requests.iter().filter(|request| request.changes_board()).cloned().collect(),
            replays: self.replays,
            board: self.board.clone(),
            tables: self.tables.clone(),
            starts_empty: self.starts_empty,
            ..default()
        };
        clone.replay(self.grid.iter().flat_map(LifeGrid::rebuilding).chain(self.journal.requests()));
        clone
    }
}
