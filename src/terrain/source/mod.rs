//! The bottom of the field's stack: closures, the landscape, heightmaps and tiles.

mod bounds;
mod cache;
mod function;
pub(super) mod heightmap;
mod landscape;
mod pyramid;
mod resample;
mod sampler;
pub(super) mod tiles;
mod window;

pub(super) use function::PerThread;
pub use function::{HeightFn, HeightSource};
pub(super) use pyramid::{ERROR_GROWTH, Pyramid, RIM, Shape, edge_reach, midpoint_error};
pub use resample::Resampling;
pub(super) use sampler::Source;
pub(super) use window::MapWindow;
