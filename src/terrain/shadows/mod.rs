//! Keeps a map of each terrain's own shadows, for the sun as it stands.

mod map;
mod sweep;

use std::sync::Arc;

use bevy::{
    math::{DAffine3, DMat4, DVec2, DVec3},
    prelude::*,
    render::render_resource::ShaderType,
    shader::load_shader_library,
    tasks::{Task, futures::check_ready},
};

use super::{
    atlas::Streamer,
    components::{Terrain, TerrainExtent, TerrainShadows, TerrainStatus},
    field::{Dirty, Ground},
    schedule::{TerrainStage, TerrainSystems},
    space::{Grid, Lattice, Placement, lift},
};
use crate::{background, gpu::losses::DeviceLosses, settings::within};
use map::Skyline;

/// In radians: the sun must move this far for a new map.
const LEAST_TURN: f64 = 3e-4;

/// A finished map.
#[derive(Clone)]
pub(super) struct ShadowMap {
    pub image: Handle<Image>,
    pub grid: Grid,
    /// The samples at its texels' middles.
    pub lattice: Lattice,
    /// The height that it calls 0, and the one that it counts in.
    pub frame: Vec2,
}

impl ShadowMap {
    /// A scale and an offset, for sample space less `anchor`.
    pub fn uv_from_sample(&self, anchor: IVec2) -> (DVec2, DVec2) {
        let Lattice { level, points } = self.lattice;
        let texels = (points.size() + 1).as_dvec2();
        let spacing = f64::from(1 << level);
        (1.0 / (spacing * texels), (anchor.as_dvec2() / spacing - points.min.as_dvec2() + 0.5) / texels)
    }
}

/// What a material of something on the terrain needs beside the map. `shade.wgsl` describes the fields.
#[derive(ShaderType, Clone, Copy, Default, PartialEq)]
pub(crate) struct FarShade {
    map_from_world: Mat4,
    to_sun: Vec3,
    sky_occlusion: f32,
    up: Vec3,
}

/// What a map is made for.
#[derive(Clone, Copy)]
struct Order {
    grid: Grid,
    lattice: Lattice,
    revision: u64,
    /// In sample space.
    to_sun: DVec3,
    device_losses: u32,
}

#[derive(Component, Default)]
pub(crate) struct FarShadows {
    pub(super) map: Option<ShadowMap>,
    /// In the world. Zero if there is no sun.
    pub to_sun: Vec3,
    /// The last that was begun.
    order: Option<Order>,
    skyline: Option<Arc<Skyline>>,
    task: Option<Task<(Arc<Skyline>, Image, Vec2)>>,
}

pub(super) struct ShadowPlugin;

impl Plugin for ShadowPlugin {
    fn build(&self, app: &mut App) {
        load_shader_library!(app, "shade.wgsl");
        let release = |removed: On<Remove, Terrain>, mut terrains: Query<&mut FarShadows>| {
            terrains.get_mut(removed.entity).into_iter().for_each(|mut shadows| *shadows = default());
        };
        app.register_required_components::<Terrain, FarShadows>().add_observer(release).add_systems(
            PostUpdate,
            follow_the_sun
                .run_if(resource_exists::<DeviceLosses>.and_then(any_with_component::<Terrain>))
                .after(TerrainStage::Mesh)
                .before(TerrainStage::Material)
                .in_set(TerrainSystems),
        );
    }
}

/// The whole of a bounded terrain, or a square around the sample `anchor` that moves in large steps.
fn lattice_for(terrain: &Terrain, grid: &Grid, anchor: IVec2, resolution: u32) -> Lattice {
    let resolution = resolution.clamp(16, 4096);
    let level_for = |cells: f64| (cells / f64::from(resolution)).log2().ceil().clamp(0.0, 20.0) as u32;
    match terrain.extent {
        TerrainExtent::Endless { view_distance } if grid.cells.is_none() => {
            let level = level_for(2.0 * f64::from(view_distance) / grid.cell_size.x).min(16);
            let half = resolution as i32 / 2;
            let middle = (anchor >> level).div_euclid(IVec2::splat(half / 8)) * (half / 8);
            Lattice::new(level, IRect { min: middle - half, max: middle + half })
        }
        _ => Lattice::around(level_for(grid.bounds().size().max_element().into()), grid.bounds()),
    }
}

