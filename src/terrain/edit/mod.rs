//! Editing a terrain while the game runs.

mod backlog;
mod brush;
mod bulk;
mod editor;
mod error;
mod export;
pub(super) mod file;
mod history;
mod reorder;
mod saving;
mod sending;
mod shared_heights;
mod stroke;
mod sweep;
mod undo;

pub(super) use backlog::Backlog;
pub use brush::{Brush, BrushEffect};
pub use editor::{TerrainEdited, TerrainEditor};
pub use error::EditError;
pub use history::TerrainHistory;
pub use saving::TerrainSaved;
pub use sweep::BrushStroke;
pub use undo::TerrainEdit;

use bevy::prelude::*;

use super::{components::Terrain, schedule::TerrainStage};
use crate::dormant::once_spawned;
use crate::save_queue::SaveQueue;

pub(super) struct EditPlugin;

impl Plugin for EditPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<TerrainEdited>()
            .register_required_components::<Terrain, backlog::Backlog>()
            .add_observer(backlog::release_backlog)
            .add_message::<TerrainSaved>()
            .init_resource::<SaveQueue<TerrainSaved>>()
            .add_systems(
                PreUpdate,
                saving::report_saves.run_if(once_spawned::<With<Terrain>>).in_set(TerrainStage::Edit),
            );
    }
}
