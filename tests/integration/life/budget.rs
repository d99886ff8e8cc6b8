//! Sharing the frame: long work is spread, can be cancelled, and leaves no kernels behind.

use bevy::{
    prelude::*,
    render::render_resource::{PipelineCache, PipelineDescriptor},
};
use bevy_relief::{life::LifeBudget, prelude::*};

use super::{PROCESSORS, pattern};
use crate::{common::classic, rig::Rig};

#[test]
fn a_long_step_can_be_cancelled_and_what_waited_goes_ahead() {
    let mut rig = Rig::with(LifePlugin::default());
    for processor in PROCESSORS {
        let mut life = Life::empty(64, 64).with_processor(processor);
        life.stamp(&pattern("bo$2bo$3o!"), IVec2::ZERO).unwrap();
        life.step(u64::MAX);
        life.fill(URect::new(0, 0, 64, 64), 1);
        let board = rig.board(life);
        rig.until(|rig| rig.get::<LifeStatus>(board).generation > 100);
        assert_eq!(rig.get::<LifeStatus>(board).population, 5);
        rig.life(board).cancel_steps();
        assert_eq!(rig.cells(board).cells().count(), 4096);
    }
}

#[test]
fn steps_that_are_done_again_are_neither_cancelled_nor_paused() {
    let mut rig = Rig::with(LifePlugin::default());
    let board = rig.board(Life::new(64, 64));
    rig.life(board).step(30);
    let before = rig.cells(board);
    // A clone, like a board on a new device, comes to its cells by doing all since the last copy again.
    let mut clone = Life::from_reflect(rig.get::<Life>(board)).unwrap();
    clone.step(5);
    clone.cancel_steps();
    rig.set_state(LifeState::Paused);
    let clone = rig.board(clone);
    assert_eq!(rig.cells(clone), before);
}

#[test]
fn a_large_load_comes_whole_over_many_frames() {
    let mut rig = Rig::with(LifePlugin::default());
    rig.world().insert_resource(LifeBudget::default().with_frame(std::time::Duration::from_millis(1)));
    let soup = classic::soup(uvec2(4000, 2000), 76).unwrap();
    for processor in PROCESSORS {
        let board = rig.board(Life::empty(4000, 2000).with_processor(processor));
        rig.settle();
        rig.life(board).stamp(&soup, ivec2(3993, 1000)).unwrap();
        let mut populations = Vec::new();
        rig.until(|rig| {
            populations.push(rig.get::<LifeStatus>(board).population);
            rig.is_settled()
        });
        populations.dedup();
        assert!(populations.len() > 5, "{populations:?}");
        let cells = rig.cells(board);
        assert_eq!(cells.cells().count(), soup.cells().count());
        assert!(soup.cells().all(|(cell, _)| cells.state((cell + uvec2(3993, 1000)) % soup.size()) == 1));
    }
}

#[test]
fn boards_that_run_flat_out_share_one_allowance_and_starve_no_other() {
    let mut rig = Rig::with(LifePlugin::default());
    // So little that the time to send the steps bounds them, which does not depend on the machine.
    rig.world().insert_resource(LifeBudget::default().with_frame(std::time::Duration::from_millis(2)));
    let slow = rig.board(Life::new(64, 64).with_speed(64.0));
    rig.settle();
    let mut generations_in = |boards: usize| {
        let boards: Vec<_> = (0..boards).map(|_| rig.board(Life::new(128, 128).with_speed(f32::INFINITY))).collect();
        boards.iter().for_each(|&board| rig.life(board).step(9));
        rig.settle();
        let all = [&boards[..], &[slow]].concat();
        let before: Vec<_> = all.iter().map(|&board| rig.get::<LifeStatus>(board).generation).collect();
        all.iter().for_each(|&board| rig.life(board).paused = false);
        rig.frames(24);
        all.iter().for_each(|&board| rig.life(board).paused = true);
        rig.settle();
        let made: Vec<_> =
            all.iter().zip(before).map(|(&board, before)| rig.get::<LifeStatus>(board).generation - before).collect();
        boards.into_iter().for_each(|board| _ = rig.world().despawn(board));
        made
    };
    let (alone, eight) = (generations_in(1), generations_in(8));
    assert!(eight[..8].iter().sum::<u64>() <= alone[0] * 5 / 4, "{alone:?} {eight:?}");
    assert!(eight[..8].iter().all(|&made| made > alone[0] / 16) && eight[8] >= 23, "{alone:?} {eight:?}");
}

#[test]
fn kernels_of_rules_that_no_board_runs_are_dropped() {
    let mut rig = Rig::with(LifePlugin::default());
    let board = rig.board(Life::new(128, 16));
    for survival in 0..9 {
        rig.life(board).set_rule(&format!("B3/S{survival}")).unwrap();
        rig.life(board).step(9);
        rig.settle();
    }
    let is_batch = |descriptor: &PipelineDescriptor| matches!(descriptor, PipelineDescriptor::ComputePipelineDescriptor(kernel) if kernel.label.as_deref() == Some("step_batch"));
    let cache = rig.render_world().resource::<PipelineCache>();
    // The rule's own, three spares, and an empty slot.
    assert_eq!(cache.pipelines().filter(|pipeline| is_batch(&pipeline.descriptor)).count(), 5);
}
