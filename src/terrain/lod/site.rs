//! The part of the grid that has patches.

use bevy::{math::DVec2, platform::collections::HashSet, prelude::*};

use super::{Capacity, Demand, Node, PATCH_CELLS};
use crate::terrain::space::{Grid, samples_of};

const MAX_ROOTS_ACROSS: i32 = 8;
const MAX_LEVEL: u32 = 22;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Site {
    /// All of one level, which is at least 1.
    pub roots: HashSet<Node>,
    pub root_level: u32,
    /// The grid's last sample.
    last: IVec2,
}

fn side(level: u32) -> i32 {
    PATCH_CELLS << level
}

fn lowest_level(fits: impl Fn(u32) -> bool) -> u32 {
    (1..MAX_LEVEL).find(|&level| fits(level)).unwrap_or(MAX_LEVEL)
}

impl Site {
    /// `view_distance` is in the terrain's units, and matters only on an endless grid.
    pub fn new(grid: &Grid, view_distance: f32, demand: &Demand, capacity: Capacity) -> Self {
        let last = grid.bounds().max;
        // Roots may take part of the budget only; the rest is for detail.
        let max_roots = capacity.patches / 3;
        if grid.cells.is_some() {
            let last_root = |level| (last - 1) / side(level);
            let root_level = lowest_level(|level| {
                let across = last_root(level) + 1;
                across.max_element() <= MAX_ROOTS_ACROSS && across.element_product() as usize <= max_roots
            });
            let indices = samples_of(IRect { min: IVec2::ZERO, max: last_root(root_level) });
            return Self { roots: indices.map(|index| Node::new(root_level, index)).collect(), root_level, last };
        }

        let reach = (f64::from(view_distance) / grid.cell_size.x).min(side(MAX_LEVEL).into());
        let sides_in_reach = if max_roots >= 25 { 2.0 } else { 0.5 };
        let root_level = lowest_level(|level| f64::from(side(level)) * sides_in_reach >= reach);
        let mut roots = HashSet::new();
        for (index, viewer) in demand.viewers().enumerate() {
            let root_at = |offset: f64| {
                let sample = grid.clamp((viewer.eye.xz() + DVec2::splat(offset)).as_ivec2());
                sample.min(last - 1).div_euclid(IVec2::splat(side(root_level)))
            };
            // Ground is drawn far around a focus only if there is no camera to starve.
            let is_beside_cameras = index >= demand.cameras.len() && !demand.cameras.is_empty();
            let reach = if is_beside_cameras { reach.min(f64::from(side(root_level)) / 4.0) } else { reach };
            let limit = capacity.patches.min(capacity.tiles) / if is_beside_cameras { 8 } else { 1 };
            let around = samples_of(IRect { min: root_at(-reach), max: root_at(reach) });
            let room = limit.saturating_sub(roots.len());
            roots.extend(around.map(|index| Node::new(root_level, index)).take(room));
        }
        Self { roots, root_level, last }
    }

    #[inline]
    fn starts_inside(&self, node: Node) -> bool {
        let first = node.samples().min;
        first.x < self.last.x && first.y < self.last.y
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        node.level <= self.root_level
            && self.starts_inside(node)
            && self.roots.contains(&node.ancestor(self.root_level))
    }

    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        node.children().into_iter().filter(|&child| self.starts_inside(child))
    }

    /// The nodes that must be split before `node` can be, so that neighbouring patches never
    /// differ by more than one level.
    pub(super) fn prerequisites(&self, node: Node) -> impl Iterator<Item = Node> {
        let [first, second] = node.cousins();
        let around = [node, first, second].into_iter();
        around.filter(move |&other| node.level < self.root_level && self.contains(other)).map(Node::parent)
    }
}
