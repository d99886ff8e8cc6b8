//! Life's compute pipelines. They are compiled when the first board needs them.

use bevy::{
    asset::load_embedded_asset,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderAdapterInfo,
    },
    shader::ShaderDefVal,
};

use super::batches::Batches;
use crate::{
    gpu::{
        compute::{Kernel, ReadyKernel},
        recycler::Recycler,
    },
    life::{LifeEdges, board::Board, pace::BATCH, rule::Family},
};

/// The kernels that every board uses.
#[derive(Clone, Copy)]
pub(super) enum Job {
    PlanStep,
    WakeEdited,
    WakeAll,
    Fill,
    Patch,
    Transfer,
    Count,
    Read,
    PlanPaint,
    Paint,
}

const JOBS: [Job; 10] = [
    Job::PlanStep,
    Job::WakeEdited,
    Job::WakeAll,
    Job::Fill,
    Job::Patch,
    Job::Transfer,
    Job::Count,
    Job::Read,
    Job::PlanPaint,
    Job::Paint,
];

/// The kernels of one rule.
pub(super) struct Steppers {
    /// Runs over the board's rows before each step.
    pub sum_rows: Option<ReadyKernel>,
    pub single: ReadyKernel,
    pub batch: Option<ReadyKernel>,
}

/// How the fast path spreads its strips over a device.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub threads_in_group: u32,
    /// A strip is cut no shorter than this many tiles.
    pub least_tiles: u32,
    /// And threads, which fill the device.
    pub wanted_strips: u32,
}

impl Spread {
    const HARDWARE: Self = Self { threads_in_group: 64, least_tiles: 2, wanted_strips: 1 << 16 };
    /// Each core takes a workgroup at a time, and a sparse board has strips for only a few.
    const SOFTWARE: Self = Self { threads_in_group: 8, least_tiles: 6, wanted_strips: 1 << 8 };
}

#[derive(Resource)]
pub(super) struct Kernels {
    pub spread: Spread,
    /// In the order of [`JOBS`].
    jobs: [Kernel; JOBS.len()],
    ready: Vec<ReadyKernel>,
    step_bits: Kernel,
    pub batches: Batches,
    step_blocks: Kernel,
    step_tree: Kernel,
    step_range: Kernel,
    sum_rows: Kernel,
}

/// What `cells.wgsl` and `tiles.wgsl` declare, then `rest`.
fn layout(rest: &[BindGroupLayoutEntryBuilder]) -> Vec<BindGroupLayoutEntry> {
    let shared = [uniform_buffer_sized(false, None), texture_2d(TextureSampleType::Uint), output(), output()];
    (0..).zip(shared.iter().chain(rest)).map(|(binding, entry)| entry.build(binding, ShaderStages::COMPUTE)).collect()
}

fn written(format: TextureFormat) -> BindGroupLayoutEntryBuilder {
    texture_storage_2d(format, StorageTextureAccess::WriteOnly)
}

fn input() -> BindGroupLayoutEntryBuilder {
    storage_buffer_read_only_sized(false, None)
}

fn output() -> BindGroupLayoutEntryBuilder {
    storage_buffer_sized(false, None)
}

impl Kernels {
    pub fn new(assets: &AssetServer, adapter: &RenderAdapterInfo) -> Self {
        let next_cells = written(TextureFormat::Rgba32Uint);
        let bits_shader = load_embedded_asset!(assets, "step_bits.wgsl");
        let bits_layout = layout(&[next_cells]);
        let for_bytes = |entry_point| {
            let bindings = layout(&[next_cells, input(), output(), output()]);
            Kernel::new(load_embedded_asset!(assets, "step_bytes.wgsl"), entry_point, &bindings)
        };
        Self {
            spread: if adapter.device_type == wgpu::DeviceType::Cpu { Spread::SOFTWARE } else { Spread::HARDWARE },
            jobs: JOBS.map(|job| Self::describe(assets, job)),
            ready: default(),
            step_bits: Kernel::new(bits_shader.clone(), "step_bits", &bits_layout),
            batches: Batches::new(bits_shader, BindGroupLayoutDescriptor::new("step_bits", &bits_layout)),
            step_blocks: for_bytes("step_blocks"),
            step_tree: for_bytes("step_tree"),
            step_range: for_bytes("step_range"),
            sum_rows: for_bytes("sum_rows"),
        }
    }

