//! What each camera and each shadow map can see.

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    ecs::system::SystemParam,
    math::{Affine3A, primitives::ViewFrustum},
    pbr::LightEntity,
    prelude::*,
    render::view::ExtractedView,
};

use super::plan::Plan;

/// Shadows have the detail that the nearest of this many cameras sees.
pub(super) const MAX_SHADOW_EYES: usize = 4;

pub(super) struct View {
    /// In the render world.
    pub entity: Entity,
    /// For a camera, its entity in the main world.
    pub camera: Option<Entity>,
    /// Detail goes by the distance from the nearest of these.
    pub eyes: Vec<Vec3>,
    /// What lies inside them all is seen. There is no near one, since a light's casters may be behind it.
    pub planes: [Vec4; 5],
}

#[derive(SystemParam)]
pub(super) struct Views<'w, 's> {
    views: Query<
        'w,
        's,
        (Entity, &'static ExtractedView, &'static Frustum, Option<&'static RenderLayers>, Has<LightEntity>),
        Or<(With<Camera3d>, With<LightEntity>)>,
    >,
}

impl Views<'_, '_> {
    /// Those that draw a plan's terrain.
    pub fn of(&self, plan: &Plan) -> Vec<View> {
        let views = self
            .views
            .iter()
            .filter(|(.., layers, is_light)| *is_light || layers.unwrap_or_default().intersects(&plan.layers));
        let views = views.map(|(entity, view, frustum, _, is_light)| {
            let mut planes =
                [0, 1, 2, 3, ViewFrustum::FAR_PLANE_IDX].map(|index| frustum.half_spaces[index].normal_d());
            let mut eyes: Vec<_> = plan.eyes.iter().take(MAX_SHADOW_EYES).map(|(_, eye)| *eye).collect();
            if !is_light {
                // As for Bevy's meshes, a camera has no far end.
                planes[4] = Vec4::W;
                eyes = vec![view.world_from_view.translation()];
            }
            View { entity, camera: (!is_light).then(|| view.retained_view_entity.main_entity.id()), eyes, planes }
        });
        views.filter(|view| view.eyes.iter().all(|eye| eye.is_finite())).collect()
    }
}

impl View {
    #[inline]
    pub fn distance_to(&self, point: Vec3) -> f32 {
        self.eyes.iter().map(|eye| eye.distance_squared(point)).fold(f32::INFINITY, f32::min).sqrt()
    }

    #[inline]
    pub fn sees_sphere(&self, center: Vec3, radius: f32) -> bool {
        let center = center.extend(1.0);
        self.planes.iter().all(|plane| plane.dot(center) >= -radius)
    }

    /// If it sees a box: no part of that is nearer, or farther, than these.
    pub fn distances_to_box(&self, bounds: Aabb, world_from_local: &Affine3A) -> Option<(f32, f32)> {
        let center = world_from_local.transform_point3a(bounds.center);
        let reach = |direction: Vec3| bounds.relative_radius(&direction.into(), &world_from_local.matrix3);
        let is_seen = self.planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -reach(plane.xyz()));

        let half_size = Vec3::from(Vec3::AXES.map(reach));
        let offsets = self.eyes.iter().map(|eye| (*eye - Vec3::from(center)).abs());
        let nearest = offsets.clone().map(|offset| (offset - half_size).max(Vec3::ZERO).length()).reduce(f32::min)?;
        let farthest = offsets.map(|offset| (offset + half_size).length()).reduce(f32::min)?;
        is_seen.then_some((nearest, farthest))
    }
}
