//! Makes the texture that `shadows.wgsl` reads.

use std::{f64::consts::TAU, sync::Arc};

use bevy::{
    asset::RenderAssetUsages,
    math::{DVec2, DVec3},
    prelude::*,
    render::render_resource::TextureFormat,
};
use half::f16;

use super::sweep::sweep;
use crate::{
    background::pause,
    maps::texels::image,
    settings::smoothstep,
    terrain::{
        field::{Dirty, Field},
        space::{Lattice, Raster, lift, range_of},
    },
};

/// Half the sun's width, in radians.
const SUN_RADIUS: f32 = 0.0047;
/// In spacings of the lattice: how far ground may lie under the coarse heights without shading itself.
const BIAS: f32 = 0.12;
/// Heights are read this many rows at a time.
const BAND_ROWS: i32 = 16;
const SKY_DIRECTIONS: u32 = 6;
/// The slope of each ring of directions, and the part of an open sky's light that comes from around it.
const SKY_RINGS: [(f64, f32); 2] = [(0.35, 0.3), (0.85, 0.4)];

/// What does not depend on the sun.
pub(super) struct Skyline {
    pub heights: Raster<f32>,
    /// The part of the sky's light that each point gets.
    open_sky: Vec<f32>,
    /// The length between points along x and z.
    spacing: DVec2,
}

impl Skyline {
    /// `old` is one of the same lattice, with what has changed since.
    pub async fn new(field: &Field, lattice: Lattice, old: Option<(Arc<Self>, Dirty)>) -> Self {
        let (mut heights, parts) = match old {
            Some((old, dirty)) => {
                let changed = dirty.iter().filter_map(|change| lattice.within(field.grid.with_beyond(change.samples)));
                (old.heights.clone(), changed.collect())
            }
            None => (Raster::filled(lattice, 0.0), vec![lattice]),
        };
        for Lattice { level, points } in parts {
            for top in (points.min.y..=points.max.y).step_by(BAND_ROWS as usize) {
                let band = IRect::new(points.min.x, top, points.max.x, points.max.y.min(top + BAND_ROWS - 1));
                let shapes = field.shapes(Lattice::new(level, band));
                heights.update(band, |point, height| *height = shapes[point].height);
                pause().await;
            }
        }

        let spacing = field.grid.cell_size * f64::from(1 << lattice.level);
        let softness = spacing.max_element() as f32;
        let mut open_sky = vec![1.0; heights.values.len()];
        for (ring, (slope, share)) in SKY_RINGS.into_iter().enumerate() {
            for turn in 0..SKY_DIRECTIONS {
                let heading =
                    DVec2::from_angle(TAU * (f64::from(turn) + 0.5 * ring as f64 + 0.2) / f64::from(SKY_DIRECTIONS));
                sweep(&heights, lift(heading / spacing, slope), |index, top, steps| {
                    // Each direction stands for a wide patch of sky, so its shadow is very soft.
                    let width = 0.25 * softness * (steps + 1.0);
                    open_sky[index] -=
                        share / SKY_DIRECTIONS as f32 * smoothstep(-width, width, top - heights.values[index]);
                })
                .await;
            }
        }
        Self { heights, open_sky, spacing }
    }

    /// The image, and the height that it calls 0 and the one that it counts in. `to_sun` is in sample space.
    ///
    /// A texel has the height of the shadow's top in two halves, half the width of its soft edge, and the sky.
    pub async fn shadow_map(&self, to_sun: DVec3) -> (Image, Vec2) {
        let Lattice { level, points } = self.heights.lattice;
        let spacing = self.spacing.max_element() as f32;
        let range = range_of(self.heights.values.iter().copied());
        let frame = vec2(range.x.midpoint(range.y), (range.y - range.x).max(spacing));

        let mut texels = vec![[0; 4]; self.open_sky.len()];
        sweep(&self.heights, lift(to_sun.xz() / f64::from(1 << level), to_sun.y), |index, top, steps| {
            let half_width = spacing * (BIAS + SUN_RADIUS * steps);
            // Near the ground, so that it blends well between points.
            let ground = self.heights.values[index];
            let margin = 4.0 * (spacing + half_width);
            let top = ((top - BIAS * spacing).clamp(ground - margin, ground + margin) - frame.x) / frame.y;
            let coarse = f16::from_f32(top);
            let rest = [top - coarse.to_f32(), half_width / frame.y, self.open_sky[index]].map(f16::from_f32);
            texels[index] = [coarse, rest[0], rest[1], rest[2]].map(f16::to_bits);
        })
        .await;
        let map =
            image((points.size() + 1).as_uvec2(), TextureFormat::Rgba16Float, bytemuck::cast_slice(&texels).to_vec());
        (
            Image { asset_usage: RenderAssetUsages::RENDER_WORLD, sampler: bevy::image::ImageSampler::linear(), ..map },
            frame,
        )
    }
}
