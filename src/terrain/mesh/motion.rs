//! Keeps a jump of the patches' origin out of their motion vectors.
//!
//! At a jump the transform moves one way and the vertices the other, so nothing moves on screen. But
//! Bevy would put the new vertices through last frame's transform. Where it works transforms out on the
//! GPU, it takes that from what it last uploaded, whatever `PreviousGlobalTransform` says.

use bevy::{
    math::{Affine3, Affine3A, Affine3Ext},
    pbr::{MeshInputUniform, MeshUniform, RenderMeshInstances, collect_meshes_for_gpu_building},
    prelude::*,
    render::{
        MainWorld, Render, RenderApp, RenderSystems, batching::gpu_preprocessing::BatchedInstanceBuffers,
        sync_world::MainEntity,
    },
};

use crate::gpu::mail::Outbox;

/// Patches, and the transform that would have put their new vertices where they were a frame ago.
pub(super) struct Jump {
    pub patches: Vec<Entity>,
    pub previous: Affine3A,
}

pub(super) fn install(app: &mut App) {
    let take_jumps = |mut main_world: ResMut<MainWorld>, mut jumps: ResMut<Outbox<Jump>>| {
        jumps.0 = std::mem::take(&mut main_world.resource_mut::<Outbox<Jump>>().0);
    };
    app.init_resource::<Outbox<Jump>>()
        .sub_app_mut(RenderApp)
        .init_resource::<Outbox<Jump>>()
        .add_systems(ExtractSchedule, take_jumps)
        .add_systems(
            Render,
            rewrite_last_transforms.in_set(RenderSystems::PrepareMeshes).before(collect_meshes_for_gpu_building),
        );
}

fn rewrite_last_transforms(
    jumps: Res<Outbox<Jump>>,
    instances: Res<RenderMeshInstances>,
    buffers: Option<Res<BatchedInstanceBuffers<MeshUniform, MeshInputUniform>>>,
) {
    let (RenderMeshInstances::GpuBuilding(instances), Some(buffers)) = (&*instances, buffers) else { return };
    for jump in &jumps.0 {
        let world_from_local = Affine3::from(jump.previous).to_transpose();
        for instance in jump.patches.iter().filter_map(|&patch| instances.get(&MainEntity::from(patch))) {
            let index = instance.gpu_specific.current_uniform_index();
            if let Some(uploaded) = buffers.current_input_buffer.get(index) {
                buffers.current_input_buffer.set(index, MeshInputUniform { world_from_local, ..uploaded });
            }
        }
    }
}
