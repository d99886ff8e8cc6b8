//! Run-length encoding, with Golly's extensions.

use bevy::{math::I64Vec2, prelude::*};

use super::{
    Pattern, PatternError,
    parse::{Header, MAX_COORDINATE, Origin, Run, Sink, lines},
};
use crate::life::rule::Rule;

const LINE_LENGTH: usize = 70;
/// States 1 to 24 are `A` to `X`, and each prefix from `p` adds this many.
const LETTERS: u8 = 24;

pub(super) fn read(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header::default();
    let mut body: Option<Body> = None;
    // The rows that the header promises, and whether it is one that is always written with an end.
    let (mut rows, mut is_extended) = (None, false);
    for (number, line) in lines(text).filter(|(_, line)| !line.is_empty()) {
        let refuse = |cause| PatternError::new(number, cause);
        if let Some(extended) = line.strip_prefix("#CXRLE") {
            read_extended(extended, &mut header).ok_or_else(|| refuse("its position or generation cannot be read"))?;
            is_extended = true;
        } else if let Some(rule) = line.strip_prefix("#r") {
            (header.notes.rule, header.notes.rule_line) = (Some(rule.trim().into()), Some(number));
        } else if line.starts_with('#') || (line.starts_with('!') && body.is_none() && rows.is_none()) {
            continue;
        } else if body.is_none() && line.contains('=') && !line.contains('!') {
            let size = read_size_and_rule(line, number, &mut header);
            rows = Some(size.ok_or_else(|| refuse("the header should read like `x = 3, y = 3, rule = B3/S23`"))?.y);
        } else if body.get_or_insert_with(|| Body::new(&header)).read(line, number, sink)? {
            return Ok(header);
        }
    }
    let Body { at, count, line, lines, .. } = body.unwrap_or_default();
    // One line of that kind is more likely no RLE at all than the start of some.
    if count.is_some() && lines == 1 && !is_extended {
        return Err(PatternError::new(line, "the file ends in the middle of a run"));
    }
    header.is_cut_off = is_extended || count.is_some() || rows.is_some_and(|rows| at.y + 1 < rows);
    Ok(header)
}

fn read_extended(fields: &str, header: &mut Header) -> Option<()> {
    for (key, value) in fields.split_whitespace().filter_map(|field| field.split_once('=')) {
        if key == "Gen" {
            header.notes.generation = value.replace(',', "").parse().ok()?;
        } else if key == "Pos" {
            // Golly's positions have no limit; one that no board can hold is of no use here.
            let coordinate = |text: &str| Some(text.parse::<f64>().ok()?.clamp(-1e12, 1e12) as i64);
            let (x, y) = value.split_once(',')?;
            header.origin = Origin::At(I64Vec2::new(coordinate(x)?, coordinate(y)?));
        }
    }
    Some(())
}

/// Reads `key = value` pairs, with commas or spaces between them. Returns the size that they give.
fn read_size_and_rule(line: &str, number: usize, header: &mut Header) -> Option<I64Vec2> {
    let is_separator = |character: char| character == ',' || character.is_whitespace();
    let mut size = I64Vec2::ZERO;
    let mut is_header = false;
    let mut rest = line;
    while let Some((key, after)) = rest.split_once('=') {
        // A rule may hold commas, spaces and a final `=`, so a value ends only where the next key starts.
        let before_next = after.split_once('=').map(|(before, _)| before.trim());
        let next_key = before_next.and_then(|before| Some(before.rsplit_once(is_separator)?.1));
        let end = next_key.map_or(after.len(), |next_key| {
            after.find('=').and_then(|equals| after[..equals].rfind(next_key)).unwrap_or(0)
        });
        let value = after[..end].trim_matches(is_separator);
        match key.trim().to_ascii_lowercase().as_str() {
            axis @ ("x" | "y") => size[usize::from(axis == "y")] = value.parse::<f64>().ok()?.clamp(0.0, 1e12) as i64,
            "rule" => {
                (header.notes.rule, header.notes.rule_line) = ((!value.is_empty()).then(|| value.into()), Some(number))
            }
            // Other programs add keys of their own.
            _ if is_header => {}
            _ => return None,
        }
        (rest, is_header) = (&after[end..], true);
    }
    if let Origin::Centering(declared) = &mut header.origin {
        *declared = size;
    }
    Some(size)
}

/// The state between characters. A count may be split over two lines.
#[derive(Default)]
struct Body {
    at: I64Vec2,
    count: Option<i64>,
    /// The last line that was read, and how many have been.
    line: usize,
    lines: usize,
    /// Whether the rule is LifeHistory's kind, where odd states are alive.
    history: bool,
}

impl Body {
    fn new(header: &Header) -> Self {
        Self { history: is_history(header), ..default() }
    }

