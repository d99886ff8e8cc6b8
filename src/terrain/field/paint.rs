//! The layers that are painted on a sample, and the colour that lies over them.

use bevy::prelude::*;

use crate::terrain::components::TerrainLayers;

/// The part of each layer, from 0 to 1.
pub(crate) type Weights = [f32; TerrainLayers::CAPACITY];

/// The most layers on one sample.
const MOST_LAYERS: usize = 8;
const FULL: f32 = u16::MAX as f32;
/// A dab this strong always moves the paint, so that many weak ones reach their goal.
const LEAST_SURE_AMOUNT: f32 = 1e-4;

/// The part of each layer that is painted on. The rules choose the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Paint {
    /// A bit for each layer that has any weight.
    layers: u32,
    /// Those layers' weights, from the first up, in 65535ths. The rest are 0.
    weights: [u16; MOST_LAYERS],
    /// A linear colour, multiplied by its cover, and that cover. In 65535ths.
    pub tint: [u16; 4],
}

/// The indices of the bits that are set, from the lowest up.
#[inline]
pub(crate) fn layers_in(mut bits: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let layer = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        layer
    })
}

impl Paint {
    /// A bit for each layer that is painted.
    #[inline]
    pub fn layer_bits(self) -> u32 {
        self.layers
    }

    /// Each painted layer with its weight, from the first up.
    #[inline]
    pub fn layers(self) -> impl Iterator<Item = (usize, u16)> + Clone {
        layers_in(self.layers).zip(self.weights)
    }

    #[inline]
    pub fn weight(self, layer: usize) -> u16 {
        if self.layers & (1 << layer) == 0 { 0 } else { self.weights[self.place_of(layer)] }
    }

    /// Where a layer's weight is, or would go.
    #[inline]
    fn place_of(self, layer: usize) -> usize {
        (self.layers & ((1 << layer) - 1)).count_ones() as usize
    }

    /// On a sample that is full, the new layer and the faintest become whichever is the stronger.
    pub fn set_weight(&mut self, layer: usize, weight: u16) {
        let place = self.place_of(layer);
        let is_present = self.layers & (1 << layer) != 0;
        match (is_present, weight > 0) {
            (true, true) => self.weights[place] = weight,
            (true, false) => {
                self.weights[place] = 0;
                self.weights[place..].rotate_left(1);
                self.layers &= !(1 << layer);
            }
            (false, true) if (self.layers.count_ones() as usize) < MOST_LAYERS => {
                self.weights[place..].rotate_right(1);
                self.weights[place] = weight;
                self.layers |= 1 << layer;
            }
            (false, true) => {
                let (faintest, its_weight) = self.layers().min_by_key(|&(_, weight)| weight).unwrap_or_default();
                let merged = weight.saturating_add(its_weight);
                self.set_weight(faintest, 0);
                self.set_weight(if weight > its_weight { layer } else { faintest }, merged);
            }
            (false, false) => {}
        }
    }

    #[inline]
    pub fn is_tinted(self) -> bool {
        bytemuck::cast::<_, u64>(self.tint) != 0
    }

    #[inline]
    pub fn is_clear(self) -> bool {
        self.layers == 0 && !self.is_tinted()
    }

    /// This paint, with `below` showing wherever it leaves room.
    pub fn over(self, below: Self) -> Self {
        if below.is_clear() {
            return self;
        }
        if self.is_clear() {
            return below;
        }
        let mut mix = PaintMix::of(self);
        let room = (1.0 - mix.total()).max(0.0);
        mix.add_tint(below, 1.0 - mix.tint.w);
        mix.add_layers(below, room);
        mix.limited().paint()
    }

    /// This paint moved by `amount` toward all of one layer, or toward none. Its tint stays.
    pub fn toward(self, layer: Option<usize>, amount: f32) -> Self {
        let mut moved = self;
        for (other, weight) in self.layers().filter(|&(other, _)| Some(other) != layer) {
            moved.set_weight(other, step_toward(weight, 0, amount));
        }
        if let Some(layer) = layer.filter(|_| amount > 0.0) {
            let mut weight = step_toward(self.weight(layer), u16::MAX, amount);
            // On a full sample the new layer takes the faintest one's place, or it could never begin.
            if self.weight(layer) == 0 && moved.layers.count_ones() as usize == MOST_LAYERS {
                let (faintest, its_weight) = moved.layers().min_by_key(|&(_, weight)| weight).unwrap_or_default();
                moved.set_weight(faintest, 0);
                weight = weight.saturating_add(its_weight);
            }
            moved.set_weight(layer, weight);
        }
        moved
    }

