//! Patch selection on made-up ground, with no GPU and no baking.

use bevy::{
    math::{DVec2, DVec3},
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{Node, *};
use crate::terrain::space::{Grid, samples_of, touches};

const SIDE: i32 = 4096;
const PLENTY: Capacity = Capacity { patches: 4000, tiles: 4000 };
/// About that of the default settings at 720p.
const SPACING_PER_DISTANCE: f64 = 0.04;
const BY_ERROR: DetailRule = DetailRule { roughness_scale: 1.0, tolerance: 0.035, patience: 2.0, shading: 0.4 };

/// Level ground that is rough within one rectangle.
struct Ground {
    grid: Grid,
    reliefs: HashMap<Node, Relief>,
}

impl Ground {
    fn new(rough: IRect, roughness: f32) -> Self {
        let relief = |node: Node| {
            let side = node.samples().width() / Relief::BLOCKS_ACROSS;
            Relief::new(|block| {
                let first = node.samples().min + block * side;
                let is_rough = touches(rough, IRect { min: first, max: first + side });
                Block { heights: Vec2::ZERO, roughness: if is_rough { roughness } else { 0.0 } }
            })
        };
        let nodes = (1..=7).flat_map(|level| {
            let last = IVec2::splat(SIDE / (PATCH_CELLS << level) - 1);
            samples_of(IRect { min: IVec2::ZERO, max: last }).map(move |index| Node::new(level, index))
        });
        let grid = Grid { cell_size: DVec2::ONE, cells: Some(IVec2::splat(SIDE)) };
        Self { grid, reliefs: nodes.map(|node| (node, relief(node))).collect() }
    }

    fn smooth() -> Self {
        Self::new(IRect::default(), 0.0)
    }

    fn rough() -> Self {
        Self::new(IRect::new(0, 0, SIDE, SIDE), 0.4)
    }

    fn plan(&self, demand: &Demand, capacity: Capacity) -> (Site, Plan) {
        let site = Site::new(&self.grid, 0.0, demand, capacity);
        let plan = Plan::new(&site, demand, capacity, |node| self.reliefs.get(&node));
        (site, plan)
    }

    fn leaves(&self, demand: &Demand, capacity: Capacity) -> (Vec<Leaf>, Plan) {
        let (site, plan) = self.plan(demand, capacity);
        let mut tree = Tree::default();
        tree.advance(&site, &plan, |_| true, Pace::AT_ONCE, capacity.patches);
        assert!(tree.matches(&site, &plan));
        (tree.leaves(), plan)
    }
}

fn camera_at(x: f64, z: f64) -> Demand {
    let cameras = vec![Viewer::at(DVec3::new(x, 10.0, z), SPACING_PER_DISTANCE)];
    Demand { cameras, foci: Vec::new(), rule: BY_ERROR, scale: DVec3::ONE, water_level: -1e30 }
}

fn leaf_at(leaves: &[Leaf], x: i32, z: i32) -> Leaf {
    *leaves.iter().find(|leaf| leaf.node.samples().contains(ivec2(x, z))).unwrap()
}

/// The leaves cover the ground once, and the patches on each side agree on its floor.
#[track_caller]
fn assert_sound(leaves: &[Leaf]) {
    let area: i64 = leaves.iter().map(|leaf| i64::from(leaf.node.samples().width()).pow(2)).sum();
    assert_eq!(area, i64::from(SIDE).pow(2));
    let by_node: HashMap<_, _> = leaves.iter().map(|leaf| (leaf.node, leaf)).collect();
    for leaf in leaves {
        for (side, neighbour) in leaf.node.neighbours().into_iter().enumerate() {
            let Some(other) = (leaf.node.level..=7).find_map(|level| by_node.get(&neighbour.ancestor(level))) else {
                continue;
            };
            assert!(other.node.level <= leaf.node.level + 1, "{leaf:?} beside {other:?}");
            assert_eq!(leaf.coarser_sides[side], other.node.level > leaf.node.level);
            assert_eq!(leaf.side_floors[side], other.side_floors[side ^ 1], "{leaf:?} beside {other:?}");
        }
    }
}

#[test]
fn a_crest_is_cut_as_finely_as_its_error_asks_and_the_plain_at_its_distance_is_not() {
    let ground = Ground::new(IRect::new(3000, 2040, 3010, 2060), 0.56);
    let (leaves, plan) = ground.leaves(&camera_at(2000.0, 2050.0), PLENTY);
    assert_sound(&leaves);
    // 1000 cells away, smooth ground asks for a spacing of 40 cells, its shading for 16, and the crest for 5.
    let (crest, plain) = (leaf_at(&leaves, 3005, 2050), leaf_at(&leaves, 995, 2050));
    assert_eq!((crest.node.level, crest.shading_tile.level), (2, 3));
    assert_eq!((plain.node.level, plain.shading_tile.level), (3, 3));
    assert_eq!(plan.bias, Bias::default());
}

#[test]
fn even_triangles_ignore_roughness_but_not_the_rim_of_a_hole() {
    let demand = Demand { rule: DetailRule { tolerance: 0.07, ..DetailRule::EVEN }, ..camera_at(2000.0, 2050.0) };
    assert_eq!(Ground::rough().plan(&demand, PLENTY).1.split, Ground::smooth().plan(&demand, PLENTY).1.split);
    let (leaves, _) = Ground::new(IRect::new(3000, 2050, 3002, 2052), f32::INFINITY).leaves(&demand, PLENTY);
    assert_eq!(leaf_at(&leaves, 3001, 2051).node.level, 1);
}

#[test]
fn ground_under_water_is_not_cut_for_its_roughness() {
    let demand = Demand { water_level: 1.0, ..camera_at(2000.0, 2050.0) };
    assert_eq!(Ground::rough().plan(&demand, PLENTY).1.split, Ground::smooth().plan(&demand, PLENTY).1.split);
}

#[test]
fn over_the_budget_the_error_rises_evenly() {
    let ground = Ground::rough();
    let demand = camera_at(2000.0, 2050.0);
    let mut last_bias = 0.0;
    let all = ground.leaves(&demand, PLENTY).0.len();
    let budgets = [(all * 9 / 10, all), (all * 2 / 3, all), (all, all / 7), (all / 4, all)];
    for capacity in budgets.map(|(patches, tiles)| Capacity { patches, tiles }) {
        let (leaves, plan) = ground.leaves(&demand, capacity);
        assert_sound(&leaves);
        assert!(leaves.len() <= capacity.patches && plan.tiles.len() <= capacity.tiles);
        assert!(plan.bias.cameras > last_bias, "{:?}", plan.bias);
        last_bias = plan.bias.cameras;

        // The tree has all that a camera would ask for whose pixels were larger by the bias.
        let mut coarser = demand.clone();
        coarser.cameras[0].spacing_per_distance *= f64::from(plan.bias.cameras.exp2()) * 1.001;
        let asked = ground.plan(&coarser, Capacity { tiles: 4000, ..capacity }).1.split;
        assert!(asked.is_subset(&plan.split) && asked.len() * 10 >= plan.split.len() * 9);
    }
}

#[test]
fn focus_points_take_only_what_the_camera_leaves() {
    let ground = Ground::smooth();
    let capacity = Capacity { patches: 700, tiles: 700 };
    let alone = ground.plan(&camera_at(500.0, 500.0), capacity).1;
    let spots = samples_of(IRect::new(1, 1, 8, 8)).map(|at| DVec3::new(at.x.into(), 0.0, at.y.into()) * 490.0);
    let mut demand =
        Demand { foci: spots.map(|spot| Viewer::at(spot, 1.0 / 32.0)).collect(), ..camera_at(500.0, 500.0) };
    let (leaves, crowded) = ground.leaves(&demand, capacity);
    assert_sound(&leaves);
    assert!(alone.split.is_subset(&crowded.split) && alone.sharpened.is_subset(&crowded.sharpened));
    assert!(crowded.bias.cameras == 0.0 && crowded.bias.foci > 0.0);

    // One focus has full detail even when the camera would use the whole budget.
    demand.foci.drain(..63);
    let (leaves, plan) = Ground::rough().leaves(&demand, Capacity { patches: 1000, tiles: 1000 });
    assert!(plan.bias.cameras > 0.0 && leaf_at(&leaves, 3921, 3921).node.level == 0);
}

#[test]
fn the_tree_stays_sound_and_changes_by_degrees_whenever_tiles_come() {
    let ground = Ground::new(IRect::new(1000, 0, 1400, SIDE), 0.5);
    let capacity = Capacity { patches: 420, tiles: 420 };
    let pace = Pace { with_time: 0.125, travel: 0.0 };
    let mut random = fastrand::Rng::with_seed(3);
    let (site, plan) = ground.plan(&camera_at(0.0, 0.0), capacity);
    let mut baked: HashSet<_> = plan.tiles.iter().copied().collect();
    let mut tree = Tree::default();
    tree.advance(&site, &plan, |_| true, Pace::AT_ONCE, capacity.patches);

    let spots: Vec<_> = samples_of(IRect::new(0, 0, 15, 15)).map(|at| at * 255 + 17).collect();
    // In levels: how far vertices have slid, which they do over the upper half of each.
    let slid = |floor: f32| floor.floor() + (2.0 * floor.fract() - 1.0).max(0.0);
    let floors =
        |leaves: &[Leaf]| spots.iter().map(|spot| slid(leaf_at(leaves, spot.x, spot.y).floor)).collect::<Vec<_>>();
    let mut before = floors(&tree.leaves());
    for jump in 0..12 {
        let (site, plan) = ground.plan(&camera_at(4096.0 * random.f64(), 4096.0 * random.f64()), capacity);
        // Most places are left before the tree is done.
        for _ in 0..if jump % 4 == 3 { 200 } else { 15 } {
            baked.extend(plan.tiles.iter().filter(|_| random.f32() < 0.2));
            tree.advance(&site, &plan, |node| baked.contains(&node), pace, capacity.patches);
            let leaves = tree.leaves();
            assert_sound(&leaves);
            assert!(leaves.len() <= capacity.patches && tree.tiles().all(|tile| baked.contains(&tile)));
            let now = floors(&leaves);
            // One level may end and the next begin in the same frame.
            assert!(now.iter().zip(&before).all(|(now, before)| (now - before).abs() <= 2.3 * pace.with_time));
            before = now;
        }
        assert!(jump % 4 != 3 || tree.matches(&site, &plan));
    }
}
