//! Normal sources, parallax, and maps as they are loaded.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    normal_mapped::{Lighting, NormalMappedDebugView, Parallax},
    prelude::*,
    tangent::{Bricks, Green, bake_normal_map, encode_normal, flip_green},
};

use super::{Easel, SIZE, angles, image_from, solid};
use crate::rig::{Rig, degrees, log, looking, mean_and_worst, outside_data, pixels};

#[test]
fn equivalent_maps_give_the_same_normals() {
    let mut easel = Easel::new();
    let heights = Bricks::default().height_map();
    let baked = bake_normal_map(&heights, default()).unwrap();
    let bytes = baked.data.clone().unwrap();
    let two_channels = image_from(UVec2::splat(256), TextureFormat::Rg8Unorm, |at| {
        *bytes[4 * (at.y * 256 + at.x) as usize..].first_chunk::<2>().unwrap()
    });
    let [flipped, heights, baked, two_channels, flat] =
        [flip_green(&baked).unwrap(), heights, baked, two_channels, solid([128, 128, 255])]
            .map(|map| easel.rig.add(map));
    let half = Vec2::splat(0.5);
    let material = NormalMapped::from_normal_map(baked.clone()).with_repeat(half);
    let (mapped, unmapped) = (easel.normals(material.clone()), easel.normals(default()));
    assert!(angles(&mapped, &unmapped).0 > 5.0);

    for (name, other, mean) in [
        ("central differences", NormalMapped::from_height(heights).with_repeat(half), 2.0),
        ("flat detail", material.clone().with_detail_map(flat.clone()), 0.5),
        ("detail alone", NormalMapped::from_normal_map(flat).with_detail_map(baked).with_detail_repeat(0.5), 0.5),
        ("two channels", material.clone().with_normal_map(two_channels), 0.3),
        ("DirectX", material.clone().with_normal_map(flipped).with_green(Green::DirectX), 0.3),
    ] {
        let found = angles(&mapped, &easel.normals(other));
        assert!(found.0 < mean, "{name}: {found:?}");
    }
    assert!(easel.normals(material.clone().with_strength(0.0)).difference(&unmapped).1 <= 1.0);
    easel.rig.set_state(NormalMappedState::Off);
    assert_eq!(easel.normals(material), unmapped);
}

#[test]
fn a_map_that_is_ready_early_is_kept_for_one_that_comes_late() {
    let mut easel = Easel::new();
    let sizes =
        [4, 512, 1024].map(|side| image_from(UVec2::splat(side), TextureFormat::Rgba8Unorm, |_| [128, 128, 255, 255]));
    let [small, medium, large] = sizes.map(|map| easel.rig.add(map));
    let material = NormalMapped::from_normal_map(large).with_color_map(small).with_detail_map(medium);
    let _material = easel.rig.add::<NormalMapped>(material);
    easel.rig.until(|rig| {
        assert!(!rig.messages::<AssetEvent<Image>>().iter().any(|event| matches!(event, AssetEvent::Removed { .. })));
        rig.is_settled()
    });
}

#[test]
fn a_bc5_map_is_read_as_two_channels() {
    let mut easel = Easel::new();
    let mut map = solid([0; 3]);
    // One block whose every texel takes the first end value: 204 in red and 128 in green.
    (map.texture_descriptor.format, map.data) =
        (TextureFormat::Bc5RgUnorm, Some([[204, 0, 0, 0, 0, 0, 0, 0], [128, 0, 0, 0, 0, 0, 0, 0]].concat()));
    let material = NormalMapped::from_normal_map(easel.rig.add(map));
    assert!(degrees(easel.normals(material).normal(SIZE / 2), vec3(0.6, 0.0, 0.8)) < 1.0);
}

