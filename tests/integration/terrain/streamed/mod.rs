//! Maps that are read a tile at a time.

mod formats;
mod network;
mod streaming;

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{HeightGrid, TerrainArea, TileMap},
};

use crate::rig::Rig;

/// Spawns a map and waits for all of it.
fn load_whole(rig: &mut Rig, map: TileMap) -> (Entity, HeightGrid) {
    let terrain = rig.spawn(Terrain::from_tiles(map));
    let area = rig.spawn(TerrainArea::new(1e9));
    rig.until(|rig| rig.get::<TerrainArea>(area).is_loaded());
    let grid = rig.query(|query| query.height_grid(terrain, Rect::new(-1e9, -1e9, 1e9, 1e9))).unwrap();
    rig.world().despawn(area);
    (terrain, grid)
}

/// Metres in a tile's pixel.
fn terrarium(height: f32) -> [u8; 3] {
    let [_, red, green, blue] = (((f64::from(height) + 32768.0) * 256.0).round() as u32).to_be_bytes();
    [red, green, blue]
}
