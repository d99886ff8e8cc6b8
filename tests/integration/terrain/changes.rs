//! Ground that changes while it is drawn and stood on.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use avian3d::prelude::*;
use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, HeightFn, HeightSource, TerrainColliderFocus, TerrainDebugView, TerrainEdit},
};
use fastrand::Rng;

use super::{
    hills, hilly,
    modifiers::{Crater, Pad, Shaft, Stripe, modifier_plugin},
};
use crate::{
    common::classic,
    materials::image_from,
    rig::{FRAME, Picture, Rig, Triangles, looking, pixels, signed},
};

fn game() -> Rig {
    Rig::with((ReliefPlugins, PhysicsPlugins::default(), modifier_plugin))
}

fn splat_map(seed: u32) -> Image {
    image_from(UVec2::splat(128), TextureFormat::Rgba8Unorm, |at| {
        [0, 0, if (at.x / 9 + at.y / 5 + seed).is_multiple_of(7) { 200 } else { 0 }, 0]
    })
}

fn sorted_corners(triangles: &Triangles, keep: impl Fn(Vec3) -> bool) -> Vec<[[u32; 3]; 3]> {
    let kept = triangles.in_world().filter(|corners| keep(corners[0]));
    let mut bits: Vec<_> = kept.map(|corners| corners.map(|corner| corner.to_array().map(f32::to_bits))).collect();
    bits.sort_unstable();
    bits
}

/// Everything that can be seen of a terrain.
#[derive(PartialEq)]
struct Outcome {
    picture: Picture,
    triangles: Vec<[[u32; 3]; 3]>,
    queries: Vec<Option<(f32, [f32; 8])>>,
    collider_heights: Vec<Option<i32>>,
}

fn outcome(rig: &mut Rig, terrain: Entity, camera: Entity) -> Outcome {
    let picture = rig.picture(camera);
    // Colliders are baked in tasks too, and no status tells of them.
    std::thread::sleep(std::time::Duration::from_millis(200));
    rig.frames(4);
    std::thread::sleep(std::time::Duration::from_millis(200));
    rig.frames(4);
    let spots = || pixels(UVec2::splat(50)).map(|at| at.as_vec2() * 3.17 - 79.3);
    let queries =
        rig.query(|terrain| spots().map(|spot| terrain.height(spot).zip(terrain.layer_weights(spot))).collect());
    let collider_heights = rig.run(move |space: SpatialQuery| {
        let cast = |spot: Vec2| space.cast_ray(vec3(spot.x, 200.0, spot.y), Dir3::NEG_Y, 400.0, true, &default());
        spots().map(|spot| cast(spot).map(|hit| (1e4 * (200.0 - hit.distance)) as i32)).collect::<Vec<_>>()
    });
    Outcome { picture, triangles: sorted_corners(&rig.terrain_triangles(terrain), |_| true), queries, collider_heights }
}

