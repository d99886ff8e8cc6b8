//! What passes between the main world and the compute node.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::{Mutex, PoisonError, Weak},
};

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::{
    life::{LifePalette, Pattern, board::Request, view::Window},
    settings::within,
};

/// This frame's orders, which extraction takes away.
#[derive(Resource, Default)]
pub(in crate::life) struct Outbox(pub Vec<Order>);

/// One frame's work for one board. It ends with painting and counting.
pub(in crate::life) struct Order {
    pub inbox: Weak<Inbox>,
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
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(in crate::life) struct Colors {
    alive: [f32; 4],
    dying: [f32; 4],
    dead: [f32; 4],
    outside: [f32; 4],
    trail_srgb: [f32; 3],
    pub(super) fade: f32,
}

impl From<&LifePalette> for Colors {
    fn from(palette: &LifePalette) -> Self {
        let usable = |channel| within(channel, 0.0..=1e4);
        let [alive, dying, dead, outside] = [palette.alive, palette.dying, palette.dead, palette.outside]
            .map(|color| color.to_linear().to_f32_array().map(usable));
        let trail_srgb = palette.trail.to_srgba().to_f32_array_no_alpha().map(usable);
        Self { alive, dying, dead, outside, trail_srgb, fade: within(palette.fade, 0.0..=1.0) }
    }
}

pub(in crate::life) enum Reply {
    Cells { rect: URect, cells: Pattern, save_to: Option<PathBuf> },
    Done { generation: u64, population: u32 },
}

/// One board's replies.
#[derive(Default)]
pub(in crate::life) struct Inbox(Mutex<Vec<Reply>>);

impl Inbox {
    pub fn take(&self) -> Vec<Reply> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn send(inbox: &Weak<Self>, reply: Reply) {
        if let Some(inbox) = inbox.upgrade() {
            inbox.0.lock().unwrap_or_else(PoisonError::into_inner).push(reply);
        }
    }
}
