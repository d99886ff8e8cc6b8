//! Preparing, baking and generating images. [`crate::tangent`] exports what is public here.

pub(crate) mod bake;
#[cfg(feature = "terrain")]
pub(crate) mod compressed;
#[cfg(feature = "scatter")]
pub(crate) mod coverage;
pub(crate) mod generate;
pub(crate) mod mips;
pub(crate) mod prepare;
#[cfg(feature = "terrain")]
pub(crate) mod swatch;
pub(crate) mod texels;
pub(crate) mod watch;
