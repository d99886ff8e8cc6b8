//! The samples of a terrain, as a stack: its source, then modifiers, then edits.
//!
//! The picture, queries and physics all read a [`Field`]. Queries read the latest; the others
//! follow its changes through [`Ground`], in tasks.

mod cell;
mod changes;
pub(super) mod edits;
mod ground;
mod modifier;
mod paint;
mod placed_modifier;
mod recipe;
mod registry;
mod splat;
mod stack;
mod survey;

pub(super) use cell::Cell;
pub(super) use changes::{Change, Dirty};
pub use changes::{TerrainChanged, TerrainChannels};
pub(super) use ground::Ground;
pub use modifier::{ModifierArea, ModifierSample, TerrainModifier};
pub(super) use paint::{Paint, Weights};
pub use registry::RegisterTerrainModifier;
pub(super) use stack::Field;
pub(super) use survey::Survey;

use bevy::prelude::*;

use super::{
    components::Terrain,
    schedule::{TerrainStage, is_drawn},
    source::heightmap::{Heightmap, HeightmapLoader},
};

pub(super) struct FieldPlugin;

impl Plugin for FieldPlugin {
    fn build(&self, app: &mut App) {
        // `PreUpdate` has these too, so that a game's `Update` sees a file as soon as it has loaded.
        let follow_sources = || {
            let systems = (ground::follow_settings, registry::place_modifiers).chain();
            systems.after(registry::NoteModifiers).in_set(TerrainStage::Field)
        };
        let report = (
            splat::follow_splat_maps.run_if(resource_exists::<Assets<Image>>),
            ground::announce_changes,
            ground::report_undrawn.run_if(not(is_drawn)),
        );
        app.add_message::<TerrainChanged>()
            .init_resource::<registry::Modifiers>()
            .register_required_components::<Terrain, Ground>()
            .add_observer(ground::release_ground)
            .add_systems(PreUpdate, follow_sources())
            .add_systems(PostUpdate, (follow_sources(), report.chain().in_set(TerrainStage::Field)).chain());
        if app.world().contains_resource::<AssetServer>() {
            app.init_asset::<Heightmap>().init_asset_loader::<HeightmapLoader>();
        }
    }
}
