//! The system parameter that edits terrains.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{Brush, TerrainEdit, file, stroke::Stroke, undo::Backlog};
use crate::{
    files,
    terrain::{
        components::Terrain,
        field::{
            Change, Field, Ground, TerrainChannels,
            edits::{Chunk, EditStore, LazyChunk, samples_of_chunk},
        },
        query::{HeightGrid, TerrainQuery},
        source::heightmap::png,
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
    messages: MessageWriter<'w, TerrainEdited>,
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
        let stroke = self.read(terrain, |field, placement| Stroke::new(brush, field, placement))?;
        let Some(stroke) = stroke else { return self.read(terrain, |field, _| Ok(TerrainEdit::nothing(field.grid))) };
        let change = Change { samples: stroke.samples, channels: stroke.channels() };
        let chunks = stroke.chunks()?.into_iter().map(|(at, chunk)| (at, Some(chunk)));
        self.put(terrain, change, chunks.collect())
    }

    /// Undoes an edit, and returns the edit that redoes it. Undo the latest edit first.
    pub fn revert(&mut self, terrain: Entity, edit: &TerrainEdit) -> Result<TerrainEdit, EditError> {
        let restored = self.read(terrain, |field, _| {
            if field.grid != edit.grid {
                return Err(EditError::OtherGrid { saved: edit.grid.to_string(), terrain: field.grid.to_string() });
            }
            Ok(edit.change.map(|Change { samples, channels }| {
                let channels = if edit.is_overlaid(field) { TerrainChannels::ALL } else { channels };
                (Change { samples, channels }, edit.restored(field, samples))
            }))
        })?;
        restored.map_or(Ok(edit.clone()), |(change, chunks)| self.put(terrain, change, chunks))
    }

    /// Removes every edit.
    pub fn clear(&mut self, terrain: Entity) -> Result<(), EditError> {
        self.replace_all(terrain, default())
    }

    /// All the edits as the contents of an edits file, to keep in a save game of your own.
    pub fn to_bytes(&mut self, terrain: Entity) -> Result<Vec<u8>, EditError> {
        self.read(terrain, |field, _| {
            file::encode(field.grid, &field.edits).map_err(|error| EditError::Damaged(error.to_string()))
        })
    }

    /// Replaces all the edits with those from [`TerrainEditor::to_bytes`].
    pub fn load_bytes(&mut self, terrain: Entity, bytes: &[u8]) -> Result<(), EditError> {
        let edits = self.read(terrain, |field, _| file::decode(field.grid, bytes))?;
        self.replace_all(terrain, edits)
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
            terrains.get(entity).ok().and_then(|(terrain, transform, ground, _)| ground.placed(terrain, transform));
        let (field, placement) = placed.ok_or(EditError::NotReady(entity))?;
        read(field, &placement)
    }

    fn put(
        &mut self,
        entity: Entity,
        change: Change,
        chunks: Vec<(IVec2, Option<LazyChunk>)>,
    ) -> Result<TerrainEdit, EditError> {
        let unfinished: Vec<_> = chunks.iter().filter_map(|(_, chunk)| chunk.clone()).collect();
        let mut outcome = Err(EditError::NotReady(entity));
        self.write(entity, |field, backlog| {
            outcome = TerrainEdit::make(field, change, chunks);
            if outcome.is_err() {
                return Vec::new();
            }
            backlog.push(unfinished.into_iter());
            vec![change]
        })?;
        outcome
    }

    fn replace_all(&mut self, entity: Entity, edits: EditStore) -> Result<(), EditError> {
        self.write(entity, |field, _| {
            let old = std::mem::replace(&mut field.edits, Arc::new(edits));
            differences(&old, &field.edits)
        })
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
            if let Some(samples) = changes.iter().map(|change| change.samples).reduce(|all, one| all.union(one)) {
                self.messages.write(TerrainEdited { terrain: entity, rect: placement.world_rect(samples.inflate(1)) });
            }
            changes
        });
        Ok(())
    }
}

/// A change for each chunk that either has, row by row, with the channels in which they differ there.
fn differences(old: &EditStore, new: &EditStore) -> Vec<Change> {
    let mut chunks: Vec<_> = old.all().into_iter().chain(new.all()).map(|(at, _)| at).collect();
    chunks.sort_unstable_by_key(|at| (at.y, at.x));
    chunks.dedup();
    let untouched = Chunk::default();
    let change = |at: IVec2| {
        let [old, new] = [old, new].map(|store| store.get(at).map_or(&untouched, LazyChunk::get));
        Change { samples: samples_of_chunk(at), channels: old.differences(new) }
    };
    chunks.into_iter().map(change).collect()
}

fn file_error(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> EditError {
    move |error| EditError::File(path.as_ref().into(), error)
}
