//! Which squares a body could touch soon.

use bevy::{
    math::{DVec2, DVec3},
    platform::collections::HashSet,
    prelude::*,
};

use super::{bodies::Body, shape::SQUARE_CELLS, squares::Squares};
use crate::{settings::within, terrain::space::Placement};

/// Ground is made along a body's way for this long, unless that is farther than [`LOOKAHEAD_CELLS`].
/// It is always made for two steps.
const LOOKAHEAD_SECONDS: f64 = 0.25;
const LOOKAHEAD_CELLS: f64 = 48.0;
/// In cells: the most to each side of a body or a focus, and along a body's way.
const MAX_REACH: f64 = 512.0;
/// In cells around a body. Squares are kept a little longer than needed, so one on a seam does not churn them.
const NEEDED_MARGIN: f64 = 2.0;
const KEPT_MARGIN: f64 = 10.0;
/// In cells above and below a body, so that its own rays find the ground before it lands.
const NEEDED_DROP: f64 = 32.0;
const KEPT_DROP: f64 = 48.0;

#[derive(Default)]
pub(super) struct Reach {
    /// The squares that must have colliders, and those that may keep theirs.
    pub needed: HashSet<IVec2>,
    pub kept: HashSet<IVec2>,
    /// Those whose samples are worth keeping, to tell how near a body is.
    pub watched: HashSet<IVec2>,
}

/// A radius in the world, in sample space.
pub(super) fn extent(placement: &Placement, radius: f32) -> DVec3 {
    let per_world_unit = placement.sample_from_world.matrix3.transpose();
    let lengths =
        DVec3::new(per_world_unit.x_axis.length(), per_world_unit.y_axis.length(), per_world_unit.z_axis.length());
    (f64::from(within(radius, 0.0..=f32::MAX)) * lengths).min(DVec3::new(MAX_REACH, f64::MAX, MAX_REACH))
}

impl Reach {
    /// A focus has colliders under it at any height.
    pub fn add_focus(&mut self, squares: &Squares, placement: &Placement, center: Vec3, radius: f32) {
        let center = placement.to_sample(center).xz();
        let reach = extent(placement, radius).xz();
        self.needed.extend(squares.under(center - reach - NEEDED_MARGIN, center + reach + NEEDED_MARGIN));
        for square in squares.under(center - reach - KEPT_MARGIN, center + reach + KEPT_MARGIN) {
            self.kept.insert(square);
            self.watched.insert(square);
        }
    }

    pub fn add_body(&mut self, squares: &mut Squares, placement: &Placement, body: &Body, step_seconds: f64) {
        let velocity = placement.sample_from_world.transform_vector3(body.velocity.as_dvec3());
        let cells_a_second = velocity.xz().length();
        let seconds = LOOKAHEAD_SECONDS.min(LOOKAHEAD_CELLS / cells_a_second).max(2.0 * step_seconds);
        let seconds = seconds.min(MAX_REACH / cells_a_second);
        // The way is taken in legs, since the box around a long diagonal one would be mostly empty.
        let legs = (cells_a_second * seconds / f64::from(SQUARE_CELLS)).ceil().max(1.0);
        let leg = velocity * seconds / legs;
        for (center, radius) in body.spheres() {
            let reach = extent(placement, radius);
            for index in 0..legs as u32 {
                let from = placement.to_sample(center) + leg * f64::from(index);
                self.add_box(squares, placement, from.min(from + leg) - reach, from.max(from + leg) + reach);
            }
        }
    }

    fn add_box(&mut self, squares: &mut Squares, placement: &Placement, min: DVec3, max: DVec3) {
        let scale = placement.scale();
        let heights_in_a_cell = scale.xz().max_element() / scale.y;
        let is_within = |heights: Vec2, drop: f64| {
            min.y - drop * heights_in_a_cell <= f64::from(heights.y)
                && max.y + drop * heights_in_a_cell >= f64::from(heights.x)
        };
        if squares.field.certain_range().is_some_and(|range| !is_within(range, KEPT_DROP)) {
            return;
        }
        let around = |squares: &Squares, margin: f64| squares.under(min.xz() - DVec2::splat(margin), max.xz() + margin);
        for square in around(squares, NEEDED_MARGIN) {
            if is_within(squares.get(square).heights, NEEDED_DROP) {
                self.needed.insert(square);
            }
        }
        for square in around(squares, KEPT_MARGIN) {
            self.watched.insert(square);
            if squares.peek(square).is_some_and(|known| is_within(known.heights, KEPT_DROP)) {
                self.kept.insert(square);
            }
        }
    }
}
