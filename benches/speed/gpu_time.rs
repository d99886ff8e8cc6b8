//! The goals for a real card, in the GPU's own time.

use bevy::{
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    prelude::*,
    render::{
        RenderApp,
        diagnostic::RenderDiagnosticsPlugin,
        render_resource::{Buffer, BufferDescriptor, BufferUsages},
        renderer::{RenderContext, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue},
    },
};
use bevy_relief::prelude::*;

use crate::{
    Row,
    common::outdoors::{LAKE_VIEW, Outdoors, Quality},
    median,
    rig::{Rig, looking},
    seconds,
    terrain::{baked_stage_with, walk},
};

const FRAMES: usize = 15;

/// Milliseconds for a million triangles. The detail changes a little each frame, so that every patch is cut again.
pub fn subdivision() -> Row {
    let (mut rig, _, terrain) = baked_stage_with(RenderDiagnosticsPlugin);
    let detail = |frame: usize| TerrainDetail::default().with_triangle_pixels([3.7, 3.701][frame % 2]);
    rig.insert(terrain, detail(1));
    rig.settle();
    let path = DiagnosticPath::from_components(["render", "terrain_subdivide", "elapsed_gpu"]);
    let pass = median((0..FRAMES).map(|frame| {
        rig.insert(terrain, detail(frame));
        walk(&mut rig, frame);
        rig.frames(1);
        rig.world().resource::<DiagnosticsStore>().get_measurement(&path).map_or(f64::NAN, |latest| latest.value)
    }));
    let triangles = rig.status(terrain).triangles;
    (pass * 1e6 / triangles as f64, format!("{pass:.3} ms for {triangles} triangles"))
}

/// Two timestamps, around all that the render graph records.
#[derive(Resource)]
struct Stamps {
    queries: wgpu::QuerySet,
    ticks: Buffer,
}

fn stamp_frames(rig: &mut Rig) {
    let device = rig.world().resource::<RenderDevice>().clone();
    let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
    let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
    let stamps = Stamps {
        queries: device.wgpu_device().create_query_set(&queries),
        ticks: device.create_buffer(&BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false }),
    };
    let start = |mut context: RenderContext, stamps: Res<Stamps>| {
        context.command_encoder().write_timestamp(&stamps.queries, 0);
    };
    let end = |mut context: RenderContext, stamps: Res<Stamps>| {
        context.command_encoder().write_timestamp(&stamps.queries, 1);
        context.command_encoder().resolve_query_set(&stamps.queries, 0..2, &stamps.ticks, 0);
    };
    let end = end.after(RenderGraphSystems::Render).before(RenderGraphSystems::Submit);
    let render = rig.app.sub_app_mut(RenderApp);
    render.insert_resource(stamps).add_systems(RenderGraph, (start.in_set(RenderGraphSystems::Begin), end));
}

fn last_frame_milliseconds(rig: &mut Rig) -> f64 {
    let ticks = rig.render_world().resource::<Stamps>().ticks.clone();
    let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&rig.read_buffers(&[(ticks, 0..16)]));
    (end - start) as f64 * f64::from(rig.world().resource::<RenderQueue>().get_timestamp_period()) / 1e6
}

/// Milliseconds for the bare landscape, as the `terrain` example's camera moves at high quality.
pub fn frame() -> Row {
    let mut rig = Rig::new();
    stamp_frames(&mut rig);
    let (sun, air) =
        rig.run(|mut outdoors: Outdoors| (outdoors.sun(Quality::High, 1000.0), outdoors.air(Quality::High, 8000.0)));
    rig.spawn(sun);
    let camera = rig.camera(uvec2(1920, 1080), looking(LAKE_VIEW.0, LAKE_VIEW.1));
    rig.insert(camera, (air, Projection::from(PerspectiveProjection { far: 1e6, ..default() })));
    rig.spawn((Terrain::landscape(0), TerrainLayers::natural(), Quality::High.detail()));
    rig.settle();
    let frames = [(); FRAMES].map(|()| {
        rig.edit::<Transform>(camera).translation += vec3(1.0, 0.0, -1.0);
        let whole = 1e3 * seconds(|| rig.frames(1));
        [last_frame_milliseconds(&mut rig), whole]
    });
    let [on_gpu, whole] = [0, 1].map(|part| median(frames.map(|times| times[part])));
    (on_gpu, format!("{on_gpu:.2} ms on the GPU, of a frame of {whole:.2} ms"))
}
