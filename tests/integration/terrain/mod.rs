mod accuracy;
mod changes;
mod colors;
mod compressed;
mod detail;
mod editing;
mod erosion;
mod extension;
pub mod files;
mod gdal;
pub mod history;
mod keeping;
mod layers;
mod level_edits;
pub mod levels;
mod many_layers;
mod modifiers;
mod network;
mod physics;
mod picture;
mod queries;
mod resampling;
mod shadows;
mod shapes;
mod streamed;

use bevy::prelude::*;
use bevy_relief::prelude::*;

/// Hills with saddles, the same in no two directions.
pub fn hills(x: f64, z: f64) -> f64 {
    6.0 * (x / 17.0 + 0.4).sin() * (z / 23.0).cos() + 0.8 * (x / 1.9).sin() * (z / 1.3 + x / 7.0).sin() + 0.05 * x
}

pub fn hilly(side: f32) -> Terrain {
    Terrain::from_fn(hills).with_size(Vec2::splat(side))
}
