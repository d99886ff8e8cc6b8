//! Times this crate against what a user would otherwise run. A name as an argument runs the rows
//! that contain it. `docs/performance.md` describes the method.

mod bake;
#[path = "../../examples/common/mod.rs"]
mod common;
mod default_scene;
mod gpu_time;
mod layers;
mod life;
mod life_budget;
mod materials;
#[path = "../../tests/integration/rig/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod rig;
mod scatter;
mod static_terrain;
mod streamed;
mod terrain;
mod valley;

use std::time::Instant;

use bevy::{prelude::*, render::renderer::RenderAdapterInfo};
use bevy_relief::{life::LifeProcessor, prelude::*};
use rig::Rig;

/// A row's figure, and the measurements behind it.
type Row = (f64, String);

const ROWS: [(&str, fn() -> Row); 45] = [
    ("life_vs_naive", life::against_naive),
    ("life_vs_golly", life::against_golly),
    ("life_full_on_gpu", || life_budget::full_soup(LifeProcessor::Gpu)),
    ("life_full_on_cpu", || life_budget::full_soup(LifeProcessor::Cpu)),
    ("life_sparse_on_gpu", || life_budget::sparse_soup(LifeProcessor::Gpu)),
    ("life_sparse_on_cpu", || life_budget::sparse_soup(LifeProcessor::Cpu)),
    ("life_eight_boards", life_budget::eight_boards),
    ("life_largest_load", life_budget::largest_load),
    ("life_any_rule", life::any_rule),
    ("life_largest_board", life::largest_board),
    ("gpu_subdivision_ms", gpu_time::subdivision),
    ("gpu_frame_ms", gpu_time::frame),
    ("terrain_vs_static", static_terrain::speed),
    ("terrain_on_a_real_map", static_terrain::speed_on_a_real_map),
    ("terrain_memory", static_terrain::memory),
    ("terrain_compute_share", terrain::compute_share),
    ("terrain_100x_area", terrain::hundredfold_area),
    ("terrain_worst_frame", terrain::worst_frame),
    ("terrain_sculpting", terrain::sculpting),
    ("terrain_32_layers", layers::thirty_two_against_eight),
    ("water_over_half", valley::water_over_half_the_screen),
    ("far_shadows", valley::far_shadows),
    ("thousand_pads", valley::thousand_pads),
    ("tenfold_erosion", valley::tenfold_erosion),
    ("trees_vs_entities", scatter::trees_against_entities),
    ("million_instances", scatter::million_instances),
    ("grass_at_eye_height", scatter::grass_at_eye_height),
    ("scatter_after_50_km", scatter::memory_after_a_journey),
    ("streamed_first_picture", streamed::first_picture),
    ("streamed_flight_mib", streamed::flight),
    ("cog_percent_read", streamed::part_of_a_cog),
    ("bake_vs_blender", bake::against_blender),
    ("tenfold_triangles", bake::tenfold_triangles),
    ("material_vs_standard", materials::against_standard),
    ("default_scene_loading", default_scene::loading),
    ("default_scene_frame", default_scene::frame),
    ("idle_overhead", idle_overhead),
    ("first_picture_seconds", terrain::first_picture),
    ("height_queries_a_second", terrain::height_queries),
    ("ray_casts_a_second", terrain::ray_casts),
    ("bake_4096_seconds", materials::bake),
    ("dearest_material_feature", materials::features),
    ("tenfold_board", life::tenfold_board),
    ("tenfold_pattern", life::tenfold_pattern),
    ("tenfold_heightmap", terrain::tenfold_heightmap),
];

const HD: UVec2 = uvec2(1280, 720);

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let rows: Vec<_> =
        ROWS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|part| name.contains(part))).collect();
    if rows.is_empty() {
        common::fail(format!("the rows are {}", ROWS.map(|(name, _)| name).join(", ")));
    }
    let adapter = Rig::with(()).world().resource::<RenderAdapterInfo>().0.clone();
    for (name, measure) in rows {
        let (figure, details) = measure();
        println!("{name}: {figure:.3}  ({details}; {}, {})", adapter.name, adapter.driver_info);
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median frame of each app, in milliseconds.
fn frame_times<const N: usize>(rigs: [&mut Rig; N], frames: usize, before_frame: impl Fn(&mut Rig, usize)) -> [f64; N] {
    time_frames(rigs, frames, before_frame).map(median)
}

/// The mean, for work that falls on some frames only, which a median would hide.
fn mean_frame_times<const N: usize>(
    rigs: [&mut Rig; N],
    frames: usize,
    before_frame: impl Fn(&mut Rig, usize),
) -> [f64; N] {
    time_frames(rigs, frames, before_frame).map(|times| times.iter().sum::<f64>() / times.len() as f64)
}

/// Every frame of each app, after two to warm up. They take turns, so that drift hits all alike.
fn time_frames<const N: usize>(
    mut rigs: [&mut Rig; N],
    frames: usize,
    before_frame: impl Fn(&mut Rig, usize),
) -> [Vec<f64>; N] {
    let round = |frame| {
        rigs.each_mut().map(|rig| {
            before_frame(rig, frame);
            1e3 * seconds(|| rig.frames(1))
        })
    };
    let rounds: Vec<_> = (0..frames + 2).map(round).collect();
    std::array::from_fn(|index| rounds[2..].iter().map(|times| times[index]).collect())
}

/// The time that `work` takes, and how many MiB it adds to the process at its peak (on Linux).
fn seconds_and_mebibytes(work: impl FnOnce()) -> (f64, f64) {
    let peak = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    // This resets the peak to the present size.
    std::fs::write("/proc/self/clear_refs", "5").ok();
    let (before, seconds) = (peak(), seconds(work));
    (seconds, peak().zip(before).map_or(f64::NAN, |(after, before)| (after - before) / 1024.0))
}

/// Compares a job on a square of `side` with the same on ten times the area.
fn tenfold(side: u32, mut job: impl FnMut(u32) -> (f64, f64)) -> Row {
    let sides = [side, (f64::from(side) * 10.0_f64.sqrt()) as u32];
    let [usual, large] = sides.map(|side| {
        let runs = [(); 3].map(|()| job(side));
        (median(runs.map(|run| run.0)), runs[0].1)
    });
    let details = format!(
        "{}²: {:.3} s and {:.0} MiB; {}²: {:.3} s and {:.0} MiB",
        sides[0], usual.0, usual.1, sides[1], large.0, large.1
    );
    (large.0 / usual.0, details)
}

fn idle_overhead() -> Row {
    let mut rigs = [Rig::with(ReliefPlugins), Rig::with(())];
    let cameras = rigs.each_mut().map(|rig| {
        let camera = rig.camera(HD, default());
        rig.picture(camera)
    });
    assert_eq!(cameras[0], cameras[1]);
    let [with, without] = frame_times(rigs.each_mut(), 1000, |_, _| {});
    (with / without, format!("an empty 720p frame takes {with:.3} ms with the plugins and {without:.3} ms without"))
}
