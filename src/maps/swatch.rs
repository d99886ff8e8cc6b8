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
        if !image.is_compressed() {
            return Ok(Self::of_texels(&Texels::of(image)?, side));
        }
        let blocks = Compressed::of(image)?;
        let is_small = |&level: &u32| blocks.size_at(level).max_element() <= side;
        let level = (0..blocks.levels).find(is_small).unwrap_or(blocks.levels - 1);
        Ok(Self::of_texels(&blocks.decoded(level)?, side))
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
