//! Chooses the quadtree that best meets the demand within the budget.
//!
//! The most wanted step is taken, again and again, until the demand is met or the budget spent. What
//! is still wanted then becomes a bias on the whole terrain, so the error rises evenly.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::{math::FloatOrd, platform::collections::HashSet, prelude::*};

use super::{Block, Demand, DetailRule, Node, Relief, Site, Viewer};

/// A step is taken this many levels before it would show, which gives its tiles time to bake.
const LEAD: f32 = 0.1;
/// The roughness of the next finer vertices is taken to be this many times that of a tile's finest.
/// Their edges are half as long, so at 1 their errors are half as large.
const FINER_ROUGHNESS: f32 = 1.1;
/// Focus points may always have this part of the budget.
const FOCUS_SHARE: usize = 8;
/// A bias is a whole number of these, so that it does not have every patch cut again in each frame.
const BIAS_STEP: f32 = 1.0 / 64.0;
/// The finest spacing, in cells, that anything asks for; it keeps the logarithm finite.
const FINEST_SPACING: f64 = 1.0 / 64.0;

/// How many patches and tiles the budget holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Capacity {
    pub patches: usize,
    pub tiles: usize,
}

/// Levels to add to the demand so that it fits the budget.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bias {
    pub cameras: f32,
    pub foci: f32,
}

/// The quadtree to work toward.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Plan {
    pub(super) split: HashSet<Node>,
    pub(super) sharpened: HashSet<Node>,
    /// The tiles that it needs, most urgent first.
    pub tiles: Vec<Node>,
    pub bias: Bias,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Split,
    Sharpen,
}

/// The steps that the cameras, or the focus points, would have taken next.
struct Wishes<'a> {
    viewers: &'a [Viewer],
    rule: DetailRule,
    /// Each with its *slack*: how many levels the demand is above the node's. Below 0, the step shows.
    steps: BinaryHeap<Reverse<(FloatOrd, Node, Step)>>,
}

struct Planner<'a, Reliefs> {
    site: &'a Site,
    demand: &'a Demand,
    relief_of: Reliefs,
    plan: Plan,
    planned_tiles: HashSet<Node>,
    patches: usize,
}

impl Plan {
    /// `relief_of` tells of a node's tile, once that is baked.
    pub fn new<'a>(
        site: &'a Site,
        demand: &'a Demand,
        capacity: Capacity,
        relief_of: impl Fn(Node) -> Option<&'a Relief>,
    ) -> Self {
        let plan = Self { tiles: site.roots.iter().copied().collect(), ..default() };
        let mut planner =
            Planner { site, demand, relief_of, plan, planned_tiles: site.roots.clone(), patches: site.roots.len() };
        let mut cameras = planner.first_wishes(&demand.cameras, demand.rule);
        let mut foci = planner.first_wishes(&demand.foci, DetailRule::EVEN);

        // The cameras go first, so that no number of focus points can starve them.
        let less_share = |all: usize| all - all / FOCUS_SHARE;
        planner
            .grant(&mut cameras, Capacity { patches: less_share(capacity.patches), tiles: less_share(capacity.tiles) });
        let foci = planner.grant(&mut foci, capacity);
        let cameras = planner.grant(&mut cameras, capacity);
        Self { bias: Bias { cameras, foci }, ..planner.plan }
    }
}

