//! Chooses the quadtree that best meets the demand within the budget.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::{
    math::{DVec2, FloatOrd},
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{Demand, Node, PATCH_CELLS};
use crate::terrain::grid::{Grid, samples_of};

/// A patch splits this many levels before its children would look any different, which gives
/// their tiles time to bake.
const LEAD: f32 = 0.1;
const MAX_ROOTS_ACROSS: i32 = 8;
const MAX_LEVEL: u32 = 22;

/// How many patches and tiles the budget holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::terrain) struct Capacity {
    pub patches: usize,
    pub tiles: usize,
}

/// The part of the grid that has patches.
#[derive(Clone, Debug, Default)]
pub(in crate::terrain) struct Site {
    /// All of one level, which is at least 1.
    pub roots: HashSet<Node>,
    pub(super) root_level: u32,
    bounds: IRect,
}

impl Site {
    /// `view_distance` is in the terrain's units, and matters only on an endless grid.
    pub fn new(grid: &Grid, view_distance: f32, demand: &Demand, capacity: Capacity) -> Self {
        let bounds = grid.bounds();
        let side = |level: u32| PATCH_CELLS << level;
        let lowest_level = |fits: &dyn Fn(u32) -> bool| (1..MAX_LEVEL).find(|&level| fits(level)).unwrap_or(MAX_LEVEL);
        // Roots may take part of the budget only; the rest is for detail.
        let max_roots = capacity.patches / 3;
        let (root_level, roots) = if let Some(cells) = grid.cells {
            let last = |level| (cells - 1) / side(level);
            let level = lowest_level(&|level| {
                last(level).max_element() < MAX_ROOTS_ACROSS
                    && (last(level) + 1).element_product() as usize <= max_roots
            });
            (
                level,
                samples_of(IRect { min: IVec2::ZERO, max: last(level) }).map(|index| Node::new(level, index)).collect(),
            )
        } else {
            let reach = (f64::from(view_distance) / grid.cell_size.x).min(side(MAX_LEVEL).into());
            let sides_in_reach = if max_roots >= 25 { 2.0 } else { 0.5 };
            let level = lowest_level(&|level| f64::from(side(level)) * sides_in_reach >= reach);
            let mut roots = HashSet::new();
            for viewer in &demand.viewers {
                let index = |offset: f64| {
                    let sample = grid.clamp((viewer.eye.xz() + DVec2::splat(offset)).as_ivec2());
                    sample.min(bounds.max - 1).div_euclid(IVec2::splat(side(level)))
                };
                let around = samples_of(IRect { min: index(-reach), max: index(reach) });
                let room = capacity.patches - roots.len();
                roots.extend(around.map(|index| Node::new(level, index)).take(room));
            }
            (level, roots)
        };
        Self { roots, root_level, bounds }
    }

    pub fn contains(&self, node: Node) -> bool {
        let mut root = node;
        while root.level < self.root_level {
            root = root.parent();
        }
        node.samples().min.cmplt(self.bounds.max).all() && self.roots.contains(&root)
    }

    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> + use<> {
        let end = self.bounds.max;
        node.children().into_iter().filter(move |child| child.samples().min.cmplt(end).all())
    }

    /// The nodes that must be split before `node` can be, so that neighbouring patches never
    /// differ by more than one level.
    pub(super) fn prerequisites(&self, node: Node) -> impl Iterator<Item = Node> {
        let below_root = node.level < self.root_level;
        let around = node.neighbours().into_iter().chain([node]);
        around.filter(move |&other| below_root && self.contains(other)).map(Node::parent)
    }
}

/// The quadtree to work toward.
#[derive(Debug, Default)]
pub(in crate::terrain) struct Plan {
    /// The nodes to split, with how far the demand is above their level: below zero, their
    /// children show.
    pub(super) splits: HashMap<Node, f32>,
    /// The tiles that this tree needs, most urgent first.
    pub tiles: Vec<Node>,
    /// Levels to add to the demand so that it fits the budget.
    pub bias: f32,
}

impl Plan {
    /// Splits the most wanted node, again and again, until the demand is met or the budget spent.
    /// `heights` gives the lowest and highest point of a node's tile, once that is baked.
    pub fn new(site: &Site, demand: &Demand, capacity: Capacity, heights: impl Fn(Node) -> Option<Vec2>) -> Self {
        let surplus = |node: Node| Some(demand.finest_level(node.samples(), heights(node)?) - node.level as f32);
        let candidate = |node: Node| Some(Reverse((FloatOrd(surplus(node)?), node)));

        let mut plan = Self { tiles: site.roots.iter().copied().collect(), ..default() };
        let mut patches = site.roots.len();
        let mut candidates: BinaryHeap<_> = plan.tiles.iter().filter_map(|&root| candidate(root)).collect();
        while let Some(Reverse((FloatOrd(wanted), node))) = candidates.pop() {
            if wanted >= LEAD {
                break;
            }
            let group = plan.with_prerequisites(site, node);
            let children = || group.iter().flat_map(|&node| site.children(node));
            let new_tiles = || children().filter(|child| child.level > 0);
            patches += children().count() - group.len();
            if patches > capacity.patches || plan.tiles.len() + new_tiles().count() > capacity.tiles {
                plan.bias = (LEAD - wanted).min(demand.useful_bias());
                break;
            }
            plan.tiles.extend(new_tiles());
            candidates.extend(new_tiles().filter_map(candidate));
            plan.splits.extend(group.iter().map(|&node| (node, surplus(node).unwrap_or(wanted))));
        }
        plan
    }

    /// `node` and whatever must be split first, less what is already planned.
    fn with_prerequisites(&self, site: &Site, node: Node) -> Vec<Node> {
        let (mut group, mut open) = (Vec::new(), vec![node]);
        while let Some(node) = open.pop() {
            if !self.splits.contains_key(&node) && !group.contains(&node) {
                group.push(node);
                open.extend(site.prerequisites(node));
            }
        }
        group
    }
}
