//! The lit picture.

use bevy::{
    core_pipeline::prepass::DepthPrepass, image::ImageSampler, prelude::*, render::render_resource::TextureFormat,
};
use bevy_relief::{
    normal_mapped::{Lighting, Parallax},
    prelude::*,
    tangent::{Bricks, Hemispheres},
};

use super::{Easel, SIZE, image_from, solid};
use crate::{
    common::classic,
    rig::{Picture, looking, mean_and_worst, pixels},
};

fn linear(picture: &Picture, pixel: UVec2) -> Vec3 {
    LinearRgba::from(Srgba::from_vec3(picture.color(pixel) / 255.0)).to_vec3()
}

#[test]
fn each_hemispheres_brightest_point_follows_the_light() {
    let mut easel = Easel::new();
    let material = NormalMapped::from_normal_map(easel.rig.add(Hemispheres::new(2, 2).normal_map()))
        .with_color(Color::linear_rgb(0.2, 0.2, 0.2))
        .with_roughness(0.3);
    let sun = easel.rig.spawn(());
    for step in 0..6 {
        let to_light = (0.9 * Vec2::from_angle(step as f32)).extend(1.0).normalize();
        easel.rig.insert(sun, classic::sun(to_light));
        let picture = easel.paint(material.clone());
        // The highlight lies where the normal is halfway between the light and the eye.
        let expected = 32.0 + 25.6 * (to_light + Vec3::Z).normalize().xy() * vec2(1.0, -1.0);
        for corner in pixels(uvec2(2, 2)).map(|dome| dome * 64) {
            let brightness = |pixel: UVec2| picture.color(corner + pixel).x as u32;
            let dome = pixels(UVec2::splat(64)).filter(|pixel| pixel.as_vec2().distance(Vec2::splat(31.5)) < 23.0);
            let top = dome.clone().map(brightness).max().unwrap();
            let brightest: Vec<_> =
                dome.filter(|&pixel| brightness(pixel) == top).map(|pixel| pixel.as_vec2() + 0.5).collect();
            let middle = brightest.iter().sum::<Vec2>() / brightest.len() as f32;
            assert!(middle.distance(expected) < 1.5, "step {step}: {middle} against {expected}");
        }
    }
}

#[test]
fn it_matches_a_correctly_set_up_standard_material() {
    let mut easel = Easel::new();
    easel.shape(Mesh::from(Rectangle::default()).with_generated_tangents().unwrap(), default());
    easel.rig.mesh(Sphere::new(0.1), StandardMaterial::default(), Transform::from_xyz(0.1, 0.1, 0.3));
    easel.rig.spawn((
        DirectionalLight { illuminance: 800.0, shadow_maps_enabled: true, ..default() },
        looking(vec3(1.0, 1.0, 1.0), Vec3::ZERO),
    ));
    easel.rig.spawn((
        PointLight { intensity: 4000.0, color: Color::srgb(1.0, 0.5, 0.2), ..default() },
        Transform::from_xyz(-0.4, 0.0, 0.5),
    ));
    easel.rig.spawn((
        SpotLight { intensity: 6000.0, outer_angle: 0.3, ..default() },
        looking(vec3(0.3, -0.6, 0.8), vec3(0.2, -0.3, 0.0)),
    ));
    easel.rig.insert(
        easel.camera,
        (DepthPrepass, DistanceFog { falloff: FogFalloff::Exponential { density: 0.05 }, ..default() }),
    );
    let bricks = Bricks::default();
    let data = image_from(uvec2(64, 64), TextureFormat::Rgba8Unorm, |at| {
        [255 - at.x as u8, 90 + 2 * at.y as u8, 3 * at.x as u8, 255]
    });
    let cutout = image_from(uvec2(64, 64), TextureFormat::Rgba8UnormSrgb, |at| [200, 120, 90, 40 + 3 * at.y as u8]);
    let [normals, data, glow, cutout] = [bricks.normal_map(), data, solid([30, 0, 60]), cutout]
        .map(|map| easel.rig.add(Image { sampler: ImageSampler::linear(), ..map }));
    for alpha_mode in [AlphaMode::Opaque, AlphaMode::Mask(0.4), AlphaMode::Blend, AlphaMode::Add] {
        let standard = StandardMaterial {
            base_color_texture: Some(cutout.clone()),
            normal_map_texture: Some(normals.clone()),
            metallic_roughness_texture: Some(data.clone()),
            occlusion_texture: Some(data.clone()),
            emissive_texture: Some(glow.clone()),
            emissive: LinearRgba::WHITE,
            metallic: 0.8,
            perceptual_roughness: 0.9,
            uv_transform: bevy::math::Affine2::from_scale(Vec2::splat(0.5)),
            alpha_mode,
            ..default()
        };
        let ours = easel.paint(NormalMapped::from(&standard));
        let standard = MeshMaterial3d::<StandardMaterial>(easel.rig.add(standard));
        easel.rig.world().entity_mut(easel.mesh).remove::<MeshMaterial3d<NormalMapped>>().insert(standard);
        let difference = easel.rig.picture(easel.camera).difference(&ours);
        println!("{alpha_mode:?}: {difference:?}");
        assert!(difference.0 < 0.5 && ours.coverage() > 0.05, "{alpha_mode:?}: {difference:?}");
        easel.rig.world().entity_mut(easel.mesh).remove::<MeshMaterial3d<StandardMaterial>>();
    }
}

