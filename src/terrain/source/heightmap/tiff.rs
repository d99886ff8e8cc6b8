//! One-band TIFF, with GeoTIFF's cell size and GDAL's no-data value.

use std::io::Cursor;

use bevy::math::DVec2;
use tiff::{
    ColorType,
    decoder::{Decoder, DecodingResult, Limits},
    tags::Tag,
};

use super::{Decoded, Heightmap, HeightmapError, HeightmapSettings, Meaning, checked_size, metres_per_degree, refuse};

/// GeoTIFF 1.1, `GTModelTypeGeoKey`, and its value for latitude and longitude.
const MODEL_TYPE_KEY: u16 = 1024;
const GEOGRAPHIC: u16 = 2;

pub(super) fn decode(bytes: &[u8], settings: &HeightmapSettings) -> Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not a TIFF that can be read: {error}"));
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let (width, height) = decoder.dimensions().map_err(damaged)?;
    let size = checked_size(width.into(), height.into())?;
    let bands = decoder.colortype().map_err(damaged)?;
    if !matches!(bands, ColorType::Gray(8 | 16 | 32 | 64)) {
        return Err(refuse(format!("it holds {bands:?}, and a heightmap has one band of 8 bits or more")));
    }
    let cell_size = cell_size(&mut decoder, height);
    let no_data = decoder.get_tag_ascii_string(Tag::GdalNodata).ok().and_then(|text| text.trim().parse::<f32>().ok());

    // Raised only now, so that a tag cannot claim this much.
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 4 * (Heightmap::MAX_SIDE as usize).pow(2);
    limits.intermediate_buffer_size = bytes.len();
    let (mut values, white) = match decoder.with_limits(limits).read_image().map_err(damaged)? {
        DecodingResult::U8(values) => (widen(values), Some(255.0)),
        DecodingResult::U16(values) => (widen(values), Some(65535.0)),
        DecodingResult::I16(values) => (widen(values), None),
        DecodingResult::I32(values) => (widen(values), None),
        DecodingResult::F32(values) => (values, None),
        DecodingResult::F64(values) => (widen(values), None),
        _ => return Err(refuse("its samples are none of u8, u16, i16, i32, f32 and f64")),
    };
    // A plain picture with a range given is read as a grey PNG is.
    let white = white.filter(|_| cell_size.is_none() && settings.height_range.is_some());
    for value in &mut values {
        *value = if Some(*value) == no_data { f32::NAN } else { *value / white.unwrap_or(1.0) };
    }
    let meaning = if white.is_some() { Meaning::Fractions(None) } else { Meaning::Heights };
    Ok(Decoded { size, values, meaning, cell_size: cell_size.map(|cell| cell.as_vec2()) })
}

fn widen<T: Into<f64>>(values: Vec<T>) -> Vec<f32> {
    values.into_iter().map(|value| value.into() as f32).collect()
}

/// In metres, converted at the middle latitude where the file counts in degrees.
fn cell_size(decoder: &mut Decoder<Cursor<&[u8]>>, rows: u32) -> Option<DVec2> {
    let scale = DVec2::from_array(*decoder.get_tag_f64_vec(Tag::ModelPixelScaleTag).ok()?.first_chunk()?).abs();
    let keys = decoder.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
    let model = keys.as_chunks::<4>().0.iter().skip(1).find(|key| key[0] == MODEL_TYPE_KEY);
    // Without the key, no elevation model has cells of a centimetre.
    let in_degrees = model.map_or(scale.max_element() < 0.01, |key| key[3] == GEOGRAPHIC);
    if !in_degrees {
        return Some(scale);
    }
    let tie_point = decoder.get_tag_f64_vec(Tag::ModelTiepointTag).unwrap_or_default();
    let latitude = tie_point
        .first_chunk()
        .map_or(0.0, |&[_, row, _, _, latitude]| latitude - (f64::from(rows) / 2.0 - row) * scale.y);
    Some(scale * metres_per_degree(latitude))
}
