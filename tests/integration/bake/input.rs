//! Odd meshes, bad settings, the report, tasks and files.

use std::time::{Duration, Instant};

use bevy::{
    math::DVec3,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    tasks::block_on,
};
use bevy_relief::tangent::{BakeError, BakedMaps, BitDepth, save_png};

use super::{Corner, at_size, ball, mesh_of, normal_at, square, texel, triangles_of, with_uvs};
use crate::rig::{bumpy, degrees, mean_and_worst, pixels, signed};

const SIDE: u32 = 64;

fn bake(detailed: &Mesh, simple: &Mesh) -> BakedMaps {
    at_size(SIDE).bake([detailed], [simple]).unwrap()
}

fn worst_difference(a: &BakedMaps, b: &BakedMaps) -> f32 {
    let angle = |at| degrees(normal_at(&a.normal_map, at), normal_at(&b.normal_map, at));
    mean_and_worst(pixels(UVec2::splat(SIDE)).map(angle)).1
}

fn as_topology(mesh: &Mesh, topology: PrimitiveTopology) -> Mesh {
    let mut other = Mesh::new(topology, default());
    mesh.attributes().for_each(|(attribute, values)| other.insert_attribute(*attribute, values.clone()));
    other
}

#[test]
fn what_cannot_be_baked_gets_a_message_that_says_what_to_do() {
    let (good, settings) = (bumpy::simple(), at_size(SIDE));
    let refusal = |detailed: &Mesh, simple: &Mesh| settings.bake([detailed], [simple]).unwrap_err().to_string();
    let mut drawn_only = good.clone();
    drawn_only.take_gpu_data().unwrap();
    let (detailed, simple) = (|mesh: Mesh| refusal(&mesh, &good), |mesh: Mesh| refusal(&good, &mesh));
    let changed = |settings: bevy_relief::tangent::MeshBake| settings.bake([&good], [&good]).unwrap_err().to_string();
    for (message, words) in [
        (simple(good.clone().with_removed_attribute(Mesh::ATTRIBUTE_UV_0)), "unwrap it"),
        (simple(with_uvs(good.clone(), |_| Vec2::ZERO)), "unwrap it"),
        (simple(as_topology(&good, PrimitiveTopology::LineList)), "simple mesh is a LineList"),
        (detailed(as_topology(&good, PrimitiveTopology::PointList)), "export it as triangles"),
        (detailed(good.clone().translated_by(Vec3::X * 2.5)), "same place and scale"),
        (detailed(good.clone().scaled_by(Vec3::splat(100.0))), "do not overlap"),
        (detailed(good.clone().scaled_by(Vec3::splat(0.01))), "do not overlap"),
        (detailed(good.clone().with_inverted_winding().unwrap()), "faces outward"),
        (detailed(good.clone().with_inserted_indices(Indices::U32(vec![0, 1, 9999]))), "index beyond"),
        (simple(good.clone().with_inserted_indices(Indices::U32(vec![5, 5, 5]))), "no triangle with an area"),
        (simple(good.clone().with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::Z])), "different lengths"),
        (simple(Mesh::new(PrimitiveTopology::TriangleList, default())), "no positions"),
        (detailed(drawn_only), "MAIN_WORLD"),
        (settings.bake([] as [Mesh; 0], [&good]).unwrap_err().to_string(), "detailed mesh has no triangle"),
        (changed(at_size(0)), "`size`"),
        (changed(at_size(16_385)), "`size`"),
        (changed(at_size(SIDE).with_samples(0)), "`samples`"),
        (changed(at_size(SIDE).with_cage(f32::NAN)), "`cage`"),
        (changed(at_size(SIDE).with_depth(-1.0)), "`depth`"),
        (changed(at_size(SIDE).with_occlusion_rays(u32::MAX)), "`occlusion_rays`"),
    ] {
        assert!(message.contains(words) && !message.contains('\n'), "{message}");
    }
}

#[test]
fn the_same_surfaces_give_the_same_map_however_they_are_stored() {
    let (dome, plate) = (ball(1.0).translated_by(Vec3::NEG_Z * 0.8), square(1.0));
    let clean = bake(&dome, &plate);
    assert!(degrees(normal_at(&clean.normal_map, uvec2(48, 32)), vec3(0.258, -0.008, 0.966)) < 0.5);

    let strip = as_topology(&plate, PrimitiveTopology::TriangleStrip);
    for (name, simple) in [
        ("a strip", strip.with_inserted_indices(Indices::U16(vec![0, 1, 3, 2, u16::MAX]))),
        ("no indices", plate.clone().with_duplicated_vertices()),
        ("no normals", plate.clone().with_removed_attribute(Mesh::ATTRIBUTE_NORMAL)),
        ("UVs in another repeat", with_uvs(plate.clone(), |uv| uv + vec2(3.0, -1.0))),
    ] {
        let baked = bake(&dome, &simple);
        assert!(worst_difference(&baked, &clean) < 0.7, "{name}");
        assert!(baked.meshes[0].contains_attribute(Mesh::ATTRIBUTE_TANGENT), "{name}");
    }
    assert!(
        worst_difference(&bake(&dome.clone().with_removed_attribute(Mesh::ATTRIBUTE_NORMAL), &plate), &clean) < 1.5
    );
    for (scale, place) in [(1e-5, 0.0), (1e5, 0.0), (1.0, 1e6)] {
        let placement = Transform::from_translation(DVec3::splat(place).as_vec3()).with_scale(Vec3::splat(scale));
        let baked = at_size(SIDE).bake([(&dome, placement)], [(&plate, placement)]).unwrap();
        assert!(
            worst_difference(&baked, &clean) < 0.7
                && (baked.report.cage / scale / clean.report.cage - 1.0).abs() < 0.01
        );
    }

    let spoiled = |mesh: &Mesh| {
        let mut triangles = triangles_of(mesh);
        let [a, b, _] = triangles[0];
        triangles.extend([
            [a, a, b],
            [a, b, Corner { position: Vec3::NAN, ..a }],
            [a, b, Corner { position: Vec3::INFINITY, ..a }],
        ]);
        mesh_of(triangles)
    };
    let baked = bake(&spoiled(&dome), &spoiled(&plate));
    assert_eq!(baked.report.skipped_triangles, clean.report.skipped_triangles + 6);
    assert!(worst_difference(&baked, &clean) < 0.7);
}

