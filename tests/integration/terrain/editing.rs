//! Brushes, undo, and the edits file.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, EditError, HeightGrid, TerrainDebugView, TerrainEdited},
};

use super::{hills, hilly};
use crate::rig::{Rig, looking, mean_and_worst, pixels};

const VERSION_1: &[u8] = include_bytes!("../../fixtures/version_1.edits");
const VERSION_2: &[u8] = include_bytes!("../../fixtures/version_2.edits");

fn strokes() -> Vec<Brush> {
    let ramp = Heightmap::new(uvec2(2, 2), vec![0.0, 4.0, 0.0, 4.0]).unwrap();
    vec![
        Brush::raise(vec3(-40.0, 0.0, -40.0), 10.0, 5.0),
        Brush::lower(vec3(0.0, 0.0, -40.0), 10.0, 2.0),
        Brush::new(BrushEffect::Flatten, vec3(40.0, 9.0, -40.0), 10.0),
        Brush::new(BrushEffect::Smooth, vec3(-40.0, 0.0, 0.0), 10.0),
        Brush::new(BrushEffect::Stamp { heightmap: ramp, scale: 2.0, angle: 0.0 }, Vec3::ZERO, 8.0),
        Brush::new(BrushEffect::Paint(3), vec3(40.0, 0.0, 0.0), 10.0),
        Brush::new(BrushEffect::CutHole, vec3(0.0, 0.0, 40.0), 4.0),
    ]
}

fn server() -> (Rig, Entity) {
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain = rig.spawn(hilly(128.0));
    rig.frames(1);
    (rig, terrain)
}

fn snapshot(rig: &mut Rig, terrain: Entity) -> (HeightGrid, Option<[f32; 8]>) {
    rig.query(|query| {
        (query.height_grid(terrain, Rect::new(-64.0, -64.0, 64.0, 64.0)).unwrap(), query.layer_weights(vec2(40.0, 0.0)))
    })
}

fn assert_strokes_show(rig: &mut Rig) {
    rig.query(|terrain| {
        let rise = |x: f32, z: f32| terrain.height(vec2(x, z)).unwrap() - hills(x.into(), z.into()) as f32;
        let around: f64 = pixels(uvec2(3, 3)).map(|at| hills(f64::from(at.x) - 41.0, f64::from(at.y) - 1.0)).sum();
        let expected = [5.0, 0.0, -2.0, 9.0 - hills(40.0, -40.0), around / 9.0 - hills(-40.0, 0.0), 2.0, 6.0];
        let found = [
            rise(-40.0, -40.0),
            rise(-40.0, -29.0),
            rise(0.0, -40.0),
            rise(40.0, -40.0),
            rise(-40.0, 0.0),
            rise(-4.0, 3.0),
            rise(4.0, 3.0),
        ];
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected as f32).abs() < 1e-4),
            "{found:?}"
        );
        assert_eq!(terrain.layer_weights(vec2(40.0, 0.0)).unwrap()[3], 1.0);
        assert_eq!(terrain.cast_ray(Ray3d::new(vec3(0.3, 50.0, 40.3), Dir3::NEG_Y), 100.0), None);
    });
}

#[test]
fn each_brush_does_its_job_and_undo_is_exact() {
    let (mut rig, terrain) = server();
    let untouched = snapshot(&mut rig, terrain);
    let undo: Vec<_> =
        strokes().iter().map(|brush| rig.editor(|editor| editor.apply(terrain, brush)).unwrap()).collect();
    assert_strokes_show(&mut rig);
    assert_eq!(rig.messages::<TerrainEdited>()[0].rect, Rect::new(-51.0, -51.0, -29.0, -29.0));

    let edited = snapshot(&mut rig, terrain);
    let redo: Vec<_> =
        undo.iter().rev().map(|edit| rig.editor(|editor| editor.revert(terrain, edit)).unwrap()).collect();
    assert!(snapshot(&mut rig, terrain) == untouched);
    redo.iter().rev().for_each(|edit| drop(rig.editor(|editor| editor.revert(terrain, edit)).unwrap()));
    assert!(snapshot(&mut rig, terrain) == edited);
}

