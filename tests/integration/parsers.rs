//! Every reader, on cut and mangled input, and on input past its limits.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn the first kind into a long fuzzing run.

use std::time::Instant;

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeProcessor, Pattern, RuleTable},
    prelude::*,
    terrain::EditError,
};
use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{RngSeed, TestRunner},
};

use crate::{
    life::files::FORMS,
    rig::{self, Rig},
    terrain::{
        files::{every_format, gzip},
        hilly,
    },
};

/// Calls `check` with samples that have had bytes replaced, inserted and cut off.
fn mangle(samples: &[Vec<u8>], check: impl Fn(usize, &[u8])) {
    let _turn = rig::with_others();
    let mut config = ProptestConfig { failure_persistence: None, ..default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (3000, RngSeed::Fixed(1));
    }
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"\0\x01\x7f\xff09$!/:,-=#\n ."[..])];
    let changes = prop::collection::vec((any::<Index>(), byte, 0..12_usize, any::<bool>()), 0..5);
    let outcome =
        TestRunner::new(config).run(&(any::<Index>(), changes, any::<Option<Index>>()), |(sample, changes, cut)| {
            let sample = sample.index(samples.len());
            let mut bytes = samples[sample].clone();
            for (place, byte, copies, in_header) in changes {
                let place = place.index(if in_header { bytes.len().min(400) } else { bytes.len() });
                if copies < 8 { bytes[place] = byte } else { drop(bytes.splice(place..place, vec![byte; copies - 7])) }
            }
            bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(2 * bytes.len())));
            check(sample, &bytes);
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn a_mangled_pattern_is_refused_or_survives_being_saved() {
    let samples: Vec<_> =
        FORMS.iter().map(|form| form.as_bytes().to_vec()).chain([gzip(FORMS[0].as_bytes())]).collect();
    mangle(&samples, |_, bytes| {
        if let Ok(pattern) = Pattern::from_bytes(bytes) {
            Life::empty(50, 50).load(&pattern).ok();
            assert_eq!(pattern.clone().with_rule(None).to_rle().parse::<Pattern>().unwrap(), pattern);
        }
    });
}

#[test]
fn a_mangled_rule_table_is_refused_or_runs() {
    mangle(&crate::life::tables::FORMS.map(|form| form.as_bytes().to_vec()), |_, bytes| {
        if let Ok(table) = RuleTable::from_bytes(bytes) {
            let mut life = Life::new(9, 9).with_processor(LifeProcessor::Cpu);
            life.set_table(&table).unwrap();
            life.step(3);
            assert_eq!(life.cells_now().unwrap().generation(), 3);
        }
    });
}

#[test]
fn a_mangled_rule_is_refused_or_reads_back_the_same() {
    let map = format!("MAP{}/7", "A+/g".repeat(22).split_at(86).0);
    let samples = [
        "B3/S23:T200,150",
        "345/2/4",
        "B2-a_S12",
        "b2s34H",
        "g4b2s345V",
        "LifeHistory:P9",
        "R5,C0,M1,S34..58,B34..45,NC",
        "1,3,3,3,4",
        &map,
    ]
    .map(|rule| rule.as_bytes().to_vec());
    mangle(&samples, |_, bytes| {
        let mut life = Life::empty(9, 9);
        if life.set_rule(&String::from_utf8_lossy(bytes)).is_ok() {
            let mut again = Life::empty(9, 9);
            again.set_rule(&life.rule).unwrap();
            assert_eq!(again.rule, life.rule);
        }
    });
}

#[test]
fn a_mangled_heightmap_is_refused_or_has_usable_heights() {
    let files: Vec<_> = every_format().into_iter().filter(|(_, bytes, ..)| bytes.len() < 100_000).collect();
    mangle(&files.iter().map(|(_, bytes, ..)| bytes.clone()).collect::<Vec<_>>(), |sample, bytes| {
        if let Ok(map) = Heightmap::from_bytes(files[sample].0, bytes, &files[sample].2) {
            assert!(
                map.height(map.size() - 1).is_some()
                    && map.height_range().start().is_finite()
                    && map.height_range().end().is_finite()
            );
        }
    });
}

#[test]
fn a_neighbourhood_letter_within_a_rule_is_refused() {
    assert!(Life::empty(9, 9).set_rule("s34Hb").is_err());
}

