//! Headerless files: `.r16`, `.raw`, `.r32` and SRTM's `.hgt`.

use std::io::Read;

use bevy::{
    math::{DMat2, DVec2},
    prelude::*,
};

use super::{
    ByteOrder, Decoded, HeightmapError, HeightmapSettings, LatLon, MapPlace, Meaning, checked_size, format::Contents,
    geo::metres_per_degree, refuse,
};
use crate::files::gunzip;

const HGT_SIDES: [u32; 2] = [1201, 3601];
const MAX_HGT_BYTES: u64 = 2 * 3601 * 3601;
pub(super) const HGT_VOID: i16 = i16::MIN;

/// Each is its sample's length in bytes.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    U16 = 2,
    F32 = 4,
}

#[derive(Clone, Copy)]
pub(super) enum Packing {
    None,
    Gzip,
    Zip,
}

fn size(bytes: u64, depth: Depth, settings: &HeightmapSettings) -> Result<UVec2, HeightmapError> {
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

pub(super) fn decode(
    file: &mut dyn Contents,
    length: u64,
    depth: Depth,
    settings: &HeightmapSettings,
) -> Result<Decoded, HeightmapError> {
    let size = size(length, depth, settings)?;
    let big = settings.byte_order == ByteOrder::Big;
    let mut values = Vec::with_capacity(size.element_product() as usize);
    let mut row = vec![0; size.x as usize * depth as usize];
    for _ in 0..size.y {
        file.read_exact(&mut row).map_err(refuse)?;
        match depth {
            Depth::U16 => {
                let read = if big { u16::from_be_bytes } else { u16::from_le_bytes };
                values.extend(row.as_chunks().0.iter().map(|&sample| f32::from(read(sample)) / 65535.0));
            }
            Depth::F32 => {
                let read = if big { f32::from_be_bytes } else { f32::from_le_bytes };
                values.extend(row.as_chunks().0.iter().copied().map(read));
            }
        }
    }
    let meaning = if let Depth::U16 = depth { Meaning::Fractions(None) } else { Meaning::Heights };
    Ok(Decoded { size, values, meaning, steps: None, place: None })
}

pub(super) fn hgt_side(bytes: u64) -> Result<u32, HeightmapError> {
    HGT_SIDES.into_iter().find(|&side| 2 * u64::from(side * side) == bytes).ok_or_else(|| {
        refuse(format!(
            "it is truncated or not SRTM data: {bytes} bytes are neither 1201 x 1201 nor 3601 x 3601 samples"
        ))
    })
}

/// The one `.hgt` file in an archive: its name and its contents.
fn unzip(file: &mut dyn Contents) -> Result<(String, Vec<u8>), HeightmapError> {
    let damaged = |error: &dyn std::fmt::Display| {
        refuse(format!("it is truncated or not a zip archive that can be read: {error}"))
    };
    let mut archive = zip::ZipArchive::new(file).map_err(|error| damaged(&error))?;
    // macOS adds a file of attributes for each, under the same name.
    let is_tile = |name: &&str| name.to_ascii_lowercase().ends_with(".hgt") && !name.starts_with("__MACOSX");
    let names: Vec<_> = archive.file_names().filter(is_tile).map(str::to_owned).collect();
    let [name] = &names[..] else {
        return Err(refuse(format!("it holds {} .hgt files, and must hold one", names.len())));
    };
    let tile = archive.by_name(name).map_err(|error| damaged(&error))?;
    hgt_side(tile.size())?;
    let mut bytes = Vec::new();
    tile.take(MAX_HGT_BYTES + 1).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
    Ok((name.clone(), bytes))
}

pub(super) fn decode_hgt(
    name: &str,
    file: &mut dyn Contents,
    length: u64,
    packing: Packing,
    settings: &HeightmapSettings,
) -> Result<Decoded, HeightmapError> {
    if length > 2 * MAX_HGT_BYTES {
        hgt_side(length)?;
    }
    let (mut inner_name, mut packed) = (String::new(), Vec::new());
    match packing {
        Packing::Zip => (inner_name, packed) = unzip(file)?,
        _ => _ = file.read_to_end(&mut packed).map_err(refuse)?,
    }
    let bytes = if let Packing::Gzip = packing {
        gunzip(&packed, MAX_HGT_BYTES).map_err(refuse)?
    } else {
        packed.as_slice().into()
    };
    let side = hgt_side(bytes.len() as u64)?;
    let latitude = south_edge(&inner_name).or(south_edge(name)).map(|south| south + 0.5).unwrap_or_else(|| {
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
        steps: Some(DMat2::from_diagonal(metres_per_degree(latitude) / f64::from(side - 1))),
        place: hgt_place(&inner_name, side).or(hgt_place(name, side)),
    })
}

/// By a name that contains something like `N44W072`, which is the south-west corner.
pub(super) fn hgt_place(name: &str, side: u32) -> Option<MapPlace> {
    let west = name.to_ascii_uppercase().as_bytes().windows(7).find_map(|window| match *window {
        [b'N' | b'S', _, _, half @ (b'E' | b'W'), ref digits @ ..] => {
            let degrees: u8 = std::str::from_utf8(digits).ok()?.parse().ok()?;
            Some(if half == b'E' { f64::from(degrees) } else { -f64::from(degrees) })
        }
        _ => None,
    });
    Some(MapPlace::geographic(LatLon::new(south_edge(name)? + 1.0, west?), DVec2::splat(1.0 / f64::from(side - 1))))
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
