//! Paints a CPU board's image as `paint.wgsl` paints the GPU's, and only the blocks of pixels that can change.

use bevy::{
    prelude::*,
    tasks::{ComputeTaskPool, TaskPool},
};
use half::f16;

use super::{LifeGrid, low_bits, strip::Source};
use crate::life::canvas::{BLOCK_PIXELS, Canvas, Window};

const MAX_COVERED: u32 = 32;
const COLOR_SAMPLES: u32 = 4;
const FAINTEST_TRAIL: f32 = 1.0 / 1024.0;

type Pixel = [f16; 4];

#[derive(Default)]
pub(in crate::life) struct Painter {
    /// What the image was last painted through, and at which generation.
    painted: Option<(Canvas, u64)>,
    /// For each pixel.
    trail: Vec<f32>,
    /// For each block: whether a further generation changes it, even if its cells sleep.
    restless: Vec<bool>,
}

/// One painting of an image.
struct Painting<'a> {
    grid: &'a LifeGrid,
    canvas: Canvas,
    /// A table's, for each state.
    state_colors: Vec<Vec4>,
    /// What is left of the trail after the generations since it was painted.
    trail_kept: f32,
}

impl Painter {
    /// The blocks to paint. Nothing if the image is up to date.
    pub fn plan(&mut self, grid: &mut LifeGrid, canvas: Canvas) -> Option<Vec<bool>> {
        let window = canvas.window;
        let before = self.painted.filter(|(before, _)| *before == canvas).map(|(_, generation)| generation);
        let has_moved_on = before != Some(grid.generation) || grid.has_restarted;
        let has_changes = grid.unpainted.len() > 0;
        if !has_moved_on && !has_changes {
            return None;
        }
        let blocks = (0..window.blocks().element_product()).map(|block| {
            before.is_none()
                || (has_moved_on && self.restless[block as usize])
                || (has_changes && grid.unpainted.touches(cells_under(window, block, grid.size())))
        });
        let blocks: Vec<_> = blocks.collect();
        if !blocks.contains(&true) {
            self.finish(grid, canvas);
            return None;
        }
        Some(blocks)
    }

    /// `image` holds the pixels as they were last painted.
    pub fn paint(&mut self, grid: &mut LifeGrid, canvas: Canvas, blocks: &[bool], image: &mut [u8]) {
        let window = canvas.window;
        let generations = self.painted.map_or(0, |(_, generation)| grid.generation.saturating_sub(generation));
        self.move_trail(window);
        self.restless.resize(blocks.len(), false);
        let painting = &Painting {
            grid,
            canvas,
            state_colors: canvas.colors.of_states(&grid.board),
            trail_kept: if grid.has_restarted { 0.0 } else { canvas.colors.fade.powf(generations as f32) },
        };

        let band_pixels = (window.pixels.x * BLOCK_PIXELS) as usize;
        let across = window.blocks().x as usize;
        let pixels = image.chunks_mut(band_pixels * size_of::<Pixel>()).zip(self.trail.chunks_mut(band_pixels));
        let flags = blocks.chunks(across).zip(self.restless.chunks_mut(across));
        ComputeTaskPool::get_or_init(TaskPool::default).scope(|scope| {
            for (band, ((image, trail), (blocks, restless))) in pixels.zip(flags).enumerate() {
                if blocks.contains(&true) {
                    scope.spawn(async move {
                        for index in (0..across).filter(|&index| blocks[index]) {
                            restless[index] = painting.paint_block((band * across + index) as u32, image, trail);
                        }
                    });
                }
            }
        });
        self.finish(grid, canvas);
    }

    fn finish(&mut self, grid: &mut LifeGrid, canvas: Canvas) {
        grid.unpainted.clear();
        grid.has_restarted = false;
        self.painted = Some((canvas, grid.generation));
    }

    /// Keeps the trail on its cells while the view pans and zooms.
    fn move_trail(&mut self, window: Window) {
        let before = self.painted.map(|(canvas, _)| canvas.window).filter(|before| before.pixels == window.pixels);
        let pixels = (0..window.pixels.y).flat_map(|y| (0..window.pixels.x).map(move |x| uvec2(x, y)));
        match before {
            Some(before) if before == window => {}
            Some(before) => {
                let moved = pixels.map(|pixel| {
                    let old =
                        ((window.point(pixel) - before.corner) / before.cells_per_pixel).floor().as_ivec2().as_uvec2();
                    if old.cmplt(window.pixels).all() {
                        self.trail[(old.y * window.pixels.x + old.x) as usize]
                    } else {
                        0.0
                    }
                });
                self.trail = moved.collect();
            }
            None => self.trail = vec![0.0; window.pixels.element_product() as usize],
        }
    }
}

fn pixels_of(window: Window, block: u32) -> URect {
    let min = uvec2(block % window.blocks().x, block / window.blocks().x) * BLOCK_PIXELS;
    URect { min, max: (min + BLOCK_PIXELS).min(window.pixels) }
}

