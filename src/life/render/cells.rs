//! A board's two textures and its tiles, and the steps over them.

use bevy::{
    prelude::*,
    render::{
        render_resource::*,
        renderer::{RenderContext, RenderDevice},
    },
};

use super::kernels::{Job, Kernels, Spread, Steppers};
use crate::{
    gpu::{compute::ReadyKernel, recycler::shader_bytes},
    life::{
        LifeEdges,
        board::{Board, Packing, STACK_TILES, TILE_ROWS},
        pace::BATCH,
        rule::Family,
    },
};

/// WebGPU's least limit. Rows past it are folded beside the first ones.
pub(super) const TEXTURE_ROWS: u32 = 8192;
/// In every kernel but the fast path's.
pub(super) const THREADS: u32 = 64;
/// As in `tiles.wgsl`: the words of `Tiles` before the stacks.
const HEADER_WORDS: u32 = 135;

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
    side: u32,
    reach: u32,
    strip_tiles: UVec2,
    wanted_strips: u32,
}

pub(super) struct Cells {
    pub board: Board,
    /// One for each texture.
    uniforms: [Buffer; 2],
    textures: [TextureView; 2],
    /// The texture with the latest generation.
    pub side: usize,
    tiles: Buffer,
    strips: Buffer,
    dispatches: Buffer,
    /// What `step_bytes.wgsl` binds after the next cells.
    for_bytes: Vec<Buffer>,
    /// Whether edited tiles have yet to wake those around them.
    pub has_edits: bool,
}

impl GpuBoard {
    fn new(board: &Board, spread: Spread, side: u32) -> Self {
        let is_fast = board.packing() == Packing::Bits;
        Self {
            size: board.size,
            cell_bits: board.packing().bits(),
            columns: board.columns(),
            totals: if let Family::Totals(totals) = board.rule.family { totals.into() } else { default() },
            wraps: (board.edges == LifeEdges::Wrap).into(),
            states: board.rule.states,
            table: if let Family::Block(table) = board.rule.family { bytemuck::cast(table) } else { default() },
            side,
            reach: if is_fast { BATCH as u32 } else { board.rule.range() },
            // Outside the fast path a strip is one tile, with a thread for each row.
            strip_tiles: if is_fast { uvec2(spread.least_tiles, STACK_TILES) } else { UVec2::ONE },
            wanted_strips: spread.wanted_strips,
        }
    }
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
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&default())
}

/// Zeroed, and never empty.
pub(super) fn zeroed_buffer(device: &RenderDevice, words: u32) -> Buffer {
    device.create_buffer(&BufferDescriptor {
        label: Some("life"),
        size: 4 * u64::from(words.max(1)),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    })
}

fn filled_buffer(device: &RenderDevice, contents: &[u8], usage: BufferUsages) -> Buffer {
    device.create_buffer_with_data(&BufferInitDescriptor { label: Some("life"), contents, usage })
}

