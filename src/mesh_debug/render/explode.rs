//! The compute pass that moves loose triangles.

use bevy::{
    asset::load_embedded_asset,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderContext,
    },
};

use super::{GpuJob, GpuMeshes, Jobs};
use crate::gpu::{
    compute::{Kernel, timed},
    recycler::Recycler,
};

#[derive(Resource)]
pub(super) struct Exploder([Kernel; 2]);

pub(super) fn start(mut commands: Commands, assets: Res<AssetServer>) {
    let shader = load_embedded_asset!(assets.as_ref(), "explode.wgsl");
    let input = storage_buffer_read_only_sized(false, None);
    let output = storage_buffer_sized(false, None);
    let bindings = BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (input, input, input, output));
    let kernel = |entry_point| Kernel::new(shader.clone(), entry_point, &bindings);
    commands.insert_resource(Exploder(["move_corners", "store_corners"].map(kernel)));
}

/// The source and the copy may share a buffer, which cannot be read and written in one dispatch.
/// So one kernel works the corners out, and a second writes them into the copy.
pub(super) fn move_triangles(
    mut context: RenderContext,
    jobs: Res<Jobs>,
    meshes: GpuMeshes,
    mut exploder: ResMut<Exploder>,
    cache: Res<PipelineCache>,
    recycler: Res<Recycler>,
) {
    if jobs.exploded.is_empty() {
        return;
    }
    let kernels = exploder.0.each_mut().map(|kernel| kernel.ready(&cache, &recycler));
    let [Some(move_corners), Some(store_corners)] = kernels else { return };
    timed(&mut context, "mesh_explode", |context| {
        let device = context.render_device().clone();
        for (job, copy) in &jobs.exploded {
            let [Some(source), Some(copy)] = [job.mesh, *copy].map(|mesh| meshes.locate(job, mesh, &device.limits()))
            else {
                continue;
            };
            let triangles = source.job.corners / 3;
            if triangles == 0 || copy.job.corners != 6 * triangles || copy.job.stride != source.job.stride {
                continue;
            }
            let job = recycler.input(&GpuJob { first_output: copy.job.position, ..source.job });
            let corners = recycler.scratch(36 * u64::from(triangles));
            let groups = uvec2(triangles.div_ceil(64), 1);
            let (job, corners) = (job.as_entire_binding(), corners.as_entire_binding());
            move_corners.dispatch(
                context,
                &BindGroupEntries::sequential((
                    job.clone(),
                    source.vertices.binding(),
                    source.indices.binding(),
                    corners.clone(),
                )),
                groups,
            );
            store_corners.dispatch(
                context,
                &BindGroupEntries::sequential((job, corners.clone(), corners, copy.vertices.binding())),
                groups,
            );
        }
    });
}
