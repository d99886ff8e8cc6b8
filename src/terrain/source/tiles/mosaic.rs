//! The tiles that are in memory at one moment, as one surface.
//!
//! A sample's height is interpolated in the finest tile over it. So it has one height for everything that reads
//! this mosaic, however the map's levels disagree, and a tile that comes or goes is an ordinary change of the ground.

use std::sync::Arc;

use bevy::{math::DVec2, prelude::*};

use super::{TileId, TileLayout, TileMap};
use crate::terrain::{
    source::{
        Shape,
        heightmap::{Voids, voids},
    },
    space::{is_height, range_of, touches},
};

/// One tile's samples, with no voids left.
#[derive(Clone)]
pub(crate) struct Tile {
    heights: Arc<[f32]>,
    holes: Option<Arc<[bool]>>,
    /// The lowest and highest.
    pub range: Vec2,
    /// The level that its heights came from, which is coarser than its own if it stands in for a missing tile.
    pub true_level: u32,
    /// Whether nothing finer will come for its ground.
    pub is_final: bool,
}

impl Tile {
    /// `heights` may have voids, or be missing altogether. Those take the `parent`'s.
    pub fn new(map: &TileMap, id: TileId, heights: Option<Vec<f32>>, parent: Option<&Self>) -> Self {
        let side = map.layout.tile_side;
        let true_level = parent.filter(|_| heights.is_none()).map_or(id.level, |parent| parent.true_level);
        let is_void = |index: usize| match (&heights, parent) {
            (Some(heights), _) => !is_height(heights[index]),
            (None, Some(parent)) => parent.holes.as_ref().is_some_and(|holes| holes[parents_index(side, id, index)]),
            (None, None) => true,
        };
        let holes = (map.voids == Voids::Holes).then(|| (0..(side * side) as usize).map(is_void).collect::<Arc<_>>());

        let mut heights = heights.unwrap_or_else(|| vec![f32::NAN; (side * side) as usize]);
        // What lies beyond the map's edge repeats it, so that it adds nothing to the range.
        let last = (map.layout.last_sample(id.level) - id.index * side).min(UVec2::splat(side - 1));
        if last.min_element() < side - 1 {
            (0..side * side).for_each(|at| {
                heights[at as usize] = heights[((at / side).min(last.y) * side + (at % side).min(last.x)) as usize]
            });
        }
        if !heights.iter().copied().all(is_height) {
            match parent.map(|parent| parent.enlarged(side, id)) {
                Some(above) => heights
                    .iter_mut()
                    .zip(above)
                    .filter(|(own, _)| !is_height(**own))
                    .for_each(|(own, above)| *own = above),
                None => voids::fill(UVec2::splat(side), &mut heights).unwrap_or_else(|_| heights.fill(0.0)),
            }
        }
        Self {
            range: range_of(heights.iter().copied()),
            heights: heights.into(),
            holes: holes.filter(|holes| holes.contains(&true)),
            true_level,
            // Under one missing tile there may be more, but not under two.
            is_final: id.level == 0 || true_level > id.level + 1,
        }
    }

    /// The quarter of it that a `child` covers, on that one's samples.
    fn enlarged(&self, side: u32, child: TileId) -> impl Iterator<Item = f32> {
        let corner = (child.index % 2 * side).as_dvec2();
        let points =
            (0..side * side).map(move |at| (corner + uvec2(at % side, at / side).as_dvec2() + 0.5) / 2.0 - 0.5);
        points.map(move |point| self.within(side, point))
    }

    /// This tile, on its way out of its `parent`'s shape by a `part` from 0 to 1.
    pub fn eased(&self, side: u32, id: TileId, parent: &Self, part: f32) -> Self {
        let heights = parent.enlarged(side, id).zip(&*self.heights).map(|(from, &to)| from.lerp(to, part));
        Self { heights: heights.collect(), true_level: parent.true_level, is_final: false, ..self.clone() }
    }

    /// Between its own samples. Beyond them it has its edge's.
    #[inline]
    fn within(&self, side: u32, point: DVec2) -> f32 {
        bilinear(point, UVec2::splat(side - 1), |at| self.heights[(at.y * side + at.x) as usize])
    }

    pub fn bytes(&self) -> u64 {
        (4 * self.heights.len() + self.holes.as_ref().map_or(0, |holes| holes.len())) as u64
    }
}

fn parents_index(side: u32, child: TileId, index: usize) -> usize {
    let at = (child.index % 2 * side + uvec2(index as u32 % side, index as u32 / side)) / 2;
    (at.y * side + at.x) as usize
}

#[inline]
fn bilinear(point: DVec2, last: UVec2, height: impl Fn(UVec2) -> f32) -> f32 {
    let (x, y) = (point.x.clamp(0.0, last.x.into()), point.y.clamp(0.0, last.y.into()));
    let (west, north) = (x as u32, y as u32);
    let (east, south) = ((west + 1).min(last.x), (north + 1).min(last.y));
    let row = |row: u32| height(uvec2(west, row)).lerp(height(uvec2(east, row)), (x - f64::from(west)) as f32);
    row(north).lerp(row(south), (y - f64::from(north)) as f32)
}

