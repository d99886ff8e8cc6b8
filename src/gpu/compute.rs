//! The capability check, and the steps that every compute pass takes.

use bevy::{
    core_pipeline::schedule::camera_driver,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Render, RenderApp, RenderStartup, RenderSystems,
        diagnostic::RecordDiagnostics,
        render_resource::*,
        renderer::{RenderAdapter, RenderContext, RenderDevice, RenderGraph, RenderGraphSystems},
    },
    shader::ShaderDefVal,
};

use super::{
    GpuVertexSystems, losses,
    recycler::{self, Recycler},
};

/// Present when compute shaders can run.
#[derive(Resource)]
pub(crate) struct ComputeDevice;

/// Whether `feature` can run; says once why not. Call it from `Plugin::finish`.
///
/// Where it can, the main world has a [`ComputeDevice`] and counts lost devices afterwards, and
/// the render world has a [`Recycler`].
pub(crate) fn require_compute(app: &mut App, feature: &str) -> bool {
    let can_run = try_compute(app);
    if !can_run && super::has_renderer(app) {
        warn!("{feature} needs compute shaders, which this device lacks, so it is not drawn");
    }
    can_run
}

/// The same in silence, for a feature that can do without.
pub(crate) fn try_compute(app: &mut App) -> bool {
    if !super::has_renderer(app) {
        return false;
    }
    let limits = app.world().resource::<RenderDevice>().limits();
    let flags = app.world().resource::<RenderAdapter>().get_downlevel_capabilities().flags;
    if !flags.contains(DownlevelFlags::COMPUTE_SHADERS)
        || limits.max_compute_invocations_per_workgroup < 128
        || limits.max_storage_buffers_per_shader_stage < 8
    {
        return false;
    }
    if !app.world().contains_resource::<ComputeDevice>() {
        losses::count_losses(app);
        app.insert_resource(ComputeDevice)
            .sub_app_mut(RenderApp)
            .add_systems(RenderStartup, recycler::start)
            .add_systems(Render, recycler::end_frame.in_set(RenderSystems::Cleanup))
            .configure_sets(RenderGraph, GpuVertexSystems.in_set(RenderGraphSystems::Render).before(camera_driver));
    }
    true
}

/// One compute entry point and the layout of its only bind group. It compiles when first asked for.
pub(crate) struct Kernel {
    layout: BindGroupLayoutDescriptor,
    variants: Variants<ComputePipeline, ByDefines>,
    last_good: HashMap<CachedComputePipelineId, ComputePipeline>,
}

struct ByDefines;

#[derive(Clone, PartialEq, Eq, Hash, SpecializerKey)]
struct Defines(Vec<ShaderDefVal>);

impl Specializer<ComputePipeline> for ByDefines {
    type Key = Defines;

    fn specialize(&self, key: Defines, descriptor: &mut ComputePipelineDescriptor) -> Result<Defines> {
        descriptor.shader_defs.clone_from(&key.0);
        Ok(key)
    }
}

impl Kernel {
    pub fn new(shader: Handle<Shader>, entry_point: &'static str, bindings: &[BindGroupLayoutEntry]) -> Self {
        let layout = BindGroupLayoutDescriptor::new(entry_point, bindings);
        let descriptor = ComputePipelineDescriptor {
            label: Some(entry_point.into()),
            layout: vec![layout.clone()],
            shader,
            entry_point: Some(entry_point.into()),
            ..default()
        };
        Self { layout, variants: Variants::new(ByDefines, descriptor), last_good: default() }
    }

    /// The kernel as it last compiled, so that a reloaded shader with an error stops nothing.
    pub fn ready(&mut self, cache: &PipelineCache, recycler: &Recycler) -> Option<ReadyKernel> {
        self.ready_with(cache, recycler, Vec::new())
    }

    /// The same, compiled with these defines.
    pub fn ready_with(
        &mut self,
        cache: &PipelineCache,
        recycler: &Recycler,
        defines: Vec<ShaderDefVal>,
    ) -> Option<ReadyKernel> {
        let id = self.variants.specialize(cache, Defines(defines)).ok()?;
        if let Some(pipeline) = cache.get_compute_pipeline(id) {
            self.last_good.insert(id, pipeline.clone());
        }
        Some(ReadyKernel {
            pipeline: self.last_good.get(&id)?.clone(),
            layout: cache.get_bind_group_layout(&self.layout),
            recycler: recycler.clone(),
        })
    }
}

#[derive(Clone)]
pub(crate) struct ReadyKernel {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
    pub recycler: Recycler,
}

impl ReadyKernel {
    pub fn dispatch(&self, context: &mut RenderContext, bindings: &[BindGroupEntry], groups: UVec2) {
        let mut pass = context.command_encoder().begin_compute_pass(&default());
        self.bind(bindings).set_in(&mut pass).dispatch_workgroups(groups.x, groups.y, 1);
    }

    /// The same layout with another pipeline.
    pub fn with_pipeline(&self, pipeline: ComputePipeline) -> Self {
        Self { pipeline, ..self.clone() }
    }

    /// For a pass of several dispatches.
    pub fn bind(&self, bindings: &[BindGroupEntry]) -> BoundKernel {
        BoundKernel { pipeline: self.pipeline.clone(), bind_group: self.recycler.bind_group(&self.layout, bindings) }
    }
}

pub(crate) struct BoundKernel {
    pipeline: ComputePipeline,
    bind_group: BindGroup,
}

impl BoundKernel {
    pub fn set_in<'a, 'e>(&self, pass: &'a mut ComputePass<'e>) -> &'a mut ComputePass<'e> {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass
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
