//! Why a level is refused.

use std::io;

/// Why a level cannot be read.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn is_from_the_future(bytes: &[u8], registry: &AppTypeRegistry) -> bool {
///     matches!(LevelFile::from_bytes(bytes, registry), Err(LevelError::UnknownVersion(_)))
/// }
/// ```
#[derive(thiserror::Error, Debug)]
#[non_exhaustive]
pub enum LevelError {
    /// The bytes are not a whole level.
    #[error("the level is damaged: {0}")]
    Damaged(String),
    /// The type path of a component that the level holds and the app has not registered for levels.
    #[error("the level holds a `{0}`; add its plugin, or call `register_level_component` if it is your own")]
    UnknownComponent(String),
    /// The level is from a later release.
    #[error("the level has format version {0}, which needs a later bevy_relief")]
    UnknownVersion(u32),
    /// The file could not be read.
    #[error(transparent)]
    File(#[from] io::Error),
}

pub(super) fn damaged(cause: impl ToString) -> LevelError {
    LevelError::Damaged(cause.to_string())
}
