//! What the main world hands to the compute node.

use std::sync::{
    Weak,
    atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
};

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::terrain::{
    TerrainSpacing,
    grid::lift,
    lod::{Demand, Leaf},
    stream::Texel,
};

/// Position, normal, two UVs and tangent.
pub(in crate::terrain) const VERTEX_BYTES: u64 = 56;

pub(in crate::terrain) struct Work {
    pub atlas: AssetId<Image>,
    pub uploads: Vec<Upload>,
    pub cut: Option<Cut>,
    /// Counts this terrain's pieces of work.
    pub order: u64,
    /// Gone once the terrain is.
    pub progress: Weak<Progress>,
}

/// A rectangle of texels for the atlas.
pub(in crate::terrain) struct Upload {
    pub corner: UVec2,
    pub width: u32,
    pub texels: Vec<Texel>,
}

/// What the render world tells the main world.
#[derive(Default)]
pub(in crate::terrain) struct Progress {
    pub(super) orders_done: AtomicU64,
    pub(super) cuts: AtomicU64,
    pub(super) triangles: AtomicU32,
}

impl Progress {
    pub fn orders_done(&self) -> u64 {
        self.orders_done.load(Relaxed)
    }

    pub fn cuts(&self) -> u64 {
        self.cuts.load(Relaxed)
    }

    pub fn triangles(&self) -> u32 {
        self.triangles.load(Relaxed)
    }
}

/// One subdivision of all of a terrain's patches. They must be cut together for their sides to meet.
pub(in crate::terrain) struct Cut {
    pub(super) settings: GpuSettings,
    pub(super) viewers: Vec<GpuViewer>,
    pub(super) patches: Vec<(AssetId<Mesh>, GpuPatch)>,
}

// These three mirror structs in `subdivide.wgsl`, where their fields are described.

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GpuSettings {
    scale: Vec3,
    bias: f32,
    viewer_count: u32,
    integer_spacing: u32,
    padding: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GpuViewer {
    eye: Vec3,
    nearest_spacing: f32,
    axis: Vec3,
    spacing_per_distance: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GpuPatch {
    side_floors: [f32; 4],
    first_sample: IVec2,
    first_texel: UVec2,
    level: u32,
    floor: f32,
    finer_sides: u32,
    pub vertex_offset: u32,
    pub index_offset: u32,
    padding: [u32; 3],
}

impl Cut {
    pub fn new(demand: &Demand, anchor: IVec2, bias: f32, spacing: TerrainSpacing) -> Self {
        let viewers = demand.viewers.iter().map(|viewer| GpuViewer {
            eye: (viewer.eye - lift(anchor.as_dvec2(), 0.0)).as_vec3(),
            nearest_spacing: viewer.nearest_spacing as f32,
            axis: viewer.axis.as_vec3(),
            spacing_per_distance: viewer.spacing_per_distance as f32,
        });
        Self {
            settings: GpuSettings {
                scale: demand.scale.as_vec3(),
                bias,
                viewer_count: demand.viewers.len() as u32,
                integer_spacing: (spacing == TerrainSpacing::Integer).into(),
                padding: default(),
            },
            // A binding cannot be empty.
            viewers: viewers.chain([GpuViewer::zeroed()]).collect(),
            patches: Vec::new(),
        }
    }

    pub fn add_patch(&mut self, mesh: AssetId<Mesh>, leaf: &Leaf, first_texel: UVec2) {
        let patch = GpuPatch {
            side_floors: leaf.side_floors,
            first_sample: leaf.node.samples().min,
            first_texel,
            level: leaf.node.level,
            floor: leaf.floor,
            finer_sides: leaf.finer_sides,
            ..Zeroable::zeroed()
        };
        self.patches.push((mesh, patch));
    }
}