fn cells_under(window: Window, block: u32, board: UVec2) -> URect {
    let pixels = pixels_of(window, block);
    let [min, max] = [pixels.min, pixels.max].map(|pixel| window.corner + pixel.as_vec2() * window.cells_per_pixel);
    URect { min: (min - 1.0).as_uvec2().min(board), max: (max + 2.0).as_uvec2().min(board) }
}

impl Painting<'_> {
    /// Paints into the block's band of rows. Returns whether the block is restless.
    fn paint_block(&self, block: u32, image: &mut [u8], trails: &mut [f32]) -> bool {
        let window = self.canvas.window;
        let pixels = pixels_of(window, block);
        let mut is_fading = false;
        // Runs of equal pixels are the rule, and turning a colour into bytes is the dearest step.
        let mut latest = (Vec4::NAN, Pixel::default());
        for y in pixels.min.y..pixels.max.y {
            for x in pixels.min.x..pixels.max.x {
                let index = ((y - pixels.min.y) * window.pixels.x + x) as usize;
                let color = self.color(window.point(uvec2(x, y)), &mut trails[index], &mut is_fading);
                if color != latest.0 {
                    latest = (color, color.to_array().map(f16::from_f32));
                }
                let bytes = latest.1.map(f16::to_le_bytes);
                image[index * size_of::<Pixel>()..][..size_of::<Pixel>()].copy_from_slice(bytes.as_flattened());
            }
        }
        is_fading || self.blinks(cells_under(window, block, self.grid.size()))
    }

    fn blinks(&self, cells: URect) -> bool {
        let board = &self.grid.board;
        let cells_in_word = u64::BITS / board.packing().bits();
        let rows = cells.min.y as usize..cells.max.y as usize;
        (cells.min.x / cells_in_word..cells.max.x.div_ceil(cells_in_word)).any(|column| {
            let [latest, before] = self.grid.words.each_ref().map(|words| Source { board, words }.column(column));
            latest[rows.clone()] != before[rows.clone()]
        })
    }

    fn color(&self, point: Vec2, trail: &mut f32, is_fading: &mut bool) -> Vec4 {
        let Canvas { window, colors, .. } = &self.canvas;
        if point.cmplt(Vec2::ZERO).any() || point.cmpge(self.grid.size().as_vec2()).any() {
            *trail = 0.0;
            return colors.outside;
        }
        if !self.state_colors.is_empty() {
            *trail = 0.0;
            return self.table_color(point);
        }

        let (mut alive, mut dying) = (0.0, 0.0);
        if window.cells_per_pixel > 1.0 {
            alive = self.density(self.covered(point));
        } else {
            let states = self.grid.board.rule.states;
            match self.grid.source().state(point.as_uvec2()) {
                0 => {}
                1 => alive = 1.0,
                state => dying = (states - u32::from(state)) as f32 / (states - 2) as f32,
            }
        }
        let faded = *trail * self.trail_kept;
        *trail = if faded < FAINTEST_TRAIL { alive } else { faded.max(alive) };
        *is_fading |= *trail > alive;
        let mut color = (colors.alive * alive).max(colors.dying * dying * dying).max(colors.dead);
        if *trail > 0.0 && colors.fade > 0.0 {
            color = color.max((colors.trail_srgb * *trail).map(Srgba::gamma_function).extend(*trail));
        }
        color
    }

    /// The cells under the pixel at `point`.
    fn covered(&self, point: Vec2) -> URect {
        let half = self.canvas.window.cells_per_pixel / 2.0;
        if half <= 0.5 {
            return URect { min: point.as_uvec2(), max: point.as_uvec2() + 1 };
        }
        let min = (point - half + 0.5).as_uvec2().min(point.as_uvec2());
        URect { min, max: (point + half + 0.5).as_uvec2().clamp(min + 1, (min + MAX_COVERED).min(self.grid.size())) }
    }

    fn density(&self, cells: URect) -> f32 {
        let packing = self.grid.board.packing();
        let bits = cells.min.x * packing.bits()..cells.max.x * packing.bits();
        let mut count = 0;
        for first in bits.clone().step_by(64) {
            for row in cells.min.y..cells.max.y {
                count +=
                    packing.occupied(self.grid.source().bits(first, row) & low_bits(bits.end - first)).count_ones();
            }
        }
        (count / packing.bits()) as f32 / cells.size().element_product() as f32
    }

    fn table_color(&self, point: Vec2) -> Vec4 {
        let cells = self.covered(point);
        let samples = cells.size().min(UVec2::splat(COLOR_SAMPLES));
        let colors = (0..samples.element_product()).map(|index| {
            let cell = cells.min + uvec2(index % samples.x, index / samples.x) * cells.size() / samples;
            self.state_colors[usize::from(self.grid.source().state(cell))]
        });
        colors.sum::<Vec4>() / samples.element_product() as f32
    }
}
