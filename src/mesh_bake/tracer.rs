//! Casts rays at triangles, in bake space.

use bevy::prelude::*;
use obvhs::{
    aabb::Aabb,
    bvh2::Bvh2,
    ploc::{PlocBuilder, PlocSearchDistance, SortPrecision},
    ray::{Ray, RayHit},
};
use rayon::prelude::*;

/// Triangles grow by this part of their size, and boxes by this length, so that no ray slips between neighbours.
pub(super) const OVERLAP: f32 = 1e-4;

pub(super) struct Tracer {
    tree: Bvh2,
    pub facets: Vec<Facet>,
    /// The least and the greatest corner.
    pub bounds: [Vec3A; 2],
}

pub(super) struct Facet {
    pub corner: Vec3A,
    pub edges: [Vec3A; 2],
}

pub(super) struct Segment {
    pub origin: Vec3A,
    /// Of length 1.
    pub direction: Vec3A,
    pub length: f32,
}

impl Segment {
    #[inline]
    pub fn end(&self) -> Vec3A {
        self.origin + self.direction * self.length
    }

    /// `obvhs` has a `glam` of its own, and wants finite rays.
    #[inline]
    fn to_ray(&self) -> Option<Ray> {
        let new = || Ray::new(self.origin.to_array().into(), self.direction.to_array().into(), 0.0, self.length);
        (self.origin + self.direction).is_finite().then(new)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    /// Its place among the triangles that the tracer was made of.
    pub triangle: usize,
    pub distance: f32,
    pub weights: Vec3,
    pub is_front: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sides {
    Front,
    Both,
}

impl Tracer {
    pub fn new(count: usize, corners: impl Fn(usize) -> [Vec3A; 3] + Sync) -> Self {
        let ends = |triangle| {
            let [a, b, c] = corners(triangle);
            [a.min(b).min(c), a.max(b).max(c)]
        };
        let padded = |triangle| {
            let [min, max] = ends(triangle);
            // Boxes that are all alike would be joined one by one, into a chain.
            let unlike = (triangle as u32).wrapping_mul(0x9e37_79b9) as f32 / u32::MAX as f32;
            let pad = OVERLAP + 0.01 * unlike * (max - min);
            Aabb::new((min - pad).to_array().into(), (max + pad).to_array().into())
        };
        let boxes: Vec<_> = (0..count).into_par_iter().map(padded).collect();
        // Rays that start near a surface gain little from a better tree.
        let (search, order) = (PlocSearchDistance::Minimum, (0..count as u32).collect());
        let tree = PlocBuilder::with_capacity(count).build(search, &boxes, order, SortPrecision::U64, 0);
        let facet = |triangle| {
            let [a, b, c] = corners(triangle);
            Facet { corner: a, edges: [b - a, c - a] }
        };
        let union = |a: [Vec3A; 2], b: [Vec3A; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let bounds = (0..count).into_par_iter().map(ends).reduce(|| [Vec3A::MAX, Vec3A::MIN], union);
        Self { tree, facets: (0..count).into_par_iter().map(facet).collect(), bounds }
    }

    /// The nearest hit.
    pub fn cast(&self, segment: &Segment, sides: Sides) -> Option<Hit> {
        let mut nearest = None;
        self.tree.ray_traverse(segment.to_ray()?, &mut RayHit::none(), |ray, leaf| {
            let hit = self.cross(leaf, segment, sides).filter(|hit| hit.distance < ray.tmax);
            hit.map_or(f32::INFINITY, |hit| nearest.insert(hit).distance)
        });
        nearest
    }

    pub fn is_clear(&self, segment: &Segment) -> bool {
        let distance = |_: &Ray, leaf| self.cross(leaf, segment, Sides::Both).map_or(f32::INFINITY, |hit| hit.distance);
        segment.to_ray().is_none_or(|ray| self.tree.ray_traverse_miss(ray, distance))
    }

    #[inline]
    fn cross(&self, leaf: usize, segment: &Segment, sides: Sides) -> Option<Hit> {
        let triangle = self.tree.primitive_indices[leaf] as usize;
        Some(Hit { triangle, ..self.facets[triangle].cross(segment, sides)? })
    }

    /// Fills `near` with the triangles that a line from one box to another may meet. False if they are more than `most`.
    pub fn find_near(
        &self,
        from: [Vec3A; 2],
        to: [Vec3A; 2],
        most: usize,
        stack: &mut Vec<u32>,
        near: &mut Vec<usize>,
    ) -> bool {
        let reach = (from[1] - from[0]).max(to[1] - to[0]) / 2.0;
        let start = from[0].midpoint(from[1]);
        let way = to[0].midpoint(to[1]) - start;
        let scale = way.abs().max(Vec3A::splat(1e-12)).copysign(way).recip();
        near.clear();
        stack.clear();
        stack.push(0);
        while let Some(node) = stack.pop() {
            let node = &self.tree.nodes[node as usize];
            let (min, max) = (Vec3A::from(node.aabb().min.to_array()), Vec3A::from(node.aabb().max.to_array()));
            let (low, high) = ((min - reach - start) * scale, (max + reach - start) * scale);
            let (enters, leaves) = (low.min(high).max_element(), low.max(high).min_element());
            if enters > leaves || enters > 1.0 || leaves < 0.0 {
                continue;
            }
            if !node.is_leaf() {
                stack.extend([node.first_index, node.first_index + 1]);
                continue;
            }
            let leaves = &self.tree.primitive_indices[node.first_index as usize..][..node.prim_count as usize];
            near.extend(leaves.iter().map(|&triangle| triangle as usize));
            if near.len() > most {
                return false;
            }
        }
        true
    }
}

impl Facet {
    /// Möller and Trumbore's test.
    #[inline]
    pub fn cross(&self, &Segment { origin, direction, .. }: &Segment, sides: Sides) -> Option<Hit> {
        let across = direction.cross(self.edges[1]);
        let facing = self.edges[0].dot(across);
        if sides == Sides::Front && facing <= 0.0 {
            return None;
        }
        let (offset, scale) = (origin - self.corner, facing.recip());
        let up = offset.cross(self.edges[0]);
        let (second, third) = (offset.dot(across) * scale, direction.dot(up) * scale);
        let (weights, distance) = (vec3(1.0 - second - third, second, third), self.edges[1].dot(up) * scale);
        let is_inside = weights.x >= -OVERLAP && weights.y >= -OVERLAP && weights.z >= -OVERLAP;
        (is_inside && distance >= 0.0).then_some(Hit { triangle: 0, distance, weights, is_front: facing > 0.0 })
    }
}
