#![doc = include_str!("../README.md")]

#[cfg(any(feature = "terrain", feature = "life"))]
mod files;
mod gpu;
mod settings;
mod state;
pub mod tangent;
#[cfg(feature = "terrain")]
pub mod terrain;

pub use gpu::GpuVertexSystems;
/// The version of `noise` that this crate takes.
pub use noise;
pub use state::{FollowState, PluginState};

use bevy::{app::PluginGroupBuilder, prelude::*};

/// What most games need: `use bevy_relief::prelude::*`.
pub mod prelude {
    #[cfg(feature = "terrain")]
    pub use crate::terrain::{
        Brush, Heightmap, RegisterTerrainMaterial, Terrain, TerrainDetail, TerrainEditor, TerrainLayer,
        TerrainLayers, TerrainPlugin, TerrainQuery, TerrainState, TerrainStatus, terrain_loaded,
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
        group
    }
}

/// Lets terrains wear the other plugins' materials. It stands here so that no plugin imports another.
#[cfg(feature = "terrain")]
fn register_own_terrain_materials(_app: &mut App) {}