#[test]
fn parallax_shifts_a_step_by_the_analytic_amount() {
    let mut easel = Easel::new();
    let step = image_from(UVec2::splat(64), TextureFormat::R32Float, |at| {
        if at.max_element() < 48 { 0.75_f32 } else { 0.0 }.to_le_bytes()
    });
    let material = NormalMapped::from_height(easel.rig.add(step))
        .with_parallax_scale(0.2)
        .with_debug_view(NormalMappedDebugView::Uvs);
    for to_eye in [vec3(0.6, 0.0, 0.8), vec3(0.0, 0.6, 0.8), vec3(-0.48, -0.36, 0.8)] {
        easel.rig.insert(easel.camera, looking(to_eye * 3.0, Vec3::ZERO));
        let flat = easel.paint(material.clone());
        let [on_step, beside] =
            [vec3(-0.1, 0.1, 0.0), vec3(0.42, -0.42, 0.0)].map(|point| easel.rig.pixel_of(easel.camera, point));
        for parallax in [Parallax::Simple, Parallax::Occlusion] {
            let shifted = easel.paint(material.clone().with_parallax(parallax));
            let shift = |pixel| (shifted.color(pixel) - flat.color(pixel)).xy() / 255.0;
            assert!(
                shift(on_step).abs_diff_eq(0.75 * 0.2 * vec2(to_eye.x, -to_eye.y) / to_eye.z, 1.1 / 255.0),
                "{parallax:?} {to_eye}: {}",
                shift(on_step)
            );
            assert!(parallax == Parallax::Occlusion || shift(beside) == Vec2::ZERO);
        }
        assert_eq!(easel.paint(material.clone().with_parallax(Parallax::Occlusion).with_parallax_distance(2.0)), flat);
    }
}

#[test]
fn a_plainly_loaded_file_is_linear_repeating_mipmapped_and_reloaded() {
    let mut easel = Easel::new();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("normals.png");
    let save = |even: Vec3, odd: Vec3| {
        image::RgbImage::from_fn(64, 64, |x, _| image::Rgb(encode_normal(if x % 2 == 0 { even } else { odd })))
            .save(&path)
            .unwrap()
    };
    save(vec3(0.8, 0.0, 0.6), vec3(0.0, 0.8, 0.6));
    let map: Handle<Image> = easel.rig.load(&path);
    let material = NormalMapped::from_normal_map(map.clone());
    let far = easel.normals(material.clone().with_repeat(Vec2::splat(13.0)));
    assert!(mean_and_worst(pixels(SIZE).map(|pixel| degrees(far.normal(pixel), vec3(0.4, 0.4, 0.6)))).1 < 1.0);
    let twice = easel.normals(material.with_repeat(Vec2::splat(2.0)));
    assert!(degrees(twice.normal(uvec2(100, 9)), vec3(0.8, 0.0, 0.6)) < 1.0);
    let own = easel.rig.world().resource::<Assets<Image>>().get(&map).unwrap();
    assert_eq!(
        (own.texture_descriptor.format, own.texture_descriptor.mip_level_count, &own.sampler),
        (TextureFormat::Rgba8UnormSrgb, 1, &default())
    );

    save(Vec3::Z, Vec3::Z);
    easel.rig.world().resource::<AssetServer>().reload(path);
    easel.rig.until(|rig| degrees(rig.glimpse(easel.camera).normal(uvec2(100, 9)), Vec3::Z) < 1.0);
}

#[test]
fn sixteen_bit_heights_keep_their_precision() {
    let mut easel = Easel::new();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ramp.png");
    // The whole ramp is less than one step of eight bits, and near the top, where half floats are coarsest.
    image::ImageBuffer::from_fn(128, 128, |x, _| image::Luma([60_000 + x as u16])).save(&path).unwrap();
    let material = NormalMapped::from_height(easel.rig.load(path)).with_height_scale(0.75 * 65535.0 / 128.0);
    let picture = easel.normals(material);
    assert!(mean_and_worst((4..124).map(|x| degrees(picture.normal(uvec2(x, 60)), vec3(-0.6, 0.0, 0.8)))).1 < 1.5);
}

#[test]
fn a_missing_or_unsupported_image_gets_one_message_and_the_mesh_is_drawn() {
    let mut easel = Easel::on(Rig::alone());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("broken.png"), "no picture").unwrap();
    let green = NormalMapped::default().with_color(LinearRgba::GREEN.into()).with_lighting(Lighting::Unlit);
    let mut stack = image_from(uvec2(4, 8), TextureFormat::Rgba8Unorm, |_| [0; 4]);
    stack.reinterpret_stacked_2d_as_array(2).unwrap();
    for index in 0..3 {
        let (map, words) = match index {
            0 => (easel.rig.load(folder.path().join("absent.png")), ["absent.png", "not found"]),
            1 => (easel.rig.load(folder.path().join("broken.png")), ["broken.png", "Invalid PNG"]),
            _ => (easel.rig.add(stack.clone()), ["left out", "two-dimensional"]),
        };
        assert_eq!(easel.paint(green.clone().with_normal_map(map)).color(SIZE / 2), vec3(0.0, 255.0, 0.0));
        log::expect_one(&words);
    }
}

