//! A picking backend: pointers hit the terrain's entity, since Bevy cannot see GPU vertices.

use bevy::{
    camera::visibility::RenderLayers,
    picking::{
        Pickable,
        backend::{HitData, PointerHits, ray::RayMap},
    },
    prelude::*,
};

use super::TerrainQuery;
use crate::terrain::components::Terrain;

pub(super) fn pick_terrains(
    rays: Res<RayMap>,
    cameras: Query<(&Camera, Option<&RenderLayers>), With<Camera3d>>,
    terrains: Query<(Entity, &InheritedVisibility, Option<&RenderLayers>, Option<&Pickable>), With<Terrain>>,
    query: TerrainQuery,
    mut hits: MessageWriter<PointerHits>,
) {
    for (id, &ray) in rays.iter() {
        let Ok((camera, sees)) = cameras.get(id.camera) else { continue };
        let picks: Vec<_> = terrains
            .iter()
            .filter(|(_, visibility, layers, pickable)| {
                visibility.get()
                    && sees.unwrap_or_default().intersects(layers.unwrap_or_default())
                    && *pickable != Some(&Pickable::IGNORE)
            })
            .filter_map(|(terrain, ..)| query.one(terrain)?.pick(ray))
            .map(|hit| (hit.terrain, HitData::new(id.camera, hit.distance, Some(hit.position), Some(hit.normal))))
            .collect();
        if !picks.is_empty() {
            hits.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
}
