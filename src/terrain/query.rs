//! Asking a terrain about its ground.

use bevy::{
    ecs::system::SystemParam,
    math::{DVec2, DVec3},
    prelude::*,
};

use super::{
    Heightmap, Terrain, TerrainExtent, TerrainLayers,
    field::Field,
    grid::{Placement, lift, samples_of},
    ground::Ground,
    layers::Spot,
    raycast::{SampleRay, cast},
};

/// Heights, normals and rays on every terrain, in world space.
///
/// Answers come from the triangles of full detail, on screen or not, with no renderer needed and
/// no wait for the GPU. There are none beyond the edge, in a hole, or before a file has loaded.
/// Where terrains overlap, the highest answers.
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

/// A point on a terrain.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TerrainHit {
    /// The terrain's entity.
    pub terrain: Entity,
    /// In world space. Under water, this is on the bed.
    pub position: Vec3,
    /// The triangle's normal, in world space.
    pub normal: Vec3,
    /// How far along the ray the point lies; 0 from [`TerrainQuery::ground`].
    pub distance: f32,
    /// The depth of water over the point, in world units; 0 on land.
    pub water_depth: f32,
}

/// A terrain's own samples within a rectangle, for a navigation mesh or a physics engine.
///
/// Each cell is cut from its north-east corner (+x, -z) to its south-west one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeightGrid {
    /// Columns along x, and rows along z.
    pub size: UVec2,
    /// Local x and z of the first sample. The terrain's `GlobalTransform` leads to the world.
    pub corner: Vec2,
    /// The local distance between samples.
    pub cell_size: Vec2,
    /// Local heights, row by row.
    pub heights: Vec<f32>,
    /// For each sample, whether the triangles that touch it are missing.
    pub holes: Vec<bool>,
}

struct Placed<'a> {
    entity: Entity,
    terrain: &'a Terrain,
    layers: &'a TerrainLayers,
    field: &'a Field,
    placement: Placement,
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
    pub fn layer_weights(&self, position: Vec2) -> Option<[f32; TerrainLayers::MAX]> {
        let hit = self.ground(position)?;
        let placed = self.placed().find(|placed| placed.entity == hit.terrain)?;
        let spot = Spot::at(placed.field, placed.placement.to_sample(hit.position))?;
        Some(placed.layers.weights(&spot, placed.layers.height_frame(placed.terrain, placed.field.typical_range())))
    }

    /// Where a ray first meets the ground, from above or below, within `max_distance`.
    ///
    /// The cost grows with the cells that the ray passes over, and it gives up after 65,536.
    pub fn cast_ray(&self, ray: Ray3d, max_distance: f32) -> Option<TerrainHit> {
        let hits = self.placed().filter_map(|placed| placed.cast(ray, max_distance.into()));
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    /// The samples that cover `rect`, which is in the terrain's local x and z and is cut to its
    /// edges. Nothing if that leaves fewer than 2 or more than 16385 samples a side.
    pub fn height_grid(&self, terrain: Entity, rect: Rect) -> Option<HeightGrid> {
        let Placed { field, terrain, .. } = self.placed().find(|placed| placed.entity == terrain)?;
        let first = field.grid.map_from_sample(DVec2::ZERO) - terrain.origin;
        let to_sample = |local: Vec2| (local.as_dvec2() - first) / field.grid.cell_size;
        let samples = field.grid.samples_within(to_sample(rect.min).floor(), to_sample(rect.max).ceil())?;
        let size = samples.size().as_uvec2() + 1;
        if size.min_element() < 2 || size.max_element() > Heightmap::MAX_SIDE {
            return None;
        }
        let (heights, holes) =
            samples_of(samples).map(|at| field.sample(at)).map(|sample| (sample.height, sample.hole)).unzip();
        let corner = (first + samples.min.as_dvec2() * field.grid.cell_size).as_vec2();
        Some(HeightGrid { size, corner, cell_size: field.grid.cell_size.as_vec2(), heights, holes })
    }

    /// A cast for a pointer, with no limit on distance. It takes longer strides as it goes, as the
    /// drawn triangles do, so it stays cheap but may miss a thin crest far away.
    pub fn pick(&self, ray: Ray3d) -> Option<TerrainHit> {
        let hits = self.placed().filter_map(|placed| self.pick_one(placed.entity, ray));
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    pub(super) fn pick_one(&self, terrain: Entity, ray: Ray3d) -> Option<TerrainHit> {
        const STEPS_PER_STRIDE: f64 = 192.0;
        let placed = self.placed().find(|placed| placed.entity == terrain)?;
        let (ray, reach) = placed.ray(ray, f64::INFINITY)?;
        let cell = placed.placement.scale().xz().min_element();
        let mut from = 0.0;
        for stride in (0..20).map(|level| 1 << level) {
            let to = (STEPS_PER_STRIDE * cell * f64::from(stride)).min(reach);
            // The overlap covers the step between one stride's surface and the next's.
            if let Some((distance, slope)) = cast(placed.field, ray, 0.75 * from, to, stride) {
                let margin = 4.0 * cell * f64::from(stride);
                let exact = cast(placed.field, ray, (distance - margin).max(0.0), distance + margin, 1);
                let (distance, slope) = exact.unwrap_or((distance, slope));
                return Some(placed.hit(ray.at(distance), slope, distance));
            }
            if to >= reach {
                break;
            }
            from = to;
        }
        None
    }

    fn placed(&self) -> impl Iterator<Item = Placed<'_>> {
        self.terrains.iter().filter_map(|(entity, terrain, transform, ground, layers)| {
            let (field, placement) = ground.placed(terrain, transform)?;
            Some(Placed { entity, terrain, layers, field, placement })
        })
    }
}

