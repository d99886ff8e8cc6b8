//! Rules that ask which of a 3 x 3 block's cells are alive: B/S, Generations, non-totalistic and MAP.

use ca_rules::{ParseNtLife, ParseNtLifeGen};

use super::{Family, Rule};

const CENTER: usize = 1 << 4;

/// What `ca_rules` finds: neighbourhoods with the top left cell in the highest of eight bits.
struct Parsed(Vec<u8>, Vec<u8>, usize);

impl ParseNtLife for Parsed {
    fn from_bs(births: Vec<u8>, survivals: Vec<u8>) -> Self {
        Self(births, survivals, 2)
    }
}

impl ParseNtLifeGen for Parsed {
    fn from_bsg(births: Vec<u8>, survivals: Vec<u8>, states: usize) -> Self {
        Self(births, survivals, states)
    }
}

pub(super) fn parse(name: &str) -> Result<Rule, String> {
    let text = respell(name)?;
    let generations = if text.starts_with("MAP") {
        <Parsed as ParseNtLife>::parse_rule(&text).is_err()
    } else {
        !text.starts_with('B')
    };
    let parsed = if generations { ParseNtLifeGen::parse_rule(&text) } else { ParseNtLife::parse_rule(&text) };
    let Parsed(births, survivals, states) = parsed.map_err(|error| error.to_string().to_lowercase())?;
    if states > 256 {
        return Err("it has more than 256 states".into());
    }
    let mut table = [0; 16];
    for (neighbourhoods, center) in [(births, 0), (survivals, CENTER)] {
        for around in neighbourhoods.into_iter().map(|around| usize::from(around.reverse_bits())) {
            let index = (around & 0x0f) | center | (around & 0xf0) << 1;
            table[index / 32] |= 1 << (index % 32);
        }
    }
    let family = totals(&table).filter(|_| states == 2).map_or(Family::Block(table), Family::Totals);
    Ok(Rule { text, states: states as u32, family })
}

/// The counts that give birth and those that survive, if counts are all that the table asks.
fn totals(table: &[u32; 16]) -> Option<[u32; 2]> {
    let lives = |index: usize| table[index / 32] >> (index % 32) & 1;
    let place = |index: usize| (usize::from(index & CENTER != 0), (index & !CENTER).count_ones());
    let mut totals = [0; 2];
    (0..512).for_each(|index| totals[place(index).0] |= lives(index) << place(index).1);
    (0..512).all(|index| totals[place(index).0] >> place(index).1 & 1 == lives(index)).then_some(totals)
}

/// Brings the many spellings to `B…/S…` or, with more states, to `survival/birth/states`.
fn respell(name: &str) -> Result<String, String> {
    if name.starts_with("MAP") {
        return Ok(name.into());
    }
    let lower = name.to_ascii_lowercase();
    let body = match lower.strip_suffix("history").unwrap_or(&lower) {
        "life" | "conway" => "b3/s23",
        "highlife" => "b36/s23",
        body => body,
    };
    let (body, neighbours) = body.strip_suffix(['v', 'h']).map_or((body, ""), |rest| (rest, &body[rest.len()..]));
    let lettered = body.contains(['b', 's']);
    let marked = body.replace('_', "/").replace('b', "/b").replace('s', "/s");
    let parts: Vec<_> = marked.split('/').filter(|part| !(lettered && part.is_empty())).collect();

    let mut fields = [None; 3];
    for (index, part) in parts.iter().enumerate() {
        let field = match part.chars().next() {
            Some('s') => 0,
            Some('b') => 1,
            _ if lettered => 2,
            _ => index,
        };
        let digits = part.strip_prefix(if field == 2 { ['c', 'g'] } else { ['s', 'b'] }).unwrap_or(part);
        let well_formed =
            digits.chars().next().is_none_or(|first| first.is_ascii_digit()) && !digits.contains(['v', 'h']);
        let fresh = fields.get_mut(field).is_some_and(|slot| slot.replace(digits).is_none());
        if !well_formed || !fresh || (parts.len() == 1 && !lettered) {
            return Err(
                "it is no B/S, Generations, non-totalistic, MAP or Larger than Life rule, such as B3/S23".into()
            );
        }
    }
    let [survival, birth] = [fields[0], fields[1]].map(Option::unwrap_or_default);
    let neighbours = neighbours.to_ascii_uppercase();
    Ok(match fields[2] {
        None | Some("2") => format!("B{birth}/S{survival}{neighbours}"),
        Some(states) => format!("{survival}/{birth}/{states}{neighbours}"),
    })
}
