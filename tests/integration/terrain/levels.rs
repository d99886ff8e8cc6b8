//! Whole levels, saved by one app and loaded by another.

use std::{
    fs,
    io::{Cursor, Read, Write},
    path::Path,
};

use bevy::{
    image::{CompressedImageFormats, ImageLoader},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_relief::{
    prelude::*,
    terrain::{
        BrushEffect, HeightGrid, LevelError, LevelFile, ModifierArea, RegisterLevelComponent, RegisterTerrainModifier,
        TerrainError, TerrainLevel, TerrainModifier, TerrainSaved, save_level, terrain_failed,
    },
};

use super::{
    hills, hilly,
    history::{any_brush, bits},
};
use crate::{
    common::{classic, headless},
    materials::image_from,
    rig::{self, Rig, log, looking, pixels},
};

pub const VERSION_1: &[u8] = include_bytes!("../../fixtures/version_1.level");

#[derive(Component, Reflect, Clone)]
#[type_path = "game"]
struct Mesa(f32);

impl TerrainModifier for Mesa {
    fn bounds(&self) -> Rect {
        Rect::new(-5.0, -5.0, 5.0, 5.0)
    }

    fn modify(&self, area: &mut ModifierArea) {
        area.samples().for_each(|sample| sample.height = self.0);
    }
}

fn game(app: &mut App) {
    app.register_terrain_modifier::<Mesa>().register_level_component::<Mesa>();
}

/// With assets, and no renderer or images.
pub fn server() -> Rig {
    Rig::server((headless::assets(), TerrainPlugin::default(), game))
}

/// The same with images, for splat maps.
fn server_with_images() -> Rig {
    let loader = |app: &mut App| _ = app.register_asset_loader(ImageLoader::new(CompressedImageFormats::NONE));
    Rig::server((headless::assets(), ImagePlugin::default(), loader, TerrainPlugin::default(), game))
}

/// Heights, holes and weights.
pub fn ground(rig: &mut Rig, terrain: Entity) -> (HeightGrid, Vec<Option<Vec<f32>>>) {
    let points = pixels(uvec2(48, 48)).map(|at| 4.0 * at.as_vec2() - 95.7);
    rig.query(|query| {
        let grid = query.height_grid(terrain, Rect::new(-96.0, -96.0, 96.0, 96.0)).unwrap();
        (grid, points.map(|point| query.all_layer_weights(point)).collect())
    })
}

pub fn sculpt(rig: &mut Rig, terrain: Entity, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..60 {
        rig.editor(|editor| editor.apply(terrain, &any_brush(&mut random))).unwrap();
    }
}

pub fn save(rig: &mut Rig, terrain: Entity, path: &Path) -> std::io::Result<()> {
    save_level(path).apply(rig.world().entity_mut(terrain));
    let mut saved = None;
    rig.until(|rig| {
        saved = rig.messages::<TerrainSaved>().pop();
        saved.is_some()
    });
    saved.unwrap().result
}

pub fn open(rig: &mut Rig, path: &Path) -> Entity {
    let level = TerrainLevel(rig.load(path));
    let terrain = rig.spawn(level);
    rig.until(|rig| rig.run(terrain_loaded));
    terrain
}

/// The level with one entry changed.
pub fn with_entry(level: &[u8], name: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(level)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let mut entry = old.by_index(index).unwrap();
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        new.start_file(entry.name(), zip::write::SimpleFileOptions::default()).unwrap();
        new.write_all(&if entry.name() == name { change(bytes) } else { bytes }).unwrap();
    }
    new.finish().unwrap().into_inner()
}

fn with_text(level: &[u8], name: &str, old: &str, new: &str) -> Vec<u8> {
    with_entry(level, name, |bytes| {
        let text = String::from_utf8(bytes).unwrap();
        assert!(text.contains(old), "{text}");
        text.replace(old, new).into()
    })
}

/// A heightmap and a splat map that have no file, twelve layers, a part, and a place in the world.
fn rich_terrain(rig: &mut Rig, side: u32) -> Entity {
    let heights = pixels(UVec2::splat(side)).map(|at| hills(at.x.into(), at.y.into()) as f32).collect();
    let map = rig.add(Heightmap::new(UVec2::splat(side), heights).unwrap());
    let splat =
        rig.add(image_from(uvec2(4, 4), TextureFormat::Rgba8Unorm, |at| [0, if at.x == 0 { 255 } else { 0 }, 0, 0]));
    let mut layers = TerrainLayers::natural().with_more_splat_maps(vec![Some(splat)]);
    layers.layers.extend(TerrainLayers::natural().layers.drain(4..));
    let terrain = rig.spawn((
        Terrain::from_heightmap(map).with_size(Vec2::splat(192.0)).with_height_scale(1.5),
        TerrainDetail::default().with_budget_mib(33),
        layers,
        Transform::from_xyz(0.0, 7.0, 0.0),
    ));
    rig.spawn((Mesa(20.0), Name::new("The \"Table\""), Transform::from_xyz(30.0, 0.0, 30.0), ChildOf(terrain)));
    rig.frames(2);
    terrain
}

