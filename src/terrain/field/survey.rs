//! What coarse tiles would step over: the walls, holes and lines that edits and modifiers make.
//!
//! Each block of samples that one touches is looked at in full, once for each change. Tiles of any
//! level then take its errors and its average paint from here.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{platform::collections::HashSet, prelude::*};

use super::{
    Dirty, Field, Paint, PaintMix,
    edits::{CHUNK_LEVEL, chunks_of, samples_of_chunk},
    placed_modifier::PlacedModifier,
};
use crate::terrain::{
    source::{Pyramid, Shape},
    space::{Lattice, Raster, overlap, samples_of},
};

/// A block keeps its paint averaged to this level. Finer tiles average the samples themselves.
const KEPT_PAINT_LEVEL: u32 = 3;

/// Blocks are the chunks of the edits, by row and then column. They are in order so that sums over
/// them come out the same whatever made them.
#[derive(Clone, Default)]
pub(crate) struct Survey(BTreeMap<(i32, i32), Arc<Block>>);

struct Block {
    errors: Option<Pyramid>,
    paint: Option<Raster<PaintSum>>,
}

/// A part of the average paint around a point.
#[derive(Clone, Copy, Default)]
struct PaintSum {
    mix: PaintMix,
    /// How much of the average these samples make up.
    share: f32,
}

impl Survey {
    /// The samples of all blocks that a change of `samples` can affect. A block's triangles reach
    /// to the first samples of the next.
    pub fn reach(samples: IRect) -> IRect {
        let blocks = chunks_of(IRect { min: samples.min - 1, max: samples.max });
        IRect { min: blocks.min << CHUNK_LEVEL, max: (blocks.max + 1) << CHUNK_LEVEL }
    }

    /// This survey, brought up to date with a `field` that has changed.
    pub fn updated(&self, field: &Field, dirty: &Dirty) -> Self {
        let mut survey = self.clone();
        let mut touched = HashSet::new();
        for change in dirty.iter() {
            let samples = Self::reach(change.samples);
            let blocks = chunks_of(IRect { min: samples.min, max: samples.max - 1 });
            for (at, _) in self.within(blocks) {
                survey.0.remove(&(at.y, at.x));
            }
            let edited = field.edits.merged().within(samples).into_iter().map(|(at, _)| samples_of_chunk(at));
            let modified = field.modifiers_on(samples).filter(|one| one.is_surveyed()).flat_map(PlacedModifier::areas);
            for part in edited.chain(modified) {
                let around = chunks_of(IRect { min: part.min - 1, max: part.max });
                touched.extend(overlap(around, blocks).into_iter().flat_map(samples_of));
            }
        }
        for at in touched {
            let block = Block { errors: block_errors(field, at), paint: block_paint(field, at).map(keep_coarsely) };
            if block.errors.is_some() || block.paint.is_some() {
                survey.0.insert((at.y, at.x), Arc::new(block));
            }
        }
        survey
    }

    fn within(&self, blocks: IRect) -> impl Iterator<Item = (IVec2, &Block)> {
        let rows = self.0.range((blocks.min.y, blocks.min.x)..=(blocks.max.y, blocks.max.x));
        rows.map(|(&(z, x), block)| (ivec2(x, z), &**block)).filter(move |(at, _)| blocks.contains(*at))
    }

    /// The errors that are known to lie between the corners of each of `cells`.
    pub fn hidden_errors(&self, field: &Field, cells: Lattice) -> Raster<f32> {
        let mut errors = Raster::filled(cells, 0.0);
        if cells.level == 0 {
            return errors;
        }
        field.source.raise_errors(&mut errors, field.height_scale.abs());
        let samples = IRect { min: cells.points.min << cells.level, max: ((cells.points.max + 1) << cells.level) - 1 };
        for pyramid in self.within(chunks_of(samples)).filter_map(|(_, block)| block.errors.as_ref()) {
            pyramid.raise_errors(&mut errors, 1.0);
        }
        errors
    }

