//! Turns a brush that is dragged into dabs.

use bevy::prelude::*;

use super::{Brush, BrushEffect};
use crate::settings::within;

/// Dabs are made on a clock of their own, so that the frame rate has no say in them.
const TICK_SECONDS: f64 = 1.0 / 60.0;
/// The time in which a brush of strength 1 gives as much as one whole dab.
const FULL_DAB_SECONDS: f64 = 0.2;
/// In radii: the farthest that dabs lie apart.
const SPACING: f32 = 0.25;
/// A frame that takes longer counts as this long, and a tick has at most this many dabs. Both keep
/// one slow frame from making the next slower still.
const MAX_FRAME_SECONDS: f32 = 0.5;
const MAX_DABS_A_TICK: f32 = 256.0;

/// A brush that is held down and dragged. It does the same at any frame rate, and leaves no gaps.
///
/// It works like an airbrush: at a strength of 1, a fifth of a second in one place gives as much as one
/// dab of the brush would. [`BrushEffect::Flatten`] keeps to the height at which it began.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::BrushStroke};
/// let mut stroke = BrushStroke::new(Brush::raise(Vec3::ZERO, 4.0, 1.0));
/// let dabs = stroke.drag_to(vec3(10.0, 0.0, 0.0), 1.0 / 30.0);
/// assert_eq!(dabs.len(), 10);
/// ```
#[derive(Clone, Debug)]
pub struct BrushStroke {
    brush: Brush,
    /// Where the pointer was in the last frame, and at the last tick.
    pointer: Vec3,
    at_tick: Vec3,
    seconds_since_tick: f64,
}

impl BrushStroke {
    /// Begins at the brush's centre.
    pub fn new(brush: Brush) -> Self {
        Self { pointer: brush.center, at_tick: brush.center, seconds_since_tick: 0.0, brush }
    }

    /// The dabs to apply for a frame of `seconds`, in which the pointer has moved to `point`.
    pub fn drag_to(&mut self, point: Vec3, seconds: f32) -> Vec<Brush> {
        // A tick that falls on a frame's end belongs to that frame, however its length was rounded.
        const SLACK_SECONDS: f64 = 1e-5;
        let seconds = f64::from(within(seconds, 0.0..=MAX_FRAME_SECONDS));
        let from = self.pointer;
        self.pointer = if point.is_finite() { point } else { from };

        let mut dabs = Vec::new();
        let mut tick = TICK_SECONDS - self.seconds_since_tick;
        while tick <= seconds + SLACK_SECONDS {
            self.dab_until(from.lerp(self.pointer, (tick / seconds).min(1.0) as f32), &mut dabs);
            tick += TICK_SECONDS;
        }
        self.seconds_since_tick = TICK_SECONDS - (tick - seconds);
        dabs
    }

    /// Shares one tick's strength among dabs along the way to `end`.
    fn dab_until(&mut self, end: Vec3, dabs: &mut Vec<Brush>) {
        let start = std::mem::replace(&mut self.at_tick, end);
        let spacings = start.xz().distance(end.xz()) / (SPACING * self.brush.radius);
        let count = within((spacings - 1e-3).ceil(), 1.0..=MAX_DABS_A_TICK);
        let strength = self.brush.strength * (TICK_SECONDS / FULL_DAB_SECONDS) as f32 / count;
        for dab in 1..=count as u32 {
            let mut center = start.lerp(end, dab as f32 / count);
            if matches!(self.brush.effect, BrushEffect::Flatten) {
                center.y = self.brush.center.y;
            }
            dabs.push(Brush { center, strength, ..self.brush.clone() });
        }
    }
}