#[test]
fn a_saved_level_loads_on_a_server_to_the_bit_and_saves_again_as_the_same_file() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["a.level", "b.level"].map(|name| folder.path().join(name));
    let mut maker = server_with_images();
    let made = rich_terrain(&mut maker, 193);
    sculpt(&mut maker, made, 1);
    save(&mut maker, made, &first).unwrap();

    let mut player = server_with_images();
    let opened = open(&mut player, &first);
    assert!(ground(&mut player, opened) == ground(&mut maker, made));
    assert_eq!(player.get::<TerrainDetail>(opened).budget_mib, 33);
    assert_eq!(player.run(|part: Single<&Name, With<Mesa>>| part.to_string()), "The \"Table\"");
    save(&mut player, opened, &second).unwrap();
    assert!(fs::read(first).unwrap() == fs::read(&second).unwrap());

    // A place of the game's own wins, and a server with no images still has the heights.
    let mut bare = server();
    let level = TerrainLevel(bare.load(second));
    bare.spawn((level, Transform::from_xyz(0.0, 100.0, 0.0)));
    bare.until(|rig| rig.run(terrain_loaded));
    let [moved, as_made] =
        [&mut bare, &mut maker].map(|rig| rig.query(|query| query.height(vec2(-90.0, 90.0))).unwrap());
    assert!((moved - as_made - 93.0).abs() < 1e-3, "{moved} and {as_made}");
}

#[test]
fn version_1_of_the_level_opens_whole() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.level");
    let mut maker = server_with_images();
    let made = rich_terrain(&mut maker, 33);
    let brushes =
        [BrushEffect::Raise(4.0), BrushEffect::Paint(10), BrushEffect::CutHole, BrushEffect::Tint(LinearRgba::RED)];
    for (x, effect) in [-60.0, -20.0, 20.0, 60.0].into_iter().zip(brushes) {
        maker.editor(|editor| editor.apply(made, &Brush::new(effect, vec3(x, 0.0, -40.0), 15.0))).unwrap();
    }
    // As a text editor on Windows would leave it.
    let edited = with_entry(VERSION_1, "terrain.scn.ron", |text| {
        format!("\u{feff}{}", String::from_utf8(text).unwrap().replace('\n', "\r\n")).into()
    });
    for file in [VERSION_1, &edited] {
        fs::write(&path, file).unwrap();
        let mut player = server_with_images();
        let opened = open(&mut player, &path);
        let [(grid, weights), (expected_grid, expected_weights)] =
            [ground(&mut player, opened), ground(&mut maker, made)];
        let [heights, expected] = [&grid, &expected_grid].map(|grid| &grid.heights);
        assert!(grid.holes == expected_grid.holes && heights.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4));
        // The preset's rules may change, and paint may not.
        for (found, expected) in weights.iter().flatten().zip(expected_weights.iter().flatten()) {
            assert!(found.len() == 12 && (expected[9] < 1.0 || found[9] == 1.0));
        }
        assert!(player.query(|query| query.all_layer_weights(vec2(-20.0, -40.0))).unwrap()[10] > 0.98);
        // Tint shows only in the edits themselves.
        player.editor(|editor| editor.take_over_level_edits(opened)).unwrap();
        assert!(bits(&mut player, opened) == bits(&mut maker, made));
    }
}

