//! What a game pays for plugins that it does not use.

use bevy::{ecs::change_detection::Tick, prelude::*, render::RenderApp};
use bevy_relief::prelude::*;

use crate::rig::Rig;

fn last_runs(rig: &Rig) -> Vec<(String, Tick)> {
    let worlds = [rig.app.world(), rig.app.sub_app(RenderApp).world()];
    let schedules = worlds.into_iter().flat_map(|world| world.resource::<Schedules>().iter());
    let systems = schedules.filter_map(|(_, schedule)| schedule.systems().ok()).flatten();
    systems.map(|(_, system)| (system.name().to_string(), system.get_last_run())).collect()
}

/// The names of the systems that run in a frame, with a camera and nothing else.
fn running_systems(mut rig: Rig) -> Vec<String> {
    rig.camera(uvec2(16, 16), default());
    rig.frames(20);
    let before = last_runs(&rig);
    rig.frames(1);
    last_runs(&rig).into_iter().zip(before).filter(|(now, before)| now != before).map(|((name, _), _)| name).collect()
}

#[test]
fn until_something_is_spawned_the_plugins_run_few_systems() {
    let bevys = running_systems(Rig::with(()));
    let mut ours = running_systems(Rig::with(ReliefPlugins));
    ours.retain(|name| !bevys.contains(name));
    assert!(ours.iter().any(|name| name.ends_with("end_frame")) && ours.len() <= 6, "{ours:#?}");
}
