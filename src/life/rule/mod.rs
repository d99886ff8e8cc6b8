//! Rule strings, as Golly writes and reads them.

mod block;
mod range;
mod table;

pub(super) use range::RangeRule;
pub use table::{LifeRuleTable, RuleTable};
pub(super) use table::{RuleTableLoader, Tree, load_tables};

use bevy::prelude::*;

use super::{LifeEdges, LifeError};

/// Longer than any MAP rule, or any non-totalistic one without repeats.
const MAX_LENGTH: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rule {
    /// In a spelling that Golly reads.
    pub text: String,
    pub states: u32,
    pub family: Family,
}

/// How a rule finds a cell's next state. Each family has a kernel of its own.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Family {
    /// Two states, and eight neighbours that are only counted: the counts that give birth and those
    /// that survive, as bits.
    Totals([u32; 2]),
    /// One bit for each 3 x 3 neighbourhood: whether its middle is alive next. A neighbourhood's
    /// cells are the bits of its index, row by row from the top left.
    Block([u32; 16]),
    Range(RangeRule),
    Table(RuleTable),
}

/// The suffix that bounds a rule's grid. A side of 0 is left open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GridSuffix {
    pub size: UVec2,
    pub edges: LifeEdges,
}

impl Rule {
    /// The name of one of the `tables` comes before any other meaning.
    pub fn parse(written: &str, tables: &[RuleTable]) -> Result<(Self, Option<GridSuffix>), LifeError> {
        let refuse = |cause: String| LifeError::Rule { rule: written.chars().take(MAX_LENGTH).collect(), cause };
        if written.len() > MAX_LENGTH {
            return Err(refuse(format!("it is longer than {MAX_LENGTH} characters")));
        }
        let compact: String = written.split_whitespace().collect();
        let (name, suffix) = compact.split_once(':').map_or((&*compact, None), |(name, suffix)| (name, Some(suffix)));
        let grid = suffix.map(parse_grid).transpose().map_err(refuse)?;
        let rule = if let Some(table) = tables.iter().find(|table| table.name() == name) {
            Ok(Self { text: name.into(), states: table.states(), family: Family::Table(table.clone()) })
        } else if name.contains(',') {
            range::parse(name)
        } else {
            block::parse(name).map_err(|cause| match Self::table_file(written) {
                Some(file) => format!("{cause}, and no table {file} lies beside its pattern or was given to the board"),
                None => cause,
            })
        };
        Ok((rule.map_err(refuse)?, grid))
    }

    /// The name of the file that a rule needs, if it can only be a table's.
    pub fn table_file(written: &str) -> Option<String> {
        let name = written.split(':').next()?.trim();
        (table::is_name(name) && block::parse(name).is_err()).then(|| format!("{name}.rule"))
    }

    /// How many cells away a change is felt in one generation.
    pub fn range(&self) -> u32 {
        match &self.family {
            Family::Range(rule) => rule.range(),
            _ => 1,
        }
    }

    /// Whether an empty board comes to life.
    pub fn fills_emptiness(&self) -> bool {
        match &self.family {
            Family::Totals([births, _]) => births & 1 == 1,
            Family::Block(table) => table[0] & 1 == 1,
            Family::Range(rule) => rule.births.contains(&0),
            Family::Table(table) => table.tree().next_state(|_| 0) != 0,
        }
    }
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
        Rule::parse(text, &[]).unwrap().0
    }

    #[test]
    fn spellings_of_one_rule_agree() {
        for (clean, spellings) in [
            ("B3/S23", &["b3s23", "S23/B3", "23/3", " B3 / S23 ", "Life", "LifeHistory", "23/3/2", "B3/S23:T9,9"][..]),
            ("B2-a/S12", &["B2-a_S12", "b2-as12"]),
            ("B234/S", &["B234", "/234"]),
            ("345/2/4", &["B2/S345/C4", "B2/S345/4", "g4b2s345"]),
            ("B2/S34H", &["34/2h"]),
            ("R5,C0,M1,S34..58,B34..45,NM", &["5,34,45,34,58", "r5, c2, m1, s34-58, b34-45"]),
            ("R2,C3,M0,S4..4,B2..3,NN", &["R2,C3,S4,B2-3,NN"]),
        ] {
            spellings.iter().for_each(|spelling| assert_eq!(rule(spelling), rule(clean), "{spelling}"));
            assert_eq!(rule(clean).text, clean);
        }
    }

    #[test]
    fn only_rules_that_count_take_the_fast_path() {
        assert_eq!(rule("B036/S23").family, Family::Totals([0b100_1001, 0b1100]));
        for text in ["B2-a/S12", "345/2/4", "B2/S34H", "B1/S1V"] {
            assert!(matches!(rule(text).family, Family::Block(_)), "{text}");
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (text, cause) in [
            ("B9/S23", "missing"),
            ("WireWorld:T9,9", "WireWorld.rule"),
            ("R501,C0,M1,S1..2,B1..2,NM", "limit of 500"),
            ("R1,C0,M1,S1..10,B1..2,NM", "9 cells"),
            ("R2,C2,S2-3,5,B3", "one range"),
            ("R2,C2,S2-3,B3,N+", "M, N or C"),
            ("", "no B/S"),
            ("1/2/300", "256 states"),
            ("B3/S23:K40*,20", "Klein bottle"),
            ("B3/S23:T30+7,20", "shifted torus"),
            ("B3/S23:Tx", "needs a size"),
        ] {
            let message = Rule::parse(text, &[]).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
