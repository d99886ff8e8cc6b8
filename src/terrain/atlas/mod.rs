//! Bakes the tiles that a terrain's viewers need, and gives each its place on the GPU.

mod bake;
mod baker;
mod layout;
mod resident;
mod streamer;
mod texel;
mod viewers;

pub use layout::TerrainAtlas;
pub(super) use layout::{PATCH_BYTES, PATCH_INDICES, PATCH_VERTICES, Slot, Upload, VERTEX_BYTES};
pub(super) use streamer::{Drawing, News, Streamer};
pub(super) use texel::Texel;
pub(crate) use viewers::Viewers;
pub(super) use viewers::data_spacing;

use bevy::{camera::visibility::RenderLayers, prelude::*, render::renderer::RenderDevice, shader::load_shader_library};

use super::{
    components::{Terrain, TerrainDetail, TerrainLayers, TerrainStatus},
    field::Ground,
    schedule::{TerrainStage, TerrainState},
};
use crate::gpu::{compute::ComputeDevice, losses::DeviceLosses};
use streamer::Frame;

/// It needs a renderer.
pub(super) struct AtlasPlugin;

impl Plugin for AtlasPlugin {
    fn build(&self, app: &mut App) {
        load_shader_library!(app, "atlas.wgsl");
        load_shader_library!(app, "terrain.wgsl");
        app.register_required_components::<Terrain, Streamer>()
            .add_observer(release_atlas)
            .add_systems(PostUpdate, stream_tiles.run_if(resource_exists::<ComputeDevice>).in_set(TerrainStage::Atlas));
    }
}

fn stream_tiles(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        (&Terrain, &TerrainDetail, &GlobalTransform, Option<&RenderLayers>),
        &TerrainStatus,
        (&Ground, &TerrainLayers, &mut Streamer, Option<&TerrainAtlas>),
    )>,
    viewers: Viewers,
    (device, losses): (Res<RenderDevice>, Res<DeviceLosses>),
    (state, time): (Res<State<TerrainState>>, Res<Time<Real>>),
    mut images: ResMut<Assets<Image>>,
) {
    for (entity, (terrain, detail, transform, layers), status, (ground, ground_layers, mut streamer, atlas)) in
        &mut terrains
    {
        // Tiles of ground that is about to be replaced would only slow what replaces it.
        if (status.erosion_pending || status.tiles_gathering) && atlas.is_none() {
            continue;
        }
        let frame = Frame {
            terrain,
            detail,
            transform,
            layers,
            ground,
            layer_count: ground_layers.layers.len(),
            viewers: &viewers,
            state: *state.get(),
            seconds: time.delta_secs(),
            max_texture_side: device.limits().max_texture_dimension_2d,
            device_losses: losses.count(),
        };
        streamer.advance(&frame, &mut images);
        if let Some(image) = streamer.image().filter(|&image| Some(image) != atlas.map(TerrainAtlas::image)) {
            commands.entity(entity).try_insert(TerrainAtlas(image.clone()));
        }
    }
}

/// Frees what a terrain drew with when its `Terrain` goes and the entity stays.
fn release_atlas(removed: On<Remove, Terrain>, mut streamers: Query<&mut Streamer>, mut commands: Commands) {
    if let Ok(mut streamer) = streamers.get_mut(removed.entity) {
        *streamer = default();
        commands.entity(removed.entity).try_remove::<TerrainAtlas>();
    }
}
