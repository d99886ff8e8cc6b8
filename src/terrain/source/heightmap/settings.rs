//! What a heightmap file may not say about itself.

use serde::{Deserialize, Serialize};

/// Loader settings for a [`Heightmap`](super::Heightmap). Each overrides the file.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::HeightmapSettings};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let heightmap = assets
///         .load_builder()
///         .with_settings(|settings: &mut HeightmapSettings| settings.height_range = Some([0.0, 600.0]))
///         .load("island.png");
///     commands.spawn(Terrain::from_heightmap(heightmap));
/// }
/// ```
#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
#[non_exhaustive]
pub struct HeightmapSettings {
    /// The heights of black and white, or of 0 and 1 in a float file that stays between them. A
    /// file in real units has its lowest and highest samples moved to these.
    ///
    /// Without it, a file with no units rises from 0 to an eighth of its longer side.
    pub height_range: Option<[f32; 2]>,
    /// The distance between samples along x and z. Without it, the file's, or else 1.
    pub cell_size: Option<[f32; 2]>,
    /// The columns and rows of a headerless file that is not square.
    pub raw_size: Option<[u32; 2]>,
    /// The byte order of `.r16`, `.raw` and `.r32` files.
    pub byte_order: ByteOrder,
    /// How a colour PNG, WebP or TIFF holds its heights.
    pub encoding: Option<RgbEncoding>,
    /// What becomes of samples with no data.
    pub voids: Voids,
}

/// The order of a number's bytes in a headerless file.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ByteOrder {
    /// Least significant first: "Windows" or "PC" in most exporters.
    #[default]
    Little,
    /// Most significant first: "Mac".
    Big,
}

/// How map tiles pack metres into red, green and blue.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RgbEncoding {
    /// 256 R + G + B / 256 - 32768.
    Terrarium,
    /// (65536 R + 256 G + B) / 10 - 10000.
    Mapbox,
}

/// What becomes of samples that a file marks as having no data.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Voids {
    /// They take the height of the ground around them.
    #[default]
    Fill,
    /// The terrain has holes there.
    Holes,
}
