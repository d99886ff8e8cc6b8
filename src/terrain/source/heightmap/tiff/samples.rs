//! A TIFF's pixels, strip by strip or tile by tile.

use bevy::prelude::*;
use tiff::{
    ColorType,
    decoder::{ChunkType, DecodingResult, Limits},
    tags::Tag,
};

use super::{CONVERT, Tiff, unreadable};
use crate::terrain::source::heightmap::{HeightmapError, refuse};

/// TIFF 6.0's `ExtraSamples`, for alpha with and without the colours multiplied by it.
const ALPHA_KINDS: [u16; 2] = [1, 2];
/// The most that LZW, Deflate and ZSTD make of a byte, with room to spare.
const MAX_EXPANSION: u64 = 50_000;

/// How a TIFF's pixels are made up.
pub(super) struct Bands {
    pub is_colour: bool,
    /// The largest value, if samples are u8 or u16.
    pub white: Option<f32>,
    /// The `tiff` crate inverts samples whose 0 is white, and GDAL does not.
    pub undoes_inversion: bool,
    has_alpha: bool,
    /// Whether each band has strips or tiles of its own.
    is_planar: bool,
}

/// Where each strip or tile lies.
pub(super) struct Pieces {
    pub size: UVec2,
    across: u32,
    /// In one band.
    pub count: u32,
    pub offsets: Vec<u64>,
    pub lengths: Vec<u64>,
}

impl Pieces {
    pub fn of(tiff: &mut Tiff) -> Result<Self, HeightmapError> {
        let image = UVec2::from(tiff.dimensions().map_err(unreadable)?);
        let size = UVec2::from(tiff.chunk_dimensions()).max(UVec2::ONE);
        let (offsets, lengths) = match tiff.get_chunk_type() {
            ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
            ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
        };
        let [offsets, lengths] = [offsets, lengths].map(|tag| tiff.get_tag_u64_vec(tag).map_err(unreadable));
        let across = image.x.div_ceil(size.x);
        Ok(Self { size, across, count: across * image.y.div_ceil(size.y), offsets: offsets?, lengths: lengths? })
    }

    pub fn corner(&self, index: u32) -> UVec2 {
        uvec2(index % self.across, index / self.across) * self.size
    }

    /// GDAL leaves out a piece that has no data.
    pub fn is_missing(&self, index: u32) -> bool {
        self.lengths.get(index as usize) == Some(&0)
    }
}

impl Bands {
    pub fn of(tiff: &mut Tiff) -> Result<Self, HeightmapError> {
        let mut numbers = |tag| tiff.find_tag_unsigned_vec::<u16>(tag).ok().flatten().unwrap_or_default();
        let has_alpha = numbers(Tag::ExtraSamples).first().is_some_and(|kind| ALPHA_KINDS.contains(kind));
        let is_unsigned = numbers(Tag::SampleFormat).first().is_none_or(|&format| format == 1);
        let is_planar = numbers(Tag::PlanarConfiguration) == [2];
        let undoes_inversion = numbers(Tag::PhotometricInterpretation) == [0];
        let (bits, is_colour, has_alpha) = match tiff.colortype().map_err(unreadable)? {
            ColorType::Gray(bits) => (bits, false, false),
            ColorType::Multiband { bit_depth, num_samples: 2 } if has_alpha => (bit_depth, false, true),
            ColorType::RGB(bits) => (bits, true, false),
            ColorType::RGBA(bits) => (bits, true, true),
            other => {
                return Err(refuse(format!(
                    "it holds {other:?}, so its heights are ambiguous; {CONVERT}, taking the first band"
                )));
            }
        };
        if ![8, 16, 32, 64].contains(&bits) {
            return Err(refuse(format!("it has samples of {bits} bits, which are not read; {CONVERT}")));
        }
        let white = (is_unsigned && bits <= 16).then(|| ((1_u32 << bits) - 1) as f32);
        Ok(Self { is_colour, white, undoes_inversion, has_alpha, is_planar })
    }

    /// Calls `visit` with each pixel's place, its one or three values, and whether it is not transparent.
    pub fn read<'a>(
        &self,
        mut tiff: Tiff<'a>,
        length: u64,
        mut visit: impl FnMut(UVec2, &[f32], bool),
    ) -> Result<Tiff<'a>, HeightmapError> {
        let pieces = Pieces::of(&mut tiff)?;
        let colours = if self.is_colour { 3 } else { 1 };
        let bands = colours + usize::from(self.has_alpha);
        // Raised only now, so that a tag cannot claim this much.
        let mut limits = Limits::default();
        limits.decoding_buffer_size = length.saturating_mul(MAX_EXPANSION).min(u32::MAX.into()) as usize;
        limits.intermediate_buffer_size = length.min(u32::MAX.into()) as usize;
        let mut tiff = tiff.with_limits(limits);

        for index in (0..pieces.count).filter(|&index| !pieces.is_missing(index)) {
            let planes = (0..if self.is_planar { bands as u32 } else { 1 }).map(|plane| index + plane * pieces.count);
            let as_stored = |samples| widen(if self.undoes_inversion { invert(samples) } else { samples });
            let read =
                |piece| if pieces.is_missing(piece) { Ok(Vec::new()) } else { tiff.read_chunk(piece).map(as_stored) };
            let planes: Vec<_> = planes.map(read).collect::<Result<_, _>>().map_err(unreadable)?;
            let size = UVec2::from(tiff.chunk_data_dimensions(index));
            let stride = planes[0].len() / size.element_product().max(1) as usize;
            let (corner, mut pixel) = (pieces.corner(index), 0);
            let mut values = [0.0; 4];
            for y in 0..size.y {
                for x in 0..size.x {
                    for (band, value) in values[..bands].iter_mut().enumerate() {
                        let (plane, at) = if self.is_planar { (band, pixel) } else { (0, pixel * stride + band) };
                        *value = planes[plane].get(at).copied().unwrap_or(0.0);
                    }
                    visit(corner + uvec2(x, y), &values[..colours], !self.has_alpha || values[colours] != 0.0);
                    pixel += 1;
                }
            }
        }
        Ok(tiff)
    }
}

pub(super) fn invert(mut samples: DecodingResult) -> DecodingResult {
    match &mut samples {
        DecodingResult::U8(values) => values.iter_mut().for_each(|value| *value = !*value),
        DecodingResult::U16(values) => values.iter_mut().for_each(|value| *value = !*value),
        DecodingResult::U32(values) => values.iter_mut().for_each(|value| *value = !*value),
        DecodingResult::U64(values) => values.iter_mut().for_each(|value| *value = !*value),
        DecodingResult::F32(values) => values.iter_mut().for_each(|value| *value = 1.0 - *value),
        DecodingResult::F64(values) => values.iter_mut().for_each(|value| *value = 1.0 - *value),
        // The crate refuses the others.
        _ => {}
    }
    samples
}

pub(super) fn widen(samples: DecodingResult) -> Vec<f32> {
    macro_rules! cast {
        ($($kind:ident)*) => {
            match samples {
                $(DecodingResult::$kind(values) => values.into_iter().map(|value| value as f32).collect(),)*
                DecodingResult::F16(values) => values.into_iter().map(f32::from).collect(),
                DecodingResult::F32(values) => values,
            }
        };
    }
    cast!(U8 U16 U32 U64 I8 I16 I32 I64 F64)
}
