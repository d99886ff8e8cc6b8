//! Questions to one terrain, between the world and its sample space.

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};

use super::raycast::{Crossing, SampleRay, cast, cast_in_strides};
use crate::terrain::{
    components::{Terrain, TerrainExtent, TerrainLayers},
    field::{Field, Weights},
    material::LayerRules,
    space::{MAX_HEIGHT, Placement, lift},
};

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
    /// How far along the ray the point lies; 0 from [`TerrainQuery::ground`](super::TerrainQuery::ground).
    pub distance: f32,
    /// The depth of water over the point, in world units; 0 on land.
    pub water_depth: f32,
    /// The world distance between the samples that it comes from: a cell, unless only coarser tiles have come.
    pub resolution: f32,
    /// False while a streamed map has finer tiles for this ground. Ask for them with a
    /// [`TerrainArea`](crate::terrain::TerrainArea).
    pub is_final: bool,
}

/// On endless ground a ray is exact for twice the view distance, within these limits in cells.
const EXACT_CELLS: [f64; 2] = [65_536.0, 1_048_576.0];
/// How many strides a ray takes before it doubles them: beyond its exact part, and for a pointer.
const FAR_STRIDES: f64 = 4096.0;
const POINTER_STRIDES: f64 = 192.0;

pub(super) struct Placed<'a> {
    pub entity: Entity,
    pub terrain: &'a Terrain,
    pub layers: &'a TerrainLayers,
    pub field: &'a Field,
    pub placement: Placement,
}

impl Placed<'_> {
    pub fn ground(&self, position: Vec2) -> Option<TerrainHit> {
        let level = lift(position.as_dvec2(), self.placement.world_from_sample.translation.y);
        let origin = self.placement.sample_from_world.transform_point3(level);
        let down = -self.placement.sample_from_world.matrix3.y_axis;
        if down.xz().length() > 1e-7 * down.y.abs() {
            return self.tilted_ground(SampleRay { origin, direction: down });
        }
        let (cell, place) = self.field.grid.locate(origin.xz())?;
        let facet = self.field.cell(cell).facet(place);
        (!facet.hole).then(|| self.hit(origin.with_y(facet.height(place)), facet.slope, 0.0))
    }

    /// On a tilted terrain, straight down crosses many cells.
    fn tilted_ground(&self, line: SampleRay) -> Option<TerrainHit> {
        let distance_to = |height: f32| (f64::from(height) - line.origin.y) / line.direction.y;
        let ground_by =
            |height: f32| self.field.shape(self.field.grid.clamp(line.at(distance_to(height)).xz().as_ivec2())).height;
        let typical = self.field.typical_range();
        let Vec2 { x: mut low, y: mut high } =
            self.field.certain_range().unwrap_or(typical + vec2(-1.0, 1.0) * (typical.y - typical.x));
        (low, high) = (low - 1.0, high + 1.0);
        // Edits and modifiers may take the ground anywhere, so the search widens until it starts
        // above the ground and ends below it.
        while high - low < 4.0 * MAX_HEIGHT && (ground_by(high) >= high - 0.5 || ground_by(low) <= low + 0.5) {
            let span = (high - low).max(1e-3 * high.abs());
            (low, high) = (low - span, high + span);
        }
        let [first, second] = [low, high].map(distance_to);
        let crossing = self.cast_between(line, first.min(second), first.max(second))?;
        Some(TerrainHit { distance: 0.0, ..self.hit_along(line, crossing) })
    }

    fn weights(&self, hit: TerrainHit) -> Option<Weights> {
        LayerRules::new(self.terrain, self.layers, self.field).at_point(self.placement.to_sample(hit.position).xz())
    }

    pub fn layer_weights(&self, hit: TerrainHit) -> Option<[f32; TerrainLayers::MAX]> {
        self.weights(hit)?.first_chunk().copied()
    }

    pub fn all_layer_weights(&self, hit: TerrainHit) -> Option<Vec<f32>> {
        Some(self.weights(hit)?[..self.layers.used().len()].to_vec())
    }

    pub fn cast(&self, ray: Ray3d, max_distance: f32) -> Option<TerrainHit> {
        let (ray, reach) = self.ray(ray, max_distance.into())?;
        Some(self.hit_along(ray, self.cast_between(ray, 0.0, reach)?))
    }

    pub fn pick(&self, ray: Ray3d) -> Option<TerrainHit> {
        let (ray, reach) = self.ray(ray, f64::INFINITY)?;
        Some(self.hit_along(ray, cast_in_strides(self.field, ray, 0.0, reach, POINTER_STRIDES)?))
    }

    /// Endless ground has no edge to stop a ray, so far along one the steps grow.
    fn cast_between(&self, ray: SampleRay, from: f64, to: f64) -> Option<Crossing> {
        let Some(view_cells) = self.view_cells() else { return cast(self.field, ray, from, to) };
        let exact_end = from + (2.0 * view_cells).clamp(EXACT_CELLS[0], EXACT_CELLS[1]) / ray.direction.xz().length();
        let beyond = || {
            cast_in_strides(
                self.field,
                SampleRay { origin: ray.at(from), ..ray },
                exact_end - from,
                to - from,
                FAR_STRIDES,
            )
        };
        cast(self.field, ray, from, to.min(exact_end))
            .or_else(|| (to > exact_end).then(beyond)?.map(|far| Crossing { distance: from + far.distance, ..far }))
    }

    /// Nothing on a bounded terrain.
    fn view_cells(&self) -> Option<f64> {
        let view_distance = match self.terrain.extent {
            TerrainExtent::Endless { view_distance } => view_distance.max(0.0),
            _ => 0.0,
        };
        self.field.grid.cells.is_none().then(|| f64::from(view_distance) / self.field.grid.cell_size.x)
    }

    /// The ray in sample space, and how far it may go.
    fn ray(&self, ray: Ray3d, max_distance: f64) -> Option<(SampleRay, f64)> {
        let direction = self.placement.sample_from_world.transform_vector3(ray.direction.as_dvec3());
        let ray = SampleRay { origin: self.placement.to_sample(ray.origin), direction };
        let reach = match self.view_cells() {
            Some(cells) if max_distance.is_infinite() => 2.0 * cells / direction.xz().length(),
            _ => max_distance,
        };
        (ray.origin.is_finite() && direction.is_finite() && max_distance >= 0.0).then_some((ray, reach))
    }

    fn hit_along(&self, ray: SampleRay, crossing: Crossing) -> TerrainHit {
        self.hit(ray.at(crossing.distance), crossing.slope, crossing.distance)
    }

    fn hit(&self, point: DVec3, slope: DVec2, distance: f64) -> TerrainHit {
        let depth = self.terrain.water_level.map_or(0.0, |level| (f64::from(level) - point.y).max(0.0));
        let mosaic = self.field.source.mosaic();
        let cell = self.field.grid.clamp(point.xz().as_ivec2());
        let level = mosaic.map_or(0, |mosaic| mosaic.tile_at(cell).true_level);
        TerrainHit {
            resolution: self.placement.scale().xz().max_element() as f32 * (1 << level) as f32,
            is_final: mosaic.is_none_or(|mosaic| mosaic.is_final(IRect { min: cell, max: cell + 1 })),
            terrain: self.entity,
            position: self.placement.to_world(point),
            normal: self.placement.normal(slope),
            distance: distance as f32,
            water_depth: (depth * self.placement.scale().y) as f32,
        }
    }
}
