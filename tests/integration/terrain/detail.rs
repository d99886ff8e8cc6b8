//! The triangles that the compute node makes.

use bevy::{camera::primitives::Aabb, math::dvec2, prelude::*};
use bevy_relief::{
    noise::{Fbm, NoiseFn, Perlin, Worley},
    prelude::*,
    terrain::{TerrainDebugView, TerrainFocus, TerrainSpacing, TerrainViewer},
};

use super::{hills, hilly};
use crate::{
    common::classic,
    rig::{Rig, Triangles, looking, mean_and_worst, signed},
};

const SMALL: UVec2 = uvec2(128, 128);

/// Not square, and no multiple of a patch.
fn cliffs() -> Terrain {
    let height = |x: f64, z: f64| hills(x, z) + 1000.0 * f64::from((x / 190.0).sin() * (z / 140.0).sin() > 0.3);
    Terrain::from_fn(height).with_size(vec2(1500.0, 1111.0)).with_water_level(-3.0)
}

fn triangles_near(triangles: &Triangles, point: Vec2, radius: f32) -> usize {
    triangles.in_world().filter(|corners| corners[0].xz().distance(point) < radius).count()
}

fn longest_side_near(triangles: &Triangles, point: Vec2, radius: f32) -> f32 {
    let near = triangles.in_world().filter(|corners| corners[0].xz().distance(point) < radius);
    mean_and_worst(near.flat_map(|[a, b, c]| [a - b, b - c, c - a]).map(|side| side.xz().abs().max_element())).1
}

#[test]
fn no_frame_has_a_crack_over_200_teleports_among_cliffs() {
    let mut rig = Rig::new();
    let terrain = rig.spawn((cliffs(), TerrainDetail::default().with_triangle_pixels(6.0)));
    let camera = rig.blind_camera(SMALL, default());
    rig.settle();
    let mut random = fastrand::Rng::with_seed(2);
    let mut most_patches = 0;
    for pose in 0..200 {
        let ground = vec2(signed(&mut random), signed(&mut random)) * 800.0;
        let height = rig.query(|terrain| terrain.height(ground)).unwrap_or(0.0) + 600.0 * random.f32().powi(4);
        rig.insert(camera, Transform::from_xyz(ground.x, height, ground.y));
        rig.edit::<TerrainDetail>(terrain).spacing =
            if pose % 5 == 0 { TerrainSpacing::Integer } else { TerrainSpacing::Continuous };
        rig.edit::<TerrainDetail>(terrain).error_pixels = (pose % 100 >= 40).then_some(0.5);
        // Most poses are left while their tiles still bake.
        let mut frames = 0;
        rig.until(|rig| {
            let triangles = rig.terrain_triangles(terrain);
            triangles.assert_watertight();
            assert_eq!(triangles.bounds().size(), vec2(1500.0, 1111.0));
            frames += 1;
            if pose % 20 == 0 { rig.status(terrain).is_settled() } else { frames == 3 }
        });
        most_patches = most_patches.max(rig.status(terrain).patches);
    }
    assert!(most_patches > 40, "{most_patches}");
}

#[test]
fn no_background_shows_in_any_frame_after_a_teleport() {
    let mut rig = Rig::new();
    rig.spawn((cliffs(), TerrainDebugView::Levels, TerrainDetail::default().with_triangle_pixels(3.0)));
    let camera = rig.camera(SMALL, looking(Vec3::Y * 1200.0, Vec3::ZERO));
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e4, fov: 0.5, ..default() }));
    rig.settle();
    for eye in
        [vec3(-300.0, 1020.0, -220.0), vec3(400.0, 45.0, -10.0), vec3(-10.0, 20.0, 300.0), vec3(300.0, 1035.0, 220.0)]
    {
        rig.insert(camera, looking(eye, eye - Vec3::Y));
        rig.until(|rig| {
            assert_eq!(rig.glimpse(camera).coverage(), 1.0, "from {eye}");
            rig.is_settled()
        });
    }
}

