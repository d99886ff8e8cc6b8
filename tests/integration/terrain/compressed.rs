//! Large and compressed layer maps.

use bevy::{
    asset::RenderAssetUsages,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::TextureFormat,
        settings::{WgpuFeatures, WgpuSettings},
        texture::GpuImage,
    },
};
use bevy_relief::{
    prelude::*,
    tangent::encode_normal,
    terrain::{Band, LayerHeights, TerrainDebugView, TerrainFocus},
};

use crate::{
    common::classic,
    materials::{image_from, solid},
    rig::{self, Rig, degrees, log, looking, pixels},
};

const SIZE: UVec2 = uvec2(64, 64);

/// A block of BC7's mode 6 whose two ends are the same colour. Each channel's lowest bit is 1.
fn bc7_block(color: [u8; 3]) -> [u8; 16] {
    let mut bits = 1_u128 << 6 | 0b11 << 63;
    for (channel, byte) in color.into_iter().chain([255]).enumerate() {
        bits |= (u128::from(byte >> 1) * 0b1000_0001) << (7 + 14 * channel);
    }
    bits.to_le_bytes()
}

/// A KTX2 file of sRGB BC7 with every mip level, as Bevy loads it. `color` is given a block's UV.
fn bc7(side: u32, color: impl Fn(Vec2) -> [u8; 3]) -> Image {
    let level = |level: u32| {
        let blocks = (side >> level).div_ceil(4);
        pixels(UVec2::splat(blocks))
            .flat_map(|at| bc7_block(color((at.as_vec2() + 0.5) / blocks as f32)))
            .collect::<Vec<_>>()
    };
    let levels: Vec<_> = (0..=side.ilog2()).map(level).collect();
    let descriptor_at = 80 + 24 * levels.len() as u32;
    let descriptor = [44, 0, 2 | 40 << 16, 134 | 1 << 8 | 2 << 16, 0x0303, 16, 0, 127 << 16, 0, 0, u32::MAX];
    let header = [146, 1, side, side, 0, 0, 1, levels.len() as u32, 0, descriptor_at, 44, 0, 0, 0, 0, 0, 0];
    let mut file = [&b"\xabKTX 20\xbb\r\n\x1a\n"[..], &header.map(u32::to_le_bytes).concat()].concat();
    let mut start = u64::from(descriptor_at) + 44;
    for length in levels.iter().map(|level| level.len() as u64) {
        file.extend([start, length, length].map(u64::to_le_bytes).concat());
        start += length;
    }
    file.extend(descriptor.map(u32::to_le_bytes).concat().into_iter().chain(levels.concat()));
    let (kind, usage) = (ImageType::Extension("ktx2"), RenderAssetUsages::MAIN_WORLD);
    Image::from_buffer(&file, kind, CompressedImageFormats::BC, true, ImageSampler::Default, usage).unwrap()
}

fn quarters(uv: Vec2) -> [u8; 3] {
    [if uv.x < 0.5 { 201 } else { 31 }, if uv.y < 0.5 { 201 } else { 31 }, 91]
}

fn plain(side: u32, color: impl Fn(Vec2) -> [u8; 3]) -> Image {
    image_from(UVec2::splat(side), TextureFormat::Rgba8UnormSrgb, |at| {
        let [red, green, blue] = color((at.as_vec2() + 0.5) / side as f32);
        [red, green, blue, 255]
    })
}

fn stage(rig: &mut Rig) -> (Entity, Entity) {
    let terrain = rig.spawn((Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(64.0)), TerrainFocus::new(99.0)));
    let camera = rig.flat_camera(SIZE, 64.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    (terrain, camera)
}

fn layer(rig: &mut Rig, color: Image) -> TerrainLayer {
    TerrainLayer::default().with_color_map(rig.add(color)).with_tile_size(64.0)
}

fn wear(rig: &mut Rig, terrain: Entity, layers: impl IntoIterator<Item = TerrainLayer>) {
    rig.insert(terrain, TerrainLayers::new(layers).with_variation(0.0).with_heights(LayerHeights::Absolute));
}

/// What the GPU holds in textures of this width, by their formats and sizes.
fn gpu_bytes(rig: &mut Rig, width: u32) -> u64 {
    let textures =
        rig.render_world().resource::<RenderAssets<GpuImage>>().iter().map(|(_, image)| &image.texture_descriptor);
    let of_levels = textures.filter(|texture| texture.size.width == width).flat_map(|texture| {
        (0..texture.mip_level_count)
            .map(|level| texture.format.theoretical_memory_footprint(texture.mip_level_size(level).unwrap()))
    });
    of_levels.sum()
}

