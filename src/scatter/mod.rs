//! Forests, rocks and grass, placed on a terrain by rules.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_relief::{prelude::*, scatter::Scatter};
//!
//! fn setup(mut commands: Commands) {
//!     commands.spawn((Terrain::landscape(0), TerrainLayers::natural(), Scatter::temperate()));
//! }
//! ```
//!
//! Ask what stands where with [`ScatterQuery`], and fell or plant with [`ScatterEditor`].

// Each imports only those above it.
mod dice;

mod plants;

mod settings;

mod placement;

mod models;

mod stream;

mod access;

mod render;

#[cfg(feature = "avian")]
mod colliders;

pub use access::{ScatterBrush, ScatterEditor, ScatterError, ScatterHit, ScatterQuery};
pub use placement::{ScatterEdits, ScatterId, ScatterInstance};
pub use plants::Plant;
pub use settings::{
    Grass, GrassBender, Scatter, ScatterCollider, ScatterKind, ScatterModel, ScatterState, ScatterStatus,
    ScatterSystems, Wind,
};

use std::ops::RangeInclusive;

use bevy::{asset::AssetEventSystems, camera::visibility::VisibilitySystems, prelude::*};

use crate::{
    gpu::has_renderer,
    state::init_plugin_state,
    terrain::{TerrainPlugin, TerrainSystems, register_terrain_settings},
};
use settings::Stage;

/// Grows each [`Scatter`]. Without a renderer, it still answers [`ScatterQuery`] and makes colliders.
///
/// It needs [`TerrainPlugin`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// App::new().add_plugins((MinimalPlugins, TerrainPlugin::default(), ScatterPlugin::default()));
/// ```
#[derive(Default)]
#[non_exhaustive]
pub struct ScatterPlugin;

impl Plugin for ScatterPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<ScatterState>(app);
        register_terrain_settings::<Scatter>(app);
        register_terrain_settings::<ScatterEdits>(app);
        let stages =
            (Stage::Rules, Stage::Models, Stage::Stream, Stage::Draw).chain_ignore_deferred().in_set(ScatterSystems);
        let whole = ScatterSystems
            .after(TerrainSystems)
            .before(AssetEventSystems)
            .before(VisibilitySystems::VisibilityPropagate);
        // Bevy reflects a range, but does not know that it can be saved.
        app.register_type_data::<RangeInclusive<f32>, ReflectSerialize>()
            .register_type_data::<RangeInclusive<f32>, ReflectDeserialize>()
            .register_type::<ScatterStatus>()
            .register_type::<GrassBender>()
            .register_type::<Wind>()
            .init_resource::<Wind>()
            .configure_sets(PostUpdate, (stages, whole.run_if(any_with_component::<Scatter>)))
            .add_plugins((placement::PlacementPlugin, access::AccessPlugin));
        #[cfg(feature = "water")]
        app.configure_sets(PostUpdate, ScatterSystems.after_ignore_deferred(crate::water::WaterSystems));
        #[cfg(feature = "avian")]
        app.add_plugins(colliders::ColliderPlugin);
        if has_renderer(app) {
            app.add_plugins((models::ModelPlugin, stream::StreamPlugin, render::DrawPlugin));
        }
    }

    fn finish(&self, app: &mut App) {
        if !app.is_plugin_added::<TerrainPlugin>() {
            error!("`ScatterPlugin` needs `TerrainPlugin`, so nothing grows");
            app.configure_sets(PostUpdate, ScatterSystems.run_if(|| false));
        }
    }
}
