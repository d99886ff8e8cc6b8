//! The ground that bodies stand on: the samples of each square near one, kept up with the field.
//!
//! A change to a few squares is made at once. A larger one is worked out in tasks and swapped in
//! together, and the old ground stays underfoot meanwhile.

use std::sync::Arc;

use bevy::{
    math::DVec2,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    tasks::{Task, futures::check_ready},
};

use super::shape::{SQUARE_CELLS, samples_of_square};
use crate::{
    background,
    terrain::{
        field::{Cell, Dirty, Field, Ground},
        source::Shape,
        space::{Lattice, Raster, range_of, samples_of, touches},
    },
};

/// Sampling this many again takes about a millisecond, since the source's heights are remembered.
const MOST_AT_ONCE: usize = 9;

#[derive(Clone)]
pub(super) struct Square {
    pub shapes: Arc<Raster<Shape>>,
    /// The lowest and highest.
    pub heights: Vec2,
}

impl Square {
    fn new(field: &Field, square: IVec2) -> Self {
        let shapes = field.shapes(Lattice::new(0, samples_of_square(square)));
        Self { heights: range_of(shapes.values.iter().map(|shape| shape.height)), shapes: Arc::new(shapes) }
    }

    /// A rectangle around the samples in which it differs from `old`.
    fn differences(&self, old: &Self) -> Option<IRect> {
        let samples = samples_of(self.shapes.lattice.points);
        let differing = samples.filter(|&sample| self.shapes[sample] != old.shapes[sample]);
        differing.map(|sample| IRect { min: sample, max: sample }).reduce(|all, one| all.union(one))
    }
}

pub(super) struct Squares {
    /// The latest. New squares are made from it.
    pub field: Field,
    revision: u64,
    known: HashMap<IVec2, Square>,
    /// Those that may differ from `field`, and have no task for that yet.
    stale: HashSet<IVec2>,
    /// Each gives its square and where that differs, if it does.
    refresh: HashMap<IVec2, Task<Option<(Square, IRect)>>>,
    /// The samples of each square that have changed since this was last taken.
    pub changed: HashMap<IVec2, IRect>,
}

impl Squares {
    pub fn new(field: &Field, revision: u64) -> Self {
        Self {
            field: field.clone(),
            revision,
            known: default(),
            stale: default(),
            refresh: default(),
            changed: default(),
        }
    }

    /// The squares under a rectangle of sample space.
    pub fn under(&self, min: DVec2, max: DVec2) -> impl Iterator<Item = IVec2> + use<> {
        let last_cell = self.field.grid.bounds().max - 1;
        let square = move |sample: IVec2| sample.min(last_cell).div_euclid(IVec2::splat(SQUARE_CELLS));
        let samples = self.field.grid.samples_within(min.floor(), max.ceil());
        samples
            .into_iter()
            .flat_map(move |samples| samples_of(IRect { min: square(samples.min), max: square(samples.max) }))
    }

    pub fn peek(&self, square: IVec2) -> Option<&Square> {
        self.known.get(&square)
    }

    /// Samples it if it is new.
    pub fn get(&mut self, square: IVec2) -> &Square {
        self.known.entry(square).or_insert_with(|| {
            // It may be newer than the ground that a body has just left.
            if !self.refresh.is_empty() {
                self.changed.insert(square, samples_of_square(square));
            }
            Square::new(&self.field, square)
        })
    }

    /// The height under a point of sample space. Nothing in a hole or beyond the edge.
    pub fn height(&mut self, point: DVec2) -> Option<f64> {
        let (cell, place) = self.field.grid.locate(point)?;
        let shapes = &self.get(cell.div_euclid(IVec2::splat(SQUARE_CELLS))).shapes;
        let facet = Cell(Cell::CORNERS.map(|corner| shapes[cell + corner])).facet(place);
        (!facet.hole).then(|| facet.height(place))
    }

    pub fn retain(&mut self, is_kept: impl Fn(&IVec2) -> bool) {
        self.known.retain(|square, _| is_kept(square));
        self.stale.retain(&is_kept);
        self.refresh.retain(|square, _| is_kept(square));
    }

    /// Takes in the ground's changes. `field` must have the same grid.
    pub fn follow(&mut self, ground: &Ground, field: &Field) {
        let mut dirty = Dirty::default();
        dirty.extend(ground.changes_since(self.revision).filter(|change| change.channels.shape()));
        if !dirty.is_empty() {
            let is_touched =
                |square: &IVec2| dirty.iter().any(|change| touches(change.samples, samples_of_square(*square)));
            self.stale.extend(self.known.keys().copied().filter(is_touched));
        }
        let is_same_source = field.source.serial == self.field.source.serial;
        (self.field, self.revision) = (field.clone(), ground.revision());

        if !self.refresh.values().all(Task::is_finished) {
            return;
        }
        for (square, mut task) in std::mem::take(&mut self.refresh) {
            self.replace(square, check_ready(&mut task).flatten());
        }
        let at_once = is_same_source && self.stale.len() <= MOST_AT_ONCE;
        for square in std::mem::take(&mut self.stale) {
            let Some(old) = self.known.get(&square).cloned() else { continue };
            if at_once {
                self.replace(square, resample(field, square, &old));
            } else {
                let field = field.clone();
                self.refresh.insert(square, background::spawn(async move { resample(&field, square, &old) }));
            }
        }
    }

    /// Brings one square up to date now. A new body was placed by queries, which see the latest ground.
    pub fn hurry(&mut self, square: IVec2) {
        if (self.stale.remove(&square) | self.refresh.remove(&square).is_some())
            && let Some(old) = self.known.get(&square)
        {
            self.replace(square, resample(&self.field, square, old));
        }
    }

    fn replace(&mut self, square: IVec2, resampled: Option<(Square, IRect)>) {
        let Some((new, differences)) = resampled else { return };
        self.known.insert(square, new);
        self.changed.entry(square).and_modify(|all| *all = all.union(differences)).or_insert(differences);
    }
}

fn resample(field: &Field, square: IVec2, old: &Square) -> Option<(Square, IRect)> {
    let new = Square::new(field, square);
    new.differences(old).map(|differences| (new, differences))
}
