//! What has been felled, planted and painted by hand.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bevy::{
    math::{DVec2, I64Vec2},
    prelude::*,
};
use serde::{Deserialize, Serialize};

use super::{Point, Sprout};
use crate::{
    settings::within,
    terrain::{Area, samples_of},
};

/// Stands in for a kind's key, for the paint of grass.
pub(in crate::scatter) const GRASS_KEY: u32 = 0;

/// A block has 32 x 32 samples of paint, 2 units apart.
const BLOCK_LEVEL: u32 = 5;
const BLOCK_SAMPLES: usize = 1 << (2 * BLOCK_LEVEL);
const PAINT_SPACING: f64 = 2.0;
const BLOCK_SIDE: f64 = PAINT_SPACING * (1 << BLOCK_LEVEL) as f64;
const FULL_PAINT: f32 = i8::MAX as f32;

/// What a [`ScatterEditor`](crate::scatter::ScatterEditor) has changed on one terrain. The plugin adds it,
/// and levels hold it.
///
/// A clone is cheap, and inserting it again undoes all that came after. It is a `serde` type, for a saved game
/// or a player who joins late.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn regrow_all(mut edits: Single<&mut ScatterEdits>) {
///     **edits = ScatterEdits::default();
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[reflect(opaque, Component, Default, Clone, Serialize, Deserialize)]
#[serde(into = "SavedEdits", from = "SavedEdits")]
#[type_path = "bevy_relief::scatter"]
pub struct ScatterEdits {
    blocks: Arc<BTreeMap<Key, Arc<Block>>>,
}

/// A later layout will be another variant. Maps are lists of pairs, since JSON has only text for keys.
#[derive(Serialize, Deserialize)]
enum SavedEdits {
    Version1(Vec<SavedBlock>),
}

#[derive(Serialize, Deserialize)]
struct SavedBlock {
    key: Key,
    removed: BTreeSet<Point>,
    planted: Vec<(Point, Planted)>,
    #[serde(with = "serde_bytes")]
    paint: Vec<u8>,
}

impl From<ScatterEdits> for SavedEdits {
    fn from(edits: ScatterEdits) -> Self {
        let blocks = edits.blocks.iter().map(|(&key, block)| {
            let Block { removed, planted, paint } = Block::clone(block);
            SavedBlock { key, removed, planted: planted.into_iter().collect(), paint }
        });
        Self::Version1(blocks.collect())
    }
}

impl From<SavedEdits> for ScatterEdits {
    fn from(SavedEdits::Version1(blocks): SavedEdits) -> Self {
        let blocks = blocks.into_iter().map(|SavedBlock { key, removed, planted, paint }| {
            (key, Arc::new(Block { removed, planted: planted.into_iter().collect(), paint }))
        });
        Self { blocks: Arc::new(blocks.collect()) }
    }
}

/// A kind's key, and a block's row and column.
type Key = (u32, i32, i32);

#[derive(Clone, Debug, Default, PartialEq)]
struct Block {
    removed: BTreeSet<Point>,
    planted: BTreeMap<Point, Planted>,
    /// Signed bytes, row by row. Those that are missing at the end are 0.
    paint: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::scatter) struct Planted {
    pub rotation: Quat,
    pub scale: f32,
    pub model: u32,
}

impl Planted {
    /// A file may hold any numbers.
    pub(super) fn sprout(self, point: Point, height: f32, models: u32) -> Sprout {
        let is_unit = (self.rotation.length_squared() - 1.0).abs() < 1e-3;
        let rotation = if is_unit { self.rotation } else { Quat::IDENTITY };
        Sprout { point, height, rotation, scale: within(self.scale, 1e-4..=1e4), model: self.model % models }
    }
}

/// From -1 where a kind is erased, through 0 where its rules decide, to 1 where it has its full density.
#[derive(Clone, Copy)]
pub(in crate::scatter) struct Paint(f32);

impl Paint {
    /// `cover` is the part of the density that the rules give.
    #[inline]
    pub fn over(self, cover: f32) -> f32 {
        if self.0 < 0.0 { cover * (1.0 + self.0) } else { cover + self.0 * (1.0 - cover).max(0.0) }
    }
}

fn key_at(kind: u32, point: Point) -> Key {
    let block = (point.place() / BLOCK_SIDE).floor().as_ivec2();
    (kind, block.y, block.x)
}

/// A sample's block, and its index there.
fn locate(kind: u32, sample: I64Vec2) -> (Key, usize) {
    let block = sample >> BLOCK_LEVEL;
    let within = sample - (block << BLOCK_LEVEL);
    ((kind, block.y as i32, block.x as i32), (within.y << BLOCK_LEVEL | within.x) as usize)
}

