//! An example as a page of `scripts/web`: its flags, its canvas and its progress bar.

use std::{fmt::Display, time::Duration};

use bevy::{asset::AssetMetaCheck, prelude::*, time::TimeUpdateStrategy};
use bevy_relief::BackgroundBudget;
use web_sys::js_sys::decode_uri_component;

use super::{
    Flags,
    settling::{CALM_FRAMES, Scene},
};

/// Behind the loading screen, only its bar needs the page.
const SLICE_WHILE_LOADING: Duration = Duration::from_millis(100);

/// The page's address as a command line: `?scene=all&cpu` is `--scene=all --cpu`.
pub fn command_line() -> Vec<String> {
    let query = web_sys::window().and_then(|window| window.location().search().ok()).unwrap_or_default();
    let flags = query.split(['?', '&']).filter_map(|flag| decode_uri_component(flag).ok());
    // Links gather parameters such as `utm_source` on their way.
    let flags = flags.map(String::from).filter(|flag| !flag.is_empty() && !flag.starts_with("utm_"));
    ["page".into()].into_iter().chain(flags.map(|flag| format!("--{flag}"))).collect()
}

/// Sets an attribute of the page's loading screen, which its script and styles follow.
fn tell_page(attribute: &str, value: impl Display) {
    let document = web_sys::window().and_then(|window| window.document());
    if let Some(screen) = document.and_then(|document| document.get_element_by_id("loading")) {
        screen.set_attribute(attribute, &value.to_string()).ok();
    }
}

pub fn fail(cause: impl Display) -> ! {
    tell_page("data-error", &cause);
    web_sys::wasm_bindgen::throw_str(&cause.to_string())
}

pub fn say(line: &str) {
    web_sys::console::log_1(&line.into());
}

pub fn on_canvas(window: Window) -> Window {
    Window { canvas: Some("canvas".into()), fit_canvas_to_parent: true, ..window }
}

pub fn assets() -> AssetPlugin {
    AssetPlugin { meta_check: AssetMetaCheck::Never, ..default() }
}

/// With `--screenshot` the page stands still, as that picture does.
pub fn install(app: &mut App, flags: &Flags) {
    if flags.screenshot.is_some() {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    }
    app.add_systems(Last, show_when_loaded);
}

fn show_when_loaded(
    mut scene: Scene,
    flags: Res<Flags>,
    mut budget: ResMut<BackgroundBudget>,
    mut calm_frames: Local<u32>,
) {
    if *calm_frames > CALM_FRAMES {
        return;
    }
    let was_calm = *calm_frames > 0;
    let is_calm = if flags.screenshot.is_some() { scene.is_settled(was_calm) } else { scene.is_loaded(was_calm) };
    *calm_frames = if is_calm { *calm_frames + 1 } else { 0 };
    budget.slice = SLICE_WHILE_LOADING;
    match scene.erosion() {
        Some(fraction) => tell_page("data-progress", format!("{fraction} Raining on the mountains")),
        None => tell_page("data-progress", "1 Building the scene"),
    }
    if *calm_frames > CALM_FRAMES {
        *budget = default();
        tell_page("hidden", "");
    }
}
