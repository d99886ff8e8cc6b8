//! What the render world is told in each frame. It holds no instance, so its cost does not follow their number.

use std::{f64::consts::TAU, sync::Arc};

use bevy::{
    camera::visibility::RenderLayers,
    ecs::entity::EntityHashMap,
    math::{Affine3A, DAffine2, DAffine3, DVec2, DVec3, FloatOrd},
    prelude::*,
    render::render_resource::ShaderType,
};

use super::batches::{Batches, KindBatches};
use crate::{
    gpu::mail::Outbox,
    scatter::{
        settings::{Grass, GrassBender, Scatter, ScatterState, Wind},
        stream::{Growth, Region, Tile},
    },
    settings::within,
    terrain::{Lands, TerrainAtlas, Viewers, lift},
};

pub(super) const MAX_BENDERS: usize = 16;
/// The gusts repeat after this many of the terrain's units, and all swaying after this many seconds.
const GUST_PERIOD: f64 = 256.0;
const SWAY_PERIOD: f64 = 64.0;

/// One terrain's.
pub(super) struct Plan {
    pub atlas: AssetId<Image>,
    pub layers: RenderLayers,
    /// The cameras that count for the terrain.
    pub eyes: Vec<(Entity, Vec3)>,
    pub kinds: Vec<KindPlan>,
    pub grass: Option<GrassPlan>,
    pub now: Moment,
    before: Moment,
    sample_from_map: DAffine2,
}

pub(super) struct KindPlan {
    pub batches: Arc<KindBatches>,
    pub regions: Arc<[Arc<Region>]>,
    pub sway: f32,
}

pub(super) struct GrassPlan {
    pub settings: Grass,
    pub levels: [(Entity, AssetId<Mesh>); 2],
    pub tiles: Arc<[Arc<Tile>]>,
    pub tile_side: f64,
    /// In map space: where each is, where it was a frame ago, and its radius.
    pub benders: Vec<([DVec3; 2], f32)>,
}

/// What changes from frame to frame, which motion vectors need twice.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub world_from_map: DAffine3,
    /// The wind's, along the terrain's x and z.
    velocity: Vec2,
    gusts: f32,
    /// How far the gusts have blown, and for how long.
    drift: DVec2,
    seconds: f64,
}

#[derive(Component, Default)]
pub(super) struct LastFrame {
    moment: Option<Moment>,
    benders: EntityHashMap<DVec3>,
}

// `footing.wgsl` describes these two.

#[derive(ShaderType, Clone, Copy)]
pub(super) struct Footing {
    world_from_local: Mat4,
    previous_world_from_local: Mat4,
    local_from_world: Mat4,
    air: Air,
    previous_air: Air,
    first_sample: IVec2,
    sample_offset: Vec2,
    samples_per_unit: Vec2,
    x_sign: f32,
}

#[derive(ShaderType, Clone, Copy)]
struct Air {
    velocity: Vec2,
    gust_origin: Vec2,
    gusts: f32,
    phase: f32,
}

impl Moment {
    /// Local space is map space less a `corner`, near which f32 is precise.
    pub fn world_from_local(&self, corner: DVec2) -> Affine3A {
        (self.world_from_map * DAffine3::from_translation(lift(corner, 0.0))).as_affine3a()
    }

    fn air(&self, corner: DVec2) -> Air {
        Air {
            velocity: self.velocity,
            gust_origin: (corner - self.drift).rem_euclid(DVec2::splat(GUST_PERIOD)).as_vec2(),
            gusts: self.gusts,
            phase: (TAU * (self.seconds / SWAY_PERIOD).fract()) as f32,
        }
    }
}

impl Plan {
    pub fn footing(&self, corner: DVec2) -> Footing {
        let world_from_local = self.now.world_from_local(corner);
        let sample = self.sample_from_map.transform_point2(corner);
        let scale = self.sample_from_map.matrix2;
        Footing {
            world_from_local: world_from_local.into(),
            previous_world_from_local: self.before.world_from_local(corner).into(),
            local_from_world: world_from_local.inverse().into(),
            air: self.now.air(corner),
            previous_air: self.before.air(corner),
            first_sample: sample.floor().as_ivec2(),
            sample_offset: sample.fract_gl().as_vec2(),
            samples_per_unit: vec2(scale.x_axis.x as f32, scale.y_axis.y as f32),
            x_sign: world_from_local.matrix3.determinant().signum(),
        }
    }

