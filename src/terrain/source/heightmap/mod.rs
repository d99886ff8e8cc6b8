//! The [`Heightmap`] asset and its file formats.

mod asc;
mod exr;
mod format;
mod geo;
mod loader;
mod pixels;
mod place;
pub(crate) mod png;
mod processed;
mod raw;
mod sending;
mod settings;
mod sheet;
mod sidecars;
mod tiff;
pub(super) mod voids;
mod webp;

pub(crate) use loader::HeightmapLoader;
pub use place::{LatLon, MapPlace};
pub(crate) use processed::ProcessedHeightmaps;
pub use settings::{ByteOrder, HeightmapSettings, RgbEncoding, Voids};
pub(super) use sheet::{Sheet, is_heightmap_name};
pub(crate) use sidecars::SidecarLoader;

use std::{
    fs,
    io::{BufReader, Cursor},
    ops::RangeInclusive,
    path::Path,
    sync::Arc,
};

use bevy::{
    math::{DAffine2, DMat2},
    prelude::*,
};

use super::Shape;
use crate::terrain::space::{is_height, range_of};
use sidecars::Sidecars;

/// A grid of heights, whose first row is north and first column west.
///
/// `assets.load` reads PNG, WebP, `.hgt`, `.r16`, `.raw`, `.r32`, GeoTIFF, `.asc` and EXR; see
/// [`HeightmapSettings`]. Clones share their samples.
#[derive(Asset, TypePath, Clone)]
pub struct Heightmap {
    size: UVec2,
    cell_size: Vec2,
    range: Vec2,
    samples: Arc<Samples>,
    stored: Stored,
    place: Option<MapPlace>,
}

/// How a map's samples lay in its file, which is how version 1 of the edits file counts them.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub size: UVec2,
    pub sample_from_stored: DAffine2,
}

impl Stored {
    fn upright(size: UVec2) -> Self {
        Self { size, sample_from_stored: DAffine2::IDENTITY }
    }
}

struct Samples {
    heights: Vec<f32>,
    /// Empty if there are none.
    holes: Vec<bool>,
}

/// Why heights could not be made into a [`Heightmap`].
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[error("{0}")]
pub struct HeightmapError(String);

pub(super) fn refuse(cause: impl ToString) -> HeightmapError {
    HeightmapError(cause.to_string())
}

impl Heightmap {
    /// The most samples along a side.
    pub const MAX_SIDE: u32 = 16385;

    /// A heightmap of `size` samples, given row by row, one unit apart. NaN marks a void, which
    /// is filled from its surroundings.
    pub fn new(size: UVec2, heights: Vec<f32>) -> Result<Self, HeightmapError> {
        Self::with_voids(size, heights, Voids::Fill)
    }