    /// Returns whether the pattern has ended.
    fn read(&mut self, text: &str, line: usize, sink: Sink) -> Result<bool, PatternError> {
        (self.line, self.lines) = (line, self.lines + 1);
        let refuse = |cause: &str| Err(PatternError::new(line, cause));
        let mut characters = text.chars().filter(|character| !character.is_whitespace()).peekable();
        while let Some(character) = characters.next() {
            let state = match character {
                '0'..='9' => {
                    self.count = Some(self.count.unwrap_or(0) * 10 + i64::from(character as u8 - b'0'));
                    if self.count > Some(MAX_COORDINATE) {
                        return refuse("a run is far longer than the limit of 16384 cells");
                    }
                    continue;
                }
                '$' => {
                    self.at = I64Vec2::new(0, (self.at.y + self.count.take().unwrap_or(1)).min(MAX_COORDINATE));
                    continue;
                }
                '!' => return Ok(true),
                'b' | '.' => Some(0),
                'o' | '*' => Some(1),
                'A'..='X' => Some(character as u8 - b'A' + 1),
                'p'..='y' => match characters.next_if(|next| ('A'..='X').contains(next)) {
                    Some(letter) => ((character as u8 - b'o') * LETTERS).checked_add(letter as u8 - b'A' + 1),
                    // Alone, it is a live cell that an old file has marked.
                    None => Some(1),
                },
                _ => return refuse(&format!("{character:?} has no meaning in RLE")),
            };
            let Some(state) = state else { return refuse("a state is above 255") };
            let state = if self.history { from_history(state, line)? } else { state };
            let length = self.count.take().unwrap_or(1);
            if state > 0 && length > 0 {
                sink(Run { first: self.at, length, state, line })?;
            }
            self.at.x = (self.at.x + length).min(2 * MAX_COORDINATE);
        }
        Ok(false)
    }
}

pub(super) fn is_history(header: &Header) -> bool {
    let name = header.notes.rule.as_deref().and_then(|rule| rule.split(':').next());
    // A table's states are its own, whatever it is called.
    name.is_some_and(|name| name.to_ascii_lowercase().ends_with("history") && Rule::table_file(name).is_none())
}

pub(super) fn from_history(state: u8, line: usize) -> Result<u8, PatternError> {
    (state <= 5)
        .then_some(state % 2)
        .ok_or_else(|| PatternError::new(line, "LifeHistory's walls (state F) have no two-state equivalent"))
}

pub(super) fn write(pattern: &Pattern) -> String {
    let bounds = pattern
        .cells()
        .map(|(cell, _)| URect { min: cell, max: cell + 1 })
        .reduce(|all, cell| all.union(cell))
        .unwrap_or_default();
    let position = pattern.position().unwrap_or(-(pattern.size() / 2).as_ivec2()).saturating_add(bounds.min.as_ivec2());
    let mut text = format!(
        "#CXRLE Pos={},{} Gen={}\nx = {}, y = {}",
        position.x,
        position.y,
        pattern.generation(),
        bounds.width(),
        bounds.height()
    );
    if let Some(rule) = pattern.rule() {
        // A line break in the rule would end the header.
        text.extend([", rule = "].into_iter().chain(rule.split_whitespace()));
    }
    text.push('\n');

    let mut writer = Writer { line_start: text.len(), text, symbol: String::new(), count: 0 };
    let many_states = pattern.highest_state() > 1;
    let symbols: Vec<_> = (0..=255).map(|state| symbol(state, many_states)).collect();
    let mut at = bounds.min;
    for (cell, state) in pattern.cells() {
        if cell.y > at.y {
            writer.add("$", cell.y - at.y);
            at = uvec2(bounds.min.x, cell.y);
        }
        writer.add(&symbols[0], cell.x - at.x);
        writer.add(&symbols[usize::from(state)], 1);
        at.x = cell.x + 1;
    }
    writer.add("!", 1);
    writer.flush();
    writer.text + "\n"
}

fn symbol(state: u8, many_states: bool) -> String {
    match (state, many_states) {
        (0, false) => "b".into(),
        (_, false) => "o".into(),
        (0, true) => ".".into(),
        (_, true) => {
            let (prefix, letter) = ((state - 1) / LETTERS, (state - 1) % LETTERS);
            (prefix > 0).then_some(b'o' + prefix).into_iter().chain([b'A' + letter]).map(char::from).collect()
        }
    }
}

/// Joins equal symbols into runs, and wraps lines between runs.
struct Writer {
    text: String,
    line_start: usize,
    symbol: String,
    count: u32,
}

impl Writer {
    fn add(&mut self, symbol: &str, count: u32) {
        if count > 0 && self.symbol != symbol {
            self.flush();
            symbol.clone_into(&mut self.symbol);
        }
        self.count += count;
    }

    fn flush(&mut self) {
        let start = self.text.len();
        if let count @ 2.. = std::mem::take(&mut self.count) {
            self.text += &count.to_string();
        }
        self.text += &self.symbol;
        if self.text.len() - self.line_start > LINE_LENGTH {
            self.text.insert(start, '\n');
            self.line_start = start + 1;
        }
    }
}
