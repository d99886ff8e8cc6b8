//! Selecting by a click in the scene, and outlining what is selected.

use bevy::{
    camera::{RenderTarget, primitives::Aabb},
    ecs::system::SystemParam,
    gizmos::config::GizmoConfigStore,
    prelude::*,
    window::PrimaryWindow,
};

use super::Overlay;

/// In logical pixels: a press that moves farther is a drag, which belongs to the game.
const CLICK_SLACK: f32 = 4.0;

#[derive(GizmoConfigGroup, Reflect, Default)]
pub(super) struct Outline;

pub(super) fn install(app: &mut App) {
    if app.world().contains_resource::<GizmoConfigStore>() {
        // At -1 lines lie on the near plane itself, and rounding clips some away.
        app.insert_gizmo_config(Outline, GizmoConfig { depth_bias: -0.99, ..default() });
    }
}

/// The game's 3D cameras that draw to a window.
#[derive(SystemParam)]
pub(super) struct Views<'w, 's> {
    cameras: Query<'w, 's, (&'static Camera, &'static GlobalTransform, &'static RenderTarget), With<Camera3d>>,
}

impl Views<'_, '_> {
    /// From the uppermost camera under the cursor.
    pub fn ray_through(&self, cursor: Vec2) -> Option<Ray3d> {
        let under_cursor = self.cameras.iter().filter(|(camera, _, target)| {
            camera.is_active
                && matches!(target, RenderTarget::Window(_))
                && camera.logical_viewport_rect().is_some_and(|rect| rect.contains(cursor))
        });
        let (camera, eye, _) = under_cursor.max_by_key(|(camera, ..)| camera.order)?;
        camera.viewport_to_world(eye, cursor).ok()
    }
}

pub(super) fn pick(
    buttons: If<Res<ButtonInput<MouseButton>>>,
    window: Single<&Window, With<PrimaryWindow>>,
    views: Views,
    mut meshes: MeshRayCast,
    #[cfg(feature = "terrain")] terrains: crate::terrain::TerrainQuery,
    #[cfg(feature = "terrain")] visible: Query<&InheritedVisibility>,
    mut overlay: ResMut<Overlay>,
    mut pressed_at: Local<Option<Vec2>>,
) {
    let Some(cursor) = window.cursor_position() else { return };
    if buttons.just_pressed(MouseButton::Left) {
        *pressed_at = Some(cursor);
    }
    if !buttons.just_released(MouseButton::Left)
        || pressed_at.take().is_none_or(|start| start.distance(cursor) > CLICK_SLACK)
    {
        return;
    }
    let Some(ray) = views.ray_through(cursor) else { return };
    let mesh = meshes.cast_ray(ray, &default()).first().map(|(entity, hit)| (*entity, hit.distance));
    #[cfg(feature = "terrain")]
    let mesh = terrains
        .pick(ray)
        .filter(|hit| mesh.is_none_or(|(_, distance)| hit.distance < distance))
        .filter(|hit| visible.get(hit.terrain).is_ok_and(|visible| visible.get()))
        .map(|hit| (hit.terrain, hit.distance))
        .or(mesh);
    overlay.selected = mesh.map(|(entity, _)| entity);
}

/// One box, in the entity's own axes, around it and all that is within it.
pub(super) fn outline(
    overlay: Res<Overlay>,
    placed: Query<(&GlobalTransform, Option<(&Aabb, &InheritedVisibility)>)>,
    children: Query<&Children>,
    gizmos: Option<Gizmos<Outline>>,
) {
    let (Some(entity), Some(mut gizmos)) = (overlay.selected, gizmos) else { return };
    let Ok((own, _)) = placed.get(entity) else { return };
    let local_from_world = own.affine().inverse();
    let parts = placed.iter_many(children.iter_descendants(entity).chain([entity]));
    let corners = parts
        .filter_map(|(transform, bounds)| Some((transform, bounds.filter(|(_, visible)| visible.get())?.0)))
        .flat_map(|(transform, bounds)| {
            let signs =
                (0..8).map(|corner| Vec3A::from([1, 2, 4].map(|axis| if corner & axis == 0 { -1.0 } else { 1.0 })));
            signs.map(move |sign| {
                Vec3::from(
                    (local_from_world * transform.affine())
                        .transform_point3a(bounds.center + sign * bounds.half_extents),
                )
            })
        });
    let bounds = Aabb::enclosing(corners).unwrap_or(Aabb::from_min_max(Vec3::splat(-0.15), Vec3::splat(0.15)));
    let cube = Transform::from_translation(bounds.center.into()).with_scale((2.0 * bounds.half_extents).into());
    gizmos.cube(own.mul_transform(cube), Color::srgb(1.0, 0.6, 0.1));
}
