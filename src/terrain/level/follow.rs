//! Keeps each terrain in step with its level and its file of edits.

use std::sync::Arc;

use bevy::{
    asset::{LoadState, UntypedAssetId},
    prelude::*,
    world_serialization::DynamicEntity,
};

use super::{
    EditsFile, LevelFile, TerrainEdits, TerrainLevel,
    archive::Contents,
    attachments::{index_of, swap_handles},
    parts::{copy_of, parts_of},
    unsaved::{SavedState, note_opened},
};
use crate::terrain::{
    components::{Terrain, TerrainStatus},
    edit::file::Saved,
    error::TerrainError,
    field::Ground,
};

const LACKS_SOURCE: &str =
    "its level was made on a closure or a `TileMap`, which cannot be saved; spawn it with that `Terrain`";

/// What a terrain has taken from its files.
#[derive(Component, Default)]
pub(super) struct Opened {
    level: Option<(AssetId<LevelFile>, Arc<Contents>)>,
    /// The last that a level gave it.
    transform: Transform,
    /// With the asset that they came from.
    edits: Option<(UntypedAssetId, Arc<Saved>)>,
    /// Whether those have changed, and wait for a field to lie on.
    has_new_edits: bool,
    /// Whether they are the first from their asset, and not a reload.
    is_first_load: bool,
    /// Why they did not suit the field.
    refusal: Option<String>,
    pub ignores_reloads: bool,
}

impl Opened {
    fn follows_reloads(&self, ground: &Ground) -> bool {
        !self.ignores_reloads && !ground.owns_level_edits()
    }
}

pub(super) fn forget_files(removed: On<Remove, Terrain>, mut terrains: Query<(&mut Opened, &mut SavedState)>) {
    if let Ok((mut opened, mut saved)) = terrains.get_mut(removed.entity) {
        (*opened, *saved) = default();
    }
}

fn suits(level: &LevelFile, terrain: &Terrain) -> bool {
    !level.lacks_source() || terrain.source.is_in_code()
}

pub(super) fn open_levels(
    mut commands: Commands,
    mut terrains: Query<(Entity, &TerrainLevel, &Terrain, &Ground, &mut Opened)>,
    levels: If<Res<Assets<LevelFile>>>,
) {
    for (entity, handle, terrain, ground, mut opened) in &mut terrains {
        let Some(level) = levels.get(&handle.0).filter(|level| suits(level, terrain)) else { continue };
        let is_wanted = match &opened.level {
            Some((id, contents)) if *id == handle.id() => {
                !Arc::ptr_eq(contents, &level.contents) && opened.follows_reloads(ground)
            }
            _ => true,
        };
        if is_wanted {
            opened.level = Some((handle.id(), level.contents.clone()));
            opened.ignores_reloads = false;
            let contents = level.contents.clone();
            commands.entity(entity).queue_silenced(move |entity: EntityWorldMut| open(entity, &contents));
        }
    }
}

/// Gives the entity the level's components and parts.
fn open(entity: EntityWorldMut, level: &Contents) {
    let terrain = entity.id();
    let own_source = entity.get::<Terrain>().filter(|_| level.lacks_source).map(|own| own.source.clone());
    let last_transform = entity.get::<Opened>().map(|opened| opened.transform);
    let own_transform = entity.get::<Transform>().copied().filter(|&own| Some(own) != last_transform);

    let world = entity.into_world_mut();
    let registry = world.resource::<AppTypeRegistry>().clone();
    let registry = registry.read();
    let handles: Vec<_> = level.attachments.0.iter().map(|attachment| attachment.load(world, &registry)).collect();
    let fill = |entity: &mut EntityWorldMut, saved: &DynamicEntity| {
        for component in &saved.components {
            let mut component = copy_of(&**component, &registry);
            swap_handles(&mut *component, &registry, &mut |handle| handles.get(index_of(handle)?)?.clone());
            let kind = component.get_represented_type_info().map(|info| info.type_id());
            if let Some(kind) = kind.and_then(|kind| registry.get_type_data::<ReflectComponent>(kind)) {
                kind.insert(entity, &*component, &registry);
            }
        }
    };

    let old_parts: Vec<_> = parts_of(world, terrain, &registry).iter().map(EntityRef::id).collect();
    for part in old_parts {
        world.despawn(part);
    }
    for part in &level.parts {
        fill(&mut world.spawn((Transform::default(), Visibility::default(), ChildOf(terrain))), part);
    }
    let Ok(mut entity) = world.get_entity_mut(terrain) else { return };
    fill(&mut entity, &level.terrain);
    if let Some((mut settings, source)) = entity.get_mut::<Terrain>().zip(own_source) {
        settings.source = source;
    }
    let levels_transform = entity.get::<Transform>().copied().unwrap_or_default();
    match own_transform {
        Some(own) => _ = entity.insert(own),
        None => entity.get_mut::<Opened>().into_iter().for_each(|mut opened| opened.transform = levels_transform),
    }
}

