//! The detailed surface, as rays find it.

use std::f32::consts::TAU;

use bevy::prelude::*;

use super::{
    BakeError, PlacedMesh,
    layout::Spot,
    placed::{BakeSpace, Readable, Soup, blend},
    tracer::{Hit, Segment, Tracer},
};

const DETAILED: &str = "detailed";
/// In bake space: how far above the surface a ray for occlusion starts.
const LIFT: f32 = 1e-3;

pub(super) struct Detail {
    soup: Soup,
    pub tracer: Tracer,
}

/// In bake space.
pub(super) struct Surface {
    pub point: Vec3A,
    pub normal: Vec3A,
    triangle: [u32; 3],
}

impl Detail {
    pub fn new(meshes: Vec<PlacedMesh>, space: &BakeSpace) -> Result<Self, BakeError> {
        let readable: Vec<_> = meshes.iter().map(|mesh| Readable::new(mesh, DETAILED)).collect::<Result<_, _>>()?;
        let soup = Soup::new(&readable, space, DETAILED)?;
        drop(readable);
        drop(meshes);
        let tracer = Tracer::new(soup.triangles.len(), |triangle| soup.corners(soup.triangles[triangle]));
        Ok(Self { soup, tracer })
    }

    pub fn skipped_triangles(&self) -> usize {
        self.soup.skipped_triangles
    }

    #[inline]
    pub fn surface(&self, ray: &Segment, hit: Hit) -> Surface {
        let triangle @ [a, b, c] = self.soup.triangles[hit.triangle];
        let normals = &self.soup.normals;
        let smooth = blend([normals[a as usize], normals[b as usize], normals[c as usize]], hit.weights);
        let normal = smooth.try_normalize().unwrap_or_else(|| self.flat_normal(triangle));
        Surface { point: ray.origin + ray.direction * hit.distance, normal, triangle }
    }

    fn flat_normal(&self, triangle: [u32; 3]) -> Vec3A {
        let [a, b, c] = self.soup.corners(triangle);
        (b - a).cross(c - a).normalize_or(Vec3A::Z)
    }

    /// The part of an even sky's light that reaches a surface, past all that lies within `reach`.
    #[inline]
    pub fn light(&self, surface: &Surface, spot: &Spot, rays: u32, reach: f32) -> f32 {
        if rays == 0 {
            return 1.0;
        }
        let flat = self.flat_normal(surface.triangle);
        let (first, second) = surface.normal.any_orthonormal_pair();
        let is_clear = |&ray: &u32| {
            // The samples of a texel take turns at one spiral.
            let disc = spiral(ray * spot.samples_in_texel + spot.sample, rays * spot.samples_in_texel, spot.texel);
            let rise = (1.0 - disc.length_squared()).max(0.0).sqrt();
            let direction = first * disc.x + second * disc.y + surface.normal * rise;
            // A smooth normal leans some rays into their own triangle.
            let direction = if direction.dot(flat) < 0.0 { direction.reflect(flat) } else { direction };
            self.tracer.is_clear(&Segment { origin: surface.point + LIFT * flat, direction, length: reach })
        };
        (0..rays).filter(is_clear).count() as f32 / rays as f32
    }
}

/// One of `count` points that fill the unit disc evenly. Each texel shifts them, which trades bands for a fine grain.
fn spiral(index: u32, count: u32, texel: UVec2) -> Vec2 {
    /// The golden ratio's fraction and the two of the R2 sequence, as parts of 2^32.
    const STEPS: [u32; 3] = [0x9e37_79b9, 0xc13f_a9a9, 0x91e1_0da5];
    let fraction = |bits: u32| bits as f32 / u32::MAX as f32;
    let shift = |x: u32, y: u32| x.wrapping_mul(STEPS[1]).wrapping_add(y.wrapping_mul(STEPS[2]));
    let turn = fraction(index.wrapping_mul(STEPS[0]).wrapping_add(shift(texel.x, texel.y)));
    let area = (index as f32 + fraction(shift(texel.y, 3 * texel.x))) / count as f32;
    Vec2::from_angle(TAU * turn) * area.sqrt()
}
