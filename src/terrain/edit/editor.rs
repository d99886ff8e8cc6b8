//! The system parameter that edits terrains.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    Brush, BrushEffect, TerrainEdit, file,
    stroke::Stroke,
    undo::{Backlog, Chunks},
};
use crate::{
    files,
    save_queue::{FinishedSave, SaveQueue},
    terrain::{
        components::{Terrain, TerrainLayers},
        field::{
            Change, Field, Ground, Sheet,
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
    layers: Query<'w, 's, &'static TerrainLayers>,
    messages: MessageWriter<'w, TerrainEdited>,
    saves: ResMut<'w, SaveQueue<TerrainSaved>>,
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

/// The outcome of [`TerrainEditor::save_in_background`]. A failure is also logged.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct TerrainSaved {
    /// The terrain's entity.
    pub terrain: Entity,
    /// The file.
    pub path: PathBuf,
    /// Whether it was written.
    pub result: io::Result<()>,
}

pub(super) fn report_saves(saves: Res<SaveQueue<TerrainSaved>>, mut messages: MessageWriter<TerrainSaved>) {
    for FinishedSave { entity, path, result } in saves.take_finished() {
        messages.write(TerrainSaved { terrain: entity, path, result });
    }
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
    /// The brush paints a layer that the terrain does not have.
    #[error("the brush paints layer {layer}, and the terrain's `TerrainLayers` has {layers}, counted from 0")]
    #[non_exhaustive]
    NoSuchLayer {
        /// The brush's.
        layer: usize,
        /// How many the terrain has.
        layers: usize,
    },
    /// The edits were made on cells so much larger that they would pass the limit on this terrain's.
    #[error("the edits are for a terrain of {saved}, and would pass the limit on this one's {terrain}")]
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
        if let (BrushEffect::Paint(layer), Ok(layers)) = (&brush.effect, self.layers.get(terrain))
            && *layer >= layers.layers.len()
        {
            return Err(EditError::NoSuchLayer { layer: *layer, layers: layers.layers.len() });
        }
        let Some(stroke) = stroke else { return self.read(terrain, |field, _| Ok(TerrainEdit::nothing(field.frame))) };
        let change = Change { samples: stroke.samples, channels: stroke.channels() };
        let chunks = stroke.chunks()?.into_iter().map(|(at, chunk)| (at, Some(chunk)));
        self.put(terrain, change, chunks.collect())
    }

    /// Undoes an edit, and returns the edit that redoes it. Undo the latest edit first.
    pub fn revert(&mut self, terrain: Entity, edit: &TerrainEdit) -> Result<TerrainEdit, EditError> {
        let inverse = self.read(terrain, |field, _| edit.inverse(field))?;
        inverse.map_or(Ok(edit.clone()), |(change, chunks)| self.put(terrain, change, chunks))
    }

    /// Removes every edit.
    pub fn clear(&mut self, terrain: Entity) -> Result<(), EditError> {
        let frame = self.read(terrain, |field, _| Ok(field.frame))?;
        self.replace_all(terrain, Sheet { frame, store: default() })
    }

    /// All the edits as the contents of an edits file, to keep in a save game of your own.
    pub fn to_bytes(&mut self, terrain: Entity) -> Result<Vec<u8>, EditError> {
        self.encoder(terrain)?().map_err(|error| EditError::Damaged(error.to_string()))
    }

    /// Replaces all the edits with those from [`TerrainEditor::to_bytes`].
    ///
    /// They keep their place on a terrain of another size or cell size. On other ground than they
    /// were made on they load too, with a warning.
    pub fn load_bytes(&mut self, terrain: Entity, bytes: &[u8]) -> Result<(), EditError> {
        self.load_from(terrain, bytes, "the edits")
    }

    /// Writes all the edits to a file, blocking until that is done.
    pub fn save(&mut self, terrain: Entity, path: impl AsRef<Path>) -> Result<(), EditError> {
        self.saves.flush();
        files::save(path.as_ref(), &self.to_bytes(terrain)?).map_err(file_error(path))
    }

    /// Writes the edits as they are now to a file, in the background. [`TerrainSaved`] tells how it
    /// went. It is finished even if the terrain is despawned or the game exits.
    pub fn save_in_background(&mut self, terrain: Entity, path: impl Into<PathBuf>) -> Result<(), EditError> {
        let encoder = self.encoder(terrain)?;
        self.saves.push(terrain, path.into(), encoder);
        Ok(())
    }

    /// Replaces all the edits with those in a file; see [`TerrainEditor::load_bytes`].
    pub fn load(&mut self, terrain: Entity, path: impl AsRef<Path>) -> Result<(), EditError> {
        self.saves.flush();
        let mut file = BufReader::new(File::open(&path).map_err(file_error(&path))?);
        file.fill_buf().map_err(file_error(&path))?;
        self.load_from(terrain, file, &format!("the edits in {}", path.as_ref().display()))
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

    fn put(&mut self, entity: Entity, change: Change, chunks: Chunks) -> Result<TerrainEdit, EditError> {
        if self.with_ground(entity, |ground, _| ground.lacks_edits())? {
            return Err(EditError::TooManyEdits);
        }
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
        let inverse = outcome?;
        self.with_ground(entity, |ground, _| ground.set_original_edits(None))?;
        Ok(inverse)
    }

    /// What makes the file's contents from the edits as they are now.
    fn encoder(&mut self, entity: Entity) -> Result<impl FnOnce() -> io::Result<Vec<u8>> + use<>, EditError> {
        let field = self.read(entity, |field, _| Ok(field.clone()))?;
        let sheet = self.with_ground(entity, |ground, _| ground.edits())?.ok_or(EditError::NotReady(entity))?;
        Ok(move || file::encode(&sheet, &field))
    }

    fn load_from(&mut self, entity: Entity, file: impl BufRead, name: &str) -> Result<(), EditError> {
        let (saved, fits) = self.read(entity, |field, _| {
            let saved = file::decode(file, field)?;
            let fits = saved.fits_source_of(field);
            Ok((saved, fits))
        })?;
        self.replace_all(entity, saved.sheet)?;
        if !fits {
            warn!(
                "terrain {entity}: {name} were made on other ground, such as another seed or file, so level places will be crooked"
            );
        }
        Ok(())
    }

    fn replace_all(&mut self, entity: Entity, sheet: Sheet) -> Result<(), EditError> {
        let edits = self.read(entity, |field, _| {
            let refusal =
                || EditError::OtherGrid { saved: sheet.frame.grid.to_string(), terrain: field.grid.to_string() };
            sheet.converted(&field.frame).ok_or_else(refusal)
        })?;
        self.write(entity, |field, _| {
            let old = std::mem::replace(&mut field.edits, edits);
            differences(&old, &field.edits)
        })?;
        self.with_ground(entity, |ground, _| ground.set_original_edits(Some(sheet)))
    }

    fn with_ground<T>(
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
