//! Files that lie side by side, or one large file, as one map.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use bevy::{
    math::{DAffine2, I64Vec2},
    platform::collections::HashSet,
    prelude::*,
};

use super::{TileError, TileId, TileLayout, TileMap, TileSource};
use crate::terrain::source::heightmap::{Heightmap, HeightmapError, HeightmapSettings, MapPlace, Sheet, refuse};

/// Sheets that had to be decoded whole are kept up to this many samples, and the latest whatever its size.
const MAX_DECODED_SAMPLES: u32 = 16 << 20;
/// In samples: how far a sheet's own may lie from those of the first.
const MISALIGNMENT: f64 = 0.05;

struct Sheets {
    /// Each with the map's sample at its north-west corner. Where they overlap, the later counts.
    sheets: Vec<(UVec2, Sheet)>,
    layout: TileLayout,
    settings: HeightmapSettings,
    /// With their indices, the latest last.
    decoded: Mutex<VecDeque<(usize, Heightmap)>>,
    reported: Mutex<HashSet<usize>>,
}

pub(super) fn open(files: &[PathBuf], settings: &HeightmapSettings) -> Result<TileMap, HeightmapError> {
    let mut sheets: Vec<Sheet> = Vec::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().display();
        let named = |cause| if files.len() > 1 { refuse(format!("{name}: {cause}")) } else { cause };
        sheets.push(Sheet::open(file, settings, sheets.first()).map_err(named)?);
    }
    let first = &sheets[0];
    if settings.height_range.is_some() && (first.place.is_some() || first.tiling().is_some()) {
        return Err(refuse("its heights have units, and a streamed map cannot stretch those to `height_range`"));
    }
    let corners: Vec<_> = sheets.iter().map(|sheet| corner_of(sheet, first, sheets.len())).collect::<Result<_, _>>()?;
    let min = corners.iter().fold(I64Vec2::MAX, |min, &corner| min.min(corner));
    let ends = corners.iter().zip(&sheets).map(|(corner, sheet)| corner + sheet.size.as_i64vec2());
    let size = (ends.fold(I64Vec2::MIN, I64Vec2::max) - min).min(I64Vec2::splat(u32::MAX.into())).as_uvec2();

    let mut layout = TileLayout::new(size).with_cell_size(first.cell_size);
    if let Some(place) = first.place {
        let place = MapPlace { from_sample: place.from_sample * DAffine2::from_translation(min.as_dvec2()), ..place };
        layout = layout.with_place(place).with_cell_size(place.cell_size(size));
    }
    if let Some(tiling) = first.tiling().filter(|_| sheets.len() == 1) {
        (layout.tile_side, layout.levels) = tiling?;
    }
    let sheets = corners.into_iter().map(|corner| (corner - min).as_uvec2()).zip(sheets).collect();
    TileMap::new(layout, Sheets { sheets, layout, settings: settings.clone(), decoded: default(), reported: default() })
}

/// Where a sheet's first sample lies among those of the `first` sheet, or of the export that both are part of.
fn corner_of(sheet: &Sheet, first: &Sheet, sheet_count: usize) -> Result<I64Vec2, HeightmapError> {
    let differs = |what: &str| Err(refuse(format!("{} and {} have different {what}", first.name, sheet.name)));
    match (sheet.place, first.place) {
        _ if sheet_count == 1 => Ok(I64Vec2::ZERO),
        (Some(own), Some(place)) if (own.coordinates, own.system) == (place.coordinates, place.system) => {
            let to_first = place.from_sample.inverse() * own.from_sample;
            let corner = to_first.translation.round();
            if !to_first.matrix2.abs_diff_eq(default(), MISALIGNMENT / f64::from(sheet.size.max_element())) {
                return differs("cell sizes");
            }
            if !to_first.translation.abs_diff_eq(corner, MISALIGNMENT) || corner.abs().max_element() > 1e9 {
                return differs("grids, whose samples do not line up; `gdalwarp -of COG *.tif out.tif` joins them");
            }
            Ok(corner.as_i64vec2())
        }
        (None, None) if sheet.size != first.size => differs("sizes"),
        (None, None) => {
            let index = index_in_name(&sheet.name);
            let index = index
                .ok_or_else(|| refuse(format!("{} has no coordinates, and no name like `name_x0_y0`", sheet.name)))?;
            // Tools give sheets an odd side when they share their edges.
            Ok(index * (sheet.size - sheet.size % 2).as_i64vec2())
        }
        _ => differs("projections"),
    }
}

