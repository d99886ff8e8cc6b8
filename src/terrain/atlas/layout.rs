//! The layout of the atlas texture, which `atlas.wgsl` reads.
//!
//! The texture is a grid of slots. A slot holds one tile's texels, then one row for its record.
//! Slot 0 holds the header and the list of roots, so one binding describes a whole terrain.
//!
//! A *wide* atlas has a second grid to the right of the first, with the extras of each slot: tint,
//! and layers past the eighth. Only a terrain that has those pays for it.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    math::DAffine3,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};

use super::{Texel, bake::TILE_CELLS};
use crate::terrain::{
    lod::{Capacity, DetailRule, Node, PATCH_CELLS},
    space::{Grid, Lattice, Raster},
};

const TILE_SIDE: u32 = TILE_CELLS as u32 + 1;
const SLOT_SIZE: UVec2 = uvec2(TILE_SIDE, TILE_SIDE + 1);
const EXTRAS_WIDTH: u32 = TILE_SIDE.div_ceil(2);
const ROOTS_PER_ROW: usize = 64;

// The patches' meshes share the budget with the atlas.

/// A position and a UV in floats; a normal, a tangent and a second UV in 16 bits a number.
pub(crate) const VERTEX_BYTES: u64 = 40;
pub(crate) const PATCH_VERTICES: usize = (PATCH_CELLS as usize + 1).pow(2);
pub(crate) const PATCH_INDICES: usize = 6 * (PATCH_CELLS as usize).pow(2);
pub(crate) const PATCH_BYTES: u64 = PATCH_VERTICES as u64 * VERTEX_BYTES + PATCH_INDICES as u64 * 2;

/// A rectangle of texels on its way to the atlas.
pub(crate) struct Upload {
    /// Where its first texel goes.
    pub corner: UVec2,
    pub texels: Arc<Raster<Texel>>,
    /// Which of them are sent.
    pub points: IRect,
}

impl Upload {
    /// Some `points` of `texels`, which begin at `corner` in the atlas.
    pub(super) fn of_part(corner: UVec2, texels: &Arc<Raster<Texel>>, points: IRect) -> Self {
        Self { corner: corner + (points.min - texels.lattice.points.min).as_uvec2(), texels: texels.clone(), points }
    }

    fn of_rows(corner: UVec2, width: usize, words: Vec<[u32; 4]>) -> Self {
        let points = IRect::new(0, 0, width as i32 - 1, (words.len() / width) as i32 - 1);
        let values = words.into_iter().map(Texel::from_words).collect();
        Self { corner, texels: Arc::new(Raster { lattice: Lattice::new(0, points), values }), points }
    }

    pub fn bytes(&self) -> u64 {
        (Lattice::new(0, self.points).len() * size_of::<Texel>()) as u64
    }
}

/// A terrain's heights on the GPU, for your own shaders. The plugin adds it to the terrain.
///
/// Bind the image as a `texture_2d<u32>` and pass it to the functions of `bevy_relief::terrain`.
/// The image is replaced when the terrain's size or budget changes, and by its first tint or
/// ninth layer, so watch for
/// `Changed<TerrainAtlas>`.
#[derive(Component, Clone, Debug)]
pub struct TerrainAtlas(pub(super) Handle<Image>);

impl TerrainAtlas {
    /// The texture to bind.
    pub fn image(&self) -> &Handle<Image> {
        &self.0
    }
}

/// A slot's column in the low half and its row in the high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(pub u32);

impl Slot {
    pub fn corner(self) -> UVec2 {
        uvec2(self.0 & 0xffff, self.0 >> 16) * SLOT_SIZE
    }

    /// Tells shaders what the slot holds, and where to find the finer tiles within it and its extras.
    pub(super) fn record(self, node: Node, children: [Option<Slot>; 4], extras: Option<UVec2>) -> Upload {
        let children = children.map(|child| child.map_or(0, |slot| slot.0));
        let extras = extras.unwrap_or_default();
        let texels = vec![describe(node, self), children, [extras.x, extras.y, 0, 0]];
        Upload::of_rows(self.corner() + uvec2(0, TILE_SIDE), texels.len(), texels)
    }
}

fn describe(node: Node, slot: Slot) -> [u32; 4] {
    let first = node.samples().min;
    [first.x as u32, first.y as u32, node.level - 1, slot.0]
}

/// How a budget is shared between the atlas and the patch meshes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    pub grid: Grid,
    slots: UVec2,
    pub is_wide: bool,
    pub capacity: Capacity,
}

