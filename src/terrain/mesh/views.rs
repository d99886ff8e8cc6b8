//! Keeps far patches from being cut again for every step of the camera.
//!
//! Ground that is far away sees the viewers through a coarse *view*, in which their positions are
//! rounded to a small part of that distance. A patch is cut again only when a view that it uses has
//! changed. Both patches on a side use one view for it, so they are always cut together.

use std::f64::consts::SQRT_2;

use bevy::{math::DVec3, prelude::*};

use super::cut::GpuViewer;
use crate::terrain::{
    lod::{Bias, Demand, Leaf, Viewer},
    space::lift,
};

/// View n serves ground that is at least `NEAREST_CELLS * 2^(n / 2)` cells away.
const VIEWS: u32 = 40;
const NEAREST_CELLS: f64 = 4.0;
/// A step of a rounded eye, over the distance. It moves the ground by about a quarter of a pixel at most.
const STEP: f64 = 1.0 / 176.0;

/// The world length of a cell.
fn cell_length(demand: &Demand) -> f64 {
    demand.scale.xz().max_element()
}

/// The viewers as each view sees them, cameras first, with the bias applied. There is one more
/// entry at the end, since a binding cannot be empty.
pub(super) fn viewer_table(demand: &Demand, bias: Bias, anchor: IVec2) -> Vec<GpuViewer> {
    let seen = |view: u32, index: usize, viewer: &Viewer| {
        let distance = if viewer.is_orthographic() {
            // Its detail starts to fall off this far from its axis, wherever its eye is.
            viewer.nearest_spacing / viewer.spacing_per_distance
        } else {
            NEAREST_CELLS
                * f64::from(1_u32 << (view / 2))
                * if view % 2 == 1 { SQRT_2 } else { 1.0 }
                * cell_length(demand)
        };
        let step = DVec3::splat(STEP * distance) / demand.scale;
        let eye = if step.is_finite() { (viewer.eye / step).round() * step } else { viewer.eye };
        let coarsening = if index < demand.cameras.len() { bias.cameras } else { bias.foci }.exp2();
        GpuViewer {
            eye: (eye - lift(anchor.as_dvec2(), 0.0)).as_vec3(),
            nearest_spacing: viewer.nearest_spacing as f32 * coarsening,
            axis: viewer.axis.as_vec3(),
            spacing_per_distance: viewer.spacing_per_distance as f32 * coarsening,
        }
    };
    let row = |view| demand.viewers().enumerate().map(move |(index, viewer)| seen(view, index, viewer));
    (0..VIEWS).flat_map(row).chain([default()]).collect()
}

/// A bit for each view that differs between two tables of the same viewers.
pub(super) fn changed_views(old: &[GpuViewer], new: &[GpuViewer]) -> u64 {
    let viewers = (new.len() / VIEWS as usize).max(1);
    let rows = old.chunks(viewers).zip(new.chunks(viewers));
    (0..VIEWS).zip(rows).fold(0, |changed, (view, (old, new))| changed | u64::from(old != new) << view)
}

/// The views for a patch's inner vertices, and for each of its sides.
pub(super) fn views_of(leaf: &Leaf, demand: &Demand) -> (u32, UVec4) {
    let side_view = |side: usize| {
        // Where a larger patch lies beside this one, the side is all of that one's.
        let IRect { mut min, mut max } =
            if leaf.coarser_sides[side] { leaf.node.parent() } else { leaf.node }.samples();
        match side {
            0 => max.x = min.x,
            1 => min.x = max.x,
            2 => max.y = min.y,
            _ => min.y = max.y,
        }
        view_of(IRect { min, max }, demand)
    };
    (view_of(leaf.node.samples(), demand), uvec4(side_view(0), side_view(1), side_view(2), side_view(3)))
}

/// It goes by the distance seen from above, which the patches on a side agree on whatever their heights.
#[inline]
fn view_of(samples: IRect, demand: &Demand) -> u32 {
    let mut nearest_squared = f64::MAX;
    for viewers in [&demand.cameras, &demand.foci] {
        for Viewer { eye, .. } in viewers {
            let x = (eye.x.max(samples.min.x.into()).min(samples.max.x.into()) - eye.x) * demand.scale.x;
            let z = (eye.z.max(samples.min.y.into()).min(samples.max.y.into()) - eye.z) * demand.scale.z;
            nearest_squared = nearest_squared.min(x * x + z * z);
        }
    }
    let over_nearest_squared = (nearest_squared / (NEAREST_CELLS * cell_length(demand)).powi(2)) as u64;
    over_nearest_squared.max(1).ilog2().min(VIEWS - 1)
}
