//! Tells whether edits are loaded on the ground that they were made on.
//!
//! It keeps the source's heights at a few places under them. A hash would change with the terrain's
//! size, and with the last bit of another machine's sums.

use bevy::{math::DVec2, prelude::*};
use serde::{Deserialize, Serialize};

use crate::terrain::field::{EditFrame, Field, edits::samples_of_chunk};

const MAX_PROBES: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct Probe {
    /// In the sample space of the edits.
    point: [f64; 2],
    height: f32,
}

fn height_at(point: DVec2, frame: &EditFrame, field: &Field) -> Option<f32> {
    let height = field.source.height_between(frame.to(&field.frame).transform_point2(point))?;
    Some(field.height_scale * height).filter(|height| height.is_finite())
}

pub(super) fn take(frame: &EditFrame, field: &Field, chunks: impl ExactSizeIterator<Item = IVec2>) -> Vec<Probe> {
    let step = chunks.len().div_ceil(MAX_PROBES / 2).max(1);
    // Off the samples, where a closure's own steps are apt to be.
    let points =
        chunks.step_by(step).flat_map(|at| [0.37, 19.63].map(|offset| samples_of_chunk(at).min.as_dvec2() + offset));
    points.filter_map(|point| Some(Probe { point: point.into(), height: height_at(point, frame, field)? })).collect()
}

pub(super) fn matches(probes: &[Probe], frame: &EditFrame, field: &Field) -> bool {
    probes.iter().take(MAX_PROBES).all(|probe| {
        let now = height_at(probe.point.into(), frame, field);
        now.is_none_or(|now| (now - probe.height).abs() <= 1e-3 + 1e-4 * now.abs())
    })
}
