//! Tells the formats apart by content, and reads each twice: to measure it, then to fill it in.
//! So no memory is taken for a pattern that is past the limit.

use std::{fs, io::Read, path::Path, str::FromStr};

use bevy::{math::I64Vec2, prelude::*};

use super::{Notes, Pattern, macrocell, mcell, rle, text};
use crate::{
    files::gunzip,
    life::{RuleTable, board::Packing},
};

/// More than the RLE of any board.
pub(super) const MAX_FILE_BYTES: u64 = 320 << 20;
const MAX_UNPACKED_BYTES: u64 = 128 << 20;
/// Far beyond any board, and far below overflow.
pub(super) const MAX_COORDINATE: i64 = 1 << 40;

/// Why a file is not a [`Pattern`], or not a [`RuleTable`](crate::life::RuleTable).
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct PatternError {
    line: Option<usize>,
    cause: String,
}

impl PatternError {
    /// The line, counted from 1, where the trouble has one.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(in crate::life) fn new(line: impl Into<Option<usize>>, cause: impl ToString) -> Self {
        Self { line: line.into(), cause: cause.to_string() }
    }
}

/// Live cells in a row, in the file's own coordinates.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub first: I64Vec2,
    pub length: i64,
    pub state: u8,
    pub line: usize,
}

pub(super) type Sink<'a> = &'a mut dyn FnMut(Run) -> Result<(), PatternError>;

/// What a format's reader says beside the runs.
#[derive(Default)]
pub(super) struct Header {
    pub notes: Notes,
    pub origin: Origin,
    /// Whether the file seems to end too soon.
    pub is_cut_off: bool,
}

/// Where the file's (0, 0) lies, counted from the middle of a board.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    At(I64Vec2),
    /// Wherever centres the pattern, taken to be of this size if it fits that.
    Centering(I64Vec2),
    /// Wherever centres the live cells.
    CenteringCells,
}

impl Default for Origin {
    fn default() -> Self {
        Self::Centering(I64Vec2::ZERO)
    }
}

/// The trimmed lines with their numbers, whichever way they end.
pub(in crate::life) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    indented_lines(text).map(|(number, line)| (number, line.trim_start()))
}

/// The same, with the white space at their starts.
pub(super) fn indented_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).map(str::trim_end))
}

pub(super) fn check_length(bytes: u64) -> Result<(), PatternError> {
    (bytes <= MAX_FILE_BYTES)
        .then_some(())
        .ok_or_else(|| PatternError::new(None, "the file is larger than the limit of 320 MiB"))
}

pub(super) fn check_size(size: I64Vec2, highest_state: u8, line: usize) -> Result<Packing, PatternError> {
    let packing = if highest_state > 1 { Packing::Bytes } else { Packing::Bits };
    let limit = packing.max_side();
    if size.max_element() > limit.into() {
        let cause = format!("the pattern grows to {} x {} cells, past the limit of {limit} x {limit}", size.x, size.y);
        return Err(PatternError::new(line, cause));
    }
    Ok(packing)
}

type Reader = fn(&str, Sink) -> Result<Header, PatternError>;

fn choose_reader(text: &str) -> Result<Reader, PatternError> {
    let mut filled = lines(text).filter(|(_, line)| !line.is_empty());
    let (_, first) = filled.clone().next().ok_or_else(|| PatternError::new(None, "the file is empty"))?;
    let starts = |prefix: &str| first.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let mut body = filled.clone().map(|(_, line)| line).filter(|line| !line.starts_with(['#', '!']));
    // After a `!` comment, Golly reads counts as part of a picture.
    let may_count = starts("!");
    let is_rle =
        |line: &str| line.contains(['=', '$', '!', 'b']) || (!may_count && line.contains(|c: char| c.is_ascii_digit()));
    Ok(if starts("[M2]") {
        macrocell::read
    } else if starts("#Life 1.06") {
        text::read_coordinates
    } else if starts("#MCell") {
        mcell::read
    } else if starts("#Life 1.05") || !body.any(is_rle) {
        if filled.all(|(_, line)| line.starts_with('#')) && !starts("#Life") {
            return Err(PatternError::new(None, "the file has only comments"));
        }
        text::read_pictures
    } else {
        rle::read
    })
}

impl Pattern {
    /// Reads a file from any path, blocking until that is done. If its rule is a table's, it takes that
    /// from the `.rule` file of that name beside it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, PatternError> {
        let unreadable = |error| PatternError::new(None, error);
        let file = fs::File::open(&path).map_err(unreadable)?;
        check_length(file.metadata().map_err(unreadable)?.len())?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        let mut pattern = Self::from_bytes(&bytes)?;
        let beside = pattern.table_file().map(|name| path.as_ref().with_file_name(name));
        pattern.notes.table = beside.filter(|file| file.exists()).map(RuleTable::open);
        Ok(pattern)
    }

    /// Reads a file's contents, gzipped or not.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PatternError> {
        check_length(bytes.len() as u64)?;
        let bytes = gunzip(bytes, MAX_UNPACKED_BYTES)
            .map_err(|error| PatternError::new(None, format!("the gzip stream is refused: {error}")))?;
        encoding_rs::UTF_8.decode(&bytes).0.parse()
    }
}

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        // DOS ends a text with Ctrl-Z.
        let text =
            text.trim_start_matches('\u{feff}').trim_end_matches(|last: char| last == '\x1a' || last.is_whitespace());
        let read = choose_reader(text)?;
        let (mut min, mut end, mut highest_state, mut packing) = (I64Vec2::MAX, I64Vec2::MIN, 0, Packing::Bits);
        let Header { mut notes, origin, is_cut_off } = read(text, &mut |run| {
            (min, end) = (min.min(run.first), end.max(run.first + I64Vec2::new(run.length, 1)));
            highest_state = run.state.max(highest_state);
            packing = check_size(end - min, highest_state, run.line)?;
            Ok(())
        })?;
        if highest_state == 0 {
            (min, end) = default();
        }
        let origin = match origin {
            Origin::At(origin) => origin,
            Origin::Centering(declared) => -(if declared.cmpge(end).all() { declared } else { end } / 2),
            Origin::CenteringCells => -min - (end - min) / 2,
        };
        notes.position = (origin + min).try_into().ok();

        let size = (end - min).as_uvec2();
        let mut pattern = Self { notes, ..Self::zeroed(size, packing) };
        read(text, &mut |run| {
            pattern.write((run.first - min).as_uvec2(), run.length as u32, run.state);
            Ok(())
        })?;
        if is_cut_off {
            warn!(
                "a pattern's file looks cut off, since it ends with no `!`; the {} x {} cells that it has are loaded",
                size.x, size.y
            );
        }
        Ok(pattern)
    }
}
