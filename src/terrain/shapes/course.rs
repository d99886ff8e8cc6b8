//! A smooth line through some points.

use std::sync::Arc;

use bevy::{math::cubic_splines::CubicSegment, prelude::*};

use super::require;

/// In local units: about how far apart its stations are, and how long it may be.
const STEP: f32 = 2.0;
const MAX_LENGTH: f32 = 200_000.0;
/// Heights are averaged over this many stations to each side.
const EASING_STATIONS: usize = 5;

/// The middle line of a [`Road`](super::Road) or a river, as it was built. The plugin adds it.
///
/// It is in its entity's local space, and distances along it are measured level.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::Course;
/// # #[derive(Component)] struct Cart;
/// fn drive(road: Single<(&Course, &GlobalTransform)>, mut cart: Single<&mut Transform, With<Cart>>, time: Res<Time>) {
///     let (course, place) = *road;
///     let point = course.at(5.0 * time.elapsed_secs() % course.length());
///     let on_road = Transform::from_translation(point.position).looking_to(point.direction, Vec3::Y);
///     **cart = place.mul_transform(on_road).compute_transform();
/// }
/// ```
#[derive(Component, Clone, Debug)]
pub struct Course {
    /// At least two. It is straight between them.
    pub(crate) stations: Arc<[Vec3]>,
    pub(crate) distances: Arc<[f32]>,
    /// The station of each of the points that it was made from.
    pub(super) joints: Arc<[usize]>,
}

/// A place on a [`Course`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn drive(road: Single<&Course>, time: Res<Time>) -> Transform {
///     let point: CoursePoint = road.at(10.0 * time.elapsed_secs());
///     Transform::from_translation(point.position).looking_to(point.direction, Vec3::Y)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CoursePoint {
    /// On the road's surface, or the river's.
    pub position: Vec3,
    /// Toward the end, with the slope.
    pub direction: Dir3,
    /// From the start.
    pub distance: f32,
}

impl Course {
    /// `limit` corrects the stations' heights. It is called again once the kinks that it made are eased.
    pub(crate) fn through(points: &[Vec3], limit: impl Fn(&mut [Vec3])) -> Result<Self, &'static str> {
        require(
            points.iter().all(|point| point.is_finite() && point.abs().max_element() <= 1e6),
            "its `points` must be finite, within ±1e6",
        )?;
        let mut points = points.to_vec();
        points.dedup_by(|next, last| next.xz().distance(last.xz()) < 0.25);
        require(points.len() >= 2, "it needs two `points` that lie apart")?;
        let chords: Vec<_> = points.windows(2).map(|pair| pair[1] - pair[0]).collect();
        require(
            chords.iter().map(|chord| chord.xz().length()).sum::<f32>() <= MAX_LENGTH,
            "it may be at most 200,000 units long",
        )?;

        // Each span depends only on the points at its ends and the next beyond them, so a change stays local.
        let tangent =
            |index: usize| tangent_between(chords[index.saturating_sub(1)], chords[index.min(chords.len() - 1)]);
        let mut stations = vec![points[0]];
        let mut joints = vec![0];
        for (index, chord) in chords.iter().enumerate() {
            let (start, end, length) = (points[index], points[index + 1], chord.xz().length());
            let handles = [tangent(index), tangent(index + 1)].map(|tangent| tangent * length / 3.0);
            let span = CubicSegment::new_bezier([Vec3::ZERO, handles[0], *chord - handles[1], *chord]);
            let steps = (length / STEP).ceil().max(2.0) as usize;
            stations.extend((1..steps).map(|step| start + span.position(step as f32 / steps as f32)).chain([end]));
            joints.push(stations.len() - 1);
        }
        limit(&mut stations);
        ease(&mut stations);
        limit(&mut stations);

        let mut distances = vec![0.0];
        distances.extend(stations.windows(2).scan(0.0_f64, |sum, pair| {
            *sum += f64::from(pair[0].xz().distance(pair[1].xz()));
            Some(*sum as f32)
        }));
        Ok(Self { stations: stations.into(), distances: distances.into(), joints: joints.into() })
    }

    /// From its start to its end.
    pub fn length(&self) -> f32 {
        self.distances[self.distances.len() - 1]
    }

    /// The place at a distance from its start. Beyond an end, that end.
    pub fn at(&self, distance: f32) -> CoursePoint {
        let segment =
            self.distances.partition_point(|&reached| reached <= distance).clamp(1, self.stations.len() - 1) - 1;
        let part = (distance - self.distances[segment]) / (self.distances[segment + 1] - self.distances[segment]);
        self.on_segment(segment, if part.is_nan() { 0.0 } else { part.clamp(0.0, 1.0) })
    }

    /// Its nearest place to a local x and z.
    pub fn nearest(&self, point: Vec2) -> CoursePoint {
        let segments = (0..self.stations.len() - 1).map(|segment| (segment, self.project(segment, point)));
        let (segment, (part, _)) = segments.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).unwrap_or_default();
        self.on_segment(segment, part)
    }

    /// How far along a segment its nearest place to `point` lies, from 0 to 1, and how far away that is.
    #[inline]
    pub(super) fn project(&self, segment: usize, point: Vec2) -> (f32, f32) {
        let start = self.stations[segment].xz();
        let step = self.stations[segment + 1].xz() - start;
        let part = ((point - start).dot(step) / step.length_squared().max(1e-12)).clamp(0.0, 1.0);
        (part, (point - start - part * step).length())
    }

    pub(super) fn on_segment(&self, segment: usize, part: f32) -> CoursePoint {
        let last = self.stations.len() - 1;
        let heading = |index: usize| self.stations[(index + 1).min(last)] - self.stations[index.saturating_sub(1)];
        CoursePoint {
            position: self.stations[segment].lerp(self.stations[segment + 1], part),
            direction: Dir3::new(heading(segment).lerp(heading(segment + 1), part)).unwrap_or(Dir3::NEG_Z),
            distance: self.distances[segment].lerp(self.distances[segment + 1], part),
        }
    }
}

/// At a point between two chords: a level unit direction, and the grade as its y.
fn tangent_between(before: Vec3, after: Vec3) -> Vec3 {
    let heading = (before.xz().normalize() + after.xz().normalize()).normalize_or(before.xz().normalize().perp());
    // The harmonic mean never overshoots the points' heights (Fritsch and Butland, 1984).
    let [first, second] = [before, after].map(|chord| chord.y / chord.xz().length());
    let grade = if first * second > 0.0 { 2.0 * first * second / (first + second) } else { 0.0 };
    vec3(heading.x, grade, heading.y)
}

/// Rounds changes of grade off. It averages each station's distance from the line between two others,
/// so that an even grade stays even however they are spaced.
fn ease(stations: &mut [Vec3]) {
    let before = stations.to_vec();
    for (index, station) in stations.iter_mut().enumerate() {
        let reach = EASING_STATIONS.min(index).min(before.len() - 1 - index);
        let mut lengths = Vec2::ZERO;
        let mut rise = 0.0;
        for offset in 1..=reach {
            let length_from = |first: usize| before[first].xz().distance(before[first + 1].xz());
            lengths += vec2(length_from(index - offset), length_from(index + offset - 1));
            let on_line =
                before[index - offset].y.lerp(before[index + offset].y, lengths.x / lengths.element_sum().max(1e-6));
            rise += 2.0 * (on_line - station.y);
        }
        station.y += rise / (2 * reach + 1) as f32;
    }
}
