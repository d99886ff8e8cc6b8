mod picture;
mod places;

use bevy::prelude::*;
use bevy_relief::water::{WaterHit, WaterQuery};

use crate::rig::Rig;

pub fn water_at(rig: &mut Rig, point: Vec2) -> Option<WaterHit> {
    rig.run(move |water: WaterQuery| water.at(point))
}
