//! Finds where a ray meets a field's triangles, by walking the cells under it.

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};

use super::field::{Cell, Field};

/// A ray that has met nothing in this many cells stops, so that no cast can hang a frame.
const MAX_CELLS: u32 = 65_536;

/// A ray in sample space. Its direction has the length of one world unit.
#[derive(Clone, Copy)]
pub(super) struct SampleRay {
    pub origin: DVec3,
    pub direction: DVec3,
}

impl SampleRay {
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction * distance
    }

    /// The part of `from..to` over which the ray is within the field's box.
    fn clip(&self, field: &Field, mut from: f64, mut to: f64) -> Option<(f64, f64)> {
        let bounds = field.grid.bounds();
        let heights = field.certain_range().unwrap_or(vec2(-2e9, 2e9)).as_dvec2() + DVec2::new(-1.0, 1.0);
        let min = DVec3::new(bounds.min.x.into(), heights.x, bounds.min.y.into());
        let max = DVec3::new(bounds.max.x.into(), heights.y, bounds.max.y.into());
        for axis in 0..3 {
            let (origin, direction) = (self.origin[axis], self.direction[axis]);
            if direction != 0.0 {
                let (a, b) = ((min[axis] - origin) / direction, (max[axis] - origin) / direction);
                (from, to) = (from.max(a.min(b)), to.min(a.max(b)));
            } else if !(min[axis]..=max[axis]).contains(&origin) {
                return None;
            }
        }
        (from <= to).then_some((from, to))
    }
}

/// The first crossing of the surface, from either side, between the distances `from` and `to`:
/// its distance, and the slope there for each cell.
///
/// A `stride` of 1 is exact. A larger one takes every so-many samples, as distant patches do.
pub(super) fn cast(field: &Field, ray: SampleRay, from: f64, to: f64, stride: i32) -> Option<(f64, DVec2)> {
    let (mut distance, end) = ray.clip(field, from, to)?;
    let (origin, direction) = (ray.origin.xz() / f64::from(stride), ray.direction.xz() / f64::from(stride));
    let last_cell = (field.grid.bounds().max - 1) / stride;
    let first_cell = field.grid.bounds().min / stride;
    let mut at = (origin + direction * distance).floor().as_ivec2().clamp(first_cell, last_cell);
    let sample = |corner: IVec2| field.sample(corner * stride);
    let mut cell = Cell(Cell::CORNERS.map(|corner| sample(at + corner)));
    // Carried from one triangle to the next, so that rounding cannot let the ray slip between them.
    let mut last_gap = None;

    for _ in 0..MAX_CELLS {
        let place = |distance: f64| origin + direction * distance - at.as_dvec2();
        let exit_along = |axis: usize| match direction[axis] {
            0.0 => f64::INFINITY,
            speed => (f64::from(at[axis] + i32::from(speed > 0.0)) - origin[axis]) / speed,
        };
        let axis = usize::from(exit_along(1) < exit_along(0));
        let exit = exit_along(axis).min(end).max(distance);
        let diagonal = distance + (1.0 - place(distance).element_sum()) / direction.element_sum();
        let crosses_diagonal = distance < diagonal && diagonal < exit;

        for until in [diagonal, exit].into_iter().skip(usize::from(!crosses_diagonal)) {
            let facet = cell.facet(place(distance.midpoint(until)));
            let gap = |distance: f64| ray.at(distance).y - facet.height(place(distance));
            let (before, after) = (last_gap.unwrap_or_else(|| gap(distance)), gap(until));
            if before * after <= 0.0 && !facet.hole {
                let part = if before == after { 0.0 } else { before / (before - after) };
                return Some((distance.lerp(until, part), facet.slope / f64::from(stride)));
            }
            (distance, last_gap) = (until, Some(after));
        }

        let step = IVec2::AXES[axis] * direction[axis].signum() as i32;
        at += step;
        if distance >= end || at != at.clamp(first_cell, last_cell) {
            return None;
        }
        // The two corners on the side just crossed are known already.
        let known = |corner: IVec2| Cell::CORNERS.iter().position(|&old| old == corner + step);
        cell = Cell(Cell::CORNERS.map(|corner| known(corner).map_or_else(|| sample(at + corner), |old| cell.0[old])));
    }
    None
}
