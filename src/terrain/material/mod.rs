//! Which material a terrain's patches wear.

mod default;
mod mirror;
mod textures;

pub use default::TerrainDebugView;
pub use mirror::RegisterTerrainMaterial;

use bevy::{
    asset::embedded_asset,
    camera::visibility::RenderLayers,
    light::{NotShadowCaster, NotShadowReceiver},
    prelude::*,
    shader::load_shader_library,
};

use super::{Step, Terrain};
use default::{DefaultLook, TerrainMaterial, update_default_material};
use mirror::mirror;
use textures::{LayerTextures, prepare_textures};

pub(super) fn install(app: &mut App) {
    load_shader_library!(app, "pattern.wgsl");
    load_shader_library!(app, "surface.wgsl");
    embedded_asset!(app, "material.wgsl");
    app.add_plugins(MaterialPlugin::<TerrainMaterial>::default())
        .register_required_components::<Terrain, DefaultLook>()
        .register_required_components::<Terrain, LayerTextures>()
        .add_systems(
            PostUpdate,
            (
                prepare_textures.in_set(Step::Textures),
                (
                    update_default_material,
                    mirror::<MeshMaterial3d<TerrainMaterial>>(Clone::clone),
                    mirror::<RenderLayers>(Clone::clone),
                    mirror(|_| NotShadowCaster),
                    mirror(|_| NotShadowReceiver),
                )
                    .chain()
                    .in_set(Step::Dress),
            ),
        );
}
