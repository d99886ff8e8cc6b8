//! A `@TABLE` section: variables, and transitions under a symmetry.

use bevy::platform::collections::HashMap;

use super::{
    PatternError, Tree,
    sections::Line,
    tree::{Grower, States, place::*},
};

/// Which arrangements of a transition's neighbours it also stands for.
#[derive(Clone, Copy)]
enum Symmetry {
    /// This many even turns of the ring of neighbours, each also mirrored or not.
    Turns {
        count: usize,
        mirrored: bool,
    },
    AnyOrder,
}

struct Table<'a> {
    states: u32,
    /// Clockwise, as a transition lists them after the centre.
    neighbours: &'static [u8],
    symmetry: Symmetry,
    variables: HashMap<&'a str, States>,
}

pub(super) fn read(section: &[Line]) -> Result<Tree, PatternError> {
    let mut table = Table::from_settings(section)?;
    let mut grower = Grower::new(table.states, table.neighbours);
    for &(number, line) in section[1..].iter().filter(|(_, line)| !line.contains(':')) {
        let variable = line.strip_prefix("var").filter(|rest| rest.starts_with(char::is_whitespace));
        let read = match variable {
            Some(definition) => table.read_variable(definition),
            None => table.read_transition(line, &mut grower),
        };
        read.map_err(|cause| PatternError::new(number, cause))?;
    }
    grower.finish().map_err(|cause| PatternError::new(section[0].0, cause))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([',', ' ', '\t', '=', '{', '}']).filter(|word| !word.is_empty())
}

impl<'a> Table<'a> {
    fn from_settings(section: &[Line]) -> Result<Self, PatternError> {
        const SETTINGS: [&str; 4] = ["n_states", "neighborhood", "neighbourhood", "symmetries"];
        let mut settings = HashMap::new();
        for &(number, line) in &section[1..] {
            let Some((name, value)) = line.split_once(':') else { continue };
            let name = name.trim().to_ascii_lowercase();
            if !SETTINGS.contains(&&*name) {
                return Err(PatternError::new(number, "the settings are n_states, neighborhood and symmetries"));
            }
            settings.insert(name.replace("bour", "bor"), (number, value.trim().to_ascii_lowercase()));
        }
        let mut setting = |name: &str| {
            settings.remove(name).ok_or_else(|| PatternError::new(section[0].0, format!("@TABLE has no `{name}:`")))
        };

        let (number, states) = setting("n_states")?;
        let states = states.parse().ok().filter(|states| (2..=256).contains(states));
        let states = states.ok_or_else(|| PatternError::new(number, "n_states must be from 2 to 256"))?;
        let (number, name) = setting("neighborhood")?;
        let neighbours: &[u8] = match &*name {
            "vonneumann" => &[N, E, S, W],
            "moore" => &[N, NE, E, SE, S, SW, W, NW],
            "hexagonal" => &[N, E, SE, S, W, NW],
            "onedimensional" => &[W, E],
            _ => {
                let cause = format!("the neighborhood `{name}` is not Moore, vonNeumann, hexagonal or oneDimensional");
                return Err(PatternError::new(number, cause));
            }
        };
        let (number, name) = setting("symmetries")?;
        let symmetry = Symmetry::named(&name, neighbours.len())
            .ok_or_else(|| PatternError::new(number, format!("this neighborhood has no symmetry `{name}`")))?;
        Ok(Self { states, neighbours, symmetry, variables: HashMap::new() })
    }

    /// What a number or a variable stands for.
    fn states_of(&self, word: &str) -> Result<States, String> {
        let state = || word.parse::<u8>().ok().filter(|&state| u32::from(state) < self.states);
        let states = self.variables.get(word).copied().or_else(|| Some(States::from_iter([state()?])));
        states.ok_or_else(|| format!("`{word:.40}` is neither a variable nor a state below {}", self.states))
    }

