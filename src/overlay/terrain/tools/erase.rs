//! Takes edits back.

use bevy::prelude::*;

use super::{Action, TerrainTools, Tool};
use crate::terrain::BrushEffect;

pub struct Erase;

impl Tool for Erase {
    fn hint(&self) -> &'static str {
        "Takes heights, paint, tint and holes back to the source."
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        Action::Drag(tools.brush(BrushEffect::Erase, point))
    }
}
