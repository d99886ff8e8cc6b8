//! Making a [`NormalMapped`] from a `StandardMaterial`.

use bevy::{platform::collections::HashMap, prelude::*};

use super::{Lighting, NormalMapped};
use crate::tangent::Green;

/// Replaces each `StandardMaterial` on this entity and its descendants with a [`NormalMapped`]
/// made from it, also on descendants that spawn later, as those of a glTF scene do.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct ConvertToNormalMapped;

/// Transmission, clear coat, anisotropy, the depth map and second UVs are left behind.
impl From<&StandardMaterial> for NormalMapped {
    fn from(standard: &StandardMaterial) -> Self {
        Self {
            color: standard.base_color,
            color_map: standard.base_color_texture.clone(),
            normal_map: standard.normal_map_texture.clone(),
            green: if standard.flip_normal_map_y { Green::DirectX } else { Green::OpenGl },
            uv_transform: standard.uv_transform,
            lighting: if standard.unlit { Lighting::Unlit } else { Lighting::Pbr },
            roughness: standard.perceptual_roughness,
            metallic: standard.metallic,
            metallic_roughness_map: standard.metallic_roughness_texture.clone(),
            reflectance: standard.reflectance,
            occlusion_map: standard.occlusion_texture.clone(),
            emissive: standard.emissive,
            emissive_map: standard.emissive_texture.clone(),
            alpha_mode: standard.alpha_mode,
            double_sided: standard.double_sided || standard.cull_mode.is_none(),
            ..default()
        }
    }
}

pub(super) fn convert_materials(
    mut commands: Commands,
    roots: Query<Entity, With<ConvertToNormalMapped>>,
    children: Query<&Children>,
    wearers: Query<&MeshMaterial3d<StandardMaterial>>,
    standards: Res<Assets<StandardMaterial>>,
    mut materials: ResMut<Assets<NormalMapped>>,
    // Meshes that shared a material go on sharing one, so that they are still drawn together.
    mut made: Local<HashMap<AssetId<StandardMaterial>, AssetId<NormalMapped>>>,
    // The materials that are not worn yet, and that nothing else keeps.
    mut preparing: Local<Vec<Handle<NormalMapped>>>,
) {
    made.retain(|_, material| materials.contains(*material));
    let _kept_meanwhile = std::mem::take(&mut *preparing);
    for entity in roots.iter().flat_map(|root| children.iter_descendants(root).chain([root])) {
        let Ok(worn) = wearers.get(entity) else { continue };
        let Some(standard) = standards.get(worn) else { continue };
        let shared = made.get(&worn.id()).and_then(|&material| materials.get_strong_handle(material));
        let material = shared.unwrap_or_else(|| materials.add(standard));
        made.insert(worn.id(), material.id());
        // The old look stays until the maps of the new one are ready.
        if materials.get(&material).is_some_and(NormalMapped::is_ready) {
            commands
                .entity(entity)
                .try_remove::<MeshMaterial3d<StandardMaterial>>()
                .try_insert(MeshMaterial3d(material));
        } else {
            preparing.push(material);
        }
    }
}
