//! WebP, as map tiles come.

use bevy::prelude::*;
use image_webp::WebPDecoder;

use super::{
    Decoded, HeightmapError, Meaning, RgbEncoding, checked_size,
    format::Contents,
    pixels::{Pixels, warn_of_terraces},
    refuse,
};

pub(super) fn decode(
    name: &str,
    file: &mut dyn Contents,
    encoding: Option<RgbEncoding>,
) -> Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not a WebP: {error}"));
    let mut decoder = WebPDecoder::new(file).map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    let size = checked_size(width.into(), height.into())?;
    if decoder.is_lossy() && encoding.is_some() {
        return Err(refuse("it is a lossy WebP, which turns encoded heights into spikes: get the lossless one"));
    }
    let channels = if decoder.has_alpha() { 4 } else { 3 };
    let mut bytes = vec![0; size.element_product() as usize * channels];
    decoder.read_image(&mut bytes).map_err(damaged)?;

    let mut pixels = Pixels::new(size, encoding);
    for (y, row) in (0..).zip(bytes.chunks_exact(width as usize * channels)) {
        pixels.set_row(y, row, channels, 1);
    }
    let values = pixels.finish()?;
    if encoding.is_none() {
        warn_of_terraces(name);
    }
    let meaning = if encoding.is_some() { Meaning::Heights } else { Meaning::Fractions(None) };
    Ok(Decoded { size, values, meaning, steps: None, place: None })
}
