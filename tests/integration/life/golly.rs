//! Golly's own patterns, against `bgolly`. Both come from Debian's `golly` package.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use bevy::prelude::*;
use bevy_relief::{
    life::{Pattern, RuleTable},
    prelude::*,
};

use super::PROCESSORS;
use crate::rig::Rig;

const PATTERNS: &str = "/usr/share/golly/Patterns";
const RULES: &str = "/usr/share/golly/Rules/";

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// What `bgolly` writes after running a file to a generation.
fn bgolly(file: &Path, rule: &str, generation: u64) -> String {
    let (name, beside) = (rule.split(':').next().unwrap(), file.parent().unwrap());
    let has_table = |folder: &Path| folder.join(format!("{name}.rule")).exists();
    let algorithm = match name {
        _ if has_table(beside) || has_table(RULES.as_ref()) => "RuleLoader",
        _ if name.contains(',') => "Larger than Life",
        _ if name.matches('/').count() == 2 => "Generations",
        _ => "QuickLife",
    };
    let rules = if has_table(beside) { format!("{}/", beside.display()) } else { RULES.into() };
    // The file must not exist: in an empty one, bgolly sometimes puts a stale comment first.
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.rle");
    let arguments = ["-q", "-q", "-s", &rules, "-a", algorithm, "-m", &generation.to_string(), "-o"];
    let run = Command::new("bgolly").args(arguments).args([&out, file]).output().expect("bgolly is installed");
    assert!(run.status.success(), "{}: {run:?}", file.display());
    std::fs::read_to_string(out).unwrap()
}

/// Runs the files in these folders that are up to `largest` a side. Returns how many match, and the refusals.
fn run_gollys_patterns(folders: &[&str], largest: u32) -> (u32, Vec<String>) {
    let mut rig = Rig::with(LifePlugin::default());
    let (board, folder) = (rig.board(Life::empty(1, 1)), tempfile::tempdir().unwrap());
    let (mut matched, mut refused) = (0, Vec::new());
    let files = folders.iter().flat_map(|name| files_under(&Path::new(PATTERNS).join(name)));
    let is_pattern =
        |file: &PathBuf| [".rle", ".rle.gz", ".lif", ".mcl"].iter().any(|end| file.to_string_lossy().ends_with(end));
    for file in files.filter(is_pattern) {
        let pattern = match Pattern::open(&file) {
            Ok(pattern) if pattern.size().max_element() <= largest => pattern,
            Err(error) if !error.to_string().contains("past the limit") => panic!("{}: {error}", file.display()),
            _ => continue,
        };
        let own_rule = pattern.rule().unwrap_or("B3/S23");
        let name = own_rule.split(':').next().unwrap();
        let table =
            Life::empty(1, 1).check_rule(name).err().and_then(|_| RuleTable::open(format!("{RULES}{name}.rule")).ok());
        let size = (pattern.size() + 40).min(UVec2::splat(4096));
        let new_board = || {
            let mut life = Life::empty(size.x, size.y).with_paused(true);
            table.iter().for_each(|table| life.set_table(table).unwrap());
            life
        };
        let mut life = new_board();
        if let Err(error) = life.load(&pattern) {
            refused.push(error.to_string());
            continue;
        }
        // Golly stores these inverted; they are checked against a plain simulation instead.
        if life.rule.starts_with("B0") {
            continue;
        }

        // Golly reads the file itself, so that our reader is checked too. Its grid goes in a copy.
        let range: u32 = name.strip_prefix('R').and_then(|rest| rest.split(',').next()?.parse().ok()).unwrap_or(1);
        let generations = u64::from(100 / range).max(1);
        let copy = folder.path().join("bounded.rle");
        let rule = if own_rule.contains(':') {
            own_rule.replace("T0,", &format!("T{},", size.x))
        } else {
            format!("{own_rule}:T{},{}", size.x.max(2 * range), size.y.max(2 * range))
        };
        let start = bgolly(&file, own_rule, 0);
        let (header, body) = start.split_once('\n').unwrap();
        std::fs::write(&copy, format!("{}rule = {rule}\n{body}", header.split_once("rule").unwrap().0)).unwrap();
        let centered: Pattern = std::fs::read_to_string(&copy).unwrap().parse().unwrap();
        assert_eq!(centered, pattern, "{}", file.display());
        // An MCell file has its grid, so it is run as it is, from where it lands.
        let (ours, gollys) = if file.extension().unwrap() == "mcl" { (&pattern, &file) } else { (&centered, &copy) };
        let expected: Pattern = bgolly(gollys, &rule, generations).parse().unwrap();

        for processor in PROCESSORS {
            let mut life = new_board().with_processor(processor);
            life.load(ours).unwrap();
            life.step(generations);
            life.save(folder.path().join("ours.rle"));
            rig.insert(board, life);
            rig.settle();
            let reopened: Pattern = bgolly(&folder.path().join("ours.rle"), &rule, 0).parse().unwrap();
            assert_eq!(reopened, expected, "{} on the {processor:?}", file.display());
        }
        matched += 1;
    }
    println!("{matched} match; refused: {refused:#?}");
    (matched, refused)
}

