//! Turns cameras and focus points into a [`Demand`].

use std::f64::consts::SQRT_2;

use bevy::{camera::visibility::RenderLayers, ecs::system::SystemParam, math::FloatOrd, prelude::*};

use crate::{
    settings::within,
    terrain::{
        components::{Terrain, TerrainDetail, TerrainFocus, TerrainViewer},
        field::Field,
        lod::{Demand, DetailRule, Viewer},
        space::{Grid, Placement},
    },
};

/// Each costs every vertex a distance, and the budget has long run out at this many.
const MAX_FOCI: usize = 64;
/// Lower than any ground.
const NO_WATER: f32 = -1e30;
/// With even triangles, those at the rim of a hole are still cut down to this many pixels.
const RIM_PIXELS: f32 = 3.0;
/// With detail by error, ground is shaded as sharply as with even triangles of this many pixels,
/// unless its own are smaller, or more than [`MAX_SHADING_GAIN`] times larger.
const SHADING_PIXELS: f32 = 10.0;
const MAX_SHADING_GAIN: f32 = 2.5;
/// See [`DetailRule::patience`].
const PATIENCE: f32 = 2.3;
/// A heightmap's vertex knows the errors of all finer ones around it. A generated or resampled one
/// knows only its own, so that counts this many times. Patches are chosen by their finest vertices,
/// and need no margin.
const GENERATED_MARGIN: f32 = 1.75;

fn triangle_pixels(detail: &TerrainDetail) -> f32 {
    within(detail.triangle_pixels, 1.0..=4096.0)
}

/// The spacing that is wanted of a streamed map's samples, over that of the triangles on smooth ground.
pub(in crate::terrain) fn data_spacing(detail: &TerrainDetail) -> f64 {
    let by_triangles = triangle_pixels(detail) / 2.0;
    let pixels =
        detail.error_pixels.map_or(by_triangles, |error| within(2.5 * error, 1.0..=f32::MAX).min(by_triangles));
    f64::from(pixels / triangle_pixels(detail)) / SQRT_2
}

/// Without a `placement`, the terrain is taken to be unscaled.
pub(super) fn detail_rule(detail: &TerrainDetail, grid: &Grid, placement: Option<&Placement>) -> DetailRule {
    let triangle_pixels = triangle_pixels(detail);
    let spacing_pixels = SQRT_2 as f32 * triangle_pixels;
    let Some(error_pixels) = detail.error_pixels else {
        return DetailRule { tolerance: RIM_PIXELS / spacing_pixels, ..DetailRule::EVEN };
    };
    let roughness_scale = placement
        .map(Placement::scale)
        .map_or(1.0, |scale| scale.y * grid.cell_size.max_element() / scale.xz().max_element());
    DetailRule {
        roughness_scale: within(roughness_scale as f32, 0.0..=1e18),
        tolerance: within(error_pixels, 0.1..=4096.0) / spacing_pixels,
        patience: PATIENCE,
        shading: (SHADING_PIXELS / triangle_pixels).clamp(1.0 / MAX_SHADING_GAIN, 1.0),
    }
}

#[derive(SystemParam)]
pub(crate) struct Viewers<'w, 's> {
    cameras: Query<
        'w,
        's,
        (
            Entity,
            &'static Camera,
            &'static GlobalTransform,
            Option<&'static TerrainViewer>,
            Option<&'static RenderLayers>,
        ),
        With<Camera3d>,
    >,
    foci: Query<'w, 's, (&'static TerrainFocus, &'static GlobalTransform)>,
}

impl Viewers<'_, '_> {
    /// The cameras that count for a terrain on `layers`, with their weights.
    fn counted(&self, layers: Option<&RenderLayers>) -> impl Iterator<Item = (Entity, &Camera, &GlobalTransform, f32)> {
        self.cameras.iter().filter_map(move |(entity, camera, transform, viewer, sees)| {
            let weight = viewer.map_or(1.0, |viewer| within(viewer.weight, 0.0..=1e3));
            let sees_terrain = sees.unwrap_or_default().intersects(layers.unwrap_or_default());
            (camera.is_active && sees_terrain && weight > 0.0).then_some((entity, camera, transform, weight))
        })
    }

    /// The counted cameras, and where they are in the world.
    pub fn eyes(&self, layers: Option<&RenderLayers>) -> impl Iterator<Item = (Entity, Vec3)> {
        self.counted(layers).map(|(entity, _, transform, _)| (entity, transform.translation()))
    }

    /// Where the counted cameras and the focus points are, in the world.
    pub fn positions(&self, layers: Option<&RenderLayers>) -> impl Iterator<Item = Vec3> {
        let foci = self.foci.iter().map(|(_, transform)| transform.translation());
        self.eyes(layers).map(|(_, eye)| eye).chain(foci)
    }

    pub(in crate::terrain) fn demand(
        &self,
        terrain: &Terrain,
        detail: &TerrainDetail,
        layers: Option<&RenderLayers>,
        shown: &Field,
        placement: &Placement,
    ) -> Demand {
        let scale = placement.scale();
        let cell = scale.x.max(scale.z);
        let cameras = self.counted(layers).filter_map(|(_, camera, transform, weight)| {
            let viewport = camera.physical_viewport_size()?.as_dvec2();
            let projection = camera.clip_from_view();
            // World units for each pixel: at unit distance in perspective, everywhere otherwise.
            let pixel = 2.0 / (f64::from(projection.y_axis.y.abs()) * viewport.y);
            // Real spacings run from half the demand to all of it; √2 centres them on the setting.
            let spacing = SQRT_2 * f64::from(triangle_pixels(detail) / weight) * pixel / cell;
            let eye = placement.to_sample(transform.translation());
            Some(if projection.w_axis.w == 0.0 {
                Viewer::at(eye, spacing)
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
        let foci = self.foci.iter().map(|(focus, transform)| {
            Viewer::at(placement.to_sample(transform.translation()), 1.0 / f64::from(focus.radius))
        });
        let usable = |viewer: &Viewer| {
            viewer.eye.length() < 1e12
                && viewer.axis.is_finite()
                && viewer.nearest_spacing < 1e12
                && (0.0..1e12).contains(&viewer.spacing_per_distance)
        };
        let cameras: Vec<_> = cameras.filter(usable).collect();
        let mut foci: Vec<_> = foci.filter(usable).collect();
        if foci.len() > MAX_FOCI {
            foci.sort_by_cached_key(|focus| {
                cameras.iter().map(|camera| FloatOrd(((focus.eye - camera.eye) * scale).length() as f32)).min()
            });
            foci.truncate(MAX_FOCI);
        }
        let mut rule = detail_rule(detail, &shown.grid, Some(placement));
        if !shown.source.knows_its_errors() {
            rule.roughness_scale *= GENERATED_MARGIN;
            rule.patience *= GENERATED_MARGIN;
        }
        let water_level = terrain.water_level.map_or(NO_WATER, |level| within(level, -1e9..=1e9));
        Demand { cameras, foci, rule, scale, water_level }
    }
}
