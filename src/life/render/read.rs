//! What comes back from a board's textures: cells, counts and copies.

use bevy::{
    prelude::*,
    render::{render_resource::*, renderer::RenderContext},
    tasks::AsyncComputeTaskPool,
};

use super::{
    cells::{Cells, TEXTURE_ROWS, groups, zeroed_buffer},
    kernels::{Job, Kernels},
};
use crate::gpu::readback::read_words;

const TEXEL_WORDS: usize = 4;

impl Cells {
    /// `receive` gets the rectangle's rows, each starting a word.
    pub fn read(
        &self,
        context: &mut RenderContext,
        kernels: &Kernels,
        rect: URect,
        receive: impl FnOnce(Vec<u32>) + Send + 'static,
    ) {
        let words = self.board.packing().words(rect.width()) * rect.height();
        let output = zeroed_buffer(context.render_device(), words);
        self.gather(context, kernels, Job::Read, rect, words, &output);
        read_words(context, &output, move |all| receive(all[..words as usize].to_vec()));
    }

    /// `receive` gets the population, and how many tiles are awake.
    pub fn count(
        &self,
        context: &mut RenderContext,
        kernels: &Kernels,
        receive: impl FnOnce(u32, u32) + Send + 'static,
    ) {
        let output = kernels.get(Job::Count).recycler.input(&UVec2::ZERO);
        self.gather(context, kernels, Job::Count, self.board.whole(), self.board.stacks(), &output);
        read_words(context, &output, |words| receive(words[0], words[1]));
    }

    fn gather(
        &self,
        context: &mut RenderContext,
        kernels: &Kernels,
        job: Job,
        rect: URect,
        threads: u32,
        output: &Buffer,
    ) {
        let kernel = kernels.get(job);
        let input = kernel.recycler.input_words(&[rect.min, rect.size()]);
        let bindings = self.bindings(self.side, [input.as_entire_binding(), output.as_entire_binding()]);
        kernel.dispatch(context, &bindings, groups(threads));
    }

    /// Like a read of the whole board, at less cost to the frame: no kernel runs, and a task unfolds the rows.
    pub fn copy(&self, context: &mut RenderContext, receive: impl FnOnce(Vec<u32>) + Send + 'static) {
        let texture = self.latest();
        let pitch =
            (texture.width() as usize * TEXEL_WORDS * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let staging = context.render_device().create_buffer(&BufferDescriptor {
            label: Some("life_copy"),
            size: pitch as u64 * u64::from(texture.height()),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let layout = TexelCopyBufferLayout { bytes_per_row: Some(pitch as u32), ..default() };
        let encoder = context.command_encoder();
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            TexelCopyBufferInfo { buffer: &staging, layout },
            texture.size(),
        );

        let board = self.board.clone();
        let mapped = staging.clone();
        let unfold = async move {
            let bytes = mapped.get_mapped_range(..);
            let folded: &[u32] = bytemuck::cast_slice(&bytes);
            let stride = board.packing().words(board.size.x) as usize;
            let mut words = Vec::with_capacity(stride * board.size.y as usize);
            for row in 0..board.size.y {
                let fold = (row / TEXTURE_ROWS * board.columns()) as usize * TEXEL_WORDS;
                words.extend_from_slice(&folded[(row % TEXTURE_ROWS) as usize * pitch / 4 + fold..][..stride]);
            }
            receive(words);
        };
        encoder.map_buffer_on_submit(&staging, MapMode::Read, .., |result| {
            if result.is_ok() {
                AsyncComputeTaskPool::get().spawn(unfold).detach();
            }
        });
    }
}
