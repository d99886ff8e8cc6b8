//! Levels the ground.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

#[derive(Default)]
pub struct Flatten {
    /// In world units. Without it, each stroke keeps to the height at which it begins.
    height: Option<f32>,
    is_picking: bool,
}

impl Tool for Flatten {
    fn hint(&self) -> &'static str {
        match (self.is_picking, self.height) {
            (true, _) => "Click the ground to take its height.",
            (_, Some(_)) => "Levels the ground at this height.",
            (_, None) => "Levels the ground at the height where you press.",
        }
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.horizontal(|ui| {
            ui.toggle_value(&mut self.is_picking, "Pick height");
            if let Some(height) = &mut self.height {
                ui.add(egui::DragValue::new(height).speed(0.1).range(-1e9..=1e9));
                if ui.button("Forget it").clicked() {
                    self.height = None;
                }
            }
        });
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        if std::mem::take(&mut self.is_picking) {
            self.height = Some(point.y);
            return Action::Say(format!("Picked the height {:.2}", point.y));
        }
        Action::Drag(tools.brush(BrushEffect::Flatten, point.with_y(self.height.unwrap_or(point.y))))
    }
}
