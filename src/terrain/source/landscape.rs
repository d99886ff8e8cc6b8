//! The built-in landscape: ridged mountains between rolling lowlands with lakes.

use bevy::math::{DMat2, DVec2, Vec2, dvec2, vec2};
use noise::{NoiseFn, Perlin};

/// Turns and doubles the plane between octaves, so that no two share the noise's lattice.
const NEXT_OCTAVE: DMat2 = DMat2::from_cols(dvec2(1.62, 1.22), dvec2(-1.22, 1.62));
const RIDGE_OCTAVES: usize = 11;
/// In metres.
const RIDGE_SPACING: f64 = 5600.0;
const MOUNTAIN_HEIGHT: f64 = 900.0;

pub(super) struct Landscape(Perlin);

impl Landscape {
    /// No height lies outside this: the noise is within ±1, so the lowland is within ±34.1, and the
    /// ridges' octaves add up to at most 0.8 / (1 - 0.47).
    pub const RANGE: Vec2 = vec2(-140.0, 1600.0);

    pub fn new(seed: u32) -> Self {
        Self(Perlin::new(seed))
    }

    /// The height in metres at a point given in metres.
    pub fn height(&self, point: DVec2) -> f64 {
        let bend = dvec2(self.noise(point / 3100.0 + 17.3), self.noise(point / 3100.0 - 41.7));
        let point = point + 300.0 * bend;
        let upland = (0.62 + 0.75 * self.noise(point / 9100.0 + 5.6)).clamp(0.0, 1.0);
        let upland = upland * upland * (3.0 - 2.0 * upland);
        let ridges = self.ridges(point / RIDGE_SPACING + dvec2(0.37, 8.21));
        let lowland = 26.0 * self.noise(point / 870.0 + 3.1)
            + 7.0 * self.noise(NEXT_OCTAVE * point / 470.0)
            + 1.1 * self.noise(point / 53.0 + 9.4);
        lowland + MOUNTAIN_HEIGHT * (0.18 + 0.82 * upland) * ridges * ridges.sqrt() - 105.0
    }

    /// Musgrave's ridged multifractal: each octave is strong only on the crests of the one
    /// before, which leaves the valleys smooth.
    fn ridges(&self, mut point: DVec2) -> f64 {
        let (mut sum, mut amplitude, mut weight) = (0.0, 0.8, 1.0);
        for _ in 0..RIDGE_OCTAVES {
            let noise = self.noise(point);
            // The small constant rounds the crest off.
            let crest = (1.0 - (noise * noise + 0.0006).sqrt()).powi(2) * weight;
            sum += amplitude * crest;
            weight = (0.3 + crest * 1.4).min(1.0);
            amplitude *= 0.47;
            point = NEXT_OCTAVE * point + 11.37;
        }
        sum
    }

    fn noise(&self, point: DVec2) -> f64 {
        self.0.get(point.to_array())
    }
}
