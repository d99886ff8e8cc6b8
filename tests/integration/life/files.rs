//! Pattern files as they come, and saving.

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeEdges, LifePattern, LifeSaved, Pattern},
    prelude::*,
};

use super::{pattern, utf_16};
use crate::{
    rig::{self, Rig, log},
    terrain::files::gzip,
};

const VERSION_1: &str = include_str!("../../fixtures/version_1.rle");

/// The same cells in every form.
pub const FORMS: [&str; 32] = [
    "x = 13, y = 5\nbo$12bo3$3o!",
    "bo$12bo3$3o!",
    "x = 13, y = 5, rule = B3/S23\nbo$12bo3$3o",
    "x = 13, y = 5, rule = B3/S23\nbo$12bo3$3o! by 3 people, x = 9\nmore $ text",
    "x=13,y=5,rule=B3/S23\nbo$12bo$$$ooo!",
    "X = 13, Y = 5, Rule = b3/s23\nbo$12bo3$3o!",
    "\u{feff}#N Name\r\n#C é\r\nx = 13, y = 5, rule = B3/S23\r\nbo$12bo3$3o!\r\n",
    "#C old Mac\rx = 13, y = 5\rbo$12bo\r3$3o!",
    "x = 13, y = 5\nbo$1\n2bo3\n$3o!",
    "x = 0, y = 0, rule = B3/S23\nbo$12bo3$3o!",
    "x = 2, y = 99999999, rule = B3/S23\nbo11b$12bo3$3o10b$!",
    "\n\n  x = 13, y = 5\n#C late comment\n bo $ 12bo\t3$ 3o !",
    "#CXRLE Pos=-6,-2\nx = 13, y = 5, rule = B3/S23:T200,150\n.A$12.A3$3A!",
    "x = 13, y = 5, rule = LifeHistory\nBC2D$12BE3$A2CB!",
    "!Name: test\n!\n.O\n............O\n\n\nOOO\n",
    "!x = 3 is no header here\r\n.*...........\r\n............*\r\n.\r\n\r\n***  \r\n\r\n",
    ".o\n............o\n\n\nooo",
    "x = 13, y = 5, rule = B3/S23\nbx$12by3$2xo!",
    "x = 13 y = 5 rule = B3/S23\nbo$12bo3$3o!",
    "x = 13, y = 5, h = 0, v=1, rule = B3/S23, color = red\nbo$12bo3$3o!",
    "x = 13, y = 5\r\nbo$12bo3$3o\r\n\x1a",
    "! a comment\nx = 13, y = 5\nbo$12bo3$3o!",
    " O\n            O\n\n\nOOO\n\x1a",
    "!Name: spaces\n O\n            O\n \n\nOOO",
    "! counts\n.O\n12.O\n\n\n3O",
    "#Life 1.05\n#D two blocks\n#R 23/3\n#P -6 -2\n.*\n............*\n#P -6 2\n***\n",
    "#Life 1.05\n#N\n#P -6 -2\n.*\n............*\n.\n.\n***",
    "#Life 1.06\n-5 -2\n6 -1\n-6 2\n-5\t2\n-4 2\n",
    "#MCell 4.20\n#GAME Life\n#RULE 23/3\n#BOARD 200x150\n#D text\n#L .A$12.\n#L A3$3A",
    "#MCell 2.0\r\n#RULE 23/3\r\n#COLORING 1\r\n#L $$..B$13.aC$$$.2AC\r\n",
    "[M2] (golly 3.3)\n#R B3/S23\n.*$$$$***$\n$....*$\n4 1 2 0 0\n",
    "[M2]\n1 0 1 0 0\n1 0 0 1 0\n1 1 1 0 0\n1 1 0 0 0\n2 1 0 0 0\n2 2 0 0 0\n2 3 4 0 0\n3 5 0 7 0\n3 0 6 0 0\n4 8 9 0 0\n",
];

