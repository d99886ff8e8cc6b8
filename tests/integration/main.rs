//! Every integration test, in one binary because each takes long to link.
//!
//! They draw on a real adapter, and fail without one. The ignored ones read outside data: see
//! `docs/development.md`.

mod bake;
mod conditions;
mod idle;
mod life;
mod materials;
mod mesh_debug;
mod overlay;
mod parsers;
mod probe;
mod random_walk;
mod rig;
mod scatter;
#[path = "../../examples/showcase.rs"]
#[allow(dead_code, reason = "its `main` is not run here")]
mod showcase;
mod terrain;
mod terrain_tab;
mod water;

use showcase::common;
