//! What passes between the main world and the compute node.

use bevy::{platform::collections::HashMap, prelude::*, render::render_resource::ShaderType};

use crate::{
    gpu::mail::ReplyTo,
    terrain::{atlas::Upload, lod::Node},
};

/// One frame's work for one terrain.
pub(super) struct Order {
    pub reply_to: ReplyTo<Reply>,
    /// Counts this terrain's orders.
    pub number: u64,
    pub atlas: AssetId<Image>,
    pub uploads: Vec<Upload>,
    pub cut: Option<Cut>,
}

/// Patches that must be cut in one frame for their sides to meet.
pub(super) struct Cut {
    pub settings: GpuSettings,
    /// All the viewers as each view sees them.
    pub viewers: Vec<GpuViewer>,
    pub patches: HashMap<AssetId<Mesh>, GpuPatch>,
    /// Nothing unless the terrain is [`Traced`](super::Traced).
    pub shown: Option<ShownPatches>,
}

/// Every patch that is on show once a cut is done.
pub(super) struct ShownPatches {
    pub meshes: Vec<(Node, AssetId<Mesh>)>,
    /// The most that there can be.
    pub capacity: usize,
}

pub(super) enum Reply {
    /// The order with this number has been recorded, as have all before it.
    Done {
        number: u64,
        did_cut: bool,
    },
    Triangles(Vec<(AssetId<Mesh>, u32)>),
}

impl Order {
    /// Takes in a later order, while this one still waits for the GPU.
    pub fn absorb(&mut self, mut later: Self) {
        if later.atlas == self.atlas {
            self.uploads.append(&mut later.uploads);
            later.uploads = std::mem::take(&mut self.uploads);
            later.cut = match (self.cut.take(), later.cut) {
                (Some(mut earlier), Some(cut)) => {
                    earlier.patches.extend(cut.patches);
                    Some(Cut { patches: earlier.patches, ..cut })
                }
                (earlier, cut) => earlier.or(cut),
            };
        }
        *self = later;
    }
}

// These three mirror structs in `subdivide.wgsl`, where their fields are described.

#[derive(ShaderType, Clone, Copy, PartialEq)]
pub(super) struct GpuSettings {
    pub scale: Vec3,
    pub camera_count: u32,
    pub viewer_count: u32,
    pub roughness_scale: f32,
    pub tolerance: f32,
    pub shading: f32,
    pub integer_spacing: u32,
    pub x_sign: f32,
}

#[derive(ShaderType, Clone, Copy, Default, PartialEq)]
pub(super) struct GpuViewer {
    pub eye: Vec3,
    pub nearest_spacing: f32,
    pub axis: Vec3,
    pub spacing_per_distance: f32,
}

#[derive(ShaderType, Clone, Copy, Default, PartialEq)]
pub(super) struct GpuPatch {
    pub side_floors: Vec4,
    pub side_views: UVec4,
    pub first_sample: IVec2,
    pub first_texel: UVec2,
    pub level: u32,
    pub texel_shift: u32,
    pub inner_floor: f32,
    pub inner_view: u32,
    pub shading_slot: u32,
    pub softness: f32,
    pub vertex_offset: u32,
    pub index_offset: u32,
}