/// The most that the surface moves between two frames, in pixels, while flying across splits.
fn largest_jump(spacing: TerrainSpacing) -> f32 {
    let mut rig = Rig::new();
    let terrain = rig.spawn((hilly(1024.0), TerrainDetail::default().with_triangle_pixels(10.0).with_spacing(spacing)));
    let camera = rig.blind_camera(uvec2(320, 240), Transform::from_xyz(0.0, 14.0, 0.0));
    let focal_length = 120.0 / (std::f32::consts::FRAC_PI_8).tan();
    rig.settle();
    let area = Rect::new(-150.3, -150.7, 170.1, 149.9);
    let (mut before, mut worst) = (rig.terrain_triangles(terrain).heights(area, 160), 0.0_f32);
    let (mut shapes, mut changes) = (Vec::new(), 0);
    for _ in 0..700 {
        rig.edit::<Transform>(camera).translation += vec3(0.05, 0.0, 0.02);
        let eye = rig.get::<Transform>(camera).translation;
        rig.until(|rig| {
            let now = rig.terrain_triangles(terrain).heights(area, 160);
            worst = worst.max(
                mean_and_worst(
                    now.iter()
                        .zip(&before)
                        .map(|(now, before)| (now.y - before.y).abs() * focal_length / now.distance(eye)),
                )
                .1,
            );
            before = now;
            rig.status(terrain).tiles_baking == 0
        });
        let mut now: Vec<_> = rig
            .patches(terrain)
            .iter()
            .map(|&patch| rig.get::<Aabb>(patch).center.xz().as_ivec2().to_array())
            .collect();
        now.sort_unstable();
        changes += u32::from(std::mem::replace(&mut shapes, now) != shapes);
    }
    assert!(changes >= 3, "too few splits were crossed: {changes}");
    worst
}

#[test]
fn even_triangles_do_not_pop_across_splits_unless_spacing_is_integer() {
    let (continuous, integer) = (largest_jump(TerrainSpacing::Continuous), largest_jump(TerrainSpacing::Integer));
    println!("largest jumps: {continuous} and {integer} pixels");
    assert!(continuous < 0.25 && integer > 0.25, "{continuous} and {integer}");
}

#[test]
fn the_classic_scene_is_cut_as_the_classic_tessellator_would() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(classic::terrain(0, 360));
    let camera = rig.blind_camera(uvec2(640, 360), default());
    rig.insert(camera, classic::terrain_projection());
    rig.frames(1);
    let corner = vec3(-5.0, rig.query(|terrain| terrain.height(Vec2::splat(-5.0))).unwrap() + 0.3, -5.0);
    for eye in [vec3(0.0, 6.0, 8.0), corner] {
        rig.insert(camera, looking(eye, Vec3::ZERO));
        rig.settle();
        let triangles: Vec<_> = rig.terrain_triangles(terrain).in_world().collect();
        for (line, place, axis) in
            (0..=8).flat_map(|line| (0..8).flat_map(move |place| [(line, place, 0), (line, place, 1)]))
        {
            let swizzle = |point: Vec2| if axis == 0 { point } else { point.yx() };
            let (across, start) = (-5.0 + 1.25 * line as f32, -5.0 + 1.25 * place as f32);
            let middle = swizzle(vec2(across, start + 0.625));
            let height = rig.query(|terrain| terrain.height(middle)).unwrap();
            let level = (96.0 / eye.distance(vec3(middle.x, height, middle.y))).clamp(1.0, 64.0);
            let on_line = triangles
                .as_flattened()
                .iter()
                .map(|corner| swizzle(corner.xz()))
                .filter(|point| (point.x - across).abs() < 1e-4);
            let mut ends: Vec<_> = on_line
                .map(|point| point.y)
                .filter(|along| (start - 1e-4..start + 1.25 - 1e-4).contains(along))
                .collect();
            ends.sort_by(f32::total_cmp);
            ends.dedup();
            assert!(
                (level / 2.0..=level * 2.0).contains(&(ends.len() as f32)),
                "{} segments for level {level} at {middle}",
                ends.len()
            );
        }
        let within = |patch: Rect| triangles.iter().filter(|[a, b, c]| patch.contains((a + b + c).xz() / 3.0)).count();
        let (nearest, farthest) =
            (within(Rect::new(-5.0, -5.0, -3.75, -3.75)), within(Rect::new(3.75, 3.75, 5.0, 5.0)));
        println!("from {eye}: {} triangles, corner patches {nearest} and {farthest}", triangles.len());
        assert!(if eye == corner { nearest >= 16 * farthest } else { (12_000..=46_000).contains(&triangles.len()) });
        assert_eq!(rig.status(terrain).triangles as usize, triangles.len());
    }
}

