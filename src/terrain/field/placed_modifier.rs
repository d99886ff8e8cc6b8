//! A modifier as it lies on one terrain.

use std::sync::{Arc, OnceLock};

use bevy::{
    math::{DAffine2, DAffine3, DMat2, DVec2},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    Change, GroundUse, ModifierArea, ModifierPiece, ModifierSample, Paint, TerrainChannels, TerrainModifier,
    modifier::Modify,
};
use crate::terrain::{
    source::Shape,
    space::{Grid, Raster, is_height, samples_of, touches},
};

/// A modifier with more samples than this within its bounds is not worked out in full for the survey.
const MAX_SURVEYED_SAMPLES: i64 = 1 << 20;
/// The same within its pieces, which overlap and are baked again one by one.
const MAX_SURVEYED_SAMPLES_OF_PIECES: i64 = 1 << 23;

/// A copy of a game's component, made each time that it changes.
pub(super) struct ModifierCopy {
    modifier: Box<dyn Modify>,
    bounds: Rect,
    pub channels: TerrainChannels,
    pieces: Vec<ModifierPiece>,
    pub order: i32,
    pub sees_edits: bool,
    /// How many modifiers were added before it. Its later copies have the same.
    pub serial: u64,
    /// Why it must be left out. Any thread may find that.
    pub fault: OnceLock<&'static str>,
}

impl ModifierCopy {
    pub fn new(modifier: &impl TerrainModifier, serial: u64) -> Self {
        let bounds = modifier.bounds();
        let pieces = modifier.pieces();
        let sees_edits = modifier.sees_edits();
        let is_usable = |rect: &Rect| rect.min.is_finite() && rect.max.is_finite() && rect.min.cmple(rect.max).all();
        let usable = is_usable(&bounds) && pieces.iter().all(|piece| is_usable(&piece.rect));
        let fault = if usable { OnceLock::new() } else { "its bounds must be finite, with `min` at most `max`".into() };
        Self {
            modifier: Box::new(modifier.clone()),
            bounds,
            channels: if sees_edits { TerrainChannels::PAINT } else { modifier.channels() },
            pieces,
            sees_edits,
            serial,
            order: modifier.order(),
            fault,
        }
    }
}

#[derive(Clone)]
pub(super) struct PlacedModifier {
    pub copy: Arc<ModifierCopy>,
    /// The terrain's samples around its bounds.
    samples: IRect,
    /// The same around each of its pieces, with its version; or around the whole.
    pieces: Arc<[(IRect, u64)]>,
    is_surveyed: bool,
    local_from_sample: DAffine2,
    /// The terrain's height at its local 0, and for each local unit above that.
    base: f64,
    height_scale: f64,
}

impl PartialEq for PlacedModifier {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.copy, &other.copy)
            && self.local_from_sample == other.local_from_sample
            && (self.samples, self.base, self.height_scale) == (other.samples, other.base, other.height_scale)
    }
}

impl PlacedModifier {
    /// Nothing if it misses the grid. `terrain_from_local` leads to the terrain's local space.
    pub fn new(
        copy: &Arc<ModifierCopy>,
        terrain_from_local: DAffine3,
        grid: &Grid,
        origin: DVec2,
    ) -> Result<Option<Self>, &'static str> {
        if let Some(fault) = copy.fault.get() {
            return Err(fault);
        }
        let axes = terrain_from_local.matrix3;
        let sample_from_local = DAffine2::from_mat2_translation(
            DMat2::from_cols(axes.x_axis.xz() / grid.cell_size, axes.z_axis.xz() / grid.cell_size),
            grid.sample_from_map(terrain_from_local.translation.xz() + origin),
        );
        let height_scale = axes.y_axis.length().copysign(axes.y_axis.y);
        let is_sized = |size: f64| (1e-24..1e24).contains(&size.abs());
        if !(terrain_from_local.is_finite()
            && is_sized(sample_from_local.matrix2.determinant())
            && is_sized(height_scale))
        {
            return Err("its `Transform` must be finite, with no scale near zero");
        }

