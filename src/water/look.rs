//! How a body of water looks and moves.

use bevy::prelude::*;

use crate::settings::{builders, within};

/// The look of a [`Sea`](super::Sea), [`Lake`](super::Lake) or [`River`](super::River). Lengths are in world units.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// let swamp = (Lake::default(), WaterLook::default().with_color(Color::srgb(0.1, 0.15, 0.05)).with_clarity(0.5));
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::water"]
#[non_exhaustive]
pub struct WaterLook {
    /// Where it is deep.
    pub color: Color,
    /// Where its bed still shows.
    pub shallow_color: Color,
    /// The depth at which it hides most of its bed.
    #[reflect(@0.01..=100.0_f32)]
    pub clarity: f32,
    /// From the lowest trough to the highest crest. Higher waves are longer. A river has none.
    #[reflect(@0.0..=10.0_f32)]
    pub wave_height: f32,
    /// The slope of the small ripples, which only the light shows.
    #[reflect(@0.0..=1.0_f32)]
    pub ripples: f32,
    /// How much foam there is at the shore and in rapids.
    #[reflect(@0.0..=2.0_f32)]
    pub foam: f32,
    /// What it reflects for a camera that has no environment map.
    pub sky_color: Color,
}

impl Default for WaterLook {
    fn default() -> Self {
        Self {
            color: LinearRgba::rgb(0.003, 0.021, 0.03).into(),
            shallow_color: LinearRgba::rgb(0.02, 0.12, 0.1).into(),
            clarity: 4.0,
            wave_height: 0.1,
            ripples: 0.12,
            foam: 0.6,
            sky_color: Color::srgb(0.5, 0.68, 0.9),
        }
    }
}

impl WaterLook {
    builders! {
        with_color => color: Color,
        with_shallow_color => shallow_color: Color,
        with_clarity => clarity: f32,
        with_wave_height => wave_height: f32,
        with_ripples => ripples: f32,
        with_foam => foam: f32,
        with_sky_color => sky_color: Color,
    }

    pub(super) fn usable_clarity(&self) -> f32 {
        within(self.clarity, 0.01..=1e6)
    }

    pub(super) fn usable_wave_height(&self) -> f32 {
        within(self.wave_height, 0.0..=100.0)
    }
}

/// Linear, from 0 to 1.
pub(super) fn usable_color(color: Color) -> Vec3 {
    color.to_linear().to_vec3().map(|channel| within(channel, 0.0..=1.0))
}
