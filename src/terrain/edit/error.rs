//! Why an edit is refused.

use std::{io, path::PathBuf};

use bevy::prelude::*;

/// Why a [`TerrainEditor`](super::TerrainEditor) refused. The terrain and any old file are as they were.
#[derive(thiserror::Error, Debug)]
#[non_exhaustive]
pub enum EditError {
    /// The entity is no terrain, or has no heights yet.
    #[error("{0} is not a terrain with heights loaded")]
    NotReady(Entity),
    /// A value of the brush cannot be used.
    #[error("the brush is unusable: {0}")]
    Brush(&'static str),
    /// The edited area has reached its limit.
    #[error("the edits would cover more than the limit of 20,000 blocks of 32 x 32 samples")]
    TooManyEdits,
    /// The brush paints a layer that the terrain does not have.
    #[error("the brush paints layer {layer}, and the terrain's `TerrainLayers` has {layers}, counted from 0")]
    #[non_exhaustive]
    NoSuchLayer {
        /// The brush's.
        layer: usize,
        /// How many the terrain has.
        layers: usize,
    },
    /// The order of layers is not one that the terrain can take.
    #[error("the order must name at least one of the terrain's layers, and none twice")]
    LayerOrder,
    /// The edits were made on cells so much larger that they would pass the limit on this terrain's.
    #[error("the edits are for a terrain of {saved}, and would pass the limit on this one's {terrain}")]
    #[non_exhaustive]
    OtherGrid {
        /// The grid that they were made on.
        saved: String,
        /// This terrain's grid.
        terrain: String,
    },
    /// The bytes are not a whole edits file.
    #[error("the edits file is damaged: {0}")]
    Damaged(String),
    /// The edits file is from a later release.
    #[error("the edits file has format version {0}, which needs a later bevy_relief")]
    UnknownVersion(u8),
    /// The rectangle to export misses the terrain or is too large.
    #[error("the rectangle must hold from 2 to 16385 samples a side")]
    Rectangle,
    /// A [`HeightGrid`](crate::terrain::HeightGrid) cannot be written to this terrain.
    #[error("the grid of heights is unusable: {0}")]
    Heights(&'static str),
    /// A file could not be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
}
