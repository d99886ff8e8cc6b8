//! Paints twigs and leaves for the cards of plants.

use bevy::{prelude::*, render::render_resource::TextureFormat};

use crate::maps::{
    coverage::keep_coverage,
    mips::{mipmapped, read_srgb, write_srgb},
};

const SIDE: u32 = 512;

/// Points run from 0 to 1, with y up. Colours are linear.
pub(super) struct Canvas {
    /// Multiplied by their alpha.
    texels: Vec<Vec4>,
}

impl Canvas {
    pub fn new() -> Self {
        Self { texels: vec![Vec4::ZERO; (SIDE * SIDE) as usize] }
    }

    /// A shape along a line. `half_width` is given the part of the way along it, and `color` that and the signed
    /// distance from the line.
    pub fn stroke(&mut self, from: Vec2, to: Vec2, half_width: impl Fn(f32) -> f32, color: impl Fn(f32, f32) -> Vec3) {
        let side = SIDE as f32;
        let margin = half_width(0.0).max(half_width(0.4)) + 2.0 / side;
        let first = ((from.min(to) - margin) * side).as_uvec2();
        let last = ((from.max(to) + margin) * side).as_uvec2().min(UVec2::splat(SIDE - 1));
        let (direction, length) = (to - from).normalize_and_length();
        for row in first.y..=last.y {
            for column in first.x..=last.x {
                let offset = (vec2(column as f32, row as f32) + 0.5) / side - from;
                let along = offset.dot(direction) / length;
                let across = direction.perp_dot(offset);
                if !(0.0..=1.0).contains(&along) {
                    continue;
                }
                let cover = ((half_width(along) - across.abs()) * side + 0.5).min(1.0);
                if cover > 0.0 {
                    let texel = &mut self.texels[((SIDE - 1 - row) * SIDE + column) as usize];
                    *texel = texel.lerp(color(along, across).extend(1.0), cover);
                }
            }
        }
    }

    pub fn line(&mut self, from: Vec2, to: Vec2, half_width: f32, color: Vec3) {
        self.stroke(from, to, |along| half_width * (1.0 - 0.4 * along), |_, _| color);
    }

    /// See [`keep_coverage`].
    pub async fn image(self, growth: f32) -> Image {
        // Clear texels take the mean colour, so that filtering gives no dark rim.
        let sum: Vec4 = self.texels.iter().sum();
        let texel = |at: UVec2| {
            let texel = self.texels[(at.y * SIDE + at.x) as usize];
            (texel.xyz() + (1.0 - texel.w) * sum.xyz() / sum.w).extend(texel.w)
        };
        let mut image =
            mipmapped(UVec2::splat(SIDE), TextureFormat::Rgba8UnormSrgb, texel, read_srgb, write_srgb).await;
        keep_coverage(&mut image, growth);
        image
    }
}
