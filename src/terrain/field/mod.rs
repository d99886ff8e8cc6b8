//! The samples of a terrain, as a stack: its source, then modifiers, then edits.
//!
//! The picture, queries and physics all read a [`Field`]. Queries read the latest; the others
//! follow its changes through [`Ground`], in tasks.

mod cell;
mod changes;
mod edit_layers;
pub(super) mod edits;
mod ground;
mod hollows;
mod modifier;
mod paint;
mod placed_modifier;
mod recipe;
mod registry;
mod sheet;
mod splat;
mod stack;
mod survey;

pub(super) use cell::Cell;
pub(super) use changes::{Change, Dirty};
pub use changes::{TerrainChanged, TerrainChannels};
pub(super) use edit_layers::EditLayers;
pub(super) use ground::Ground;
pub(super) use hollows::Hollows;
pub use modifier::{GroundUse, ModifierArea, ModifierPiece, ModifierSample, TerrainModifier};
pub(super) use paint::{Paint, PaintMix, Weights, layers_in};
pub use registry::RegisterTerrainModifier;
pub(super) use sheet::{EditFrame, Sheet, chunks_holding, reach_of, resample};
pub(super) use stack::Field;
pub(super) use survey::Survey;

use bevy::{asset::AssetServerMode, prelude::*, tasks::futures::now_or_never};

use self::ground::upkeep;
use super::{
    components::Terrain,
    schedule::{TerrainStage, is_drawn},
    source::heightmap::{Heightmap, HeightmapLoader, ProcessedHeightmaps, SidecarLoader},
};

/// The systems in [`TerrainStage::Field`] that give each terrain its field.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct FollowSources;

/// Those that then say what has changed.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ReportChanges;

pub(super) struct FieldPlugin;

impl Plugin for FieldPlugin {
    fn build(&self, app: &mut App) {
        // `PreUpdate` has these too, so that a game's `Update` sees a file as soon as it has loaded.
        let follow_sources = || {
            let systems = (upkeep::follow_settings, registry::place_modifiers).chain();
            systems.after(registry::NoteModifiers).in_set(FollowSources).in_set(TerrainStage::Field)
        };
        let report = (
            splat::check_maps,
            splat::follow_splat_maps.run_if(resource_exists::<Assets<Image>>),
            upkeep::announce_changes,
            upkeep::report_undrawn.run_if(not(is_drawn)),
        );
        app.add_message::<TerrainChanged>()
            .init_resource::<ProcessedHeightmaps>()
            .init_resource::<upkeep::AppSetup>()
            .init_resource::<registry::Modifiers>()
            .register_required_components::<Terrain, Ground>()
            .add_observer(upkeep::release_ground)
            .add_systems(PreUpdate, follow_sources())
            .add_systems(
                PostUpdate,
                (follow_sources(), report.chain().in_set(ReportChanges).in_set(TerrainStage::Field)).chain(),
            );
        if let Some(mode) = app.world().get_resource::<AssetServer>().map(AssetServer::mode) {
            app.init_asset::<Heightmap>().register_asset_loader(HeightmapLoader::new(mode));
            if mode == AssetServerMode::Processed {
                app.register_asset_loader(SidecarLoader);
            }
        }
    }

    /// After `finish`, in which Bevy's renderer registers the image loader.
    fn cleanup(&self, app: &mut App) {
        // A loader that is promised and never registered leaves its future pending.
        let has_image_loader = app.world().get_resource::<AssetServer>().is_some_and(|server| {
            now_or_never(server.get_asset_loader_with_asset_type::<Image>()).is_some_and(|loader| loader.is_ok())
        });
        let lacks_transform_plugin = !app.is_plugin_added::<TransformPlugin>();
        app.insert_resource(upkeep::AppSetup { lacks_transform_plugin, lacks_image_loader: !has_image_loader });
    }
}
