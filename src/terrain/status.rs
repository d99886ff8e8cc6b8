//! What a terrain reports about itself.

use bevy::{math::DVec2, prelude::*};

/// How far a [`Terrain`](super::Terrain) has come, and what it costs. The plugin writes it.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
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
    /// How many times larger than asked the triangles are, to fit the budget; 1 within it.
    pub coarsening: f32,
    /// How often the compute node has cut this terrain.
    pub cuts: u64,
    /// All the bytes of heights sent to the GPU so far.
    pub uploaded_bytes: u64,
    pub(super) loaded: bool,
    pub(super) settled: bool,
    #[reflect(ignore, clone)]
    pub(super) error: Option<TerrainError>,
}

impl TerrainStatus {
    /// Whether the terrain has reached the detail that its cameras ask for, so that a loading
    /// screen can end. It stays true as the cameras move, until the heights are replaced.
    ///
    /// With no renderer, or while terrain is Off, it is true once queries can be answered.
    pub fn is_loaded(&self) -> bool {
        self.loaded
    }

    /// Whether the picture is final for the cameras as they stand now.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// What is wrong with the terrain, if anything. It is also logged, once.
    pub fn error(&self) -> Option<&TerrainError> {
        self.error.as_ref()
    }
}

/// A run condition: there is a terrain, and every terrain [is loaded](TerrainStatus::is_loaded).
pub fn terrain_loaded(terrains: Query<&TerrainStatus, With<super::Terrain>>) -> bool {
    !terrains.is_empty() && terrains.iter().all(TerrainStatus::is_loaded)
}

/// Why a terrain cannot be shown as asked.
#[derive(thiserror::Error, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TerrainError {
    /// A field of the terrain or of its transform has a value that cannot be used.
    #[error("its `{field}` must be {requirement}")]
    #[non_exhaustive]
    Setting {
        /// The field's name.
        field: &'static str,
        /// What it must be.
        requirement: &'static str,
    },
    /// The heightmap did not load.
    #[error("{0}")]
    Heightmap(String),
    /// The source gave no usable height at this point (x, z). Such points get height 0.
    #[error("its source gave NaN or a height beyond ±1e9 at {0}; such points get height 0")]
    BadHeight(DVec2),
}
