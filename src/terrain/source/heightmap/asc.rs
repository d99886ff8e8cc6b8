//! Esri's ASCII grid: a few lines of keys and values, then the heights as text.

use bevy::{
    math::{DAffine2, DMat2, dvec2},
    platform::collections::HashMap,
};

use super::{
    Decoded, HeightmapError, HeightmapSettings, MapPlace, Meaning, checked_size,
    format::Contents,
    geo::{Coordinates, names_feet, warn_of_feet},
    refuse,
    sidecars::{Sidecar, Sidecars},
    unscale,
};

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "xllcenter", "yllcorner", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];
/// No number is this long, so a file of another kind is refused at once.
const MAX_WORD_BYTES: usize = 400;

/// The words of a file, whatever its lines.
struct Words<'a> {
    file: &'a mut dyn Contents,
    word: Vec<u8>,
}

impl Words<'_> {
    /// Empty at the end.
    fn next(&mut self) -> Result<&str, HeightmapError> {
        self.word.clear();
        loop {
            let buffer = self.file.fill_buf().map_err(refuse)?;
            // A final Ctrl-Z counts as white space too.
            let length = buffer.iter().position(|&byte| byte.is_ascii_whitespace() || byte == 0x1a);
            // GDAL reads a decimal comma.
            let part = &buffer[..length.unwrap_or(buffer.len())];
            self.word.extend(part.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
            let (taken, is_at_end) = (part.len() + usize::from(length.is_some()), buffer.is_empty());
            self.file.consume(taken);
            if is_at_end || (length.is_some() && !self.word.is_empty()) || self.word.len() > MAX_WORD_BYTES {
                let word = str::from_utf8(&self.word).ok().filter(|word| word.len() <= MAX_WORD_BYTES);
                return word
                    .map(|word| word.trim_start_matches('\u{feff}'))
                    .ok_or_else(|| refuse("it is not an ASCII grid in ASCII or UTF-8"));
            }
        }
    }
}

fn number(word: &str) -> Result<f64, HeightmapError> {
    // GRASS writes a void as `null`.
    word.parse().or_else(|_| {
        if word == "null" { Ok(f64::NAN) } else { Err(refuse(format!("{word:?} stands where a number must"))) }
    })
}

pub(super) fn decode(
    name: &str,
    file: &mut dyn Contents,
    length: u64,
    sidecars: &Sidecars,
    settings: &HeightmapSettings,
) -> Result<Decoded, HeightmapError> {
    let mut words = Words { file, word: Vec::new() };
    let mut header = HashMap::new();
    let first_height = loop {
        let word = words.next()?;
        match KEYS.into_iter().find(|key| word.eq_ignore_ascii_case(key)) {
            Some(key) => header.insert(key, number(words.next()?)?),
            None => break word.to_owned(),
        };
    };
    let get = |keys: &[&str]| keys.iter().find_map(|key| header.get(key).copied());
    let require = |keys: &[&str]| {
        get(keys).ok_or_else(|| refuse(format!("it is not an ASCII grid: its header lacks `{}`", keys[0])))
    };
    let size = checked_size(require(&["ncols"])? as u64, require(&["nrows"])? as u64)?;
    let cell = dvec2(require(&["cellsize", "dx"])?, require(&["cellsize", "dy"])?);
    let auxiliary = sidecars.auxiliary()?;
    let no_data = get(&["nodata_value"]).map(|value| value as f32);

    let count = size.element_product() as usize;
    let miscounted = |how: &str| refuse(format!("it {how} the {} x {} heights that its header gives", size.x, size.y));
    // Each height takes two bytes at least.
    let mut values = Vec::with_capacity(count.min(length as usize / 2));
    let mut word = first_height.as_str();
    while !word.is_empty() {
        if values.len() == count {
            return Err(miscounted("has more than"));
        }
        values.push(Some(number(word)? as f32).filter(|&value| Some(value) != no_data).unwrap_or(f32::NAN));
        word = words.next()?;
    }
    if values.len() < count {
        return Err(miscounted("is truncated: it has fewer than"));
    }

    unscale(&mut values, auxiliary.scale.unwrap_or(1.0), auxiliary.offset.unwrap_or(0.0));

    let south = get(&["yllcorner", "yllcenter"]).unwrap_or(0.0);
    let west = get(&["xllcorner", "xllcenter"]).unwrap_or(0.0);
    let north_west = dvec2(west, south + cell.y * f64::from(size.y));
    let map_from_pixel = DAffine2::from_mat2_translation(DMat2::from_diagonal(cell * dvec2(1.0, -1.0)), north_west);
    let projection = sidecars.text(Sidecar::Projection);
    let coordinates = projection.as_deref().map_or(Coordinates::guessed(map_from_pixel), Coordinates::named);
    // The header gives the south-west cell's corner, or its centre.
    let to_corner = if get(&["xllcenter"]).is_some() { -cell / 2.0 } else { Default::default() };
    let place = Some(MapPlace::of_pixels(coordinates, DAffine2::from_translation(to_corner) * map_from_pixel));
    let steps = Some(coordinates.steps(map_from_pixel, size));
    let decoded = Decoded { size, values, meaning: Meaning::Heights, steps, place };
    let cells_are_feet = projection.as_deref().is_some_and(names_feet) && settings.cell_size.is_none();
    let heights_are_feet = auxiliary.unit.as_deref().is_some_and(names_feet) && settings.height_range.is_none();
    warn_of_feet(name, &decoded, cells_are_feet, heights_are_feet);
    Ok(decoded)
}
