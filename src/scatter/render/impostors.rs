//! Keeps each region's instances on the GPU, standing on the drawn ground, and draws them as impostors.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{render_resource::*, renderer::RenderContext},
};

use super::{
    batches::COPIES,
    draw::{Copies, Draws},
    node::Job,
    plan::{Footing, Plan},
    views::MAX_SHADOW_EYES,
};
use crate::{
    gpu::{compute::Kernel, recycler::shader_bytes},
    scatter::stream::Region,
};

const THREADS: u32 = 64;

pub(super) struct ImpostorSettler {
    kernel: Kernel,
    /// By their serials. A region is sent when it is first seen.
    regions: HashMap<u64, GpuRegion>,
}

struct GpuRegion {
    /// A [`Header`], and then the instances.
    buffer: Buffer,
    /// The version of the drawn surface that they stand on.
    settled_on: Option<u64>,
}

/// `RegionHeader` in `footing.wgsl`.
#[derive(ShaderType)]
struct Header {
    footing: Footing,
    shadow_eyes: [Vec4; MAX_SHADOW_EYES],
    sway: f32,
}

impl GpuRegion {
    fn new(context: &RenderContext, job: &Job, region: &Region) -> Self {
        let instances: &[u8] = bytemuck::cast_slice(&region.instances);
        let buffer = context.render_device().create_buffer(&BufferDescriptor {
            label: Some("scatter_region"),
            size: Header::SHADER_SIZE.get() + instances.len() as u64,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        job.queue.write_buffer(&buffer, Header::SHADER_SIZE.get(), instances);
        Self { buffer, settled_on: None }
    }
}

impl ImpostorSettler {
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, regions: default() }
    }

    pub fn keep_only(&mut self, plans: &[Plan]) {
        let regions = plans.iter().flat_map(|plan| &plan.kinds).flat_map(|kind| kind.regions.iter());
        let serials: HashSet<_> = regions.map(|region| region.serial).collect();
        self.regions.retain(|serial, _| serials.contains(serial));
    }

    pub fn settle(&mut self, context: &mut RenderContext, job: &Job, draws: &mut Draws) -> Option<()> {
        let kernel = self.kernel.ready(job.cache, job.recycler)?;
        let eyes = &job.plan.eyes;
        let shadow_eyes = std::array::from_fn(|index| {
            eyes.get(index).or(eyes.first()).map_or(Vec4::ZERO, |(_, eye)| eye.extend(1.0))
        });

        let mut unsettled = Vec::new();
        let mut most_instances = 0;
        for kind in &job.plan.kinds {
            let Some(batch) = &kind.batches.impostors else { continue };
            let mut seen = Vec::new();
            for region in kind.regions.iter() {
                let bounds = region.bounds(kind.batches.models.reach);
                let world_from_local = job.plan.now.world_from_local(region.corner);
                let views = job.views.iter().filter_map(|view| {
                    let (nearest, farthest) = view.distances_to_box(bounds, &world_from_local)?;
                    (nearest < batch.span.w && farthest > batch.span.x).then_some((view.entity, nearest))
                });
                let views: Vec<_> = views.collect();
                if views.is_empty() {
                    continue;
                }
                let count = region.instances.len() as u32;
                let on_gpu = self.regions.entry(region.serial).or_insert_with(|| GpuRegion::new(context, job, region));
                let header = Header { footing: job.plan.footing(region.corner), shadow_eyes, sway: kind.sway };
                job.queue.write_buffer(&on_gpu.buffer, 0, &shader_bytes(&header));
                if on_gpu.settled_on.replace(job.surface.version) != Some(job.surface.version) {
                    unsettled.push(on_gpu.buffer.clone());
                    most_instances = most_instances.max(count);
                }
                let instances = job.bind_for_drawing(&on_gpu.buffer);
                seen.extend(views.into_iter().map(|(view, distance)| (distance, view, instances.clone(), count)));
            }
            // From the front, so that hidden pixels are not shaded.
            seen.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, view, instances, count) in seen {
                draws.add(view, batch.entity, instances, Copies::Known(0..count.div_ceil(COPIES)));
            }
        }

        let surface = job.surface.buffer.as_entire_binding();
        let bind = |region| BindGroupEntries::sequential((surface.clone(), wgpu::Buffer::as_entire_binding(region)));
        let bindings: Vec<_> = unsettled.iter().map(|region| bind(&**region)).collect();
        let turns: Vec<_> = bindings.iter().map(|bindings| &bindings[..]).collect();
        if !turns.is_empty() {
            let mut pass = context.command_encoder().begin_compute_pass(&default());
            for bindings in turns {
                kernel.bind(bindings).set_in(&mut pass).dispatch_workgroups(most_instances.div_ceil(THREADS), 1, 1);
            }
        }
        Some(())
    }
}
