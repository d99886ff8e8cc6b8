//! How much of each layer lies at a point. `layer_weights` in `surface.wgsl` is the same sum.

use bevy::{math::DVec2, prelude::*};

use super::pattern::border_noise;
use crate::terrain::{
    components::{Terrain, TerrainLayers},
    field::{Cell, Field, Weights},
    space::Lattice,
};

/// What the rules look at.
#[derive(Default)]
struct Conditions {
    height: f32,
    /// In degrees, from the smooth normal that the material uses.
    slope: f32,
    paint: Weights,
}

/// `point` is in sample space.
fn conditions_at(field: &Field, point: DVec2) -> Option<Conditions> {
    let (cell, place) = field.grid.locate(point)?;
    let corners = IRect { min: cell, max: cell + 1 };
    let shapes = field.shapes(Lattice::new(0, corners.inflate(1)));
    let paint = field.paint(corners);

    let mut conditions = Conditions::default();
    let mut tilt = Vec2::ZERO;
    for corner in Cell::CORNERS {
        let sample = cell + corner;
        let weight = (1.0 - (place - corner.as_dvec2()).abs()).element_product() as f32;
        conditions.height += weight * shapes[sample].height;
        for (sum, painted) in conditions.paint.iter_mut().zip(paint[sample].weights()) {
            *sum += weight * painted;
        }
        tilt += weight * field.grid.tilt(sample, 1, |offset| shapes[sample + offset].height);
    }
    conditions.slope = tilt.length().min(1.0).asin().to_degrees();
    Some(conditions)
}

/// They add up to 1. `point` is in sample space.
pub(crate) fn layer_weights(terrain: &Terrain, layers: &TerrainLayers, field: &Field, point: DVec2) -> Option<Weights> {
    let Conditions { height, slope, paint } = conditions_at(field, point)?;
    let frame = layers.height_frame(terrain, field.typical_range());
    let height = (height - frame.x) * frame.y;
    let shift = border_noise(&field.grid, point) * layers.usable_variation();

    // Paint comes first. From the top down, each layer then takes its share of what is left.
    let mut weights = Weights::default();
    let mut uncovered = (1.0 - paint[..layers.used().len()].iter().sum::<f32>()).max(0.0);
    for (index, layer) in layers.used().iter().enumerate().rev() {
        let coverage = layer.heights.coverage(height, shift) * layer.slopes.coverage(slope, shift);
        let share = if index == 0 { uncovered } else { uncovered * coverage };
        weights[index] = share + paint[index];
        uncovered -= share;
    }
    let total = weights.iter().sum::<f32>().max(1e-6);
    Some(weights.map(|weight| weight / total))
}
