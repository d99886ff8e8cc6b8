//! The materials of generated plants.

use std::f32::consts::PI;

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    math::dvec2,
    prelude::*,
    render::render_resource::TextureFormat,
};

use super::canvas::Canvas;
use crate::{
    maps::{
        mips::{mipmapped, read_srgb, read_unorm, write_srgb, write_unorm},
        texels::texels_with_pauses,
    },
    scatter::dice::{Dice, wrapping_noise},
    tangent::math::normal_from_heights,
    terrain::GroundTexture,
};

const TWIG: Vec3 = vec3(0.035, 0.024, 0.014);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::scatter) enum Fabric {
    Bark,
    Needles,
    Leaves,
    Stone,
}

/// A cut-out has no normal map.
pub(in crate::scatter) struct FabricMaps {
    color: Image,
    normal: Option<Image>,
}

impl Fabric {
    /// It takes a fraction of a second.
    pub async fn maps(self) -> FabricMaps {
        match self {
            Self::Bark => bark().await,
            // From afar, the gaps between shoots close up, and would only sparkle.
            Self::Needles => FabricMaps { color: needles().image(1.17).await, normal: None },
            Self::Leaves => FabricMaps { color: leaves().image(1.06).await, normal: None },
            Self::Stone => {
                let maps = GroundTexture::Rock.maps_with_pauses().await;
                solid(maps[0].size, |at| maps[0].color(at).xyz(), |at| (maps[2].normal(at) + Vec3::Z).normalize()).await
            }
        }
    }
}

impl FabricMaps {
    pub fn material(self, images: &mut Assets<Image>, mut sampler: ImageSamplerDescriptor) -> StandardMaterial {
        let is_cut_out = self.normal.is_none();
        if is_cut_out {
            sampler.set_address_mode(ImageAddressMode::ClampToEdge);
        }
        // They stay in main memory, for impostors and for a lost device.
        let sampler = ImageSampler::Descriptor(sampler);
        let mut add =
            |image| images.add(Image { sampler: sampler.clone(), asset_usage: RenderAssetUsages::default(), ..image });
        StandardMaterial {
            base_color_texture: Some(add(self.color)),
            normal_map_texture: self.normal.map(add),
            perceptual_roughness: 0.9,
            // A card's normals point out of its crown, so from behind any gloss would glare.
            reflectance: if is_cut_out { 0.0 } else { 0.2 },
            alpha_mode: if is_cut_out { AlphaMode::Mask(0.5) } else { AlphaMode::Opaque },
            cull_mode: (!is_cut_out).then_some(wgpu::Face::Back),
            ..default()
        }
    }
}

async fn solid(size: UVec2, color: impl Fn(UVec2) -> Vec3, normal: impl Fn(UVec2) -> Vec3) -> FabricMaps {
    let encoded = |at: UVec2| (normal(at) * 0.5 + 0.5).extend(1.0);
    FabricMaps {
        color: mipmapped(size, TextureFormat::Rgba8UnormSrgb, |at| color(at).extend(1.0), read_srgb, write_srgb).await,
        normal: Some(mipmapped(size, TextureFormat::Rgba8Unorm, encoded, read_unorm, write_unorm).await),
    }
}

/// Plates between furrows that run up the trunk.
async fn bark() -> FabricMaps {
    const SIDE: u32 = 256;
    let noise = |seed: u64, at: UVec2, columns: i64, rows: i64| {
        wrapping_noise(seed, at.as_dvec2() / f64::from(SIDE) * dvec2(columns as f64, rows as f64), [columns, rows])
    };
    let height = |at: UVec2| {
        let furrows = (noise(1, at, 14, 4) + 0.4 * noise(2, at, 28, 14)).abs().min(0.6) / 0.6;
        0.7 * furrows.sqrt() + 0.15 + 0.1 * noise(3, at, 64, 40) + 0.05 * noise(4, at, 128, 100)
    };
    let heights = texels_with_pauses(UVec2::splat(SIDE), height).await;
    let height = |x: u32, y: u32| heights[(y % SIDE * SIDE + x % SIDE) as usize];
    let color = |at: UVec2| {
        let lichen = (noise(5, at, 5, 6) + 0.5 * noise(6, at, 24, 30) - 0.3).clamp(0.0, 1.0);
        vec3(0.02, 0.014, 0.01)
            .lerp(vec3(0.15, 0.115, 0.085).lerp(vec3(0.17, 0.19, 0.13), lichen), height(at.x, at.y).powi(2))
    };
    let normal = |UVec2 { x, y }| {
        normal_from_heights(height(x + SIDE - 1, y), height(x + 1, y), height(x, y + 1), height(x, y + SIDE - 1), 4.0)
    };
    solid(UVec2::splat(SIDE), color, normal).await
}

