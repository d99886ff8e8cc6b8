//! The system parameter that edits terrains.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    Brush, file,
    store::{Edit, EditStore, MAX_CHUNKS},
};
use crate::{
    files,
    terrain::{
        HeightGrid, Terrain, TerrainQuery,
        field::Field,
        grid::{Grid, Placement, samples_of},
        ground::Ground,
        heightmap::png,
    },
};

/// Sculpts, paints and cuts terrains, whatever their source.
///
/// Queries see an edit at once; the picture and the colliders follow in the same frame. A system
/// cannot take both this and a [`TerrainQuery`]: use [`TerrainEditor::query`].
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
            Query<'static, 'static, (&'static Terrain, &'static GlobalTransform, &'static mut Ground)>,
            TerrainQuery<'static, 'static>,
        ),
    >,
    messages: MessageWriter<'w, TerrainEdited>,
}

/// What an edit replaced. [`TerrainEditor::revert`] puts it back exactly.
#[derive(Clone, Debug)]
pub struct TerrainEdit {
    grid: Grid,
    /// Nothing if the brush missed the terrain.
    samples: Option<(IRect, Vec<Edit>)>,
}

/// Sent for each edit, undo and load.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct TerrainEdited {
    /// The terrain's entity.
    pub terrain: Entity,
    /// World x and z of the ground that may have changed.
    pub rect: Rect,
}

/// Why a [`TerrainEditor`] refused. The terrain and any old file are as they were.
#[derive(thiserror::Error, Debug)]
#[non_exhaustive]
pub enum EditError {
    /// The entity is no terrain, or has no heights yet.
    #[error("{0} is not a terrain with heights loaded")]
    NotReady(Entity),
    /// A value of the brush cannot be used.
    #[error("the brush is unusable: {0}")]
    Brush(&'static str),
    /// The edited area has reached its limit.
    #[error("the edits would cover more than the limit of 20,000 blocks of 32 x 32 samples")]
    TooManyEdits,
    /// The edits belong to a terrain with other samples.
    #[error("the edits are for a terrain of {saved}, and this one has {terrain}")]
    #[non_exhaustive]
    OtherGrid {
        /// The grid that they were made on.
        saved: String,
        /// This terrain's grid.
        terrain: String,
    },
    /// The bytes are not a whole edits file.
    #[error("the edits file is damaged: {0}")]
    Damaged(String),
    /// The edits file is from a later release.
    #[error("the edits file has format version {0}, which needs a later bevy_relief")]
    UnknownVersion(u8),
    /// The rectangle to export misses the terrain or is too large.
    #[error("the rectangle must hold from 2 to 16385 samples a side")]
    Rectangle,
    /// A file could not be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
}

impl TerrainEditor<'_, '_> {
    /// Queries on the terrains, with every edit so far.
    pub fn query(&mut self) -> TerrainQuery<'_, '_> {
        self.access.p1()
    }

    /// Applies one stroke, and returns its inverse.
    pub fn apply(&mut self, terrain: Entity, brush: &Brush) -> Result<TerrainEdit, EditError> {
        let stroke = self.read(terrain, |field, placement| {
            Ok(TerrainEdit { grid: field.grid, samples: brush.stroke(field, placement)? })
        })?;
        self.revert(terrain, &stroke)
    }

    /// Undoes an edit, and returns the edit that redoes it. Undo the latest edit first.
    pub fn revert(&mut self, terrain: Entity, edit: &TerrainEdit) -> Result<TerrainEdit, EditError> {
        let mut inverse = TerrainEdit { grid: edit.grid, samples: None };
        self.write(terrain, |field| {
            if field.grid != edit.grid {
                return Err(EditError::OtherGrid { saved: edit.grid.to_string(), terrain: field.grid.to_string() });
            }
            let Some((samples, edits)) = &edit.samples else { return Ok(None) };
            let new_chunks = EditStore::chunks_of(*samples).filter(|at| !field.edits.chunks.contains_key(at));
            if field.edits.chunks.len() + new_chunks.count() > MAX_CHUNKS {
                return Err(EditError::TooManyEdits);
            }
            let store = Arc::make_mut(&mut field.edits);
            let replaced = samples_of(*samples).zip(edits).map(|(sample, &edit)| store.replace(sample, edit)).collect();
            store.prune(*samples);
            inverse.samples = Some((*samples, replaced));
            Ok(Some(*samples))
        })?;
        Ok(inverse)
    }

