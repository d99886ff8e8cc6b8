//! Gathers what is to be drawn and moved, and describes meshes to the shaders.

mod draw;
mod explode;

use bevy::{
    asset::embedded_asset,
    camera::visibility::RenderLayers,
    core_pipeline::{Core3d, Core3dSystems, core_3d::main_transparent_pass_3d},
    ecs::system::SystemParam,
    mesh::{MeshVertexAttribute, PrimitiveTopology, VertexFormat},
    prelude::*,
    render::{
        Extract, RenderApp, RenderStartup,
        mesh::{
            RenderMesh, RenderMeshBufferInfo,
            allocator::{MeshAllocator, MeshBufferSlice},
        },
        render_asset::RenderAssets,
        render_resource::{ShaderType, WgpuLimits},
        renderer::RenderGraph,
    },
    shader::load_shader_library,
};

use super::{MeshDebugState, MeshNormals, MeshWireframe, affected, explode::Exploded};
use crate::{
    GpuVertexSystems,
    gpu::mesh_buffers::{MeshData, allow_storage_use},
    settings::within,
};

/// Call from `Plugin::finish`, where compute shaders exist.
pub(super) fn install(app: &mut App) {
    load_shader_library!(app, "source.wgsl");
    embedded_asset!(app, "draw.wgsl");
    embedded_asset!(app, "explode.wgsl");
    allow_storage_use(app);
    app.sub_app_mut(RenderApp)
        .init_resource::<Jobs>()
        .add_systems(RenderStartup, (draw::start, explode::start))
        .add_systems(ExtractSchedule, extract_jobs)
        .add_systems(RenderGraph, explode::move_triangles.in_set(GpuVertexSystems).ambiguous_with(GpuVertexSystems))
        .add_systems(
            Core3d,
            draw::draw_lines_and_wires.after(main_transparent_pass_3d).in_set(Core3dSystems::MainPass),
        );
}

/// The order is that of the constants in `source.wgsl`.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Normals,
    Tangents,
    Bitangents,
    Faces,
    Wireframe,
    Explode,
}

struct Job {
    effect: Effect,
    mesh: AssetId<Mesh>,
    transform: GlobalTransform,
    layers: RenderLayers,
    /// The lines' length, the wires' width or the distance exploded.
    amount: f32,
    color: LinearRgba,
}

#[derive(Resource, Default)]
struct Jobs {
    drawn: Vec<Job>,
    /// Each with the mesh that it writes.
    exploded: Vec<(Job, AssetId<Mesh>)>,
}

fn extract_jobs(
    mut jobs: ResMut<Jobs>,
    state: Extract<Res<State<MeshDebugState>>>,
    normals: Extract<Query<(Entity, &MeshNormals)>>,
    wireframes: Extract<Query<(Entity, &MeshWireframe)>>,
    exploded: Extract<Query<(Entity, &Exploded)>>,
    children: Extract<Query<&Children>>,
    meshes: Extract<Query<(&Mesh3d, &GlobalTransform, &ViewVisibility, Option<&RenderLayers>)>>,
) {
    *jobs = default();
    if *state.get() == MeshDebugState::Off {
        return;
    }
    let job = |entity, effect, amount, color| {
        let (mesh, &transform, _, layers) = meshes.get(entity).ok().filter(|(_, _, visibility, _)| visibility.get())?;
        Some(Job {
            effect,
            mesh: mesh.id(),
            transform,
            layers: layers.cloned().unwrap_or_default(),
            amount: within(amount, -1e9..=1e9),
            color,
        })
    };
    for (entity, wires) in affected(&wireframes, &children) {
        jobs.drawn.extend(job(entity, Effect::Wireframe, wires.width, wires.color.into()));
    }
    for (entity, lines) in affected(&normals, &children) {
        let effects = [
            (Effect::Normals, lines.vertices),
            (Effect::Tangents, lines.tangents),
            (Effect::Bitangents, lines.tangents),
            (Effect::Faces, lines.faces),
        ];
        jobs.drawn.extend(
            effects
                .into_iter()
                .filter(|&(_, on)| on)
                .filter_map(|(effect, _)| job(entity, effect, lines.length, default())),
        );
    }
    for (entity, exploded) in &exploded {
        let job = job(entity, Effect::Explode, exploded.distance, default())
            .map(|job| Job { mesh: exploded.source.id(), ..job });
        jobs.exploded.extend(job.zip(exploded.copy.as_ref().map(Handle::id)));
    }
}

