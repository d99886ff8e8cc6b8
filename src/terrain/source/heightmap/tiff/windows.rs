//! Reads parts of a TIFF on disk, from the overview that suits them.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use bevy::prelude::*;
use tiff::{
    decoder::{ChunkType, Decoder},
    tags::Tag,
};

use super::{
    CONVERT, MAKE_TILES, Tiff, check_compression,
    geo_tags::GeoTags,
    samples::{Bands, Pieces, invert, widen},
    unreadable,
};
use crate::terrain::source::heightmap::{
    HeightmapError, MapPlace, format::Contents, refuse, sidecars::Sidecars, unscale,
};

/// TIFF 6.0's `NewSubfileType` has this bit for a mask.
const MASK: u32 = 4;
/// More than a map has overviews, each with a mask of its own.
const MAX_IMAGES: usize = 64;
/// The coarsest overview is read whole, and may have this many samples a side.
const MAX_COARSEST_SIDE: u32 = 2048;
/// A level that has no overview is read from one this many levels finer, at most.
const MAX_SKIPPED_LEVELS: u32 = 3;

pub(in crate::terrain::source::heightmap) struct TiffWindows {
    geo: GeoTags,
    undoes_inversion: bool,
    /// From the finest, which is the map itself.
    pictures: Vec<Picture>,
}

struct Picture {
    path: PathBuf,
    /// Among the file's images.
    index: usize,
    /// Its samples are 2^level of the map's apart.
    level: u32,
    size: UVec2,
    piece_size: UVec2,
    is_tiled: bool,
    missing_pieces: Vec<bool>,
    /// Opening reads a list of every piece, so a large picture stays open.
    decoder: Mutex<Option<Decoder<BufReader<File>>>>,
}

fn open(path: &Path) -> Result<BufReader<File>, HeightmapError> {
    File::open(path).map(BufReader::new).map_err(refuse)
}

impl Picture {
    /// Nothing for an image that is no overview of a map of this size, by a power of two.
    fn of(tiff: &mut Tiff, path: &Path, index: usize, map_size: UVec2) -> Result<Option<Self>, HeightmapError> {
        let size = UVec2::from(tiff.dimensions().map_err(unreadable)?);
        let level = (0..24_u32)
            .find(|&level| (map_size >> level).as_ivec2().chebyshev_distance(size.as_ivec2()) <= level.min(1));
        let is_mask = tiff.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & MASK != 0);
        let Some(level) = level.filter(|_| !is_mask) else { return Ok(None) };
        check_compression(tiff)?;
        let pieces = Pieces::of(tiff)?;
        Ok(Some(Self {
            path: path.into(),
            index,
            level,
            size,
            piece_size: pieces.size,
            is_tiled: tiff.get_chunk_type() == ChunkType::Tile,
            missing_pieces: pieces.lengths.iter().map(|&length| length == 0).collect(),
            decoder: default(),
        }))
    }

    /// Those of a file. One that is damaged ends the list, since the rest can be read from finer ones.
    fn all_in(path: &Path, map_size: UVec2) -> Result<Vec<Self>, HeightmapError> {
        let mut file = open(path)?;
        let mut tiff = Decoder::new(&mut file as &mut dyn Contents).map_err(unreadable)?;
        let mut pictures = Vec::from_iter(Self::of(&mut tiff, path, 0, map_size)?);
        for index in 1..MAX_IMAGES {
            if !tiff.more_images() || tiff.next_image().is_err() {
                break;
            }
            pictures.extend(Self::of(&mut tiff, path, index, map_size).ok().flatten());
        }
        Ok(pictures)
    }
}

impl TiffWindows {
    /// It reads only tags.
    pub fn open(path: &Path) -> Result<Self, HeightmapError> {
        let mut file = open(path)?;
        let mut tiff = Decoder::new(&mut file as &mut dyn Contents).map_err(unreadable)?;
        let size = UVec2::from(tiff.dimensions().map_err(unreadable)?);
        check_compression(&mut tiff)?;
        let geo = GeoTags::read(&mut tiff).with_sidecars(&Sidecars::beside(path))?;
        let bands = Bands::of(&mut tiff)?;
        if bands.is_colour {
            return Err(refuse(format!("it is in colour, and only one band of heights can be streamed; {CONVERT}")));
        }
        let axes = geo.map_from_pixel.map(|affine| affine.matrix2.to_cols_array());
        if axes.is_some_and(|[east, across, down, south]| !(east > 0.0 && south < 0.0 && across == 0.0 && down == 0.0))
        {
            return Err(refuse("its first row is not north; `gdalwarp -of COG FILE out.tif` turns it"));
        }
        let mut pictures = Picture::all_in(path, size)?;
        pictures.extend(Picture::all_in(&path.with_added_extension("ovr"), size).into_iter().flatten());
        pictures.sort_by_key(|picture| picture.level);
        if pictures.first().is_none_or(|first| first.level > 0) {
            return Err(refuse("its first image is a mask"));
        }
        Ok(Self { undoes_inversion: bands.undoes_inversion && geo.map_from_pixel.is_some(), geo, pictures })
    }

