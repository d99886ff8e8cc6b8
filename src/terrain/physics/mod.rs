//! Heightfield colliders for Avian, made only where bodies are.

mod bodies;
mod colliders;
mod hold;
mod lift;
mod reach;
mod shape;
mod squares;

use avian3d::prelude::*;
use bevy::{
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
};

use super::{
    components::Terrain,
    schedule::{TerrainStage, TerrainSystems},
};
pub(crate) use bodies::Bodies;
use colliders::{ColliderSet, update_colliders};

/// Asks for terrain colliders around an entity that is no body, such as one that casts rays.
/// Bodies that can move get them without it, once they are near the ground.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[non_exhaustive]
pub struct TerrainColliderFocus {
    /// In world units; at most 512 cells.
    #[reflect(@0.0..=1000.0_f32)]
    pub radius: f32,
}

impl TerrainColliderFocus {
    /// Colliders within `radius`.
    pub const fn new(radius: f32) -> Self {
        Self { radius }
    }
}

impl Default for TerrainColliderFocus {
    fn default() -> Self {
        Self::new(16.0)
    }
}

/// Marks a static body that is one square of a terrain, and names that terrain.
///
/// It takes the terrain's `Friction`, `Restitution` and `CollisionLayers`.
#[derive(Component, Debug)]
#[relationship(relationship_target = TerrainColliders)]
pub struct TerrainCollider(Entity);

impl TerrainCollider {
    /// The terrain's entity.
    pub fn terrain(&self) -> Entity {
        self.0
    }
}

/// The colliders that a terrain has at present.
#[derive(Component, Debug)]
#[relationship_target(relationship = TerrainCollider, linked_spawn)]
pub struct TerrainColliders(Vec<Entity>);

pub(super) struct ColliderPlugin;

impl Plugin for ColliderPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<TerrainColliderFocus>()
            .register_required_components::<Terrain, ColliderSet>()
            .add_observer(release_colliders);
    }

    /// Avian's plugins may come after this one, so only now is its schedule known.
    fn finish(&self, app: &mut App) {
        if app.is_plugin_added::<PhysicsTransformPlugin>() {
            app.insert_resource(bodies::HasTransformSync);
        }
        for schedule in physics_schedules(app) {
            let system = (hold::hold_bodies, update_colliders)
                .chain()
                .run_if(resource_exists::<ContactGraph>)
                .in_set(TerrainStage::Physics);
            app.add_systems(schedule, system.before(PhysicsSystems::First));
            // In `PostUpdate`, physics comes before transforms are propagated and the terrain's other systems after.
            if schedule != PostUpdate.intern() {
                app.configure_sets(schedule, TerrainStage::Physics.in_set(TerrainSystems));
            }
        }
    }
}

/// Those in which Avian steps; none if the game has not added it.
pub(crate) fn physics_schedules(app: &App) -> Vec<InternedScheduleLabel> {
    let schedules = app.world().resource::<Schedules>().iter().map(|(_, schedule)| schedule);
    let stepping = schedules.filter(|schedule| schedule.graph().system_sets.contains(PhysicsSystems::StepSimulation));
    stepping.filter(|_| app.is_plugin_added::<PhysicsSchedulePlugin>()).map(Schedule::label).collect()
}

fn release_colliders(removed: On<Remove, Terrain>, mut sets: Query<&mut ColliderSet>, mut commands: Commands) {
    if let Ok(mut set) = sets.get_mut(removed.entity) {
        *set = default();
    }
    commands.entity(removed.entity).queue_silenced(|mut terrain: EntityWorldMut| {
        terrain.despawn_related::<TerrainColliders>();
    });
}
