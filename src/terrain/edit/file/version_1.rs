//! Reads version 1 of the edits file.

use std::{io::Read, sync::Arc};

use bevy::prelude::*;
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

pub(super) fn decode(stream: &mut impl Read, field: Option<&Field>) -> Result<Saved, EditError> {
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
        chunk.paint = plane(edits.map(|edit| Paint(edit.paint.map(|weight| 257 * u16::from(weight)))));
        chunk.holes = plane(edits.map(|edit| edit.hole));
    }

    // It does not say what it was made on. A heightmap of its size is taken to be that, with the
    // samples in the order of the file, whatever has since been learnt of their size and direction.
    let on_map = field.and_then(|field| field.source.stored().zip(field.frame.map));
    let of_its_size = on_map.filter(|(stored, _)| Some(stored.size.as_ivec2() - 1) == grid.cells);
    let map = of_its_size.map(|(stored, (size, _))| (size, stored.sample_from_stored));
    Ok(Saved { sheet: Sheet { frame: EditFrame { grid, map }, store: Arc::new(chunks.finish()?) }, probes: Vec::new() })
}
