//! Nothing that a user made moves or vanishes in silence.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{Band, BrushEffect, Resampling, TerrainError, TerrainSaved, terrain_failed},
};

use super::hilly;
use crate::{
    common::classic,
    rig::{self, Rig, log, looking, pixels},
};

const PIT: Vec3 = vec3(100.0, 0.0, 40.0);

fn level(side: f32) -> Terrain {
    Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(side))
}

fn server(terrain: Terrain) -> (Rig, Entity) {
    let mut rig = Rig::server((AssetPlugin::default(), TerrainPlugin::default()));
    let terrain = rig.spawn(terrain);
    rig.frames(1);
    (rig, terrain)
}

fn height(rig: &mut Rig, at: Vec3) -> f32 {
    rig.query(|terrain| terrain.height(at.xz())).unwrap()
}

#[test]
fn edits_keep_their_place_on_any_grid_and_so_do_undo_and_saved_files() {
    let others = [
        level(1024.0),
        level(512.0).endless(900.0),
        level(512.0).with_cell_size(0.5),
        level(511.0),
        level(512.0).with_cell_size(3.0),
    ];
    for other in others {
        let (mut rig, terrain) = server(level(512.0));
        let undo = rig.editor(|editor| editor.apply(terrain, &Brush::lower(PIT, 20.0, 4.0))).unwrap();
        let saved = rig.editor(|editor| editor.to_bytes(terrain)).unwrap();
        let depths = |rig: &mut Rig| Vec3::from([0.0, 12.5, 24.0].map(|x| -height(rig, PIT + x * Vec3::X)));
        rig.insert(terrain, other.clone());
        rig.frames(1);
        assert!(depths(&mut rig).abs_diff_eq(vec3(4.0, 2.0, 0.0), 0.05), "{other:?}");
        rig.editor(|editor| editor.revert(terrain, &undo)).unwrap();
        assert_eq!(depths(&mut rig), Vec3::ZERO, "{other:?}");
        rig.editor(|editor| editor.load_bytes(terrain, &saved)).unwrap();
        assert!(depths(&mut rig).abs_diff_eq(vec3(4.0, 2.0, 0.0), 0.05), "{other:?}");
    }
}

#[test]
fn shrinking_and_growing_again_loses_nothing() {
    let (mut rig, terrain) = server(level(512.0));
    for effect in [BrushEffect::Raise(3.0), BrushEffect::Paint(2), BrushEffect::CutHole] {
        rig.editor(|editor| editor.apply(terrain, &Brush::new(effect, PIT, 2.7))).unwrap();
    }
    let around =
        |rig: &mut Rig| rig.query(|query| query.height_grid(terrain, Rect::new(80.0, 20.0, 120.0, 60.0))).unwrap();
    let before = around(&mut rig);
    for other in [level(64.0), level(512.0).with_cell_size(16.0), level(512.0).with_cell_size(0.001), level(64.0)] {
        rig.insert(terrain, other.clone());
        rig.frames(1);
        assert_eq!(rig.status(terrain).error() == Some(&TerrainError::EditsLeftOut), other.cell_size < 0.01);
    }
    // Even through an edit and a file, while it is small.
    rig.editor(|editor| {
        editor.apply(terrain, &Brush::raise(Vec3::ZERO, 5.0, 1.0)).unwrap();
        let saved = editor.to_bytes(terrain).unwrap();
        editor.clear(terrain).and_then(|()| editor.load_bytes(terrain, &saved)).unwrap();
    });
    rig.insert(terrain, level(512.0));
    rig.frames(1);
    assert!(around(&mut rig) == before && height(&mut rig, Vec3::ZERO) == 1.0);
}

