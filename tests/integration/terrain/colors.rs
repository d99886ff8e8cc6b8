//! Tint and the colour map.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainFocus},
};

use crate::{
    common::classic,
    materials::image_from,
    rig::{Picture, Rig, looking, pixels},
};

const SIZE: UVec2 = uvec2(128, 128);

/// A pixel for each cell, at its middle.
fn stage(rig: &mut Rig, layers: TerrainLayers) -> (Entity, Entity) {
    let ground = Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(128.0));
    let terrain = rig.spawn((ground, layers.with_variation(0.0), TerrainFocus::new(300.0)));
    let camera = rig.flat_camera(SIZE, 128.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    (terrain, camera)
}

pub fn linear(picture: &Picture, pixel: UVec2) -> Vec3 {
    LinearRgba::from(Srgba::from_vec3(picture.color(pixel) / 255.0)).to_vec3()
}

#[test]
fn tint_covers_the_ground_as_its_brush_fades_and_comes_off_again() {
    let mut rig = Rig::new();
    let own = vec3(0.1, 0.5, 0.2);
    let (terrain, camera) =
        stage(&mut rig, TerrainLayers::new([TerrainLayer::new(LinearRgba::from_vec3(own)).with_roughness(1.0)]));
    let before = rig.picture(camera);
    let light = linear(&before, uvec2(64, 64)).y / own.y;

    // The brush lies across the borders of four tiles.
    let tint = LinearRgba::new(0.8, 0.05, 0.4, 0.75);
    let brush = Brush::new(BrushEffect::Tint(tint), vec3(3.0, 0.0, -5.0), 40.0).with_hardness(0.5);
    rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
    let tinted = rig.picture(camera);
    for pixel in pixels(SIZE) {
        let fading =
            (rig.ray_through(camera, pixel).origin.xz().distance(vec2(3.0, -5.0)) / 20.0 - 1.0).clamp(0.0, 1.0);
        let cover = 0.75 * (1.0 - fading * fading * (3.0 - 2.0 * fading));
        let (shown, expected) = (linear(&tinted, pixel) / light, own.lerp(tint.to_vec3(), cover));
        assert!(shown.abs_diff_eq(expected, 0.02), "{shown} against {expected} at {pixel}");
    }

    let saved = rig.editor(|editor| editor.to_bytes(terrain)).unwrap();
    let remove = Brush::new(BrushEffect::Tint(LinearRgba::NONE), Vec3::ZERO, 60.0).with_hardness(1.0);
    rig.editor(|editor| editor.apply(terrain, &remove)).unwrap();
    assert_eq!(rig.picture(camera), before);
    rig.editor(|editor| editor.load_bytes(terrain, &saved)).unwrap();
    assert_eq!(rig.picture(camera), tinted);
}

#[test]
fn a_color_map_lies_north_up_at_its_own_resolution_and_keeps_the_layers_grain() {
    let mut rig = Rig::new();
    let stripes = rig
        .add(image_from(uvec2(16, 16), TextureFormat::Rgba8Unorm, |at| [0, if at.x < 8 { 60 } else { 180 }, 0, 255]));
    let layers =
        TerrainLayers::new([TerrainLayer::default().with_roughness(1.0).with_color_map(stripes).with_tile_size(16.0)]);
    let (terrain, camera) = stage(&mut rig, layers);
    let bare = rig.picture(camera);
    let light = linear(&bare, uvec2(12, 64)).y / (180.0 / 255.0);

    // Red grows to the east and blue to the south, and the south-east quarter is clear.
    let map = rig.add(image_from(uvec2(100, 60), TextureFormat::Rgba8Unorm, |at| {
        [at.x as u8, 40, 2 * at.y as u8, if at.x >= 50 && at.y >= 30 { 0 } else { 255 }]
    }));
    rig.edit::<TerrainLayers>(terrain).color_map = Some(map);
    let picture = rig.picture(camera);
    for pixel in pixels(SIZE).filter(|pixel| pixel.x % 8 == 4 && pixel.y % 8 == 4) {
        let texel = (pixel.as_vec2() + 0.5) / 128.0 * vec2(100.0, 60.0) - 0.5;
        let grain = if pixel.x % 16 < 8 { 0.5 } else { 1.5 };
        let of_map = vec3(texel.x, 40.0, 2.0 * texel.y) / 255.0 * grain * light;
        let expected = if pixel.min_element() > 64 { linear(&bare, pixel) } else { of_map };
        assert!(
            linear(&picture, pixel).abs_diff_eq(expected, 0.025),
            "{} against {expected} at {pixel}",
            linear(&picture, pixel)
        );
    }
}
