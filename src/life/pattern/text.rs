//! Plaintext, Life 1.05 and Life 1.06.

use bevy::math::I64Vec2;

use super::{
    PatternError,
    parse::{Header, Origin, Run, Sink, lines},
};

/// Rows of dots and stars: one picture in plaintext, or several placed by `#P` in Life 1.05.
pub(super) fn read_pictures(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header::default();
    let (mut row, mut started) = (I64Vec2::ZERO, false);
    for (number, line) in lines(text) {
        if let Some(position) = line.strip_prefix("#P") {
            (row, header.origin) = (read_position(position, number)?, Origin::At(I64Vec2::ZERO));
        } else if line.starts_with(['#', '!']) {
            read_rule(line, number, &mut header);
        } else if started || !line.is_empty() {
            for (x, character) in (0..).zip(line.chars()) {
                match character {
                    '.' => {}
                    'O' | 'o' | '*' => {
                        sink(Run { first: row + I64Vec2::new(x, 0), length: 1, state: 1, line: number })?
                    }
                    _ => {
                        return Err(PatternError::new(
                            number,
                            format!("{character:?} is neither a dead cell (.) nor a live one (O or *)"),
                        ));
                    }
                }
            }
            (row.y, started) = (row.y + 1, true);
        }
    }
    Ok(header)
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
