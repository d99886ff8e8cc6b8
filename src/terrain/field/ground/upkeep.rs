//! The systems that keep each [`Ground`] in step with its settings and assets, and report on it.

use bevy::{asset::LoadState, prelude::*};

use super::Ground;
use crate::terrain::{
    components::{Terrain, TerrainStatus},
    error::TerrainError,
    field::{Change, Dirty, TerrainChanged, recipe::Recipe},
    source::{
        HeightSource,
        heightmap::{Heightmap, ProcessedHeightmaps},
    },
    space::{Placement, overlap},
};

/// What the game's app lacks, as a server's easily does.
#[derive(Resource, Default)]
pub(crate) struct AppSetup {
    pub lacks_transform_plugin: bool,
    pub lacks_image_loader: bool,
}

pub(crate) fn follow_settings(
    mut terrains: Query<(Entity, &Terrain, &GlobalTransform, &mut Ground, &mut TerrainStatus)>,
    mut heightmaps: Option<ResMut<Assets<Heightmap>>>,
    mut processed: ResMut<ProcessedHeightmaps>,
    server: Option<Res<AssetServer>>,
    setup: Res<AppSetup>,
    transforms: TransformHelper,
) {
    for (entity, terrain, transform, mut ground, mut status) in &mut terrains {
        let recipe = Recipe::new(terrain, heightmaps.as_deref(), ground.mosaic.as_ref());
        let mut error = recipe.as_ref().err().cloned();
        ground.awaits_heightmap = false;
        if let (Ok(None), HeightSource::Heightmap(handle)) = (&recipe, &terrain.source)
            && let Some((server, heightmaps)) = server.as_ref().zip(heightmaps.as_mut())
        {
            match (processed.follow(handle, server, heightmaps.bypass_change_detection()), server.load_state(handle)) {
                (Some(Err(cause)), _) => error = Some(TerrainError::Heightmap(cause.to_string())),
                (None, LoadState::Failed(cause)) => error = Some(TerrainError::Heightmap(cause.to_string())),
                (rescue, state) => ground.awaits_heightmap = rescue.is_some() || state.is_loading(),
            }
        }
        match (&recipe, &terrain.source) {
            (Ok(None), HeightSource::Tiles(_)) => {
                error.clone_from(&ground.tile_error);
                ground.awaits_heightmap = error.is_none();
            }
            (Ok(None), _) if heightmaps.is_none() => error = Some(TerrainError::NoAssets),
            _ => {}
        }
        let is_held_back = ground.awaits_level && ground.field.is_none();
        if ground.follow(recipe.ok().flatten().filter(|_| !is_held_back), terrain.height_scale) {
            (status.loaded, status.settled) = (false, false);
        }
        if let Some(field) = &ground.field {
            let misplaced = Placement::new(&field.grid, terrain.origin, transform).err();
            let is_unpropagated = setup.lacks_transform_plugin
                && transforms.compute_global_transform(entity).is_ok_and(|fresh| fresh != *transform);
            error = misplaced
                .or(is_unpropagated.then_some(TerrainError::NoTransformPlugin))
                .or(ground.lacks_edits.then_some(TerrainError::EditsLeftOut))
                .or(ground.map_error.clone())
                .or(field.first_bad_point().map(TerrainError::BadHeight));
        }
        let error = ground.level_error.clone().or(error);
        if status.error != error {
            // Why a file did not load has been logged already.
            let is_logged = |error: &TerrainError| {
                matches!(error, TerrainError::Heightmap(_) | TerrainError::MissingMap(_) | TerrainError::Level(_))
            };
            if let Some(error) = error.as_ref().filter(|error| !is_logged(error)) {
                error!("terrain {entity}: {error}");
            }
            status.error = error;
        }
    }
}

pub(crate) fn announce_changes(
    mut terrains: Query<(Entity, &Terrain, &GlobalTransform, &mut Ground)>,
    mut messages: MessageWriter<TerrainChanged>,
) {
    for (entity, terrain, transform, mut ground) in &mut terrains {
        let Some((field, placement)) = ground.placed(terrain, transform) else { continue };
        let mut dirty = Dirty::default();
        dirty.extend(ground.changes_since(ground.announced));
        for Change { samples, channels } in dirty.iter() {
            // A sample's triangles reach to its neighbours.
            let Some(reach) = overlap(samples.inflate(1), field.grid.bounds()) else { continue };
            messages.write(TerrainChanged { terrain: entity, rect: placement.world_rect(reach), channels });
        }
        ground.announced = ground.revision();
    }
}

/// Where nothing is drawn, a terrain is loaded as soon as it has samples.
pub(crate) fn report_undrawn(mut terrains: Query<(&Ground, &mut TerrainStatus)>) {
    for (ground, mut status) in &mut terrains {
        let ready = ground.field.is_some() && !ground.awaits_splat_maps;
        let report = TerrainStatus { loaded: ready, settled: ready, ..status.clone() };
        status.set_if_neq(report);
    }
}

/// Frees the samples and edits when a `Terrain` goes and its entity stays, so that the next starts clean.
pub(crate) fn release_ground(removed: On<Remove, Terrain>, mut terrains: Query<(&mut Ground, &mut TerrainStatus)>) {
    if let Ok((mut ground, mut status)) = terrains.get_mut(removed.entity) {
        (*ground, *status) = default();
    }
}
