//! The edits of a terrain, kept apart from its source in sparse chunks.

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};
use serde::{Deserialize, Serialize};

use crate::terrain::TerrainLayers;

pub(super) const CHUNK_SIDE: i32 = 32;
pub(super) const CHUNK_SAMPLES: usize = (CHUNK_SIDE * CHUNK_SIDE) as usize;
/// Every sample of a 4097² map, with room to spare.
pub(super) const MAX_CHUNKS: usize = 20_000;

/// The part of each layer that is painted on, in 255ths. The rules choose the rest.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::terrain) struct Paint([u8; TerrainLayers::MAX]);

impl Paint {
    /// Weights that add up to more than 1 are scaled down.
    pub fn from_weights(weights: [f32; TerrainLayers::MAX]) -> Self {
        let total = weights.iter().sum::<f32>().max(1.0);
        Self(weights.map(|weight| (weight / total * 255.0).round() as u8))
    }

    pub fn weights(self) -> [f32; TerrainLayers::MAX] {
        self.0.map(|weight| f32::from(weight) / 255.0)
    }

    /// This paint, with `below` showing wherever it leaves room.
    pub fn over(self, below: Self) -> Self {
        let (above, below) = (self.weights(), below.weights());
        let room = (1.0 - above.iter().sum::<f32>()).max(0.0);
        Self::from_weights(std::array::from_fn(|layer| above[layer] + room * below[layer]))
    }

    /// Four bits for each layer, the first layer lowest.
    pub fn packed(self) -> u32 {
        self.0.iter().rev().fold(0, |word, &weight| word << 4 | ((u32::from(weight) + 8) / 17))
    }
}

/// How one sample differs from the source.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::terrain) struct Edit {
    pub rise: f32,
    pub paint: Paint,
    pub hole: bool,
}

pub(super) type Chunk = [Edit; CHUNK_SAMPLES];

/// Chunks are shared, so a snapshot for a baking task copies none of them.
#[derive(Clone, Default)]
pub(in crate::terrain) struct EditStore {
    pub(super) chunks: HashMap<IVec2, Arc<Chunk>>,
    /// No rise lies outside this range.
    rise_range: Vec2,
}

fn address(sample: IVec2) -> (IVec2, usize) {
    let within = sample & (CHUNK_SIDE - 1);
    (sample >> CHUNK_SIDE.ilog2(), (within.y * CHUNK_SIDE + within.x) as usize)
}

impl EditStore {
    pub fn get(&self, sample: IVec2) -> Edit {
        let (chunk, index) = address(sample);
        self.chunks.get(&chunk).map_or_else(Edit::default, |chunk| chunk[index])
    }

    /// Returns what was there.
    pub(super) fn replace(&mut self, sample: IVec2, edit: Edit) -> Edit {
        let old = self.get(sample);
        if old != edit {
            let (chunk, index) = address(sample);
            let chunk = self.chunks.entry(chunk).or_insert_with(|| Arc::new([Edit::default(); CHUNK_SAMPLES]));
            Arc::make_mut(chunk)[index] = edit;
            self.include(edit.rise);
        }
        old
    }

    pub(super) fn insert_chunk(&mut self, at: IVec2, chunk: Chunk) {
        chunk.iter().for_each(|edit| self.include(edit.rise));
        self.chunks.insert(at, Arc::new(chunk));
    }

    fn include(&mut self, rise: f32) {
        self.rise_range = vec2(self.rise_range.x.min(rise), self.rise_range.y.max(rise));
    }

    pub fn rise_range(&self) -> Vec2 {
        self.rise_range
    }

    /// The chunks that hold `samples`.
    pub(super) fn chunks_of(samples: IRect) -> impl Iterator<Item = IVec2> {
        crate::terrain::grid::samples_of(IRect { min: address(samples.min).0, max: address(samples.max).0 })
    }

    /// Drops the chunks of `samples` that no longer differ from the source.
    pub(super) fn prune(&mut self, samples: IRect) {
        for at in Self::chunks_of(samples) {
            if self.chunks.get(&at).is_some_and(|chunk| chunk.iter().all(|edit| *edit == Edit::default())) {
                self.chunks.remove(&at);
            }
        }
    }

    /// A rectangle that holds every edited sample.
    pub(super) fn extent(&self) -> Option<IRect> {
        let samples = |at: &IVec2| IRect { min: at * CHUNK_SIDE, max: (at + 1) * CHUNK_SIDE - 1 };
        self.chunks.keys().map(samples).reduce(|all, chunk| all.union(chunk))
    }
}
