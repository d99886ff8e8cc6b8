//! The capability check, device loss, and the steps that every compute pass takes.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering},
};

use bevy::{
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        RenderApp, RenderStartup,
        diagnostic::RecordDiagnostics,
        render_resource::*,
        renderer::{RenderAdapter, RenderContext, RenderDevice, RenderGraph, RenderGraphSystems},
    },
    shader::ShaderDefVal,
};

use super::GpuVertexSystems;

/// Present when compute shaders can run.
#[derive(Resource, Clone)]
pub(crate) struct ComputeDevice {
    starts: Arc<AtomicU32>,
}

impl ComputeDevice {
    /// How often the device has been replaced. Whatever lived only on the GPU is gone each time.
    pub fn losses(&self) -> u32 {
        self.starts.load(Ordering::Relaxed).saturating_sub(1)
    }
}

/// Whether `feature` can run; says once why not. Call it from `Plugin::finish`.
/// Where it can, both worlds have a [`ComputeDevice`] afterwards.
pub(crate) fn require_compute(app: &mut App, feature: &str) -> bool {
    if !super::has_renderer(app) {
        return false;
    }
    let limits = app.world().resource::<RenderDevice>().limits();
    let flags = app.world().resource::<RenderAdapter>().get_downlevel_capabilities().flags;
    if !flags.contains(DownlevelFlags::COMPUTE_SHADERS)
        || limits.max_compute_invocations_per_workgroup < 128
        || limits.max_storage_buffers_per_shader_stage < 8
    {
        warn!("{feature} needs compute shaders, which this device lacks, so it is not drawn");
        return false;
    }
    if !app.world().contains_resource::<ComputeDevice>() {
        let device = ComputeDevice { starts: default() };
        let count_start = |device: Res<ComputeDevice>| {
            device.starts.fetch_add(1, Ordering::Relaxed);
        };
        app.insert_resource(device.clone())
            .sub_app_mut(RenderApp)
            .insert_resource(device)
            .add_systems(RenderStartup, count_start)
            .configure_sets(RenderGraph, GpuVertexSystems.in_set(RenderGraphSystems::Render).before(camera_driver));
    }
    true
}

/// One compute entry point and the layout of its only bind group.
pub(crate) struct Kernel {
    layout: BindGroupLayoutDescriptor,
    pipeline: CachedComputePipelineId,
    last_good: Mutex<Option<ComputePipeline>>,
}

impl Kernel {
    pub fn new(
        cache: &PipelineCache,
        shader: Handle<Shader>,
        entry_point: &'static str,
        bindings: &[BindGroupLayoutEntry],
        shader_defs: Vec<ShaderDefVal>,
    ) -> Self {
        let layout = BindGroupLayoutDescriptor::new(entry_point, bindings);
        let pipeline = cache.queue_compute_pipeline(ComputePipelineDescriptor {
            label: Some(entry_point.into()),
            layout: vec![layout.clone()],
            shader,
            shader_defs,
            entry_point: Some(entry_point.into()),
            ..default()
        });
        Self { layout, pipeline, last_good: default() }
    }

    /// The kernel as it last compiled, so that a reloaded shader with an error stops nothing.
    pub fn ready(&self, cache: &PipelineCache) -> Option<ReadyKernel> {
        let mut last_good = self.last_good.lock().ok()?;
        if let Some(pipeline) = cache.get_compute_pipeline(self.pipeline) {
            *last_good = Some(pipeline.clone());
        }
        Some(ReadyKernel { pipeline: last_good.clone()?, layout: cache.get_bind_group_layout(&self.layout) })
    }
}

#[derive(Clone)]
pub(crate) struct ReadyKernel {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
}

impl ReadyKernel {
    pub fn dispatch(&self, context: &mut RenderContext, bindings: &[BindGroupEntry], groups: UVec2) {
        self.dispatch_by_turns(context, &[bindings], groups, 1);
    }

    /// Dispatches `times` in one pass, with each set of bindings in turn.
    pub fn dispatch_by_turns(
        &self,
        context: &mut RenderContext,
        turns: &[&[BindGroupEntry]],
        groups: UVec2,
        times: u64,
    ) {
        let bind =
            |bindings: &&[BindGroupEntry]| context.render_device().create_bind_group(None, &self.layout, bindings);
        let bind_groups: Vec<_> = turns.iter().map(bind).collect();
        let mut pass = context.command_encoder().begin_compute_pass(&default());
        pass.set_pipeline(&self.pipeline);
        for bind_group in bind_groups.iter().cycle().take(times as usize) {
            pass.set_bind_group(0, bind_group, &[]);
            pass.dispatch_workgroups(groups.x, groups.y, 1);
        }
    }
}

/// Records `work` as the diagnostic `render/<name>/elapsed_gpu`, if render diagnostics are on.
pub(crate) fn timed(context: &mut RenderContext, name: &'static str, work: impl FnOnce(&mut RenderContext)) {
    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let span = recorder.time_span(context.command_encoder(), name);
    work(context);
    span.end(context.command_encoder());
}

/// A buffer that holds `values` for one dispatch, as a uniform or as storage.
pub(crate) fn input_buffer<T: bytemuck::NoUninit>(device: &RenderDevice, values: &[T]) -> Buffer {
    device.create_buffer_with_data(&BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(values),
        usage: BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_SRC,
    })
}
