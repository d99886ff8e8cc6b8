//! Mipmaps for maps, which Bevy's image loader does not make.

use std::sync::LazyLock;

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageAddressMode, ImageSamplerDescriptor},
    prelude::*,
    render::{render_resource::TextureFormat, renderer::RenderAdapterInfo},
};

use super::texels::{image, texels_with_pauses, to_u8};

/// An image for the GPU with every mip level.
///
/// `texel` gives the first level as linear values, which are averaged for the others.
/// `write` encodes one value, and `read` decodes it again.
pub(crate) async fn mipmapped<const BYTES: usize>(
    size: UVec2,
    format: TextureFormat,
    texel: impl Fn(UVec2) -> Vec4,
    read: impl Fn([u8; BYTES]) -> Vec4,
    write: impl Fn(Vec4) -> [u8; BYTES],
) -> Image {
    let mut bytes = texels_with_pauses(size, |at| write(texel(at))).await;
    let levels = size.max_element().ilog2() + 1;
    let mut start = 0;
    for level in 1..levels {
        let [above_size, level_size] = [level - 1, level].map(|level| (size >> level).max(UVec2::ONE));
        let above = &bytes[start..];
        let next = texels_with_pauses(level_size, |at| {
            // With an odd side, some texels cover three of the level above.
            let (first, end) = (at * above_size / level_size, (at + 1) * above_size / level_size);
            let mut sum = Vec4::ZERO;
            for y in first.y..end.y {
                for x in first.x..end.x {
                    sum += read(above[y as usize * above_size.x as usize + x as usize]);
                }
            }
            write(sum / (end - first).element_product() as f32)
        })
        .await;
        start = bytes.len();
        bytes.extend(next);
    }
    let mut image = image(size, format, bytes.into_flattened());
    image.texture_descriptor.mip_level_count = levels;
    image.asset_usage = RenderAssetUsages::RENDER_WORLD;
    image
}

/// Repeating and trilinear. Anisotropic too, except on software adapters, where that is very slow.
pub(crate) fn tiling_sampler(adapter: &RenderAdapterInfo) -> ImageSamplerDescriptor {
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    sampler.anisotropy_clamp = if adapter.device_type == wgpu::DeviceType::Cpu { 1 } else { 8 };
    sampler
}

#[inline]
pub(crate) fn read_unorm(bytes: [u8; 4]) -> Vec4 {
    Vec4::from(bytes.map(f32::from)) / 255.0
}

#[inline]
pub(crate) fn write_unorm(texel: Vec4) -> [u8; 4] {
    texel.to_array().map(to_u8)
}

#[inline]
pub(crate) fn read_srgb([red, green, blue, alpha]: [u8; 4]) -> Vec4 {
    static LINEAR: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| Srgba::gamma_function(byte as f32 / 255.0)));
    Vec3::from([red, green, blue].map(|byte| LINEAR[usize::from(byte)])).extend(f32::from(alpha) / 255.0)
}

pub(crate) fn write_srgb(color: Vec4) -> [u8; 4] {
    Srgba::from(LinearRgba::from_vec4(color)).to_u8_array()
}
