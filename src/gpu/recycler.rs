//! Keeps the passes' input buffers and bind groups from frame to frame.
//!
//! A pass asks for the same things in the same order in each frame, so it gets the same buffers
//! again, and then its bind groups still fit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{encase::internal::WriteInto, *},
        renderer::{RenderDevice, RenderQueue},
    },
};

/// A bind group keeps its textures and buffers alive, so it must not outlive its use for long.
const FRAMES_KEPT: u32 = 4;

/// Clones share one store.
#[derive(Resource, Clone)]
pub(crate) struct Recycler {
    device: RenderDevice,
    queue: RenderQueue,
    store: Arc<Mutex<Store>>,
}

#[derive(Default)]
struct Store {
    /// By their size in bytes.
    buffers: HashMap<u64, Vec<Kept<Buffer>>>,
    bind_groups: HashMap<(BindGroupLayoutId, Vec<Bound>), Kept<BindGroup>>,
}

struct Kept<T> {
    value: T,
    /// 0 if it is in use in this frame.
    idle_frames: u32,
}

impl<T> Kept<T> {
    fn new(value: T) -> Self {
        Self { value, idle_frames: 0 }
    }

    /// Returns whether it is still worth keeping.
    fn age(&mut self) -> bool {
        self.idle_frames += 1;
        self.idle_frames <= FRAMES_KEPT
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Bound {
    Buffer(wgpu::Buffer, u64, Option<BufferSize>),
    Texture(wgpu::TextureView),
}

impl Recycler {
    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A buffer that holds `value` in this frame, as a uniform or as storage.
    pub fn input<T: ShaderType + WriteInto>(&self, value: &T) -> Buffer {
        self.input_words(&shader_bytes(value))
    }

    /// The same for data that has no padding, and may be long.
    pub fn input_words<T: bytemuck::NoUninit>(&self, values: &[T]) -> Buffer {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let buffer = self.scratch(bytes.len() as u64);
        self.queue.write_buffer(&buffer, 0, bytes);
        buffer
    }

    /// A buffer of `size` bytes that nothing else uses in this frame. It may hold anything.
    pub fn scratch(&self, size: u64) -> Buffer {
        let mut store = self.store();
        let same_size = store.buffers.entry(size).or_default();
        let free = same_size.iter().position(|kept| kept.idle_frames > 0).unwrap_or_else(|| {
            let bound = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::INDIRECT;
            let usage = bound | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let descriptor = BufferDescriptor { label: Some("relief_input"), size, usage, mapped_at_creation: false };
            same_size.push(Kept::new(self.device.create_buffer(&descriptor)));
            same_size.len() - 1
        });
        let kept = &mut same_size[free];
        kept.idle_frames = 0;
        kept.value.clone()
    }

    pub fn bind_group(&self, layout: &BindGroupLayout, entries: &[BindGroupEntry]) -> BindGroup {
        let create = || self.device.create_bind_group(None, layout, entries);
        let identify = |entry: &BindGroupEntry| match &entry.resource {
            BindingResource::Buffer(part) => Some(Bound::Buffer(part.buffer.clone(), part.offset, part.size)),
            BindingResource::TextureView(view) => Some(Bound::Texture((*view).clone())),
            _ => None,
        };
        let Some(bound) = entries.iter().map(identify).collect() else { return create() };
        let mut store = self.store();
        let kept = store.bind_groups.entry((layout.id(), bound)).or_insert_with(|| Kept::new(create()));
        kept.idle_frames = 0;
        kept.value.clone()
    }
}

/// `value` as WGSL lays it out.
pub(crate) fn shader_bytes<T: ShaderType + WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::StorageBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}

pub(super) fn start(mut commands: Commands, device: Res<RenderDevice>, queue: Res<RenderQueue>) {
    commands.insert_resource(Recycler { device: device.clone(), queue: queue.clone(), store: default() });
}

/// Runs once the frame's commands are submitted, after which its inputs may be written over.
pub(super) fn end_frame(recycler: Res<Recycler>) {
    let mut store = recycler.store();
    store.bind_groups.retain(|_, kept| kept.age());
    store.buffers.retain(|_, same_size| {
        same_size.retain_mut(Kept::age);
        !same_size.is_empty()
    });
}
