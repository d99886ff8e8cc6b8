//! Patterns as assets.

use std::io::SeekFrom;

use bevy::{
    asset::{AssetLoader, AsyncReadExt, AsyncSeekExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{
    Pattern, PatternError,
    parse::{MAX_FILE_BYTES, check_length},
};
use crate::life::{Life, LifeRuleTable, RuleTable};

/// Has this entity's board [load](Life::load) a pattern once the asset is there, and again
/// whenever it changes. A refusal is logged.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{life::LifePattern, prelude::*};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Life::empty(512, 512), LifePattern::new(assets.load("gun.rle"))));
/// }
/// ```
#[derive(Component, Clone, Debug)]
#[require(Life = Life::empty(200, 150))]
pub struct LifePattern {
    pattern: Handle<Pattern>,
    loaded: bool,
}

impl LifePattern {
    /// Loads `pattern`.
    pub fn new(pattern: Handle<Pattern>) -> Self {
        Self { pattern, loaded: false }
    }

    /// Whether the board has been given the pattern.
    pub fn is_loaded(&self) -> bool {
        self.loaded
    }
}

pub(in crate::life) fn load_patterns(
    mut boards: Query<(Entity, &mut Life, &mut LifePattern, Option<&LifeRuleTable>)>,
    patterns: Res<Assets<Pattern>>,
    mut events: MessageReader<AssetEvent<Pattern>>,
) {
    let events: Vec<_> = events.read().collect();
    for (entity, mut life, mut wanted, table) in &mut boards {
        if table.is_some_and(|table| !table.is_loaded()) {
            continue;
        }
        let due = !wanted.loaded || events.iter().any(|event| event.is_modified(&wanted.pattern));
        if let Some(pattern) = patterns.get(&wanted.pattern).filter(|_| due) {
            wanted.loaded = true;
            if let Err(error) = life.load(pattern) {
                let name = wanted.pattern.path().map_or("its pattern".into(), ToString::to_string);
                error!("Life board {entity} did not load {name}: {error}");
            }
        }
    }
}

#[derive(TypePath, Default)]
pub(in crate::life) struct PatternLoader;

impl AssetLoader for PatternLoader {
    type Asset = Pattern;
    type Settings = ();
    type Error = PatternError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Pattern, PatternError> {
        let unreadable = |error| PatternError::new(None, error);
        if let Ok(file) = reader.seekable() {
            check_length(file.seek(SeekFrom::End(0)).await.map_err(unreadable)?)?;
            file.seek(SeekFrom::Start(0)).await.map_err(unreadable)?;
        }
        let mut bytes = Vec::new();
        reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).await.map_err(unreadable)?;
        let mut pattern = Pattern::from_bytes(&bytes)?;
        // With no such file the pattern still loads, since its board may be given the table.
        if let Some(beside) = pattern.table_file().and_then(|name| context.path().resolve_embed_str(&name).ok()) {
            let bytes = context.read_asset_bytes(beside).await.ok();
            pattern.notes.table = bytes.map(|bytes| RuleTable::from_bytes(&bytes));
        }
        Ok(pattern)
    }

    fn extensions(&self) -> &[&str] {
        &["rle", "rle.gz", "cells", "lif", "life", "mc", "mc.gz", "mcl"]
    }
}
