//! TIFF and GeoTIFF, read as GDAL reads them.

mod geo_tags;
mod mask;
mod samples;
mod windows;

pub(super) use windows::TiffWindows;

use std::io::Cursor;

use bevy::prelude::*;
use tiff::{TiffError, decoder::Decoder, tags::Tag};

use super::{
    Decoded, HeightmapError, HeightmapSettings, Meaning, checked_size,
    format::Contents,
    geo::warn_of_feet,
    pixels::Pixels,
    refuse,
    sidecars::{Sidecar, Sidecars},
    unscale,
};
use crate::terrain::space::range_of;
use geo_tags::GeoTags;
use samples::Bands;

type Tiff<'a> = Decoder<&'a mut dyn Contents>;

const CONVERT: &str = "`gdal_translate -b 1 -ot Float32 -co COMPRESS=DEFLATE FILE out.tif` converts it";

const MAKE_TILES: &str = "`gdal_translate -of COG -co COMPRESS=DEFLATE FILE out.tif` has given it tiles and overviews";

fn unreadable(error: TiffError) -> HeightmapError {
    refuse(match error {
        TiffError::UnsupportedError(cause) => format!("it is a kind of TIFF that is not read ({cause}); {CONVERT}"),
        _ => format!("it is truncated or not a TIFF that can be read: {error}"),
    })
}

fn check_compression(tiff: &mut Tiff) -> Result<(), HeightmapError> {
    let name = match tiff.find_tag_unsigned::<u16>(Tag::Compression).map_err(unreadable)? {
        Some(6 | 7) => "JPEG",
        Some(34887) => "LERC",
        Some(34925) => "LZMA",
        Some(50001) => "WebP",
        Some(50002 | 52546) => "JPEG XL",
        _ => return Ok(()),
    };
    Err(refuse(format!("it is compressed with {name}, which is not read; {CONVERT}")))
}

pub(super) fn decode(
    name: &str,
    file: &mut dyn Contents,
    length: u64,
    sidecars: &Sidecars,
    settings: &HeightmapSettings,
) -> Result<Decoded, HeightmapError> {
    let mut tiff = Decoder::new(file).map_err(unreadable)?;
    let (width, height) = tiff.dimensions().map_err(unreadable)?;
    let size = checked_size(width.into(), height.into()).map_err(|error| match width.min(height) {
        0 | 1 => error,
        _ => refuse(format!("{error}; a `TileMap` streams a larger one, once {MAKE_TILES}")),
    })?;
    check_compression(&mut tiff)?;
    let geo = GeoTags::read(&mut tiff);
    let has_geo_tags = geo.map_from_pixel.is_some();
    let geo = geo.with_sidecars(sidecars)?;
    let mut bands = Bands::of(&mut tiff)?;
    // A picture's heights go by its brightness, and a map's by its numbers.
    bands.undoes_inversion &= has_geo_tags;
    let encoding = settings.encoding.filter(|_| bands.is_colour && bands.white == Some(255.0));

    let mut pixels = Pixels::new(size, encoding);
    let mut tiff = bands.read(tiff, length, |at, channels, is_seen| {
        if !is_seen {
            pixels.hide(at);
        }
        match *channels {
            [red, green, blue] if [red, green, blue].map(Some) != [geo.no_data; 3] => {
                pixels.set_colour(at, [red, green, blue])
            }
            [value] if Some(value) != geo.no_data => pixels.set_grey(at, value),
            _ => {}
        }
    })?;
    mask::read_internal(&mut tiff, size, |at| pixels.hide(at))?;
    if let Some(bytes) = sidecars.0.get(&Sidecar::Mask) {
        mask::read_external(&mut Cursor::new(bytes), size, |at| pixels.hide(at))?;
    }
    let mut values = pixels.finish()?;

    // A plain picture with a range given is read as a grey PNG is.
    let is_picture = !has_geo_tags && encoding.is_none() && (geo.scale, geo.offset) == (1.0, 0.0);
    let white = bands.white.filter(|_| is_picture && settings.height_range.is_some());
    if let Some(white) = white {
        values.iter_mut().for_each(|value| *value /= white);
    } else if encoding.is_none() {
        unscale(&mut values, geo.scale, geo.offset);
    }
    let meaning = if white.is_some() { Meaning::Fractions(None) } else { Meaning::Heights };
    let decoded = Decoded {
        size,
        values,
        meaning,
        steps: geo.map_from_pixel.map(|affine| geo.coordinates.steps(affine, size)),
        place: geo.place(),
    };

    let has_own_heights = settings.height_range.is_none();
    warn_of_feet(
        name,
        &decoded,
        geo.cells_are_feet && settings.cell_size.is_none(),
        geo.heights_are_feet && has_own_heights,
    );
    if is_picture && bands.white.is_some() && has_own_heights && settings.cell_size.is_none() {
        warn_if_steep(name, &decoded);
    }
    Ok(decoded)
}

/// A paint program's picture uses all its bits, whatever the ground's height.
fn warn_if_steep(name: &str, decoded: &Decoded) {
    let range = range_of(decoded.values.iter().copied());
    let (relief, side) = (range.y - range.x, decoded.size.max_element() - 1);
    let cell = decoded.steps.map_or(1.0, |steps| steps.x_axis.length() as f32);
    if relief > side as f32 * cell {
        warn!(
            "{name} has no units, so it is {relief} high on {side} cells; set `height_range` to the heights of its black and white"
        );
    }
}
