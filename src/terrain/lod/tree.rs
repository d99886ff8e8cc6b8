//! The quadtree as it is drawn, which follows the [`Plan`] as tiles arrive.

use std::cmp::Reverse;

use bevy::platform::collections::{HashMap, HashSet};

use super::{Node, Plan, Site};

/// A patch, and what it must know of its neighbours to meet them without a crack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::terrain) struct Leaf {
    pub node: Node,
    /// The finest level that its inner vertices may take.
    pub floor: f32,
    /// The same for each side; both patches on a side agree on it.
    pub side_floors: [f32; 4],
    /// A bit for each side whose middle is a corner of finer patches, and so may not move.
    pub finer_sides: u32,
}

#[derive(Default)]
pub(in crate::terrain) struct Tree {
    splits: HashSet<Node>,
    /// Patches that came late. They start in their parent's shape, one level up, and ease down;
    /// this is what remains of that level.
    easing: HashMap<Node, f32>,
}

impl Tree {
    /// Merges what the plan does not want, and splits what it wants and is baked. `ease` is the
    /// part of a level that late patches gain in this frame; from 1 up they do not ease at all.
    pub fn advance(&mut self, site: &Site, plan: &Plan, is_baked: impl Fn(Node) -> bool, ease: f32) {
        self.easing.retain(|node, remaining| {
            *remaining -= ease;
            *remaining > 0.0 && plan.splits.contains_key(&node.parent())
        });
        let mut planned: Vec<_> = plan.splits.iter().map(|(&node, &surplus)| (node, surplus)).collect();
        planned.sort_unstable_by_key(|&(node, _)| Reverse(node));

        let before = std::mem::take(&mut self.splits);
        for (node, surplus) in planned {
            if self.easing.contains_key(&node)
                || !site.prerequisites(node).all(|other| self.splits.contains(&other))
                || !site.children(node).all(|child| is_baked(child.tile()))
            {
                continue;
            }
            self.splits.insert(node);
            if !before.contains(&node) && surplus + plan.bias < 0.0 && ease < 1.0 {
                self.easing.extend(site.children(node).map(|child| (child, 1.0)));
            }
        }
    }

    pub fn matches(&self, plan: &Plan) -> bool {
        self.easing.is_empty() && self.splits.len() == plan.splits.len()
    }

    /// The patches under those roots whose tiles are baked.
    pub fn leaves(&self, site: &Site, is_baked: impl Fn(Node) -> bool) -> Vec<Leaf> {
        let mut open: Vec<_> = site.roots.iter().copied().filter(|&root| is_baked(root)).collect();
        let mut leaves = Vec::new();
        while let Some(node) = open.pop() {
            if self.splits.contains(&node) {
                open.extend(site.children(node));
            } else {
                leaves.push(self.leaf(site, node));
            }
        }
        leaves
    }

    fn floor(&self, node: Node) -> f32 {
        node.level as f32 + self.easing.get(&node).unwrap_or(&0.0)
    }

    fn leaf(&self, site: &Site, node: Node) -> Leaf {
        let floor = self.floor(node);
        let mut leaf = Leaf { node, floor, side_floors: [floor; 4], finer_sides: 0 };
        for (side, other) in node.neighbours().into_iter().enumerate() {
            if self.splits.contains(&other) {
                leaf.finer_sides |= 1 << side;
            } else if site.contains(other) {
                let same_level = node.level == site.root_level || self.splits.contains(&other.parent());
                leaf.side_floors[side] = floor.max(self.floor(if same_level { other } else { other.parent() }));
            }
        }
        leaf
    }
}