    /// Whether every [`Job`] can run.
    pub fn prepare(&mut self, cache: &PipelineCache, recycler: &Recycler) -> bool {
        // All are asked for before any is missed, so that they compile together.
        let ready = self.jobs.each_mut().map(|kernel| kernel.ready(cache, recycler));
        self.ready = ready.into_iter().collect::<Option<_>>().unwrap_or_default();
        !self.ready.is_empty()
    }

    /// Call [`Kernels::prepare`] first.
    pub fn get(&self, job: Job) -> &ReadyKernel {
        &self.ready[job as usize]
    }

    fn describe(assets: &AssetServer, job: Job) -> Kernel {
        let plan = || (load_embedded_asset!(assets, "plan.wgsl"), layout(&[output()]));
        let edit =
            || (load_embedded_asset!(assets, "edit.wgsl"), layout(&[written(TextureFormat::Rgba32Uint), input()]));
        let read = || (load_embedded_asset!(assets, "read.wgsl"), layout(&[input(), output()]));
        let painting = uniform_buffer_sized(false, None);
        let (entry_point, (shader, bindings)) = match job {
            Job::PlanStep => ("plan_step", plan()),
            Job::WakeEdited => ("wake_edited", plan()),
            Job::WakeAll => ("wake_all", plan()),
            Job::Fill => ("fill_rect", edit()),
            Job::Patch => ("patch_texels", edit()),
            Job::Transfer => ("transfer", edit()),
            Job::Count => ("count_cells", read()),
            Job::Read => ("read_rect", read()),
            Job::PlanPaint => (
                "plan_paint",
                (load_embedded_asset!(assets, "plan_paint.wgsl"), layout(&[painting, output(), output()])),
            ),
            Job::Paint => {
                let bindings = [painting, output(), written(TextureFormat::Rgba16Float), input(), output(), input()];
                ("paint", (load_embedded_asset!(assets, "paint.wgsl"), layout(&bindings)))
            }
        };
        Kernel::new(shader, entry_point, &bindings)
    }

    /// What steps `board` by `generations`, or nothing while that compiles.
    pub fn steppers(&mut self, cache: &mut PipelineCache, board: &Board, generations: u64) -> Option<Steppers> {
        let recycler = &self.ready.first()?.recycler;
        let alone = |single| Steppers { sum_rows: None, single, batch: None };
        match &board.rule.family {
            Family::Block(_) => self.step_blocks.ready(cache, recycler).map(alone),
            Family::Table(_) => self.step_tree.ready(cache, recycler).map(alone),
            Family::Range(_) => {
                let sum_rows = self.sum_rows.ready(cache, recycler);
                let single = self.step_range.ready(cache, recycler);
                Some(Steppers { sum_rows: Some(sum_rows?), ..alone(single?) })
            }
            Family::Totals(_) => {
                let defines = self.single_defines(board);
                let single = self.step_bits.ready_with(cache, recycler, defines);
                if generations < BATCH {
                    return single.map(alone);
                }
                let batch = self.batches.pipeline(cache, self.batch_defines(board))?;
                Some(Steppers { batch: Some(single.as_ref()?.with_pipeline(batch)), ..alone(single?) })
            }
        }
    }

    /// A single step reads the rule from the uniform.
    fn single_defines(&self, board: &Board) -> Vec<ShaderDefVal> {
        let edges = match board.edges {
            LifeEdges::Dead => "DEAD_EDGES",
            LifeEdges::Wrap if board.size.x.is_multiple_of(128) => "WRAP_AT_TEXELS",
            LifeEdges::Wrap => "WRAP_ANYWHERE",
        };
        vec![edges.into(), ShaderDefVal::UInt("THREADS".into(), self.spread.threads_in_group)]
    }

    /// A batch has it compiled in.
    pub fn batch_defines(&self, board: &Board) -> Vec<ShaderDefVal> {
        let mut defines = self.single_defines(board);
        if let Family::Totals([births, survivals]) = board.rule.family {
            defines.extend([
                ShaderDefVal::UInt("BIRTHS".into(), births),
                ShaderDefVal::UInt("SURVIVALS".into(), survivals),
            ]);
        }
        defines
    }
}
