//! The waves, as `water.wgsl` draws them, and the clock that they keep.

use std::f32::consts::TAU;

use bevy::prelude::*;

use super::{WaterLook, WaterState};

/// In seconds. Everything that moves repeats after this, as Bevy's time in shaders does.
const PERIOD: f32 = 3600.0;
/// Each wave's direction, and its length and amplitude as parts of the longest's and of the wave height.
const WAVES: [(Vec2, f32, f32); 4] = [
    (vec2(0.96, 0.28), 1.0, 0.22),
    (vec2(0.6, 0.8), 0.63, 0.14),
    (vec2(0.8, -0.6), 0.41, 0.09),
    (vec2(-0.28, 0.96), 0.29, 0.05),
];

/// The time that waves keep: `Time`, plus an offset.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// fn keep_the_servers_time(servers_seconds: In<f32>, mut clock: ResMut<WaterClock>, time: Res<Time>) {
///     clock.offset += *servers_seconds - clock.seconds(&time);
/// }
/// ```
#[derive(Resource, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Resource, Default, Clone)]
#[non_exhaustive]
pub struct WaterClock {
    /// In seconds. To have a client's waves where its server's are, set it to how far the server's clock is ahead.
    pub offset: f32,
    /// Then the offset is the whole of it.
    is_stopped: bool,
}

impl WaterClock {
    /// From 0 up to an hour, after which the waves repeat.
    pub fn seconds(&self, time: &Time) -> f32 {
        let [rate, offset] = self.rate_and_offset().to_array();
        (time.elapsed_secs_wrapped() * rate + offset).rem_euclid(PERIOD)
    }

    pub(super) fn rate_and_offset(&self) -> Vec2 {
        vec2(f32::from(!self.is_stopped), if self.offset.is_finite() { self.offset.rem_euclid(PERIOD) } else { 0.0 })
    }
}

pub(super) fn follow_state(mut clock: ResMut<WaterClock>, state: Res<State<WaterState>>, time: Res<Time>) {
    let is_stopped = *state.get() == WaterState::Paused;
    if clock.is_stopped != is_stopped {
        clock.offset += time.elapsed_secs_wrapped() * if is_stopped { 1.0 } else { -1.0 };
        clock.is_stopped = is_stopped;
    }
}

/// For each wave: its cycles for each unit along x and z, its cycles a second, and its amplitude.
pub(super) fn waves_of(look: &WaterLook) -> [Vec4; 4] {
    let height = look.usable_wave_height();
    WAVES.map(|(direction, length, amplitude)| {
        let length = length * (40.0 * height).max(10.0);
        // Waves in deep water under the Earth's gravity, tuned to fit the period.
        let frequency = ((9.81 / (TAU * length)).sqrt() * PERIOD).round() / PERIOD;
        (direction / length).extend(frequency).extend(amplitude * height)
    })
}

/// How far they lift the surface at a world x and z.
pub(super) fn lift(look: &WaterLook, point: Vec2, seconds: f32) -> f32 {
    let of_one = |wave: Vec4| wave.w * (TAU * (wave.xy().dot(point).fract() - (wave.z * seconds).fract())).sin();
    waves_of(look).into_iter().map(of_one).sum()
}
