//! Generated test and demonstration maps.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use noise::{NoiseFn, Value};

use super::{
    bake::{BitDepth, normal_map},
    texels::{fill, image, to_u16},
};
use crate::{
    settings::smoothstep,
    tangent::math::{complete_normal, normal_from_heights},
};

/// A tiling brick wall of 256 x 256 texels, with bricks of 64 x 32.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bricks {
    noise: Value,
}

impl Bricks {
    /// How tall a height of 1 is in [`Bricks::normal_map`], in texels.
    pub const DEPTH: f32 = 3.0;
    const SIDE: i32 = 256;
    const BRICK: IVec2 = ivec2(64, 32);

    /// The seed chooses the roughness of the bricks' faces.
    pub fn new(seed: u32) -> Self {
        Self { noise: Value::new(seed) }
    }

    /// Heights in 16 bits, as Bevy loads a grey PNG.
    pub fn height_map(&self) -> Image {
        height_map(UVec2::splat(Self::SIDE as u32), |at| self.height(at.as_ivec2()))
    }

    /// An OpenGL-style normal map.
    pub fn normal_map(&self) -> Image {
        normal_map(UVec2::splat(Self::SIDE as u32), BitDepth::Eight, |at| {
            let height = |x, y| self.height(at.as_ivec2() + ivec2(x, y));
            normal_from_heights(height(-1, 0), height(1, 0), height(0, 1), height(0, -1), Self::DEPTH)
        })
    }

    /// Red bricks in grey mortar, in sRGB.
    pub fn color_map(&self) -> Image {
        let size = UVec2::splat(Self::SIDE as u32);
        let bytes = fill(size, |at| {
            let brick = smoothstep(0.05, 0.4, self.height(at.as_ivec2()));
            Srgba::from(LinearRgba::rgb(0.3, 0.28, 0.25).mix(&LinearRgba::rgb(0.5, 0.2, 0.12), brick)).to_u8_array()
        });
        image(size, TextureFormat::Rgba8UnormSrgb, bytes)
    }

    fn height(&self, at: IVec2) -> f32 {
        let at = at & (Self::SIDE - 1);
        let shift = (at.y / Self::BRICK.y % 2) * Self::BRICK.x / 2;
        let in_brick = ((at + ivec2(shift, 0)) % Self::BRICK).as_vec2() + 0.5;
        let to_edge = in_brick.min(Self::BRICK.as_vec2() - in_brick).min_element();
        let roughness = 0.6 * self.tiling_noise(at, 8) + 0.4 * self.tiling_noise(at, 4);
        smoothstep(2.0, 6.0, to_edge) * (0.8 + 0.2 * roughness)
    }

    /// From 0 to 1. `Value` does not tile at this period, so it supplies only the lattice.
    fn tiling_noise(&self, at: IVec2, cell: i32) -> f32 {
        let lattice = |x, y| {
            let corner = (at / cell + ivec2(x, y)) % (Self::SIDE / cell) + cell * 16;
            self.noise.get(corner.as_dvec2().to_array()) as f32 * 0.5 + 0.5
        };
        let place = (((at % cell).as_vec2() + 0.5) / cell as f32).map(|t| smoothstep(0.0, 1.0, t));
        lattice(0, 0).lerp(lattice(1, 0), place.x).lerp(lattice(0, 1).lerp(lattice(1, 1), place.x), place.y)
    }
}

/// A tiling grid of hemispheres on a flat ground, whose true normals are known.
#[derive(Clone, Copy, Debug)]
pub struct Hemispheres {
    count: UVec2,
}

impl Hemispheres {
    /// The side of each hemisphere's square, in texels.
    pub const CELL: u32 = 128;
    /// The radius of a hemisphere, in texels, which is also how tall a height of 1 is.
    pub const RADIUS: f32 = 51.2;

    /// A grid with from 1 to 32 hemispheres each way.
    pub fn new(columns: u32, rows: u32) -> Self {
        Self { count: uvec2(columns, rows).clamp(UVec2::ONE, UVec2::splat(32)) }
    }

    /// Heights in 16 bits, as Bevy loads a grey PNG.
    pub fn height_map(&self) -> Image {
        height_map(self.count * Self::CELL, |at| Self::surface(at).map_or(0.0, |point| point.z))
    }

    /// An OpenGL-style normal map.
    pub fn normal_map(&self) -> Image {
        normal_map(self.count * Self::CELL, BitDepth::Eight, |at| Self::surface(at).unwrap_or(Vec3::Z))
    }

    /// The point of the unit hemisphere over a texel, in tangent space.
    fn surface(at: UVec2) -> Option<Vec3> {
        let offset = ((at % Self::CELL).as_vec2() + 0.5 - Self::CELL as f32 / 2.0) / Self::RADIUS;
        (offset.length() < 1.0).then(|| complete_normal(vec2(offset.x, -offset.y)))
    }
}

fn height_map(size: UVec2, height: impl Fn(UVec2) -> f32) -> Image {
    image(size, TextureFormat::R16Uint, fill(size, |at| to_u16(height(at))))
}
