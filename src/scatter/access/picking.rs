//! Rays against the instances that are drawn, and a picking backend.

use bevy::{
    camera::visibility::RenderLayers,
    math::{
        Affine3A, DAffine3,
        bounding::{Aabb3d, BoundingSphere, RayCast3d},
    },
    picking::backend::{HitData, PointerHits, ray::RayMap},
    prelude::*,
};

use super::ScatterQuery;
use crate::{
    scatter::{
        models::KindModels,
        placement::{ScatterInstance, Sprout},
        settings::Scatter,
        stream::Stand,
    },
    terrain::lift,
};

/// Where a ray meets an instance.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn aim(scatter: ScatterQuery, camera: Single<&GlobalTransform, With<Camera>>) {
///     if let Some(hit) = scatter.pick(Ray3d::new(camera.translation(), camera.forward()), 50.0) {
///         info!("kind {} is {} away", hit.instance.kind, hit.distance);
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScatterHit {
    /// What it meets.
    pub instance: ScatterInstance,
    /// How far along the ray.
    pub distance: f32,
    /// In world space.
    pub position: Vec3,
    /// The triangle's, toward the ray, in world space.
    pub normal: Vec3,
}

/// The first of a kind's instances that a world ray meets, the distance, and the normal.
pub(super) fn pick_in(
    stand: &Stand,
    models: &KindModels,
    world_from_map: &DAffine3,
    ray: Ray3d,
    max_distance: f32,
) -> Option<(Sprout, f32, Vec3)> {
    // Spheres are cheap to test and triangles are not, so first every sphere on the way is found.
    let mut on_the_way = Vec::new();
    for region in stand.regions.iter() {
        let world_from_region = (world_from_map * DAffine3::from_translation(lift(region.corner, 0.0))).as_affine3a();
        let region_from_world = world_from_region.inverse();
        let Ok((direction, stretch)) = Dir3::new_and_length(region_from_world.transform_vector3(*ray.direction)) else {
            continue;
        };
        let cast = RayCast3d::new(region_from_world.transform_point3(ray.origin), direction, max_distance * stretch);
        let bounds = region.bounds(models.reach);
        if cast.aabb_intersection_at(&Aabb3d::new(bounds.center, bounds.half_extents)).is_none() {
            continue;
        }
        for instance in &region.instances {
            let sphere = BoundingSphere::new(instance.offset, instance.scale * models.reach);
            if let Some(entry) = cast.sphere_intersection_at(&sphere) {
                let sprout = instance.sprout(region.corner);
                let axes = Affine3A::from_scale_rotation_translation(
                    Vec3::splat(sprout.scale),
                    sprout.rotation,
                    instance.offset,
                );
                let mirror = Affine3A::from_scale(vec3(world_from_region.matrix3.determinant().signum(), 1.0, 1.0));
                on_the_way.push((entry / stretch, sprout, (world_from_region * axes * mirror).inverse()));
            }
        }
    }
    on_the_way.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut nearest = None;
    for (entry, sprout, model_from_world) in on_the_way {
        let limit = nearest.map_or(max_distance, |(_, distance, _)| distance);
        if entry > limit {
            break;
        }
        let Some(model) = models.models.get(sprout.model as usize) else { continue };
        let origin = model_from_world.transform_point3(ray.origin);
        if let Some((distance, normal)) =
            model.figure.cast(origin, model_from_world.transform_vector3(*ray.direction), limit)
        {
            nearest = Some((sprout, distance, (model_from_world.matrix3.transpose() * normal).normalize_or_zero()));
        }
    }
    nearest
}

pub(super) fn pick_instances(
    rays: Res<RayMap>,
    cameras: Query<(&Camera, Option<&RenderLayers>), With<Camera3d>>,
    terrains: Query<(Entity, &Scatter, Option<&RenderLayers>)>,
    query: ScatterQuery,
    mut hits: MessageWriter<PointerHits>,
) {
    for (id, &ray) in rays.iter() {
        let Ok((camera, sees)) = cameras.get(id.camera) else { continue };
        let seen =
            terrains.iter().filter(|(.., layers)| sees.unwrap_or_default().intersects(layers.unwrap_or_default()));
        for (terrain, scatter, _) in seen {
            let is_pickable = |kind: usize| scatter.kinds.get(kind).is_some_and(|kind| kind.pickable);
            if let Some(hit) = query.pick_on(terrain, ray, f32::MAX, is_pickable) {
                let data = HitData::new_with_extra(
                    id.camera,
                    hit.distance,
                    Some(hit.position),
                    Some(hit.normal),
                    hit.instance,
                );
                hits.write(PointerHits::new(id.pointer, vec![(terrain, data)], camera.order as f32));
            }
        }
    }
}
