//! What erosion gives: heights, flow, sediment and streams.

use bevy::{asset::RenderAssetUsages, prelude::*, render::render_resource::TextureFormat};

use super::{ErosionError, carve::Carved};
use crate::{
    maps::texels::{fill, image, to_u8},
    settings::smoothstep,
    terrain::{field::Field, source::heightmap::Heightmap, space::samples_of},
};

/// A stream is traced from where it drains this part of the terrain.
const STREAM_SHARE: f32 = 0.002;
const MAX_STREAMS: usize = 64;
/// A stream's points lie this many samples apart.
const STREAM_STEP: usize = 8;

/// The outcome of [`Erode`](super::Erode). Its maps all have the heightmap's samples, row by row.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn mark_springs(eroded: Single<&Eroded, Added<Eroded>>) {
///     for stream in &eroded.streams {
///         info!("a stream of {} square units rises at {:?}", stream.area, stream.points.first());
///     }
/// }
/// ```
#[derive(Component, Clone)]
#[non_exhaustive]
pub struct Eroded {
    /// In the terrain's units. All its land drains to the edge or to the sea.
    pub heightmap: Heightmap,
    /// The area whose rain runs over each sample, in square units.
    pub flow: Vec<f32>,
    /// How deep the scree and silt lie.
    pub sediment: Vec<f32>,
    /// The main ones, largest first. Each ends at the edge, the sea, or a larger one.
    pub streams: Vec<ErodedStream>,
}

/// The course of a stream that erosion has cut. `River::through` takes its points.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn mark_springs(eroded: Single<&Eroded, Added<Eroded>>) {
///     for stream in &eroded.streams {
///         info!("a stream of {} square units rises at {:?}", stream.area, stream.points.first());
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ErodedStream {
    /// On its bed, from its source down, measured from the terrain's middle.
    pub points: Vec<Vec3>,
    /// The area that it drains, in square units.
    pub area: f32,
}

impl std::fmt::Debug for Eroded {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Eroded").field("heightmap", &self.heightmap).finish_non_exhaustive()
    }
}

impl Eroded {
    /// `size` is the terrain's, and `field` the one that was eroded.
    pub(super) fn new(carved: Carved, size: Vec2, field: &Field) -> Result<Self, ErosionError> {
        let samples = uvec2(carved.heights.columns as u32, carved.heights.rows as u32);
        let cell_size = size / (samples - 1).as_vec2();
        let streams = trace_streams(&carved, cell_size, size);
        let flow = carved.drainage.areas.iter().map(|count| count * cell_size.element_product()).collect();
        let heightmap =
            Heightmap::new(samples, carved.heights.values).map_err(|_| ErosionError::Setting("heights within ±1e9"))?;

        let step = field.grid.bounds().size().as_dvec2() / (samples - 1).as_dvec2();
        let points = samples_of(IRect { min: IVec2::ZERO, max: samples.as_ivec2() - 1 });
        let holes =
            || points.map(|point| field.source.shape((point.as_dvec2() * step).round().as_ivec2()).hole).collect();
        let heightmap = if field.source.has_holes() { heightmap.with_holes(holes()) } else { heightmap };
        Ok(Self { heightmap: heightmap.with_cell_size(cell_size), flow, sediment: carved.sediment.values, streams })
    }

    /// A splat map whose red is the beds of streams, green the silt on level ground, and blue the scree on
    /// slopes. [`TerrainLayers::splat_layers`](crate::terrain::TerrainLayers::splat_layers) gives each a layer.
    pub fn splat_map(&self) -> Image {
        let (size, cell) = (self.heightmap.size(), self.heightmap.cell_size());
        let height = |at: UVec2| self.heightmap.height(at.min(size - 1)).unwrap_or_default();
        let texel = |at: UVec2| {
            let index = (at.y * size.x + at.x) as usize;
            let of = |values: &[f32]| values.get(index).copied().unwrap_or_default();
            let slope = ((vec2(height(at + UVec2::X), height(at + UVec2::Y)) - height(at)) / cell).length();
            let stream = smoothstep(300.0, 3000.0, of(&self.flow) / cell.element_product());
            let loose = (1.0 - stream) * smoothstep(0.02, 0.15, of(&self.sediment) / cell.x);
            let steep = smoothstep(0.25, 0.5, slope);
            [stream, loose * (1.0 - steep), loose * steep, 0.0].map(to_u8)
        };
        Image {
            asset_usage: RenderAssetUsages::MAIN_WORLD,
            ..image(size, TextureFormat::Rgba8Unorm, fill(size, texel))
        }
    }
}

fn trace_streams(carved: &Carved, cell_size: Vec2, size: Vec2) -> Vec<ErodedStream> {
    let Carved { heights, drainage, .. } = carved;
    let least_area = STREAM_SHARE * heights.values.len() as f32;
    let area = |sample: u32| drainage.areas[sample as usize];
    let wet: Vec<_> = drainage.order.iter().copied().filter(|&sample| area(sample) >= least_area).collect();

    // Where streams join, the larger goes on and the others end.
    let mut largest_inflows = bevy::platform::collections::HashMap::<u32, u32>::new();
    for &sample in &wet {
        let largest = largest_inflows.entry(drainage.receivers[sample as usize]).or_insert(sample);
        *largest = if area(sample) > area(*largest) { sample } else { *largest };
    }
    let is_mouth = |&sample: &u32| {
        let receiver = drainage.receivers[sample as usize];
        drainage.receivers[receiver as usize] == receiver || largest_inflows[&receiver] != sample
    };
    let mut mouths: Vec<_> = wet.into_iter().filter(is_mouth).collect();
    mouths.sort_by(|&a, &b| area(b).total_cmp(&area(a)));

    let position = |sample: u32| {
        let place =
            uvec2(sample % heights.columns as u32, sample / heights.columns as u32).as_vec2() * cell_size - size / 2.0;
        vec3(place.x, heights.values[sample as usize], place.y)
    };
    let stream = |mouth: u32| {
        let upstream = std::iter::successors(Some(mouth), |sample| largest_inflows.get(sample).copied());
        let samples = [drainage.receivers[mouth as usize]].into_iter().chain(upstream);
        let mut points: Vec<_> = samples.step_by(STREAM_STEP).map(position).collect();
        points.reverse();
        ErodedStream { points, area: area(mouth) * cell_size.element_product() }
    };
    mouths.into_iter().map(stream).filter(|stream| stream.points.len() > 2).take(MAX_STREAMS).collect()
}
