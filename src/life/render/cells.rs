//! A board's two textures, and the passes over them.

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::*,
        renderer::{RenderContext, RenderDevice},
    },
};

use super::kernels::{Job, Kernels, Steppers};
use crate::{
    gpu::{compute::ReadyKernel, readback::read_words, recycler::shader_bytes},
    life::{
        LifeEdges,
        board::{Board, Request},
        pace::BATCH,
    },
};

/// WebGPU's least limit. Rows past it are folded beside the first ones.
const TEXTURE_ROWS: u32 = 8192;
/// In every kernel.
const THREADS: u32 = 64;
const ROWS_COUNTED_BY_A_THREAD: u32 = 32;
/// This many texels are patched in one dispatch, which keeps its input small.
const PATCHES_AT_ONCE: usize = 1 << 18;

/// Mirrors `Board` in `cells.wgsl`.
#[derive(ShaderType)]
struct GpuBoard {
    size: UVec2,
    cell_bits: u32,
    columns: u32,
    totals: UVec2,
    wraps: u32,
    states: u32,
    table: [UVec4; 4],
}

pub(super) struct Cells {
    pub board: Board,
    uniform: Buffer,
    /// The first holds the latest generation.
    textures: [TextureView; 2],
}

fn texture(device: &RenderDevice, board: &Board) -> TextureView {
    let size = Extent3d {
        width: board.columns() * board.size.y.div_ceil(TEXTURE_ROWS),
        height: board.size.y.min(TEXTURE_ROWS),
        ..default()
    };
    let descriptor = TextureDescriptor {
        label: Some("life_cells"),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format: TextureFormat::Rgba32Uint,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&default())
}

/// Enough workgroups for this many threads, numbered as `thread_index` in `cells.wgsl` does.
pub(super) fn groups(threads: u32) -> UVec2 {
    let groups = threads.div_ceil(THREADS);
    uvec2(groups.min(1024), groups.div_ceil(1024))
}

