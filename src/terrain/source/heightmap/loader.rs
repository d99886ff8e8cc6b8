//! Heightmaps as assets.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use bevy::{
    asset::{
        AssetLoader, AssetPath, AssetServerMode, AsyncReadExt, AsyncSeekExt, LoadContext,
        io::{Reader, SeekableReader},
    },
    image::ImageLoader,
    prelude::*,
    tasks::futures_lite::future::block_on,
};

use super::{
    Heightmap, HeightmapError, HeightmapSettings,
    format::{EXTENSIONS, decode},
    refuse,
    sidecars::Sidecars,
};

/// For a source that cannot seek, whose files must be read whole.
const MAX_WHOLE_FILE_BYTES: u64 = 3 << 29;
/// Each read of an asset goes to another thread and back.
const READ_BYTES: usize = 1 << 18;
/// How many of [`EXTENSIONS`] no other kind of file has.
const OWN_EXTENSIONS: usize = 5;

/// Bevy finds it by the asset's type. It claims no extension that a game's images could have.
#[derive(TypePath)]
#[type_path = "bevy_relief::terrain"]
pub(crate) struct HeightmapLoader {
    extensions: Vec<&'static str>,
}

impl HeightmapLoader {
    /// Bevy's asset processor goes by extension alone, and leaves out a file that no loader claims.
    pub fn new(mode: AssetServerMode) -> Self {
        let all = EXTENSIONS.iter().map(|(extension, _)| *extension);
        let extensions = match mode {
            AssetServerMode::Unprocessed => all.take(OWN_EXTENSIONS).collect(),
            AssetServerMode::Processed => {
                let capitals =
                    ["HGT", "R16", "R32", "RAW", "TIF", "TIFF", "EXR", "ASC", "SRTMGL1.hgt.zip", "SRTMGL3.hgt.zip"];
                all.chain(capitals)
                    .filter(|extension| !ImageLoader::SUPPORTED_FILE_EXTENSIONS.contains(extension))
                    .collect()
            }
        };
        Self { extensions }
    }
}

/// The formats' crates read synchronously.
struct Blocking<'a>(&'a mut dyn SeekableReader);

impl Read for Blocking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        block_on(self.0.read(buffer))
    }
}

impl Seek for Blocking<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        block_on(self.0.seek(position))
    }
}

pub(super) async fn read(
    name: &str,
    reader: &mut dyn Reader,
    sidecars: &Sidecars,
    settings: &HeightmapSettings,
) -> Result<Heightmap, HeightmapError> {
    if let Ok(file) = reader.seekable() {
        return decode(name, &mut BufReader::with_capacity(READ_BYTES, Blocking(file)), sidecars, settings);
    }
    let mut bytes = Vec::new();
    if reader.take(MAX_WHOLE_FILE_BYTES + 1).read_to_end(&mut bytes).await.map_err(refuse)? as u64
        > MAX_WHOLE_FILE_BYTES
    {
        return Err(refuse("the file is larger than the limit of 1.5 GiB for a source that cannot seek"));
    }
    decode(name, &mut Cursor::new(bytes), sidecars, settings)
}

impl AssetLoader for HeightmapLoader {
    type Asset = Heightmap;
    type Settings = HeightmapSettings;
    type Error = HeightmapError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &HeightmapSettings,
        context: &mut LoadContext<'_>,
    ) -> Result<Heightmap, HeightmapError> {
        let path = context.path().clone();
        let name = path.path().file_name().unwrap_or_default().to_string_lossy();
        let mut sidecars = Sidecars::default();
        for (sidecar, beside) in Sidecars::names(&name) {
            let beside = AssetPath::from(path.path().with_file_name(beside)).with_source(path.source().clone_owned());
            sidecars.0.extend(context.read_asset_bytes(beside).await.map(|bytes| (sidecar, bytes)));
        }
        read(&name, reader, &sidecars, settings).await
    }

    fn extensions(&self) -> &[&str] {
        &self.extensions
    }
}
