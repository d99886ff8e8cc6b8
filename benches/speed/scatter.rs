//! Trees and grass.

use std::{f32::consts::PI, time::Instant};

use bevy::{camera::visibility::VisibilityRange, prelude::*};
use bevy_relief::{
    prelude::*,
    scatter::{Grass, Plant, Scatter, ScatterKind, ScatterStatus},
};

use crate::{
    HD, Row,
    common::{classic, outdoors::MEADOW},
    frame_times, median,
    rig::{Rig, looking},
    seconds,
};

const RANGE: f32 = 2000.0;

fn rolling() -> Terrain {
    Terrain::from_fn(|x, z| 25.0 * (x / 310.0).sin() * (z / 270.0).cos()).endless(2.0 * RANGE)
}

/// Conifers, of which this many are in range.
fn wood(count: f32) -> Scatter {
    let conifers = ScatterKind::from_plant("Conifer", Plant::Conifer, 1).with_spacing(2.0).with_range(RANGE);
    Scatter::new([conifers.with_density(count / (PI * RANGE * RANGE))])
}

fn over_the_wood() -> Transform {
    looking(vec3(0.0, 70.0, 0.0), vec3(400.0, 20.0, -300.0))
}

/// Gives each instance an entity for each mesh and level of its model, with the model's own ranges.
fn replace_with_entities(rig: &mut Rig, terrain: Entity) -> usize {
    type Part = (Mesh3d, MeshMaterial3d<StandardMaterial>);
    let world = rig.world();
    let mut roots = world.query::<(&Name, &Children)>();
    let (_, children) = roots.iter(world).find(|(name, _)| name.as_str() == "Scatter: Conifer").unwrap();
    let mut parts: Vec<(Part, VisibilityRange)> = Vec::new();
    let mut range = VisibilityRange::default();
    for child in children.iter().map(|child| world.entity(child)) {
        match (child.get::<Mesh3d>(), child.get::<MeshMaterial3d<StandardMaterial>>()) {
            (Some(mesh), Some(material)) => parts.push(((mesh.clone(), material.clone()), range.clone())),
            (None, _) => range = child.get::<VisibilityRange>().unwrap().clone(),
            _ => {}
        }
    }
    // The simple meshes go on where the impostors were.
    parts.iter_mut().filter(|(_, own)| *own == range).for_each(|(_, own)| own.end_margin = 0.88 * RANGE..RANGE);

    let mut instances = rig.instances(Rect::from_center_half_size(Vec2::ZERO, Vec2::splat(RANGE)));
    instances.retain(|one| one.transform.translation.xz().length() < RANGE);
    let entities = instances.iter().flat_map(|one| parts.iter().map(|part| (part.clone(), one.transform)));
    rig.world().spawn_batch(entities.collect::<Vec<_>>());
    rig.world().entity_mut(terrain).remove::<Scatter>();
    instances.len()
}

pub fn trees_against_entities() -> Row {
    let mut count = 0;
    let mut rigs = [false, true].map(|as_entities| {
        let mut rig = Rig::new();
        rig.spawn(classic::sun(vec3(-0.86, 0.5, -0.4)));
        let camera = rig.camera(HD, over_the_wood());
        rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e5, ..default() }));
        let terrain = rig.spawn((rolling(), wood(100_000.0), Visibility::Hidden));
        rig.settle();
        if as_entities {
            count = replace_with_entities(&mut rig, terrain);
        }
        rig.insert(terrain, Visibility::Visible);
        rig.settle();
        rig
    });
    let [scattered, plain] = frame_times(rigs.each_mut(), 3, |_, _| {});
    (plain / scattered, format!("{count} trees take {scattered:.2} ms a frame, and {plain:.2} ms as entities"))
}

#[derive(Resource, Default)]
struct MainTimes(Option<Instant>, Vec<f64>);

/// The main world's schedules alone, with a camera that moves at 30 m/s and draws nothing.
pub fn million_instances() -> Row {
    let mut stages = [1e6, 1e4].map(|count| {
        let mut rig = Rig::with((ReliefPlugins, |app: &mut App| {
            let stop = |mut times: ResMut<MainTimes>| {
                let elapsed = times.0.map(|start| 1e3 * start.elapsed().as_secs_f64());
                times.1.extend(elapsed);
            };
            app.init_resource::<MainTimes>()
                .add_systems(First, |mut times: ResMut<MainTimes>| times.0 = Some(Instant::now()))
                .add_systems(Last, stop);
        }));
        let camera = rig.blind_camera(HD, over_the_wood());
        let terrain = rig.spawn((rolling(), wood(count)));
        rig.settle();
        rig.world().resource_mut::<MainTimes>().1.clear();
        (rig, camera, terrain)
    });
    for _ in 0..600 {
        for (rig, camera, _) in &mut stages {
            rig.edit::<Transform>(*camera).translation.x += 0.5;
            rig.frames(1);
        }
    }
    let [(many, many_ms), (few, few_ms)] = stages.map(|(mut rig, _, terrain)| {
        (rig.get::<ScatterStatus>(terrain).instances[0], median(rig.world().resource::<MainTimes>().1.clone()))
    });
    (many_ms / few_ms, format!("{many_ms:.3} ms with {many} in memory, and {few_ms:.3} ms with {few}"))
}

pub fn grass_at_eye_height() -> Row {
    let mut rigs = [Some(Grass::default()), None].map(|grass| {
        let mut rig = Rig::new();
        rig.spawn(classic::sun(vec3(-0.86, 0.5, -0.4)));
        let mut scatter = Scatter::default();
        scatter.grass = grass;
        rig.spawn((Terrain::landscape(0).with_origin(MEADOW), TerrainLayers::natural(), scatter));
        rig.frames(1);
        // Uphill, so that grass fills most of the picture.
        let [eye, target] =
            [Vec2::ZERO, vec2(20.0, 20.0)].map(|at| vec3(at.x, rig.query(|query| query.height(at)).unwrap(), at.y));
        let camera = rig.camera(HD, looking(eye + 1.7 * Vec3::Y, target));
        rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e5, ..default() }));
        rig.settle();
        rig
    });
    let [with, without] = frame_times(rigs.each_mut(), 11, |_, _| {});
    (with / without, format!("{with:.2} ms a frame against {without:.2} ms"))
}

fn resident_mebibytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<f64>().ok());
    kibibytes.map_or(f64::NAN, |kibibytes| kibibytes / 1024.0)
}

/// The process's memory at 50 km over that at 5, at 25 m a frame, with nothing drawn.
pub fn memory_after_a_journey() -> Row {
    let mut rig = Rig::new();
    let camera = rig.blind_camera(HD, over_the_wood());
    let terrain = rig.spawn((rolling(), wood(100_000.0).with_grass(default())));
    rig.settle();
    let mut frames = Vec::new();
    let [(first, first_own), (last, last_own)] = [200, 1800].map(|steps| {
        for _ in 0..steps {
            rig.edit::<Transform>(camera).translation.x += 25.0;
            frames.push(1e3 * seconds(|| rig.frames(1)));
        }
        rig.settle();
        (resident_mebibytes(), rig.get::<ScatterStatus>(terrain).memory_bytes as f64 / f64::from(1 << 20))
    });
    let (worst, usual) = (frames.iter().copied().fold(0.0, f64::max), median(frames));
    let memory = format!("{first:.0} MiB, then {last:.0}; scatter's own {first_own:.1}, then {last_own:.1}");
    (last / first, format!("{memory}; the median frame takes {usual:.1} ms, and the worst {worst:.1}"))
}
