//! Points every camera at an image, waits for the scene to settle, and saves it.

use std::{path::PathBuf, time::Duration};

use bevy::{
    app::ScheduleRunnerPlugin,
    camera::{CameraUpdateSystems, RenderTarget, ShadowLodOrigin},
    core_pipeline::Core3d,
    ecs::schedule::ScheduleLabel,
    prelude::*,
    render::{
        RenderApp,
        camera::CameraRenderGraph,
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
    time::TimeUpdateStrategy,
};
use bevy_relief::{prelude::*, scatter::ScatterStatus, terrain::TerrainError, water::LakeStatus};

use super::{fail, headless};

/// Shaders load, and meshes and shadows arrive, within this many frames.
const CALM_FRAMES: u32 = 6;

/// While any entity has this, the screenshot waits.
#[derive(Component, Default)]
pub struct Unfinished(Option<UntypedHandle>);

impl Unfinished {
    /// Waits only until this asset has loaded.
    pub fn until_loaded(asset: impl Into<UntypedHandle>) -> Self {
        Self(Some(asset.into()))
    }
}

#[derive(Resource)]
struct Picture {
    path: PathBuf,
    image: Handle<Image>,
    size: UVec2,
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct DrawNothing;

pub fn install(app: &mut App, path: PathBuf, size: UVec2) {
    app.sub_app_mut(RenderApp).init_schedule(DrawNothing);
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

fn take_when_settled(
    mut commands: Commands,
    (unfinished, mut terrains, boards, lakes): (
        Query<&Unfinished>,
        Query<(&TerrainStatus, Option<&ScatterStatus>, &mut Visibility)>,
        Query<&LifeStatus>,
        Query<&LakeStatus>,
    ),
    (materials, spheres): (Res<Assets<NormalMapped>>, Res<Assets<SphereMaterial>>),
    (picture, assets): (Res<Picture>, Res<AssetServer>),
    mut cameras: Query<&mut CameraRenderGraph, With<Camera3d>>,
    mut calm_frames: Local<u32>,
) {
    for (status, scatter, mut visibility) in &mut terrains {
        status.error().filter(|error| !matches!(error, TerrainError::MissingMap(_))).inspect(|error| fail(error));
        // Drawing a terrain while it loads would only take the processor from its baking.
        let is_loaded = status.is_loaded() && (*calm_frames > 0 || scatter.is_none_or(ScatterStatus::is_settled));
        visibility.set_if_neq(if is_loaded { Visibility::Inherited } else { Visibility::Hidden });
    }
    let settled = unfinished
        .iter()
        .all(|waiting| waiting.0.as_ref().is_some_and(|asset| assets.is_loaded_with_dependencies(asset)))
        && terrains
            .iter()
            .all(|(status, scatter, _)| status.is_settled() && scatter.is_none_or(ScatterStatus::is_settled))
        && lakes.iter().all(LakeStatus::is_settled)
        && boards.iter().all(LifeStatus::is_settled)
        && materials.iter().all(|(_, material)| material.is_ready())
        && spheres.iter().all(|(_, sphere)| sphere.extension.is_ready());
    *calm_frames = if settled || *calm_frames >= CALM_FRAMES { *calm_frames + 1 } else { 0 };
    // A frame of terrain takes seconds on a software adapter, so only those around the picture are drawn.
    let draws = terrains.is_empty() || calm_frames.abs_diff(CALM_FRAMES) <= 1;
    for mut graph in &mut cameras {
        graph.0 = if draws { Core3d.intern() } else { DrawNothing.intern() };
    }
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