#[test]
fn edits_stay_on_their_part_of_a_map_that_is_stretched_cropped_or_resampled() {
    let (mut rig, terrain) = server(level(1.0));
    let map = Terrain::from_heightmap(rig.add(Heightmap::new(UVec2::splat(301), vec![0.0; 301 * 301]).unwrap()));
    rig.insert(terrain, map.clone());
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::lower(PIT, 3.0, 4.0))).unwrap();
    let cropped = map.clone().with_crop(URect::new(200, 100, 300, 300));
    let on_crop = vec3(0.0, 0.0, -10.0);
    for (other, place) in [
        (map.with_size(Vec2::splat(900.0)), 3.0 * PIT),
        (cropped.clone(), on_crop),
        (cropped.with_resampling(Resampling::new(0.25)), on_crop),
    ] {
        rig.insert(terrain, other);
        rig.frames(1);
        assert_eq!(height(&mut rig, place), -4.0);
    }
}

#[test]
fn edits_on_other_ground_load_with_a_warning() {
    let turn = rig::alone();
    let (rig, terrain) = server(Terrain::landscape(0));
    let mut rig = rig.holding(turn);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Flatten, PIT, 9.0))).unwrap();
    let saved = rig.editor(|editor| editor.to_bytes(terrain)).unwrap();
    for (other, is_same) in
        [(Terrain::landscape(0).with_cell_size(0.7).endless(99.0), true), (Terrain::landscape(1), false)]
    {
        rig.insert(terrain, other);
        rig.frames(1);
        rig.editor(|editor| editor.load_bytes(terrain, &saved)).unwrap();
        if is_same { assert_eq!(log::take(), [""; 0]) } else { log::expect_one(&["other ground"]) }
    }
}

#[test]
fn weak_paint_adds_up_at_any_frame_rate_and_erasing_reaches_nothing() {
    for rate in [30, 240, 1000] {
        let (mut rig, terrain) = server(level(16.0));
        let mut brush_for = |effect: BrushEffect, seconds: u32| {
            let brush = Brush::new(effect, Vec3::ZERO, 2.0).with_strength(0.5 / rate as f32);
            rig.editor(|editor| (0..seconds * rate).for_each(|_| drop(editor.apply(terrain, &brush).unwrap())));
            rig.query(|terrain| terrain.layer_weights(Vec2::ZERO)).unwrap()[2]
        };
        let painted = brush_for(BrushEffect::Paint(2), 10);
        assert!(painted >= 0.99 && (painted < 0.999 || rate > 240), "{rate}: {painted}");
        assert_eq!(brush_for(BrushEffect::ErasePaint, 22), 0.0, "{rate}");
    }
}

#[test]
fn soft_paint_is_drawn_without_rings() {
    let mut rig = Rig::new();
    let layers = [TerrainLayer::new(Color::BLACK), TerrainLayer::new(Color::WHITE).with_heights(Band::NONE)];
    let terrain = rig.spawn((level(64.0), TerrainLayers::new(layers).with_variation(0.0)));
    let camera = rig.flat_camera(UVec2::splat(512), 64.0, looking(50.0 * Vec3::Y, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Paint(1), Vec3::ZERO, 30.0).with_strength(0.4)))
        .unwrap();
    let picture = rig.picture(camera);
    let linear = |pixel: UVec2| Srgba::gamma_function(picture.color(pixel).x / 255.0);
    let (black, middle) = (linear(UVec2::ONE), linear(UVec2::splat(256)));
    for pixel in pixels(uvec2(500, 1)).map(|at| at + uvec2(6, 256)) {
        let weight = rig.query(|terrain| terrain.layer_weights((pixel.as_vec2() + 0.5) / 8.0 - 32.0)).unwrap()[1];
        // Four bits would be out by up to 0.033.
        assert!((0.4 * (linear(pixel) - black) / (middle - black) - weight).abs() < 0.008, "{pixel}");
    }
}

