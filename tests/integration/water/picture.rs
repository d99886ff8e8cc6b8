//! The water as it is drawn.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    water::{Lake, River, Sea, WaterClock, WaterLook, WaterState},
};

use super::water_at;
use crate::{
    common::classic,
    rig::{Rig, log, looking, mean_and_worst, pixels},
};

fn unlit(color: LinearRgba) -> StandardMaterial {
    StandardMaterial { unlit: true, ..Color::from(color).into() }
}

/// Pure blue, and opaque at any depth.
fn ink() -> WaterLook {
    let blue = Color::from(LinearRgba::BLUE);
    WaterLook::default()
        .with_color(blue)
        .with_shallow_color(blue)
        .with_sky_color(blue)
        .with_clarity(0.01)
        .with_foam(0.0)
}

fn lens(fov: f32) -> impl Bundle {
    (Projection::from(PerspectiveProjection { fov, far: 1e5, ..default() }), classic::ambient(1.0))
}

#[test]
fn the_query_has_the_waves_that_are_drawn_on_a_wall() {
    const SIZE: UVec2 = uvec2(256, 192);
    let mut rig = Rig::new();
    rig.spawn((Sea::default(), ink().with_wave_height(0.6), Transform::from_xyz(0.0, 3.0, 0.0)));
    rig.mesh(Rectangle::new(99.0, 99.0), unlit(LinearRgba::RED), Transform::from_xyz(100.0, 0.0, -15.0));
    let camera = rig.camera(SIZE, looking(vec3(100.0, 7.0, 0.0), vec3(100.0, 3.0, -15.0)));
    rig.insert(camera, lens(0.07));
    let mut heights = Vec::new();
    for offset in [0.0, 1.1, 3599.0, 1803.3] {
        rig.world().resource_mut::<WaterClock>().offset = offset;
        let picture = rig.picture(camera);
        for x in (0..SIZE.x).step_by(16) {
            let first_wet = (0..SIZE.y).map(|y| uvec2(x, y)).find(|&pixel| picture.color(pixel).z > 60.0).unwrap();
            let ray = rig.ray_through(camera, first_wet);
            let drawn = ray.get_point((-15.0 - ray.origin.z) / ray.direction.z);
            heights.push((drawn.y, water_at(&mut rig, drawn.xz()).unwrap().height));
        }
    }
    let (_, farthest) = mean_and_worst(heights.iter().map(|(drawn, asked)| (drawn - asked).abs()));
    let (_, highest_wave) = mean_and_worst(heights.iter().map(|(_, asked)| (asked - 3.0).abs()));
    println!("within {farthest}, with waves of {highest_wave}");
    assert!(farthest < 0.02 && highest_wave > 0.1);

    rig.set_state(WaterState::Paused);
    assert_eq!(rig.picture(camera), rig.picture(camera));
    rig.set_state(WaterState::Off);
    assert!(rig.picture(camera).pixels.iter().all(|pixel| pixel[2] == 0));
}

/// A bowl with a wavy shore, and a trench to the north that lies lower than its water and stays dry.
fn bowl(x: f64, z: f64) -> f64 {
    let bowl = 0.3 * (x.hypot(z) - 40.0) + 1.5 * (x / 6.0).sin() * (z / 5.0).cos();
    bowl.min(6.0).min(0.8 * (z + 75.0).abs() - 5.0)
}

