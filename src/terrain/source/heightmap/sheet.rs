//! One file of a map that is streamed, read a few samples at a time.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use bevy::prelude::*;

use super::{
    Heightmap, HeightmapError, HeightmapSettings, MapPlace, Voids,
    format::Format,
    raw::{HGT_VOID, Packing, hgt_place, hgt_side},
    refuse,
    tiff::TiffWindows,
};

pub(in crate::terrain::source) fn is_heightmap_name(name: &str) -> bool {
    Format::of(name).is_ok()
}

pub(in crate::terrain::source) struct Sheet {
    pub name: String,
    pub size: UVec2,
    pub place: Option<MapPlace>,
    /// For one that has no place.
    pub cell_size: Vec2,
    path: PathBuf,
    reader: Reader,
}

enum Reader {
    Tiff(Box<TiffWindows>),
    Hgt,
    /// Any other format can only be decoded whole.
    Whole,
}

impl Sheet {
    /// One that can only be decoded whole is taken to have the size of a `sibling`, if it has one.
    pub fn open(path: &Path, settings: &HeightmapSettings, sibling: Option<&Self>) -> Result<Self, HeightmapError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let sheet = |size: UVec2, place, reader| Self {
            name: name.clone(),
            size,
            place,
            cell_size: Vec2::ONE,
            path: path.into(),
            reader,
        };
        let sibling = sibling.filter(|sibling| matches!(sibling.reader, Reader::Whole));
        Ok(match (Format::of(&name)?, sibling) {
            (Format::Tiff, _) => {
                let tiff = TiffWindows::open(path)?;
                sheet(tiff.size(), tiff.place(), Reader::Tiff(Box::new(tiff)))
            }
            (Format::Hgt(Packing::None), _) => {
                let side = hgt_side(fs::metadata(path).map_err(refuse)?.len())?;
                sheet(UVec2::splat(side), hgt_place(&name, side), Reader::Hgt)
            }
            (Format::Hgt(_), Some(sibling)) => sheet(sibling.size, hgt_place(&name, sibling.size.x), Reader::Whole),
            (_, Some(sibling)) if sibling.place.is_none() => {
                Self { cell_size: sibling.cell_size, ..sheet(sibling.size, None, Reader::Whole) }
            }
            _ => {
                let map = Heightmap::open(path, settings)?;
                Self { cell_size: map.cell_size, ..sheet(map.size, map.place, Reader::Whole) }
            }
        })
    }

    /// SRTM has no sheets where there is only sea.
    pub fn is_hgt(&self) -> bool {
        matches!(Format::of(&self.name), Ok(Format::Hgt(_)))
    }

    /// See [`TiffWindows::tiling`]. Nothing for another format.
    pub fn tiling(&self) -> Option<Result<(u32, u32), HeightmapError>> {
        if let Reader::Tiff(tiff) = &self.reader { Some(tiff.tiling()) } else { None }
    }

    /// The heights at these `columns` and `rows`, which rise in steps of 2^level. NaN for no data.
    ///
    /// `decoded` gives the whole of it, by the function that it is handed if need be.
    pub fn read(
        &self,
        (columns, rows): (&[u32], &[u32]),
        level: u32,
        settings: &HeightmapSettings,
        decoded: impl FnOnce(&dyn Fn() -> Result<Heightmap, HeightmapError>) -> Result<Heightmap, HeightmapError>,
    ) -> Result<Vec<f32>, HeightmapError> {
        match &self.reader {
            Reader::Tiff(tiff) => tiff.read(columns, rows, level),
            Reader::Hgt => self.read_hgt(columns, rows).map_err(refuse),
            Reader::Whole => {
                let map = decoded(&|| {
                    Heightmap::open(&self.path, &HeightmapSettings { voids: Voids::Holes, ..settings.clone() })
                })?;
                if map.size != self.size {
                    return Err(refuse(format!("it has {} samples, and the sheets beside it {}", map.size, self.size)));
                }
                Ok(rows
                    .iter()
                    .flat_map(|&row| columns.iter().map(move |&column| uvec2(column, row)))
                    .map(|at| map.height_or_void(at))
                    .collect())
            }
        }
    }

    fn read_hgt(&self, columns: &[u32], rows: &[u32]) -> std::io::Result<Vec<f32>> {
        let mut file = File::open(&self.path)?;
        let mut line = vec![[0; 2]; self.size.x as usize];
        let mut heights = Vec::new();
        for &row in rows {
            file.seek(SeekFrom::Start(2 * u64::from(row * self.size.x)))?;
            file.read_exact(line.as_flattened_mut())?;
            let metres = columns.iter().map(|&column| i16::from_be_bytes(line[column as usize]));
            heights.extend(metres.map(|metres| if metres == HGT_VOID { f32::NAN } else { metres.into() }));
        }
        Ok(heights)
    }
}
