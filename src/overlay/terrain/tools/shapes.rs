//! Places roads and pads.

use bevy::prelude::*;

use super::placing::Shape;
use crate::terrain::{Pad, Road};

impl Shape for Road {
    const NAME: &str = "Road";
    const HINT: &str = "Click along its way. Drag a point to move it.";
    const IS_LINE: bool = true;

    fn new(points: &[Vec3]) -> Self {
        Self::through(points.to_vec())
    }

    fn points(&mut self) -> Option<&mut Vec<Vec3>> {
        Some(&mut self.points)
    }
}

impl Shape for Pad {
    const NAME: &str = "Pad";
    const HINT: &str = "Click to level ground for a building. Drag to move it.";

    fn new(_: &[Vec3]) -> Self {
        Self::default()
    }
}
