//! Cuts and fills holes.

use bevy::prelude::*;

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

pub enum Holes {
    Cut,
    Fill,
}

impl Tool for Holes {
    fn hint(&self) -> &'static str {
        match self {
            Self::Cut => "Opens the ground, for a cave or a cellar.",
            Self::Fill => "Closes holes that were cut.",
        }
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        let effect = match self {
            Self::Cut => BrushEffect::CutHole,
            Self::Fill => BrushEffect::FillHole,
        };
        Action::Drag(tools.brush(effect, point))
    }
}