/// Notes which edits a terrain should have, and what it still waits for.
pub(super) fn follow_files(
    mut terrains: Query<(
        Entity,
        (&Terrain, Option<&TerrainLevel>, Option<&TerrainEdits>),
        (&mut Opened, &mut Ground, &mut TerrainStatus),
    )>,
    (levels, edits_files): (Option<Res<Assets<LevelFile>>>, Option<Res<Assets<EditsFile>>>),
    server: Option<Res<AssetServer>>,
) {
    let failure = |id: UntypedAssetId| match server.as_ref()?.load_state(id) {
        LoadState::Failed(cause) => Some(cause.to_string()),
        _ => None,
    };
    for (entity, (terrain, level, edits), (mut opened, mut ground, mut status)) in &mut terrains {
        let awaited_level = level.filter(|level| opened.level.as_ref().is_none_or(|(id, _)| *id != level.id()));
        let edits_file = edits.and_then(|edits| edits_files.as_ref()?.get(&edits.0));
        let awaited_edits = edits.filter(|_| edits_file.is_none());

        let wanted = match edits {
            Some(edits) => edits_file.map(|file| (edits.id().untyped(), file.0.clone())).or(opened.edits.clone()),
            None => opened.level.as_ref().map(|(id, level)| (id.untyped(), level.edits.clone())),
        };
        let is_same_asset = wanted.as_ref().map(|(id, _)| id) == opened.edits.as_ref().map(|(id, _)| id);
        let is_reloaded = wanted.iter().zip(&opened.edits).any(|((_, new), (_, old))| !Arc::ptr_eq(new, old));
        if !is_same_asset || (is_reloaded && opened.follows_reloads(&ground)) {
            opened.edits = wanted;
            opened.has_new_edits = true;
            opened.is_first_load |= !is_same_asset;
        }

        let is_unsuited =
            awaited_level.and_then(|level| levels.as_ref()?.get(&level.0)).is_some_and(|level| !suits(level, terrain));
        let awaited =
            [awaited_level.map(|level| level.id().untyped()), awaited_edits.map(|edits| edits.id().untyped())];
        let refusal = is_unsuited.then(|| LACKS_SOURCE.to_string()).or(opened.refusal.clone());
        let error = awaited.into_iter().flatten().find_map(failure).or(refusal).map(TerrainError::Level);
        if is_unsuited && error != ground.level_error {
            error!("terrain {entity}: {LACKS_SOURCE}");
        }
        ground.awaits_level = awaited != [None; 2];
        let level_pending = (ground.awaits_level && error.is_none()) || opened.is_first_load;
        ground.level_error = error;
        if status.level_pending != level_pending {
            status.level_pending = level_pending;
        }
    }
}

pub(super) fn place_edits(
    mut commands: Commands,
    mut terrains: Query<(Entity, &mut Opened, &mut Ground, &mut TerrainStatus, &SavedState)>,
) {
    for (entity, mut opened, mut ground, mut status, saved) in &mut terrains {
        let Some(field) = ground.field() else { continue };
        if opened.has_new_edits || !saved.is_known() {
            commands.entity(entity).queue_silenced(note_opened);
        }
        if !std::mem::take(&mut opened.has_new_edits) {
            continue;
        }
        let edits = opened.edits.as_ref().map(|(_, edits)| edits);
        match edits.map(|edits| edits.for_field(field)).transpose() {
            Ok(sheet) => {
                edits.inspect(|edits| edits.check_source(entity, field, "the level's edits"));
                ground.set_level_edits(sheet);
                opened.refusal = None;
            }
            Err(error) => {
                error!("terrain {entity}: {error}");
                opened.refusal = Some(error.to_string());
            }
        }
        if std::mem::take(&mut opened.is_first_load) {
            ground.restart_loading();
            status.loaded = false;
            status.level_pending = ground.awaits_level;
        }
    }
}