#[test]
fn blinn_phong_is_the_classic_formula_under_the_scenes_lights() {
    let mut easel = Easel::new();
    let albedo = vec3(0.5, 0.2, 0.12);
    let material =
        NormalMapped::default().with_color(LinearRgba::from_vec3(albedo).into()).with_lighting(Lighting::BlinnPhong);
    let classic_color =
        |to_light: Vec3| albedo * (0.05 + to_light.z) + 0.25 * (to_light + Vec3::Z).normalize().z.powi(32);
    easel.rig.insert(easel.camera, classic::ambient(0.05));
    let to_light = vec3(0.28, 0.0, 0.96);
    let sun = easel.rig.spawn(classic::sun(to_light));
    assert!(linear(&easel.paint(material.clone()), SIZE / 2).abs_diff_eq(classic_color(to_light), 0.01));
    easel.rig.world().despawn(sun);

    // One unit away, this many lumens are as bright as that sun.
    let intensity = 4.0 * std::f32::consts::PI.powi(2) / bevy::camera::Exposure::default().exposure();
    let lamp = easel.rig.spawn((PointLight { intensity, ..default() }, Transform::from_translation(to_light)));
    assert!(linear(&easel.paint(material.clone()), SIZE / 2).abs_diff_eq(classic_color(to_light), 0.015));
    easel.rig.world().despawn(lamp);
    easel.rig.spawn((
        SpotLight { intensity, inner_angle: 0.1, outer_angle: 0.2, ..default() },
        looking(to_light, Vec3::ZERO),
    ));
    let spot = easel.paint(material);
    assert!(
        linear(&spot, SIZE / 2).abs_diff_eq(classic_color(to_light), 0.015)
            && linear(&spot, uvec2(5, 5)).abs_diff_eq(0.05 * albedo, 0.003)
    );
}

#[test]
fn a_step_shadows_the_ground_beside_it_and_leaves_the_ambient_light() {
    let mut easel = Easel::new();
    easel.rig.insert(easel.camera, classic::ambient(0.2));
    let step = easel.rig.add(image_from(UVec2::splat(128), TextureFormat::R8Unorm, |at| {
        [if (64..96).contains(&at.x) { 255 } else { 0 }]
    }));
    let material = NormalMapped::from_height(step).with_parallax_scale(0.2).with_parallax_steps(64);
    for lighting in [Lighting::Pbr, Lighting::BlinnPhong] {
        let material = material.clone().with_lighting(lighting);
        let ambient_only = easel.paint(material.clone());
        // From 45 degrees, the shadow is 0.2 long: 26 pixels.
        let sun = easel.rig.spawn(classic::sun(vec3(1.0, 0.0, 1.0)));
        let [plain, shadowed] = [Parallax::Occlusion, Parallax::ShadowedOcclusion]
            .map(|parallax| easel.paint(material.clone().with_parallax(parallax)));
        let same = |a: &Picture, x| a.color(uvec2(x, 64)).distance(shadowed.color(uvec2(x, 64))) < 6.0;
        assert!(same(&ambient_only, 48) && !same(&plain, 48) && same(&plain, 34) && same(&plain, 80), "{lighting:?}");
        easel.rig.world().despawn(sun);
    }
}

#[test]
fn specular_antialiasing_calms_sparkle() {
    let mut easel = Easel::new();
    easel.rig.spawn(classic::sun(vec3(0.5, 0.3, 1.0)));
    let bumps = NormalMapped::from_normal_map(easel.rig.add(Hemispheres::new(1, 1).normal_map()))
        .with_repeat(Vec2::splat(9.3))
        .with_color(Color::BLACK)
        .with_roughness(0.15)
        .with_reflectance(0.2);
    let [raw, calmed] = [false, true].map(|on| {
        let picture = easel.paint(bumps.clone().with_specular_antialiasing(on));
        mean_and_worst(pixels(SIZE).map(|pixel| picture.color(pixel).x)).1
    });
    assert!(raw > 2.0 * calmed && calmed > 20.0, "{raw} and {calmed}");
}
