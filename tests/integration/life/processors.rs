//! Boards on the CPU, boards that change processor, and boards in scenes.

use bevy::{prelude::*, world_serialization::serde::WorldDeserializer};
use bevy_relief::{
    life::{LifeProcessor, Pattern, RuleTable},
    prelude::*,
};
use serde::de::DeserializeSeed;

use super::{PROCESSORS, pattern, tables::WIRE_WORLD};
use crate::{common::classic, rig::Rig};

fn classic_soup() -> Life {
    let mut life = Life::empty(200, 150);
    life.load(&classic::soup(uvec2(200, 150), 76).unwrap()).unwrap();
    life
}

#[test]
fn a_server_steps_reads_and_saves() {
    let mut rig = Rig::server(LifePlugin::default());
    let folder = tempfile::tempdir().unwrap();
    let board = rig.board(classic_soup());
    rig.life(board).step(1000);
    rig.life(board).save(folder.path().join("board.rle"));
    assert_eq!(rig.cells(board).cells().count(), 1195);
    rig.settle();
    let status = rig.get::<LifeStatus>(board);
    assert_eq!((status.generation, status.population, status.processor), (1000, 1195, LifeProcessor::Cpu));
    assert_eq!(Pattern::open(folder.path().join("board.rle")).unwrap().cells().count(), 1195);
}

#[test]
fn a_fixed_tick_reads_the_generation_that_it_has_just_asked_for() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(u64, u64)>);

    let mut rig = Rig::with(LifePlugin::default());
    rig.app.init_resource::<Seen>().add_systems(FixedUpdate, |mut life: Single<&mut Life>, mut seen: ResMut<Seen>| {
        life.step(1);
        let cells = life.cells_now().unwrap();
        seen.0.push((cells.generation(), cells.population()));
    });
    rig.board(classic_soup().with_processor(LifeProcessor::Cpu));
    rig.frames(12);
    let seen = &rig.world().resource::<Seen>().0;
    assert_eq!([seen[0], seen[9]], [(1, 8464), (10, 5884)]);
    assert!(classic_soup().cells_now().is_none());
}

#[test]
fn a_board_keeps_its_cells_as_it_changes_processor_at_any_moment() {
    let mut rig = Rig::with(LifePlugin::default());
    let board = rig.board(classic_soup());
    for turn in 0..20 {
        rig.life(board).processor = PROCESSORS[turn % 2];
        rig.life(board).step(50);
        rig.life(board).read(URect::new(0, 0, 1, 1));
        rig.frames([0, 1, 2, 9, 5][turn % 5]);
    }
    rig.settle();
    let status = rig.get::<LifeStatus>(board);
    assert_eq!((status.generation, status.population, status.processor), (1000, 1195, LifeProcessor::Cpu));

    // The largest board's texture is folded.
    let mut life = Life::empty(200, 16384);
    life.stamp(&pattern("2o$2o!"), ivec2(170, 8191)).unwrap();
    life.step(1);
    let board = rig.board(life);
    let on_gpu = rig.cells(board);
    rig.life(board).processor = LifeProcessor::Cpu;
    rig.until(|rig| rig.life(board).cells_now().is_some());
    assert!(rig.life(board).cells_now().unwrap().pattern(URect::new(0, 0, 200, 16384)) == on_gpu);
}

fn scene_of(rig: &mut Rig, board: Entity) -> String {
    let registry = rig.world().resource::<AppTypeRegistry>().clone();
    let registry = registry.read();
    let builder = DynamicWorldBuilder::from_world(rig.app.world(), &registry).deny_all().allow_component::<Life>();
    builder.extract_entity(board).build().serialize(&registry).unwrap()
}

fn open_scene(rig: &mut Rig, text: &str) -> Result<Entity, String> {
    let registry = rig.world().resource::<AppTypeRegistry>().clone();
    let mut server = rig.world().resource::<AssetServer>().clone();
    let reader = WorldDeserializer { type_registry: &registry.read(), load_from_path: &mut server };
    let scene =
        reader.deserialize(&mut ron::Deserializer::from_str(text).unwrap()).map_err(|error| error.to_string())?;
    let mut entities = default();
    scene.write_to_world(rig.world(), &mut entities).unwrap();
    Ok(*entities.values().next().unwrap())
}

#[test]
fn a_scene_has_the_cells_as_they_were_asked_for_at_that_moment() {
    let mut rig = Rig::with(LifePlugin::default());
    let table: RuleTable = WIRE_WORLD.parse().unwrap();
    for processor in PROCESSORS {
        let board = rig.board(classic_soup().with_processor(processor));
        for (frames, has_table) in [(0, false), (80, false), (2, true)] {
            rig.life(board).step(30);
            rig.frames(frames);
            if has_table {
                rig.life(board).set_table(&table).unwrap();
            }
            rig.life(board).fill(URect::new(3, 4, 90, 5), 1 + 2 * u8::from(has_table));
            rig.life(board).step(2);
            let scene = scene_of(&mut rig, board);
            let copy = open_scene(&mut rig, &scene).unwrap();
            let [original, reopened] = [board, copy].map(|board| {
                rig.life(board).step(5);
                rig.cells(board)
            });
            assert!(reopened == original && reopened.generation() == original.generation(), "{processor:?}, {frames}");
            assert!(open_scene(&mut rig, &scene.replace(":T200,150", ":T2,2")).unwrap_err().contains("too large"));
        }
    }
    let untouched = rig.board(Life::empty(9, 9));
    let scene = scene_of(&mut rig, untouched);
    let copy = open_scene(&mut rig, &scene).unwrap();
    assert_eq!(rig.cells(copy).cells().count(), 0);
}

#[test]
fn scenes_of_each_version_still_open() {
    let mut rig = Rig::with(LifePlugin::default());
    let settings_only = open_scene(&mut rig, include_str!("../../fixtures/life_1.scn.ron")).unwrap();
    let soup = rig.board(Life::new(31, 17));
    assert!(rig.cells(settings_only) == rig.cells(soup) && rig.get::<Life>(settings_only).rule == "B36/S23");

    let with_cells = open_scene(&mut rig, include_str!("../../fixtures/life_2.scn.ron")).unwrap();
    rig.life(with_cells).step(1);
    let cells = rig.cells(with_cells);
    assert_eq!((cells.generation(), [1, 2, 3].map(|x| cells.state(uvec2(x, 2)))), (8, [1, 1, 0]));
}
