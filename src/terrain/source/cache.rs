//! Remembers heights that are dear to work out, since a change bakes the same ground again and again.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bevy::{platform::collections::HashMap, prelude::*};

use crate::terrain::space::{Lattice, Raster, overlap, samples_of};

/// A block has 8 x 8 points: small, so that little is worked out beyond what was asked for.
const BLOCK_LEVEL: u32 = 3;
const BLOCK_SIDE: i32 = 1 << BLOCK_LEVEL;
/// Two full generations take 34 MiB. One holds the tiles of the default budget.
const BLOCKS_IN_A_GENERATION: usize = 56_000;

type Block = [f32; (BLOCK_SIDE * BLOCK_SIDE) as usize];
type Key = (u32, IVec2);

#[derive(Default)]
pub(super) struct HeightCache(Mutex<Generations>);

/// When the young generation is full, what nobody has asked for since the last time is forgotten.
#[derive(Default)]
struct Generations {
    young: HashMap<Key, Box<Block>>,
    old: HashMap<Key, Box<Block>>,
}

impl Generations {
    fn get(&mut self, key: Key) -> Option<Block> {
        if let Some(block) = self.old.remove(&key) {
            self.insert(key, block);
        }
        self.young.get(&key).map(|block| **block)
    }

    fn insert(&mut self, key: Key, block: Box<Block>) {
        if self.young.len() >= BLOCKS_IN_A_GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, block);
    }
}

impl HeightCache {
    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `height` is given a sample, and is called with no lock held.
    pub fn fill(&self, lattice: Lattice, height: impl Fn(IVec2) -> f32) -> Raster<f32> {
        let mut heights = Raster::filled(lattice, 0.0);
        let IRect { min, max } = lattice.points;
        for index in samples_of(IRect { min: min >> BLOCK_LEVEL, max: max >> BLOCK_LEVEL }) {
            let key = (lattice.level, index);
            let first = index << BLOCK_LEVEL;
            let known = self.lock().get(key);
            let block = known.unwrap_or_else(|| {
                let point = |at: usize| first + ivec2(at as i32 % BLOCK_SIDE, at as i32 / BLOCK_SIDE);
                let block: Block = std::array::from_fn(|at| height(point(at) << lattice.level));
                self.lock().insert(key, Box::new(block));
                block
            });
            let Some(shared) = overlap(lattice.points, IRect { min: first, max: first + BLOCK_SIDE - 1 }) else {
                continue;
            };
            heights.update(shared, |point, height| {
                *height = block[((point.y - first.y) * BLOCK_SIDE + point.x - first.x) as usize];
            });
        }
        heights
    }
}