impl ScatterEdits {
    /// Whether nothing has been changed.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    fn change<T>(&mut self, key: Key, change: impl FnOnce(&mut Block) -> T) -> T {
        let blocks = Arc::make_mut(&mut self.blocks);
        let block = Arc::make_mut(blocks.entry(key).or_default());
        let outcome = change(block);
        if *block == Block::default() {
            blocks.remove(&key);
        }
        outcome
    }

    pub(super) fn is_removed(&self, kind: u32, point: Point) -> bool {
        !self.is_empty() && self.blocks.get(&key_at(kind, point)).is_some_and(|block| block.removed.contains(&point))
    }

    pub(in crate::scatter) fn remove(&mut self, kind: u32, point: Point) {
        self.change(key_at(kind, point), |block| {
            block.planted.remove(&point);
            block.removed.insert(point);
        });
    }

    pub(in crate::scatter) fn restore(&mut self, kind: u32, point: Point) {
        self.change(key_at(kind, point), |block| block.removed.remove(&point));
    }

    pub(in crate::scatter) fn plant(&mut self, kind: u32, point: Point, planted: Planted) {
        self.change(key_at(kind, point), |block| block.planted.insert(point, planted));
    }

    /// Those from `min` up to, and without, `end`.
    pub(super) fn planted_within(&self, kind: u32, min: Point, end: Point) -> impl Iterator<Item = (Point, Planted)> {
        let blocks = self.blocks.range(key_at(kind, min)..=key_at(kind, end).max(key_at(kind, min)));
        let planted = blocks.flat_map(|(_, block)| block.planted.iter().map(|(&point, &planted)| (point, planted)));
        planted.filter(move |(point, _)| (min.x..end.x).contains(&point.x) && (min.z..end.z).contains(&point.z))
    }

    pub(in crate::scatter) fn paint_at(&self, kind: u32, place: DVec2) -> Paint {
        if self.is_empty() {
            return Paint(0.0);
        }
        let first = (place / PAINT_SPACING).floor();
        let sample = |x: i64, z: i64| {
            let (key, index) = locate(kind, first.as_i64vec2() + I64Vec2::new(x, z));
            let byte = self.blocks.get(&key).and_then(|block| block.paint.get(index));
            byte.map_or(0.0, |byte| f32::from(byte.cast_signed()))
        };
        let along = (place / PAINT_SPACING - first).as_vec2();
        let row = |z: i64| sample(0, z).lerp(sample(1, z), along.x);
        Paint((row(0).lerp(row(1), along.y) / FULL_PAINT).max(-1.0))
    }

    /// Moves the paint in `area` toward `goal`, from -1 to 1, by the part that `amount` gives for each place.
    pub(in crate::scatter) fn paint(&mut self, kind: u32, area: Area, goal: f32, amount: impl Fn(DVec2) -> f32) {
        for index in samples_of(area.squares(BLOCK_SIDE)) {
            self.change((kind, index.y, index.x), |block| {
                block.paint.resize(BLOCK_SAMPLES, 0);
                let last = (1 << BLOCK_LEVEL) - 1;
                for (sample, byte) in samples_of(IRect::new(0, 0, last, last)).zip(&mut block.paint) {
                    let place = index.as_dvec2() * BLOCK_SIDE + sample.as_dvec2() * PAINT_SPACING;
                    let old = f32::from(byte.cast_signed());
                    // Rounding away from where it was lets a weak stroke add up.
                    let step = (goal * FULL_PAINT - old) * amount(place);
                    *byte = ((old + step.abs().ceil().copysign(step)) as i8).cast_unsigned();
                }
                let used = block.paint.iter().rposition(|&byte| byte != 0);
                block.paint.truncate(used.map_or(0, |last| last + 1));
            });
        }
    }

    /// The areas in which they differ from `other`'s.
    pub(super) fn differences(&self, other: &Self) -> Vec<Area> {
        if Arc::ptr_eq(&self.blocks, &other.blocks) {
            return Vec::new();
        }
        let differs = |key: &&Key| match (self.blocks.get(*key), other.blocks.get(*key)) {
            (Some(own), Some(other)) => !Arc::ptr_eq(own, other) && own != other,
            _ => true,
        };
        let keys: BTreeSet<_> = self.blocks.keys().chain(other.blocks.keys()).filter(differs).collect();
        let area = |&(_, row, column): &Key| Area::square(ivec2(column, row), BLOCK_SIDE).inflate(PAINT_SPACING);
        keys.into_iter().map(area).collect()
    }
}
