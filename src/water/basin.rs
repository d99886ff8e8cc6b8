//! Finds the hollow that a lake fills.
//!
//! A flood starts at the lake's point, and always takes the lowest sample on its shore. The highest that
//! it has had to climb is the water's level. Once it runs away downhill, that level was the brim, and the
//! lake is what it had covered before it got there.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use bevy::{
    math::{Affine2, FloatOrd},
    platform::collections::HashMap,
    prelude::*,
};

use super::river::PlacedRiver;
use crate::terrain::TerrainSnapshot;

const BLOCK: i32 = 64;
/// A flood that has covered this many samples has run away.
const MAX_SAMPLES: usize = 1 << 23;
/// The most samples along a side of a lake, which any GPU takes as a texture.
const MAX_SIDE: i32 = 8000;
/// In world units. A shallower hollow is no lake, and one must be that deep to count as apart from the next.
const LEAST_DEPTH: f32 = 0.1;
const LEAST_OWN_DEPTH: f32 = 1.0;
/// The samples that share a triangle with one.
const NEIGHBOURS: [IVec2; 6] = [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, -1), ivec2(-1, 1)];

pub(super) const WET: u8 = 255;
/// Dry, but within [`SHORE_SAMPLES`] of the water.
const SHORE: u8 = 1;
const SHORE_SAMPLES: i32 = 3;

#[derive(PartialEq)]
pub(super) struct Basin {
    /// In the world.
    pub level: f32,
    pub size: UVec2,
    /// For each sample, row by row: [`WET`], [`SHORE`] or 0.
    pub mask: Vec<u8>,
    /// From world x and z to those samples.
    pub mask_from_world: Affine2,
    /// In square world units.
    pub area: f32,
}

impl Basin {
    fn mask_at(&self, sample: IVec2) -> u8 {
        let is_within = sample.cmpge(IVec2::ZERO).all() && sample.as_uvec2().cmplt(self.size).all();
        if is_within { self.mask[sample.y as usize * self.size.x as usize + sample.x as usize] } else { 0 }
    }

    /// Whether a world x and z lies in a cell that has a wet corner.
    pub fn holds(&self, point: Vec2) -> bool {
        let cell = self.mask_from_world.transform_point2(point).floor().clamp(Vec2::splat(-2.0), self.size.as_vec2());
        [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE]
            .iter()
            .any(|&corner| self.mask_at(cell.as_ivec2() + corner) == WET)
    }

    pub fn holds_or_borders(&self, point: Vec2) -> bool {
        self.mask_at(self.mask_from_world.transform_point2(point).round().as_ivec2()) > 0
    }

    /// World x and z.
    pub fn bounds(&self) -> Rect {
        around(Rect::from_corners(Vec2::ZERO, self.size.as_vec2()), self.mask_from_world.inverse())
    }
}

/// A rectangle that holds all of one that has been transformed.
pub(super) fn around(Rect { min, max }: Rect, transform: Affine2) -> Rect {
    let corners = [min, vec2(max.x, min.y), vec2(min.x, max.y), max];
    corners.into_iter().fold(Rect::EMPTY, |all, corner| all.union_point(transform.transform_point2(corner)))
}

/// What a transform does to x and z, for things that stand upright.
pub(super) fn seen_from_above(transform: &GlobalTransform) -> Affine2 {
    let affine = transform.affine();
    Affine2::from_cols(affine.matrix3.x_axis.xz(), affine.matrix3.z_axis.xz(), affine.translation.xz())
}

/// All that a flood needs, in a task.
pub(super) struct Flood {
    pub ground: TerrainSnapshot,
    pub terrain: GlobalTransform,
    /// A lake spills over a river's surface, and not over its bed.
    pub rivers: Vec<Arc<PlacedRiver>>,
    /// In the world.
    pub start: Vec2,
    pub wanted_level: Option<f32>,
    pub reach: f32,
}

/// The world heights of the samples that a flood has come near, counted from the one that it starts at.
struct Survey<'a> {
    flood: &'a Flood,
    /// In the terrain's local space.
    origin: Vec2,
    cell_size: Vec2,
    /// A sample that is beyond the edge lies infinitely low. One that has been taken is NaN.
    blocks: HashMap<IVec2, Vec<f32>>,
}

impl Survey<'_> {
    fn world_from_sample(&self) -> Affine2 {
        seen_from_above(&self.flood.terrain) * Affine2::from_scale_angle_translation(self.cell_size, 0.0, self.origin)
    }

    /// Gives each sample's height only once.
    fn take(&mut self, sample: IVec2) -> Option<f32> {
        let block = sample.div_euclid(IVec2::splat(BLOCK));
        let within = sample - block * BLOCK;
        let index = (within.y * BLOCK + within.x) as usize;
        let height = match self.blocks.get_mut(&block) {
            Some(heights) => std::mem::replace(&mut heights[index], f32::NAN),
            None => {
                self.blocks.insert(block, self.read(block * BLOCK));
                return self.take(sample);
            }
        };
        (!height.is_nan()).then_some(height)
    }

    fn read(&self, first: IVec2) -> Vec<f32> {
        let samples = Rect::from_corners(first.as_vec2() - 0.5, (first + BLOCK).as_vec2());
        let local =
            Rect::from_corners(self.origin + samples.min * self.cell_size, self.origin + samples.max * self.cell_size);
        let grid = self.flood.ground.height_grid(local);
        let world_from_sample = self.world_from_sample();
        let in_world = around(samples, world_from_sample);
        let rivers: Vec<_> =
            self.flood.rivers.iter().filter(|river| !river.bounds().intersect(in_world).is_empty()).collect();
        let height = |sample: IVec2| {
            let grid = grid.as_ref()?;
            let at = sample - ((grid.corner - self.origin) / self.cell_size).round().as_ivec2();
            let at = Some(at.as_uvec2()).filter(|at| at.cmplt(grid.size).all())?;
            let ground =
                self.flood.terrain.transform_point(Vec3::Y * grid.heights[(at.y * grid.size.x + at.x) as usize]).y;
            let point = world_from_sample.transform_point2(sample.as_vec2());
            Some(
                rivers
                    .iter()
                    .filter_map(|river| river.surface(point))
                    .fold(ground, |top, surface| top.max(surface.height)),
            )
        };
        (0..BLOCK * BLOCK)
            .map(|index| height(first + ivec2(index % BLOCK, index / BLOCK)).unwrap_or(f32::NEG_INFINITY))
            .collect()
    }
}

