//! Block-compressed maps, as KTX2 and DDS files hold them.

use std::borrow::Cow;

use bevy::{prelude::*, render::render_resource::TextureFormat};

use super::texels::{MapError, Texels, check_shape, image};

/// Every mip level of a compressed image.
pub(crate) struct Compressed<'a> {
    pub size: UVec2,
    pub format: TextureFormat,
    pub levels: u32,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Compressed<'a> {
    pub fn of(image: &'a Image) -> Result<Self, MapError> {
        check_shape(image)?;
        let descriptor = &image.texture_descriptor;
        let levels = descriptor.mip_level_count.clamp(1, image.size().max_element().ilog2() + 1);
        let map = Self { size: image.size(), format: descriptor.format, levels, bytes: default() };
        let bytes = image.data.as_ref().and_then(|data| data.get(..map.start_of(levels))).ok_or(MapError::NoData)?;
        Ok(Self { bytes: bytes.into(), ..map })
    }

    pub fn into_owned(self) -> Compressed<'static> {
        Compressed { bytes: self.bytes.into_owned().into(), ..self }
    }

    pub fn size_at(&self, level: u32) -> UVec2 {
        (self.size >> level).max(UVec2::ONE)
    }

    /// A GPU takes it only if that is so of its first level.
    pub fn has_whole_blocks(&self, level: u32) -> bool {
        self.size_at(level) % UVec2::from(self.format.block_dimensions()) == UVec2::ZERO
    }

    fn blocks_at(&self, level: u32) -> UVec2 {
        let block = UVec2::from(self.format.block_dimensions());
        (self.size_at(level) + block - 1) / block
    }

    fn block_bytes(&self) -> usize {
        self.format.block_copy_size(None).unwrap_or(16) as usize
    }

    fn start_of(&self, level: u32) -> usize {
        (0..level).map(|level| self.blocks_at(level).as_usizevec2().element_product() * self.block_bytes()).sum()
    }

    /// The bytes of `count` levels, from `first` down.
    pub fn bytes_of(&self, first: u32, count: u32) -> &[u8] {
        &self.bytes[self.start_of(first)..self.start_of(first + count)]
    }

    /// The texels of one level, for the BC formats that hold plain channels.
    pub fn decoded(&self, level: u32) -> Result<Texels<'static>, MapError> {
        use TextureFormat::*;
        let color = if self.format.is_srgb() { Rgba8UnormSrgb } else { Rgba8Unorm };
        let (decode, format): (fn(&[u8], &mut [u8], usize), _) = match self.format.remove_srgb_suffix() {
            Bc1RgbaUnorm => (bcdec_rs::bc1, color),
            Bc2RgbaUnorm => (bcdec_rs::bc2, color),
            Bc3RgbaUnorm => (bcdec_rs::bc3, color),
            Bc4RUnorm => (|block, texels, pitch| bcdec_rs::bc4(block, texels, pitch, false), R8Unorm),
            Bc5RgUnorm => (|block, texels, pitch| bcdec_rs::bc5(block, texels, pitch, false), Rg8Unorm),
            Bc7RgbaUnorm => (bcdec_rs::bc7, color),
            _ => return Err(MapError::Format(self.format)),
        };
        let size = self.size_at(level);
        let blocks = self.blocks_at(level).as_usizevec2();
        let texel_bytes = usize::from(format.components());
        let pitch = 4 * blocks.x * texel_bytes;
        let mut padded = vec![0; 4 * blocks.y * pitch];
        for (index, block) in self.bytes_of(level, 1).chunks(self.block_bytes()).enumerate() {
            let first = 4 * (index / blocks.x * pitch + index % blocks.x * texel_bytes);
            decode(block, &mut padded[first..], pitch);
        }
        let rows: Vec<_> =
            padded.chunks(pitch).take(size.y as usize).map(|row| &row[..size.x as usize * texel_bytes]).collect();
        Texels::of(&image(size, format, rows.concat())).map(Texels::into_owned)
    }
}
