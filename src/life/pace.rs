//! How much one frame may take on.

use std::time::Duration;

use bevy::prelude::*;

use crate::settings::builders;

/// The kernel of the fast path runs this many generations in a dispatch.
pub(super) const BATCH: u64 = 9;
/// Up to this many generations in a frame are painted one by one, which keeps the trail exact.
pub(super) const PAINTED_STEPS: u64 = 4;
/// Any device does this many cell updates without a stutter.
const HARMLESS_UPDATES: f32 = (1 << 26) as f32;
/// Boards that run flat out may lengthen a slow game's frames by this factor.
const SLOWDOWN: f32 = 1.5;
const MOST_GROWTH: f32 = 1.5;

/// The time that all [`Life`](super::Life) boards share. What does not fit waits for the next frame.
///
/// ```
/// # use std::time::Duration;
/// # use bevy::prelude::*;
/// # use bevy_relief::life::LifeBudget;
/// App::new().insert_resource(LifeBudget::default().with_frame(Duration::from_millis(16)));
/// ```
#[derive(Resource, Reflect, Clone, Debug, PartialEq)]
#[reflect(Resource, Default, Clone)]
#[non_exhaustive]
pub struct LifeBudget {
    /// Boards on the GPU fill a frame up to this length, or up to half again the length of a slower game's.
    /// Boards on the CPU get half of it. One board gets on in every frame, however long that takes: by a
    /// generation, or by nine of a B/S rule on the GPU.
    pub frame: Duration,
}

impl Default for LifeBudget {
    fn default() -> Self {
        Self { frame: Duration::from_millis(25) }
    }
}

impl LifeBudget {
    builders! {
        with_frame => frame: Duration,
    }

    /// What the boards may take of the main thread and the render thread.
    pub(super) fn cpu_time(&self) -> Duration {
        self.frame.clamp(Duration::from_micros(200), Duration::from_secs(60)) / 2
    }
}

/// Turns a speed into whole generations.
#[derive(Default)]
pub(super) struct Clock {
    owed: f64,
}

impl Clock {
    pub fn advance(&mut self, speed: f32, seconds: f32) {
        // What the board could not keep up with is forgotten, not made up for later.
        let (speed, most_owed) = (f64::from(speed), f64::from(speed * seconds.max(0.5)) + 1.0);
        self.owed = (self.owed + speed * f64::from(seconds)).min(most_owed);
    }

    /// The generations that are due. A sleeping board could do any number, so it is bounded.
    pub fn take(&mut self) -> u64 {
        // Frame times are rounded, and 20 a second must not come to 19 after one second.
        let due = ((self.owed + 1e-6) as u64).min(1 << 20);
        self.owed -= due as f64;
        due
    }

    pub fn give_back(&mut self, generations: u64) {
        self.owed += generations as f64;
    }
}

/// Learns from the length of frames how many cell updates the GPU may be given in one.
#[derive(Default)]
pub(super) struct Throttle {
    allowance: f32,
    /// The length of a frame that the boards are not to blame for.
    calm_seconds: f32,
    spent: f32,
    was_short: bool,
}

impl Throttle {
    /// `seconds` have passed since the GPU was last given work.
    pub fn allowance(&mut self, budget: &LifeBudget, seconds: f32) -> f32 {
        let was_light = self.spent.min(self.allowance) <= HARMLESS_UPDATES;
        self.calm_seconds = if was_light { seconds } else { self.calm_seconds.min(seconds) };
        let target = budget.frame.as_secs_f32().max(SLOWDOWN * self.calm_seconds);
        // The boards are blamed for a third of the frame at least, since a calm one may have held a step of theirs.
        let boards_seconds = (seconds - self.calm_seconds).max(seconds / 3.0).max(1e-4);
        let room = 1.0 + (target - seconds) / boards_seconds;
        if room < 1.0 {
            self.allowance = self.allowance.min(self.spent) * room.max(0.5);
        } else if self.was_short {
            // Only work that was really done says how much more would fit.
            self.allowance = (self.spent * room).clamp(self.allowance, MOST_GROWTH * self.allowance);
        }
        self.allowance = self.allowance.max(HARMLESS_UPDATES);
        self.allowance
    }

    /// Says how many updates the GPU was most likely given, and whether a board wanted more.
    pub fn spend(&mut self, updates: f32, was_short: bool) {
        self.spent = updates;
        self.was_short = was_short;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_does_not_depend_on_the_frame_rate() {
        for frames_a_second in [7, 60, 144] {
            let mut clock = Clock::default();
            let due = |_| {
                clock.advance(20.0, 1.0 / frames_a_second as f32);
                clock.take()
            };
            assert!((199..=200).contains(&(0..10 * frames_a_second).map(due).sum::<u64>()));
        }
    }

    #[test]
    fn flat_out_fills_the_frame_without_freezing_it() {
        let budget = LifeBudget::default();
        for (rest_of_frame, seconds_an_update) in [(0.005, 1e-13), (0.005, 4e-11), (0.1, 4e-11)] {
            let (mut throttle, mut frame) = (Throttle::default(), rest_of_frame);
            for _ in 0..100 {
                let updates = throttle.allowance(&budget, frame);
                frame = rest_of_frame + updates * seconds_an_update;
                throttle.spend(updates, true);
            }
            let target = budget.frame.as_secs_f32().max(SLOWDOWN * rest_of_frame);
            assert!((0.7 * target..1.3 * target).contains(&frame), "{frame} against {target}");
        }
    }
}
