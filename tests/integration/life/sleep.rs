//! Sleeping tiles: that they wake whenever they must, and that they do sleep.

use std::time::Instant;

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeEdges, LifePalette, LifeView, Pattern},
    prelude::*,
};

use super::{PROCESSORS, pattern, picture::painted, reference::Automaton};
use crate::rig::{Rig, pixels};

const GLIDER: &str = "bo$2bo$3o!";
const SPACESHIP: &str = "bo2bo$o$o3bo$4o!";
/// A block, a blinker, a beacon and a pulsar's quarter, which soon falls apart.
const ASH: [&str; 4] = ["2o$2o!", "3o!", "2o$2o$2b2o$2b2o!", "2b3o2$o4bo$o4bo$o4bo$2b3o!"];

/// Conway's rule in each family, which runs it by a kernel of its own.
fn conways() -> [Automaton; 4] {
    [
        Automaton::totalistic("B3/S23", 2, &[3], &[2, 3]),
        Automaton::conway_but_one_shape(),
        Automaton::totalistic("R1,C0,M0,S2..3,B3..3,NM", 2, &[3], &[2, 3]),
        Automaton::conway_by_table(),
    ]
}

/// A board on each processor, and the plain simulation, all given the same.
struct Trio<'a> {
    rig: &'a mut Rig,
    boards: [Entity; 2],
    expected: Pattern,
    edges: LifeEdges,
    automaton: &'a Automaton,
}

impl<'a> Trio<'a> {
    fn new(rig: &'a mut Rig, size: UVec2, edges: LifeEdges, automaton: &'a Automaton) -> Self {
        let boards = PROCESSORS.map(|processor| {
            let mut life = Life::empty(size.x, size.y).with_edges(edges).with_paused(true).with_processor(processor);
            automaton.give_to(&mut life);
            rig.spawn((life, LifePalette::default().with_fade(0.5)))
        });
        Self { rig, boards, expected: Pattern::from_fn(size, |_| 0).unwrap(), edges, automaton }
    }

    fn ask(&mut self, ask: impl Fn(&mut Life)) {
        self.boards.into_iter().for_each(|board| ask(self.rig.life(board)));
    }

    fn expect(&mut self, state: impl Fn(UVec2) -> Option<u8>) {
        self.expected =
            Pattern::from_fn(self.expected.size(), |cell| state(cell).unwrap_or(self.expected.state(cell))).unwrap();
    }

    fn stamp(&mut self, pattern: &Pattern, corner: IVec2) {
        let size = self.expected.size().as_ivec2();
        let corner = if self.edges == LifeEdges::Wrap {
            corner
        } else {
            corner.clamp(IVec2::ZERO, size - pattern.size().as_ivec2())
        };
        self.ask(|life| life.stamp(pattern, corner).unwrap());
        self.expect(|cell| {
            Some(pattern.state((cell.as_ivec2() - corner).rem_euclid(size).as_uvec2())).filter(|&state| state > 0)
        });
    }

    fn fill(&mut self, rect: URect, state: u8) {
        self.ask(|life| life.fill(rect, state));
        self.expect(|cell| (cell.cmpge(rect.min) & cell.cmplt(rect.max)).all().then_some(state));
    }

    fn change_rule(&mut self, automaton: &'a Automaton) {
        self.automaton = automaton;
        self.ask(|life| automaton.give_to(life));
        self.expected = automaton.run(&self.expected, self.edges, 0);
    }

    /// Then checks the cells, the count and the picture.
    fn step(&mut self, generations: u64, case: &str) {
        self.ask(|life| life.step(generations));
        self.expected = self.automaton.run(&self.expected, self.edges, generations);
        self.rig.until(Rig::is_settled);
        for (board, processor) in self.boards.into_iter().zip(PROCESSORS) {
            let case = format!("{case}, {} on the {processor:?}", self.automaton.rule);
            assert_eq!(self.rig.get::<LifeStatus>(board).population, self.expected.cells().count() as u64, "{case}");
            let is_lit = |(cell, shown): (UVec2, Vec3)| (self.expected.state(cell) == 1) == (shown.x > 0.95);
            assert!(pixels(self.expected.size()).zip(painted(self.rig, board)).all(is_lit), "the picture of {case}");
            assert!(self.rig.cells(board) == self.expected, "{case}");
        }
    }
}

impl Drop for Trio<'_> {
    fn drop(&mut self) {
        self.boards.into_iter().for_each(|board| _ = self.rig.world().despawn(board));
    }
}

