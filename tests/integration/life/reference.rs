//! Cellular automata on the CPU, one cell at a time, and random rules of each family.

use bevy::prelude::*;
use bevy_relief::life::{Life, LifeEdges, Pattern, RuleTable};

use crate::rig::pixels;

/// Row by row from the top left; the middle is the cell itself.
type Block = [bool; 9];

pub struct Automaton {
    pub rule: String,
    pub states: u8,
    pub table: Option<RuleTable>,
    /// A cell's next state, from the states at offsets from it.
    next: Box<dyn Fn(&dyn Fn(IVec2) -> u8) -> u8>,
}

const MOORE: &[usize] = &[0, 1, 2, 3, 5, 6, 7, 8];
const VON_NEUMANN: &[usize] = &[1, 3, 5, 7];
const HEXAGONAL: &[usize] = &[0, 1, 3, 5, 7, 8];

pub const FAMILIES: usize = 9;

impl Automaton {
    pub fn random(family: usize, random: &mut fastrand::Rng) -> Self {
        match family {
            0 => Self::counting(MOORE, "", 2, false, random),
            1 => Self::counting(MOORE, "", 2, true, random),
            2 => Self::counting(MOORE, "", random.u8(3..), random.bool(), random),
            3 => Self::counting(VON_NEUMANN, "V", random.u8(2..5), random.bool(), random),
            4 => Self::counting(HEXAGONAL, "H", random.u8(2..5), random.bool(), random),
            5 => Self::non_totalistic(random),
            6 => Self::map(random),
            7 => Self::larger(random),
            _ => Self::table(random),
        }
    }

    /// Cells that do not live on pass through the further states.
    fn aging(rule: String, states: u8, lives: impl Fn(&dyn Fn(IVec2) -> bool) -> bool + 'static) -> Self {
        let next = move |at: &dyn Fn(IVec2) -> u8| match (at(IVec2::ZERO), lives(&|offset| at(offset) == 1)) {
            (0 | 1, true) => 1,
            (0, false) => 0,
            (state, _) => (state + 1) % states,
        };
        Self { rule, states, table: None, next: Box::new(next) }
    }

    fn of_blocks(rule: String, states: u8, lives: impl Fn(Block) -> bool + 'static) -> Self {
        let offset = |place: usize| ivec2(place as i32 % 3 - 1, place as i32 / 3 - 1);
        Self::aging(rule, states, move |alive| lives(std::array::from_fn(|place| alive(offset(place)))))
    }

    /// Conway's rule, or another with these counts, spelt as `rule`.
    pub fn totalistic(rule: &str, states: u8, births: &'static [usize], survivals: &'static [usize]) -> Self {
        Self::of_blocks(rule.into(), states, move |block| {
            if block[4] { survivals } else { births }.contains(&MOORE.iter().filter(|&&place| block[place]).count())
        })
    }

    /// Conway's rule, with a birth too where only a corner is dead. So it cannot take the fast path.
    pub fn conway_but_one_shape() -> Self {
        Self::of_blocks("B37c/S23".into(), 2, |block| match MOORE.iter().filter(|&&place| block[place]).count() {
            2 => block[4],
            7 => !block[4] && VON_NEUMANN.iter().all(|&place| block[place]),
            count => count == 3,
        })
    }

    /// Conway's rule, from a table.
    pub fn conway_by_table() -> Self {
        let any: String = ('a'..='h').map(|name| format!("var {name}={{0,1}}\n")).collect();
        let transitions = "a,1,1,1,0,0,0,0,0,1\n1,1,1,0,0,0,0,0,0,1\n1,a,b,c,d,e,f,g,h,0";
        let text =
            format!("@RULE Tabled\n@TABLE\nn_states:2\nneighborhood:Moore\nsymmetries:permute\n{any}{transitions}");
        Self { table: Some(text.parse().unwrap()), ..Self::totalistic("Tabled", 2, &[3], &[2, 3]) }
    }

    fn larger(random: &mut fastrand::Rng) -> Self {
        let (range, states, middle) = (random.i32(2..5), random.u8(2..5), random.bool());
        let shape = *random.choice(&['M', 'N', 'C']).unwrap();
        let square = (-range..=range).flat_map(|y| (-range..=range).map(move |x| ivec2(x, y)));
        let is_counted = |offset: &IVec2| match shape {
            _ if *offset == IVec2::ZERO => middle,
            'N' => offset.abs().element_sum() <= range,
            'C' => offset.as_vec2().length() < range as f32 + 0.5,
            _ => true,
        };
        let offsets: Vec<_> = square.filter(is_counted).collect();
        let [births, survivals] = [(); 2].map(|()| {
            let fewest = random.usize(1..offsets.len() / 4);
            fewest..=fewest + offsets.len() / 6
        });
        let rule =
            format!("R{range},C{states},M{},S{survivals:?},B{births:?},N{shape}", u8::from(middle)).replace('=', "");
        Self::aging(rule, states, move |alive| {
            let count = offsets.iter().filter(|&&offset| alive(offset)).count();
            if alive(IVec2::ZERO) { &survivals } else { &births }.contains(&count)
        })
    }

