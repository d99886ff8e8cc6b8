//! One terrain's collider entities, step by step.

use avian3d::prelude::*;
use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    TerrainCollider, TerrainColliderFocus,
    bodies::{Bodies, Body},
    hold::Held,
    lift::{Footing, Lifter},
    reach::{Reach, extent},
    shape::ColliderFrame,
    squares::Squares,
};
use crate::terrain::{components::Terrain, field::Ground, space::Placement};

#[derive(Component, Default)]
pub(super) struct ColliderSet {
    /// Nothing while there is no ground.
    ground: Option<(Squares, ColliderFrame)>,
    /// Each square's entity, and the height that its shape counts from.
    entities: HashMap<IVec2, (Entity, f32)>,
    surface: Surface,
    pub lifter: Lifter,
}

/// What colliders take from their terrain.
#[derive(Clone, Copy, Default, PartialEq)]
struct Surface {
    friction: Option<Friction>,
    restitution: Option<Restitution>,
    layers: CollisionLayers,
}

pub(super) fn update_colliders(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        (&Terrain, &Ground, &mut ColliderSet),
        (Option<&Friction>, Option<&Restitution>, Option<&CollisionLayers>),
    )>,
    scene: Bodies,
    foci: Query<(Entity, &TerrainColliderFocus)>,
    (existing, held): (Query<(), With<TerrainCollider>>, Query<(), With<Held>>),
    contacts: Res<ContactGraph>,
    time: Res<Time<Physics>>,
) {
    if terrains.is_empty() {
        return;
    }
    let mut bodies = scene.movable();
    // Once it is let go, such a body is a new one, and gets the latest ground at once.
    bodies.retain(|body| !held.contains(body.entity));
    for (entity, (terrain, ground, mut set), (friction, restitution, layers)) in &mut terrains {
        let set = &mut *set;
        let surface = Surface {
            friction: friction.copied(),
            restitution: restitution.copied(),
            layers: layers.copied().unwrap_or_default(),
        };
        if std::mem::replace(&mut set.surface, surface) != surface {
            set.despawn_all(&mut commands);
        }
        set.entities.retain(|_, (collider, _)| existing.contains(*collider));
        let transform = scene.transforms.compute_global_transform(entity).unwrap_or_default();
        let has_moved = set.follow(&mut commands, terrain, ground, &transform);
        let Some((squares, frame)) = &mut set.ground else {
            set.lifter.wait(&bodies);
            continue;
        };
        let placement = frame.placement;

        for body in bodies.iter().filter(|body| !set.lifter.knows(body)) {
            hurry_under(squares, &placement, body);
        }
        let mut footing = Footing { squares, placement, layers: surface.layers, has_moved };
        set.lifter.lift(&mut commands, &mut footing, &mut bodies, &contacts);
        let changed = std::mem::take(&mut squares.changed);

        let mut reach = Reach::default();
        for body in &bodies {
            reach.add_body(squares, &placement, body, time.delta_secs_f64());
        }
        for (focus, TerrainColliderFocus { radius }) in &foci {
            let Ok(transform) = scene.transforms.compute_global_transform(focus) else { continue };
            reach.add_focus(squares, &placement, transform.translation(), *radius);
        }
        set.build(&mut commands, entity, &reach, |square| changed.contains_key(&square));
    }
}

fn hurry_under(squares: &mut Squares, placement: &Placement, body: &Body) {
    for (center, radius) in body.spheres() {
        let center = placement.to_sample(center).xz();
        let reach = extent(placement, radius).xz();
        squares.under(center - reach, center + reach).for_each(|square| squares.hurry(square));
    }
}

/// With or without Avian's own copying between them, both say the same.
fn placed((position, rotation): (Position, Rotation)) -> impl Bundle {
    (position, rotation, Transform::from_translation(position.0).with_rotation(rotation.0))
}

impl ColliderSet {
    fn despawn_all(&mut self, commands: &mut Commands) {
        self.entities.drain().for_each(|(_, (collider, _))| commands.entity(collider).try_despawn());
    }

    /// Follows the field and the transform. Returns whether all the ground has been moved or replaced.
    fn follow(
        &mut self,
        commands: &mut Commands,
        terrain: &Terrain,
        ground: &Ground,
        transform: &GlobalTransform,
    ) -> bool {
        let (old_squares, old_frame) = self.ground.take().unzip();
        let mut is_replaced = false;
        let squares = match (old_squares, ground.field()) {
            (Some(mut squares), Some(field)) if squares.field.grid == field.grid => {
                squares.follow(ground, field);
                Some(squares)
            }
            // The old ground stays while a new file loads.
            (Some(squares), None) if ground.awaits_heightmap() => Some(squares),
            (_, field) => {
                is_replaced = true;
                field.map(|field| Squares::new(field, ground.revision()))
            }
        };
        let placement =
            squares.as_ref().and_then(|squares| Placement::new(&squares.field.grid, terrain.origin, transform).ok());
        let frame = placement.map(ColliderFrame::new);
        self.ground = squares.zip(frame);

        match frame.zip(old_frame).filter(|(new, old)| !is_replaced && new.has_shapes_of(old)) {
            Some((new, old)) if new == old => return false,
            Some((new, _)) => {
                for (&square, &(collider, base)) in &self.entities {
                    commands.entity(collider).try_insert(placed(new.pose(square, base)));
                }
            }
            None => self.despawn_all(commands),
        }
        true
    }

    /// Drops the colliders that are out of reach, reshapes those that have changed, and adds the missing.
    fn build(&mut self, commands: &mut Commands, terrain: Entity, reach: &Reach, has_changed: impl Fn(IVec2) -> bool) {
        let Some((squares, frame)) = &mut self.ground else { return };
        let grid = squares.field.grid;
        squares.retain(|square| reach.watched.contains(square));
        self.entities.retain(|&square, &mut (collider, base)| {
            let is_kept = reach.kept.contains(&square);
            // The entity stays, so that bodies on its other parts keep their contacts and their sleep.
            let new_shape =
                (is_kept && has_changed(square)).then(|| frame.collider(&grid, &squares.get(square).shapes, base));
            match new_shape {
                Some(Some(shape)) => _ = commands.entity(collider).try_insert(shape),
                None if is_kept => {}
                _ => {
                    commands.entity(collider).try_despawn();
                    return false;
                }
            }
            true
        });

        // In order, so that a simulation runs the same way each time.
        let mut missing: Vec<_> =
            reach.needed.iter().copied().filter(|square| !self.entities.contains_key(square)).collect();
        missing.sort_unstable_by_key(IVec2::to_array);
        for square in missing {
            let shapes = &squares.get(square).shapes;
            let base = shapes[shapes.lattice.points.center()].height;
            let Some(shape) = frame.collider(&grid, shapes, base) else { continue };
            let Surface { friction, restitution, layers } = self.surface;
            let mut collider = commands.spawn((
                TerrainCollider(terrain),
                RigidBody::Static,
                shape,
                layers,
                placed(frame.pose(square, base)),
            ));
            friction.map(|friction| collider.insert(friction));
            restitution.map(|restitution| collider.insert(restitution));
            self.entities.insert(square, (collider.id(), base));
        }
    }
}
