//! The terrain.

use std::{hint::black_box, sync::LazyLock, time::Instant};

use bevy::{
    asset::RenderAssetUsages,
    ecs::schedule::SingleThreadedExecutor,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_relief::{prelude::*, terrain::TerrainSystems};

use crate::{
    HD, Row,
    common::classic,
    frame_times, median,
    rig::{Picture, Rig, looking, pixels},
    seconds, seconds_and_mebibytes, tenfold,
};

const SIDE: u32 = 4097;
const CHUNK: u32 = 128;

/// The middle of the default landscape.
static BAKED: LazyLock<Heightmap> = LazyLock::new(|| {
    let mut server = Rig::server(TerrainPlugin::default());
    let terrain = server.spawn(Terrain::default().with_size(Vec2::splat(4096.0)));
    server.frames(1);
    let grid = server.query(|query| query.height_grid(terrain, Rect::new(-2048.0, -2048.0, 2048.0, 2048.0))).unwrap();
    Heightmap::new(grid.size, grid.heights).unwrap()
});

fn height(at: IVec2) -> f32 {
    BAKED.height(at.clamp(IVec2::ZERO, IVec2::splat(SIDE as i32 - 1)).as_uvec2()).unwrap()
}

/// A walk from the south-west corner, ten metres up, looking level across the map.
fn pose(frame: usize) -> Transform {
    let spot = ivec2(200, 3900) + ivec2(1, -1) * frame as i32;
    let eye = vec3(spot.x as f32 - 2048.0, height(spot) + 10.0, spot.y as f32 - 2048.0);
    looking(eye, eye + vec3(1.0, 0.0, -1.0))
}

fn walk(rig: &mut Rig, frame: usize) {
    let pose = pose(frame);
    rig.run(move |mut camera: Single<&mut Transform, With<Camera>>| **camera = pose);
}

fn stage() -> (Rig, Entity) {
    let mut rig = Rig::with(TerrainPlugin::default());
    rig.spawn(classic::sun(vec3(-0.6, 0.6, 0.3)));
    let camera = rig.camera(HD, pose(0));
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e5, ..default() }));
    (rig, camera)
}

/// A stage, its camera, and the baked map as a terrain.
fn baked_stage() -> (Rig, Entity, Entity) {
    let (mut rig, camera) = stage();
    let parts =
        (Terrain::from_heightmap(rig.add(BAKED.clone())), MeshMaterial3d(rig.add::<StandardMaterial>(Color::WHITE)));
    let terrain = rig.spawn(parts);
    (rig, camera, terrain)
}

fn chunk(corner: UVec2) -> Mesh {
    let samples = || pixels(UVec2::splat(CHUNK + 1)).map(|at| (corner + at).as_ivec2());
    let normal = |at: IVec2| {
        vec3(height(at - IVec2::X) - height(at + IVec2::X), 2.0, height(at - IVec2::Y) - height(at + IVec2::Y))
            .normalize()
    };
    let cell =
        |at: UVec2| [0, CHUNK + 1, 1, 1, CHUNK + 1, CHUNK + 2].map(|step| (at.y * (CHUNK + 1) + at.x + step) as u16);
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_POSITION,
            samples().map(|at| vec3(at.x as f32 - 2048.0, height(at), at.y as f32 - 2048.0)).collect::<Vec<_>>(),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, samples().map(normal).collect::<Vec<_>>())
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, samples().map(|at| at.as_vec2() / 4096.0).collect::<Vec<_>>())
        .with_inserted_indices(Indices::U16(pixels(UVec2::splat(CHUNK)).flat_map(cell).collect()))
}

/// The pixels of ground that have sky above or beside them.
fn silhouette(picture: &Picture) -> Vec<IVec2> {
    let is_sky = |pixel: UVec2| picture.color(pixel) == Vec3::ZERO;
    let borders_sky = |pixel: UVec2| [pixel - UVec2::X, pixel + UVec2::X, pixel - UVec2::Y].into_iter().any(is_sky);
    let inner = pixels(HD - 2).map(|pixel| pixel + 1);
    inner.filter(|&pixel| !is_sky(pixel) && borders_sky(pixel)).map(|pixel| pixel.as_ivec2()).collect()
}

