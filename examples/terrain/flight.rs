//! Moves the camera until the user takes over, and keeps it near the world's origin.

use bevy::{
    camera_controller::free_camera::{FreeCamera, FreeCameraState},
    prelude::*,
};
use bevy_relief::{overlay::TerrainTools, prelude::*, terrain::TerrainExtent};

use crate::common::Flags;

/// In metres, and metres a second.
const CLEARANCE: f32 = 60.0;
const GLIDE_SPEED: f32 = 25.0;
const FARTHEST_FROM_ORIGIN: f32 = 4000.0;

#[derive(Component)]
pub enum Autopilot {
    Circle,
    Glide,
}

pub fn plugin(app: &mut App) {
    let in_window = |flags: Res<Flags>| flags.screenshot.is_none();
    app.add_systems(Update, (hand_over, fly, shift_origin.run_if(in_window)).chain());
}

fn hand_over(
    mut commands: Commands,
    camera: Single<Entity, With<Autopilot>>,
    keys: Res<ButtonInput<KeyCode>>,
    mouse: Res<ButtonInput<MouseButton>>,
    (tools, overlay): (Res<TerrainTools>, Res<Overlay>),
) {
    use KeyCode::*;
    let is_editing = tools.is_in_use() || overlay.visible;
    if keys.any_pressed([KeyW, KeyA, KeyS, KeyD, KeyQ, KeyE]) || mouse.get_pressed().len() > 0 || is_editing {
        // A fresh controller starts from where the camera now looks.
        commands.entity(*camera).remove::<Autopilot>().insert(FreeCameraState::default());
    }
}

fn fly(camera: Single<(&mut Transform, &Autopilot)>, terrain: TerrainQuery, time: Res<Time>) {
    let (mut camera, autopilot) = camera.into_inner();
    let seconds = time.delta_secs();
    if let Autopilot::Circle = autopilot {
        return camera.rotate_around(Vec3::ZERO, Quat::from_rotation_y(0.15 * seconds));
    }
    camera.rotate_y(0.01 * seconds);
    let heading = camera.forward().with_y(0.0).normalize_or_zero();
    camera.translation += heading * GLIDE_SPEED * seconds;
    let ground_ahead = |distance: f32| terrain.height((camera.translation + heading * distance).xz()).unwrap_or(0.0);
    let (floor, goal) = (
        ground_ahead(0.0) + CLEARANCE,
        [100.0, 250.0, 400.0].map(ground_ahead).into_iter().fold(0.0, f32::max) + 3.0 * CLEARANCE,
    );
    camera.translation.y.smooth_nudge(&goal, 0.15, seconds);
    camera.translation.y = camera.translation.y.max(floor);
}

fn shift_origin(mut camera: Single<&mut Transform, With<FreeCamera>>, mut terrain: Single<&mut Terrain>) {
    let away = camera.translation.xz().round();
    if matches!(terrain.extent, TerrainExtent::Endless { .. }) && away.length() > FARTHEST_FROM_ORIGIN {
        terrain.origin += away.as_dvec2();
        camera.translation -= vec3(away.x, 0.0, away.y);
    }
}