impl<'a, Reliefs: Fn(Node) -> Option<&'a Relief>> Planner<'a, Reliefs> {
    fn first_wishes(&self, viewers: &'a [Viewer], rule: DetailRule) -> Wishes<'a> {
        let mut wishes = Wishes { viewers, rule, steps: default() };
        for &root in &self.site.roots {
            let Some(relief) = (self.relief_of)(root) else { continue };
            // A root's tile holds the very vertices that splitting it would add.
            let quarters = self.site.children(root).map(|child| self.rough_spacing(&wishes, relief, child, 1.0));
            let spacing = quarters.fold(f64::MAX, f64::min);
            wishes.add(root, Step::Split, spacing, f32::MIN);
            wishes.add(root, Step::Sharpen, self.shading_spacing(&wishes, root, relief.whole()), f32::MIN);
        }
        wishes
    }

    /// Takes the most wanted steps that fit within `capacity`. Returns the bias that makes the rest unwanted.
    fn grant(&mut self, wishes: &mut Wishes, capacity: Capacity) -> f32 {
        while let Some(&Reverse((FloatOrd(slack), node, step))) = wishes.steps.peek() {
            if !self.take(node, step, capacity) {
                let bias = (LEAD - slack).min(wishes.useful_bias(self.demand));
                return (bias / BIAS_STEP).ceil() * BIAS_STEP;
            }
            wishes.steps.pop();
            let Some(relief) = (self.relief_of)(node).filter(|_| node.level > 1) else { continue };
            for child in self.site.children(node) {
                let spacing = match step {
                    Step::Split => self.rough_spacing(wishes, relief, child, FINER_ROUGHNESS),
                    Step::Sharpen => self.shading_spacing(wishes, child, relief.quarter(child)),
                };
                wishes.add(child, step, spacing, slack);
            }
        }
        0.0
    }

    /// Adds a step and whatever must come before it, if all that fits.
    fn take(&mut self, node: Node, step: Step, capacity: Capacity) -> bool {
        let splits = self.missing_splits(node);
        let sharper = self.site.children(node).filter(|_| step == Step::Sharpen);
        let tiles: Vec<_> =
            splits.iter().copied().chain(sharper).filter(|tile| !self.planned_tiles.contains(tile)).collect();
        let patches = self.patches + splits.iter().map(|&node| self.site.children(node).count() - 1).sum::<usize>();
        let is_free = splits.is_empty() && tiles.is_empty();
        if !is_free && (patches > capacity.patches || self.plan.tiles.len() + tiles.len() > capacity.tiles) {
            return false;
        }
        self.patches = patches;
        self.plan.split.extend(splits);
        self.plan.sharpened.extend((step == Step::Sharpen).then_some(node));
        self.planned_tiles.extend(&tiles);
        self.plan.tiles.extend(tiles);
        true
    }

    /// `node` and whatever must be split first, less what is already planned.
    fn missing_splits(&self, node: Node) -> Vec<Node> {
        let mut missing = Vec::new();
        missing.extend((!self.plan.split.contains(&node)).then_some(node));
        let mut next = 0;
        while let Some(&node) = missing.get(next) {
            for other in self.site.prerequisites(node) {
                if !self.plan.split.contains(&other) && !missing.contains(&other) {
                    missing.push(other);
                }
            }
            next += 1;
        }
        missing
    }

    /// The finest spacing that is asked for in `child`'s quarter of a tile, with its roughness multiplied by `factor`.
    fn rough_spacing(&self, wishes: &Wishes, relief: &Relief, child: Node, factor: f32) -> f64 {
        let factor = factor / wishes.rule.patience;
        let spacing = |samples: IRect, block: Block| {
            let Block { heights, roughness } = block.flooded(self.demand.water_level);
            wishes.finest_spacing(samples, heights, self.demand) / f64::from(wishes.rule.fineness(factor * roughness))
        };
        // The quarter as one block is a lower bound, and mostly enough to show that nothing is wanted.
        let quarter = relief.quarter(child);
        let bound = spacing(child.samples(), quarter);
        if bound >= f64::from(4 << child.level) || wishes.rule.fineness(factor * quarter.roughness) == 1.0 {
            return bound;
        }
        let mut finest = f64::MAX;
        for (samples, block) in relief.blocks(child) {
            finest = finest.min(spacing(samples, block));
        }
        finest
    }

    fn shading_spacing(&self, wishes: &Wishes, node: Node, block: Block) -> f64 {
        let heights = block.flooded(self.demand.water_level).heights;
        wishes.finest_spacing(node.samples(), heights, self.demand) * f64::from(wishes.rule.shading)
    }
}

impl Wishes<'_> {
    #[inline]
    fn finest_spacing(&self, samples: IRect, heights: Vec2, demand: &Demand) -> f64 {
        let mut finest = f64::MAX;
        for viewer in self.viewers {
            finest = finest.min(viewer.finest_spacing(samples, heights, demand.scale));
        }
        finest
    }

    /// Adds a step if it is wanted. It counts as no more wanted than its parent's, which keeps the bias steady.
    fn add(&mut self, node: Node, step: Step, spacing: f64, parents_slack: f32) {
        let slack = (spacing.max(FINEST_SPACING).log2() as f32 - node.level as f32).max(parents_slack);
        // Patches of level 0 are shaded by their parent's tile, which has every sample.
        if slack < LEAD && (step == Step::Split || node.level > 1) {
            self.steps.push(Reverse((FloatOrd(slack), node, step)));
        }
    }

    /// The most levels worth adding. Balancing gives the quadtree patches about this fine in any
    /// case, so more would only leave them unused.
    fn useful_bias(&self, demand: &Demand) -> f32 {
        const COARSEST_SPACING_PER_DISTANCE: f64 = 1.0 / 16.0;
        let finest = self.viewers.iter().map(|viewer| viewer.spacing_per_distance).fold(f64::MAX, f64::min);
        let finest = finest * demand.scale.xz().max_element() / f64::from(self.rule.fineness(f32::MAX));
        (COARSEST_SPACING_PER_DISTANCE / finest).clamp(1.0, 1e9).log2() as f32
    }
}
