//! The system parameter that asks every terrain.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{HeightGrid, TerrainHit, TerrainPlaces, TerrainSnapshot, height_grid::height_grid, placed::Placed};
use crate::terrain::{
    components::{Terrain, TerrainLayers},
    field::Ground,
};

/// Heights, normals and rays on every terrain, in world space.
///
/// Answers come from the triangles of full detail, on screen or not, with no renderer needed and
/// no wait for the GPU. There are none beyond the edge, in a hole, or before a file has loaded.
/// On a streamed map they come from the tiles that are in memory, and [`TerrainHit::resolution`] says how fine
/// those are. Where terrains overlap, the highest answers.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// # #[derive(Component)] struct Player;
/// fn stand(terrain: TerrainQuery, mut player: Single<&mut Transform, With<Player>>) {
///     if let Some(height) = terrain.height(player.translation.xz()) {
///         player.translation.y = height;
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct TerrainQuery<'w, 's> {
    terrains:
        Query<'w, 's, (Entity, &'static Terrain, &'static GlobalTransform, &'static Ground, &'static TerrainLayers)>,
}

impl TerrainQuery<'_, '_> {
    /// The ground at world x and z.
    pub fn ground(&self, position: Vec2) -> Option<TerrainHit> {
        let hits = self.placed().filter_map(|placed| placed.ground(position));
        hits.max_by(|a, b| a.position.y.total_cmp(&b.position.y))
    }

    /// The world height of the ground at world x and z.
    pub fn height(&self, position: Vec2) -> Option<f32> {
        self.ground(position).map(|hit| hit.position.y)
    }

    /// The ground's normal at world x and z.
    pub fn normal(&self, position: Vec2) -> Option<Vec3> {
        self.ground(position).map(|hit| hit.normal)
    }

    /// The depth of water at world x and z; 0 on land.
    pub fn water_depth(&self, position: Vec2) -> Option<f32> {
        self.ground(position).map(|hit| hit.water_depth)
    }

    /// How much of each of the [`TerrainLayers`] covers world x and z. The weights add up to 1.
    pub fn all_layer_weights(&self, position: Vec2) -> Option<Vec<f32>> {
        let hit = self.ground(position)?;
        self.one(hit.terrain)?.all_layer_weights(hit)
    }

    /// The first eight of [`all_layer_weights`](Self::all_layer_weights), with 0 for layers that are not there.
    pub fn layer_weights(&self, position: Vec2) -> Option<[f32; TerrainLayers::MAX]> {
        let hit = self.ground(position)?;
        self.one(hit.terrain)?.layer_weights(hit)
    }

    /// Where a ray first meets the ground, from above or below, within `max_distance`.
    ///
    /// Over a heightmap it skips what it clears. A closure promises no bounds, so over one the cost
    /// grows with the cells passed over. On endless ground it is exact for twice the view distance
    /// and at least 65,536 cells; it stops at the first of those if `max_distance` is infinite, and
    /// otherwise goes on in growing strides.
    pub fn cast_ray(&self, ray: Ray3d, max_distance: f32) -> Option<TerrainHit> {
        let hits = self.placed().filter_map(|placed| placed.cast(ray, max_distance));
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    /// The samples that cover `rect`, which is in the terrain's local x and z and is cut to its
    /// edges. Nothing if that leaves fewer than 2 or more than 16385 samples a side.
    pub fn height_grid(&self, terrain: Entity, rect: Rect) -> Option<HeightGrid> {
        let placed = self.one(terrain)?;
        height_grid(placed.field, placed.terrain.origin, rect)
    }

    /// One terrain as it is now, to ask in a task of your own or to make a mesh of.
    pub fn snapshot(&self, terrain: Entity) -> Option<TerrainSnapshot> {
        self.one(terrain).map(TerrainSnapshot::new)
    }

    /// Where a terrain lies on the Earth. Nothing unless its file, or its tiles, say.
    pub fn places(&self, terrain: Entity) -> Option<TerrainPlaces> {
        TerrainPlaces::of(&self.one(terrain)?)
    }

    /// A cast for a pointer, with no limit on distance. It takes longer strides as it goes, as the
    /// drawn triangles do, so it stays cheap but may miss a thin crest far away.
    pub fn pick(&self, ray: Ray3d) -> Option<TerrainHit> {
        let hits = self.placed().filter_map(|placed| placed.pick(ray));
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    pub(super) fn one(&self, terrain: Entity) -> Option<Placed<'_>> {
        self.placed().find(|placed| placed.entity == terrain)
    }

    fn placed(&self) -> impl Iterator<Item = Placed<'_>> {
        self.terrains.iter().filter_map(|(entity, terrain, transform, ground, layers)| {
            let (field, placement) = ground.placed(terrain, transform)?;
            Some(Placed { entity, terrain, layers, field, placement })
        })
    }
}
