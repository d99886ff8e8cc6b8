//! Edits that travel between a client and a server.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{EditError, HeightGrid, TerrainEdit},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    hilly,
    history::{any_brush, bits, server},
};
use crate::rig::{Rig, mean_and_worst, pixels};

fn sent<T: Serialize + DeserializeOwned>(value: &T) -> T {
    ron::from_str(&ron::to_string(value).unwrap()).unwrap()
}

#[test]
fn the_same_brushes_and_undos_give_the_same_bits_on_a_client_and_a_server() {
    let (mut server, on_server) = server(hilly(192.0));
    let mut client = Rig::new();
    let on_client = client.spawn(hilly(192.0));
    client.blind_camera(UVec2::splat(200), Transform::from_xyz(0.0, 30.0, 0.0));
    client.settle();
    let mut random = fastrand::Rng::with_seed(8);
    let mut inverses = Vec::new();
    for step in 0..150 {
        if step % 7 == 6 {
            // Not always the latest, so that others have changed its blocks since.
            let inverse = inverses.swap_remove(inverses.len() - 1 - random.usize(..3));
            server.editor(|editor| editor.revert(on_server, &inverse)).unwrap();
            client.editor(|editor| editor.revert(on_client, &sent(&inverse))).unwrap();
        } else {
            let brush = any_brush(&mut random);
            inverses.push(server.editor(|editor| editor.apply(on_server, &brush)).unwrap());
            client.editor(|editor| editor.apply(on_client, &sent(&brush))).unwrap();
        }
        client.frames(random.u32(..2));
    }
    let on_both = bits(&mut server, on_server);
    assert!(on_both.len() > 50_000 && on_both == bits(&mut client, on_client));
}

#[test]
fn a_region_is_sent_alone_and_replaces_what_the_client_had_there() {
    let whole = Rect::new(-96.0, -96.0, 96.0, 96.0);
    let region = Rect::new(-20.0, 5.0, 30.0, 41.0);
    let samples = |rig: &mut Rig, terrain: Entity| {
        rig.query(|query| {
            let grid = query.height_grid(terrain, whole).unwrap();
            let sample = |(index, at): (usize, UVec2)| {
                let point = grid.corner + at.as_vec2();
                // Weights are read between samples, so only inner ones are the region's alone.
                let is_by_the_rim = region.inflate(2.0).contains(point) && !region.inflate(-2.0).contains(point);
                let weights = query.layer_weights(point).filter(|_| !is_by_the_rim);
                (point, grid.heights[index], grid.holes[index], weights)
            };
            pixels(grid.size).enumerate().map(sample).collect::<Vec<_>>()
        })
    };
    let [(mut server, on_server), (mut client, on_client)] = [1, 2].map(|seed| {
        let (mut rig, terrain) = server(hilly(192.0).endless(500.0));
        let mut random = fastrand::Rng::with_seed(seed);
        (0..120).for_each(|_| drop(rig.editor(|editor| editor.apply(terrain, &any_brush(&mut random))).unwrap()));
        (rig, terrain)
    });
    let [part, all] = [region, Rect::new(-1e30, -1e30, 1e30, 1e30)]
        .map(|rect| server.editor(|editor| editor.checkpoint(on_server, rect)).unwrap());
    assert!(3 * ron::to_string(&part).unwrap().len() < ron::to_string(&all).unwrap().len());

    let before = samples(&mut client, on_client);
    client.editor(|editor| editor.revert(on_client, &sent(&part))).unwrap();
    for ((now, before), servers) in
        samples(&mut client, on_client).iter().zip(before).zip(samples(&mut server, on_server))
    {
        assert_eq!(*now, if region.contains(now.0) { servers } else { before });
    }
    client.editor(|editor| editor.revert(on_client, &sent(&all))).unwrap();
    assert!(bits(&mut client, on_client) == bits(&mut server, on_server));
}

#[test]
fn heights_are_set_in_bulk_and_a_bad_grid_changes_nothing() {
    let (mut rig, terrain) = server(hilly(192.0));
    let rect = Rect::new(-50.0, -3.0, 21.0, 70.0);
    let read = |rig: &mut Rig, rect: Rect| rig.query(|query| query.height_grid(terrain, rect)).unwrap();
    let untouched = bits(&mut rig, terrain);
    let beside = Rect::new(22.0, -96.0, 96.0, 96.0);
    let (mut grid, outside) = (read(&mut rig, rect), read(&mut rig, beside));

    let spoilers: [fn(&mut HeightGrid); 5] = [
        |grid| grid.heights[7] = f32::NAN,
        |grid| grid.heights.truncate(9),
        |grid| grid.corner.x = 90.0,
        |grid| grid.corner.y = f32::NAN,
        |grid| grid.cell_size *= 2.0,
    ];
    for spoil in spoilers {
        let mut bad = grid.clone();
        spoil(&mut bad);
        assert!(matches!(rig.editor(|editor| editor.set_heights(terrain, &bad)), Err(EditError::Heights(_))));
    }
    rig.editor(|editor| editor.set_heights(terrain, &grid)).unwrap();
    assert!(bits(&mut rig, terrain) == untouched);

    grid.heights = pixels(grid.size).map(|at| 0.5 * at.x as f32 - 0.125 * at.y as f32).collect();
    let inverse = rig.editor(|editor| editor.set_heights(terrain, &sent(&grid))).unwrap();
    let errors = read(&mut rig, rect).heights.into_iter().zip(&grid.heights).map(|(now, set)| (now - set).abs());
    assert!(mean_and_worst(errors).1 < 1e-5 && read(&mut rig, beside) == outside);
    rig.editor(|editor| editor.revert(terrain, &inverse)).unwrap();
    assert!(bits(&mut rig, terrain) == untouched);
}

#[test]
fn a_mangled_edit_is_refused_or_harmless() {
    let (mut rig, terrain) = server(hilly(192.0));
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(Vec3::ZERO, 5.0, 1.0))).unwrap();
    let edit = rig.editor(|editor| editor.checkpoint(terrain, Rect::new(-4.0, -4.0, 4.0, 4.0))).unwrap();
    let text = ron::to_string(&edit).unwrap();
    let area = "(min:(92,92),max:(100,100))";
    assert!(text.contains(area), "{text}");
    for other in ["(min:(9,9),max:(1,1))", "(min:(-2147483648,-2147483648),max:(2147483647,2147483647))"] {
        let edit: TerrainEdit = ron::from_str(&text.replace(area, other)).unwrap();
        rig.editor(|editor| editor.revert(terrain, &edit)).unwrap();
        rig.frames(1);
    }
    let cut_short = format!("{}])", text[..text.len() - 40].rsplit_once(',').unwrap().0);
    assert!(ron::from_str::<TerrainEdit>(&cut_short).unwrap_err().to_string().contains("damaged"));
    assert!(ron::from_str::<Heightmap>("(size:(2,2),cell_size:(1,1),heights:[1,2,3],holes:[])").is_err());
}
