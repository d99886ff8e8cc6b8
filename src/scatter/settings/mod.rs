//! What a game sets and reads, as plain data.

mod grass;
mod kind;
mod model;
mod scatter;
mod status;
mod wind;

pub use grass::{Grass, GrassBender};
pub(super) use kind::MaskFn;
pub use kind::{ScatterCollider, ScatterKind};
pub use model::ScatterModel;
pub(super) use model::{AnyMaterial, Level, Shape};
pub use scatter::Scatter;
pub use status::ScatterStatus;
pub(super) use status::report_problems;
pub use wind::Wind;

use std::{fmt, sync::Arc};

use bevy::prelude::*;

use crate::state::plugin_state;

plugin_state! {
    /// Switches [`ScatterPlugin`](super::ScatterPlugin).
    ScatterState {
        /// The wind stands still.
        Paused,
        /// Nothing is drawn or kept in memory. Queries, edits and colliders stay.
        Off,
    }
}

/// Scatter's systems in `PostUpdate`, after the terrain's.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// App::new().add_systems(PostUpdate, (|| info!("this frame's trees are chosen")).after(ScatterSystems));
/// ```
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScatterSystems;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Rules,
    Models,
    Stream,
    Draw,
}

/// Something of the game's code, which no file can hold. Two are equal if one is a clone of the other.
pub(super) struct InCode<T: ?Sized>(pub Option<Arc<T>>);

// Deriving these would ask the same of `T`.

impl<T: ?Sized> Default for InCode<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: ?Sized> Clone for InCode<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for InCode<T> {
    fn eq(&self, other: &Self) -> bool {
        let address = |one: &Self| one.0.as_ref().map(|shared| Arc::as_ptr(shared).cast::<()>());
        address(self) == address(other)
    }
}

impl<T: ?Sized> fmt::Debug for InCode<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}
