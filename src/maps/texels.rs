//! Reads an image's texels as the numbers that were saved.
//!
//! `Image::get_color_at` treats them as colour, and Bevy marks every plain 8-bit file as sRGB.

use std::borrow::Cow;

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};

use crate::{background, tangent::math::complete_normal};

/// Why an image cannot be used as a map.
#[derive(thiserror::Error, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MapError {
    /// The texels are compressed, or in a format that holds no plain channels.
    #[error("its format, {0:?}, cannot be read as a map")]
    Format(TextureFormat),
    /// The texels are only on the GPU, or too few for the size.
    #[error("its texels are not in main memory; load it with `RenderAssetUsages::MAIN_WORLD`")]
    NoData,
    /// The image is empty, layered or three-dimensional.
    #[error("it is not a single two-dimensional image")]
    Shape,
    /// A side is longer than this, the most that the GPU takes.
    #[error("it is larger than this GPU's limit of {0} texels a side")]
    TooLarge(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Channel {
    U8,
    U16,
    F16,
    F32,
}

impl Channel {
    fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }
}

/// The first mip level of an image.
pub(crate) struct Texels<'a> {
    pub size: UVec2,
    pub channel: Channel,
    pub channels: usize,
    pub format: TextureFormat,
    bytes: Cow<'a, [u8]>,
}

pub(crate) fn check_shape(image: &Image) -> Result<(), MapError> {
    let descriptor = &image.texture_descriptor;
    let flat = descriptor.dimension == TextureDimension::D2 && descriptor.size.depth_or_array_layers == 1;
    (flat && descriptor.sample_count == 1 && image.size().min_element() > 0).then_some(()).ok_or(MapError::Shape)
}

impl<'a> Texels<'a> {
    pub fn of(image: &'a Image) -> Result<Self, MapError> {
        use TextureFormat::*;
        check_shape(image)?;
        let format = image.texture_descriptor.format;
        let channel = match format.remove_srgb_suffix() {
            R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm | R8Uint | Rg8Uint | Rgba8Uint => Channel::U8,
            R16Unorm | Rg16Unorm | Rgba16Unorm | R16Uint | Rg16Uint | Rgba16Uint => Channel::U16,
            R16Float | Rg16Float | Rgba16Float => Channel::F16,
            R32Float | Rg32Float | Rgba32Float => Channel::F32,
            _ => return Err(MapError::Format(format)),
        };
        let (size, channels) = (image.size(), usize::from(format.components()));
        let length = size.x as usize * size.y as usize * channels * channel.bytes();
        let bytes = image.data.as_ref().and_then(|data| data.get(..length)).ok_or(MapError::NoData)?;
        Ok(Self { size, channel, channels, format, bytes: bytes.into() })
    }

    /// Another mip level of the image that these are the first of.
    pub fn level(&self, image: &'a Image, level: u32) -> Option<Self> {
        let size_at = |level: u32| (self.size >> level).max(UVec2::ONE);
        let length = |level: u32| size_at(level).element_product() as usize * self.channels * self.channel.bytes();
        let start: usize = (0..level).map(length).sum();
        let bytes = image.data.as_ref()?.get(start..start + length(level))?;
        Some(Self { size: size_at(level), bytes: bytes.into(), ..*self })
    }

    /// Integers run from 0 to 1. One channel reads as grey, and a missing alpha as 1.
    #[inline]
    pub fn get(&self, at: UVec2) -> Vec4 {
        let first = (at.y as usize * self.size.x as usize + at.x as usize) * self.channels;
        let bytes = &*self.bytes;
        let read = |channel: usize| match self.channel {
            Channel::U8 => f32::from(bytes[first + channel]) / 255.0,
            Channel::U16 => f32::from(u16::from_le_bytes(bytes.as_chunks().0[first + channel])) / 65535.0,
            Channel::F16 => half::f16::from_le_bytes(bytes.as_chunks().0[first + channel]).to_f32(),
            Channel::F32 => f32::from_le_bytes(bytes.as_chunks().0[first + channel]),
        };
        match (self.channels, self.format) {
            (1, _) => Vec3::splat(read(0)).extend(1.0),
            (2, _) => vec4(read(0), read(1), 0.0, 1.0),
            (_, TextureFormat::Bgra8Unorm | TextureFormat::Bgra8UnormSrgb) => vec4(read(2), read(1), read(0), read(3)),
            _ => vec4(read(0), read(1), read(2), read(3)),
        }
    }