    fn read_variable(&mut self, definition: &'a str) -> Result<(), String> {
        let mut words = words(definition);
        let name = words.next().unwrap_or_default();
        let members = words.map(|word| self.states_of(word)).collect::<Result<Vec<_>, _>>()?;
        if members.is_empty() {
            return Err("a variable reads like `var a = {0, 1, 2}`".into());
        }
        self.variables.insert(name, members.into_iter().flat_map(States::iter).collect());
        Ok(())
    }

    fn read_transition(&self, line: &str, grower: &mut Grower) -> Result<(), String> {
        // With few states the commas may be left out.
        let is_compact = self.states <= 10 && line.bytes().all(|byte| byte.is_ascii_digit());
        let words: Vec<_> = if is_compact { line.split_inclusive(|_| true).collect() } else { words(line).collect() };
        let length = self.neighbours.len() + 2;
        // Golly passes over whatever follows the new state.
        let words = words.get(..length).ok_or_else(|| format!("a transition needs {length} states or variables"))?;
        let mut sets = words.iter().map(|word| self.states_of(word)).collect::<Result<Vec<_>, _>>()?;
        if sets[length - 1].iter().nth(1).is_some() && !words[..length - 1].contains(&words[length - 1]) {
            return Err(format!(
                "the new state `{:.40}` is a variable that no cell of the transition has",
                words[length - 1]
            ));
        }
        self.bind(words, &mut sets, 0, grower).map_err(Into::into)
    }

    /// A variable that stands more than once has one state throughout, so each is tried in turn.
    fn bind(&self, words: &[&str], sets: &mut [States], from: usize, grower: &mut Grower) -> Result<(), &'static str> {
        let is_repeated =
            |&index: &usize| !words[..index].contains(&words[index]) && words[index + 1..].contains(&words[index]);
        let Some(first) = (from..words.len()).find(is_repeated) else {
            let [center, neighbours @ .., outcome] = &*sets else { return Ok(()) };
            let outcome = outcome.iter().next().unwrap_or_default();
            return self.symmetry.arrange(neighbours, &mut |neighbours| grower.add(*center, neighbours, outcome));
        };
        let all = sets[first];
        for state in all.iter() {
            for index in (first..words.len()).filter(|&index| words[index] == words[first]) {
                sets[index] = States::from_iter([state]);
            }
            self.bind(words, sets, first + 1, grower)?;
        }
        sets[first] = all;
        Ok(())
    }
}

type Visit<'a> = &'a mut dyn FnMut(&[States]) -> Result<(), &'static str>;

impl Symmetry {
    fn named(name: &str, neighbours: usize) -> Option<Self> {
        match name {
            "none" => Some(Self::Turns { count: 1, mirrored: false }),
            "permute" => Some(Self::AnyOrder),
            "reflect" if neighbours == 2 => Some(Self::AnyOrder),
            "reflect" | "reflect_horizontal" if neighbours != 6 => Some(Self::Turns { count: 1, mirrored: true }),
            _ => {
                let count: usize = name.strip_prefix("rotate")?.trim_end_matches("reflect").parse().ok()?;
                neighbours.is_multiple_of(count).then_some(Self::Turns { count, mirrored: name.ends_with("reflect") })
            }
        }
    }

    fn arrange(self, neighbours: &[States], visit: Visit) -> Result<(), &'static str> {
        let mut ring = neighbours.to_vec();
        let Self::Turns { count, mirrored } = self else { return permute(&mut ring, 0, visit) };
        for _ in 0..1 + usize::from(mirrored) {
            for _ in 0..count {
                visit(&ring)?;
                ring.rotate_left(neighbours.len() / count);
            }
            // The mirror runs through the northern neighbour.
            ring[1..].reverse();
        }
        Ok(())
    }
}

/// Visits each distinct order of `sets[fixed..]`.
fn permute(sets: &mut [States], fixed: usize, visit: Visit) -> Result<(), &'static str> {
    if fixed == sets.len() {
        return visit(sets);
    }
    for chosen in fixed..sets.len() {
        if !sets[fixed..chosen].contains(&sets[chosen]) {
            sets.swap(fixed, chosen);
            permute(sets, fixed + 1, visit)?;
            sets.swap(fixed, chosen);
        }
    }
    Ok(())
}
