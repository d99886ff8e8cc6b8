//! What a request will cost on the GPU.
//!
//! Only the GPU knows which tiles are awake, and its word comes frames late. So the cost of a step is reckoned
//! as if what was awake then, and what has been edited since, were one patch that grows as fast as the rule lets it.

use bevy::prelude::*;

use crate::life::{
    board::{Board, Packing, TILE_ROWS},
    canvas::Window,
    pace::{BATCH, PAINTED_STEPS},
    request::{Fill, Request},
    rule::Family,
};

/// In x the device's work, as so many cell updates of a batch. In y the seconds that the CPU needs to send it.
/// The ratios are those of a software device, where they matter most.
pub(super) type Cost = Vec2;

const DISPATCH: Cost = vec2(4e6, 2e-5);
const STACK_PLANNED: f32 = 200.0;
/// For each cell.
const SINGLE_STEP: f32 = 7.0;
const BLOCK_STEP: f32 = 40.0;
const TREE_STEP: f32 = 300.0;
const ROW_OF_RANGE: f32 = 20.0;
const RANDOM_CELL: f32 = 40.0;
/// For each texel.
const TEXEL_FILLED: f32 = 1500.0;
const TEXEL_PATCHED: Cost = vec2(6000.0, 1.5e-7);
/// A cell that is stamped by itself.
const CELL_SET: Cost = vec2(300.0, 2e-8);
const PIXEL_PAINTED: f32 = 400.0;

/// What has been asked of the GPU that can wake tiles.
#[derive(Clone, Copy, Default)]
pub(super) struct Stirring {
    pub edited_cells: f32,
    pub generations: f32,
}

impl Stirring {
    pub fn and(self, other: Self) -> Self {
        Self { edited_cells: self.edited_cells + other.edited_cells, generations: self.generations + other.generations }
    }
}

pub(super) struct Forecast<'a> {
    pub board: &'a Board,
    pub window: Window,
    pub awake_tiles: u32,
    /// Since those were counted.
    pub stirring: Stirring,
}

