//! Which patches exist, and how coarse each may be. Plain logic, with no systems.
//!
//! A *level* is the base-2 logarithm of a vertex spacing in cells. Viewers ask for a continuous
//! level at each point, a finer one where the ground is rough. The compute shader applies that to
//! each vertex, and the quadtree supplies patches that are fine enough for it.
//!
//! A node is *split* to give its ground finer triangles, which takes its tile. It is *sharpened* to
//! give it finer shading, which takes its children's tiles too. Rough ground needs the first long
//! before the second, and smooth ground the second before its triangles make use of the first.

mod demand;
mod node;
mod plan;
mod relief;
mod site;
#[cfg(test)]
mod tests;
mod tree;

pub(super) use demand::{Demand, DetailRule, Viewer};
pub(super) use node::{Node, PATCH_CELLS};
pub(super) use plan::{Bias, Capacity, Plan};
pub(super) use relief::{Block, Relief};
pub(super) use site::Site;
pub(super) use tree::{Leaf, Pace, Tree};
