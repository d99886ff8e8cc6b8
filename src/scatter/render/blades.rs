//! Has `blades.wgsl` make the grass that each camera sees.

use std::f32::consts::PI;

use bevy::{
    camera::primitives::Aabb,
    math::{DVec2, DVec3},
    prelude::*,
    render::{mesh::allocator::MeshAllocator, render_resource::*, renderer::RenderContext},
};
use bytemuck::{Pod, Zeroable};

use super::{
    draw::{Copies, Draws},
    node::Job,
    plan::{Footing, GrassPlan, MAX_BENDERS},
    views::View,
};
use crate::{
    gpu::compute::Kernel,
    scatter::{dice::Dice, stream::TILE_SAMPLES},
    settings::within,
    terrain::lift,
};

/// Grass has its full density out to this part of its range. Beyond, it thins with the square of the distance.
const DENSE_PART: f32 = 1.0 / 14.0;
/// In that distance: where blades become single triangles.
const CURVED_WITHIN: f32 = 2.2;
/// All round one camera. Denser grass is thinned.
const MAX_BLADES: f32 = 1.5e6;
const BLADE_BYTES: u64 = 64;
/// The arguments of a draw, and a count.
const HEADER_WORDS: usize = 8;

pub(super) struct BladeMaker {
    kernel: Kernel,
    /// Those of the frame before, and those taken in this one.
    spare: Vec<Buffer>,
    taken: Vec<Buffer>,
}

// `blades.wgsl` describes these two.

#[derive(ShaderType)]
struct Meadow {
    footing: Footing,
    planes: [Vec4; 5],
    benders: [Vec4; MAX_BENDERS],
    previous_benders: [Vec4; MAX_BENDERS],
    eye: Vec3,
    bender_count: u32,
    tile_side: f32,
    blades_a_tile: f32,
    dense_within: f32,
    curved_within: f32,
    range: f32,
    height: f32,
    width: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GpuTile {
    offset: Vec2,
    seed: u32,
    candidates: u32,
}

/// How many blades lie all round within a distance that is this many times the dense one, over those within that.
fn blades_within(distance: f32) -> f32 {
    1.0 + 2.0 * distance.ln()
}

impl BladeMaker {
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, spare: Vec::new(), taken: Vec::new() }
    }

    pub fn begin_frame(&mut self) {
        self.spare = std::mem::take(&mut self.taken);
    }

    fn buffer(&mut self, context: &RenderContext, blades: f32) -> Buffer {
        let size = (4 * HEADER_WORDS) as u64 + (blades as u64 + 1024) * BLADE_BYTES;
        let usage = BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
        let descriptor = BufferDescriptor { label: Some("grass_blades"), size, usage, mapped_at_creation: false };
        let spare = self.spare.extract_if(.., |spare| spare.size() == size).next();
        self.taken.push_mut(spare.unwrap_or_else(|| context.render_device().create_buffer(&descriptor))).clone()
    }

    pub fn make(
        &mut self,
        context: &mut RenderContext,
        job: &Job,
        allocator: &MeshAllocator,
        draws: &mut Draws,
    ) -> Option<()> {
        let grass = job.plan.grass.as_ref()?;
        let kernel = self.kernel.ready(job.cache, job.recycler)?;
        let dense_area = PI * (DENSE_PART * grass.settings.usable_range()).powi(2);
        let density = within(grass.settings.density, 0.0..=MAX_BLADES / (dense_area * blades_within(1.0 / DENSE_PART)));
        let curved = blades_within(CURVED_WITHIN);
        let capacities = [curved, blades_within(1.0 / DENSE_PART) - curved].map(|part| part * dense_area * density);

        for view in job.views.iter().filter(|view| job.plan.eyes.iter().any(|(camera, _)| view.camera == Some(*camera)))
        {
            let corner = job.plan.corner_near(view.eyes[0]);
            let meadow = Meadow::new(job, grass, view, corner, density);
            let (count, tiles) = seen_tiles(job, grass, view, corner, &meadow);
            if count == 0 {
                continue;
            }
            let blades = capacities.map(|capacity| self.buffer(context, capacity));
            for (buffer, (batch, mesh)) in blades.iter().zip(grass.levels) {
                let indices = allocator.mesh_index_slice(&mesh)?.range;
                let mut header = [0; HEADER_WORDS];
                header[..4].copy_from_slice(&[
                    indices.len() as u32,
                    0,
                    indices.start,
                    allocator.mesh_vertex_slice(&mesh)?.range.start,
                ]);
                job.queue.write_buffer(buffer, 0, bytemuck::cast_slice(&header));
                draws.add(view.entity, batch, job.bind_for_drawing(buffer), Copies::Indirect(buffer.clone()));
            }
            let inputs = [job.recycler.input(&meadow), job.recycler.input_words(&tiles)];
            let [surface, meadow, tiles, near, far] =
                [&job.surface.buffer, &inputs[0], &inputs[1], &blades[0], &blades[1]]
                    .map(|buffer| buffer.as_entire_binding());
            kernel.dispatch(
                context,
                &BindGroupEntries::sequential((surface, meadow, tiles, near, far)),
                uvec2(count, 1),
            );
        }
        Some(())
    }
}

