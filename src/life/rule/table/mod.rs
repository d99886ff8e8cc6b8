//! The [`RuleTable`] asset: Golly's `.rule` files.

mod loader;
mod sections;
mod transitions;
mod tree;

pub use loader::LifeRuleTable;
pub(in crate::life) use loader::{RuleTableLoader, load_tables};
pub(in crate::life) use tree::Tree;

use std::{fs, io::Read, path::Path, str::FromStr, sync::Arc};

use bevy::prelude::*;

use crate::life::PatternError;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// A rule from one of Golly's `.rule` files, with its colours. Clones share it.
///
/// A [`Pattern`](crate::life::Pattern) that is opened or loaded finds its table in its own folder.
/// Otherwise give it to a board with [`Life::set_table`](crate::life::Life::set_table) or a [`LifeRuleTable`].
///
/// ```
/// # use bevy_relief::{life::RuleTable, prelude::*};
/// let spread: RuleTable = "@RULE Spread
///     @TABLE
///     n_states:2
///     neighborhood:vonNeumann
///     symmetries:rotate4
///     0,1,0,0,0,1
///     @COLORS
///     1 0 200 80"
///     .parse()?;
/// Life::empty(64, 64).set_table(&spread)?;
/// # Ok::<(), bevy::prelude::BevyError>(())
/// ```
#[derive(Asset, TypePath, Clone, PartialEq)]
pub struct RuleTable(Arc<Contents>);

#[derive(PartialEq, Eq)]
struct Contents {
    name: String,
    tree: Tree,
    /// In sRGB, for each state. Only state 0 may lack one.
    colors: Vec<Option<[u8; 3]>>,
    /// For scenes to carry.
    source: String,
}

/// Whether a table may have this name. It becomes part of a file's name, and of an RLE header.
pub(super) fn is_name(name: &str) -> bool {
    let is_allowed = |character: char| character.is_alphanumeric() || "-_+.".contains(character);
    name.starts_with(char::is_alphanumeric) && name.len() <= 200 && name.chars().all(is_allowed)
}

impl RuleTable {
    /// Reads a file from any path, blocking until that is done.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, PatternError> {
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|error| PatternError::new(None, error))?;
        Self::from_bytes(&bytes)
    }

    /// Reads a file's contents.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PatternError> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(PatternError::new(None, "the file is larger than the limit of 32 MiB"));
        }
        encoding_rs::UTF_8.decode(bytes).0.parse()
    }

    /// The name after `@RULE`, by which patterns and [`Life::rule`](crate::life::Life::rule) call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How many states a cell can be in, 0 included.
    pub fn states(&self) -> u32 {
        self.0.tree.states
    }

    /// The colour that a state is painted in. Without one, state 0 has the palette's.
    pub fn color(&self, state: u8) -> Option<Color> {
        let [red, green, blue] = (*self.0.colors.get(usize::from(state))?)?;
        Some(Color::srgb_u8(red, green, blue))
    }

    pub(in crate::life) fn tree(&self) -> &Tree {
        &self.0.tree
    }

    pub(in crate::life) fn source(&self) -> &str {
        &self.0.source
    }
}

impl FromStr for RuleTable {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        sections::read(text.trim_start_matches('\u{feff}')).map(|contents| Self(Arc::new(contents)))
    }
}

impl std::fmt::Debug for RuleTable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("RuleTable").field("name", &self.name()).field("states", &self.states()).finish_non_exhaustive()
    }
}
