//! Seas, lakes and rivers: surfaces of their own, which game code can ask about and things can float on.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_relief::{prelude::*, water::{Lake, Sea}};
//!
//! fn setup(mut commands: Commands) {
//!     let layers = TerrainLayers::natural().with_shore(0.0);
//!     let terrain = commands.spawn((Terrain::landscape(0).without_water(), layers)).id();
//!     commands.spawn(Sea::default());
//!     commands.spawn((Lake::default(), Transform::from_xyz(1900.0, 0.0, 400.0), ChildOf(terrain)));
//! }
//! ```

mod basin;
mod body;
#[cfg(feature = "avian")]
mod floating;
mod lake;
mod look;
mod query;
mod render;
mod river;
mod sea;
mod waves;
mod wetting;

#[cfg(feature = "avian")]
pub use floating::Buoyant;
pub use lake::{Lake, LakeStatus};
pub use look::WaterLook;
pub use query::{WaterHit, WaterQuery};
pub use river::River;
pub use sea::Sea;
pub use waves::WaterClock;

use bevy::{asset::AssetEventSystems, camera::visibility::VisibilitySystems, prelude::*};

use crate::{
    dormant::once_spawned,
    gpu::has_renderer,
    state::{init_plugin_state, plugin_state},
    terrain::{
        Course, RegisterLevelComponent, RegisterTerrainModifier, Terrain, TerrainPlugin, TerrainSystems,
        register_part_settings,
        shapes::{BuildShapes, remove_with},
    },
};
use body::Body;
use wetting::Wetting;

plugin_state! {
    /// Switches [`WaterPlugin`].
    WaterState {
        /// Waves and ripples stand still.
        Paused,
        /// No surface is drawn. Beds, queries and floating stay.
        Off,
    }
}

/// The water's systems in `PostUpdate`, after the terrain's.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// App::new().add_systems(PostUpdate, (|| info!("the lakes are up to date")).after(WaterSystems));
/// ```
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct WaterSystems;

/// Draws each [`Sea`], [`Lake`] and [`River`]. Without a renderer, it still answers [`WaterQuery`].
///
/// It needs [`TerrainPlugin`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// App::new().add_plugins((MinimalPlugins, TerrainPlugin::default(), WaterPlugin::default()));
/// ```
#[derive(Default)]
#[non_exhaustive]
pub struct WaterPlugin;

impl Plugin for WaterPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<WaterState>(app);
        // A lake spills over the rivers' bodies, so those must be in place before it fills.
        let place =
            ((sea::place_seas, river::place_rivers).chain_ignore_deferred(), lake::fill_lakes, wetting::wet_the_ground)
                .chain();
        let build_rivers = || river::build_rivers.run_if(once_spawned::<With<River>>).in_set(BuildShapes);
        register_part_settings::<WaterLook>(app);
        app.register_level_component::<Sea>()
            .register_level_component::<Lake>()
            .register_level_component::<River>()
            .register_terrain_modifier::<river::RiverBed>()
            .register_terrain_modifier::<Wetting>()
            .register_type::<LakeStatus>()
            .register_type::<WaterClock>()
            .init_resource::<WaterClock>()
            .add_observer(remove_with::<Sea, (Body, Wetting)>)
            .add_observer(remove_with::<Lake, (Body, Wetting, LakeStatus, lake::Filling)>)
            .add_observer(remove_with::<River, (Body, river::RiverBed, Course)>)
            .configure_sets(
                PostUpdate,
                WaterSystems
                    .run_if(once_spawned::<Or<(With<Terrain>, With<Sea>, With<Lake>, With<River>)>>)
                    .after(TerrainSystems)
                    .before(AssetEventSystems)
                    .before(VisibilitySystems::VisibilityPropagate),
            )
            .add_systems(PreUpdate, (waves::follow_state.run_if(state_changed::<WaterState>), build_rivers()))
            .add_systems(PostUpdate, (build_rivers(), place.in_set(PlaceBodies).in_set(WaterSystems)));
        #[cfg(feature = "avian")]
        app.add_plugins(floating::FloatingPlugin);
        if has_renderer(app) {
            app.add_plugins(render::SurfacePlugin);
        }
    }

    fn finish(&self, app: &mut App) {
        if !app.is_plugin_added::<TerrainPlugin>() {
            error!("`WaterPlugin` needs `TerrainPlugin`, so no water is drawn");
            app.configure_sets(PostUpdate, WaterSystems.run_if(|| false));
        }
    }
}

/// The systems that give each sea, lake and river its [`Body`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct PlaceBodies;
