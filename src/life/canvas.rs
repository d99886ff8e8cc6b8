//! A view and a palette, worked out for the painters of both processors.

use bevy::{prelude::*, render::render_resource::ShaderType};

use super::{LifePalette, board::Board};
use crate::settings::within;

/// An image is painted in square blocks of this side, and those that cannot change are left out.
pub(super) const BLOCK_PIXELS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Canvas {
    pub image: AssetId<Image>,
    pub window: Window,
    pub colors: Colors,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Window {
    pub pixels: UVec2,
    /// The cell coordinates of the image's top left.
    pub corner: Vec2,
    pub cells_per_pixel: f32,
}

impl Window {
    pub fn blocks(self) -> UVec2 {
        self.pixels.map(|side| side.div_ceil(BLOCK_PIXELS))
    }

    /// The cell coordinates of a pixel's middle.
    #[inline]
    pub fn point(self, pixel: UVec2) -> Vec2 {
        self.corner + (pixel.as_vec2() + 0.5) * self.cells_per_pixel
    }
}

/// Mirrors `Colors` in `painting.wgsl`.
#[derive(Clone, Copy, PartialEq, ShaderType)]
pub(super) struct Colors {
    pub alive: Vec4,
    pub dying: Vec4,
    pub dead: Vec4,
    pub outside: Vec4,
    pub trail_srgb: Vec3,
    pub fade: f32,
}

impl From<&LifePalette> for Colors {
    fn from(palette: &LifePalette) -> Self {
        let usable = |channel| within(channel, 0.0..=1e4);
        let [alive, dying, dead, outside] = [palette.alive, palette.dying, palette.dead, palette.outside]
            .map(|color| color.to_linear().to_vec4().map(usable));
        let trail_srgb = palette.trail.to_srgba().to_vec3().map(usable);
        Self { alive, dying, dead, outside, trail_srgb, fade: within(palette.fade, 0.0..=1.0) }
    }
}

impl Colors {
    /// The linear colour of each state under a table's rule. Empty under any other.
    pub fn of_states(&self, board: &Board) -> Vec<Vec4> {
        let Some(table) = board.table() else { return Vec::new() };
        let color = |state| table.color(state as u8).map_or(self.dead, |color| color.to_linear().to_vec4());
        (0..table.states()).map(color).collect()
    }
}
