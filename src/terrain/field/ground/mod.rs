//! Holds each terrain's [`Field`], and logs its changes.

mod edits;
pub(super) mod upkeep;

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    Change, Dirty, Field, Sheet, TerrainChannels, changes::ChangeLog, placed_modifier::PlacedModifier, recipe::Recipe,
    splat::Splat,
};
use crate::terrain::{
    components::Terrain,
    error::TerrainError,
    source::tiles::Mosaic,
    space::{Placement, overlap},
};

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

    /// Has the terrain count as loading again, until what has changed so far is on show.
    pub fn restart_loading(&mut self) {
        self.replaced_at = self.revision();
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
