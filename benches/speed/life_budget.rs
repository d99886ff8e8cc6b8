//! Life on the real clock, within the default budget, as a game runs it.

use std::process::Command;

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_relief::{
    life::{LifeBudget, LifeCells, LifeProcessor, LifeView, Pattern},
    prelude::*,
};

use crate::{Row, common::classic, median, rig::Rig, seconds};

const SIDE: u32 = 4096;

fn on_the_real_clock(mut rig: Rig) -> Rig {
    rig.world().insert_resource(TimeUpdateStrategy::Automatic);
    rig
}

/// The seconds that `bgolly` and a board take from `start`, with the time to load taken off both.
fn race(start: Pattern, generations: u64, processor: LifeProcessor) -> Result<(f64, f64), String> {
    let start = start.with_rule(Some("B3/S23:T4096,4096"));
    let folder = tempfile::tempdir().unwrap();
    let [first, last] = ["first.rle", "last.rle"].map(|name| folder.path().join(name));
    std::fs::write(&first, start.to_rle()).unwrap();
    let bgolly = |generations: u64, more: &[&str]| {
        Command::new("bgolly").args(["-q", "-q", "-m", &generations.to_string()]).args(more).arg(&first).output()
    };
    bgolly(generations, &["-o", last.to_str().unwrap()])
        .map_err(|error| format!("not measured: bgolly, from the golly package, did not start: {error}"))?;
    let golly = median((0..5).map(|_| seconds(|| drop(bgolly(generations, &[]))) - seconds(|| drop(bgolly(0, &[])))));

    let plugin = LifePlugin::default();
    let mut rig =
        on_the_real_clock(if processor == LifeProcessor::Cpu { Rig::server(plugin) } else { Rig::with(plugin) });
    // Golly paints nothing.
    let view = LifeView::default().with_resolution(UVec2::ONE).with_zoom(1e5);
    let board = rig.spawn((Life::empty(SIDE, SIDE).with_paused(true).with_processor(processor), view));
    let mut run = || {
        rig.edit::<Life>(board).load(&start).unwrap();
        rig.until(Rig::is_settled);
        rig.edit::<Life>(board).step(generations);
        seconds(|| rig.until(|rig| rig.get::<LifeStatus>(board).generation == generations))
    };
    // The first run compiles the kernels.
    run();
    let ours = median((0..5).map(|_| run()));

    rig.edit::<Life>(board).read(URect::new(0, 0, SIDE, SIDE));
    rig.until(|rig| !rig.world().resource::<Messages<LifeCells>>().is_empty());
    let cells = rig.messages::<LifeCells>().remove(0).cells;
    assert!(cells.to_rle().parse::<Pattern>().unwrap() == Pattern::open(last).unwrap());
    Ok((golly, ours))
}

pub fn full_soup(processor: LifeProcessor) -> Row {
    match race(classic::soup(UVec2::splat(SIDE), 76).unwrap(), 200, processor) {
        Ok((golly, ours)) => (golly / ours, format!("200 generations take {ours:.3} s against {golly:.3} s")),
        Err(cause) => (f64::NAN, cause),
    }
}

pub fn sparse_soup(processor: LifeProcessor) -> Row {
    match race(classic::soup(UVec2::splat(256), 76).unwrap(), 6000, processor) {
        Ok((golly, ours)) => (ours / golly, format!("6,000 generations take {ours:.3} s against {golly:.3} s")),
        Err(cause) => (f64::NAN, cause),
    }
}

/// The worst frame of either processor, in budgets.
fn worst_frames(frames: impl Fn(&mut Rig, LifeProcessor) -> Vec<f64>) -> Row {
    let [gpu, cpu] = [LifeProcessor::Gpu, LifeProcessor::Cpu].map(|processor| {
        let mut rig = on_the_real_clock(Rig::with(LifePlugin::default()));
        // A software device compiles within the frame, so that is done first.
        let mut life = Life::new(SIDE, SIDE).with_paused(true);
        life.stamp(&"3o!".parse().unwrap(), IVec2::ZERO).unwrap();
        life.step(100);
        life.resize(uvec2(SIDE, 100)).unwrap();
        life.step(10);
        let board = rig.spawn((life, LifeView::default().with_resolution(UVec2::splat(8))));
        rig.settle();
        rig.world().despawn(board);
        rig.frames(5);
        let times = frames(&mut rig, processor);
        (1e3 * times.iter().copied().fold(0.0, f64::max), 1e3 * median(times.clone()), times.len())
    });
    let describe =
        |(worst, median, frames)| format!("{frames} frames, the median {median:.0} ms and the worst {worst:.0}");
    let budget = 1e3 * LifeBudget::default().frame.as_secs_f64();
    (gpu.0.max(cpu.0) / budget, format!("GPU: {}; CPU: {}", describe(gpu), describe(cpu)))
}

fn view() -> LifeView {
    LifeView::default().with_resolution(UVec2::splat(256))
}

pub fn eight_boards() -> Row {
    worst_frames(|rig, processor| {
        let mut times = Vec::new();
        let boards = [(); 8].map(|()| {
            let board = rig.spawn((Life::new(2048, 2048).with_speed(f32::INFINITY).with_processor(processor), view()));
            times.extend((0..60).map(|_| seconds(|| rig.frames(1))));
            board
        });
        assert!(boards.iter().all(|&board| rig.get::<LifeStatus>(board).generation > 0));
        times
    })
}

pub fn largest_load() -> Row {
    let soup = classic::soup(UVec2::splat(Life::MAX_SIDE), 76).unwrap();
    let population = soup.cells().count() as u64;
    let glider: Pattern = "bo$2bo$3o!".parse().unwrap();
    worst_frames(|rig, processor| {
        let life = Life::empty(Life::MAX_SIDE, Life::MAX_SIDE).with_paused(true).with_processor(processor);
        let board = rig.spawn((life, view()));
        let mut times = Vec::new();
        let mut time = |rig: &mut Rig, ask: &dyn Fn(&mut Life)| {
            times.push(seconds(|| {
                ask(rig.edit(board));
                rig.frames(1);
            }));
            while !rig.is_settled() {
                times.push(seconds(|| rig.frames(1)));
            }
        };
        time(rig, &|life| life.load(&soup).unwrap());
        assert_eq!(rig.get::<LifeStatus>(board).population, population);
        time(rig, &|life| {
            (0..1000).for_each(|index| life.stamp(&glider, ivec2(index % 32, index / 32) * 500).unwrap())
        });
        time(rig, &|life| life.randomize(0.25, 1));
        times
    })
}
