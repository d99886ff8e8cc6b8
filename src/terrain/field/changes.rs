//! Which samples have changed, and in what way.

use std::{collections::VecDeque, ops::BitOr};

use bevy::prelude::*;

/// Some of the three things that a terrain's samples hold. Join them with `|`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn redraw_map(mut changes: MessageReader<TerrainChanged>) {
///     for change in changes.read().filter(|change| change.channels.heights || change.channels.paint) {
///         info!("the ground within {:?} looks different", change.rect);
///     }
/// }
/// ```
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct TerrainChannels {
    /// How high the ground is.
    pub heights: bool,
    /// Which layers are painted on it, and its tint.
    pub paint: bool,
    /// Where it is missing.
    pub holes: bool,
}

impl TerrainChannels {
    /// Nothing.
    pub const NONE: Self = Self { heights: false, paint: false, holes: false };
    /// Heights alone.
    pub const HEIGHTS: Self = Self { heights: true, ..Self::NONE };
    /// Paint alone.
    pub const PAINT: Self = Self { paint: true, ..Self::NONE };
    /// Holes alone.
    pub const HOLES: Self = Self { holes: true, ..Self::NONE };
    /// Everything.
    pub const ALL: Self = Self { heights: true, paint: true, holes: true };

    /// Whether triangles and colliders depend on any of them.
    pub(crate) fn shape(self) -> bool {
        self.heights || self.holes
    }
}

impl BitOr for TerrainChannels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { heights: self.heights | other.heights, paint: self.paint | other.paint, holes: self.holes | other.holes }
    }
}

/// Some ground has changed, whatever the cause: an edit, a modifier, a splat map, a new source or a
/// file that has loaded.
///
/// A frame's changes are merged where they overlap, and sent in
/// [`TerrainStage::Field`](crate::terrain::TerrainStage::Field). Queries have the new ground by
/// then; the picture and the colliders follow.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn redraw_map(mut changes: MessageReader<TerrainChanged>) {
///     for change in changes.read().filter(|change| change.channels.heights || change.channels.paint) {
///         info!("the ground within {:?} looks different", change.rect);
///     }
/// }
/// ```
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TerrainChanged {
    /// The terrain's entity.
    pub terrain: Entity,
    /// World x and z of the ground that may have changed.
    pub rect: Rect,
    /// What may have changed there.
    pub channels: TerrainChannels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Change {
    pub samples: IRect,
    pub channels: TerrainChannels,
}

impl Change {
    fn area(self) -> f64 {
        (self.samples.size() + 1).as_dvec2().element_product()
    }

    fn union(self, other: Self) -> Self {
        Self { samples: self.samples.union(other.samples), channels: self.channels | other.channels }
    }

    /// How many more samples the two cover as one rectangle than apart.
    fn waste(self, other: Self) -> f64 {
        self.union(other).area() - self.area() - other.area()
    }
}

/// Changes, merged wherever that covers no more ground.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dirty(Vec<Change>);

impl Dirty {
    /// Past this many, the nearest are merged whatever lies between them.
    const MAX_RECTANGLES: usize = 256;

    pub fn add(&mut self, mut change: Change) {
        loop {
            // Paint is kept apart, so that it never rebuilds geometry.
            let alike =
                self.0.iter().enumerate().filter(|(_, other)| other.channels.shape() == change.channels.shape());
            let wastes = alike.map(|(index, &other)| (index, change.waste(other)));
            match wastes.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((index, waste)) if waste <= 0.0 || self.0.len() >= Self::MAX_RECTANGLES => {
                    change = change.union(self.0.swap_remove(index));
                }
                _ => return self.0.push(change),
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Change> + Clone {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Extend<Change> for Dirty {
    fn extend<I: IntoIterator<Item = Change>>(&mut self, changes: I) {
        changes.into_iter().for_each(|change| self.add(change));
    }
}

/// Every change so far. Each reader keeps the revision that it has seen, so none is missed, whatever
/// schedule made it and however seldom the reader runs.
#[derive(Default)]
pub(super) struct ChangeLog {
    /// Each with the revision that it led to.
    entries: VecDeque<(u64, Change)>,
}

impl ChangeLog {
    /// Past this many, the oldest are merged.
    const MAX_ENTRIES: usize = 4096;

    pub fn revision(&self) -> u64 {
        self.entries.back().map_or(0, |(revision, _)| *revision)
    }

    pub fn push(&mut self, change: Change) {
        self.entries.push_back((self.revision() + 1, change));
        if self.entries.len() > Self::MAX_ENTRIES
            && let Some((_, oldest)) = self.entries.pop_front()
        {
            self.entries[0].1 = self.entries[0].1.union(oldest);
        }
    }

    pub fn since(&self, revision: u64) -> impl Iterator<Item = Change> {
        let first = self.entries.partition_point(|(made, _)| *made <= revision);
        self.entries.range(first..).map(|(_, change)| *change)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(x: i32, channels: TerrainChannels) -> Change {
        Change { samples: IRect::new(x, 0, x + 9, 9), channels }
    }

    #[test]
    fn overlapping_changes_merge_but_not_far_ones_nor_paint_with_heights() {
        let mut dirty = Dirty::default();
        dirty.extend([0, 800, 15, 8].map(|x| square(x, TerrainChannels::HEIGHTS)));
        dirty.add(square(3, TerrainChannels::PAINT));
        let mut found: Vec<_> =
            dirty.iter().map(|change| (change.samples.min.x, change.samples.max.x, change.channels.paint)).collect();
        found.sort_unstable();
        assert_eq!(found, [(0, 24, false), (3, 12, true), (800, 809, false)]);
    }

    #[test]
    fn a_reader_that_is_far_behind_misses_nothing() {
        let mut log = ChangeLog::default();
        (0..10_000).for_each(|index| log.push(square(20 * index, TerrainChannels::HEIGHTS)));
        let mut dirty = Dirty::default();
        dirty.extend(log.since(1));
        assert!(dirty.iter().count() <= Dirty::MAX_RECTANGLES);
        assert!((1..10_000).all(|index| dirty.iter().any(|change| change.samples.contains(ivec2(20 * index, 0)))));
        assert_eq!(log.since(9_999).collect::<Vec<_>>(), [square(20 * 9_999, TerrainChannels::HEIGHTS)]);
    }
}
