//! What a terrain reports about itself.

use bevy::prelude::*;

use crate::terrain::error::TerrainError;

/// How far a [`Terrain`](super::Terrain) has come, and what it costs. The plugin writes it.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::status"]
#[non_exhaustive]
pub struct TerrainStatus {
    /// Patches in use, on screen or not.
    pub patches: u32,
    /// Triangles in those patches, counted on the GPU a frame or two ago.
    pub triangles: u32,
    /// Tiles of heights that are wanted and not yet on the GPU.
    pub tiles_baking: u32,
    /// GPU memory in use for heights and meshes.
    pub memory_bytes: u64,
    /// GPU memory in use for the terrain's copies of its layers' maps and its colour map.
    pub texture_bytes: u64,
    /// How many times larger than asked the error and the triangles are, to fit the budget; 1 within it.
    pub coarsening: f32,
    /// In how many frames the compute node has cut any of this terrain.
    pub cuts: u64,
    /// All the bytes of heights sent to the GPU so far.
    pub uploaded_bytes: u64,
    /// The tiles of a streamed map that are wanted and have yet to come.
    pub map_tiles_missing: u32,
    /// The main memory that its tiles take.
    pub map_bytes: u64,
    /// How far the ground has come.
    pub(crate) loaded: bool,
    pub(crate) settled: bool,
    /// Whether the layers' maps are being prepared, and whether that has been so ever since the
    /// ground began to load.
    pub(crate) maps_pending: bool,
    pub(crate) first_maps_pending: bool,
    /// Whether a level, or its edits, are on their way.
    pub(crate) level_pending: bool,
    pub(crate) erosion_pending: bool,
    pub(crate) shadows_pending: bool,
    /// Whether a streamed map's tiles are coming or easing in, and whether that has been so from the start.
    pub(crate) tiles_pending: bool,
    pub(crate) first_tiles_pending: bool,
    /// Whether the first of them are coming so fast that drawing should wait for the rest.
    pub(crate) tiles_gathering: bool,
    pub(crate) imagery_pending: bool,
    #[reflect(ignore, clone)]
    pub(crate) error: Option<TerrainError>,
}

impl TerrainStatus {
    /// Whether the terrain has reached the detail that its cameras ask for, so that a loading
    /// screen can end. It stays true as the cameras move, until the heights are replaced.
    ///
    /// With no renderer, or while terrain is Off, it is true once queries can be answered.
    pub fn is_loaded(&self) -> bool {
        self.loaded
            && !self.first_maps_pending
            && !self.level_pending
            && !self.erosion_pending
            && !self.first_tiles_pending
    }

    /// Whether the picture is final for the cameras and the ground as they are now.
    pub fn is_settled(&self) -> bool {
        self.settled
            && !self.maps_pending
            && !self.level_pending
            && !self.erosion_pending
            && !self.shadows_pending
            && !self.tiles_pending
            && !self.imagery_pending
    }

    /// What is wrong with the terrain, if anything. It is also logged, once.
    pub fn error(&self) -> Option<&TerrainError> {
        self.error.as_ref()
    }
}

/// A run condition: some terrain has an [error](TerrainStatus::error) that keeps it from loading, so a
/// loading screen that waits for [`terrain_loaded`] would never end.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// App::new().add_systems(Update, (|| warn!("the map did not load")).run_if(terrain_failed));
/// ```
pub fn terrain_failed(terrains: Query<&TerrainStatus, With<super::Terrain>>) -> bool {
    use TerrainError::*;
    terrains.iter().any(|status| matches!(status.error, Some(Setting { .. } | Heightmap(_) | NoAssets | Level(_))))
}

/// A run condition: there is a terrain, and every terrain [is loaded](TerrainStatus::is_loaded).
pub fn terrain_loaded(terrains: Query<&TerrainStatus, With<super::Terrain>>) -> bool {
    !terrains.is_empty() && terrains.iter().all(TerrainStatus::is_loaded)
}
