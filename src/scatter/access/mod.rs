//! What game code asks and changes.

mod editor;
mod picking;
mod query;

pub use editor::{ScatterBrush, ScatterEditor, ScatterError};
pub use picking::ScatterHit;
pub use query::ScatterQuery;

use bevy::{
    picking::{PickingSystems, backend::ray::RayMap},
    prelude::*,
};

use super::settings::Scatter;
use crate::terrain::TerrainStage;

pub(super) struct AccessPlugin;

impl Plugin for AccessPlugin {
    fn build(&self, app: &mut App) {
        let pick = picking::pick_instances.run_if(resource_exists::<RayMap>.and_then(any_with_component::<Scatter>));
        app.add_systems(PreUpdate, pick.after(TerrainStage::Field).in_set(PickingSystems::Backend));
    }
}
