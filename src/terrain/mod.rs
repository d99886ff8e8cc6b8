//! Terrain whose patches are cut into triangles by a compute node of the render graph.
//!
//! Spawn a [`Terrain`]. Ask it about the ground with [`TerrainQuery`], change it with
//! [`TerrainEditor`], and read its heights in a shader through [`TerrainAtlas`].
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! App::new()
//!     .add_plugins((DefaultPlugins, TerrainPlugin::default()))
//!     .add_systems(Startup, |mut commands: Commands| {
//!         commands.spawn(Terrain::landscape(7));
//!         commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 900.0, 0.0)));
//!     })
//!     .run();
//! ```

mod component;
mod detail;
mod edit;
mod field;
mod grid;
mod ground;
mod heightmap;
mod landscape;
mod layers;
mod lod;
mod material;
mod pattern;
#[cfg(feature = "avian")]
mod physics;
mod picking;
mod query;
mod raycast;
mod regions;
mod render;
mod source;
mod splat;
mod status;
mod stream;

pub use component::{Terrain, TerrainExtent};
pub use detail::{TerrainDetail, TerrainFocus, TerrainSpacing, TerrainViewer};
pub use edit::{Brush, BrushEffect, EditError, TerrainEdit, TerrainEdited, TerrainEditor};
pub use heightmap::{ByteOrder, Heightmap, HeightmapError, HeightmapSettings, RgbEncoding, Voids};
pub use layers::{Band, LayerHeights, TerrainLayer, TerrainLayers};
pub use material::{RegisterTerrainMaterial, TerrainDebugView};
#[cfg(feature = "avian")]
pub use physics::{TerrainCollider, TerrainColliderFocus, TerrainColliders};
pub use query::{HeightGrid, TerrainHit, TerrainQuery};
pub use regions::{TerrainRegion, TerrainRegions};
pub use source::{HeightFn, HeightSource};
pub use status::{TerrainError, TerrainStatus, terrain_loaded};
pub use stream::{TerrainAtlas, TerrainPatch};

use bevy::{
    asset::{AssetEventSystems, AssetTrackingSystems},
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    picking::{PickingSystems, backend::ray::RayMap},
    prelude::*,
    shader::load_shader_library,
};

use crate::{
    gpu::{
        add_once,
        compute::{ComputeDevice, require_compute},
        has_renderer,
    },
    state::{init_plugin_state, plugin_state},
    tangent::TangentSpacePlugin,
};

/// Draws each [`Terrain`]. Without a renderer, it still answers queries and makes colliders.
#[derive(Default)]
#[non_exhaustive]
pub struct TerrainPlugin;

plugin_state! {
    /// Switches [`TerrainPlugin`].
    TerrainState {
        /// Detail stays as it is for the cameras' last positions. Edits still show.
        Paused,
        /// Nothing is drawn. Queries, edits and colliders still work.
        Off,
    }
}

/// The terrain's systems: in `PreUpdate`, in `PostUpdate` after transforms have been propagated,
/// and for colliders in `FixedPostUpdate`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct TerrainSystems;

/// The order of a frame in `PostUpdate`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Ground,
    Textures,
    Stream,
    OwnMaterial,
    Dress,
    Finish,
}

impl Plugin for TerrainPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<TerrainState>(app);
        register_types(app);
        let steps = (Step::Ground, Step::Textures, Step::Stream, Step::OwnMaterial, Step::Dress, Step::Finish);
        let is_drawn = || resource_exists::<ComputeDevice>.and_then(not(in_state(TerrainState::Off)));
        app.add_message::<TerrainEdited>()
            .add_message::<TerrainRegion>()
            .add_observer(stream::release_terrain)
            .configure_sets(PostUpdate, steps.chain().in_set(TerrainSystems))
            .configure_sets(
                PostUpdate,
                // A patch must be drawn in the very frame that its parent is hidden.
                TerrainSystems
                    .after(TransformSystems::Propagate)
                    .after(CameraUpdateSystems)
                    .before(AssetEventSystems)
                    .before(VisibilitySystems::VisibilityPropagate),
            )
            .add_systems(
                PreUpdate,
                (
                    ground::refresh_ground.after(AssetTrackingSystems),
                    picking::pick_terrains
                        .in_set(PickingSystems::Backend)
                        .run_if(resource_exists::<RayMap>.and_then(is_drawn())),
                )
                    .chain()
                    .in_set(TerrainSystems),
            )
            .add_systems(
                PostUpdate,
                (
                    (
                        ground::refresh_ground,
                        splat::refresh_splat.run_if(resource_exists::<Assets<Image>>),
                        ground::report_undrawn.run_if(not(is_drawn())),
                        regions::announce_regions,
                    )
                        .chain()
                        .in_set(Step::Ground),
                    stream::stream_terrains.run_if(resource_exists::<ComputeDevice>).in_set(Step::Stream),
                    ground::forget_edits.in_set(Step::Finish),
                ),
            );

        #[cfg(feature = "avian")]
        {
            physics::install(app);
            app.add_systems(PostUpdate, physics::note_edits.in_set(Step::Finish).before(ground::forget_edits));
        }
        if app.world().contains_resource::<AssetServer>() {
            app.init_asset::<Heightmap>().init_asset_loader::<heightmap::HeightmapLoader>();
        }
        if has_renderer(app) {
            add_once(app, TangentSpacePlugin);
            load_shader_library!(app, "atlas.wgsl");
            load_shader_library!(app, "terrain.wgsl");
            material::install(app);
            crate::register_own_terrain_materials(app);
        }
    }

    fn finish(&self, app: &mut App) {
        if require_compute(app, "terrain") {
            render::install(app);
        }
    }
}

fn register_types(app: &mut App) {
    app.register_type::<Terrain>()
        .register_type::<TerrainDetail>()
        .register_type::<TerrainLayers>()
        .register_type::<TerrainDebugView>()
        .register_type::<TerrainStatus>()
        .register_type::<TerrainViewer>()
        .register_type::<TerrainFocus>()
        .register_type::<TerrainRegions>();
}
