//! One-off reads of a GPU buffer, in step with the commands around them.
//!
//! Bevy's `Readback` reads at the end of every frame, so it cannot see the state between two
//! dispatches.

use bevy::render::{render_resource::*, renderer::RenderContext};

/// Calls `receive` in a later frame with what `source` holds at this point of the command stream.
/// If the device is lost first, `receive` is dropped.
pub(crate) fn read_words(context: &mut RenderContext, source: &Buffer, receive: impl FnOnce(&[u32]) + Send + 'static) {
    let staging = context.render_device().create_buffer(&BufferDescriptor {
        label: Some("relief_readback"),
        size: source.size(),
        usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let encoder = context.command_encoder();
    encoder.copy_buffer_to_buffer(source, 0, &staging, 0, None);
    let mapped = staging.clone();
    encoder.map_buffer_on_submit(&staging, MapMode::Read, .., move |result| {
        if result.is_ok() {
            receive(bytemuck::cast_slice(&mapped.get_mapped_range(..)));
        }
    });
}