#[test]
fn a_ramp_is_a_straight_slope_between_its_ends_on_a_turned_and_stretched_terrain() {
    let (mut rig, terrain) = server();
    rig.insert(terrain, Transform::from_rotation(Quat::from_rotation_y(0.4)).with_scale(vec3(1.5, 2.0, 0.8)));
    rig.frames(1);
    let (from, to) = (vec3(-30.0, 4.0, -10.0), vec3(35.0, 17.0, 12.0));
    let way = (to - from).xz();
    let heights_beside = |rig: &mut Rig, aside: f32| {
        let points = (1..20).map(|step| from.xz() + way * step as f32 / 20.0 + aside * way.perp().normalize());
        rig.query(|query| points.map(|point| query.height(point).unwrap()).collect::<Vec<_>>())
    };
    let beyond_reach = heights_beside(&mut rig, 12.5);
    let ramp = Brush::new(BrushEffect::Ramp { to }, from, 10.0).with_hardness(0.6);
    rig.editor(|editor| editor.apply(terrain, &ramp)).unwrap();
    for aside in [-3.5, 0.0, 3.5] {
        for (step, height) in (1..).zip(heights_beside(&mut rig, aside)) {
            assert!((height - (4.0 + 13.0 * step as f32 / 20.0)).abs() < 1e-3, "{height} at {step}, {aside} aside");
        }
    }
    assert_eq!(heights_beside(&mut rig, 12.5), beyond_reach);
}

#[test]
fn roughening_adds_bumps_of_the_size_asked_for_that_depend_on_the_place() {
    let rises = |center: Vec3, size: f32, seed: u32| {
        let (mut rig, terrain) = server();
        let brush = Brush::new(BrushEffect::Roughen { height: 2.0, size, seed }, center, 200.0).with_hardness(1.0);
        let before = snapshot(&mut rig, terrain).0.heights;
        rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
        snapshot(&mut rig, terrain).0.heights.iter().zip(before).map(|(after, before)| after - before).collect()
    };
    let crossings = |rises: &Vec<f32>| rises.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count();
    let wide: Vec<f32> = rises(Vec3::ZERO, 24.0, 1);
    let (mean, highest) = mean_and_worst(wide.iter().map(|rise| rise.abs()));
    assert!(mean > 0.2 && highest <= 2.0 && mean_and_worst(wide.clone()).0.abs() < 0.15, "{mean}, {highest}");
    assert!(wide == rises(vec3(31.5, 0.0, -7.0), 24.0, 1) && wide != rises(Vec3::ZERO, 24.0, 2));
    assert!((1.5..2.5).contains(&(crossings(&rises(Vec3::ZERO, 12.0, 1)) as f32 / crossings(&wide) as f32)));
}

#[test]
fn weak_erasing_comes_back_to_the_source() {
    let (mut rig, terrain) = server();
    let untouched = snapshot(&mut rig, terrain);
    strokes().iter().for_each(|brush| drop(rig.editor(|editor| editor.apply(terrain, brush)).unwrap()));
    let erase = Brush::new(BrushEffect::Erase, Vec3::ZERO, 100.0).with_hardness(1.0).with_strength(0.1);
    rig.editor(|editor| editor.apply(terrain, &erase)).unwrap();
    let mound = rig.query(|query| query.height(vec2(-40.0, -40.0))).unwrap() - hills(-40.0, -40.0) as f32;
    assert!((mound - 4.5).abs() < 1e-4, "{mound}");
    rig.editor(|editor| (0..130).for_each(|_| drop(editor.apply(terrain, &erase).unwrap())));
    assert!(snapshot(&mut rig, terrain) == untouched);
}

#[test]
fn saved_edits_load_exactly_and_bad_files_change_nothing() {
    let (mut rig, terrain) = server();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my hills.edits");
    strokes().iter().for_each(|brush| drop(rig.editor(|editor| editor.apply(terrain, brush)).unwrap()));
    let edited = snapshot(&mut rig, terrain);
    rig.editor(|editor| editor.save(terrain, &file).and_then(|()| editor.clear(terrain))).unwrap();
    assert!(snapshot(&mut rig, terrain) != edited);
    rig.editor(|editor| editor.load(terrain, &file)).unwrap();
    assert!(snapshot(&mut rig, terrain) == edited);

    let bytes = std::fs::read(&file).unwrap();
    assert!(bytes.len() < 10_000, "{}", bytes.len());
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 4;
    for damaged in [&bytes[..bytes.len() - 3], &flipped, b"hello"] {
        assert!(matches!(rig.editor(|editor| editor.load_bytes(terrain, damaged)), Err(EditError::Damaged(_))));
    }
    assert!(matches!(rig.editor(|editor| editor.save(terrain, file.join("inside a file"))), Err(EditError::File(..))));
    assert!(snapshot(&mut rig, terrain) == edited && std::fs::read(&file).unwrap() == bytes);

    let other = rig.spawn(hilly(130.0).with_cell_size(0.001));
    rig.frames(1);
    let refusal = rig.editor(|editor| editor.load(other, &file)).unwrap_err().to_string();
    assert!(refusal.contains("128 x 128") && refusal.contains("130000 x 130000"), "{refusal}");
}

