//! A rule as a decision tree: each node asks one cell's state, and equal branches are shared.

use bevy::platform::collections::{HashMap, HashSet};

use super::{PatternError, sections::Line};

/// The most branches of all nodes together, which take 16 MiB.
const MAX_BRANCHES: usize = 1 << 22;
/// How many transitions may be looked at while a tree is grown: about a second's worth.
const MAX_EFFORT: usize = 100_000_000;

/// The places of a 3 x 3 block, row by row.
pub(super) mod place {
    pub const NW: u8 = 0;
    pub const N: u8 = 1;
    pub const NE: u8 = 2;
    pub const W: u8 = 3;
    pub const CENTER: u8 = 4;
    pub const E: u8 = 5;
    pub const SW: u8 = 6;
    pub const S: u8 = 7;
    pub const SE: u8 = 8;
}
use place::*;

#[derive(PartialEq, Eq)]
pub(in crate::life) struct Tree {
    pub states: u32,
    /// The place that is asked at each depth, from the root. The last is the centre.
    pub places: Vec<u8>,
    /// One for each state in each node: where the next node starts, or at the last depth the answer.
    pub branches: Vec<u32>,
    pub root: u32,
}

impl Tree {
    #[inline(always)]
    pub fn next_state(&self, state_at: impl Fn(u8) -> u8) -> u8 {
        let mut node = self.root as usize;
        for &place in &self.places {
            node = self.branches[node + usize::from(state_at(place))] as usize;
        }
        node as u8
    }

    /// Reads a `@TREE` section.
    pub(super) fn read(section: &[Line]) -> Result<Self, PatternError> {
        let setting = |name: &str| {
            let value = section.iter().find_map(|(_, line)| line.strip_prefix(name)?.trim_start().strip_prefix('='));
            value.and_then(|value| value.trim().parse::<usize>().ok())
        };
        let refuse = |cause| PatternError::new(section[0].0, cause);
        let states = setting("num_states").filter(|states| (2..=256).contains(states));
        let states = states.ok_or_else(|| refuse("@TREE needs num_states, from 2 to 256"))?;
        let places = match setting("num_neighbors") {
            Some(4) => vec![N, W, E, S, CENTER],
            Some(8) => vec![NW, NE, SW, SE, N, W, E, S, CENTER],
            _ => return Err(refuse("@TREE needs num_neighbors, of 4 or 8")),
        };

        let mut heights = Vec::new();
        let mut branches = Vec::new();
        for &(number, line) in section[1..].iter().filter(|(_, line)| !line.starts_with("num_")) {
            let refuse = |cause| PatternError::new(number, cause);
            let numbers: Option<Vec<usize>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
            let numbers = numbers.filter(|numbers| numbers.len() == states + 1);
            let numbers = numbers.ok_or_else(|| refuse("a node must be its depth, then a number for each state"))?;
            let height = numbers[0];
            for &child in &numbers[1..] {
                branches.push(match height {
                    1 if child < states => child as u32,
                    2.. if heights.get(child) == Some(&(height - 1)) => (child * states) as u32,
                    _ => {
                        return Err(refuse(
                            "a node must lead to states of the rule, or to earlier nodes one level down",
                        ));
                    }
                });
            }
            heights.push(height);
            check_size(branches.len(), 0).map_err(refuse)?;
        }
        if heights.last() != Some(&places.len()) || setting("num_nodes").is_some_and(|nodes| nodes != heights.len()) {
            return Err(refuse("@TREE must have num_nodes nodes and end with its root; the file may be cut off"));
        }
        Ok(Self { states: states as u32, places, root: (branches.len() - states) as u32, branches })
    }
}

fn check_size(branches: usize, effort: usize) -> Result<(), &'static str> {
    let fits = branches <= MAX_BRANCHES && effort <= MAX_EFFORT;
    fits.then_some(())
        .ok_or("the rule is too complex: its tree grows past the limit of 4 million branches, or takes too long")
}

