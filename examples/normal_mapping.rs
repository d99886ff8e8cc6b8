//! A brick wall under a light that follows the mouse, with the three sources of normals side by side.

mod common;

use std::path::{Path, PathBuf};

use bevy::{
    asset::{AssetPath, RenderAssetUsages},
    camera::primitives::Aabb,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    prelude::*,
};
use bevy_panorbit_camera::PanOrbitCamera;
use bevy_relief::{
    normal_mapped::{ConvertToNormalMapped, Lighting, MapProjection, NormalMappedDebugView, NormalSource, Parallax},
    prelude::*,
    tangent::{Bricks, Green},
};
use common::{Flags, Help, Unfinished};

const KEYS: &str = "From the left: normal map, central differences, screen derivatives   Drag: orbit
N: mapping   Up, Down: strength   G: green   D: detail   T: projection   P: parallax
B: lighting   A: specular anti-aliasing   V: debug view";

/// Shows normal mapping on a wall and a cube, or on a model
#[derive(clap::Parser, Resource, Clone)]
struct Arguments {
    /// A .glb or .gltf model; or images for the wall, told apart by their names or else their colours
    files: Vec<PathBuf>,
    /// The convention of the normal map
    #[arg(long, value_parser = ["opengl", "directx"])]
    green: Option<String>,
    /// How the height map shifts the others
    #[arg(long, value_parser = ["off", "simple", "occlusion", "shadowed"], default_value = "off")]
    parallax: String,
    /// A debug view on black
    #[arg(long, value_parser = ["normals", "tangents", "bitangents", "uvs"])]
    view: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Component)]
struct Model(Handle<WorldAsset>);

#[derive(Resource)]
struct Wall(NormalMapped);

impl Arguments {
    fn model(&self) -> Option<&PathBuf> {
        self.files.iter().find(|file| {
            file.extension()
                .is_some_and(|extension| ["glb", "gltf"].iter().any(|model| extension.eq_ignore_ascii_case(model)))
        })
    }
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    let files = if arguments.model().is_some() { &[][..] } else { &arguments.files };
    let images: Vec<_> =
        files.iter().map(|path| (path.clone(), open_image(path).unwrap_or_else(|error| common::fail(error)))).collect();
    let mut app = common::app("normal_mapping", &mut arguments.flags, KEYS);
    let wall = wall_material(images, &mut app.world_mut().resource_mut::<Assets<Image>>());
    app.insert_resource(arguments)
        .insert_resource(Wall(wall))
        .insert_resource(ClearColor(Color::srgb(0.05, 0.05, 0.06)))
        .add_systems(Startup, setup)
        .add_systems(
            Update,
            (
                apply_flags,
                await_model,
                follow_mouse.run_if(not(overlay_wants_pointer)),
                press_keys.run_if(not(overlay_wants_keyboard)),
            ),
        )
        .run()
}

fn open_image(path: &Path) -> Result<Image, String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let (formats, usage) = (CompressedImageFormats::NONE, RenderAssetUsages::MAIN_WORLD);
    common::open(path, |bytes| {
        Image::from_buffer(bytes, ImageType::Extension(&extension), formats, true, ImageSampler::Default, usage)
    })
}

fn wall_material(files: Vec<(PathBuf, Image)>, images: &mut Assets<Image>) -> NormalMapped {
    let mut wall = NormalMapped::default().with_roughness(0.6);
    if files.is_empty() {
        let bricks = Bricks::default();
        return wall
            .with_color_map(images.add(bricks.color_map()))
            .with_normal_map(images.add(bricks.normal_map()))
            .with_height_map(images.add(bricks.height_map()));
    }
    for (path, image) in files {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let samples = (0..64)
            .filter_map(|index| image.get_color_at(index % 8 * image.width() / 8, index / 8 * image.height() / 8).ok());
        let average = samples.map(|color| color.to_srgba().to_vec3()).sum::<Vec3>() / 64.0;
        if named(&["normaldx", "_dx", "directx"]) {
            wall.green = Green::DirectX;
        }
        let map = match () {
            () if named(&["color", "colour", "albedo", "diff"]) => &mut wall.color_map,
            () if named(&["rough"]) => &mut wall.metallic_roughness_map,
            () if named(&["occlusion", "_ao"]) => &mut wall.occlusion_map,
            () if named(&["height", "disp", "bump"]) => &mut wall.height_map,
            () if named(&["normal", "nrm", "_nor"]) || average.z > 0.8 && average.z > average.x + 0.2 => {
                &mut wall.normal_map
            }
            () if average.max_element() - average.min_element() < 0.005 => &mut wall.height_map,
            () => &mut wall.color_map,
        };
        *map = Some(images.add(image));
    }
    wall
}