impl Placed<'_> {
    fn ground(&self, position: Vec2) -> Option<TerrainHit> {
        let level = lift(position.as_dvec2(), self.placement.world_from_sample.translation.y);
        let origin = self.placement.sample_from_world.transform_point3(level);
        let down = -self.placement.sample_from_world.matrix3.y_axis;
        if down.xz().length() > 1e-7 * down.y.abs() {
            // On a tilted terrain, straight down crosses many cells.
            let ray = SampleRay { origin, direction: down };
            let heights = self.field.certain_range().unwrap_or_else(|| self.field.likely_range());
            let [a, b] = [heights.x - 1.0, heights.y + 1.0].map(|height| (f64::from(height) - origin.y) / down.y);
            let (distance, slope) = cast(self.field, ray, a.min(b), a.max(b), 1)?;
            return Some(self.hit(ray.at(distance), slope, 0.0));
        }
        let (cell, place) = self.field.locate(origin.xz())?;
        let facet = self.field.cell(cell).facet(place);
        (!facet.hole).then(|| self.hit(origin.with_y(facet.height(place)), facet.slope, 0.0))
    }

    /// The ray in sample space, and how far it may go.
    fn ray(&self, ray: Ray3d, max_distance: f64) -> Option<(SampleRay, f64)> {
        let direction = self.placement.sample_from_world.transform_vector3(ray.direction.as_dvec3());
        let ray = SampleRay { origin: self.placement.to_sample(ray.origin), direction };
        let cells = match self.terrain.extent {
            TerrainExtent::Endless { view_distance } if max_distance.is_infinite() => {
                2.0 * f64::from(view_distance) / self.field.grid.cell_size.x
            }
            _ => f64::INFINITY,
        };
        let usable = ray.origin.is_finite() && direction.is_finite() && max_distance >= 0.0;
        usable.then(|| (ray, max_distance.min(cells / direction.xz().length())))
    }

    fn cast(&self, ray: Ray3d, max_distance: f64) -> Option<TerrainHit> {
        let (ray, reach) = self.ray(ray, max_distance)?;
        let (distance, slope) = cast(self.field, ray, 0.0, reach, 1)?;
        Some(self.hit(ray.at(distance), slope, distance))
    }

    fn hit(&self, point: DVec3, slope: DVec2, distance: f64) -> TerrainHit {
        let depth = self.terrain.water_level.map_or(0.0, |level| (f64::from(level) - point.y).max(0.0));
        TerrainHit {
            terrain: self.entity,
            position: self.placement.to_world(point),
            normal: self.placement.normal(slope),
            distance: distance as f32,
            water_depth: (depth * self.placement.scale().y) as f32,
        }
    }
}