/// A set of states.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct States([u64; 4]);

impl States {
    pub fn contains(self, state: u8) -> bool {
        self.0[usize::from(state / 64)] >> (state % 64) & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = u8> + Clone {
        (0..=255).filter(move |&state| self.contains(state))
    }
}

impl FromIterator<u8> for States {
    fn from_iter<I: IntoIterator<Item = u8>>(states: I) -> Self {
        let mut set = Self::default();
        states.into_iter().for_each(|state| set.0[usize::from(state / 64)] |= 1 << (state % 64));
        set
    }
}

/// Grows a tree from transitions, of which the first that matches counts.
///
/// A node stands for what is left to check of the transitions that have matched so far. Equal
/// remainders are stored once, so branches that leave the same list meet in one node.
pub(super) struct Grower {
    tree: Tree,
    /// A remainder is the states that it accepts next, and the number of the remainder after that.
    /// After the last place, that number is the new state.
    remainders: Vec<(States, u32)>,
    remainder_numbers: HashMap<(usize, States, u32), u32>,
    transitions: Vec<u32>,
    nodes_by_list: HashMap<(usize, Vec<u32>), u32>,
    nodes_by_branches: HashMap<Vec<u32>, u32>,
    effort: usize,
}

impl Grower {
    /// `neighbours` are the places that are asked before the centre.
    pub fn new(states: u32, neighbours: &[u8]) -> Self {
        Self {
            tree: Tree { states, places: [neighbours, &[CENTER]].concat(), branches: Vec::new(), root: 0 },
            remainders: Vec::new(),
            remainder_numbers: HashMap::new(),
            transitions: Vec::new(),
            nodes_by_list: HashMap::new(),
            nodes_by_branches: HashMap::new(),
            effort: 0,
        }
    }

    pub fn add(&mut self, center: States, neighbours: &[States], outcome: u8) -> Result<(), &'static str> {
        let mut rest = u32::from(outcome);
        for (height, &accepted) in [&center].into_iter().chain(neighbours.iter().rev()).enumerate() {
            rest = *self.remainder_numbers.entry((height, accepted, rest)).or_insert_with(|| {
                self.remainders.push((accepted, rest));
                self.remainders.len() as u32 - 1
            });
        }
        self.transitions.push(rest);
        // Each costs a lookup for each of its places.
        self.effort += 25;
        check_size(self.remainders.len(), self.effort)
    }

    pub fn finish(mut self) -> Result<Tree, &'static str> {
        let transitions = std::mem::take(&mut self.transitions);
        self.tree.root = self.node(0, transitions)?;
        Ok(self.tree)
    }

    fn node(&mut self, depth: usize, mut list: Vec<u32>) -> Result<u32, &'static str> {
        let mut seen = HashSet::new();
        list.retain(|&remainder| seen.insert(remainder));
        let key = (depth, list);
        if let Some(&node) = self.nodes_by_list.get(&key) {
            return Ok(node);
        }
        self.effort += (key.1.len() + 16) * self.tree.states as usize;
        check_size(self.tree.branches.len(), self.effort)?;

        let mut branches = Vec::new();
        for state in (0..self.tree.states).map(|state| state as u8) {
            let remainders = key.1.iter().map(|&remainder| self.remainders[remainder as usize]);
            let mut matching = remainders.filter(|(accepted, _)| accepted.contains(state)).map(|(_, rest)| rest);
            branches.push(if depth + 1 == self.tree.places.len() {
                // A cell that no transition matches stays as it is.
                matching.next().unwrap_or(state.into())
            } else {
                self.node(depth + 1, matching.collect())?
            });
        }
        let node = *self.nodes_by_branches.entry(branches).or_insert_with_key(|branches| {
            self.tree.branches.extend(branches);
            (self.tree.branches.len() - branches.len()) as u32
        });
        self.nodes_by_list.insert(key, node);
        Ok(node)
    }
}
