//! A compute pass of your own that reads the terrain: 10,000 particles bounce off it, and are
//! drawn from the buffer that moves them.

mod common;

use std::time::Duration;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    core_pipeline::schedule::camera_driver,
    mesh::PrimitiveTopology,
    prelude::*,
    render::{
        RenderApp, RenderStartup,
        extract_resource::{ExtractResource, ExtractResourcePlugin},
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, RenderGraph, RenderGraphSystems},
        storage::{GpuShaderBuffer, ShaderBuffer},
        texture::GpuImage,
    },
    shader::ShaderRef,
};
use bevy_relief::{
    GpuVertexSystems,
    prelude::*,
    terrain::{Band, TerrainAtlas, TerrainFocus},
};
use common::{Flags, Unfinished, outdoors::Outdoors};

const PARTICLES: u32 = 10_000;
/// A position and an age, then a velocity and padding.
const PARTICLE_BYTES: usize = 32;
/// As in the shader.
const TICK: Duration = Duration::from_micros(8333);
/// The fountain has run this long when it is first seen.
const HEAD_START_TICKS: u32 = 900;
const MOVE_SHADER: &str = "shaders/fountain_move.wgsl";
const DRAW_SHADER: &str = "shaders/fountain_draw.wgsl";

/// Shows particles that bounce off the terrain in a compute shader
#[derive(clap::Parser)]
struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

#[derive(Resource, ExtractResource, Clone, Default)]
struct Fountain {
    particles: Handle<ShaderBuffer>,
    /// Nothing until the terrain has loaded.
    atlas: Option<Handle<Image>>,
    /// How many ticks the particles should have had by now.
    ticks: u32,
}

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Droplets {
    #[storage(0, read_only)]
    particles: Handle<ShaderBuffer>,
}

impl Material for Droplets {
    fn vertex_shader() -> ShaderRef {
        DRAW_SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        DRAW_SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }

    fn enable_shadows() -> bool {
        false
    }
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    let mut app = common::app("fountain", &mut arguments.flags, "Drag: orbit   Wheel: zoom");
    app.add_plugins((MaterialPlugin::<Droplets>::default(), ExtractResourcePlugin::<Fountain>::default()))
        .init_resource::<Fountain>()
        .add_systems(Startup, setup)
        .add_systems(Update, tick.run_if(terrain_loaded));
    let move_particles =
        move_particles.in_set(RenderGraphSystems::Render).after(GpuVertexSystems).before(camera_driver);
    app.sub_app_mut(RenderApp).add_systems(RenderStartup, create_pipeline).add_systems(RenderGraph, move_particles);
    app.run()
}

fn setup(
    mut commands: Commands,
    (flags, assets, mut fountain): (Res<Flags>, Res<AssetServer>, ResMut<Fountain>),
    (mut meshes, mut materials, mut buffers): (
        ResMut<Assets<Mesh>>,
        ResMut<Assets<Droplets>>,
        ResMut<Assets<ShaderBuffer>>,
    ),
    mut outdoors: Outdoors,
) {
    let hill = |x: f64, z: f64| {
        3.0 * (-(x * x + z * z) / 70.0).exp()
            + 0.7 * (x / 2.7).sin() * (z / 3.3).sin()
            + 4.0 * (x / 31.0).sin() * (z / 23.0).sin()
    };
    let quality = outdoors.fitting_quality();
    let mut layers = TerrainLayers::natural();
    layers.layers.truncate(4);
    layers.layers[1].heights = Band::ALL;
    layers.layers[2].heights = Band::above(0.7, 0.3);
    commands.spawn((Terrain::from_fn(hill).with_cell_size(0.25).endless(800.0), quality.detail(), layers));
    commands.spawn(outdoors.sun(quality, 100.0));
    commands.spawn((flags.orbit_camera(vec3(4.0, 9.0, 24.0), vec3(0.0, 5.0, 0.0)), outdoors.air(quality, 100.0)));

    // Six corners for each particle: x and y within its square, and its number.
    let square = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let corners: Vec<_> = (0..PARTICLES).flat_map(|number| square.map(|[x, y]| [x, y, number as f32])).collect();
    let mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners);
    fountain.particles =
        buffers.add(ShaderBuffer::with_size(PARTICLES as usize * PARTICLE_BYTES, RenderAssetUsages::default()));
    let material = materials.add(Droplets { particles: fountain.particles.clone() });
    // The focus keeps the finest heights on the GPU around the fountain, wherever the camera goes.
    commands.spawn((
        Name::new("Fountain"),
        Mesh3d(meshes.add(mesh)),
        MeshMaterial3d(material),
        NoFrustumCulling,
        TerrainFocus::new(20.0),
    ));
    commands
        .spawn_batch([MOVE_SHADER, DRAW_SHADER].map(|shader| Unfinished::until_loaded(assets.load::<Shader>(shader))));
}

fn tick(mut fountain: ResMut<Fountain>, atlas: Single<&TerrainAtlas>, time: Res<Time>) {
    fountain.atlas = Some(atlas.image().clone());
    fountain.ticks = HEAD_START_TICKS + time.elapsed().div_duration_f64(TICK) as u32;
}

#[derive(Resource)]
struct Mover {
    layout: BindGroupLayoutDescriptor,
    pipeline: CachedComputePipelineId,
    ticks_done: u32,
}

fn create_pipeline(mut commands: Commands, assets: Res<AssetServer>, cache: Res<PipelineCache>) {
    let bindings = (texture_2d(TextureSampleType::Uint), storage_buffer_sized(false, None));
    let layout = BindGroupLayoutDescriptor::new(
        "fountain",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, bindings),
    );
    let pipeline = cache.queue_compute_pipeline(ComputePipelineDescriptor {
        layout: vec![layout.clone()],
        shader: assets.load(MOVE_SHADER),
        ..default()
    });
    commands.insert_resource(Mover { layout, pipeline, ticks_done: 0 });
}

fn move_particles(
    mut context: RenderContext,
    (fountain, mut mover, cache): (If<Res<Fountain>>, ResMut<Mover>, Res<PipelineCache>),
    (images, buffers): (Res<RenderAssets<GpuImage>>, Res<RenderAssets<GpuShaderBuffer>>),
) {
    let atlas = fountain.atlas.as_ref().and_then(|atlas| images.get(atlas));
    let (Some(atlas), Some(particles), Some(pipeline)) =
        (atlas, buffers.get(&fountain.particles), cache.get_compute_pipeline(mover.pipeline))
    else {
        return;
    };
    let bindings = BindGroupEntries::sequential((&atlas.texture_view, particles.buffer.as_entire_binding()));
    let bind_group =
        context.render_device().create_bind_group(None, &cache.get_bind_group_layout(&mover.layout), &bindings);
    let mut pass = context.command_encoder().begin_compute_pass(&default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &bind_group, &[]);
    for _ in (std::mem::replace(&mut mover.ticks_done, fountain.ticks)..fountain.ticks).take(HEAD_START_TICKS as usize)
    {
        pass.dispatch_workgroups(PARTICLES.div_ceil(64), 1, 1);
    }
}
