//! Edits as an asset, with a player's on top.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, TerrainEdits, terrain_failed},
};

use super::{
    hills, hilly,
    history::bits,
    levels::{ground, open, save, sculpt, server},
};
use crate::rig::{self, Rig};

fn rise(rig: &mut Rig, x: f32, z: f32) -> Option<f32> {
    rig.query(|query| query.height(vec2(x, z))).map(|height| (height - hills(x.into(), z.into()) as f32).round())
}

fn apply(rig: &mut Rig, terrain: Entity, effect: BrushEffect, x: f32, strength: f32) {
    let brush = Brush::new(effect, vec3(x, 0.0, 0.0), 9.0).with_strength(strength);
    rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
}

#[test]
fn a_players_edits_lie_on_the_levels_are_saved_apart_and_outlive_a_reload() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("valley.edits");
    let mut maker = server();
    let made = maker.spawn(hilly(192.0));
    maker.frames(1);
    apply(&mut maker, made, BrushEffect::Raise(5.0), 0.0, 1.0);
    apply(&mut maker, made, BrushEffect::Paint(2), 0.0, 1.0);
    apply(&mut maker, made, BrushEffect::CutHole, 50.0, 1.0);
    maker.editor(|editor| editor.save(made, &path)).unwrap();

    let mut rig = server();
    let edits = TerrainEdits(rig.load(&path));
    let terrain = rig.spawn((hilly(192.0), edits));
    // There is never a frame of the bare ground.
    rig.until(|rig| {
        let is_loaded = rig.run(terrain_loaded);
        assert!(rise(rig, 0.0, 0.0) == Some(5.0) || (rise(rig, 0.0, 0.0).is_none() && !is_loaded));
        is_loaded
    });
    assert!(ground(&mut rig, terrain) == ground(&mut maker, made));

    let mut bare = server();
    let unedited = bare.spawn(hilly(192.0));
    bare.frames(1);
    for (rig, terrain) in [(&mut rig, terrain), (&mut bare, unedited)] {
        apply(rig, terrain, BrushEffect::Raise(2.0), 0.0, 1.0);
        apply(rig, terrain, BrushEffect::Paint(3), 0.0, 0.25);
    }
    let weights = rig.query(|query| query.layer_weights(Vec2::ZERO)).unwrap();
    assert!((weights[2] - 0.75).abs() < 1e-4 && (weights[3] - 0.25).abs() < 1e-4, "{weights:?}");
    assert!(rise(&mut rig, 0.0, 0.0) == Some(7.0) && bits(&mut rig, terrain) == bits(&mut bare, unedited));

    apply(&mut maker, made, BrushEffect::Raise(10.0), 0.0, 1.0);
    maker.editor(|editor| editor.save(made, &path)).unwrap();
    rig.world().resource::<AssetServer>().reload(path);
    rig.until(|rig| rise(rig, 0.0, 0.0) == Some(17.0));
    rig.insert(terrain, hilly(256.0));
    rig.frames(1);
    assert_eq!((rise(&mut rig, 0.0, 0.0), rise(&mut rig, 50.0, 0.0)), (Some(17.0), None));

    rig.editor(|editor| editor.clear(terrain)).unwrap();
    assert_eq!(rise(&mut rig, 0.0, 0.0), Some(15.0));
    rig.world().entity_mut(terrain).remove::<TerrainEdits>();
    rig.frames(1);
    assert_eq!((rise(&mut rig, 0.0, 0.0), rise(&mut rig, 50.0, 0.0)), (Some(0.0), Some(0.0)));

    let absent = TerrainEdits(rig.load(folder.path().join("absent.edits")));
    rig.insert(terrain, absent);
    rig.until(|rig| rig.run(terrain_failed));
}

#[test]
fn edits_of_both_layers_make_one_level_and_saving_over_an_open_level_doubles_nothing() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("valley.level");
    let mut maker = server();
    let made = maker.spawn(Terrain::landscape(1).with_size(Vec2::splat(192.0)));
    maker.frames(1);
    let untouched = ground(&mut maker, made);
    sculpt(&mut maker, made, 1);
    save(&mut maker, made, &path).unwrap();

    let mut rig = server();
    let terrain = open(&mut rig, &path);
    sculpt(&mut rig, terrain, 2);
    let both = ground(&mut rig, terrain);
    save(&mut rig, terrain, &path).unwrap();
    rig.messages::<AssetEvent<bevy_relief::terrain::LevelFile>>();
    rig.world().resource::<AssetServer>().reload(path.clone());
    rig.until(|rig| !rig.messages::<AssetEvent<bevy_relief::terrain::LevelFile>>().is_empty());
    rig.frames(2);
    assert!(ground(&mut rig, terrain) == both);

    // A player cannot erase the level, and its editor can.
    let mut editor = server();
    let opened = open(&mut editor, &path);
    let erase = Brush::new(BrushEffect::Erase, Vec3::ZERO, 200.0).with_hardness(1.0);
    editor.editor(|editor| editor.apply(opened, &erase)).unwrap();
    editor.editor(|editor| editor.take_over_level_edits(opened)).unwrap();
    assert!(ground(&mut editor, opened) == both);
    editor.editor(|editor| editor.apply(opened, &erase)).unwrap();
    assert!(ground(&mut editor, opened) == untouched);
}
