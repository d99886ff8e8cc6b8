//! A material of your own that imports `bevy_relief::tangent`: a flag waved in the vertex shader,
//! beside a cube and a sphere that are lit per pixel or per vertex.

mod common;

use bevy::{
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};
use bevy_relief::prelude::*;
use common::{Flags, Help, Unfinished};

/// Shows a user's shader that imports the tangent-space library
#[derive(clap::Parser, Resource, Clone)]
struct Arguments {
    /// Light the cube and the sphere per vertex
    #[arg(long)]
    per_vertex: bool,
    /// A debug view on black
    #[arg(long, value_parser = ["normals"])]
    view: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

const SHADER: &str = "shaders/flag.wgsl";

/// The fields are described in the shader.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Classic {
    #[uniform(0)]
    color: LinearRgba,
    #[uniform(0)]
    wave: f32,
    #[uniform(0)]
    per_vertex: u32,
    #[uniform(0)]
    show_normals: u32,
}

impl Material for Classic {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn enable_prepass() -> bool {
        false
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        descriptor.primitive.cull_mode = None;
        Ok(())
    }
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    common::app("custom_shader", &mut arguments.flags, "Space: lighting per pixel or per vertex   Drag: orbit")
        .insert_resource(arguments)
        .insert_resource(ClearColor(Color::srgb(0.1, 0.12, 0.16)))
        .add_plugins(MaterialPlugin::<Classic>::default())
        .add_systems(Startup, setup)
        .add_systems(Update, switch_lighting.run_if(not(overlay_wants_keyboard)))
        .run()
}

fn setup(
    mut commands: Commands,
    arguments: Res<Arguments>,
    assets: Res<AssetServer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<Classic>>,
) {
    commands.spawn(Unfinished::until_loaded(assets.load::<Shader>(SHADER)));
    commands
        .spawn(arguments.flags.orbit_camera(vec3(0.6, 1.0, 5.2), Vec3::ZERO))
        .insert_if(common::plain_output(), || arguments.view.is_some());
    let mut spawn = |name: &'static str, mesh: Mesh, color: Srgba, wave: f32, transform: Transform| {
        let material = Classic {
            color: color.into(),
            wave,
            per_vertex: arguments.per_vertex.into(),
            show_normals: arguments.view.is_some().into(),
        };
        commands.spawn((Name::new(name), Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(material)), transform));
    };
    let cloth = Plane3d::new(Vec3::Z, vec2(1.6, 1.0)).mesh().subdivisions_x(31).subdivisions_z(19).build();
    spawn("Flag", cloth, Srgba::rgb(0.05, 0.55, 0.55), 0.22, Transform::from_xyz(-1.2, 0.45, 0.0));
    spawn("Pole", Cylinder::new(0.04, 3.2).into(), Srgba::gray(0.7), 0.0, Transform::from_xyz(-2.82, -0.1, 0.0));
    spawn(
        "Cube",
        Cuboid::default().into(),
        Srgba::rgb(0.2, 0.5, 0.9),
        0.0,
        Transform::from_xyz(2.0, -0.8, 0.0).with_rotation(Quat::from_rotation_y(0.6)),
    );
    spawn(
        "Sphere",
        Sphere::new(0.7).mesh().uv(16, 10),
        Srgba::rgb(0.95, 0.7, 0.2),
        0.0,
        Transform::from_xyz(1.9, 0.8, 0.0),
    );
}

fn switch_lighting(keys: Res<ButtonInput<KeyCode>>, mut materials: ResMut<Assets<Classic>>, mut help: ResMut<Help>) {
    if keys.just_pressed(KeyCode::Space) {
        for (_, material) in materials.iter_mut() {
            material.per_vertex ^= 1;
            help.news = if material.per_vertex == 1 { "Per vertex" } else { "Per pixel" }.into();
        }
    }
}
