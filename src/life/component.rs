//! The [`Life`] component.

use std::{collections::VecDeque, path::PathBuf};

use bevy::prelude::*;

use super::{
    LifeError, LifeImage, LifePalette, LifeStatus, LifeView, Pattern,
    board::{Board, Request, SaveTo},
    runner::Runner,
};
use crate::settings::{builders, within};

/// A board of cells on the GPU. Cell (0, 0) is the top left.
///
/// Its methods, and changes to its fields, take effect in the order given, even before the GPU is
/// ready. One that is refused leaves the board as it was. A scene saves the fields but not the
/// cells; use [`Life::save`] for those.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// let mut life = Life::empty(64, 64).with_paused(true);
/// life.stamp(&"bo$2bo$3o!".parse()?, IVec2::new(10, 10))?;
/// life.step(100);
/// life.save("glider.rle");
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Component, Reflect, Debug)]
#[reflect(Component, Default)]
#[require(LifeView, LifePalette, LifeImage, LifeStatus, Runner)]
#[non_exhaustive]
pub struct Life {
    /// Columns and rows. A change keeps the cells that still fit, counted from the top left.
    pub size: UVec2,
    /// Such as `B3/S23`, `345/2/4`, `B2-a/S12`, `B2/S34H` or `MAP…`. A suffix such as `:T200,150`
    /// or `:P30,20` is moved into the size and the edges.
    pub rule: String,
    /// What lies beyond the edges.
    pub edges: LifeEdges,
    /// Generations a second. With infinity, or more than the GPU can do, it runs as fast as it
    /// can without holding the game up.
    #[reflect(@0.0..=f32::INFINITY)]
    pub speed: f32,
    /// Stops the clock. [`Life::step`] still works.
    pub paused: bool,
    #[reflect(ignore)]
    pub(super) queue: Queue,
}

/// What lies beyond the edges of a [`Life`] board.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum LifeEdges {
    /// The opposite edge: the board is a torus.
    #[default]
    Wrap,
    /// Cells that stay dead.
    Dead,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    pub requests: VecDeque<Request>,
    /// The board after those requests; nothing until the fields have been usable.
    pub board: Option<Board>,
    /// The fields when they were last looked at, and what was wrong with them.
    seen: Option<(UVec2, LifeEdges, String)>,
    pub error: Option<LifeError>,
    starts_empty: bool,
}

impl Default for Life {
    fn default() -> Self {
        Self::new(200, 150)
    }
}

impl Life {
    /// The most cells along a side under a two-state B/S rule.
    pub const MAX_SIDE: u32 = 16384;
    /// The most cells along a side under any other rule.
    pub const MAX_TABLE_SIDE: u32 = 8192;

