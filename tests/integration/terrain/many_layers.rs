//! Thirty-two layers: where they show, moving them, and exporting them.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    terrain::{Band, BrushEffect, EditError, LayerHeights, TerrainFocus, TerrainHistory},
};

use super::{
    colors::linear,
    hilly,
    history::bits,
    levels::{ground, sculpt},
};
use crate::{
    common::classic,
    materials::{image_from, solid},
    rig::{self, Rig, looking, pixels},
};

const SIZE: UVec2 = uvec2(128, 128);

/// Far apart in a cube of colours.
fn color(layer: usize) -> Vec3 {
    vec3((layer % 4) as f32 * 70.0 + 30.0, (layer / 4 % 4) as f32 * 70.0 + 30.0, (layer / 16) as f32 * 200.0 + 30.0)
}

#[test]
fn thirty_two_layers_show_where_the_query_says() {
    let mut rig = Rig::new();
    // Every third lies by a rule, four come from a splat map, and the rest are painted.
    let is_ruled = |layer: usize| layer.is_multiple_of(3) && !(28..32).contains(&layer);
    let layers = (0..32).map(|index| {
        let heights = if is_ruled(index) { Band::above(index as f32 - 15.0, 0.5) } else { Band::NONE };
        let map = rig.add(solid(color(index).to_array().map(|byte| byte as u8)));
        TerrainLayer::default()
            .with_roughness(1.0)
            .with_color_map(map)
            .with_heights(heights)
            .with_hollows(index as f32 / 10.0)
    });
    let mut layers = TerrainLayers::new(layers).with_heights(LayerHeights::Absolute).with_variation(0.1);
    let splat = image_from(uvec2(16, 8), TextureFormat::Rgba8Unorm, |at| {
        std::array::from_fn::<_, 4, _>(|channel| if at.y == 7 && at.x as usize / 4 == channel { 255 } else { 0 })
    });
    layers.more_splat_maps = vec![None, None, None, None, None, Some(rig.add(splat))];
    let ground = Terrain::from_fn(|x, z| 0.24 * x + 2.0 * (z / 15.0).sin()).with_size(Vec2::splat(128.0));
    let terrain = rig.spawn((ground, layers, TerrainFocus::new(300.0)));
    let camera = rig.flat_camera(SIZE, 126.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    rig.frames(1);
    for (place, layer) in (0..28).filter(|&layer| !is_ruled(layer)).enumerate() {
        let center = vec3((place % 6) as f32 * 18.0 - 45.0, 0.0, (place / 6) as f32 * 18.0 - 50.0);
        let brush = Brush::new(BrushEffect::Paint(layer), center, 12.0).with_hardness(0.5);
        rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
    }

    let picture = rig.picture(camera);
    let mut seen = [0; 32];
    // The last layer lies in the south-east corner.
    let light = linear(&picture, uvec2(125, 126)).x / Srgba::gamma_function(color(31).x / 255.0);
    for pixel in pixels(SIZE) {
        let point = rig.ray_through(camera, pixel).origin.xz();
        let (all, first_eight) =
            rig.query(|query| (query.all_layer_weights(point).unwrap(), query.layer_weights(point).unwrap()));
        assert!(all[..8] == first_eight && (all.iter().sum::<f32>() - 1.0).abs() < 1e-4);
        let Some(expected) = all.iter().position(|&weight| weight > 0.9) else { continue };
        let shown = 255.0 * Srgba::from(LinearRgba::from_vec3(linear(&picture, pixel) / light)).to_vec3();
        let nearest = (0..32).min_by_key(|&layer| color(layer).distance(shown) as u32);
        assert_eq!(nearest, Some(expected), "{shown} at {pixel}");
        seen[expected] += 1;
    }
    assert!(seen.iter().all(|&count| count > 60), "{seen:?}");
}

#[test]
fn a_layer_reaches_lower_in_hollows_and_less_far_on_crests() {
    let _turn = rig::with_others();
    let mut rig = Rig::server(TerrainPlugin::default());
    // A slope down to the south, with a gully at x = 0 and a crest at x = 64.
    let furrowed = |x: f64, z: f64| -0.5 * z - 8.0 * (x / 64.0 * std::f64::consts::PI).cos();
    let snow = TerrainLayer::default().with_heights(Band::above(0.0, 10.0)).with_hollows(2.0);
    let layers = TerrainLayers::new([TerrainLayer::default(), snow]).with_heights(LayerHeights::Absolute);
    rig.spawn((Terrain::from_fn(furrowed).with_size(Vec2::splat(512.0)), layers.with_variation(0.0)));
    rig.frames(1);
    let snow_lines = [0.0, 32.0, 64.0].map(|x| {
        rig.query(|query| {
            let mut points = (-1000..1000).map(|step| vec2(x, step as f32 / 10.0));
            query.height(points.find(|&point| query.layer_weights(point).unwrap()[1] < 0.5).unwrap()).unwrap()
        })
    });
    // The gully's sides rise by 8 within 32, which is a slope of 1/8 averaged over both axes: wholly hollow.
    assert!(Vec3::from(snow_lines).abs_diff_eq(vec3(-20.0, 0.0, 20.0), 0.1), "{snow_lines:?}");
}

fn painted_terrain() -> (Rig, Entity) {
    let mut rig = Rig::server((AssetPlugin::default(), ImagePlugin::default(), TerrainPlugin::default()));
    let splat =
        rig.add(image_from(uvec2(2, 2), TextureFormat::Rgba8Unorm, |at| [0, 200 * at.x as u8, 0, 90 * at.y as u8]));
    let layer = |index| TerrainLayer::default().with_name(format!("{index}")).with_heights(Band::NONE);
    let layers = TerrainLayers::new((0..6).map(layer)).with_splat_maps([Some(splat), None]);
    let terrain = rig.spawn((hilly(192.0), layers));
    rig.frames(1);
    sculpt(&mut rig, terrain, 4);
    (rig, terrain)
}

#[test]
fn paint_and_splat_maps_follow_a_layer_that_moves_and_undo_brings_a_removed_one_back() {
    let _turn = rig::with_others();
    let (mut rig, terrain) = painted_terrain();
    let before = (bits(&mut rig, terrain), rig.get::<TerrainLayers>(terrain).clone());
    let (_, old) = ground(&mut rig, terrain);
    let mut history = TerrainHistory::default();
    let mut reorder = |rig: &mut Rig, order: &[usize]| {
        history.end_stroke();
        history.record(terrain, rig.editor(|editor| editor.reorder_layers(terrain, order)).unwrap());
        rig.frames(1);
    };

    let order = [0, 3, 5, 4, 1, 2];
    reorder(&mut rig, &order);
    for (new, old) in ground(&mut rig, terrain).1.iter().flatten().zip(old.iter().flatten()) {
        assert!(new.iter().zip(order).all(|(new, index)| (new - old[index]).abs() < 1e-4), "{new:?} from {old:?}");
    }
    reorder(&mut rig, &[0, 1, 2, 3, 4]);
    assert_eq!(rig.get::<TerrainLayers>(terrain).layers.iter().map(|layer| &*layer.name).collect::<String>(), "03541");
    for order in [&[][..], &[0, 0], &[5]] {
        assert!(matches!(rig.editor(|editor| editor.reorder_layers(terrain, order)), Err(EditError::LayerOrder)));
    }

    while rig.editor(|editor| history.undo(editor)).unwrap() {}
    assert!((bits(&mut rig, terrain), rig.get::<TerrainLayers>(terrain).clone()) == before);
}

#[test]
fn exported_splat_maps_hold_the_weights_of_each_sample() {
    let _turn = rig::with_others();
    let (mut rig, terrain) = painted_terrain();
    rig.edit::<TerrainLayers>(terrain).layers[5] = TerrainLayer::default().with_slopes(Band::above(30.0, 10.0));
    let folder = tempfile::tempdir().unwrap();
    let ground = rig.query(|query| query.snapshot(terrain)).unwrap().ignoring_holes();
    let paths = ground.export_splat_maps(Rect::new(-96.0, -50.0, 20.0, 96.0), folder.path().join("splat.png")).unwrap();
    assert_eq!(paths, ["splat_0.png", "splat_1.png"].map(|name| folder.path().join(name)));

    let maps: Vec<_> = paths.iter().map(|path| image::open(path).unwrap().to_rgba8()).collect();
    assert_eq!(maps[1].dimensions(), (117, 147));
    for at in pixels(uvec2(117, 147)) {
        for (layer, weight) in
            ground.all_layer_weights(at.as_vec2() - vec2(96.0, 50.0)).unwrap().into_iter().enumerate()
        {
            assert!(
                (f32::from(maps[layer / 4][(at.x, at.y)][layer % 4]) - 255.0 * weight).abs() < 0.6,
                "{layer} at {at}"
            );
        }
    }
}