#[test]
fn ships_from_each_side_and_corner_wake_what_they_hit_also_across_the_seam() {
    let mut rig = Rig::with(LifePlugin::default());
    let mut random = fastrand::Rng::with_seed(21);
    // The last column and the last row of tiles are one cell thin.
    let size = uvec2(257, 265);
    for automaton in &conways() {
        let mut trio = Trio::new(&mut rig, size, LifeEdges::Wrap, automaton);
        // Where tiles, stacks and the board's own edges meet. Each is hit from a way of its own.
        let mut targets: Vec<_> = [0, 64, 128, 192].into_iter().flat_map(|x| [ivec2(x, 0), ivec2(x, 128)]).collect();
        targets[2].y = 256;
        random.shuffle(&mut targets);
        targets.iter().for_each(|&target| trio.stamp(&pattern(ASH[random.usize(..2)]), target - 1));
        trio.step(21, "ash");
        for (way, target) in (0..).zip(targets) {
            let (ship, heading) = if way < 4 { (GLIDER, ivec2(1, 1)) } else { (SPACESHIP, ivec2(-2, 0)) };
            let heading = (0..way % 4).fold(heading, |heading, _| heading.perp());
            trio.stamp(&pattern(ship).turned(way), target - 2 - 13 * heading);
        }
        for _ in 0..8 {
            trio.step(random.u64(1..22), "ships");
        }
    }
}

#[test]
fn edits_and_changes_of_rule_wake_what_sleeps() {
    let mut rig = Rig::with(LifePlugin::default());
    let conways = conways();
    let others = [
        Automaton::totalistic("B03/S23", 2, &[0, 3], &[2, 3]),
        Automaton::totalistic("B0123478/S01234678", 2, &[0, 1, 2, 3, 4, 7, 8], &[0, 1, 2, 3, 4, 6, 7, 8]),
        Automaton::totalistic("23/03/3", 3, &[0, 3], &[2, 3]),
        Automaton::totalistic("2/3/4", 4, &[3], &[2]),
    ];
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (size, edges) = [(uvec2(256, 48), LifeEdges::Wrap), (uvec2(150, 61), LifeEdges::Dead)][seed as usize / 4];
        let mut trio = Trio::new(&mut rig, size, edges, &conways[seed as usize % 4]);
        let mut places = Vec::new();
        for turn in 0..26 {
            let anywhere = uvec2(random.u32(..size.x), random.u32(..size.y));
            let at_ash = random.choice(&places).map_or(anywhere, |place| place + random.u32(..3));
            match (turn, random.u8(..6)) {
                (20, _) => trio.change_rule(&others[random.usize(..4)]),
                (23, _) => trio.change_rule(&conways[random.usize(..4)]),
                (..5, _) | (_, 0) => {
                    trio.stamp(&pattern(ASH[random.usize(..4)]), anywhere.as_ivec2());
                    places.push(anywhere);
                }
                // Some of these change no cell, but lie in a texel that blinks.
                (_, 1 | 2) => trio.fill(URect { min: at_ash, max: at_ash + 1 }, random.u8(..2)),
                (_, 3) => trio.fill(URect { min: at_ash + uvec2(6, 0), max: at_ash + uvec2(9, 2) }, 0),
                _ => {}
            }
            trio.step(*random.choice(&[0, 1, 1, 2, 3, 9, 10, 18, 21]).unwrap(), &format!("seed {seed}, turn {turn}"));
        }
    }
}

#[test]
fn ships_at_the_speed_of_light_outrun_no_waking() {
    let mut rig = Rig::with(LifePlugin::default());
    let seeds = Automaton::totalistic("B2/S", 2, &[2], &[]);
    let mut trio = Trio::new(&mut rig, uvec2(256, 96), LifeEdges::Wrap, &seeds);
    for (turns, corner) in [(0, ivec2(20, 40)), (2, ivec2(40, 40)), (1, ivec2(120, 10)), (3, ivec2(200, 70))] {
        trio.stamp(&pattern("b2o$o2bo!").turned(turns), corner);
    }
    for generations in [18, 9, 1, 27] {
        trio.step(generations, "light");
    }
}