impl FarShadows {
    pub fn shade(&self, settings: &TerrainShadows, placement: &Placement) -> Option<(FarShade, Handle<Image>)> {
        let map = self.map.as_ref()?;
        let (scale, offset) = map.uv_from_sample(IVec2::ZERO);
        let [zero, unit] = map.frame.as_dvec2().to_array();
        let map_from_sample =
            DAffine3::from_translation(lift(offset, -zero / unit)) * DAffine3::from_scale(lift(scale, 1.0 / unit));
        let shade = FarShade {
            map_from_world: DMat4::from(map_from_sample * placement.sample_from_world).as_mat4(),
            to_sun: self.to_sun,
            sky_occlusion: within(settings.sky_occlusion, 0.0..=1.0),
            up: placement.normal(DVec2::ZERO),
        };
        Some((shade, map.image.clone()))
    }

    fn begin(&mut self, order: Order, ground: &Ground) {
        let Some(field) = ground.field().cloned() else { return };
        let last = self.order.replace(order).filter(|last| (last.grid, last.lattice) == (order.grid, order.lattice));
        let old = self.skyline.take().zip(last).map(|(skyline, last)| {
            let mut dirty = Dirty::default();
            dirty.extend(ground.changes_since(last.revision).filter(|change| change.channels.heights));
            (skyline, dirty)
        });
        self.task = Some(background::spawn(async move {
            let skyline = match old {
                Some((skyline, dirty)) if dirty.is_empty() => skyline,
                old => Arc::new(Skyline::new(&field, order.lattice, old).await),
            };
            let (image, frame) = skyline.shadow_map(order.to_sun).await;
            (skyline, image, frame)
        }));
    }

    fn serves(&self, wanted: &Order, ground: &Ground) -> bool {
        self.order.is_some_and(|last| {
            (last.grid, last.lattice, last.device_losses) == (wanted.grid, wanted.lattice, wanted.device_losses)
                && last.to_sun.distance(wanted.to_sun) <= LEAST_TURN * wanted.to_sun.length()
                && ground.changes_since(last.revision).all(|change| !change.channels.heights)
        })
    }
}

fn follow_the_sun(
    mut terrains: Query<(
        (&Terrain, Option<&TerrainShadows>, &GlobalTransform),
        (&Ground, &Streamer),
        (&mut FarShadows, &mut TerrainStatus),
    )>,
    lights: Query<(&DirectionalLight, &GlobalTransform, &InheritedVisibility)>,
    mut images: ResMut<Assets<Image>>,
    losses: Res<DeviceLosses>,
) {
    let lit = lights.iter().filter(|(.., visible)| visible.get());
    let sun = lit.max_by(|a, b| a.0.illuminance.total_cmp(&b.0.illuminance));
    let to_sun = sun.map_or(Vec3::ZERO, |(_, place, _)| place.affine().matrix3.z_axis.normalize_or_zero().into());
    for ((terrain, settings, transform), (ground, streamer), (mut shadows, mut status)) in &mut terrains {
        if settings.is_none() && shadows.order.is_some() {
            *shadows = default();
        }
        shadows.to_sun = to_sun;
        if let Some(((skyline, image, frame), order)) = shadows.task.as_mut().and_then(check_ready).zip(shadows.order) {
            shadows.map = Some(ShadowMap { image: images.add(image), grid: order.grid, lattice: order.lattice, frame });
            shadows.skyline = Some(skyline);
            shadows.task = None;
        }
        if let Some(((settings, drawing), (field, placement))) =
            settings.zip(streamer.drawing()).zip(ground.placed(terrain, transform))
        {
            let wanted = Order {
                grid: field.grid,
                lattice: lattice_for(terrain, &field.grid, drawing.anchor, settings.resolution),
                revision: ground.revision(),
                to_sun: placement.sample_from_world.transform_vector3(to_sun.normalize_or(Vec3::Y).as_dvec3()),
                device_losses: losses.count(),
            };
            if shadows.task.is_none() && !shadows.serves(&wanted, ground) {
                shadows.begin(wanted, ground);
            }
        }
        if status.shadows_pending != shadows.task.is_some() {
            status.shadows_pending = shadows.task.is_some();
        }
    }
}
