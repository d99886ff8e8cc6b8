//! The level file. `docs/formats.md` describes it.
//!
//! It is one zip archive, so that a save replaces all of a level or none of it.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read, Seek, Write},
    sync::Arc,
};

use bevy::{
    prelude::*,
    reflect::TypeRegistry,
    world_serialization::{DynamicEntity, serde::WorldDeserializer},
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeSeed, IgnoredAny},
};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    LevelError,
    attachments::{Attachment, Attachments, Embedded},
    error::damaged,
    parts::{check_component, is_level_component},
};
use crate::terrain::{
    components::Terrain,
    edit::{
        EditError,
        file::{self, Saved},
    },
};

const VERSION: u32 = 1;
const MANIFEST: &str = "level.ron";
const SCENE: &str = "terrain.scn.ron";
const EDITS: &str = "terrain.edits";
/// What all the entries may unpack to: the largest heightmap, and as much again.
const MAX_BYTES: u64 = 3 << 30;
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// What every version of the manifest has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    lacks_source: bool,
    /// The entries that the scene's handles count.
    attachments: Vec<String>,
}

/// A level that has been read and checked.
pub(super) struct Contents {
    /// Their handles are stand-ins for the `attachments`.
    pub terrain: DynamicEntity,
    pub parts: Vec<DynamicEntity>,
    pub attachments: Attachments,
    pub edits: Arc<Saved>,
    pub lacks_source: bool,
}

/// A level that is ready to be written.
pub(super) struct Draft {
    pub scene: String,
    pub embedded: Vec<Embedded>,
    pub lacks_source: bool,
}

impl Draft {
    pub fn write(self, edits: &[u8]) -> io::Result<Vec<u8>> {
        let names = self.embedded.iter().enumerate().map(|(index, one)| format!("{index}.{}", one.extension()));
        let manifest = Manifest { version: VERSION, lacks_source: self.lacks_source, attachments: names.collect() };
        let manifest_text = ron::ser::to_string_pretty(&manifest, default()).map_err(io::Error::other)?;

        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let mut total = 0;
        let mut add = |name: &str, bytes: &[u8], limit: u64| {
            total += bytes.len() as u64;
            if total > MAX_BYTES || bytes.len() as u64 > limit {
                return Err(io::Error::other(past_the_limit(name)));
            }
            let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
            zip.start_file(name, options.compression_level(Some(1)))?;
            zip.write_all(bytes)
        };
        add(MANIFEST, manifest_text.as_bytes(), MAX_TEXT_BYTES)?;
        add(SCENE, self.scene.as_bytes(), MAX_TEXT_BYTES)?;
        add(EDITS, edits, MAX_BYTES)?;
        for (name, embedded) in manifest.attachments.iter().zip(&self.embedded) {
            add(name, &embedded.encode()?, MAX_BYTES)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

fn past_the_limit(entry: &str) -> String {
    format!("{entry} takes it past the limit of 3 GiB, or of 64 MiB for text")
}

struct Entries<R> {
    zip: ZipArchive<R>,
    bytes_left: u64,
}

impl<R: Read + Seek> Entries<R> {
    fn bytes(&mut self, name: &str, limit: u64) -> Result<Vec<u8>, LevelError> {
        let entry = self.zip.by_name(name).map_err(|cause| damaged(format!("{name}: {cause}")))?;
        let size = entry.size();
        if size > limit.min(self.bytes_left) {
            return Err(damaged(past_the_limit(name)));
        }
        self.bytes_left -= size;
        // Reading past the end is what checks the checksum.
        let mut bytes = Vec::new();
        entry.take(size + 1).read_to_end(&mut bytes).map_err(|cause| damaged(format!("{name}: {cause}")))?;
        (bytes.len() as u64 == size).then_some(bytes).ok_or_else(|| damaged(format!("{name} has the wrong length")))
    }

    fn text(&mut self, name: &str) -> Result<String, LevelError> {
        let bytes = self.bytes(name, MAX_TEXT_BYTES)?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

impl Contents {
    pub fn read(file: impl Read + Seek, registry: &TypeRegistry) -> Result<Self, LevelError> {
        let mut entries = Entries { zip: ZipArchive::new(file).map_err(damaged)?, bytes_left: MAX_BYTES };
        let manifest = entries.text(MANIFEST)?;
        let in_manifest = |cause| damaged(format!("{MANIFEST}:{cause}"));
        let Versioned { version } = ron::from_str(&manifest).map_err(in_manifest)?;
        if version != VERSION {
            return Err(LevelError::UnknownVersion(version));
        }
        let manifest: Manifest = ron::from_str(&manifest).map_err(in_manifest)?;

        let mut attachments = Attachments::default();
        for name in &manifest.attachments {
            let embedded = Embedded::decode(name, &entries.bytes(name, MAX_BYTES)?)?;
            attachments.0.push(Attachment::Embedded(embedded));
        }
        let edits = file::decode(&entries.bytes(EDITS, MAX_BYTES)?[..]).map_err(|error| match error {
            EditError::Damaged(cause) => damaged(format!("{EDITS}: {cause}")),
            other => damaged(other),
        })?;

        let mut parts = read_scene(&entries.text(SCENE)?, registry, &mut attachments)?;
        let is_terrain = |entity: &DynamicEntity| entity.components.iter().any(|one| one.represents::<Terrain>());
        let terrain = parts.iter().position(is_terrain).ok_or_else(|| damaged("its scene has no `Terrain`"))?;
        let terrain = parts.remove(terrain);
        Ok(Self { terrain, parts, attachments, edits: Arc::new(edits), lacks_source: manifest.lacks_source })
    }
}

fn read_scene(
    text: &str,
    registry: &TypeRegistry,
    attachments: &mut Attachments,
) -> Result<Vec<DynamicEntity>, LevelError> {
    let in_scene = |cause| damaged(format!("{SCENE}:{cause}"));
    let mut reader = ron::Deserializer::from_str(text).map_err(in_scene)?;
    let scene = WorldDeserializer { type_registry: registry, load_from_path: attachments }.deserialize(&mut reader);
    let refusal = |cause| unknown_component(text, registry).unwrap_or_else(|| in_scene(reader.span_error(cause)));
    let entities = scene.map_err(refusal)?.entities;
    for component in entities.iter().flat_map(|entity| &entity.components) {
        check_component(&**component, registry)?;
    }
    Ok(entities)
}

/// A component whose plugin is absent may fail to be read in any way, so this looks at the names alone.
fn unknown_component(scene: &str, registry: &TypeRegistry) -> Option<LevelError> {
    #[derive(Deserialize)]
    struct Scene {
        entities: BTreeMap<u64, Components>,
    }
    #[derive(Deserialize)]
    struct Components {
        components: BTreeMap<String, IgnoredAny>,
    }
    let entities = ron::from_str::<Scene>(scene).ok()?.entities.into_values();
    let mut names = entities.flat_map(|entity| entity.components.into_keys());
    names.find(|name| !is_level_component(name, registry)).map(LevelError::UnknownComponent)
}
