//! Editing a terrain while the game runs.

mod brush;
mod editor;
mod error;
mod file;
mod shared_heights;
mod saving;
mod stroke;
mod undo;

pub use brush::{Brush, BrushEffect};
pub use editor::{TerrainEdited, TerrainEditor};
pub use error::EditError;
pub use saving::TerrainSaved;
pub use undo::TerrainEdit;

use bevy::prelude::*;

use super::{components::Terrain, schedule::TerrainStage};
use crate::save_queue::SaveQueue;

pub(super) struct EditPlugin;

impl Plugin for EditPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<TerrainEdited>()
            .register_required_components::<Terrain, undo::Backlog>()
            .add_observer(undo::release_backlog)
            .add_message::<TerrainSaved>()
            .init_resource::<SaveQueue<TerrainSaved>>()
            .add_systems(PreUpdate, saving::report_saves.in_set(TerrainStage::Edit));
    }
}
