//! Why a terrain cannot be shown as asked.

use bevy::math::DVec2;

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
    /// The edits were made on coarser cells, and would be too many on these. They are kept, and saved.
    #[error("its edits are kept but not shown: on cells this small they would pass the limit of 20,000 blocks")]
    EditsLeftOut,
    /// It has been moved, and nothing in the app updates its `GlobalTransform`.
    #[error("its `Transform` has no effect, since the app lacks `TransformPlugin`")]
    NoTransformPlugin,
    /// It has a heightmap, and the app has no assets.
    #[error("its heightmap cannot load, since the app lacked `AssetPlugin` when `TerrainPlugin` was added")]
    NoAssets,
    /// It has a splat map, and the app cannot load images.
    #[error(
        "its splat maps cannot load, since the app has no image loader: add `ImagePlugin` and register `ImageLoader`"
    )]
    NoImageLoader,
    /// The image at this asset path did not load. The terrain is shown without it.
    #[error("its map {0} did not load, and is left out")]
    MissingMap(String),
    /// Its level, or the file of its [`TerrainEdits`](super::TerrainEdits), was refused. Nothing has changed.
    #[error("{0}")]
    Level(String),
}

pub(super) fn require(holds: bool, field: &'static str, requirement: &'static str) -> Result<(), TerrainError> {
    holds.then_some(()).ok_or(TerrainError::Setting { field, requirement })
}

pub(super) fn require_length(length: f32, field: &'static str) -> Result<f64, TerrainError> {
    require((1e-6..=1e9).contains(&length), field, "a positive length, from 1e-6 to 1e9")?;
    Ok(length.into())
}
