//! How near the drawn ground is to the samples, with default settings.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    terrain::{Band, BrushEffect, TerrainDebugView, TerrainFocus},
};

use super::modifiers::{Shaft, Stripe, modifier_plugin};
use crate::{
    common::classic,
    materials::image_from,
    rig::{
        Rig, looking, outside_data, pixels, signed,
        skyline::{SkylineErrors, baked_landscape, seeded_poses, true_skyline},
    },
};

const HD: UVec2 = uvec2(1280, 720);
/// In pixels, for Bevy's default lens.
const HD_FOCAL_LENGTH: f32 = 869.1;

fn far_camera(rig: &mut Rig, size: UVec2, pose: Transform) -> Entity {
    let camera = rig.camera(size, pose);
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e6, ..default() }));
    camera
}

/// The same pixels as at 720p, but only the middle ones.
fn narrow_camera(rig: &mut Rig, side: u32, pose: Transform) -> Entity {
    let camera = rig.camera(UVec2::splat(side), pose);
    let fov = 2.0 * (side as f32 / 2.0 / HD_FOCAL_LENGTH).atan();
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e6, fov, ..default() }));
    camera
}

struct Findings {
    skylines: SkylineErrors,
    /// The part of the props that stand within 2 pixels of the drawn ground, in the worst band of distances.
    props: f32,
    most_triangles: u32,
}

/// Looks at a terrain from eight poses. `map` has its samples.
fn survey(map: &Heightmap, terrain: impl FnOnce(&mut Rig) -> Terrain) -> Findings {
    let mut rig = Rig::new();
    rig.skip_easing();
    let source = terrain(&mut rig);
    let white = rig.add::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
    let terrain = rig.spawn((source, MeshMaterial3d(white)));
    let camera = far_camera(&mut rig, HD, default());
    let size = (map.size() - 1).as_vec2() * map.cell_size();

    let mut skylines = SkylineErrors::default();
    let mut most_triangles = 0;
    // For each doubling of the distance: how many props are near enough, and how many there are.
    let mut bands = [Vec2::ZERO; 20];
    for pose in seeded_poses(map) {
        rig.insert(camera, pose);
        rig.insert(terrain, Visibility::Hidden);
        rig.settle();
        rig.insert(terrain, Visibility::Inherited);
        skylines.add(&rig.picture(camera), &true_skyline(map, &pose, HD));
        let status = rig.status(terrain);
        most_triangles = most_triangles.max(status.triangles);

        let triangles = rig.terrain_triangles(terrain);
        for reach in [0.02, 0.15, 1.0].map(|part| part * size * 0.987) {
            let area = Rect::from_center_half_size(pose.translation.xz(), reach);
            let drawn = triangles.heights(area, 150);
            rig.query(|terrain| {
                for (point, height) in drawn.iter().filter_map(|point| Some((point, terrain.height(point.xz())?))) {
                    let distance = point.distance(pose.translation);
                    let is_near = (point.y - height).abs() * HD_FOCAL_LENGTH / distance <= 2.0;
                    bands[distance.log2() as usize] += vec2(is_near.into(), 1.0);
                }
            });
        }
    }
    let shares: Vec<_> = bands.iter().filter(|band| band.y > 2000.0).map(|band| band.x / band.y).collect();
    println!("{skylines}; props {shares:?}; {most_triangles} triangles");
    assert!(shares.len() >= 5);
    Findings { skylines, props: shares.into_iter().fold(1.0, f32::min), most_triangles }
}

#[test]
fn the_landscapes_skyline_and_props_are_within_two_pixels() {
    let map = baked_landscape();
    let generated = survey(&map, |_| Terrain::default().without_water().with_size(Vec2::splat(4096.0)));
    let baked = survey(&map, |rig| Terrain::from_heightmap(rig.add(map.clone())));
    for Findings { skylines, props, .. } in [generated, baked] {
        assert!(skylines.within_two() >= 0.98 && skylines.worst() <= 4 && props >= 0.99);
    }
}

#[test]
#[ignore = "reads outside data"]
fn a_real_maps_skyline_is_within_two_pixels_with_few_triangles() {
    let map = Heightmap::open(outside_data("N44W072.hgt"), &default()).unwrap();
    let found = survey(&map, |rig| Terrain::from_heightmap(rig.add(map.clone())));
    assert!(found.skylines.within_two_at_the_worst_pose() >= 0.99 && found.props >= 0.99);
    assert!(found.most_triangles <= 160_000);
}

#[test]
fn a_thin_tower_stands_in_the_distance_whether_a_map_or_an_edit_has_it() {
    let mut rig = Rig::new();
    let size = UVec2::splat(2049);
    // Two samples wide, and on no coarse lattice.
    let is_tower = |at: UVec2| (1025..=1026).contains(&at.x) && (301..=302).contains(&at.y);
    let map = Heightmap::new(size, pixels(size).map(|at| if is_tower(at) { 20.0 } else { 0.0 }).collect()).unwrap();
    let map = rig.add::<Heightmap>(map);
    let terrain = rig.spawn((Terrain::from_heightmap(map), TerrainDebugView::Normals));
    let foot = vec3(1.5, 0.0, -722.5);
    let camera = narrow_camera(&mut rig, 96, looking(foot + vec3(0.0, 10.0, 500.0), foot + 10.0 * Vec3::Y));
    let top = |rig: &mut Rig| {
        let picture = rig.picture(camera);
        pixels(picture.size).find(|&pixel| picture.color(pixel) != Vec3::ZERO).unwrap().y
    };
    let from_map = top(&mut rig);
    rig.insert(terrain, Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(2048.0)));
    let level = top(&mut rig);
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(foot, 1.0, 20.0).with_hardness(1.0))).unwrap();
    let expected = rig.pixel_of(camera, foot + 20.0 * Vec3::Y).y;
    assert!(from_map.abs_diff(expected) <= 2 && top(&mut rig).abs_diff(expected) <= 2 && level > expected + 15);
}

