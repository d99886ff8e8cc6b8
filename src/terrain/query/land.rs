//! A terrain's ground in map space, for what grows on it.
//!
//! Map space is the terrain's local space plus its `origin`. No answer here depends on that origin or on
//! the terrain's transform, so each is the same to the bit wherever the terrain is put.

use std::sync::Arc;

use bevy::{
    ecs::{change_detection::Tick, system::SystemParam},
    math::{DAffine2, DAffine3, DMat2, DVec2},
    prelude::*,
};

use crate::terrain::{
    components::{Terrain, TerrainLayers, TerrainShadows},
    field::{Field, Ground, GroundUse, Hollows, Weights},
    material::{LayerRules, Palette},
    shadows::{FarShade, FarShadows},
    space::{Area, Grid, Lattice, lift},
};

/// Hollows are worked out ahead for an area that has no more points of their lattice than this.
const MOST_KNOWN_HOLLOWS: f64 = 20_000.0;

#[derive(SystemParam)]
pub(crate) struct Lands<'w, 's> {
    terrains: Query<'w, 's, (&'static Terrain, Ref<'static, TerrainLayers>, &'static Ground)>,
    shadows: Query<'w, 's, (&'static TerrainShadows, &'static FarShadows)>,
}

/// A snapshot, which a task can take.
#[derive(Clone)]
pub(crate) struct Land {
    settings: Arc<(Terrain, TerrainLayers)>,
    field: Field,
    revision: u64,
    layers_changed: Tick,
    hollows: Option<Arc<Hollows>>,
}

/// The triangle under a point, in the terrain's units.
#[derive(Clone, Copy)]
pub(crate) struct Plot {
    pub height: f32,
    pub normal: Vec3,
}

impl Lands<'_, '_> {
    pub fn get(&self, terrain: Entity) -> Option<Land> {
        let (terrain, layers, ground) = self.terrains.get(terrain).ok()?;
        Some(Land {
            field: ground.field().filter(|_| !ground.awaits_splat_maps())?.clone(),
            settings: Arc::new((terrain.clone(), TerrainLayers::clone(&layers))),
            layers_changed: layers.last_changed(),
            revision: ground.revision(),
            hollows: None,
        })
    }

    /// Nothing while it has no ground.
    pub fn bounds(&self, terrain: Entity) -> Option<Area> {
        let (.., ground) = self.terrains.get(terrain).ok()?;
        ground.field().filter(|_| !ground.awaits_splat_maps()).map(|field| bounds_of(&field.grid))
    }

    /// Where the terrain's answers may now differ from those of `old`.
    pub fn changes_since(&self, terrain: Entity, old: &Land) -> Vec<Area> {
        let Ok((terrain, layers, ground)) = self.terrains.get(terrain) else { return vec![Area::ALL] };
        // Layers that hold NaN differ from themselves.
        let has_same_layers = layers.last_changed() == old.layers_changed || *layers == old.settings.1;
        let has_same_settings = has_same_layers && terrain.water_level == old.settings.0.water_level;
        let has_same_source = ground.field().is_some_and(|field| field.source.serial == old.field.source.serial);
        if !has_same_settings || !has_same_source {
            return vec![Area::ALL];
        }
        // A sample is a corner of the cells around it, and tilts the normals of those cells' corners.
        let changes = ground.changes_since(old.revision);
        changes.map(|change| area_of(&old.field.grid, change.samples.inflate(2))).collect()
    }

    /// Nothing if the terrain has no ground, or its `transform` is unusable.
    pub fn world_from_map(&self, terrain: Entity, transform: &GlobalTransform) -> Option<DAffine3> {
        let (terrain, _, ground) = self.terrains.get(terrain).ok()?;
        ground.placed(terrain, transform)?;
        Some(transform.affine().as_daffine3() * DAffine3::from_translation(lift(-terrain.origin, 0.0)))
    }

    pub fn far_shade(&self, terrain: Entity, transform: &GlobalTransform) -> Option<(FarShade, Handle<Image>)> {
        let (settings, shadows) = self.shadows.get(terrain).ok()?;
        let (terrain, _, ground) = self.terrains.get(terrain).ok()?;
        shadows.shade(settings, &ground.placed(terrain, transform)?.1)
    }
}

fn area_of(grid: &Grid, samples: IRect) -> Area {
    Area { min: grid.map_from_sample(samples.min.as_dvec2()), max: grid.map_from_sample(samples.max.as_dvec2()) }
}

fn bounds_of(grid: &Grid) -> Area {
    area_of(grid, grid.bounds()).overlap(Area::ALL).unwrap_or(Area::ALL)
}

impl Land {
    pub fn layers(&self) -> &TerrainLayers {
        &self.settings.1
    }

    pub fn bounds(&self) -> Area {
        bounds_of(&self.field.grid)
    }

    pub fn sample_from_map(&self) -> DAffine2 {
        let grid = &self.field.grid;
        DAffine2::from_mat2_translation(DMat2::from_diagonal(grid.cell_size.recip()), grid.sample_from_map(DVec2::ZERO))
    }

    /// A copy that answers only within `area`, and faster.
    pub fn narrowed_to(&self, area: Area) -> Self {
        let grid = &self.field.grid;
        let corner = |point: DVec2| grid.clamp(grid.sample_from_map(point).as_ivec2());
        let samples = IRect { min: corner(area.min), max: corner(area.max) }.inflate(3);
        let points = Lattice::around(Hollows::level(grid), samples).points;
        let is_small = points.size().as_dvec2().element_product() <= MOST_KNOWN_HOLLOWS;
        Self {
            settings: self.settings.clone(),
            field: self.field.narrowed_to(samples),
            revision: self.revision,
            layers_changed: self.layers_changed,
            hollows: is_small.then(|| self.rules().hollows(samples)).flatten().map(Arc::new),
        }
    }

    fn rules(&self) -> LayerRules<'_> {
        let mut rules = LayerRules::new(&self.settings.0, self.layers(), &self.field);
        rules.known_hollows = self.hollows.as_deref();
        rules
    }

    /// Nothing beyond the edge, or in a hole.
    pub fn plot(&self, point: DVec2) -> Option<Plot> {
        let grid = &self.field.grid;
        let (cell, place) = grid.locate(grid.sample_from_map(point))?;
        let facet = self.field.cell(cell).facet(place);
        let normal = lift(-facet.slope / grid.cell_size, 1.0).normalize().as_vec3();
        (!facet.hole).then(|| Plot { height: facet.height(place) as f32, normal })
    }

    /// A height as the bands of the terrain's layers count it.
    pub fn height_in_bands(&self, height: f32) -> f32 {
        let frame = self.layers().height_frame(&self.settings.0, self.field.typical_range());
        (height - frame.x) * frame.y
    }

    pub fn weights(&self, point: DVec2) -> Weights {
        self.rules().at_point(self.field.grid.sample_from_map(point)).unwrap_or_default()
    }

    /// `height` is that of the ground there.
    pub fn ground_use(&self, point: DVec2, height: f32) -> GroundUse {
        if self.settings.0.water_level.is_some_and(|level| height < level) {
            return GroundUse::Water;
        }
        self.field.ground_use(self.field.grid.sample_from_map(point), height)
    }

    /// In linear colour. `weights` are those at the point.
    pub fn color(&self, point: DVec2, weights: &Weights, palette: &Palette) -> Vec3 {
        palette.color_at(&self.field, self.field.grid.sample_from_map(point), weights)
    }
}
