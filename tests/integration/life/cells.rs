//! The cells, against known populations and a plain simulation.

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeEdges, LifeProcessor, LifeSaved, Pattern},
    prelude::*,
};

use super::{
    GUN, PROCESSORS, pattern,
    reference::{Automaton, FAMILIES},
};
use crate::{
    common::classic,
    rig::{Rig, log},
};

fn live(cells: &Pattern) -> Vec<[u32; 2]> {
    cells.cells().map(|(cell, _)| cell.into()).collect()
}

#[test]
fn known_patterns_reach_their_known_populations() {
    let mut rig = Rig::new();
    let r_pentomino = pattern("b2o$2o$bo!");
    let cases: [(_, _, &[(u64, u64)]); 8] = [
        (
            classic::soup(uvec2(200, 150), 76).unwrap(),
            "B3/S23:T200,150",
            &[(0, 7518), (1, 8464), (10, 5884), (100, 2761), (1000, 1195)],
        ),
        (r_pentomino.clone(), "B3/S23:T1024,1024", &[(1103, 116)]),
        (r_pentomino.clone(), "B3/S23:T256,256", &[(1103, 142)]),
        (r_pentomino, "B3/S23:P256,256", &[(1103, 111)]),
        (pattern("bo$3bo$2o2b3o!"), "B3/S23:T2560,2560", &[(5206, 633)]),
        (pattern("6bo$2o$bo3b3o!"), "B3/S23:T200,150", &[(129, 2), (130, 0)]),
        (pattern(GUN), "B3/S23:P300,300", &[(0, 36), (30, 41), (60, 46), (120, 56), (300, 86)]),
        (pattern("2b3o$bo2bo$o3bo$o2bo$3o!"), "B36/S23:T200,150", &[(12, 24), (24, 24), (36, 48)]),
    ];
    let board = rig.board(Life::empty(1, 1));
    for ((start, rule, populations), processor) in
        cases.into_iter().flat_map(|case| PROCESSORS.map(|on| (case.clone(), on)))
    {
        rig.life(board).processor = processor;
        rig.life(board).load(&start.with_rule(Some(rule))).unwrap();
        populations.iter().fold(0, |reached, &(generation, population)| {
            rig.life(board).step(generation - reached);
            rig.settle();
            let status = rig.get::<LifeStatus>(board);
            assert_eq!((status.generation, status.population), (generation, population), "{rule}");
            generation
        });
    }
}

#[test]
fn random_rules_of_every_family_match_a_plain_simulation_cell_for_cell() {
    let sizes = [
        (1, 1),
        (2, 3),
        (5, 1),
        (15, 17),
        (16, 7),
        (37, 23),
        (127, 20),
        (128, 9),
        (129, 40),
        (143, 5),
        (256, 33),
        (300, 70),
    ];
    let mut rig = Rig::new();
    let board = rig.board(Life::empty(1, 1));
    let mut random = fastrand::Rng::with_seed(11);
    for family in (0..FAMILIES).cycle().take(2 * FAMILIES) {
        let automaton = Automaton::random(family, &mut random);
        for (size, edges) in
            sizes.into_iter().flat_map(|size| [(size.into(), LifeEdges::Wrap), (size.into(), LifeEdges::Dead)])
        {
            let start =
                Pattern::from_fn(size, |_| random.u8(..automaton.states.min(4)) * u8::from(random.bool())).unwrap();
            let generations = *random.choice(&[9, 11, 19, 23]).unwrap();
            let expected = automaton.run(&start, edges, generations);
            for processor in PROCESSORS {
                let mut life =
                    Life::empty(size.x, size.y).with_edges(edges).with_paused(true).with_processor(processor);
                automaton.give_to(&mut life);
                life.stamp(&start, IVec2::ZERO).unwrap();
                life.step(generations);
                rig.insert(board, life);
                let case = format!("{} on {size} with {edges:?} after {generations}", automaton.rule);
                assert!(rig.cells(board) == expected, "{case}, {processor:?}");
            }
        }
    }
}

#[test]
fn a_glider_comes_home_on_a_small_torus_and_wraps_on_the_largest() {
    let mut rig = Rig::new();
    let glider = pattern("bo$2bo$3o!");
    let board = rig.board(Life::empty(37, 23));
    rig.life(board).stamp(&glider, ivec2(35, 22)).unwrap();
    let start = rig.cells(board);
    rig.life(board).step(3400);
    assert!(rig.cells(board) != start);
    rig.life(board).step(4);
    assert!(rig.cells(board) == start);

    // One glider crosses the fold in the texture, and one the corner.
    // The second rule differs from Life only where no glider goes, and needs the table.
    let cases = PROCESSORS.map(|processor| [(16384, "B3/S23", 3, processor), (8192, "B37c/S23", 1, processor)]);
    for (side, rule, moved, processor) in cases.concat() {
        let corners = [IVec2::splat(-3), ivec2(700, side / 2 - 3)];
        let mut life =
            Life::empty(side as u32, side as u32).with_rule(rule).with_paused(true).with_processor(processor);
        corners.iter().for_each(|&corner| life.stamp(&glider, corner).unwrap());
        life.step(4 * moved as u64);
        rig.insert(board, life);
        let mut expected: Vec<_> = corners
            .iter()
            .flat_map(|corner| {
                glider.cells().map(move |(cell, _)| {
                    (corner + moved + cell.as_ivec2()).rem_euclid(IVec2::splat(side)).as_uvec2().to_array()
                })
            })
            .collect();
        expected.sort_by_key(|&[x, y]| (y, x));
        assert_eq!(live(&rig.cells(board)), expected);
    }
}

