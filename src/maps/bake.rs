//! Makes normal maps from other images.

use bevy::{asset::RenderAssetUsages, prelude::*, render::render_resource::TextureFormat};

use super::texels::{Channel, MapError, Texels, fill, image, to_u8, to_u16};
use crate::{settings::builders, tangent::math::normal_from_heights};

/// How [`bake_normal_map`] works.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BakeSettings {
    /// How tall a height of 1 is, in texels.
    pub depth: f32,
    /// What lies beyond the image.
    pub edges: MapEdges,
    /// The precision of the result.
    pub bits: BitDepth,
}

impl Default for BakeSettings {
    fn default() -> Self {
        Self { depth: 3.0, edges: default(), bits: default() }
    }
}

impl BakeSettings {
    builders! {
        with_depth => depth: f32,
        with_edges => edges: MapEdges,
        with_bits => bits: BitDepth,
    }
}

/// What lies beyond a map's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapEdges {
    /// The opposite edge, for a map that tiles.
    #[default]
    Wrap,
    /// The edge's own texels again.
    Clamp,
}

/// The bits in each channel of a baked map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BitDepth {
    /// `Rgba8Unorm`.
    #[default]
    Eight,
    /// `Rgba16Unorm`. Not every GPU has that format, so the image stays in the main world; this
    /// crate's materials make their own copy of it.
    Sixteen,
}

/// An OpenGL-style normal map from the first channel of a height map.
pub fn bake_normal_map(heights: &Image, settings: BakeSettings) -> Result<Image, MapError> {
    let heights = Texels::of(heights)?;
    let last = heights.size - 1;
    let beyond = match settings.edges {
        MapEdges::Wrap => (last, UVec2::ZERO),
        MapEdges::Clamp => (UVec2::ZERO, last),
    };
    Ok(normal_map(heights.size, settings.bits, |at| {
        let before = UVec2::select(at.cmpeq(UVec2::ZERO), beyond.0, at.saturating_sub(UVec2::ONE));
        let after = UVec2::select(at.cmpeq(last), beyond.1, at + 1);
        let height = |x, y| heights.get(uvec2(x, y)).x;
        let (left, right) = (height(before.x, at.y), height(after.x, at.y));
        normal_from_heights(left, right, height(at.x, after.y), height(at.x, before.y), settings.depth)
    }))
}

/// Turns a DirectX-style normal map into an OpenGL-style one, or back.
pub fn flip_green(normals: &Image) -> Result<Image, MapError> {
    let normals = Texels::of(normals)?;
    let bits = if normals.channel == Channel::U8 { BitDepth::Eight } else { BitDepth::Sixteen };
    Ok(encode(normals.size, bits, |at| {
        let texel = normals.get(at);
        let blue = if normals.channels == 2 { normals.normal(at).z * 0.5 + 0.5 } else { texel.z };
        vec4(texel.x, 1.0 - texel.y, blue, texel.w)
    }))
}

pub(super) fn normal_map(size: UVec2, bits: BitDepth, normal: impl Fn(UVec2) -> Vec3) -> Image {
    encode(size, bits, |at| (normal(at) * 0.5 + 0.5).extend(1.0))
}

fn encode(size: UVec2, bits: BitDepth, texel: impl Fn(UVec2) -> Vec4) -> Image {
    match bits {
        BitDepth::Eight => image(size, TextureFormat::Rgba8Unorm, fill(size, |at| texel(at).to_array().map(to_u8))),
        BitDepth::Sixteen => {
            let bytes = fill::<8>(size, |at| bytemuck::cast(texel(at).to_array().map(to_u16)));
            Image { asset_usage: RenderAssetUsages::MAIN_WORLD, ..image(size, TextureFormat::Rgba16Unorm, bytes) }
        }
    }
}
