//! What the examples share: their flags, a window or a screenshot, the help line and the overlay.
#![allow(dead_code, reason = "each example uses only a part")]

pub mod classic;
pub mod headless;
pub mod outdoors;
#[cfg(not(target_family = "wasm"))]
mod screenshot;
mod settling;
#[cfg(target_family = "wasm")]
mod web;

#[allow(unused_imports, reason = "each example uses only a part")]
pub use settling::Unfinished;
#[cfg(target_family = "wasm")]
#[allow(unused_imports, reason = "each example uses only a part")]
pub use web::{fail, say};

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

use bevy::{
    camera_controller::free_camera::{FreeCameraPlugin, FreeCameraState},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    prelude::*,
    render::diagnostic::RenderDiagnosticsPlugin,
};
use bevy_panorbit_camera::{PanOrbitCamera, PanOrbitCameraPlugin};
use bevy_relief::prelude::*;

#[derive(clap::Args, Resource, Clone)]
pub struct Flags {
    /// Open no window: wait until all has loaded, save a PNG and exit
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// The size of the window or picture
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = picture_size)]
    pub size: UVec2,
    /// Where the camera stands
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    pub camera: Option<Vec3>,
    /// What the camera looks at
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    pub look_at: Option<Vec3>,
    /// Reload shaders and assets when they are saved
    #[arg(long)]
    pub hot_reload: bool,
}

impl Flags {
    /// The flags' view, or else this one.
    pub fn view_from(&self, eye: Vec3, target: Vec3) -> Transform {
        let (eye, target) = (self.camera.unwrap_or(eye), self.look_at.unwrap_or(target));
        // Looking straight down, north is at the top.
        Transform::from_translation(eye).looking_at(target, if eye.xz() == target.xz() { Vec3::NEG_Z } else { Vec3::Y })
    }

    /// A camera that the mouse turns around its target.
    pub fn orbit_camera(&self, eye: Vec3, target: Vec3) -> impl Bundle {
        let orbit = PanOrbitCamera { focus: self.look_at.unwrap_or(target), ..default() };
        (Camera3d::default(), self.view_from(eye, target), orbit)
    }
}

/// `N` numbers between separators.
pub fn numbers<T: FromStr, const N: usize>(text: &str, separators: &[char]) -> Result<[T; N], String> {
    let numbers: Option<Vec<T>> = text.split(separators).map(|part| part.trim().parse().ok()).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or(format!("expected {N} numbers joined by '{}'", separators[0]))
}

pub fn size(text: &str) -> Result<UVec2, String> {
    numbers(text, &['x', 'X']).map(UVec2::from)
}

fn picture_size(text: &str) -> Result<UVec2, String> {
    Some(size(text)?)
        .filter(|size| size.min_element() > 0 && size.max_element() <= 8192)
        .ok_or("a side must be from 1 to 8192".into())
}

fn point(text: &str) -> Result<Vec3, String> {
    Some(Vec3::from(numbers(text, &[','])?)).filter(|point| point.is_finite()).ok_or("it must be finite".into())
}

