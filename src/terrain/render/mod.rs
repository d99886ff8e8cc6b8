//! The compute node that cuts patches into triangles.

mod work;

pub(super) use work::{Cut, Progress, Upload, VERTEX_BYTES, Work};

use std::sync::{Weak, atomic::Ordering::Relaxed};

use bevy::{
    asset::{embedded_asset, load_embedded_asset},
    platform::collections::HashMap,
    prelude::*,
    render::{
        MainWorld, RenderApp, RenderStartup,
        mesh::allocator::MeshAllocator,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, RenderGraph, RenderQueue},
        texture::GpuImage,
    },
};

use super::stream::Texel;
use crate::gpu::{
    GpuVertexSystems,
    compute::{Kernel, ReadyKernel, timed},
    mail::Outbox,
    mesh_buffers::{MeshData, allow_storage_use},
    readback::read_words,
    recycler::Recycler,
};
use work::GpuPatch;

/// Call from `Plugin::finish`, where compute shaders exist.
pub(super) fn install(app: &mut App) {
    embedded_asset!(app, "subdivide.wgsl");
    allow_storage_use(app);
    app.init_resource::<Outbox<Work>>()
        .sub_app_mut(RenderApp)
        .add_systems(RenderStartup, start)
        .add_systems(ExtractSchedule, take_work)
        .add_systems(RenderGraph, subdivide.in_set(GpuVertexSystems));
}

#[derive(Resource)]
struct Subdivider {
    kernel: Kernel,
    /// At most one piece for each terrain, kept until the GPU can do it.
    pending: Vec<Work>,
}

fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let bindings = BindGroupLayoutEntries::sequential(
        ShaderStages::COMPUTE,
        (
            texture_2d(TextureSampleType::Uint),
            uniform_buffer_sized(false, None),
            storage_buffer_read_only_sized(false, None),
            storage_buffer_read_only_sized(false, None),
            storage_buffer_sized(false, None),
            storage_buffer_sized(false, None),
            storage_buffer_sized(false, None),
        ),
    );
    let shader = load_embedded_asset!(assets.as_ref(), "subdivide.wgsl");
    commands.insert_resource(Subdivider { kernel: Kernel::new(shader, "subdivide", &bindings), pending: Vec::new() });
}

fn take_work(mut main_world: ResMut<MainWorld>, mut subdivider: ResMut<Subdivider>) {
    for mut work in main_world.resource_mut::<Outbox<Work>>().0.drain(..) {
        match subdivider.pending.iter_mut().find(|older| older.atlas == work.atlas) {
            Some(older) => {
                older.uploads.append(&mut work.uploads);
                older.cut = work.cut.or(older.cut.take());
                older.order = work.order;
            }
            None => subdivider.pending.push(work),
        }
    }
}

fn subdivide(
    mut context: RenderContext,
    mut subdivider: ResMut<Subdivider>,
    (cache, recycler, queue): (Res<PipelineCache>, Res<Recycler>, Res<RenderQueue>),
    (images, allocator): (Res<RenderAssets<GpuImage>>, Res<MeshAllocator>),
) {
    let kernel = subdivider.kernel.ready(&cache, &recycler);
    subdivider.pending.retain_mut(|work| {
        let Some(progress) = work.progress.upgrade() else { return false };
        let Some(atlas) = images.get(work.atlas) else { return true };
        work.uploads.drain(..).for_each(|upload| write_texels(&queue, atlas, &upload));
        if let Some(cut) = &work.cut {
            let limits = context.render_device().limits();
            let (Some(kernel), Some(batches)) = (&kernel, batch(cut, &allocator, &limits)) else { return true };
            timed(&mut context, "terrain_subdivide", |context| {
                dispatch(context, kernel, atlas, cut, &batches, work.progress.clone());
            });
            progress.cuts.fetch_add(1, Relaxed);
        }
        progress.orders_done.store(work.order, Relaxed);
        false
    });
}

fn write_texels(queue: &RenderQueue, atlas: &GpuImage, upload: &Upload) {
    queue.write_texture(
        TexelCopyTextureInfo {
            origin: Origin3d { x: upload.corner.x, y: upload.corner.y, z: 0 },
            ..atlas.texture.as_image_copy()
        },
        bytemuck::cast_slice(&upload.texels),
        TexelCopyBufferLayout { bytes_per_row: Some(upload.width * size_of::<Texel>() as u32), ..default() },
        Extent3d { width: upload.width, height: upload.texels.len() as u32 / upload.width, ..default() },
    );
}

/// Patches whose meshes can be reached through the same two bindings.
struct Batch<'a> {
    vertices: BufferBinding<'a>,
    indices: BufferBinding<'a>,
    patches: Vec<GpuPatch>,
}

/// Nothing until every mesh has its place in Bevy's buffers.
fn batch<'a>(cut: &Cut, allocator: &'a MeshAllocator, limits: &WgpuLimits) -> Option<Vec<Batch<'a>>> {
    let mut batches = HashMap::new();
    for &(mesh, mut patch) in &cut.patches {
        let vertices = MeshData::locate(&allocator.mesh_vertex_slice(&mesh)?, VERTEX_BYTES, limits)?;
        let indices = MeshData::locate(&allocator.mesh_index_slice(&mesh)?, 2, limits)?;
        (patch.vertex_offset, patch.index_offset) = (vertices.byte_offset / 4, indices.byte_offset / 4);
        let batch = Batch { vertices: vertices.binding(), indices: indices.binding(), patches: Vec::new() };
        batches.entry((vertices.window, indices.window)).or_insert(batch).patches.push(patch);
    }
    Some(batches.into_values().collect())
}

fn dispatch(
    context: &mut RenderContext,
    kernel: &ReadyKernel,
    atlas: &GpuImage,
    cut: &Cut,
    batches: &[Batch],
    progress: Weak<Progress>,
) {
    let settings = kernel.recycler.input_words(&[cut.settings]);
    let viewers = kernel.recycler.input_words(&cut.viewers);
    let triangle_count = kernel.recycler.input_words(&[0_u32]);
    for batch in batches {
        let patches = kernel.recycler.input_words(&batch.patches);
        let bindings = BindGroupEntries::sequential((
            &atlas.texture_view,
            settings.as_entire_binding(),
            viewers.as_entire_binding(),
            patches.as_entire_binding(),
            batch.vertices.clone(),
            batch.indices.clone(),
            triangle_count.as_entire_binding(),
        ));
        kernel.dispatch(context, &bindings, uvec2(batch.patches.len() as u32, 1));
    }
    read_words(context, &triangle_count, move |count| {
        if let Some(progress) = progress.upgrade() {
            progress.triangles.store(count[0], Relaxed);
        }
    });
}
