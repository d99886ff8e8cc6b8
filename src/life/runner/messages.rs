//! What boards tell the game.

use std::io;

use bevy::{ecs::system::SystemParam, prelude::*};

use crate::{
    life::{LifeCells, LifeLost, LifeSaved, cells::Answer, request::SaveTo},
    save_queue::SaveQueue,
};

#[derive(SystemParam)]
pub(in crate::life) struct Messages<'w> {
    cells: MessageWriter<'w, LifeCells>,
    pub saved: MessageWriter<'w, LifeSaved>,
    pub lost: MessageWriter<'w, LifeLost>,
    pub saves: ResMut<'w, SaveQueue<LifeSaved>>,
}

impl Messages<'_> {
    /// Returns how many saves that starts.
    pub fn pass_on(&mut self, board: Entity, Answer { rect, cells, save_to }: Answer) -> u32 {
        let Some(save_to) = save_to else {
            self.cells.write(LifeCells { board, rect, cells });
            return 0;
        };
        let Some(path) = save_to.take() else { return 0 };
        self.saves.push(board, path, move || Ok(cells.to_rle().into_bytes()));
        1
    }

    pub fn refuse_saves<'a>(&mut self, board: Entity, saves: impl IntoIterator<Item = &'a SaveTo>, cause: &str) {
        for path in saves.into_iter().filter_map(SaveTo::take) {
            error!("{} was not saved: {cause}", path.display());
            self.saved.write(LifeSaved { board, path, result: Err(io::Error::other(cause)) });
        }
    }
}