    /// Reads a file from any path, blocking until that is done.
    pub fn open(path: impl AsRef<Path>, settings: &HeightmapSettings) -> Result<Self, HeightmapError> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut file = BufReader::new(fs::File::open(path).map_err(refuse)?);
        format::decode(&name, &mut file, &Sidecars::beside(path), settings)
    }

    /// Reads a file's contents. Its `name` gives the format, and an `.hgt` file's latitude.
    pub fn from_bytes(name: &str, bytes: &[u8], settings: &HeightmapSettings) -> Result<Self, HeightmapError> {
        format::decode(name, &mut Cursor::new(bytes), &default(), settings)
    }

    fn with_voids(size: UVec2, mut heights: Vec<f32>, voids: Voids) -> Result<Self, HeightmapError> {
        let size = checked_size(size.x.into(), size.y.into())?;
        if heights.len() != size.element_product() as usize {
            return Err(refuse(format!("{} heights do not fill {} x {} samples", heights.len(), size.x, size.y)));
        }
        let mut holes = Vec::new();
        // A void is NaN, or a no-data value such as -3.4e38.
        if !heights.iter().copied().all(is_height) {
            if voids == Voids::Holes {
                holes = heights.iter().map(|&height| !is_height(height)).collect();
            }
            voids::fill(size, &mut heights)?;
        }
        let range = range_of(heights.iter().copied());
        Ok(Self {
            size,
            cell_size: Vec2::ONE,
            range,
            samples: Arc::new(Samples { heights, holes }),
            stored: Stored::upright(size),
            place: None,
        })
    }

    /// Sets the distance between samples along x and z.
    #[must_use]
    pub fn with_cell_size(mut self, cell_size: Vec2) -> Self {
        self.cell_size = cell_size;
        self
    }

    /// Columns and rows.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// The distance between samples along x and z.
    pub fn cell_size(&self) -> Vec2 {
        self.cell_size
    }

    /// Where on the Earth it lies, if its file says.
    pub fn place(&self) -> Option<MapPlace> {
        self.place
    }

    /// From the lowest sample to the highest.
    pub fn height_range(&self) -> RangeInclusive<f32> {
        self.range.x..=self.range.y
    }

    /// The height at a column and row, or nothing beyond the edge.
    pub fn height(&self, sample: UVec2) -> Option<f32> {
        self.index(sample).map(|index| self.samples.heights[index])
    }

    /// Whether a sample was a void that [`Voids::Holes`] left open.
    pub fn is_hole(&self, sample: UVec2) -> bool {
        self.index(sample).and_then(|index| self.samples.holes.get(index)) == Some(&true)
    }

    /// NaN in a hole, and beyond the edge.
    pub(super) fn height_or_void(&self, sample: UVec2) -> f32 {
        self.height(sample).filter(|_| !self.is_hole(sample)).unwrap_or(f32::NAN)
    }

    /// `holes` has a flag for each sample. Call it before the map is cloned.
    pub(crate) fn with_holes(mut self, holes: Vec<bool>) -> Self {
        if let Some(samples) = Arc::get_mut(&mut self.samples) {
            samples.holes = holes;
        }
        self
    }

    pub(crate) fn stored(&self) -> Stored {
        self.stored
    }

    pub(super) fn has_holes(&self) -> bool {
        !self.samples.holes.is_empty()
    }

    pub(super) fn row(&self, row: i32) -> &[f32] {
        &self.samples.heights[row as usize * self.size.x as usize..][..self.size.x as usize]
    }

    /// The sample nearest to a column and row.
    #[inline]
    pub(super) fn nearest(&self, column: i32, row: i32) -> Shape {
        let column = (column.max(0) as u32).min(self.size.x - 1);
        let row = (row.max(0) as u32).min(self.size.y - 1);
        let index = (row * self.size.x + column) as usize;
        let Samples { heights, holes } = &*self.samples;
        Shape { height: heights[index], hole: index < holes.len() && holes[index] }
    }

    fn index(&self, sample: UVec2) -> Option<usize> {
        sample.cmplt(self.size).all().then(|| (sample.y * self.size.x + sample.x) as usize)
    }

    /// The height between samples; `uv` runs from 0 to 1 across the map.
    pub(crate) fn bilinear(&self, uv: Vec2) -> f32 {
        let point = uv.clamp(Vec2::ZERO, Vec2::ONE) * (self.size - 1).as_vec2();
        let first = point.as_uvec2().min(self.size - 2);
        let place = point - first.as_vec2();
        let height = |x, z| self.height(first + uvec2(x, z)).unwrap_or_default();
        let row = |z| height(0, z).lerp(height(1, z), place.x);
        row(0).lerp(row(1), place.y)
    }
}

/// Two heightmaps are equal if they share their samples and cell size.
impl PartialEq for Heightmap {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.samples, &other.samples) && self.cell_size == other.cell_size
    }
}

impl std::fmt::Debug for Heightmap {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Heightmap")
            .field("size", &self.size)
            .field("cell_size", &self.cell_size)
            .finish_non_exhaustive()
    }
}

fn checked_size(width: u64, height: u64) -> Result<UVec2, HeightmapError> {
    let sides = 2..=u64::from(Heightmap::MAX_SIDE);
    if sides.contains(&width) && sides.contains(&height) {
        return Ok(uvec2(width as u32, height as u32));
    }
    Err(refuse(format!("it has {width} x {height} samples, and a side must have from 2 to {}", sides.end())))
}

/// What one format's reader found, before the settings are applied.
struct Decoded {
    size: UVec2,
    /// NaN for a void.
    values: Vec<f32>,
    meaning: Meaning,
    /// Metres east and south for each column, and for each row.
    steps: Option<DMat2>,
    place: Option<MapPlace>,
}

/// Makes stored values heights, as GDAL's scale and offset say.
fn unscale(values: &mut [f32], scale: f64, offset: f64) {
    if (scale, offset) != (1.0, 0.0) {
        let heights = values.iter_mut().filter(|value| is_height(**value));
        heights.for_each(|value| *value = (f64::from(*value) * scale + offset) as f32);
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    /// The values are heights.
    Heights,
    /// The values run from 0 to 1, over this range of heights if the file gives one.
    Fractions(Option<[f32; 2]>),
}
