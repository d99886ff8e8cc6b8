//! Lifts bodies that the ground has risen into.
//!
//! A collider is only a sheet: a body that is mostly under it falls out of the world. So each step
//! notes how far above the ground each body is. If the ground under one that was above then changes,
//! it is raised until it is clear. One that was below, in a cave, is left alone.

use avian3d::prelude::*;
use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    bodies::{Body, Part},
    reach::extent,
    squares::Squares,
};
use crate::terrain::space::{Placement, samples_of, touches};

/// A part's underside is felt for at this many places to each side of its middle.
const FEELERS: i32 = 3;
/// Over a part's radius: a body at rest sinks in a little, and the solver deals with that much.
const SLOP: f32 = 0.02;

#[derive(Clone, Copy)]
enum Standing {
    /// There was no ground yet, and the body was here at first.
    Waiting(Vec3),
    /// The world distance from the ground up to its centre. Nothing over a hole or beyond the edge.
    Clear(Option<f32>),
}

#[derive(Default)]
pub(super) struct Lifter(EntityHashMap<Standing>);

/// The ground of one step.
pub(super) struct Footing<'a> {
    pub squares: &'a mut Squares,
    pub placement: Placement,
    pub layers: CollisionLayers,
    /// Whether all of it has been moved or replaced.
    pub has_moved: bool,
}

impl Lifter {
    pub fn knows(&self, body: &Body) -> bool {
        self.0.contains_key(&body.entity)
    }

    /// Whether it was above the ground at the last step, and so rises with it.
    pub fn carries(&self, body: &Body) -> bool {
        matches!(self.0.get(&body.entity), Some(Standing::Clear(Some(0.0..))))
    }

    /// For a step with no ground.
    pub fn wait(&mut self, bodies: &[Body]) {
        let standing = |body: &Body| match self.0.get(&body.entity) {
            Some(&Standing::Waiting(first)) => Standing::Waiting(first),
            _ => Standing::Waiting(body.position),
        };
        self.0 = bodies.iter().map(|body| (body.entity, standing(body))).collect();
    }

    /// Moves the bodies that need it, and wakes those whose ground has changed.
    pub fn lift(
        &mut self,
        commands: &mut Commands,
        footing: &mut Footing,
        bodies: &mut [Body],
        contacts: &ContactGraph,
    ) {
        let mut rises = EntityHashMap::<f32>::new();
        for body in bodies.iter().filter(|body| body.is_dynamic) {
            let before = match self.0.get(&body.entity) {
                Some(&Standing::Waiting(first)) => footing.clearance(first),
                Some(&Standing::Clear(clearance)) => clearance,
                None => continue,
            };
            // Bodies and ground that have moved together, as at a shift of origin, are as they were.
            let has_moved = footing.has_moved && {
                let now = footing.clearance(body.position);
                now.zip(before).map_or(now != before, |(now, before)| {
                    (now - before).abs() > SLOP * body.parts.first().map_or(0.0, |part| part.radius)
                })
            };
            if !has_moved && !footing.has_changed_under(body) {
                continue;
            }
            if body.is_asleep {
                commands.entity(body.entity).try_remove::<Sleeping>();
            }
            if before.is_some_and(|clearance| clearance >= 0.0) {
                let depth = body.parts.iter().map(|part| footing.depth(part)).fold(0.0, f32::max);
                rises.extend((depth > 0.0).then_some((body.entity, depth)));
            }
        }

        let up = footing.up();
        if !rises.is_empty() {
            carry_loads(&mut rises, bodies, up, contacts);
        }
        for body in bodies.iter_mut() {
            let Some(&rise) = rises.get(&body.entity) else { continue };
            body.shift(rise * up);
            body.velocity -= body.velocity.dot(up).min(0.0) * up;
            commands.entity(body.entity).try_insert((Position(body.position), LinearVelocity(body.velocity)));
        }
        self.0 = bodies.iter().map(|body| (body.entity, Standing::Clear(footing.clearance(body.position)))).collect();
    }
}

/// A body that lies on one that rises must rise as far, or they would end inside each other.
fn carry_loads(rises: &mut EntityHashMap<f32>, bodies: &[Body], up: Vec3, contacts: &ContactGraph) {
    let mut lowest_first: Vec<_> = bodies.iter().filter(|body| body.is_dynamic).collect();
    lowest_first.sort_by(|a, b| a.position.dot(up).total_cmp(&b.position.dot(up)));
    let mut rise_of_part = EntityHashMap::<f32>::new();
    for body in lowest_first {
        let touched = body.parts.iter().flat_map(|part| contacts.entities_colliding_with(part.entity));
        let carried = touched.filter_map(|other| rise_of_part.get(&other).copied());
        if let Some(rise) = carried.chain(rises.get(&body.entity).copied()).reduce(f32::max) {
            rises.insert(body.entity, rise);
            rise_of_part.extend(body.parts.iter().map(|part| (part.entity, rise)));
        }
    }
}

impl Footing<'_> {
    fn up(&self) -> Vec3 {
        self.placement.world_from_sample.matrix3.y_axis.normalize().as_vec3()
    }

    fn clearance(&mut self, point: Vec3) -> Option<f32> {
        let point = self.placement.to_sample(point);
        // Far above all ground, no square need be sampled to know that.
        let top = self.squares.field.certain_range().map(|range| f64::from(range.y)).filter(|&top| point.y > top);
        let ground = top.or_else(|| self.squares.height(point.xz()))?;
        Some(((point.y - ground) * self.placement.scale().y) as f32)
    }

    fn has_changed_under(&self, body: &Body) -> bool {
        !self.squares.changed.is_empty()
            && body.spheres().any(|(center, radius)| {
                let center = self.placement.to_sample(center).xz();
                let reach = extent(&self.placement, radius).xz();
                let (min, max) = (center - reach, center + reach);
                let samples = IRect { min: min.floor().as_ivec2(), max: max.ceil().as_ivec2() };
                self.squares
                    .under(min, max)
                    .filter_map(|square| self.squares.changed.get(&square))
                    .any(|&changed| touches(changed, samples))
            })
    }

    /// How far a part must rise to be clear of the ground, going by a few columns through it.
    fn depth(&mut self, part: &Part) -> f32 {
        if !part.layers.is_some_and(|layers| layers.interacts_with(self.layers)) {
            return 0.0;
        }
        let up = self.up();
        let (across, along) = up.any_orthonormal_pair();
        let mut deepest = 0.0_f32;
        for feeler in samples_of(IRect::new(-FEELERS, -FEELERS, FEELERS, FEELERS)) {
            let offset = feeler.as_vec2() * part.radius / (FEELERS as f32 + 0.5);
            let start = offset.x * across + offset.y * along - 2.0 * part.radius * up;
            let Some((distance, _)) =
                part.shape.cast_ray(Vec3::ZERO, part.rotation, start, up, 4.0 * part.radius, true)
            else {
                continue;
            };
            deepest = deepest.max(-self.clearance(part.position + start + distance * up).unwrap_or(0.0));
        }
        if deepest > SLOP * part.radius { deepest } else { 0.0 }
    }
}