#[test]
fn edits_steps_and_reads_happen_in_order_even_before_the_gpu_is_ready() {
    let mut rig = Rig::new();
    PROCESSORS.into_iter().for_each(|processor| check_order(&mut rig, Life::new(150, 40).with_processor(processor)));
}

fn check_order(rig: &mut Rig, mut life: Life) {
    let whole = URect::new(0, 0, 150, 40);
    life.clear();
    life.fill(URect::new(126, 5, 131, 6), 1);
    life.set_cell(ivec2(126, 5), 0);
    life.set_cell(ivec2(130 - 150, 45), 0);
    life.step(1);
    life.read(URect::new(127, 3, 130, 9));
    life.rule = "/2/3".into();
    life.step(1);
    life.read(whole);
    life.set_rule("B3/S23").unwrap();
    life.resize(uvec2(129, 5)).unwrap();
    life.stamp(&pattern("3o$o!").turned(1).flipped(), ivec2(1, 1)).unwrap();
    life.read(whole);
    rig.board(life);

    let answers = rig.answers(3);
    assert_eq!(answers.iter().map(|answer| answer.cells.generation()).collect::<Vec<_>>(), [1, 2, 2]);
    assert_eq!(live(&answers[0].cells), [[1, 1], [1, 2], [1, 3]]);
    assert_eq!([uvec2(128, 5), uvec2(127, 4), uvec2(127, 5)].map(|cell| answers[1].cells.state(cell)), [2, 1, 0]);
    assert_eq!(live(&answers[2].cells), [[1, 1], [2, 1], [1, 2], [1, 3], [127, 4]]);
}

#[test]
fn a_random_fill_depends_on_its_seed_alone_and_boards_keep_apart() {
    let mut rig = Rig::new();
    let boards = [("B3/S23", 1), ("23/3/3", 1), ("B3/S23", 2)].map(|(rule, seed)| {
        let mut life = Life::empty(300, 200).with_rule(rule);
        life.randomize(0.3, seed);
        rig.board(life)
    });
    let [first, same_seed, other_seed] = boards.map(|board| rig.cells(board));
    assert!(first == same_seed && first != other_seed && (17_500..18_500).contains(&first.cells().count()));
    for rule in ["B3/S23", "23/3/3"] {
        let mut life = Life::empty(300, 200).with_rule(rule).with_processor(LifeProcessor::Cpu);
        life.randomize(0.3, 1);
        assert!(life.cells_now().unwrap().pattern(URect::new(0, 0, 300, 200)) == first);
    }
    rig.life(boards[2]).step(30);
    assert!(rig.cells(boards[2]) != other_seed && rig.cells(boards[0]) == first);
}

#[test]
fn the_clock_follows_the_speed_and_the_states() {
    let mut rig = Rig::new();
    let board = rig.board(Life::new(64, 64));
    let generations_in_a_second = |rig: &mut Rig| {
        let before = rig.get::<LifeStatus>(board).generation;
        rig.life(board).paused = false;
        rig.frames(64);
        rig.life(board).paused = true;
        rig.frames(6);
        rig.get::<LifeStatus>(board).generation - before
    };
    rig.life(board).step(9);
    rig.settle();
    for (speed, expected) in [(20.0, 20), (2.5, 2), (1000.0, 1000), (-1.0, 0), (f32::NAN, 0)] {
        rig.life(board).speed = speed;
        assert_eq!(generations_in_a_second(&mut rig), expected);
    }
    rig.life(board).speed = f32::INFINITY;
    assert!(generations_in_a_second(&mut rig) > 10_000);

    rig.set_state(LifeState::Paused);
    rig.life(board).fill(URect::new(0, 0, 64, 64), 1);
    assert_eq!((generations_in_a_second(&mut rig), rig.cells(board).cells().count()), (0, 4096));
    rig.set_state(LifeState::Off);
    rig.life(board).set_cell(IVec2::ZERO, 0);
    assert_eq!((generations_in_a_second(&mut rig), rig.get::<LifeStatus>(board).population), (0, 4096));
    rig.set_state(LifeState::Running);
    assert_eq!(rig.cells(board).cells().count(), 4095);
}

#[test]
fn a_refusal_names_its_cause_and_leaves_the_board_as_it_was() {
    let mut rig = Rig::alone();
    let board = rig.board(Life::new(30, 20).with_edges(LifeEdges::Dead));
    let before = rig.cells(board);
    let life = rig.life(board);
    for (result, words) in [
        (life.load(&pattern(GUN)), ["36 x 9", "30 x 20"]),
        (life.load(&pattern("#C\nx = 1, y = 1, rule = B3/S2x\no!")), ["B3/S2x", "line 2"]),
        (life.load(&pattern("2C!")), ["state 3", "2 states"]),
        (life.stamp(&pattern("3o!"), ivec2(28, 0)), ["3 x 1", "cross an edge"]),
        (life.resize(uvec2(16385, 1)), ["16385 x 1", "16384"]),
        (life.set_rule("23/3/4:T9000,10"), ["9000 x 10", "8192"]),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    life.rule = "nonsense".into();
    assert!(rig.cells(board) == before && rig.get::<LifeStatus>(board).error().is_some());
    log::expect_one(&["nonsense", "cannot be run"]);

    let folder = tempfile::tempdir().unwrap();
    rig.life(board).save(folder.path().join("no folder/board.rle"));
    rig.until(|rig| rig.messages::<LifeSaved>().iter().any(|saved| saved.result.is_err()));
    log::expect_one(&["board.rle", "not saved"]);
}
