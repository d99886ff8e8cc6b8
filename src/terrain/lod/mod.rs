//! Which patches exist, and how coarse each may be. Plain logic, with no systems.
//!
//! A *level* is the base-2 logarithm of a vertex spacing in cells. Viewers ask for a continuous
//! level at each point; the compute shader applies that, and the quadtree supplies patches that are
//! fine enough for it.

mod demand;
mod node;
mod plan;
mod tree;

pub(super) use demand::{Demand, Viewer};
pub(super) use node::{Node, PATCH_CELLS};
pub(super) use plan::{Capacity, Plan, Site};
pub(super) use tree::{Leaf, Tree};