    pub fn size(&self) -> UVec2 {
        self.pictures[0].size
    }

    pub fn place(&self) -> Option<MapPlace> {
        self.geo.place()
    }

    /// For a map that is this file alone: the side of its tiles, and how many levels it has.
    pub fn tiling(&self) -> Result<(u32, u32), HeightmapError> {
        let (first, last) = (&self.pictures[0], &self.pictures[self.pictures.len() - 1]);
        let has_every_level =
            self.pictures.windows(2).all(|pair| pair[1].level - pair[0].level <= MAX_SKIPPED_LEVELS + 1);
        let is_streamable = first.is_tiled && has_every_level && last.size.max_element() <= MAX_COARSEST_SIDE;
        if !is_streamable && first.size.max_element() > MAX_COARSEST_SIDE {
            let UVec2 { x, y } = first.size;
            return Err(refuse(format!("its {x} x {y} samples can be streamed only once {MAKE_TILES}")));
        }
        let side = first.piece_size.x;
        Ok((if side.is_power_of_two() && (64..=1024).contains(&side) { side } else { 256 }, last.level + 1))
    }

    /// The heights around these `columns` and `rows` of the map, which rise in steps of 2^level. NaN for no data.
    pub fn read(&self, columns: &[u32], rows: &[u32], level: u32) -> Result<Vec<f32>, HeightmapError> {
        /// A picture with fewer pieces is opened for each read, so that a folder of sheets holds few files open.
        const PIECES_WORTH_KEEPING: usize = 4096;
        let picture = self.pictures.iter().rfind(|picture| picture.level <= level).unwrap_or(&self.pictures[0]);
        let mut kept = picture.decoder.lock().unwrap_or_else(PoisonError::into_inner);
        let mut tiff = match kept.take() {
            Some(tiff) => tiff,
            None => {
                let mut tiff = Decoder::new(open(&picture.path)?).map_err(unreadable)?;
                tiff.seek_to_image(picture.index).map(|()| tiff).map_err(unreadable)?
            }
        };
        let in_picture = |samples: &[u32], size: u32| -> Vec<_> {
            samples.iter().map(|sample| (sample >> picture.level).min(size - 1)).enumerate().collect()
        };
        let (across, down) = (in_picture(columns, picture.size.x), in_picture(rows, picture.size.y));
        let piece = picture.piece_size;

        let mut heights = vec![f32::NAN; columns.len() * rows.len()];
        for down in down.chunk_by(|a, b| a.1 / piece.y == b.1 / piece.y) {
            for across in across.chunk_by(|a, b| a.1 / piece.x == b.1 / piece.x) {
                let index = down[0].1 / piece.y * picture.size.x.div_ceil(piece.x) + across[0].1 / piece.x;
                if picture.missing_pieces.get(index as usize) != Some(&false) {
                    continue;
                }
                let samples = tiff.read_chunk(index).map_err(unreadable)?;
                let samples = widen(if self.undoes_inversion { invert(samples) } else { samples });
                let size = UVec2::from(tiff.chunk_data_dimensions(index));
                // An alpha band may lie between the heights.
                let stride = samples.len() / size.element_product().max(1) as usize;
                for &(row, y) in down {
                    for &(column, x) in across {
                        let sample = samples.get((y % piece.y * size.x + x % piece.x) as usize * stride).copied();
                        heights[row * columns.len() + column] =
                            sample.filter(|_| sample != self.geo.no_data).unwrap_or(f32::NAN);
                    }
                }
            }
        }
        let is_large = self.pictures[0].missing_pieces.len() >= PIECES_WORTH_KEEPING && self.pictures[0].is_tiled;
        *kept = is_large.then_some(tiff);
        unscale(&mut heights, self.geo.scale, self.geo.offset);
        Ok(heights)
    }
}
