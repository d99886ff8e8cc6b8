//! The [`Life`] component.

use std::path::PathBuf;

use bevy::prelude::*;

use super::{
    LifeError, LifeGrid, LifeImage, LifePalette, LifeStatus, LifeView, Pattern, RuleTable,
    board::Board,
    cells::Cells,
    request::{Fill, Request, SaveTo},
    runner::Runner,
};
use crate::settings::{builders, within};

/// A board of cells, on the GPU or the CPU. Cell (0, 0) is the top left.
///
/// Its methods, and changes to its fields, take effect in the order given, even before the GPU is
/// ready. One that is refused leaves the board as it was. A Bevy scene saves it with its cells.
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
    /// Such as `B3/S23`, `345/2/4`, `B2-a/S12`, `B2/S34H`, `MAP…`, `R5,C0,M1,S34..58,B34..45,NM`, or
    /// the name of a [table](Life::set_table). A suffix such as `:T200,150` or `:P30,20` is moved into the
    /// size and the edges.
    pub rule: String,
    /// What lies beyond the edges.
    pub edges: LifeEdges,
    /// Generations a second. With infinity, or more than can be done, it runs as fast as the
    /// [`LifeBudget`](super::LifeBudget) allows.
    #[reflect(@0.0..=f32::INFINITY)]
    pub speed: f32,
    /// Stops the clock. [`Life::step`] still works.
    pub paused: bool,
    /// What runs it. A change keeps the cells.
    pub processor: LifeProcessor,
    pub(super) cells: Cells,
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

