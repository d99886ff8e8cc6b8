//! Where the time of the `terrain` example's first view goes.

use bevy::{core_pipeline::prepass::DepthPrepass, prelude::*};
use bevy_relief::{prelude::*, scatter::Scatter, terrain::TerrainShadows, water::Sea};

use crate::{
    HD, Row,
    common::outdoors::{LAKE_VIEW, Outdoors, Quality},
    frame_times,
    rig::{Rig, looking},
    seconds,
};

/// How far the example sees through its haze, in metres.
const REACH: f32 = 9000.0;

fn spawn_landscape(rig: &mut Rig) -> [Entity; 2] {
    let landscape = Terrain::landscape(0).with_size(Vec2::splat(16_384.0)).without_water();
    let look = (TerrainLayers::natural().with_shore(0.0), Quality::Low.detail(), TerrainShadows::default());
    let terrain = rig.spawn((landscape, look, Scatter::temperate()));
    [terrain, rig.spawn((Sea::default(), ChildOf(terrain)))]
}

/// Seconds until all has been baked and has grown, with nothing drawn.
pub fn loading() -> Row {
    let mut rig = Rig::new();
    rig.blind_camera(HD, looking(LAKE_VIEW.0, LAKE_VIEW.1));
    rig.frames(3);
    spawn_landscape(&mut rig);
    let whole = seconds(|| rig.settle());
    (whole, format!("{whole:.1} s until the ground, its textures and its plants are there"))
}

/// Milliseconds for a frame at low quality. A part's cost is what taking it away saves, after those before it.
pub fn frame() -> Row {
    let mut rig = Rig::new();
    let (sun, air) =
        rig.run(|mut outdoors: Outdoors| (outdoors.sun(Quality::Low, REACH / 8.0), outdoors.air(Quality::Low, REACH)));
    let sun = rig.spawn(sun);
    let camera = rig.camera(HD, looking(LAKE_VIEW.0, LAKE_VIEW.1));
    rig.insert(
        camera,
        (air, DepthPrepass, Projection::from(PerspectiveProjection { far: 100.0 * REACH, ..default() })),
    );
    let [terrain, sea] = spawn_landscape(&mut rig);

    let time = |rig: &mut Rig| {
        rig.settle();
        frame_times([rig], 9, |_, _| {})[0]
    };
    let removals: [(&str, &dyn Fn(&mut Rig)); 5] = [
        ("scatter", &|rig| _ = rig.world().entity_mut(terrain).remove::<Scatter>()),
        ("the sea", &|rig| _ = rig.world().despawn(sea)),
        ("Bevy's shadows", &|rig| rig.edit::<DirectionalLight>(sun).shadow_maps_enabled = false),
        ("textures", &|rig| rig.insert(terrain, TerrainLayers::default())),
        ("plain ground", &|rig| _ = rig.world().despawn(terrain)),
    ];
    let whole = time(&mut rig);
    let mut left = whole;
    let parts = removals.map(|(name, remove)| {
        remove(&mut rig);
        let before = std::mem::replace(&mut left, time(&mut rig));
        format!("{name} {:.0}", before - left)
    });
    (whole, format!("in ms: {}, the sky and the rest {left:.0}", parts.join(", ")))
}
