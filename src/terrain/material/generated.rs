//! Makes the maps of each [`GroundTexture`].

use std::{
    f32::consts::TAU,
    sync::{Arc, OnceLock},
};

use bevy::{prelude::*, render::render_resource::TextureFormat, tasks::futures_lite::future::block_on};

use super::pattern::hash;
use crate::{
    background,
    maps::{
        mips::write_srgb,
        swatch::Swatch,
        texels::{Texels, image, texels_with_pauses, to_u8},
    },
    settings::smoothstep,
    tangent::math::normal_from_heights,
    terrain::components::GroundTexture,
};

const SIDE: u32 = 512;

static MADE: [OnceLock<Vec<Arc<Texels>>>; GroundTexture::ALL.len()] = [const { OnceLock::new() }; _];

/// A pattern at one point of its tile.
#[derive(Clone, Copy)]
struct Grain {
    /// From about 0 to 1.
    height: f32,
    /// How far the colour lies from dark to light.
    shade: f32,
}

struct Recipe {
    /// Points run from 0 to 1.
    pattern: fn(Vec2) -> Grain,
    /// In linear colour.
    dark: Vec3,
    light: Vec3,
    /// The height of the pattern, as a part of its width.
    depth: f32,
}

impl GroundTexture {
    pub(crate) const ALL: [Self; 8] =
        [Self::Sand, Self::Grass, Self::DryGrass, Self::Earth, Self::Scree, Self::Rock, Self::Cliff, Self::Snow];

    /// Colour, height and normal. The first call for each takes a fraction of a second.
    pub(crate) fn maps(self) -> &'static [Arc<Texels<'static>>] {
        MADE[self as usize].get_or_init(|| block_on(self.recipe().maps()))
    }

    /// The same from a task, which lets a page draw while they are made.
    pub(crate) async fn maps_with_pauses(self) -> &'static [Arc<Texels<'static>>] {
        // Threads can wait for each other, and so make each only once.
        if background::HAS_ONE_THREAD && MADE[self as usize].get().is_none() {
            let maps = self.recipe().maps().await;
            MADE[self as usize].get_or_init(|| maps);
        }
        self.maps()
    }

    /// In linear colour.
    pub(super) fn mean_color(self) -> Vec3 {
        static MEANS: [OnceLock<Vec3>; GroundTexture::ALL.len()] = [const { OnceLock::new() }; _];
        *MEANS[self as usize].get_or_init(|| Swatch::of_texels(&self.maps()[0], 64).mean())
    }

    fn recipe(self) -> Recipe {
        let recipe = |pattern, dark, light, depth| Recipe { pattern, dark, light, depth };
        match self {
            Self::Sand => recipe(ripples, vec3(0.24, 0.19, 0.12), vec3(0.42, 0.35, 0.23), 0.02),
            Self::Grass => recipe(turf, vec3(0.012, 0.026, 0.006), vec3(0.08, 0.12, 0.027), 0.007),
            Self::DryGrass => recipe(turf, vec3(0.04, 0.05, 0.013), vec3(0.2, 0.19, 0.065), 0.007),
            Self::Earth => recipe(gravel, vec3(0.045, 0.033, 0.02), vec3(0.17, 0.13, 0.085), 0.02),
            Self::Scree => recipe(gravel, vec3(0.05, 0.047, 0.044), vec3(0.21, 0.2, 0.19), 0.03),
            Self::Rock => recipe(crags, vec3(0.04, 0.037, 0.035), vec3(0.18, 0.172, 0.162), 0.04),
            Self::Cliff => recipe(beds, vec3(0.025, 0.025, 0.028), vec3(0.15, 0.145, 0.14), 0.035),
            Self::Snow => recipe(drifts, vec3(0.74, 0.77, 0.83), vec3(0.86, 0.87, 0.9), 0.03),
        }
    }
}

