//! Saving, loading and exporting a terrain's edits.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use bevy::prelude::*;

use super::{EditError, TerrainEditor, file};
use crate::{
    files,
    save_queue::{FinishedSave, SaveQueue},
};

/// The outcome of [`TerrainEditor::save_in_background`], or of [`save_level`](crate::terrain::save_level).
/// A failure is also logged.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn confirm(mut saves: MessageReader<TerrainSaved>) {
///     for save in saves.read().filter(|save| save.result.is_ok()) {
///         info!("saved {}", save.path.display());
///     }
/// }
/// ```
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

impl TerrainEditor<'_, '_> {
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

    /// What makes the file's contents from the edits as they are now.
    fn encoder(&mut self, entity: Entity) -> Result<impl FnOnce() -> io::Result<Vec<u8>> + use<>, EditError> {
        let field = self.read(entity, |field, _| Ok(field.clone()))?;
        let sheet = self.with_ground(entity, |ground, _| ground.edits())?.ok_or(EditError::NotReady(entity))?;
        Ok(move || file::encode(&sheet, Some(&field)))
    }

    fn load_from(&mut self, entity: Entity, file: impl BufRead, name: &str) -> Result<(), EditError> {
        let field = self.read(entity, |field, _| Ok(field.clone()))?;
        let saved = file::decode(file)?;
        self.replace_all(entity, saved.for_field(&field)?)?;
        saved.check_source(entity, &field, name);
        Ok(())
    }
}

pub(super) fn file_error(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> EditError {
    move |error| EditError::File(path.as_ref().into(), error)
}
