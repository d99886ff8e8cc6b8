//! Heightmaps that are cropped, and read at another cell size.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, HeightmapSettings, Resampling, Voids},
};

use crate::rig::{Rig, mean_and_worst, pixels};

const FILE_CELL: Vec2 = vec2(66.0, 93.0);

/// A cubic curve through samples gives a quadratic back exactly. `at` is in the file's samples.
fn quadratic(at: Vec2) -> f32 {
    100.0 + 0.9 * (at.x - 20.0).powi(2) - 0.4 * at.x * at.y + 30.0 * at.y
}

fn server(height: impl Fn(Vec2) -> f32) -> (Rig, Terrain) {
    let mut rig = Rig::server((AssetPlugin::default(), TerrainPlugin::default()));
    let size = uvec2(41, 31);
    let bytes: Vec<_> = pixels(size).flat_map(|at| height(at.as_vec2()).to_le_bytes()).collect();
    let mut settings = HeightmapSettings::default();
    (settings.raw_size, settings.cell_size, settings.voids) = (Some(size.into()), Some(FILE_CELL.into()), Voids::Holes);
    let map = rig.add::<Heightmap>(Heightmap::from_bytes("map.r32", &bytes, &settings).unwrap());
    (rig, Terrain::from_heightmap(map))
}

fn spots() -> impl Iterator<Item = Vec2> {
    pixels(UVec2::splat(40)).map(|at| (at.as_vec2() - 19.5) * vec2(16.0, 18.0))
}

#[test]
fn a_cropped_map_is_centred_on_its_samples_and_resampling_is_smooth() {
    let (mut rig, whole) = server(quadratic);
    let cropped = whole.with_crop(URect::new(5, 10, 15, 18));
    let terrain = rig.spawn(cropped.clone());
    rig.frames(1);
    let grid = rig.query(|query| query.height_grid(terrain, Rect::new(-1e4, -1e4, 1e4, 1e4))).unwrap();
    assert_eq!(
        (grid.size, grid.corner, grid.heights[0]),
        (uvec2(11, 9), vec2(-330.0, -372.0), quadratic(vec2(5.0, 10.0)))
    );

    rig.insert(terrain, cropped.clone().with_resampling(Resampling::new(1.0)));
    rig.frames(1);
    let errors = rig.query(|terrain| {
        mean_and_worst(
            spots().map(|spot| (terrain.height(spot).unwrap() - quadratic(spot / FILE_CELL + vec2(10.0, 14.0))).abs()),
        )
    });
    assert!(errors.1 < 1e-3, "{errors:?}");

    // Edits are as fine as the new cells.
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::CutHole, vec3(7.0, 0.0, 9.0), 2.0))).unwrap();
    assert_eq!(rig.query(|terrain| [7.0, 11.0].map(|x| terrain.height(vec2(x, 9.0)).is_some())), [false, true]);

    for (bad, setting) in [
        (cropped.clone().with_crop(URect::new(40, 0, 50, 9)), "crop"),
        (cropped.with_resampling(Resampling::new(1e-5)), "resampling"),
    ] {
        rig.insert(terrain, bad);
        rig.frames(1);
        assert!(rig.status(terrain).error().unwrap().to_string().contains(setting));
    }
}

#[test]
fn noise_roughens_slopes_within_its_height_and_leaves_lakes_and_voids_alone() {
    let (mut rig, map) = server(|at| if at == vec2(30.0, 25.0) { f32::NAN } else { 40.0 * (at.x - 20.0).max(0.0) });
    let terrain = rig.spawn(());
    let mut heights = |settings: Resampling| {
        rig.insert(terrain, map.clone().with_resampling(settings));
        rig.frames(1);
        rig.query(|terrain| {
            let void = vec2(10.0, 10.0) * FILE_CELL;
            assert!(terrain.height(void + 30.0).is_none() && terrain.height(void + 100.0).is_some());
            spots().map(|spot| terrain.height(spot).unwrap()).collect::<Vec<_>>()
        })
    };
    let smooth = heights(Resampling::new(2.0));
    let [rough, other] = [0, 1].map(|seed| heights(Resampling::new(2.0).with_noise_height(3.0).with_seed(seed)));
    let bumps = |side: f32| {
        let on_side = spots().enumerate().filter(|(_, spot)| spot.x * side > 70.0);
        mean_and_worst(on_side.map(|(index, _)| (rough[index] - smooth[index]).abs()))
    };
    assert!(bumps(1.0).0 > 0.3 && bumps(1.0).1 <= 3.0 && bumps(-1.0).1 == 0.0 && rough != other);
}
