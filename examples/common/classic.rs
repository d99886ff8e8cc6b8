//! The textbook scenes, built from the crate's ordinary parts.

use std::f32::consts::PI;

use bevy::{camera::Exposure, core_pipeline::tonemapping::Tonemapping, prelude::*};
use bevy_relief::{
    life::Pattern,
    noise::{NoiseFn, Value},
    prelude::*,
    terrain::{Band, LayerHeights},
};

const FIELD_OF_VIEW: f32 = 50.0 * PI / 180.0;

/// 10 x 10 units of hills and flat lakes, for a picture `rows` pixels high.
pub fn terrain(seed: u32, rows: u32) -> impl Bundle {
    let noise = Value::new(seed);
    let octave =
        move |x: f64, z: f64, scale: f64| (noise.get([x * scale + 40.0, z * scale + 40.0]) * 0.5 + 0.5) / (2.0 * scale);
    let height = move |x: f64, z: f64| {
        (3.0 * [1.0, 2.0, 4.0, 8.0].map(|scale| octave(0.3 * x, 0.3 * z, scale)).iter().sum::<f64>() - 1.1).max(0.0)
    };
    // The classic cuts a side of 1.25 units into 96 / distance segments, and at most 64.
    let focal_length = rows as f32 / 2.0 / (FIELD_OF_VIEW / 2.0).tan();
    let detail = TerrainDetail::default().with_triangle_pixels(1.25 / 96.0 * focal_length);

    let layer = |red, green, blue| TerrainLayer::new(LinearRgba::rgb(red, green, blue)).with_roughness(1.0);
    let from = |start: f32, end: f32| Band::above(start.midpoint(end), end - start);
    let layers = TerrainLayers::new([
        layer(0.05, 0.15, 0.35),
        layer(0.6, 0.55, 0.35).with_heights(from(0.0, 0.05)),
        layer(0.12, 0.35, 0.08).with_heights(from(0.1, 0.3)),
        layer(0.3, 0.27, 0.25).with_heights(from(0.55, 0.8)),
        layer(0.3, 0.27, 0.25).with_slopes(from(0.75_f32.acos().to_degrees(), 0.6_f32.acos().to_degrees())),
        layer(0.9, 0.9, 0.9).with_heights(from(1.1, 1.3)),
    ]);
    let terrain = Terrain::from_fn(height).with_size(Vec2::splat(10.0)).with_cell_size(10.0 / 512.0);
    (terrain, detail, layers.with_heights(LayerHeights::Absolute).with_variation(0.0))
}

pub fn terrain_projection() -> Projection {
    PerspectiveProjection { fov: FIELD_OF_VIEW, ..default() }.into()
}

/// For the camera: no tonemapping, purple haze, and an ambient light of 0.15.
pub fn terrain_air() -> impl Bundle {
    let color = Color::linear_rgb(0.32, 0.30, 0.36);
    let fog = DistanceFog { color, falloff: FogFalloff::ExponentialSquared { density: 0.002_f32.sqrt() }, ..default() };
    (Camera { clear_color: color.into(), ..default() }, Tonemapping::None, fog, ambient(0.15))
}

/// Shows a surface at this part of its albedo.
pub fn ambient(part: f32) -> AmbientLight {
    AmbientLight { brightness: part / Exposure::default().exposure(), ..default() }
}

/// Shows a surface that faces it at its albedo.
pub fn sun(toward_light: Vec3) -> impl Bundle {
    let light = DirectionalLight { illuminance: PI / Exposure::default().exposure(), ..default() };
    (light, Transform::default().looking_to(-toward_light, Vec3::Y))
}

/// A quarter of the cells alive, by a linear congruential generator.
pub fn soup(size: UVec2, mut state: u32) -> Option<Pattern> {
    Pattern::from_fn(size, |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        u8::from(state >> 24 < 64)
    })
}