/// What runs a [`Life`] board. Both give the same cells.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, life::*};
/// let board = Life::new(64, 64).with_processor(LifeProcessor::Cpu);
/// ```
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum LifeProcessor {
    /// Compute shaders; or, on a server or under WebGL2, the CPU after all.
    #[default]
    Gpu,
    /// Bevy's compute threads. Only these boards have [`Life::cells_now`].
    Cpu,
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
    /// The largest range of a Larger than Life rule.
    pub const MAX_RANGE: u32 = 500;

    /// Conway's rule on a torus at 20 generations a second, with a quarter of the cells alive.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            size: uvec2(width, height),
            rule: "B3/S23".into(),
            edges: default(),
            speed: 20.0,
            paused: false,
            processor: default(),
            cells: default(),
        }
    }

    /// Like [`Life::new`], with no cell alive.
    pub fn empty(width: u32, height: u32) -> Self {
        Self { cells: Cells { starts_empty: true, ..default() }, ..Self::new(width, height) }
    }

    builders! {
        with_rule => rule: &str,
        with_edges => edges: LifeEdges,
        with_speed => speed: f32,
        with_paused => paused: bool,
        with_processor => processor: LifeProcessor,
    }

    /// Sets [`rule`](Self::rule) if it is usable. Cells in states that it lacks die.
    pub fn set_rule(&mut self, rule: &str) -> Result<(), LifeError> {
        self.adopt(Board::new(self.size, self.edges, rule, &self.cells.tables)?, true);
        Ok(())
    }

    /// Whether [`set_rule`](Self::set_rule) would take a rule, and if not, why.
    pub fn check_rule(&self, rule: &str) -> Result<(), LifeError> {
        Board::new(self.size, self.edges, rule, &self.cells.tables).map(drop)
    }

    /// Runs a table's rule, in its colours. From then on [`rule`](Self::rule) may name that table.
    pub fn set_table(&mut self, table: &RuleTable) -> Result<(), LifeError> {
        let board = Board::new(self.size, self.edges, table.name(), std::slice::from_ref(table))?;
        self.adopt(board, true);
        Ok(())
    }

    /// Sets [`size`](Self::size) if it is usable.
    pub fn resize(&mut self, size: UVec2) -> Result<(), LifeError> {
        self.adopt(Board::new(size, self.edges, &self.rule, &self.cells.tables)?, true);
        Ok(())
    }

    /// Runs exactly this many generations, over as many frames as that needs.
    pub fn step(&mut self, generations: u64) {
        self.follow_fields();
        match self.cells.requests.iter_mut().skip(self.cells.replays).next_back() {
            Some(Request::Step(waiting)) => *waiting = waiting.saturating_add(generations),
            _ => self.request(|_| (generations > 0).then_some(Request::Step(generations))),
        }
    }

    /// Forgets the generations of earlier [`step`](Self::step)s that have not begun. Edits and reads that
    /// waited for them go ahead.
    pub fn cancel_steps(&mut self) {
        let waiting = self.cells.requests.split_off(self.cells.replays);
        self.cells.requests.extend(waiting.into_iter().filter(|request| !matches!(request, Request::Step(_))));
    }

    /// Does all that has been asked of a CPU board, however long that takes and whatever the
    /// [`LifeState`](super::LifeState), and gives its cells. It needs no app.
    ///
    /// Nothing if the fields have never been usable, or while the board is on the GPU, which it leaves a few
    /// frames after [`processor`](Self::processor) changes.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_relief::{life::LifeProcessor, prelude::*};
    /// let mut life = Life::empty(9, 9).with_processor(LifeProcessor::Cpu).with_paused(true);
    /// life.stamp(&"3o!".parse()?, ivec2(3, 4))?;
    /// // In `FixedUpdate`:
    /// life.step(1);
    /// assert_eq!(life.cells_now().map(|cells| cells.state(ivec2(4, 3))), Some(1));
    /// # Ok::<(), BevyError>(())
    /// ```
    pub fn cells_now(&mut self) -> Option<&LifeGrid> {
        self.follow_fields();
        if !self.runs_on_cpu() {
            return None;
        }
        while self.cells.run_next_on_cpu(u64::MAX).is_some() {}
        self.cells.grid.as_mut().map(LifeGrid::counted)
    }

    /// Kills every cell, and starts again at generation 0.
    pub fn clear(&mut self) {
        self.request(|board| Some(Request::Restart { generation: 0, rows: 0..board.size.y }));
    }

    /// Starts again with each cell alive by the chance `density`. A seed always gives the same cells.
    pub fn randomize(&mut self, density: f32, seed: u32) {
        self.clear();
        self.request(|board| Some(Request::Fill(Fill::soup(board, within(density, 0.0..=1.0), seed))));
    }

    /// Sets one cell: 0 is dead and 1 alive. Beyond a dead edge, or with a state that the rule
    /// lacks, nothing happens.
    pub fn set_cell(&mut self, position: IVec2, state: u8) {
        let Ok(board) = self.board() else { return };
        let Some(cell) = board.cell(position).filter(|_| board.check_state(state).is_ok()) else { return };
        match self.cells.requests.back_mut() {
            Some(Request::Set(cells)) => cells.push((cell, state)),
            _ => self.cells.requests.push_back(Request::Set(vec![(cell, state)])),
        }
    }

    /// Sets the cells of a rectangle, from `min` up to but not including `max`, as far as they
    /// are on the board. With a state that the rule lacks, nothing happens.
    pub fn fill(&mut self, rect: URect, state: u8) {
        self.request(|board| {
            let fill = Request::Fill(Fill::solid(rect.intersect(board.whole()), state));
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
        self.cells.requests.push_back(Request::stamp(pattern, corner));
        Ok(())
    }

    /// Replaces the cells with a pattern, and takes its rule, table, grid and generation.
    ///
    /// It lands where Golly would put it, or in the middle if it does not fit there.
    pub fn load(&mut self, pattern: &Pattern) -> Result<(), LifeError> {
        let tables: Vec<_> = pattern.table().into_iter().chain(&self.cells.tables).cloned().collect();
        let board = Board::new(self.size, self.edges, pattern.rule().unwrap_or(&self.rule), &tables)
            .map_err(|error| pattern.blame_rule(error))?;
        board.check_fit(pattern)?;
        let corner = board.place(pattern);
        // A board that changes starts empty.
        let stale_rows = if self.cells.board.as_ref() == Some(&board) { 0..board.size.y } else { 0..0 };
        self.adopt(board, false);
        let restart = Request::Restart { generation: pattern.generation(), rows: stale_rows };
        self.cells.requests.extend([restart, Request::stamp(pattern, corner)]);
        Ok(())
    }

    /// Asks for the cells of a rectangle, from `min` up to but not including `max`. They arrive
    /// in a [`LifeCells`](super::LifeCells) message, a few frames later from the GPU.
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
        self.cells.requests.extend(request);
    }

    fn board(&mut self) -> Result<&Board, LifeError> {
        self.follow_fields();
        let unusable =
            || self.cells.error.clone().unwrap_or(LifeError::Size { size: self.size, limit: Self::MAX_SIDE });
        self.cells.board.as_ref().ok_or_else(unusable)
    }

    /// Whether the CPU may take the next request. A board that is to leave the GPU waits for its cells.
    pub(super) fn runs_on_cpu(&mut self) -> bool {
        let is_wanted = self.processor == LifeProcessor::Cpu || self.cells.has_no_gpu;
        if is_wanted && !self.cells.journal.has_steps() {
            self.cells.rewind();
        }
        is_wanted && self.cells.journal.is_empty()
    }

    /// Turns a change to the public fields into a request.
    pub(super) fn follow_fields(&mut self) {
        if self
            .cells
            .seen
            .as_ref()
            .is_some_and(|(size, edges, rule)| (*size, *edges, rule) == (self.size, self.edges, &self.rule))
        {
            return;
        }
        match Board::new(self.size, self.edges, &self.rule, &self.cells.tables) {
            Ok(board) => self.adopt(board, true),
            Err(error) => {
                (self.cells.error, self.cells.seen) = (Some(error), Some((self.size, self.edges, self.rule.clone())))
            }
        }
    }

    fn adopt(&mut self, board: Board, keeps_cells: bool) {
        (self.size, self.edges) = (board.size, board.edges);
        let cells = &mut self.cells;
        if let Some(table) = board.table() {
            cells.tables.retain(|known| known.name() != table.name());
            cells.tables.push(table.clone());
        }
        // The game's own spelling stays, so that a text field is not rewritten while it is typed in.
        if self.rule.contains(':')
            || !Board::new(self.size, self.edges, &self.rule, &cells.tables).is_ok_and(|written| written == board)
        {
            self.rule.clone_from(&board.rule.text);
        }
        (cells.error, cells.seen) = (None, Some((self.size, self.edges, self.rule.clone())));

        let before = cells.board.replace(board.clone());
        if before.as_ref() != Some(&board) {
            let soup = Fill::soup(&board, 0.25, 0);
            cells.requests.push_back(Request::Become { board, keeps_cells: keeps_cells && before.is_some() });
            if before.is_none() {
                cells.requests.push_back(Request::Restart { generation: 0, rows: 0..0 });
            }
            if before.is_none() && keeps_cells && !cells.starts_empty {
                cells.requests.push_back(Request::Fill(soup));
            }
        }
    }
}