#[test]
fn a_hole_keeps_its_size_at_any_distance() {
    let mut rig = Rig::with((ReliefPlugins, modifier_plugin));
    rig.skip_easing();
    let terrain = rig.spawn((Terrain::from_fn(|_, _| 0.0), TerrainDebugView::Normals));
    let camera = narrow_camera(&mut rig, 128, default());
    rig.frames(1);
    // The first lies on a sample of every coarse lattice, and the others on none.
    let holes = [Vec3::ZERO, vec3(1037.0, 0.0, 533.0), vec3(-1045.0, 0.0, 715.0)];
    for center in &holes[..2] {
        rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, *center, 2.5))).unwrap();
    }
    rig.spawn((Shaft(2.5), Transform::from_translation(holes[2])));

    let even = TerrainDetail::default().with_triangle_pixels(10.0);
    for detail in [TerrainDetail::default(), even] {
        rig.insert(terrain, detail);
        for (center, distance) in
            holes.into_iter().flat_map(|hole| [100.0, 400.0, 700.0, 3000.0].map(|far| (hole, far)))
        {
            rig.insert(camera, looking(center + distance * Vec3::Y, center));
            let picture = rig.picture(camera);
            let sky: Vec<_> = pixels(picture.size).filter(|&pixel| picture.color(pixel) == Vec3::ZERO).collect();
            let reach = sky.iter().map(|pixel| (pixel.as_vec2() + 0.5 - 64.0).length()).fold(0.0, f32::max);
            let radius = (sky.len() as f32 / std::f32::consts::PI).sqrt();
            // Its 21 samples take 62 triangles with them, which reach 3.6 cells.
            let [true_radius, true_reach] =
                [(31.0 / std::f32::consts::PI).sqrt(), 3.6].map(|cells| cells * HD_FOCAL_LENGTH / distance);
            assert!(
                (radius - true_radius).abs() < 2.0 && reach < true_reach + 2.0,
                "{center} from {distance}: {radius}, {reach}"
            );
        }
    }
}

#[test]
fn a_painted_line_is_unbroken_in_the_distance() {
    let mut rig = Rig::with((ReliefPlugins, modifier_plugin));
    let layers = [
        TerrainLayer::new(Color::srgb(0.0, 0.0, 1.0)),
        TerrainLayer::new(Color::srgb(1.0, 0.0, 0.0)).with_heights(Band::NONE),
    ];
    // Each line is 2 cells wide, and slants across every lattice.
    let line = |z: f32| 0.13 * z + 5.0;
    let splat = image_from(UVec2::splat(2048), TextureFormat::Rgba8Unorm, |at| {
        let point = at.as_vec2() + 0.5 - 1024.0;
        [0, if (point.x - 150.0 - line(point.y)).abs() < 1.0 { 255 } else { 0 }, 0, 0]
    });
    let layers = TerrainLayers::new(layers).with_variation(0.0).with_splat_maps([Some(rig.add(splat)), None]);
    let terrain = rig.spawn((Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(2048.0)), layers));
    rig.spawn((
        Stripe(vec2(2.0, 700.0)),
        Transform::from_xyz(line(0.0) - 150.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(0.13_f32.atan())),
    ));
    rig.frames(1);
    rig.editor(|editor| {
        for z in (-300..300).map(|z| z as f32) {
            editor
                .apply(terrain, &Brush::new(BrushEffect::Paint(1), vec3(line(z), 0.0, z), 1.1).with_hardness(1.0))
                .unwrap();
        }
    });
    let camera = narrow_camera(&mut rig, 192, looking(2500.0 * Vec3::Y, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));

    let picture = rig.picture(camera);
    for (offset, z) in [-150.0, 0.0, 150.0].into_iter().flat_map(|offset| (-250..250).map(move |z| (offset, z as f32)))
    {
        let on_line = picture.color(rig.pixel_of(camera, vec3(offset + line(z), 0.0, z)));
        let beside = picture.color(rig.pixel_of(camera, vec3(offset + line(z) + 60.0, 0.0, z)));
        assert!(on_line.x > beside.x + 30.0, "the line at {offset} is broken at {z}: {on_line} beside {beside}");
    }
}

#[test]
fn many_focus_points_leave_the_camera_its_detail() {
    let mut rig = Rig::new();
    rig.skip_easing();
    let terrain = rig.spawn(super::hilly(8192.0));
    rig.blind_camera(uvec2(640, 360), Transform::from_xyz(0.0, 20.0, 0.0));
    let near_camera = |rig: &mut Rig| {
        rig.settle();
        let triangles = rig.terrain_triangles(terrain);
        triangles.assert_watertight();
        triangles.in_world().filter(|corners| corners[0].xz().length() < 300.0).count()
    };
    let alone = near_camera(&mut rig);
    let mut random = fastrand::Rng::with_seed(4);
    for more in [16, 200] {
        for _ in 0..more {
            let spot = Vec2::from_angle(3.2 * signed(&mut random)) * (2000.0 + 2000.0 * random.f32());
            rig.spawn((TerrainFocus::default(), Transform::from_xyz(spot.x, 0.05 * spot.x, spot.y)));
        }
        assert!(near_camera(&mut rig) >= alone);
        let status = rig.status(terrain);
        assert!(status.coarsening == 1.0 && status.memory_bytes <= 128 << 20);
    }
}
