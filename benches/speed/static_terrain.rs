//! The terrain against the same map as full-resolution meshes.

use std::sync::LazyLock;

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    render::renderer::RenderDevice,
};
use bevy_relief::prelude::*;

use crate::{
    HD, Row, mean_frame_times,
    rig::{
        Rig, outside_data, pixels,
        skyline::{SkylineErrors, seeded_poses, true_skyline},
    },
    terrain::{BAKED, move_camera, stage},
};

/// Cells along a side of a static mesh.
const CHUNK: u32 = 128;
/// In metres a frame: the camera moves on from each pose, so that the compute node has work.
const PACE: f32 = 1.4;
const FRAMES_AT_EACH_POSE: usize = 8;
const MIB: f64 = (1 << 20) as f64;

fn chunk(map: &Heightmap, corner: UVec2) -> Mesh {
    let last = (map.size() - 1).as_ivec2();
    let cells = (map.size() - 1 - corner).min(UVec2::splat(CHUNK));
    let samples = || pixels(cells + 1).map(|at| (corner + at).as_ivec2());
    let height = |at: IVec2| map.height(at.clamp(IVec2::ZERO, last).as_uvec2()).unwrap();
    let position = |at: IVec2| {
        let ground = (at.as_vec2() - last.as_vec2() / 2.0) * map.cell_size();
        vec3(ground.x, height(at), ground.y)
    };
    let normal = |at: IVec2| {
        let fall = Vec2::from(IVec2::AXES.map(|axis| height(at - axis) - height(at + axis))) / map.cell_size();
        vec3(fall.x, 2.0, fall.y).normalize()
    };
    let uv = |at: IVec2| at.as_vec2() / last.as_vec2();
    let row = cells.x + 1;
    let cell = |at: UVec2| [0, row, 1, 1, row, row + 1].map(|step| (at.y * row + at.x + step) as u16);
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, samples().map(position).collect::<Vec<_>>())
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, samples().map(normal).collect::<Vec<_>>())
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, samples().map(uv).collect::<Vec<_>>())
        .with_inserted_indices(Indices::U16(pixels(cells).flat_map(cell).collect()))
}

/// A stage whose ground wears one white material.
struct Contender {
    rig: Rig,
    camera: Entity,
    material: Handle<StandardMaterial>,
    empty_bytes: Option<u64>,
    skylines: SkylineErrors,
}

impl Contender {
    fn new() -> Self {
        let (mut rig, camera) = stage();
        let material = rig.add::<StandardMaterial>(Color::WHITE);
        rig.settle();
        let empty_bytes = allocated_bytes(&mut rig);
        Self { rig, camera, material, empty_bytes, skylines: default() }
    }

    fn show(&mut self, pose: Transform, unlit: bool) {
        self.rig.asset(&self.material).unlit = unlit;
        move_camera(&mut self.rig, pose);
        self.rig.settle();
    }

    /// What wgpu has allocated since the stage was empty.
    fn allocated_mib(&mut self) -> f64 {
        let bytes = allocated_bytes(&mut self.rig).zip(self.empty_bytes);
        bytes.map_or(f64::NAN, |(now, empty)| (now - empty) as f64 / MIB)
    }
}

fn allocated_bytes(rig: &mut Rig) -> Option<u64> {
    let report = rig.world().resource::<RenderDevice>().wgpu_device().generate_allocator_report()?;
    Some(report.total_allocated_bytes)
}

/// The rows for speed and for memory, which come from one run.
fn compare(map: &Heightmap) -> [Row; 2] {
    let mut chunks = Contender::new();
    let mut static_mib = 0.0;
    for mesh in pixels((map.size() - 2) / CHUNK + 1).map(|at| chunk(map, at * CHUNK)) {
        static_mib += (mesh.get_vertex_buffer_size() + mesh.get_index_buffer_bytes().unwrap().len()) as f64 / MIB;
        let mesh = Mesh3d(chunks.rig.add(mesh));
        chunks.rig.spawn((mesh, MeshMaterial3d(chunks.material.clone())));
    }
    let mut ours = Contender::new();
    let source = Terrain::from_heightmap(ours.rig.add(map.clone()));
    let terrain = ours.rig.spawn((source, MeshMaterial3d(ours.material.clone())));

    let poses = seeded_poses(map);
    let mut most_triangles = 0;
    let mut most_mib = 0.0_f64;
    // The mean frames of ours and of the chunks: unlit, then lit.
    let mut times = [Vec2::ZERO; 2];
    let mut unlit_at_rest = Vec2::ZERO;
    for pose in poses {
        for (unlit, time) in [true, false].into_iter().zip(&mut times) {
            for contender in [&mut ours, &mut chunks] {
                contender.show(pose, unlit);
                if unlit {
                    contender.skylines.add(&contender.rig.glimpse(contender.camera), &true_skyline(map, &pose, HD));
                }
            }
            most_triangles = most_triangles.max(ours.rig.status(terrain).triangles);
            let share_of_mean = |means: [f64; 2]| Vec2::from(means.map(|mean| mean as f32)) / poses.len() as f32;
            if unlit {
                unlit_at_rest += share_of_mean(mean_frame_times([&mut ours.rig, &mut chunks.rig], 2, |_, _| {}));
            }
            let walk = |rig: &mut Rig, frame: usize| {
                move_camera(rig, pose.with_translation(pose.translation + pose.forward() * PACE * frame as f32));
            };
            *time += share_of_mean(mean_frame_times([&mut ours.rig, &mut chunks.rig], FRAMES_AT_EACH_POSE, walk));
            most_mib = most_mib.max(ours.rig.status(terrain).memory_bytes as f64 / MIB);
        }
    }
    assert!(chunks.skylines.worst() <= 1, "the static meshes must have the true skyline: {}", chunks.skylines);

    let [unlit, lit] = times;
    let speed = format!(
        "unlit {:.0} ms against {:.0} ms a frame, and a ratio of {:.1} at rest; \
         lit {:.0} ms against {:.0} ms, a ratio of {:.1}; {}; at most {most_triangles} triangles",
        unlit.x,
        unlit.y,
        unlit_at_rest.y / unlit_at_rest.x,
        lit.x,
        lit.y,
        lit.y / lit.x,
        ours.skylines,
    );
    let memory = format!(
        "at most {most_mib:.0} MiB against {static_mib:.0} MiB; wgpu has allocated {:.0} MiB against {:.0} MiB",
        ours.allocated_mib(),
        chunks.allocated_mib(),
    );
    [(f64::from(unlit.y / unlit.x), speed), (most_mib / static_mib, memory)]
}

static ON_LANDSCAPE: LazyLock<[Row; 2]> = LazyLock::new(|| compare(&BAKED));

pub fn speed() -> Row {
    ON_LANDSCAPE[0].clone()
}

pub fn memory() -> Row {
    ON_LANDSCAPE[1].clone()
}

pub fn speed_on_a_real_map() -> Row {
    if std::env::var_os("RELIEF_TEST_DATA").is_none() {
        return (f64::NAN, "it needs N44W072.hgt in the folder that RELIEF_TEST_DATA names".into());
    }
    let [(ratio, speed), (_, memory)] = compare(&Heightmap::open(outside_data("N44W072.hgt"), &default()).unwrap());
    (ratio, format!("{speed}; {memory}"))
}
