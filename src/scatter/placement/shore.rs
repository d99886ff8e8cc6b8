//! The rule about the distance from water.

use std::sync::LazyLock;

use bevy::{
    math::{DVec2, I64Vec2},
    platform::collections::HashMap,
    prelude::*,
};

use crate::terrain::{Band, GroundUse, Land, samples_of};

/// Water is looked for on a lattice with this many steps to the band's farthest end.
const STEPS: i32 = 8;
const MAX_REACH: f32 = 1000.0;
/// In steps: the nearest water may be this much nearer than the nearest wet point of the lattice.
const DOUBT: f32 = 1.5;

/// The lattice's points around one, from the nearest out.
static AROUND: LazyLock<Vec<IVec2>> = LazyLock::new(|| {
    let reach = STEPS + 3;
    let mut offsets: Vec<_> = samples_of(IRect::new(-reach, -reach, reach, reach)).collect();
    offsets.retain(|offset| offset.length_squared() <= reach * reach);
    offsets.sort_by_key(|offset| offset.length_squared());
    offsets
});

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shore {
    band: Band,
    step: f64,
}

/// Which points of one rule's lattice are wet.
pub(super) type WetPoints = HashMap<I64Vec2, bool>;

impl Shore {
    /// Nothing for a band that holds at every distance.
    pub fn new(band: Band) -> Option<Self> {
        let [start, end, steepness] = band.packed().to_array();
        let fade = 0.5 / steepness;
        let farthest = if end < 1e8 { end + fade } else { start + fade };
        (farthest > 0.0 || end < 1e8)
            .then(|| Self { band, step: (farthest.clamp(0.01, MAX_REACH) / STEPS as f32).into() })
    }

    pub fn reach(self) -> f64 {
        self.step * f64::from(STEPS + 4)
    }

    /// From 0 to 1. Where the lattice leaves doubt, it is the lower answer.
    pub fn cover(self, land: &Land, place: DVec2, known: &mut WetPoints) -> f32 {
        let middle = (place / self.step).round().as_i64vec2();
        let mut nearest = f64::from(MAX_REACH).max(self.reach());
        for offset in AROUND.iter() {
            if (offset.as_dvec2().length() - 0.75) * self.step > nearest {
                break;
            }
            let point = middle + offset.as_i64vec2();
            let probe = point.as_dvec2() * self.step;
            let is_wet =
                || land.plot(probe).is_some_and(|plot| land.ground_use(probe, plot.height) == GroundUse::Water);
            if *known.entry(point).or_insert_with(is_wet) {
                nearest = nearest.min(probe.distance(place));
            }
        }
        let at_most = nearest as f32;
        let at_least = (at_most - DOUBT * self.step as f32).max(0.0);
        self.band.coverage(at_most, 0.0).min(self.band.coverage(at_least, 0.0))
    }
}
