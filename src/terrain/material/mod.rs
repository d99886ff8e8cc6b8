//! Which material a terrain's patches wear.

mod default;
mod mirror;
mod pattern;
mod textures;
mod weights;

pub use mirror::RegisterTerrainMaterial;
pub(super) use weights::layer_weights;

use bevy::{
    asset::embedded_asset,
    camera::visibility::RenderLayers,
    light::{NotShadowCaster, NotShadowReceiver},
    prelude::*,
    shader::load_shader_library,
};

use super::{components::Terrain, schedule::TerrainStage};
use crate::gpu::compute::ComputeDevice;
use default::{DefaultLook, TerrainMaterial, update_default_material};
use mirror::{OwnMaterials, mirror};
use textures::{LayerTextures, prepare_textures};

/// It needs a renderer.
pub(super) struct TerrainMaterialPlugin;

impl Plugin for TerrainMaterialPlugin {
    fn build(&self, app: &mut App) {
        load_shader_library!(app, "pattern.wgsl");
        load_shader_library!(app, "surface.wgsl");
        embedded_asset!(app, "material.wgsl");
        let systems = (
            prepare_textures.run_if(resource_exists::<ComputeDevice>),
            update_default_material,
            mirror::<MeshMaterial3d<TerrainMaterial>>(Clone::clone),
            mirror::<RenderLayers>(Clone::clone),
            mirror(|_| NotShadowCaster),
            mirror(|_| NotShadowReceiver),
        );
        app.add_plugins(MaterialPlugin::<TerrainMaterial>::default())
            .register_required_components::<Terrain, DefaultLook>()
            .register_required_components::<Terrain, LayerTextures>()
            .add_observer(release_material)
            .add_systems(PostUpdate, systems.chain().after(OwnMaterials).in_set(TerrainStage::Material));
    }
}

/// The material holds the atlas and the layers' textures, which must go with their `Terrain`.
fn release_material(removed: On<Remove, Terrain>, mut textures: Query<&mut LayerTextures>, mut commands: Commands) {
    if let Ok(mut textures) = textures.get_mut(removed.entity) {
        *textures = default();
        commands.entity(removed.entity).try_remove::<MeshMaterial3d<TerrainMaterial>>();
    }
}