impl Cells {
    /// Takes over what fits of `old`.
    pub fn new(context: &mut RenderContext, kernels: &Kernels, board: Board, old: Option<Self>) -> Self {
        let device = context.render_device().clone();
        let uniform = GpuBoard {
            size: board.size,
            cell_bits: board.packing().bits(),
            columns: board.columns(),
            totals: board.totals.unwrap_or_default().into(),
            wraps: (board.edges == LifeEdges::Wrap).into(),
            states: board.rule.states,
            table: bytemuck::cast(board.rule.table),
        };
        let cells = Self {
            uniform: device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("life_board"),
                contents: &shader_bytes(&uniform),
                usage: BufferUsages::UNIFORM,
            }),
            textures: [(); 2].map(|()| texture(&device, &board)),
            board,
        };
        if let Some(old) = old {
            let kernel = kernels.get(Job::Transfer);
            let before = kernel.recycler.input_words(&[
                old.board.size.x,
                old.board.size.y,
                old.board.packing().bits(),
                old.board.columns(),
            ]);
            let bindings = BindGroupEntries::sequential((
                cells.uniform.as_entire_binding(),
                &old.textures[0],
                &cells.textures[0],
                before.as_entire_binding(),
            ));
            kernel.dispatch(context, &bindings, groups(cells.board.columns() * cells.board.size.y));
        }
        cells
    }

    /// The bindings that `cells.wgsl` declares.
    pub fn bindings(&self) -> (BindingResource<'_>, &TextureView) {
        (self.uniform.as_entire_binding(), &self.textures[0])
    }

    /// Runs a kernel from each texture into the other, by turns.
    fn ping_pong(
        &mut self,
        context: &mut RenderContext,
        kernel: &ReadyKernel,
        input: Option<&Buffer>,
        threads: u32,
        times: u64,
    ) {
        let bindings = [0, 1].map(|from| {
            let resources = [
                self.uniform.as_entire_binding(),
                BindingResource::TextureView(&self.textures[from]),
                BindingResource::TextureView(&self.textures[1 - from]),
            ];
            let resources = resources.into_iter().chain(input.map(|input| input.as_entire_binding()));
            (0..).zip(resources).map(|(binding, resource)| BindGroupEntry { binding, resource }).collect::<Vec<_>>()
        });
        kernel.dispatch_by_turns(context, &[&bindings[0], &bindings[1]], groups(threads), times);
        self.textures.rotate_left((times % 2) as usize);
    }

    pub fn step(&mut self, context: &mut RenderContext, steppers: &Steppers, generations: u64) {
        let (columns, rows) = (self.board.columns(), self.board.size.y);
        if self.board.totals.is_none() {
            return self.ping_pong(context, &steppers.single, None, columns * rows, generations);
        }
        let batches = if steppers.batch.is_some() { generations / BATCH } else { 0 };
        for (kernel, depth, times) in
            [(steppers.batch.as_ref(), BATCH, batches), (Some(&steppers.single), 1, generations - batches * BATCH)]
        {
            let Some(kernel) = kernel.filter(|_| times > 0) else { continue };
            // Each thread works two rows more for each generation than it keeps, which favours long
            // strips; a GPU needs enough threads to fill it, which favours short ones.
            let wanted_threads = if steppers.software { 1 << 9 } else { 1 << 16 };
            let strip = (columns * rows / wanted_threads).clamp(2 * depth as u32, 256);
            let input = kernel.recycler.input_words(&[strip; 4]);
            self.ping_pong(context, kernel, Some(&input), columns * rows.div_ceil(strip), times);
        }
    }

    /// An edit writes only the texels that it touches, so it runs twice to end in the texture that
    /// it began in. The second run changes nothing more.
    pub fn edit(&mut self, context: &mut RenderContext, kernels: &Kernels, edit: Request) {
        match edit {
            Request::Restart(_) => self.fill(context, kernels, self.board.whole(), 0, 1.0, 0),
            Request::Fill { rect, state, density, seed } => self.fill(context, kernels, rect, state, density, seed),
            Request::Set(cells) => self.patch(context, kernels, cells.into_iter()),
            Request::Stamp(pattern, corner) => {
                let size = self.board.size;
                self.patch(context, kernels, pattern.cells().map(|(cell, state)| ((corner + cell) % size, state)));
            }
            Request::Become(_) | Request::Step(_) | Request::Read { .. } => {}
        }
    }

    fn fill(
        &mut self,
        context: &mut RenderContext,
        kernels: &Kernels,
        rect: URect,
        state: u8,
        density: f32,
        seed: u32,
    ) {
        let cells_in_texel = 128 / self.board.packing().bits();
        let columns = rect.max.x.div_ceil(cells_in_texel) - rect.min.x / cells_in_texel;
        let input =
            [rect.min.x, rect.min.y, rect.max.x, rect.max.y, state.into(), (density * 65536.0) as u32, seed, columns];
        let times = if rect == self.board.whole() { 1 } else { 2 };
        if !rect.is_empty() {
            let kernel = kernels.get(Job::Fill);
            let input = kernel.recycler.input_words(&input);
            self.ping_pong(context, kernel, Some(&input), columns * rect.height(), times);
        }
    }

    fn patch(&mut self, context: &mut RenderContext, kernels: &Kernels, cells: impl Iterator<Item = (UVec2, u8)>) {
        let packing = self.board.packing();
        // For each texel: its column and row, the bits that change, and their new values.
        let mut patches: Vec<[[u32; 4]; 3]> = Vec::new();
        let (mut places, mut latest) = (HashMap::new(), None);
        let mut cells = cells.peekable();
        while let Some((cell, state)) = cells.next() {
            let (word, shift, mask) = packing.locate(cell.x);
            let texel = [word as u32 / 4, cell.y, 0, 0];
            let place = latest
                .filter(|&place: &usize| patches[place][0] == texel)
                .unwrap_or_else(|| *places.entry(texel).or_insert(patches.len()));
            if place == patches.len() {
                patches.push([texel, [0; 4], [0; 4]]);
            }
            let [_, changed, values] = &mut patches[place];
            changed[word % 4] |= mask;
            values[word % 4] = values[word % 4] & !mask | u32::from(state) << shift;
            latest = Some(place);
            if patches.len() == PATCHES_AT_ONCE || cells.peek().is_none() {
                let kernel = kernels.get(Job::Patch);
                let input = kernel.recycler.input_words(&patches);
                self.ping_pong(context, kernel, Some(&input), patches.len() as u32, 2);
                (patches, places, latest) = default();
            }
        }
    }

    /// `receive` gets the rectangle's rows, each starting a word.
    pub fn read(
        &self,
        context: &mut RenderContext,
        kernels: &Kernels,
        rect: URect,
        receive: impl FnOnce(Vec<u32>) + Send + 'static,
    ) {
        let words = self.board.packing().words(rect.width()) * rect.height();
        self.gather(context, kernels, Job::Read, rect, (words, words), move |all| {
            receive(all[..words as usize].to_vec())
        });
    }

    pub fn count(&self, context: &mut RenderContext, kernels: &Kernels, receive: impl FnOnce(u32) + Send + 'static) {
        let threads = self.board.columns() * self.board.size.y.div_ceil(ROWS_COUNTED_BY_A_THREAD);
        self.gather(context, kernels, Job::Count, self.board.whole(), (threads, 1), move |words| receive(words[0]));
    }

    fn gather(
        &self,
        context: &mut RenderContext,
        kernels: &Kernels,
        job: Job,
        rect: URect,
        (threads, words): (u32, u32),
        receive: impl FnOnce(&[u32]) + Send + 'static,
    ) {
        let kernel = kernels.get(job);
        let input = kernel.recycler.input_words(&[rect.min, rect.size()]);
        // The count is taken in every frame; a read is rare, and may be large.
        let output =
            if words == 1 { kernel.recycler.input(&0_u32) } else { output_buffer(context.render_device(), words) };
        let (board, cells) = self.bindings();
        let bindings =
            BindGroupEntries::sequential((board, cells, input.as_entire_binding(), output.as_entire_binding()));
        kernel.dispatch(context, &bindings, groups(threads));
        read_words(context, &output, receive);
    }
}

/// Zeroed, and never empty.
pub(super) fn output_buffer(device: &RenderDevice, words: u32) -> Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    device.create_buffer(&BufferDescriptor {
        label: Some("life_output"),
        size: 4 * u64::from(words.max(1)),
        usage,
        mapped_at_creation: false,
    })
}
