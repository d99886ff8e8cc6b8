//! What a game writes on a terrain's entity, and reads from it: plain data, with no systems.
//!
//! Scenes and levels name a component by its `type_path`, so that is fixed, wherever the type moves to.

mod detail;
mod far_shadows;
mod layer;
mod layers;
mod status;
mod terrain;

pub use detail::{TerrainDebugView, TerrainDetail, TerrainFocus, TerrainSpacing, TerrainViewer};
pub use far_shadows::TerrainShadows;
pub use layer::{Band, GroundTexture, TerrainLayer};
pub use layers::{LayerHeights, TerrainLayers};
pub use status::{TerrainStatus, terrain_failed, terrain_loaded};
pub use terrain::{Terrain, TerrainExtent};
