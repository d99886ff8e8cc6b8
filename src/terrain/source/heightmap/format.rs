//! Picks a reader by file name, and applies the settings to what it finds.

use std::io::{BufRead, Seek, SeekFrom};

use bevy::prelude::*;

use super::{
    Decoded, Heightmap, HeightmapError, HeightmapSettings, Meaning, asc, exr, geo::north_up, png, raw, refuse,
    sidecars::Sidecars, tiff, webp,
};
use crate::terrain::space::{is_height, range_of};

/// Values this far outside 0 to 1 still count as fractions: resampling and compression overshoot a little.
const OVERSHOOT: f32 = 0.05;

/// A file's contents. Readers take it piece by piece, so that they need little memory beside their result.
pub(super) trait Contents: BufRead + Seek {}

impl<T: BufRead + Seek> Contents for T {}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Png,
    WebP,
    Hgt(raw::Packing),
    Raw(raw::Depth),
    Tiff,
    Exr,
    Asc,
}

pub(super) const EXTENSIONS: [(&str, Format); 12] = [
    ("hgt", Format::Hgt(raw::Packing::None)),
    ("hgt.gz", Format::Hgt(raw::Packing::Gzip)),
    ("r16", Format::Raw(raw::Depth::U16)),
    ("r32", Format::Raw(raw::Depth::F32)),
    ("hgt.zip", Format::Hgt(raw::Packing::Zip)),
    ("raw", Format::Raw(raw::Depth::U16)),
    ("png", Format::Png),
    ("webp", Format::WebP),
    ("tif", Format::Tiff),
    ("tiff", Format::Tiff),
    ("exr", Format::Exr),
    ("asc", Format::Asc),
];

impl Format {
    pub fn of(name: &str) -> Result<Self, HeightmapError> {
        let name = name.to_ascii_lowercase();
        let found = EXTENSIONS.iter().find(|(extension, _)| name.ends_with(&format!(".{extension}")));
        found.map(|(_, format)| *format).ok_or_else(|| {
            let all = EXTENSIONS.map(|(extension, _)| extension).join(", .");
            refuse(format!(
                "a heightmap's name must end in one of .{all}; `gdal_translate FILE out.tif` converts most others"
            ))
        })
    }
}

pub(super) fn decode(
    name: &str,
    file: &mut dyn Contents,
    sidecars: &Sidecars,
    settings: &HeightmapSettings,
) -> Result<Heightmap, HeightmapError> {
    if !settings.height_range.is_none_or(|range| range.into_iter().all(is_height)) {
        return Err(refuse("the `height_range` setting must be finite"));
    }
    let length = file.seek(SeekFrom::End(0)).and_then(|length| file.rewind().map(|()| length)).map_err(refuse)?;
    let decoded = match Format::of(name)? {
        Format::Png => png::decode(name, file, settings.encoding),
        Format::WebP => webp::decode(name, file, settings.encoding),
        Format::Hgt(packing) => raw::decode_hgt(name, file, length, packing, settings),
        Format::Raw(depth) => raw::decode(file, length, depth, settings),
        Format::Tiff => tiff::decode(name, file, length, sidecars, settings),
        Format::Exr => exr::decode(file),
        Format::Asc => asc::decode(name, file, length, sidecars, settings),
    }?;
    let (Decoded { size, mut values, meaning, steps, place }, stored) = north_up(decoded)?;
    let in_file = steps.map(|steps| vec2(steps.x_axis.x as f32, steps.y_axis.y as f32));
    let cell_size = settings.cell_size.map(Vec2::from).or(in_file).unwrap_or(Vec2::ONE);
    if !cell_size.to_array().iter().all(|side| (1e-6..=1e9).contains(side)) {
        return Err(refuse(format!("its cell size is {cell_size}: set `cell_size` to positive lengths")));
    }

    let stretch = match (meaning, settings.height_range) {
        (Meaning::Heights, None) => None,
        (Meaning::Heights, Some(to)) => {
            let own = range_of(values.iter().copied().filter(|&value| is_height(value)));
            let fractions = own.x >= -OVERSHOOT && own.y <= 1.0 + OVERSHOOT;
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
    Ok(Heightmap { stored, place, ..Heightmap::with_voids(size, values, settings.voids)?.with_cell_size(cell_size) })
}
