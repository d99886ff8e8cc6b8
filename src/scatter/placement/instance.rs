//! One thing that stands on the ground.

use bevy::{
    math::{DAffine3, DVec2, I64Vec2},
    prelude::*,
};
use serde::{Deserialize, Serialize};

use crate::terrain::lift;

/// A place in map space, as whole numbers so that it can name an instance. Points are ordered row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(in crate::scatter) struct Point {
    pub z: i64,
    pub x: i64,
}

impl Point {
    pub const STEPS_A_UNIT: f64 = 4096.0;

    #[inline]
    pub fn new(steps: I64Vec2) -> Self {
        Self { x: steps.x, z: steps.y }
    }

    /// The first at or after a place, along each axis.
    pub fn at(place: DVec2) -> Self {
        Self::new((place * Self::STEPS_A_UNIT).ceil().as_i64vec2())
    }

    #[inline]
    pub fn steps(self) -> I64Vec2 {
        I64Vec2::new(self.x, self.z)
    }

    #[inline]
    pub fn place(self) -> DVec2 {
        DVec2::new(self.x as f64 / Self::STEPS_A_UNIT, self.z as f64 / Self::STEPS_A_UNIT)
    }
}

/// Names one instance of a terrain's, on every machine and in every run: it is its kind and its place.
///
/// It stays as the ground is sculpted, and as the kind's rules are changed. A new name, seed or spacing moves
/// every instance, and so may a density that is several times larger or smaller.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// #[derive(Component)]
/// struct Stump(ScatterId);
///
/// fn regrow(stump: Single<&Stump>, terrain: Single<Entity, With<Scatter>>, mut editor: ScatterEditor) -> Result {
///     Ok(editor.restore(*terrain, stump.0)?)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScatterId {
    pub(in crate::scatter) kind: u32,
    pub(in crate::scatter) point: Point,
}

/// A tree, a rock or the like, at rest. With the `avian` feature, its collider has this as a component.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn fell(tree: In<ScatterInstance>, mut editor: ScatterEditor) -> Result {
///     Ok(editor.remove(tree.terrain, tree.id)?)
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScatterInstance {
    /// The terrain's entity.
    pub terrain: Entity,
    /// For [`ScatterEditor`](crate::scatter::ScatterEditor), and for a game's own records.
    pub id: ScatterId,
    /// Its index in [`Scatter::kinds`](crate::scatter::Scatter::kinds).
    pub kind: usize,
    /// Its index in that kind's models.
    pub model: usize,
    /// In the world, with its origin on the ground.
    pub transform: Transform,
}

/// An instance in map space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::scatter) struct Sprout {
    pub point: Point,
    pub height: f32,
    pub rotation: Quat,
    pub scale: f32,
    pub model: u32,
}

impl Sprout {
    /// `kind` is its index, and its key.
    pub fn in_world(&self, terrain: Entity, kind: (usize, u32), world_from_map: &DAffine3) -> ScatterInstance {
        let (scale, rotation, _) = world_from_map.to_scale_rotation_translation();
        let transform = Transform {
            translation: world_from_map.transform_point3(lift(self.point.place(), self.height.into())).as_vec3(),
            rotation: rotation.as_quat() * self.rotation,
            scale: scale.abs().as_vec3() * self.scale,
        };
        let id = ScatterId { kind: kind.1, point: self.point };
        ScatterInstance { terrain, id, kind: kind.0, model: self.model as usize, transform }
    }
}
