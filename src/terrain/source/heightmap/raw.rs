//! Headerless files: `.r16`, `.raw`, `.r32` and SRTM's `.hgt`.

use bevy::prelude::*;

use super::{ByteOrder, Decoded, HeightmapError, HeightmapSettings, Meaning, checked_size, metres_per_degree, refuse};
use crate::files::gunzip;

const HGT_SIDES: [u32; 2] = [1201, 3601];
pub(super) const MAX_HGT_BYTES: u64 = 2 * 3601 * 3601;
const HGT_VOID: i16 = i16::MIN;

/// Each is its sample's length in bytes.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    U16 = 2,
    F32 = 4,
}

pub(super) fn size(bytes: u64, depth: Depth, settings: &HeightmapSettings) -> Result<UVec2, HeightmapError> {
    let side = (bytes / depth as u64).isqrt();
    let [width, height] = settings.raw_size.map_or([side; 2], |size| size.map(u64::from));
    if (width * height).checked_mul(depth as u64) == Some(bytes) {
        return checked_size(width, height);
    }
    let bits = 8 * depth as u32;
    Err(refuse(match settings.raw_size {
        Some(_) => format!("its {bytes} bytes are not the {width} x {height} {bits}-bit samples that `raw_size` gives"),
        None => format!(
            "its {bytes} bytes are no square of {bits}-bit samples: it is cut short, or needs the `raw_size` setting"
        ),
    }))
}

pub(super) fn decode(bytes: &[u8], depth: Depth, settings: &HeightmapSettings) -> Result<Decoded, HeightmapError> {
    let size = size(bytes.len() as u64, depth, settings)?;
    let big = settings.byte_order == ByteOrder::Big;
    let (values, meaning) = match depth {
        Depth::U16 => {
            let read = if big { u16::from_be_bytes } else { u16::from_le_bytes };
            let values = bytes.as_chunks().0.iter().map(|&sample| f32::from(read(sample)) / 65535.0);
            (values.collect(), Meaning::Fractions(None))
        }
        Depth::F32 => {
            let read = if big { f32::from_be_bytes } else { f32::from_le_bytes };
            (bytes.as_chunks().0.iter().copied().map(read).collect(), Meaning::Heights)
        }
    };
    Ok(Decoded { size, values, meaning, cell_size: None })
}

pub(super) fn hgt_side(bytes: u64) -> Result<u32, HeightmapError> {
    HGT_SIDES.into_iter().find(|&side| 2 * u64::from(side * side) == bytes).ok_or_else(|| {
        refuse(format!(
            "it is truncated or not SRTM data: {bytes} bytes are neither 1201 x 1201 nor 3601 x 3601 samples"
        ))
    })
}

pub(super) fn decode_hgt(name: &str, bytes: &[u8], settings: &HeightmapSettings) -> Result<Decoded, HeightmapError> {
    let packed = name.to_ascii_lowercase().ends_with(".gz");
    let bytes = if packed { gunzip(bytes, MAX_HGT_BYTES).map_err(refuse)? } else { bytes.into() };
    let side = hgt_side(bytes.len() as u64)?;
    let latitude = south_edge(name).map(|south| south + 0.5).unwrap_or_else(|| {
        if settings.cell_size.is_none() {
            warn!(
                "{name} has no name like N44W072, so it is taken to lie on the equator; set `cell_size` if it does not"
            );
        }
        0.0
    });
    let height = |&sample| match i16::from_be_bytes(sample) {
        HGT_VOID => f32::NAN,
        metres => metres.into(),
    };
    Ok(Decoded {
        size: UVec2::splat(side),
        values: bytes.as_chunks().0.iter().map(height).collect(),
        meaning: Meaning::Heights,
        cell_size: Some((metres_per_degree(latitude) / f64::from(side - 1)).as_vec2()),
    })
}

/// The latitude in a name that contains something like `N44W072`.
fn south_edge(name: &str) -> Option<f64> {
    name.to_ascii_uppercase().as_bytes().windows(4).find_map(|window| match *window {
        [hemisphere @ (b'N' | b'S'), tens @ b'0'..=b'8', ones @ b'0'..=b'9', b'E' | b'W'] => {
            let degrees = f64::from(10 * (tens - b'0') + (ones - b'0'));
            Some(if hemisphere == b'N' { degrees } else { -degrees })
        }
        _ => None,
    })
}
