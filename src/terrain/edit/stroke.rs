//! What a brush does to the samples under it.

use std::{
    f64::consts::SQRT_2,
    sync::{Arc, OnceLock},
};

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};
use noise::{NoiseFn, Perlin};

use super::{Brush, BrushEffect, EditError, shared_heights::SharedHeights};
use crate::{
    settings::smoothstep,
    terrain::{
        field::{
            Field, Paint, TerrainChannels,
            edits::{
                CHUNK_SAMPLES, Chunk, LazyChunk, Plane, chunks_of, index_in_chunk, plane, samples_of_chunk, values,
            },
        },
        space::{Lattice, MAX_HEIGHT, Placement, overlap, samples_of},
    },
};

/// The most samples across one stroke.
const MAX_STROKE_SIDE: i32 = 2049;
/// A stroke that works with heights beyond this is worked out at once, to see if it must be refused.
const ORDINARY_HEIGHT: f32 = 1e6;
/// Erasing takes a smaller rise away whole, so that weak strokes do reach the source.
const FAINTEST_RISE: f32 = 1e-4;

/// A brush in sample space, with the ground as it was before it.
pub(super) struct Stroke {
    brush: Brush,
    before: Field,
    /// For smoothing.
    heights_before: OnceLock<SharedHeights>,
    pub samples: IRect,
    center: DVec3,
    /// From the centre to a ramp's other end; zero for other brushes.
    length: DVec3,
    radius: DVec2,
    /// The terrain's units of height for each world unit.
    per_world_height: f32,
}

impl Stroke {
    /// Nothing if the brush misses the terrain.
    pub fn new(brush: &Brush, field: &Field, placement: &Placement) -> Result<Option<Self>, EditError> {
        brush.check()?;
        let center = placement.to_sample(brush.center);
        let scale = placement.scale();
        let radius = f64::from(brush.radius) / scale.xz();
        let reach = radius * if matches!(brush.effect, BrushEffect::Stamp { .. }) { SQRT_2 } else { 1.0 };
        let end = if let BrushEffect::Ramp { to } = brush.effect { placement.to_sample(to) } else { center };
        let Some(samples) = field.grid.samples_within(center.min(end).xz() - reach, center.max(end).xz() + reach)
        else {
            return Ok(None);
        };
        if samples.size().max_element() >= MAX_STROKE_SIDE {
            return Err(EditError::Brush("it must cover at most 2049 samples a side"));
        }
        let per_world_height = (1.0 / scale.y) as f32;
        Ok(Some(Self {
            brush: brush.clone(),
            before: field.clone(),
            heights_before: OnceLock::new(),
            samples,
            center,
            length: end - center,
            radius,
            per_world_height,
        }))
    }

    pub fn channels(&self) -> TerrainChannels {
        match self.brush.effect {
            BrushEffect::Paint(_) | BrushEffect::ErasePaint | BrushEffect::Tint(_) => TerrainChannels::PAINT,
            BrushEffect::CutHole | BrushEffect::FillHole => TerrainChannels::HOLES,
            BrushEffect::Erase => TerrainChannels::ALL,
            _ => TerrainChannels::HEIGHTS,
        }
    }

    /// The chunks that it may change, each as it will be.
    pub fn chunks(self) -> Result<Vec<(IVec2, LazyChunk)>, EditError> {
        let touched: Vec<_> = samples_of(chunks_of(self.samples)).filter(|&at| self.touches(at)).collect();
        if !self.is_ordinary()
            && touched.iter().any(|&at| self.rises(at).iter().any(|rise| rise.is_nan() || rise.abs() > MAX_HEIGHT))
        {
            return Err(EditError::Brush("it would move the ground by more than 1e9"));
        }
        let stroke = Arc::new(self);
        let lazily = |at: IVec2| {
            let stroke = stroke.clone();
            (
                at,
                LazyChunk::new(move || {
                    stroke.work_out_earlier_chunks(at);
                    stroke.work_out(at)
                }),
            )
        };
        Ok(touched.into_iter().map(lazily).collect())
    }

    fn touches(&self, chunk: IVec2) -> bool {
        let IRect { min, max } = samples_of_chunk(chunk);
        let nearest = self.center.xz().clamp(min.as_dvec2(), max.as_dvec2());
        let is_in_reach = ((nearest - self.center.xz()) / self.radius).length() < 1.001;
        match self.brush.effect {
            BrushEffect::Stamp { .. } => true,
            BrushEffect::Ramp { .. } => {
                let half_diagonal = (max - min).as_dvec2().length() / 2.0 / self.radius.min_element();
                f64::from(self.offset((min + max) >> 1).length()) < 1.001 + 1.05 * half_diagonal
            }
            BrushEffect::ErasePaint | BrushEffect::FillHole | BrushEffect::Erase => {
                is_in_reach && self.before.edits.own().get(chunk).is_some()
            }
            _ => is_in_reach,
        }
    }