/// The column and row in a name like `name_x3_y07.png`.
fn index_in_name(name: &str) -> Option<I64Vec2> {
    let name = name.to_ascii_lowercase();
    let number = |axis: char| {
        let mut words = name.rsplit(|letter: char| !letter.is_ascii_alphanumeric());
        words.find_map(|word| word.strip_prefix(axis)?.parse::<u16>().ok()).map(i64::from)
    };
    Some(I64Vec2::new(number('x')?, number('y')?))
}

impl Sheets {
    fn decoded(
        &self,
        index: usize,
        decode: &dyn Fn() -> Result<Heightmap, HeightmapError>,
    ) -> Result<Heightmap, HeightmapError> {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        let known = decoded.iter().position(|(known, _)| *known == index).and_then(|place| decoded.remove(place));
        let map = known.map_or_else(decode, |(_, map)| Ok(map))?;
        let room = MAX_DECODED_SAMPLES / map.size().element_product();
        while decoded.len() as u32 >= room.max(1) {
            decoded.pop_front();
        }
        decoded.push_back((index, map.clone()));
        Ok(map)
    }
}

impl TileSource for Sheets {
    async fn tile(&self, id: TileId) -> Result<Vec<f32>, TileError> {
        let side = self.layout.tile_side as usize;
        // The map's sample that is nearest to the middle of each of the tile's.
        let [columns, rows] = [0, 1].map(|axis| {
            let middle = |sample: u32| ((sample << id.level) + (1 << id.level >> 1)).min(self.layout.size[axis] - 1);
            (id.index[axis] * side as u32..).take(side).map(middle).collect::<Vec<_>>()
        });
        let mut heights = vec![if self.sheets[0].1.is_hgt() { 0.0 } else { f32::NAN }; side * side];
        let mut is_written = vec![false; side * side];
        for (index, (corner, sheet)) in self.sheets.iter().enumerate() {
            let within = |samples: &[u32], axis: usize| {
                let start = samples.partition_point(|&sample| sample < corner[axis]);
                let own = samples[start..].iter().map(|sample| sample - corner[axis]);
                (start, own.take_while(|&sample| sample < sheet.size[axis]).collect::<Vec<_>>())
            };
            let ((west, columns), (north, rows)) = (within(&columns, 0), within(&rows, 1));
            if columns.is_empty() || rows.is_empty() {
                continue;
            }
            let part =
                match sheet.read((&columns, &rows), id.level, &self.settings, |decode| self.decoded(index, decode)) {
                    Ok(part) => part,
                    Err(cause) if self.sheets.len() == 1 => return Err(TileError::Damaged(cause.to_string())),
                    // The other sheets in the tile are still good.
                    Err(cause) => {
                        if self.reported.lock().unwrap_or_else(PoisonError::into_inner).insert(index) {
                            error!("the sheet {} is left out where it cannot be read: {cause}", sheet.name);
                        }
                        vec![f32::NAN; columns.len() * rows.len()]
                    }
                };
            for (at, height) in part.into_iter().enumerate() {
                let at = (north + at / columns.len()) * side + west + at % columns.len();
                if !std::mem::replace(&mut is_written[at], true) || !height.is_nan() {
                    heights[at] = height;
                }
            }
        }
        Ok(heights)
    }

    fn name_of(&self, id: TileId) -> String {
        let IRect { min, max } = self.layout.samples(id);
        format!("of level {} from {min} to {max} in {}", id.level, self.sheets[0].1.name)
    }
}
