//! Tells what kind of map a path on disk holds.

use std::{
    fs,
    path::{Path, PathBuf},
};

use bevy::prelude::*;

use super::{
    TileMap, sheets,
    web::{WebTiles, decode},
};
use crate::terrain::source::heightmap::{HeightmapError, HeightmapSettings, is_heightmap_name, refuse};

pub(super) fn open(path: &Path, settings: &HeightmapSettings) -> Result<TileMap, HeightmapError> {
    if !fs::metadata(path).map_err(refuse)?.is_dir() {
        return sheets::open(&[path.into()], settings);
    }
    let entries = entries(path)?;
    // Hidden files, such as those that macOS leaves in an archive, are no sheets.
    let is_sheet =
        |(name, path): &&(String, PathBuf)| !name.starts_with('.') && is_heightmap_name(name) && path.is_file();
    let files: Vec<_> = entries.iter().filter(is_sheet).map(|(_, path)| path.clone()).collect();
    let zooms: Vec<_> = numbered(&entries).filter(|(zoom, path)| *zoom <= 24 && path.is_dir()).collect();
    match (zooms.iter().min(), zooms.iter().max()) {
        (Some((coarsest, _)), Some((finest, folder))) => open_pyramid(path, *coarsest..=*finest, folder, settings),
        _ if files.is_empty() => Err(refuse("it holds no heightmaps, and no folders of {z}/{x}/{y} tiles")),
        _ => sheets::open(&files, settings),
    }
}

/// Each with its name, in order.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>, HeightmapError> {
    let entries = fs::read_dir(folder).map_err(refuse)?.flatten();
    let mut entries: Vec<_> =
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect();
    entries.sort();
    Ok(entries)
}

/// Those that are named by a number, with or without an extension.
fn numbered(entries: &[(String, PathBuf)]) -> impl Iterator<Item = (u32, &PathBuf)> {
    entries.iter().filter_map(|(_, path)| Some((path.file_stem()?.to_str()?.parse().ok()?, path)))
}

fn open_pyramid(
    root: &Path,
    zooms: std::ops::RangeInclusive<u32>,
    finest: &Path,
    settings: &HeightmapSettings,
) -> Result<TileMap, HeightmapError> {
    let encoding = settings
        .encoding
        .ok_or_else(|| refuse("its tiles' heights are ambiguous: set `encoding` to Terrarium or Mapbox"))?;
    let mut tiles = URect::EMPTY;
    let mut example = None;
    for (column, folder) in numbered(&entries(finest)?).filter(|(_, path)| path.is_dir()) {
        for (row, file) in numbered(&entries(folder)?).filter(|(row, _)| (column | row) >> zooms.end() == 0) {
            tiles = tiles.union_point(uvec2(column, row));
            let read = || Some((decode(&fs::read(file).ok()?, encoding).ok()?.size().x, file.extension()?.to_owned()));
            example = example.or_else(read);
        }
    }
    let (tile_side, extension) = example.ok_or_else(|| {
        refuse(format!("its folder {} has no PNG or lossless WebP tile that can be read", zooms.end()))
    })?;
    let address = root.join("{z}").join("{x}").join("{y}").with_extension(extension).to_string_lossy().into_owned();
    WebTiles { assets: None, address, encoding, tile_side }.over(tiles, zooms)
}
