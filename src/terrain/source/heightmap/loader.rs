//! Picks a reader by file name, and applies the settings to what it finds.

use std::io::SeekFrom;

use bevy::{
    asset::{AssetLoader, AsyncSeekExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{Decoded, Heightmap, HeightmapError, HeightmapSettings, Meaning, exr, is_height, png, raw, refuse, tiff};
use crate::terrain::space::range_of;

/// The largest grid as uncompressed floats, with room for headers and overviews.
const MAX_FILE_BYTES: u64 = 3 << 29;

/// Bevy finds it by the asset's type. It claims no extension that a game's images could have.
#[derive(TypePath, Default)]
pub(crate) struct HeightmapLoader;

impl AssetLoader for HeightmapLoader {
    type Asset = Heightmap;
    type Settings = HeightmapSettings;
    type Error = HeightmapError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &HeightmapSettings,
        context: &mut LoadContext<'_>,
    ) -> Result<Heightmap, HeightmapError> {
        let name = context.path().path().file_name().unwrap_or_default().to_string_lossy();
        if let Ok(file) = reader.seekable() {
            check_length(&name, file.seek(SeekFrom::End(0)).await.map_err(refuse)?, settings)?;
            file.seek(SeekFrom::Start(0)).await.map_err(refuse)?;
        }
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await.map_err(refuse)?;
        decode(&name, &bytes, settings)
    }

    fn extensions(&self) -> &[&str] {
        &["hgt", "hgt.gz", "r16", "r32"]
    }
}

enum Format {
    Png,
    Hgt,
    Raw(raw::Depth),
    Tiff,
    Exr,
}

impl Format {
    fn of(name: &str) -> Result<Self, HeightmapError> {
        let name = name.to_ascii_lowercase();
        Ok(match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("png") => Self::Png,
            Some("hgt") => Self::Hgt,
            Some("gz") if name.ends_with(".hgt.gz") => Self::Hgt,
            Some("r16" | "raw") => Self::Raw(raw::Depth::U16),
            Some("r32") => Self::Raw(raw::Depth::F32),
            Some("tif" | "tiff") => Self::Tiff,
            Some("exr") => Self::Exr,
            _ => {
                return Err(refuse(
                    "a heightmap's name must end in .png, .hgt, .hgt.gz, .r16, .raw, .r32, .tif, .tiff or .exr",
                ));
            }
        })
    }
}

/// Refuses what the length alone rules out, before the file is read.
pub(super) fn check_length(name: &str, bytes: u64, settings: &HeightmapSettings) -> Result<(), HeightmapError> {
    match Format::of(name)? {
        Format::Raw(depth) => raw::size(bytes, depth, settings).map(drop),
        Format::Hgt if bytes > raw::MAX_HGT_BYTES => raw::hgt_side(bytes).map(drop),
        _ if bytes > MAX_FILE_BYTES => Err(refuse("the file is larger than the limit of 1.5 GiB")),
        _ => Ok(()),
    }
}

pub(super) fn decode(name: &str, bytes: &[u8], settings: &HeightmapSettings) -> Result<Heightmap, HeightmapError> {
    if !settings.height_range.is_none_or(|range| range.into_iter().all(is_height)) {
        return Err(refuse("the `height_range` setting must be finite"));
    }
    let Decoded { size, mut values, meaning, cell_size } = match Format::of(name)? {
        Format::Png => png::decode(name, bytes, settings.encoding),
        Format::Hgt => raw::decode_hgt(name, bytes, settings),
        Format::Raw(depth) => raw::decode(bytes, depth, settings),
        Format::Tiff => tiff::decode(bytes, settings),
        Format::Exr => exr::decode(bytes),
    }?;
    let cell_size = settings.cell_size.map(Vec2::from).or(cell_size).unwrap_or(Vec2::ONE);
    if !cell_size.to_array().iter().all(|side| (1e-6..=1e9).contains(side)) {
        return Err(refuse(format!("its cell size is {cell_size}: set `cell_size` to positive lengths")));
    }

    let stretch = match (meaning, settings.height_range) {
        (Meaning::Heights, None) => None,
        (Meaning::Heights, Some(to)) => {
            let own = range_of(values.iter().copied().filter(|&value| is_height(value)));
            let fractions = own.x >= 0.0 && own.y <= 1.0;
            Some((if fractions { Vec2::Y } else { own }, to))
        }
        (Meaning::Fractions(in_file), asked) => {
            let longer_side = ((size - 1).as_vec2() * cell_size).max_element();
            Some((Vec2::Y, asked.or(in_file).unwrap_or([0.0, longer_side / 8.0])))
        }
    };
    if let Some((from, [low, high])) = stretch {
        let scale = (high - low) / (from.y - from.x).max(f32::MIN_POSITIVE.sqrt());
        for value in values.iter_mut().filter(|value| is_height(**value)) {
            *value = low + (*value - from.x) * scale;
        }
    }
    Ok(Heightmap::with_voids(size, values, settings.voids)?.with_cell_size(cell_size))
}
