//! Chooses the near instances that each view draws as meshes, and has `meshes.wgsl` place them.

use bevy::{
    math::{Affine3A, DVec2},
    pbr::{MeshFlags, MeshPipeline, MeshUniform, RenderMaterialBindings, RenderMaterialInstances},
    prelude::*,
    render::{
        mesh::allocator::MeshAllocator,
        render_resource::{BindGroupEntries, ShaderSize, ShaderType},
        renderer::RenderContext,
        sync_world::MainEntity,
        view::RenderVisibilityRanges,
    },
};
use bytemuck::Zeroable;

use super::{
    batches::LevelBatches,
    draw::{Copies, Draws},
    node::Job,
    plan::KindPlan,
    views::View,
};
use crate::{
    gpu::compute::Kernel,
    scatter::{models::Part, stream::Instance},
    terrain::lift,
};

/// In all views together. Their transforms then take 88 MiB, within the least limit on a binding.
const MAX_MESHES: usize = 1 << 19;
const THREADS: usize = 64;
/// The ground may be drawn this part of its distance from where it lies.
const GROUND_ERROR: f32 = 0.02;

pub(super) struct MeshPlacer(pub Kernel);

/// What Bevy would put in a mesh's uniform.
pub(super) struct BevysMeshes<'a> {
    pub pipeline: &'a MeshPipeline,
    pub allocator: &'a MeshAllocator,
    pub ranges: &'a RenderVisibilityRanges,
    pub materials: &'a RenderMaterialInstances,
    pub bindings: &'a RenderMaterialBindings,
}

/// See `meshes.wgsl`.
#[derive(ShaderType, Clone, Default)]
struct GpuPart {
    model_from_part: Mat4,
    sway: f32,
    flags: u32,
    material_slot: u32,
    first_vertex: u32,
}

struct Near {
    /// Its offset is from the corner that all share.
    instance: Instance,
    /// In the world: its origin, and a sphere around it.
    foot: Vec3,
    center: Vec3,
    radius: f32,
}

impl BevysMeshes<'_> {
    /// Nothing until Bevy has prepared its mesh and its material.
    fn describe(&self, level: &LevelBatches, (batch, part): &(Entity, Part), sway: f32) -> Option<GpuPart> {
        let material = self.materials.instances.get(&MainEntity::from(*batch))?.asset_id;
        let range_index = self.ranges.lod_index_for_entity(level.range.into())?;
        Some(GpuPart {
            model_from_part: part.model_from_part.into(),
            sway,
            flags: MeshFlags::SHADOW_RECEIVER.bits() | u32::from(range_index.get()),
            material_slot: self.bindings.get(&material)?.slot.0,
            first_vertex: self.allocator.mesh_vertex_slice(&part.mesh.id())?.range.start,
        })
    }
}

/// The instances that are near enough to any camera to have a mesh.
fn gather(job: &Job, kind: &KindPlan, corner: DVec2, world_from_local: &Affine3A) -> Vec<Near> {
    let eyes: Vec<_> = job.views.iter().filter(|view| view.camera.is_some()).map(|view| view.eyes[0]).collect();
    let local_from_world = world_from_local.inverse();
    let stretch = world_from_local.to_scale_rotation_translation().0.abs();
    let reach = kind.batches.distances.meshes_end * (1.0 + GROUND_ERROR);
    let local_reach = reach / stretch.min_element();
    let spheres: Vec<_> = kind.batches.models.models.iter().map(|model| model.sphere).collect();

    let mut near = Vec::new();
    for region in kind.regions.iter() {
        let shift = lift(region.corner - corner, 0.0).as_vec3();
        let feet = region.bounds(0.0);
        let in_region = eyes.iter().map(|&eye| local_from_world.transform_point3a(eye.into()) - Vec3A::from(shift));
        let close = in_region.filter(|eye| eye.max(feet.min()).min(feet.max()).distance(*eye) < local_reach);
        let Some((first, last)) = close.map(|eye| (eye.z, eye.z)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            continue;
        };
        for instance in region.rows(first - local_reach, last + local_reach) {
            let offset = instance.offset + shift;
            let foot = world_from_local.transform_point3(offset);
            if let Some(sphere) = spheres.get(instance.model as usize)
                && eyes.iter().any(|eye| eye.distance_squared(foot) < reach * reach)
            {
                let center =
                    world_from_local.transform_point3(offset + instance.scale * (instance.rotation() * sphere.xyz()));
                // Swaying takes it a little outside.
                let radius = instance.scale * sphere.w * stretch.max_element() * (1.05 + 0.15 * kind.sway);
                let mut instance = *instance;
                instance.offset = offset;
                near.push(Near { instance, foot, center, radius });
            }
        }
    }
    near
}

