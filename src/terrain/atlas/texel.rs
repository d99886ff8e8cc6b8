//! The 128 bits that the atlas holds for each sample. `atlas.wgsl` unpacks them.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::terrain::source::{RIM, Shape};

const HOLE_BIT: u32 = 1 << 16;
const ROUGHNESS_SHIFT: u32 = 17;
/// A roughness is ten bits of its float: five of the exponent, from 2^-24 up, and five of the mantissa.
const ROUGHNESS_OFFSET: u32 = (127 - 24) << 5;
const RIM_CODE: u32 = 1023;

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Texel {
    height: u32,
    /// The normal's x and z, in 16 bits each.
    tilt: u32,
    /// Those of the parent tile's normal in 8 bits each, then the hole bit and the roughness.
    packed: u32,
    /// Eight weights of 4 bits.
    pub(super) paint: u32,
}

impl Texel {
    /// For the header and the records, which are four words of their own.
    pub(super) fn from_words(words: [u32; 4]) -> Self {
        bytemuck::cast(words)
    }

    #[inline]
    pub(super) fn set_surface(&mut self, shape: Shape, tilt: Vec2, parents_tilt: Vec2) {
        self.height = shape.height.to_bits();
        self.tilt = pack_signed(tilt, 16);
        let roughness = self.packed & (RIM_CODE << ROUGHNESS_SHIFT);
        self.packed = roughness | pack_signed(parents_tilt, 8) | if shape.hole { HOLE_BIT } else { 0 };
    }

    #[inline]
    pub(super) fn set_roughness(&mut self, roughness: f32) {
        let code = (roughness.to_bits() >> 18).saturating_sub(ROUGHNESS_OFFSET).min(RIM_CODE - 1);
        let code = if roughness == RIM { RIM_CODE } else { code };
        self.packed = self.packed & !(RIM_CODE << ROUGHNESS_SHIFT) | code << ROUGHNESS_SHIFT;
    }

    #[inline]
    pub(super) fn height(&self) -> f32 {
        f32::from_bits(self.height)
    }

    #[inline]
    pub(super) fn roughness(&self) -> f32 {
        match self.packed >> ROUGHNESS_SHIFT {
            RIM_CODE => RIM,
            code => f32::from_bits((code + ROUGHNESS_OFFSET) << 18),
        }
    }

    /// Whether they differ in nothing but paint.
    #[inline]
    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        self.height == other.height && self.tilt == other.tilt && self.packed == other.packed
    }
}

/// Two values from -1 to 1, in `bits` each, as WGSL's `unpack*snorm` reads them.
#[inline]
fn pack_signed(values: Vec2, bits: u32) -> u32 {
    let pack = |value: f32| {
        let steps = value * ((1 << (bits - 1)) - 1) as f32;
        (steps + 0.5_f32.copysign(steps)) as i32 as u32 & ((1 << bits) - 1)
    };
    pack(values.x) | pack(values.y) << bits
}
