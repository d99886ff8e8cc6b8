//! The quadtree as it is drawn, which follows the [`Plan`] by degrees as tiles arrive.
//!
//! A split opens gradually: its children start in their parent's very shape, and their floor then
//! sinks by a level. It closes the same way. So nothing pops, whether a tile is late, the budget
//! has run out, or the ground has changed.

use bevy::platform::collections::HashMap;

use super::{Bias, Node, PATCH_CELLS, Plan, Site};

/// A patch, and what it must know of its neighbours to meet them without a crack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Leaf {
    pub node: Node,
    /// The node whose tile holds its vertices: its parent, or itself if it is a root.
    pub vertex_tile: Node,
    /// The node whose tile shades it, which may be far coarser than it is.
    pub shading_tile: Node,
    /// From 0 to 1: how much of the next coarser tile's shading is still there.
    pub softness: f32,
    /// The finest level that its inner vertices may take.
    pub floor: f32,
    /// The same for its west, east, north and south sides; the patches on a side agree on it.
    pub side_floors: [f32; 4],
    /// Whether the patch on each side is twice as large.
    pub coarser_sides: [bool; 4],
}

/// How much may change in one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The part of a split that opens or closes with time.
    pub with_time: f32,
    /// How far the viewers have moved, in cells. A patch that they pass in a frame changes at once.
    pub travel: f32,
}

impl Pace {
    pub const AT_ONCE: Self = Self { with_time: 1.0, travel: 0.0 };

    fn of(self, node: Node) -> f32 {
        self.with_time + self.travel / (PATCH_CELLS << node.level) as f32
    }
}

/// Each from 0 to 1.
#[derive(Clone, Copy, Default, PartialEq)]
struct Split {
    openness: f32,
    sharpness: f32,
}

