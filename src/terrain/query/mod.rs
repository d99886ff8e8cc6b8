//! Asking a terrain about its ground.

mod height_grid;
mod land;
mod param;
mod picking;
mod placed;
mod places;
mod raycast;
mod regions;
mod snapshot;

pub use height_grid::HeightGrid;
pub(super) use height_grid::lattice_over;
pub(crate) use land::{Land, Lands, Plot};
pub use param::TerrainQuery;
pub use placed::TerrainHit;
pub use places::TerrainPlaces;
pub use regions::{TerrainRegion, TerrainRegions};
pub use snapshot::TerrainSnapshot;

use bevy::{
    picking::{PickingSystems, backend::ray::RayMap},
    prelude::*,
};

use super::schedule::{TerrainStage, is_drawn};

pub(super) struct QueryPlugin;

impl Plugin for QueryPlugin {
    fn build(&self, app: &mut App) {
        let pick = picking::pick_terrains.run_if(resource_exists::<RayMap>.and_then(is_drawn));
        app.register_type::<TerrainRegions>()
            .add_message::<TerrainRegion>()
            .add_systems(PreUpdate, pick.in_set(PickingSystems::Backend).in_set(TerrainStage::Query))
            .add_systems(PostUpdate, regions::announce_regions.in_set(TerrainStage::Query));
    }
}
