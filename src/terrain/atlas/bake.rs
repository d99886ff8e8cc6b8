//! Turns a field's samples into the texels of one tile, or of the parts of it that have changed.
//!
//! A texel's height and roughness depend on its sample alone, and not on the tile. So patches from
//! different tiles agree on every vertex that they share.

use std::sync::{Arc, LazyLock};

use bevy::prelude::*;

use super::Texel;
use crate::terrain::{
    field::{Change, Dirty, Field, Hollows, Survey, TerrainChannels},
    lod::{Block, Node, PATCH_CELLS, Relief},
    source::{ERROR_GROWTH, RIM, Shape, edge_reach, midpoint_error},
    space::{Grid, Lattice, Raster, overlap, samples_of, touches},
};

pub(super) const TILE_CELLS: i32 = 2 * PATCH_CELLS;
/// How many ranks of a tile's vertices can move: those up to a patch's middle.
const MOVING_RANKS: u32 = PATCH_CELLS.ilog2();
/// A vertex has at least this part of the error of those of its rank beside it, because its own may
/// be small by chance and would then hold back all the finer ones.
const NEIGHBOURS_ERROR: f32 = 0.7;

/// What tiles are baked from: a field as it was at one moment.
pub(super) struct Snapshot {
    pub field: Field,
    /// The [`Ground`](crate::terrain::field::Ground)'s, at that moment.
    pub revision: u64,
    /// The first task that needs it makes it.
    survey: LazyLock<Survey, Box<dyn FnOnce() -> Survey + Send>>,
}

impl Snapshot {
    pub fn new(field: &Field, revision: u64) -> Arc<Self> {
        let mut everything = Dirty::default();
        everything.add(Change { samples: field.grid.bounds(), channels: TerrainChannels::ALL });
        Self::surveying(field, revision, None, everything)
    }

    /// The next snapshot of the same grid, whose field differs by `dirty`.
    pub fn followed_by(self: &Arc<Self>, field: &Field, revision: u64, dirty: &Dirty) -> Arc<Self> {
        Self::surveying(field, revision, Some(self.clone()), dirty.clone())
    }

    fn surveying(field: &Field, revision: u64, before: Option<Arc<Self>>, dirty: Dirty) -> Arc<Self> {
        let surveyed = field.clone();
        let survey = move || {
            // The material needs the range, and the main thread must not wait for it.
            surveyed.typical_range();
            before.as_ref().map_or(&Survey::default(), |before| before.survey()).updated(&surveyed, &dirty)
        };
        Arc::new(Self { field: field.clone(), revision, survey: LazyLock::new(Box::new(survey)) })
    }

    pub fn survey(&self) -> &Survey {
        &self.survey
    }
}

/// The main world keeps each, so that a change bakes only its own texels.
#[derive(Clone)]
pub(super) struct Tile {
    pub texels: Arc<Raster<Texel>>,
    /// Two for each texel of this, counted from 0. Nothing if none has ever been needed.
    pub extras: Option<Arc<Raster<Texel>>>,
    pub relief: Arc<Relief>,
}

/// A tile brought up to date.
pub(super) struct Rebaked {
    pub tile: Tile,
    /// Rectangles of its lattice that hold every texel that differs.
    pub differences: Vec<IRect>,
    /// The same for its extras.
    pub extra_differences: Vec<IRect>,
    /// Whether more than paint differs.
    pub reshaped: bool,
}

/// The samples that tiles must take as changed, and those beyond the edge that repeat them.
fn changed_samples(grid: &Grid, change: Change) -> IRect {
    grid.with_beyond(Survey::reach(change.samples))
}

/// Whether any texel of `node`'s tile may depend on a change.
pub(super) fn is_touched(grid: &Grid, node: Node, dirty: &Dirty) -> bool {
    dirty.iter().any(|change| {
        // A vertex's roughness looks two steps of its own rank away, and paint two texels.
        let coarsest = node.level - 1 + if change.channels.shape() { MOVING_RANKS - 1 } else { 0 };
        touches(changed_samples(grid, change).inflate(2 << coarsest), node.samples())
    })
}

impl Tile {
    pub fn bake(snapshot: &Snapshot, node: Node) -> Self {
        let mut texels = Raster::filled(Lattice::around(node.level - 1, node.samples()), Texel::default());
        bake_shape(snapshot, &mut texels, node.samples());
        let mut extras = None;
        bake_paint(snapshot, &mut texels, &mut extras, node.samples());
        Self { relief: Arc::new(relief_of(&texels)), texels: Arc::new(texels), extras }
    }

