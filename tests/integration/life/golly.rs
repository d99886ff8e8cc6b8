//! Golly's own patterns, against `bgolly`. Both come from Debian's `golly` package.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use bevy::prelude::*;
use bevy_relief::{life::Pattern, prelude::*};

use crate::rig::Rig;

const PATTERNS: &str = "/usr/share/golly/Patterns";
const GENERATIONS: u64 = 100;

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// What `bgolly` writes after running a file to a generation.
fn bgolly(file: &Path, rule: &str, generation: u64) -> String {
    let algorithm = match rule.split(':').next().unwrap() {
        "LifeHistory" => "RuleLoader",
        name if name.matches('/').count() == 2 => "Generations",
        _ => "QuickLife",
    };
    // The file must not exist: in an empty one, bgolly sometimes puts a stale comment first.
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.rle");
    let arguments = ["-q", "-q", "-s", "/usr/share/golly/Rules/", "-a", algorithm, "-m", &generation.to_string(), "-o"];
    let run = Command::new("bgolly").args(arguments).args([&out, file]).output().expect("bgolly is installed");
    assert!(run.status.success(), "{}: {run:?}", file.display());
    std::fs::read_to_string(out).unwrap()
}

#[test]
#[ignore = "needs Golly"]
fn gollys_patterns_match_bgolly_or_are_refused_by_name() {
    let mut rig = Rig::new();
    let (board, folder) = (rig.board(Life::empty(1, 1)), tempfile::tempdir().unwrap());
    let (mut matched, mut refused) = (0, Vec::new());
    let files = ["Life", "Life-Like", "Non-Totalistic", "Generations"]
        .into_iter()
        .flat_map(|name| files_under(&Path::new(PATTERNS).join(name)));
    for file in files.filter(|file| [".rle", ".rle.gz", ".lif"].iter().any(|end| file.to_string_lossy().ends_with(end)))
    {
        let pattern = match Pattern::from_bytes(&std::fs::read(&file).unwrap()) {
            Ok(pattern) if pattern.size().max_element() <= 4096 => pattern,
            Err(error) if !error.to_string().contains("past the limit") => panic!("{}: {error}", file.display()),
            _ => continue,
        };
        let size = (pattern.size() + 40).min(UVec2::splat(4096));
        let mut life = Life::empty(size.x, size.y).with_paused(true);
        if let Err(error) = life.load(&pattern) {
            refused.push(error.to_string());
            continue;
        }
        // Golly stores these inverted; they are checked against the CPU instead.
        if life.rule.starts_with("B0") {
            continue;
        }

        // Golly reads the file itself, so that our reader is checked too. Its grid goes in a copy.
        let (own_rule, copy) = (pattern.rule().unwrap_or("B3/S23"), folder.path().join("bounded.rle"));
        let rule = if own_rule.contains(':') {
            own_rule.replace("T0,", &format!("T{},", size.x))
        } else {
            format!("{own_rule}:T{},{}", size.x, size.y)
        };
        let start = bgolly(&file, own_rule, 0);
        let (header, body) = start.split_once('\n').unwrap();
        std::fs::write(&copy, format!("{}rule = {rule}\n{body}", header.split_once("rule").unwrap().0)).unwrap();
        let centered: Pattern = std::fs::read_to_string(&copy).unwrap().parse().unwrap();
        assert_eq!(centered, pattern, "{}", file.display());
        life.load(&centered).unwrap();
        life.step(GENERATIONS);
        life.save(folder.path().join("ours.rle"));
        rig.insert(board, life);
        rig.settle();

        let expected: Pattern = bgolly(&copy, &rule, GENERATIONS).parse().unwrap();
        let reopened: Pattern = bgolly(&folder.path().join("ours.rle"), &rule, 0).parse().unwrap();
        assert_eq!(reopened, expected, "{}", file.display());
        matched += 1;
    }
    println!("{matched} match; refused: {refused:#?}");
    let named = |message: &String| {
        ["Klein bottle", "sphere", "shifted torus", "cross-surface"].iter().any(|grid| message.contains(grid))
    };
    assert!(matched >= 160 && refused.iter().all(named));
}

#[test]
#[ignore = "needs Golly"]
fn other_neighbourhoods_point_the_way_that_gollys_do() {
    let mut rig = Rig::new();
    let (mut random, folder) = (fastrand::Rng::with_seed(3), tempfile::tempdir().unwrap());
    let rules = (3..7).map(|family| {
        std::iter::repeat_with(|| super::reference::Automaton::random(family, &mut random).rule)
            .find(|rule| {
                !rule.contains("B0") && !rule.contains("/0") && (!rule.starts_with("MAP") || rule.starts_with("MAPA"))
            })
            .unwrap()
    });
    for rule in rules {
        let [start, end] = ["start.rle", "end.rle"].map(|name| folder.path().join(name));
        let mut life = Life::new(61, 40).with_rule(&format!("{rule}:P61,40"));
        life.save(&start);
        life.step(7);
        life.save(&end);
        rig.board(life);
        rig.settle();
        let expected: Pattern = bgolly(&start, if rule.starts_with("MAP") { "" } else { &rule }, 7).parse().unwrap();
        assert_eq!(Pattern::from_bytes(&std::fs::read(end).unwrap()).unwrap(), expected, "{rule}");
    }
}
