//! Makes a straight slope between two clicks.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

#[derive(Default)]
pub struct Ramp {
    start: Option<Vec3>,
}

impl Tool for Ramp {
    fn hint(&self) -> &'static str {
        if self.start.is_some() { "Click its other end." } else { "Click one end of the ramp." }
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        if ui.add_enabled(self.start.is_some(), egui::Button::new("Start again")).clicked() {
            self.start = None;
        }
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        match self.start.take() {
            Some(start) => Action::Dab(tools.brush(BrushEffect::Ramp { to: point }, start)),
            None => {
                self.start = Some(point);
                Action::Say(String::new())
            }
        }
    }

    fn start(&self) -> Option<Vec3> {
        self.start
    }
}
