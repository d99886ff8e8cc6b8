//! Eroded mountains, two lakes and the river between them, a road over a pass, a house and a boat.

mod common;

use std::f32::consts::{FRAC_PI_2, TAU};

use avian3d::prelude::*;
use bevy::{camera_controller::free_camera::FreeCamera, math::DVec2, prelude::*};
use bevy_relief::{
    prelude::*,
    scatter::Scatter,
    terrain::{Erode, Eroded, ErosionProgress, Pad, Road, TerrainShadows},
    water::{Buoyant, Lake, River},
};
use common::{
    Flags, Help,
    outdoors::{Outdoors, Quality},
};

/// Shows erosion, water, a road and a pad together
#[derive(clap::Parser, Resource)]
struct Arguments {
    /// Low is the default on a software adapter
    #[arg(long)]
    quality: Option<Quality>,
    #[command(flatten)]
    flags: Flags,
}

/// The place in the landscape that the world's origin lies at. All other places are world x and z.
const MIDDLE: DVec2 = DVec2::new(-1300.0, 1900.0);
const EYE: Vec2 = vec2(-84.0, 114.0);
const HOUSE: Vec2 = vec2(-28.0, 22.0);
const TARN: Vec3 = vec3(105.0, 53.0, -370.0);
const RIVER: [(f32, f32); 10] = [
    (105., -340.),
    (108., -300.),
    (122., -255.),
    (106., -205.),
    (112., -150.),
    (85., -85.),
    (72., -20.),
    (28., 30.),
    (-8., 68.),
    (-50., 88.),
];
const ROAD: [(f32, f32); 13] = [
    (-22., 6.),
    (0., -40.),
    (42., -100.),
    (60., -165.),
    (20., -190.),
    (8., -235.),
    (52., -270.),
    (40., -305.),
    (-8., -325.),
    (5., -365.),
    (42., -420.),
    (40., -510.),
    (-40., -600.),
];
/// Of `TerrainLayers::natural`.
const EARTH: usize = 3;

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    common::app("valley", &mut arguments.flags, "WASD, Q, E: fly   Shift: fast   Right mouse: look")
        .insert_resource(arguments)
        .add_plugins(PhysicsPlugins::default())
        .add_systems(Startup, raise_mountains)
        .add_systems(Update, (show_progress, (settle_the_valley, furnish).run_if(any_match_filter::<Added<Eroded>>)))
        .add_systems(PostUpdate, stay_above_ground.before(TransformSystems::Propagate))
        .run()
}

fn raise_mountains(mut commands: Commands, arguments: Res<Arguments>, mut outdoors: Outdoors) {
    let quality = arguments.quality.unwrap_or(outdoors.fitting_quality());
    // No tree stands between the eye and the house.
    let yard = |point: DVec2| (point - MIDDLE).as_vec2().distance(HOUSE.lerp(EYE, 0.25)) / 10.0 - 4.5;
    let mut scatter = Scatter::temperate();
    scatter.kinds[..2].iter_mut().for_each(|trees| *trees = trees.clone().with_mask_fn(yard));
    commands.spawn((
        Terrain::landscape(0).without_water().with_origin(MIDDLE),
        Erode::default().with_sea_level(0.0),
        TerrainLayers::natural().with_shore(-2.0),
        TerrainShadows::default(),
        scatter,
        quality.detail(),
    ));
    // Bevy's own shadows need only reach the house: the mountains cast theirs.
    commands.spawn(outdoors.sun(quality, 300.0));
    let projection = Projection::from(PerspectiveProjection { far: 1e5, ..default() });
    let flying = FreeCamera { walk_speed: 15.0, run_speed: 200.0, ..default() };
    commands.spawn((Camera3d::default(), projection, outdoors.air(quality, 9000.0), flying));
}

fn stay_above_ground(mut camera: Single<&mut Transform, With<Camera3d>>, ground: TerrainQuery) {
    let floor = on_ground(&ground, camera.translation.xz()).y.max(0.0);
    camera.translation.y = camera.translation.y.max(floor + 1.7);
}

fn show_progress(erosion: Query<&ErosionProgress>, mut help: ResMut<Help>) {
    let news =
        erosion.iter().map(|erosion| format!("Raining on the mountains: {:.0}%", 100.0 * erosion.fraction())).collect();
    if help.news != news {
        help.news = news;
    }
}

fn on_ground(ground: &TerrainQuery, place: impl Into<Vec2>) -> Vec3 {
    let place = place.into();
    vec3(place.x, ground.height(place).unwrap_or_default(), place.y)
}

/// A round outline that is not quite a circle.
fn blob(radius: f32) -> Pad {
    let corner =
        |angle: f32| Vec2::from_angle(angle) * radius * (1.0 + 0.16 * (3.0 * angle).sin() + 0.12 * (2.0 * angle).cos());
    Pad::polygon((0..48).map(|index| corner(index as f32 / 48.0 * TAU)))
}

