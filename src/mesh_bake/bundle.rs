//! Casts the rays of neighbouring texels together. They meet the same few triangles, so the tree is walked once for all.

use bevy::prelude::*;

use super::tracer::{Facet, Hit, OVERLAP, Segment, Sides, Tracer};

/// A bundle that comes near more triangles than this for each ray is cast ray by ray.
const MOST_FACETS_FOR_A_RAY: usize = 3;

/// Buffers, which one thread uses again and again.
#[derive(Default)]
pub(super) struct Bundle {
    pub rays: Vec<Segment>,
    /// For each ray, the first triangle that faces it.
    pub hits: Vec<Option<Hit>>,
    stack: Vec<u32>,
    near: Vec<usize>,
    /// For each of those, the rectangle that it covers when seen along the rays.
    shadows: Vec<Vec4>,
}

impl Bundle {
    pub fn cast(&mut self, tracer: &Tracer) {
        let Self { rays, hits, stack, near, shadows } = self;
        hits.clear();
        let Some(middle) = rays.get(rays.len() / 2) else { return };
        let (mut starts, mut ends) = ([Vec3A::MAX, Vec3A::MIN], [Vec3A::MAX, Vec3A::MIN]);
        for ray in rays.iter() {
            let end = ray.end();
            starts = [starts[0].min(ray.origin), starts[1].max(ray.origin)];
            ends = [ends[0].min(end), ends[1].max(end)];
        }
        if !tracer.find_near(starts, ends, MOST_FACETS_FOR_A_RAY * rays.len(), stack, near) {
            hits.extend(rays.iter().map(|ray| tracer.cast(ray, Sides::Front)));
            return;
        }

        let (across, up) = middle.direction.any_orthonormal_pair();
        let to_plane = Mat3A::from_cols(across, up, Vec3A::ZERO).transpose();
        // A rectangle is its least corner and its greatest negated, so `min` joins two.
        let dot = |point: Vec3A| (to_plane * (point - middle.origin)).xyxy() * vec4(1.0, 1.0, -1.0, -1.0);
        shadows.clear();
        shadows.extend(near.iter().map(|&facet| {
            let Facet { corner, edges } = tracer.facets[facet];
            dot(corner).min(dot(corner + edges[0])).min(dot(corner + edges[1])) - OVERLAP
        }));
        for group in rays.chunks(4) {
            let lanes = [0, 1, 2, 3].map(|lane| &group[lane.min(group.len() - 1)]);
            let mut shadow = Vec4::MAX;
            for ray in lanes {
                shadow = shadow.min(dot(ray.origin)).min(dot(ray.end()));
            }
            let limits = -shadow.zwxy();
            let mut four = FourRays::new(lanes);
            for (place, other) in shadows.iter().enumerate() {
                if other.cmple(limits).all() {
                    four.cross(&tracer.facets[near[place]], place);
                }
            }
            hits.extend((0..group.len()).map(|lane| four.hit(lane, near)));
        }
    }
}

/// Four vectors, one in each lane.
#[derive(Clone, Copy)]
struct Wide {
    x: Vec4,
    y: Vec4,
    z: Vec4,
}

impl Wide {
    #[inline(always)]
    fn new(a: Vec3A, b: Vec3A, c: Vec3A, d: Vec3A) -> Self {
        Self { x: vec4(a.x, b.x, c.x, d.x), y: vec4(a.y, b.y, c.y, d.y), z: vec4(a.z, b.z, c.z, d.z) }
    }

    #[inline(always)]
    fn splat(vector: Vec3A) -> Self {
        Self { x: vector.xxxx(), y: vector.yyyy(), z: vector.zzzz() }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }

    #[inline(always)]
    fn dot(self, other: Self) -> Vec4 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

struct FourRays {
    origin: Wide,
    direction: Wide,
    /// Of the nearest hits so far. The place is among the near facets, or negative.
    distance: Vec4,
    second: Vec4,
    third: Vec4,
    place: Vec4,
}

impl FourRays {
    #[inline(always)]
    fn new([a, b, c, d]: [&Segment; 4]) -> Self {
        Self {
            origin: Wide::new(a.origin, b.origin, c.origin, d.origin),
            direction: Wide::new(a.direction, b.direction, c.direction, d.direction),
            distance: vec4(a.length, b.length, c.length, d.length),
            second: Vec4::ZERO,
            third: Vec4::ZERO,
            place: Vec4::NEG_ONE,
        }
    }

    /// As [`Facet::cross`] does, for the front alone.
    #[inline(always)]
    fn cross(&mut self, facet: &Facet, place: usize) {
        let (first_edge, second_edge) = (Wide::splat(facet.edges[0]), Wide::splat(facet.edges[1]));
        let across = self.direction.cross(second_edge);
        let facing = first_edge.dot(across);
        let (offset, scale) = (self.origin.minus(Wide::splat(facet.corner)), facing.recip());
        let up = offset.cross(first_edge);
        let (second, third, distance) =
            (offset.dot(across) * scale, self.direction.dot(up) * scale, second_edge.dot(up) * scale);
        let is_inside = (1.0 - second - third).min(second).min(third).cmpge(Vec4::splat(-OVERLAP));
        let is_nearer =
            is_inside & facing.cmpgt(Vec4::ZERO) & distance.cmpge(Vec4::ZERO) & distance.cmplt(self.distance);
        self.distance = Vec4::select(is_nearer, distance, self.distance);
        self.second = Vec4::select(is_nearer, second, self.second);
        self.third = Vec4::select(is_nearer, third, self.third);
        self.place = Vec4::select(is_nearer, Vec4::splat(place as f32), self.place);
    }

    #[inline(always)]
    fn hit(&self, lane: usize, near: &[usize]) -> Option<Hit> {
        let (place, second, third) = (self.place[lane], self.second[lane], self.third[lane]);
        let weights = vec3(1.0 - second - third, second, third);
        (place >= 0.0).then(|| Hit {
            triangle: near[place as usize],
            distance: self.distance[lane],
            weights,
            is_front: true,
        })
    }
}
