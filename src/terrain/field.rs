//! The samples of a terrain. The picture, queries and physics all read them from here.

use std::sync::{Arc, OnceLock};

use bevy::{math::DVec2, prelude::*};

use super::{
    HeightFn, Heightmap,
    edit::store::{EditStore, Paint},
    grid::{Grid, samples_of},
    splat::Splat,
};

pub(super) const MAX_HEIGHT: f32 = 1e9;

/// A snapshot of a terrain's samples, cheap to clone into a task.
#[derive(Clone)]
pub(super) struct Field {
    pub grid: Grid,
    pub edits: Arc<EditStore>,
    pub splat: Option<Arc<Splat>>,
    source: Arc<Source>,
}

pub(super) enum Heights {
    Map(Heightmap),
    Generated { function: HeightFn, feature_size: f64 },
}

struct Source {
    heights: Heights,
    scale: f32,
    typical_range: OnceLock<Vec2>,
    first_bad_point: OnceLock<DVec2>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub height: f32,
    /// No triangle that touches this sample exists.
    pub hole: bool,
    pub paint: Paint,
}

impl Field {
    pub fn new(grid: Grid, heights: Heights, scale: f32, edits: Arc<EditStore>) -> Self {
        let source = Source { heights, scale, typical_range: default(), first_bad_point: default() };
        Self { grid, edits, splat: None, source: Arc::new(source) }
    }

    /// The sample at `at`, or the nearest one if that is beyond the edge.
    pub fn sample(&self, at: IVec2) -> Sample {
        let at = self.grid.clamp(at);
        let edit = self.edits.get(at);
        let splat = self.splat.as_ref().map(|splat| splat.paint(&self.grid, at));
        Sample {
            height: self.source_height(at) + edit.rise,
            hole: edit.hole || matches!(&self.source.heights, Heights::Map(map) if map.is_hole(at.as_uvec2())),
            paint: splat.map_or(edit.paint, |splat| edit.paint.over(splat)),
        }
    }

    fn source_height(&self, at: IVec2) -> f32 {
        let point = || self.grid.map_from_sample(at.as_dvec2());
        let height = self.source.scale
            * match &self.source.heights {
                Heights::Map(map) => map.height(at.as_uvec2()).unwrap_or_default(),
                Heights::Generated { function, feature_size } => {
                    let input = point() / feature_size;
                    function.call(input.x, input.y) as f32
                }
            };
        if height.abs() <= MAX_HEIGHT {
            return height;
        }
        self.source.first_bad_point.get_or_init(point);
        0.0
    }

    /// The first point, in map space, at which the source failed to give a height.
    pub fn first_bad_point(&self) -> Option<DVec2> {
        self.source.first_bad_point.get().copied()
    }

    /// Limits that no height passes, where the source can promise any.
    pub fn certain_range(&self) -> Option<Vec2> {
        let is_map = matches!(self.source.heights, Heights::Map(_));
        is_map.then(|| self.typical_range() + self.edits.rise_range())
    }

    /// Generous limits for a source that can promise none.
    pub fn likely_range(&self) -> Vec2 {
        let range = self.typical_range();
        range + vec2(-1.0, 1.0) * (range.y - range.x) + self.edits.rise_range()
    }

    /// The lowest and highest of the source: exact for a heightmap, otherwise from a coarse survey.
    pub fn typical_range(&self) -> Vec2 {
        const STEPS: i32 = 48;
        *self.source.typical_range.get_or_init(|| {
            if let Heights::Map(map) = &self.source.heights {
                let range = map.height_range();
                return range_of([range.start(), range.end()].map(|end| end * self.source.scale));
            }
            let (corner, size) = match self.grid.cells {
                Some(cells) => (IVec2::ZERO, cells),
                None => (IVec2::splat(-8192), IVec2::splat(16384)),
            };
            let survey = samples_of(IRect::new(0, 0, STEPS, STEPS));
            range_of(survey.map(|step| self.source_height(corner + step * size / STEPS)))
        })
    }

    /// [`Field::typical_range`], once a background task has worked it out.
    pub fn surveyed_range(&self) -> Option<Vec2> {
        self.source.typical_range.get().copied()
    }

    /// The corners of the cell whose north-west sample is `cell`.
    pub fn cell(&self, cell: IVec2) -> Cell {
        Cell(Cell::CORNERS.map(|corner| self.sample(cell + corner)))
    }

    /// The cell that holds a point of sample space, and the point's place in it, from 0 to 1.
    pub fn locate(&self, point: DVec2) -> Option<(IVec2, DVec2)> {
        /// In cells: a point given in f32 on the very edge may fall this far outside.
        const SLACK: f64 = 1e-3;
        let bounds = self.grid.bounds();
        let inside = point.clamp(bounds.min.as_dvec2(), bounds.max.as_dvec2());
        let cell = inside.floor().as_ivec2().min(bounds.max - 1);
        inside.abs_diff_eq(point, SLACK).then(|| (cell, inside - cell.as_dvec2()))
    }
}

/// The lowest and highest of `heights`.
pub(super) fn range_of(heights: impl IntoIterator<Item = f32>) -> Vec2 {
    let empty = vec2(f32::INFINITY, f32::NEG_INFINITY);
    heights.into_iter().fold(empty, |range, height| vec2(range.x.min(height), range.y.max(height)))
}

/// Four samples, cut into two triangles from the north-east corner to the south-west one.
#[derive(Clone, Copy)]
pub(super) struct Cell(pub [Sample; 4]);

/// The plane of one triangle of a [`Cell`].
#[derive(Clone, Copy)]
pub(super) struct Facet {
    /// The plane's height at the cell's north-west corner.
    base: f64,
    /// The rise across the cell along x and z.
    pub slope: DVec2,
    pub hole: bool,
}

impl Cell {
    pub const CORNERS: [IVec2; 4] = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE];

    /// The triangle under `place`, which runs from 0 to 1 across the cell.
    pub fn facet(&self, place: DVec2) -> Facet {
        let [nw, ne, sw, se] = self.0.map(|sample| f64::from(sample.height));
        let on_diagonal = self.0[1].hole || self.0[2].hole;
        if place.element_sum() <= 1.0 {
            Facet { base: nw, slope: DVec2::new(ne - nw, sw - nw), hole: on_diagonal || self.0[0].hole }
        } else {
            let slope = DVec2::new(se - sw, se - ne);
            Facet { base: ne + sw - se, slope, hole: on_diagonal || self.0[3].hole }
        }
    }
}

impl Facet {
    pub fn height(&self, place: DVec2) -> f64 {
        self.base + self.slope.dot(place)
    }
}
