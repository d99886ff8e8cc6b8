//! Copies a terrain's material, layers and shadow settings onto its patches.

use bevy::prelude::*;

use super::default::DefaultLook;
use crate::terrain::{components::Terrain, mesh::TerrainPatch, schedule::TerrainStage};

/// The systems, for each of the game's material types, that put it on the patches.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct OwnMaterials;

/// Lets terrains wear a material type of your own.
pub trait RegisterTerrainMaterial {
    /// After this, a `MeshMaterial3d<M>` on a [`Terrain`] replaces its default look.
    /// `StandardMaterial` and this crate's materials are registered already.
    ///
    /// Patches have positions, normals, tangents, and UVs that run from 0 to 1 over a bounded
    /// terrain. The y of their second UV is the level of detail.
    fn register_terrain_material<M: Material>(&mut self) -> &mut Self;
}

impl RegisterTerrainMaterial for App {
    fn register_terrain_material<M: Material>(&mut self) -> &mut Self {
        let displace_default = |mut looks: Query<&mut DefaultLook, With<MeshMaterial3d<M>>>| {
            looks.iter_mut().for_each(|mut look| look.displaced = true);
        };
        let systems = (displace_default, mirror::<MeshMaterial3d<M>>(Clone::clone)).chain();
        self.add_systems(
            PostUpdate,
            systems.in_set(OwnMaterials).ambiguous_with(OwnMaterials).in_set(TerrainStage::Material),
        )
    }
}

/// A system that keeps the component `C` of each patch the same as its terrain's.
pub(super) fn mirror<C: Component>(copy: fn(&C) -> C) -> impl System<In = (), Out = ()> {
    IntoSystem::into_system(
        move |mut commands: Commands,
              terrains: Query<(Entity, Option<Ref<C>>, Ref<Children>), With<Terrain>>,
              patches: Query<Has<C>, With<TerrainPatch>>,
              mut removed: RemovedComponents<C>| {
            let removed: Vec<_> = removed.read().collect();
            for (terrain, component, children) in &terrains {
                let changed = component.as_ref().map_or(removed.contains(&terrain), Ref::is_changed);
                if !changed && !children.is_changed() {
                    continue;
                }
                for patch in children.iter() {
                    match (&component, patches.get(patch)) {
                        (Some(component), Ok(has)) if changed || !has => {
                            commands.entity(patch).try_insert(copy(component));
                        }
                        (None, Ok(true)) if changed => {
                            commands.entity(patch).try_remove::<C>();
                        }
                        _ => {}
                    }
                }
            }
        },
    )
}