/// The part of the true silhouette that has the drawn one within 2 pixels.
fn silhouette_match(truth: &Picture, drawn: &Picture) -> f64 {
    let (truth, drawn) = (silhouette(truth), silhouette(drawn));
    let close = truth.iter().filter(|pixel| drawn.iter().any(|other| pixel.distance_squared(*other) <= 4));
    close.count() as f64 / truth.len() as f64
}

/// The rows for speed and for memory, which come from one run.
static AGAINST_STATIC: LazyLock<[Row; 2]> = LazyLock::new(|| {
    let (mut chunks, chunks_camera) = stage();
    let material = MeshMaterial3d(chunks.add::<StandardMaterial>(Color::WHITE));
    let mut static_bytes = 0;
    for mesh in pixels(UVec2::splat(SIDE / CHUNK)).map(|at| chunk(at * CHUNK)) {
        static_bytes += mesh.get_vertex_buffer_size() + mesh.get_index_buffer_bytes().unwrap().len();
        let mesh = Mesh3d(chunks.add(mesh));
        chunks.spawn((mesh, material.clone()));
    }
    let truth = chunks.picture(chunks_camera);
    assert!((0.2..0.95).contains(&truth.coverage()), "{truth:?}");

    let (mut usual, usual_camera, usual_terrain) = baked_stage();
    let usual_match = silhouette_match(&truth, &usual.picture(usual_camera));
    // Detail is limited by the budget alone, which grows until the silhouette is close enough.
    let (mut ours, camera, terrain) = baked_stage();
    let mut matches = (96..512).step_by(8).map(|budget| {
        ours.insert(terrain, TerrainDetail::default().with_triangle_pixels(2.0).with_budget_mib(budget));
        silhouette_match(&truth, &ours.picture(camera))
    });
    let close = matches.find(|&close| close >= 0.99).expect("some budget draws the silhouette");

    let [fast, by_default, slow] = frame_times([&mut ours, &mut usual, &mut chunks], 9, walk);
    let [used, used_by_default, needed] =
        [ours.status(terrain).memory_bytes, usual.status(usual_terrain).memory_bytes, static_bytes as u64]
            .map(|bytes| bytes as f64 / f64::from(1 << 20));
    let [close, usual_match] = [close, usual_match].map(|part| format!("{:.1}%", 100.0 * part));
    let speed = format!(
        "{fast:.0} ms against {slow:.0} ms a frame, with {close} of the silhouette within 2 pixels; \
         default detail takes {by_default:.0} ms, with {usual_match}"
    );
    let memory = format!("{used:.0} MiB against {needed:.0} MiB; default detail takes {used_by_default:.0} MiB");
    [(slow / fast, speed), (used / needed, memory)]
});

pub fn against_static() -> Row {
    AGAINST_STATIC[0].clone()
}

pub fn memory() -> Row {
    AGAINST_STATIC[1].clone()
}

/// The pass is timed as what a moving camera adds to a frame that draws nothing, so the CPU's
/// planning counts against it.
pub fn compute_share() -> Row {
    let mut rigs = [true, false, false].map(|draws| {
        let (mut rig, camera, terrain) = baked_stage();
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
        (frame_times([whole, moving], 15, walk), frame_times([still], 15, |_, _| {}));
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

pub fn worst_frame() -> Row {
    let mut rig = Rig::with(TerrainPlugin::default());
    let terrain = rig.spawn(Terrain::default().endless(12_000.0));
    let camera = rig.blind_camera(HD, Transform::from_xyz(0.0, 900.0, 0.0));
    rig.settle();
    let start = |mut watch: ResMut<Stopwatch>| watch.0 = Instant::now();
    let stop = |watch: ResMut<Stopwatch>| {
        let Stopwatch(start, laps) = watch.into_inner();
        laps.push(1e3 * start.elapsed().as_secs_f64());
    };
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
