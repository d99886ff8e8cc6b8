//! Short ways to a terrain's system parameters.

use bevy::{
    ecs::{schedule::ScheduleLabel, system::SystemState},
    prelude::*,
    render::camera::CameraRenderGraph,
    time::TimeUpdateStrategy,
};
use bevy_relief::prelude::*;

use super::{FRAME, Rig};

impl Rig {
    pub fn query<T>(&mut self, ask: impl FnOnce(&TerrainQuery) -> T) -> T {
        let mut state = SystemState::<TerrainQuery>::new(self.world());
        ask(&state.get(self.app.world()).unwrap())
    }

    pub fn editor<T>(&mut self, act: impl FnOnce(&mut TerrainEditor) -> T) -> T {
        let mut state = SystemState::<TerrainEditor>::new(self.world());
        let outcome = act(&mut state.get_mut(self.world()).unwrap());
        state.apply(self.world());
        outcome
    }

    pub fn status(&self, terrain: Entity) -> &TerrainStatus {
        self.get(terrain)
    }

    /// Makes each frame long, so that patches take two frames to ease and not twenty.
    pub fn skip_easing(&mut self) {
        self.world().insert_resource(TimeUpdateStrategy::ManualDuration(10 * FRAME));
    }

    /// A camera that asks for detail but draws nothing, which is much faster.
    pub fn blind_camera(&mut self, size: UVec2, transform: Transform) -> Entity {
        let camera = self.camera(size, transform);
        self.insert(camera, CameraRenderGraph::new(DrawNothing));
        self.render_world().resource_mut::<Schedules>().entry(DrawNothing);
        camera
    }
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct DrawNothing;
