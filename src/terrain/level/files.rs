//! The two kinds of asset, and their loaders.

use std::{
    fs::File,
    io::{BufReader, Cursor},
    path::{Path, PathBuf},
    sync::Arc,
};

use bevy::{
    asset::{AssetLoader, LoadContext, io::Reader},
    prelude::*,
};

use super::{LevelError, archive::Contents};
use crate::terrain::edit::{
    EditError,
    file::{self, Saved},
};

/// A `.level` file, for a [`TerrainLevel`](super::TerrainLevel).
#[derive(Asset, TypePath, Clone)]
#[type_path = "bevy_relief::terrain"]
pub struct LevelFile {
    pub(super) contents: Arc<Contents>,
    /// Where [`LevelFile::open`] found it.
    pub(crate) path: Option<PathBuf>,
}

impl LevelFile {
    /// Reads a level from any path, blocking until that is done. The maps that it names are still
    /// looked for among the game's assets.
    pub fn open(path: impl AsRef<Path>, registry: &AppTypeRegistry) -> Result<Self, LevelError> {
        let contents = Contents::read(BufReader::new(File::open(&path)?), &registry.read())?;
        Ok(Self { contents: Arc::new(contents), path: Some(std::path::absolute(path)?) })
    }

    /// Whether it was made on a closure, which the entity that opens it must bring.
    pub fn lacks_source(&self) -> bool {
        self.contents.lacks_source
    }
}

/// An `.edits` file, for [`TerrainEdits`](super::TerrainEdits).
#[derive(Asset, TypePath, Clone)]
#[type_path = "bevy_relief::terrain"]
pub struct EditsFile(pub(super) Arc<Saved>);

#[derive(TypePath)]
#[type_path = "bevy_relief::terrain"]
pub(super) struct LevelLoader(pub AppTypeRegistry);

impl AssetLoader for LevelLoader {
    type Asset = LevelFile;
    type Settings = ();
    type Error = LevelError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> Result<LevelFile, LevelError> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(LevelFile { contents: Arc::new(Contents::read(Cursor::new(bytes), &self.0.read())?), path: None })
    }

    fn extensions(&self) -> &[&str] {
        &["level"]
    }
}

#[derive(TypePath)]
#[type_path = "bevy_relief::terrain"]
pub(super) struct EditsLoader;

impl AssetLoader for EditsLoader {
    type Asset = EditsFile;
    type Settings = ();
    type Error = EditError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<EditsFile, EditError> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await.map_err(|error| EditError::File(context.path().path().into(), error))?;
        Ok(EditsFile(Arc::new(file::decode(&bytes[..])?)))
    }

    fn extensions(&self) -> &[&str] {
        &["edits"]
    }
}
