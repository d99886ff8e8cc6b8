//! Run-length encoding, with Golly's extensions.

use bevy::{math::I64Vec2, prelude::*};

use super::{
    Pattern, PatternError,
    parse::{Header, MAX_COORDINATE, Origin, Run, Sink, lines},
};

const LINE_LENGTH: usize = 70;
/// States 1 to 24 are `A` to `X`, and each prefix from `p` adds this many.
const LETTERS: u8 = 24;

pub(super) fn read(text: &str, sink: Sink) -> Result<Header, PatternError> {
    let mut header = Header::default();
    let mut body: Option<Body> = None;
    for (number, line) in lines(text).filter(|(_, line)| !line.is_empty()) {
        let refuse = |cause| PatternError::new(number, cause);
        if let Some(extended) = line.strip_prefix("#CXRLE") {
            read_extended(extended, &mut header).ok_or_else(|| refuse("its position or generation cannot be read"))?;
        } else if let Some(rule) = line.strip_prefix("#r") {
            (header.notes.rule, header.notes.rule_line) = (Some(rule.trim().into()), Some(number));
        } else if line.starts_with('#') {
            continue;
        } else if body.is_none() && line.contains('=') && !line.contains('!') {
            read_size_and_rule(line, number, &mut header)
                .ok_or_else(|| refuse("the header should read like `x = 3, y = 3, rule = B3/S23`"))?;
        } else if body.get_or_insert_with(|| Body::new(&header)).read(line, number, sink)? {
            return Ok(header);
        }
    }
    match body {
        Some(Body { count: Some(_), line, .. } | Body { prefix: 1.., line, .. }) => {
            Err(PatternError::new(line, "the file ends in the middle of a run"))
        }
        _ => Ok(header),
    }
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

fn read_size_and_rule(line: &str, number: usize, header: &mut Header) -> Option<()> {
    // A rule may hold commas, so it is cut off first.
    let (sizes, rule) = line.split_at(line.to_ascii_lowercase().find("rule").unwrap_or(line.len()));
    if !rule.is_empty() {
        let rule = rule.split_once('=')?.1.trim().trim_end_matches(',');
        (header.notes.rule, header.notes.rule_line) = ((!rule.is_empty()).then(|| rule.into()), Some(number));
    }
    let mut size = I64Vec2::ZERO;
    for field in sizes.split(',').filter(|field| !field.trim().is_empty()) {
        let (key, value) = field.split_once('=')?;
        let axis = ["x", "y"].iter().position(|name| key.trim().eq_ignore_ascii_case(name))?;
        size[axis] = value.trim().parse::<f64>().ok()?.clamp(0.0, 1e12) as i64;
    }
    if let Origin::Centering(declared) = &mut header.origin {
        *declared = size;
    }
    Some(())
}

/// The state between characters. A count may be split over two lines.
#[derive(Default)]
struct Body {
    at: I64Vec2,
    count: Option<i64>,
    prefix: u8,
    line: usize,
    /// Whether the rule is LifeHistory's kind, where odd states are alive.
    history: bool,
}

impl Body {
    fn new(header: &Header) -> Self {
        Self { history: is_history(header), ..default() }
    }

    /// Returns whether the pattern has ended.
    fn read(&mut self, text: &str, line: usize, sink: Sink) -> Result<bool, PatternError> {
        self.line = line;
        let refuse = |cause: &str| Err(PatternError::new(line, cause));
        for character in text.chars().filter(|character| !character.is_whitespace()) {
            let state = match (character, self.prefix) {
                ('0'..='9', 0) => {
                    self.count = Some(self.count.unwrap_or(0) * 10 + i64::from(character as u8 - b'0'));
                    if self.count > Some(MAX_COORDINATE) {
                        return refuse("a run is far longer than the limit of 16384 cells");
                    }
                    continue;
                }
                ('p'..='y', 0) => {
                    self.prefix = character as u8 - b'o';
                    continue;
                }
                ('$', 0) => {
                    self.at = I64Vec2::new(0, (self.at.y + self.count.take().unwrap_or(1)).min(MAX_COORDINATE));
                    continue;
                }
                ('!', 0) => return Ok(true),
                ('b' | '.', 0) => Some(0),
                ('o' | '*', 0) => Some(1),
                ('A'..='X', prefix) => (prefix * LETTERS).checked_add(character as u8 - b'A' + 1),
                (_, 0) => return refuse(&format!("{character:?} has no meaning in RLE")),
                _ => return refuse("a letter from p to y must be followed by one from A to X"),
            };
            let Some(state) = state else { return refuse("a state is above 255") };
            let state = if self.history { from_history(state, line)? } else { state };
            let length = self.count.take().unwrap_or(1);
            if state > 0 && length > 0 {
                sink(Run { first: self.at, length, state, line })?;
            }
            (self.at.x, self.prefix) = ((self.at.x + length).min(2 * MAX_COORDINATE), 0);
        }
        Ok(false)
    }
}

pub(super) fn is_history(header: &Header) -> bool {
    let name = header.notes.rule.as_deref().and_then(|rule| rule.split(':').next());
    name.is_some_and(|name| name.to_ascii_lowercase().ends_with("history"))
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
