//! Points every camera at an image, waits for the scene to settle, and saves it.

use std::{path::PathBuf, time::Duration};

use bevy::{
    app::ScheduleRunnerPlugin,
    camera::{CameraUpdateSystems, RenderTarget, ShadowLodOrigin},
    prelude::*,
    render::view::screenshot::{Screenshot, ScreenshotCaptured},
    time::TimeUpdateStrategy,
};

use super::{
    fail, headless,
    settling::{self, CALM_FRAMES, Scene},
};

#[derive(Resource)]
struct Picture {
    path: PathBuf,
    image: Handle<Image>,
    size: UVec2,
}

pub fn install(app: &mut App, path: PathBuf, size: UVec2) {
    settling::install(app);
    let image = app.world_mut().resource_mut::<Assets<Image>>().add(headless::target(size));
    // Time stands still, so that a picture is the same on any machine.
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
        .insert_resource(Picture { path, image, size })
        .add_plugins(ScheduleRunnerPlugin::run_loop(Duration::ZERO))
        .add_systems(PostUpdate, redirect_cameras.before(CameraUpdateSystems))
        .add_systems(Last, take_when_settled);
}

fn redirect_cameras(
    mut commands: Commands,
    mut targets: Query<(Entity, &mut RenderTarget), Added<Camera>>,
    picture: Res<Picture>,
) {
    for (camera, mut target) in targets.iter_mut().filter(|(_, target)| matches!(**target, RenderTarget::Window(_))) {
        *target = picture.image.clone().into();
        // Bevy assumes this of a camera on a window.
        commands.entity(camera).insert(ShadowLodOrigin);
    }
}

fn take_when_settled(mut commands: Commands, mut scene: Scene, picture: Res<Picture>, mut calm_frames: Local<u32>) {
    let is_settled = scene.is_settled(*calm_frames > 0);
    *calm_frames = if is_settled || *calm_frames >= CALM_FRAMES { *calm_frames + 1 } else { 0 };
    // A frame of terrain takes seconds on a software adapter, so only those around the picture are drawn.
    scene.draw_terrain(calm_frames.abs_diff(CALM_FRAMES) <= 1);
    if *calm_frames == CALM_FRAMES {
        commands.spawn(Screenshot::image(picture.image.clone())).observe(save);
    }
}

fn save(captured: On<ScreenshotCaptured>, picture: Res<Picture>, mut exit: MessageWriter<AppExit>) {
    let Picture { path, size, .. } = &*picture;
    let rgb: Vec<_> =
        captured.image.data.iter().flat_map(|rgba| rgba.chunks(4)).flat_map(|pixel| &pixel[..3]).copied().collect();
    let format = image::ImageFormat::from_path(path).unwrap_or(image::ImageFormat::Png);
    if let Err(error) = image::save_buffer_with_format(path, &rgb, size.x, size.y, image::ColorType::Rgb8, format) {
        fail(format!("{}: {error}", path.display()));
    }
    println!("Saved {}", path.display());
    exit.write(AppExit::Success);
}
