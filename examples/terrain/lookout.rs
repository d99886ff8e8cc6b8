//! Finds a first view among a map's mountains.

use std::f32::consts::TAU;

use bevy::{camera_controller::free_camera::FreeCameraState, math::FloatOrd, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{LatLon, TerrainSnapshot},
};

use crate::{
    Arguments,
    common::{Unfinished, fail},
};

/// Heights are looked at on a grid with this many points a side.
const PROBES: u32 = 160;
/// From `--at`, the view is of the highest ground within this many metres.
const NEARBY: f32 = 8000.0;
/// The way from the summit that has the sun to one side, and a little behind.
const SUNNY_SIDE: Vec2 = vec2(-0.7, 0.7);

/// On a camera that waits for the ground.
#[derive(Component, Default)]
#[require(Unfinished)]
pub struct Seeking(());

pub fn plugin(app: &mut App) {
    app.add_systems(Update, seek);
}

fn probes(ground: &TerrainSnapshot, rect: Rect) -> Vec<Vec3> {
    let point =
        |index: u32| rect.min + rect.size() * (uvec2(index % PROBES, index / PROBES).as_vec2() + 0.5) / PROBES as f32;
    (0..PROBES * PROBES).filter_map(|index| Some(ground.ground(point(index))?.position)).collect()
}

fn highest(points: &[Vec3]) -> Option<Vec3> {
    points.iter().copied().max_by_key(|point| FloatOrd(point.y))
}

/// Where the camera stands, and what it looks at.
fn view(ground: &TerrainSnapshot, bounds: Rect, start: Option<Vec2>) -> Option<(Vec3, Vec3)> {
    let around =
        |center: Vec2| probes(ground, Rect::from_center_half_size(center, Vec2::splat(NEARBY)).intersect(bounds));
    let near = around(start.or_else(|| Some(highest(&probes(ground, bounds))?.xz()))?);
    let summit = highest(&near)?;
    let span = bounds.size().max_element().min(4.0 * NEARBY);
    let relief = (summit.y - near.iter().map(|point| point.y).fold(summit.y, f32::min)).max(0.02 * span);
    let target = summit - 0.45 * relief * Vec3::Y;

    if relief > span && start.is_none() {
        warn!("the map is taller than it is wide; if its samples are further apart, give --cell-size");
        return Some((summit + 2.0 * relief * vec3(SUNNY_SIDE.x, 0.0, SUNNY_SIDE.y), target));
    }

    // High enough to see the summit over all that lies between.
    let standing_at = |foot: Vec2| {
        let clearing = |step: u32| {
            let part = step as f32 / 24.0;
            let height = ground.height(foot.lerp(summit.xz(), part))?;
            Some((height - part * summit.y) / (1.0 - part))
        };
        let least = (1..16).filter_map(clearing).fold(ground.height(foot)?, f32::max);
        Some(vec3(foot.x, least + 0.15 * relief, foot.y))
    };
    let eye = match start {
        Some(start) => standing_at(start)?,
        None => {
            let distance = (3.5 * relief).min(0.4 * span);
            let sides = (0..24).map(|side| Vec2::from_angle(TAU * side as f32 / 24.0));
            let eyes = sides.filter_map(|side| Some((standing_at(summit.xz() + distance * side)?, side)));
            eyes.min_by_key(|(eye, side)| FloatOrd(eye.y - relief * side.dot(SUNNY_SIDE)))?.0
        }
    };
    // On the summit itself, look out and not down.
    Some((eye, if eye.xz().distance(target.xz()) < relief { eye + vec3(1.0, -0.2, -1.0) * relief } else { target }))
}

fn seek(
    mut commands: Commands,
    camera: Single<Entity, With<Seeking>>,
    terrain: Single<(Entity, &GlobalTransform), With<Terrain>>,
    (query, arguments): (TerrainQuery, Res<Arguments>),
) {
    let (terrain, place) = *terrain;
    let Some(ground) = query.snapshot(terrain).map(TerrainSnapshot::ignoring_holes) else { return };
    let in_world = |corner: Vec2| place.transform_point(vec3(corner.x, 0.0, corner.y)).xz();
    let bounds =
        ground.bounds().map_or(default(), |local| Rect::from_corners(in_world(local.min), in_world(local.max)));
    let start = arguments.at.map(|[latitude, longitude]| {
        let point = query.places(terrain).and_then(|places| places.world_of(LatLon::new(latitude, longitude)));
        let point = point.unwrap_or_else(|| fail("--at needs a map that is geographic or in Web Mercator"));
        Some(point).filter(|&point| bounds.contains(point)).unwrap_or_else(|| fail("--at is not on the map"))
    });
    let (eye, target) = view(&ground, bounds, start).unwrap_or((bounds.size().max_element() * Vec3::ONE, Vec3::ZERO));
    let view = (arguments.flags.view_from(eye, target), FreeCameraState::default());
    commands.entity(*camera).remove::<(Seeking, Unfinished)>().insert(view);
}
