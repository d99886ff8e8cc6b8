//! Every plugin, switched by the game's own state.

pub(crate) mod common;

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_relief::{normal_mapped::Parallax, prelude::*, tangent::Bricks};
use common::{
    Flags,
    outdoors::{Outdoors, Quality},
};

const KEYS: &str = "1: materials   2: geometry   3: terrain   4: Life   5: all   Drag: orbit   Wheel: zoom";
/// A level place by a lake, in the default landscape.
const CLEARING: Vec2 = vec2(0.0, 0.0);

/// Shows every plugin
#[derive(clap::Parser, Resource, Clone)]
pub(crate) struct Arguments {
    /// The scene to start in
    #[arg(long, default_value = "materials")]
    scene: Stage,
    /// Low is the default on a software adapter
    #[arg(long)]
    quality: Option<Quality>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(States, clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Materials,
    Geometry,
    Terrain,
    Life,
    All,
}

pub(crate) const STAGES: [Stage; 5] = [Stage::Materials, Stage::Geometry, Stage::Terrain, Stage::Life, Stage::All];

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    let mut app = common::app("showcase", &mut arguments.flags, KEYS);
    install(&mut app, arguments);
    app.run()
}

pub(crate) fn install(app: &mut App, arguments: Arguments) {
    fn running_in<P: bevy_relief::PluginState>(own: Stage) -> impl Fn(&Stage) -> P {
        move |&stage| if stage == own || stage == Stage::All { P::RUNNING } else { P::OFF }
    }
    app.insert_state(arguments.scene)
        .insert_resource(arguments)
        .insert_resource(ClearColor(Color::srgb(0.05, 0.05, 0.06)))
        .follow_state(running_in::<NormalMappedState>(Stage::Materials))
        .follow_state(running_in::<SphereState>(Stage::Materials))
        .follow_state(running_in::<TerrainState>(Stage::Terrain))
        .follow_state(running_in::<LifeState>(Stage::Life))
        .add_systems(
            Update,
            (build_stage.run_if(state_changed::<Stage>), pulse, switch_stage.run_if(not(overlay_wants_keyboard))),
        );
}

fn switch_stage(keys: Res<ButtonInput<KeyCode>>, mut next: ResMut<NextState<Stage>>, stage: Res<State<Stage>>) {
    let digits = [KeyCode::Digit1, KeyCode::Digit2, KeyCode::Digit3, KeyCode::Digit4, KeyCode::Digit5];
    for (_, wanted) in
        digits.into_iter().zip(STAGES).filter(|(key, wanted)| keys.just_pressed(*key) && wanted != stage.get())
    {
        next.set(wanted);
    }
}

#[derive(SystemParam)]
struct Props<'w, 's> {
    commands: Commands<'w, 's>,
    stage: Res<'w, State<Stage>>,
    meshes: ResMut<'w, Assets<Mesh>>,
    plain: ResMut<'w, Assets<StandardMaterial>>,
    mapped: ResMut<'w, Assets<NormalMapped>>,
    spheres: ResMut<'w, Assets<SphereMaterial>>,
}

fn build_stage(mut props: Props, mut outdoors: Outdoors, arguments: Res<Arguments>, mut windows: Query<&mut Window>) {
    let (stage, flags) = (*props.stage.get(), &arguments.flags);
    windows.iter_mut().for_each(|mut window| {
        window.title = format!("bevy_relief: showcase, {}", format!("{stage:?}").to_lowercase())
    });
    let quality = arguments.quality.unwrap_or(outdoors.fitting_quality());
    let (eye, target) = match stage {
        Stage::Terrain => (vec3(0.0, 420.0, 0.0), vec3(0.0, 250.0, -1500.0)),
        Stage::All => (vec3(0.0, 3.0, 12.0), vec3(0.0, 2.2, 0.0)),
        _ => (vec3(0.0, 0.6, 5.0), Vec3::ZERO),
    };
    let camera = props.spawn("Camera", flags.orbit_camera(eye, target));
    if matches!(stage, Stage::Terrain | Stage::All) {
        let mut landscape = (Terrain::landscape(0).with_size(Vec2::splat(16_384.0)), Transform::default());
        if stage == Stage::All {
            landscape = (landscape.0.with_origin(CLEARING.as_dvec2()), Transform::from_xyz(0.0, -CLEARING_HEIGHT, 0.0));
        }
        props.spawn("Terrain", (landscape, quality.detail(), common::ground::layers(&mut outdoors.images, quality)));
        props.spawn("Sun", outdoors.sun(quality, if stage == Stage::All { 300.0 } else { 9000.0 }));
        props
            .commands
            .entity(camera)
            .insert((outdoors.air(quality, 9000.0), Projection::from(PerspectiveProjection { far: 1e5, ..default() })));
    } else {
        props.spawn("Sun", common::classic::sun(vec3(-0.5, 0.6, 0.6)));
    }
    let images = &mut outdoors.images;
    match stage {
        Stage::Materials => props.materials(images, Vec3::ZERO),
        Stage::Geometry => props.geometry(Vec3::ZERO),
        Stage::Life => props.life(images, Transform::default().looking_to(target - eye, Vec3::Y)),
        Stage::Terrain => {}
        Stage::All => {
            props.materials(images, vec3(-5.0, 1.4, 0.0));
            props.geometry(vec3(5.3, 1.5, 0.0));
            props.life(images, Transform::from_xyz(0.3, 1.9, -1.5));
        }
    }
}

