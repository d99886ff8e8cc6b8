//! [`SphereMaterial`]: a `StandardMaterial` whose textures wrap around any round mesh, with no
//! UVs needed and no seam.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! fn setup(
//!     mut commands: Commands,
//!     assets: Res<AssetServer>,
//!     mut meshes: ResMut<Assets<Mesh>>,
//!     mut materials: ResMut<Assets<SphereMaterial>>,
//! ) {
//!     let base = StandardMaterial {
//!         base_color_texture: Some(assets.load("earth.png")),
//!         normal_map_texture: Some(assets.load("earth_normals.png")),
//!         ..default()
//!     };
//!     let earth = SphereMaterial { base, extension: SphereMapping::default().with_spin(0.03) };
//!     commands.spawn((Mesh3d(meshes.add(Sphere::new(1.0))), MeshMaterial3d(materials.add(earth))));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, SpherePlugin::default())).add_systems(Startup, setup).run();
//! ```

mod bind;
mod mapping;

pub use mapping::{SphereDebugView, SphereMapping, SphereMaterial};

use bevy::{
    asset::embedded_asset,
    prelude::*,
    render::{Render, RenderApp, RenderSystems, erased_render_asset::prepare_erased_assets},
};

use crate::{
    dormant::{add_dormant_material, any_asset},
    gpu::{add_once, has_renderer},
    maps::prepare::BindMaps,
    state::{init_plugin_state, plugin_state},
    tangent::TangentSpacePlugin,
};

/// Adds [`SphereMaterial`].
#[derive(Default)]
#[non_exhaustive]
pub struct SpherePlugin;

plugin_state! {
    /// Switches [`SpherePlugin`].
    SphereState {
        /// Spheres stop spinning.
        Paused,
        /// Spheres stand still, and are drawn with their geometric normal.
        Off,
    }
}

/// The system in `PostUpdate` that spins spheres and hands them their maps.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct SphereSystems;

impl Plugin for SpherePlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<SphereState>(app);
        if !app.world().contains_resource::<AssetServer>() {
            return;
        }
        if has_renderer(app) {
            add_once(app, TangentSpacePlugin);
            embedded_asset!(app, "sphere.wgsl");
            add_dormant_material::<SphereMaterial>(app);
            app.configure_sets(PostUpdate, SphereSystems.in_set(BindMaps)).add_systems(
                PostUpdate,
                bind::update_spheres.run_if(any_asset::<SphereMaterial>).in_set(SphereSystems).ambiguous_with(BindMaps),
            );
            let prepare = prepare_erased_assets::<MeshMaterial3d<SphereMaterial>>;
            let swap =
                bind::swap_in_copies.run_if(bind::has_extracted).in_set(RenderSystems::PrepareAssets).before(prepare);
            app.sub_app_mut(RenderApp).add_systems(Render, swap);
        } else {
            app.init_asset::<SphereMaterial>();
        }
        app.register_asset_reflect::<SphereMaterial>();
    }
}