#[test]
fn vertices_at_full_detail_lie_on_noise_of_any_kind() {
    let mut rig = Rig::new();
    rig.spawn(TerrainFocus::new(400.0));
    let sources: [(_, Box<dyn NoiseFn<f64, 2>>); 2] = [
        (Terrain::from_noise(Fbm::<Perlin>::new(7)), Box::new(Fbm::<Perlin>::new(7))),
        (
            Terrain::from_local_noise(|| Worley::new(3).set_frequency(30.0)),
            Box::new(Worley::new(3).set_frequency(30.0)),
        ),
    ];
    for (terrain, noise) in sources {
        let terrain = rig.spawn(terrain.with_size(vec2(200.0, 150.0)));
        rig.settle();
        let triangles = rig.terrain_triangles(terrain);
        assert_eq!(triangles.all.len(), 2 * 200 * 150);
        let errors = triangles
            .in_world()
            .flatten()
            .map(|corner| (corner.y - 200.0 * noise.get((corner.xz().as_dvec2() / 1000.0).into()) as f32).abs());
        assert!(mean_and_worst(errors).1 < 1e-4);
    }
}

#[test]
fn every_camera_gets_its_detail_unless_it_is_left_out() {
    let mut rig = Rig::new();
    let terrains = [rig.spawn(hilly(4096.0)), rig.spawn((hilly(4096.0), Transform::from_xyz(0.0, -20.0, 0.0)))];
    let spots = [vec2(-1500.0, 900.0), vec2(1600.0, -1200.0)];
    let cameras = spots.map(|spot| {
        rig.blind_camera(
            uvec2(400, 300),
            Transform::from_xyz(spot.x, hills(spot.x.into(), spot.y.into()) as f32 + 5.0, spot.y),
        )
    });
    let mut counts = |weights: [f32; 2]| {
        cameras.into_iter().zip(weights).for_each(|(camera, weight)| rig.insert(camera, TerrainViewer::new(weight)));
        rig.settle();
        terrains.map(|terrain| {
            let triangles = rig.terrain_triangles(terrain);
            triangles.assert_watertight();
            spots.map(|spot| triangles_near(&triangles, spot, 300.0))
        })
    };
    let (first, second, both, eager) = (counts([1.0, 0.0]), counts([0.0, 1.0]), counts([1.0, 1.0]), counts([2.0, 0.0]));
    for terrain in 0..2 {
        // The anchor follows the first camera, so a few of the second's vertices are rounded another way.
        assert!(both[terrain][0] >= first[terrain][0] && both[terrain][1] + 10 >= second[terrain][1], "{both:?}");
        assert!(first[terrain][0] > 50 * first[terrain][1] && eager[terrain][0] > 2 * first[terrain][0]);
    }
}

#[test]
fn triangles_have_their_size_in_pixels_in_either_projection() {
    let mut rig = Rig::new();
    let even = TerrainDetail::default().with_triangle_pixels(10.0);
    let terrain = rig.spawn((Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(2048.0)), even));
    let camera = rig.blind_camera(uvec2(400, 400), looking(Vec3::Y * 500.0, Vec3::ZERO));
    let flat = |scale| Projection::from(OrthographicProjection { scale, ..OrthographicProjection::default_3d() });
    let deep = |fov| Projection::from(PerspectiveProjection { fov, ..default() });
    for projection in [flat(0.3), flat(2.0), deep(0.3), deep(1.2)] {
        rig.insert(camera, projection);
        rig.settle();
        let pixels_per_unit = (rig.pixel_of(camera, Vec3::X * 50.0).x as f32 - 200.0) / 50.0;
        let radius = 80.0 / pixels_per_unit;
        let area = std::f32::consts::PI * 80.0 * 80.0
            / triangles_near(&rig.terrain_triangles(terrain), Vec2::ZERO, radius) as f32;
        assert!((6.5..15.0).contains(&(2.0 * area).sqrt()), "{} pixels", (2.0 * area).sqrt());
    }
}