impl Flood {
    /// The lake, if there is a hollow; and the world x and z of all the ground that decided that.
    pub fn run(&self) -> (Option<Basin>, Rect) {
        let near_start = Rect::from_center_size(self.start, Vec2::ONE);
        let local = seen_from_above(&self.terrain).inverse().transform_point2(self.start);
        let Some(grid) = self.ground.height_grid(Rect::from_center_size(local, Vec2::splat(0.02))) else {
            return (None, near_start);
        };
        let mut survey = Survey { flood: self, origin: grid.corner, cell_size: grid.cell_size, blocks: default() };
        let world_from_sample = survey.world_from_sample();
        let (level, wet) = self.rise(&mut survey);

        let blocks =
            survey.blocks.keys().map(|&block| IRect::from_corners(block * BLOCK, (block + 1) * BLOCK).as_rect());
        let explored = blocks.fold(near_start, |all, block| all.union(around(block, world_from_sample)));
        ((!wet.is_empty()).then(|| basin_of(level, &wet, world_from_sample)), explored)
    }

    /// The level, and the samples under it.
    fn rise(&self, survey: &mut Survey) -> (f32, Vec<IVec2>) {
        let world_from_sample = survey.world_from_sample().matrix2;
        let is_in_reach = |sample: IVec2| {
            2 * sample.abs().max_element() < MAX_SIDE && (world_from_sample * sample.as_vec2()).length() <= self.reach
        };
        let mut shore =
            BinaryHeap::from_iter(survey.take(IVec2::ZERO).map(|height| Reverse((FloatOrd(height), [0, 0]))));
        let mut covered = Vec::new();
        // As they were when the level last rose.
        let (mut level, mut wet_count, mut depth) = (f32::NEG_INFINITY, 0, 0.0);
        let mut floor = f32::INFINITY;
        while let Some(Reverse((FloatOrd(height), sample))) = shore.pop() {
            let sample = IVec2::from(sample);
            if height > level {
                level = self.wanted_level.map_or(height, |wanted| wanted.min(height));
                (wet_count, depth) = (covered.len(), level - floor);
            }
            let is_full = Some(level) == self.wanted_level;
            let is_in_next_hollow =
                self.wanted_level.is_none() && depth >= LEAST_OWN_DEPTH && level - height > 0.5 * depth;
            if is_full
                || is_in_next_hollow
                || height.is_infinite()
                || !is_in_reach(sample)
                || covered.len() >= MAX_SAMPLES
            {
                break;
            }
            floor = floor.min(height);
            covered.push(sample);
            for neighbour in NEIGHBOURS.map(|offset| sample + offset) {
                shore.extend(survey.take(neighbour).map(|height| Reverse((FloatOrd(height), neighbour.to_array()))));
            }
        }
        covered.truncate(if depth >= LEAST_DEPTH { wet_count } else { 0 });
        (level, covered)
    }
}

fn basin_of(level: f32, wet: &[IVec2], world_from_sample: Affine2) -> Basin {
    let IRect { min, max } = wet.iter().fold(IRect::EMPTY, |all, &one| all.union_point(one)).inflate(SHORE_SAMPLES + 1);
    let size = (max - min + 1).as_uvec2();
    let index_of = |sample: IVec2| (sample.y - min.y) as usize * size.x as usize + (sample.x - min.x) as usize;
    let mut mask = vec![0; size.element_product() as usize];
    wet.iter().for_each(|&sample| mask[index_of(sample)] = WET);

    let is_at_edge = |sample: &&IVec2| NEIGHBOURS.iter().any(|&offset| mask[index_of(**sample + offset)] != WET);
    for sample in wet.iter().filter(is_at_edge).collect::<Vec<_>>() {
        for z in -SHORE_SAMPLES..=SHORE_SAMPLES {
            let row = index_of(sample + ivec2(-SHORE_SAMPLES, z))..=index_of(sample + ivec2(SHORE_SAMPLES, z));
            mask[row].iter_mut().for_each(|mark| *mark = SHORE.max(*mark));
        }
    }
    let mask_from_world = Affine2::from_translation(-min.as_vec2()) * world_from_sample.inverse();
    Basin { level, size, mask, mask_from_world, area: wet.len() as f32 * world_from_sample.matrix2.determinant().abs() }
}
