//! Turns the pixels of a picture into heights: grey, or colours that encode metres.

use bevy::prelude::*;

use super::{HeightmapError, RgbEncoding, refuse};

/// It takes pixels in any order.
pub(super) struct Pixels {
    size: UVec2,
    values: Vec<f32>,
    encoding: Option<RgbEncoding>,
    /// A bit for each pixel; empty until there is one.
    transparent: Vec<u64>,
    /// Whether any pixel is in colour: among those that are seen, and among those that are not.
    has_colour: [bool; 2],
}

impl Pixels {
    /// With an `encoding`, channels run from 0 to 255. Pixels that are never given are voids.
    pub fn new(size: UVec2, encoding: Option<RgbEncoding>) -> Self {
        let values = vec![f32::NAN; size.element_product() as usize];
        Self { size, values, encoding, transparent: Vec::new(), has_colour: [false; 2] }
    }

    #[inline]
    fn index(&self, at: UVec2) -> usize {
        (at.y * self.size.x + at.x) as usize
    }

    #[inline]
    pub fn set_grey(&mut self, at: UVec2, value: f32) {
        let index = self.index(at);
        self.values[index] = value;
    }

    /// Call [`Pixels::hide`] first, if it is transparent.
    #[inline]
    pub fn set_colour(&mut self, at: UVec2, [red, green, blue]: [f32; 3]) {
        let packed = (f64::from(red) * 256.0 + f64::from(green)) * 256.0 + f64::from(blue);
        let value = match self.encoding {
            Some(RgbEncoding::Terrarium) => (packed / 256.0 - 32768.0) as f32,
            Some(RgbEncoding::Mapbox) => (packed / 10.0 - 10000.0) as f32,
            None => red,
        };
        if self.encoding.is_none() && (red.to_bits() != green.to_bits() || red.to_bits() != blue.to_bits()) {
            self.has_colour[usize::from(self.is_hidden(self.index(at)))] = true;
        }
        self.set_grey(at, value);
    }

    /// Marks a pixel as transparent or masked.
    pub fn hide(&mut self, at: UVec2) {
        let index = self.index(at);
        self.transparent.resize(self.values.len().div_ceil(64), 0);
        self.transparent[index / 64] |= 1 << (index % 64);
    }

    #[inline]
    fn is_hidden(&self, index: usize) -> bool {
        self.transparent.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    /// One row of a picture with 8 or 16 bits, big-endian, for each of its `channels`. Grey runs from 0 to 1.
    pub fn set_row(&mut self, y: u32, row: &[u8], channels: usize, channel_bytes: usize) {
        for (x, pixel) in (0..self.size.x).zip(row.chunks_exact(channels * channel_bytes)) {
            let at = uvec2(x, y);
            // An 8-bit value, written twice, is the same fraction in 16 bits.
            let wide = |channel: usize| {
                u16::from_be_bytes([pixel[channel * channel_bytes], pixel[(channel + 1) * channel_bytes - 1]])
            };
            if channels.is_multiple_of(2) && wide(channels - 1) == 0 {
                self.hide(at);
            }
            match (channels, self.encoding) {
                (1 | 2, _) => self.set_grey(at, f32::from(wide(0)) / 65535.0),
                (_, None) => self.set_colour(at, [0, 1, 2].map(|channel| f32::from(wide(channel)) / 65535.0)),
                (_, Some(_)) => self.set_colour(at, [0, 1, 2].map(|channel| f32::from(wide(channel) >> 8))),
            }
        }
    }

    /// Row by row, with NaN for what is transparent.
    pub fn finish(mut self) -> Result<Vec<f32>, HeightmapError> {
        // Some programs leave alpha at 0 throughout, and mean nothing by it.
        let hidden: usize = self.transparent.iter().map(|word| word.count_ones() as usize).sum();
        let has_voids = hidden > 0 && hidden < self.values.len();
        if self.has_colour[0] || (self.has_colour[1] && !has_voids) {
            return Err(refuse("it is in colour, so its heights are ambiguous: set `encoding` to Terrarium or Mapbox"));
        }
        if has_voids {
            for index in 0..self.values.len() {
                if self.is_hidden(index) {
                    self.values[index] = f32::NAN;
                }
            }
        }
        Ok(self.values)
    }
}

pub(super) fn warn_of_terraces(name: &str) {
    warn!("{name} has only 8 bits of height, so the terrain will show terraces; 16 bits avoid them");
}
