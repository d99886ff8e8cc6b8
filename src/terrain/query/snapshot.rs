//! One terrain's ground, to take into a task.

use bevy::prelude::*;

use super::{
    HeightGrid, TerrainHit,
    height_grid::{height_grid, mesh},
    placed::Placed,
};
use crate::terrain::{
    components::{Terrain, TerrainLayers},
    field::Field,
    space::Placement,
};

/// One terrain as it was when [`TerrainQuery::snapshot`](super::TerrainQuery::snapshot) was called:
/// its source, modifiers, edits and place in the world.
///
/// It copies no samples, and can be sent to any thread. Its answers are those of a
/// [`TerrainQuery`](super::TerrainQuery).
///
/// ```
/// # use bevy::{prelude::*, tasks::{AsyncComputeTaskPool, Task}};
/// # use bevy_relief::prelude::*;
/// #[derive(Component)]
/// struct NavigationMesh(Task<Option<Mesh>>);
///
/// fn survey(mut commands: Commands, query: TerrainQuery, terrain: Single<Entity, With<Terrain>>) {
///     let Some(ground) = query.snapshot(*terrain) else { return };
///     let village = Rect::new(-100.0, -100.0, 100.0, 100.0);
///     let task = AsyncComputeTaskPool::get().spawn(async move { ground.mesh(village, 0) });
///     commands.spawn(NavigationMesh(task));
/// }
/// ```
#[derive(Clone)]
pub struct TerrainSnapshot {
    entity: Entity,
    terrain: Terrain,
    layers: TerrainLayers,
    field: Field,
    placement: Placement,
}

impl TerrainSnapshot {
    pub(super) fn new(Placed { entity, terrain, layers, field, placement }: Placed) -> Self {
        Self { entity, terrain: terrain.clone(), layers: layers.clone(), field: field.clone(), placement }
    }

    fn placed(&self) -> Placed<'_> {
        let Self { entity, terrain, layers, field, placement } = self;
        Placed { entity: *entity, terrain, layers, field, placement: *placement }
    }

    /// The ground at world x and z.
    pub fn ground(&self, position: Vec2) -> Option<TerrainHit> {
        self.placed().ground(position)
    }

    /// The world height of the ground at world x and z.
    pub fn height(&self, position: Vec2) -> Option<f32> {
        self.ground(position).map(|hit| hit.position.y)
    }

    /// How much of each of the [`TerrainLayers`] covers world x and z. The weights add up to 1.
    pub fn layer_weights(&self, position: Vec2) -> Option<[f32; TerrainLayers::MAX]> {
        self.placed().layer_weights(self.ground(position)?)
    }

    /// See [`TerrainQuery::cast_ray`](super::TerrainQuery::cast_ray).
    pub fn cast_ray(&self, ray: Ray3d, max_distance: f32) -> Option<TerrainHit> {
        self.placed().cast(ray, max_distance)
    }

    /// See [`TerrainQuery::height_grid`](super::TerrainQuery::height_grid).
    pub fn height_grid(&self, rect: Rect) -> Option<HeightGrid> {
        height_grid(&self.field, self.terrain.origin, rect)
    }

    /// The ground that covers `rect`, with positions, normals and UVs, and without its holes or water.
    ///
    /// Both are in the terrain's local space. The mesh has every `2^level`-th sample, so level 0 is
    /// the surface that queries and colliders have. Nothing if the rectangle misses the terrain, or
    /// would have more than 4097 vertices a side.
    pub fn mesh(&self, rect: Rect, level: u32) -> Option<Mesh> {
        mesh(&self.field, self.terrain.origin, rect, level)
    }
}

impl std::fmt::Debug for TerrainSnapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TerrainSnapshot").field("entity", &self.entity).finish_non_exhaustive()
    }
}
