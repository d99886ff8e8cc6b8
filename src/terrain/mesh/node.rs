//! The compute node that cuts patches into triangles.

use bevy::{
    asset::{embedded_asset, load_embedded_asset},
    platform::collections::HashMap,
    prelude::*,
    render::{
        MainWorld, RenderApp, RenderStartup,
        mesh::allocator::{MeshAllocator, MeshBufferSlice},
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, RenderGraph, RenderQueue},
        texture::GpuImage,
    },
};

use super::{
    cut::{Cut, GpuPatch, Order, Reply},
    surface::{DrawnSurfaces, Tracer},
};
use crate::{
    gpu::{
        GpuVertexSystems,
        compute::{Kernel, ReadyKernel, timed},
        mail::{Outbox, ReplyTo},
        mesh_buffers::{MeshData, allow_storage_use},
        readback::read_words,
        recycler::Recycler,
    },
    terrain::atlas::{PATCH_INDICES, PATCH_VERTICES, Texel, Upload, VERTEX_BYTES},
};

/// Call from `Plugin::finish`, where compute shaders exist.
pub(super) fn install(app: &mut App) {
    embedded_asset!(app, "subdivide.wgsl");
    allow_storage_use(app);
    app.init_resource::<Outbox<Order>>()
        .sub_app_mut(RenderApp)
        .add_systems(RenderStartup, start)
        .add_systems(ExtractSchedule, take_orders)
        .add_systems(RenderGraph, subdivide.in_set(Subdivide).in_set(GpuVertexSystems));
}

/// The system of the `RenderGraph` schedule that cuts patches.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subdivide;

#[derive(Resource)]
struct Subdivider {
    kernel: Kernel,
    /// At most one for each terrain, kept until the GPU can do it.
    pending: Vec<Order>,
}

fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let input = storage_buffer_read_only_sized(false, None);
    let output = storage_buffer_sized(false, None);
    let atlas = texture_2d(TextureSampleType::Uint);
    let bindings = BindGroupLayoutEntries::sequential(
        ShaderStages::COMPUTE,
        (atlas, uniform_buffer_sized(false, None), input, input, output, output, output),
    );
    let shader = load_embedded_asset!(assets.as_ref(), "subdivide.wgsl");
    commands.insert_resource(Subdivider { kernel: Kernel::new(shader, "subdivide", &bindings), pending: Vec::new() });
}

fn take_orders(mut main_world: ResMut<MainWorld>, mut subdivider: ResMut<Subdivider>) {
    for order in main_world.resource_mut::<Outbox<Order>>().0.drain(..) {
        match subdivider.pending.iter_mut().find(|earlier| earlier.reply_to == order.reply_to) {
            Some(earlier) => earlier.absorb(order),
            None => subdivider.pending.push(order),
        }
    }
}

fn subdivide(
    mut context: RenderContext,
    (mut subdivider, mut surfaces): (ResMut<Subdivider>, ResMut<DrawnSurfaces>),
    (cache, recycler, queue): (Res<PipelineCache>, Res<Recycler>, Res<RenderQueue>),
    (images, allocator): (Res<RenderAssets<GpuImage>>, Res<MeshAllocator>),
) {
    let kernel = subdivider.kernel.ready(&cache, &recycler);
    subdivider.pending.retain(|order| !order.reply_to.is_gone());
    surfaces.forget_the_gone();
    subdivider.pending.retain_mut(|order| {
        let Some(atlas) = images.get(order.atlas) else { return true };
        order.uploads.drain(..).for_each(|upload| write_texels(&queue, atlas, &upload));
        if let Some(cut) = &order.cut {
            let limits = context.render_device().limits();
            let (Some(kernel), Some(batches)) = (&kernel, batch(cut, &allocator, &limits)) else { return true };
            if cut.shown.is_some() && !surfaces.can_trace(&cache, &recycler) {
                return true;
            }
            let tracer = surfaces.follow(order, context.render_device(), &queue);
            timed(&mut context, "terrain_subdivide", |context| {
                dispatch(context, kernel, tracer, atlas, cut, batches, &order.reply_to);
            });
        }
        order.reply_to.send(Reply::Done { number: order.number, did_cut: order.cut.is_some() });
        false
    });
}

fn write_texels(queue: &RenderQueue, atlas: &GpuImage, upload: &Upload) {
    let whole = upload.texels.lattice.points;
    let row_length = whole.width() + 1;
    let first = upload.points.min - whole.min;
    let size = upload.points.size().as_uvec2() + 1;
    queue.write_texture(
        TexelCopyTextureInfo {
            origin: Origin3d { x: upload.corner.x, y: upload.corner.y, z: 0 },
            ..atlas.texture.as_image_copy()
        },
        bytemuck::cast_slice(&upload.texels.values[(first.y * row_length + first.x) as usize..]),
        TexelCopyBufferLayout { bytes_per_row: Some(row_length as u32 * size_of::<Texel>() as u32), ..default() },
        Extent3d { width: size.x, height: size.y, ..default() },
    );
}