impl Forecast<'_> {
    fn cells_in_texel(&self) -> f32 {
        (128 / self.board.packing().bits()) as f32
    }

    fn all_cells(&self) -> f32 {
        self.board.columns() as f32 * self.cells_in_texel() * self.board.size.y as f32
    }

    /// The cost of the first `parts` of a request.
    pub fn cost(&self, request: &Request, parts: u64) -> Cost {
        let cells = parts as f32 * request.cells_in_part(self.board) as f32;
        let texels = cells / self.cells_in_texel() + parts as f32;
        let all_texels = self.all_cells() / self.cells_in_texel();
        let painting = vec2(self.painting(cells), 0.0);
        match request {
            Request::Step(_) => self.steps(parts, self.awake_cells_during(parts)),
            Request::Fill(fill) if fill.chance < Fill::CERTAIN => {
                DISPATCH + painting + vec2(texels * TEXEL_FILLED + cells * RANDOM_CELL, 0.0)
            }
            Request::Fill(_) | Request::Restart { .. } => DISPATCH + painting + vec2(texels * TEXEL_FILLED, 0.0),
            Request::Stamp { pattern, .. } if pattern.packing() == self.board.packing() => {
                painting + texels * TEXEL_PATCHED
            }
            Request::Stamp { .. } | Request::Set(_) => painting + cells * CELL_SET,
            Request::Read { rect, .. } => {
                DISPATCH + vec2(rect.size().as_vec2().element_product() / self.cells_in_texel() * TEXEL_FILLED, 0.0)
            }
            Request::Become { board, .. } => {
                DISPATCH + vec2((board.columns() * board.size.y) as f32 * TEXEL_FILLED, 0.0)
            }
            Request::Copy(_) => DISPATCH + vec2(all_texels * TEXEL_FILLED / 4.0, 0.0),
        }
    }

    /// The same, if no more tiles wake.
    pub fn likely_cost(&self, request: &Request, parts: u64) -> Cost {
        match request {
            Request::Step(_) => self.steps(parts, self.counted_cells().min(self.all_cells())),
            _ => self.cost(request, parts),
        }
    }

    /// How many parts of a request cost no more than `limit`.
    pub fn parts_within(&self, request: &Request, limit: Cost) -> u64 {
        let fits = |parts| self.cost(request, parts).cmple(limit).all();
        if fits(request.parts()) {
            return request.parts();
        }
        let stride = self.least_parts(request);
        let (mut low, mut high) = (0, request.parts() / stride);
        while low < high {
            let middle = high - (high - low) / 2;
            if fits(middle * stride) { low = middle } else { high = middle - 1 }
        }
        low * stride
    }

    /// A request is cut no finer than this. A whole batch costs little more than one step of it would.
    pub fn least_parts(&self, request: &Request) -> u64 {
        let is_batched = matches!(request, Request::Step(_)) && self.board.packing() == Packing::Bits;
        if is_batched { request.parts().clamp(1, BATCH) } else { 1 }
    }

    /// How a request adds to the stirring.
    pub fn stirring_of(&self, request: &Request) -> Stirring {
        let tile = self.cells_in_texel() * TILE_ROWS as f32;
        let edited_cells = match request {
            Request::Step(generations) => return Stirring { generations: *generations as f32, ..default() },
            Request::Become { board, keeps_cells } if *keeps_cells || board.rule.fills_emptiness() => {
                board.size.as_vec2().element_product()
            }
            Request::Become { .. } | Request::Read { .. } | Request::Copy(_) => 0.0,
            // Emptied tiles run twice, and only those that had cells.
            Request::Restart { .. } => 0.0,
            edit => edit.parts() as f32 * edit.cells_in_part(self.board) as f32 + 9.0 * tile,
        };
        Stirring { edited_cells, ..default() }
    }

    fn counted_cells(&self) -> f32 {
        self.awake_tiles as f32 * self.cells_in_texel() * TILE_ROWS as f32
    }

    /// At most, on the mean over these generations.
    fn awake_cells_during(&self, generations: u64) -> f32 {
        let awake = self.counted_cells() + self.stirring.edited_cells;
        let growth = 2.0 * self.board.rule.range() as f32 * (self.stirring.generations + 0.5 * generations as f32);
        if awake == 0.0 { 0.0 } else { (awake.sqrt() + growth).powi(2).min(self.all_cells()) }
    }

    fn steps(&self, generations: u64, awake_cells: f32) -> Cost {
        let (batches, singles) = match self.board.packing() {
            Packing::Bits => (generations / BATCH, generations % BATCH),
            Packing::Bytes => (0, generations),
        };
        let single = match &self.board.rule.family {
            Family::Totals(_) => SINGLE_STEP,
            Family::Block(_) => BLOCK_STEP,
            Family::Table(_) => TREE_STEP,
            Family::Range(rule) => BLOCK_STEP + ROW_OF_RANGE * rule.half_widths.len() as f32,
        };
        let stacks = self.board.stacks() as f32;
        let planning = (batches + singles) as f32 * (DISPATCH + vec2(stacks * STACK_PLANNED, 0.0));
        let updates = awake_cells * ((batches * BATCH) as f32 + singles as f32 * single);
        let paintings = if generations <= PAINTED_STEPS { generations } else { 1 };
        planning + vec2(updates + paintings as f32 * self.painting(awake_cells), 0.0)
    }

    fn painting(&self, cells: f32) -> f32 {
        let Window { pixels, cells_per_pixel, .. } = self.window;
        let changed = (cells / (cells_per_pixel * cells_per_pixel)).min(pixels.element_product() as f32);
        changed * PIXEL_PAINTED * (1.0 + 0.7 * cells_per_pixel.min(32.0))
    }
}
