//! The terrain's state, and the order of its systems.

use bevy::prelude::*;

use crate::{gpu::compute::ComputeDevice, state::plugin_state};

plugin_state! {
    /// Switches [`TerrainPlugin`](super::TerrainPlugin).
    TerrainState {
        /// Detail stays as it is for the cameras' last positions. Edits still show.
        Paused,
        /// Nothing is drawn. Queries, edits and colliders still work.
        Off,
    }
}

/// All the terrain's systems: in `PreUpdate`, in `PostUpdate` after transforms have been
/// propagated, and for colliders in Avian's schedule, unless that is `PostUpdate`. [`TerrainStage`] names its parts.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct TerrainSystems;

/// The parts of [`TerrainSystems`], in the order that they run. Until a terrain has been spawned, only
/// [`Edit`](Self::Edit) and [`Physics`](Self::Physics) do.
///
/// ```
/// # use bevy::prelude::*;
/// use bevy_relief::terrain::{TerrainChanged, TerrainStage};
///
/// fn mend_navigation_mesh(mut changes: MessageReader<TerrainChanged>) {
///     for change in changes.read().filter(|change| change.channels.heights) {
///         info!("the ground within {:?} has moved", change.rect);
///     }
/// }
///
/// App::new().add_systems(PostUpdate, mend_navigation_mesh.after(TerrainStage::Field));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TerrainStage {
    /// In `PreUpdate` and `PostUpdate`: follows settings, files and modifiers. In `PostUpdate` it
    /// also follows splat maps, and sends [`TerrainChanged`](super::TerrainChanged).
    Field,
    /// In `PostUpdate`: chooses the detail, and bakes the tiles for it.
    Atlas,
    /// In `PostUpdate`: shows the patches, and has the compute node cut them.
    Mesh,
    /// In `PostUpdate`: gives the patches their material.
    Material,
    /// Picking in `PreUpdate`, and region messages in `PostUpdate`.
    Query,
    /// In `PreUpdate`: reports saves that have finished.
    Edit,
    /// With the `avian` feature, just before Avian's own systems and in their schedule: makes colliders.
    Physics,
}

/// A run condition.
pub(super) fn is_drawn(device: Option<Res<ComputeDevice>>, state: Res<State<TerrainState>>) -> bool {
    device.is_some() && *state.get() != TerrainState::Off
}
