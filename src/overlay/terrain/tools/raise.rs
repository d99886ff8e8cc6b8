//! Raises and lowers.

use bevy::prelude::*;

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

/// The height of one whole dab, in radii, so that a large brush makes a hill of the same shape.
pub struct Raise(f32);

impl Raise {
    pub const UP: Self = Self(0.2);
    pub const DOWN: Self = Self(-0.2);
}

impl Tool for Raise {
    fn hint(&self) -> &'static str {
        if self.0 > 0.0 { "Hold the button to lift the ground." } else { "Hold the button to dig." }
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        Action::Drag(tools.brush(BrushEffect::Raise(self.0 * tools.radius), point))
    }
}