    /// The paint around each point of a lattice, as far as the next points.
    pub fn paint(&self, field: &Field, lattice: Lattice) -> Raster<Paint> {
        if lattice.level == 0 {
            return field.paint(lattice.points);
        }
        let mut paint = field.modifiers_paint(lattice, |one| !one.is_surveyed(), |lattice| field.source.fill(lattice));

        let mut sums = None;
        for (at, block) in self.within(chunks_of(lattice.inflate(1).samples())) {
            let Some(kept) = &block.paint else { continue };
            let sums = sums.get_or_insert_with(|| Raster::filled(lattice, PaintSum::default()));
            if lattice.level >= KEPT_PAINT_LEVEL {
                spread(kept, sums);
            } else if let Some(samples) = block_paint(field, at) {
                spread(&samples, sums);
            }
        }
        for (paint, sum) in paint.values.iter_mut().zip(sums.iter_mut().flat_map(|sums| &mut sums.values)) {
            if sum.share > 0.0 {
                // Outside the blocks, only the modifiers that are too large to survey have painted.
                sum.mix.add(*paint, (1.0 - sum.share).max(0.0));
                *paint = sum.mix.limited().paint();
            }
        }
        field.add_splat(&mut paint);
        paint
    }
}

fn block_errors(field: &Field, block: IVec2) -> Option<Pyramid> {
    let samples = IRect { min: block << CHUNK_LEVEL, max: (block + 1) << CHUNK_LEVEL };
    let shaping = || field.modifiers_on(samples).filter(|one| one.copy.channels.shape());
    let is_reshaped =
        |(_, chunk): &(_, &super::edits::LazyChunk)| chunk.get().rises.is_some() || chunk.get().holes.is_some();
    // Only what is added to the source counts. The source's own errors would have ground beside the
    // change cut anew, which shows as a jump when a modifier is dragged past.
    let mut shapes = Raster::filled(Lattice::new(0, samples), Shape::default());
    if shaping().any(PlacedModifier::is_surveyed) {
        let source = field.scaled(field.source.sketch(samples));
        shapes.clone_from(&source);
        shaping().for_each(|modifier| modifier.apply(&field.grid, &mut shapes, None));
        shapes.values.iter_mut().zip(source.values).for_each(|(shape, source)| shape.height -= source.height);
    } else if !field.edits.merged().within(samples).iter().any(is_reshaped) {
        return None;
    }
    field.add_edited_shapes(&mut shapes);
    Some(Pyramid::new(&shapes, field.grid.bounds().max))
}

/// What modifiers and edits paint on each sample, if any that needs surveying paints here.
fn block_paint(field: &Field, block: IVec2) -> Option<Raster<PaintSum>> {
    let samples = samples_of_chunk(block);
    let is_edited = field.edits.merged().get(block).is_some_and(|chunk| chunk.get().paint.is_some());
    if !is_edited && !field.modifiers_on(samples).any(|one| one.copy.channels.paint && one.is_surveyed()) {
        return None;
    }
    let mut paint = field.modifiers_paint(Lattice::new(0, samples), |_| true, |_| field.source.sketch(samples));
    field.add_edited_paint(&mut paint);
    Some(Raster::from_fn(paint.lattice, |sample| PaintSum { mix: PaintMix::of(paint[sample]), share: 1.0 }))
}

fn keep_coarsely(samples: Raster<PaintSum>) -> Raster<PaintSum> {
    let mut kept = Raster::filled(Lattice::around(KEPT_PAINT_LEVEL, samples.lattice.points), PaintSum::default());
    spread(&samples, &mut kept);
    kept
}

/// Shares each fine value among the four coarse points around it, by how near they are. Doing so in
/// two steps gives the same as in one.
fn spread(fine: &Raster<PaintSum>, coarse: &mut Raster<PaintSum>) {
    let levels = coarse.lattice.level - fine.lattice.level;
    let step = (1 << levels) as f32;
    for (point, value) in samples_of(fine.lattice.points).zip(&fine.values) {
        let first = point >> levels;
        let place = (point - (first << levels)).as_vec2() / step;
        for (x, across) in [(0, 1.0 - place.x), (1, place.x)] {
            for (z, down) in [(0, 1.0 - place.y), (1, place.y)] {
                let target = ivec2(first.x + x, first.y + z);
                let part = across * down / (step * step);
                if part > 0.0 && coarse.lattice.points.contains(target) {
                    let sum = &mut coarse[target];
                    sum.share += part * value.share;
                    sum.mix.add_mix(&value.mix, part);
                }
            }
        }
    }
}