#[test]
fn the_report_counts_missed_rays_and_overlapping_uvs() {
    let left_half = Mesh::from(Rectangle::new(0.5, 1.0)).translated_by(Vec3::NEG_X * 0.25);
    let report = bake(&left_half, &square(1.0)).report;
    assert_eq!((report.rays, report.missed_rays, report.overlapping_texels), (4 * 4096, 2 * 4096, 0));
    assert!(report.to_string().contains("8192 rays (50.00%) missed"), "{report}");

    let overlaps = |second: Mesh| at_size(SIDE).bake([square(1.0)], [square(1.0), second]).unwrap().report;
    let report = overlaps(with_uvs(square(1.0), |uv| uv / 2.0));
    assert!(report.to_string().contains("overlap on 1024 texels (25.00%)"), "{report}");
    assert_eq!(overlaps(with_uvs(square(1.0), |uv| uv / 2.0 + 1.0)).overlapping_texels, 0);
}

#[test]
fn wild_numbers_and_piles_of_one_triangle_neither_panic_nor_hang() {
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..300 {
        let mut number = || match random.u8(..40) {
            0 => [f32::NAN, f32::INFINITY, f32::MAX, f32::MIN, 1e-40, 1e15, 1e9][random.usize(..7)],
            1..8 => 0.0,
            _ => signed(&mut random),
        };
        let mut corner = || {
            let [position, normal, uv] = [(); 3].map(|()| vec3(number(), number(), number()));
            Corner { position, normal, uv: uv.xy() }
        };
        let [detailed, simple] = [12, 3].map(|count| mesh_of((0..count).map(|_| [corner(), corner(), corner()])));
        let settings = at_size(9).with_height(true).with_occlusion_rays(4).with_margin(u32::MAX);
        if let Ok(baked) = settings.bake([detailed], [simple]) {
            assert!(baked.height_range.is_finite() && baked.report.missed_rays < baked.report.rays);
        }
    }

    let start = Instant::now();
    let pile = square(1.0).with_inserted_indices(Indices::U32([0, 1, 2].repeat(100_000)));
    assert!(at_size(4).with_cage(0.1).with_depth(0.1).bake([pile], [square(1.0)]).is_ok());
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn a_task_reports_its_progress_and_can_be_cancelled() {
    let (detailed, simple) = (bumpy::mesh(20_000), bumpy::simple());
    let mut task = at_size(512).spawn([&detailed], [&simple]);
    let mut fractions = vec![];
    let baked = loop {
        fractions.push(task.fraction());
        match task.take_result() {
            Some(result) => break result.unwrap(),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    assert!(fractions.is_sorted() && fractions.iter().any(|fraction| (0.2..0.9).contains(fraction)));
    assert!(task.fraction() == 1.0 && task.take_result().is_none());
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let alone = one_thread.install(|| at_size(512).bake([&detailed], [&simple])).unwrap();
    assert!(alone.normal_map.data == baked.normal_map.data);

    // This would take hours.
    let task = at_size(2048).with_occlusion_rays(4096).spawn([detailed], [simple]);
    while task.fraction() < 0.1 {
        std::thread::sleep(Duration::from_millis(1));
    }
    task.cancel();
    assert!(matches!(block_on(task), Err(BakeError::Cancelled)));
}

#[test]
fn maps_are_saved_as_they_are_and_a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map.png");
    for bits in [BitDepth::Eight, BitDepth::Sixteen] {
        let baked = at_size(SIDE).with_bits(bits).with_height(true).bake([ball(0.4)], [square(1.0)]).unwrap();
        for map in [baked.normal_map, baked.height_map.unwrap()] {
            save_png(&map, &path).unwrap();
            let read = image::open(&path).unwrap().into_rgb32f();
            assert!(pixels(map.size()).all(|at| texel(&map, at).abs_diff_eq(read[(at.x, at.y)].0.into(), 1e-6)));
        }
    }
    let old = std::fs::read(&path).unwrap();
    assert!(save_png(&Image { data: None, ..default() }, &path).is_err());
    let error = save_png(&Image::default(), path.join("under_a_file.png")).unwrap_err();
    assert!(error.to_string().contains("under_a_file.png"));
    assert!(std::fs::read(&path).unwrap() == old && folder.path().read_dir().unwrap().count() == 1);
}
