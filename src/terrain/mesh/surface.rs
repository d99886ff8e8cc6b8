//! The heights of a terrain as it is drawn, for compute passes that stand things on it.
//!
//! Far ground is drawn a pixel or two from where it lies, so a tree at the true height would float or
//! sink. Each patch that is cut therefore has its triangles traced onto its own lattice. One buffer holds
//! those heights, after a hash table of the patches. `surface.wgsl` reads it.

use bevy::{
    asset::{embedded_asset, load_embedded_asset},
    platform::collections::HashMap,
    prelude::*,
    render::{
        RenderApp, RenderStartup,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, RenderDevice, RenderQueue},
        texture::GpuImage,
    },
    shader::load_shader_library,
};

use super::cut::{GpuPatch, Order, Reply, ShownPatches};
use crate::{
    gpu::{
        compute::{Kernel, ReadyKernel},
        mail::ReplyTo,
        recycler::Recycler,
    },
    terrain::atlas::PATCH_VERTICES,
};

/// Twice the most patches that a terrain can have.
const TABLE_ENTRIES: usize = 8192;
const TABLE_BYTES: u64 = (TABLE_ENTRIES * size_of::<IVec4>()) as u64;

/// Has a terrain keep a [`DrawnSurface`]. That takes 4.3 KiB for each patch, beyond its budget.
#[derive(Component, Default)]
pub(crate) struct Traced;

pub(super) fn install(app: &mut App) {
    embedded_asset!(app, "trace.wgsl");
    load_shader_library!(app, "surface.wgsl");
    app.sub_app_mut(RenderApp).add_systems(RenderStartup, start);
}

/// In the render world.
#[derive(Resource)]
pub(crate) struct DrawnSurfaces {
    kernel: Kernel,
    ready: Option<ReadyKernel>,
    surfaces: Vec<DrawnSurface>,
    cuts: u64,
}

pub(crate) struct DrawnSurface {
    pub buffer: Buffer,
    /// Changes whenever the heights do.
    pub version: u64,
    owner: ReplyTo<Reply>,
    atlas: AssetId<Image>,
    capacity: usize,
    /// Where each patch's heights lie, counted in patches.
    places: HashMap<AssetId<Mesh>, u32>,
    free_places: Vec<u32>,
}

fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let input = storage_buffer_read_only_sized(false, None);
    // Bevy's buffers are bound as the cut left them, since vertices and indices may share one.
    let output = storage_buffer_sized(false, None);
    let atlas = texture_2d(TextureSampleType::Uint);
    let bindings = BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (atlas, input, output, output, output));
    let kernel = Kernel::new(load_embedded_asset!(assets.as_ref(), "trace.wgsl"), "trace", &bindings);
    commands.insert_resource(DrawnSurfaces { kernel, ready: None, surfaces: Vec::new(), cuts: 0 });
}

impl DrawnSurfaces {
    /// That of the terrain with this [`TerrainAtlas`](crate::terrain::TerrainAtlas).
    pub fn of(&self, atlas: AssetId<Image>) -> Option<&DrawnSurface> {
        self.surfaces.iter().find(|surface| surface.atlas == atlas)
    }

    pub(super) fn forget_the_gone(&mut self) {
        self.surfaces.retain(|surface| !surface.owner.is_gone());
    }

    pub(super) fn can_trace(&mut self, cache: &PipelineCache, recycler: &Recycler) -> bool {
        self.ready = self.kernel.ready(cache, recycler);
        self.ready.is_some()
    }

    /// Lists the patches that an order's cut shows. Returns what traces them, if they are to be traced.
    pub(super) fn follow(&mut self, order: &Order, device: &RenderDevice, queue: &RenderQueue) -> Option<Tracer<'_>> {
        let old = self.surfaces.extract_if(.., |surface| surface.owner == order.reply_to).next();
        let shown = order.cut.as_ref()?.shown.as_ref()?;
        // A new capacity comes with a new drawing, whose every patch is cut.
        let kept = old.filter(|old| old.capacity == shown.capacity);
        let mut surface = kept.unwrap_or_else(|| DrawnSurface::new(order, shown.capacity, device));
        self.cuts += 1;
        surface.version = self.cuts;
        surface.atlas = order.atlas;
        let table = surface.table(shown);
        queue.write_buffer(&surface.buffer, 0, bytemuck::cast_slice(&table));
        self.surfaces.push(surface);
        Some(Tracer { kernel: self.ready.as_ref()?, surface: self.surfaces.last()? })
    }
}

