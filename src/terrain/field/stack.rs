//! Works samples out, from the bottom of the stack to the top.

use std::sync::{Arc, OnceLock};

use bevy::{math::DVec2, prelude::*};

use super::{
    Cell, EditFrame, EditLayers, GroundUse, Paint,
    edits::{CHUNK_LEVEL, Chunk, index_in_chunk, samples_of_chunk},
    placed_modifier::PlacedModifier,
    splat::Splat,
};
use crate::terrain::{
    source::{Shape, Source},
    space::{Grid, Lattice, Raster, is_height},
};

/// A snapshot of a terrain's samples, cheap to clone into a task.
///
/// A sample has the same height, to the bit, in every rectangle and at every level. A point beyond
/// the edge takes the nearest sample.
#[derive(Clone)]
pub(crate) struct Field {
    pub grid: Grid,
    pub frame: EditFrame,
    pub source: Arc<Source>,
    pub height_scale: f32,
    /// From the bottom up.
    pub(super) modifiers: Arc<[PlacedModifier]>,
    pub edits: EditLayers,
    pub(super) splat: Option<Arc<Splat>>,
    /// Whether single samples are read as if there were no holes, so that a pointer can find one.
    pub hides_holes: bool,
    first_bad_point: Arc<OnceLock<DVec2>>,
}

impl Field {
    pub(super) fn new(source: Arc<Source>, height_scale: f32, splat: Option<Arc<Splat>>) -> Self {
        let frame = EditFrame { grid: source.grid, map: source.place_on_map() };
        Self {
            grid: source.grid,
            frame,
            source,
            height_scale,
            modifiers: default(),
            edits: default(),
            splat,
            hides_holes: false,
            first_bad_point: default(),
        }
    }

    /// The heights and holes of a rectangle.
    pub fn shapes(&self, lattice: Lattice) -> Raster<Shape> {
        let mut shapes = self.scaled(self.source.fill(lattice));
        for modifier in self.modifiers_on(lattice.samples()).filter(|modifier| modifier.copy.channels.shape()) {
            modifier.apply(&self.grid, &mut shapes, None);
        }
        self.add_edited_shapes(&mut shapes);
        shapes
    }

    /// The same for one sample, which must be within the grid.
    #[inline]
    pub fn shape(&self, sample: IVec2) -> Shape {
        let shape = self.true_shape(sample);
        Shape { hole: shape.hole && !self.hides_holes, ..shape }
    }

    #[inline]
    fn true_shape(&self, sample: IVec2) -> Shape {
        let alone = IRect { min: sample, max: sample };
        if !self.modifiers.is_empty()
            && self.modifiers.iter().any(|one| one.touches(alone) && one.copy.channels.shape())
        {
            return self.shapes(Lattice::new(0, alone)).values[0];
        }
        let mut shape = self.source.shape(sample);
        shape.height = self.scale(shape.height, sample);
        if !self.edits.merged().is_empty()
            && let Some(chunk) = self.edits.merged().get(sample >> CHUNK_LEVEL)
        {
            add_edit(chunk.get(), index_in_chunk(sample), &mut shape);
        }
        shape
    }

    /// The source's own height, scaled, at a point of sample space.
    pub fn source_height_between(&self, point: DVec2) -> f32 {
        let Some((cell, place)) = self.grid.locate(point.min(self.grid.bounds().max.as_dvec2())) else { return 0.0 };
        let corner = |corner: IVec2| {
            let share = (1.0 - (place - corner.as_dvec2()).abs()).element_product() as f32;
            if share > 0.0 { share * self.scale(self.source.shape(cell + corner).height, cell + corner) } else { 0.0 }
        };
        Cell::CORNERS.into_iter().map(corner).sum()
    }

    /// The corners of the cell whose north-west sample is `cell`.
    pub fn cell(&self, cell: IVec2) -> Cell {
        Cell(Cell::CORNERS.map(|corner| self.shape(cell + corner)))
    }

    /// The paint of every sample in a rectangle.
    pub fn paint(&self, samples: IRect) -> Raster<Paint> {
        let lattice = Lattice::new(0, samples);
        let mut paint = self.modifiers_paint(lattice, |_| true, |lattice| self.source.fill(lattice));
        self.add_edited_paint(&mut paint);
        self.add_splat(&mut paint);
        paint
    }

    /// What the `chosen` modifiers paint. They need heights, for which `source` is asked.
    pub(super) fn modifiers_paint(
        &self,
        lattice: Lattice,
        chosen: impl Fn(&PlacedModifier) -> bool,
        source: impl FnOnce(Lattice) -> Raster<Shape>,
    ) -> Raster<Paint> {
        let mut paint = Raster::filled(lattice, Paint::default());
        let paints = |modifier: &PlacedModifier| modifier.copy.channels.paint && chosen(modifier);
        if self.modifiers_on(lattice.samples()).any(paints) {
            let mut shapes = self.scaled(source(lattice));
            let mut has_edits = false;
            for modifier in self.modifiers_on(lattice.samples()) {
                // Those that see the edits come last.
                if modifier.copy.sees_edits && !std::mem::replace(&mut has_edits, true) {
                    self.add_edited_shapes(&mut shapes);
                }
                modifier.apply(&self.grid, &mut shapes, paints(modifier).then_some(&mut paint));
            }
        }
        paint
    }

    pub(super) fn modifiers_on(&self, samples: IRect) -> impl Iterator<Item = &PlacedModifier> {
        let samples = self.clamped(samples);
        self.modifiers.iter().filter(move |modifier| modifier.touches(samples))
    }

