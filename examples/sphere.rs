//! A turning brick sphere with no UVs: flat on the left, normal-mapped on the right.

mod common;

use bevy::{
    camera::{SubCameraView, Viewport, visibility::RenderLayers},
    prelude::*,
};
use bevy_relief::{prelude::*, sphere::SphereDebugView, tangent::Bricks};
use common::{Flags, Help};

const KEYS: &str =
    "Left: flat   Right: normal-mapped   Drag: orbit   S: split view   Space: pause   Up, Down: strength";

/// Shows a sphere with procedural UVs
#[derive(clap::Parser, Resource, Clone)]
struct Arguments {
    /// A debug view on black, of the whole mapped sphere
    #[arg(long, value_parser = ["normals", "uvs"])]
    view: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

/// Draws the flat sphere over the left half of the picture.
#[derive(Component)]
struct LeftHalf;

#[derive(Component)]
struct Mapped;

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    common::app("sphere", &mut arguments.flags, KEYS)
        .insert_resource(arguments)
        .insert_resource(ClearColor(Color::srgb(0.05, 0.05, 0.06)))
        .add_systems(Startup, setup)
        .add_systems(Update, (fit_left_half, press_keys.run_if(not(overlay_wants_keyboard))))
        .run()
}

fn setup(
    mut commands: Commands,
    arguments: Res<Arguments>,
    (mut meshes, mut images, mut materials): (
        ResMut<Assets<Mesh>>,
        ResMut<Assets<Image>>,
        ResMut<Assets<SphereMaterial>>,
    ),
) {
    let bricks = Bricks::default();
    let base = StandardMaterial {
        base_color_texture: Some(images.add(bricks.color_map())),
        normal_map_texture: Some(images.add(bricks.normal_map())),
        perceptual_roughness: 0.55,
        ..default()
    };
    let view = match arguments.view.as_deref() {
        Some("normals") => SphereDebugView::Normals,
        Some(_) => SphereDebugView::Uvs,
        None => SphereDebugView::Off,
    };
    let mapping = SphereMapping::default().with_repeat(vec2(4.0, 2.0)).with_spin(0.03).with_debug_view(view);
    let mut material = |strength| {
        MeshMaterial3d(
            materials.add(SphereMaterial { base: base.clone(), extension: mapping.clone().with_strength(strength) }),
        )
    };
    let mesh = Mesh3d(meshes.add(Sphere::new(1.0).mesh().uv(128, 64).with_removed_attribute(Mesh::ATTRIBUTE_UV_0)));
    commands.spawn((Name::new("Mapped sphere"), Mapped, mesh.clone(), material(1.0)));
    commands.spawn((common::classic::sun(vec3(0.25, 0.7, 0.65)), RenderLayers::from_layers(&[0, 1])));

    let ambient = common::classic::ambient(0.08);
    let camera = commands.spawn((arguments.flags.orbit_camera(vec3(0.0, 0.6, 3.1), Vec3::ZERO), ambient.clone())).id();
    if arguments.view.is_some() {
        commands.entity(camera).insert(common::plain_output());
        return;
    }
    commands.spawn((Name::new("Flat sphere"), mesh, material(0.0), RenderLayers::layer(1)));
    let over_the_first = Camera { order: 1, clear_color: ClearColorConfig::None, ..default() };
    commands.spawn((LeftHalf, Camera3d::default(), over_the_first, ambient, RenderLayers::layer(1), ChildOf(camera)));
    commands.entity(camera).insert(IsDefaultUiCamera);
}

fn fit_left_half(mut camera: Single<&mut Camera, With<LeftHalf>>) {
    let Some(full_size) = camera.physical_target_size() else { return };
    let size = uvec2(full_size.x.div_ceil(2), full_size.y);
    camera.viewport = Some(Viewport { physical_size: size, ..default() });
    camera.sub_camera_view = Some(SubCameraView { full_size, offset: Vec2::ZERO, size });
}

fn press_keys(
    keys: Res<ButtonInput<KeyCode>>,
    mut left_half: Query<&mut Camera, With<LeftHalf>>,
    sphere: Single<&MeshMaterial3d<SphereMaterial>, With<Mapped>>,
    (mut materials, mut help): (ResMut<Assets<SphereMaterial>>, ResMut<Help>),
    (state, mut next): (Res<State<SphereState>>, ResMut<NextState<SphereState>>),
) {
    for key in keys.get_just_pressed() {
        match (key, materials.get_mut(*sphere)) {
            (KeyCode::KeyS, _) => left_half.iter_mut().for_each(|mut camera| camera.is_active ^= true),
            (KeyCode::Space, _) => {
                next.set(if *state.get() == SphereState::Running { SphereState::Paused } else { SphereState::Running })
            }
            (KeyCode::ArrowUp | KeyCode::ArrowDown, Some(mut material)) => {
                let strength = &mut material.extension.strength;
                *strength = (*strength + if *key == KeyCode::ArrowUp { 0.25 } else { -0.25 }).max(0.0);
                help.news = format!("Strength: {strength}");
            }
            _ => {}
        }
    }
}
