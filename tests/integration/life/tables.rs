//! Rule tables: their files, how boards find them, and their colours.

use std::fs;

use bevy::prelude::*;
use bevy_relief::{
    life::{LifePattern, LifeProcessor, LifeRuleTable, LifeView, Pattern, RuleTable},
    prelude::*,
};

use super::{PROCESSORS, pattern, picture::painted, utf_16};
use crate::rig::{Rig, log};

pub const WIRE_WORLD: &str = include_str!("../../../assets/patterns/WireWorld.rule");
const WIRE: &str = "x = 5, y = 1, rule = WireWorld:P8,1\nBA3C!";

/// One rule in every form: a dead cell is born if only its western neighbour lives.
pub const FORMS: [&str; 6] = [
    "@RULE East\n@TABLE\nn_states:2\nneighborhood:vonNeumann\nsymmetries:none\n000011",
    "\u{feff}@RULE East\r\nSome words: é\r\n\r\n@TABLE\r\nn_states: 2 # two\r\nneighborhood: vonNeumann\r\nsymmetries: none\r\n0, 0, 0, 0, 1, 1 \r\n",
    "# first\r@RULE East\r@COLORS\r1 9 9 9 grey\r@TABLE\rsymmetries:None\rNeighbourhood:vonneumann\rn_states:2\r\t0 0 0 0 1 1\r",
    "@RULE East\n@TABLE\nn_states:2\nneighborhood:vonNeumann\nsymmetries:none\nvar a = {1}\nvar b={a,}\n0,0,0,0,b,b\n@ICONS\nXPM\n\"7 7 1 1\"",
    "@RULE East\n@TABLE\nn_states:2\nneighborhood:vonNeumann\nsymmetries:none\n000011\n000010\n@TREE\nnum_states=9",
    "@RULE East\n@TREE\nnum_states=2\nnum_neighbors=4\nnum_nodes=10\n1 0 1\n1 1 1\n2 0 0\n2 1 0\n3 2 2\n3 3 2\n4 4 4\n4 4 5\n4 4 4\n5 7 6",
];

#[test]
fn every_form_of_a_table_gives_the_same_cells() {
    for form in FORMS {
        for bytes in [form.as_bytes(), &utf_16(form)] {
            let table = RuleTable::from_bytes(bytes).unwrap_or_else(|error| panic!("{form:?}: {error}"));
            let mut life = Life::empty(6, 3).with_processor(LifeProcessor::Cpu);
            life.set_table(&table).unwrap();
            life.set_cell(IVec2::ONE, 1);
            life.step(2);
            assert_eq!(
                life.cells_now().unwrap().pattern(URect::new(0, 0, 6, 3)).to_rle().lines().last(),
                Some("3o!"),
                "{form:?}"
            );
            assert_eq!(life.cells_now().unwrap().state(ivec2(3, 1)), 1);
        }
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_cause() {
    let table = |rest: &str| format!("@RULE Bad\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:none\n{rest}");
    let variables: String = ('a'..='i')
        .map(|name| format!("var {name}={{{}}}\n", (0..256).map(|state| format!("{state},")).collect::<String>()))
        .collect();
    let vast = format!(
        "@RULE Vast\n@TABLE\nn_states:256\nneighborhood:Moore\nsymmetries:permute\n{variables}a,a,b,b,c,c,d,d,e,e"
    );
    for (text, line, cause) in [
        (table("0,0,0,0,3,1"), 6, "`3` is neither"),
        (table("0,0,0,x,1,1"), 6, "`x` is neither"),
        (table("0,0,1"), 6, "needs 6"),
        (table("var a={0,1}\n0,0,0,0,1,a"), 7, "new state `a`"),
        (table("").replace("vonNeumann", "Margolus"), 4, "margolus"),
        (table("").replace("none", "rotate8"), 5, "rotate8"),
        (table("").replace(":3", ":300"), 3, "2 to 256"),
        (table("").replace("Bad", "../Bad"), 1, "name"),
        (FORMS[5].replace("5 7 6", "5 7 9"), 15, "earlier nodes"),
        (FORMS[5].replace("\n5 7 6", ""), 2, "cut off"),
        (vast, 15, "too complex"),
    ] {
        let error = text.parse::<RuleTable>().unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(cause), "{text:.200?}: {error}");
    }
}

#[test]
fn a_pattern_finds_its_table_beside_it_and_without_one_the_board_stays_as_it_was() {
    let mut rig = Rig::alone();
    let folders = [Some(WIRE_WORLD), None, Some("@RULE WireWorld\n@TABLE\nn_states:1")].map(|table| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("wire.rle"), WIRE).unwrap();
        table.inspect(|table| fs::write(folder.path().join("WireWorld.rule"), table).unwrap());
        folder
    });
    let refusals = [&[][..], &["no table WireWorld.rule"], &["WireWorld.rule: line 3", "n_states"]];
    for (folder, refusal) in folders.iter().zip(refusals) {
        let file = folder.path().join("wire.rle");
        let board = rig.board(Life::new(30, 20));
        let before = rig.cells(board);
        let asset = rig.load(&file);
        rig.insert(board, LifePattern::new(asset));
        rig.until(|rig| rig.get::<LifePattern>(board).is_loaded());
        let opened = Life::empty(9, 9).load(&Pattern::open(file).unwrap());
        if refusal.is_empty() {
            rig.life(board).step(2);
            assert!(opened.is_ok() && rig.cells(board).to_rle().ends_with("WireWorld:P8,1\n2CBAC!\n"));
        } else {
            assert!(rig.cells(board) == before && opened.unwrap_err().to_string().contains(refusal[0]));
            log::expect_one(refusal);
        }
    }

    // A table from elsewhere is waited for.
    let (wire, table) = (rig.add(pattern(WIRE)), rig.load(folders[0].path().join("WireWorld.rule")));
    let board = rig.board(Life::empty(1, 1));
    rig.insert(board, (LifePattern::new(wire), LifeRuleTable::new(table)));
    rig.until(|rig| rig.get::<LifePattern>(board).is_loaded());
    assert_eq!((rig.cells(board).cells().count(), log::take()), (5, Vec::new()));
}

#[test]
fn states_have_their_tables_colours() {
    let mut rig = Rig::with(LifePlugin::default());
    let wire = pattern(WIRE).with_table(&WIRE_WORLD.parse().unwrap());
    let [empty, head, tail, copper] =
        [vec3(12.0, 14.0, 22.0), vec3(120.0, 220.0, 255.0), vec3(40.0, 100.0, 255.0), vec3(190.0, 110.0, 40.0)];
    for processor in PROCESSORS {
        let mut life = Life::empty(1, 1).with_paused(true).with_processor(processor);
        life.load(&wire).unwrap();
        let board = rig.spawn(life);
        rig.settle();
        let expected = [empty, empty, tail, head, copper, copper, copper, empty];
        assert!(
            painted(&mut rig, board).iter().zip(expected).all(|(shown, color)| (shown * 255.0).abs_diff_eq(color, 0.6))
        );

        rig.insert(board, LifeView::default().with_resolution(uvec2(4, 1)));
        rig.settle();
        let mixed = (tail / 255.0).map(Srgba::gamma_function).midpoint((head / 255.0).map(Srgba::gamma_function));
        assert!(painted(&mut rig, board)[1].map(Srgba::gamma_function).abs_diff_eq(mixed, 3e-3));
    }
}