    /// Transitions with no symmetry, which are tried one by one.
    fn table(random: &mut fastrand::Rng) -> Self {
        const ORDER: [[i32; 2]; 9] = [[0, 0], [0, -1], [1, -1], [1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1]];
        let mut text = "@RULE Random\n@TABLE\nn_states:3\nneighborhood:Moore\nsymmetries:none\n".to_owned();
        let mut transitions = Vec::new();
        for line in 0..12 {
            let sets = ORDER.map(|_| if random.u8(..3) == 0 { random.u8(1..7) } else { 7 });
            for (place, set) in sets.iter().enumerate() {
                let states: Vec<_> = (0..3).filter(|state| set >> state & 1 == 1).collect();
                text += &format!("var v{line}_{place}={states:?}\n").replace('[', "{").replace(']', "}");
            }
            let outcome = random.u8(..3);
            text += &format!("{}{outcome}\n", (0..9).map(|place| format!("v{line}_{place},")).collect::<String>());
            transitions.push((sets, outcome));
        }
        let next = move |at: &dyn Fn(IVec2) -> u8| {
            let block = ORDER.map(|offset| at(offset.into()));
            let matches = |(sets, _): &&([u8; 9], u8)| sets.iter().zip(block).all(|(set, state)| set >> state & 1 == 1);
            transitions.iter().find(matches).map_or(block[0], |&(_, outcome)| outcome)
        };
        Self { rule: "Random".into(), states: 3, table: Some(text.parse().unwrap()), next: Box::new(next) }
    }

    pub fn give_to(&self, life: &mut Life) {
        match &self.table {
            Some(table) => life.set_table(table).unwrap(),
            None => life.set_rule(&self.rule).unwrap(),
        }
    }

    fn counting(
        neighbours: &'static [usize],
        suffix: &str,
        states: u8,
        born_from_nothing: bool,
        random: &mut fastrand::Rng,
    ) -> Self {
        let counts = [random.u16(..) & !1 | u16::from(born_from_nothing), random.u16(..)];
        let [birth, survival] = counts.map(|set| {
            (0..=neighbours.len())
                .filter(|count| set >> count & 1 == 1)
                .map(|count| count.to_string())
                .collect::<String>()
        });
        let rule = if states == 2 {
            format!("B{birth}/S{survival}{suffix}")
        } else {
            format!("{survival}/{birth}/{states}{suffix}")
        };
        let lives = move |block: Block| {
            counts[usize::from(block[4])] >> neighbours.iter().filter(|&&place| block[place]).count() & 1 == 1
        };
        Self::of_blocks(rule, states, lives)
    }

    /// Over the shapes of one and two neighbours, named as Hensel does.
    fn non_totalistic(random: &mut fastrand::Rng) -> Self {
        let shape = |block: Block| {
            let live: Vec<_> = MOORE
                .iter()
                .filter(|&&place| block[place])
                .map(|&place| ivec2(place as i32 % 3 - 1, place as i32 / 3 - 1))
                .collect();
            let corners = live.iter().filter(|cell| cell.length_squared() == 2).count();
            match (&live[..], corners) {
                ([_], _) => ["1e", "1c"][corners],
                ([a, b], 0) => {
                    if a == &-b {
                        "2i"
                    } else {
                        "2e"
                    }
                }
                ([a, b], 1) => {
                    if a.distance_squared(*b) == 1 {
                        "2a"
                    } else {
                        "2k"
                    }
                }
                ([a, b], _) => {
                    if a == &-b {
                        "2n"
                    } else {
                        "2c"
                    }
                }
                _ => "",
            }
        };
        let sets = [(); 2].map(|()| {
            ["1c", "1e", "2a", "2c", "2e", "2i", "2k", "2n"].into_iter().filter(|_| random.bool()).collect::<Vec<_>>()
        });
        let rule = format!("B{}/S{}", sets[0].concat(), sets[1].concat());
        Self::of_blocks(rule, 2, move |block| sets[usize::from(block[4])].contains(&shape(block)))
    }

    fn map(random: &mut fastrand::Rng) -> Self {
        const BASE_64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let table: Vec<_> = (0..516).map(|index| index < 512 && random.bool()).collect();
        let number = |bits: &[bool]| bits.iter().fold(0, |number, &bit| 2 * number + usize::from(bit));
        let digits: String = table.chunks(6).map(|bits| char::from(BASE_64[number(bits)])).collect();
        Self::of_blocks(format!("MAP{digits}"), 2, move |block| table[number(&block)])
    }

    pub fn run(&self, start: &Pattern, edges: LifeEdges, generations: u64) -> Pattern {
        let size = start.size().as_ivec2();
        let next = |cells: Vec<u8>, _| {
            let state = |at: IVec2| match (at.as_uvec2().cmplt(start.size()).all(), edges) {
                (true, _) => cells[(at.y * size.x + at.x) as usize],
                (false, LifeEdges::Wrap) => {
                    cells[(at.y.rem_euclid(size.y) * size.x + at.x.rem_euclid(size.x)) as usize]
                }
                _ => 0,
            };
            pixels(start.size()).map(|cell| (self.next)(&|offset| state(cell.as_ivec2() + offset))).collect()
        };
        // A cell in a state that the rule lacks dies.
        let first = pixels(start.size()).map(|cell| start.state(cell) * u8::from(start.state(cell) < self.states));
        let last = (0..generations).fold(first.collect(), next);
        Pattern::from_fn(start.size(), |cell| last[(cell.y * start.size().x + cell.x) as usize]).unwrap()
    }
}
