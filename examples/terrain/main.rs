//! Flies over mountains, or over a heightmap file, and sculpts them.

#[path = "../common/mod.rs"]
mod common;
mod export;
mod flight;
mod keys;
mod lookout;
mod map;

use std::path::PathBuf;

use bevy::{camera_controller::free_camera::FreeCamera, core_pipeline::prepass::DepthPrepass, prelude::*};
use bevy_relief::{
    overlay::TerrainTools,
    prelude::*,
    scatter::{Scatter, ScatterState},
    terrain::{
        Erode, ErosionError, HeightSource, LevelFile, TerrainDebugView, TerrainImagery, TerrainLevel, TerrainShadows,
    },
    water::{Sea, WaterLook},
};
use common::{
    Flags, Help, classic,
    outdoors::{LAKE_VIEW, Outdoors, Quality},
};
use map::Map;

const KEYS: &str =
    "WASD, Q, E: fly   Shift: fast   Right mouse: look   F: wireframe   L: level colours   P: freeze detail
Left mouse: use the tool   1-6: raise, lower, flatten, smooth, paint, hole   [ ]: size
Z, Y: undo, redo   F5, F9: save, load the edits   Drop a heightmap on the window to open it";
const ENDLESS_VIEW: f32 = 12_000.0;

/// Flies over a generated landscape or a heightmap
#[derive(clap::Parser, Resource, Clone)]
struct Arguments {
    /// A heightmap: .png, .webp, .hgt, .hgt.gz, .hgt.zip, .r16, .raw, .r32, .tif, .asc or .exr. Or a map to stream: a
    /// Cloud Optimized GeoTIFF, a folder of {z}/{x}/{y} tiles, or a folder of sheets
    #[arg(conflicts_with_all = ["classic", "endless"])]
    file: Option<PathBuf>,
    /// A level that the overlay has saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "classic", "endless"])]
    level: Option<PathBuf>,
    /// Print the file's size and heights, and exit
    #[arg(long, requires = "file")]
    info: bool,
    /// Start at this place on the map
    #[arg(long, value_name = "LAT,LON", requires = "file", allow_hyphen_values = true, value_parser = |text: &str| common::numbers::<f64, 2>(text, &[',']))]
    at: Option<[f64; 2]>,
    /// Drape these tiles over the map: a path with {z}, {x} and {y} in it
    #[arg(long, value_name = "PATH", requires = "file")]
    imagery: Option<PathBuf>,
    /// The finest zoom that the imagery has
    #[arg(long, value_name = "ZOOM", requires = "imagery", default_value_t = 14)]
    imagery_zoom: u8,
    /// The heights of the file's black and white
    #[arg(long, value_name = "MIN,MAX", allow_hyphen_values = true, value_parser = |text: &str| common::numbers::<f32, 2>(text, &[',']))]
    heights: Option<[f32; 2]>,
    /// The distance between the file's samples
    #[arg(long, value_name = "SIZE|X,Z", value_parser = |text: &str| text.parse().map(|side: f32| [side; 2]).or_else(|_| common::numbers(text, &[','])))]
    cell_size: Option<[f32; 2]>,
    /// The columns and rows of a headerless file that is not square
    #[arg(long, value_name = "WxH", value_parser = common::size)]
    raw_size: Option<UVec2>,
    /// The byte order of a headerless file
    #[arg(long, value_parser = ["little", "big"], default_value = "little")]
    byte_order: String,
    /// How a colour PNG holds its heights
    #[arg(long, value_parser = ["terrarium", "mapbox"])]
    encoding: Option<String>,
    /// What becomes of samples with no data
    #[arg(long, value_parser = ["fill", "holes"], default_value = "fill")]
    voids: String,
    /// Give the file's ground cells of this size, with noise for the detail that it lacks
    #[arg(long, value_name = "METRES", requires = "file")]
    resample: Option<f32>,
    /// How high that noise is; a twentieth of the file's cells unless given
    #[arg(long, value_name = "METRES", requires = "resample")]
    noise: Option<f32>,
    /// Use only these of the file's columns and rows
    #[arg(long, value_name = "X0,Z0,X1,Z1", requires = "file", value_parser = |text: &str| common::numbers::<u32, 4>(text, &[',']))]
    crop: Option<[u32; 4]>,
    /// Let rain shape the ground first
    #[arg(long, conflicts_with = "classic")]
    erode: bool,
    /// Write the heights to a 16-bit PNG, or a mesh with a normal map to a .glb, and exit
    #[arg(long, value_name = "FILE", conflicts_with_all = ["classic", "endless", "level"])]
    export: Option<PathBuf>,
    /// Export only this rectangle; the terrain's middle is at 0,0
    #[arg(long, value_name = "X0,Z0,X1,Z1", requires = "export", allow_hyphen_values = true, value_parser = |text: &str| common::numbers::<f32, 4>(text, &[',']))]
    area: Option<[f32; 4]>,
    /// How far the exported mesh may lie from the ground
    #[arg(long, value_name = "METRES", requires = "export", default_value_t = 1.0)]
    max_error: f32,
    /// Chooses the generated landscape, or the noise
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Give the landscape no edge
    #[arg(long)]
    endless: bool,
    /// Leave out the trees, rocks and grass
    #[arg(long)]
    bare: bool,
    /// The textbook scene of 10 x 10 units
    #[arg(long, conflicts_with = "endless")]
    classic: bool,
    /// The file that F5 saves edits to, and F9 loads them from
    #[arg(long, value_name = "FILE", default_value = "terrain.edits")]
    edits: PathBuf,
    /// Low is the default on a software adapter
    #[arg(long)]
    quality: Option<Quality>,
    /// A debug view on black
    #[arg(long)]
    view: Option<View>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum View {
    Levels,
    Normals,
    Wireframe,
}

/// The map on show, if any. A change rebuilds the scene.
#[derive(Resource)]
struct Opened(Option<Map>);

#[derive(Component)]
struct Scenery;

impl Arguments {
    fn landscape(&self) -> Terrain {
        let landscape = Terrain::landscape(self.seed);
        if self.endless { landscape.endless(ENDLESS_VIEW) } else { landscape.with_size(Vec2::splat(16_384.0)) }
    }

