//! The switch of each plugin.

use bevy::prelude::*;
use bevy_egui::egui::{Grid, Ui};

use crate::PluginState;

pub(super) fn show(ui: &mut Ui, world: &mut World) {
    Grid::new("plugins").spacing([12.0, 8.0]).show(ui, |ui| {
        #[cfg(feature = "terrain")]
        switch::<crate::terrain::TerrainState>(ui, world, "Terrain");
        #[cfg(feature = "water")]
        switch::<crate::water::WaterState>(ui, world, "Water");
        #[cfg(feature = "scatter")]
        switch::<crate::scatter::ScatterState>(ui, world, "Scatter");
        #[cfg(feature = "normal_mapped")]
        switch::<crate::normal_mapped::NormalMappedState>(ui, world, "Normal mapping");
        #[cfg(feature = "sphere")]
        switch::<crate::sphere::SphereState>(ui, world, "Spheres");
        #[cfg(feature = "life")]
        switch::<crate::life::LifeState>(ui, world, "Life");
        switch::<crate::mesh_debug::MeshDebugState>(ui, world, "Mesh debugging");
    });
    ui.add_space(8.0);
    ui.weak("A plugin that follows one of the game's states takes its cue from it again at the next transition.");
}

fn switch<P: PluginState>(ui: &mut Ui, world: &mut World, name: &str) {
    let Some(state) = world.get_resource::<State<P>>().map(|state| *state.get()) else { return };
    ui.label(name);
    for (choice, label) in [(P::RUNNING, "Running"), (P::PAUSED, "Paused"), (P::OFF, "Off")] {
        if ui.selectable_label(state == choice, label).clicked() {
            set_state(world, choice);
        }
    }
    ui.end_row();
}

pub(super) fn set_state<P: PluginState>(world: &mut World, state: P) {
    if let Some(mut next) = world.get_resource_mut::<NextState<P>>() {
        next.set(state);
    }
}
