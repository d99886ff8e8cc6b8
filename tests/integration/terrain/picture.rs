//! The terrain among Bevy's other features.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    camera::visibility::{NoFrustumCulling, RenderLayers},
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass},
    image::ImageSampler,
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    math::Affine2,
    mesh::UvChannel,
    pbr::{DefaultOpaqueRendererMethod, ScreenSpaceAmbientOcclusion},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_relief::{
    prelude::*,
    terrain::{TerrainDebugView, TerrainSpacing},
};

use super::hilly;
use crate::{
    common::classic,
    materials::image_from,
    rig::{Rig, degrees, log, looking, mean_and_worst, pixels},
};

const SIZE: UVec2 = uvec2(128, 96);

fn scene(rig: &mut Rig) -> (Entity, Entity) {
    rig.spawn(classic::sun(vec3(0.6, 0.7, 0.2)));
    (
        rig.spawn(hilly(512.0).with_water_level(-4.0)),
        rig.camera(SIZE, looking(vec3(0.0, 25.0, 40.0), vec3(10.0, 0.0, 0.0))),
    )
}

#[test]
fn culling_changes_no_pixel() {
    let mut rig = Rig::new();
    let (terrain, camera) = scene(&mut rig);
    rig.insert(
        terrain,
        (
            TerrainDetail::default().with_triangle_pixels(2.0),
            Transform::from_rotation(Quat::from_rotation_y(0.5)).with_scale(vec3(1.0, 2.0, 0.7)),
        ),
    );
    for target in [vec3(100.0, 0.0, 0.0), vec3(-5.0, 0.0, 45.0), vec3(-50.0, 40.0, -60.0)] {
        rig.insert(camera, looking(vec3(0.0, 25.0, 40.0), target));
        let culled = rig.picture(camera);
        let patches = rig.patches(terrain);
        assert!(culled.coverage() > 0.1 && patches.iter().any(|&patch| !rig.get::<ViewVisibility>(patch).get()));
        patches.iter().for_each(|&patch| rig.insert(patch, NoFrustumCulling));
        assert_eq!(rig.picture(camera), culled);
        patches.iter().for_each(|&patch| _ = rig.world().entity_mut(patch).remove::<NoFrustumCulling>());
    }
}

#[test]
fn a_ridge_behind_the_camera_shades_the_ground_in_front() {
    let mut rig = Rig::new();
    let terrain = rig
        .spawn(Terrain::from_fn(|_, z| 120.0 * (-((z - 150.0) / 20.0).powi(2)).exp()).with_size(Vec2::splat(1024.0)));
    let sun = rig.spawn((
        classic::sun(vec3(0.0, 0.5, 1.0)),
        CascadeShadowConfigBuilder { num_cascades: 1, ..default() }.build(),
    ));
    rig.edit::<DirectionalLight>(sun).shadow_maps_enabled = true;
    let camera = rig.camera(SIZE, looking(vec3(0.0, 10.0, 0.0), vec3(0.0, 0.0, -15.0)));
    let shaded = rig.picture(camera).color(SIZE / 2).length();
    rig.insert(terrain, NotShadowCaster);
    let sunlit = rig.picture(camera).color(SIZE / 2).length();
    assert!(shaded > 0.0 && sunlit > 1.8 * shaded, "{shaded} and {sunlit}");
}

#[test]
fn paused_freezes_detail_and_off_draws_nothing() {
    let mut rig = Rig::new();
    let (terrain, camera) = scene(&mut rig);
    let (running, home) = (rig.picture(camera), *rig.get::<Transform>(camera));
    let triangles = rig.terrain_triangles(terrain).all;

    rig.set_state(TerrainState::Paused);
    rig.insert(camera, looking(vec3(200.0, 30.0, 200.0), Vec3::ZERO));
    assert!(rig.picture(camera).coverage() > 0.3);
    assert!(rig.terrain_triangles(terrain).all == triangles);

    rig.set_state(TerrainState::Off);
    rig.insert(camera, home);
    let before = rig.status(terrain).clone();
    assert_eq!(rig.picture(camera).coverage(), 0.0);
    assert_eq!((rig.status(terrain).cuts, rig.status(terrain).uploaded_bytes), (before.cuts, before.uploaded_bytes));
    assert!(rig.query(|terrain| terrain.height(Vec2::ZERO)).is_some());

    rig.set_state(TerrainState::Running);
    assert_eq!(rig.picture(camera), running);
}

