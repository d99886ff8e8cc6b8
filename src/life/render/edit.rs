//! Edits of a board's textures.

use bevy::{platform::collections::HashMap, prelude::*, render::renderer::RenderContext};

use super::{
    cells::{Cells, groups},
    kernels::{Job, Kernels},
};
use crate::life::request::{Fill, WordEdit};

/// Changes to single words, gathered by texel so that any number of stamps make one dispatch.
#[derive(Default)]
pub(super) struct Patches {
    /// For each texel: its column and row, the bits that change, and their new values.
    texels: Vec<[[u32; 4]; 3]>,
    places: HashMap<[u32; 2], usize>,
    latest: usize,
}

impl Patches {
    pub fn add(&mut self, WordEdit { row, word, changed, values }: WordEdit) {
        let texel = [word / 4, row];
        if self.texels.get(self.latest).is_none_or(|[place, ..]| place[..2] != texel) {
            self.latest = *self.places.entry(texel).or_insert_with(|| {
                self.texels.push([[word / 4, row, 0, 0], [0; 4], [0; 4]]);
                self.texels.len() - 1
            });
        }
        let [_, all_changed, all_values] = &mut self.texels[self.latest];
        let word = word as usize % 4;
        all_changed[word] |= changed;
        all_values[word] = all_values[word] & !changed | values;
    }
}

impl Cells {
    pub fn fill(&mut self, context: &mut RenderContext, kernels: &Kernels, Fill { rect, state, chance, seed }: Fill) {
        let cells_in_texel = 128 / self.board.packing().bits();
        let columns = rect.max.x.div_ceil(cells_in_texel) - rect.min.x / cells_in_texel;
        let input = [[rect.min.x, rect.min.y, rect.max.x, rect.max.y], [state.into(), chance, seed, columns]];
        if !rect.is_empty() {
            self.edit(context, kernels, Job::Fill, &input, columns * rect.height());
        }
    }

    pub fn patch(&mut self, context: &mut RenderContext, kernels: &Kernels, patches: &mut Patches) {
        let texels = std::mem::take(patches).texels;
        if !texels.is_empty() {
            self.edit(context, kernels, Job::Patch, texels.as_flattened(), texels.len() as u32);
        }
    }

    /// An edit writes only the texels that it touches, so it runs twice to end in the texture that
    /// it began in. The second run changes nothing more.
    fn edit(&mut self, context: &mut RenderContext, kernels: &Kernels, job: Job, input: &[[u32; 4]], texels: u32) {
        let kernel = kernels.get(job);
        let input = kernel.recycler.input_words(input);
        for side in [self.side, 1 - self.side] {
            let bindings = self.bindings(side, [self.texture(1 - side), input.as_entire_binding()]);
            kernel.dispatch(context, &bindings, groups(texels));
        }
        self.has_edits = true;
    }
}
