//! Editing a terrain while the game runs.

mod brush;
mod editor;
mod file;
mod stroke;
mod undo;

pub use brush::{Brush, BrushEffect};
pub use editor::{EditError, TerrainEdited, TerrainEditor};
pub use undo::TerrainEdit;

use bevy::prelude::*;

use super::components::Terrain;

/// It has no systems: a game's own do the editing.
pub(super) struct EditPlugin;

impl Plugin for EditPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<TerrainEdited>()
            .register_required_components::<Terrain, undo::Backlog>()
            .add_observer(undo::release_backlog);
    }
}