    pub fn rebake(&self, snapshot: &Snapshot, dirty: &Dirty) -> Rebaked {
        let mut texels = Raster::clone(&self.texels);
        let mut extras = self.extras.clone();
        for change in dirty.iter() {
            let samples = changed_samples(&snapshot.field.grid, change);
            if change.channels.shape() {
                bake_shape(snapshot, &mut texels, samples);
            }
            // A modifier's paint may follow the heights.
            bake_paint(snapshot, &mut texels, &mut extras, samples);
        }
        let reshaped = texels.values.iter().zip(&self.texels.values).any(|(new, old)| !new.has_shape_of(old));
        let relief = if reshaped { Arc::new(relief_of(&texels)) } else { self.relief.clone() };
        let extra_differences = match (&self.extras, &extras) {
            (Some(old), Some(new)) => differences(old, new),
            (_, new) => new.iter().map(|new| new.lattice.points).collect(),
        };
        Rebaked {
            extra_differences,
            differences: differences(&self.texels, &texels),
            reshaped,
            tile: Self { texels: Arc::new(texels), extras, relief },
        }
    }
}

fn bake_shape(snapshot: &Snapshot, texels: &mut Raster<Texel>, changed: IRect) {
    let field = &snapshot.field;
    let tile = texels.lattice;
    for rank in tile.level..tile.level + MOVING_RANKS {
        // The parent's normals reach one texel farther than the roughness does.
        let reach = if rank == tile.level { 3 } else { 2 } << rank;
        let Some(mut part) = Lattice::around(rank, tile.samples()).within(changed.inflate(reach)) else { continue };
        if rank == tile.level {
            // Even corners, because the parent's normals are interpolated between even texels.
            part.points = IRect { min: part.points.min & !1, max: (part.points.max + 1) & !1 };
        }
        let shapes = field.shapes(part.inflate(2));
        if rank == tile.level {
            bake_surface(field, &shapes, texels, part);
        }
        bake_roughness(snapshot, &shapes, texels, part);
    }
}

/// Heights, holes, normals and hollows. `shapes` reaches two points beyond `part`.
fn bake_surface(field: &Field, shapes: &Raster<Shape>, texels: &mut Raster<Texel>, part: Lattice) {
    let grid = &field.grid;
    let hollows = (part.level <= Hollows::level(grid)).then(|| Hollows::around(field, part.samples()));
    let tilt = |point: IVec2, reach: i32| {
        grid.tilt(point << part.level, reach << part.level, |side| shapes[point + side * reach].height)
    };
    let parents = Lattice::new(part.level + 1, IRect { min: part.points.min >> 1, max: part.points.max >> 1 });
    let parents_tilts = Raster::from_fn(parents, |point| tilt(2 * point, 2));
    texels.update(part.points, |point, texel| {
        let (west, north) = (point.x >> 1, point.y >> 1);
        let (east, south) = ((point.x + 1) >> 1, (point.y + 1) >> 1);
        let at = |x, z| parents_tilts[ivec2(x, z)];
        let parents_tilt = (at(west, north) + at(east, north) + at(west, south) + at(east, south)) / 4.0;
        let hollow = hollows.as_ref().map_or(0.0, |hollows| hollows.at((point << part.level).as_dvec2()));
        texel.set_surface(shapes[point], tilt(point, 1), parents_tilt, hollow);
    });
}

/// The roughness of the vertices whose rank is `part`'s level. `shapes` reaches two points beyond it.
fn bake_roughness(snapshot: &Snapshot, shapes: &Raster<Shape>, texels: &mut Raster<Texel>, part: Lattice) {
    let grid = &snapshot.field.grid;
    let own_errors = Raster::from_fn(part.inflate(1), |point| own_error(grid, shapes, point));
    let cells_around = Lattice::new(part.level, IRect { min: part.points.min - 1, max: part.points.max });
    let hidden_errors = snapshot.survey().hidden_errors(&snapshot.field, cells_around);
    let edge_length = grid.cell_size.max_element() as f32 * (2 << part.level) as f32;
    let to_texels = part.level - texels.lattice.level;

    let IRect { min, max } = part.points;
    for z in min.y..max.y + 1 {
        for x in (min.x..max.x + 1).filter(|x| (x | z) & 1 == 1) {
            let row = |z| own_errors[ivec2(x - 1, z)].max(own_errors[ivec2(x, z)]).max(own_errors[ivec2(x + 1, z)]);
            let neighbours = row(z - 1).max(row(z)).max(row(z + 1));
            let cells = |z| hidden_errors[ivec2(x - 1, z)].max(hidden_errors[ivec2(x, z)]);
            let hidden = cells(z - 1).max(cells(z));
            let error = own_errors[ivec2(x, z)].max(NEIGHBOURS_ERROR * neighbours).max(ERROR_GROWTH * hidden);
            texels[ivec2(x << to_texels, z << to_texels)].set_roughness(error / edge_length);
        }
    }
}