#[test]
fn every_form_gives_the_clean_files_cells() {
    let cells = [uvec2(1, 0), uvec2(12, 1), uvec2(0, 4), uvec2(1, 4), uvec2(2, 4)];
    let clean = Pattern::from_fn(uvec2(13, 5), |cell| cells.contains(&cell).into()).unwrap();
    for form in FORMS {
        for bytes in [form.as_bytes(), &gzip(form.as_bytes()), &utf_16(form)] {
            let read = Pattern::from_bytes(bytes).unwrap_or_else(|error| panic!("{form:?}: {error}"));
            assert_eq!(read, clean, "{form:?}");
            assert!(form.starts_with("[M2]") || read.position() == Some(ivec2(-6, -2)), "{form:?}: {read:?}");
        }
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    let deep_tree = (5..=60)
        .fold("[M2]\n*$\n4 1 1 1 1\n".to_owned(), |tree, level| format!("{tree}{level} {0} {0} {0} {0}\n", level - 3));
    for (text, line, cause) in [
        ("x = 3, y = 3\nbo$\n2b?o!", 3, "'?'"),
        ("x = three\no!", 1, "header"),
        ("#C\nx = 3, y = 3\nbo$2", 3, "middle of a run"),
        ("x = 1, y = 1\n99999999999999999999999o!", 2, "limit"),
        ("o16384$o!", 1, "1 x 16385"),
        ("B8192.B!", 1, "8192 x 8192"),
        ("x = 1, y = 1, rule = LifeHistory\nF!", 2, "walls"),
        ("!Name\n.O\n.X\n", 3, "'X'"),
        ("#Life 1.06\n0 0\n1 one\n", 3, "whole numbers"),
        ("[M2]\n*$\n4 1 2 0 0\n", 3, "earlier nodes"),
        ("#MCell\n#L A\n#L 2?", 3, "'?'"),
        ("#MCell\n#RULE 23/3\n#BOARD wide\n#L A", 3, "#BOARD 200x150"),
        (&deep_tree, 59, "limit"),
    ] {
        let error = text.parse::<Pattern>().unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn a_saved_board_loads_back_whole_as_an_asset() {
    let mut rig = Rig::new();
    let folder = tempfile::tempdir().unwrap();
    // The second is no gzip, whatever its name says.
    for (name, rule, edges) in
        [("a board.rle", "B36/S23", LifeEdges::Wrap), ("plain.RLE.gz", "345/2/60", LifeEdges::Dead)]
    {
        let path = folder.path().join(name);
        let mut life = Life::new(131, 77).with_rule(rule).with_edges(edges);
        life.step(45);
        life.fill(URect::new(0, 0, 131, 9), 0);
        life.fill(URect::new(0, 0, 40, 77), 0);
        life.save(&path);
        let saved = rig.board(life);
        rig.settle();
        assert!(std::fs::read_to_string(&path).unwrap().lines().all(|line| line.len() <= 70));

        let (loaded, wanted) = (rig.board(Life::new(5, 5)), LifePattern::new(rig.load(path)));
        rig.insert(loaded, wanted);
        rig.until(|rig| rig.get::<LifePattern>(loaded).is_loaded());
        let (before, after) = (rig.cells(saved), rig.cells(loaded));
        assert!(
            before == after && before.cells().count() > 50 && (after.generation(), after.rule()) == (45, before.rule())
        );
    }
}

#[test]
fn a_version_1_file_still_opens_and_is_what_is_written() {
    let read = pattern(VERSION_1);
    assert_eq!((read.rule(), read.position(), read.generation()), (Some("345/2/60:P40,30"), Some(ivec2(-20, 3)), 12));
    assert_eq!(
        read.cells().collect::<Vec<_>>(),
        [(uvec2(1, 0), 1), (uvec2(2, 0), 1), (uvec2(0, 2), 25), (uvec2(3, 2), 59)]
    );
    assert_eq!(read.to_rle(), VERSION_1);
    assert_eq!(read.with_rule(Some("B3/S23\no!")).to_rle().lines().count(), 3);
}

#[test]
fn a_header_gives_its_rule_whatever_stands_around_it() {
    for (header, rule) in [
        ("x=3,y=3,rule=B3/S23:T20,15,h=1", "B3/S23:T20,15"),
        ("x = 3 y = 3 rule = B3/S23:T20,15 name = rule", "B3/S23:T20,15"),
        ("x = 3, y = 3, rule = MAPARYX/w==,", "MAPARYX/w=="),
    ] {
        assert_eq!(pattern(&format!("{header}\no!")).rule(), Some(rule));
    }
}

#[test]
fn half_of_a_saved_file_loads_with_a_warning() {
    let _turn = rig::alone();
    log::capture();
    let whole = crate::common::classic::soup(uvec2(40, 30), 1).unwrap();
    let text = whole.to_rle();
    assert!(pattern(&text) == whole && log::take().is_empty());
    for length in text.len() / 2..text.len() / 2 + 12 {
        let count = pattern(&text[..length]).cells().count();
        assert!(count > 50 && count < whole.cells().count());
        log::expect_one(&["cut off"]);
    }
}

#[test]
fn a_save_just_before_a_despawn_or_an_exit_is_written_or_reported() {
    let _turn = rig::alone();
    let folder = tempfile::tempdir().unwrap();
    let mut written = 0;
    for (frames, despawns) in [0, 1, 4].into_iter().flat_map(|frames| [(frames, true), (frames, false)]) {
        let mut rig = Rig::build(default(), LifePlugin::default());
        let board = rig.board(Life::new(32, 32));
        rig.settle();
        let path = folder.path().join(format!("{frames} {despawns}.rle"));
        rig.life(board).save(&path);
        rig.frames(frames);
        if despawns {
            rig.world().despawn(board);
            rig.until(|rig| !rig.messages::<LifeSaved>().is_empty() || path.exists());
        }
        drop(rig);
        if path.exists() {
            assert_eq!(log::take(), [""; 0]);
            written += 1;
        } else {
            log::expect_one(&[path.to_str().unwrap(), "not saved"]);
        }
    }
    assert!(written >= 2);
}