#[test]
fn sixteen_kilometres_reach_one_metre_underfoot_within_the_budget() {
    let mut rig = Rig::new();
    let even = TerrainDetail::default().with_triangle_pixels(10.0);
    let terrain = rig.spawn((Terrain::default().with_size(Vec2::splat(16_384.0)), even));
    rig.frames(1);
    let spot = vec2(-1650.0, 2480.0);
    let eye = rig.query(|terrain| terrain.ground(spot)).unwrap().position + 1.8 * Vec3::Y;
    rig.blind_camera(uvec2(1920, 1080), Transform::from_translation(eye));
    for budget in [128, 16] {
        rig.edit::<TerrainDetail>(terrain).budget_mib = budget;
        rig.settle();
        let (triangles, status) = (rig.terrain_triangles(terrain), rig.status(terrain));
        println!("{status:?}");
        triangles.assert_watertight();
        assert_eq!(triangles.bounds().size(), Vec2::splat(16_384.0));
        assert!(status.memory_bytes <= u64::from(budget) << 20 && status.is_loaded());
        assert!(if budget == 16 { (1.1..8.0).contains(&status.coarsening) } else { status.coarsening == 1.0 });
        assert!(budget == 16 || longest_side_near(&triangles, spot, 30.0) == 1.0);
    }
}

#[test]
fn a_still_camera_dispatches_nothing() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(hilly(512.0));
    let camera = rig.blind_camera(SMALL, Transform::from_xyz(0.0, 20.0, 0.0));
    assert!(!rig.run(terrain_loaded));
    rig.settle();
    let before = rig.status(terrain).clone();
    rig.edit::<Transform>(camera).rotate_y(1.0);
    rig.frames(10);
    assert!(*rig.status(terrain) == before && rig.run(terrain_loaded));
    rig.edit::<Transform>(camera).translation.x += 1.0;
    rig.frames(3);
    assert!(rig.status(terrain).cuts > before.cuts);
}

#[test]
fn an_endless_flight_keeps_its_memory_and_opens_no_crack() {
    let mut rig = Rig::new();
    let terrain = rig.spawn((Terrain::default().endless(4000.0), TerrainDetail::default().with_budget_mib(24)));
    let camera = rig.blind_camera(uvec2(320, 240), default());
    let mut memory = Vec::new();
    for step in 0..=400 {
        let spot = vec2(200.0, 150.0) * step as f32;
        let height = rig.query(|terrain| terrain.height(spot)).unwrap_or(0.0).max(0.0);
        rig.insert(camera, Transform::from_xyz(spot.x, height + 10.0, spot.y));
        rig.frames(1);
        if step <= 20 || step % 80 == 0 {
            rig.settle();
            rig.terrain_triangles(terrain).assert_watertight();
            memory.push((rig.status(terrain).memory_bytes as f32, rig.world().resource::<Assets<Mesh>>().len() as f32));
        }
    }
    let (at_5_km, at_100_km) = (memory[20], memory[memory.len() - 1]);
    println!("bytes and meshes: {at_5_km:?} at 5 km, {at_100_km:?} at 100 km");
    assert!(at_100_km.0 <= 1.1 * at_5_km.0, "{memory:?}");
}

#[test]
fn a_shifted_origin_draws_as_steadily_as_the_start() {
    // The hills repeat, so the far place looks like the start.
    const FAR: f64 = 102_400.0;
    let ripples = |x: f64, z: f64| hills(x.rem_euclid(4096.0), z);
    let mut rig = Rig::new();
    let terrain = rig.spawn((Terrain::from_fn(ripples).endless(500.0), TerrainDebugView::Normals));
    let camera = rig.camera(SMALL, default());
    let mut film = |origin: f64| {
        rig.edit::<Terrain>(terrain).origin = dvec2(origin + 2048.0, 0.0);
        let ground = ripples(2048.0, 0.0) as f32;
        (0..4)
            .map(|step| vec3(0.001 * step as f32, ground + 1.5, 0.0))
            .map(|eye| {
                rig.insert(camera, looking(eye, eye + vec3(0.3, -1.0, -0.5)));
                rig.picture(camera)
            })
            .collect::<Vec<_>>()
    };
    for (near, far) in film(0.0).iter().zip(film(FAR)) {
        assert!(near.coverage() == 1.0 && near.difference(&far).0 < 0.02, "{:?}", near.difference(&far));
    }
}