/// Patches that one dispatch writes.
#[derive(Default)]
struct Batch<'a> {
    /// Their vertices and indices. Nothing where Bevy's buffers cannot be bound, so that the patches are
    /// written elsewhere and copied to `copy_to`.
    bindings: Option<[BufferBinding<'a>; 2]>,
    copy_to: Vec<[MeshBufferSlice<'a>; 2]>,
    meshes: Vec<AssetId<Mesh>>,
    patches: Vec<GpuPatch>,
}

/// The bytes of one vertex and of one index, and of all of them in a patch.
const STRIDES: [u64; 2] = [VERTEX_BYTES, 2];
const MESH_BYTES: [u64; 2] = [VERTEX_BYTES * PATCH_VERTICES as u64, 2 * PATCH_INDICES as u64];
const MOST_COPIED_AT_ONCE: usize = 128;

/// Nothing until every mesh has its place in Bevy's buffers.
fn batch<'a>(cut: &Cut, allocator: &'a MeshAllocator, limits: &WgpuLimits) -> Option<Vec<Batch<'a>>> {
    let mut bound = HashMap::<_, Batch>::new();
    let mut copied = Vec::<Batch>::new();
    for (mesh, patch) in &cut.patches {
        let slices = [allocator.mesh_vertex_slice(mesh)?, allocator.mesh_index_slice(mesh)?];
        let (batch, offsets) = match [0, 1].map(|part| MeshData::locate(&slices[part], STRIDES[part], limits)) {
            [Some(vertices), Some(indices)] => {
                let empty = Batch { bindings: Some([vertices.binding(), indices.binding()]), ..default() };
                (
                    bound.entry((vertices.window, indices.window)).or_insert(empty),
                    [vertices.byte_offset, indices.byte_offset],
                )
            }
            _ => {
                if copied.last().is_none_or(|batch| batch.meshes.len() == MOST_COPIED_AT_ONCE) {
                    copied.push(default());
                }
                let batch = copied.last_mut()?;
                let offsets = MESH_BYTES.map(|bytes| bytes as u32 * batch.meshes.len() as u32);
                batch.copy_to.push(slices);
                (batch, offsets)
            }
        };
        batch.meshes.push(*mesh);
        batch.patches.push(GpuPatch { vertex_offset: offsets[0] / 4, index_offset: offsets[1] / 4, ..*patch });
    }
    Some(bound.into_values().chain(copied).collect())
}

fn dispatch(
    context: &mut RenderContext,
    kernel: &ReadyKernel,
    tracer: Option<Tracer>,
    atlas: &GpuImage,
    cut: &Cut,
    batches: Vec<Batch>,
    reply_to: &ReplyTo<Reply>,
) {
    let settings = kernel.recycler.input(&cut.settings);
    let viewers = kernel.recycler.input(&cut.viewers);
    for Batch { bindings, copy_to, meshes, mut patches } in batches {
        // Buffers of a few sizes can serve again in later frames.
        patches.resize(meshes.len().next_power_of_two(), default());
        let triangle_counts = kernel.recycler.scratch(4 * patches.len() as u64);
        let scratch =
            bindings.is_none().then(|| MESH_BYTES.map(|bytes| kernel.recycler.scratch(bytes * patches.len() as u64)));
        let whole_scratch =
            scratch.as_ref().map(|buffers| buffers.each_ref().map(|buffer| buffer.as_entire_buffer_binding()));
        let Some([vertices, indices]) = bindings.or(whole_scratch) else { continue };
        let jobs = kernel.recycler.input(&patches);
        let bindings = BindGroupEntries::sequential((
            &atlas.texture_view,
            settings.as_entire_binding(),
            viewers.as_entire_binding(),
            jobs.as_entire_binding(),
            vertices.clone(),
            indices.clone(),
            triangle_counts.as_entire_binding(),
        ));
        kernel.dispatch(context, &bindings, uvec2(meshes.len() as u32, 1));
        if let Some(tracer) = &tracer {
            tracer.trace(context, atlas, [vertices, indices], meshes.iter().zip(&patches), cut.settings.x_sign);
        }
        for (place, slices) in (0..).zip(&copy_to) {
            for (part, from) in scratch.iter().flatten().enumerate() {
                let (to, bytes) = (&slices[part], MESH_BYTES[part]);
                let start = u64::from(to.range.start) * STRIDES[part];
                context.command_encoder().copy_buffer_to_buffer(from, place * bytes, to.buffer, start, bytes);
            }
        }
        let reply_to = reply_to.clone();
        read_words(context, &triangle_counts, move |counts| {
            reply_to.send(Reply::Triangles(meshes.into_iter().zip(counts.iter().copied()).collect()));
        });
    }
}