#[test]
fn a_terrain_that_replaces_a_removed_one_starts_clean() {
    let mut rig = Rig::new();
    let layer = TerrainLayer::default().with_color_map(rig.add(crate::materials::solid([9, 99, 9])));
    let assets =
        |rig: &mut Rig| (rig.world().resource::<Assets<Image>>().len(), rig.world().resource::<Assets<Mesh>>().len());
    rig.settle();
    let without_terrain = assets(&mut rig);
    let terrain = rig.spawn((level(512.0), TerrainLayers::new([layer])));
    rig.settle();
    rig.editor(|editor| editor.apply(terrain, &Brush::lower(PIT, 9.0, 4.0))).unwrap();
    let source = std::sync::Arc::new(());
    let held = source.clone();
    rig.insert(terrain, Terrain::from_fn(move |_, _| std::sync::Arc::strong_count(&held) as f64 * 0.0));
    rig.settle();
    rig.world().entity_mut(terrain).remove::<Terrain>();
    rig.until(|_| std::sync::Arc::strong_count(&source) == 1);
    rig.frames(5);
    assert_eq!(assets(&mut rig), without_terrain);
    rig.insert(terrain, level(512.0));
    rig.settle();
    assert_eq!(height(&mut rig, PIT), 0.0);
    assert!(rig.terrain_triangles(terrain).in_world().flatten().all(|corner| corner.y == 0.0));
}

#[test]
fn a_background_save_holds_the_edits_of_its_moment_and_outlives_the_game() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let [first, last, nowhere] =
        ["first.edits", "last.edits", "no folder/a.edits"].map(|name| folder.path().join(name));
    let (mut rig, terrain) = server(level(512.0));
    let dig_and_save = |rig: &mut Rig, path| {
        rig.editor(|editor| {
            editor.apply(terrain, &Brush::lower(PIT, 200.0, 1.0)).and_then(|_| editor.save_in_background(terrain, path))
        })
        .unwrap();
    };
    dig_and_save(&mut rig, &first);
    dig_and_save(&mut rig, &nowhere);
    let mut outcomes = Vec::new();
    rig.until(|rig| {
        outcomes.extend(rig.messages::<TerrainSaved>().iter().map(|saved| saved.result.is_ok()));
        outcomes.len() == 2
    });
    assert_eq!(outcomes, [true, false]);
    dig_and_save(&mut rig, &last);
    drop(rig);

    let (mut rig, terrain) = server(level(512.0));
    for (path, depth) in [(first, 1.0), (last, 3.0)] {
        rig.editor(|editor| editor.load(terrain, path)).unwrap();
        assert_eq!(height(&mut rig, PIT), -depth);
    }
}

#[test]
fn what_a_server_lacks_is_named_once() {
    let _turn = rig::alone();
    let (mut rig, terrain) = server(hilly(16.0));
    let refusal =
        rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Paint(4), Vec3::ZERO, 3.0))).unwrap_err();
    assert!(refusal.to_string().contains("layer 4") && !rig.run(terrain_failed));
    let absent = rig.load("absent.r16");
    rig.insert(terrain, Terrain::from_heightmap(absent));
    rig.until(|rig| rig.run(terrain_failed));
    log::expect_one(&["absent.r16"]);

    let folder = tempfile::tempdir().unwrap();
    let splat = folder.path().join("splat.png");
    image::RgbImage::from_pixel(2, 2, [0, 0, 255].into()).save(&splat).unwrap();
    for has_loader in [false, true] {
        let register = move |app: &mut App| {
            if has_loader {
                app.register_asset_loader(bevy::image::ImageLoader::new(default()));
            }
        };
        let mut rig = Rig::server((
            crate::common::headless::assets(),
            ImagePlugin::default(),
            register,
            TerrainPlugin::default(),
        ));
        let layers = TerrainLayers::default().with_splat_maps([Some(rig.load(&splat)), None]);
        let terrain = rig.spawn((hilly(16.0), layers));
        rig.until(|rig| rig.status(terrain).is_loaded());
        if has_loader {
            assert_eq!(rig.query(|terrain| terrain.layer_weights(Vec2::ZERO)).unwrap()[2], 1.0);
        } else {
            rig.frames(3);
            log::expect_one(&["ImageLoader"]);
        }
    }

    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TerrainPlugin::default()));
    let mut rig = Rig::start(app);
    rig.spawn((hilly(16.0), Transform::from_xyz(0.0, 9.0, 0.0)));
    rig.frames(4);
    log::expect_one(&["TransformPlugin"]);
}