/// How far a point lies from the edge that it halves; 0 for one that belongs to a coarser lattice.
#[inline]
fn own_error(grid: &Grid, shapes: &Raster<Shape>, point: IVec2) -> f32 {
    let reach = edge_reach(point);
    let error = midpoint_error(shapes[point], shapes[point - reach], shapes[point + reach]);
    let level = shapes.lattice.level;
    let (before, after) = (point - reach.abs(), point + reach.abs());
    let (first, last) = (grid.nearest_sample(before, level), grid.nearest_sample(after, level));
    if error == RIM || last - first == (after - before) << level {
        return error;
    }
    // The terrain ends within this edge, so the point is not at its middle.
    let place = (grid.nearest_sample(point, level) - first).as_vec2() / (last - first).max(IVec2::ONE).as_vec2();
    let row = |z| shapes[ivec2(before.x, z)].height.lerp(shapes[ivec2(after.x, z)].height, place.x);
    (shapes[point].height - row(before.y).lerp(row(after.y), place.y)).abs()
}

fn bake_paint(
    snapshot: &Snapshot,
    texels: &mut Raster<Texel>,
    extras: &mut Option<Arc<Raster<Texel>>>,
    changed: IRect,
) {
    let level = texels.lattice.level;
    let Some(part) = texels.lattice.within(changed.inflate(2 << level)) else { return };
    let paint = snapshot.survey().paint(&snapshot.field, part);
    let first = texels.lattice.points.min;
    let blank = || Raster::filled(Lattice::new(0, IRect::new(0, 0, TILE_CELLS / 2, TILE_CELLS)), Texel::default());
    let mut changed_extras = extras.as_deref().cloned();
    texels.update(part.points, |point, texel| {
        let extra = texel.set_paint(paint[point]);
        if changed_extras.is_some() || extra[0] | extra[1] != 0 {
            let IVec2 { x, y: z } = point - first;
            changed_extras.get_or_insert_with(blank)[ivec2(x / 2, z)].extras()[x as usize % 2] = extra;
        }
    });
    *extras = changed_extras.map(Arc::new);
}

fn relief_of(texels: &Raster<Texel>) -> Relief {
    const SIDE: i32 = TILE_CELLS / Relief::BLOCKS_ACROSS;
    Relief::new(|block| {
        let first = texels.lattice.points.min + block * SIDE;
        let mut block = Block::EMPTY;
        for z in first.y..first.y + SIDE + 1 {
            for x in first.x..first.x + SIDE + 1 {
                let texel = &texels[ivec2(x, z)];
                let roughness = if (x | z) & 1 == 1 { texel.roughness() } else { 0.0 };
                block = block.union(Block { heights: Vec2::splat(texel.height()), roughness });
            }
        }
        block
    })
}

/// A few rectangles that hold every texel that differs.
fn differences(old: &Raster<Texel>, new: &Raster<Texel>) -> Vec<IRect> {
    const SQUARE: i32 = 17;
    let whole = new.lattice.points;
    let in_square = |square: IVec2| {
        let first = whole.min + square * SQUARE;
        let points = samples_of(overlap(whole, IRect { min: first, max: first + SQUARE - 1 })?);
        let differing = points.filter(|&point| old[point] != new[point]);
        differing.map(|point| IRect { min: point, max: point }).reduce(|all, one| all.union(one))
    };
    let parts: Vec<_> = samples_of(IRect::new(0, 0, 3, 3)).filter_map(in_square).collect();
    // One large write is cheaper than many small ones.
    let texels: i32 = parts.iter().map(|part| (part.size() + 1).element_product()).sum();
    if 2 * texels as usize > new.values.len() { vec![whole] } else { parts }
}
