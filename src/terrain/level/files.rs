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
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::{LevelFile, TerrainLevel};
/// fn open_save_game(mut commands: Commands, registry: Res<AppTypeRegistry>, mut levels: ResMut<Assets<LevelFile>>) -> Result {
///     commands.spawn(TerrainLevel(levels.add(LevelFile::open("saves/first.level", &registry)?)));
///     Ok(())
/// }
/// ```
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

    /// Reads a file's contents, such as [`level_to_bytes`](super::level_to_bytes) gives.
    pub fn from_bytes(bytes: &[u8], registry: &AppTypeRegistry) -> Result<Self, LevelError> {
        Ok(Self { contents: Arc::new(Contents::read(Cursor::new(bytes), &registry.read())?), path: None })
    }

    /// Whether it was made on a closure, which the entity that opens it must bring.
    pub fn lacks_source(&self) -> bool {
        self.contents.lacks_source
    }
}

/// An `.edits` file, for [`TerrainEdits`](super::TerrainEdits).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn preload(assets: Res<AssetServer>) -> Handle<EditsFile> {
///     assets.load("quarry.edits")
/// }
/// ```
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
        LevelFile::from_bytes(&bytes, &self.0)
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
