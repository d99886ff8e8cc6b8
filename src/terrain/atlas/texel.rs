//! The 128 bits that the atlas holds for each sample. `atlas.wgsl` unpacks them.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::{
    maps::texels::to_u8,
    terrain::{
        field::Paint,
        source::{RIM, Shape},
    },
};

/// How many layers have a bit in a [`Texel`]. The rest have theirs in an [`Extra`].
pub(super) const NARROW_LAYERS: usize = 8;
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
    /// From the lowest bit up: one that is set in a hole, 7 of hollowness, and 12 each of the normal's x and z.
    tilt: u32,
    /// Those of the parent tile's normal in 8 bits each, a bit for each narrow layer that is painted, and the roughness.
    packed: u32,
    /// The painted layers' weights, which share the bits: 16 each for two, 10 for three, and so on.
    paint: u32,
}

/// What few tiles need beside their texels: a bit for each later layer that is painted, and the tint.
/// Two share a texel of the atlas.
pub(super) type Extra = [u32; 2];

impl Texel {
    /// For the header and the records, which are four words of their own.
    pub(super) fn from_words(words: [u32; 4]) -> Self {
        bytemuck::cast(words)
    }

    /// Its two halves, where it holds extras.
    pub(super) fn extras(&mut self) -> &mut [Extra; 2] {
        bytemuck::cast_mut(self)
    }

    #[inline]
    pub(super) fn set_surface(&mut self, shape: Shape, tilt: Vec2, parents_tilt: Vec2, hollow: f32) {
        self.height = shape.height.to_bits();
        self.tilt = pack_signed(tilt, 12) << 8 | pack_signed(vec2(hollow, 0.0), 7) << 1 | u32::from(shape.hole);
        self.packed = self.packed & !0xffff | pack_signed(parents_tilt, 8);
    }

    #[inline]
    pub(super) fn set_paint(&mut self, paint: Paint) -> Extra {
        self.packed &= !LAYERS_MASK;
        self.paint = 0;
        if paint.is_clear() {
            return [0; 2];
        }
        let painted = paint.layers().filter(|&(_, weight)| weight >= FAINTEST_PAINT);
        let bits = 32 / (painted.clone().count() as u32).max(2);
        let mut layers = 0;
        for (place, (layer, weight)) in (0..).zip(painted) {
            layers |= 1 << layer;
            self.paint |= ((u32::from(weight) * ((1 << bits) - 1) + 0x7fff) / 0xffff) << (place * bits);
        }
        self.packed |= layers << LAYERS_SHIFT & LAYERS_MASK;
        // Square roots give dark colours their share of the steps.
        let tint = paint.tint.map(|channel| to_u8((f32::from(channel) / 65535.0).sqrt()));
        [layers >> NARROW_LAYERS << NARROW_LAYERS, u32::from_le_bytes(tint)]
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

/// Two values from -1 to 1, in `bits` each, in two's complement.
#[inline]
fn pack_signed(values: Vec2, bits: u32) -> u32 {
    let pack = |value: f32| {
        let steps = value * ((1 << (bits - 1)) - 1) as f32;
        (steps + 0.5_f32.copysign(steps)) as i32 as u32 & ((1 << bits) - 1)
    };
    pack(values.x) | pack(values.y) << bits
}