fn random_change(rig: &mut Rig, terrain: Entity, modifiers: &[Entity], undo: &mut Vec<TerrainEdit>, random: &mut Rng) {
    let spot = vec3(signed(random), 0.1 * signed(random), signed(random)) * 110.0;
    let splat = rig.get::<TerrainLayers>(terrain).splat_maps[0].clone().unwrap();
    match random.u32(..20) {
        0 => rig.edit::<Terrain>(terrain).height_scale = 0.5 + random.f32(),
        1 => {
            rig.edit::<Terrain>(terrain).source =
                HeightSource::Function(HeightFn::new(move |x, z| hills(z + f64::from(spot.x), x)))
        }
        2 => *rig.asset(&splat) = splat_map(random.u32(..7)),
        3 => rig.asset(&splat).data.as_mut().unwrap()[4 * random.usize(..128 * 128) + 1] = 255,
        4..=5 => {
            undo.pop().into_iter().for_each(|edit| drop(rig.editor(|editor| editor.revert(terrain, &edit)).unwrap()))
        }
        6..=11 => rig.insert(
            *random.choice(modifiers).unwrap(),
            Transform::from_translation(spot).with_rotation(Quat::from_rotation_y(spot.y)),
        ),
        _ => {
            use BrushEffect::*;
            let effects = [
                Raise(spot.y),
                Raise(spot.y),
                Flatten,
                Smooth,
                Paint(random.usize(..4)),
                ErasePaint,
                CutHole,
                FillHole,
            ];
            let effect = random.choice(effects).unwrap();
            let radius = if matches!(effect, CutHole) { 3.0 } else { 2.0 + 70.0 * random.f32().powi(3) };
            undo.push(rig.editor(|editor| editor.apply(terrain, &Brush::new(effect, spot, radius))).unwrap());
        }
    }
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(changed: &[T], afresh: &[T], seed: u64) {
    let first_difference = changed.iter().zip(afresh).find(|(changed, afresh)| changed != afresh);
    assert_eq!((changed.len(), first_difference), (afresh.len(), None), "seed {seed}");
}

#[test]
fn after_any_changes_a_terrain_equals_one_built_afresh() {
    let mut rig = game();
    rig.spawn((classic::sun(vec3(0.5, 0.7, 0.3)), TerrainColliderFocus::new(90.0)));
    let camera = rig.blind_camera(uvec2(240, 160), Transform::from_xyz(0.0, 45.0, 130.0));
    let seed = std::env::var("RELIEF_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in seed..seed + 2 {
        let mut random = Rng::with_seed(seed);
        let layers = TerrainLayers::default().with_splat_maps([Some(rig.add(splat_map(0))), None]);
        let spawn_modifiers = |rig: &mut Rig, terrain: Entity| {
            let place = (Transform::default(), ChildOf(terrain));
            [
                rig.spawn((Crater { radius: 25.0, depth: 9.0 }, place.clone())),
                rig.spawn((Pad(9.0, 0), place.clone())),
                rig.spawn((Shaft(4.0), place.clone())),
                rig.spawn((Stripe(vec2(3.0, 150.0)), place.clone())),
                rig.spawn((Crater { radius: 700.0, depth: 6.0 }, place)),
            ]
        };
        let terrain = rig.spawn((Terrain::from_fn(hills).with_size(vec2(1500.0, 1111.0)), layers.clone()));
        let modifiers = spawn_modifiers(&mut rig, terrain);
        rig.settle();
        let mut undo = Vec::new();
        for step in 0..150 {
            random_change(&mut rig, terrain, &modifiers, &mut undo, &mut random);
            // The camera wanders, so that tiles are made and dropped amid the changes. It stays near enough
            // for the patches' origin not to jump, which would change how their vertices are rounded.
            if step % 10 == 0 {
                rig.insert(camera, Transform::from_xyz(200.0 * signed(&mut random), 45.0, 200.0 * signed(&mut random)));
            }
            rig.frames(random.u32(..3));
        }
        rig.skip_easing();
        let pose = looking(vec3(0.0, 60.0, 150.0), Vec3::ZERO);
        rig.insert(camera, pose);
        rig.settle();
        let eye = rig.camera(uvec2(240, 160), pose);
        let changed = outcome(&mut rig, terrain, eye);

        let settings = rig.get::<Terrain>(terrain).clone();
        let places = modifiers.map(|modifier| *rig.get::<Transform>(modifier));
        let edits = rig.editor(|editor| editor.to_bytes(terrain)).unwrap();
        rig.world().despawn(terrain);
        // It is hidden from the streamer until it has all that the other had.
        rig.set_state(TerrainState::Off);
        let terrain = rig.spawn((settings, layers));
        spawn_modifiers(&mut rig, terrain)
            .into_iter()
            .zip(places)
            .for_each(|(modifier, place)| rig.insert(modifier, place));
        rig.frames(1);
        rig.editor(|editor| editor.load_bytes(terrain, &edits)).unwrap();
        rig.set_state(TerrainState::Running);
        let afresh = outcome(&mut rig, terrain, eye);

        assert_same(&changed.queries, &afresh.queries, seed);
        assert_same(&changed.triangles, &afresh.triangles, seed);
        assert!(afresh.picture.coverage() > 0.5 && changed.picture.difference(&afresh.picture).1 == 0.0, "seed {seed}");
        for ((changed, afresh), query) in
            changed.collider_heights.into_iter().zip(afresh.collider_heights).zip(afresh.queries)
        {
            let query = query.map(|(height, _)| (1e4 * height) as i32);
            // In tenths of a millimetre: each collider counts its heights from a base of its own.
            let agrees = |other: Option<i32>| other.zip(query).map_or(other == query, |(a, b)| a.abs_diff(b) < 5);
            assert!(agrees(changed) && agrees(afresh), "seed {seed}: {changed:?}, {afresh:?}, {query:?}");
        }
        rig.world().despawn(terrain);
        rig.world().despawn(eye);
    }
}

#[test]
fn steady_changes_drop_no_detail_elsewhere_and_move_no_resting_body() {
    // West of -100 both sources are the same, and level around the bodies.
    let source = |gain: f64| {
        HeightSource::Function(HeightFn::new(move |x, z| {
            let level = ((x + 300.0).hypot(z) / 20.0 - 1.0).clamp(0.0, 1.0);
            level * hills(x, z) * if x > -100.0 { gain } else { 1.0 }
        }))
    };
    let mut rig = game();
    let splat = rig.add::<Image>(splat_map(0));
    let mut settings = hilly(2048.0);
    settings.source = source(1.0);
    let terrain = rig.spawn((settings, TerrainLayers::default().with_splat_maps([Some(splat.clone()), None])));
    rig.blind_camera(uvec2(480, 270), Transform::from_xyz(-300.0, 15.0, 0.0));
    let bodies = [-303.0, -300.0]
        .map(|x| rig.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Transform::from_xyz(x, 0.5, 0.0))));
    rig.insert(bodies[0], SleepingDisabled);
    rig.settle();
    rig.until(|rig| rig.world().get::<Sleeping>(bodies[1]).is_some());

    // The band that is left out holds the dabs beside the bodies, which change their collider.
    let is_elsewhere = |corner: Vec3| corner.x < -330.0;
    let before = sorted_corners(&rig.terrain_triangles(terrain), is_elsewhere);
    let resting = bodies.map(|body| rig.get::<Position>(body).0);
    let top = |rig: &mut Rig| rig.terrain_triangles(terrain).heights(Rect::new(400.0, 0.0, 401.0, 1.0), 1)[0].y;
    let (mut swaps, mut last_top) = (0, top(&mut rig));
    for frame in 0..240 {
        match frame / 80 {
            0 => rig.editor(|editor| {
                editor.apply(terrain, &Brush::raise(vec3(400.0, 0.0, 0.0), 300.0, 0.1)).unwrap();
                editor.apply(terrain, &Brush::raise(vec3(-296.0, 0.0, 3.0), 1.5, 0.002)).unwrap();
            }),
            1 => *rig.asset(&splat) = splat_map(frame),
            _ if frame % 20 == 0 => rig.edit::<Terrain>(terrain).source = source(f64::from(frame) / 100.0),
            _ => {}
        }
        rig.frames(1);
        let triangles = rig.terrain_triangles(terrain);
        assert!(sorted_corners(&triangles, is_elsewhere) == before, "frame {frame}");
        if frame % 8 == 0 {
            triangles.assert_watertight();
            swaps += u32::from(std::mem::replace(&mut last_top, top(&mut rig)) != last_top);
        }
        assert!(rig.get::<Position>(bodies[0]).distance(resting[0]) < 1e-3, "frame {frame}");
        assert_eq!(rig.get::<Position>(bodies[1]).0, resting[1], "frame {frame}");
    }
    assert!(swaps >= 4, "the picture must follow while the changes go on: {swaps}");
}