/// Reads the command line. A mistake in it gets one line.
pub fn arguments<A: clap::Parser>() -> A {
    #[cfg(target_family = "wasm")]
    let parsed = A::try_parse_from(web::command_line());
    #[cfg(not(target_family = "wasm"))]
    let parsed = A::try_parse();
    parsed.unwrap_or_else(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        let text = error.to_string();
        let summary = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        fail(summary.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}

#[cfg(not(target_family = "wasm"))]
pub fn say(line: &str) {
    println!("{line}");
}

#[cfg(not(target_family = "wasm"))]
pub fn fail(cause: impl Display) -> ! {
    eprintln!("error: {cause}");
    std::process::exit(1)
}

/// Reads and decodes a file. An error names it.
pub fn open<T, E: Display>(path: &Path, decode: impl FnOnce(&[u8]) -> Result<T, E>) -> Result<T, String> {
    let decoded = std::fs::read(path)
        .map_err(|error| error.to_string())
        .and_then(|bytes| decode(&bytes).map_err(|error| error.to_string()));
    decoded.map_err(|cause| format!("{}: {cause}", path.display()))
}

/// The text at the bottom of the window: the example's keys, under its latest news.
#[derive(Resource, Default)]
pub struct Help {
    pub keys: String,
    pub news: String,
}

/// A window with the overlay; or, with `--screenshot` or no display, a picture.
pub fn app(name: &str, flags: &mut Flags, keys: &str) -> App {
    if flags.screenshot.is_none()
        && cfg!(target_os = "linux")
        && std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty())
    {
        let beside_program = std::env::current_exe().unwrap_or_default().with_file_name(format!("{name}.png"));
        println!("There is no display, so this saves a picture instead.");
        flags.screenshot = Some(beside_program);
    }
    let mut app = App::new();
    app.insert_resource(flags.clone()).insert_resource(Help { keys: keys.into(), ..default() });
    #[cfg(not(target_family = "wasm"))]
    if let Some(path) = &flags.screenshot {
        app.add_plugins((headless::plugins(default()), ReliefPlugins));
        screenshot::install(&mut app, path.clone(), flags.size);
        return app;
    }
    let window = Window { title: format!("bevy_relief: {name}"), resolution: flags.size.into(), ..default() };
    #[cfg(target_family = "wasm")]
    let (window, assets) = (web::on_canvas(window), web::assets());
    #[cfg(not(target_family = "wasm"))]
    let assets = {
        let watches = flags.hot_reload || cfg!(feature = "hot_reload");
        AssetPlugin { watch_for_changes_override: Some(watches), ..headless::assets() }
    };
    let plugins = DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }).set(assets);
    app.add_plugins((plugins, ReliefPlugins, RenderDiagnosticsPlugin, FreeCameraPlugin, PanOrbitCameraPlugin))
        .add_systems(Startup, spawn_help.run_if(|flags: Res<Flags>| flags.screenshot.is_none()))
        .add_systems(Update, (show_help, keep_help_beside_overlay))
        .add_systems(
            Last,
            (
                enable_cameras::<true>,
                enable_cameras::<false>.run_if(overlay_wants_pointer.or_else(overlay_wants_keyboard)),
            )
                .chain(),
        );
    #[cfg(target_family = "wasm")]
    web::install(&mut app, flags);
    app
}

/// What makes a camera show a debug view's numbers as they are, on black.
pub fn plain_output() -> impl Bundle {
    (Camera { clear_color: Color::BLACK.into(), ..default() }, Tonemapping::None, DebandDither::Disabled, Msaa::Off)
}

#[derive(Component)]
struct HelpLine;

/// In logical pixels.
const OVERLAY_WIDTH: f32 = 380.0;

fn spawn_help(mut commands: Commands) {
    let node =
        Node { position_type: PositionType::Absolute, left: px(0), bottom: px(0), padding: px(8).all(), ..default() };
    let text = (HelpLine, Text::default(), TextFont::from_font_size(13.0));
    commands.spawn((Name::new("Help"), node, BackgroundColor(Color::BLACK.with_alpha(0.6)), children![text]));
}

fn show_help(help: Res<Help>, mut text: Single<&mut Text, With<HelpLine>>) {
    if help.is_changed() {
        text.0 = format!("{}\n{}\nF1: overlay", help.news, help.keys).trim().into();
    }
}

fn keep_help_beside_overlay(
    (overlay, window): (Res<Overlay>, Single<&Window>),
    (line, mut nodes): (Single<&ChildOf, With<HelpLine>>, Query<&mut Node>),
) -> Result {
    let room = if overlay.visible { window.width() - OVERLAY_WIDTH } else { window.width() };
    nodes.get_mut(line.parent())?.map_unchanged(|node| &mut node.max_width).set_if_neq(px(room));
    Ok(())
}

fn enable_cameras<const ENABLED: bool>(
    mut flying: Query<&mut FreeCameraState>,
    mut orbiting: Query<&mut PanOrbitCamera>,
) {
    flying.iter_mut().for_each(|mut camera| camera.enabled = ENABLED);
    orbiting.iter_mut().for_each(|mut camera| camera.enabled = ENABLED);
}