    fn is_ordinary(&self) -> bool {
        let height = match &self.brush.effect {
            BrushEffect::Raise(height) | BrushEffect::Roughen { height, .. } => height * self.per_world_height,
            BrushEffect::Ramp { .. } => (self.center.y.abs() + self.length.y.abs()) as f32,
            BrushEffect::Flatten => self.center.y as f32,
            BrushEffect::Stamp { heightmap, scale, .. } => {
                let (low, high) = heightmap.height_range().into_inner();
                low.abs().max(high.abs()) * scale * self.per_world_height
            }
            _ => 0.0,
        };
        height.abs() <= ORDINARY_HEIGHT
    }

    fn old_chunk(&self, at: IVec2) -> Chunk {
        self.before.edits.own().get(at).map(|old| old.get().clone()).unwrap_or_default()
    }

    /// Those that `work_out` reads. It holds over 100 KB of planes on the stack, so were they worked out from
    /// inside it, eight dabs that wait on each other would overflow the megabyte that a page has.
    fn work_out_earlier_chunks(&self, at: IVec2) {
        let step = if matches!(self.brush.effect, BrushEffect::Smooth) { self.smoothing_step() } else { IVec2::ZERO };
        let Some(part) = overlap(samples_of_chunk(at), self.samples) else { return };
        let read = chunks_of(IRect { min: part.min - step, max: part.max + step });
        samples_of(read).filter_map(|at| self.before.edits.own().get(at)).for_each(|chunk| _ = chunk.get());
    }

    #[inline(never)]
    fn work_out(&self, at: IVec2) -> Chunk {
        let mut chunk = self.old_chunk(at);
        match self.brush.effect {
            BrushEffect::Paint(layer) => {
                chunk.paint =
                    plane(self.brushed(at, &chunk.paint, |paint, amount, _| paint.toward(Some(layer), amount)))
            }
            BrushEffect::ErasePaint => {
                chunk.paint = plane(self.brushed(at, &chunk.paint, |paint, amount, _| paint.toward(None, amount)))
            }
            BrushEffect::Tint(color) => {
                chunk.paint = plane(self.brushed(at, &chunk.paint, |paint, amount, _| paint.tinted(color, amount)))
            }
            BrushEffect::CutHole => chunk.holes = plane(self.brushed(at, &chunk.holes, |_, _, _| true)),
            BrushEffect::FillHole => chunk.holes = plane(self.brushed(at, &chunk.holes, |_, _, _| false)),
            BrushEffect::Erase => {
                chunk.rises = plane(self.rises(at));
                let erase = |paint: Paint, amount, _| paint.toward(None, amount).tinted(LinearRgba::NONE, amount);
                chunk.paint = plane(self.brushed(at, &chunk.paint, erase));
                chunk.holes = plane(self.brushed(at, &chunk.holes, |_, _, _| false));
            }
            _ => chunk.rises = plane(self.rises(at).map(|rise| rise.clamp(-MAX_HEIGHT, MAX_HEIGHT))),
        }
        chunk
    }

