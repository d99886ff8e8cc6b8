//! A small copy of an image's colours, for work on the CPU.

use bevy::prelude::*;

use super::{
    compressed::Compressed,
    texels::{MapError, Texels},
};

/// Linear colours and alpha, row by row.
pub(crate) struct Swatch {
    size: UVec2,
    colors: Vec<Vec4>,
}

impl Swatch {
    /// It has at most `side` texels a side, each picked from the middle of its part of the image.
    pub fn of(image: &Image, side: u32) -> Result<Self, MapError> {
        Ok(Self::levels(image, side)?.swap_remove(0))
    }

    /// The same, and then each smaller mip level that the image has.
    pub fn levels(image: &Image, side: u32) -> Result<Vec<Self>, MapError> {
        let last = image.texture_descriptor.mip_level_count.clamp(1, 32) - 1;
        let first = (0..last).find(|&level| (image.size() >> level).max_element() <= side).unwrap_or(last);
        let swatch = |level: u32| match image.is_compressed() {
            true => Ok(Self::of_texels(&Compressed::of(image)?.decoded(level)?, side)),
            false => Ok(Self::of_texels(&Texels::of(image)?.level(image, level).ok_or(MapError::NoData)?, side)),
        };
        (first..=last).map(swatch).collect()
    }

    pub fn size(&self) -> UVec2 {
        self.size
    }

    pub fn of_texels(texels: &Texels, side: u32) -> Self {
        let size = texels.size.min(UVec2::splat(side));
        let middle = |index: u32| (2 * uvec2(index % size.x, index / size.x) + 1) * texels.size / (2 * size);
        Self { size, colors: (0..size.element_product()).map(|index| texels.color(middle(index))).collect() }
    }

    pub fn mean(&self) -> Vec3 {
        self.colors.iter().sum::<Vec4>().xyz() / self.colors.len() as f32
    }

    /// The nearest texel. `uv` runs from 0 to 1.
    #[inline]
    pub fn at(&self, uv: Vec2) -> Vec4 {
        let column = ((uv.x * self.size.x as f32) as u32).min(self.size.x - 1);
        let row = ((uv.y * self.size.y as f32) as u32).min(self.size.y - 1);
        self.colors[(row * self.size.x + column) as usize]
    }
}
