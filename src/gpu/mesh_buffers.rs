//! Lets compute shaders read and write the buffers that Bevy draws meshes from.

use std::ops::Range;

use bevy::{
    prelude::*,
    render::{
        RenderApp,
        mesh::allocator::{MeshAllocatorSettings, MeshBufferSlice},
        render_resource::*,
    },
};

/// Call from `Plugin::finish`, and only where compute shaders exist.
pub(crate) fn allow_storage_use(app: &mut App) {
    let world = app.sub_app_mut(RenderApp).world_mut();
    world.resource_mut::<MeshAllocatorSettings>().extra_buffer_usages |= BufferUsages::STORAGE;
}

/// A bindable part of a mesh slab. A whole slab may be larger than a storage binding can be.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SlabWindow {
    buffer: BufferId,
    bytes: Range<u64>,
}

/// Where one mesh's vertices or indices lie. Slabs move as they grow, so look this up at each use.
pub(crate) struct MeshData<'a> {
    buffer: &'a Buffer,
    /// Meshes that lie near each other share a window, so one dispatch can serve them all.
    pub window: SlabWindow,
    /// From the start of the window.
    pub byte_offset: u32,
}

impl<'a> MeshData<'a> {
    /// Nothing if the mesh is too large to bind, or has a buffer of its own. Bevy gives one to a huge
    /// mesh, and to every mesh on a device with no `BASE_VERTEX`, and leaves out `STORAGE` there.
    pub fn locate(slice: &MeshBufferSlice<'a>, stride: u64, limits: &WgpuLimits) -> Option<Self> {
        // Windows start every quarter of their length, so any mesh up to three quarters fits one.
        let step = 1 << (limits.max_storage_buffer_binding_size.min(1 << 31) / 4).ilog2();
        let first = u64::from(slice.range.start) * stride;
        let start = first / step * step;
        let end = (start + 4 * step).min(slice.buffer.size());
        (u64::from(slice.range.end) * stride <= end && slice.buffer.usage().contains(BufferUsages::STORAGE)).then(
            || Self {
                buffer: slice.buffer,
                window: SlabWindow { buffer: slice.buffer.id(), bytes: start..end },
                byte_offset: (first - start) as u32,
            },
        )
    }

    pub fn binding(&self) -> BufferBinding<'a> {
        let Range { start, end } = self.window.bytes;
        BufferBinding { buffer: self.buffer, offset: start, size: BufferSize::new(end - start) }
    }
}