#[test]
fn a_file_of_each_version_still_opens_on_a_terrain_of_any_size() {
    for (file, side) in [(VERSION_1, 128.0), (VERSION_1, 300.0), (VERSION_2, 128.0)] {
        let (mut rig, terrain) = server();
        rig.insert(terrain, hilly(side));
        rig.frames(1);
        rig.editor(|editor| editor.load_bytes(terrain, file)).unwrap();
        assert_strokes_show(&mut rig);
    }
}

/// Saved edits are relative to the source, so the landscape is part of what must never change.
#[test]
fn the_landscape_keeps_its_heights() {
    let mut rig = Rig::server(TerrainPlugin::default());
    rig.spawn(Terrain::landscape(7));
    rig.frames(1);
    let heights = rig.query(|terrain| {
        [vec2(0.0, 0.0), vec2(-1650.0, 2480.0), vec2(3001.0, -77.0)].map(|point| terrain.height(point).unwrap())
    });
    assert!(Vec3::from(heights).abs_diff_eq(vec3(205.3961, -73.6028, 126.4964), 1e-3), "{heights:?}");
}

#[test]
fn an_exported_rectangle_loads_back_at_its_scale() {
    let (mut rig, terrain) = server();
    let folder = tempfile::tempdir().unwrap();
    let (file, rect) = (folder.path().join("part.png"), Rect::new(-50.0, -50.0, 10.0, -20.0));
    rig.editor(|editor| editor.apply(terrain, &strokes()[0]).and_then(|_| editor.export_png(terrain, rect, &file)))
        .unwrap();
    let (map, grid) =
        (Heightmap::open(&file, &default()).unwrap(), rig.query(|query| query.height_grid(terrain, rect)).unwrap());
    assert_eq!((map.size(), image::open(&file).unwrap().color()), (uvec2(61, 31), image::ColorType::L16));
    assert!(
        mean_and_worst(
            pixels(map.size()).zip(grid.heights).map(|(at, height)| (map.height(at).unwrap() - height).abs())
        )
        .1 < 3e-4
    );
}

#[test]
fn a_small_edit_of_a_large_map_uploads_little_and_opens_no_crack() {
    let mut rig = Rig::new();
    let size = UVec2::splat(4097);
    let map = rig
        .add::<Heightmap>(Heightmap::new(size, pixels(size).map(|at| ((at.x ^ at.y) % 7) as f32).collect()).unwrap());
    let terrain = rig.spawn(Terrain::from_heightmap(map));
    rig.blind_camera(uvec2(640, 360), Transform::from_xyz(30.0, 20.0, 0.0));
    rig.settle();
    let before = rig.status(terrain).uploaded_bytes;
    // It lies on a corner of the coarsest tiles.
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(Vec3::ZERO, 16.0, 40.0))).unwrap();
    rig.until(|rig| {
        let triangles = rig.terrain_triangles(terrain);
        triangles.assert_watertight();
        let is_raised = triangles.in_world().flatten().any(|corner| corner.y >= 40.0);
        assert!(is_raised || !rig.is_settled());
        is_raised
    });
    let uploaded = rig.status(terrain).uploaded_bytes - before;
    println!("uploaded {uploaded} bytes");
    assert!(uploaded > 0 && uploaded < 4097 * 4097 * 2 / 100, "{uploaded}");
}

#[test]
fn a_hole_shows_the_background_until_it_is_undone() {
    let mut rig = Rig::new();
    let terrain =
        rig.spawn((hilly(128.0), TerrainDebugView::Normals, TerrainDetail::default().with_triangle_pixels(1.0)));
    let camera = rig.camera(UVec2::splat(64), looking(Vec3::Y * 40.0, Vec3::ZERO));
    let whole = rig.picture(camera);
    let undo = rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, Vec3::ZERO, 5.0))).unwrap();
    let cut = rig.picture(camera);
    for pixel in pixels(cut.size) {
        let ray = rig.ray_through(camera, pixel);
        assert_eq!(
            cut.color(pixel) == Vec3::ZERO,
            rig.query(|terrain| terrain.cast_ray(ray, 100.0)).is_none(),
            "{pixel}"
        );
    }
    rig.editor(|editor| editor.revert(terrain, &undo)).unwrap();
    assert!(cut.coverage() < 0.95 && rig.picture(camera) == whole);
}
