//! Editing a terrain while the game runs.

mod brush;
mod editor;
mod file;
pub(super) mod store;

pub use brush::{Brush, BrushEffect};
pub use editor::{EditError, TerrainEdit, TerrainEdited, TerrainEditor};