        let samples_around = |Rect { min, max }: Rect| {
            let corners = [min, vec2(max.x, min.y), vec2(min.x, max.y), max];
            let corners = corners.map(|corner| sample_from_local.transform_point2(corner.as_dvec2()));
            let first = corners.into_iter().fold(DVec2::MAX, DVec2::min);
            let last = corners.into_iter().fold(DVec2::MIN, DVec2::max);
            grid.samples_within(first.floor(), last.ceil())
        };
        let Some(samples) = samples_around(copy.bounds) else { return Ok(None) };
        let own_pieces = copy.pieces.iter().filter_map(|piece| Some((samples_around(piece.rect)?, piece.version)));
        let (pieces, most_surveyed): (Arc<[_]>, _) = if copy.pieces.is_empty() {
            ([(samples, 0)].into(), MAX_SURVEYED_SAMPLES)
        } else {
            (own_pieces.collect(), MAX_SURVEYED_SAMPLES_OF_PIECES)
        };
        let counts = pieces.iter().map(|(samples, _)| (samples.size() + 1).as_i64vec2().element_product());
        Ok(Some(Self {
            copy: copy.clone(),
            samples,
            is_surveyed: counts.fold(0, i64::saturating_add) <= most_surveyed,
            pieces,
            local_from_sample: sample_from_local.inverse(),
            base: terrain_from_local.translation.y,
            height_scale,
        }))
    }

    /// The samples that it may change.
    pub fn areas(&self) -> impl Iterator<Item = IRect> {
        self.pieces.iter().map(|(samples, _)| *samples)
    }

    #[inline]
    pub fn touches(&self, samples: IRect) -> bool {
        touches(self.samples, samples) && self.areas().any(|area| touches(area, samples))
    }

    /// What changes when it comes in the place of `other`, or goes and leaves that.
    pub fn changes_beside(&self, other: Option<&Self>) -> impl Iterator<Item = Change> {
        let settings = |one: &Self| {
            let copy = &one.copy;
            (
                (one.local_from_sample, one.base, one.height_scale, one.is_surveyed),
                (copy.channels, copy.order, copy.sees_edits),
            )
        };
        let comparable = other.filter(|other| !other.copy.pieces.is_empty() && settings(self) == settings(other));
        let shared: HashSet<_> = comparable.iter().flat_map(|other| other.pieces.iter().copied()).collect();
        let differing = self.pieces.iter().filter(move |piece| !shared.contains(*piece));
        differing.map(|&(samples, _)| Change { samples, channels: self.copy.channels })
    }

    pub fn is_surveyed(&self) -> bool {
        self.is_surveyed
    }

    /// `point` is in sample space.
    pub fn ground_use(&self, point: DVec2, height: f32) -> GroundUse {
        let local = self.local_from_sample.transform_point2(point).as_vec2();
        if !self.copy.bounds.contains(local) {
            return GroundUse::Open;
        }
        self.copy.modifier.ground_use(vec3(local.x, self.local_height(height), local.y))
    }

    #[inline]
    fn local_height(&self, height: f32) -> f32 {
        ((f64::from(height) - self.base) / self.height_scale) as f32
    }

    /// Runs the game's code on its part of a rectangle. Without `paint`, what it paints is dropped.
    pub fn apply(&self, grid: &Grid, shapes: &mut Raster<Shape>, mut paint: Option<&mut Raster<Paint>>) {
        let Some(lattice) = shapes.lattice.within(grid.with_beyond(self.samples)) else { return };
        let axes = self.local_from_sample.matrix2;
        let spacing = axes.x_axis.length().max(axes.y_axis.length()) * f64::from(1 << lattice.level);

        let mut area =
            ModifierArea { samples: Vec::with_capacity(lattice.len()), rect: Rect::EMPTY, spacing: spacing as f32 };
        let mut points = Vec::with_capacity(lattice.len());
        for point in samples_of(lattice.points) {
            let sample = grid.nearest_sample(point, lattice.level);
            let position = self.local_from_sample.transform_point2(sample.as_dvec2()).as_vec2();
            if self.copy.bounds.contains(position) {
                let Shape { height, hole } = shapes[point];
                let paint = paint.as_ref().map_or_else(Paint::default, |paint| paint[point]);
                area.samples.push(ModifierSample {
                    height: self.local_height(height),
                    hole,
                    position,
                    paint,
                    painted_badly: false,
                });
                area.rect = area.rect.union_point(position);
                points.push(point);
            }
        }
        if points.is_empty() {
            return;
        }
        self.copy.modifier.modify(&mut area);

        let channels = self.copy.channels;
        for (point, sample) in points.into_iter().zip(area.samples) {
            let shape = &mut shapes[point];
            // The way to local space and back would round a height that was left alone.
            let moved = channels.heights && sample.height != self.local_height(shape.height);
            let height =
                if moved { (f64::from(sample.height) * self.height_scale + self.base) as f32 } else { shape.height };
            // Until the main thread takes a faulty modifier away, only its bad samples are skipped.
            if !is_height(height) {
                self.copy.fault.get_or_init(|| "it gave NaN, or a height beyond ±1e9");
                continue;
            }
            if channels.paint && sample.painted_badly {
                self.copy
                    .fault
                    .get_or_init(|| "it painted an amount of NaN, or a layer past the last that there can be");
            } else if let Some(paint) = paint.as_mut().filter(|_| channels.paint) {
                paint[point] = sample.paint;
            }
            *shape = Shape { height, hole: if channels.holes { sample.hole } else { shape.hole } };
        }
    }
}
