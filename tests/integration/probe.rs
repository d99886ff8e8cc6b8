//! What `scripts/check-editor` adds to the README's quick start, to see inside it. It is a module here
//! so that it is formatted and linted.
#![allow(dead_code, reason = "only the script runs it")]

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy::{input::mouse::MouseButtonInput, log::LogPlugin, prelude::*};
use bevy_relief::{
    prelude::*,
    scatter::ScatterPlugin,
    terrain::{TerrainEdited, TerrainLevel, TerrainSaved, terrain_failed},
};

/// Around the ground that the script works on.
const REGION: Rect = Rect { min: vec2(-2300.0, 1600.0), max: vec2(-1300.0, 2600.0) };

pub fn plugin(app: &mut App) {
    let has_changed = on_message::<TerrainEdited>.or_eager(run_once);
    app.add_systems(Update, (report_clicks, report_saves, describe.run_if(terrain_loaded.and_then(has_changed))));
}

/// Another program, with no renderer, that loads the level and describes it.
pub fn serve() {
    let load = |mut commands: Commands, assets: Res<AssetServer>| {
        commands.spawn(TerrainLevel(assets.load("terrain.level")));
    };
    let exit = |mut exit: MessageWriter<AppExit>| _ = exit.write(AppExit::Success);
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default(), TerrainPlugin::default()))
        .add_plugins((LogPlugin::default(), ScatterPlugin::default()))
        .add_systems(Startup, load)
        .add_systems(Update, (describe.run_if(terrain_loaded), exit.run_if(terrain_loaded.or_else(terrain_failed))))
        .run();
}

/// Hashes of every height and hole in the region, and of the weights at every fourth sample.
fn describe(query: TerrainQuery, terrain: Single<Entity, With<Terrain>>) {
    let grid = query.height_grid(*terrain, REGION).unwrap();
    let points = (0..250 * 250).map(|index| REGION.min + 4.0 * ivec2(index % 250, index / 250).as_vec2());
    let ground = query.snapshot(*terrain).unwrap().ignoring_holes();
    let weights = points.flat_map(|point| ground.all_layer_weights(point).unwrap());
    let holes = grid.holes.iter().map(|&hole| f32::from(hole));
    println!("ground heights={} weights={} holes={}", hash(grid.heights.iter().copied()), hash(weights), hash(holes));
}

fn hash(values: impl Iterator<Item = f32>) -> u64 {
    let mut hasher = DefaultHasher::new();
    values.for_each(|value| value.to_bits().hash(&mut hasher));
    hasher.finish()
}

/// Those beside the panel, in each way that it might look.
fn report_clicks(
    buttons: Res<ButtonInput<MouseButton>>,
    mut inputs: MessageReader<MouseButtonInput>,
    mut pointer: MessageReader<bevy::picking::pointer::PointerInput>,
    window: Single<&Window>,
) {
    let is_press = |input: &&bevy::picking::pointer::PointerInput| input.button_just_pressed(PointerButton::Primary);
    let presses =
        inputs.read().filter(|input| input.state.is_pressed()).count() + pointer.read().filter(is_press).count();
    let is_in_scene = window.cursor_position().is_some_and(|cursor| cursor.x < 900.0);
    if is_in_scene && presses + buttons.get_just_pressed().count() > 0 {
        println!("the game saw a click");
    }
}

fn report_saves(mut saves: MessageReader<TerrainSaved>) {
    saves.read().for_each(|save| println!("saved {:?}", save.result));
}
