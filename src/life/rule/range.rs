//! Larger than Life: rules that count the live cells within a range.

use std::ops::RangeInclusive;

use super::{Family, Rule};
use crate::life::Life;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::life) struct RangeRule {
    /// For each row of the neighbourhood, from the top: how far it reaches to either side.
    pub half_widths: Vec<u32>,
    /// Counts of the whole neighbourhood, its middle included.
    pub births: RangeInclusive<u32>,
    pub survivals: RangeInclusive<u32>,
}

impl RangeRule {
    pub fn range(&self) -> u32 {
        self.half_widths.len() as u32 / 2
    }
}

/// A rule's parts as they are written.
struct Parts {
    range: u32,
    states: u32,
    counts_middle: bool,
    survivals: [u32; 2],
    births: [u32; 2],
    shape: char,
}

pub(super) fn parse(name: &str) -> Result<Rule, String> {
    let name = name.to_ascii_uppercase();
    let Parts { range, states, counts_middle, survivals, births, shape } = read_parts(&name)
        .ok_or("Larger than Life reads like R5,C0,M1,S34..58,B34..45,NM, with one range of counts each for S and B")?;
    if !(1..=Life::MAX_RANGE).contains(&range) {
        return Err(format!("its range is {range}, and must be from 1 to the limit of {}", Life::MAX_RANGE));
    }
    if states > 256 {
        return Err("it has more than 256 states".into());
    }
    let half_width = |rows_away: u32| match shape {
        'M' => Ok(range),
        'N' => Ok(range - rows_away),
        // The cells that are nearer than half a cell past the range.
        'C' => Ok((range * range + range - rows_away * rows_away).isqrt()),
        _ => Err("its neighbourhood must be M, N or C"),
    };
    let half_widths = (0..=2 * range).map(|row| half_width(row.abs_diff(range))).collect::<Result<Vec<_>, _>>()?;
    let cells = half_widths.iter().map(|half| 2 * half + 1).sum();
    if survivals.iter().chain(&births).any(|&count| count > cells) {
        return Err(format!("a count is more than the {cells} cells of its neighbourhood"));
    }

    let text = format!(
        "R{range},C{},M{},S{}..{},B{}..{},N{shape}",
        if states > 2 { states } else { 0 },
        u8::from(counts_middle),
        survivals[0],
        survivals[1],
        births[0],
        births[1]
    );
    // The kernels always count the middle, and a cell that may survive is alive.
    let [fewest, most] = survivals.map(|count| count + u32::from(!counts_middle));
    let rule = RangeRule { half_widths, births: births[0]..=births[1], survivals: fewest..=most };
    Ok(Rule { text, states: states.max(2), family: Family::Range(rule) })
}

fn read_parts(name: &str) -> Option<Parts> {
    // Evans's notation is five bare numbers.
    let numbers: Option<Vec<u32>> = name.split(',').map(|part| part.parse().ok()).collect();
    if let Some(&[range, fewest_born, most_born, fewest_kept, most_kept]) = numbers.as_deref() {
        let births = [fewest_born, most_born];
        return Some(Parts {
            range,
            states: 2,
            counts_middle: true,
            survivals: [fewest_kept, most_kept],
            births,
            shape: 'M',
        });
    }

    let mut parts = name.split(',').peekable();
    let mut take = |letter: char| parts.next_if(|part| part.starts_with(letter)).map(|part| &part[1..]);
    let counts = |text: &str| {
        let (fewest, most) = text.split_once("..").or(text.split_once('-')).unwrap_or((text, text));
        Some([fewest.parse().ok()?, most.parse().ok()?])
    };
    let read = Parts {
        range: take('R')?.parse().ok()?,
        states: take('C').unwrap_or("0").parse().ok()?,
        counts_middle: take('M').unwrap_or("0").parse::<u8>().ok().filter(|&flag| flag <= 1)? == 1,
        survivals: counts(take('S')?)?,
        births: counts(take('B')?)?,
        shape: take('N').unwrap_or("M").parse().ok()?,
    };
    parts.next().is_none().then_some(read)
}
