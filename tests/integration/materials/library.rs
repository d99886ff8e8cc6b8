//! Worked cases, on the CPU and through the shipped WGSL.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::tangent::*;

use super::image_from;
use crate::rig::{Rig, degrees};

#[test]
fn worked_cases_on_the_cpu() {
    for (heights, normal, bytes) in [
        ([0.3, 0.7, 0.0, 0.0], vec3(-0.5145, 0.0, 0.8575), [62, 128, 237]),
        ([0.0, 0.0, 0.3, 0.7], vec3(0.0, -0.5145, 0.8575), [128, 62, 237]),
        ([0.5; 4], Vec3::Z, [128, 128, 255]),
    ] {
        let found = normal_from_heights(heights[0], heights[1], heights[2], heights[3], 3.0);
        assert!(found.abs_diff_eq(normal, 1e-4) && encode_normal(found) == bytes, "{found}");
        assert!(
            degrees(decode_normal(bytes), normal) < 0.4
                && degrees(decode_two_channel_normal([bytes[0], bytes[1]]), normal) < 0.4
        );
    }
    assert!(matches!(encode_normal(normal_from_heights(0.75, 0.25, 0.0, 0.0, 3.0)), [204, 128, 229 | 230]));

    // A triangle in the plane whose normal is (0.6, 0, 0.8), then one on the sphere's.
    let uvs = [Vec2::Y, Vec2::ONE, Vec2::ZERO];
    for (tangent, up, mapped, expected) in [
        (vec3(0.8, 0.0, -0.6), Vec3::Y, vec3(0.6, 0.0, 0.8), vec3(0.96, 0.0, 0.28)),
        (Vec3::X, vec3(0.0, 0.8, -0.6), vec3(0.0, 0.6, 0.8), vec3(0.0, 0.96, 0.28)),
    ] {
        let frame = triangle_frame([Vec3::ZERO, 2.0 * tangent, 3.0 * up], uvs).unwrap();
        assert!(
            (Mat3::from_cols(frame.tangent, frame.bitangent, frame.normal) * mapped).abs_diff_eq(expected, 1e-5)
                && frame.handedness == 1.0
        );
    }
}

#[test]
fn a_mirrored_triangle_is_left_handed_and_a_degenerate_one_is_reported() {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Y];
    let mirrored = triangle_frame(corners, [Vec2::ONE, Vec2::Y, Vec2::X]).unwrap();
    assert_eq!((mirrored.tangent, mirrored.bitangent, mirrored.handedness), (Vec3::NEG_X, Vec3::Y, -1.0));
    assert_eq!(triangle_frame(corners, [Vec2::ZERO, Vec2::ONE, Vec2::splat(2.0)]), Err(DegenerateTriangle::Uvs));
    assert_eq!(triangle_frame(corners, [Vec2::NAN; 3]), Err(DegenerateTriangle::Uvs));
    assert_eq!(triangle_frame([Vec3::X; 3], [Vec2::ZERO, Vec2::X, Vec2::Y]), Err(DegenerateTriangle::Positions));
}

