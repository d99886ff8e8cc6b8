//! The render pass that draws lines and wireframes, pulling vertices from Bevy's mesh buffers.

use bevy::{
    asset::load_embedded_asset,
    camera::{MainPassResolutionOverride, Viewport, visibility::RenderLayers},
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    platform::collections::HashMap,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, ViewQuery},
        view::{ExtractedView, ViewDepthTexture, ViewTarget, ViewUniform, ViewUniformOffset, ViewUniforms},
    },
};

use super::{Effect, GpuMeshes, Jobs};
use crate::gpu::{compute::timed, recycler::Recycler};

#[derive(Resource)]
pub(super) struct Pipelines {
    layout: BindGroupLayoutDescriptor,
    variants: Variants<RenderPipeline, ByTarget>,
}

pub(super) fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let input = storage_buffer_read_only_sized(false, None);
    let bindings = BindGroupLayoutEntries::sequential(
        ShaderStages::VERTEX,
        (input, input, input, uniform_buffer::<ViewUniform>(true)),
    );
    let layout = BindGroupLayoutDescriptor::new("mesh_debug", &bindings);
    let shader = load_embedded_asset!(assets.as_ref(), "draw.wgsl");
    let descriptor = RenderPipelineDescriptor {
        label: Some("mesh_debug".into()),
        layout: vec![layout.clone()],
        vertex: VertexState { shader: shader.clone(), ..default() },
        fragment: Some(FragmentState { shader, ..default() }),
        ..default()
    };
    commands.insert_resource(Pipelines { layout, variants: Variants::new(ByTarget, descriptor) });
}

struct ByTarget;

#[derive(Clone, PartialEq, Eq, Hash, SpecializerKey)]
struct Variant {
    wires: bool,
    format: TextureFormat,
    samples: u32,
}

impl Specializer<RenderPipeline> for ByTarget {
    type Key = Variant;

    fn specialize(&self, key: Variant, descriptor: &mut RenderPipelineDescriptor) -> Result<Variant> {
        // The wires must win against the very triangles that they outline.
        let over_surface = DepthBiasState { constant: 256, slope_scale: 0.5, clamp: 0.0 };
        let (name, topology, bias) = if key.wires {
            ("wire", PrimitiveTopology::TriangleList, over_surface)
        } else {
            ("line", PrimitiveTopology::LineList, default())
        };
        descriptor.vertex.entry_point = Some(format!("{name}_vertex").into());
        descriptor.primitive.topology = topology;
        descriptor.multisample.count = key.samples;
        descriptor.depth_stencil = Some(DepthStencilState {
            format: CORE_3D_DEPTH_FORMAT,
            depth_write_enabled: Some(false),
            depth_compare: Some(CompareFunction::GreaterEqual),
            stencil: default(),
            bias,
        });
        let fragment = descriptor.fragment_mut()?;
        fragment.entry_point = Some(format!("{name}_fragment").into());
        fragment.targets = vec![Some(ColorTargetState {
            format: key.format,
            blend: Some(BlendState::ALPHA_BLENDING),
            write_mask: ColorWrites::ALL,
        })];
        Ok(key)
    }
}

pub(super) fn draw_lines_and_wires(
    view: ViewQuery<(
        (&ExtractedCamera, &ExtractedView, &ViewUniformOffset, &Msaa),
        (&ViewTarget, &ViewDepthTexture),
        (Option<&MainPassResolutionOverride>, Option<&RenderLayers>),
    )>,
    mut context: RenderContext,
    (jobs, meshes, recycler): (Res<Jobs>, GpuMeshes, Res<Recycler>),
    (mut pipelines, cache, view_uniforms): (ResMut<Pipelines>, Res<PipelineCache>, Res<ViewUniforms>),
) {
    if jobs.drawn.is_empty() {
        return;
    }
    let ((camera, extracted, offset, msaa), (target, depth), (resolution, layers)) = view.into_inner();
    let ready = [false, true].map(|wires| {
        let variant = Variant { wires, format: extracted.target_format, samples: msaa.samples() };
        cache.get_render_pipeline(pipelines.variants.specialize(&cache, variant).ok()?)
    });
    let ([Some(lines), Some(wires)], Some(view_uniforms)) = (ready, view_uniforms.uniforms.binding()) else { return };
    let limits = context.render_device().limits();
    let seen = jobs.drawn.iter().filter(|job| layers.unwrap_or_default().intersects(&job.layers));
    let located: Vec<_> = seen.filter_map(|job| Some((job.effect, meshes.locate(job, job.mesh, &limits)?))).collect();
    if located.is_empty() {
        return;
    }

    let job_buffer = recycler.input(&located.iter().map(|(_, located)| located.job).collect::<Vec<_>>());
    let layout = cache.get_bind_group_layout(&pipelines.layout);
    let mut bind_groups = HashMap::new();
    for (_, mesh) in &located {
        bind_groups.entry((&mesh.vertices.window, &mesh.indices.window)).or_insert_with(|| {
            let bindings = (
                job_buffer.as_entire_binding(),
                mesh.vertices.binding(),
                mesh.indices.binding(),
                view_uniforms.clone(),
            );
            recycler.bind_group(&layout, &BindGroupEntries::sequential(bindings))
        });
    }
    timed(&mut context, "mesh_debug", |context| {
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("mesh_debug"),
            color_attachments: &[Some(target.get_color_attachment())],
            depth_stencil_attachment: Some(depth.get_attachment(StoreOp::Store)),
            ..default()
        });
        if let Some(viewport) = Viewport::from_viewport_and_override(camera.viewport.as_ref(), resolution) {
            pass.set_camera_viewport(&viewport);
        }
        for (index, (effect, mesh)) in (0..).zip(&located) {
            let (pipeline, vertices) = match effect {
                Effect::Wireframe => (wires, mesh.job.corners),
                Effect::Faces => (lines, mesh.job.corners / 3 * 2),
                _ => (lines, mesh.job.corners * 2),
            };
            pass.set_render_pipeline(pipeline);
            pass.set_bind_group(0, &bind_groups[&(&mesh.vertices.window, &mesh.indices.window)], &[offset.offset]);
            pass.draw(0..vertices, index..index + 1);
        }
    });
}
