//! Keeps each terrain's [`Field`] in step with its settings and assets, and logs its changes.

use std::sync::Arc;

use bevy::{asset::LoadState, platform::collections::HashMap, prelude::*};

use super::{
    Change, Dirty, EditFrame, EditLayers, Field, Sheet, TerrainChanged, TerrainChannels, changes::ChangeLog,
    placed_modifier::PlacedModifier, recipe::Recipe, splat::Splat,
};
use crate::terrain::{
    components::{Terrain, TerrainStatus},
    error::TerrainError,
    source::{
        HeightSource,
        heightmap::{Heightmap, ProcessedHeightmaps},
        tiles::Mosaic,
    },
    space::{Placement, overlap},
};

/// What the game's app lacks, as a server's easily does.
#[derive(Resource, Default)]
pub(super) struct AppSetup {
    pub lacks_transform_plugin: bool,
    pub lacks_image_loader: bool,
}

/// The computed side of a [`Terrain`]. It needs no renderer.
#[derive(Component, Default)]
pub(crate) struct Ground {
    field: Option<Field>,
    recipe: Option<Recipe>,
    /// The edits as they were made, while the field's are only a conversion of them or there is no
    /// field. Each new grid converts these, so going back and forth loses nothing.
    original_edits: Option<Sheet>,
    /// The level's edits, as they were saved.
    level_edits: Option<Sheet>,
    /// Whether the level's edits have been made part of the terrain's own.
    owns_level_edits: bool,
    /// Whether any would be too many on the field's grid.
    lacks_edits: bool,
    /// While there is no field to hold them.
    parked_splat: Option<Arc<Splat>>,
    log: ChangeLog,
    announced: u64,
    /// The revision at which the source's heights were last replaced.
    replaced_at: u64,
    lacks_modifiers: bool,
    awaits_heightmap: bool,
    pub(super) awaits_splat_maps: bool,
    pub(super) map_error: Option<TerrainError>,
    /// Whether a level or its edits are on their way, or were refused. A first field waits for them.
    pub awaits_level: bool,
    pub level_error: Option<TerrainError>,
    /// The tiles of a streamed map, once its coarsest have come, or why they never will.
    mosaic: Option<Mosaic>,
    pub tile_error: Option<TerrainError>,
}

impl Ground {
    /// Nothing while a file loads or the settings are unusable.
    pub fn field(&self) -> Option<&Field> {
        self.field.as_ref()
    }

    /// The field and where it lies, if the terrain is usable.
    pub fn placed(&self, terrain: &Terrain, transform: &GlobalTransform) -> Option<(&Field, Placement)> {
        let field = self.field.as_ref()?;
        Some((field, Placement::new(&field.grid, terrain.origin, transform).ok()?))
    }

    /// Counts the changes so far.
    pub fn revision(&self) -> u64 {
        self.log.revision()
    }

    pub fn changes_since(&self, revision: u64) -> impl Iterator<Item = Change> {
        self.log.since(revision)
    }

    pub fn replaced_at(&self) -> u64 {
        self.replaced_at
    }

    /// Whether there is no field only because its file is loading. The old ground stays meanwhile.
    pub fn awaits_heightmap(&self) -> bool {
        self.awaits_heightmap
    }

    pub fn awaits_splat_maps(&self) -> bool {
        self.awaits_splat_maps
    }

    pub(super) fn lacks_modifiers(&self) -> bool {
        self.lacks_modifiers
    }

    /// Lets `change` alter the field, if there is one, and logs what it says that it did.
    pub fn change<Changes: IntoIterator<Item = Change>>(&mut self, change: impl FnOnce(&mut Field) -> Changes) {
        let Some(field) = &mut self.field else { return };
        let mut dirty = Dirty::default();
        dirty.extend(change(field).into_iter().filter(|change| change.channels != TerrainChannels::NONE));
        for Change { samples, channels } in dirty.iter() {
            let Some(samples) = overlap(samples, field.grid.bounds()) else { continue };
            self.log.push(Change { samples, channels });
        }
    }

    /// The terrain's own edits, in the frame that they were last made or loaded in.
    pub fn edits(&self) -> Option<Sheet> {
        let current =
            || self.field.as_ref().map(|field| Sheet { frame: field.frame, store: field.edits.own().clone() });
        self.original_edits.clone().or_else(current)
    }

    /// Whether the edits are kept but not shown, since they would be too many on this grid.
    pub fn lacks_edits(&self) -> bool {
        self.lacks_edits
    }

    /// Call it once the field's edits have changed, with what they were converted from if anything.
    pub fn set_original_edits(&mut self, original: Option<Sheet>) {
        self.original_edits = original;
        self.lacks_edits = false;
    }

    /// The level's edits and the terrain's own, as one. Nothing if some are kept but not shown.
    pub fn merged_edits(&self) -> Option<Sheet> {
        let field = self.field.as_ref().filter(|_| !self.lacks_edits);
        match (&self.level_edits, self.edits()) {
            (None, own) => own,
            (Some(level), Some(own)) if own.store.is_empty() => Some(level.clone()),
            _ => field.map(|field| Sheet { frame: field.frame, store: field.edits.merged().clone() }),
        }
    }

