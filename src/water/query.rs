//! The water at a point, for game code.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{WaterClock, WaterLook, body::Body, waves::lift};
use crate::terrain::TerrainQuery;

/// The surface, depth and current of every sea, lake and river, and of a terrain's `water_level`.
///
/// It works in world space, on screen or not, and with no renderer. It holds a [`TerrainQuery`], so a
/// system cannot take both this and a `TerrainEditor`, unless in a `ParamSet`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::water::WaterQuery;
/// # #[derive(Component)] struct Duck;
/// fn swim(water: WaterQuery, mut duck: Single<&mut Transform, With<Duck>>, time: Res<Time>) {
///     if let Some(hit) = water.at(duck.translation.xz()) {
///         duck.translation = duck.translation.with_y(hit.height) + hit.current * time.delta_secs();
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct WaterQuery<'w, 's> {
    bodies: Query<'w, 's, (Entity, &'static Body, &'static WaterLook)>,
    ground: TerrainQuery<'w, 's>,
    clock: Res<'w, WaterClock>,
    time: Res<'w, Time>,
}

/// The water at one point.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// fn must_swim(water: WaterQuery, player: Single<&Transform>) -> bool {
///     water.at(player.translation.xz()).is_some_and(|hit: WaterHit| hit.depth > 1.4)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WaterHit {
    /// The sea, lake or river; or the terrain, for its own `water_level`.
    pub body: Entity,
    /// The world height of the surface, with its waves.
    pub height: f32,
    /// From there down to the ground. Infinite beyond the terrain's edge, and over a hole.
    pub depth: f32,
    /// In world units a second.
    pub current: Vec3,
}

impl WaterQuery<'_, '_> {
    /// The highest water at a world x and z. Nothing on dry land.
    pub fn at(&self, point: Vec2) -> Option<WaterHit> {
        let seconds = self.clock.seconds(&self.time);
        let ground = self.ground.ground(point);
        let floor = ground.map_or(f32::NEG_INFINITY, |ground| ground.position.y);
        let of_bodies = self.bodies.iter().filter_map(|(body, shape, look)| {
            let surface = shape.surface(point)?;
            let height = surface.height + if shape.has_waves() { lift(look, point, seconds) } else { 0.0 };
            Some(WaterHit { body, height, depth: height - floor, current: surface.current })
        });
        let of_terrain = ground.map(|ground| WaterHit {
            body: ground.terrain,
            height: floor + ground.water_depth,
            depth: ground.water_depth,
            current: Vec3::ZERO,
        });
        of_bodies.chain(of_terrain).filter(|hit| hit.depth > 0.0).max_by(|a, b| a.height.total_cmp(&b.height))
    }

    /// The water that a world point is in, if any.
    pub fn around(&self, point: Vec3) -> Option<WaterHit> {
        self.at(point.xz()).filter(|hit| (hit.height - hit.depth..hit.height).contains(&point.y))
    }
}
