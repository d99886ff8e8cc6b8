//! Short ways to scatter's system parameters.

use bevy::{ecs::system::SystemState, prelude::*};
use bevy_relief::scatter::{ScatterEditor, ScatterInstance};

use super::Rig;

impl Rig {
    pub fn scatter<T>(&mut self, act: impl FnOnce(&mut ScatterEditor) -> T) -> T {
        act(&mut SystemState::<ScatterEditor>::new(self.world()).get_mut(self.world()).unwrap())
    }

    pub fn instances(&mut self, rect: Rect) -> Vec<ScatterInstance> {
        self.scatter(|editor| editor.query().within(rect).unwrap())
    }
}
