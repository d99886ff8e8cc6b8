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

use crate::{
    gpu::{
        compute::{Kernel, ReadyKernel},
        recycler::Recycler,
    },
    life::{LifeEdges, board::Board, pace::BATCH},
};

/// The kernels that every board uses.
#[derive(Clone, Copy)]
pub(super) enum Job {
    StepTable,
    Fill,
    Patch,
    Transfer,
    Count,
    Read,
    Paint,
}

const JOBS: [Job; 7] = [Job::StepTable, Job::Fill, Job::Patch, Job::Transfer, Job::Count, Job::Read, Job::Paint];

pub(super) struct Steppers {
    pub single: ReadyKernel,
    pub batch: Option<ReadyKernel>,
    pub software: bool,
}

#[derive(Resource)]
pub(super) struct Kernels {
    software: bool,
    /// In the order of [`JOBS`].
    jobs: [Kernel; JOBS.len()],
    ready: Vec<ReadyKernel>,
    step_bits: Kernel,
}

/// The board and the cells that are read, as `cells.wgsl` has them, then `rest`.
fn layout(rest: &[BindGroupLayoutEntryBuilder]) -> Vec<BindGroupLayoutEntry> {
    let shared = [uniform_buffer_sized(false, None), texture_2d(TextureSampleType::Uint)];
    (0..).zip(shared.iter().chain(rest)).map(|(binding, entry)| entry.build(binding, ShaderStages::COMPUTE)).collect()
}

fn written(format: TextureFormat) -> BindGroupLayoutEntryBuilder {
    texture_storage_2d(format, StorageTextureAccess::WriteOnly)
}

impl Kernels {
    pub fn new(assets: &AssetServer, adapter: &RenderAdapterInfo) -> Self {
        let software = adapter.device_type == wgpu::DeviceType::Cpu;
        let bindings = layout(&[written(TextureFormat::Rgba32Uint), uniform_buffer_sized(false, None)]);
        let step_bits = Kernel::new(load_embedded_asset!(assets, "step_bits.wgsl"), "step_bits", &bindings);
        Self { software, jobs: JOBS.map(|job| Self::describe(assets, job)), ready: default(), step_bits }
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
        let (input, output) = (storage_buffer_read_only_sized(false, None), storage_buffer_sized(false, None));
        let edit = || (load_embedded_asset!(assets, "edit.wgsl"), layout(&[written(TextureFormat::Rgba32Uint), input]));
        let read = || (load_embedded_asset!(assets, "read.wgsl"), layout(&[input, output]));
        let (entry_point, (shader, bindings)) = match job {
            Job::StepTable => (
                "step_table",
                (load_embedded_asset!(assets, "step_table.wgsl"), layout(&[written(TextureFormat::Rgba32Uint)])),
            ),
            Job::Fill => ("fill_rect", edit()),
            Job::Patch => ("patch_texels", edit()),
            Job::Transfer => ("transfer", edit()),
            Job::Count => ("count_cells", read()),
            Job::Read => ("read_rect", read()),
            Job::Paint => {
                let bindings =
                    layout(&[written(TextureFormat::Rgba16Float), uniform_buffer_sized(false, None), input, output]);
                ("paint", (load_embedded_asset!(assets, "paint.wgsl"), bindings))
            }
        };
        Kernel::new(shader, entry_point, &bindings)
    }

    /// What steps `board` by `generations`, or nothing while that compiles.
    pub fn steppers(&mut self, cache: &PipelineCache, board: &Board, generations: u64) -> Option<Steppers> {
        let software = self.software;
        if board.totals.is_none() {
            return Some(Steppers { single: self.get(Job::StepTable).clone(), batch: None, software });
        }
        let edges = match board.edges {
            LifeEdges::Dead => "DEAD_EDGES",
            LifeEdges::Wrap if board.size.x.is_multiple_of(128) => "WRAP_AT_TEXELS",
            LifeEdges::Wrap => "WRAP_ANYWHERE",
        };
        let single = self.variant(cache, edges, None);
        let batch = (generations >= BATCH).then(|| self.variant(cache, edges, board.totals));
        Some(Steppers { single: single?, batch: batch.map_or(Some(None), |batch| batch.map(Some))?, software })
    }

    /// A batch kernel has the rule's `totals` compiled in. A single step reads them from the uniform.
    fn variant(&mut self, cache: &PipelineCache, edges: &str, totals: Option<[u32; 2]>) -> Option<ReadyKernel> {
        let rule = totals.into_iter().flat_map(|totals| ["BIRTHS", "SURVIVALS"].into_iter().zip(totals));
        let defines = rule.map(|(name, counts)| ShaderDefVal::UInt(name.into(), counts)).chain([edges.into()]);
        self.step_bits.ready_with(cache, &self.ready.first()?.recycler, defines.collect())
    }
}
