//! Paints a layer.

use bevy::prelude::*;
use bevy_egui::egui::Ui;

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

#[derive(Default)]
pub struct Paint {
    removes: bool,
}

impl Tool for Paint {
    fn hint(&self) -> &'static str {
        "Paints the layer that is chosen below."
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.checkbox(&mut self.removes, "Take it off, and let the rules choose");
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        let effect = if self.removes { BrushEffect::ErasePaint } else { BrushEffect::Paint(tools.layer) };
        Action::Drag(tools.brush(effect, point))
    }
}
