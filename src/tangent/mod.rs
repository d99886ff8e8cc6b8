//! Tangent space: its formulas on the CPU, tools that make maps, and the WGSL library
//! `bevy_relief::tangent`.
//!
//! The convention is Bevy's. UV (0, 0) is the top left of an image. In tangent space, x runs along
//! +u, y runs *up* the image, along -v, and z leaves the surface.

pub(crate) mod math;
pub(crate) mod shading;

pub use math::{
    DegenerateTriangle, Green, TriangleFrame, decode_normal, decode_two_channel_normal, encode_normal,
    normal_from_heights, triangle_frame,
};

pub use crate::maps::{
    bake::{BakeSettings, BitDepth, MapEdges, bake_normal_map, flip_green},
    generate::{Bricks, Hemispheres},
    texels::MapError,
};
#[cfg(feature = "bake")]
pub use crate::mesh_bake::{BakeError, BakeReport, BakeTask, BakedMaps, MeshBake, PlacedMesh, save_png, to_png};

use bevy::{prelude::*, shader::load_shader_library};

/// Makes `bevy_relief::tangent` importable in WGSL. The material and terrain plugins add it.
#[derive(Default)]
#[non_exhaustive]
pub struct TangentSpacePlugin;

impl Plugin for TangentSpacePlugin {
    fn build(&self, app: &mut App) {
        if crate::gpu::has_renderer(app) && !app.is_plugin_added::<Self>() {
            crate::gpu::add_once(app, crate::background::BackgroundPlugin);
            load_shader_library!(app, "tangent.wgsl");
            load_shader_library!(app, "shading.wgsl");
            #[cfg(any(feature = "normal_mapped", feature = "sphere"))]
            crate::maps::prepare::install(app);
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}