#[test]
fn old_ground_stays_on_show_until_a_new_size_a_new_budget_or_a_new_file_is_ready() {
    let mut rig = Rig::new();
    let terrain = rig.spawn((hilly(1024.0), TerrainDebugView::Levels));
    let camera = rig.camera(uvec2(200, 200), looking(vec3(0.0, 40.0, 0.0), vec3(5.0, 0.0, 0.0)));
    rig.settle();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("hills.r32");
    let heights =
        pixels(UVec2::splat(1025)).flat_map(|at| (hills(at.y.into(), at.x.into()) as f32 - 25.0).to_le_bytes());
    std::fs::write(&file, heights.collect::<Vec<_>>()).unwrap();

    for change in 0..3 {
        let before = rig.status(terrain).triangles;
        match change {
            0 => rig.insert(terrain, hilly(3000.0)),
            1 => rig.edit::<TerrainDetail>(terrain).budget_mib = 64,
            _ => {
                let map = rig.load(&file);
                rig.insert(terrain, Terrain::from_heightmap(map));
            }
        }
        let mut fewest = before as usize;
        rig.until(|rig| {
            assert_eq!(rig.glimpse(camera).coverage(), 1.0);
            fewest = fewest.min(rig.terrain_triangles(terrain).all.len());
            rig.is_settled()
        });
        rig.settle();
        assert!(fewest >= before.min(rig.status(terrain).triangles) as usize, "change {change}");
    }
}