    /// Conway's rule on a torus at 20 generations a second, with a quarter of the cells alive.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            size: uvec2(width, height),
            rule: "B3/S23".into(),
            edges: default(),
            speed: 20.0,
            paused: false,
            queue: default(),
        }
    }

    /// Like [`Life::new`], with no cell alive.
    pub fn empty(width: u32, height: u32) -> Self {
        Self { queue: Queue { starts_empty: true, ..default() }, ..Self::new(width, height) }
    }

    builders! {
        with_rule => rule: &str,
        with_edges => edges: LifeEdges,
        with_speed => speed: f32,
        with_paused => paused: bool,
    }

    /// Sets [`rule`](Self::rule) if it is usable. Cells in states that it lacks die.
    pub fn set_rule(&mut self, rule: &str) -> Result<(), LifeError> {
        self.adopt(Board::new(self.size, self.edges, rule)?);
        Ok(())
    }

    /// Sets [`size`](Self::size) if it is usable.
    pub fn resize(&mut self, size: UVec2) -> Result<(), LifeError> {
        self.adopt(Board::new(size, self.edges, &self.rule)?);
        Ok(())
    }

    /// Runs exactly this many generations, over as many frames as that needs.
    pub fn step(&mut self, generations: u64) {
        self.follow_fields();
        match self.queue.requests.back_mut() {
            Some(Request::Step(waiting)) => *waiting = waiting.saturating_add(generations),
            _ => self.request(|_| (generations > 0).then_some(Request::Step(generations))),
        }
    }

    /// Kills every cell, and starts again at generation 0.
    pub fn clear(&mut self) {
        self.request(|_| Some(Request::Restart(0)));
    }

    /// Starts again with each cell alive by the chance `density`. A seed always gives the same cells.
    pub fn randomize(&mut self, density: f32, seed: u32) {
        self.clear();
        self.request(|board| {
            Some(Request::Fill { rect: board.whole(), state: 1, density: within(density, 0.0..=1.0), seed })
        });
    }

    /// Sets one cell: 0 is dead and 1 alive. Beyond a dead edge, or with a state that the rule
    /// lacks, nothing happens.
    pub fn set_cell(&mut self, position: IVec2, state: u8) {
        let Ok(board) = self.board() else { return };
        let Some(cell) = board.cell(position).filter(|_| board.check_state(state).is_ok()) else { return };
        match self.queue.requests.back_mut() {
            Some(Request::Set(cells)) => cells.push((cell, state)),
            _ => self.queue.requests.push_back(Request::Set(vec![(cell, state)])),
        }
    }

    /// Sets the cells of a rectangle, from `min` up to but not including `max`, as far as they
    /// are on the board. With a state that the rule lacks, nothing happens.
    pub fn fill(&mut self, rect: URect, state: u8) {
        self.request(|board| {
            let fill = Request::Fill { rect: rect.intersect(board.whole()), state, density: 1.0, seed: 0 };
            board.check_state(state).ok().and(Some(fill))
        });
    }

    /// Adds a pattern's live cells, with its top left at `corner`. It wraps if the edges do.
    pub fn stamp(&mut self, pattern: &Pattern, corner: IVec2) -> Result<(), LifeError> {
        let board = self.board()?;
        board.check_fit(pattern)?;
        let fits = board.edges == LifeEdges::Wrap || board.holds(corner, pattern.size());
        let corner = board.cell(corner).filter(|_| fits).ok_or(LifeError::OverEdge {
            pattern: pattern.size(),
            corner,
            board: board.size,
        })?;
        self.queue.requests.push_back(Request::Stamp(pattern.clone(), corner));
        Ok(())
    }

    /// Replaces the cells with a pattern, and takes its rule, grid and generation.
    ///
    /// It lands where Golly would put it, or in the middle if it does not fit there.
    pub fn load(&mut self, pattern: &Pattern) -> Result<(), LifeError> {
        let board = Board::new(self.size, self.edges, pattern.rule().unwrap_or(&self.rule))
            .map_err(|error| pattern.blame_rule(error))?;
        board.check_fit(pattern)?;
        let placed = pattern.position().map(|position| position.saturating_add((board.size / 2).as_ivec2()));
        let corner = placed
            .filter(|&corner| board.holds(corner, pattern.size()))
            .map_or(board.size / 2 - pattern.size() / 2, |corner| corner.as_uvec2());
        self.adopt(board);
        self.queue.requests.extend([Request::Restart(pattern.generation()), Request::Stamp(pattern.clone(), corner)]);
        Ok(())
    }

    /// Asks for the cells of a rectangle, from `min` up to but not including `max`. They arrive
    /// in a [`LifeCells`](super::LifeCells) message a few frames later.
    pub fn read(&mut self, rect: URect) {
        self.request(|board| Some(Request::Read { rect: rect.intersect(board.whole()), save_to: None }));
    }

    /// Saves the board as RLE, with its rule, grid, position and generation. The outcome arrives
    /// in a [`LifeSaved`](super::LifeSaved) message. A failure leaves the old file whole.
    pub fn save(&mut self, path: impl Into<PathBuf>) {
        self.request(|board| Some(Request::Read { rect: board.whole(), save_to: Some(SaveTo::new(path.into())) }));
    }

    fn request(&mut self, make: impl FnOnce(&Board) -> Option<Request>) {
        let request = self.board().ok().and_then(make);
        self.queue.requests.extend(request);
    }

    fn board(&mut self) -> Result<&Board, LifeError> {
        self.follow_fields();
        let unusable =
            || self.queue.error.clone().unwrap_or(LifeError::Size { size: self.size, limit: Self::MAX_SIDE });
        self.queue.board.as_ref().ok_or_else(unusable)
    }

    /// Turns a change to the public fields into a request.
    pub(super) fn follow_fields(&mut self) {
        if self
            .queue
            .seen
            .as_ref()
            .is_some_and(|(size, edges, rule)| (*size, *edges, rule) == (self.size, self.edges, &self.rule))
        {
            return;
        }
        match Board::new(self.size, self.edges, &self.rule) {
            Ok(board) => self.adopt(board),
            Err(error) => {
                (self.queue.error, self.queue.seen) = (Some(error), Some((self.size, self.edges, self.rule.clone())))
            }
        }
    }

    fn adopt(&mut self, board: Board) {
        (self.size, self.edges) = (board.size, board.edges);
        // The game's own spelling stays, so that a text field is not rewritten while it is typed in.
        if self.rule.contains(':')
            || !Board::new(self.size, self.edges, &self.rule).is_ok_and(|written| written == board)
        {
            self.rule.clone_from(&board.rule.text);
        }
        let queue = &mut self.queue;
        (queue.error, queue.seen) = (None, Some((self.size, self.edges, self.rule.clone())));
        let before = queue.board.replace(board.clone());
        if before.as_ref() != Some(&board) {
            queue.requests.push_back(Request::Become(board));
        }
        match before {
            Some(_) => {}
            None if queue.starts_empty => self.clear(),
            None => self.randomize(0.25, 0),
        }
    }
}