#[test]
fn a_damaged_or_newer_level_is_refused_and_changes_nothing() {
    let _turn = rig::alone();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("good.level");
    fs::write(&path, VERSION_1).unwrap();
    let mut rig = server_with_images();
    let terrain = open(&mut rig, &path);
    let before = ground(&mut rig, terrain);

    let mut flipped = VERSION_1.to_vec();
    flipped[VERSION_1.len() / 2] ^= 1;
    let scene = "terrain.scn.ron";
    let cases = [
        (VERSION_1[..VERSION_1.len() - 30].to_vec(), "damaged"),
        (flipped, "damaged"),
        (Vec::new(), "damaged"),
        (
            with_text(VERSION_1, "level.ron", "version: 1,", "version: 2, novelty: [1],"),
            "version 2, which needs a later",
        ),
        (with_text(VERSION_1, scene, "height_scale: 1.5", "height_scale: tall"), "terrain.scn.ron:"),
        (with_text(VERSION_1, scene, "game::Mesa", "game::Butte"), "holds a `game::Butte`; add its plugin"),
        (include_bytes!("../../fixtures/scatter_1.level").to_vec(), "::Scatter`; add its plugin"),
        (
            with_text(
                VERSION_1,
                scene,
                "\"game::Mesa\": (20.0)",
                "\"bevy_relief::terrain::detail::TerrainFocus\": (radius: 1.0)",
            ),
            "TerrainFocus`; add its plugin",
        ),
        (with_entry(VERSION_1, "terrain.edits", |bytes| bytes[..40].to_vec()), "terrain.edits"),
        (with_entry(VERSION_1, "0.heights", |bytes| bytes[..40].to_vec()), "0.heights"),
    ];
    for (index, (file, words)) in cases.into_iter().enumerate() {
        let name = format!("bad{index}.level");
        fs::write(folder.path().join(&name), file).unwrap();
        let level = TerrainLevel(rig.load(folder.path().join(&name)));
        rig.insert(terrain, level);
        rig.until(|rig| rig.status(terrain).error().is_some_and(|error| error.to_string().contains(&name)));
        assert!(rig.run(terrain_failed) && ground(&mut rig, terrain) == before);
        log::expect_one(&[&name, words]);
    }
    let absent = LevelFile::open(folder.path().join("absent"), rig.world().resource());
    assert!(matches!(absent, Err(LevelError::File(_))));
}

#[test]
fn a_failed_save_leaves_the_old_level_and_a_closure_stays_with_its_game() {
    let _turn = rig::alone();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hills.level");
    let mut maker = server_with_images();
    let made = maker.spawn(hilly(192.0));
    maker.frames(1);
    sculpt(&mut maker, made, 2);
    save(&mut maker, made, &path).unwrap();
    let (file, saved_ground) = (fs::read(&path).unwrap(), ground(&mut maker, made));

    let only_on_the_gpu = maker.add(Image { data: None, ..default() });
    maker.edit::<TerrainLayers>(made).color_map = Some(only_on_the_gpu);
    sculpt(&mut maker, made, 3);
    assert!(save(&mut maker, made, &path).is_err());
    log::expect_one(&["hills.level was not saved", "main memory"]);
    assert!(fs::read(&path).unwrap() == file && fs::read_dir(&folder).unwrap().count() == 1);

    let mut player = server();
    let level = TerrainLevel(player.load(path));
    let terrain = player.spawn(level);
    player.until(|rig| rig.run(terrain_failed));
    log::expect_one(&["closure"]);
    player.insert(terrain, Terrain::from_fn(hills));
    player.until(|rig| rig.run(terrain_loaded));
    assert!(ground(&mut player, terrain) == saved_ground);
}

#[test]
fn a_level_with_a_missing_texture_is_drawn_and_names_the_file_and_follows_its_own() {
    let mut rig = Rig::alone();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("valley.level");
    let layer = TerrainLayer::default().with_color_map(rig.load("textures/moss.png"));
    let made = rig.spawn((Terrain::landscape(3).with_size(Vec2::splat(192.0)), TerrainLayers::new([layer])));
    rig.frames(1);
    sculpt_heights(&mut rig, made, 5.0);
    save(&mut rig, made, &path).unwrap();
    let first_file = fs::read(&path).unwrap();
    let first_ground = ground(&mut rig, made);
    sculpt_heights(&mut rig, made, 900.0);
    save(&mut rig, made, &path).unwrap();
    let near_top = Vec3::Y * (rig.query(|query| query.height(Vec2::ZERO)).unwrap() - 200.0);
    rig.world().despawn(made);

    let camera = rig.flat_camera(uvec2(32, 32), 100.0, looking(near_top + 200.0 * Vec3::Z, near_top));
    rig.insert(camera, classic::ambient(1.0));
    let terrain = open(&mut rig, &path);
    // Bevy draws a new material a frame late. The spire of the edits is in that first picture.
    rig.frames(1);
    assert!(rig.glimpse(camera).coverage() > 0.03);
    assert_eq!(rig.status(terrain).error(), Some(&TerrainError::MissingMap("textures/moss.png".into())));
    assert!(!rig.run(terrain_failed) && log::take().iter().all(|line| line.contains("moss.png")));

    fs::write(&path, first_file).unwrap();
    rig.world().resource::<AssetServer>().reload(path);
    rig.until(|rig| ground(rig, terrain) == first_ground);
}

fn sculpt_heights(rig: &mut Rig, terrain: Entity, height: f32) {
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(Vec3::ZERO, 40.0, height))).unwrap();
}