#[test]
fn shores_and_banks_are_drawn_where_the_query_has_them_from_near_and_far() {
    const SIZE: UVec2 = uvec2(160, 160);
    let mut rig = Rig::new();
    rig.skip_easing();
    // A material of its own, which the water does not colour.
    let red = MeshMaterial3d::<StandardMaterial>(rig.add(unlit(LinearRgba::RED)));
    rig.spawn((Terrain::from_fn(bowl).with_size(Vec2::splat(1024.0)), red));
    rig.spawn((Lake::default().with_height(0.0), ink().with_wave_height(0.0)));
    rig.spawn((
        River::through([vec3(-300.0, 12.0, 80.0), vec3(0.0, 7.0, 75.0), vec3(300.0, 1.0, 90.0)])
            .with_width(14.0)
            .with_depth(3.0),
        ink(),
    ));
    let camera = rig.camera(SIZE, default());
    rig.insert(camera, lens(0.8));
    for distance in [700.0, 250.0, 90.0] {
        rig.insert(camera, looking(vec3(0.0, 0.8, 0.6) * distance, Vec3::ZERO));
        let picture = rig.picture(camera);
        let rays: Vec<_> = pixels(SIZE).map(|pixel| rig.ray_through(camera, pixel)).collect();
        // The point where a ray meets the ground is under water if the ray has passed through the surface.
        let truth: Vec<_> = rig.run(move |ground: TerrainQuery, water: bevy_relief::water::WaterQuery| {
            let is_wet =
                |ray: &Ray3d| ground.cast_ray(*ray, 1e4).is_some_and(|hit| water.at(hit.position.xz()).is_some());
            rays.iter().map(is_wet).collect::<Vec<_>>()
        });
        let is_wet = |pixel: UVec2| truth[(pixel.y * SIZE.x + pixel.x) as usize];
        let inner = pixels(SIZE - 2).map(|pixel| pixel + 1);
        let clear_of_shore =
            inner.filter(|&pixel| pixels(uvec2(3, 3)).all(|offset| is_wet(pixel + offset - 1) == is_wet(pixel)));
        let wrong: Vec<_> = clear_of_shore.filter(|&pixel| (picture.color(pixel).z > 60.0) != is_wet(pixel)).collect();
        assert!(wrong.is_empty() && truth.iter().filter(|&&wet| wet).count() > 300, "from {distance}: {wrong:?}");
    }
}

#[test]
fn water_deepens_in_colour_and_shows_what_is_in_it_to_every_kind_of_camera() {
    const SIZE: UVec2 = uvec2(64, 64);
    let mut rig = Rig::alone();
    let sand = TerrainLayers::new([TerrainLayer::new(LinearRgba::rgb(0.5, 0.4, 0.25))]).with_variation(0.0);
    let terrain = rig.spawn((Terrain::from_fn(|x, _| -0.5 * (x + 20.0)).with_size(Vec2::splat(128.0)), sand));
    rig.spawn((Sea::default(), WaterLook::default().with_wave_height(0.0).with_foam(0.0).with_ripples(0.0)));
    rig.mesh(Cuboid::new(5.0, 0.2, 5.0), unlit(LinearRgba::RED), Transform::from_xyz(20.0, -0.5, 15.0));
    let cameras = [(); 5].map(|()| {
        let camera = rig.camera(SIZE, looking(Vec3::Y * 80.0, Vec3::ZERO));
        rig.insert(camera, lens(0.8));
        camera
    });
    rig.insert(cameras[1], Msaa::Sample4);
    rig.insert(cameras[2], TemporalAntiAliasing::default());
    rig.insert(
        cameras[3],
        DistanceFog { color: Color::WHITE, falloff: FogFalloff::Exponential { density: 2e-4 }, ..default() },
    );
    rig.insert(cameras[4], looking(vec3(20.0, -8.0, 15.0), vec3(20.0, 0.0, 15.0)));

    let check = |rig: &mut Rig, camera: Entity| {
        let picture = rig.picture(camera);
        let color = |x: f32, z: f32| picture.color(rig.pixel_of(camera, vec3(x, 0.0, z)));
        let [dry, shallow, middling, deep] = [-25.0, -18.5, -14.0, 20.0].map(|x| color(x, 0.0));
        assert!(
            dry.x > shallow.x && shallow.x > middling.x && middling.x > deep.x && deep.z > 1.15 * deep.x,
            "{dry} {shallow} {middling} {deep}"
        );
        assert!(
            shallow.x > 0.5 * dry.x && color(20.0, 15.0).x > deep.x + 80.0,
            "{dry} {shallow} {}",
            color(20.0, 15.0)
        );
    };
    cameras[..4].iter().for_each(|&camera| check(&mut rig, camera));

    // From below, even what is nearer than the surface is seen through water.
    let from_below = rig.picture(cameras[4]).color(SIZE / 2);
    assert!((40.0..220.0).contains(&from_below.x) && from_below.z > 20.0, "{from_below}");

    cameras[1..].iter().for_each(|&camera| _ = rig.world().despawn(camera));
    rig.world().insert_resource(DefaultOpaqueRendererMethod::deferred());
    // A material takes the new method only once it has changed.
    rig.edit::<TerrainLayers>(terrain).water_clarity += 1.0;
    rig.insert(cameras[0], (DepthPrepass, DeferredPrepass));
    check(&mut rig, cameras[0]);
    // wgpu warns of Bevy's own deferred pass.
    assert!(log::take().iter().all(|line| line.contains("@invariant")));
}
