//! Rule strings, as Golly writes and reads them.

use bevy::prelude::*;
use ca_rules::{ParseNtLife, ParseNtLifeGen};

use super::{LifeEdges, LifeError};

/// Longer than any MAP rule, or any non-totalistic one without repeats.
const MAX_LENGTH: usize = 256;
const CENTER: usize = 1 << 4;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rule {
    /// In a spelling that Golly reads.
    pub text: String,
    pub states: u32,
    /// One bit for each 3 x 3 neighbourhood: whether its middle is alive next. A neighbourhood's
    /// cells are the bits of its index, row by row from the top left.
    pub table: [u32; 16],
}

/// The suffix that bounds a rule's grid. A side of 0 is left open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GridSuffix {
    pub size: UVec2,
    pub edges: LifeEdges,
}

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

impl Rule {
    pub fn parse(written: &str) -> Result<(Self, Option<GridSuffix>), LifeError> {
        let refuse = |cause: String| LifeError::Rule { rule: written.chars().take(MAX_LENGTH).collect(), cause };
        if written.len() > MAX_LENGTH {
            return Err(refuse(format!("it is longer than {MAX_LENGTH} characters")));
        }
        let compact: String = written.split_whitespace().collect();
        let (name, suffix) = compact.split_once(':').map_or((&*compact, None), |(name, suffix)| (name, Some(suffix)));
        let grid = suffix.map(parse_grid).transpose().map_err(refuse)?;
        let text = respell(name).map_err(refuse)?;

        let generations = if text.starts_with("MAP") {
            <Parsed as ParseNtLife>::parse_rule(&text).is_err()
        } else {
            !text.starts_with('B')
        };
        let parsed = if generations { ParseNtLifeGen::parse_rule(&text) } else { ParseNtLife::parse_rule(&text) };
        let Parsed(births, survivals, states) = parsed.map_err(|error| refuse(error.to_string().to_lowercase()))?;
        if states > 256 {
            return Err(refuse("it has more than 256 states".into()));
        }
        let mut table = [0; 16];
        for (neighbourhoods, center) in [(births, 0), (survivals, CENTER)] {
            for around in neighbourhoods.into_iter().map(|around| usize::from(around.reverse_bits())) {
                let index = (around & 0x0f) | center | (around & 0xf0) << 1;
                table[index / 32] |= 1 << (index % 32);
            }
        }
        Ok((Self { text, states: states as u32, table }, grid))
    }

    /// For a two-state rule that only counts its eight neighbours: the counts that give birth and
    /// those that survive, as bits.
    pub fn totals(&self) -> Option<[u32; 2]> {
        let lives = |index: usize| self.table[index / 32] >> (index % 32) & 1;
        let place = |index: usize| (usize::from(index & CENTER != 0), (index & !CENTER).count_ones());
        let mut totals = [0; 2];
        (0..512).for_each(|index| totals[place(index).0] |= lives(index) << place(index).1);
        let only_counts = (0..512).all(|index| totals[place(index).0] >> place(index).1 & 1 == lives(index));
        (self.states == 2 && only_counts).then_some(totals)
    }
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
            return Err("it is no B/S, Generations, non-totalistic or MAP rule, such as B3/S23".into());
        }
    }
    let [survival, birth] = [fields[0], fields[1]].map(Option::unwrap_or_default);
    let neighbours = neighbours.to_ascii_uppercase();
    Ok(match fields[2] {
        None | Some("2") => format!("B{birth}/S{survival}{neighbours}"),
        Some(states) => format!("{survival}/{birth}/{states}{neighbours}"),
    })
}

fn parse_grid(suffix: &str) -> Result<GridSuffix, String> {
    let unsupported = |grid: &str| Err(format!("its grid is {grid}, and a board is a torus or a plane"));
    let mut letters = suffix.chars();
    let edges = match letters.next().map(|letter| letter.to_ascii_uppercase()) {
        Some('T') if suffix.contains(['+', '-']) => return unsupported("a shifted torus"),
        Some('T') => LifeEdges::Wrap,
        Some('P') => LifeEdges::Dead,
        Some('K') => return unsupported("a Klein bottle"),
        Some('C') => return unsupported("a cross-surface"),
        Some('S') => return unsupported("a sphere"),
        _ => return unsupported("unknown"),
    };
    let sides = letters.as_str();
    let (width, height) = sides.split_once(',').unwrap_or((sides, sides));
    let size = width.parse().and_then(|width| Ok(uvec2(width, height.parse()?)));
    Ok(GridSuffix { size: size.map_err(|_| "its grid needs a size, as in :T200,150")?, edges })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(text: &str) -> Rule {
        Rule::parse(text).unwrap().0
    }

    #[test]
    fn spellings_of_one_rule_agree() {
        for (clean, spellings) in [
            ("B3/S23", &["b3s23", "S23/B3", "23/3", " B3 / S23 ", "Life", "LifeHistory", "23/3/2", "B3/S23:T9,9"][..]),
            ("B2-a/S12", &["B2-a_S12", "b2-as12"]),
            ("B234/S", &["B234", "/234"]),
            ("345/2/4", &["B2/S345/C4", "B2/S345/4", "g4b2s345"]),
            ("B2/S34H", &["34/2h"]),
        ] {
            spellings.iter().for_each(|spelling| assert_eq!(rule(spelling), rule(clean), "{spelling}"));
            assert_eq!(rule(clean).text, clean);
        }
    }

    #[test]
    fn only_rules_that_count_take_the_fast_path() {
        assert_eq!(rule("B036/S23").totals(), Some([0b100_1001, 0b1100]));
        assert_eq!(["B2-a/S12", "345/2/4", "B2/S34H", "B1/S1V"].map(|text| rule(text).totals()), [None; 4]);
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (text, cause) in [
            ("B9/S23", "missing"),
            ("WireWorld", "no B/S"),
            ("", "no B/S"),
            ("1/2/300", "256 states"),
            ("B3/S23:K40*,20", "Klein bottle"),
            ("B3/S23:T30+7,20", "shifted torus"),
            ("B3/S23:Tx", "needs a size"),
        ] {
            let message = Rule::parse(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