/// Mirrors `Job` in `source.wgsl`.
#[derive(Clone, Copy, ShaderType)]
struct GpuJob {
    world_from_local: Mat4,
    color: Vec4,
    effect: u32,
    amount: f32,
    corners: u32,
    stride: u32,
    position: u32,
    normal: u32,
    tangent: u32,
    are_packed: u32,
    index_bytes: u32,
    first_index_byte: u32,
    first_output: u32,
}

struct Located<'a> {
    job: GpuJob,
    vertices: MeshData<'a>,
    /// The vertices again if there are none, since a binding cannot be empty.
    indices: MeshData<'a>,
}

#[derive(SystemParam)]
struct GpuMeshes<'w> {
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
}

fn reach<'a>(slice: &MeshBufferSlice<'a>, stride: u64, limits: &WgpuLimits) -> Option<MeshData<'a>> {
    let found = MeshData::locate(slice, stride, limits);
    if found.is_none() {
        warn_once!(
            "mesh debugging leaves out a mesh that shaders cannot read: it is past `MeshAllocatorSettings::large_threshold` \
             or the size of a storage binding, or the device lacks `BASE_VERTEX`"
        );
    }
    found
}

impl GpuMeshes<'_> {
    /// Nothing if the mesh is not on the GPU yet, or lacks what the effect needs.
    fn locate(&self, job: &Job, id: AssetId<Mesh>, limits: &WgpuLimits) -> Option<Located<'_>> {
        let mesh = self.meshes.get(id)?;
        let stride = mesh.layout.0.layout().array_stride;
        let find_vertices = || reach(&self.allocator.mesh_vertex_slice(&id)?, stride, limits);
        let vertices = find_vertices().filter(|_| stride.is_multiple_of(4))?;
        let word_of = |attribute: MeshVertexAttribute| {
            let place = mesh.layout.0.attribute_ids().iter().position(|&id| id == attribute.id)?;
            let found = mesh.layout.0.layout().attributes[place];
            (found.format == attribute.format).then_some((vertices.byte_offset + found.offset as u32) / 4)
        };
        let packed = |attribute| MeshVertexAttribute { format: VertexFormat::Snorm16x4, ..attribute };
        let are_packed = word_of(packed(Mesh::ATTRIBUTE_NORMAL)).is_some();
        let [normal, tangent] = [Mesh::ATTRIBUTE_NORMAL, Mesh::ATTRIBUTE_TANGENT]
            .map(|attribute| word_of(if are_packed { packed(attribute) } else { attribute }));
        let suitable = match job.effect {
            Effect::Normals => normal.is_some(),
            Effect::Tangents | Effect::Bitangents => normal.and(tangent).is_some(),
            _ => mesh.primitive_topology() == PrimitiveTopology::TriangleList,
        };
        let (corners, index_bytes, indices) = match mesh.buffer_info {
            RenderMeshBufferInfo::NonIndexed => (mesh.vertex_count, 0, find_vertices()?),
            RenderMeshBufferInfo::Indexed { count, index_format } => {
                let bytes = index_format.byte_size();
                (count, bytes as u32, reach(&self.allocator.mesh_index_slice(&id)?, bytes as u64, limits)?)
            }
        };
        let job = GpuJob {
            world_from_local: job.transform.to_matrix(),
            color: job.color.to_vec4(),
            effect: job.effect as u32,
            amount: job.amount,
            corners,
            stride: stride as u32 / 4,
            position: word_of(Mesh::ATTRIBUTE_POSITION).filter(|_| suitable)?,
            normal: normal.unwrap_or(0),
            tangent: tangent.unwrap_or(0),
            are_packed: are_packed.into(),
            index_bytes,
            first_index_byte: indices.byte_offset,
            first_output: 0,
        };
        Some(Located { job, vertices, indices })
    }
}
