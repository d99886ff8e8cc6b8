//! Eight terrain layers with generated textures.

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_relief::{
    prelude::*,
    tangent::{BakeSettings, bake_normal_map},
    terrain::Band,
};

use super::outdoors::Quality;

pub const LAYER_NAMES: [&str; 8] = ["sand", "grass", "dry grass", "earth", "scree", "rock", "cliff", "snow"];

/// Random values on a lattice, for patterns that tile. Points run from 0 to 1.
struct Lattice(Vec<Vec3>);

impl Lattice {
    fn get(&self, corner: IVec2, cells: IVec2) -> Vec3 {
        let corner = (corner.rem_euclid(cells) + cells * 7) & 255;
        self.0[(corner.y * 256 + corner.x) as usize]
    }

    /// Octaves of value noise, from about 0 to 1.
    fn clouds(&self, point: Vec2, cells: IVec2, octaves: i32) -> f32 {
        let octave = |cells: IVec2| {
            let point = point * cells.as_vec2();
            let place = point.fract_gl().map(|t| t * t * (3.0 - 2.0 * t));
            let at = |x, y| self.get(point.floor().as_ivec2() + ivec2(x, y), cells).x;
            at(0, 0).lerp(at(1, 0), place.x).lerp(at(0, 1).lerp(at(1, 1), place.x), place.y) - 0.5
        };
        0.5 + (0..octaves).map(|level| octave(cells << level) * 0.65 * 0.6_f32.powi(level)).sum::<f32>()
    }

    /// Cellular noise: how far in from a stone's edge a point is, and that stone's own random value.
    fn stones(&self, point: Vec2, cells: IVec2) -> (f32, f32) {
        let point = point * cells.as_vec2();
        let mut near = [-1, 0, 1].map(|y| {
            [-1, 0, 1].map(|x| {
                let corner = point.floor().as_ivec2() + ivec2(x, y);
                let stone = self.get(corner, cells);
                (point.distance(corner.as_vec2() + stone.xy()), stone.z)
            })
        });
        let near = near.as_flattened_mut();
        near.select_nth_unstable_by(1, |a, b| a.0.total_cmp(&b.0));
        (near[1].0 - near[0].0, near[0].1)
    }

    // Each of these gives a height, and how far the colour lies from dark to light.

    fn ripples(&self, point: Vec2) -> (f32, f32) {
        let wave = ((point.y * 14.0 + 2.5 * self.clouds(point, ivec2(4, 4), 2)) * std::f32::consts::TAU).sin();
        let grain = self.clouds(point, ivec2(64, 64), 3);
        (0.3 + 0.1 * wave + 0.1 * grain, 0.1 * wave + grain)
    }

    fn turf(&self, point: Vec2) -> (f32, f32) {
        let (tufts, blades) = (self.clouds(point, ivec2(10, 10), 3), self.clouds(point, ivec2(96, 64), 2));
        (0.5 * tufts + 0.5 * blades, 0.7 * tufts + 1.2 * blades - 0.45)
    }

    fn gravel(&self, point: Vec2) -> (f32, f32) {
        let (inside, own) = self.stones(point + 0.02 * self.clouds(point, ivec2(16, 16), 2), ivec2(22, 22));
        let (stone, grit) =
            ((inside * 3.0).min(1.0).sqrt() * (2.0 * own - 0.5).clamp(0.0, 1.0), self.clouds(point, ivec2(32, 32), 4));
        (0.6 * stone + 0.3 * grit, 0.5 * stone * own + 0.7 * grit)
    }

    fn crags(&self, point: Vec2) -> (f32, f32) {
        let bent = point + 0.09 * vec2(self.clouds(point, ivec2(5, 5), 4), self.clouds(point, ivec2(4, 6), 4));
        let [(slab, own), (chip, _)] = [ivec2(4, 7), ivec2(13, 19)].map(|cells| self.stones(bent, cells));
        let rough = self.clouds(point, ivec2(6, 12), 6);
        (
            0.35 * slab.min(0.6) + 0.12 * chip + 0.55 * rough,
            0.9 * rough + 0.25 * own + 0.25 * (slab * 8.0).min(1.0) - 0.28,
        )
    }

