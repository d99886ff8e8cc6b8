//! From two files to PNGs, with no window or GPU.

use std::{path::Path, thread::sleep, time::Duration};

use bevy::prelude::*;
use bevy_relief::tangent::save_png;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{Arguments, common::fail, models};

const STEPS: f32 = 1000.0;

pub fn run(arguments: &Arguments, high: &Path, low: &Path) -> AppExit {
    let outputs = [&arguments.out, &arguments.height, &arguments.occlusion];
    outputs.into_iter().flatten().for_each(|path| check_output(path));
    let [detailed, simple] = [high, low].map(|path| models::open(path).unwrap_or_else(|error| fail(error)));

    let mut task = arguments.settings().spawn(detailed, simple);
    let style =
        ProgressStyle::with_template("Baking {wide_bar} {percent}%, {eta} left").unwrap_or_else(|error| fail(error));
    let bar = ProgressBar::new(STEPS as u64).with_style(style);
    let result = loop {
        if let Some(result) = task.take_result() {
            break result;
        }
        bar.set_position((task.fraction() * STEPS) as u64);
        sleep(Duration::from_millis(20));
    };
    bar.finish_and_clear();
    let baked = result.unwrap_or_else(|error| fail(error));

    println!("{}", baked.report);
    if baked.height_map.is_some() {
        println!("Heights run from {} to {}", baked.height_range.x, baked.height_range.y);
    }
    for (map, path) in [Some(baked.normal_map), baked.height_map, baked.occlusion_map].iter().zip(outputs) {
        let (Some(map), Some(path)) = (map, path) else { continue };
        save_png(map, path).unwrap_or_else(|error| fail(error));
        println!("Saved {}", path.display());
    }
    AppExit::Success
}

/// Before the minutes that a bake may take.
fn check_output(path: &Path) {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        fail(format!("{}: maps are written as .png", path.display()));
    }
    if !std::path::absolute(path).is_ok_and(|path| path.parent().is_some_and(Path::is_dir)) {
        fail(format!("{}: its folder does not exist", path.display()));
    }
}