#[test]
fn worked_cases_in_wgsl() {
    let cases = [
        ("t::normal_from_heights(0.3, 0.7, 0.0, 0.0, 3.0)", vec3(-0.5145, 0.0, 0.8575)),
        ("t::normal_from_heights(0.75, 0.25, 0.0, 0.0, 3.0)", vec3(0.6, 0.0, 0.8)),
        ("t::normal_from_heights(0.0, 0.0, 0.3, 0.7, 3.0)", vec3(0.0, -0.5145, 0.8575)),
        (
            "floor(255.0 * t::encode_normal(t::normal_from_heights(0.3, 0.7, 0.0, 0.0, 3.0)) + 0.5)",
            vec3(62.0, 128.0, 237.0),
        ),
        ("floor(255.0 * t::encode_normal(vec3(0.0, 0.0, 1.0)) + 0.5)", vec3(128.0, 128.0, 255.0)),
        ("t::decode_normal(vec3(0.8, 0.5, 0.9))", vec3(0.6, 0.0, 0.8)),
        ("t::flip_green(t::decode_two_channel_normal(vec2(0.5, 0.8)))", vec3(0.0, -0.6, 0.8)),
        ("vec3(t::parallax_offset(vec3(0.0, 0.6, 0.8), 1.0, 0.03), 0.0)", vec3(0.0, -0.0225, 0.0)),
        (
            "t::from_tangent_space(t::frame_from_tangent(vec3(0.6, 0.0, 0.8), vec4(0.8, 0.0, -0.6, 1.0)), vec3(0.6, 0.0, 0.8))",
            vec3(0.96, 0.0, 0.28),
        ),
        ("t::orthonormal_frame(vec3(0.6, 0.0, 0.8), vec4(1.0, 0.0, 0.0, 1.0)).tangent", vec3(0.8, 0.0, -0.6)),
        ("t::frame_from_tangent(vec3(0.0, 0.0, 1.0), vec4(1.0, 0.0, 0.0, -1.0)).bitangent", Vec3::NEG_Y),
        ("t::sphere_frame(vec3(0.0, 0.6, 0.8)).tangent", Vec3::X),
        ("t::sphere_frame(vec3(0.0, 0.6, 0.8)).bitangent", vec3(0.0, 0.8, -0.6)),
        ("t::sphere_frame(vec3(0.0, 1.0, 0.0)).tangent", Vec3::X),
        ("t::from_tangent_space(t::sphere_frame(vec3(0.0, 0.6, 0.8)), vec3(0.0, 0.6, 0.8))", vec3(0.0, 0.96, 0.28)),
        ("t::blend_normals(vec3(0.6, 0.0, 0.8), vec3(0.0, 0.6, 0.8))", vec3(0.6, 0.6, 0.64).normalize()),
        (
            "t::blinn_phong(vec3(0.5), vec3(0.0, 0.0, 1.0), vec3(0.6, 0.0, 0.8), vec3(-0.6, 0.0, 0.8), 0.25, 32.0)",
            Vec3::splat(0.65),
        ),
    ];
    let answers = cases.map(|(expression, _)| expression).join(",\n");
    let source = format!(
        "#import bevy_relief::tangent as t\nfn answer(index: vec4f) -> vec4f {{ var all = array({answers}); return vec4(all[u32(index.x)], 0.0); }}"
    );
    let indices: Vec<_> = (0..cases.len()).map(|index| Vec4::splat(index as f32)).collect();
    for ((expression, expected), found) in
        cases.iter().zip(Rig::with(TangentSpacePlugin::default()).compute(&source, None, &indices))
    {
        assert!(found.xyz().abs_diff_eq(*expected, 1e-4), "{expression} gave {found}");
    }
}

#[test]
fn baking_follows_its_edge_and_depth_settings() {
    let heights =
        image_from(uvec2(4, 1), TextureFormat::R32Float, |at| [0.5_f32, 0.7, 0.5, 0.3][at.x as usize].to_le_bytes());
    let first_texel = |settings| bake_normal_map(&heights, settings).unwrap().data.unwrap();
    assert_eq!(first_texel(default())[..4], [62, 128, 237, 255]);
    assert_eq!(first_texel(BakeSettings::default().with_edges(MapEdges::Clamp).with_depth(6.0))[..3], [62, 128, 237]);
    let fine = first_texel(BakeSettings::default().with_bits(BitDepth::Sixteen));
    assert!(u16::from_le_bytes([fine[0], fine[1]]).abs_diff(15909) <= 1);

    let flipped = flip_green(&super::solid([10, 62, 237])).unwrap();
    assert_eq!(flipped.data.unwrap()[..3], [10, 193, 237]);
    assert_eq!(bake_normal_map(&Image { data: None, ..heights }, default()), Err(MapError::NoData));
}

#[test]
fn the_bricks_tile_and_have_the_classic_profile() {
    let bricks = Bricks::new(4);
    let heights = bricks.height_map();
    let height = |x: usize, y: usize| {
        f32::from(u16::from_le_bytes(heights.data.as_ref().unwrap().as_chunks().0[y * 256 + x])) / 65535.0
    };
    assert!(
        [height(1, 16), height(30, 1), height(32, 48)] == [0.0; 3]
            && [height(32, 16), height(0, 48)].iter().all(|top| (0.8..=1.0).contains(top))
    );
    assert!((height(255, 48) - height(0, 48)).abs() < 0.02);
    let baked = bake_normal_map(&heights, default()).unwrap().data.unwrap();
    assert!(baked.iter().zip(bricks.normal_map().data.unwrap()).all(|(a, b)| a.abs_diff(b) <= 1));
}
