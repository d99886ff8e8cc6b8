//! A rectangle of a terrain's samples, and the mesh that it makes.

use bevy::{
    asset::RenderAssetUsages,
    math::DVec2,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use serde::{Deserialize, Serialize};

use crate::terrain::{
    field::Field,
    source::heightmap::Heightmap,
    space::{Lattice, lift, samples_of},
};

/// A terrain's own samples within a rectangle, for a navigation mesh or a physics engine.
///
/// Each cell is cut from its north-east corner (+x, -z) to its south-west one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeightGrid {
    /// Columns along x, and rows along z.
    pub size: UVec2,
    /// Local x and z of the first sample. The terrain's `GlobalTransform` leads to the world.
    pub corner: Vec2,
    /// The local distance between samples.
    pub cell_size: Vec2,
    /// Local heights, row by row.
    pub heights: Vec<f32>,
    /// For each sample, whether the triangles that touch it are missing.
    pub holes: Vec<bool>,
}

/// A mesh of more points than this a side would take over a gigabyte.
const MAX_MESH_SIDE: u32 = 4097;
/// Rows that are filled at once, so that a large rectangle needs little more memory than its result.
const BAND_ROWS: usize = 64;

pub(super) fn bands_of(samples: IRect) -> impl Iterator<Item = IRect> {
    let IRect { min, max } = samples;
    let band = move |first_row: i32| IRect::new(min.x, first_row, max.x, max.y.min(first_row + BAND_ROWS as i32 - 1));
    (min.y..=max.y).step_by(BAND_ROWS).map(band)
}

/// The points at `level` that cover a local `rect`, if they have from 2 to `max_side` a side.
pub(in crate::terrain) fn lattice_over(
    field: &Field,
    origin: DVec2,
    rect: Rect,
    level: u32,
    max_side: u32,
) -> Option<Lattice> {
    let to_sample = |local: Vec2| field.grid.sample_from_map(local.as_dvec2() + origin);
    let samples = field.grid.samples_within(to_sample(rect.min).floor(), to_sample(rect.max).ceil())?;
    let lattice = Lattice::around(level, samples);
    let size = lattice.points.size().as_uvec2() + 1;
    (size.min_element() >= 2 && size.max_element() <= max_side).then_some(lattice)
}

pub(super) fn height_grid(field: &Field, origin: DVec2, rect: Rect) -> Option<HeightGrid> {
    let lattice = lattice_over(field, origin, rect, 0, Heightmap::MAX_SIDE)?;
    let IRect { min, max } = lattice.points;
    let mut heights = Vec::with_capacity(lattice.len());
    let mut holes = Vec::with_capacity(lattice.len());
    for band in bands_of(lattice.points) {
        let shapes = field.shapes(Lattice::new(0, band)).values;
        heights.extend(shapes.iter().map(|shape| shape.height));
        holes.extend(shapes.iter().map(|shape| shape.hole));
    }
    Some(HeightGrid {
        size: (max - min + 1).as_uvec2(),
        corner: (field.grid.map_from_sample(min.as_dvec2()) - origin).as_vec2(),
        cell_size: field.grid.cell_size.as_vec2(),
        heights,
        holes,
    })
}

pub(super) fn mesh(field: &Field, origin: DVec2, rect: Rect, level: u32) -> Option<Mesh> {
    /// The UVs of an endless terrain grow by 1 over this many cells, as its patches' do.
    const ENDLESS_UV_CELLS: i32 = 4096;
    let level = level.min(24);
    let grid = &field.grid;
    let lattice = lattice_over(field, origin, rect, level, MAX_MESH_SIDE)?;
    let shapes = field.shapes(lattice.inflate(1));

    let points = || samples_of(lattice.points);
    let sample = |point: IVec2| grid.nearest_sample(point, level);
    let position = |point: IVec2| {
        lift(grid.map_from_sample(sample(point).as_dvec2()) - origin, shapes[point].height.into()).as_vec3()
    };
    let normal = |point: IVec2| {
        let tilt = grid.tilt(point << level, 1 << level, |side| shapes[point + side].height);
        vec3(tilt.x, (1.0 - tilt.length_squared()).max(0.0).sqrt(), tilt.y)
    };
    let uv = |point: IVec2| sample(point).as_vec2() / grid.cells.unwrap_or(IVec2::splat(ENDLESS_UV_CELLS)).as_vec2();

    let IRect { min, max } = lattice.points;
    let index = |point: IVec2| ((point.y - min.y) * (max.x - min.x + 1) + point.x - min.x) as u32;
    let triangles = samples_of(IRect { min, max: max - 1 })
        .flat_map(|cell| [[cell, cell + IVec2::Y, cell + IVec2::X], [cell + IVec2::X, cell + IVec2::Y, cell + 1]])
        .filter(|corners| corners.iter().all(|&corner| !shapes[corner].hole));
    Some(
        Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points().map(position).collect::<Vec<_>>())
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, points().map(normal).collect::<Vec<_>>())
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, points().map(uv).collect::<Vec<_>>())
            .with_inserted_indices(Indices::U32(triangles.flatten().map(index).collect())),
    )
}