    /// Puts edits under the terrain's own, in place of any before. Those go even if they have been taken over.
    pub fn set_level_edits(&mut self, sheet: Option<Sheet>) {
        if std::mem::take(&mut self.owns_level_edits) {
            self.original_edits = self.edits().map(|own| Sheet { store: default(), ..own });
        }
        self.level_edits = sheet.filter(|sheet| !sheet.store.is_empty());
        self.original_edits = self.edits();
        let Some(frame) = self.field.as_ref().map(|field| field.frame) else { return };
        let edits = self.edits_for(&frame);
        self.change(|field| {
            let old = std::mem::replace(&mut field.edits, edits);
            old.merged().differences(field.edits.merged())
        });
    }

    /// Makes the level's edits part of the terrain's own, which changes no sample.
    pub fn take_over_level_edits(&mut self) {
        let Some((merged, field)) = self.merged_edits().zip(self.field.as_mut()) else { return };
        if self.level_edits.take().is_some() {
            field.edits = EditLayers::new(default(), field.edits.merged().clone());
            self.original_edits = Some(merged);
            self.owns_level_edits = true;
        }
    }

    pub fn owns_level_edits(&self) -> bool {
        self.owns_level_edits
    }

    /// Has the terrain count as loading again, until what has changed so far is on show.
    pub fn restart_loading(&mut self) {
        self.replaced_at = self.revision();
    }

    /// Both layers of edits on the samples of `frame`. It notes whether they fit.
    fn edits_for(&mut self, frame: &EditFrame) -> EditLayers {
        let [level, own] = [&self.level_edits, &self.original_edits]
            .map(|sheet| sheet.as_ref().map_or(Some(default()), |sheet| sheet.converted(frame)));
        self.lacks_edits = level.is_none() || own.is_none();
        EditLayers::new(level.unwrap_or_default(), own.unwrap_or_default())
    }

    /// Takes a streamed map's tiles as they are now. They differ from the last in these `changed` samples.
    pub fn set_mosaic(&mut self, mosaic: Option<Mosaic>, changed: Vec<IRect>) {
        self.mosaic.clone_from(&mosaic);
        self.change(|field| {
            let Some(mosaic) = mosaic.filter(|new| field.source.mosaic().is_some_and(|old| old.map == new.map)) else {
                return Vec::new();
            };
            field.source = Arc::new(field.source.with_mosaic(mosaic));
            let holes = if field.source.has_holes() { TerrainChannels::HOLES } else { TerrainChannels::NONE };
            changed.into_iter().map(|samples| Change { samples, channels: TerrainChannels::HEIGHTS | holes }).collect()
        });
    }

    pub(super) fn set_modifiers(&mut self, modifiers: Vec<PlacedModifier>) {
        self.lacks_modifiers = false;
        self.change(|field| {
            let before = std::mem::replace(&mut field.modifiers, modifiers.into());
            // A modifier's place in the stack cannot change unless its copy does.
            let mut gone: HashMap<_, _> = before.iter().map(|old| (old.copy.serial, old)).collect();
            let mut changes = Vec::new();
            for new in field.modifiers.iter() {
                let old = gone.remove(&new.copy.serial);
                if old != Some(new) {
                    changes.extend(
                        new.changes_beside(old).chain(old.into_iter().flat_map(|old| old.changes_beside(Some(new)))),
                    );
                }
            }
            changes.extend(gone.into_values().flat_map(|old| old.changes_beside(None)));
            // A modifier sees the heights under it, so new ones may change anything that it does.
            for change in changes.iter_mut().filter(|change| change.channels.shape()) {
                let above = field.modifiers.iter().filter(|other| other.touches(change.samples));
                change.channels = above.fold(change.channels, |channels, other| channels | other.copy.channels);
            }
            changes
        });
    }

    /// Returns whether the heights were replaced.
    fn follow(&mut self, recipe: Option<Recipe>, height_scale: f32) -> bool {
        let same_source = self.recipe == recipe;
        if same_source && self.field.as_ref().is_none_or(|field| field.height_scale == height_scale) {
            return false;
        }
        let mut source = None;
        if let Some(old) = self.field.take() {
            self.original_edits.get_or_insert(Sheet { frame: old.frame, store: old.edits.own().clone() });
            self.parked_splat = old.splat;
            // The source is kept if it can be, for the heights that it remembers.
            source = same_source.then_some(old.source);
        }
        self.field = recipe.as_ref().and_then(|recipe| {
            let source = source.or_else(|| recipe.source(self.mosaic.as_ref()).map(Arc::new))?;
            let mut field = Field::new(source, height_scale, self.parked_splat.take());
            field.edits = self.edits_for(&field.frame);
            Some(field)
        });
        self.recipe = recipe;
        self.lacks_modifiers = true;
        self.change(|field| [Change { samples: field.grid.bounds(), channels: TerrainChannels::ALL }]);
        self.replaced_at = self.revision();
        true
    }
}

pub(super) fn follow_settings(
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

pub(super) fn announce_changes(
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
pub(super) fn report_undrawn(mut terrains: Query<(&Ground, &mut TerrainStatus)>) {
    for (ground, mut status) in &mut terrains {
        let ready = ground.field.is_some() && !ground.awaits_splat_maps;
        let report = TerrainStatus { loaded: ready, settled: ready, ..status.clone() };
        status.set_if_neq(report);
    }
}

/// Frees the samples and edits when a `Terrain` goes and its entity stays, so that the next starts clean.
pub(super) fn release_ground(removed: On<Remove, Terrain>, mut terrains: Query<(&mut Ground, &mut TerrainStatus)>) {
    if let Ok((mut ground, mut status)) = terrains.get_mut(removed.entity) {
        (*ground, *status) = default();
    }
}
