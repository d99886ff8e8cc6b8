//! A weathered rock at any number of triangles, with six UV islands.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_relief::noise::{NoiseFn, Perlin};

/// Between each island and the edge of its sixth of the map.
const GAP: f32 = 0.03;

pub struct Rock {
    noise: Perlin,
    /// The planes that it broke along: each one's normal and distance.
    breaks: Vec<(Vec3, f32)>,
}

impl Rock {
    pub fn new(seed: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(seed.into());
        let mut plane = || (Vec3::from([(); 3].map(|()| random.f32() - 0.5)).normalize(), 0.7 + 0.2 * random.f32());
        Self { noise: Perlin::new(seed), breaks: (0..24).map(|_| plane()).collect() }
    }

    /// A cube of `cells` a side, pushed out to the surface. It has 12 `cells`² triangles.
    pub fn mesh(&self, cells: u32, is_weathered: bool) -> Mesh {
        let (mut positions, mut normals, mut uvs, mut indices) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let surface = |direction: Vec3| self.surface(direction.normalize(), is_weathered);
        let step = 0.7 / cells as f32;
        for (island, facing) in (0..).zip(Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis])) {
            let (right, up) = facing.any_orthonormal_pair();
            for at in (0..=cells).flat_map(|y| (0..=cells).map(move |x| uvec2(x, y))) {
                let place = at.as_vec2() / cells as f32;
                let even = ((place - 0.5) * std::f32::consts::FRAC_PI_2).map(f32::tan);
                let direction = (facing + even.x * right - even.y * up).normalize();
                let [along, across] = <[Vec3; 2]>::from(direction.any_orthonormal_pair())
                    .map(|side| surface(direction + step * side) - surface(direction - step * side));
                let own = positions.len() as u32;
                if at.max_element() < cells {
                    let below = own + cells + 1;
                    indices.extend([own, below, own + 1, own + 1, below, below + 1]);
                }
                positions.push(surface(direction));
                normals.push(along.cross(across).normalize());
                uvs.push((uvec2(island % 3, island / 3).as_vec2() + GAP + (1.0 - 2.0 * GAP) * place) / vec2(3.0, 2.0));
            }
        }
        Mesh::new(PrimitiveTopology::TriangleList, default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs)
            .with_inserted_indices(Indices::U32(indices))
    }

    fn surface(&self, direction: Vec3, is_weathered: bool) -> Vec3 {
        let noise = |point: Vec3| self.noise.get(point.as_dvec3().to_array()) as f32;
        let cuts = self.breaks.iter().map(|(normal, distance)| distance / normal.dot(direction).max(1e-3));
        let mut radius = cuts.fold(1.0, f32::min) + 0.04 * noise(2.1 * direction);
        if is_weathered {
            let bend = noise(3.0 * direction + 9.0);
            let strata = (9.0 * direction.y + 3.0 * direction.x + 1.3 * bend).rem_euclid(1.0);
            let ledge = strata.min(5.0 * (1.0 - strata));
            let crack = (1.0 - 25.0 * (noise(1.7 * direction + 4.0) + 0.08 * bend).abs()).max(0.0);
            let grain =
                0.012 * noise(9.0 * direction) + 0.005 * noise(23.0 * direction) + 0.002 * noise(55.0 * direction);
            radius += 0.022 * (ledge - 0.4) * (0.6 + bend).max(0.0) - 0.02 * crack * crack + grain;
        }
        radius * direction * vec3(1.0, 1.15, 0.95)
    }
}
