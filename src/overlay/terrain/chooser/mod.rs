//! Asks for a file.

#[cfg_attr(target_family = "wasm", path = "browser.rs")]
mod dialog;

pub(super) use dialog::Chooser;

use std::path::{Path, PathBuf};

use bevy::prelude::*;

use crate::terrain::{Heightmap, HeightmapError, LevelError, LevelFile};

/// Where the game's assets lie on disk.
#[derive(Resource, Clone, Deref)]
pub(super) struct AssetFolder(PathBuf);

impl AssetFolder {
    /// A file's path from this folder, if it is in it.
    pub fn path_within(&self, file: &Path) -> Option<PathBuf> {
        Some(file.canonicalize().ok()?.strip_prefix(self.canonicalize().ok()?).ok()?.to_owned())
    }

    pub fn of(app: &App) -> Self {
        // A page has no folders.
        if cfg!(target_family = "wasm") {
            return Self(PathBuf::new());
        }
        let folder = app.get_added_plugins::<AssetPlugin>().first().map_or("assets", |plugin| &plugin.file_path);
        #[cfg(not(target_family = "wasm"))]
        let folder = bevy::asset::io::file::FileAssetReader::get_base_path().join(folder);
        Self(Path::new(&folder).to_owned())
    }
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// A file that the user has chosen.
pub(in crate::overlay) struct Chosen {
    /// In a browser, only its name.
    pub path: PathBuf,
    /// A browser gives these at once, and no other way to the file.
    pub contents: Option<Vec<u8>>,
}

impl From<PathBuf> for Chosen {
    fn from(path: PathBuf) -> Self {
        Self { path, contents: None }
    }
}

impl Chosen {
    pub fn heightmap(&self) -> Result<Heightmap, HeightmapError> {
        match &self.contents {
            Some(bytes) => Heightmap::from_bytes(&name_of(&self.path), bytes, &default()),
            None => Heightmap::open(&self.path, &default()),
        }
    }

    pub fn level(&self, registry: &AppTypeRegistry) -> Result<LevelFile, LevelError> {
        match &self.contents {
            Some(bytes) => LevelFile::from_bytes(bytes, registry),
            None => LevelFile::open(&self.path, registry),
        }
    }
}
