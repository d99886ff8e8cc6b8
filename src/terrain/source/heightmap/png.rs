//! Grey and RGB-encoded PNG, and the 16-bit export.

use std::io::Cursor;

use bevy::prelude::*;
use png::{BitDepth, ColorType, Transformations};

use super::{Decoded, HeightmapError, Meaning, RgbEncoding, checked_size, refuse};
use crate::terrain::space::range_of;

/// Text chunks of an export, each holding two numbers.
const RANGE_KEY: &str = "Height range";
const CELL_KEY: &str = "Cell size";

pub(super) fn decode(name: &str, bytes: &[u8], encoding: Option<RgbEncoding>) -> Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not a PNG: {error}"));
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let header = decoder.read_header_info().map_err(damaged)?;
    let size = checked_size(header.width.into(), header.height.into())?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut pixels = vec![0; reader.output_buffer_size().ok_or_else(|| refuse("it is too large for this machine"))?];
    let frame = reader.next_frame(&mut pixels).map_err(damaged)?;
    if uvec2(frame.width, frame.height) != size {
        return Err(refuse("its first frame does not fill the image"));
    }

    let channel_bytes = if frame.bit_depth == BitDepth::Sixteen { 2 } else { 1 };
    let pixels = pixels.chunks_exact(frame.color_type.samples() * channel_bytes);
    let colour = frame.color_type.samples() >= 3;
    let is_grey = |pixel: &[u8]| pixel[..2 * channel_bytes] == pixel[channel_bytes..3 * channel_bytes];
    let pair = |key: &str| {
        let chunk = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == key)?;
        let (first, second) = chunk.text.split_once(' ')?;
        Some([first.parse().ok()?, second.parse().ok()?])
    };
    let (values, meaning) = match encoding {
        Some(encoding) if colour => {
            let height = |pixel: &[u8]| decode_rgb(encoding, [0, 1, 2].map(|channel| pixel[channel * channel_bytes]));
            (pixels.map(height).collect(), Meaning::Heights)
        }
        _ if colour && !pixels.clone().all(is_grey) => {
            return Err(refuse("it is in colour, so its heights are ambiguous: set `encoding` to Terrarium or Mapbox"));
        }
        _ => {
            if channel_bytes == 1 {
                warn!("{name} has only 8 bits of height, so the terrain will show terraces; 16 bits avoid them");
            }
            // An 8-bit value, written twice, is the same fraction in 16 bits.
            let fraction = |pixel: &[u8]| f32::from(u16::from_be_bytes([pixel[0], pixel[channel_bytes - 1]])) / 65535.0;
            (pixels.map(fraction).collect(), Meaning::Fractions(pair(RANGE_KEY)))
        }
    };
    Ok(Decoded { size, values, meaning, cell_size: pair(CELL_KEY).map(Vec2::from) })
}

fn decode_rgb(encoding: RgbEncoding, [red, green, blue]: [u8; 3]) -> f32 {
    let packed = f64::from(u32::from_be_bytes([0, red, green, blue]));
    match encoding {
        RgbEncoding::Terrarium => (packed / 256.0 - 32768.0) as f32,
        RgbEncoding::Mapbox => (packed / 10.0 - 10000.0) as f32,
    }
}

/// A grey PNG that spends its 16 bits on the range of `heights`, and records that range.
pub(in crate::terrain) fn encode(size: UVec2, cell_size: Vec2, heights: &[f32]) -> Result<Vec<u8>, png::EncodingError> {
    let range = range_of(heights.iter().copied());
    let steps = |height: &f32| ((height - range.x) / (range.y - range.x) * 65535.0).round() as u16;
    let pixels: Vec<_> = heights.iter().map(steps).flat_map(u16::to_be_bytes).collect();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.x, size.y);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(BitDepth::Sixteen);
    for (key, pair) in [(RANGE_KEY, range), (CELL_KEY, cell_size)] {
        encoder.add_text_chunk(key.into(), format!("{} {}", pair.x, pair.y))?;
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
