//! Turns a field's samples into the texels of one tile.

use bevy::prelude::*;

use crate::terrain::{
    field::{Field, range_of},
    grid::{samples_of, touches},
    lod::{Node, PATCH_CELLS},
};

const TILE_CELLS: i32 = 2 * PATCH_CELLS;
pub(super) const TILE_SIDE: u32 = TILE_CELLS as u32 + 1;
pub(super) const WHOLE_TILE: IRect = IRect { min: IVec2::ZERO, max: IVec2::splat(TILE_CELLS) };
/// How far, in texels, the parent's normal reaches for its slopes.
const BORDER: i32 = 2;
const HOLE_BIT: u32 = 1 << 16;

/// The height's bits; the normal's x and z in 16 bits each; those of the parent tile's normal in
/// 8 bits each, then the hole bit; eight painted weights of 4 bits.
pub(in crate::terrain) type Texel = [u32; 4];

pub(super) struct Baked {
    /// Edges included.
    pub region: IRect,
    pub texels: Vec<Texel>,
    pub heights: Vec2,
}

/// Cells between the texels of `node`'s tile.
fn spacing(node: Node) -> i32 {
    1 << (node.level - 1)
}

/// The texels of `node`'s tile that depend on `samples`.
pub(super) fn region_touched(node: Node, samples: IRect) -> Option<IRect> {
    let texel = |sample: IVec2| (sample - node.samples().min).div_euclid(IVec2::splat(spacing(node)));
    let region = IRect { min: texel(samples.min) - BORDER - 1, max: texel(samples.max) + BORDER + 2 };
    // Even corners, because parent normals are interpolated between even texels.
    touches(region, WHOLE_TILE)
        .then(|| IRect { min: region.min.max(WHOLE_TILE.min) & !1, max: (region.max.min(WHOLE_TILE.max) + 1) & !1 })
}

/// Coarse tiles point-sample the field, so a vertex has the same height in every tile.
pub(super) fn bake(field: &Field, node: Node, region: IRect) -> Baked {
    let (first, spacing) = (node.samples().min, spacing(node));
    let padded = region.inflate(BORDER);
    let position = |texel: IVec2| first + texel * spacing;
    let samples: Vec<_> = samples_of(padded).map(|texel| field.sample(position(texel))).collect();
    let sample = |texel: IVec2| {
        let offset = texel - padded.min;
        &samples[(offset.y * (padded.width() + 1) + offset.x) as usize]
    };
    let normal = |texel: IVec2, reach: i32| {
        field.grid.lean(position(texel), reach * spacing, |side| sample(texel + side * reach).height)
    };

    let coarse = IRect { min: region.min / 2, max: region.max / 2 };
    let parent_normals: Vec<_> = samples_of(coarse).map(|at| normal(at * 2, BORDER)).collect();
    let parent_normal = |texel: IVec2| {
        let (low, high) = (texel / 2 - coarse.min, (texel + 1) / 2 - coarse.min);
        let at = |x: i32, z: i32| parent_normals[(z * (coarse.width() + 1) + x) as usize];
        (at(low.x, low.y) + at(high.x, low.y) + at(low.x, high.y) + at(high.x, high.y)) / 4.0
    };

    let texels = samples_of(region).map(|texel| {
        let sample = sample(texel);
        [
            sample.height.to_bits(),
            pack_signed(normal(texel, 1), 16),
            pack_signed(parent_normal(texel), 8) | if sample.hole { HOLE_BIT } else { 0 },
            sample.paint.packed(),
        ]
    });
    Baked { region, texels: texels.collect(), heights: range_of(samples_of(region).map(|texel| sample(texel).height)) }
}

/// Two values from -1 to 1, in `bits` each, as WGSL's `unpack*snorm` reads them.
fn pack_signed(values: Vec2, bits: u32) -> u32 {
    let steps = (values * ((1 << (bits - 1)) - 1) as f32).round().as_ivec2().as_uvec2() & ((1 << bits) - 1);
    steps.x | steps.y << bits
}
