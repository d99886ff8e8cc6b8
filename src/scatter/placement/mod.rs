//! Decides what stands where. It needs no renderer, and gives the same bits on every machine.
//!
//! Each kind has *candidates*: an endless pattern of points that keep its spacing. A hash of each point decides,
//! with the rules, whether something grows there. So any rectangle can be worked out alone, in any order.

mod edits;
mod follow;
mod grower;
mod habitat;
mod instance;
mod pattern;
mod rules;
mod shore;

pub use edits::ScatterEdits;
pub(super) use edits::{GRASS_KEY, Planted};
pub(super) use follow::Rulebook;
pub(super) use grower::Grower;
pub(super) use habitat::{Changes, Habitat};
pub(super) use instance::{Point, Sprout};
pub use instance::{ScatterId, ScatterInstance};
pub(super) use rules::{INSTANCE_BYTES, Rules, cover_of_layers};

use bevy::prelude::*;

use super::settings::{Scatter, ScatterStatus, Stage};

pub(super) struct PlacementPlugin;

impl Plugin for PlacementPlugin {
    fn build(&self, app: &mut App) {
        let release = |removed: On<Remove, Scatter>, mut terrains: Query<(&mut Rulebook, &mut ScatterStatus)>| {
            if let Ok((mut rules, mut status)) = terrains.get_mut(removed.entity) {
                (*rules, *status) = default();
            }
        };
        app.register_required_components::<Scatter, ScatterEdits>()
            .register_required_components::<Scatter, Rulebook>()
            .add_observer(follow::remember_code)
            .add_observer(follow::restore_code)
            .add_observer(release)
            .add_systems(PostUpdate, follow::follow_settings.in_set(Stage::Rules));
    }
}