impl Meadow {
    fn new(job: &Job, grass: &GrassPlan, view: &View, corner: DVec2, density: f32) -> Self {
        let local = |place: DVec3| (place - lift(corner, 0.0)).as_vec3();
        let benders = |moment: usize| {
            std::array::from_fn(|index| {
                grass.benders.get(index).map_or(Vec4::ZERO, |(places, radius)| local(places[moment]).extend(*radius))
            })
        };
        let range = grass.settings.usable_range();
        let tile_side = grass.tile_side as f32;
        Self {
            footing: job.plan.footing(corner),
            planes: view.planes,
            benders: benders(0),
            previous_benders: benders(1),
            eye: local(job.plan.now.world_from_map.inverse().transform_point3(view.eyes[0].as_dvec3())),
            bender_count: grass.benders.len() as u32,
            tile_side,
            blades_a_tile: density * tile_side * tile_side,
            dense_within: DENSE_PART * range,
            curved_within: CURVED_WITHIN * DENSE_PART * range,
            range,
            height: within(grass.settings.height, 0.0..=100.0),
            width: within(grass.settings.width, 0.0..=10.0),
        }
    }
}

/// How many there are, and their words from the nearest on. Each has a [`GpuTile`], and then its samples.
fn seen_tiles(job: &Job, grass: &GrassPlan, view: &View, corner: DVec2, meadow: &Meadow) -> (u32, Vec<u32>) {
    let world_from_local = job.plan.now.world_from_local(corner);
    let seen = grass.tiles.iter().filter_map(|tile| {
        let offset = (tile.corner - corner).as_vec2();
        // Between its samples, the ground may rise or fall by about as much as they are apart.
        let slack = meadow.tile_side / 8.0;
        let min = vec3(offset.x, tile.heights.x - slack, offset.y);
        let max = vec3(offset.x + meadow.tile_side, tile.heights.y + slack, offset.y + meadow.tile_side);
        let distance = meadow.eye.clamp(min, max).distance(meadow.eye);
        let with_blades = Aabb::from_min_max(min - 2.0 * meadow.height, max + 2.0 * meadow.height);
        view.distances_to_box(with_blades, &world_from_local).filter(|_| distance < meadow.range)?;

        let index = (tile.corner / grass.tile_side).round().as_i64vec2();
        let candidates = meadow.blades_a_tile * (meadow.dense_within / distance).min(1.0).powi(2);
        let head =
            GpuTile { offset, seed: Dice::at(0, index.x, index.y).bits() as u32, candidates: candidates.ceil() as u32 };
        Some((distance, head, tile))
    });
    let mut seen: Vec<_> = seen.collect();
    seen.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut words = Vec::new();
    for (_, head, tile) in &seen {
        words.extend(bytemuck::cast::<_, [u32; 4]>(*head));
        words.extend(tile.samples.as_flattened());
    }
    // Buffers of a few sizes can serve again in later frames.
    words.resize(seen.len().next_power_of_two() * (4 + 2 * TILE_SAMPLES), 0);
    (seen.len() as u32, words)
}