    /// The unit normal at a texel. Where blue is missing or empty, z is worked out.
    #[inline]
    pub fn normal(&self, at: UVec2) -> Vec3 {
        let normal = self.get(at).xyz() * 2.0 - 1.0;
        if normal.z > -0.5 { normal.normalize_or(Vec3::Z) } else { complete_normal(normal.xy()) }
    }

    pub fn into_owned(self) -> Texels<'static> {
        Texels { bytes: self.bytes.into_owned().into(), ..self }
    }

    /// A rectangle around the texels that differ from `other`'s, if any do.
    pub fn differences(&self, other: &Texels) -> Option<URect> {
        if (self.size, self.format) != (other.size, other.format) {
            return Some(URect { min: UVec2::ZERO, max: self.size });
        }
        let texel_bytes = self.channels * self.channel.bytes();
        let row_bytes = self.size.x as usize * texel_bytes;
        let mut found: Option<URect> = None;
        for (y, (row, old)) in (0..).zip(self.bytes.chunks(row_bytes).zip(other.bytes.chunks(row_bytes))) {
            if row == old {
                continue;
            }
            // Runs of texels compare many times faster than single ones.
            const RUN: u32 = 16;
            let runs = || row.chunks(RUN as usize * texel_bytes).zip(old.chunks(RUN as usize * texel_bytes));
            let first = runs().position(|(run, old)| run != old)? as u32;
            let last = runs().rposition(|(run, old)| run != old)? as u32;
            let in_row = URect::new(first * RUN, y, ((last + 1) * RUN).min(self.size.x), y + 1);
            found = Some(found.map_or(in_row, |found| found.union(in_row)));
        }
        found
    }

    /// The linear colour and alpha at a texel. Integers of 16 bits come from sRGB files too.
    pub fn color(&self, at: UVec2) -> Vec4 {
        let texel = self.get(at);
        // Bevy loads 16-bit grey and alpha as two channels.
        let texel = if self.format == TextureFormat::Rg16Uint { texel.xxxy() } else { texel };
        match self.channel {
            Channel::U8 if self.format.is_srgb() => super::mips::read_srgb(texel.to_array().map(to_u8)),
            Channel::U16 => LinearRgba::from(Srgba::from_vec4(texel)).to_vec4(),
            _ => texel,
        }
    }

    /// The value between texels, with the edges clamped.
    pub fn bilinear(&self, uv: Vec2) -> Vec4 {
        let point = (uv * self.size.as_vec2() - 0.5).max(Vec2::ZERO);
        let get = |x, y| self.get((point.as_uvec2() + uvec2(x, y)).min(self.size - 1));
        let place = point.fract();
        get(0, 0).lerp(get(1, 0), place.x).lerp(get(0, 1).lerp(get(1, 1), place.x), place.y)
    }
}

#[inline]
pub(crate) fn to_u8(fraction: f32) -> u8 {
    (fraction * 255.0 + 0.5) as u8
}

pub(crate) fn to_u16(fraction: f32) -> [u8; 2] {
    ((fraction * 65535.0 + 0.5) as u16).to_le_bytes()
}

/// The bytes of an image, from those of each texel.
pub(crate) fn fill<const BYTES: usize>(size: UVec2, texel: impl Fn(UVec2) -> [u8; BYTES]) -> Vec<u8> {
    let mut texels = Vec::with_capacity(size.x as usize * size.y as usize);
    for y in 0..size.y {
        texels.extend((0..size.x).map(|x| texel(uvec2(x, y))));
    }
    texels.into_flattened()
}

/// A value for each texel, row by row, from a task that lets a page draw in between.
pub(crate) async fn texels_with_pauses<T>(size: UVec2, texel: impl Fn(UVec2) -> T) -> Vec<T> {
    let mut texels = Vec::with_capacity(size.x as usize * size.y as usize);
    for y in 0..size.y {
        texels.extend((0..size.x).map(|x| texel(uvec2(x, y))));
        if y % 8 == 7 {
            background::pause().await;
        }
    }
    texels
}

pub(crate) fn image(size: UVec2, format: TextureFormat, bytes: Vec<u8>) -> Image {
    let extent = Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 };
    Image { data: Some(bytes), ..Image::new_uninit(extent, TextureDimension::D2, format, RenderAssetUsages::default()) }
}
