//! A small game on the public API alone: walk about, and dig craters to trap the rolling balls.

#[path = "../common/mod.rs"]
mod common;
mod level;
mod player;
mod screens;

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::prelude::*;
use common::{Flags, Unfinished};

const KEYS: &str = "W, S: walk   A, D: turn   Space: dig a crater   B: more balls   Escape: pause";

/// A small game: dig craters to trap the rolling balls
#[derive(clap::Parser)]
struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

#[derive(States, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Screen {
    Menu,
    Loading,
    Playing,
    Paused,
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    let mut app = common::app("game", &mut arguments.flags, KEYS);
    app.world_mut().spawn((Unfinished::default(), DespawnOnEnter(Screen::Playing)));
    app.insert_state(if arguments.flags.screenshot.is_some() { Screen::Loading } else { Screen::Menu })
        .follow_state(|screen: &Screen| match screen {
            Screen::Menu => TerrainState::Off,
            Screen::Loading | Screen::Playing => TerrainState::Running,
            Screen::Paused => TerrainState::Paused,
        })
        .follow_state(|screen: &Screen| if *screen == Screen::Playing { LifeState::Running } else { LifeState::Paused })
        .add_plugins((PhysicsPlugins::default(), level::plugin, player::plugin, screens::plugin))
        .add_systems(Update, pause_physics.run_if(state_changed::<Screen>))
        .run()
}

fn pause_physics(screen: Res<State<Screen>>, mut time: ResMut<Time<Physics>>) {
    if *screen.get() == Screen::Playing { time.unpause() } else { time.pause() }
}
