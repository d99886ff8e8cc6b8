//! The terrain.

use std::{hint::black_box, sync::LazyLock, time::Instant};

use bevy::{app::Plugins, ecs::schedule::SingleThreadedExecutor, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainSystems},
};

use crate::{
    HD, Row,
    common::classic,
    frame_times, mean_frame_times, median,
    rig::{FRAME, Rig, looking, pixels, skyline::baked_landscape},
    seconds, seconds_and_mebibytes, tenfold,
};

const SIDE: u32 = 4097;

pub static BAKED: LazyLock<Heightmap> = LazyLock::new(baked_landscape);

fn height(at: IVec2) -> f32 {
    BAKED.height(at.clamp(IVec2::ZERO, IVec2::splat(SIDE as i32 - 1)).as_uvec2()).unwrap()
}

/// A walk from the south-west corner, ten metres up, looking level across the map.
fn pose(frame: usize) -> Transform {
    let spot = ivec2(200, 3900) + ivec2(1, -1) * frame as i32;
    let eye = vec3(spot.x as f32 - 2048.0, height(spot) + 10.0, spot.y as f32 - 2048.0);
    looking(eye, eye + vec3(1.0, 0.0, -1.0))
}

pub fn move_camera(rig: &mut Rig, pose: Transform) {
    rig.run(move |mut camera: Single<&mut Transform, With<Camera>>| **camera = pose);
}

pub fn walk(rig: &mut Rig, frame: usize) {
    move_camera(rig, pose(frame));
}

pub fn stage() -> (Rig, Entity) {
    stage_with(())
}

fn stage_with<M>(plugins: impl Plugins<M>) -> (Rig, Entity) {
    let mut rig = Rig::with((TerrainPlugin::default(), plugins));
    rig.spawn(classic::sun(vec3(-0.6, 0.6, 0.3)));
    let camera = rig.camera(HD, pose(0));
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e6, ..default() }));
    (rig, camera)
}

/// A stage, its camera, and the baked map as a terrain.
pub fn baked_stage_with<M>(plugins: impl Plugins<M>) -> (Rig, Entity, Entity) {
    let (mut rig, camera) = stage_with(plugins);
    let parts =
        (Terrain::from_heightmap(rig.add(BAKED.clone())), MeshMaterial3d(rig.add::<StandardMaterial>(Color::WHITE)));
    let terrain = rig.spawn(parts);
    (rig, camera, terrain)
}

/// The pass is timed as what a moving camera adds to a frame that draws nothing, so the CPU's
/// planning counts against it.
pub fn compute_share() -> Row {
    let mut rigs = [true, false, false].map(|draws| {
        let (mut rig, camera, terrain) = baked_stage_with(());
        if !draws {
            rig.world().despawn(camera);
            rig.blind_camera(HD, pose(0));
        }
        rig.insert(terrain, TerrainDetail::default().with_triangle_pixels(3.7));
        rig.settle();
        rig
    });
    let [whole, moving, still] = rigs.each_mut();
    let ([whole_frame, moving_frame], [still_frame]) =
        (mean_frame_times([whole, moving], 32, walk), mean_frame_times([still], 32, |_, _| {}));
    let triangles = whole.run(|status: Single<&TerrainStatus>| status.triangles);
    let pass = moving_frame - still_frame;
    (pass / whole_frame, format!("{pass:.1} ms of a {whole_frame:.1} ms frame, for {triangles} triangles"))
}

pub fn hundredfold_area() -> Row {
    let mut rigs = [4096.0, 40_960.0].map(|side| {
        let (mut rig, _) = stage();
        rig.spawn(Terrain::default().with_size(Vec2::splat(side)));
        rig.settle();
        rig
    });
    let [small, large] = frame_times(rigs.each_mut(), 41, walk);
    (large / small, format!("{large:.1} ms a frame at 41 km against {small:.1} ms at 4.1 km"))
}

#[derive(Resource)]
struct Stopwatch(Instant, Vec<f64>);

fn start(mut watch: ResMut<Stopwatch>) {
    watch.0 = Instant::now();
}

fn stop(watch: ResMut<Stopwatch>) {
    let Stopwatch(start, laps) = watch.into_inner();
    laps.push(1e3 * start.elapsed().as_secs_f64());
}

/// The main world's slowest frame, in milliseconds, while a brush is dragged at 60 frames a second.
fn worst_frame_while_sculpting(radius: f32) -> f64 {
    const FRAMES_OF_EACH_EFFECT: usize = 60;
    let mut rig = Rig::with(TerrainPlugin::default());
    let terrain = rig.spawn(Terrain::default());
    rig.blind_camera(HD, Transform::from_xyz(0.0, 400.0, 300.0));
    rig.settle();
    let effects = [BrushEffect::Raise(0.2), BrushEffect::Smooth, BrushEffect::Flatten, BrushEffect::Paint(2)];
    let frames = effects.len() * FRAMES_OF_EACH_EFFECT;
    let sculpt = move |mut editor: TerrainEditor, mut frame: Local<usize>| {
        let center = vec3(*frame as f32 - 120.0, 200.0, 0.0);
        let brush = Brush::new(effects[*frame / FRAMES_OF_EACH_EFFECT].clone(), center, radius).with_strength(0.1);
        editor.apply(terrain, &brush).unwrap();
        *frame += 1;
    };
    rig.app.insert_resource(Stopwatch(Instant::now(), Vec::new()));
    rig.app.add_systems(First, start).add_systems(Update, sculpt).add_systems(Last, stop);
    for _ in 0..frames {
        let began = Instant::now();
        rig.frames(1);
        std::thread::sleep(FRAME.saturating_sub(began.elapsed()));
    }
    rig.world().resource::<Stopwatch>().1.iter().copied().fold(0.0, f64::max)
}