/// The floor of a patch whose parent is this far open. Vertices slide only over the upper half of a
/// level, so that half gets nearly all the time.
fn floor_of(node: Node, openness: f32) -> f32 {
    const SLIDING: f32 = 0.875;
    let sunk = (openness / SLIDING).min(1.0) + ((openness - SLIDING) / (1.0 - SLIDING)).max(0.0);
    node.level as f32 + (1.0 - sunk / 2.0)
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Tree {
    /// With only the roots that are drawn.
    site: Site,
    /// A node is here only while its prerequisites are fully open.
    splits: HashMap<Node, Split>,
    pub bias: Bias,
}

impl Tree {
    /// Moves a frame's worth toward `plan`, as far as tiles are baked and with at most `max_patches`.
    /// Returns whether any leaf may have changed.
    pub fn advance(
        &mut self,
        site: &Site,
        plan: &Plan,
        is_baked: impl Fn(Node) -> bool,
        pace: Pace,
        max_patches: usize,
    ) -> bool {
        let toward = |now: f32, goal: f32| goal.clamp(now - pace.with_time / 2.0, now + pace.with_time / 2.0);
        self.bias = match pace.with_time {
            1.0.. => plan.bias,
            _ => Bias {
                cameras: toward(self.bias.cameras, plan.bias.cameras),
                foci: toward(self.bias.foci, plan.bias.foci),
            },
        };
        if self.has_splits_of(site, plan) {
            return false;
        }
        if self.site != *site {
            self.follow_roots(site, plan, &is_baked, max_patches);
        }
        let is_crowded = self.patch_count() > max_patches;
        self.close(plan, if is_crowded { Pace::AT_ONCE } else { pace });
        self.open(plan, &is_baked, |node| pace.of(node), max_patches);
        true
    }

    pub fn matches(&self, site: &Site, plan: &Plan) -> bool {
        self.bias == plan.bias && self.has_splits_of(site, plan)
    }

    fn has_splits_of(&self, site: &Site, plan: &Plan) -> bool {
        let is_as_planned = |(node, split): (&Node, &Split)| {
            *split == Split { openness: 1.0, sharpness: f32::from(plan.sharpened.contains(node)) }
                && plan.split.contains(node)
        };
        self.splits.len() == plan.split.len() && self.site == *site && self.splits.iter().all(is_as_planned)
    }

    /// Drops the roots that have gone, and takes in new ones.
    fn follow_roots(&mut self, site: &Site, plan: &Plan, is_baked: &impl Fn(Node) -> bool, max_patches: usize) {
        let old_roots = std::mem::replace(&mut self.site, site.clone()).roots;
        let is_under = |node: Node, root: Node| node.level <= root.level && node.ancestor(root.level) == root;
        self.splits.retain(|&node, _| site.contains(node) && old_roots.contains(&node.ancestor(site.root_level)));

        // Beside finely cut ground, a root waits until it can be cut to match.
        let is_beside_detail = |root: Node| {
            let mut cousins = root.children().into_iter().flat_map(Node::cousins);
            cousins.any(|cousin| self.splits.contains_key(&cousin))
        };
        let is_complete = |root: Node| plan.tiles.iter().all(|&tile| !is_under(tile, root) || is_baked(tile));
        let can_show = |&root: &Node| is_baked(root) && (!is_beside_detail(root) || is_complete(root));
        self.site.roots.retain(|root| old_roots.contains(root) || can_show(root));
        if self.site.roots.is_subset(&old_roots) {
            return;
        }

        // Nobody has seen the new roots, so they open at once. Whatever they still unbalance is closed.
        let is_new = |node: Node| !old_roots.contains(&node.ancestor(site.root_level));
        self.open(plan, is_baked, |node| f32::from(is_new(node)), max_patches);
        for node in self.finest_first().into_iter().rev() {
            if !self.may_split(node) {
                self.splits.remove(&node);
            }
        }
    }

    fn finest_first(&self) -> Vec<Node> {
        let mut nodes: Vec<_> = self.splits.keys().copied().collect();
        nodes.sort_unstable();
        nodes
    }

    fn split(&self, node: Node) -> Split {
        self.splits.get(&node).copied().unwrap_or_default()
    }

    fn may_split(&self, node: Node) -> bool {
        self.site.contains(node) && self.site.prerequisites(node).all(|other| self.split(other).openness == 1.0)
    }

    /// Closes and softens what the plan does not want, once nothing finer depends on it.
    fn close(&mut self, plan: &Plan, pace: Pace) {
        let is_unwanted = |(node, split): &(&Node, &Split)| {
            !plan.split.contains(*node) || (split.sharpness > 0.0 && !plan.sharpened.contains(*node))
        };
        let mut unwanted: Vec<_> =
            self.splits.iter().filter(is_unwanted).map(|(&node, &split)| (node, split)).collect();
        unwanted.sort_unstable_by_key(|&(node, _)| node);
        for (node, mut split) in unwanted {
            let children = node.children();
            if children.iter().all(|&child| self.split(child).sharpness == 0.0) {
                split.sharpness = (split.sharpness - pace.of(node)).max(0.0);
            }
            let mut dependants = children.into_iter().chain(children.into_iter().flat_map(Node::cousins));
            if !plan.split.contains(&node) && !dependants.any(|other| self.splits.contains_key(&other)) {
                split.openness = (split.openness - pace.of(node)).max(0.0);
            }
            if split == Split::default() {
                self.splits.remove(&node);
            } else {
                self.splits.insert(node, split);
            }
        }
    }

    /// Opens and sharpens what the plan wants, by `step`, once everything coarser is ready for it.
    fn open(&mut self, plan: &Plan, is_baked: &impl Fn(Node) -> bool, step: impl Fn(Node) -> f32, max_patches: usize) {
        let is_unfinished = |node: &Node| {
            let split = self.split(*node);
            split.openness < 1.0 || (split.sharpness < 1.0 && plan.sharpened.contains(node))
        };
        let mut wanted: Vec<_> = plan.split.iter().copied().filter(is_unfinished).collect();
        wanted.sort_unstable();
        let mut patches = self.patch_count();
        for node in wanted.into_iter().rev().filter(|&node| step(node) > 0.0) {
            if !self.splits.contains_key(&node) {
                let added = self.site.children(node).count() - 1;
                if patches + added > max_patches || !is_baked(node) || !self.may_split(node) {
                    continue;
                }
                patches += added;
            }
            let may_sharpen = plan.sharpened.contains(&node)
                && (node.level == self.site.root_level || self.split(node.parent()).sharpness == 1.0)
                && self.site.children(node).all(is_baked);
            let split = self.splits.entry(node).or_default();
            split.openness = (split.openness + step(node)).min(1.0);
            split.sharpness = (split.sharpness + step(node) * f32::from(may_sharpen)).min(1.0);
        }
    }

    fn patch_count(&self) -> usize {
        self.site.roots.len() + self.splits.keys().map(|&node| self.site.children(node).count() - 1).sum::<usize>()
    }

    /// Those that are drawn, in no order.
    pub fn roots(&self) -> impl Iterator<Item = Node> {
        self.site.roots.iter().copied()
    }

    /// The tiles that it draws with, some of them twice.
    pub fn tiles(&self) -> impl Iterator<Item = Node> {
        let sharpened = self.splits.iter().filter(|(_, split)| split.sharpness > 0.0);
        let shading = sharpened.flat_map(|(&node, _)| self.site.children(node));
        self.roots().chain(self.splits.keys().copied()).chain(shading)
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let inner = |node: Node, vertex_tile, shading_tile, softness, openness: f32| {
            let floor = floor_of(node, openness);
            Leaf {
                node,
                vertex_tile,
                shading_tile,
                softness,
                floor,
                side_floors: [floor; 4],
                coarser_sides: [false; 4],
            }
        };
        let mut open: Vec<_> = self.roots().map(|root| inner(root, root, root, 0.0, 1.0)).collect();
        let mut leaves = Vec::with_capacity(open.len() + 3 * self.splits.len());
        while let Some(leaf) = open.pop() {
            let Some(split) = self.splits.get(&leaf.node) else {
                leaves.push(self.with_sides(leaf));
                continue;
            };
            for child in self.site.children(leaf.node) {
                let (shading_tile, softness) = if split.sharpness > 0.0 {
                    (child, 1.0 - split.sharpness)
                } else {
                    (leaf.shading_tile, leaf.softness)
                };
                open.push(inner(child, leaf.node, shading_tile, softness, split.openness));
            }
        }
        leaves
    }

    /// Only a cousin can be coarser, or be opening at another pace.
    fn with_sides(&self, mut leaf: Leaf) -> Leaf {
        let node = leaf.node;
        if node.level == self.site.root_level {
            return leaf;
        }
        let sides = [node.quarter().x as usize, 2 + node.quarter().y as usize];
        for (side, cousin) in sides.into_iter().zip(node.cousins()) {
            let split = self.splits.get(&cousin.parent());
            if self.site.contains(cousin) {
                let openness = split.map_or(0.0, |split| split.openness);
                leaf.side_floors[side] = leaf.floor.max(floor_of(node, openness));
                leaf.coarser_sides[side] = split.is_none();
            }
        }
        leaf
    }
}