/// Clones share their tiles, and a change copies only the way down to one.
#[derive(Clone)]
pub(crate) struct Mosaic {
    pub map: TileMap,
    /// Row by row.
    roots: Vec<Arc<Node>>,
    root_columns: u32,
}

#[derive(Clone)]
struct Node {
    tile: Tile,
    children: [Option<Arc<Node>>; 4],
}

/// Which child of a tile at `level` leads to one of the `finer` tiles.
#[inline]
fn quarter(level: u32, finer: TileId) -> usize {
    let down = level - 1 - finer.level;
    ((finer.index.x >> down & 1) + 2 * (finer.index.y >> down & 1)) as usize
}

impl Mosaic {
    /// With the tiles of [`TileLayout::roots`].
    pub fn new(map: TileMap, roots: impl Iterator<Item = Tile>) -> Self {
        let root_columns = map.layout.last_sample(map.layout.levels - 1).x / map.layout.tile_side + 1;
        Self { map, roots: roots.map(|tile| Arc::new(Node { tile, children: default() })).collect(), root_columns }
    }

    #[inline]
    pub fn layout(&self) -> &TileLayout {
        &self.map.layout
    }

    #[inline]
    fn root_of(&self, id: TileId) -> usize {
        let up = self.layout().levels - 1 - id.level;
        ((id.index.y >> up) * self.root_columns + (id.index.x >> up)) as usize
    }

    /// Adds, replaces or removes a tile that is no root. Its parent must be there.
    pub fn set(&mut self, id: TileId, tile: Option<Tile>) -> Option<()> {
        let (root, levels) = (self.root_of(id), self.layout().levels);
        let mut node = Arc::make_mut(&mut self.roots[root]);
        for level in (id.level + 2..levels).rev() {
            node = Arc::make_mut(node.children[quarter(level, id)].as_mut()?);
        }
        let place = &mut node.children[quarter(id.level + 1, id)];
        let children = place.take().map_or_else(default, |old| old.children.clone());
        *place = tile.map(|tile| Arc::new(Node { tile, children }));
        Some(())
    }

    /// The finest tile over a `sample` of some `level` that is no finer than that, with its own level.
    #[inline]
    fn finest(&self, level: u32, sample: UVec2) -> (u32, &Tile) {
        let shift = self.layout().tile_side.trailing_zeros();
        let id = TileId { level, index: uvec2(sample.x >> shift, sample.y >> shift) };
        let (mut found, mut node) = (self.layout().levels - 1, &self.roots[self.root_of(id)]);
        while found > level
            && let Some(child) = &node.children[quarter(found, id)]
        {
            (found, node) = (found - 1, child);
        }
        (found, &node.tile)
    }

    /// `sample` must be within the map.
    #[inline]
    pub fn shape(&self, sample: IVec2) -> Shape {
        let sample = sample.as_uvec2();
        let side = self.layout().tile_side;
        let index = |at: UVec2| ((at.y & (side - 1)) * side + (at.x & (side - 1))) as usize;
        let (level, tile) = self.finest(0, sample);
        let own = uvec2(sample.x >> level, sample.y >> level);
        let hole = tile.holes.as_ref().is_some_and(|holes| holes[index(own)]);
        if level == 0 {
            return Shape { height: tile.heights[index(own)], hole };
        }
        let height = bilinear(coarser(sample, level), self.layout().last_sample(level), |at| {
            if ((at.x ^ own.x) | (at.y ^ own.y)) < side {
                return tile.heights[index(at)];
            }
            // It is over the tile's edge, where there may be only a coarser one.
            let (found, neighbour) = self.finest(level, at);
            let corner = (at >> (found - level)) & !(side - 1);
            neighbour.within(side, coarser(at, found - level) - corner.as_dvec2())
        });
        Shape { height, hole }
    }

    /// The tile that a sample's height comes from.
    pub fn tile_at(&self, sample: IVec2) -> &Tile {
        self.finest(0, sample.as_uvec2()).1
    }

    /// Whether nothing finer will come for any of these samples.
    pub fn is_final(&self, samples: IRect) -> bool {
        fn holds(layout: &TileLayout, id: TileId, node: Option<&Arc<Node>>, samples: IRect) -> bool {
            let is_done = |node: &Arc<Node>| {
                let child_holds =
                    |child| holds(layout, child, node.children[quarter(id.level, child)].as_ref(), samples);
                node.tile.is_final || (id.level > 0 && layout.children(id).all(child_holds))
            };
            !touches(layout.samples(id), samples) || node.is_some_and(is_done)
        }
        self.layout().roots().zip(&self.roots).all(|(id, root)| holds(self.layout(), id, Some(root), samples))
    }

    /// That of the coarsest level, so it does not depend on what else has come.
    pub fn range(&self) -> Vec2 {
        range_of(self.roots.iter().flat_map(|root| root.tile.range.to_array()))
    }
}

/// Where a sample lies among those that are this many `levels` coarser, each of which is at the middle of its block.
#[inline]
fn coarser(sample: UVec2, levels: u32) -> DVec2 {
    let step = 1.0 / f64::from(1_u32 << levels);
    DVec2::new((f64::from(sample.x) + 0.5) * step - 0.5, (f64::from(sample.y) + 0.5) * step - 0.5)
}