pub fn sculpting() -> Row {
    let [small, large] = [5.0, 200.0].map(|radius| median((0..3).map(|_| worst_frame_while_sculpting(radius))));
    (large / small, format!("the slowest frame takes {large:.1} ms at a radius of 200 cells, and {small:.1} ms at 5"))
}

pub fn worst_frame() -> Row {
    let mut rig = Rig::with(TerrainPlugin::default());
    let terrain = rig.spawn(Terrain::default().endless(12_000.0));
    let camera = rig.blind_camera(HD, Transform::from_xyz(0.0, 900.0, 0.0));
    rig.settle();
    let start =
        start.after(TransformSystems::Propagate).after(bevy::camera::CameraUpdateSystems).before(TerrainSystems);
    rig.app
        .insert_resource(Stopwatch(Instant::now(), Vec::new()))
        .add_systems(PostUpdate, (start, stop.after(TerrainSystems).before(bevy::asset::AssetEventSystems)));
    rig.app.edit_schedule(PostUpdate, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));

    let mut behind = 0;
    for frame in 0..600 {
        // 1200 metres a second at 60 frames a second.
        let spot = vec2(16.0, 12.0) * frame as f32;
        let ground = rig.query(|terrain| terrain.height(spot)).unwrap().max(0.0);
        rig.insert(camera, Transform::from_xyz(spot.x, ground + 60.0, spot.y));
        rig.frames(1);
        behind += u32::from(rig.status(terrain).tiles_baking > 0);
    }
    let laps = &rig.world().resource::<Stopwatch>().1;
    let (usual, worst) = (median(laps.iter().copied()), laps.iter().copied().fold(0.0, f64::max));
    (
        worst / usual,
        format!("slowest {worst:.2} ms, median {usual:.2} ms; {behind} of 600 frames went on while tiles baked"),
    )
}

pub fn first_picture() -> Row {
    let time = median((0..3).map(|_| {
        let (mut rig, _) = stage();
        let terrain = rig.spawn((Terrain::default(), Visibility::Hidden));
        seconds(|| {
            rig.until(|rig| rig.status(terrain).is_loaded());
            rig.insert(terrain, Visibility::Inherited);
            rig.until(Rig::is_settled);
        })
    }));
    (time, "the default landscape at 720p, hidden until it has loaded; compiling its shaders is included".into())
}

/// How often a second `ask` can be called, on the baked map and on the noise that it came from.
fn query_rates(count: u32, ask: fn(&TerrainQuery, Vec2)) -> Row {
    let mut rig = Rig::server((AssetPlugin::default(), TerrainPlugin::default()));
    let sources = [Terrain::from_heightmap(rig.add(BAKED.clone())), Terrain::default()];
    let terrain = rig.spawn(());
    let [on_map, on_noise] = sources.map(|source| {
        rig.insert(terrain, source);
        rig.frames(1);
        let mut random = fastrand::Rng::with_seed(1);
        let mut run = |terrain: &TerrainQuery| {
            (0..count).for_each(|_| ask(terrain, vec2(random.f32(), random.f32()) * 3000.0 - 1500.0))
        };
        median((0..5).map(|_| f64::from(count) / rig.query(|terrain| seconds(|| run(terrain)))))
    });
    (on_map, format!("on a 4097² heightmap; {on_noise:.0} on the default noise"))
}

pub fn height_queries() -> Row {
    query_rates(100_000, |terrain, spot| _ = black_box(terrain.height(spot)))
}

/// From eye height, slightly downward, for up to 200 metres.
pub fn ray_casts() -> Row {
    query_rates(2000, |terrain, spot| {
        let eye = terrain.ground(spot).unwrap().position + 2.0 * Vec3::Y;
        black_box(terrain.cast_ray(Ray3d::new(eye, Dir3::from_xyz(spot.x.cos(), -0.05, spot.x.sin()).unwrap()), 200.0));
    })
}

pub fn tenfold_heightmap() -> Row {
    tenfold(4097, |side| {
        let bytes: Vec<_> = pixels(UVec2::splat(side)).flat_map(|at| ((at.x ^ at.y) as u16).to_le_bytes()).collect();
        seconds_and_mebibytes(|| {
            assert_eq!(Heightmap::from_bytes("map.r16", &bytes, &default()).unwrap().size().x, side)
        })
    })
}
