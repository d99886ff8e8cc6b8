//! The edits of a terrain, kept apart from its source in sparse chunks.
//!
//! A stroke only says how to work its chunks out. A task then does so, unless a query needs one
//! first. So a stroke of any size takes no time, and still everything sees it at once.

use std::sync::{Arc, LazyLock, Weak};

use bevy::{platform::collections::HashMap, prelude::*};

use super::{Change, Paint, TerrainChannels};
use crate::terrain::space::{count_of, overlap, range_of, samples_of};

pub(crate) const CHUNK_LEVEL: u32 = 5;
pub(crate) const CHUNK_SIDE: i32 = 1 << CHUNK_LEVEL;
pub(crate) const CHUNK_SAMPLES: usize = (CHUNK_SIDE * CHUNK_SIDE) as usize;
/// Every sample of a 4097² map, with room to spare.
pub(crate) const MAX_CHUNKS: usize = 20_000;
/// A group has 16 x 16 chunks.
const GROUP_LEVEL: u32 = 4;

/// One value for each sample of a chunk, row by row. Nothing if they are all the default.
pub(crate) type Plane<T> = Option<Arc<[T; CHUNK_SAMPLES]>>;

pub(crate) fn plane<T: Default + PartialEq>(values: [T; CHUNK_SAMPLES]) -> Plane<T> {
    values.iter().any(|value| *value != T::default()).then(|| Arc::new(values))
}

pub(crate) fn values<T: Default + Copy>(plane: &Plane<T>) -> [T; CHUNK_SAMPLES] {
    plane.as_deref().copied().unwrap_or([T::default(); CHUNK_SAMPLES])
}

/// Where a sample lies in the planes of its chunk.
#[inline]
pub(crate) fn index_in_chunk(sample: IVec2) -> usize {
    ((sample.y & (CHUNK_SIDE - 1)) * CHUNK_SIDE + (sample.x & (CHUNK_SIDE - 1))) as usize
}

pub(crate) fn samples_of_chunk(chunk: IVec2) -> IRect {
    IRect { min: chunk * CHUNK_SIDE, max: (chunk + 1) * CHUNK_SIDE - 1 }
}

/// The chunks that hold `samples`.
pub(crate) fn chunks_of(samples: IRect) -> IRect {
    IRect { min: samples.min >> CHUNK_LEVEL, max: samples.max >> CHUNK_LEVEL }
}

/// How a square of samples differs from what lies under it.
#[derive(Clone, Default)]
pub(crate) struct Chunk {
    pub rises: Plane<f32>,
    pub paint: Plane<Paint>,
    pub holes: Plane<bool>,
    rise_range: Vec2,
}

impl Chunk {
    /// The lowest and highest rise, and 0.
    pub fn rise_range(&self) -> Vec2 {
        self.rise_range
    }

    /// The channels in which it differs from `other`.
    pub fn differences(&self, other: &Self) -> TerrainChannels {
        TerrainChannels {
            heights: self.rises != other.rises,
            paint: self.paint != other.paint,
            holes: self.holes != other.holes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.differences(&Self::default()) == TerrainChannels::NONE
    }
}

type Work = LazyLock<Chunk, Box<dyn FnOnce() -> Chunk + Send>>;

/// A chunk that is worked out by whichever thread needs it first. Clones share it.
#[derive(Clone)]
pub(crate) struct LazyChunk(Arc<Work>);

/// Tells a [`LazyChunk`] from every other, without keeping its samples.
#[derive(Clone)]
pub(crate) struct ChunkIdentity(Weak<Work>);

impl LazyChunk {
    pub fn new(work: impl FnOnce() -> Chunk + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(|| {
            let chunk = work();
            let rises = chunk.rises.iter().flat_map(|rises| rises.iter().copied());
            Chunk { rise_range: range_of(rises.chain([0.0])), ..chunk }
        }))))
    }

    #[inline]
    pub fn get(&self) -> &Chunk {
        &self.0
    }

    pub fn is_worked_out(&self) -> bool {
        LazyLock::get(&self.0).is_some()
    }

    pub fn identity(&self) -> ChunkIdentity {
        ChunkIdentity(Arc::downgrade(&self.0))
    }
}

impl PartialEq for ChunkIdentity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

type Group = [Option<LazyChunk>; 1 << (2 * GROUP_LEVEL)];

/// Chunks lie in shared groups, so a change after a snapshot copies only the groups that it touches.
#[derive(Clone, Default)]
pub(crate) struct EditStore {
    groups: HashMap<IVec2, Arc<Group>>,
    len: usize,
}

#[inline]
fn address(chunk: IVec2) -> (IVec2, usize) {
    const MASK: i32 = (1 << GROUP_LEVEL) - 1;
    (chunk >> GROUP_LEVEL, ((chunk.y & MASK) << GROUP_LEVEL | (chunk.x & MASK)) as usize)
}

impl EditStore {
    /// How many chunks it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The memory that it takes apart from its chunks.
    pub fn table_bytes(&self) -> usize {
        self.groups.len() * size_of::<Group>()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, chunk: IVec2) -> Option<&LazyChunk> {
        let (group, index) = address(chunk);
        self.groups.get(&group)?[index].as_ref()
    }

    /// Returns what was there.
    pub fn replace(&mut self, at: IVec2, chunk: Option<LazyChunk>) -> Option<LazyChunk> {
        let (key, index) = address(at);
        let group = Arc::make_mut(self.groups.entry(key).or_insert_with(|| Arc::new([const { None }; _])));
        self.len += usize::from(chunk.is_some());
        let old = std::mem::replace(&mut group[index], chunk);
        self.len -= usize::from(old.is_some());
        if group[index].is_none() && group.iter().all(Option::is_none) {
            self.groups.remove(&key);
        }
        old
    }

    /// The chunks that hold any of `samples`, in no order.
    pub fn within(&self, samples: IRect) -> Vec<(IVec2, &LazyChunk)> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let chunks = chunks_of(samples);
        let mut search = |key: IVec2| {
            let Some(group) = self.groups.get(&key) else { return };
            let held = IRect { min: key << GROUP_LEVEL, max: ((key + 1) << GROUP_LEVEL) - 1 };
            for at in overlap(chunks, held).into_iter().flat_map(samples_of) {
                found.extend(group[address(at).1].as_ref().map(|chunk| (at, chunk)));
            }
        };
        // Whichever are fewer: the groups that could hold them, or those that exist.
        let keys = IRect { min: chunks.min >> GROUP_LEVEL, max: chunks.max >> GROUP_LEVEL };
        if count_of(keys) < self.groups.len() {
            samples_of(keys).for_each(&mut search);
        } else {
            self.groups.keys().copied().for_each(&mut search);
        }
        found
    }

    /// Every chunk, in no order.
    pub fn all(&self) -> Vec<(IVec2, &LazyChunk)> {
        self.within(IRect { min: IVec2::MIN, max: IVec2::MAX })
    }

    /// A change for each chunk that either has, row by row, with the channels in which they differ there.
    pub fn differences(&self, other: &Self) -> Vec<Change> {
        let mut chunks: Vec<_> = self.all().into_iter().chain(other.all()).map(|(at, _)| at).collect();
        chunks.sort_unstable_by_key(|at| (at.y, at.x));
        chunks.dedup();
        let untouched = Chunk::default();
        let change = |at: IVec2| {
            let [first, second] = [self, other].map(|store| store.get(at).map_or(&untouched, LazyChunk::get));
            Change { samples: samples_of_chunk(at), channels: first.differences(second) }
        };
        chunks.into_iter().map(change).collect()
    }
}