fn setup(
    mut commands: Commands,
    (arguments, wall, assets): (Res<Arguments>, Res<Wall>, Res<AssetServer>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<NormalMapped>>),
) {
    let camera = (arguments.flags.orbit_camera(vec3(0.0, 0.0, 4.6), Vec3::ZERO), common::classic::ambient(0.08));
    commands.spawn(camera).insert_if(common::plain_output(), || arguments.view.is_some());
    commands.spawn((
        PointLight { intensity: 150_000.0, shadow_maps_enabled: true, ..default() },
        Transform::from_xyz(-0.6, 0.8, 1.5),
    ));

    if let Some(path) = arguments.model() {
        let whole = path.canonicalize().unwrap_or_else(|error| common::fail(format!("{}: {error}", path.display())));
        let scene = assets.load(GltfAssetLabel::Scene(0).from_asset(AssetPath::from_path_buf(whole)));
        commands.spawn((
            Name::new("Model"),
            WorldAssetRoot(scene.clone()),
            Model(scene),
            ConvertToNormalMapped::default(),
            Unfinished::default(),
        ));
        return;
    }
    let panel = meshes.add(Rectangle::new(2.0, 3.0));
    for (x, source) in [
        (-2.04, NormalSource::NormalMap),
        (0.0, NormalSource::CentralDifferences),
        (2.04, NormalSource::ScreenDerivatives),
    ] {
        let material = materials.add(wall.0.clone().with_source(source).with_repeat(vec2(1.0, 1.5)));
        commands.spawn((
            Name::new(format!("{source:?}")),
            Mesh3d(panel.clone()),
            MeshMaterial3d(material),
            Transform::from_xyz(x, 0.0, 0.0),
        ));
    }
    let tilted = Transform::from_xyz(1.5, -0.55, 0.9)
        .with_rotation(Quat::from_euler(EulerRot::XYZ, 0.4, 0.5, 0.0))
        .with_scale(Vec3::splat(0.8));
    commands.spawn((
        Name::new("Cube"),
        Mesh3d(meshes.add(Cuboid::default())),
        MeshMaterial3d(materials.add(wall.0.clone())),
        tilted,
    ));
}

/// A model's materials appear only once it has loaded.
fn apply_flags(
    mut events: MessageReader<AssetEvent<NormalMapped>>,
    mut materials: ResMut<Assets<NormalMapped>>,
    arguments: Res<Arguments>,
) {
    for event in events.read() {
        let AssetEvent::Added { id } = event else { continue };
        let Some(mut material) = materials.get_mut(*id) else { continue };
        if let Some(green) = &arguments.green {
            material.green = if green == "directx" { Green::DirectX } else { Green::OpenGl };
        }
        material.parallax = match &*arguments.parallax {
            "simple" => Parallax::Simple,
            "occlusion" => Parallax::Occlusion,
            "shadowed" => Parallax::ShadowedOcclusion,
            _ => Parallax::Off,
        };
        material.debug_view = match arguments.view.as_deref() {
            Some("normals") => NormalMappedDebugView::Normals,
            Some("tangents") => NormalMappedDebugView::Tangents,
            Some("bitangents") => NormalMappedDebugView::Bitangents,
            Some(_) => NormalMappedDebugView::Uvs,
            None => NormalMappedDebugView::Off,
        };
    }
}

