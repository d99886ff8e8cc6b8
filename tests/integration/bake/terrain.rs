//! Rectangles of terrain as glTF models.

use bevy::{
    core_pipeline::prepass::{DepthPrepass, NormalPrepass},
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainModelSettings, TerrainSnapshot},
};

use super::{models, triangles_of};
use crate::rig::{Rig, degrees, looking, mean_and_worst, pixels};

fn height(x: f64, z: f64) -> f64 {
    12.0 * (x / 23.0).sin() * (z / 31.0 + 1.0).cos() + 0.4 * (x / 2.5 + z / 4.0).sin() + 0.1 * x
}

fn ground(rig: &mut Rig, terrain: Terrain, brushes: &[Brush]) -> TerrainSnapshot {
    let terrain = rig.spawn(terrain);
    rig.frames(2);
    brushes.iter().for_each(|brush| _ = rig.editor(|editor| editor.apply(terrain, brush)).unwrap());
    let ground = rig.query(|query| query.snapshot(terrain)).unwrap();
    rig.world().despawn(terrain);
    ground
}

fn within(max_error: f32) -> TerrainModelSettings {
    TerrainModelSettings::default().with_max_error(max_error)
}

#[test]
fn a_model_stays_within_its_error_everywhere_and_keeps_edits_and_holes() {
    let rough = |x: f64, z: f64| height(x, z) + 0.3 * (x * 12.9 + z * z * 7.8).sin();
    let brushes = [
        Brush::raise(vec3(20.0, 0.0, 10.0), 2.0, 9.0),
        Brush::new(BrushEffect::CutHole, vec3(-20.0, 0.0, 5.0), 7.0),
        Brush::new(BrushEffect::CutHole, vec3(0.0, 0.0, -31.0), 4.0),
    ];
    let terrain = Terrain::from_fn(rough).with_size(Vec2::splat(256.0)).with_cell_size(1.0);
    let ground = ground(&mut Rig::server(TerrainPlugin::default()), terrain, &brushes);
    // It runs over the terrain's edge.
    let rect = Rect::new(-45.0, -31.0, 300.0, 52.0);
    let area = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).y / 2.0;
    let whole = triangles_of(&ground.mesh(rect, 0).unwrap());
    let whole_area: f32 = whole.iter().map(|corners| area(corners.map(|corner| corner.position))).sum();

    let mut random = fastrand::Rng::with_seed(5);
    for (max_error, most_triangles) in [(0.0, whole.len()), (0.25, whole.len()), (1.0, whole.len() / 10), (5.0, 600)] {
        let model = ground.model(rect, within(max_error)).unwrap();
        let triangles: Vec<_> =
            triangles_of(model.mesh()).iter().map(|corners| corners.map(|at| at.position)).collect();
        let mut worst = 0.0_f32;
        for &corners @ [a, b, c] in &triangles {
            assert!(area(corners) > 0.0);
            for _ in 0..(16.0 * area(corners)) as u32 {
                // Near an edge, where the worst points are.
                let weights = vec3(random.f32(), random.f32(), random.f32()).powf(3.0) + 1e-3;
                let point = Mat3::from_cols(a, b, c) * weights / weights.element_sum();
                worst = worst.max((ground.height(point.xz()).expect("a triangle covers a hole") - point.y).abs());
            }
        }
        println!("within {max_error}: {} of {} triangles, and {worst} at worst", triangles.len(), whole.len());
        assert!(worst <= max_error + 1e-3 && worst >= 0.8 * max_error && triangles.len() <= most_triangles);
        assert_eq!(triangles.into_iter().map(area).sum::<f32>(), whole_area);
    }

    for (rect, settings, words) in [
        (Rect::new(500.0, 0.0, 600.0, 9.0), within(1.0), "a rectangle that holds"),
        (Rect { min: Vec2::NAN, max: Vec2::ONE }, within(1.0), "a rectangle that holds"),
        (Rect::new(-21.0, 4.0, -19.0, 6.0), within(1.0), "not a hole"),
        (rect, within(f32::NAN), "`max_error`"),
        (rect, within(1.0).with_resolution(0), "`resolution`"),
    ] {
        let message = ground.model(rect, settings).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_exported_file_loads_and_is_drawn_with_the_normals_of_the_ground() {
    const SIZE: UVec2 = uvec2(300, 200);
    let mut rig = Rig::new();
    let ground = ground(&mut rig, Terrain::from_fn(height).with_cell_size(0.5).endless(100.0), &[]);
    let model = ground.model(Rect::new(-75.0, -50.0, 75.0, 50.0), within(1.5)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ground.glb");
    model.save_glb(&path).unwrap();
    assert_eq!(triangles_of(&models::open(&path).unwrap()[0].mesh).len(), triangles_of(model.mesh()).len());

    let scene = GltfAssetLabel::Scene(0).from_asset(bevy::asset::AssetPath::from_path_buf(path));
    let scene = rig.world().resource::<AssetServer>().load(scene);
    rig.spawn(WorldAssetRoot(scene));
    let camera = rig.flat_camera(SIZE, 100.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, (DepthPrepass, NormalPrepass));
    rig.until(|rig| rig.run(|loaded: Query<&MeshMaterial3d<StandardMaterial>>| !loaded.is_empty()));
    rig.settle();

    let all: Vec<_> = pixels(SIZE).collect();
    let drawn = rig.drawn_points(camera, &all).into_iter().zip(rig.prepass_normals(camera, &all));
    let errors = mean_and_worst(drawn.map(|(point, normal)| {
        let (x, z) = (f64::from(point.x), f64::from(point.z));
        let slope = |dx: f64, dz: f64| ((height(x + dx, z + dz) - height(x - dx, z - dz)) / 2e-4) as f32;
        degrees(normal, vec3(-slope(1e-4, 0.0), 1.0, -slope(0.0, 1e-4)))
    }));
    println!("{} triangles: mean and worst {errors:.2?}", triangles_of(model.mesh()).len());
    assert!(errors.0 < 0.5 && errors.1 < 3.0);
}