#[test]
fn every_pass_and_effect_draws_the_same_terrain() {
    let mut rig = Rig::new();
    let (terrain, camera) = scene(&mut rig);
    let plain = rig.picture(camera);
    rig.insert(terrain, TerrainDebugView::Normals);
    let normals = rig.picture(camera);
    rig.insert(terrain, TerrainDebugView::Off);
    let ground: Vec<_> = pixels(SIZE).filter(|&pixel| normals.color(pixel) != Vec3::ZERO).collect();
    let check = |rig: &mut Rig, name: &str, range: std::ops::Range<f32>| {
        let difference = rig.picture(camera).difference(&plain).0;
        assert!(range.contains(&difference), "{name}: {difference}");
    };
    let agree = |found: Vec<Vec3>| {
        assert!(
            mean_and_worst(ground.iter().zip(found).map(|(&pixel, normal)| degrees(normal, normals.normal(pixel)))).1
                < 1.0
        )
    };

    rig.insert(camera, Msaa::Sample4);
    check(&mut rig, "MSAA", 0.001..3.0);
    rig.insert(camera, (Msaa::Off, DepthPrepass, NormalPrepass, MotionVectorPrepass));
    check(&mut rig, "prepasses", 0.0..0.1);
    agree(rig.prepass_normals(camera, &ground));

    rig.world().insert_resource(DefaultOpaqueRendererMethod::deferred());
    rig.insert(camera, DeferredPrepass);
    rig.edit::<TerrainLayers>(terrain).water_clarity += 1e-3;
    check(&mut rig, "deferred", 0.0..1.5);
    agree(rig.deferred_normals(camera, &ground));

    rig.insert(camera, (ScreenSpaceAmbientOcclusion::default(), TemporalAntiAliasing::default()));
    check(&mut rig, "SSAO and TAA", 0.01..6.0);
    rig.insert(
        camera,
        DistanceFog { color: Color::WHITE, falloff: FogFalloff::Linear { start: 0.0, end: 100.0 }, ..default() },
    );
    check(&mut rig, "fog", 30.0..255.0);
}

#[test]
fn it_wears_any_material_and_keeps_to_its_render_layers() {
    let mut rig = Rig::new();
    let (terrain, camera) = scene(&mut rig);
    let own_look = rig.picture(camera);
    let red = rig.add::<StandardMaterial>(StandardMaterial { unlit: true, ..Color::srgb(1.0, 0.0, 0.0).into() });
    rig.insert(terrain, MeshMaterial3d(red));
    assert_eq!(rig.picture(camera).color(SIZE / 2), vec3(255.0, 0.0, 0.0));

    let blue =
        rig.add::<NormalMapped>(NormalMapped::default().with_color(Color::srgb(0.0, 0.0, 1.0)).with_reflectance(0.0));
    rig.world().entity_mut(terrain).remove::<MeshMaterial3d<StandardMaterial>>().insert(MeshMaterial3d(blue));
    let color = rig.picture(camera).color(SIZE / 2);
    assert!(color.z > 100.0 && color.x < 10.0, "{color}");

    rig.world().entity_mut(terrain).remove::<MeshMaterial3d<NormalMapped>>().insert(RenderLayers::layer(3));
    assert_eq!(rig.picture(camera).coverage(), 0.0);
    rig.insert(camera, RenderLayers::from_layers(&[0, 3]));
    assert_eq!(rig.picture(camera), own_look);
}

#[test]
fn any_material_reads_a_patchs_normal_tangent_and_level() {
    let mut rig = Rig::new();
    let detail = TerrainDetail::default().with_triangle_pixels(10.0).with_spacing(TerrainSpacing::Integer);
    let terrain = rig.spawn((Terrain::from_fn(|x, z| 0.5 * x - 0.25 * z).with_size(Vec2::splat(1024.0)), detail));
    // A pixel is 0.4 cells wide, so triangles of 10 pixels are 4 cells wide: level 2.
    let camera = rig.flat_camera(SIZE, 0.4 * SIZE.y as f32, looking(Vec3::Y * 200.0, Vec3::ZERO));
    rig.insert(camera, (DepthPrepass, NormalPrepass));

    // Row n of this image has n as its red.
    let mut levels = image_from(uvec2(1, 8), TextureFormat::Rgba8UnormSrgb, |at| [at.y as u8, 0, 0, 255]);
    levels.sampler = ImageSampler::nearest();
    let by_level = StandardMaterial {
        unlit: true,
        base_color_texture: Some(rig.add(levels)),
        base_color_channel: UvChannel::Uv1,
        uv_transform: Affine2::from_scale_angle_translation(vec2(1.0, 1.0 / 8.0), 0.0, vec2(0.0, 0.01)),
        ..default()
    };
    let by_level = rig.add::<StandardMaterial>(by_level);
    rig.insert(terrain, MeshMaterial3d(by_level));
    assert_eq!(rig.picture(camera).color(SIZE / 2).x, 2.0);

    let tilted = image_from(UVec2::ONE, TextureFormat::Rgba8Unorm, |_| [191, 170, 230, 255]);
    let mapped = StandardMaterial { normal_map_texture: Some(rig.add(tilted)), ..default() };
    let mapped = rig.add::<StandardMaterial>(mapped);
    rig.insert(terrain, MeshMaterial3d(mapped));
    let normal = vec3(-0.5, 1.0, 0.25).normalize();
    let tangent = vec3(1.0, 0.5, 0.0).normalize();
    let expected = Mat3::from_cols(tangent, normal.cross(tangent), normal) * (vec3(191.0, 170.0, 230.0) / 127.5 - 1.0);
    for scale in [Vec3::ONE, vec3(-1.0, 1.0, 1.0)] {
        rig.insert(terrain, Transform::from_scale(scale));
        rig.settle();
        let found = rig.prepass_normals(camera, &[SIZE / 2])[0];
        assert!(degrees(found, expected * scale) < 0.3, "{found} at the scale {scale}");
    }
}

