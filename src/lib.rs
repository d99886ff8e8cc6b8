#![doc = include_str!("../README.md")]
#![cfg_attr(
    not(all(
        feature = "water",
        feature = "scatter",
        feature = "normal_mapped",
        feature = "sphere",
        feature = "life",
        feature = "overlay",
        feature = "bake"
    )),
    allow(dead_code, unused_imports, unused_macros, reason = "the plugins that are left out use these")
)]

mod background;
mod dormant;
#[cfg(any(feature = "terrain", feature = "life", feature = "bake"))]
mod files;
mod gpu;
#[cfg(feature = "life")]
pub mod life;
mod maps;
#[cfg(feature = "bake")]
mod mesh_bake;
#[cfg(feature = "mesh_debug")]
pub mod mesh_debug;
#[cfg(feature = "normal_mapped")]
pub mod normal_mapped;
#[cfg(feature = "overlay")]
pub mod overlay;
#[cfg(any(feature = "terrain", feature = "life"))]
mod save_queue;
#[cfg(feature = "scatter")]
pub mod scatter;
mod settings;
#[cfg(feature = "sphere")]
pub mod sphere;
mod state;
pub mod tangent;
#[cfg(feature = "terrain")]
pub mod terrain;
#[cfg(feature = "water")]
pub mod water;

pub use background::BackgroundBudget;
pub use gpu::GpuVertexSystems;
/// The version of `noise` that this crate takes.
pub use noise;
pub use state::{FollowState, PluginState};

use bevy::{app::PluginGroupBuilder, prelude::*};

/// What most games need: `use bevy_relief::prelude::*`.
pub mod prelude {
    #[cfg(feature = "life")]
    pub use crate::life::{Life, LifeImage, LifePlugin, LifeState, LifeStatus};
    #[cfg(feature = "mesh_debug")]
    pub use crate::mesh_debug::{MeshDebugPlugin, MeshDebugState, MeshExplode, MeshNormals, MeshWireframe};
    #[cfg(feature = "normal_mapped")]
    pub use crate::normal_mapped::{NormalMapped, NormalMappedPlugin, NormalMappedState};
    #[cfg(feature = "overlay")]
    pub use crate::overlay::{Overlay, OverlayPlugin, OverlayState, overlay_wants_keyboard, overlay_wants_pointer};
    #[cfg(feature = "sphere")]
    pub use crate::sphere::{SphereMapping, SphereMaterial, SpherePlugin, SphereState};
    #[cfg(feature = "terrain")]
    pub use crate::terrain::{
        Brush, Heightmap, RegisterTerrainMaterial, Terrain, TerrainDetail, TerrainEditor, TerrainLayer, TerrainLayers,
        TerrainPlugin, TerrainQuery, TerrainState, TerrainStatus, terrain_loaded,
    };
    pub use crate::{FollowState, ReliefPlugins};
}

/// Every plugin that the crate's features enable. Add it after `DefaultPlugins`.
pub struct ReliefPlugins;

impl PluginGroup for ReliefPlugins {
    fn build(self) -> PluginGroupBuilder {
        let group = PluginGroupBuilder::start::<Self>().add(tangent::TangentSpacePlugin);
        #[cfg(feature = "terrain")]
        let group = group.add(terrain::TerrainPlugin);
        #[cfg(feature = "water")]
        let group = group.add(water::WaterPlugin);
        #[cfg(feature = "scatter")]
        let group = group.add(scatter::ScatterPlugin);
        #[cfg(feature = "normal_mapped")]
        let group = group.add(normal_mapped::NormalMappedPlugin);
        #[cfg(feature = "sphere")]
        let group = group.add(sphere::SpherePlugin);
        #[cfg(feature = "life")]
        let group = group.add(life::LifePlugin);
        #[cfg(feature = "mesh_debug")]
        let group = group.add(mesh_debug::MeshDebugPlugin);
        #[cfg(feature = "overlay")]
        let group = group.add(overlay::OverlayPlugin);
        group
    }
}

/// Lets terrains wear the other plugins' materials. It stands here so that no plugin imports another.
#[cfg(feature = "terrain")]
fn register_own_terrain_materials(app: &mut App) {
    use terrain::RegisterTerrainMaterial;

    app.register_terrain_material::<StandardMaterial>();
    #[cfg(feature = "normal_mapped")]
    app.register_terrain_material::<normal_mapped::NormalMapped>();
    #[cfg(feature = "sphere")]
    app.register_terrain_material::<sphere::SphereMaterial>();
}
