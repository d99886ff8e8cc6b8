//! A thousand frames of states, spawns, edits and nonsense settings.

use bevy::{platform::collections::HashMap, prelude::*, reflect::ReflectMut};
use bevy_relief::{
    PluginState,
    life::{LifePalette, LifeView},
    prelude::*,
    terrain::{BrushEffect, TerrainExtent, TerrainFocus, TerrainRegions, TerrainViewer},
};
use fastrand::Rng;

use crate::{
    conditions::Scene,
    rig::{Rig, log},
};

fn number(random: &mut Rng) -> f32 {
    *random
        .choice(&[
            0.0,
            -0.0,
            -1.0,
            0.3,
            1.0,
            7.0,
            60.0,
            1e-30,
            1e9,
            -1e30,
            f32::MAX,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::NAN,
        ])
        .unwrap()
}

/// Writes nonsense into one of a value's numbers, however deep it lies.
fn scramble(value: &mut dyn PartialReflect, random: &mut Rng) {
    let mut pick = |count: usize| random.usize(..count.max(1));
    let inner = match value.reflect_mut() {
        ReflectMut::Struct(value) => value.field_at_mut(pick(value.field_len())),
        ReflectMut::TupleStruct(value) => value.field_mut(pick(value.field_len())),
        ReflectMut::Enum(value) if !value.reflect_short_type_path().contains("Handle") => {
            value.field_at_mut(pick(value.field_len()))
        }
        ReflectMut::List(value) => value.get_mut(pick(value.len())),
        _ => None,
    };
    if let Some(inner) = inner {
        return scramble(inner, random);
    }
    let whole = *random.choice(&[0, 1, 2, 33, 129, 20_000, u32::MAX]).unwrap();
    let text =
        String::from(*random.choice(&["", "B0/S", "345/2/4", "B3/S23:T0,0", "B3/S23:P9,99999", "MAP", "é"]).unwrap());
    let replacements: [&dyn PartialReflect; 5] =
        [&number(random), &f64::from(number(random)), &whole, &random.bool(), &text];
    replacements.into_iter().find(|replacement| value.try_apply(*replacement).is_ok());
}

fn switch<P: PluginState>(rig: &mut Rig, random: &mut Rng) {
    rig.set_state(*random.choice(&[P::RUNNING, P::RUNNING, P::RUNNING, P::PAUSED, P::OFF]).unwrap());
}

fn spawn(rig: &mut Rig) -> Scene {
    let scene = Scene::new(rig, uvec2(16, 16));
    rig.insert(scene.camera, (TerrainViewer::default(), TerrainFocus::new(4.0)));
    rig.insert(scene.terrain, TerrainRegions::default());
    rig.edit::<Terrain>(scene.terrain).water_level = Some(0.0);
    rig.life(scene.board).paused = false;
    scene
}

fn despawn(rig: &mut Rig, scene: Scene) {
    for entity in [scene.camera, scene.terrain, scene.cube, scene.sphere, scene.board, scene.sun] {
        rig.world().despawn(entity);
    }
}

fn step(rig: &mut Rig, scene: &Scene, random: &mut Rng) {
    let position = ivec2(random.i32(..), random.i32(-9..40));
    match random.u32(..24) {
        0 => [
            switch::<TerrainState>,
            switch::<LifeState>,
            switch::<NormalMappedState>,
            switch::<SphereState>,
            switch::<MeshDebugState>,
        ][random.usize(..5)](rig, random),
        1 | 2 => scramble(rig.edit::<Terrain>(scene.terrain), random),
        3 => scramble(rig.edit::<TerrainDetail>(scene.terrain), random),
        4 | 5 => scramble(rig.edit::<TerrainLayers>(scene.terrain), random),
        6 => scramble(rig.edit::<TerrainRegions>(scene.terrain), random),
        7 => scramble(rig.edit::<TerrainViewer>(scene.camera), random),
        8 => scramble(rig.edit::<TerrainFocus>(scene.camera), random),
        9 => rig.edit::<Terrain>(scene.terrain).extent = TerrainExtent::Endless { view_distance: number(random) },
        10 => scramble(&mut rig.edit::<Transform>(scene.terrain).scale, random),
        11 | 12 => scramble(rig.life(scene.board), random),
        13 => scramble(rig.edit::<LifeView>(scene.board), random),
        14 => scramble(rig.edit::<LifePalette>(scene.board), random),
        15 => rig.life(scene.board).set_cell(position, random.u8(..4)),
        16 => rig
            .life(scene.board)
            .fill(URect { min: position.as_uvec2(), max: uvec2(random.u32(..), 9) }, random.u8(..3)),
        17 => rig.life(scene.board).read(URect { min: position.yx().as_uvec2() % 40, max: uvec2(random.u32(..), 9) }),
        18 => scramble(rig.edit::<MeshExplode>(scene.cube), random),
        19 => scramble(rig.edit::<MeshNormals>(scene.cube), random),
        20 => scramble(rig.edit::<MeshWireframe>(scene.cube), random),
        21 => {
            let (cube, sphere) = (
                rig.get::<MeshMaterial3d<NormalMapped>>(scene.cube).0.clone(),
                rig.get::<MeshMaterial3d<SphereMaterial>>(scene.sphere).0.clone(),
            );
            scramble(rig.asset::<NormalMapped>(&cube), random);
            scramble(&mut rig.asset(&sphere).extension, random);
        }
        _ => {
            let effect = [
                BrushEffect::Raise(number(random)),
                BrushEffect::Flatten,
                BrushEffect::Smooth,
                BrushEffect::Paint(random.usize(..10)),
                BrushEffect::CutHole,
            ];
            let brush = Brush::new(
                effect[random.usize(..5)].clone(),
                vec3(number(random), number(random), 0.0),
                number(random),
            );
            rig.editor(|editor| {
                editor.apply(scene.terrain, &brush).ok();
                editor.query().layer_weights(brush.center.xz());
                editor.query().cast_ray(Ray3d::new(brush.center, Dir3::X), brush.radius);
            });
        }
    }
}

#[test]
fn nonsense_causes_no_panic_no_gpu_error_no_growth_and_no_flood() {
    let mut rig = Rig::alone();
    let mut random = Rng::with_seed(std::env::var("RELIEF_SEED").map_or(8, |seed| seed.parse().unwrap()));
    let mut holdings = Vec::new();
    for round in 0..25 {
        let scene = spawn(&mut rig);
        for _ in 0..40 {
            step(&mut rig, &scene, &mut random);
            rig.frames(1);
        }
        let mut repeats = HashMap::<_, u32>::new();
        log::take().into_iter().for_each(|line| *repeats.entry(line).or_default() += 1);
        assert!(repeats.values().all(|&count| count <= 3), "round {round}: {repeats:#?}");
        despawn(&mut rig, scene);
        rig.frames(8);
        holdings.push(rig.holdings());
    }
    // Bevy's own caches fill during the first rounds.
    assert!(holdings[24].iter().zip(holdings[8]).all(|(&last, early)| last <= early + 2), "{holdings:?}");
}
