//! The layers that are painted on a sample.

use crate::terrain::components::TerrainLayers;

/// The part of each layer, from 0 to 1.
pub(crate) type Weights = [f32; TerrainLayers::MAX];

const FULL: f32 = u16::MAX as f32;
/// A dab this strong always moves the paint, so that many weak ones reach their goal.
const LEAST_SURE_AMOUNT: f32 = 1e-4;

/// The part of each layer that is painted on, in 65535ths. The rules choose the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Paint(pub [u16; TerrainLayers::MAX]);

impl Paint {
    /// Weights that add up to more than 1 are scaled down.
    pub fn from_weights(weights: Weights) -> Self {
        // Rounding alone may take a sum a little past 1.
        let total = Some(weights.iter().sum::<f32>()).filter(|&total| total > 1.0001).unwrap_or(1.0);
        Self(weights.map(|weight| (weight / total * FULL + 0.5) as u16))
    }

    pub fn weights(self) -> Weights {
        self.0.map(|weight| f32::from(weight) / FULL)
    }

    #[inline]
    pub fn is_clear(self) -> bool {
        bytemuck::cast::<_, u128>(self.0) == 0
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
    pub fn toward(mut self, layer: Option<usize>, amount: f32) -> Self {
        let least_step = f32::from(amount >= LEAST_SURE_AMOUNT);
        let step = |remaining: u16| (((f32::from(remaining) * amount).max(least_step) + 0.5) as u16).min(remaining);
        for (index, weight) in self.0.iter_mut().enumerate() {
            *weight = if Some(index) == layer { *weight + step(u16::MAX - *weight) } else { *weight - step(*weight) };
        }
        self
    }
}