fn settle_the_valley(mut commands: Commands, terrain: Single<Entity, With<Eroded>>, ground: TerrainQuery) {
    let mut river = RIVER.map(|place| on_ground(&ground, place) - 0.6 * Vec3::Y);
    (river[0].y, river[1].y) = (TARN.y - 0.7, TARN.y - 0.8);
    (river[8].y, river[9].y) = (0.15, 0.0);
    commands.entity(*terrain).insert(children![
        (Name::new("Low lake"), Lake::default().with_height(0.0), Transform::from_xyz(-400.0, 0.0, 0.0)),
        // A shelf with a dip in it holds the high lake.
        (Name::new("Shelf"), blob(52.0).with_shoulder(45.0), Transform::from_translation(TARN)),
        (Name::new("Dip"), blob(14.0).with_shoulder(40.0), Transform::from_translation(TARN - 7.0 * Vec3::Y)),
        (Name::new("High lake"), Lake::default(), Transform::from_translation(TARN)),
        (Name::new("River"), River::through(river).with_width(9.0).with_shoulder(16.0).with_speed(0.8)),
        (
            Name::new("Road"),
            Road::through(ROAD.map(|place| on_ground(&ground, place))).with_width(4.5).with_shoulder(14.0)
        ),
    ]);
}

fn furnish(
    mut commands: Commands,
    (ground, flags): (TerrainQuery, Res<Flags>),
    mut camera: Single<&mut Transform, With<Camera3d>>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) {
    **camera = flags.view_from(on_ground(&ground, EYE), vec3(70.0, 28.0, -130.0));
    let mut part = |mesh: Mesh, [red, green, blue]: [f32; 3], transform: Transform| {
        let material = StandardMaterial { perceptual_roughness: 0.85, ..Color::srgb(red, green, blue).into() };
        (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(material)), transform)
    };
    let (red, white, dark, wood) = ([0.5, 0.13, 0.09], [0.85, 0.83, 0.78], [0.16, 0.17, 0.19], [0.42, 0.27, 0.15]);
    let block = |x, y, z| Mesh::from(Cuboid::new(x, y, z));
    let at = Transform::from_xyz;

    let place = Transform::from_translation(on_ground(&ground, HOUSE)).with_rotation(Quat::from_rotation_y(1.0));
    let mut house = commands.spawn((
        Name::new("House"),
        Pad::rectangle(vec2(10.0, 14.0)).with_layer(EARTH),
        place,
        Visibility::default(),
    ));
    let gable = Extrusion::new(Triangle2d::new(vec2(-3.0, 0.0), vec2(3.0, 0.0), vec2(0.0, 2.1)), 9.0);
    house.with_child(part(block(6.0, 3.2, 9.0), red, at(0.0, 1.6, 0.0))).with_child(part(
        gable.into(),
        red,
        at(0.0, 3.2, 0.0),
    ));
    house.with_child(part(block(0.7, 1.8, 0.7), white, at(0.0, 5.4, -1.5))).with_child(part(
        block(1.1, 2.1, 0.1),
        white,
        at(0.0, 1.05, 4.5),
    ));
    for side in [-1.0, 1.0] {
        let slope = at(1.7 * side, 4.2, 0.0).with_rotation(Quat::from_rotation_z(-0.61 * side));
        house.with_child(part(block(4.3, 0.18, 9.8), dark, slope));
        for along in [-2.8, 0.0, 2.8] {
            house.with_child(part(block(0.08, 1.4, 1.2), white, at(3.0 * side, 1.8, along)));
            house.with_child(part(block(0.1, 1.1, 0.9), dark, at(3.0 * side, 1.8, along)));
        }
    }

    let outline =
        [(0.0, 2.3), (-0.6, 1.2), (-0.8, 0.0), (-0.6, -1.8), (0.6, -1.8), (0.8, 0.0), (0.6, 1.2)].map(Vec2::from);
    let hull = Mesh::from(Extrusion::new(ConvexPolygon::new_unchecked(outline), 0.6))
        .rotated_by(Quat::from_rotation_x(-FRAC_PI_2));
    let sail = Extrusion::new(Triangle2d::new(vec2(-2.2, 0.0), vec2(0.0, 0.0), vec2(0.0, 3.8)), 0.02);
    commands.spawn((
        Name::new("Boat"),
        (RigidBody::Dynamic, Collider::cuboid(1.5, 0.6, 3.8), Buoyant::default().with_density(0.3)),
        part(hull, wood, at(-42.0, 0.2, 85.0).with_rotation(Quat::from_rotation_y(0.9))),
        children![
            part(Cylinder::new(0.05, 4.6).into(), wood, at(0.0, 2.5, -0.7)),
            part(sail.into(), white, at(0.0, 0.9, -0.7).with_rotation(Quat::from_rotation_y(FRAC_PI_2 + 0.3))),
        ],
    ));
}