    fn drifts(&self, point: Vec2) -> (f32, f32) {
        let drift = self.clouds(point, ivec2(4, 8), 5);
        (0.25 + 0.5 * drift, drift)
    }
}

/// From the shore to the peaks, in the order of [`LAYER_NAMES`].
pub fn layers(images: &mut Assets<Image>, quality: Quality) -> TerrainLayers {
    let side = if quality == Quality::High { 512 } else { 128 };
    let mut random = fastrand::Rng::with_seed(1);
    let lattice = Lattice((0..256 * 256).map(|_| vec3(random.f32(), random.f32(), random.f32())).collect());
    let image = |format, bytes| {
        Image::new(
            Extent3d { width: side, height: side, ..default() },
            TextureDimension::D2,
            bytes,
            format,
            RenderAssetUsages::MAIN_WORLD,
        )
    };

    // `depth` is the height of the pattern, as a part of its width.
    let mut layer = |pattern: fn(&Lattice, Vec2) -> (f32, f32), dark: Vec3, light: Vec3, tile_size: f32, depth: f32| {
        let texels: Vec<_> = (0..side * side)
            .map(|index| pattern(&lattice, uvec2(index % side, index / side).as_vec2() / side as f32))
            .collect();
        let heights =
            image(TextureFormat::R32Float, texels.iter().flat_map(|(height, _)| height.to_le_bytes()).collect());
        let color = |&(_, shade): &(f32, f32)| {
            Srgba::from(LinearRgba::from_vec3(dark.lerp(light, shade.clamp(0.0, 1.0)))).to_u8_array()
        };
        let mut layer = TerrainLayer::default().with_tile_size(tile_size);
        layer.normal_map = bake_normal_map(&heights, BakeSettings::default().with_depth(depth * side as f32))
            .ok()
            .map(|map| images.add(map));
        layer
            .with_color_map(images.add(image(TextureFormat::Rgba8UnormSrgb, texels.iter().flat_map(color).collect())))
            .with_height_map(images.add(heights))
    };
    TerrainLayers::new([
        layer(Lattice::ripples, vec3(0.24, 0.19, 0.12), vec3(0.42, 0.35, 0.23), 4.0, 0.02),
        layer(Lattice::turf, vec3(0.018, 0.036, 0.008), vec3(0.075, 0.115, 0.026), 3.0, 0.02)
            .with_heights(Band::above(0.003, 0.004)),
        layer(Lattice::turf, vec3(0.05, 0.06, 0.015), vec3(0.18, 0.17, 0.055), 3.5, 0.02)
            .with_heights(Band::above(0.2, 0.24)),
        layer(Lattice::gravel, vec3(0.045, 0.033, 0.02), vec3(0.17, 0.13, 0.085), 3.0, 0.02)
            .with_heights(Band::above(0.1, 0.15))
            .with_slopes(Band::above(35.0, 9.0)),
        layer(Lattice::gravel, vec3(0.05, 0.047, 0.044), vec3(0.21, 0.2, 0.19), 5.0, 0.03)
            .with_heights(Band::above(0.4, 0.14)),
        layer(Lattice::crags, vec3(0.03, 0.029, 0.029), vec3(0.19, 0.18, 0.17), 18.0, 0.08)
            .with_slopes(Band::above(39.0, 8.0)),
        layer(Lattice::crags, vec3(0.025, 0.025, 0.028), vec3(0.14, 0.135, 0.135), 70.0, 0.1)
            .with_slopes(Band::above(48.0, 8.0)),
        layer(Lattice::drifts, vec3(0.74, 0.77, 0.83), vec3(0.86, 0.87, 0.9), 12.0, 0.03)
            .with_roughness(0.7)
            .with_heights(Band::above(0.5, 0.11))
            .with_slopes(Band::below(47.0, 9.0)),
    ])
}
