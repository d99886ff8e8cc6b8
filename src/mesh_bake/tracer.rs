//! Casts rays at triangles, in bake space.

use bevy::prelude::*;
use obvhs::{
    aabb::Aabb,
    bvh2::Bvh2,
    cwbvh::{CwBvh, bvh2_to_cwbvh::bvh2_to_cwbvh},
    ploc::{PlocBuilder, PlocSearchDistance, SortPrecision},
    ray::{Ray, RayHit},
};
use rayon::prelude::*;

use super::BakeError;

/// Triangles grow by this part of their size, and boxes by this length, so that no ray slips between neighbours.
const OVERLAP: f32 = 1e-4;

pub(super) struct Tracer {
    tree: CwBvh,
    /// In the tree's order.
    facets: Vec<Facet>,
    /// The least and the greatest corner.
    pub bounds: [Vec3A; 2],
}

struct Facet {
    corner: Vec3A,
    edges: [Vec3A; 2],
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
    /// `role` names the mesh in an error.
    pub fn new(
        count: usize,
        corners: impl Fn(usize) -> [Vec3A; 3] + Sync,
        role: &'static str,
    ) -> Result<Self, BakeError> {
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
        // Rays that start near a surface gain little from a better tree. `build_cwbvh` would read the clock too.
        let binary = PlocBuilder::with_capacity(count).build(
            PlocSearchDistance::Minimum,
            &boxes,
            (0..count as u32).collect(),
            SortPrecision::U64,
            0,
        );
        if is_too_deep(&binary) {
            return Err(BakeError::Mesh {
                mesh: role,
                fault: "has thousands of triangles in one place; merge its duplicates",
            });
        }
        let tree = bvh2_to_cwbvh(&binary, 3, true, false);
        let facet = |&triangle: &u32| {
            let [a, b, c] = corners(triangle as usize);
            Facet { corner: a, edges: [b - a, c - a] }
        };
        let union = |a: [Vec3A; 2], b: [Vec3A; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let bounds = (0..count).into_par_iter().map(ends).reduce(|| [Vec3A::MAX, Vec3A::MIN], union);
        Ok(Self { facets: tree.primitive_indices.par_iter().map(facet).collect(), tree, bounds })
    }

    /// The nearest hit within `length`.
    pub fn cast(&self, origin: Vec3A, direction: Vec3A, length: f32, sides: Sides) -> Option<Hit> {
        let mut nearest = None;
        self.tree.ray_traverse(ray(origin, direction, length)?, &mut RayHit::none(), |ray, facet| {
            match self.facets[facet].cross(origin, direction, sides).filter(|hit| hit.distance < ray.tmax) {
                Some(hit) => nearest.insert(Hit { triangle: facet, ..hit }).distance,
                None => f32::INFINITY,
            }
        });
        nearest.map(|hit| Hit { triangle: self.tree.primitive_indices[hit.triangle] as usize, ..hit })
    }

    pub fn is_clear(&self, origin: Vec3A, direction: Vec3A, length: f32) -> bool {
        let distance = |_: &Ray, facet: usize| {
            self.facets[facet].cross(origin, direction, Sides::Both).map_or(f32::INFINITY, |hit| hit.distance)
        };
        ray(origin, direction, length).is_none_or(|ray| self.tree.ray_traverse_miss(ray, distance))
    }
}

/// `bvh2_to_cwbvh` recurses.
fn is_too_deep(tree: &Bvh2) -> bool {
    const DEEPEST: usize = 500;
    let children = |&node: &u32| {
        let node = &tree.nodes[node as usize];
        node.first_index..node.first_index + if node.is_leaf() { 0 } else { 2 }
    };
    let level_below = |level: Vec<u32>, _| level.iter().flat_map(children).collect();
    tree.max_depth > DEEPEST && !(0..DEEPEST).fold(vec![0], level_below).is_empty()
}

/// `obvhs` has a `glam` of its own, and wants finite rays. It finds nothing along a direction with a -0 in it,
/// which adding 0 takes away.
#[inline]
fn ray(origin: Vec3A, direction: Vec3A, length: f32) -> Option<Ray> {
    let new = || Ray::new(origin.to_array().into(), (direction + 0.0).to_array().into(), 0.0, length);
    (origin + direction).is_finite().then(new)
}

impl Facet {
    /// Möller and Trumbore's test.
    #[inline]
    fn cross(&self, origin: Vec3A, direction: Vec3A, sides: Sides) -> Option<Hit> {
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
