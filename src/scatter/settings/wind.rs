//! The wind.

use bevy::prelude::*;

use crate::settings::builders;

/// The one wind that all trees and grass sway in.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::scatter::Wind;
/// fn storm(mut wind: ResMut<Wind>, time: Res<Time>) {
///     wind.velocity.smooth_nudge(&vec2(18.0, 6.0), 0.2, time.delta_secs());
/// }
/// ```
#[derive(Resource, Reflect, Clone, Debug, PartialEq)]
#[reflect(Resource, Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct Wind {
    /// Along world x and z, in units a second. A breeze has 4, and a storm 20.
    pub velocity: Vec2,
    /// From 0 for a steady wind to 1 for one that comes in waves, with calm between them.
    #[reflect(@0.0..=1.0_f32)]
    pub gusts: f32,
}

impl Default for Wind {
    fn default() -> Self {
        Self { velocity: vec2(3.5, 1.5), gusts: 0.7 }
    }
}

impl Wind {
    builders! {
        with_velocity => velocity: Vec2,
        with_gusts => gusts: f32,
    }
}