    /// Removes every edit.
    pub fn clear(&mut self, terrain: Entity) -> Result<(), EditError> {
        self.write(terrain, |field| Ok(replace_edits(field, default())))
    }

    /// All the edits as the contents of an edits file, to keep in a save game of your own.
    pub fn to_bytes(&mut self, terrain: Entity) -> Result<Vec<u8>, EditError> {
        self.read(terrain, |field, _| {
            file::encode(field.grid, &field.edits).map_err(|error| EditError::Damaged(error.to_string()))
        })
    }

    /// Replaces all the edits with those from [`TerrainEditor::to_bytes`].
    pub fn load_bytes(&mut self, terrain: Entity, bytes: &[u8]) -> Result<(), EditError> {
        self.write(terrain, |field| Ok(replace_edits(field, file::decode(field.grid, bytes)?)))
    }

    /// Writes all the edits to a file, blocking until that is done.
    pub fn save(&mut self, terrain: Entity, path: impl AsRef<Path>) -> Result<(), EditError> {
        files::save(path.as_ref(), &self.to_bytes(terrain)?).map_err(file_error(path))
    }

    /// Replaces all the edits with those in a file.
    pub fn load(&mut self, terrain: Entity, path: impl AsRef<Path>) -> Result<(), EditError> {
        self.load_bytes(terrain, &std::fs::read(&path).map_err(file_error(&path))?)
    }

    /// Writes the edited heights within `rect`, which is in the terrain's local x and z, as a
    /// 16-bit PNG. The file records its heights and cell size, so it loads back at the same scale.
    pub fn export_png(&mut self, terrain: Entity, rect: Rect, path: impl AsRef<Path>) -> Result<(), EditError> {
        self.read(terrain, |_, _| Ok(()))?;
        let HeightGrid { size, cell_size, heights, .. } =
            self.query().height_grid(terrain, rect).ok_or(EditError::Rectangle)?;
        let png = png::encode(size, cell_size, &heights).map_err(io::Error::other);
        png.and_then(|png| files::save(path.as_ref(), &png)).map_err(file_error(path))
    }

    fn read<T>(
        &mut self,
        entity: Entity,
        read: impl FnOnce(&Field, &Placement) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        let terrains = self.access.p0();
        let placed =
            terrains.get(entity).ok().and_then(|(terrain, transform, ground)| ground.placed(terrain, transform));
        let (field, placement) = placed.ok_or(EditError::NotReady(entity))?;
        read(field, &placement)
    }

    /// `write` returns the samples that it changed.
    fn write(
        &mut self,
        entity: Entity,
        write: impl FnOnce(&mut Field) -> Result<Option<IRect>, EditError>,
    ) -> Result<(), EditError> {
        let placement = self.read(entity, |_, placement| Ok(*placement))?;
        let mut terrains = self.access.p0();
        let (_, _, mut ground) = terrains.get_mut(entity).map_err(|_| EditError::NotReady(entity))?;
        if let Some(samples) = write(ground.field.as_mut().ok_or(EditError::NotReady(entity))?)? {
            ground.edited.push(samples);
            self.messages.write(TerrainEdited { terrain: entity, rect: placement.world_rect(samples.inflate(1)) });
        }
        Ok(())
    }
}

fn replace_edits(field: &mut Field, edits: EditStore) -> Option<IRect> {
    let changed = edits.extent().into_iter().chain(field.edits.extent()).reduce(|a, b| a.union(b));
    field.edits = Arc::new(edits);
    changed
}

fn file_error(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> EditError {
    move |error| EditError::File(path.as_ref().into(), error)
}
