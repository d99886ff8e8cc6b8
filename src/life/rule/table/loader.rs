//! Rule tables as assets.

use bevy::{
    asset::{AssetLoader, AsyncReadExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{MAX_FILE_BYTES, PatternError, RuleTable};
use crate::life::Life;

/// Has this entity's board [run a table](Life::set_table) once the asset is there, and again
/// whenever it changes. A [`LifePattern`](crate::life::LifePattern) beside it waits for that.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{life::LifeRuleTable, prelude::*};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Life::empty(64, 64), LifeRuleTable::new(assets.load("WireWorld.rule"))));
/// }
/// ```
#[derive(Component, Clone, Debug)]
#[require(Life = Life::empty(200, 150))]
pub struct LifeRuleTable {
    table: Handle<RuleTable>,
    loaded: bool,
}

impl LifeRuleTable {
    /// Runs `table`.
    pub fn new(table: Handle<RuleTable>) -> Self {
        Self { table, loaded: false }
    }

    /// Whether the board has been given the table.
    pub fn is_loaded(&self) -> bool {
        self.loaded
    }
}

pub(in crate::life) fn load_tables(
    mut boards: Query<(Entity, &mut Life, &mut LifeRuleTable)>,
    tables: Res<Assets<RuleTable>>,
    mut events: MessageReader<AssetEvent<RuleTable>>,
) {
    let events: Vec<_> = events.read().collect();
    for (entity, mut life, mut wanted) in &mut boards {
        let due = !wanted.loaded || events.iter().any(|event| event.is_modified(&wanted.table));
        if let Some(table) = tables.get(&wanted.table).filter(|_| due) {
            wanted.loaded = true;
            if let Err(error) = life.set_table(table) {
                error!("Life board {entity} did not take the table {}: {error}", table.name());
            }
        }
    }
}

#[derive(TypePath, Default)]
pub(in crate::life) struct RuleTableLoader;

impl AssetLoader for RuleTableLoader {
    type Asset = RuleTable;
    type Settings = ();
    type Error = PatternError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> Result<RuleTable, PatternError> {
        let mut bytes = Vec::new();
        let read = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| PatternError::new(None, error))?;
        RuleTable::from_bytes(&bytes)
    }

    fn extensions(&self) -> &[&str] {
        &["rule"]
    }
}