impl DrawnSurface {
    fn new(order: &Order, capacity: usize, device: &RenderDevice) -> Self {
        let buffer = device.create_buffer(&BufferDescriptor {
            label: Some("drawn_surface"),
            size: TABLE_BYTES + (capacity.next_multiple_of(4) * PATCH_VERTICES * size_of::<f32>()) as u64,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self {
            buffer,
            version: 0,
            owner: order.reply_to.clone(),
            atlas: order.atlas,
            capacity,
            places: default(),
            free_places: (0..capacity as u32).rev().collect(),
        }
    }

    /// Gives each patch a place, which it keeps for as long as it shows. An entry has a patch's first
    /// sample, its level plus one, and that place.
    fn table(&mut self, shown: &ShownPatches) -> Vec<IVec4> {
        let mut gone = std::mem::take(&mut self.places);
        self.places.extend(shown.meshes.iter().filter_map(|(_, mesh)| gone.remove_entry(mesh)));
        self.free_places.extend(gone.into_values());

        let mut table = vec![IVec4::ZERO; TABLE_ENTRIES];
        for &(node, mesh) in &shown.meshes {
            let Some(place) = self.places.get(&mesh).copied().or_else(|| self.free_places.pop()) else { continue };
            self.places.insert(mesh, place);
            let first = node.samples().min;
            let mut entry = first_entry(first, node.level);
            while table[entry].z != 0 {
                entry = (entry + 1) % TABLE_ENTRIES;
            }
            table[entry] = ivec4(first.x, first.y, node.level as i32 + 1, place as i32);
        }
        table
    }
}

/// `surface.wgsl` has the same.
fn first_entry(first_sample: IVec2, level: u32) -> usize {
    let index = (first_sample >> (level + 5)).as_uvec2();
    let mixed = index.x.wrapping_mul(0x9e37_79b1) ^ index.y.wrapping_mul(0x85eb_ca77) ^ level.wrapping_mul(0x2c1b_3c6d);
    (mixed >> 19) as usize
}

pub(super) struct Tracer<'a> {
    kernel: &'a ReadyKernel,
    surface: &'a DrawnSurface,
}

/// See `trace.wgsl`.
#[derive(ShaderType, Clone, Default)]
struct TraceJob {
    first_sample: IVec2,
    first_texel: UVec2,
    level: u32,
    texel_shift: u32,
    vertex_offset: u32,
    index_offset: u32,
    first_height: u32,
    x_sign: f32,
}

impl Tracer<'_> {
    /// The `patches` have just been cut into these vertices and indices.
    pub fn trace<'a>(
        &self,
        context: &mut RenderContext,
        atlas: &GpuImage,
        [vertices, indices]: [BufferBinding; 2],
        patches: impl Iterator<Item = (&'a AssetId<Mesh>, &'a GpuPatch)>,
        x_sign: f32,
    ) {
        let jobs = patches.filter_map(|(mesh, patch)| {
            let &GpuPatch { first_sample, first_texel, level, texel_shift, vertex_offset, index_offset, .. } = patch;
            let first_height = TABLE_BYTES as u32 / 4 + self.surface.places.get(mesh)? * PATCH_VERTICES as u32;
            Some(TraceJob {
                first_sample,
                first_texel,
                level,
                texel_shift,
                vertex_offset,
                index_offset,
                first_height,
                x_sign,
            })
        });
        let mut jobs: Vec<_> = jobs.collect();
        let count = jobs.len();
        jobs.resize(count.next_power_of_two(), default());
        let jobs = self.kernel.recycler.input(&jobs);
        let bindings = BindGroupEntries::sequential((
            &atlas.texture_view,
            jobs.as_entire_binding(),
            vertices,
            indices,
            self.surface.buffer.as_entire_binding(),
        ));
        self.kernel.dispatch(context, &bindings, uvec2(count as u32, 1));
    }
}