    /// This paint with its tint moved by `amount` toward a colour, whose alpha is its cover.
    pub fn tinted(self, color: LinearRgba, amount: f32) -> Self {
        let goal = in_steps(color.to_vec3().extend(1.0) * color.alpha);
        Self { tint: std::array::from_fn(|channel| step_toward(self.tint[channel], goal[channel], amount)), ..self }
    }

    /// This paint for other layers. `order` has the old index of each.
    pub fn reordered(self, order: &[usize]) -> Self {
        let mut paint = Self { tint: self.tint, ..default() };
        for (old, weight) in self.layers() {
            if let Some(new) = order.iter().position(|&index| index == old) {
                paint.set_weight(new, weight);
            }
        }
        paint
    }
}

#[inline]
fn step_toward(value: u16, goal: u16, amount: f32) -> u16 {
    let remaining = value.abs_diff(goal);
    let least_step = f32::from(amount >= LEAST_SURE_AMOUNT);
    let step = (((f32::from(remaining) * amount).max(least_step) + 0.5) as u16).min(remaining);
    if goal > value { value + step } else { value - step }
}

fn in_steps(fractions: Vec4) -> [u16; 4] {
    fractions.to_array().map(|fraction| (fraction * FULL + 0.5) as u16)
}

/// A weighted sum of paints. Its cost follows the layers that are present.
#[derive(Clone, Copy, Default)]
pub(crate) struct PaintMix {
    layers: u32,
    pub weights: Weights,
    tint: Vec4,
}

impl PaintMix {
    pub fn of(paint: Paint) -> Self {
        let mut mix = Self::default();
        mix.add(paint, 1.0);
        mix
    }

    #[inline]
    pub fn add_layer(&mut self, layer: usize, weight: f32) {
        self.layers |= u32::from(weight > 0.0) << layer;
        self.weights[layer] += weight;
    }

    #[inline]
    pub fn add(&mut self, paint: Paint, share: f32) {
        self.add_layers(paint, share);
        self.add_tint(paint, share);
    }

    #[inline]
    fn add_layers(&mut self, paint: Paint, share: f32) {
        for (layer, weight) in paint.layers() {
            self.add_layer(layer, share * (f32::from(weight) / FULL));
        }
    }

    #[inline]
    fn add_tint(&mut self, paint: Paint, share: f32) {
        if paint.is_tinted() {
            self.tint += share * (Vec4::from(paint.tint.map(f32::from)) / FULL);
        }
    }

    #[inline]
    pub fn add_mix(&mut self, other: &Self, share: f32) {
        for layer in layers_in(other.layers) {
            self.weights[layer] += share * other.weights[layer];
        }
        self.layers |= other.layers;
        self.tint += share * other.tint;
    }

    fn total(&self) -> f32 {
        layers_in(self.layers).map(|layer| self.weights[layer]).sum()
    }

    /// Scales weights down that add up to more than 1.
    pub fn limited(&mut self) -> &Self {
        // Rounding alone may take a sum a little past 1.
        let total = self.total();
        if total > 1.0001 {
            layers_in(self.layers).for_each(|layer| self.weights[layer] /= total);
        }
        self
    }

    pub fn paint(&self) -> Paint {
        let mut paint = Paint { tint: in_steps(self.tint), ..default() };
        for layer in layers_in(self.layers) {
            paint.set_weight(layer, (self.weights[layer] * FULL + 0.5) as u16);
        }
        paint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_sample_takes_a_new_layer_however_faint_and_keeps_its_sum() {
        let mut paint = Paint::default();
        for (count, layer) in (1..).zip([31, 2, 17, 0, 9, 8, 24, 5]) {
            paint = paint.toward(Some(layer), 1.0 / count as f32);
        }
        assert!(paint.layers().all(|(_, weight)| weight.abs_diff(8192) < 4), "{paint:?}");

        paint = paint.toward(Some(12), 0.001);
        let sum: u32 = paint.layers().map(|(_, weight)| u32::from(weight)).sum();
        assert!(paint.weight(12) > 0 && paint.layers().count() == 8 && sum.abs_diff(65535) < 8, "{paint:?}");
        assert_eq!(paint.toward(Some(12), 1.0).layers().collect::<Vec<_>>(), [(12, u16::MAX)]);
        assert_eq!(PaintMix::of(paint).paint(), paint);
    }
}
