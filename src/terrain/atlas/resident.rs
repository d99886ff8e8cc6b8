//! The tiles that have a slot in the atlas, and the uploads that put them there.

use bevy::{
    math::IRect,
    platform::collections::{HashMap, HashSet},
};

use super::{
    Slot, Upload,
    bake::{Rebaked, Tile},
    layout::Layout,
};
use crate::terrain::lod::{Node, Relief};

struct Entry {
    slot: Slot,
    tile: Tile,
    last_wanted: u64,
}

/// Unwanted tiles stay until their slot is needed, so a camera that turns back bakes nothing.
pub(super) struct Resident {
    layout: Layout,
    entries: HashMap<Node, Entry>,
    free_slots: Vec<Slot>,
    round: u64,
    /// Waiting to be sent to the GPU.
    pub uploads: Vec<Upload>,
    /// The tiles whose patches must be cut again.
    pub reshaped: HashSet<Node>,
    /// Whether any tile has had extras, which only a wide atlas can show.
    pub has_extras: bool,
}

impl Resident {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            entries: HashMap::new(),
            free_slots: layout.tile_slots(),
            round: 0,
            uploads: Vec::new(),
            reshaped: HashSet::new(),
            has_extras: false,
        }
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
        let whole_extras = tile.extras.as_ref().map(|extras| extras.lattice.points);
        self.upload(slot, &tile, &[tile.texels.lattice.points], whole_extras.as_slice());
        self.entries.insert(node, Entry { slot, tile, last_wanted: self.round });
        self.write_record(node);
        self.write_record(node.parent());
    }

    pub fn replace(&mut self, node: Node, rebaked: Rebaked) {
        let Some(entry) = self.entries.get_mut(&node) else { return };
        let old = std::mem::replace(&mut entry.tile, rebaked.tile.clone());
        let slot = entry.slot;
        self.upload(slot, &rebaked.tile, &rebaked.differences, &rebaked.extra_differences);
        self.reshaped.extend(rebaked.reshaped.then_some(node));
        if old.extras.is_none() && rebaked.tile.extras.is_some() {
            self.write_record(node);
        }
    }

    fn upload(&mut self, slot: Slot, tile: &Tile, parts: &[IRect], parts_of_extras: &[IRect]) {
        self.uploads.extend(parts.iter().map(|&part| Upload::of_part(slot.corner(), &tile.texels, part)));
        self.has_extras |= tile.extras.is_some();
        if let Some((corner, extras)) = self.layout.extras_corner(slot).zip(tile.extras.as_ref()) {
            self.uploads.extend(parts_of_extras.iter().map(|&part| Upload::of_part(corner, extras, part)));
        }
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
        if let Some(Entry { slot, tile, .. }) = self.entries.get(&node) {
            let extras = self.layout.extras_corner(*slot).filter(|_| tile.extras.is_some());
            self.uploads.push(slot.record(node, node.children().map(|child| self.slot(child)), extras));
        }
    }
}
