//! The noise that roughens the borders of layers and mottles them, as `pattern.wgsl` computes it, so that
//! queries agree with the picture.

use bevy::{math::DVec2, prelude::*};

use crate::{settings::smoothstep, terrain::space::Grid};

/// Patterns repeat after this many cells, so f32 serves them however far one goes.
pub(super) const PERIOD: i32 = 4096;
/// [`border_noise`] is no farther than this from 0.
pub(super) const MOST_BORDER_NOISE: f32 = 1.3;

/// Pattern units in a cell: a power of two that makes a unit about 1 long where cells are larger.
pub(super) fn units_per_cell(grid: &Grid) -> f32 {
    (grid.cell_size.max_element() as f32).log2().round().clamp(0.0, 8.0).exp2()
}

/// From about -1 to 1, at a point of sample space.
pub(super) fn border_noise(grid: &Grid, point: DVec2) -> f32 {
    let point = point * f64::from(units_per_cell(grid));
    0.55 * value_noise(2.0 * point - point.perp(), 128) + 0.45 * value_noise(point, 16) + 0.3 * value_noise(point, 4)
}

/// What `surface.wgsl` multiplies the ground's colour by, without the finest octave.
pub(super) fn mottle(grid: &Grid, point: DVec2, variation: f32) -> Vec3 {
    let point = point * f64::from(units_per_cell(grid));
    let turned = point - point.perp();
    let large = value_noise(point + turned, 128);
    let shade = 0.35 * value_noise(point, 16) - 0.3 * large + 0.4 * value_noise(point, 4);
    let broad = 0.75 * value_noise(turned, 512) + 0.35 * large;
    (1.0 + variation * (0.2 * shade + broad * vec3(0.26, 0.18, 0.1))).max(Vec3::ZERO)
}

fn value_noise(point: DVec2, wavelength: i32) -> f32 {
    let point = point.rem_euclid(DVec2::splat(PERIOD.into())) / f64::from(wavelength);
    let lattice = |x, z| hash(((point.as_ivec2() + ivec2(x, z)) & (PERIOD / wavelength - 1)).as_uvec2());
    let place = point.fract().as_vec2().map(|t| smoothstep(0.0, 1.0, t));
    lattice(0, 0).lerp(lattice(1, 0), place.x).lerp(lattice(0, 1).lerp(lattice(1, 1), place.x), place.y)
}

/// From -1 to 1.
pub(super) fn hash(corner: UVec2) -> f32 {
    let mixed = corner.x.wrapping_mul(0x9e37_79b1) ^ corner.y.wrapping_mul(0x85eb_ca77);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x2c1b_3c6d) >> 16) as f32 / 32767.5 - 1.0
}
