//! The system parameter that edits terrains.

use bevy::{ecs::system::SystemParam, math::DVec2, prelude::*};

use super::{
    Brush, BrushEffect, EditError, TerrainEdit, TerrainSaved, backlog::Backlog, bulk, stroke::Stroke, undo::Replacement,
};
use crate::{
    save_queue::SaveQueue,
    terrain::{
        components::{Terrain, TerrainLayers},
        field::{Change, EditLayers, Field, Ground, Sheet},
        query::{HeightGrid, TerrainQuery},
        space::Placement,
    },
};

/// Sculpts, paints and cuts terrains, whatever their source.
///
/// Queries see an edit at once. The picture is baked in the background, and follows a few frames
/// later; so do colliders, unless only a few are touched.
///
/// A system cannot take both this and a [`TerrainQuery`]: use [`TerrainEditor::query`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// fn dig(mut editor: TerrainEditor, terrain: Single<Entity, With<Terrain>>) -> Result {
///     let undo = editor.apply(*terrain, &Brush::lower(Vec3::ZERO, 6.0, 2.0))?;
///     let _redo = editor.revert(*terrain, &undo)?;
///     Ok(())
/// }
/// ```
#[derive(SystemParam)]
pub struct TerrainEditor<'w, 's> {
    access: ParamSet<
        'w,
        's,
        (
            Query<
                'static,
                'static,
                (&'static Terrain, &'static GlobalTransform, &'static mut Ground, &'static mut Backlog),
            >,
            TerrainQuery<'static, 'static>,
        ),
    >,
    pub(super) layers: Query<'w, 's, &'static TerrainLayers>,
    pub(super) commands: Commands<'w, 's>,
    messages: MessageWriter<'w, TerrainEdited>,
    pub(super) saves: ResMut<'w, SaveQueue<TerrainSaved>>,
}

/// Sent for each edit, undo and load. [`TerrainChanged`](crate::terrain::TerrainChanged) covers every
/// other cause too.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct TerrainEdited {
    /// The terrain's entity.
    pub terrain: Entity,
    /// World x and z of the ground that may have changed.
    pub rect: Rect,
}

impl TerrainEditor<'_, '_> {
    /// Queries on the terrains, with every edit so far.
    pub fn query(&mut self) -> TerrainQuery<'_, '_> {
        self.access.p1()
    }

    /// Applies a brush once, and returns its inverse.
    pub fn apply(&mut self, terrain: Entity, brush: &Brush) -> Result<TerrainEdit, EditError> {
        let stroke = self.read(terrain, |field, placement| Stroke::new(brush, field, placement))?;
        if let (BrushEffect::Paint(layer), Ok(layers)) = (&brush.effect, self.layers.get(terrain))
            && *layer >= layers.layers.len()
        {
            return Err(EditError::NoSuchLayer { layer: *layer, layers: layers.layers.len() });
        }
        let Some(stroke) = stroke else { return self.nothing(terrain) };
        let areas = vec![stroke.samples];
        let channels = stroke.channels();
        let chunks = stroke.chunks()?.into_iter().map(|(at, chunk)| (at, Some(chunk))).collect();
        self.put(terrain, Replacement { areas, channels, chunks })
    }

    /// Gives the ground the heights of a grid from [`TerrainQuery::height_grid`], and returns the inverse.
    /// Its `holes` are left out.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_relief::prelude::*;
    /// fn terrace(mut editor: TerrainEditor, terrain: Single<Entity, With<Terrain>>) -> Result {
    ///     let mut grid = editor.query().height_grid(*terrain, Rect::new(0.0, 0.0, 64.0, 64.0)).ok_or("not there")?;
    ///     grid.heights.iter_mut().for_each(|height| *height = (*height / 4.0).round() * 4.0);
    ///     editor.set_heights(*terrain, &grid)?;
    ///     Ok(())
    /// }
    /// ```
    pub fn set_heights(&mut self, terrain: Entity, grid: &HeightGrid) -> Result<TerrainEdit, EditError> {
        let origin = self.origin(terrain)?;
        let replacement = self.read(terrain, |field, _| bulk::with_heights(field, origin, grid))?;
        self.put(terrain, replacement)
    }

    /// The edits within `rect`, which is in the terrain's local x and z, as they are now.
    /// [`revert`](Self::revert) to it later, or send it to a player who has just joined.
    pub fn checkpoint(&mut self, terrain: Entity, rect: Rect) -> Result<TerrainEdit, EditError> {
        let origin = self.origin(terrain)?;
        self.read(terrain, |field, _| {
            let to_sample = |local: Vec2| field.grid.sample_from_map(local.as_dvec2() + origin);
            let samples = field.grid.samples_within(to_sample(rect.min).floor(), to_sample(rect.max).ceil());
            Ok(TerrainEdit::of(field.frame, field.edits.own(), samples.into_iter().collect()))
        })
    }

