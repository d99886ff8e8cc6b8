//! Keeps numbers from public fields within what the shaders can use.

use std::ops::RangeInclusive;

use bevy::reflect::Reflect;

/// An attribute for a struct that is too wide for the overlay's panel unless each field is folded.
#[derive(Reflect)]
pub(crate) struct FoldedInParts;

/// `value` clamped to `range`; NaN becomes the value in `range` nearest to zero.
pub(crate) fn within(value: f32, range: RangeInclusive<f32>) -> f32 {
    let value = if value.is_nan() { 0.0 } else { value };
    value.clamp(*range.start(), *range.end())
}

/// Declares a `with_*` builder for each listed public field.
macro_rules! builders {
    ($($name:ident => $field:ident: $type:ty),+ $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $name(mut self, $field: $type) -> Self {
            self.$field = $field.into();
            self
        }
    )+};
}
pub(crate) use builders;

/// 0 up to `from`, 1 from `to`, and a smooth curve between, as in WGSL.
#[inline]
pub(crate) fn smoothstep(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
