//! What a bake gives.

use std::fmt;

use bevy::{asset::RenderAssetUsages, prelude::*, render::render_resource::TextureFormat};
use rayon::prelude::*;

use super::{
    MeshBake,
    canvas::{Canvas, Texel},
};
use crate::maps::{
    bake::BitDepth,
    texels::{image, to_u8, to_u16},
};

/// The result of a [`MeshBake`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::tangent::BakedMaps;
/// fn material(baked: BakedMaps, images: &mut Assets<Image>) -> StandardMaterial {
///     StandardMaterial {
///         normal_map_texture: Some(images.add(baked.normal_map)),
///         occlusion_texture: baked.occlusion_map.map(|map| images.add(map)),
///         ..default()
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BakedMaps {
    /// The simple meshes, each in its own space, with the normals and tangents that the map is for. Draw these.
    pub meshes: Vec<Mesh>,
    /// In tangent space.
    pub normal_map: Image,
    /// How far the detailed surface lies outside the simple one, along its normal. It has one channel.
    pub height_map: Option<Image>,
    /// The heights of that map's black and white.
    pub height_range: Vec2,
    /// White where all of the sky's light arrives. It has one channel.
    pub occlusion_map: Option<Image>,
    /// What went amiss.
    pub report: BakeReport,
}

/// How well a bake went. It displays as a few lines, which say what to do.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, tangent::*};
/// fn check(report: &BakeReport) {
///     if report.missed_rays > report.rays / 100 {
///         warn!("{report}");
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BakeReport {
    /// Those cast from the cage.
    pub rays: u64,
    /// Those that found no detailed surface. A texel with no other keeps the simple mesh's own.
    pub missed_rays: u64,
    /// Those that the UVs cover.
    pub texels: u64,
    /// Those that several triangles cover. The first triangle gets them.
    pub overlapping_texels: u64,
    /// Those of any mesh that have no area or are not finite, in space or in the map.
    pub skipped_triangles: usize,
    /// How far outside the simple mesh the rays started, at most.
    pub cage: f32,
    /// How far inside it they ended.
    pub depth: f32,
}

impl BakeReport {
    /// The counts of two parts of a map.
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            rays: self.rays + other.rays,
            missed_rays: self.missed_rays + other.missed_rays,
            texels: self.texels + other.texels,
            overlapping_texels: self.overlapping_texels + other.overlapping_texels,
            ..self
        }
    }
}

impl fmt::Display for BakeReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rays, missed_rays, texels, overlapping_texels, skipped_triangles, cage, depth } = *self;
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole as f64;
        write!(f, "{rays} rays onto {texels} texels, from a cage of {cage:.4} to a depth of {depth:.4}")?;
        if missed_rays > 0 {
            let part = percent(missed_rays, rays);
            write!(
                f,
                "\n{missed_rays} rays ({part:.2}%) missed; unless the detailed mesh has gaps, raise the cage or the depth"
            )?;
        }
        if overlapping_texels > 0 {
            let part = percent(overlapping_texels, texels);
            write!(
                f,
                "\nUVs overlap on {overlapping_texels} texels ({part:.2}%); unless those parts are alike, pack them apart"
            )?;
        }
        if skipped_triangles > 0 {
            write!(f, "\n{skipped_triangles} degenerate triangles were skipped")?;
        }
        Ok(())
    }
}

impl BakedMaps {
    pub(super) fn new(meshes: Vec<Mesh>, canvas: &Canvas, report: BakeReport, settings: &MeshBake) -> Self {
        use TextureFormat::*;
        let halves = vec3(0.5, 0.5 * settings.green.sign(), 0.5);
        let color = |texel: Texel| (texel.normal() * halves + 0.5).extend(1.0).to_array();
        let normal_map = encode(canvas, settings.bits, [Rgba8Unorm, Rgba16Unorm], color);

        let widen = |range: Vec2, (texel, _): (&Texel, _)| vec2(range.x.min(texel.height), range.y.max(texel.height));
        let filled = || canvas.texels.iter().zip(&canvas.is_filled).filter(|(_, is_filled)| **is_filled);
        let height_range = if settings.height { filled().fold(vec2(f32::MAX, f32::MIN), widen) } else { Vec2::ZERO };
        let span = (height_range.y - height_range.x).max(f32::MIN_POSITIVE);
        let grey = |value: &(dyn Fn(Texel) -> f32 + Sync)| {
            encode(canvas, settings.bits, [R8Unorm, R16Unorm], |texel| [value(texel)])
        };
        Self {
            meshes,
            normal_map,
            height_map: settings.height.then(|| grey(&|texel| (texel.height - height_range.x) / span)),
            height_range,
            occlusion_map: (settings.occlusion_rays > 0).then(|| grey(&Texel::light)),
            report,
        }
    }
}

fn encode<const CHANNELS: usize>(
    canvas: &Canvas,
    bits: BitDepth,
    [eight, sixteen]: [TextureFormat; 2],
    channels: impl Fn(Texel) -> [f32; CHANNELS] + Sync,
) -> Image {
    let texels = canvas.texels.par_iter().map(|&texel| channels(texel));
    match bits {
        BitDepth::Eight => {
            image(canvas.size, eight, texels.map(|texel| texel.map(to_u8)).collect::<Vec<_>>().into_flattened())
        }
        BitDepth::Sixteen => {
            let bytes = texels.map(|texel| texel.map(to_u16)).collect::<Vec<_>>().into_flattened().into_flattened();
            Image { asset_usage: RenderAssetUsages::MAIN_WORLD, ..image(canvas.size, sixteen, bytes) }
        }
    }
}