    /// Undoes an edit, and returns the edit that redoes it. Undo the latest edit first.
    pub fn revert(&mut self, terrain: Entity, edit: &TerrainEdit) -> Result<TerrainEdit, EditError> {
        let mut inverse = if edit.areas.is_empty() {
            self.nothing(terrain)?
        } else {
            let replacement = self.read(terrain, |field, _| edit.replacement(field))?;
            self.put(terrain, replacement)?
        };
        if let Some(layers) = &edit.layers {
            inverse.layers = self.replace_layers(terrain, TerrainLayers::clone(layers));
        }
        Ok(inverse)
    }

    /// Makes the edits of the terrain's level its own, as a level editor does: brushes can then take them
    /// back, and they are saved with the rest. The terrain stops following the level's file.
    pub fn take_over_level_edits(&mut self, terrain: Entity) -> Result<(), EditError> {
        self.with_ground(terrain, |ground, _| ground.take_over_level_edits())
    }

    /// Removes every edit, but not those of the terrain's level.
    pub fn clear(&mut self, terrain: Entity) -> Result<(), EditError> {
        let frame = self.read(terrain, |field, _| Ok(field.frame))?;
        self.replace_all(terrain, Sheet { frame, store: default() })
    }

    pub(super) fn read<T>(
        &mut self,
        entity: Entity,
        read: impl FnOnce(&Field, &Placement) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        let terrains = self.access.p0();
        let placed =
            terrains.get(entity).ok().and_then(|(terrain, transform, ground, _)| ground.placed(terrain, transform));
        let (field, placement) = placed.ok_or(EditError::NotReady(entity))?;
        read(field, &placement)
    }

    pub(super) fn is_terrain(&mut self, entity: Entity) -> bool {
        self.access.p0().contains(entity)
    }

    fn origin(&mut self, entity: Entity) -> Result<DVec2, EditError> {
        self.access.p0().get(entity).map(|(terrain, ..)| terrain.origin).map_err(|_| EditError::NotReady(entity))
    }

    /// The inverse of an edit that changed nothing.
    fn nothing(&mut self, entity: Entity) -> Result<TerrainEdit, EditError> {
        self.read(entity, |field, _| Ok(TerrainEdit::of(field.frame, field.edits.own(), Vec::new())))
    }

    pub(super) fn put(&mut self, entity: Entity, replacement: Replacement) -> Result<TerrainEdit, EditError> {
        if self.with_ground(entity, |ground, _| ground.lacks_edits())? {
            return Err(EditError::TooManyEdits);
        }
        let Replacement { areas, channels, chunks } = &replacement;
        let unfinished: Vec<_> = chunks.iter().filter_map(|(_, chunk)| chunk.clone()).collect();
        let changes = areas.iter().map(|&samples| Change { samples, channels: *channels }).collect();
        let mut outcome = Err(EditError::NotReady(entity));
        self.write(entity, |field, backlog| {
            outcome = TerrainEdit::make(field, replacement);
            if outcome.is_err() {
                return Vec::new();
            }
            backlog.push(unfinished.into_iter());
            changes
        })?;
        let inverse = outcome?;
        self.with_ground(entity, |ground, _| ground.set_original_edits(None))?;
        Ok(inverse)
    }

    pub(super) fn replace_all(&mut self, entity: Entity, sheet: Sheet) -> Result<(), EditError> {
        let edits = self.read(entity, |field, _| {
            let refusal =
                || EditError::OtherGrid { saved: sheet.frame.grid.to_string(), terrain: field.grid.to_string() };
            sheet.converted(&field.frame).ok_or_else(refusal)
        })?;
        self.write(entity, |field, _| {
            let edits = EditLayers::new(field.edits.level().clone(), edits);
            let old = std::mem::replace(&mut field.edits, edits);
            old.merged().differences(field.edits.merged())
        })?;
        self.with_ground(entity, |ground, _| ground.set_original_edits(Some(sheet)))
    }

    pub(super) fn with_ground<T>(
        &mut self,
        entity: Entity,
        act: impl FnOnce(&mut Ground, &mut Backlog) -> T,
    ) -> Result<T, EditError> {
        let mut terrains = self.access.p0();
        let (_, _, mut ground, mut backlog) = terrains.get_mut(entity).map_err(|_| EditError::NotReady(entity))?;
        Ok(act(&mut ground, &mut backlog))
    }

    /// `write` returns what it changed.
    fn write(
        &mut self,
        entity: Entity,
        write: impl FnOnce(&mut Field, &mut Backlog) -> Vec<Change>,
    ) -> Result<(), EditError> {
        let placement = self.read(entity, |_, placement| Ok(*placement))?;
        let mut terrains = self.access.p0();
        let (_, _, mut ground, mut backlog) = terrains.get_mut(entity).map_err(|_| EditError::NotReady(entity))?;
        ground.change(|field| {
            let changes = write(field, &mut backlog);
            backlog.edits_made += 1;
            if let Some(samples) = changes.iter().map(|change| change.samples).reduce(|all, one| all.union(one)) {
                self.messages.write(TerrainEdited { terrain: entity, rect: placement.world_rect(samples.inflate(1)) });
            }
            changes
        });
        Ok(())
    }
}
