//! The system parameter that lists instances.

use bevy::{
    ecs::system::SystemParam,
    math::{DAffine3, DVec2, dvec2},
    prelude::*,
};

use super::{ScatterError, ScatterHit, picking::pick_in};
use crate::{
    scatter::{
        models::Models,
        placement::{Grower, Habitat, Point, Rulebook, ScatterEdits, ScatterId, ScatterInstance},
        stream::Growth,
    },
    terrain::{Area, Lands, lift},
};

/// About a minute's work.
const MAX_CANDIDATES: f64 = 5e7;

/// The instances of every [`Scatter`](crate::scatter::Scatter), in world space.
///
/// Instances are worked out as they are asked for, so they are there far from any camera and with no renderer.
/// That takes some microseconds for each. Answers begin a frame after the terrain's.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::scatter::ScatterQuery;
/// # #[derive(Component)] struct Player;
/// fn count_cover(scatter: ScatterQuery, player: Single<&Transform, With<Player>>) -> Result {
///     let around = Rect::from_center_half_size(player.translation.xz(), Vec2::splat(10.0));
///     info!("{} things to hide behind", scatter.within(around)?.len());
///     Ok(())
/// }
/// ```
#[derive(SystemParam)]
pub struct ScatterQuery<'w, 's> {
    pub(super) terrains: Query<'w, 's, (Entity, &'static Rulebook, &'static ScatterEdits, &'static GlobalTransform)>,
    drawn: Query<'w, 's, (&'static Growth, &'static Models, &'static InheritedVisibility)>,
    pub(super) lands: Lands<'w, 's>,
}

impl ScatterQuery<'_, '_> {
    /// Those whose origin is within a `rect` of world x and z: kind by kind, and row by row.
    ///
    /// A rectangle that could hold over ten million or so is refused.
    pub fn within(&self, rect: Rect) -> Result<Vec<ScatterInstance>, ScatterError> {
        let mut found = Vec::new();
        for (terrain, ..) in &self.terrains {
            let Some((habitat, world_from_map)) = self.habitat(terrain) else { continue };
            let Some(area) = area_under(rect, &world_from_map).overlap(habitat.land.bounds()) else { continue };
            let kinds = &habitat.rules.kinds;
            let candidates: f64 = kinds.iter().map(|kind| kind.candidate_density()).sum();
            if candidates * area.size().element_product() > MAX_CANDIDATES {
                return Err(ScatterError::TooLarge);
            }
            let Some(mut grower) = Grower::new(&habitat, area) else { continue };
            for (index, kind) in kinds.iter().enumerate() {
                let sprouts = grower.sprouts(index);
                let instances =
                    sprouts.iter().map(|sprout| sprout.in_world(terrain, (index, kind.key), &world_from_map));
                found.extend(instances.filter(|instance| rect.contains(instance.transform.translation.xz())));
            }
        }
        Ok(found)
    }

    /// The instance with this id, unless it has been removed or no longer grows.
    pub fn get(&self, terrain: Entity, id: ScatterId) -> Option<ScatterInstance> {
        let (habitat, world_from_map) = self.habitat(terrain)?;
        let index = habitat.rules.kinds.iter().position(|kind| kind.key == id.kind)?;
        let alone = Area { min: id.point.place(), max: id.point.place() + 1.0 / Point::STEPS_A_UNIT };
        let sprout = Grower::new(&habitat, alone)?.sprouts(index).pop()?;
        Some(sprout.in_world(terrain, (index, id.kind), &world_from_map))
    }

    /// Where a ray first meets the triangles of an instance at rest. It passes through the clear parts of
    /// leaves, and through the ground.
    ///
    /// It finds only what is drawn around the cameras. On a server, cast Avian's rays at the colliders.
    pub fn pick(&self, ray: Ray3d, max_distance: f32) -> Option<ScatterHit> {
        let hits = self.terrains.iter().filter_map(|(terrain, ..)| self.pick_on(terrain, ray, max_distance, |_| true));
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    /// Among the kinds whose indices are `chosen`.
    pub(super) fn pick_on(
        &self,
        terrain: Entity,
        ray: Ray3d,
        max_distance: f32,
        chosen: impl Fn(usize) -> bool,
    ) -> Option<ScatterHit> {
        let (growth, models, _) = self.drawn.get(terrain).ok().filter(|(.., visible)| visible.get())?;
        let (.., transform) = self.terrains.get(terrain).ok()?;
        let world_from_map = self.lands.world_from_map(terrain, transform)?;
        let stands = growth.stands.iter().enumerate().filter(|&(index, _)| chosen(index));
        let hits = stands.filter_map(|(index, stand)| {
            let (sprout, distance, normal) = pick_in(stand, models.of(stand.key)?, &world_from_map, ray, max_distance)?;
            let instance = self.get(terrain, ScatterId { kind: stand.key, point: sprout.point });
            let instance = instance.filter(|instance| instance.kind == index)?;
            Some(ScatterHit { instance, distance, position: ray.get_point(distance), normal })
        });
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    pub(super) fn habitat(&self, terrain: Entity) -> Option<(Habitat, DAffine3)> {
        let (_, rulebook, edits, transform) = self.terrains.get(terrain).ok()?;
        Habitat::new(terrain, &self.lands, rulebook, edits).zip(self.lands.world_from_map(terrain, transform))
    }
}

/// The part of map space that lies under or over a `rect` of the world.
fn area_under(rect: Rect, world_from_map: &DAffine3) -> Area {
    /// In the terrain's units: on a tilted terrain, ground this far above and below its origin is looked at.
    const HEIGHTS: [f64; 2] = [-2000.0, 9000.0];
    let map_from_world = world_from_map.inverse();
    let down = map_from_world.matrix3.y_axis;
    let [min, max] = [rect.min, rect.max].map(|corner| corner.as_dvec2().clamp(Area::ALL.min, Area::ALL.max));
    let corners = [min, dvec2(max.x, min.y), dvec2(min.x, max.y), max].into_iter().flat_map(|corner: DVec2| {
        let start = map_from_world.transform_point3(lift(corner, 0.0));
        HEIGHTS.map(|height| start.xz() + down.xz() * (height - start.y) / down.y)
    });
    // An instance's world position is rounded to f32.
    Area::around(corners).inflate(1e-3 + 1e-6 * min.abs().max(max.abs()).max_element().min(1e7))
}
