//! Paints a board's image, and keeps its trail. The trail is per pixel, so that it stays
//! screen-sized however large the board is.

use bevy::{
    prelude::*,
    render::{
        render_resource::*,
        renderer::{RenderContext, RenderDevice},
        texture::GpuImage,
    },
};

use super::{
    cells::{Cells, THREADS, zeroed_buffer},
    kernels::{Job, Kernels},
};
use crate::life::canvas::{BLOCK_PIXELS, Canvas, Colors, Window};

/// Mirrors `Painting` in `painting.wgsl`.
#[derive(ShaderType)]
struct GpuPainting {
    colors: Colors,
    pixels: UVec2,
    corner: Vec2,
    trail_corner: Vec2,
    cells_per_pixel: f32,
    trail_cells_per_pixel: f32,
    trail_kept: f32,
    is_whole: u32,
    has_table: u32,
}

#[derive(Default)]
pub(super) struct Painter {
    target: Option<(Canvas, TextureView)>,
    trail: Option<Trail>,
    /// Generations since the image was painted; nothing while it is up to date.
    behind: Option<u64>,
    /// Whether the image holds the last painting, so that blocks may be left out.
    is_intact: bool,
    has_restarted: bool,
}

struct Trail {
    /// The latest, and a spare for when the view moves.
    pixels: [Buffer; 2],
    blocks: Buffer,
    /// What the latest was painted through.
    window: Window,
}

impl Trail {
    fn new(device: &RenderDevice, window: Window) -> Self {
        let pixels = [(); 2].map(|()| zeroed_buffer(device, window.pixels.element_product()));
        Self { pixels, blocks: zeroed_buffer(device, 2 * window.blocks().element_product()), window }
    }
}

impl Painter {
    pub fn aim(&mut self, canvas: Canvas, image: Option<&GpuImage>) {
        let paintable = |image: &&GpuImage| {
            let texture = &image.texture;
            uvec2(texture.width(), texture.height()) == canvas.window.pixels
                && texture.format() == TextureFormat::Rgba16Float
                && texture.usage().contains(TextureUsages::STORAGE_BINDING)
        };
        let target = image.filter(paintable).map(|image| (canvas, image.texture_view.clone()));
        let identity =
            |target: &Option<(Canvas, TextureView)>| target.as_ref().map(|(canvas, view)| (*canvas, view.id()));
        if identity(&target) != identity(&self.target) {
            self.repaint_all();
        }
        self.target = target;
    }

    pub fn note_change(&mut self, generations: u64) {
        *self.behind.get_or_insert(0) += generations;
    }

    pub fn repaint_all(&mut self) {
        self.is_intact = false;
        self.note_change(0);
    }

    pub fn forget_trail(&mut self) {
        self.has_restarted = true;
    }

    /// Does nothing if the image is up to date.
    pub fn paint(&mut self, context: &mut RenderContext, kernels: &Kernels, cells: &Cells) {
        let Some((Canvas { window, colors, .. }, image)) = &self.target else { return };
        let Some(generations) = self.behind.take() else { return };
        let kept = self.trail.take().filter(|trail| trail.window.pixels == window.pixels);
        let trail = self.trail.insert(kept.unwrap_or_else(|| Trail::new(context.render_device(), *window)));
        let before = std::mem::replace(&mut trail.window, *window);
        let is_whole = !std::mem::replace(&mut self.is_intact, true);
        if is_whole {
            trail.pixels.swap(0, 1);
        }
        let mut state_colors = colors.of_states(&cells.board);
        let painting = GpuPainting {
            colors: *colors,
            pixels: window.pixels,
            corner: window.corner,
            trail_corner: before.corner,
            cells_per_pixel: window.cells_per_pixel,
            trail_cells_per_pixel: before.cells_per_pixel,
            trail_kept: if std::mem::take(&mut self.has_restarted) {
                0.0
            } else {
                colors.fade.powf(generations as f32)
            },
            is_whole: is_whole.into(),
            has_table: (!state_colors.is_empty()).into(),
        };
        // A binding cannot be empty.
        state_colors.push(Vec4::ZERO);

        let recycler = &kernels.get(Job::Paint).recycler;
        let painting = recycler.input(&painting);
        let state_colors = recycler.input_words(&state_colors);
        let dispatch = recycler.input_words(&[BLOCK_PIXELS * BLOCK_PIXELS / THREADS, 0, 1]);
        let shared = [painting.as_entire_binding(), trail.blocks.as_entire_binding()];
        let for_plan = cells.bindings(cells.side, shared.clone().into_iter().chain([dispatch.as_entire_binding()]));
        let [latest, old] = trail.pixels.each_ref().map(|buffer| buffer.as_entire_binding());
        let own = [BindingResource::TextureView(image), old, latest, state_colors.as_entire_binding()];
        let for_paint = cells.bindings(cells.side, shared.into_iter().chain(own));

        let mut pass = context.command_encoder().begin_compute_pass(&default());
        let planners = window.blocks().element_product().div_ceil(THREADS);
        kernels.get(Job::PlanPaint).bind(&for_plan).set_in(&mut pass).dispatch_workgroups(planners, 1, 1);
        kernels.get(Job::Paint).bind(&for_paint).set_in(&mut pass).dispatch_workgroups_indirect(&dispatch, 0);
    }
}