#[test]
fn water_is_flat_at_its_level() {
    let mut rig = Rig::new();
    let (terrain, camera) = scene(&mut rig);
    rig.insert(camera, DepthPrepass);
    rig.edit::<Terrain>(terrain).water_level = Some(15.0);
    rig.settle();
    assert!((rig.drawn_points(camera, &[SIZE / 2])[0].y - 15.0).abs() < 0.01);
    rig.edit::<Terrain>(terrain).water_level = None;
    rig.settle();
    assert!(rig.drawn_points(camera, &[SIZE / 2])[0].y < 8.0);
}

#[test]
fn a_bad_terrain_gets_one_error_and_the_game_goes_on() {
    let mut rig = Rig::alone();
    let (good, camera) = scene(&mut rig);
    let picture = rig.picture(camera);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("N10E010.hgt"), [0; 1000]).unwrap();
    for index in 0..5 {
        let (terrain, words) = match index {
            0 => (Terrain::from_heightmap(rig.load(folder.path().join("absent.png"))), ["absent.png", "not found"]),
            1 => (Terrain::from_heightmap(rig.load(folder.path().join("N10E010.hgt"))), ["N10E010.hgt", "truncated"]),
            2 => (hilly(0.0), ["size", "positive"]),
            3 => (hilly(f32::NAN), ["size", "positive"]),
            _ => (Terrain::from_fn(|x, _| x.sqrt()).with_size(Vec2::splat(64.0)), ["source", "NaN"]),
        };
        let bad = rig.spawn(terrain);
        rig.until(|rig| rig.status(bad).error().is_some());
        rig.frames(5);
        log::expect_one(&words);
        rig.world().despawn(bad);
    }
    assert!(rig.picture(camera) == picture && rig.status(good).error().is_none());
}

#[test]
fn a_mirrored_terrain_is_the_mirror_image() {
    let mut rig = Rig::new();
    rig.spawn(classic::sun(vec3(0.0, 0.7, 0.6)));
    let terrain = rig.spawn(hilly(128.0));
    let camera = rig.camera(SIZE, looking(vec3(0.0, 25.0, 40.0), Vec3::ZERO));
    let white = rig.add::<StandardMaterial>(Color::WHITE);
    for has_own_look in [true, false] {
        if !has_own_look {
            rig.insert(terrain, MeshMaterial3d(white.clone()));
        }
        let [plain, mirrored] = [1.0, -1.0].map(|x| {
            rig.insert(terrain, Transform::from_scale(vec3(x, 1.0, 1.0)));
            rig.picture(camera)
        });
        let differences =
            pixels(SIZE).map(|at| plain.color(at).distance(mirrored.color(uvec2(SIZE.x - 1 - at.x, at.y))));
        assert!(plain.coverage() > 0.5 && mean_and_worst(differences).0 < 0.5);
    }
}

#[test]
fn motion_vectors_are_a_static_meshs_at_a_jump_of_the_anchor_and_a_shift_of_origin() {
    let mut rig = Rig::new();
    let terrain = rig.spawn(Terrain::from_fn(|_, _| 0.0).endless(600.0));
    let camera = rig.flat_camera(uvec2(16, 16), 160.0, looking(50.0 * Vec3::Y, Vec3::ZERO));
    rig.insert(camera, (DepthPrepass, MotionVectorPrepass));
    rig.settle();
    let mut anchors = Vec::new();
    for step in 1..=40 {
        let shift = if step % 13 == 0 { 300.0 } else { 0.0 };
        rig.edit::<Terrain>(terrain).origin.x += f64::from(shift);
        rig.edit::<Transform>(camera).translation.x += 40.0 - shift;
        rig.frames(1);
        let patch = rig.patches(terrain)[0];
        anchors.push(rig.get::<Transform>(patch).translation.x + rig.get::<Terrain>(terrain).origin.x as f32);
        let motion = rig.motion_vector(camera, uvec2(8, 8));
        assert!(motion.abs_diff_eq(vec2(-0.25, 0.0), 1e-3), "step {step}: {motion}");
    }
    anchors.dedup();
    assert!(anchors.len() >= 3);
}
