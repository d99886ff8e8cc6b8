//! A heightmap read at another cell size, as it is needed.

use bevy::{
    math::{DMat2, DVec2, dvec2},
    prelude::*,
};
use noise::{NoiseFn, Perlin};

use super::{MapWindow, Shape};
use crate::{
    settings::builders,
    terrain::{
        error::{TerrainError, require, require_length},
        space::{Grid, range_of, samples_of},
    },
};

/// Gives a heightmap's terrain cells of another size, so that a map with a sample every 90 metres
/// can be walked on and edited by the metre. Nothing more is stored.
///
/// The ground is a smooth surface through the file's samples. Edits can be as fine as the new cells.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::Resampling};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn(
///         Terrain::from_heightmap(assets.load("N44W072.hgt"))
///             .with_crop(URect::new(760, 820, 910, 930))
///             .with_resampling(Resampling::new(1.0).with_noise_height(3.0)),
///     );
/// }
/// ```
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct Resampling {
    /// The distance between the new samples, in the terrain's units. It is adjusted so that a
    /// whole number of cells spans the terrain.
    #[reflect(@0.001..=1000.0_f32)]
    pub cell_size: f32,
    /// Adds the detail that the file lacks: bumps no wider than its cells, which lift or lower the
    /// ground by at most this much. Steep ground gets all of it, and level ground, such as a lake,
    /// none.
    #[reflect(@0.0..=100.0_f32)]
    pub noise_height: f32,
    /// Each seed gives other bumps.
    pub seed: u32,
}

impl Resampling {
    /// Cells of this size, with no noise.
    pub const fn new(cell_size: f32) -> Self {
        Self { cell_size, noise_height: 0.0, seed: 0 }
    }

    builders! {
        with_cell_size => cell_size: f32,
        with_noise_height => noise_height: f32,
        with_seed => seed: u32,
    }

    /// The cell size, if every setting can be used.
    pub(crate) fn checked_cell_size(&self) -> Result<f64, TerrainError> {
        require((0.0..=1e6).contains(&self.noise_height), "resampling.noise_height", "from 0 to 1e6")?;
        require_length(self.cell_size, "resampling.cell_size")
    }
}

impl Default for Resampling {
    fn default() -> Self {
        Self::new(1.0)
    }
}

/// Turns and doubles the plane between octaves, so that no two share the noise's lattice.
const NEXT_OCTAVE: DMat2 = DMat2::from_cols(dvec2(1.6, 1.2), dvec2(-1.2, 1.6));
const MAX_OCTAVES: f64 = 10.0;
/// The slope from which the noise has its whole height.
const ROUGHEST_SLOPE: f64 = 0.4;
/// In two dimensions, the curve's negative weights add up to at most this.
const OVERSHOOT: f32 = 0.29;

pub(super) struct Resampled {
    pub window: MapWindow,
    /// The file's cells for each new one.
    step: DVec2,
    /// In the terrain's units.
    file_cell: DVec2,
    noise: Perlin,
    noise_height: f32,
    octaves: u32,
}

/// Catmull and Rom's weights for four samples at a `place` between the middle two, and their rates of change.
fn curve(place: f64) -> ([f64; 4], [f64; 4]) {
    const POLYNOMIALS: [[f64; 4]; 4] =
        [[0.0, -0.5, 1.0, -0.5], [1.0, 0.0, -2.5, 1.5], [0.0, 0.5, 2.0, -1.5], [0.0, 0.0, -0.5, 0.5]];
    (
        POLYNOMIALS.map(|[a, b, c, d]| a + place * (b + place * (c + place * d))),
        POLYNOMIALS.map(|[_, b, c, d]| b + place * (2.0 * c + place * 3.0 * d)),
    )
}

impl Resampled {
    pub fn new(window: MapWindow, grid: &Grid, settings: Resampling) -> Self {
        let step = window.last.as_dvec2() / grid.bounds().max.as_dvec2();
        Self {
            window,
            step,
            file_cell: grid.cell_size / step,
            noise: Perlin::new(settings.seed),
            noise_height: settings.noise_height,
            // The finest bumps are two to four new cells wide.
            octaves: (-step.min_element().log2()).clamp(0.0, MAX_OCTAVES) as u32,
        }
    }

    pub fn height(&self, sample: IVec2) -> f32 {
        let point = sample.as_dvec2() * self.step;
        let corner = point.as_ivec2();
        let (across, across_rates) = curve(point.x - f64::from(corner.x));
        let (down, down_rates) = curve(point.y - f64::from(corner.y));
        let mut height = 0.0;
        let mut rise = DVec2::ZERO;
        for row in 0..4 {
            for column in 0..4 {
                let known = f64::from(self.window.shape(corner + ivec2(column as i32, row as i32) - 1).height);
                height += known * across[column] * down[row];
                rise.x += known * across_rates[column] * down[row];
                rise.y += known * across[column] * down_rates[row];
            }
        }
        if self.noise_height > 0.0 {
            let steepness = ((rise / self.file_cell).length() / ROUGHEST_SLOPE).min(1.0);
            height += f64::from(self.noise_height) * steepness * self.bumps(point);
        }
        height as f32
    }

    /// From -1 to 1, at a point given in the file's cells.
    fn bumps(&self, point: DVec2) -> f64 {
        let mut point = point * self.file_cell / self.file_cell.max_element();
        let mut sum = 0.0;
        let mut amplitude = 0.5;
        for _ in 0..self.octaves {
            sum += amplitude * self.noise.get(point.to_array());
            amplitude *= 0.5;
            point = NEXT_OCTAVE * point + 7.31;
        }
        sum
    }

    /// A void takes the triangles around it in the file, so it reaches a whole cell of the file.
    pub fn with_hole(&self, sample: IVec2, height: f32) -> Shape {
        let hole = self.window.has_holes() && {
            let point = sample.as_dvec2() * self.step;
            let around = IRect { min: point.floor().as_ivec2(), max: point.ceil().as_ivec2() };
            samples_of(around).any(|known| self.window.shape(known).hole)
        };
        Shape { height, hole }
    }

    /// Limits for the heights that come from samples within `range`.
    pub fn widen(&self, range: Vec2) -> Vec2 {
        range + vec2(-1.0, 1.0) * (OVERSHOOT * (range.y - range.x) + self.noise_height)
    }

    /// Limits for the heights within a rectangle of new samples.
    pub fn bounds(&self, samples: IRect) -> Vec2 {
        /// Reading more of the file would cost a ray more than it saves.
        const MAX_READS: i32 = 64;
        let in_file = |sample: IVec2| (sample.as_dvec2() * self.step).as_ivec2();
        let support = IRect { min: in_file(samples.min) - 1, max: in_file(samples.max) + 2 };
        if (support.size() + 1).as_i64vec2().element_product() > MAX_READS.into() {
            return self.widen(self.window.outer_range());
        }
        self.widen(range_of(samples_of(support).map(|known| self.window.shape(known).height)))
    }
}
