//! Which material a terrain's patches wear.

mod arrays;
mod default;
mod extension;
mod generated;
mod look;
mod mirror;
mod packing;
mod palette;
mod pattern;
mod textures;
mod weights;

pub use extension::{TerrainExtension, TerrainExtensionPlugin};
pub use mirror::RegisterTerrainMaterial;
pub(crate) use palette::Palette;
pub(super) use weights::LayerRules;

use bevy::{
    asset::embedded_asset,
    camera::visibility::RenderLayers,
    light::{NotShadowCaster, NotShadowReceiver},
    prelude::*,
    shader::load_shader_library,
};

use super::{components::Terrain, schedule::TerrainStage};
use crate::{dormant::add_dormant_material, gpu::compute::ComputeDevice};
use default::{DefaultLook, TerrainMaterial, describe_default_look, wear_default_look};
use extension::Extensions;
use mirror::{OwnMaterials, mirror};
use textures::{LayerTextures, prepare_textures};

/// It needs a renderer.
pub(super) struct TerrainMaterialPlugin;

impl Plugin for TerrainMaterialPlugin {
    fn build(&self, app: &mut App) {
        load_shader_library!(app, "pattern.wgsl");
        load_shader_library!(app, "look.wgsl");
        load_shader_library!(app, "cover.wgsl");
        load_shader_library!(app, "maps.wgsl");
        load_shader_library!(app, "shadows.wgsl");
        load_shader_library!(app, "surface.wgsl");
        load_shader_library!(app, "extension.wgsl");
        embedded_asset!(app, "material.wgsl");
        let mirrors = (
            mirror::<MeshMaterial3d<TerrainMaterial>>(Clone::clone),
            mirror::<RenderLayers>(Clone::clone),
            mirror(|_| NotShadowCaster),
            mirror(|_| NotShadowReceiver),
        );
        let systems = (
            prepare_textures.run_if(resource_exists::<ComputeDevice>),
            describe_default_look.before(Extensions),
            wear_default_look.after(Extensions),
            mirrors.chain_ignore_deferred(),
        );
        add_dormant_material::<TerrainMaterial>(app);
        app.register_required_components::<Terrain, DefaultLook>()
            .register_required_components::<Terrain, LayerTextures>()
            .add_observer(release_material)
            .configure_sets(PostUpdate, Extensions.in_set(TerrainStage::Material))
            .add_systems(PostUpdate, systems.chain().after(OwnMaterials).in_set(TerrainStage::Material));
    }
}

/// The material holds the atlas and the layers' textures, which must go with their `Terrain`.
fn release_material(removed: On<Remove, Terrain>, mut terrains: Query<(&mut LayerTextures, &mut DefaultLook)>) {
    if let Ok((mut textures, mut look)) = terrains.get_mut(removed.entity) {
        *textures = default();
        *look = default();
    }
}
