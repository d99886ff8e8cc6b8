//! Paints a board's image, and keeps its trail. The trail is per pixel, so that it stays
//! screen-sized however large the board is.

use bevy::{
    prelude::*,
    render::{render_resource::*, renderer::RenderContext, texture::GpuImage},
};

use super::{
    Canvas,
    cells::{Cells, groups, output_buffer},
    kernels::{Job, Kernels},
    order::Colors,
};
use crate::life::view::Window;

/// Mirrors `Painting` in `paint.wgsl`.
#[derive(ShaderType)]
struct GpuPainting {
    colors: Colors,
    corner: Vec2,
    trail_corner: Vec2,
    cells_per_pixel: f32,
    trail_cells_per_pixel: f32,
    trail_kept: f32,
}

#[derive(Default)]
pub(super) struct Painter {
    target: Option<(Canvas, TextureView)>,
    /// The latest trail and a spare, and the window that the latest was painted through.
    trail: Option<([Buffer; 2], Window)>,
    /// Generations since the image was painted; nothing while it is up to date.
    behind: Option<u64>,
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
            self.note_change(0);
        }
        self.target = target;
    }

    pub fn note_change(&mut self, generations: u64) {
        *self.behind.get_or_insert(0) += generations;
    }

    pub fn forget_trail(&mut self) {
        self.trail = None;
    }

    /// Does nothing if the image is up to date.
    pub fn paint(&mut self, context: &mut RenderContext, kernels: &Kernels, cells: &Cells) {
        let Some((Canvas { window, colors, .. }, image)) = &self.target else { return };
        let Some(generations) = self.behind.take() else { return };
        let (device, pixels) = (context.render_device().clone(), window.pixels.element_product());
        let kept = self.trail.take().filter(|(_, before)| before.pixels == window.pixels);
        let ([old, new], before) = kept.unwrap_or_else(|| ([(); 2].map(|()| output_buffer(&device, pixels)), *window));
        let painting = GpuPainting {
            colors: *colors,
            corner: window.corner,
            trail_corner: before.corner,
            cells_per_pixel: window.cells_per_pixel,
            trail_cells_per_pixel: before.cells_per_pixel,
            trail_kept: colors.fade.powf(generations as f32),
        };
        let kernel = kernels.get(Job::Paint);
        let painting = kernel.recycler.input(&painting);
        let (board, cells) = cells.bindings();
        let bindings = BindGroupEntries::sequential((
            board,
            cells,
            image,
            painting.as_entire_binding(),
            old.as_entire_binding(),
            new.as_entire_binding(),
        ));
        kernel.dispatch(context, &bindings, groups(pixels));
        self.trail = Some(([new, old], *window));
    }
}