impl Recipe {
    async fn maps(self) -> Vec<Arc<Texels<'static>>> {
        let size = UVec2::splat(SIDE);
        let grains = texels_with_pauses(size, |at| (self.pattern)(at.as_vec2() / SIDE as f32)).await;
        let grain = |at: UVec2| grains[(at.y % SIDE * SIDE + at.x % SIDE) as usize];

        let color = |at| write_srgb(self.dark.lerp(self.light, grain(at).shade.clamp(0.0, 1.0)).extend(1.0));
        let normal = |at: UVec2| {
            let height = |x, y| grain((at + SIDE).wrapping_add_signed(ivec2(x, y))).height;
            let depth = self.depth * SIDE as f32;
            let normal = normal_from_heights(height(-1, 0), height(1, 0), height(0, 1), height(0, -1), depth);
            (normal.xy() * 0.5 + 0.5).to_array().map(to_u8)
        };
        let images = [
            image(size, TextureFormat::Rgba8UnormSrgb, texels_with_pauses(size, color).await.into_flattened()),
            image(size, TextureFormat::R8Unorm, texels_with_pauses(size, |at| to_u8(grain(at).height)).await),
            image(size, TextureFormat::Rg8Unorm, texels_with_pauses(size, normal).await.into_flattened()),
        ];
        images.iter().flat_map(Texels::of).map(|texels| Arc::new(texels.into_owned())).collect()
    }
}

/// From 0 to 1, for a corner of a lattice that repeats after `cells`. Each `stream` has other values.
fn random(corner: IVec2, cells: IVec2, stream: u32) -> f32 {
    let corner = (corner.rem_euclid(cells) + 977 * cells).as_uvec2();
    0.5 + 0.5 * hash(corner + uvec2(7919, 104_729) * stream)
}

/// From -0.5 to 0.5.
fn value_noise(point: Vec2, cells: IVec2) -> f32 {
    let point = point * cells.as_vec2();
    let place = point.fract_gl().map(|t| smoothstep(0.0, 1.0, t));
    let at = |x, y| random(point.floor().as_ivec2() + ivec2(x, y), cells, 0);
    at(0, 0).lerp(at(1, 0), place.x).lerp(at(0, 1).lerp(at(1, 1), place.x), place.y) - 0.5
}

/// Octaves of noise, from about 0 to 1.
fn clouds(point: Vec2, cells: IVec2, octaves: i32) -> f32 {
    let octave = |level: i32| value_noise(point, cells << level) * 0.65 * 0.6_f32.powi(level);
    0.5 + (0..octaves).map(octave).sum::<f32>()
}

/// A point pushed about by noise, which hides the lattice of a pattern.
fn bent(point: Vec2, cells: i32, amount: f32) -> Vec2 {
    point + amount * vec2(clouds(point, IVec2::splat(cells), 3), clouds(point, IVec2::splat(cells + 1), 3))
}

/// The nearest of some scattered points.
struct Stone {
    /// How far in from its edge a point is, and the way there from its middle, in cells.
    inside: f32,
    offset: Vec2,
    /// Its own random values.
    own: Vec3,
}

fn stone_at(point: Vec2, cells: IVec2) -> Stone {
    let point = point * cells.as_vec2();
    let mut near: [_; 9] = std::array::from_fn(|index| {
        let corner = point.floor().as_ivec2() + ivec2(index as i32 % 3, index as i32 / 3) - 1;
        let offset = point - corner.as_vec2() - vec2(random(corner, cells, 1), random(corner, cells, 2));
        (offset.length(), offset, corner)
    });
    near.select_nth_unstable_by(1, |a, b| a.0.total_cmp(&b.0));
    let (distance, offset, corner) = near[0];
    Stone { inside: near[1].0 - distance, offset, own: [3, 4, 5].map(|stream| random(corner, cells, stream)).into() }
}

