//! Erosion, measured by a simpler drainage than its own.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{Erode, Eroded, ErosionError, ErosionProgress, HeightSource},
};

use super::levels::server;
use crate::rig::{self, log, outside_data, pixels};

/// Each sample drains down its steepest slope, and a hollow keeps what it gets.
struct Streams {
    /// The part of the land whose rain reaches the edge or the sea.
    drained: f32,
    /// Of the logarithms of slope and drained area, over the samples that drain at least 50.
    correlation: f64,
    concavity: f64,
}

fn streams_of(map: &Heightmap, sea_level: f32) -> Streams {
    let (size, cell) = (map.size(), map.cell_size());
    let index = |at: UVec2| (at.y * size.x + at.x) as usize;
    let height = |at: UVec2| map.height(at).unwrap();
    let is_outlet = |at: UVec2| at.min_element() == 0 || (size - at).min_element() == 1 || height(at) <= sea_level;
    let steepest = |at: UVec2| {
        let around = pixels(uvec2(3, 3)).map(|offset| at + offset - 1).filter(|&other| other != at);
        let slopes = around
            .map(|other| ((height(at) - height(other)) / ((other.as_vec2() - at.as_vec2()) * cell).length(), other));
        slopes.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(slope, _)| *slope > 0.0)
    };
    let mut land: Vec<_> = pixels(size).filter(|&at| !is_outlet(at)).collect();
    land.sort_by(|&a, &b| height(b).total_cmp(&height(a)));
    let mut areas = vec![1.0_f64; size.element_product() as usize];
    let (mut trapped, mut pairs) = (0.0, Vec::new());
    for &at in &land {
        let area = areas[index(at)];
        match steepest(at) {
            Some((slope, below)) => {
                areas[index(below)] += area;
                pairs.extend((area >= 50.0).then(|| (area.ln(), f64::from(slope).ln())));
            }
            None => trapped += area,
        }
    }
    let mean = |of: &dyn Fn(&(f64, f64)) -> f64| pairs.iter().map(of).sum::<f64>() / pairs.len() as f64;
    let (area, slope) = (mean(&|pair| pair.0), mean(&|pair| pair.1));
    let covariance = mean(&|pair| (pair.0 - area) * (pair.1 - slope));
    let (area_variance, slope_variance) =
        (mean(&|pair| (pair.0 - area).powi(2)), mean(&|pair| (pair.1 - slope).powi(2)));
    Streams {
        drained: 1.0 - (trapped / land.len() as f64) as f32,
        correlation: covariance / (area_variance * slope_variance).sqrt(),
        concavity: -covariance / area_variance,
    }
}

fn bake(terrain: Terrain, settings: &Erode) -> Result<Eroded, ErosionError> {
    let mut rig = server();
    let terrain = rig.spawn(terrain);
    rig.frames(1);
    let mut last = 0.0;
    settings.bake(&rig.query(|query| query.snapshot(terrain)).unwrap(), |done| {
        std::mem::replace(&mut last, done) <= done && done <= 1.0
    })
}

#[test]
fn eroded_land_drains_and_keeps_its_mountains_and_has_the_same_bits_everywhere() {
    let _turn = rig::with_others();
    let eroded = bake(Terrain::landscape(0), &Erode::default().with_resolution(513)).unwrap();
    let map = &eroded.heightmap;
    let streams = streams_of(map, 0.0);
    assert!(streams.drained > 0.99 && streams.correlation < -0.3, "{} and {}", streams.drained, streams.correlation);
    assert!((map.height_range().end() / 1292.0 - 1.0).abs() < 0.06 && map.cell_size() == Vec2::splat(16.0));

    let bits =
        pixels(map.size()).fold(0_u32, |sum, at| sum.rotate_left(5).wrapping_add(map.height(at).unwrap().to_bits()));
    assert_eq!(bits, 577_552_451);

    let sample_under = |point: Vec3| ((point.xz() + 4096.0) / 16.0).as_uvec2();
    assert!(eroded.streams.len() > 10 && eroded.streams.is_sorted_by_key(|stream| -stream.area as i64));
    for stream in &eroded.streams {
        assert!(stream.points.windows(2).all(|pair| pair[1].y < pair[0].y));
        let flows =
            stream.points.iter().map(|&point| sample_under(point)).map(|at| eroded.flow[(at.y * 513 + at.x) as usize]);
        assert!(
            flows.clone().is_sorted()
                && stream.points.iter().all(|&point| map.height(sample_under(point)) == Some(point.y))
        );
    }
    let splat = eroded.splat_map().data.unwrap();
    let shares = [0, 1, 2].map(|channel| {
        splat.iter().skip(channel).step_by(4).filter(|&&byte| byte > 128).count() as f32 / 513.0 / 513.0
    });
    assert!(shares.iter().all(|share| (0.002..0.4).contains(share)), "{shares:?}");
}

#[test]
#[ignore = "reads outside data"]
fn streams_flatten_with_their_area_at_least_as_clearly_as_in_the_white_mountains() {
    let _turn = rig::with_others();
    let real = streams_of(&Heightmap::open(outside_data("N44W072.hgt"), &default()).unwrap(), f32::MIN);
    let ours =
        streams_of(&bake(Terrain::landscape(0), &Erode::default().with_resolution(1201)).unwrap().heightmap, 0.0);
    println!(
        "correlation {:.2} against {:.2}; concavity {:.2} against {:.2}; {:.4} drains",
        ours.correlation, real.correlation, ours.concavity, real.concavity, ours.drained
    );
    assert!(ours.correlation <= real.correlation && ours.concavity >= real.concavity);
}

#[test]
fn a_terrain_is_eroded_in_the_background_under_its_edits_and_an_endless_one_is_refused() {
    let _turn = rig::alone();
    let small = || Terrain::landscape(0).with_size(vec2(2048.0, 1024.0));
    let settings = Erode::default().with_resolution(257);
    let mut rig = server();
    let terrain = rig.spawn((small(), settings.clone()));
    rig.frames(1);
    assert!(rig.get::<ErosionProgress>(terrain).fraction() <= 1.0 && !rig.run(terrain_loaded));
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(Vec3::ZERO, 20.0, 50.0))).unwrap();
    rig.until(|rig| rig.run(terrain_loaded));

    let expected = bake(small(), &settings).unwrap().heightmap;
    assert!(
        matches!(rig.get::<Terrain>(terrain).source, HeightSource::Heightmap(_)) && expected.size() == uvec2(257, 129)
    );
    let heights = rig.query(|query| [vec2(0.0, 0.0), vec2(-1024.0, 512.0)].map(|point| query.height(point).unwrap()));
    let expected = vec2(expected.height(uvec2(128, 64)).unwrap() + 50.0, expected.height(uvec2(0, 128)).unwrap());
    assert!(Vec2::from(heights).abs_diff_eq(expected, 0.01) && log::take().is_empty());

    rig.insert(terrain, (Terrain::landscape(0).endless(100.0), Erode::default()));
    rig.until(|rig| rig.run(terrain_loaded));
    log::expect_one(&["an endless terrain cannot be eroded"]);
    assert!(matches!(bake(small(), &settings.with_strength(f32::NAN)), Err(ErosionError::Setting(_))));

    // Neither a plain nor noise has a way downhill.
    for ground in [Terrain::from_fn(|_, _| 3.0), Terrain::from_fn(|x, z| (x * 12.9898 + z * z * 78.233).sin() * 500.0)]
    {
        let eroded = bake(ground.with_size(Vec2::splat(128.0)), &default()).unwrap();
        assert!(streams_of(&eroded.heightmap, f32::MIN).drained > 0.99);
    }
}
