//! The bodies that can move, and where Avian is about to take them.

use avian3d::{physics_transform::PhysicsTransformConfig, prelude::*, schedule::LastPhysicsTick};
use bevy::{
    ecs::system::{SystemChangeTick, SystemParam},
    prelude::*,
};

/// Present if Avian copies a changed `Transform` to a body's `Position`.
#[derive(Resource)]
pub(crate) struct HasTransformSync;

pub(crate) struct Body<'a> {
    pub entity: Entity,
    pub is_dynamic: bool,
    pub is_asleep: bool,
    pub position: Vec3,
    pub velocity: Vec3,
    pub parts: Vec<Part<'a>>,
}

/// One collider of a body, in the world.
pub(crate) struct Part<'a> {
    pub entity: Entity,
    pub shape: &'a Collider,
    pub position: Vec3,
    pub rotation: Quat,
    /// Of a sphere around it.
    pub radius: f32,
    /// Nothing for a sensor, which the ground does not hold up.
    pub layers: Option<CollisionLayers>,
}

impl Body<'_> {
    /// Spheres that hold it: their centres and radii.
    pub fn spheres(&self) -> impl Iterator<Item = (Vec3, f32)> {
        let bare = self.parts.is_empty().then_some((self.position, 0.0));
        self.parts.iter().map(|part| (part.position, part.radius)).chain(bare)
    }

    pub fn shift(&mut self, by: Vec3) {
        self.position += by;
        self.parts.iter_mut().for_each(|part| part.position += by);
    }
}

#[derive(SystemParam)]
pub(crate) struct Bodies<'w, 's> {
    bodies: Query<
        'w,
        's,
        (
            Entity,
            &'static RigidBody,
            (Ref<'static, Position>, &'static Rotation, Option<&'static LinearVelocity>),
            Option<&'static RigidBodyColliders>,
            Has<Sleeping>,
        ),
    >,
    colliders: Query<'w, 's, (&'static Collider, &'static ColliderTransform, &'static CollisionLayers, Has<Sensor>)>,
    // `GlobalTransform` is stale for whatever was spawned or moved in this frame.
    pub transforms: TransformHelper<'w, 's>,
    sync: (Option<Res<'w, HasTransformSync>>, Option<Res<'w, PhysicsTransformConfig>>),
    last_step: Res<'w, LastPhysicsTick>,
    ticks: SystemChangeTick,
}

impl Bodies<'_, '_> {
    pub fn movable(&self) -> Vec<Body<'_>> {
        let follows_transforms =
            self.sync.0.is_some() && self.sync.1.as_ref().is_some_and(|sync| sync.transform_to_position);
        let movable = self.bodies.iter().filter(|(_, kind, ..)| !kind.is_static());
        let bodies = movable.map(|(entity, kind, (position, rotation, velocity), parts, is_asleep)| {
            // As in Avian, the `Transform` counts unless the game has written the `Position` since the last step.
            let is_written =
                !position.is_added() && position.last_changed().is_newer_than(self.last_step.0, self.ticks.this_run());
            let transform =
                (follows_transforms && !is_written).then(|| self.transforms.compute_global_transform(entity).ok());
            let (position, rotation) = match transform.flatten() {
                Some(transform) => (transform.translation(), transform.rotation()),
                None => (position.0, rotation.0),
            };
            let part = |entity: Entity| {
                let (shape, offset, &layers, is_sensor) = self.colliders.get(entity).ok()?;
                let bounds = shape.shape().compute_local_aabb();
                let scale = shape.scale().abs().max(offset.scale.abs()).max_element();
                Some(Part {
                    entity,
                    shape,
                    position: position + rotation * offset.translation,
                    rotation: rotation * offset.rotation.0,
                    radius: scale * bounds.mins.abs().max(bounds.maxs.abs()).length(),
                    layers: (!is_sensor).then_some(layers),
                })
            };
            let parts = parts.into_iter().flat_map(RigidBodyColliders::iter).filter_map(part).collect();
            let velocity = velocity.map_or(Vec3::ZERO, |velocity| velocity.0);
            Body { entity, is_dynamic: kind.is_dynamic(), is_asleep, position, velocity, parts }
        });
        bodies.filter(|body| body.position.is_finite() && body.velocity.is_finite()).collect()
    }
}
