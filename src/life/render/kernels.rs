//! Life's compute pipelines. They are compiled when the first board needs them.

use bevy::{
    asset::load_embedded_asset,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderAdapterInfo,
    },
    shader::ShaderDefVal,
};

use crate::{
    gpu::compute::{Kernel, ReadyKernel},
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

/// A variant of `step_bits.wgsl`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    edges: &'static str,
    /// The rule of a batch kernel, compiled in. A single step reads its rule from the uniform.
    totals: Option<[u32; 2]>,
}

pub(super) struct Steppers {
    pub single: ReadyKernel,
    pub batch: Option<ReadyKernel>,
    pub software: bool,
}

#[derive(Resource)]
pub(super) struct Kernels {
    assets: AssetServer,
    software: bool,
    queued: Vec<Kernel>,
    ready: Vec<ReadyKernel>,
    variants: HashMap<Variant, Kernel>,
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
        Self { assets: assets.clone(), software, queued: default(), ready: default(), variants: default() }
    }

    /// Whether every [`Job`] can run.
    pub fn prepare(&mut self, cache: &PipelineCache) -> bool {
        if self.queued.is_empty() {
            self.queued = JOBS.map(|job| self.queue(cache, job)).into();
        }
        self.ready = self.queued.iter().map(|kernel| kernel.ready(cache)).collect::<Option<_>>().unwrap_or_default();
        !self.ready.is_empty()
    }

    /// Call [`Kernels::prepare`] first.
    pub fn get(&self, job: Job) -> &ReadyKernel {
        &self.ready[job as usize]
    }

    fn queue(&self, cache: &PipelineCache, job: Job) -> Kernel {
        let assets = &self.assets;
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
        Kernel::new(cache, shader, entry_point, &bindings, Vec::new())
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
        let single = self.variant(cache, Variant { edges, totals: None });
        let batch = (generations >= BATCH).then(|| self.variant(cache, Variant { edges, totals: board.totals }));
        Some(Steppers { single: single?, batch: batch.map_or(Some(None), |batch| batch.map(Some))?, software })
    }

    fn variant(&mut self, cache: &PipelineCache, variant: Variant) -> Option<ReadyKernel> {
        let kernel = self.variants.entry(variant).or_insert_with(|| {
            let rule = variant.totals.into_iter().flat_map(|totals| ["BIRTHS", "SURVIVALS"].into_iter().zip(totals));
            let defines =
                rule.map(|(name, counts)| ShaderDefVal::UInt(name.into(), counts)).chain([variant.edges.into()]);
            let bindings = layout(&[written(TextureFormat::Rgba32Uint), uniform_buffer_sized(false, None)]);
            Kernel::new(
                cache,
                load_embedded_asset!(&self.assets, "step_bits.wgsl"),
                "step_bits",
                &bindings,
                defines.collect(),
            )
        });
        kernel.ready(cache)
    }
}
