//! MCell's format: settings after `#` tags, and run-length rows after `#L`.

use bevy::{math::I64Vec2, prelude::*};

use super::{
    PatternError,
    parse::{Header, MAX_COORDINATE, Origin, Run, Sink, lines},
};
use crate::life::rule::Rule;

/// The games whose `#RULE` is a rule of ours.
const GAMES: [&str; 3] = ["Life", "Generations", "Larger than Life"];
/// States 1 to 24 are `A` to `X`, and each prefix from `a` adds this many.
const LETTERS: u32 = 24;

pub(super) fn read(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header { origin: Origin::CenteringCells, ..default() };
    (header.notes.rule_line, header.notes.rule) = read_rule(text)?.unzip();
    // Under a rule of two states, MCell's further states are the colours of live cells.
    let rule = header.notes.rule.as_deref().and_then(|rule| Rule::parse(rule, &[]).ok());
    let highest_state = if rule.is_some_and(|(rule, _)| rule.states == 2) { 1 } else { u8::MAX };

    let mut at = I64Vec2::ZERO;
    let mut count = None;
    let mut prefix = 0;
    for (line, row) in tagged(text, "#L") {
        for character in row.chars().filter(|character| !character.is_whitespace()) {
            if let Some(digit) = character.to_digit(10) {
                count = Some((count.unwrap_or(0) * 10 + i64::from(digit)).min(MAX_COORDINATE));
                continue;
            }
            if ('a'..='j').contains(&character) {
                prefix = (character as u32 - 'a' as u32 + 1) * LETTERS;
                continue;
            }
            let length = count.take().unwrap_or(1);
            match character {
                '$' => at = I64Vec2::new(-length, (at.y + length).min(MAX_COORDINATE)),
                '.' => {}
                'A'..='X' if length > 0 => {
                    let state = u8::try_from(std::mem::take(&mut prefix) + character as u32 - 'A' as u32 + 1);
                    let state = state.map_err(|_| PatternError::new(line, "a state is above 255"))?;
                    sink(Run { first: at, length, state: state.min(highest_state), line })?;
                }
                _ => {
                    return Err(PatternError::new(line, format!("{character:?} has no meaning here in an MCell file")));
                }
            }
            at.x = (at.x + length).min(MAX_COORDINATE);
        }
    }
    Ok(header)
}

/// What follows a tag, on each line that has it.
fn tagged<'a>(text: &'a str, tag: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    lines(text).filter_map(move |(number, line)| {
        let rest = line.strip_prefix(tag).filter(|rest| rest.starts_with(char::is_whitespace))?;
        Some((number, rest.trim()))
    })
}

/// The rule with the suffix of the file's board, and its line.
fn read_rule(text: &str) -> Result<Option<(usize, String)>, PatternError> {
    let first = |tag| tagged(text, tag).next();
    // A game that we lack stands in for its rule, so that a board refuses it by name.
    let other_game = first("#GAME").filter(|(_, game)| !GAMES.iter().any(|known| known.eq_ignore_ascii_case(game)));
    let Some((line, rule)) = first("#GOLLY").or(other_game).or(first("#RULE")) else { return Ok(None) };
    let Some((board_line, board)) = first("#BOARD") else { return Ok(Some((line, rule.into()))) };
    let sides = board
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some((width.trim().parse::<u32>().ok()?, height.trim().parse::<u32>().ok()?)));
    let (width, height) = sides.ok_or_else(|| PatternError::new(board_line, "a board reads like `#BOARD 200x150`"))?;
    let grid = if first("#WRAP").is_some_and(|(_, wraps)| wraps != "0") { 'T' } else { 'P' };
    Ok(Some((line, format!("{rule}:{grid}{width},{height}"))))
}
