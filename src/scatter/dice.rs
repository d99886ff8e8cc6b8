//! Random numbers and noise. Saved ids depend on their every bit, so they are not left to a library.

use bevy::{math::DVec2, prelude::*};

use crate::settings::smoothstep;

/// Steele, Lea and Flood's SplitMix64.
pub(super) struct Dice(pub u64);

impl Dice {
    /// The throws that belong to one point.
    #[inline]
    pub fn at(seed: u64, x: i64, z: i64) -> Self {
        Self(Self(Self(seed ^ x as u64).bits() ^ z as u64).bits())
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: i64) -> i64 {
        (self.bits() % end as u64) as i64
    }

    /// From 0 up to 1.
    #[inline]
    pub fn fraction(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    pub fn between(&mut self, from: f32, to: f32) -> f32 {
        from + (to - from) * self.fraction()
    }

    /// From -1 to 1 along each axis.
    pub fn offset(&mut self) -> Vec3 {
        vec3(self.between(-1.0, 1.0), self.between(-1.0, 1.0), self.between(-1.0, 1.0))
    }
}

/// From -1 to 1, with a wavelength of 1.
pub(super) fn value_noise(seed: u64, place: DVec2) -> f32 {
    wrapping_noise(seed, place, [i64::MAX; 2])
}

/// The same, repeating after a `period` along each axis.
pub(super) fn wrapping_noise(seed: u64, place: DVec2, period: [i64; 2]) -> f32 {
    let first = place.floor();
    let corner = |x: i64, z: i64| {
        let mut dice = Dice::at(seed, (first.x as i64 + x) % period[0], (first.y as i64 + z) % period[1]);
        dice.between(-1.0, 1.0)
    };
    let along = (place - first).as_vec2().map(|part| smoothstep(0.0, 1.0, part));
    corner(0, 0).lerp(corner(1, 0), along.x).lerp(corner(0, 1).lerp(corner(1, 1), along.x), along.y)
}