/// Whether a level is drawn at this distance. Bevy's shaders dither between levels, but not in shadows.
fn is_drawn(level: &LevelBatches, view: &View, distance: f32, radius: f32) -> bool {
    let span = level.span;
    if view.camera.is_none() {
        return (span.x.midpoint(span.y)..span.z.midpoint(span.w)).contains(&distance);
    }
    // They measure from a part's own origin, on the ground as it is drawn.
    let doubt = GROUND_ERROR * distance + if level.has_offset_parts { radius } else { 0.0 };
    (span.x - doubt..span.w + doubt).contains(&distance)
}

impl MeshPlacer {
    pub fn place(
        &mut self,
        context: &mut RenderContext,
        job: &Job,
        bevys: &BevysMeshes,
        draws: &mut Draws,
    ) -> Option<()> {
        let kernel = self.0.ready(job.cache, job.recycler)?;
        let corner = job.plan.corner_near(*job.views.iter().find(|view| view.camera.is_some())?.eyes.first()?);
        let world_from_local = job.plan.now.world_from_local(corner);

        // Each mesh is an instance whose `model` is the index of its part.
        let mut meshes: Vec<Instance> = Vec::new();
        let mut parts = Vec::new();
        let mut runs = Vec::new();
        for kind in &job.plan.kinds {
            let near = gather(job, kind, corner, &world_from_local);
            for view in job.views {
                let seen = near.iter().map(|near| (view.distance_to(near.foot), near));
                let seen = seen
                    .filter(|(distance, near)| view.sees_sphere(near.center, near.radius + GROUND_ERROR * distance));
                let mut seen: Vec<_> = seen.collect();
                // From the front, so that hidden pixels are not shaded.
                seen.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let levels = (0..)
                    .zip(&kind.batches.levels)
                    .flat_map(|(model, levels)| levels.iter().map(move |level| (model, level)));
                for (model, level) in levels.filter(|_| !seen.is_empty()) {
                    let drawn = seen.iter().filter(|(distance, near)| {
                        near.instance.model == model && is_drawn(level, view, *distance, near.radius)
                    });
                    for part in &level.parts {
                        let Some(described) = bevys.describe(level, part, kind.sway) else { continue };
                        let first = meshes.len();
                        meshes.extend(drawn.clone().take(MAX_MESHES - first).map(|(_, near)| near.instance));
                        meshes[first..].iter_mut().for_each(|mesh| mesh.model = parts.len() as u32);
                        if meshes.len() > first {
                            parts.push(described);
                            runs.push((view.entity, part.0, first as u32..meshes.len() as u32));
                        }
                    }
                }
            }
        }
        if meshes.len() == MAX_MESHES {
            warn_once!(
                "scatter has over {MAX_MESHES} meshes in view, and the rest are left out; lower an `impostor_distance`"
            );
        }
        if meshes.is_empty() {
            return None;
        }

        // Buffers of a few sizes can serve again in later frames.
        let groups = meshes.len().div_ceil(THREADS);
        meshes.resize((groups * THREADS).next_power_of_two(), Instance::zeroed());
        parts.resize(parts.len().next_power_of_two(), default());
        let inputs = [
            job.recycler.input(&job.plan.footing(corner)),
            job.recycler.input(&parts),
            job.recycler.input_words(&meshes),
        ];
        let uniforms = job.recycler.scratch(meshes.len() as u64 * MeshUniform::SHADER_SIZE.get());
        let [footing, parts, instances] = inputs.each_ref().map(|input| input.as_entire_binding());
        let surface = job.surface.buffer.as_entire_binding();
        let bindings = BindGroupEntries::sequential((surface, footing, parts, instances, uniforms.as_entire_binding()));
        kernel.dispatch(context, &bindings, uvec2(groups as u32, 1));

        let layout = job.cache.get_bind_group_layout(&bevys.pipeline.mesh_layouts.model_only);
        let bind_group = job.recycler.bind_group(&layout, &BindGroupEntries::single(uniforms.as_entire_binding()));
        for (view, batch, copies) in runs {
            draws.add(view, batch, bind_group.clone(), Copies::Known(copies));
        }
        Some(())
    }
}
