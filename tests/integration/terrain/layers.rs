//! Textured layers, against the query.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    tangent::{Green, encode_normal},
    terrain::{Band, BrushEffect, LayerHeights, TerrainDebugView, TerrainFocus},
};

use crate::{
    common::classic,
    materials::{image_from, solid},
    rig::{Rig, degrees, looking, pixels},
};

const SIZE: UVec2 = uvec2(128, 128);

/// The corners of the colour cube, with grey for black.
fn color(layer: usize) -> Vec3 {
    if layer == 0 {
        Vec3::splat(128.0)
    } else {
        Vec3::from([1, 2, 4].map(|bit| if layer & bit == 0 { 0.0 } else { 255.0 }))
    }
}

#[test]
fn eight_layers_show_where_the_query_says() {
    let mut rig = Rig::new();
    let layers = (0..8).map(|index| {
        let layer = TerrainLayer::default()
            .with_roughness(1.0)
            .with_color_map(rig.add(solid(color(index).to_array().map(|byte| byte as u8))));
        match index {
            0..=4 => layer.with_heights(Band::above(index as f32 * 5.0 - 12.0, 1.5)),
            5 => layer.with_slopes(Band::above(40.0, 6.0)),
            _ => layer.with_heights(Band::NONE),
        }
    });
    let layers = TerrainLayers::new(layers).with_heights(LayerHeights::Absolute);
    let splat = image_from(uvec2(8, 8), TextureFormat::Rgba8UnormSrgb, |at| {
        [0, 0, if at.x < 3 && at.y < 2 { 255 } else { 0 }, 0]
    });
    let layers = layers.with_splat_maps([None, Some(rig.add(splat))]);
    let ground = |x: f64, z: f64| 0.22 * x + 1.5 * (z - 45.0).max(0.0);
    let terrain = rig.spawn((Terrain::from_fn(ground).with_size(Vec2::splat(128.0)), layers, TerrainFocus::new(300.0)));
    let camera = rig.flat_camera(SIZE, 126.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Paint(7), vec3(30.0, 0.0, -20.0), 15.0)))
        .unwrap();

    let (picture, mut seen) = (rig.picture(camera), [0; 8]);
    for pixel in pixels(SIZE) {
        let point = rig.ray_through(camera, pixel).origin.xz();
        let Some(expected) =
            rig.query(|terrain| terrain.layer_weights(point)).unwrap().iter().position(|&weight| weight > 0.9)
        else {
            continue;
        };
        // Shading and variation change the brightness, so the hue decides; then grey or white.
        let shown = picture.color(pixel);
        let is_grey = expected % 7 == 0;
        assert!(
            degrees(shown, color(expected)) < 12.0 && (!is_grey || (shown.y > 140.0) == (expected == 7)),
            "layer {expected} at {pixel}: {shown}"
        );
        seen[expected] += 1;
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}

#[test]
fn normal_maps_tilt_the_right_way_on_flats_and_cliffs() {
    let mut rig = Rig::new();
    let tilt = vec3(0.36, 0.48, 0.8);
    let map = rig.add(solid(encode_normal(tilt)));
    let terrain = rig.spawn((TerrainDebugView::Normals, TerrainFocus::new(1000.0)));
    let camera = rig.camera(uvec2(32, 32), default());
    // The ground's slope along x and z, then the directions that are right and up in the image.
    let cases = [
        (Vec2::ZERO, Vec3::X, Vec3::NEG_Z),
        (vec2(0.0, -40.0), Vec3::X, Vec3::Y),
        (vec2(0.0, 40.0), Vec3::NEG_X, Vec3::Y),
        (vec2(-40.0, 0.0), Vec3::NEG_Z, Vec3::Y),
    ];
    for (index, (slope, right, up)) in cases.into_iter().cycle().take(8).enumerate() {
        let green = if index < 4 { Green::OpenGl } else { Green::DirectX };
        let layer = |own| {
            TerrainLayer::default().with_heights(if own == index { Band::ALL } else { Band::NONE }).with_green(green)
        };
        let layers = TerrainLayers::new(
            (0..8).map(|own| if own == index { layer(own).with_normal_map(map.clone()) } else { layer(own) }),
        );
        let normal = vec3(-slope.x, 1.0, -slope.y).normalize();
        rig.insert(
            terrain,
            (
                Terrain::from_fn(move |x, z| slope.as_dvec2().dot((x, z).into())).with_size(Vec2::splat(32.0)),
                layers.with_variation(0.0),
            ),
        );
        rig.insert(camera, looking(normal * 6.0, Vec3::ZERO));
        let (shown, expected) =
            (rig.picture(camera).normal(uvec2(16, 16)), tilt.x * right + green.sign() * tilt.y * up + tilt.z * normal);
        assert!(degrees(shown, expected) < 2.0, "layer {index}: {shown} against {expected}");
    }
}

#[test]
fn a_layers_map_covers_the_length_asked_for_and_follows_an_image_that_keeps_changing() {
    let mut rig = Rig::new();
    let halves =
        |left: [u8; 4]| {
            image_from(UVec2::splat(512), TextureFormat::Rgba8UnormSrgb, move |at| {
                if at.x < 256 { left } else { [0, 0, 255, 255] }
            })
        };
    let map = rig.add(halves([255, 0, 0, 255]));
    let terrain = rig.spawn(Terrain::from_fn(|_, _| 0.0));
    let camera = rig.flat_camera(SIZE, 8192.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    for tile_size in [3000.0, 8192.0] {
        let layer = TerrainLayer::default().with_color_map(map.clone()).with_tile_size(tile_size);
        rig.insert(terrain, TerrainLayers::new([layer]).with_variation(0.0));
        let picture = rig.picture(camera);
        for x in 0..SIZE.x {
            let (color, place) = (picture.color(uvec2(x, 64)), (64.0 * (x as f32 + 0.5) / tile_size).fract());
            assert!((place % 0.5 - 0.25).abs() > 0.2 || (color.x > color.z) == (place < 0.5), "{tile_size} at {x}");
        }
    }
    rig.until(|rig| {
        *rig.asset(&map) = halves([0, 255, 0, 255]);
        rig.glimpse(camera).color(uvec2(30, 64)).y > 100.0
    });
}
