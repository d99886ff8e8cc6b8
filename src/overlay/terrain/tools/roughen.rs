//! Adds bumps.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

pub struct Roughen {
    /// The width of the largest bumps, in radii.
    size: f32,
    seed: u32,
}

impl Default for Roughen {
    fn default() -> Self {
        Self { size: 0.5, seed: 0 }
    }
}

impl Tool for Roughen {
    fn hint(&self) -> &'static str {
        "Adds bumps, which grow for as long as you hold the button."
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.horizontal(|ui| {
            ui.add(egui::Slider::new(&mut self.size, 0.05..=2.0).logarithmic(true).text("Bumps"));
            if ui.button("Shuffle").clicked() {
                self.seed = self.seed.wrapping_add(1);
            }
        });
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        let size = self.size * tools.radius;
        Action::Drag(tools.brush(BrushEffect::Roughen { height: 0.15 * size, size, seed: self.seed }, point))
    }
}
