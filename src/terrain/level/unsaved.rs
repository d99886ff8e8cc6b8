//! Whether a terrain has changed since it was opened or saved as a level.

use std::path::PathBuf;

use bevy::{ecs::change_detection::Tick, prelude::*};

use super::parts::{parts_of, saved_components};
use crate::terrain::{
    edit::{Backlog, TerrainSaved},
    field::Ground,
};

#[derive(Component, Default)]
pub(super) struct SavedState {
    /// Nothing until the terrain first has ground.
    saved: Option<Moment>,
    /// The saves that are under way, oldest first.
    saving: Vec<(PathBuf, Moment)>,
}

#[derive(Clone, Copy)]
struct Moment {
    tick: Tick,
    edits_made: u64,
    parts: usize,
}

impl SavedState {
    pub fn is_known(&self) -> bool {
        self.saved.is_some()
    }
}

fn now(world: &mut World, terrain: Entity) -> Moment {
    let parts = parts_of(world, terrain, &world.resource::<AppTypeRegistry>().read()).len();
    let edits_made = world.get::<Backlog>(terrain).map_or(0, |backlog| backlog.edits_made);
    Moment { tick: world.increment_change_tick(), edits_made, parts }
}

pub(super) fn note_opened(entity: EntityWorldMut) {
    let terrain = entity.id();
    let world = entity.into_world_mut();
    let mut moment = now(world, terrain);
    let has_own_edits = world.get::<Ground>(terrain).and_then(Ground::edits).is_some_and(|own| !own.store.is_empty());
    if let Some(mut state) = world.get_mut::<SavedState>(terrain) {
        // Edits that lie on top of the level are in no file of it.
        if has_own_edits {
            moment.edits_made = u64::MAX;
        }
        state.saved = Some(moment);
    }
}

pub(super) fn note_save_begun(world: &mut World, terrain: Entity, path: PathBuf) {
    let moment = now(world, terrain);
    if let Some(mut state) = world.get_mut::<SavedState>(terrain) {
        state.saving.push((path, moment));
    }
}

pub(super) fn note_saves(mut saves: MessageReader<TerrainSaved>, mut states: Query<&mut SavedState>) {
    for save in saves.read() {
        let Ok(mut state) = states.get_mut(save.terrain) else { continue };
        let Some(index) = state.saving.iter().position(|(path, _)| *path == save.path) else { continue };
        let (_, moment) = state.saving.remove(index);
        if save.result.is_ok() {
            state.saved = Some(moment);
        }
    }
}

pub(crate) fn has_unsaved_changes(world: &World, terrain: Entity) -> bool {
    let Some(saved) = world.get::<SavedState>(terrain).and_then(|state| state.saved) else { return false };
    let registry = world.resource::<AppTypeRegistry>().read();
    let parts = parts_of(world, terrain, &registry);
    let is_changed = |entity: EntityRef, is_part: bool| {
        saved_components(entity, is_part, &registry).into_iter().any(|component| {
            let id = world.components().get_id(component.as_any().type_id());
            let ticks = id.and_then(|id| entity.get_change_ticks_by_id(id));
            ticks.is_some_and(|ticks| ticks.is_changed(saved.tick, world.read_change_tick()))
        })
    };
    world.get::<Backlog>(terrain).is_some_and(|backlog| backlog.edits_made != saved.edits_made)
        || parts.len() != saved.parts
        || is_changed(world.entity(terrain), false)
        || parts.into_iter().any(|part| is_changed(part, true))
}
