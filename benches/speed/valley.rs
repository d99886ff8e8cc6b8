//! Water, far shadows, pads and erosion.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{Erode, Pad, TerrainShadows},
    water::Sea,
};

use crate::{
    HD, Row,
    common::{classic, outdoors::LAKE_VIEW},
    frame_times,
    rig::{Rig, looking, pixels},
    seconds_and_mebibytes, tenfold,
};

/// The README's view of the textured landscape, tilted down until its lake fills half of it.
fn stage(add: impl FnOnce(&mut Rig, Entity)) -> (Rig, Entity) {
    let mut rig = Rig::new();
    rig.spawn(classic::sun(vec3(-0.86, 0.31, -0.4)));
    let camera = rig.camera(HD, looking(LAKE_VIEW.0, LAKE_VIEW.1 - 1500.0 * Vec3::Y));
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e6, ..default() }));
    let terrain = rig.spawn((Terrain::landscape(0).without_water(), TerrainLayers::natural().with_shore(0.0)));
    add(&mut rig, terrain);
    rig.settle();
    (rig, camera)
}

/// The frame's time with something added, over that without; and the part of the picture that it changes.
fn cost_of(add: impl FnOnce(&mut Rig, Entity)) -> Row {
    let mut stages = [stage(add), stage(|_, _| {})];
    let [with, without] = stages.each_mut().map(|(rig, camera)| rig.picture(*camera));
    let changed = pixels(HD).filter(|&pixel| with.color(pixel).distance(without.color(pixel)) > 12.0).count();
    let [with, without] = frame_times(stages.each_mut().map(|(rig, _)| rig), 21, |_, _| {});
    let share = 100.0 * changed as f64 / f64::from(HD.element_product());
    (with / without, format!("{with:.2} ms a frame against {without:.2} ms; it changes {share:.0}% of the pixels"))
}

pub fn water_over_half_the_screen() -> Row {
    cost_of(|rig, _| _ = rig.spawn(Sea::default()))
}

pub fn far_shadows() -> Row {
    cost_of(|rig, terrain| rig.insert(terrain, TerrainShadows::default()))
}

/// With nothing drawn, so that what they add is not lost in the frame.
pub fn thousand_pads() -> Row {
    let mut rigs = [1000, 0].map(|count| {
        let mut rig = Rig::new();
        rig.blind_camera(HD, looking(LAKE_VIEW.0, LAKE_VIEW.1));
        rig.spawn(Terrain::landscape(0));
        for index in 0..count {
            rig.spawn((
                Pad::default(),
                Transform::from_xyz((index % 40) as f32 * 50.0, 300.0, (index / 40) as f32 * 50.0),
            ));
        }
        rig.settle();
        rig
    });
    let [with, without] = frame_times(rigs.each_mut(), 500, |_, _| {});
    (
        with / without,
        format!("a still frame that draws nothing takes {with:.3} ms with them and {without:.3} ms without"),
    )
}

pub fn tenfold_erosion() -> Row {
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain = rig.spawn(());
    tenfold(2049, |side| {
        rig.insert(terrain, Terrain::landscape(0).with_cell_size(4.0).with_size(Vec2::splat(4.0 * (side - 1) as f32)));
        rig.frames(1);
        let ground = rig.query(|query| query.snapshot(terrain)).unwrap();
        seconds_and_mebibytes(|| drop(Erode::default().with_resolution(side).bake(&ground, |_| true).unwrap()))
    })
}