/// Frames the model, unless the flags have placed the camera.
fn await_model(
    mut commands: Commands,
    model: Single<(Entity, &Model), With<Unfinished>>,
    parts: Query<(&Aabb, &GlobalTransform)>,
    camera: Single<Entity, With<PanOrbitCamera>>,
    mut light: Single<(&mut PointLight, &mut Transform)>,
    (assets, flags): (Res<AssetServer>, Res<Flags>),
) {
    if assets.load_state(&model.1.0).is_failed() {
        // The asset server has printed the cause.
        std::process::exit(1);
    }
    let corners = parts.iter().flat_map(|(bounds, transform)| {
        [bounds.min(), bounds.max()].map(|corner| transform.transform_point(corner.into()))
    });
    if assets.is_loaded_with_dependencies(&model.1.0) {
        let bounds = Aabb::enclosing(corners);
        let Some((center, radius)) =
            bounds.map(|bounds| (Vec3::from(bounds.center), bounds.half_extents.length().max(1e-3)))
        else {
            return;
        };
        let target = if flags.camera.is_some() { Vec3::ZERO } else { center };
        commands.entity(*camera).insert(flags.orbit_camera(center + Vec3::Z * 2.3 * radius, target));
        (light.0.intensity, light.0.range) = (100_000.0 * radius * radius, 20.0 * radius);
        light.1.translation = center + radius * vec3(-0.5, 0.6, 1.3);
        commands.entity(model.0).remove::<Unfinished>();
    }
}

fn follow_mouse(
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform, &PanOrbitCamera)>,
    mut light: Single<&mut Transform, With<PointLight>>,
) {
    let (camera, eye, orbit) = *camera;
    if let Some(ray) = window.cursor_position().and_then(|cursor| camera.viewport_to_world(eye, cursor).ok()) {
        light.translation = ray.get_point(0.68 * orbit.target_radius / ray.direction.dot(*eye.forward()));
    }
}

fn next<T: Copy + PartialEq + std::fmt::Debug>(value: &mut T, all: &[T]) -> String {
    *value = all[all.iter().position(|other| other == value).map_or(0, |place| (place + 1) % all.len())];
    format!("{value:?}")
}

fn press_keys(
    keys: Res<ButtonInput<KeyCode>>,
    mut materials: ResMut<Assets<NormalMapped>>,
    (state, mut next_state, mut help): (
        Res<State<NormalMappedState>>,
        ResMut<NextState<NormalMappedState>>,
        ResMut<Help>,
    ),
) {
    use NormalMappedDebugView as View;
    if keys.just_pressed(KeyCode::KeyN) {
        let was_off = *state.get() == NormalMappedState::Off;
        next_state.set(if was_off { NormalMappedState::Running } else { NormalMappedState::Off });
        help.news = format!("Mapping: {was_off}");
    }
    for key in keys.get_just_pressed() {
        for (_, material) in materials.iter_mut() {
            help.news = match key {
                KeyCode::ArrowUp | KeyCode::ArrowDown => {
                    material.strength =
                        (material.strength + if *key == KeyCode::ArrowUp { 0.25 } else { -0.25 }).max(0.0);
                    format!("Strength: {}", material.strength)
                }
                KeyCode::KeyD => {
                    material.detail_map = material.detail_map.take().xor(material.normal_map.clone());
                    format!("Detail map: {}", material.detail_map.is_some())
                }
                KeyCode::KeyG => format!("Green: {}", next(&mut material.green, &[Green::OpenGl, Green::DirectX])),
                KeyCode::KeyT => format!(
                    "Projection: {}",
                    next(
                        &mut material.projection,
                        &[MapProjection::Uv, MapProjection::WorldTriplanar, MapProjection::ObjectTriplanar]
                    )
                ),
                KeyCode::KeyP => format!(
                    "Parallax: {}",
                    next(
                        &mut material.parallax,
                        &[Parallax::Off, Parallax::Simple, Parallax::Occlusion, Parallax::ShadowedOcclusion]
                    )
                ),
                KeyCode::KeyB => format!(
                    "Lighting: {}",
                    next(&mut material.lighting, &[Lighting::Pbr, Lighting::BlinnPhong, Lighting::Unlit])
                ),
                KeyCode::KeyA => {
                    format!("Specular anti-aliasing: {}", next(&mut material.specular_antialiasing, &[false, true]))
                }
                KeyCode::KeyV => format!(
                    "View: {}",
                    next(
                        &mut material.debug_view,
                        &[View::Off, View::Normals, View::Tangents, View::Bitangents, View::Uvs]
                    )
                ),
                _ => break,
            };
        }
    }
}
