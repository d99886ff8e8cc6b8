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
}

pub(super) fn require(holds: bool, field: &'static str, requirement: &'static str) -> Result<(), TerrainError> {
    holds.then_some(()).ok_or(TerrainError::Setting { field, requirement })
}

pub(super) fn require_length(length: f32, field: &'static str) -> Result<f64, TerrainError> {
    require((1e-6..=1e9).contains(&length), field, "a positive length, from 1e-6 to 1e9")?;
    Ok(length.into())
}
