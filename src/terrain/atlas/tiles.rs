//! Which tiles are in the atlas, and the tasks that bake the others.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    tasks::{AsyncComputeTaskPool, Task, futures::check_ready},
};

use super::{
    atlas::Slot,
    bake::{Baked, WHOLE_TILE, bake, region_touched},
};
use crate::terrain::{field::Field, lod::Node, render::Upload};

/// Tasks cannot be reordered once started, so a short queue keeps urgent tiles from waiting.
const MAX_TASKS: usize = 192;

struct Tile {
    slot: Slot,
    heights: Vec2,
    last_wanted: u64,
}

struct Baking {
    task: Task<Baked>,
    /// Texels edited since the task took its snapshot.
    stale: Option<IRect>,
}

/// Unwanted tiles stay until their slot is needed, so a camera that turns back bakes nothing.
pub(super) struct Tiles {
    resident: HashMap<Node, Tile>,
    baking: HashMap<Node, Baking>,
    free_slots: Vec<Slot>,
    round: u64,
    /// Waiting to be sent to the GPU.
    pub uploads: Vec<Upload>,
}

impl Tiles {
    pub fn new(free_slots: Vec<Slot>) -> Self {
        Self { resident: default(), baking: default(), free_slots, round: 0, uploads: default() }
    }

    pub fn slot(&self, node: Node) -> Option<Slot> {
        self.resident.get(&node).map(|tile| tile.slot)
    }

    pub fn heights(&self, node: Node) -> Option<Vec2> {
        self.resident.get(&node).map(|tile| tile.heights)
    }

    /// Starts baking what is `wanted`, in that order, and gives up on the rest.
    /// Returns how many tiles are missing.
    pub fn request(&mut self, field: &Field, wanted: &[Node]) -> usize {
        self.round += 1;
        let mut missing = Vec::new();
        for &node in wanted {
            match self.resident.get_mut(&node) {
                Some(tile) => tile.last_wanted = self.round,
                None => missing.push(node),
            }
        }
        let still_wanted: HashSet<_> = missing.iter().collect();
        self.baking.retain(|node, _| still_wanted.contains(node));
        for &node in &missing {
            if self.baking.len() < MAX_TASKS && !self.baking.contains_key(&node) {
                let field = field.clone();
                let task = AsyncComputeTaskPool::get().spawn(async move {
                    // The material needs the range, and the main thread must not wait for the survey.
                    field.typical_range();
                    bake(&field, node, WHOLE_TILE)
                });
                self.baking.insert(node, Baking { task, stale: None });
            }
        }
        missing.len()
    }

    /// Moves finished tiles into the atlas. Returns whether there were any.
    pub fn collect(&mut self, field: &Field) -> bool {
        let mut finished = Vec::new();
        self.baking.retain(|&node, baking| {
            let baked = check_ready(&mut baking.task);
            let unfinished = baked.is_none();
            finished.extend(baked.map(|baked| (node, baked, baking.stale)));
            unfinished
        });
        let any = !finished.is_empty();
        for (node, baked, stale) in finished {
            let Some(slot) = self.free_slots.pop().or_else(|| self.evict()) else { continue };
            self.resident.insert(node, Tile { slot, heights: baked.heights, last_wanted: self.round });
            self.store(node, baked);
            if let Some(region) = stale {
                self.store(node, bake(field, node, region));
            }
            self.write_record(node);
            self.write_record(node.parent());
        }
        any
    }

    /// How many texels [`Tiles::rebake`] would bake for these samples.
    pub fn texels_touched(&self, samples: IRect) -> usize {
        let regions = self.resident.keys().filter_map(|&node| region_touched(node, samples));
        regions.map(|region| (region.size() + 1).element_product() as usize).sum()
    }

    /// Brings edited samples up to date. Every level changes in one frame, or cracks would open.
    pub fn rebake(&mut self, field: &Field, mut samples: IRect) {
        // Texels beyond the far edges repeat the edge's samples.
        let last = field.grid.bounds().max;
        samples.max = IVec2::select(samples.max.cmpge(last), IVec2::splat(1 << 30), samples.max);
        for (&node, baking) in &mut self.baking {
            if let Some(region) = region_touched(node, samples) {
                baking.stale = Some(baking.stale.map_or(region, |stale| stale.union(region)));
            }
        }
        let touched = self.resident.keys().filter_map(|&node| Some((node, region_touched(node, samples)?)));
        for (node, region) in touched.collect::<Vec<_>>() {
            self.store(node, bake(field, node, region));
        }
    }

    fn store(&mut self, node: Node, baked: Baked) {
        let Some(tile) = self.resident.get_mut(&node) else { return };
        tile.heights = vec2(tile.heights.x.min(baked.heights.x), tile.heights.y.max(baked.heights.y));
        self.uploads.push(Upload {
            corner: tile.slot.corner() + baked.region.min.as_uvec2(),
            width: baked.region.width() as u32 + 1,
            texels: baked.texels,
        });
    }

    fn evict(&mut self) -> Option<Slot> {
        let unwanted = self.resident.iter().filter(|(_, tile)| tile.last_wanted < self.round);
        let (&node, _) = unwanted.min_by_key(|(node, tile)| (tile.last_wanted, node.level))?;
        let slot = self.resident.remove(&node)?.slot;
        self.write_record(node.parent());
        Some(slot)
    }

    fn write_record(&mut self, node: Node) {
        if let Some(slot) = self.slot(node) {
            self.uploads.push(slot.record(node, node.children().map(|child| self.slot(child))));
        }
    }
}
