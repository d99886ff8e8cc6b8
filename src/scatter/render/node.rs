//! The compute node that readies each view's instances and blades, once the terrain is cut.

use bevy::{
    asset::load_embedded_asset,
    pbr::{MeshPipeline, RenderMaterialBindings, RenderMaterialInstances},
    prelude::*,
    render::{
        MainWorld, RenderApp, RenderStartup,
        mesh::allocator::MeshAllocator,
        render_resource::{binding_types::*, *},
        renderer::{RenderAdapter, RenderContext, RenderGraph, RenderQueue},
        view::RenderVisibilityRanges,
    },
};

use super::{
    batches::Batch,
    blades::BladeMaker,
    draw::Draws,
    impostors::ImpostorSettler,
    materials::instances_layout,
    meshes::{BevysMeshes, MeshPlacer},
    plan::Plan,
    views::{View, Views},
};
use crate::{
    gpu::{
        GpuVertexSystems,
        compute::{Kernel, timed},
        mail::Outbox,
        recycler::Recycler,
    },
    terrain::{DrawnSurface, DrawnSurfaces, Subdivide},
};

pub(super) fn install(app: &mut App) {
    let has_work = |node: Res<Node>, draws: Res<Draws>| !node.plans.is_empty() || !draws.lists.is_empty();
    app.init_resource::<Outbox<Plan>>()
        .sub_app_mut(RenderApp)
        .add_systems(RenderStartup, start)
        .add_systems(ExtractSchedule, take_plans)
        .add_systems(RenderGraph, ready_draws.run_if(has_work).after(Subdivide).in_set(GpuVertexSystems));
}

#[derive(Resource)]
struct Node {
    plans: Vec<Plan>,
    meshes: MeshPlacer,
    impostors: ImpostorSettler,
    /// Nothing on a device that cannot draw indirectly.
    blades: Option<BladeMaker>,
}

/// What each part of the node needs for one terrain.
pub(super) struct Job<'a> {
    pub plan: &'a Plan,
    pub views: &'a [View],
    pub surface: &'a DrawnSurface,
    pub cache: &'a PipelineCache,
    pub recycler: &'a Recycler,
    pub queue: &'a RenderQueue,
}

impl Job<'_> {
    /// For impostors and blades.
    pub fn bind_for_drawing(&self, buffer: &Buffer) -> BindGroup {
        let layout = self.cache.get_bind_group_layout(&instances_layout());
        self.recycler.bind_group(&layout, &BindGroupEntries::single(buffer.as_entire_binding()))
    }
}

fn start(mut commands: Commands, assets: Res<AssetServer>, adapter: Res<RenderAdapter>) {
    // Each takes the drawn surface, its other inputs, and then its outputs.
    let kernel = |shader: Handle<Shader>, entry_point: &'static str, inputs: usize, outputs: usize| {
        let kinds =
            [(storage_buffer_read_only_sized(false, None), 1 + inputs), (storage_buffer_sized(false, None), outputs)];
        let kinds = kinds.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count));
        let bindings: Vec<_> =
            (0..).zip(kinds).map(|(binding, kind)| kind.build(binding, ShaderStages::COMPUTE)).collect();
        Kernel::new(shader, entry_point, &bindings)
    };
    let assets = assets.as_ref();
    let draws_indirectly = adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::INDIRECT_EXECUTION);
    commands.insert_resource(Draws::default());
    commands.insert_resource(Node {
        plans: Vec::new(),
        meshes: MeshPlacer(kernel(load_embedded_asset!(assets, "meshes.wgsl"), "place_meshes", 3, 1)),
        impostors: ImpostorSettler::new(kernel(load_embedded_asset!(assets, "settle.wgsl"), "settle", 0, 1)),
        blades: draws_indirectly
            .then(|| BladeMaker::new(kernel(load_embedded_asset!(assets, "blades.wgsl"), "make_blades", 2, 2))),
    });
}

fn take_plans(
    mut main_world: ResMut<MainWorld>,
    (mut node, mut draws): (ResMut<Node>, ResMut<Draws>),
    mut batches: Local<Option<QueryState<Entity, With<Batch>>>>,
) {
    node.plans = std::mem::take(&mut main_world.resource_mut::<Outbox<Plan>>().0);
    let batches = batches.get_or_insert_with(|| main_world.query_filtered());
    draws.batches.clear();
    draws.batches.extend(batches.iter(&main_world));
}

fn ready_draws(
    mut context: RenderContext,
    (mut node, mut draws): (ResMut<Node>, ResMut<Draws>),
    (views, surfaces): (Views, Option<Res<DrawnSurfaces>>),
    (cache, recycler, queue): (Res<PipelineCache>, Res<Recycler>, Res<RenderQueue>),
    (pipeline, allocator, ranges): (Res<MeshPipeline>, Res<MeshAllocator>, Res<RenderVisibilityRanges>),
    (materials, bindings): (Res<RenderMaterialInstances>, Res<RenderMaterialBindings>),
) {
    let Node { plans, meshes, impostors, blades } = &mut *node;
    let bevys = BevysMeshes {
        pipeline: &pipeline,
        allocator: &allocator,
        ranges: &ranges,
        materials: &materials,
        bindings: &bindings,
    };
    draws.lists.clear();
    impostors.keep_only(plans);
    blades.iter_mut().for_each(BladeMaker::begin_frame);
    for plan in plans.iter() {
        let Some(surface) = surfaces.as_ref().and_then(|surfaces| surfaces.of(plan.atlas)) else { continue };
        let job = Job { plan, views: &views.of(plan), surface, cache: &cache, recycler: &recycler, queue: &queue };
        timed(&mut context, "scatter", |context| {
            meshes.place(context, &job, &bevys, &mut draws);
            impostors.settle(context, &job, &mut draws);
            match blades {
                Some(blades) => _ = blades.make(context, &job, &allocator, &mut draws),
                None if plan.grass.is_some() => warn_once!("grass needs indirect draws, which this device lacks"),
                None => {}
            }
        });
    }
}
