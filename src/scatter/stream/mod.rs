//! Keeps the instances and the grass around the cameras in memory, and up to date.

mod meadow;
mod region;
mod squares;

pub(super) use meadow::{Meadow, TILE_SAMPLES, Tile};
pub(super) use region::{Instance, Region};

use std::sync::Arc;

use bevy::{camera::visibility::RenderLayers, math::DVec3, prelude::*};

use super::{
    models::Models,
    placement::{Habitat, INSTANCE_BYTES, Rulebook, ScatterEdits},
    settings::{Scatter, ScatterKind, ScatterState, ScatterStatus, Stage},
};
use crate::{
    gpu::compute::ComputeDevice,
    terrain::{Area, Lands, TerrainState, TerrainStatus, Viewers},
};
use squares::Squares;

/// A region is made as large as it can be with about this many instances.
const INSTANCES_A_REGION: f64 = 8192.0;

#[derive(Component, Default)]
pub(super) struct Growth {
    pub habitat: Option<Habitat>,
    /// In the order of the kinds.
    pub stands: Vec<Stand>,
    pub meadow: Option<Meadow>,
}

/// The instances of one kind.
pub(super) struct Stand {
    pub key: u32,
    /// Those that have any.
    pub regions: Arc<[Arc<Region>]>,
    instances: u32,
    squares: Squares<Region>,
}

pub(super) struct StreamPlugin;

impl Plugin for StreamPlugin {
    fn build(&self, app: &mut App) {
        let release = |removed: On<Remove, Scatter>, mut terrains: Query<&mut Growth>| {
            terrains.get_mut(removed.entity).into_iter().for_each(|mut growth| *growth = default());
        };
        app.register_required_components::<Scatter, Growth>()
            .add_observer(release)
            .add_systems(PostUpdate, stream.run_if(resource_exists::<ComputeDevice>).in_set(Stage::Stream));
    }
}

/// A power of two. Within 4096, every offset in a region is exact in f32.
fn region_side(density: f64, range: f64) -> f64 {
    let side = (INSTANCES_A_REGION / density).sqrt().min(range / 2.0);
    side.log2().floor().clamp(2.0, 12.0).exp2()
}

impl Stand {
    fn follow(&mut self, index: usize, kind: &ScatterKind, habitat: &Habitat, eyes: &[DVec3]) {
        let habitat_of_task = || {
            let habitat = habitat.clone();
            move |area: Area, stale: Area, old: Option<Arc<Region>>| {
                Region::grow(habitat.clone(), index, area, stale, old)
            }
        };
        let eyes = eyes.iter().map(|eye| eye.xz());
        if self.squares.advance(eyes, kind.usable_range().into(), habitat.land.bounds(), habitat_of_task) {
            self.regions = self.squares.values().filter(|region| !region.instances.is_empty()).cloned().collect();
            self.instances = self.regions.iter().map(|region| region.instances.len() as u32).sum();
        }
    }
}

fn stream(
    mut terrains: Query<(
        Entity,
        (&Scatter, &Rulebook, &ScatterEdits),
        (&GlobalTransform, &TerrainStatus, Option<&RenderLayers>),
        (&mut Growth, &mut ScatterStatus, &Models),
    )>,
    (lands, viewers, images): (Lands, Viewers, Res<Assets<Image>>),
    (state, terrain_state): (Res<State<ScatterState>>, Res<State<TerrainState>>),
) {
    let is_off = *state.get() == ScatterState::Off || *terrain_state.get() == TerrainState::Off;
    for (terrain, (scatter, rulebook, edits), (transform, ground, layers), (mut growth, mut status, models)) in
        &mut terrains
    {
        let Growth { habitat, stands, meadow } = &mut *growth;
        let changes = Habitat::follow(habitat, terrain, &lands, rulebook, edits);
        let placed = habitat.as_ref().zip(lands.world_from_map(terrain, transform));
        // What grew on ground that is about to be replaced would only slow its erosion.
        if let Some((habitat, world_from_map)) = placed.filter(|_| !is_off && !ground.erosion_pending) {
            let map_from_world = world_from_map.inverse();
            let eyes: Vec<_> =
                viewers.eyes(layers).map(|(_, eye)| map_from_world.transform_point3(eye.as_dvec3())).collect();

            let mut old_stands = std::mem::take(stands);
            for (index, (kind, rules)) in scatter.used().iter().zip(&habitat.rules.kinds).enumerate() {
                let side = region_side(rules.density, kind.usable_range().into());
                let old = old_stands.extract_if(.., |old| old.key == rules.key && old.squares.side() == side).next();
                let mut stand = old.unwrap_or_else(|| Stand {
                    key: rules.key,
                    regions: default(),
                    instances: 0,
                    squares: Squares::new(side),
                });
                changes.of_kind(index, habitat.rules.reach).for_each(|area| stand.squares.outdate(area));
                stand.follow(index, kind, habitat, &eyes);
                stands.push(stand);
            }
            *meadow = scatter.grass.as_ref().map(|grass| {
                let mut meadow = Meadow::reusing(meadow.take(), grass);
                meadow.follow_colors(habitat, &images, ground.maps_pending, &changes);
                meadow.follow(grass, habitat, &changes, &eyes);
                meadow
            });
        } else {
            stands.clear();
            *meadow = None;
        }

        let instances: Vec<_> = stands.iter().map(|stand| stand.instances).collect();
        let is_busy =
            stands.iter().any(|stand| stand.squares.is_busy()) || meadow.as_ref().is_some_and(Meadow::is_busy);
        let report = ScatterStatus {
            memory_bytes: 2 * INSTANCE_BYTES * u64::from(instances.iter().sum::<u32>()) + models.bytes(),
            squares_pending: is_busy || (ground.erosion_pending && !is_off),
            instances,
            ..status.clone()
        };
        status.set_if_neq(report);
    }
}