/// Flat faces that tilt each its own way, as where rock has split. From about -0.5 to 0.5.
fn facets(point: Vec2, cells: IVec2) -> f32 {
    let stone = stone_at(point, cells);
    stone.offset.dot(stone.own.xy() - 0.5) * smoothstep(0.0, 0.25, stone.inside)
}

fn ripples(point: Vec2) -> Grain {
    let wave = ((point.y * 14.0 + 2.5 * clouds(point, ivec2(4, 4), 2)) * TAU).sin();
    let grit = clouds(point, ivec2(64, 64), 3);
    Grain { height: 0.3 + 0.1 * wave + 0.1 * grit, shade: 0.1 * wave + grit }
}

/// Fine blades that lie every way, in tufts.
fn turf(point: Vec2) -> Grain {
    let Vec2 { x, y } = bent(point, 14, 0.035);
    // Shears by whole tiles keep it tiling.
    let headings = [
        (vec2(x, y), ivec2(230, 41)),
        (vec2(y, x), ivec2(221, 37)),
        (vec2(x + y, y - x), ivec2(157, 27)),
        (vec2(y - x, x + y), ivec2(163, 29)),
    ];
    let blades = headings
        .into_iter()
        .map(|(point, cells)| smoothstep(0.05, 0.45, value_noise(point, cells)))
        .fold(0.0, f32::max);
    let tufts = clouds(point, ivec2(9, 9), 5);
    Grain { height: 0.75 * tufts + 0.25 * blades, shade: 0.8 * tufts + 0.6 * blades - 0.22 }
}

fn gravel(point: Vec2) -> Grain {
    let point = bent(point, 16, 0.02);
    let pebble = |cells: i32| {
        let stone = stone_at(point, IVec2::splat(cells));
        let top = (stone.inside * 3.0).min(1.0).sqrt() * (2.4 * stone.own.z - 1.0).clamp(0.0, 1.0);
        vec2(top, top * stone.own.x)
    };
    let pebbles = pebble(22).max(0.6 * pebble(53));
    let grit = clouds(point, ivec2(32, 32), 4);
    Grain { height: 0.6 * pebbles.x + 0.3 * grit, shade: 0.6 * pebbles.y + 0.7 * grit }
}

fn crags(point: Vec2) -> Grain {
    let point = bent(point, 5, 0.07);
    let faces = facets(point, ivec2(5, 7)) + 0.45 * facets(point, ivec2(13, 17)) + 0.16 * facets(point, ivec2(37, 43));
    let rough = clouds(point, ivec2(8, 12), 6) - 0.5;
    let speckle = clouds(point, ivec2(64, 80), 3) - 0.5;
    Grain { height: 0.5 + 1.1 * faces + 0.7 * rough, shade: 0.5 + 0.9 * rough + 0.7 * faces + 0.45 * speckle }
}

/// Tilted beds, cut by ribs and gullies.
fn beds(point: Vec2) -> Grain {
    let point = bent(point, 3, 0.14);
    // A shear by a whole tile keeps it tiling.
    let ledges = clouds(vec2(point.x, 3.0 * point.y + point.x), ivec2(4, 7), 4) - 0.5;
    let rib = |level: i32| (0.22 - value_noise(point, ivec2(9, 4) << level).abs()) * 0.55_f32.powi(level);
    let ribs: f32 = (0..5).map(rib).sum();
    let faces = facets(point, ivec2(11, 7)) + 0.5 * facets(point, ivec2(29, 19)) + 0.2 * facets(point, ivec2(71, 53));
    let rough = clouds(point, ivec2(24, 24), 5) - 0.5;
    Grain {
        height: 0.45 + 0.4 * ledges + 0.9 * ribs + 0.7 * faces + 0.25 * rough,
        shade: 0.45 + 0.7 * ledges + 0.7 * ribs + 0.5 * faces + 0.7 * rough,
    }
}

fn drifts(point: Vec2) -> Grain {
    let drift = clouds(point, ivec2(4, 8), 5);
    Grain { height: 0.25 + 0.5 * drift, shade: drift }
}
