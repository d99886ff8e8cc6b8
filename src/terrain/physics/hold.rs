//! Keeps bodies from falling through ground that is still on its way.
//!
//! Coarse tiles fill valleys in. So a body that stands on a valley's true floor may be under the ground that
//! has come so far, and would fall. It is held still until the ground there is final. One that stands
//! on the coarse ground is lifted if that rises, as under an edit.

use avian3d::prelude::*;
use bevy::{ecs::entity::EntityHashSet, prelude::*};

use super::{
    bodies::{Bodies, Body},
    colliders::ColliderSet,
};
use crate::terrain::{
    components::Terrain,
    field::{Field, Ground},
    source::HeightSource,
    space::Placement,
    streaming::{TileStream, samples_around},
};

/// Tiles are asked for along a body's way for this long, and this many cells around it.
const LOOKAHEAD_SECONDS: f32 = 2.0;
const MARGIN_CELLS: i32 = 48;
const MAX_LOOKAHEAD_CELLS: f32 = 512.0;

/// On a body whose axes are locked for now, with what it gets back.
///
/// `RigidBodyDisabled` would be simpler, but toggling it trips an assertion in Avian's islands.
#[derive(Component)]
pub(super) struct Held {
    axes: Option<LockedAxes>,
    velocity: (LinearVelocity, AngularVelocity),
}

fn is_buried(field: &Field, placement: &Placement, body: &Body) -> bool {
    body.spheres().any(|(center, radius)| {
        let point = placement.to_sample(center);
        let is_under = field
            .grid
            .locate(point.xz())
            .is_some_and(|(cell, place)| point.y < field.cell(cell).facet(place).height(place));
        let around = field.source.mosaic().zip(samples_around(field, placement, center, radius));
        is_under && around.is_some_and(|(mosaic, samples)| !mosaic.is_final(samples))
    })
}

pub(super) fn hold_bodies(
    mut commands: Commands,
    mut terrains: Query<(Entity, &Terrain, &Ground, &ColliderSet, &mut TileStream)>,
    scene: Bodies,
    motions: Query<(Option<&LockedAxes>, &LinearVelocity, &AngularVelocity)>,
    already_held: Query<(Entity, &Held)>,
) {
    let mut bodies = None;
    let mut held = EntityHashSet::new();
    for (entity, terrain, ground, colliders, mut stream) in &mut terrains {
        if !matches!(terrain.source, HeightSource::Tiles(_)) {
            continue;
        }
        let bodies = bodies.get_or_insert_with(|| scene.movable());
        let dynamic = bodies.iter().filter(|body| body.is_dynamic);
        let transform = scene.transforms.compute_global_transform(entity).unwrap_or_default();
        let Some((field, placement)) = ground.placed(terrain, &transform) else {
            held.extend(dynamic.filter(|_| ground.tile_error.is_none()).map(|body| body.entity));
            continue;
        };
        let buried = dynamic.filter(|body| !colliders.lifter.carries(body) && is_buried(field, &placement, body));
        held.extend(buried.map(|body| body.entity));

        let farthest = MAX_LOOKAHEAD_CELLS * placement.scale().xz().min_element() as f32;
        let way_of = |body: &Body| {
            let ahead = (LOOKAHEAD_SECONDS * body.velocity).clamp_length_max(farthest);
            let ends = body.spheres().flat_map(|(center, radius)| {
                [center, center + ahead].map(|end| samples_around(field, &placement, end, radius))
            });
            ends.flatten().reduce(|all, one| all.union(one)).map(|samples| samples.inflate(MARGIN_CELLS))
        };
        stream.underfoot = bodies.iter().filter_map(way_of).collect();
    }
    for (body, before) in &already_held {
        if !held.remove(&body) {
            let mut body = commands.entity(body);
            body.try_remove::<(Held, LockedAxes)>().try_insert(before.velocity);
            body.try_insert_if(before.axes.unwrap_or_default(), || before.axes.is_some());
        }
    }
    for body in held {
        if let Ok((axes, &linear, &angular)) = motions.get(body) {
            let before = Held { axes: axes.copied(), velocity: (linear, angular) };
            commands.entity(body).try_insert((
                before,
                LockedAxes::ALL_LOCKED,
                LinearVelocity::ZERO,
                AngularVelocity::ZERO,
            ));
        }
    }
}
