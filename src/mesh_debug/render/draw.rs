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
use crate::gpu::compute::{input_buffer, timed};

#[derive(Resource)]
pub(super) struct Pipelines {
    shader: Handle<Shader>,
    layout: BindGroupLayoutDescriptor,
    /// For lines and for wireframes, by the target's format and samples.
    queued: HashMap<(TextureFormat, u32), [CachedRenderPipelineId; 2]>,
}

pub(super) fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let input = storage_buffer_read_only_sized(false, None);
    let bindings = BindGroupLayoutEntries::sequential(
        ShaderStages::VERTEX,
        (input, input, input, uniform_buffer::<ViewUniform>(true)),
    );
    let layout = BindGroupLayoutDescriptor::new("mesh_debug", &bindings);
    commands.insert_resource(Pipelines {
        shader: load_embedded_asset!(assets.as_ref(), "draw.wgsl"),
        layout,
        queued: default(),
    });
}

impl Pipelines {
    fn get(&mut self, cache: &PipelineCache, format: TextureFormat, samples: u32) -> [CachedRenderPipelineId; 2] {
        let describe = |(name, topology, bias): (&str, _, _)| RenderPipelineDescriptor {
            label: Some("mesh_debug".into()),
            layout: vec![self.layout.clone()],
            vertex: VertexState {
                shader: self.shader.clone(),
                entry_point: Some(format!("{name}_vertex").into()),
                ..default()
            },
            fragment: Some(FragmentState {
                shader: self.shader.clone(),
                entry_point: Some(format!("{name}_fragment").into()),
                targets: vec![Some(ColorTargetState {
                    format,
                    blend: Some(BlendState::ALPHA_BLENDING),
                    write_mask: ColorWrites::ALL,
                })],
                ..default()
            }),
            primitive: PrimitiveState { topology, ..default() },
            depth_stencil: Some(DepthStencilState {
                format: CORE_3D_DEPTH_FORMAT,
                depth_write_enabled: Some(false),
                depth_compare: Some(CompareFunction::GreaterEqual),
                stencil: default(),
                bias,
            }),
            multisample: MultisampleState { count: samples, ..default() },
            ..default()
        };
        // The wires must win against the very triangles that they outline.
        let over_surface = DepthBiasState { constant: 256, slope_scale: 0.5, clamp: 0.0 };
        let kinds =
            [("line", PrimitiveTopology::LineList, default()), ("wire", PrimitiveTopology::TriangleList, over_surface)];
        *self
            .queued
            .entry((format, samples))
            .or_insert_with(|| kinds.map(|kind| cache.queue_render_pipeline(describe(kind))))
    }
}

pub(super) fn draw_lines_and_wires(
    view: ViewQuery<(
        (&ExtractedCamera, &ExtractedView, &ViewUniformOffset, &Msaa),
        (&ViewTarget, &ViewDepthTexture),
        (Option<&MainPassResolutionOverride>, Option<&RenderLayers>),
    )>,
    mut context: RenderContext,
    (jobs, meshes): (Res<Jobs>, GpuMeshes),
    (mut pipelines, cache, view_uniforms): (ResMut<Pipelines>, Res<PipelineCache>, Res<ViewUniforms>),
) {
    if jobs.drawn.is_empty() {
        return;
    }
    let ((camera, extracted, offset, msaa), (target, depth), (resolution, layers)) = view.into_inner();
    let ready = pipelines.get(&cache, extracted.target_format, msaa.samples()).map(|id| cache.get_render_pipeline(id));
    let ([Some(lines), Some(wires)], Some(view_uniforms)) = (ready, view_uniforms.uniforms.binding()) else { return };
    let device = context.render_device().clone();
    let limits = device.limits();
    let seen = jobs.drawn.iter().filter(|job| layers.unwrap_or_default().intersects(&job.layers));
    let located: Vec<_> = seen.filter_map(|job| Some((job.effect, meshes.locate(job, job.mesh, &limits)?))).collect();
    if located.is_empty() {
        return;
    }

    let job_buffer = input_buffer(&device, &located.iter().map(|(_, located)| located.job).collect::<Vec<_>>());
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
            device.create_bind_group(None, &layout, &BindGroupEntries::sequential(bindings))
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
