//! GDAL's masks, which are 0 where a map has no data.

use std::io::Read;

use bevy::prelude::*;
use tiff::{decoder::Decoder, tags::Tag};

use super::{
    Tiff,
    samples::{Bands, Pieces},
    unreadable,
};
use crate::terrain::source::heightmap::{HeightmapError, format::Contents, refuse};

/// TIFF 6.0's `NewSubfileType` for a mask of the full image.
const FULL_SIZE_MASK: u32 = 4;
/// More than a map has overviews, each with a mask of its own.
const MAX_IMAGES: usize = 64;

/// A mask among the file's later images, with a bit for each pixel. The `tiff` crate refuses to decode those.
pub(super) fn read_internal(tiff: &mut Tiff, size: UVec2, mut hide: impl FnMut(UVec2)) -> Result<(), HeightmapError> {
    let is_mask = |tiff: &mut Tiff| {
        tiff.get_tag_u32(Tag::NewSubfileType).ok() == Some(FULL_SIZE_MASK)
            && tiff.dimensions().ok() == Some(size.into())
    };
    // A damaged overview does no harm.
    let mut later =
        (0..MAX_IMAGES).map_while(|_| (tiff.more_images() && tiff.next_image().is_ok()).then(|| is_mask(tiff)));
    if !later.any(|is_mask| is_mask) {
        return Ok(());
    }
    let is_deflated = match tiff.get_tag_u32(Tag::Compression).unwrap_or(1) {
        1 => false,
        8 | 32946 => true,
        _ => return Err(refuse("its mask's compression is not read; `gdal_translate FILE out.tif` converts it")),
    };
    let pieces = Pieces::of(tiff)?;
    let damaged = |error| refuse(format!("its mask is truncated or damaged: {error}"));
    let mut row = vec![0; pieces.size.x.min(1 << 20).div_ceil(8) as usize];
    for (index, &offset) in (0..pieces.count).zip(&pieces.offsets) {
        tiff.goto_offset_u64(offset).map_err(damaged)?;
        let mut bits: Box<dyn Read> = match (pieces.is_missing(index), is_deflated) {
            (true, _) => Box::new(std::io::repeat(0)),
            (false, true) => Box::new(flate2::bufread::ZlibDecoder::new(tiff.inner())),
            (false, false) => Box::new(tiff.inner()),
        };
        let corner = pieces.corner(index);
        let within = pieces.size.min(size - corner);
        for y in 0..within.y {
            bits.read_exact(&mut row).map_err(damaged)?;
            let masked = (0..within.x).filter(|x| row[*x as usize / 8] & 0x80 >> (x % 8) == 0);
            masked.for_each(|x| hide(corner + uvec2(x, y)));
        }
    }
    Ok(())
}

/// A `.msk` file, with a byte for each pixel.
pub(super) fn read_external(
    file: &mut dyn Contents,
    size: UVec2,
    mut hide: impl FnMut(UVec2),
) -> Result<(), HeightmapError> {
    let blame = |error| refuse(format!("the .msk file beside it is refused: {error}"));
    let mut tiff = Decoder::new(file).map_err(unreadable).map_err(blame)?;
    if tiff.dimensions().ok() != Some(size.into()) {
        return Err(blame(refuse("it has another size")));
    }
    let hide_zeros = |at, values: &[f32], _| {
        if values[0] == 0.0 {
            hide(at);
        }
    };
    Bands::of(&mut tiff)
        .and_then(|bands| bands.read(tiff, size.element_product().into(), hide_zeros))
        .map(drop)
        .map_err(blame)
}
