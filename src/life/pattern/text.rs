//! Plaintext, Life 1.05 and Life 1.06.

use bevy::math::I64Vec2;

use super::{
    PatternError,
    parse::{Header, MAX_COORDINATE, Origin, Run, Sink, indented_lines, lines},
};

/// Rows of dots and stars: one picture in plaintext, or several placed by `#P` in Life 1.05.
pub(super) fn read_pictures(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header::default();
    let (mut row, mut started) = (I64Vec2::ZERO, false);
    for (number, indented) in indented_lines(text) {
        let line = indented.trim_start();
        if let Some(position) = line.strip_prefix("#P") {
            (row, header.origin) = (read_position(position, number)?, Origin::At(I64Vec2::ZERO));
        } else if line.starts_with(['#', '!']) {
            read_rule(line, number, &mut header);
        } else if started || !line.is_empty() {
            read_row(indented, row, number, sink)?;
            (row.y, started) = (row.y + 1, true);
        }
    }
    Ok(header)
}

/// A space is a dead cell too, and a count may stand before a cell.
fn read_row(row: &str, mut first: I64Vec2, line: usize, sink: Sink) -> Result<(), PatternError> {
    let mut count = None;
    for character in row.chars() {
        if let Some(digit) = character.to_digit(10) {
            count = Some((count.unwrap_or(0) * 10 + i64::from(digit)).min(MAX_COORDINATE));
            continue;
        }
        let length = count.take().unwrap_or(1);
        match character {
            'O' | 'o' | '*' if length > 0 => sink(Run { first, length, state: 1, line })?,
            'O' | 'o' | '*' | '.' | ' ' | '\t' | '\u{a0}' => {}
            _ => {
                return Err(PatternError::new(
                    line,
                    format!("{character:?} is neither a dead cell (.) nor a live one (O or *)"),
                ));
            }
        }
        first.x = (first.x + length).min(MAX_COORDINATE);
    }
    count.map_or(Ok(()), |_| Err(PatternError::new(line, "a count must be followed by a cell")))
}

/// Life 1.06: one live cell on each line.
pub(super) fn read_coordinates(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header { origin: Origin::At(I64Vec2::ZERO), ..Header::default() };
    for (number, line) in lines(text).filter(|(_, line)| !line.is_empty()) {
        if line.starts_with('#') {
            read_rule(line, number, &mut header);
        } else {
            sink(Run { first: read_position(line, number)?, length: 1, state: 1, line: number })?;
        }
    }
    Ok(header)
}

fn read_rule(line: &str, number: usize, header: &mut Header) {
    let rule = if line == "#N" { Some("B3/S23") } else { line.strip_prefix("#R ") };
    if let Some(rule) = rule {
        (header.notes.rule, header.notes.rule_line) = (Some(rule.trim().into()), Some(number));
    }
}

fn read_position(text: &str, number: usize) -> Result<I64Vec2, PatternError> {
    match text.split_whitespace().take(3).map(str::parse::<i32>).collect::<Vec<_>>()[..] {
        [Ok(x), Ok(y)] => Ok(I64Vec2::new(x.into(), y.into())),
        [] => Ok(I64Vec2::ZERO),
        _ => Err(PatternError::new(number, "a position must be two whole numbers, within two billion of zero")),
    }
}
