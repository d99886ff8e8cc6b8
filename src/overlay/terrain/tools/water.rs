//! Places rivers and lakes.

use bevy::prelude::*;

use super::placing::Shape;
use crate::water::{Lake, LakeStatus, River};

impl Shape for River {
    const NAME: &str = "River";
    const HINT: &str = "Click from its source down. Drag a point to move it.";
    const IS_LINE: bool = true;

    fn new(points: &[Vec3]) -> Self {
        Self::through(points.to_vec())
    }

    fn points(&mut self) -> Option<&mut Vec<Vec3>> {
        Some(&mut self.points)
    }
}

impl Shape for Lake {
    const NAME: &str = "Lake";
    const HINT: &str = "Click a hollow, and it fills to its brim.";

    fn new(_: &[Vec3]) -> Self {
        Self::default()
    }

    fn trouble(entity: EntityRef) -> Option<&'static str> {
        let status = entity.get::<LakeStatus>()?;
        (status.is_settled() && status.level.is_none()).then_some("It has no hollow: water would run away from there.")
    }
}