/// The most that the ground moves in a frame, in pixels, at the points that `counts`, while a
/// camera drives along at `speed` metres a second and `each_frame` is done.
fn largest_jump_while_driving(
    source: Terrain,
    speed: f32,
    counts: impl Fn(Vec3) -> bool,
    mut each_frame: impl FnMut(&mut Rig, u32),
) -> (f32, u32) {
    let mut rig = Rig::with((ReliefPlugins, modifier_plugin));
    let terrain = rig.spawn(source.with_size(Vec2::splat(2048.0)));
    let camera = rig.blind_camera(uvec2(320, 240), Transform::from_xyz(-100.0, 14.0, 0.0));
    let focal_length = 120.0 / std::f32::consts::FRAC_PI_8.tan();
    each_frame(&mut rig, 0);
    rig.settle();
    let surface = |rig: &mut Rig| {
        let triangles = rig.terrain_triangles(terrain);
        (triangles.heights(Rect::new(-250.3, -250.7, 270.1, 249.9), 200), triangles)
    };
    let mut before = surface(&mut rig);
    let (mut worst, mut late_frames) = (0.0_f32, 0);
    for frame in 1..400 {
        rig.edit::<Transform>(camera).translation += vec3(0.96, 0.0, 0.28) * speed * FRAME.as_secs_f32();
        let eye = rig.get::<Transform>(camera).translation;
        each_frame(&mut rig, frame);
        rig.frames(1);
        let now = surface(&mut rig);
        now.1.assert_watertight();
        for (&new, &old) in now.0.iter().zip(&before.0).filter(|(new, _)| counts(**new)) {
            let pixels_a_metre = focal_length / new.distance(eye);
            assert!(new.is_finite());
            // A steep sliver that creeps sideways changes the height under it by far more than it moves.
            if (new.y - old.y).abs() * pixels_a_metre > worst {
                worst = worst.max(now.1.distance_to(old).max(before.1.distance_to(new)) * pixels_a_metre);
            }
        }
        before = now;
        late_frames += u32::from(rig.status(terrain).tiles_baking > 0);
    }
    (worst, late_frames)
}

#[test]
fn nothing_cracks_or_pops_at_a_walk() {
    let (jump, _) = largest_jump_while_driving(Terrain::from_fn(hills), 3.5, |_| true, |_, _| {});
    println!("largest jump: {jump} pixels");
    assert!(jump < 0.3);
}

#[test]
fn nothing_cracks_or_pops_at_the_speed_of_a_car_while_tiles_are_late() {
    // The source stops answering for 100 frames at a time.
    let is_stalled = Arc::new(AtomicBool::new(false));
    let stall = is_stalled.clone();
    let slow = Terrain::from_fn(move |x, z| {
        while stall.load(Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        hills(x, z)
    });
    let stall_or_answer = |_: &mut Rig, frame: u32| is_stalled.store((1..100).contains(&(frame % 150)), Relaxed);
    let (jump, late_frames) = largest_jump_while_driving(slow, 30.0, |_| true, stall_or_answer);
    is_stalled.store(false, Relaxed);
    println!("largest jump: {jump} pixels, with tiles late in {late_frames} frames");
    assert!(jump < 1.0 && late_frames > 100);
}

#[test]
fn nothing_cracks_or_pops_at_the_speed_of_a_car_while_a_modifier_is_dragged() {
    let mut crater = None;
    let drag = |rig: &mut Rig, frame: u32| {
        let crater = *crater.get_or_insert_with(|| rig.spawn(Crater { radius: 15.0, depth: 6.0 }));
        rig.insert(crater, Transform::from_xyz(frame as f32 * 0.6 - 120.0, 0.0, -60.0));
    };
    // Nearer to the crater, ground shares coarse vertices with it, and is cut anew along with it.
    let (jump, _) =
        largest_jump_while_driving(Terrain::from_fn(hills), 30.0, |point| (point.z + 60.0).abs() > 64.0, drag);
    println!("largest jump: {jump} pixels");
    assert!(jump < 1.0);
}

#[test]
fn an_edit_from_any_schedule_shows() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(64.0)));
    rig.blind_camera(UVec2::splat(200), Transform::from_xyz(0.0, 20.0, 0.0));
    rig.settle();
    let raise_once = move || {
        move |mut editor: TerrainEditor, mut done: Local<bool>| {
            if !std::mem::replace(&mut *done, true) {
                editor.apply(terrain, &Brush::raise(Vec3::ZERO, 9.0, 1.0)).unwrap();
            }
        }
    };
    let spawn_something = |mut commands: Commands| _ = commands.spawn_empty();
    let between =
        raise_once().after(bevy_relief::terrain::TerrainStage::Atlas).before(bevy_relief::terrain::TerrainStage::Mesh);
    rig.app.add_systems(PostUpdate, ((spawn_something, raise_once()).chain(), between));
    rig.app.add_systems(First, raise_once()).add_systems(FixedUpdate, raise_once()).add_systems(Last, raise_once());
    rig.settle();
    assert_eq!(rig.terrain_triangles(terrain).heights(Rect::new(0.0, 0.0, 1.0, 1.0), 1)[0].y, 5.0);
}
