//! Pyramids of `{z}/{x}/{y}` tiles whose colours encode heights.

use std::{io::ErrorKind, ops::RangeInclusive};

use bevy::{
    asset::{
        AssetPath,
        io::{AssetReaderError, Reader},
    },
    prelude::*,
    tasks::futures_lite::AsyncReadExt,
};

use super::{TileError, TileId, TileLayout, TileMap, TileSource};
use crate::{
    settings::builders,
    terrain::source::heightmap::{
        Heightmap, HeightmapError, HeightmapSettings, LatLon, MapPlace, RgbEncoding, Voids, refuse,
    },
};

/// Far more than a tile of 1024² takes.
const MAX_TILE_BYTES: u64 = 16 << 20;
/// The coarsest zoom that is used has no more tiles than this a side, so that little lies beyond what was asked for.
const MAX_ROOTS_A_SIDE: u32 = 4;

/// Where web tiles of heights are, for [`TileMap::from_pyramid`]. No other address is ever asked for.
///
/// ```
/// # use bevy::prelude::*;
/// use bevy_relief::{prelude::*, terrain::{LatLon, RgbEncoding, TileMap, TilePyramid}};
///
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) -> Result {
///     let alps = [LatLon::new(45.5, 6.5), LatLon::new(46.5, 8.5)];
///     let pyramid = TilePyramid::new("tiles/{z}/{x}/{y}.png", RgbEncoding::Terrarium, alps, 0..=13);
///     commands.spawn(Terrain::from_tiles(TileMap::from_pyramid(&assets, pyramid)?));
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TilePyramid {
    /// An asset path or a web address with `{z}`, `{x}` and `{y}` in it. Rows count from the north.
    pub address: String,
    /// How their colours hold heights. They may be PNG or lossless WebP.
    pub encoding: RgbEncoding,
    /// Two opposite corners of what is wanted. The map reaches to the edges of the coarsest tiles that cover them.
    pub corners: [LatLon; 2],
    /// Those that there are tiles for.
    pub zooms: RangeInclusive<u8>,
    /// In pixels; 256 by default.
    pub tile_side: u32,
}

impl TilePyramid {
    /// One with tiles of 256 pixels.
    pub fn new(
        address: impl Into<String>,
        encoding: RgbEncoding,
        corners: [LatLon; 2],
        zooms: RangeInclusive<u8>,
    ) -> Self {
        Self { address: address.into(), encoding, corners, zooms, tile_side: 256 }
    }

    builders! {
        with_tile_side => tile_side: u32,
    }
}

pub(super) struct WebTiles {
    /// Without one, the address is a path on disk.
    pub assets: Option<AssetServer>,
    pub address: String,
    pub encoding: RgbEncoding,
    pub tile_side: u32,
}

struct PlacedTiles {
    tiles: WebTiles,
    /// The zoom of level 0, and the map's first tile there.
    finest_zoom: u32,
    first_tile: UVec2,
}

pub(super) fn open(assets: AssetServer, pyramid: TilePyramid) -> Result<TileMap, HeightmapError> {
    let TilePyramid { address, encoding, corners, zooms, tile_side } = pyramid;
    if !["{z}", "{x}", "{y}"].iter().all(|part| address.contains(part)) {
        return Err(refuse("its address must have {z}, {x} and {y} in it"));
    }
    if zooms.is_empty() || *zooms.end() > 24 {
        return Err(refuse("its `zooms` must run upward, to 24 at most"));
    }
    if !corners.iter().all(|corner| corner.latitude.abs() <= 90.0 && corner.longitude.abs() <= 180.0) {
        return Err(refuse("its `corners` must have latitudes within ±90, and longitudes within ±180"));
    }
    let tiles = 1_u32 << zooms.end();
    let [first, second] =
        corners.map(|corner| (corner.in_web_square() * f64::from(tiles)).as_uvec2().min(UVec2::splat(tiles - 1)));
    let zooms = u32::from(*zooms.start())..=u32::from(*zooms.end());
    WebTiles { assets: Some(assets), address, encoding, tile_side }.over(URect::from_corners(first, second), zooms)
}

impl WebTiles {
    /// A map that covers these `tiles` of the finest zoom, the last included.
    pub fn over(self, tiles: URect, zooms: RangeInclusive<u32>) -> Result<TileMap, HeightmapError> {
        let finest_zoom = *zooms.end();
        let most_levels = finest_zoom - zooms.start();
        let roots = |level: u32| (tiles.max >> level) - (tiles.min >> level) + 1;
        let top = (0..most_levels).find(|&level| roots(level).max_element() <= MAX_ROOTS_A_SIDE).unwrap_or(most_levels);
        // Coarser zooms that cover no more ground cost nothing, and show sooner.
        let top =
            (top..=most_levels).take_while(|&level| roots(level) << (level - top) == roots(top)).last().unwrap_or(top);
        let first_tile = tiles.min >> top << top;
        let size = (roots(top) << top).saturating_mul(UVec2::splat(self.tile_side));
        let place = MapPlace::of_web_tiles(finest_zoom, first_tile.as_dvec2(), self.tile_side);
        let layout = TileLayout {
            size,
            tile_side: self.tile_side,
            levels: top + 1,
            cell_size: place.cell_size(size),
            place: Some(place),
        };
        TileMap::new(layout, PlacedTiles { tiles: self, finest_zoom, first_tile })
    }
}

pub(crate) fn fill_in(address: &str, zoom: u32, tile: UVec2) -> String {
    address.replace("{z}", &zoom.to_string()).replace("{x}", &tile.x.to_string()).replace("{y}", &tile.y.to_string())
}

/// The bytes at an asset path. Going round the asset server's loaders asks for no `.meta` file beside it.
pub(crate) async fn fetch(assets: &AssetServer, address: &str) -> Result<Vec<u8>, TileError> {
    let path = AssetPath::try_parse(address).map_err(|cause| TileError::Damaged(cause.to_string()))?;
    let source = assets.get_source(path.source()).map_err(|cause| TileError::Unavailable(cause.to_string()))?;
    let reader: Box<dyn Reader> = source.reader().read(path.path()).await.map_err(|cause| match cause {
        AssetReaderError::NotFound(_) => TileError::Missing,
        other => TileError::Unavailable(other.to_string()),
    })?;
    let mut bytes = Vec::new();
    reader
        .take(MAX_TILE_BYTES)
        .read_to_end(&mut bytes)
        .await
        .map_err(|cause| TileError::Unavailable(cause.to_string()))?;
    Ok(bytes)
}

/// Addresses need not end in the format's name.
pub(super) fn decode(bytes: &[u8], encoding: RgbEncoding) -> Result<Heightmap, HeightmapError> {
    let settings = HeightmapSettings { encoding: Some(encoding), voids: Voids::Holes, ..default() };
    Heightmap::from_bytes(if bytes.starts_with(b"RIFF") { "tile.webp" } else { "tile.png" }, bytes, &settings)
}

impl TileSource for PlacedTiles {
    async fn tile(&self, id: TileId) -> Result<Vec<f32>, TileError> {
        let address = self.name_of(id);
        let bytes = match &self.tiles.assets {
            Some(assets) => fetch(assets, &address).await?,
            None => std::fs::read(&address).map_err(|cause| match cause.kind() {
                ErrorKind::NotFound => TileError::Missing,
                _ => TileError::Unavailable(cause.to_string()),
            })?,
        };
        // Some servers answer "no content" for the open sea.
        if bytes.is_empty() {
            return Err(TileError::Missing);
        }
        let map = decode(&bytes, self.tiles.encoding).map_err(|cause| TileError::Damaged(cause.to_string()))?;
        let side = self.tiles.tile_side;
        if map.size() != UVec2::splat(side) {
            return Err(TileError::Damaged(format!("it has {} pixels, and `tile_side` is {side}", map.size())));
        }
        Ok((0..side * side).map(|at| map.height_or_void(uvec2(at % side, at / side))).collect())
    }

    fn name_of(&self, id: TileId) -> String {
        fill_in(&self.tiles.address, self.finest_zoom - id.level, (self.first_tile >> id.level) + id.index)
    }
}
