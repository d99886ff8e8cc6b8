//! Where rays start and end. Lengths are in bake space, so in hundredths of the simple mesh's diagonal.

use bevy::{platform::collections::HashMap, prelude::*};
use rayon::prelude::*;

use super::{
    BakeError, MeshBake,
    detail::Detail,
    faces::{Face, Simple},
    layout::Spot,
    placed::{BakeSpace, blend},
    tracer::{Segment, Sides, Tracer},
};

/// Corners that round to the same multiple of this are one.
const WELD: f32 = 1e-3;
/// Clears a surface that lies in the simple mesh's own.
const SLACK: f32 = 1e-2;
/// No probe goes further.
const SEARCH: f32 = BakeSpace::DIAGONAL / 2.0;
/// A probe goes this far inward through however thin a mesh.
const LEAST_SEARCH: f32 = 5.0;
/// What hovers over the surface by less than this belongs to it.
const HOVER: f32 = 2.0;
/// A ray from further away would have too few digits left at the surface.
const LONGEST: f32 = 10.0 * BakeSpace::DIAGONAL;
/// For peaks between the probes.
const HEADROOM: f32 = 1.5;
/// Over the whole mesh, more or less.
const PROBES: f32 = 20_000.0;

pub(super) struct Cage {
    /// For each face: which way its corners are pushed, and how far.
    faces: Vec<([Vec3A; 3], f32)>,
    /// The most that any is pushed.
    pub height: f32,
    pub depth: f32,
}

/// What the probes of a face found, as distances outward.
#[derive(Clone, Copy)]
struct Survey {
    highest: f32,
    lowest: f32,
    /// Rays from further out would find another part of the model.
    room: f32,
}

impl Survey {
    const NOTHING: Self = Self { highest: f32::MIN, lowest: f32::MAX, room: f32::MAX };

    fn union(self, other: Self) -> Self {
        Self {
            highest: self.highest.max(other.highest),
            lowest: self.lowest.min(other.lowest),
            room: self.room.min(other.room),
        }
    }
}

impl Cage {
    pub fn new(simple: &Simple, detail: &Detail, settings: &MeshBake) -> Result<Self, BakeError> {
        let directions = averaged_normals(&simple.faces);
        let given = |length: Option<f32>| length.map(|length| simple.space.length_in(length).min(LONGEST) + SLACK);
        let (height, depth) = (given(settings.cage), given(settings.depth));
        let surveys = match height.and(depth) {
            Some(_) => vec![Survey::NOTHING; directions.len()],
            None => survey(simple, &directions, detail)?,
        };

        let enough_for = |distance: f32| HEADROOM * distance.max(0.0) + 10.0 * SLACK;
        let whole = surveys.iter().copied().fold(Survey::NOTHING, Survey::union);
        let most = height.unwrap_or(enough_for(whole.highest));
        let of_face = |face: &Survey| height.unwrap_or(most.min(face.room).max(enough_for(face.highest)));
        Ok(Self {
            faces: directions.into_iter().zip(surveys.iter().map(of_face)).collect(),
            height: most,
            depth: depth.unwrap_or(enough_for(-whole.lowest)),
        })
    }

    /// The ray through a `point` of the simple mesh.
    #[inline]
    pub fn ray(&self, spot: &Spot, point: Vec3A) -> Segment {
        let (directions, height) = self.faces[spot.face];
        let outward = blend(directions, spot.weights).normalize_or(Vec3A::Z);
        Segment { origin: point + outward * height, direction: -outward, length: height + self.depth }
    }
}

pub(super) fn no_overlap(simple: &Simple, detail: &Detail) -> BakeError {
    let corners = simple.faces.iter().flat_map(|face| face.corners);
    let own = corners.fold([Vec3A::MAX, Vec3A::MIN], |[min, max], corner| [min.min(corner), max.max(corner)]);
    let [detailed, simple] = [detail.tracer.bounds, own].map(|ends| ends.map(|end| simple.space.point_out(end)));
    BakeError::NoOverlap { detailed, simple }
}

