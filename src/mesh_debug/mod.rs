//! The classic geometry-shader effects, for any mesh: normal lines, a wireframe and exploding.
//!
//! Each component acts on its entity and on all its descendants, so it can go on a glTF scene or
//! a terrain. They read the mesh's own buffers on the GPU; lines and wireframes show a skinned or
//! morphed mesh in its rest pose.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! fn setup(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<StandardMaterial>>) {
//!     let ball = (Mesh3d(meshes.add(Sphere::new(1.0))), MeshMaterial3d(materials.add(Color::WHITE)));
//!     commands.spawn((ball, MeshNormals::default(), MeshWireframe::default(), MeshExplode::new(0.3)));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, MeshDebugPlugin::default())).add_systems(Startup, setup).run();
//! ```

mod components;
mod explode;
mod render;

pub use components::{MeshExplode, MeshNormals, MeshWireframe};

use bevy::{asset::AssetEventSystems, camera::visibility::VisibilitySystems, prelude::*};

use crate::{
    dormant::{AnyEntity, dormant_until, once_spawned},
    gpu::compute::{ComputeDevice, require_compute},
    state::{init_plugin_state, plugin_state},
};

/// Draws [`MeshNormals`], [`MeshWireframe`] and [`MeshExplode`].
#[derive(Default)]
#[non_exhaustive]
pub struct MeshDebugPlugin;

plugin_state! {
    /// Switches [`MeshDebugPlugin`].
    MeshDebugState {
        /// Exploded meshes keep the distance that they had.
        Paused,
        /// Nothing is drawn, and exploded meshes are whole.
        Off,
    }
}

/// The system in `PostUpdate` that swaps exploded meshes in and out.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct MeshDebugSystems;

type WithEffect = Or<(With<MeshNormals>, With<MeshWireframe>, With<MeshExplode>)>;

impl Plugin for MeshDebugPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<MeshDebugState>(app);
        app.register_type::<MeshNormals>()
            .register_type::<MeshWireframe>()
            .register_type::<MeshExplode>()
            .configure_sets(
                PostUpdate,
                MeshDebugSystems.before(AssetEventSystems).before(VisibilitySystems::CalculateBounds),
            )
            .add_systems(
                PostUpdate,
                explode::swap_meshes
                    .run_if(resource_exists::<ComputeDevice>.and_then(once_spawned::<With<MeshExplode>>))
                    .in_set(MeshDebugSystems),
            );
    }

    fn finish(&self, app: &mut App) {
        if require_compute(app, "mesh debugging") {
            dormant_until::<AnyEntity<WithEffect>>(app, render::install);
        }
    }
}

/// Each entity that a component `C` acts on, with the nearest such component above it.
fn affected<'a, C: Component>(roots: &'a Query<(Entity, &C)>, children: &Query<&Children>) -> Vec<(Entity, &'a C)> {
    let mut found: Vec<_> = roots.iter().collect();
    let mut next = 0;
    while let Some(&(entity, component)) = found.get(next) {
        found.extend(
            children
                .relationship_sources(entity)
                .filter(|&child| !roots.contains(child))
                .map(|child| (child, component)),
        );
        next += 1;
    }
    found
}