#[test]
fn a_tiff_with_an_empty_list_of_sample_formats_is_refused() {
    let (name, mut bytes, settings, ..) = every_format().into_iter().find(|(name, ..)| name.ends_with(".tif")).unwrap();
    // Tag 339, of type SHORT; its count follows.
    let entry = bytes.windows(4).rposition(|entry| entry == [0x53, 0x01, 3, 0]).unwrap();
    bytes[entry + 4] = 0;
    let message = Heightmap::from_bytes(name, &bytes, &settings).unwrap_err().to_string();
    assert!(message.contains("SampleFormat"), "{message}");
}

#[test]
fn mangled_edits_are_refused_or_usable() {
    let file = include_bytes!("../fixtures/version_1.edits");
    let mut unpacked = Vec::new();
    std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(&file[13..]), &mut unpacked).unwrap();
    let mut rig = Rig::server(TerrainPlugin::default());
    let terrain = rig.spawn(hilly(128.0));
    rig.frames(1);
    let rig = std::cell::RefCell::new(rig);
    // The second is packed again after the damage, so that it gets past the checksum.
    mangle(&[file.to_vec(), unpacked], |sample, bytes| {
        let bytes = if sample == 0 { bytes.to_vec() } else { [&file[..13], &gzip(bytes)].concat() };
        rig.borrow_mut().editor(|editor| {
            editor.load_bytes(terrain, &bytes).ok();
            assert!(editor.query().height(vec2(-40.0, -40.0)).is_none_or(f32::is_finite));
        });
    });
}

#[cfg(target_os = "linux")]
#[test]
fn input_past_each_limit_is_refused_within_a_second_and_a_gibibyte() {
    if !rig::in_own_process("ulimit -d 1048576") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let sparse = |name: &str, bytes: u64| {
        std::fs::File::create(folder.path().join(name)).unwrap().set_len(bytes).unwrap();
        Heightmap::open(folder.path().join(name), &default()).unwrap_err().to_string()
    };
    let heightmap = |name: &str, bytes: &[u8]| Heightmap::from_bytes(name, bytes, &default()).unwrap_err().to_string();
    let pattern = |bytes: &[u8]| Pattern::from_bytes(bytes).unwrap_err().to_string();
    let bomb = gzip(&vec![b'b'; 16 << 20]).repeat(256);
    let tree = (5..=40)
        .fold("[M2]\n*$\n4 1 1 1 1\n".to_owned(), |tree, level| format!("{tree}{level} {0} {0} {0} {0}\n", level - 3));
    let mut png = Vec::new();
    drop(png::Encoder::new(&mut png, 1 << 20, 1 << 20).write_header().unwrap());
    let many_chunks =
        [&b"RELIEF-EDITS\x01"[..], &gzip(&[&[21, 0][..], &[0; 17], &[0xff, 0xff, 0xff, 0x7f]].concat())].concat();
    let edits = |load: &dyn Fn(&mut TerrainEditor, Entity) -> Result<(), EditError>| {
        let mut rig = Rig::server(TerrainPlugin::default());
        let terrain = rig.spawn(hilly(128.0));
        rig.frames(1);
        rig.editor(|editor| load(editor, terrain)).err().as_ref().map(EditError::to_string).unwrap()
    };
    let cases: [(&dyn Fn() -> String, &str); 13] = [
        (&|| pattern(b"4000000000o4000000000$o!"), "16384"),
        (&|| pattern(b"#Life 1.06\n-2000000000 0\n2000000000 0"), "16384"),
        (&|| pattern(tree.as_bytes()), "16384"),
        (&|| pattern(&bomb), "128 MiB"),
        (&|| heightmap("a.hgt.gz", &bomb), "25 MiB"),
        (&|| heightmap("a.png", &png), "16385"),
        (&|| sparse("a.r32", 4 * 40_000 * 40_000), "16385"),
        (&|| sparse("a.tif", 1 << 33), "not a TIFF"),
        (&|| sparse("a.asc", 3 << 30), "not an ASCII grid"),
        (&|| Pattern::open(folder.path().join("a.asc")).unwrap_err().to_string(), "320 MiB"),
        (&|| edits(&|editor, terrain| editor.load(terrain, folder.path().join("a.asc"))), "does not start"),
        (&|| Life::empty(9, 9).set_rule(&"B3".repeat(1 << 20)).unwrap_err().to_string(), "256 characters"),
        (&|| edits(&|editor, terrain| editor.load_bytes(terrain, &many_chunks)), "20,000"),
    ];
    for (refuse, limit) in cases {
        let start = Instant::now();
        let message = refuse();
        assert!(message.contains(limit) && start.elapsed().as_secs() < 1, "{message} after {:?}", start.elapsed());
    }
}
