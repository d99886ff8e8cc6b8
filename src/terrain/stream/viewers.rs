//! Turns cameras and focus points into a [`Demand`].

use std::f64::consts::SQRT_2;

use bevy::{camera::visibility::RenderLayers, ecs::system::SystemParam, math::DVec3, prelude::*};

use crate::{
    settings::within,
    terrain::{
        TerrainFocus, TerrainViewer,
        grid::Placement,
        lod::{Demand, Viewer},
    },
};

#[derive(SystemParam)]
pub(in crate::terrain) struct Viewers<'w, 's> {
    cameras: Query<
        'w,
        's,
        (&'static Camera, &'static GlobalTransform, Option<&'static TerrainViewer>, Option<&'static RenderLayers>),
        With<Camera3d>,
    >,
    foci: Query<'w, 's, (&'static TerrainFocus, &'static GlobalTransform)>,
}

impl Viewers<'_, '_> {
    /// The cameras that count for a terrain on `layers`, with their weights.
    fn counted(&self, layers: Option<&RenderLayers>) -> impl Iterator<Item = (&Camera, &GlobalTransform, f32)> {
        self.cameras.iter().filter_map(move |(camera, transform, viewer, sees)| {
            let weight = viewer.map_or(1.0, |viewer| within(viewer.weight, 0.0..=1e3));
            let sees_terrain = sees.unwrap_or_default().intersects(layers.unwrap_or_default());
            (camera.is_active && sees_terrain && weight > 0.0).then_some((camera, transform, weight))
        })
    }

    /// Where the counted cameras and the focus points are, in the world.
    pub fn positions(&self, layers: Option<&RenderLayers>) -> impl Iterator<Item = Vec3> {
        let cameras = self.counted(layers).map(|(_, transform, _)| transform);
        cameras.chain(self.foci.iter().map(|(_, transform)| transform)).map(GlobalTransform::translation)
    }

    pub(super) fn demand(&self, placement: &Placement, layers: Option<&RenderLayers>, triangle_pixels: f32) -> Demand {
        let scale = placement.scale();
        let cell = scale.x.max(scale.z);
        let cameras = self.counted(layers).filter_map(|(camera, transform, weight)| {
            let viewport = camera.physical_viewport_size()?.as_dvec2();
            let projection = camera.clip_from_view();
            // World units for each pixel: at unit distance in perspective, everywhere otherwise.
            let pixel = 2.0 / (f64::from(projection.y_axis.y.abs()) * viewport.y);
            // Real spacings run from half the demand to all of it; √2 centres them on the setting.
            let spacing = SQRT_2 * f64::from(within(triangle_pixels, 1.0..=4096.0) / weight) * pixel / cell;
            let eye = placement.to_sample(transform.translation());
            Some(if projection.w_axis.w == 0.0 {
                Viewer { eye, axis: DVec3::ZERO, nearest_spacing: 0.0, spacing_per_distance: spacing }
            } else {
                // Orthographic: even detail within the view's prism, falling off outside it.
                let forward = placement.sample_from_world.transform_vector3(transform.forward().as_dvec3());
                Viewer {
                    eye,
                    axis: (forward * scale).normalize(),
                    nearest_spacing: spacing,
                    spacing_per_distance: spacing / (viewport.length() / 2.0 * pixel),
                }
            })
        });
        let foci = self.foci.iter().map(|(focus, transform)| Viewer {
            eye: placement.to_sample(transform.translation()),
            axis: DVec3::ZERO,
            nearest_spacing: 0.0,
            spacing_per_distance: 1.0 / f64::from(focus.radius),
        });
        let usable = |viewer: &Viewer| {
            viewer.eye.length() < 1e12
                && viewer.axis.is_finite()
                && viewer.nearest_spacing < 1e12
                && (0.0..1e12).contains(&viewer.spacing_per_distance)
        };
        Demand { viewers: cameras.chain(foci).filter(usable).collect(), scale }
    }
}