#[test]
fn a_bc7_layer_looks_the_same_in_a_quarter_of_the_memory() {
    let mut rig = Rig::alone();
    let (terrain, camera) = stage(&mut rig);
    let tilt = vec3(0.36, 0.48, 0.8);
    let shown = [plain, bc7].map(|make: fn(u32, fn(Vec2) -> [u8; 3]) -> Image| {
        let [mut color, mut normals] = [make(512, quarters), make(512, |_| encode_normal(vec3(0.36, 0.48, 0.8)))];
        (color.asset_usage, normals.asset_usage) = (RenderAssetUsages::MAIN_WORLD, RenderAssetUsages::MAIN_WORLD);
        let layer = layer(&mut rig, color).with_normal_map(rig.add(normals));
        wear(&mut rig, terrain, [layer]);
        rig.insert(terrain, TerrainDebugView::Normals);
        assert!(degrees(rig.picture(camera).normal(uvec2(9, 9)), vec3(tilt.x, tilt.z, -tilt.y)) < 2.0);
        rig.insert(terrain, TerrainDebugView::Off);
        (rig.picture(camera), gpu_bytes(&mut rig, 512), rig.status(terrain).texture_bytes)
    });
    let [(plain_picture, plain_bytes, plain_reported), (picture, bytes, reported)] = shown;
    assert!(picture.difference(&plain_picture).0 < 1.0 && picture.color(uvec2(9, 9)) != picture.color(uvec2(50, 9)));
    assert!(
        (plain_bytes, bytes) == (plain_reported, reported) && (bytes as f64 / plain_bytes as f64 - 0.25).abs() < 1e-3
    );
    assert_eq!(log::take(), [""; 0]);

    // Of two that cover half each, the higher shows. Sizes that differ meet at the smaller.
    for (heights, red) in [([11, 241], false), ([241, 11], true)] {
        let layers =
            [([201, 1, 1], 256), ([1, 1, 201], 512)].into_iter().zip(heights).map(|((color, side), height)| {
                layer(&mut rig, bc7(side, |_| color))
                    .with_height_map(rig.add(bc7(16, |_| [height; 3])))
                    .with_heights(Band::above(0.0, 1.0))
            });
        let layers: Vec<_> = layers.collect();
        wear(&mut rig, terrain, layers);
        let color = rig.picture(camera).color(uvec2(9, 9));
        assert!((color.x > 3.0 * color.z) == red && (color.z > 3.0 * color.x) != red, "{color}");
        assert!(gpu_bytes(&mut rig, 256) < 2 * 256 * 256 * 3 / 2 && log::take().is_empty());
    }

    let mixed = [layer(&mut rig, solid([9, 9, 9])), layer(&mut rig, bc7(512, quarters))];
    wear(&mut rig, terrain, mixed);
    assert!(rig.picture(camera).color(uvec2(9, 50)).abs_diff_eq(picture.color(uvec2(9, 50)), 8.0));
    log::expect_one(&["colour maps are not kept compressed", "some are not compressed"]);
}

#[test]
fn a_gpu_without_bc7_gets_it_unpacked() {
    let turn = rig::alone();
    let settings = WgpuSettings {
        disabled_features: Some(WgpuFeatures::TEXTURE_COMPRESSION_BC | WgpuFeatures::TEXTURE_COMPRESSION_BC_SLICED_3D),
        ..default()
    };
    let mut rig = Rig::build(settings, TerrainPlugin::default()).holding(turn);
    let (terrain, camera) = stage(&mut rig);
    let pictures = [plain(64, quarters), bc7(64, quarters)].map(|map| {
        let layer = layer(&mut rig, map);
        wear(&mut rig, terrain, [layer]);
        rig.picture(camera)
    });
    assert_eq!(pictures[0], pictures[1]);
    log::expect_one(&["this GPU lacks their format"]);
}

#[test]
fn a_map_of_4096_texels_shows_every_one() {
    let mut rig = Rig::new();
    let (terrain, _) = stage(&mut rig);
    let checks = image_from(UVec2::splat(4096), TextureFormat::R8Unorm, |at| [255 * ((at.x ^ at.y) & 1) as u8]);
    let layer = layer(&mut rig, checks);
    wear(&mut rig, terrain, [layer]);
    let camera = rig.flat_camera(SIZE, 1.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    let picture = rig.picture(camera);
    assert!(pixels(SIZE).all(|at| (picture.color(at).y > 128.0) == ((at.x ^ at.y) & 1 == 1)));
}