    /// A copy that is right only within `samples`, and quicker there if most modifiers lie elsewhere.
    pub fn narrowed_to(&self, samples: IRect) -> Self {
        Self { modifiers: self.modifiers_on(samples).cloned().collect(), ..self.clone() }
    }

    /// What the modifiers make of a `point` of sample space, where the ground has this `height`.
    pub fn ground_use(&self, point: DVec2, height: f32) -> GroundUse {
        let cell = point.floor().as_ivec2();
        let uses = self.modifiers_on(IRect { min: cell, max: cell }).map(|one| one.ground_use(point, height));
        uses.max().unwrap_or_default()
    }

    fn clamped(&self, samples: IRect) -> IRect {
        IRect { min: self.grid.clamp(samples.min), max: self.grid.clamp(samples.max) }
    }

    #[inline]
    fn scale(&self, height: f32, sample: IVec2) -> f32 {
        let height = self.height_scale * height;
        if is_height(height) {
            return height;
        }
        self.first_bad_point.get_or_init(|| self.grid.map_from_sample(self.grid.clamp(sample).as_dvec2()));
        0.0
    }

    pub(super) fn scaled(&self, mut shapes: Raster<Shape>) -> Raster<Shape> {
        let Lattice { level, points } = shapes.lattice;
        shapes.update(points, |point, shape| {
            shape.height = self.scale(shape.height, ivec2(point.x << level, point.y << level));
        });
        shapes
    }

    pub(super) fn add_edited_shapes(&self, shapes: &mut Raster<Shape>) {
        self.for_each_edit(shapes, |chunk| chunk.rises.is_some() || chunk.holes.is_some(), add_edit);
    }

    pub(super) fn add_edited_paint(&self, paint: &mut Raster<Paint>) {
        let lay_over = |chunk: &Chunk, index: usize, below: &mut Paint| {
            *below = chunk.paint.as_ref().map_or(*below, |paint| paint[index].over(*below));
        };
        self.for_each_edit(paint, |chunk| chunk.paint.is_some(), lay_over);
    }

    /// Calls `apply` with each value of `raster` that lies in a chunk that `matters`, and its index there.
    fn for_each_edit<T>(
        &self,
        raster: &mut Raster<T>,
        matters: impl Fn(&Chunk) -> bool,
        apply: impl Fn(&Chunk, usize, &mut T),
    ) {
        let lattice = raster.lattice;
        for (at, chunk) in self.edits.merged().within(self.clamped(lattice.samples())) {
            let Some(part) = lattice.within(self.grid.with_beyond(samples_of_chunk(at))) else { continue };
            let chunk = chunk.get();
            if matters(chunk) {
                raster.update(part.points, |point, value| {
                    apply(chunk, index_in_chunk(self.grid.nearest_sample(point, lattice.level)), value);
                });
            }
        }
    }

    /// Lays `paint` over the splat maps.
    pub(super) fn add_splat(&self, paint: &mut Raster<Paint>) {
        let Some(splat) = &self.splat else { return };
        let Lattice { level, points } = paint.lattice;
        paint.update(points, |point, paint| {
            let below = splat.paint(&self.grid, self.grid.nearest_sample(point, level), level);
            *paint = paint.over(below);
        });
    }

    /// The first point, in map space, at which the source failed to give a height.
    pub fn first_bad_point(&self) -> Option<DVec2> {
        self.first_bad_point.get().copied()
    }

    /// The lowest and highest of the source: exact for a heightmap, otherwise from a few thousand samples.
    pub fn typical_range(&self) -> Vec2 {
        self.scaled_range(self.source.typical_range())
    }

    /// The same, once some task has worked it out.
    pub fn known_typical_range(&self) -> Option<Vec2> {
        self.source.known_typical_range().map(|range| self.scaled_range(range))
    }

    /// Limits that no height passes, if there are any that are known.
    pub fn certain_range(&self) -> Option<Vec2> {
        let range = self.source.certain_range().filter(|_| {
            self.edits.merged().is_empty() && self.modifiers.iter().all(|one| !one.copy.channels.heights)
        })?;
        Some(self.scaled_range(range))
    }

    /// Limits that no height in a cell passes, at one of the source's bounded levels. Nothing where a
    /// modifier may do anything, or where smaller cells must be asked about edits.
    #[inline]
    pub fn bounds(&self, level: u32, cell: IVec2) -> Option<Vec2> {
        let range = self.scaled_range(self.source.bounds(level, cell)?);
        if self.edits.merged().is_empty() && self.modifiers.is_empty() {
            return Some(range);
        }
        let samples = IRect { min: cell << level, max: (cell + 1) << level };
        let chunks = self.edits.merged().within(samples);
        if (level > CHUNK_LEVEL && !chunks.is_empty())
            || self.modifiers_on(samples).any(|one| one.copy.channels.heights)
        {
            return None;
        }
        let rises = chunks.iter().map(|(_, chunk)| chunk.get().rise_range());
        Some(range + rises.fold(Vec2::ZERO, |all, one| vec2(all.x.min(one.x), all.y.max(one.y))))
    }

    #[inline]
    fn scaled_range(&self, range: Vec2) -> Vec2 {
        let (first, second) = (range.x * self.height_scale, range.y * self.height_scale);
        let range = vec2(first.min(second), first.max(second));
        // Heights that are out of range are drawn at 0.
        if is_height(first) && is_height(second) {
            range
        } else {
            vec2(range.x.clamp(-1e9, 0.0), range.y.clamp(0.0, 1e9))
        }
    }
}

#[inline]
fn add_edit(chunk: &Chunk, index: usize, shape: &mut Shape) {
    if let Some(rises) = &chunk.rises {
        shape.height += rises[index];
    }
    if let Some(holes) = &chunk.holes {
        shape.hole |= holes[index];
    }
}
