//! What the plugins' render code shares.

pub(crate) mod compute;
pub(crate) mod losses;
pub(crate) mod mail;
pub(crate) mod mesh_buffers;
pub(crate) mod readback;
pub(crate) mod recycler;

use bevy::{pbr::PbrPlugin, prelude::*, render::RenderApp};

/// The systems of the `RenderGraph` schedule that write vertices and heights on the GPU.
///
/// Order a compute pass of your own after this set to read the current frame's terrain.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct GpuVertexSystems;

/// Whether the app draws 3D scenes, which a server does not.
pub(crate) fn has_renderer(app: &App) -> bool {
    app.get_sub_app(RenderApp).is_some() && app.is_plugin_added::<PbrPlugin>()
}

/// Adds a plugin that several of ours need, unless one of them already has.
pub(crate) fn add_once<P: Plugin>(app: &mut App, plugin: P) {
    if !app.is_plugin_added::<P>() {
        app.add_plugins(plugin);
    }
}

/// Has Bevy send an asset to the GPU again, as it does after any change.
pub(crate) fn mark_modified<A: Asset>(assets: &mut Assets<A>, id: AssetId<A>) {
    if let Some(asset) = assets.get_mut(id) {
        asset.into_inner();
    }
}