/// One bough from its root at the bottom: a stem, side shoots, and shoots on those.
fn needles() -> Canvas {
    fn shoot(canvas: &mut Canvas, dice: &mut Dice, from: Vec2, direction: Vec2, length: f32, order: u32) {
        let gap = [0.085, 0.068, f32::INFINITY][order as usize];
        for fork in 1..(length / gap) as u32 {
            let along = fork as f32 * gap / length;
            for side in [-1.0, 1.0] {
                // The bough is widest a little before its middle.
                let reach =
                    if order == 0 { 0.6 * (PI * along.powf(0.8)).sin().powf(0.8) } else { 0.1 * (1.15 - along) };
                let root = from + direction * length * (along + dice.between(-0.03, 0.03));
                let heading = Vec2::from_angle(side * dice.between(0.7, 1.0)).rotate(direction);
                let length = reach * dice.between(0.55, 1.05);
                shoot(canvas, dice, root, heading, length, order + 1);
            }
        }
        canvas.line(from, from + direction * length, [0.007, 0.003, 0.002][order as usize], TWIG);
        let count = (length / 0.0024) as u32;
        for needle in 0..count {
            let along = needle as f32 / count as f32;
            let root = from + direction * length * along;
            let tip = root + Vec2::from_angle(dice.between(-1.1, 1.1)).rotate(direction) * dice.between(0.013, 0.024);
            // New growth at the tips is the lighter.
            let youth = (0.75 * along * along + dice.between(0.0, 0.35)).min(1.0);
            canvas.line(root, tip, 0.002, vec3(0.016, 0.036, 0.016).lerp(vec3(0.08, 0.135, 0.036), youth));
        }
    }
    let mut canvas = Canvas::new();
    shoot(&mut canvas, &mut Dice(1), vec2(0.5, 0.0), Vec2::Y, 0.96, 0);
    canvas
}

/// A spray of twigs that fans out from the bottom.
fn leaves() -> Canvas {
    let mut canvas = Canvas::new();
    let mut dice = Dice(2);
    let middle = vec2(0.5, 0.53);
    for twig in 0..15 {
        let from = vec2(0.5, dice.between(0.05, 0.5));
        let to = middle + Vec2::from_angle(-0.9 + 4.95 * twig as f32 / 14.0) * dice.between(0.26, 0.38);
        canvas.line(from, to, 0.004, TWIG);
        for leaf in 0..9 {
            let root = from.lerp(to, 0.3 + 0.7 * leaf as f32 / 8.0);
            let angle = if leaf % 2 == 0 { 1.0 } else { -1.0 } * dice.between(0.4, 1.2);
            let length = dice.between(0.075, 0.11);
            let tip = root + Vec2::from_angle(angle).rotate((to - from).normalize()) * length;
            let color = vec3(0.03, 0.062, 0.012).lerp(vec3(0.105, 0.16, 0.03), dice.fraction());
            // Its two halves fold toward each other, so one is the lighter.
            let shade = |along: f32, across: f32| color * (0.85 + 0.25 * along + 0.12 * across.signum());
            canvas.stroke(root, tip, |along| 0.3 * length * (PI * along.powf(0.8)).sin(), shade);
        }
    }
    canvas.line(vec2(0.5, 0.0), vec2(0.5, 0.45), 0.005, TWIG);
    canvas
}