impl Layout {
    pub fn new(grid: Grid, budget_mib: u32, rule: DetailRule, is_wide: bool, max_texture_side: u32) -> Self {
        let slot_size = texels_of_slot(is_wide);
        let slot_bytes = bytes_of(slot_size);
        let budget = u64::from(budget_mib.clamp(2, 1024)) << 20;
        // A quadtree has four nodes for every three leaves. With even triangles each has a tile;
        // with detail by error, most leaves are cut for their error and need none.
        let (tiles, patches) = if rule.shading < 1.0 { (1, 2) } else { (4, 3) };
        let affordable = budget * tiles / (patches * PATCH_BYTES + tiles * slot_bytes);
        let in_whole_terrain = grid.cells.map_or(u64::MAX, |cells| {
            let tiles = |level: u32| ((cells - 1) / (PATCH_CELLS << level) + 1).as_u64vec2().element_product();
            (1..24).map(tiles).sum()
        });
        let wanted = affordable.min(in_whole_terrain.saturating_add(in_whole_terrain.isqrt() + 1)) as u32;
        let columns = wanted.isqrt();
        let slots = uvec2(columns, wanted / columns).min(max_texture_side / slot_size);
        let count = u64::from(slots.element_product());
        let patches = ((budget - count * slot_bytes) / PATCH_BYTES).min(4000) as usize;
        Self { grid, slots, is_wide, capacity: Capacity { patches, tiles: count as usize - 1 } }
    }

    pub fn has_slots_of(&self, other: &Self) -> bool {
        self.slots == other.slots && self.is_wide == other.is_wide
    }

    /// Where a slot's extras begin, if there is room for any.
    pub fn extras_corner(&self, slot: Slot) -> Option<UVec2> {
        let corner = slot.corner();
        let column = corner.x / SLOT_SIZE.x;
        self.is_wide.then(|| corner.with_x(self.slots.x * SLOT_SIZE.x + column * EXTRAS_WIDTH))
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(self.slots * texels_of_slot(self.is_wide))
    }

    pub fn tile_slots(&self) -> Vec<Slot> {
        let UVec2 { x: columns, y: rows } = self.slots;
        (1..columns * rows).rev().map(|index| Slot((index % columns) | (index / columns) << 16)).collect()
    }

    pub fn image(&self) -> Image {
        let UVec2 { x: width, y: height } = self.slots * texels_of_slot(self.is_wide);
        Image::new_uninit(
            Extent3d { width, height, depth_or_array_layers: 1 },
            TextureDimension::D2,
            TextureFormat::Rgba32Uint,
            RenderAssetUsages::RENDER_WORLD,
        )
    }
}

/// With its extras.
fn texels_of_slot(is_wide: bool) -> UVec2 {
    SLOT_SIZE + uvec2(if is_wide { EXTRAS_WIDTH } else { 0 }, 0)
}

fn bytes_of(texels: UVec2) -> u64 {
    texels.as_u64vec2().element_product() * size_of::<Texel>() as u64
}

/// What shaders must know of the terrain as a whole.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Header {
    pub grid: Grid,
    /// The sample at the origin of the patches' space.
    pub anchor: IVec2,
    /// Far below any ground when there is no water.
    pub water_level: f32,
    /// From sample space, less the anchor, to the world.
    pub world_from_anchor: DAffine3,
}

impl Header {
    pub fn upload(&self) -> Upload {
        let bits = |values: Vec4| values.to_array().map(f32::to_bits);
        let (last, bounded) = (self.grid.bounds().max, self.grid.cells.is_some().into());
        let cell = self.grid.cell_size.as_vec2();
        let rows = bevy::math::DMat4::from(self.world_from_anchor.inverse()).as_mat4().transpose();
        let texels = vec![
            [self.anchor.x, self.anchor.y, last.x, last.y].map(|sample| sample as u32),
            bits(vec4(cell.x, cell.y, self.water_level, bounded)),
            bits(rows.x_axis),
            bits(rows.y_axis),
            bits(rows.z_axis),
            bits(self.world_from_anchor.matrix3.y_axis.as_vec3().extend(0.0)),
        ];
        Upload::of_rows(UVec2::ZERO, texels.len(), texels)
    }
}

/// Lists the coarsest tiles under the header. An entry with slot 0 ends the list.
pub(super) fn root_list(roots: impl Iterator<Item = (Node, Slot)>) -> Upload {
    let mut texels: Vec<_> = roots.map(|(node, slot)| describe(node, slot)).collect();
    texels.resize((texels.len() + 1).next_multiple_of(ROOTS_PER_ROW), [0; 4]);
    Upload::of_rows(UVec2::Y, ROOTS_PER_ROW, texels)
}
