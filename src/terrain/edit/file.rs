//! The edits file. `docs/formats.md` describes it.

use std::io::{self, Read, Write};

use bevy::prelude::*;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use super::EditError;
use crate::terrain::{
    field::{
        Paint,
        edits::{CHUNK_SAMPLES, CHUNK_SIDE, Chunk, EditStore, LazyChunk, MAX_CHUNKS, plane, values},
    },
    space::{Grid, is_height},
};

const MAGIC: &[u8] = b"RELIEF-EDITS";
const VERSION: u8 = 1;
/// An [`Edit`] takes 13 bytes; the rest is for the chunk's position and length.
const MAX_RECORD_BYTES: usize = 13 * CHUNK_SAMPLES + 32;

#[derive(Serialize, Deserialize)]
struct FileHeader {
    grid: Grid,
    chunks: u32,
}

#[derive(Serialize, Deserialize)]
struct Record {
    position: [i32; 2],
    edits: Vec<Edit>,
}

/// How one sample differs from what lies under it.
#[derive(Serialize, Deserialize, Clone, Copy)]
struct Edit {
    rise: f32,
    paint: Paint,
    hole: bool,
}

fn edits_of(chunk: &Chunk) -> Vec<Edit> {
    let (rises, paint, holes) = (values(&chunk.rises), values(&chunk.paint), values(&chunk.holes));
    (0..CHUNK_SAMPLES).map(|index| Edit { rise: rises[index], paint: paint[index], hole: holes[index] }).collect()
}

fn chunk_of(edits: [Edit; CHUNK_SAMPLES]) -> LazyChunk {
    let mut chunk = Chunk::default();
    chunk.rises = plane(edits.map(|edit| edit.rise));
    chunk.paint = plane(edits.map(|edit| edit.paint));
    chunk.holes = plane(edits.map(|edit| edit.hole));
    LazyChunk::new(move || chunk)
}

pub(super) fn encode(grid: Grid, store: &EditStore) -> io::Result<Vec<u8>> {
    let mut chunks = store.all();
    chunks.retain(|(_, chunk)| !chunk.get().is_empty());
    chunks.sort_unstable_by_key(|(at, _)| (at.y, at.x));
    let mut stream = GzEncoder::new([MAGIC, &[VERSION]].concat(), Compression::default());
    write_frame(&mut stream, &FileHeader { grid, chunks: chunks.len() as u32 })?;
    for (at, chunk) in chunks {
        write_frame(&mut stream, &Record { position: at.to_array(), edits: edits_of(chunk.get()) })?;
    }
    stream.finish()
}

pub(super) fn decode(grid: Grid, bytes: &[u8]) -> Result<EditStore, EditError> {
    let damaged = |cause: &dyn ToString| EditError::Damaged(cause.to_string());
    let Some([version, packed @ ..]) = bytes.strip_prefix(MAGIC) else {
        return Err(damaged(&"it does not start as an edits file does"));
    };
    if *version != VERSION {
        return Err(EditError::UnknownVersion(*version));
    }
    let mut stream = GzDecoder::new(packed);
    let header: FileHeader = read_frame(&mut stream).map_err(|error| damaged(&error))?;
    if header.chunks as usize > MAX_CHUNKS {
        return Err(EditError::TooManyEdits);
    }

    let mut store = EditStore::default();
    for _ in 0..header.chunks {
        let Record { position, edits } = read_frame(&mut stream).map_err(|error| damaged(&error))?;
        let in_reach = position.iter().all(|index| index.unsigned_abs() <= (1 << 29) / CHUNK_SIDE as u32);
        let usable = in_reach && edits.iter().all(|edit| is_height(edit.rise));
        let chunk =
            edits.try_into().ok().filter(|_| usable).ok_or_else(|| damaged(&"a chunk holds impossible values"))?;
        store.replace(IVec2::from(position), Some(chunk_of(chunk)));
    }
    // Reading to the end is what checks the gzip checksum.
    if stream.read(&mut [0]).map_err(|error| damaged(&error))? != 0 {
        return Err(damaged(&"there is more after its last chunk"));
    }
    if header.grid != grid {
        return Err(EditError::OtherGrid { saved: header.grid.to_string(), terrain: grid.to_string() });
    }
    Ok(store)
}

/// A value in postcard's encoding, after its length in two bytes.
fn write_frame(stream: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    stream.write_all(&(bytes.len() as u16).to_le_bytes())?;
    stream.write_all(&bytes)
}

fn read_frame<T: for<'a> Deserialize<'a>>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from(u16::from_le_bytes(length)).min(MAX_RECORD_BYTES)];
    stream.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
