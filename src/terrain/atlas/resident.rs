//! The tiles that have a slot in the atlas, and the uploads that put them there.

use bevy::platform::collections::{HashMap, HashSet};

use super::{
    Slot, Upload,
    bake::{Rebaked, Tile},
};
use crate::terrain::lod::{Node, Relief};

struct Entry {
    slot: Slot,
    tile: Tile,
    last_wanted: u64,
}

/// Unwanted tiles stay until their slot is needed, so a camera that turns back bakes nothing.
pub(super) struct Resident {
    entries: HashMap<Node, Entry>,
    free_slots: Vec<Slot>,
    round: u64,
    /// Waiting to be sent to the GPU.
    pub uploads: Vec<Upload>,
    /// The tiles whose patches must be cut again.
    pub reshaped: HashSet<Node>,
}

impl Resident {
    pub fn new(free_slots: Vec<Slot>) -> Self {
        Self { entries: HashMap::new(), free_slots, round: 0, uploads: Vec::new(), reshaped: HashSet::new() }
    }

    pub fn slot(&self, node: Node) -> Option<Slot> {
        self.entries.get(&node).map(|entry| entry.slot)
    }

    pub fn relief(&self, node: Node) -> Option<&Relief> {
        self.entries.get(&node).map(|entry| &*entry.tile.relief)
    }

    pub fn tiles(&self) -> impl Iterator<Item = (Node, &Tile)> {
        self.entries.iter().map(|(&node, entry)| (node, &entry.tile))
    }

    /// Keeps these from being evicted, in place of those that were kept before. Returns the ones that are missing.
    pub fn want(&mut self, wanted: impl Iterator<Item = Node>) -> Vec<Node> {
        self.round += 1;
        let mut missing = Vec::new();
        for node in wanted {
            match self.entries.get_mut(&node) {
                Some(entry) => entry.last_wanted = self.round,
                None => missing.push(node),
            }
        }
        missing
    }

    /// Whether there is a free slot, if need be by evicting the tile that has been unwanted longest.
    pub fn make_room(&mut self) -> bool {
        if self.free_slots.is_empty() {
            let unwanted = self.entries.iter().filter(|(_, entry)| entry.last_wanted < self.round);
            if let Some((&node, _)) = unwanted.min_by_key(|(node, entry)| (entry.last_wanted, node.level)) {
                self.remove(node);
            }
        }
        !self.free_slots.is_empty()
    }

    /// Call [`Resident::make_room`] first.
    pub fn insert(&mut self, node: Node, tile: Tile) {
        let Some(slot) = self.free_slots.pop() else { return };
        self.uploads.push(slot.upload(&tile.texels, tile.texels.lattice.points));
        self.entries.insert(node, Entry { slot, tile, last_wanted: self.round });
        self.write_record(node);
        self.write_record(node.parent());
    }

    pub fn replace(&mut self, node: Node, rebaked: Rebaked) {
        let Some(entry) = self.entries.get_mut(&node) else { return };
        self.uploads.extend(rebaked.differences.iter().map(|&part| entry.slot.upload(&rebaked.tile.texels, part)));
        self.reshaped.extend(rebaked.reshaped.then_some(node));
        entry.tile = rebaked.tile;
    }

    /// Drops the `outdated` tiles that are not wanted, which saves baking them again.
    pub fn forget_unwanted(&mut self, outdated: impl Fn(Node) -> bool) {
        let unwanted = self.entries.iter().filter(|(_, entry)| entry.last_wanted < self.round);
        let forgotten: Vec<_> = unwanted.map(|(&node, _)| node).filter(|&node| outdated(node)).collect();
        forgotten.into_iter().for_each(|node| self.remove(node));
    }

    fn remove(&mut self, node: Node) {
        self.free_slots.extend(self.entries.remove(&node).map(|entry| entry.slot));
        self.write_record(node.parent());
    }

    fn write_record(&mut self, node: Node) {
        if let Some(slot) = self.slot(node) {
            self.uploads.push(slot.record(node, node.children().map(|child| self.slot(child))));
        }
    }
}