    fn rises(&self, at: IVec2) -> [f32; CHUNK_SAMPLES] {
        let old = self.old_chunk(at).rises;
        let samples = samples_of_chunk(at);
        match &self.brush.effect {
            BrushEffect::Raise(rise) => {
                self.brushed(at, &old, |old, amount, _| old + amount * rise * self.per_world_height)
            }
            BrushEffect::Flatten => {
                let shapes = self.before.shapes(Lattice::new(0, samples));
                self.brushed(at, &old, |old, amount, sample| {
                    old + amount * (self.center.y as f32 - shapes[sample].height)
                })
            }
            BrushEffect::Ramp { .. } => {
                let shapes = self.before.shapes(Lattice::new(0, samples));
                self.brushed(at, &old, |old, amount, sample| {
                    let on_ramp = self.center.y + self.along(sample) * self.length.y;
                    old + amount * (on_ramp as f32 - shapes[sample].height)
                })
            }
            &BrushEffect::Roughen { height, size, seed } => {
                let noise = Perlin::new(seed);
                // Bumps narrower than two cells would fall between the samples.
                let size_in_cells =
                    (self.radius * f64::from(size) / f64::from(self.brush.radius)).max(DVec2::splat(2.0));
                let middle = self.before.grid.sample_from_map(DVec2::ZERO);
                self.brushed(at, &old, |old, amount, sample| {
                    let bump = bumps(&noise, (sample.as_dvec2() - middle) / size_in_cells);
                    old + amount * bump * height * self.per_world_height
                })
            }
            BrushEffect::Erase => self.brushed(at, &old, |old, amount, _| {
                Some(old * (1.0 - amount)).filter(|rise| rise.abs() >= FAINTEST_RISE).unwrap_or(0.0)
            }),
            BrushEffect::Smooth => {
                let step = self.smoothing_step();
                let around = |samples: IRect| IRect { min: samples.min - step, max: samples.max + step };
                let shared = self.heights_before.get_or_init(|| SharedHeights::new(around(self.samples)));
                let Some(part) = overlap(samples, self.samples) else { return values(&old) };
                let heights = shared.get(&self.before, around(part));
                self.brushed(at, &old, |old, amount, sample| {
                    let reach = step.x as usize;
                    let row = |z| heights.row(z, sample.x - step.x, sample.x + step.x);
                    let mut sum = 0.0;
                    for row in [row(sample.y - step.y), row(sample.y), row(sample.y + step.y)] {
                        sum = sum + row[0] + row[reach] + row[2 * reach];
                    }
                    old + amount * (sum / 9.0 - heights[sample])
                })
            }
            BrushEffect::Stamp { heightmap, scale, angle } => {
                // The platform's own sine may differ in its last bit between a client and a server.
                let turn = vec2(libm::cosf(*angle), libm::sinf(*angle));
                let mut rises = values(&old);
                for sample in self.samples_in(at) {
                    let on_stamp = turn.rotate(self.offset(sample));
                    if on_stamp.abs().max_element() <= 1.0 {
                        let height = heightmap.bilinear(on_stamp / 2.0 + 0.5);
                        rises[index_in_chunk(sample)] += self.brush.strength * scale * height * self.per_world_height;
                    }
                }
                rises
            }
            _ => values(&old),
        }
    }

    /// A larger brush spreads its nine samples out, to smooth larger bumps. The step is odd, so that
    /// the finest ripple is not stepped over.
    fn smoothing_step(&self) -> IVec2 {
        (self.radius / 8.0).min(DVec2::splat(64.0)).as_ivec2() | 1
    }

    /// `old`, with each value within the brush's circle changed, given how much of the effect it gets and its sample.
    fn brushed<T: Copy + Default>(
        &self,
        at: IVec2,
        old: &Plane<T>,
        change: impl Fn(T, f32, IVec2) -> T,
    ) -> [T; CHUNK_SAMPLES] {
        let mut values = values(old);
        let Some(IRect { min, max }) = overlap(samples_of_chunk(at), self.samples) else { return values };
        let hardness = self.brush.hardness.min(0.9999);
        for z in min.y..max.y + 1 {
            for x in min.x..max.x + 1 {
                let sample = ivec2(x, z);
                let distance = self.offset(sample).length();
                if distance < 1.0 {
                    let fade = 1.0 - smoothstep(hardness, 1.0, distance);
                    let value = &mut values[index_in_chunk(sample)];
                    *value = change(*value, self.brush.strength * fade, sample);
                }
            }
        }
        values
    }

    fn samples_in(&self, chunk: IVec2) -> impl Iterator<Item = IVec2> {
        overlap(samples_of_chunk(chunk), self.samples).into_iter().flat_map(samples_of)
    }

    /// How far along a ramp its nearest point to a sample lies, from 0 to 1.
    #[inline]
    fn along(&self, sample: IVec2) -> f64 {
        if self.length.xz() == DVec2::ZERO {
            return 0.0;
        }
        let from_center = (sample.as_dvec2() - self.center.xz()) / self.radius;
        let line = self.length.xz() / self.radius;
        (from_center.dot(line) / line.length_squared()).clamp(0.0, 1.0)
    }

    /// From the brush's centre, or from that point of a ramp, in radii.
    #[inline]
    fn offset(&self, sample: IVec2) -> Vec2 {
        ((sample.as_dvec2() - self.center.xz() - self.along(sample) * self.length.xz()) / self.radius).as_vec2()
    }
}

/// From -1 to 1, with a wavelength of about 1 and finer detail on that.
fn bumps(noise: &Perlin, point: DVec2) -> f32 {
    // Perlin noise is zero at whole points, so each octave is moved off the samples.
    let octave = |frequency: f64| noise.get((point * frequency + 0.37 * frequency).into()) / frequency;
    ((octave(1.0) + octave(2.0) + octave(4.0)) / 1.75) as f32
}
