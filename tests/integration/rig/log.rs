//! Collects the process's warnings and errors.

use std::sync::{Mutex, Once};

use bevy::log::{Level, tracing_subscriber};

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Collector;

impl std::io::Write for Collector {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        LINES.lock().unwrap().push(String::from_utf8_lossy(line).trim().into());
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn capture() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        tracing_subscriber::fmt()
            .with_max_level(Level::WARN)
            .without_time()
            .with_ansi(false)
            .with_writer(|| Collector)
            .init()
    });
}

/// What has been logged since the last call, less what is said about the machine itself.
pub fn take() -> Vec<String> {
    let about_machine = |line: &String| ["software rendering", "wgpu_hal"].iter().any(|words| line.contains(words));
    LINES.lock().unwrap().drain(..).filter(|line| !about_machine(line)).collect()
}

#[track_caller]
pub fn expect_one(words: &[&str]) {
    let lines = take();
    assert!(
        matches!(&lines[..], [line] if words.iter().all(|word| line.contains(word))),
        "expected one message with {words:?}: {lines:#?}"
    );
}
