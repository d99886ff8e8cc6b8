//! Bevy without a window, for screenshots, tests and benchmarks.

use bevy::{
    asset::UnapprovedPathMode,
    prelude::*,
    render::render_resource::{TextureFormat, TextureUsages},
};

/// The checkout's `assets` folder, wherever the program is run from.
pub fn assets() -> AssetPlugin {
    AssetPlugin {
        file_path: concat!(env!("CARGO_MANIFEST_DIR"), "/assets").into(),
        watch_for_changes_override: Some(false),
        // A file named on the command line may lie anywhere.
        unapproved_path_mode: UnapprovedPathMode::Allow,
        ..default()
    }
}

/// Each `App::update` draws a whole frame, with no pipeline left compiling.
#[cfg(not(target_family = "wasm"))]
pub fn plugins(settings: bevy::render::settings::WgpuSettings) -> bevy::app::PluginGroupBuilder {
    use bevy::{
        log::{Level, LogPlugin},
        render::{RenderPlugin, pipelined_rendering::PipelinedRenderingPlugin},
        window::ExitCondition,
        winit::WinitPlugin,
    };

    DefaultPlugins
        .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
        .set(RenderPlugin { render_creation: settings.into(), synchronous_pipeline_compilation: true, ..default() })
        .set(LogPlugin { level: Level::WARN, filter: "wgpu=error,bevy_render::renderer=error".into(), ..default() })
        .set(assets())
        .disable::<WinitPlugin>()
        .disable::<PipelinedRenderingPlugin>()
}

/// An image for a camera to draw into.
pub fn target(size: UVec2) -> Image {
    let mut image = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    image
}

/// Does what `App::run` does before the first frame.
#[cfg(not(target_family = "wasm"))]
pub fn start(app: &mut App) {
    while app.plugins_state() == bevy::app::PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
}
