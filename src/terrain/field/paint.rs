//! The layers that are painted on a sample.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use crate::terrain::components::TerrainLayers;

/// The part of each layer, from 0 to 1.
pub(crate) type Weights = [f32; TerrainLayers::MAX];

/// The part of each layer that is painted on, in 255ths. The rules choose the rest.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Paint([u8; TerrainLayers::MAX]);

impl Paint {
    /// Weights that add up to more than 1 are scaled down.
    pub fn from_weights(weights: Weights) -> Self {
        let total = weights.iter().sum::<f32>().max(1.0);
        Self(weights.map(|weight| (weight / total * 255.0 + 0.5) as u8))
    }

    pub fn weights(self) -> Weights {
        self.0.map(|weight| f32::from(weight) / 255.0)
    }

    #[inline]
    pub fn is_clear(self) -> bool {
        u64::from_ne_bytes(self.0) == 0
    }

    /// This paint, with `below` showing wherever it leaves room.
    pub fn over(self, below: Self) -> Self {
        if below.is_clear() {
            return self;
        }
        let (above, below) = (self.weights(), below.weights());
        let room = (1.0 - above.iter().sum::<f32>()).max(0.0);
        Self::from_weights(std::array::from_fn(|layer| above[layer] + room * below[layer]))
    }

    /// This paint moved by `amount` toward all of one layer, or toward none.
    pub fn toward(self, layer: Option<usize>, amount: f32) -> Self {
        let old = self.weights();
        Self::from_weights(std::array::from_fn(|index| old[index].lerp(f32::from(Some(index) == layer), amount)))
    }

    /// Four bits for each layer, the first layer lowest. With `keep_faint`, none rounds down to nothing.
    #[inline]
    pub fn packed(self, keep_faint: bool) -> u32 {
        if self.is_clear() {
            return 0;
        }
        let steps = |weight: u8| ((u32::from(weight) + 8) / 17).max((keep_faint && weight > 0).into());
        self.0.iter().rev().fold(0, |word, &weight| word << 4 | steps(weight))
    }
}
