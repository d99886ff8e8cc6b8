//! Bakes one glTF file onto another. With no files, it bakes a rock and shows the result.

#[path = "../common/mod.rs"]
mod common;
mod models;
mod rock;
mod scene;
mod tool;

use std::path::PathBuf;

use bevy::prelude::*;
use bevy_relief::tangent::{BitDepth, Green, MeshBake};
use common::Flags;

/// Bakes the normals of a detailed mesh onto a simple one
#[derive(clap::Parser)]
struct Arguments {
    /// The detailed model: .glb or .gltf
    #[arg(requires_all = ["low", "out"], conflicts_with = "screenshot")]
    high: Option<PathBuf>,
    /// The simple model, with UVs
    low: Option<PathBuf>,
    /// Where to write the normal map
    #[arg(long, value_name = "FILE.png", requires = "high")]
    out: Option<PathBuf>,
    /// Write a height map too
    #[arg(long, value_name = "FILE.png", requires = "high")]
    height: Option<PathBuf>,
    /// Write a map of ambient occlusion too
    #[arg(long, value_name = "FILE.png", requires = "high")]
    occlusion: Option<PathBuf>,
    /// Texels along a side [default: 2048, and 1024 for the rock]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16_384))]
    resolution: Option<u32>,
    /// Green points down, as Unreal expects
    #[arg(long)]
    directx: bool,
    /// Bits in each channel
    #[arg(long, value_parser = ["8", "16"], default_value = "8")]
    bits: String,
    /// How far outside the simple model rays start; worked out unless given
    #[arg(long, value_name = "DISTANCE")]
    cage: Option<f32>,
    /// How far inside it they end; worked out unless given
    #[arg(long, value_name = "DISTANCE")]
    depth: Option<f32>,
    /// Rays along each side of a texel
    #[arg(long, value_name = "N", default_value_t = 2)]
    samples: u32,
    /// How far UV islands grow
    #[arg(long, value_name = "TEXELS", default_value_t = 16)]
    margin: u32,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    fn settings(&self) -> MeshBake {
        let side = self.resolution.unwrap_or(if self.high.is_some() { 2048 } else { 1024 });
        let mut settings = MeshBake::default()
            .with_size(UVec2::splat(side))
            .with_samples(self.samples)
            .with_margin(self.margin)
            .with_green(if self.directx { Green::DirectX } else { Green::OpenGl })
            .with_bits(if self.bits == "16" { BitDepth::Sixteen } else { BitDepth::Eight })
            .with_height(self.height.is_some())
            .with_occlusion_rays(if self.occlusion.is_some() { 64 } else { 0 });
        (settings.cage, settings.depth) = (self.cage, self.depth);
        settings
    }
}

fn main() -> AppExit {
    let arguments: Arguments = common::arguments();
    match (&arguments.high, &arguments.low) {
        (Some(high), Some(low)) => tool::run(&arguments, high, low),
        _ => scene::run(arguments.settings(), arguments.flags),
    }
}