    /// A corner for all that is near a point of the world. It stays put as that moves a little.
    pub fn corner_near(&self, point: Vec3) -> DVec2 {
        let place = self.now.world_from_map.inverse().transform_point3(point.as_dvec3()).xz();
        (place / GUST_PERIOD).round() * GUST_PERIOD
    }
}

pub(super) fn send_plans(
    mut terrains: Query<(
        Entity,
        (&Scatter, &Growth, &Batches, &TerrainAtlas),
        (&GlobalTransform, &InheritedVisibility, Option<&RenderLayers>),
        &mut LastFrame,
    )>,
    benders: Query<(Entity, &GrassBender, &GlobalTransform)>,
    (lands, viewers): (Lands, Viewers),
    (wind, time, state): (Res<Wind>, Res<Time>, Res<State<ScatterState>>),
    mut outbox: ResMut<Outbox<Plan>>,
) {
    // In a frame that is not drawn, nothing takes the last ones away.
    outbox.0.clear();
    let seconds = if *state.get() == ScatterState::Running { time.delta_secs_f64() } else { 0.0 };
    for (terrain, (scatter, growth, batches, atlas), (transform, visible, layers), mut last) in &mut terrains {
        let Some((habitat, world_from_map)) = growth.habitat.as_ref().zip(lands.world_from_map(terrain, transform))
        else {
            continue;
        };
        let map_from_world = world_from_map.inverse();
        let in_world = wind.velocity.map(|speed| within(speed, -100.0..=100.0));
        let heading = map_from_world.transform_vector3(lift(in_world.as_dvec2(), 0.0)).xz().normalize_or_zero();
        let velocity = heading * f64::from(in_world.length());
        let (drift, blown_for) = last.moment.map_or((DVec2::ZERO, 0.0), |last| (last.drift, last.seconds));
        let now = Moment {
            world_from_map,
            velocity: velocity.as_vec2(),
            gusts: within(wind.gusts, 0.0..=1.0),
            drift: drift + velocity * seconds,
            seconds: blown_for + seconds,
        };
        let before = last.moment.replace(now).unwrap_or(now);
        if !visible.get() {
            continue;
        }

        let eyes: Vec<_> = viewers.eyes(layers).filter(|(_, eye)| eye.is_finite()).collect();
        let kinds = scatter.used().iter().zip(&growth.stands).filter_map(|(kind, stand)| {
            let batches = batches.kinds.iter().find(|batches| batches.key == stand.key)?.clone();
            Some(KindPlan { batches, regions: stand.regions.clone(), sway: within(kind.sway, 0.0..=10.0) })
        });
        let grass = scatter.grass.as_ref().zip(growth.meadow.as_ref()).zip(batches.grass.as_ref());
        let grass = grass.map(|((settings, meadow), batches)| GrassPlan {
            settings: settings.clone(),
            levels: batches.levels.each_ref().map(|(entity, mesh)| (*entity, mesh.id())),
            tiles: meadow.tiles.clone(),
            tile_side: meadow.side(),
            benders: nearest_benders(&benders, &eyes, &map_from_world, &mut last.benders),
        });
        outbox.0.push(Plan {
            atlas: atlas.image().id(),
            layers: layers.cloned().unwrap_or_default(),
            kinds: kinds.collect(),
            eyes,
            grass,
            now,
            before,
            sample_from_map: habitat.land.sample_from_map(),
        });
    }
}

fn nearest_benders(
    benders: &Query<(Entity, &GrassBender, &GlobalTransform)>,
    eyes: &[(Entity, Vec3)],
    map_from_world: &DAffine3,
    last_places: &mut EntityHashMap<DVec3>,
) -> Vec<([DVec3; 2], f32)> {
    let mut nearest: Vec<_> = benders.iter().filter(|(.., place)| place.translation().is_finite()).collect();
    nearest.sort_by_cached_key(|(.., place)| {
        eyes.iter().map(|(_, eye)| FloatOrd(eye.distance(place.translation()))).min()
    });
    let before = std::mem::take(last_places);
    let units = map_from_world.matrix3.x_axis.length() as f32;
    let benders = nearest.into_iter().take(MAX_BENDERS).map(|(entity, bender, place)| {
        let place = map_from_world.transform_point3(place.translation().as_dvec3());
        last_places.insert(entity, place);
        ([place, before.get(&entity).copied().unwrap_or(place)], units * within(bender.radius, 1e-6..=1e6))
    });
    benders.collect()
}
