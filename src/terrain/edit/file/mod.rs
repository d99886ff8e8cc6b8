//! The edits file. `docs/formats.md` describes it.

mod fingerprint;
mod version_1;

use std::{
    io::{self, BufRead, Read, Write},
    sync::Arc,
};

use bevy::{math::DAffine2, platform::collections::HashMap, prelude::*};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use super::EditError;
use crate::terrain::{
    components::TerrainLayers,
    field::{
        EditFrame, Field, Paint, Sheet,
        edits::{CHUNK_SAMPLES, CHUNK_SIDE, Chunk, EditStore, LazyChunk, MAX_CHUNKS, plane, values},
        layers_in,
    },
    space::{ENDLESS_REACH, Grid, is_height},
};
use fingerprint::Probe;

const MAGIC: [u8; 12] = *b"RELIEF-EDITS";
const VERSION: u8 = 2;
/// Edits that have moved to another grid may lie in four times the blocks that they were made in.
const MAX_SAVED_CHUNKS: usize = 4 * MAX_CHUNKS;

/// A later version adds its own at the end. Positions count blocks, and values run row by row.
#[derive(Serialize, Deserialize)]
enum Section {
    End,
    Frame { grid: Grid, map: Option<([u32; 2], [f64; 6])> },
    Fingerprint(Vec<Probe>),
    Rises { position: [i32; 2], values: Vec<f32> },
    Paint { position: [i32; 2], layer: u32, values: Vec<u16> },
    Holes { position: [i32; 2], values: Vec<bool> },
    Tint { position: [i32; 2], values: Vec<[u16; 4]> },
}

/// What a file holds.
pub(crate) struct Saved {
    /// To put them on a terrain, see [`Saved::for_field`].
    pub(super) sheet: Sheet,
    probes: Vec<Probe>,
    is_version_1: bool,
}

/// `field` is the terrain that the edits lie on. Without it, the file has no fingerprint.
pub(crate) fn encode(sheet: &Sheet, field: Option<&Field>) -> io::Result<Vec<u8>> {
    let mut chunks = sheet.store.all();
    chunks.retain(|(_, chunk)| !chunk.get().is_empty());
    chunks.sort_unstable_by_key(|(at, _)| (at.y, at.x));
    let mut stream = GzEncoder::new([&MAGIC[..], &[VERSION]].concat(), Compression::fast());
    let mut write = |section: Section| write_frame(&mut stream, &section);

    let EditFrame { grid, map } = sheet.frame;
    write(Section::Frame { grid, map: map.map(|(size, affine)| (size.into(), affine.to_cols_array())) })?;
    if let Some(field) = field {
        write(Section::Fingerprint(fingerprint::take(&sheet.frame, field, chunks.iter().map(|(at, _)| *at))))?;
    }
    for (at, chunk) in chunks {
        let (position, chunk) = (at.to_array(), chunk.get());
        if let Some(rises) = &chunk.rises {
            write(Section::Rises { position, values: rises.to_vec() })?;
        }
        if let Some(paint) = &chunk.paint {
            for layer in layers_in(paint.iter().fold(0, |all, paint| all | paint.layer_bits())) {
                let values = paint.iter().map(|paint| paint.weight(layer)).collect();
                write(Section::Paint { position, layer: layer as u32, values })?;
            }
            if paint.iter().any(|paint| paint.is_tinted()) {
                write(Section::Tint { position, values: paint.iter().map(|paint| paint.tint).collect() })?;
            }
        }
        if let Some(holes) = &chunk.holes {
            write(Section::Holes { position, values: holes.to_vec() })?;
        }
    }
    write(Section::End)?;
    stream.finish()
}

/// It reads no further than it takes to refuse a file.
pub(crate) fn decode(mut file: impl BufRead) -> Result<Saved, EditError> {
    let mut start = [0; MAGIC.len() + 1];
    let (Ok(()), [magic @ .., version]) = (file.read_exact(&mut start), start) else { return Err(damaged(NOT_EDITS)) };
    if magic != MAGIC {
        return Err(damaged(NOT_EDITS));
    }
    let mut stream = GzDecoder::new(file);
    let saved = match version {
        1 => version_1::decode(&mut stream)?,
        VERSION => read_sections(&mut stream)?,
        _ => return Err(EditError::UnknownVersion(version)),
    };
    // Reading to the end is what checks the gzip checksum.
    if stream.read(&mut [0]).map_err(damaged)? != 0 {
        return Err(damaged("there is more after its last block"));
    }
    let to_itself = saved.sheet.frame.to(&saved.sheet.frame);
    let has_cells = saved.sheet.frame.grid.cells.is_none_or(|cells| cells.min_element() > 0);
    if !(has_cells && is_invertible(to_itself)) {
        return Err(damaged("its grid is impossible"));
    }
    Ok(saved)
}

fn is_invertible(map: DAffine2) -> bool {
    map.is_finite() && map.inverse().is_finite()
}

const NOT_EDITS: &str = "it does not start as an edits file does";

