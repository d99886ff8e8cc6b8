//! Levels as assets: a whole terrain in one file, or only its edits.

mod archive;
mod attachments;
mod error;
mod files;
mod follow;
mod parts;
mod save;
mod unsaved;

pub use error::LevelError;
pub use files::{EditsFile, LevelFile};
pub use parts::RegisterLevelComponent;
#[cfg(feature = "water")]
pub(crate) use parts::register_part_settings;
pub(crate) use parts::register_terrain_settings;
pub use save::{level_to_bytes, save_level};
pub(crate) use unsaved::has_unsaved_changes;

use bevy::{asset::AssetTrackingSystems, prelude::*};

use super::{
    components::Terrain,
    field::{FollowSources, ReportChanges},
    schedule::{TerrainStage, TerrainSystems},
};

/// Makes its entity the terrain that [`save_level`] wrote: its settings, layers, edits and parts.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::TerrainLevel;
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn(TerrainLevel(assets.load("valley.level")));
/// }
/// ```
///
/// It needs no renderer. It reloads with its file, and [`terrain_loaded`](super::terrain_loaded) waits
/// for it. A [`TerrainEditor`](super::TerrainEditor) works on top of the level's edits, and saves only
/// its own. A `Transform` that you give the entity takes the place of the level's.
///
/// A closure or a `TileMap` cannot be saved, so spawn a level that was made on one together with that [`Terrain`].
#[derive(Component, Clone, Debug, Default, Deref, DerefMut)]
#[require(Terrain)]
pub struct TerrainLevel(pub Handle<LevelFile>);

/// Puts a file from [`TerrainEditor::save`](super::TerrainEditor::save) on a [`Terrain`], as a part of
/// the level: under the player's edits, and not saved with them.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TerrainEdits};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Terrain::landscape(7), TerrainEdits(assets.load("valley.edits"))));
/// }
/// ```
///
/// It reloads with its file, and [`terrain_loaded`](super::terrain_loaded) waits for it. Beside a
/// [`TerrainLevel`], it takes the place of that one's edits.
#[derive(Component, Clone, Debug, Default, Deref, DerefMut)]
pub struct TerrainEdits(pub Handle<EditsFile>);

/// The systems in `PreUpdate` that give terrains the components and parts of their levels.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct OpenLevels;

pub(super) struct LevelPlugin;

impl Plugin for LevelPlugin {
    fn build(&self, app: &mut App) {
        parts::register_own_components(app);
        let place_edits = || follow::place_edits.after(FollowSources).in_set(TerrainStage::Field);
        let open = (follow::open_levels, follow::follow_files).chain().after(AssetTrackingSystems).in_set(OpenLevels);
        app.register_required_components::<Terrain, follow::Opened>()
            .register_required_components::<Terrain, unsaved::SavedState>()
            .add_observer(follow::forget_files)
            .add_systems(
                PreUpdate,
                (
                    open.run_if(any_with_component::<Terrain>).before(TerrainStage::Field).in_set(TerrainSystems),
                    place_edits(),
                ),
            )
            .add_systems(
                PreUpdate,
                unsaved::note_saves
                    .run_if(any_with_component::<Terrain>)
                    .after(TerrainStage::Edit)
                    .in_set(TerrainSystems),
            )
            // A terrain that is spawned in `Update` must not start on ground that its level will replace.
            .add_systems(
                PostUpdate,
                follow::follow_files
                    .run_if(any_with_component::<Terrain>)
                    .before(TerrainStage::Field)
                    .in_set(TerrainSystems),
            )
            .add_systems(PostUpdate, place_edits().before(ReportChanges));
        if app.world().contains_resource::<AssetServer>() {
            let registry = app.world().resource::<AppTypeRegistry>().clone();
            app.init_asset::<LevelFile>()
                .init_asset::<EditsFile>()
                .register_asset_loader(files::LevelLoader(registry))
                .register_asset_loader(files::EditsLoader);
        }
    }
}
