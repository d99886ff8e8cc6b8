//! Reads version 1 of the edits file.

use std::{io::Read, sync::Arc};

use bevy::{math::DAffine2, prelude::*};
use serde::Deserialize;

use super::{ChunkReader, Saved, damaged, read_frame};
use crate::terrain::{
    edit::EditError,
    field::{
        EditFrame, Field, Paint, Sheet,
        edits::{CHUNK_SAMPLES, MAX_CHUNKS, plane},
    },
    space::Grid,
};

#[derive(Deserialize)]
struct FileHeader {
    grid: Grid,
    chunks: u32,
}

#[derive(Deserialize)]
struct Record {
    position: [i32; 2],
    edits: Vec<Edit>,
}

#[derive(Deserialize, Clone, Copy)]
struct Edit {
    rise: f32,
    paint: [u8; 8],
    hole: bool,
}

pub(super) fn decode(stream: &mut impl Read) -> Result<Saved, EditError> {
    let FileHeader { grid, chunks: count } = read_frame(stream)?;
    if count as usize > MAX_CHUNKS {
        return Err(EditError::TooManyEdits);
    }
    let mut chunks = ChunkReader::default();
    for _ in 0..count {
        let Record { position, edits } = read_frame(stream)?;
        let edits: [Edit; CHUNK_SAMPLES] = edits.try_into().map_err(|_| damaged("a block has the wrong length"))?;
        let chunk = chunks.at(position)?;
        chunk.rises = plane(edits.map(|edit| edit.rise));
        chunk.paint = plane(edits.map(|edit| paint_of(edit.paint)));
        chunk.holes = plane(edits.map(|edit| edit.hole));
    }
    let sheet = Sheet { frame: EditFrame { grid, map: None }, store: Arc::new(chunks.finish()?) };
    Ok(Saved { sheet, probes: Vec::new(), is_version_1: true })
}

fn paint_of(weights: [u8; 8]) -> Paint {
    let mut paint = Paint::default();
    for (layer, weight) in weights.into_iter().enumerate() {
        paint.set_weight(layer, 257 * u16::from(weight));
    }
    paint
}

/// The file does not say what it was made on. A heightmap of its size is taken to be that, with the
/// samples in the order of the file, whatever has since been learnt of their size and direction.
pub(super) fn place_on_map(grid: &Grid, field: &Field) -> Option<(UVec2, DAffine2)> {
    let (stored, (size, _)) = field.source.stored().zip(field.frame.map)?;
    (Some(stored.size.as_ivec2() - 1) == grid.cells).then_some((size, stored.sample_from_stored))
}
