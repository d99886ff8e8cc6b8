//! The detailed, the simple and the baked rock, side by side under a light that circles.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    tangent::{BakeTask, MeshBake},
};

use crate::{
    common::{self, Flags, Help, Unfinished, classic},
    rock::Rock,
};

const DETAILED_CELLS: u32 = 200;
const SIMPLE_CELLS: u32 = 7;
const SPACING: f32 = 2.15;

#[derive(Resource)]
struct Settings(MeshBake);

pub fn run(settings: MeshBake, mut flags: Flags) -> AppExit {
    common::app("bake", &mut flags, "Drag: orbit")
        .insert_resource(Settings(settings))
        .insert_resource(ClearColor(Color::srgb(0.05, 0.05, 0.06)))
        .add_systems(Startup, setup)
        .add_systems(Update, (finish_bake, circle_light))
        .run()
}

fn stone() -> NormalMapped {
    NormalMapped::default().with_color(Color::srgb(0.72, 0.66, 0.58)).with_roughness(0.65)
}

fn setup(
    mut commands: Commands,
    (flags, settings): (Res<Flags>, Res<Settings>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<NormalMapped>>),
) {
    let rock = Rock::new(3);
    let (detailed, simple) = (rock.mesh(DETAILED_CELLS, true), rock.mesh(SIMPLE_CELLS, false));
    let bake = settings.0.spawn([&detailed], [&simple]);

    let stone = MeshMaterial3d(materials.add(stone()));
    let (detailed, simple) = (Mesh3d(meshes.add(detailed)), Mesh3d(meshes.add(simple)));
    commands.spawn((Name::new("Detailed"), detailed, stone.clone(), Transform::from_xyz(-SPACING, 0.0, 0.0)));
    commands.spawn((Name::new("Simple"), simple.clone(), stone.clone()));
    commands.spawn((
        Name::new("Baked"),
        simple,
        stone,
        Transform::from_xyz(SPACING, 0.0, 0.0),
        bake,
        Unfinished::default(),
    ));

    commands.spawn(classic::sun(Vec3::Z));
    // From afar, so that all three are seen from about one side.
    let lens = Projection::from(PerspectiveProjection { fov: 0.13, ..default() });
    let camera = flags.orbit_camera(vec3(0.0, 0.0, 28.0), Vec3::ZERO);
    commands.spawn((camera, lens, classic::ambient(0.06), IsDefaultUiCamera));

    let label = |cells: u32, more: &str| {
        let text = Text(format!("{} triangles{more}", 12 * cells * cells));
        (text, TextLayout::justify(Justify::Center), Node { width: percent(100.0 / 3.0), ..default() })
    };
    commands.spawn((
        Name::new("Labels"),
        Node { width: percent(100), top: percent(8), ..default() },
        children![label(DETAILED_CELLS, ""), label(SIMPLE_CELLS, ""), label(SIMPLE_CELLS, ", baked")],
    ));
}

fn finish_bake(
    mut commands: Commands,
    bake: Single<(Entity, &mut BakeTask)>,
    (mut meshes, mut images, mut materials): (
        ResMut<Assets<Mesh>>,
        ResMut<Assets<Image>>,
        ResMut<Assets<NormalMapped>>,
    ),
    (settings, mut help): (Res<Settings>, ResMut<Help>),
) {
    let (rock, mut task) = bake.into_inner();
    help.news = format!("Baking: {:.0}%", 100.0 * task.fraction());
    let Some(result) = task.take_result() else { return };
    let mut baked = result.unwrap_or_else(|error| common::fail(error));
    help.news = baked.report.to_string();
    let material = stone().with_normal_map(images.add(baked.normal_map)).with_green(settings.0.green);
    let looks = (Mesh3d(meshes.add(baked.meshes.remove(0))), MeshMaterial3d(materials.add(material)));
    commands.entity(rock).insert(looks).remove::<(BakeTask, Unfinished)>();
}

fn circle_light(time: Res<Time>, mut light: Single<&mut Transform, With<DirectionalLight>>) {
    let around = Vec2::from_angle(2.3 + 0.7 * time.elapsed_secs());
    light.look_to(-around.extend(0.75), Vec3::Y);
}