fn read_sections(stream: &mut impl Read) -> Result<Saved, EditError> {
    let Section::Frame { grid, map } = read_frame(stream)? else {
        return Err(damaged("it does not start with its grid"));
    };
    let frame = EditFrame { grid, map: map.map(|(size, affine)| (size.into(), DAffine2::from_cols_array(&affine))) };
    let mut probes = Vec::new();
    let mut chunks = ChunkReader::default();
    // A file has each plane of each block once at most, which bounds the time that one can take.
    for _ in 0..(TerrainLayers::CAPACITY + 4) * MAX_SAVED_CHUNKS {
        match read_frame(stream)? {
            Section::End => {
                let sheet = Sheet { frame, store: Arc::new(chunks.finish()?) };
                return Ok(Saved { sheet, probes, is_version_1: false });
            }
            Section::Frame { .. } => return Err(damaged("it has two grids")),
            Section::Fingerprint(found) => probes = found,
            Section::Rises { position, values } => chunks.at(position)?.rises = plane(whole(values)?),
            Section::Holes { position, values } => chunks.at(position)?.holes = plane(whole(values)?),
            Section::Paint { layer, .. } if layer as usize >= TerrainLayers::CAPACITY => {
                return Err(damaged("it paints a layer past the last"));
            }
            Section::Paint { position, layer, values } => {
                repaint(chunks.at(position)?, values, |paint, weight| paint.set_weight(layer as usize, weight))?
            }
            Section::Tint { position, values } => {
                repaint(chunks.at(position)?, values, |paint, tint| paint.tint = tint)?
            }
        }
    }
    Err(EditError::TooManyEdits)
}

/// Changes the paint of each sample by its own value.
fn repaint<T>(chunk: &mut Chunk, own_values: Vec<T>, change: impl Fn(&mut Paint, T)) -> Result<(), EditError> {
    let mut paint = values(&chunk.paint);
    for (paint, value) in paint.iter_mut().zip(whole(own_values)?) {
        change(paint, value);
    }
    chunk.paint = plane(paint);
    Ok(())
}

impl Saved {
    /// The edits, as they are to lie on `field`.
    pub fn for_field(&self, field: &Field) -> Result<Sheet, EditError> {
        let mut sheet = self.sheet.clone();
        if self.is_version_1 {
            sheet.frame.map = version_1::place_on_map(&sheet.frame.grid, field);
        }
        is_invertible(sheet.frame.to(&field.frame)).then_some(sheet).ok_or_else(|| damaged("its grid is impossible"))
    }

    /// Warns if the ground under the edits is not what it was when they were saved.
    pub fn check_source(&self, terrain: Entity, field: &Field, name: &str) {
        if !fingerprint::matches(&self.probes, &self.sheet.frame, field) {
            warn!(
                "terrain {terrain}: {name} were made on other ground, such as another seed or file, so level places will be crooked"
            );
        }
    }
}

/// Gathers a file's chunks, and refuses impossible ones.
#[derive(Default)]
struct ChunkReader(HashMap<IVec2, Chunk>);

impl ChunkReader {
    fn at(&mut self, position: [i32; 2]) -> Result<&mut Chunk, EditError> {
        if position.iter().any(|index| index.unsigned_abs() > (ENDLESS_REACH / CHUNK_SIDE) as u32) {
            return Err(damaged("a block lies beyond any terrain"));
        }
        if self.0.len() >= MAX_SAVED_CHUNKS && !self.0.contains_key(&IVec2::from(position)) {
            return Err(EditError::TooManyEdits);
        }
        Ok(self.0.entry(position.into()).or_default())
    }

    fn finish(self) -> Result<EditStore, EditError> {
        let mut store = EditStore::default();
        for (at, chunk) in self.0 {
            if !chunk.rises.iter().flat_map(|rises| rises.iter()).all(|&rise| is_height(rise)) {
                return Err(damaged("a block holds impossible heights"));
            }
            store.replace(at, Some(LazyChunk::new(move || chunk)));
        }
        Ok(store)
    }
}

fn whole<T>(values: Vec<T>) -> Result<[T; CHUNK_SAMPLES], EditError> {
    values.try_into().map_err(|_| damaged("a block has the wrong length"))
}

fn damaged(cause: impl ToString) -> EditError {
    EditError::Damaged(cause.to_string())
}

/// A value in postcard's encoding, after its length in two bytes.
fn write_frame(stream: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    stream.write_all(&(bytes.len() as u16).to_le_bytes())?;
    stream.write_all(&bytes)
}

fn read_frame<T: for<'a> Deserialize<'a>>(stream: &mut impl Read) -> Result<T, EditError> {
    let mut length = [0; 2];
    stream.read_exact(&mut length).map_err(damaged)?;
    let mut bytes = vec![0; u16::from_le_bytes(length).into()];
    stream.read_exact(&mut bytes).map_err(damaged)?;
    postcard::from_bytes(&bytes).map_err(damaged)
}
