//! Evens bumps out.

use bevy::prelude::*;

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

pub struct Smooth;

impl Tool for Smooth {
    fn hint(&self) -> &'static str {
        "Evens bumps out. A larger brush smooths larger ones."
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        Action::Drag(tools.brush(BrushEffect::Smooth, point))
    }
}