#[test]
#[ignore = "needs Golly"]
fn gollys_patterns_match_bgolly_or_are_refused_by_name() {
    let (matched, refused) = run_gollys_patterns(&["Life", "Life-Like", "Non-Totalistic", "Generations"], 4096);
    let named = |message: &String| {
        ["Klein bottle", "sphere", "shifted torus", "cross-surface"].iter().any(|grid| message.contains(grid))
    };
    assert!(matched >= 175 && refused.iter().all(named));
}

#[test]
#[ignore = "needs Golly"]
fn gollys_patterns_for_ranges_and_tables_match_bgolly() {
    assert_eq!(run_gollys_patterns(&["Larger-than-Life", "Loops", "WireWorld"], 4096), (39, Vec::new()));
    let (matched, refused) =
        run_gollys_patterns(&["Margolus", "Other-Rules", "Patersons-Worms", "Self-Rep", "Turmites"], 500);
    // Those rules are built into Golly, and have no file.
    assert!(matched >= 50 && refused.iter().all(|message| message.contains(".rule")));
}

#[test]
#[ignore = "needs Golly"]
fn every_table_of_gollys_and_every_symmetry_runs_a_soup_as_in_bgolly() {
    let (mut random, folder) = (fastrand::Rng::with_seed(5), tempfile::tempdir().unwrap());
    let is_rule =
        |file: &PathBuf| file.extension().is_some_and(|end| end == "rule") && !file.ends_with("LifeHistory.rule");
    let mut files: Vec<_> = files_under(RULES.as_ref()).into_iter().filter(is_rule).collect();
    for (neighborhood, neighbours, symmetries) in [
        ("vonNeumann", 4, "none rotate4 rotate4reflect reflect_horizontal permute"),
        ("Moore", 8, "none rotate4 rotate8 rotate4reflect rotate8reflect reflect_horizontal permute"),
        ("hexagonal", 6, "none rotate2 rotate3 rotate6 rotate6reflect permute"),
        ("oneDimensional", 2, "none reflect permute"),
    ] {
        for symmetry in symmetries.split(' ') {
            let name = format!("{neighborhood}-{symmetry}");
            let mut text =
                format!("@RULE {name}\n@TABLE\nn_states:3\nneighborhood:{neighborhood}\nsymmetries:{symmetry}\n");
            text += "var a={0,1}\nvar b={1,2}\nvar c={a,2}\nvar d={c}\nvar e={c}\n";
            for _ in 0..12 {
                let mut words: Vec<_> = ["0", "1", "2", "a", "b", "c", "d", "e", "0", "a"].into();
                random.shuffle(&mut words);
                text += &format!("b,{},{}\n", words[..neighbours].join(","), words[random.usize(..neighbours)]);
            }
            files.push(folder.path().join(format!("{name}.rule")));
            std::fs::write(files.last().unwrap(), text).unwrap();
        }
    }
    assert!(files.len() > 70);

    let mut rig = Rig::with(LifePlugin::default());
    let board = rig.board(Life::empty(1, 1));
    for file in files {
        let table = RuleTable::open(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let rule = format!("{}:T70,60", table.name());
        // The soup thins out to the left, where transitions with many zeros match.
        let state = |cell: UVec2| u8::from(random.u32(..70) < cell.x) * random.u32(..table.states()) as u8;
        let soup = Pattern::from_fn(uvec2(70, 60), state).unwrap().with_rule(Some(&rule)).with_table(&table);
        let start = folder.path().join("soup.rle");
        std::fs::write(&start, soup.to_rle()).unwrap();
        let expected: Pattern = bgolly(&start, &rule, 4).parse().unwrap();
        for processor in PROCESSORS {
            let mut life = Life::empty(1, 1).with_paused(true).with_processor(processor);
            life.load(&soup).unwrap();
            life.step(4);
            rig.insert(board, life);
            assert_eq!(rig.cells(board).to_rle().parse::<Pattern>().unwrap(), expected, "{rule} on the {processor:?}");
        }
    }
}

#[test]
#[ignore = "needs Golly"]
fn other_neighbourhoods_point_the_way_that_gollys_do() {
    let mut rig = Rig::new();
    let (mut random, folder) = (fastrand::Rng::with_seed(3), tempfile::tempdir().unwrap());
    let rules = (3..8).chain([7; 8]).map(|family| {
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
