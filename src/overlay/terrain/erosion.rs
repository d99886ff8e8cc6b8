//! The button that erodes a terrain.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::TerrainTools;
use crate::terrain::{Erode, Eroded, ErosionError, ErosionProgress, Terrain, TerrainExtent, TerrainLayers};

pub(super) fn show(ui: &mut Ui, world: &mut World, terrain: Entity, tools: &mut TerrainTools, settings: &mut Erode) {
    if let Some(progress) = world.get::<ErosionProgress>(terrain) {
        ui.add(egui::ProgressBar::new(progress.fraction()).desired_width(240.0).show_percentage());
        if ui.button("Stop").clicked() {
            world.entity_mut(terrain).remove::<Erode>();
        }
        return;
    }
    let Some(before) = world.get::<Terrain>(terrain).cloned() else { return };
    if matches!(before.extent, TerrainExtent::Endless { .. }) {
        ui.weak(ErosionError::Endless.to_string());
        return;
    }
    ui.add(egui::Slider::new(&mut settings.strength, 0.0..=4.0).text("Depth of valleys"));
    ui.horizontal(|ui| {
        for resolution in [513, 1025, 2049, 4097] {
            ui.selectable_value(&mut settings.resolution, resolution, format!("{resolution}²"));
        }
        if ui.button("Erode").on_hover_text("Replaces the source with a heightmap. Edits stay on top").clicked() {
            let mut settings = settings.clone();
            settings.sea_level = world.get::<TerrainLayers>(terrain).and_then(|layers| layers.shore);
            let erode = move |world: &mut World| {
                world.get_entity_mut(terrain).into_iter().for_each(|mut terrain| _ = terrain.insert(settings.clone()));
            };
            let restore = move |world: &mut World| {
                world
                    .get_entity_mut(terrain)
                    .into_iter()
                    .for_each(|mut terrain| _ = terrain.remove::<(Erode, Eroded)>().insert(before.clone()));
            };
            erode(world);
            tools.history.record_commands(terrain, restore, erode);
        }
    });
}
