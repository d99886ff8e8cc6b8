//! [`NormalMapped`]: a material whose normal mapping is right on any mesh.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! fn setup(
//!     mut commands: Commands,
//!     assets: Res<AssetServer>,
//!     mut meshes: ResMut<Assets<Mesh>>,
//!     mut materials: ResMut<Assets<NormalMapped>>,
//! ) {
//!     let bricks = NormalMapped::from_height(assets.load("brick.png"));
//!     commands.spawn((Mesh3d(meshes.add(Cuboid::default())), MeshMaterial3d(materials.add(bricks))));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, NormalMappedPlugin::default())).add_systems(Startup, setup).run();
//! ```

mod bind;
mod convert;
mod material;
mod options;
mod render;

pub use convert::ConvertToNormalMapped;
pub use material::NormalMapped;
pub use options::{Lighting, MapProjection, NormalMappedDebugView, NormalSource, Parallax};

use bevy::{asset::embedded_asset, prelude::*, shader::load_shader_library};

use crate::{
    dormant::{add_dormant_material, any_asset, once_spawned},
    gpu::{add_once, has_renderer},
    maps::prepare::BindMaps,
    state::{init_plugin_state, plugin_state},
    tangent::TangentSpacePlugin,
};

/// Adds the [`NormalMapped`] material.
#[derive(Default)]
#[non_exhaustive]
pub struct NormalMappedPlugin;

plugin_state! {
    /// Switches [`NormalMappedPlugin`].
    NormalMappedState {
        /// The same as Running, since nothing in the material moves by itself.
        Paused,
        /// Meshes are drawn with their geometric normal and no parallax: a "low" graphics setting.
        Off,
    }
}

/// The systems in `PostUpdate` that convert materials and hand them their maps.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct NormalMappedSystems;

impl Plugin for NormalMappedPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<NormalMappedState>(app);
        app.register_type::<ConvertToNormalMapped>();
        if !app.world().contains_resource::<AssetServer>() {
            return;
        }
        if has_renderer(app) {
            add_once(app, TangentSpacePlugin);
            load_shader_library!(app, "bindings.wgsl");
            load_shader_library!(app, "surface.wgsl");
            load_shader_library!(app, "lights.wgsl");
            embedded_asset!(app, "material.wgsl");
            let bind = (bind::note_mirrored_users, bind::bind_maps).chain().run_if(any_asset::<NormalMapped>);
            let systems =
                (convert::convert_materials.run_if(once_spawned::<With<ConvertToNormalMapped>>), bind).chain();
            add_dormant_material::<NormalMapped>(app);
            app.configure_sets(PostUpdate, NormalMappedSystems.in_set(BindMaps).after(TransformSystems::Propagate))
                .add_systems(PostUpdate, systems.in_set(NormalMappedSystems).ambiguous_with(BindMaps));
        } else {
            app.init_asset::<NormalMapped>();
        }
        app.register_asset_reflect::<NormalMapped>();
    }
}
