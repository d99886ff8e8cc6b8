//! Every plugin, switched by the game's own state.

pub(crate) mod common;

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_relief::{normal_mapped::Parallax, prelude::*, tangent::Bricks, terrain::BrushEffect};
use common::{
    Flags,
    outdoors::{LAKE_VIEW, MEADOW, Outdoors, Quality, Sky},
};

const KEYS: &str = "1: materials   2: geometry   3: terrain   4: Life   5: all   Drag: orbit   Wheel: zoom";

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

impl Stage {
    /// Outdoors, the props face the sun.
    fn turn(self) -> Quat {
        Quat::from_rotation_y(if self == Self::All { -0.75 } else { 0.0 })
    }
}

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
        .add_systems(Startup, paint_pictures)
        .add_systems(
            Update,
            (
                build_stage.run_if(state_changed::<Stage>),
                level_the_stage,
                pulse,
                switch_stage.run_if(not(overlay_wants_keyboard)),
            ),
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

/// Made once, so that a change of scene holds up no frame.
#[derive(Resource)]
struct Pictures {
    sky: Sky,
    /// Colour, normals and heights.
    bricks: [Handle<Image>; 3],
}

fn paint_pictures(mut commands: Commands, mut outdoors: Outdoors, arguments: Res<Arguments>) {
    let bricks = Bricks::default();
    commands.insert_resource(Pictures {
        sky: outdoors.sky(arguments.quality.unwrap_or(outdoors.fitting_quality())),
        bricks: [bricks.color_map(), bricks.normal_map(), bricks.height_map()].map(|map| outdoors.images.add(map)),
    });
}

#[derive(SystemParam)]
struct Props<'w, 's> {
    commands: Commands<'w, 's>,
    stage: Res<'w, State<Stage>>,
    pictures: Res<'w, Pictures>,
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
        Stage::Terrain => LAKE_VIEW,
        Stage::All => (stage.turn() * vec3(0.0, 3.0, 12.5), vec3(0.0, 2.6, 0.0)),
        _ => (vec3(0.0, 0.6, 5.0), Vec3::ZERO),
    };
    let camera = props.spawn("Camera", flags.orbit_camera(eye, target));
    if matches!(stage, Stage::Terrain | Stage::All) {
        let landscape = Terrain::landscape(0).with_size(Vec2::splat(16_384.0));
        let terrain = props.spawn("Terrain", (landscape.clone(), quality.detail(), TerrainLayers::natural()));
        props.commands.entity(terrain).insert_if((landscape.with_origin(MEADOW), Uneven), || stage == Stage::All);
        props.spawn("Sun", outdoors.sun(quality, if stage == Stage::All { 300.0 } else { 9000.0 }));
        let air = props.pictures.sky.clone().air(9000.0);
        props.commands.entity(camera).insert((air, Projection::from(PerspectiveProjection { far: 1e5, ..default() })));
    } else {
        props.spawn("Sun", common::classic::sun(vec3(-0.5, 0.6, 0.6)));
    }
    let images = &mut outdoors.images;
    match stage {
        Stage::Materials => props.materials(Vec3::ZERO),
        Stage::Geometry => props.geometry(Vec3::ZERO),
        Stage::Life => props.life(images, Transform::default().looking_to(target - eye, Vec3::Y)),
        Stage::Terrain => {}
        Stage::All => {
            props.materials(vec3(-5.0, 1.4, 0.0));
            props.geometry(vec3(5.3, 1.5, 0.0));
            props.life(images, Transform::from_xyz(0.3, 1.9, -1.5));
        }
    }
}

/// Marks a terrain that must still be made level under the props.
#[derive(Component)]
struct Uneven;

fn level_the_stage(
    mut commands: Commands,
    mut terrain: Single<(Entity, &mut Transform), With<Uneven>>,
    mut editor: TerrainEditor,
) -> Result {
    if let Some(ground) = editor.query().ground(Vec2::ZERO) {
        editor.apply(terrain.0, &Brush::new(BrushEffect::Flatten, ground.position, 30.0).with_hardness(0.4))?;
        terrain.1.translation.y -= ground.position.y;
        commands.entity(terrain.0).remove::<Uneven>();
    }
    Ok(())
}

impl Props<'_, '_> {
    fn spawn(&mut self, name: &'static str, bundle: impl Bundle) -> Entity {
        self.commands.spawn(bundle).insert((Name::new(name), DespawnOnExit(*self.stage.get()))).id()
    }

    fn mesh(&mut self, name: &'static str, mesh: impl Into<Mesh>, rest: impl Bundle) {
        let (mesh, turn) = (Mesh3d(self.meshes.add(mesh)), self.stage.turn());
        let entity = self.spawn(name, (mesh, rest));
        self.commands
            .entity(entity)
            .entry::<Transform>()
            .and_modify(move |mut transform| transform.rotate_around(Vec3::ZERO, turn));
    }

    fn materials(&mut self, at: Vec3) {
        let [color, normals, heights] = self.pictures.bricks.clone();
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
            Sphere::new(0.75).mesh().ico(2).unwrap_or_else(|error| common::fail(error)),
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