const CLEARING_HEIGHT: f32 = 0.0;

impl Props<'_, '_> {
    fn spawn(&mut self, name: &'static str, bundle: impl Bundle) -> Entity {
        self.commands.spawn(bundle).insert((Name::new(name), DespawnOnExit(*self.stage.get()))).id()
    }

    fn mesh(&mut self, name: &'static str, mesh: impl Into<Mesh>, rest: impl Bundle) {
        let mesh = Mesh3d(self.meshes.add(mesh));
        self.spawn(name, (mesh, rest));
    }

    fn materials(&mut self, images: &mut Assets<Image>, at: Vec3) {
        let bricks = Bricks::default();
        let [color, normals, heights] =
            [bricks.color_map(), bricks.normal_map(), bricks.height_map()].map(|map| images.add(map));
        let material = NormalMapped::from_normal_map(normals.clone())
            .with_color_map(color.clone())
            .with_height_map(heights)
            .with_roughness(0.6);
        let wall = MeshMaterial3d(self.mapped.add(
            material.clone().with_repeat(vec2(2.5, 1.5)).with_parallax(Parallax::Occlusion).with_parallax_scale(0.02),
        ));
        self.mesh("Wall", Cuboid::new(5.0, 3.0, 0.2), (wall, Transform::from_translation(at - Vec3::Z * 1.2)));
        let cube = (
            MeshMaterial3d(self.mapped.add(material)),
            Transform::from_translation(at + vec3(-1.2, -0.3, 0.3)).with_rotation(Quat::from_euler(
                EulerRot::XYZ,
                0.4,
                0.6,
                0.0,
            )),
        );
        self.mesh("Cube", Cuboid::from_length(1.2), cube);
        let base = StandardMaterial { base_color_texture: Some(color), normal_map_texture: Some(normals), ..default() };
        let sphere = self.spheres.add(SphereMaterial {
            base,
            extension: SphereMapping::default().with_repeat(vec2(4.0, 2.0)).with_spin(0.03),
        });
        self.mesh(
            "Sphere",
            Sphere::new(0.9).mesh().uv(64, 32),
            (MeshMaterial3d(sphere), Transform::from_translation(at + vec3(1.2, -0.2, 0.3))),
        );
    }

    fn geometry(&mut self, at: Vec3) {
        let [orange, blue] = [Color::srgb(0.95, 0.55, 0.2), Color::srgb(0.25, 0.5, 0.9)]
            .map(|color| MeshMaterial3d(self.plain.add(color)));
        self.mesh(
            "Exploding sphere",
            Sphere::new(0.75).mesh().uv(20, 12),
            (orange, MeshExplode::default(), Transform::from_translation(at - Vec3::X * 1.4)),
        );
        let squashed = Transform::from_translation(at + Vec3::X * 1.4).with_scale(vec3(0.9, 0.6, 0.9));
        self.mesh(
            "Squashed sphere",
            Sphere::new(1.0).mesh().uv(20, 12),
            (blue, MeshNormals::default(), MeshWireframe::default(), squashed),
        );
    }

    fn life(&mut self, images: &mut Assets<Image>, transform: Transform) {
        let image = images.reserve_handle();
        let screen = self.plain.add(StandardMaterial {
            base_color_texture: Some(image.clone()),
            unlit: true,
            cull_mode: None,
            ..default()
        });
        let mut life = Life::new(200, 150);
        life.step(40);
        self.mesh(
            "Life board",
            Rectangle::new(4.8, 3.6),
            (life, LifeImage::new(image), MeshMaterial3d(screen), transform),
        );
    }
}

fn pulse(mut exploding: Query<&mut MeshExplode>, time: Res<Time>) {
    exploding.iter_mut().for_each(|mut explode| explode.distance = 0.25 + 0.25 * (1.5 * time.elapsed_secs()).sin());
}
