//! What passes between the main world and the compute node.

use std::collections::VecDeque;

use bevy::{prelude::*, render::render_resource::ShaderType};

use crate::{
    gpu::mail::ReplyTo,
    life::{
        LifePalette, Pattern,
        board::{Request, SaveTo},
        view::Window,
    },
    settings::within,
};

/// One frame's work for one board. It ends with painting and counting.
pub(in crate::life) struct Order {
    pub reply_to: ReplyTo<Reply>,
    pub requests: VecDeque<Request>,
    pub canvas: Canvas,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::life) struct Canvas {
    pub image: AssetId<Image>,
    pub window: Window,
    pub colors: Colors,
}

/// Mirrors `Colors` in `paint.wgsl`.
#[derive(Clone, Copy, PartialEq, ShaderType)]
pub(in crate::life) struct Colors {
    alive: Vec4,
    dying: Vec4,
    dead: Vec4,
    outside: Vec4,
    trail_srgb: Vec3,
    pub(super) fade: f32,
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

pub(in crate::life) enum Reply {
    Cells { rect: URect, cells: Pattern, save_to: Option<SaveTo> },
    Done { generation: u64, population: u32 },
}