    fn erosion(&self, terrain: &Terrain) -> Erode {
        let mut erosion = Erode::default().with_seed(self.seed);
        erosion.sea_level = terrain.water_level;
        erosion
    }
}

fn main() -> AppExit {
    let mut arguments: Arguments = common::arguments();
    // The reader's warnings come before Bevy's own logging has started.
    let early_log = bevy::log::tracing_subscriber::fmt()
        .without_time()
        .with_target(false)
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .finish();
    let opened = bevy::log::tracing::subscriber::with_default(early_log, || {
        arguments.file.as_ref().map(|path| Map::open(path, &arguments))
    });
    let map = opened.map(|opened| opened.unwrap_or_else(|error| common::fail(error)));
    if let Some(map) = map.as_ref().filter(|_| arguments.info) {
        println!("{map}");
        return AppExit::Success;
    }
    if arguments.erode && arguments.endless {
        common::fail(ErosionError::Endless);
    }
    if let Some(path) = &arguments.export {
        return export::run(&arguments, map, path);
    }
    let mut app = common::app("terrain", &mut arguments.flags, KEYS);
    if let Some(path) = &arguments.level {
        let level = LevelFile::open(path, app.world().resource());
        let level = level.unwrap_or_else(|error| common::fail(format!("{}: {error}", path.display())));
        if level.lacks_source() {
            common::fail(format!(
                "{}: it was made on a closure or a streamed map, which only its own game has",
                path.display()
            ));
        }
        let level = app.world_mut().add_asset(level);
        app.world_mut().spawn(TerrainLevel(level));
    }
    app.insert_resource(arguments)
        .insert_resource(Opened(map))
        .add_plugins((flight::plugin, keys::plugin, lookout::plugin))
        .add_systems(Update, (open_dropped_file, build_scene.run_if(resource_changed::<Opened>)).chain())
        .add_systems(Update, toggle_views.run_if(not(overlay_wants_keyboard)))
        .run()
}

fn build_scene(
    mut commands: Commands,
    (arguments, opened): (Res<Arguments>, Res<Opened>),
    old: Query<Entity, With<Scenery>>,
    level: Option<Single<(Entity, &Terrain), (With<TerrainLevel>, Without<Scenery>)>>,
    (mut heightmaps, mut tools): (ResMut<Assets<Heightmap>>, ResMut<TerrainTools>),
    mut outdoors: Outdoors,
) {
    old.iter().for_each(|entity| commands.entity(entity).despawn());
    let (flags, quality) = (&arguments.flags, arguments.quality.unwrap_or(outdoors.fitting_quality()));
    let terrain = level.as_ref().map_or_else(|| commands.spawn_empty().id(), |level| level.0);
    commands.entity(terrain).insert((Scenery, Name::new("Terrain")));
    let camera = commands.spawn((Scenery, Camera3d::default())).id();
    let guided = flags.camera.is_none() && flags.look_at.is_none();

    let reach = if arguments.classic && opened.0.is_none() {
        commands.entity(terrain).insert(classic::terrain(arguments.seed, flags.size.y));
        commands.spawn((Scenery, classic::sun(vec3(0.5, 0.8, 0.3))));
        let view = (flags.view_from(vec3(0.0, 6.0, 8.0), Vec3::ZERO), classic::terrain_projection());
        commands
            .entity(camera)
            .insert(view)
            .insert_if(flight::Autopilot::Circle, || guided)
            .insert_if(classic::terrain_air(), || arguments.view.is_none());
        100.0
    } else {
        let source = match (&opened.0, &level) {
            (Some(map), _) => map.terrain(&arguments, &mut heightmaps),
            (None, Some(level)) => level.1.clone(),
            (None, None) => arguments.landscape(),
        };
        let reach = map::reach(&source, &heightmaps);
        if matches!(source.source, HeightSource::Landscape { .. }) {
            commands.entity(camera).insert_if(flight::Autopilot::Glide, || guided && level.is_none());
        } else {
            commands.entity(camera).insert(lookout::Seeking::default());
        }
        if let Some(path) = arguments.imagery.as_ref().and_then(|path| std::path::absolute(path).ok()) {
            commands.entity(terrain).insert(TerrainImagery::new(path.to_string_lossy(), arguments.imagery_zoom));
        }
        // The debug views show the terrain alone, with its own flat water.
        let sea_level = source.water_level.filter(|_| arguments.view.is_none() && level.is_none());
        commands.entity(terrain).insert_if(arguments.erosion(&source), || arguments.erode);
        let (layers, scatter) =
            opened.0.as_ref().map_or((TerrainLayers::natural(), Scatter::temperate()), |_| map::cover());
        if level.is_none() {
            commands.entity(terrain).insert((
                source.clone(),
                quality.detail(),
                layers.clone(),
                TerrainShadows::default(),
            ));
        }
        if arguments.bare || arguments.view.is_some() {
            // A level may bring its own.
            commands.set_state(ScatterState::Off);
        } else if level.is_none() {
            commands.entity(terrain).insert(scatter);
        }
        if let Some(sea_level) = sea_level {
            let sea =
                (Name::new("Sea"), Sea::default(), WaterLook::default(), Transform::from_xyz(0.0, sea_level, 0.0));
            commands.entity(terrain).insert((source.without_water(), layers.with_shore(sea_level))).with_child(sea);
        }
        let projection = PerspectiveProjection { far: 100.0 * reach, near: (reach / 1e4).min(0.1), ..default() };
        commands.entity(camera).insert((flags.view_from(LAKE_VIEW.0, LAKE_VIEW.1), Projection::from(projection)));
        if arguments.view.is_none() {
            // Bevy's own shadows are the sharper nearby. The terrain casts the far ones.
            commands.spawn((Scenery, outdoors.sun(quality, reach / 8.0)));
            // With a prepass, hidden ground and trees are not shaded.
            commands.entity(camera).insert((outdoors.air(quality, reach), DepthPrepass));
        } else {
            // With no normal maps, the view shows the heights' own normals.
            commands.entity(terrain).insert(TerrainLayers::new([TerrainLayer::default()]));
        }
        reach
    };
    commands.entity(camera).insert(FreeCamera { walk_speed: reach / 100.0, run_speed: reach / 15.0, ..default() });
    tools.radius = reach / 200.0;

    if let Some(view) = arguments.view {
        commands.entity(camera).insert(common::plain_output());
        let colors = if view == View::Normals { TerrainDebugView::Normals } else { TerrainDebugView::Levels };
        commands.entity(terrain).insert(colors).insert_if(MeshWireframe::default(), || view == View::Wireframe);
    }
}

fn open_dropped_file(
    mut drops: MessageReader<FileDragAndDrop>,
    arguments: Res<Arguments>,
    mut opened: ResMut<Opened>,
    mut help: ResMut<Help>,
) {
    for drop in drops.read() {
        if let FileDragAndDrop::DroppedFile { path_buf, .. } = drop {
            match Map::open(path_buf, &arguments) {
                Ok(map) => (opened.0, help.news) = (Some(map), format!("Opened {}", path_buf.display())),
                Err(error) => help.news = error,
            }
        }
    }
}

fn toggle_views(
    mut commands: Commands,
    keys: Res<ButtonInput<KeyCode>>,
    terrain: Single<(Entity, &mut TerrainDebugView, Has<MeshWireframe>)>,
    (state, mut next): (Res<State<TerrainState>>, ResMut<NextState<TerrainState>>),
) {
    let (entity, mut view, wireframe) = terrain.into_inner();
    if keys.just_pressed(KeyCode::KeyF) {
        commands.entity(entity).remove::<MeshWireframe>().insert_if(MeshWireframe::default(), || !wireframe);
    }
    if keys.just_pressed(KeyCode::KeyL) {
        *view = if *view == TerrainDebugView::Levels { TerrainDebugView::Off } else { TerrainDebugView::Levels };
    }
    if keys.just_pressed(KeyCode::KeyP) {
        next.set(if *state.get() == TerrainState::Running { TerrainState::Paused } else { TerrainState::Running });
    }
}