/// Corners in one place get one direction, so that rays leave no gap at a hard edge.
fn averaged_normals(faces: &[Face]) -> Vec<[Vec3A; 3]> {
    let place = |corner: Vec3A| (corner / WELD).round().as_ivec3();
    let mut sums = HashMap::<IVec3, Vec3A>::new();
    for Face { corners, normals, .. } in faces {
        for at in 0..3 {
            let angle = (corners[(at + 1) % 3] - corners[at]).angle_between(corners[(at + 2) % 3] - corners[at]);
            *sums.entry(place(corners[at])).or_default() += normals[at] * angle;
        }
    }
    let direction = |face: &Face, at: usize| {
        // The two sides of a card cancel out.
        let sum = sums[&place(face.corners[at])];
        let averaged =
            sum.try_normalize().filter(|averaged| sum.length() > 1e-3 && averaged.dot(face.normals[at]) > 0.05);
        averaged.unwrap_or(face.normals[at])
    };
    faces.iter().map(|face| [0, 1, 2].map(|at| direction(face, at))).collect()
}

fn survey(simple: &Simple, directions: &[[Vec3A; 3]], detail: &Detail) -> Result<Vec<Survey>, BakeError> {
    let own = Tracer::new(simple.faces.len(), |face| simple.faces[face].corners);
    let ([own_min, own_max], [min, max]) = (own.bounds, detail.tracer.bounds);
    if (min - own_max).max(own_min - max).max_element() > 2.0 * LEAST_SEARCH {
        return Err(no_overlap(simple, detail));
    }

    let area = |&Face { corners: [a, b, c], .. }: &Face| (b - a).cross(c - a).length();
    let whole_area: f32 = simple.faces.iter().map(area).sum();
    let survey_face = |(face, &directions): (&Face, &[Vec3A; 3])| {
        let side = (2.0 * PROBES * area(face) / whole_area).sqrt().ceil().max(1.0) as u32;
        let places = (0..side).flat_map(|row| (0..side - row).map(move |column| uvec2(column, row)));
        let probes = places.map(|place| {
            let place = (place.as_vec2() + 1.0 / 3.0) / side as f32;
            let weights = place.extend(1.0 - place.x - place.y);
            probe(face.point(weights), blend(directions, weights).normalize_or(Vec3A::Z), &own, &detail.tracer)
        });
        probes.fold(Survey::NOTHING, Survey::union)
    };
    Ok(simple.faces.par_iter().zip(directions).map(survey_face).collect())
}

/// Looks for the outermost detailed surface that belongs to a `point` of the simple mesh.
fn probe(point: Vec3A, outward: Vec3A, own: &Tracer, detail: &Tracer) -> Survey {
    /// More than so many surfaces over one point are left unseen.
    const MOST_LAYERS: usize = 16;
    let from_point =
        |after: f32, direction: Vec3A, length| Segment { origin: point + after * direction, direction, length };
    let to_own = |direction: Vec3A| {
        own.cast(&from_point(SLACK, direction, 2.0 * SEARCH), Sides::Both).map_or(f32::MAX, |hit| hit.distance)
    };
    let mut room = (0.5 * to_own(outward)).clamp(HOVER / 4.0, SEARCH);
    let inward = (0.4 * to_own(-outward)).clamp(LEAST_SEARCH, SEARCH);

    let under = detail.cast(&from_point(-SLACK, -outward, inward), Sides::Front);
    let mut found = under.map(|hit| SLACK - hit.distance);
    let mut from = SLACK;
    for _ in 0..MOST_LAYERS {
        let Some(hit) = detail.cast(&from_point(from, outward, room - from), Sides::Both) else { break };
        let height = from + hit.distance;
        if !hit.is_front {
            found = Some(height);
        } else if found.is_some_and(|below| height - below.max(0.0) > HOVER) {
            room = height;
            break;
        }
        from = height + SLACK;
    }
    Survey { room, ..found.map_or(Survey::NOTHING, |height| Survey { highest: height, lowest: height, room }) }
}
