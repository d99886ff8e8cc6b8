//! Terrain whose patches are cut into triangles by a compute node of the render graph.
//!
//! Spawn a [`Terrain`]. Ask it about the ground with [`TerrainQuery`], change it with
//! [`TerrainEditor`] or a [`TerrainModifier`], and read its heights in a shader through [`TerrainAtlas`].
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

// Each imports only those above it.
mod error;
mod schedule;

mod space;

mod source;

mod components;

mod field;

mod lod;

mod atlas;

mod streaming;

mod mesh;

mod shadows;

mod material;

mod query;

mod edit;

mod level;

pub(crate) mod shapes;

mod erosion;

#[cfg(feature = "bake")]
mod model;

#[cfg(feature = "avian")]
mod physics;

pub use atlas::TerrainAtlas;
pub use components::{
    Band, GroundTexture, LayerHeights, Terrain, TerrainDebugView, TerrainDetail, TerrainExtent, TerrainFocus,
    TerrainLayer, TerrainLayers, TerrainShadows, TerrainSpacing, TerrainStatus, TerrainViewer, terrain_failed,
    terrain_loaded,
};
pub use edit::{
    Brush, BrushEffect, BrushStroke, EditError, TerrainEdit, TerrainEdited, TerrainEditor, TerrainHistory, TerrainSaved,
};
pub use erosion::{Erode, Eroded, ErodedStream, ErosionError, ErosionProgress};
pub use error::TerrainError;
pub use field::{
    GroundUse, ModifierArea, ModifierPiece, ModifierSample, RegisterTerrainModifier, TerrainChanged, TerrainChannels,
    TerrainModifier,
};
pub(crate) use level::has_unsaved_changes;
#[cfg(feature = "water")]
pub(crate) use level::register_part_settings;
pub use level::{
    EditsFile, LevelError, LevelFile, RegisterLevelComponent, TerrainEdits, TerrainLevel, level_to_bytes, save_level,
};
pub use material::{RegisterTerrainMaterial, TerrainExtension, TerrainExtensionPlugin};
pub use mesh::TerrainPatch;
#[cfg(feature = "bake")]
pub use model::{TerrainModel, TerrainModelSettings};
#[cfg(feature = "avian")]
pub(crate) use physics::{Bodies, physics_schedules};
#[cfg(feature = "avian")]
pub use physics::{TerrainCollider, TerrainColliderFocus, TerrainColliders};
pub use query::{HeightGrid, TerrainHit, TerrainPlaces, TerrainQuery, TerrainRegion, TerrainRegions, TerrainSnapshot};
pub use schedule::{TerrainStage, TerrainState, TerrainSystems};
pub use shapes::{Course, CoursePoint, HeightStamp, Pad, Road};
pub use source::{
    HeightFn, HeightSource, Resampling,
    heightmap::{ByteOrder, Heightmap, HeightmapError, HeightmapSettings, LatLon, MapPlace, RgbEncoding, Voids},
    tiles::{TileError, TileId, TileLayout, TileMap, TilePyramid, TileSource},
};
pub use streaming::{TerrainArea, TerrainImagery};
// What scatter stands on.
pub(crate) use {
    atlas::Viewers,
    level::register_terrain_settings,
    material::Palette,
    mesh::{DrawnSurface, DrawnSurfaces, Subdivide, Traced},
    query::{Land, Lands, Plot},
    shadows::FarShade,
    space::{Area, lift, samples_of},
};

use bevy::{
    asset::{AssetEventSystems, AssetTrackingSystems},
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
};

use crate::{
    gpu::{add_once, has_renderer},
    state::init_plugin_state,
    tangent::TangentSpacePlugin,
};

/// Draws each [`Terrain`]. Without a renderer, it still answers queries and makes colliders.
#[derive(Default)]
#[non_exhaustive]
pub struct TerrainPlugin;

impl Plugin for TerrainPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<TerrainState>(app);
        register_types(app);
        order_stages(app);
        add_once(app, crate::background::BackgroundPlugin);
        app.add_plugins((
            field::FieldPlugin,
            streaming::StreamingPlugin,
            query::QueryPlugin,
            edit::EditPlugin,
            level::LevelPlugin,
            shapes::ShapesPlugin,
            erosion::ErosionPlugin,
        ));
        #[cfg(feature = "avian")]
        app.add_plugins(physics::ColliderPlugin);
        if has_renderer(app) {
            add_once(app, TangentSpacePlugin);
            app.add_plugins((
                atlas::AtlasPlugin,
                mesh::MeshPlugin,
                shadows::ShadowPlugin,
                material::TerrainMaterialPlugin,
            ));
            crate::register_own_terrain_materials(app);
        }
    }
}

fn order_stages(app: &mut App) {
    use TerrainStage::*;
    let in_use = || crate::dormant::once_spawned::<With<Terrain>>;
    app.configure_sets(PreUpdate, (Field, Query).run_if(in_use()))
        .configure_sets(PostUpdate, (Field, Atlas, Mesh, Material, Query).run_if(in_use()));
    app.configure_sets(PreUpdate, (Field.after(AssetTrackingSystems), Query, Edit).chain().in_set(TerrainSystems))
        .configure_sets(PostUpdate, (Field, Atlas, Mesh, Material, Query).chain().in_set(TerrainSystems))
        .configure_sets(
            PostUpdate,
            // A patch must be drawn in the very frame that its parent is hidden.
            TerrainSystems
                .after(TransformSystems::Propagate)
                .after(CameraUpdateSystems)
                .before(AssetEventSystems)
                .before(VisibilitySystems::VisibilityPropagate),
        );
}

fn register_types(app: &mut App) {
    app.register_type::<Terrain>()
        .register_type::<TerrainDetail>()
        .register_type::<TerrainLayers>()
        .register_type::<TerrainDebugView>()
        .register_type::<TerrainShadows>()
        .register_type::<TerrainStatus>()
        .register_type::<TerrainViewer>()
        .register_type::<TerrainFocus>();
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    fn rust_files(path: &Path) -> Vec<PathBuf> {
        match path.read_dir() {
            Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
            Err(_) => Some(path.with_extension("rs")).filter(|file| file.exists()).into_iter().collect(),
        }
    }

    #[test]
    fn each_folder_imports_only_those_above_it() {
        let declared = include_str!("mod.rs")
            .lines()
            .filter_map(|line| line.trim_start_matches("pub(crate) ").strip_prefix("mod ")?.strip_suffix(';'));
        let folders: Vec<_> = declared.collect();
        for (place, folder) in folders.iter().enumerate() {
            let files = rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/terrain").join(folder));
            assert!(!files.is_empty(), "{folder}");
            for file in files {
                let text = std::fs::read_to_string(&file).unwrap();
                for line in
                    text.lines().filter(|line| !line.trim_start().starts_with("//") && !line.starts_with("#[type_path"))
                {
                    // Each path's parts, with the `::` after them.
                    let words = line.split_inclusive("::").filter_map(|part| part.strip_suffix("::"));
                    let mut modules = words.filter_map(|part| part.rsplit([' ', '{', '(', '<', '&']).next());
                    let below = modules.find(|module| folders[place + 1..].contains(module));
                    assert!(below.is_none(), "{} imports {below:?}", file.display());
                }
            }
        }
    }
}