#[test]
fn an_edit_that_only_the_second_step_feels_wakes_the_tile_beside_it() {
    let mut rig = Rig::with(LifePlugin::default());
    // A lamp blinks between 1 and 2. In state 2 it dies of a wall to its west.
    let transitions = "var a={0,1,2,3}\nvar b={a}\n2,3,a,0\n1,a,b,2\n2,a,b,1";
    let table = format!("@RULE Lamp\n@TABLE\nn_states:4\nneighborhood:oneDimensional\nsymmetries:none\n{transitions}");
    for processor in PROCESSORS {
        let mut life = Life::empty(64, 32).with_processor(processor);
        life.set_table(&table.parse().unwrap()).unwrap();
        life.set_cell(ivec2(16, 12), 1);
        life.step(10);
        life.set_cell(ivec2(15, 12), 3);
        life.step(6);
        let board = rig.board(life);
        assert_eq!(rig.cells(board).cells().collect::<Vec<_>>(), [(uvec2(15, 12), 3)], "{processor:?}");
    }
}

#[test]
fn an_empty_board_under_b0_comes_to_life_and_a_long_range_reaches_far() {
    let mut rig = Rig::with(LifePlugin::default());
    for automaton in [Automaton::totalistic("B0/S", 2, &[0], &[]), Automaton::totalistic("/0/3", 3, &[0], &[])] {
        let mut trio = Trio::new(&mut rig, uvec2(140, 40), LifeEdges::Wrap, &automaton);
        trio.step(21, "empty");
        trio.fill(URect::new(0, 0, 140, 40), 0);
        trio.step(3, "emptied");
    }
    for processor in PROCESSORS {
        let board = rig.board(Life::empty(300, 300).with_rule("R70,C0,M0,S1..1,B1..1,NN").with_processor(processor));
        rig.life(board).step(3);
        rig.life(board).set_cell(ivec2(2, 297), 1);
        rig.life(board).step(1);
        assert_eq!(rig.cells(board).cells().count(), 2 * 70 * 71);
    }
}

#[test]
fn a_trail_fades_in_a_sleeping_region_alike_on_both_processors() {
    let mut rig = Rig::with(LifePlugin::default());
    let view = LifeView::default().with_resolution(uvec2(96, 70));
    for (rule, zoom) in [("B3/S23", 0.9), ("23/3/5", 4.0)] {
        let boards = PROCESSORS.map(|processor| {
            let mut life = Life::empty(200, 150).with_rule(rule).with_paused(true).with_processor(processor);
            life.stamp(&pattern("6bo$2o$bo3b3o!"), ivec2(96, 74)).unwrap();
            rig.spawn((life, view.clone().with_zoom(zoom)))
        });
        rig.settle();
        for frame in 0..60 {
            boards.into_iter().for_each(|board| rig.life(board).step(4));
            rig.until(Rig::is_settled);
            if frame % 10 == 1 {
                let [gpu, cpu] = boards.map(|board| painted(&mut rig, board));
                assert!(gpu.iter().zip(cpu).all(|(gpu, cpu)| gpu.abs_diff_eq(cpu, 2e-3)), "{rule}, frame {frame}");
            }
        }
        // The diehard has vanished, and so has its trail.
        let is_bare = |color: &Vec3| *color == Vec3::ZERO || color.abs_diff_eq(vec3(0.09, 0.09, 0.11), 1e-3);
        assert!(rule != "B3/S23" || boards.iter().all(|&board| painted(&mut rig, board).iter().all(is_bare)));
        boards.into_iter().for_each(|board| _ = rig.world().despawn(board));
    }
}

#[test]
fn a_large_board_of_ash_costs_next_to_nothing_in_every_family() {
    let mut rig = Rig::with(LifePlugin::default());
    // Awake, each would take a software device many minutes.
    for (automaton, generations) in conways().iter().zip([50_001, 1001, 1001, 1001]) {
        for processor in PROCESSORS {
            let mut life = Life::empty(8192, 8192).with_processor(processor);
            automaton.give_to(&mut life);
            (0..100).for_each(|index| life.stamp(&pattern(ASH[index % 3]), IVec2::splat(80 * index as i32)).unwrap());
            life.step(generations);
            let (board, start) = (rig.board(life), Instant::now());
            rig.until(Rig::is_settled);
            assert_eq!(rig.get::<LifeStatus>(board).population, 34 * 4 + 33 * 3 + 33 * 6);
            assert!(start.elapsed().as_secs() < 40, "{} on the {processor:?}: {:?}", automaton.rule, start.elapsed());
            rig.world().despawn(board);
        }
    }
}
