//! Writes a terrain as a level.

use std::{io, path::PathBuf};

use bevy::{asset::UntypedHandle, prelude::*, reflect::TypeRegistry, world_serialization::DynamicEntity};

use super::{
    archive::Draft,
    attachments::{Embedded, stand_in, swap_handles},
    follow::Opened,
    parts::{copy_of, parts_of, saved_components},
    unsaved::note_save_begun,
};
use crate::{
    save_queue::SaveQueue,
    terrain::{
        components::{Terrain, TerrainStatus},
        edit::{EditError, TerrainSaved, file},
        field::Ground,
        source::HeightSource,
    },
};

/// Writes a terrain as it is now to one file, for a [`TerrainLevel`](super::TerrainLevel) to load: its
/// settings, layers, heightmap, every edit, and its [parts](super::RegisterLevelComponent).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::save_level};
/// fn save(mut commands: Commands, terrain: Single<Entity, With<Terrain>>) {
///     commands.entity(*terrain).queue(save_level("assets/valley.level"));
/// }
/// ```
///
/// It is written in the background, even if the game exits, and [`TerrainSaved`] tells how it went. A
/// failure leaves the old file whole. Images that have a file are named by their asset paths. In a browser,
/// the file is downloaded.
pub fn save_level(path: impl Into<PathBuf>) -> impl EntityCommand<Out = ()> {
    let path = path.into();
    move |entity: EntityWorldMut| {
        let terrain = entity.id();
        let world = entity.into_world_mut();
        let encoder = encoder(world, terrain);
        if encoder.is_ok() {
            note_save_begun(world, terrain, path.clone());
            // The file now has the terrain's own edits too, so reloading it would double them.
            let has_own_edits =
                world.get::<Ground>(terrain).and_then(Ground::edits).is_some_and(|own| !own.store.is_empty());
            if let Some(mut opened) = world.get_mut::<Opened>(terrain) {
                opened.ignores_reloads |= has_own_edits;
            }
        }
        if let Some(mut saves) = world.get_resource_mut::<SaveQueue<TerrainSaved>>() {
            saves.push(terrain, path, move || encoder.map_err(io::Error::other)?());
        }
    }
}

/// The contents of the file that [`save_level`] would write, for a save game or a server of your own. It blocks
/// until they are made. [`LevelFile::from_bytes`](super::LevelFile::from_bytes) reads them.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::level_to_bytes};
/// fn upload(world: &World, terrain: Single<Entity, With<Terrain>>) -> Result {
///     info!("{} bytes", level_to_bytes(world, *terrain)?.len());
///     Ok(())
/// }
/// ```
pub fn level_to_bytes(world: &World, terrain: Entity) -> io::Result<Vec<u8>> {
    encoder(world, terrain).map_err(io::Error::other)?()
}

/// What makes the file's contents from the terrain as it is now.
fn encoder(world: &World, terrain: Entity) -> Result<impl FnOnce() -> io::Result<Vec<u8>> + use<>, String> {
    let is_whole = world.get::<TerrainStatus>(terrain).is_some_and(|status| !status.level_pending);
    let ground = world.get::<Ground>(terrain).filter(|_| is_whole);
    let (ground, field) =
        ground.zip(ground.and_then(Ground::field).cloned()).ok_or_else(|| EditError::NotReady(terrain).to_string())?;
    let edits = ground.merged_edits().ok_or_else(|| EditError::TooManyEdits.to_string())?;
    let draft = draft(world, terrain, &world.resource::<AppTypeRegistry>().read())?;
    Ok(move || draft.write(&file::encode(&edits, Some(&field))?))
}

fn draft(world: &World, terrain: Entity, registry: &TypeRegistry) -> Result<Draft, String> {
    let mut scene = DynamicWorld::default();
    for (index, entity) in (0..).zip([world.entity(terrain)].into_iter().chain(parts_of(world, terrain, registry))) {
        let components = saved_components(entity, index > 0, registry);
        let components = components.into_iter().map(|one| copy_of(one.as_partial_reflect(), registry)).collect();
        // Counted anew, so that the same level always gives the same file.
        scene.entities.extend(Entity::from_raw_u32(index).map(|entity| DynamicEntity { entity, components }));
    }

    let mut lacks_source = false;
    let mut embedded: Vec<(UntypedHandle, Embedded)> = Vec::new();
    let mut outcome = Ok(());
    for component in scene.entities.iter_mut().flat_map(|entity| &mut entity.components) {
        if let Some(terrain) = component.try_downcast_mut::<Terrain>()
            && terrain.source.is_in_code()
        {
            terrain.source = HeightSource::Landscape { seed: 0 };
            lacks_source = true;
        }
        swap_handles(&mut **component, registry, &mut |handle| {
            if !embedded.iter().any(|(known, _)| known == handle) {
                let copy = Embedded::of(handle, world).map_err(|cause| outcome = Err(cause)).ok()??;
                embedded.push((handle.clone(), copy));
            }
            Some(stand_in(handle.type_id(), embedded.iter().position(|(known, _)| known == handle)?))
        });
    }
    outcome?;
    let scene = scene.serialize(registry).map_err(|cause| cause.to_string())?;
    Ok(Draft { scene, embedded: embedded.into_iter().map(|(_, copy)| copy).collect(), lacks_source })
}
