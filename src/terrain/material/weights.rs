//! How much of each layer lies at a point. `cover.wgsl` has the same sum.

use bevy::{math::DVec2, prelude::*};

use super::pattern::border_noise;
use crate::terrain::{
    components::{Terrain, TerrainLayers},
    field::{Cell, Field, Hollows, PaintMix, Weights},
    source::Shape,
    space::{Lattice, Raster, samples_of},
};

/// A terrain's layers, ready to be asked.
pub(crate) struct LayerRules<'a> {
    layers: &'a TerrainLayers,
    field: &'a Field,
    height_frame: Vec2,
    /// For a caller that asks about many points, all within these.
    pub known_hollows: Option<&'a Hollows>,
}

/// What the rules look at.
#[derive(Default)]
struct Conditions {
    height: f32,
    /// The x and z of the smooth normal that the material uses.
    tilt: Vec2,
    hollow: f32,
    paint: PaintMix,
}

impl<'a> LayerRules<'a> {
    pub fn new(terrain: &Terrain, layers: &'a TerrainLayers, field: &'a Field) -> Self {
        Self { layers, field, height_frame: layers.height_frame(terrain, field.typical_range()), known_hollows: None }
    }

    /// `point` is in sample space.
    pub fn at_point(&self, point: DVec2) -> Option<Weights> {
        let (cell, place) = self.field.grid.locate(point)?;
        let corners = IRect { min: cell, max: cell + 1 };
        let shapes = self.field.shapes(Lattice::new(0, corners.inflate(1)));
        let paint = self.field.paint(corners);

        let hollow_in = |hollows: &Hollows| hollows.at(cell.as_dvec2() + place);
        let hollow = self.known_hollows.map(hollow_in).or_else(|| self.hollows(corners).as_ref().map(hollow_in));
        let mut conditions = Conditions { hollow: hollow.unwrap_or(0.0), ..default() };
        for corner in Cell::CORNERS {
            let sample = cell + corner;
            let share = (1.0 - (place - corner.as_dvec2()).abs()).element_product() as f32;
            conditions.height += share * shapes[sample].height;
            conditions.tilt += share * self.tilt(&shapes, sample);
            conditions.paint.add(paint[sample], share);
        }
        Some(self.weights(point, &conditions))
    }

    /// Row by row.
    pub fn at_samples(&self, samples: IRect) -> impl Iterator<Item = Weights> {
        let shapes = self.field.shapes(Lattice::new(0, samples.inflate(1)));
        let paint = self.field.paint(samples);
        let hollows = self.hollows(samples);
        samples_of(samples).map(move |sample| {
            let conditions = Conditions {
                height: shapes[sample].height,
                tilt: self.tilt(&shapes, sample),
                hollow: hollows.as_ref().map_or(0.0, |hollows| hollows.at(sample.as_dvec2())),
                paint: PaintMix::of(paint[sample]),
            };
            self.weights(sample.as_dvec2(), &conditions)
        })
    }

    /// Nothing if no layer heeds them.
    pub fn hollows(&self, samples: IRect) -> Option<Hollows> {
        self.layers.used().iter().any(|layer| layer.hollows != 0.0).then(|| Hollows::around(self.field, samples))
    }

    fn tilt(&self, shapes: &Raster<Shape>, sample: IVec2) -> Vec2 {
        self.field.grid.tilt(sample, 1, |offset| shapes[sample + offset].height)
    }

    /// They add up to 1.
    fn weights(&self, point: DVec2, conditions: &Conditions) -> Weights {
        let layers = self.layers.used();
        let paint = &conditions.paint.weights;
        let height = (conditions.height - self.height_frame.x) * self.height_frame.y;
        let slope = libm::asinf(conditions.tilt.length().min(1.0)).to_degrees();
        let shift = border_noise(&self.field.grid, point) * self.layers.usable_variation();

        // Paint comes first. From the top down, each layer then takes its share of what is left.
        let mut weights = Weights::default();
        let mut uncovered = (1.0 - paint[..layers.len()].iter().sum::<f32>()).max(0.0);
        for (index, layer) in layers.iter().enumerate().rev() {
            let by_height = layer.heights.coverage(height, shift + conditions.hollow * layer.usable_hollows());
            let share =
                if index == 0 { uncovered } else { uncovered * by_height * layer.slopes.coverage(slope, shift) };
            weights[index] = share + paint[index];
            uncovered -= share;
        }
        let total = weights.iter().sum::<f32>().max(1e-6);
        weights.map(|weight| weight / total)
    }
}
