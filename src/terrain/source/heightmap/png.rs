//! Grey and RGB-encoded PNG, and the 16-bit export.

use bevy::{math::DMat2, prelude::*};
use png::{BitDepth, ColorType, Transformations};

use super::{
    Decoded, HeightmapError, Meaning, RgbEncoding, checked_size,
    format::Contents,
    pixels::{Pixels, warn_of_terraces},
    refuse,
};
use crate::terrain::space::range_of;

/// Text chunks of an export, each holding two numbers.
const RANGE_KEY: &str = "Height range";
const CELL_KEY: &str = "Cell size";

pub(super) fn decode(
    name: &str,
    file: &mut dyn Contents,
    encoding: Option<RgbEncoding>,
) -> Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not a PNG: {error}"));
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(Transformations::EXPAND);
    let header = decoder.read_header_info().map_err(damaged)?;
    let size = checked_size(header.width.into(), header.height.into())?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    if reader.info().frame_control().is_some_and(|frame| uvec2(frame.width, frame.height) != size) {
        return Err(refuse("its first frame does not fill the image"));
    }
    let (colours, depth) = reader.output_color_type();
    let channels = colours.samples();
    let channel_bytes = if depth == BitDepth::Sixteen { 2 } else { 1 };
    let encoding = encoding.filter(|_| channels >= 3);

    let mut pixels = Pixels::new(size, encoding);
    if reader.info().interlaced {
        // Its rows come in seven passes, so it must be put together first.
        let mut bytes = vec![0; reader.output_buffer_size().ok_or_else(|| refuse("it is too large for this machine"))?];
        let row_bytes = reader.next_frame(&mut bytes).map_err(damaged)?.line_size;
        (0..size.y).zip(bytes.chunks(row_bytes)).for_each(|(y, row)| pixels.set_row(y, row, channels, channel_bytes));
    } else {
        for y in 0..size.y {
            let row = reader.next_row().map_err(damaged)?.ok_or_else(|| refuse("it is truncated"))?;
            pixels.set_row(y, row.data(), channels, channel_bytes);
        }
        // Reading past the last row checks its checksum.
        reader.next_row().map_err(damaged)?;
    }
    let values = pixels.finish()?;

    let pair = |key: &str| {
        let chunk = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == key)?;
        let (first, second) = chunk.text.split_once(' ')?;
        Some([first.parse().ok()?, second.parse().ok()?])
    };
    if encoding.is_none() && channel_bytes == 1 {
        warn_of_terraces(name);
    }
    let meaning = if encoding.is_some() { Meaning::Heights } else { Meaning::Fractions(pair(RANGE_KEY)) };
    let steps = pair(CELL_KEY).map(|cell: [f32; 2]| DMat2::from_diagonal(Vec2::from(cell).as_dvec2()));
    Ok(Decoded { size, values, meaning, steps, place: None })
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
