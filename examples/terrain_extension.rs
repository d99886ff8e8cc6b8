//! A few lines of your own WGSL on top of the terrain's default material: contour lines, and wet rock.

mod common;

use bevy::{pbr::MaterialExtension, prelude::*, render::render_resource::AsBindGroup, shader::ShaderRef};
use bevy_relief::{
    prelude::*,
    terrain::{TerrainExtension, TerrainExtensionPlugin},
};
use common::{
    Flags, Unfinished,
    outdoors::{LAKE_VIEW, Outdoors},
};

/// Shows a game's own shader on top of the terrain's layers
#[derive(clap::Parser)]
struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

const SHADER: &str = "shaders/contours.wgsl";
const ROCK: u32 = 2;
const REACH: f32 = 9000.0;

/// The fields are described in the shader.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Contours {
    #[uniform(100)]
    color: LinearRgba,
    #[uniform(100)]
    interval: f32,
    #[uniform(100)]
    wet_layer: u32,
    #[uniform(100)]
    wetness: f32,
}

impl MaterialExtension for Contours {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    common::app("terrain_extension", &mut arguments.flags, "Space: rain   Drag: orbit")
        .add_plugins(TerrainExtensionPlugin::<Contours>::default())
        .add_systems(Startup, setup)
        .add_systems(Update, switch_rain.run_if(not(overlay_wants_keyboard)))
        .run()
}

fn setup(mut commands: Commands, flags: Res<Flags>, assets: Res<AssetServer>, mut outdoors: Outdoors) {
    let quality = outdoors.fitting_quality();
    let contours = Contours { color: LinearRgba::rgb(0.9, 0.35, 0.05), interval: 50.0, wet_layer: ROCK, wetness: 1.0 };
    commands.spawn((Terrain::landscape(0), quality.detail(), TerrainExtension(contours)));

    commands.spawn(Unfinished::until_loaded(assets.load::<Shader>(SHADER)));
    commands.spawn(outdoors.sun(quality, REACH));
    let projection = Projection::from(PerspectiveProjection { far: 100.0 * REACH, ..default() });
    commands.spawn(flags.orbit_camera(LAKE_VIEW.0, LAKE_VIEW.1)).insert((projection, outdoors.air(quality, REACH)));
}

fn switch_rain(keys: Res<ButtonInput<KeyCode>>, mut contours: Single<&mut TerrainExtension<Contours>>) {
    if keys.just_pressed(KeyCode::Space) {
        contours.wetness = 1.0 - contours.wetness;
    }
}
