//! How many generations one frame may take on.

use super::board::{Board, Packing};

/// The kernel of the fast path runs this many generations in a dispatch.
pub(super) const BATCH: u64 = 8;
const MAX_DISPATCHES: f32 = 1024.0;
/// Any device does this many cell updates without a stutter.
const HARMLESS_UPDATES: u32 = 1 << 24;
const SHORTEST_TARGET_SECONDS: f32 = 1.0 / 40.0;
/// A board that runs flat out may lengthen a slow game's frames by this factor.
const SLOWDOWN: f32 = 1.5;

/// Turns a speed into whole generations.
#[derive(Default)]
pub(super) struct Clock {
    owed: f64,
}

impl Clock {
    pub fn advance(&mut self, speed: f32, seconds: f32) {
        // What the GPU could not keep up with is forgotten, not made up for later.
        let (speed, most_owed) = (f64::from(speed), f64::from(speed * seconds.max(0.5)) + 1.0);
        self.owed = (self.owed + speed * f64::from(seconds)).min(most_owed);
    }

    pub fn take(&mut self, most: u64) -> u64 {
        // Frame times are rounded, and 20 a second must not come to 19 after one second.
        let due = ((self.owed + 1e-6) as u64).min(most);
        self.owed -= due as f64;
        due
    }
}

/// Raises the generations in a frame while frames stay short, and lowers them when they do not.
#[derive(Default)]
pub(super) struct Throttle {
    generations: f32,
    /// The length of a frame that this board is not to blame for.
    calm_seconds: f32,
    was_full: bool,
}

impl Throttle {
    /// `seconds` have passed since the board was last given work.
    pub fn allowance(&mut self, board: &Board, seconds: f32) -> u64 {
        let fast = board.packing() == Packing::Bits;
        let updates = board.size.element_product().saturating_mul(if fast { 1 } else { 16 });
        let least = (HARMLESS_UPDATES / updates).clamp(1, 64) as f32;
        if !self.was_full || self.generations <= least {
            self.calm_seconds = seconds;
        }
        if self.was_full {
            self.generations *=
                (SHORTEST_TARGET_SECONDS.max(SLOWDOWN * self.calm_seconds) / seconds.max(1e-4)).clamp(0.5, 1.25);
        }
        self.generations =
            self.generations.clamp(least, if fast { BATCH as f32 * MAX_DISPATCHES } else { MAX_DISPATCHES });
        let generations = self.generations as u64;
        if generations > BATCH { generations / BATCH * BATCH } else { generations }
    }

    /// Says whether the whole allowance was used.
    pub fn spent(&mut self, all: bool) {
        self.was_full = all;
    }
}

#[cfg(test)]
mod tests {
    use bevy::prelude::*;

    use super::*;

    #[test]
    fn the_speed_does_not_depend_on_the_frame_rate() {
        for frames_a_second in [7, 60, 144] {
            let mut clock = Clock::default();
            let due = |_| {
                clock.advance(20.0, 1.0 / frames_a_second as f32);
                clock.take(u64::MAX)
            };
            assert!((199..=200).contains(&(0..10 * frames_a_second).map(due).sum::<u64>()));
        }
    }

    #[test]
    fn flat_out_fills_the_frame_without_freezing_it() {
        let board = Board::new(UVec2::splat(4096), default(), "B3/S23").unwrap();
        for (rest_of_frame, seconds_a_generation) in [(0.005, 1e-5), (0.005, 1e-3), (0.1, 1e-3)] {
            let (mut throttle, mut frame) = (Throttle::default(), rest_of_frame);
            for _ in 0..100 {
                frame = rest_of_frame + throttle.allowance(&board, frame) as f32 * seconds_a_generation;
                throttle.spent(true);
            }
            let target = SHORTEST_TARGET_SECONDS.max(SLOWDOWN * rest_of_frame);
            assert!((0.7 * target..1.3 * target).contains(&frame), "{frame} against {target}");
        }
    }
}
