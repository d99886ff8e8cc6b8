//! Colours the ground.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

pub struct Tint {
    /// Linear.
    color: [f32; 3],
    cover: f32,
    removes: bool,
}

impl Default for Tint {
    fn default() -> Self {
        Self { color: [0.3, 0.09, 0.03], cover: 0.7, removes: false }
    }
}

impl Tool for Tint {
    fn hint(&self) -> &'static str {
        "Colours the ground, and keeps its grain."
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.horizontal(|ui| {
            ui.color_edit_button_rgb(&mut self.color);
            ui.add(egui::Slider::new(&mut self.cover, 0.0..=1.0).text("Cover"));
            ui.checkbox(&mut self.removes, "Take it off");
        });
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        let cover = if self.removes { 0.0 } else { self.cover };
        let color = LinearRgba::from_vec3(Vec3::from(self.color).clamp(Vec3::ZERO, Vec3::ONE)).with_alpha(cover);
        Action::Drag(tools.brush(BrushEffect::Tint(color), point))
    }
}