/// The rule, the flips and the sums of `step_bytes.wgsl`.
fn buffers_for_bytes(device: &RenderDevice, board: &Board) -> Vec<Buffer> {
    let (rule, sums) = match &board.rule.family {
        Family::Totals(_) => return Vec::new(),
        Family::Block(_) => (vec![0], 0),
        Family::Range(rule) => {
            let counts = [&rule.births, &rule.survivals].map(|counts| [*counts.start(), *counts.end()]);
            ([counts.as_flattened(), &rule.half_widths].concat(), (board.columns() + 1) * board.size.y)
        }
        Family::Table(table) => {
            let tree = table.tree();
            let places: [u32; 9] = std::array::from_fn(|depth| tree.places.get(depth).map_or(0, |&place| place.into()));
            ([&[tree.root, tree.places.len() as u32][..], &places, &tree.branches].concat(), 0)
        }
    };
    vec![
        filled_buffer(device, bytemuck::cast_slice(&rule), BufferUsages::STORAGE),
        zeroed_buffer(device, 4 * board.columns() * board.size.y),
        zeroed_buffer(device, sums),
    ]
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
        let uniform = |side| shader_bytes(&GpuBoard::new(&board, kernels.spread, side));
        let reused = old.as_ref().filter(|old| board.can_reuse(&old.board));
        // Each `Stack` starts asleep, and counted as empty.
        let mut tiles = vec![0_u32; HEADER_WORDS as usize];
        tiles.extend([0, 0, 0, 0, 0, 1, 1].repeat(board.stacks() as usize));
        let no_groups: [u32; 8] = [0, 1, 1, 0, 0, 1, 1, 0];
        let cells = Self {
            uniforms: [0, 1].map(|side| filled_buffer(&device, &uniform(side), BufferUsages::UNIFORM)),
            textures: reused.map_or_else(|| [(); 2].map(|()| texture(&device, &board)), |old| old.textures.clone()),
            side: reused.map_or(0, |old| old.side),
            tiles: filled_buffer(&device, bytemuck::cast_slice(&tiles), BufferUsages::STORAGE),
            strips: zeroed_buffer(&device, board.stacks() * STACK_TILES),
            dispatches: filled_buffer(
                &device,
                bytemuck::cast_slice(&no_groups),
                BufferUsages::STORAGE | BufferUsages::INDIRECT,
            ),
            for_bytes: buffers_for_bytes(&device, &board),
            has_edits: false,
            board,
        };
        if let Some(old) = old.as_ref().filter(|_| reused.is_none()) {
            cells.transfer(context, kernels, old);
        }
        if old.is_some() || cells.board.rule.fills_emptiness() {
            cells.run_on_stacks(context, kernels.get(Job::WakeAll));
        }
        cells
    }

    fn transfer(&self, context: &mut RenderContext, kernels: &Kernels, old: &Self) {
        let kernel = kernels.get(Job::Transfer);
        let Board { size, .. } = old.board;
        let before = kernel.recycler.input_words(&[size.x, size.y, old.board.packing().bits(), old.board.columns()]);
        let mut bindings = self.bindings(0, [self.texture(0), before.as_entire_binding()]);
        bindings[1].resource = old.texture(old.side);
        kernel.dispatch(context, &bindings, groups(self.board.columns() * self.board.size.y));
    }

    pub fn texture(&self, side: usize) -> BindingResource<'_> {
        BindingResource::TextureView(&self.textures[side])
    }

    pub fn latest(&self) -> &wgpu::Texture {
        self.textures[self.side].texture()
    }

    /// What `cells.wgsl` and `tiles.wgsl` declare for a kernel that reads the texture `side`, then `rest`.
    pub fn bindings<'a>(
        &'a self,
        side: usize,
        rest: impl IntoIterator<Item = BindingResource<'a>>,
    ) -> Vec<BindGroupEntry<'a>> {
        let shared = [
            self.uniforms[side].as_entire_binding(),
            self.texture(side),
            self.tiles.as_entire_binding(),
            self.strips.as_entire_binding(),
        ];
        (0..)
            .zip(shared.into_iter().chain(rest))
            .map(|(binding, resource)| BindGroupEntry { binding, resource })
            .collect()
    }

    fn run_on_stacks(&self, context: &mut RenderContext, kernel: &ReadyKernel) {
        let bindings = self.bindings(self.side, [self.dispatches.as_entire_binding()]);
        kernel.dispatch(context, &bindings, groups(self.board.stacks()));
    }

    /// Call it between edits and whatever looks at the tiles.
    pub fn wake_edited(&mut self, context: &mut RenderContext, kernels: &Kernels) {
        if std::mem::take(&mut self.has_edits) {
            self.run_on_stacks(context, kernels.get(Job::WakeEdited));
        }
    }

    /// Each step is planned on the GPU, and then runs the tiles that the plan lists.
    pub fn step(&mut self, context: &mut RenderContext, kernels: &Kernels, steppers: &Steppers, generations: u64) {
        let plans = [0, 1]
            .map(|side| kernels.get(Job::PlanStep).bind(&self.bindings(side, [self.dispatches.as_entire_binding()])));
        let bind = |kernel: &ReadyKernel| {
            [0, 1].map(|side| {
                let for_bytes = self.for_bytes.iter().map(|buffer| buffer.as_entire_binding());
                kernel.bind(&self.bindings(side, [self.texture(1 - side)].into_iter().chain(for_bytes)))
            })
        };
        let sum_rows = steppers.sum_rows.as_ref().map(bind);
        let batch = steppers.batch.as_ref().map(bind);
        let single = bind(&steppers.single);
        let batches = if batch.is_some() { generations / BATCH } else { 0 };
        let singles = generations - batches * BATCH;
        let steps = batch.iter().cycle().take(batches as usize).chain(std::iter::repeat_n(&single, singles as usize));

        let Spread { threads_in_group, least_tiles, wanted_strips } = kernels.spread;
        let strips_when_full = self.board.columns() * self.board.size.y.div_ceil(least_tiles * TILE_ROWS);
        let groups_of_bits = strips_when_full.min(wanted_strips).div_ceil(threads_in_group);
        let mut pass = context.command_encoder().begin_compute_pass(&default());
        for step in steps {
            plans[self.side].set_in(&mut pass).dispatch_workgroups(self.board.stacks().div_ceil(THREADS), 1, 1);
            if let Some(sum_rows) = &sum_rows {
                sum_rows[self.side].set_in(&mut pass).dispatch_workgroups(self.board.size.y.div_ceil(THREADS), 1, 1);
            }
            step[self.side].set_in(&mut pass);
            match self.board.packing() {
                Packing::Bits => pass.dispatch_workgroups(groups_of_bits, 1, 1),
                Packing::Bytes => pass.dispatch_workgroups_indirect(&self.dispatches, 16 * self.side as u64),
            }
            self.side = 1 - self.side;
        }
    }
}
