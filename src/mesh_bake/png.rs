//! Writes a map as a PNG.

use std::path::Path;

use bevy::prelude::*;

use super::BakeError;
use crate::{
    files,
    maps::texels::{Channel, Texels, to_u8, to_u16},
};

/// A map as a PNG file: grey or RGB with no alpha, in 8 bits if the image has 8 and otherwise in 16. It holds
/// the image's own numbers, and names no colour space.
///
/// ```
/// # use bevy::prelude::*;
/// let file = bevy_relief::tangent::to_png(&Image::default())?;
/// assert!(file.starts_with(b"\x89PNG"));
/// # Ok::<(), BevyError>(())
/// ```
pub fn to_png(map: &Image) -> Result<Vec<u8>, BakeError> {
    let texels = Texels::of(map)?;
    let (color, channels) =
        if texels.channels == 1 { (png::ColorType::Grayscale, 1) } else { (png::ColorType::Rgb, 3) };
    let is_deep = texels.channel != Channel::U8;
    let mut samples = Vec::new();
    for at in (0..texels.size.y).flat_map(|y| (0..texels.size.x).map(move |x| uvec2(x, y))) {
        for &value in &texels.get(at).to_array()[..channels] {
            if is_deep {
                samples.extend(u16::from_le_bytes(to_u16(value)).to_be_bytes());
            } else {
                samples.push(to_u8(value));
            }
        }
    }

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, texels.size.x, texels.size.y);
    encoder.set_color(color);
    encoder.set_depth(if is_deep { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
    encoder.set_compression(png::Compression::Fast);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&samples)?;
        writer.finish()
    });
    written.map_err(|error| BakeError::Encoding(error.to_string()))?;
    Ok(file)
}

/// Writes what [`to_png`] gives. A failure leaves the old file whole.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # let normal_map = Image::default();
/// bevy_relief::tangent::save_png(&normal_map, "assets/statue_normal.png")?;
/// # Ok::<(), BevyError>(())
/// ```
pub fn save_png(map: &Image, path: impl AsRef<Path>) -> Result<(), BakeError> {
    let path = path.as_ref();
    files::save(path, &to_png(map)?).map_err(|error| BakeError::File(path.into(), error))
}
