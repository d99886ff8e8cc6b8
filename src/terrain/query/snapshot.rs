//! One terrain's ground, to take into a task.

use bevy::prelude::*;

use super::{
    HeightGrid, TerrainHit,
    height_grid::{bands_of, height_grid, lattice_over, mesh},
    placed::Placed,
};
use crate::{
    maps::texels::to_u8,
    terrain::{
        components::{Terrain, TerrainLayers},
        field::Field,
        material::LayerRules,
        source::heightmap::Heightmap,
        space::Placement,
    },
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
    pub fn all_layer_weights(&self, position: Vec2) -> Option<Vec<f32>> {
        self.placed().all_layer_weights(self.ground(position)?)
    }

    /// The first eight of those, with 0 for layers that are not there.
    pub fn layer_weights(&self, position: Vec2) -> Option<[f32; TerrainLayers::MAX]> {
        self.placed().layer_weights(self.ground(position)?)
    }

    /// See [`TerrainQuery::cast_ray`](super::TerrainQuery::cast_ray).
    pub fn cast_ray(&self, ray: Ray3d, max_distance: f32) -> Option<TerrainHit> {
        self.placed().cast(ray, max_distance)
    }

    /// See [`TerrainQuery::pick`](super::TerrainQuery::pick).
    pub fn pick(&self, ray: Ray3d) -> Option<TerrainHit> {
        self.placed().pick(ray)
    }

    /// Has points and rays find the ground in holes too, as a tool that fills them needs.
    #[must_use]
    pub fn ignoring_holes(mut self) -> Self {
        self.field.hides_holes = true;
        self
    }

    /// The terrain's local x and z, from edge to edge. Nothing if it is endless.
    pub fn bounds(&self) -> Option<Rect> {
        let half = self.field.grid.cells?.as_dvec2() * self.field.grid.cell_size / 2.0;
        Some(Rect { min: (-half - self.terrain.origin).as_vec2(), max: (half - self.terrain.origin).as_vec2() })
    }

    pub(in crate::terrain) fn parts(&self) -> (&Terrain, &Field) {
        (&self.terrain, &self.field)
    }

    pub(crate) fn layer_count(&self) -> usize {
        self.layers.used().len()
    }

    /// The size of the samples that cover `rect`, and the weights of each in 255ths, some rows at a time.
    pub(crate) fn weight_bands(
        &self,
        rect: Rect,
    ) -> Option<(UVec2, impl Iterator<Item = Vec<[u8; TerrainLayers::CAPACITY]>>)> {
        let samples = lattice_over(&self.field, self.terrain.origin, rect, 0, Heightmap::MAX_SIDE)?.points;
        let rules = LayerRules::new(&self.terrain, &self.layers, &self.field);
        let bands =
            bands_of(samples).map(move |band| rules.at_samples(band).map(|weights| weights.map(to_u8)).collect());
        Some((samples.size().as_uvec2() + 1, bands))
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