#[test]
#[ignore = "reads outside data"]
fn a_real_directx_map_agrees_with_its_own_heights() {
    let mut easel = Easel::new();
    let [normals, heights] =
        ["Normal", "Displacement"].map(|map| easel.rig.load(outside_data(&format!("Rock041_2K_{map}.jpg"))));
    let from_heights = easel.normals(NormalMapped::from_height(heights).with_height_scale(0.1));
    let [directx, opengl] = [Green::DirectX, Green::OpenGl].map(|green| {
        let mapped = easel.normals(NormalMapped::from_normal_map(normals.clone()).with_green(green));
        let sum = |a: &crate::rig::Picture, b: &crate::rig::Picture| {
            pixels(SIZE).map(|pixel| a.normal(pixel).xy() * b.normal(pixel).xy()).sum::<Vec2>()
        };
        sum(&mapped, &from_heights) / (sum(&mapped, &mapped) * sum(&from_heights, &from_heights)).map(f32::sqrt)
    });
    println!("correlations of x and y: {directx} as DirectX, {opengl} as OpenGL");
    assert!(directx.min_element() > 0.7 && opengl.y < -0.7);
}

#[test]
fn a_visible_mesh_never_vanishes_while_it_is_converted() {
    let mut easel = Easel::new();
    let map = easel.rig.add(image_from(UVec2::splat(1024), TextureFormat::Rgba8UnormSrgb, |_| [255; 4]));
    // Compiling a pipeline is Bevy's own wait, so that is done first.
    let standard = StandardMaterial { base_color_texture: Some(map), unlit: true, ..default() };
    let other = easel.rig.add(solid([255; 3]));
    easel.paint(NormalMapped::from(&standard).with_color_map(other));
    easel.rig.world().despawn(easel.mesh);
    let mesh = easel.rig.mesh(Rectangle::default(), standard, default());
    easel.rig.settle();
    easel.rig.insert(mesh, bevy_relief::normal_mapped::ConvertToNormalMapped::default());
    let mut frames_converted = 0;
    easel.rig.until(|rig| {
        assert_eq!(rig.glimpse(easel.camera).coverage(), 1.0);
        frames_converted += u32::from(rig.world().get::<MeshMaterial3d<NormalMapped>>(mesh).is_some());
        frames_converted == 3
    });
}

#[test]
fn a_mirrored_entity_shows_no_back_faces_on_itself_or_on_others() {
    let mut easel = Easel::new();
    let material = easel.rig.add::<NormalMapped>(NormalMapped::default());
    easel.rig.insert(easel.mesh, MeshMaterial3d(material.clone()));
    let far_away =
        (easel.rig.get::<Mesh3d>(easel.mesh).clone(), Transform::from_xyz(9.0, 0.0, 0.0).with_scale(Vec3::NEG_ONE));
    easel.rig.spawn((far_away, MeshMaterial3d(material)));
    // A face that is culled must not hide this in the depth prepass either.
    let behind = StandardMaterial { unlit: true, ..Color::srgb(1.0, 0.0, 0.0).into() };
    easel.rig.mesh(Rectangle::default(), behind, Transform::from_xyz(0.0, 0.0, -1.0));
    easel.rig.insert(easel.camera, bevy::core_pipeline::prepass::DepthPrepass);
    for (scale, faces_camera) in
        [(Vec3::ONE, true), (vec3(-1.0, 1.0, 1.0), true), (vec3(-1.0, 1.0, -1.0), false), (vec3(1.0, 1.0, -1.0), false)]
    {
        easel.rig.insert(easel.mesh, Transform::from_scale(scale));
        let color = easel.rig.picture(easel.camera).color(SIZE / 2);
        assert!(if faces_camera { color.y > 0.0 } else { color == 255.0 * Vec3::X }, "{scale}: {color}");
    }
}
