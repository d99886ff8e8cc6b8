//! Counts lost devices. Whatever lived only on the GPU is gone with each.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use bevy::{
    prelude::*,
    render::{RenderApp, RenderStartup},
};

#[derive(Resource, Clone, Default)]
pub(crate) struct DeviceLosses {
    starts: Arc<AtomicU32>,
}

impl DeviceLosses {
    /// How often the device has been replaced.
    pub fn count(&self) -> u32 {
        self.starts.load(Relaxed).saturating_sub(1)
    }
}

/// Gives the main world a [`DeviceLosses`]. It needs a renderer.
pub(crate) fn count_losses(app: &mut App) {
    if app.world().contains_resource::<DeviceLosses>() {
        return;
    }
    let losses = DeviceLosses::default();
    app.insert_resource(losses.clone());
    app.sub_app_mut(RenderApp).add_systems(RenderStartup, move || {
        losses.starts.fetch_add(1, Relaxed);
    });
}
