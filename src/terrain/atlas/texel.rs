//! The 128 bits that the atlas holds for each sample. `atlas.wgsl` unpacks them.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::terrain::{
    field::Paint,
    source::{RIM, Shape},
};

const HOLE_BIT: u32 = 1;
const LAYERS_SHIFT: u32 = 16;
const LAYERS_MASK: u32 = 0xff << LAYERS_SHIFT;
const ROUGHNESS_SHIFT: u32 = 24;
/// A roughness is eight bits of its float: five of the exponent, from 2^-20 up, and three of the mantissa.
const ROUGHNESS_OFFSET: u32 = (127 - 20) << 3;
const RIM_CODE: u32 = 255;
/// In 65535ths. Fainter paint is left out, so that it takes no bits from the rest.
const FAINTEST_PAINT: u16 = 96;

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Texel {
    height: u32,
    /// The normal's x and z, in 16 bits each; but the lowest bit is set in a hole.
    tilt: u32,
    /// Those of the parent tile's normal in 8 bits each, a bit for each layer that is painted, and the roughness.
    packed: u32,
    /// The painted layers' weights, which share the bits: 16 each for two, 10 for three, and so on.
    paint: u32,
}

impl Texel {
    /// For the header and the records, which are four words of their own.
    pub(super) fn from_words(words: [u32; 4]) -> Self {
        bytemuck::cast(words)
    }

    #[inline]
    pub(super) fn set_surface(&mut self, shape: Shape, tilt: Vec2, parents_tilt: Vec2) {
        self.height = shape.height.to_bits();
        self.tilt = pack_signed(tilt, 16) & !HOLE_BIT | u32::from(shape.hole);
        self.packed = self.packed & !0xffff | pack_signed(parents_tilt, 8);
    }

    #[inline]
    pub(super) fn set_paint(&mut self, paint: Paint) {
        self.packed &= !LAYERS_MASK;
        self.paint = 0;
        if paint.is_clear() {
            return;
        }
        let painted = (0..).zip(paint.0).filter(|&(_, weight)| weight >= FAINTEST_PAINT);
        let bits = 32 / (painted.clone().count() as u32).max(2);
        for (place, (layer, weight)) in (0..).zip(painted) {
            self.packed |= 1 << (LAYERS_SHIFT + layer);
            self.paint |= ((u32::from(weight) * ((1 << bits) - 1) + 0x7fff) / 0xffff) << (place * bits);
        }
    }

    #[inline]
    pub(super) fn set_roughness(&mut self, roughness: f32) {
        let code = ((roughness.to_bits() + (1 << 19)) >> 20).saturating_sub(ROUGHNESS_OFFSET).min(RIM_CODE - 1);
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
            code => f32::from_bits((code + ROUGHNESS_OFFSET) << 20),
        }
    }

    /// Whether they differ in nothing but paint.
    #[inline]
    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        self.height == other.height && self.tilt == other.tilt && (self.packed ^ other.packed) & !LAYERS_MASK == 0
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
