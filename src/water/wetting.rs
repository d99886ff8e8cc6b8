//! Darkens the ground at the shore, and colours it under the water.
//!
//! The surface alone could hide a deep bed only by hiding all that is in the water too.

use std::sync::Arc;

use bevy::{math::Affine2, prelude::*};

use super::{
    WaterLook,
    basin::{Basin, around, seen_from_above},
    body::Body,
    look::usable_color,
};
use crate::{
    settings::smoothstep,
    terrain::{GroundUse, ModifierArea, ModifierSample, TerrainModifier},
};

/// In world units: how far above the highest wave the ground is wet.
const SPLASH: f32 = 0.3;
const WET_DARKENING: f32 = 0.45;
const SEA_REACH: f32 = 1e9;

/// What water does to the colour of the ground.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Soak {
    color: Vec3,
    clarity: f32,
    wet_height: f32,
}

impl Soak {
    pub fn new(look: &WaterLook) -> Self {
        Self {
            color: usable_color(look.color),
            clarity: look.usable_clarity(),
            wet_height: SPLASH + look.usable_wave_height() / 2.0,
        }
    }

    pub fn numbers(self) -> [f32; 5] {
        [self.color.x, self.color.y, self.color.z, self.clarity, self.wet_height]
    }

    /// `depth` is less than 0 above the water.
    pub fn tint(self, sample: &mut ModifierSample, depth: f32, amount: f32) {
        sample.tint(
            LinearRgba::BLACK,
            amount * WET_DARKENING * smoothstep(-self.wet_height, -0.3 * self.wet_height, depth),
        );
        sample.tint(LinearRgba::from_vec3(self.color), amount * smoothstep(0.0, 2.0 * self.clarity, depth).sqrt());
    }
}

/// That of a sea or a lake.
#[derive(Component, Clone)]
pub(super) struct Wetting {
    soak: Soak,
    basin: Option<Arc<Basin>>,
    world_from_local: Affine2,
    /// The local height of the surface, and the world's units for each local one.
    level: f32,
    height_scale: f32,
}

impl Wetting {
    fn reaches(&self, local: Vec2) -> bool {
        self.basin.as_ref().is_none_or(|basin| basin.holds_or_borders(self.world_from_local.transform_point2(local)))
    }
}

impl TerrainModifier for Wetting {
    fn bounds(&self) -> Rect {
        let everywhere = Rect::from_center_half_size(Vec2::ZERO, Vec2::splat(SEA_REACH));
        self.basin.as_ref().map_or(everywhere, |basin| around(basin.bounds(), self.world_from_local.inverse()))
    }

    fn modify(&self, area: &mut ModifierArea) {
        for sample in area.samples() {
            let depth = (self.level - sample.height) * self.height_scale;
            if depth > -self.soak.wet_height && self.reaches(sample.position()) {
                self.soak.tint(sample, depth, 1.0);
            }
        }
    }

    fn sees_edits(&self) -> bool {
        true
    }

    fn ground_use(&self, point: Vec3) -> GroundUse {
        let depth = (self.level - point.y) * self.height_scale;
        if depth > 0.0 && self.reaches(point.xz()) { GroundUse::Water } else { GroundUse::Open }
    }
}

pub(super) fn wet_the_ground(
    mut commands: Commands,
    bodies: Query<
        (Entity, &Body, &WaterLook, &GlobalTransform, Option<&Wetting>),
        Or<(Changed<Body>, Changed<WaterLook>)>,
    >,
    dried: Query<Entity, (With<Wetting>, Without<Body>)>,
) {
    for (entity, body, look, place, old) in &bodies {
        let (level, basin) = match body {
            &Body::Sea { level } => (level, None),
            Body::Lake(basin) => (basin.level, Some(basin.clone())),
            Body::River(_) => continue,
        };
        let height_scale = place.affine().matrix3.y_axis.y;
        let level = (level - place.translation().y) / height_scale;
        let new =
            Wetting { soak: Soak::new(look), basin, world_from_local: seen_from_above(place), level, height_scale };
        // A new one has all the ground under it baked again.
        let key = |one: &Wetting| (one.soak, one.level, one.height_scale, one.basin.as_ref().map(Arc::as_ptr));
        if old.map(key) != Some(key(&new)) {
            commands.entity(entity).try_insert(new);
        }
    }
    for entity in &dried {
        commands.entity(entity).try_remove::<Wetting>();
    }
}
