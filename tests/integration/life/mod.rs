mod budget;
mod cells;
pub mod files;
mod golly;
mod picture;
mod processors;
mod reference;
mod sleep;
pub mod tables;

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeCells, LifeProcessor, LifeView, Pattern},
    prelude::*,
};

use crate::rig::Rig;

pub const GUN: &str =
    "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o!";

pub const PROCESSORS: [LifeProcessor; 2] = [LifeProcessor::Gpu, LifeProcessor::Cpu];

pub fn pattern(text: &str) -> Pattern {
    text.parse().unwrap()
}

/// As Windows saves "Unicode".
fn utf_16(text: &str) -> Vec<u8> {
    ["\u{feff}", text.trim_start_matches('\u{feff}')].concat().encode_utf16().flat_map(u16::to_le_bytes).collect()
}

impl Rig {
    /// Paused, and with an image too small to cost anything.
    pub fn board(&mut self, life: Life) -> Entity {
        self.spawn((life.with_paused(true), LifeView::default().with_resolution(UVec2::ONE).with_zoom(1e5)))
    }

    pub fn life(&mut self, board: Entity) -> &mut Life {
        self.edit(board)
    }

    /// The whole board, after all that has been asked of it.
    pub fn cells(&mut self, board: Entity) -> Pattern {
        self.life(board).read(URect::new(0, 0, u32::MAX, u32::MAX));
        self.answers(1).remove(0).cells
    }

    pub fn answers(&mut self, count: usize) -> Vec<LifeCells> {
        let mut answers = Vec::new();
        self.until(|rig| {
            answers.extend(rig.messages());
            answers.len() >= count
        });
        answers
    }
}
