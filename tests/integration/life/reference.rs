//! Cellular automata on the CPU, one cell at a time, and random rules of each family.

use bevy::prelude::*;
use bevy_relief::life::{LifeEdges, Pattern};

/// Row by row from the top left; the middle is the cell itself.
type Block = [bool; 9];

pub struct Automaton {
    pub rule: String,
    pub states: u8,
    lives: Box<dyn Fn(Block) -> bool>,
}

const MOORE: &[usize] = &[0, 1, 2, 3, 5, 6, 7, 8];
const VON_NEUMANN: &[usize] = &[1, 3, 5, 7];
const HEXAGONAL: &[usize] = &[0, 1, 3, 5, 7, 8];

pub const FAMILIES: usize = 7;

impl Automaton {
    pub fn random(family: usize, random: &mut fastrand::Rng) -> Self {
        match family {
            0 => Self::counting(MOORE, "", 2, false, random),
            1 => Self::counting(MOORE, "", 2, true, random),
            2 => Self::counting(MOORE, "", random.u8(3..), random.bool(), random),
            3 => Self::counting(VON_NEUMANN, "V", random.u8(2..5), random.bool(), random),
            4 => Self::counting(HEXAGONAL, "H", random.u8(2..5), random.bool(), random),
            5 => Self::non_totalistic(random),
            _ => Self::map(random),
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
        Self { rule, states, lives: Box::new(lives) }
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
        Self {
            rule: format!("B{}/S{}", sets[0].concat(), sets[1].concat()),
            states: 2,
            lives: Box::new(move |block| sets[usize::from(block[4])].contains(&shape(block))),
        }
    }

    fn map(random: &mut fastrand::Rng) -> Self {
        const BASE_64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let table: Vec<_> = (0..516).map(|index| index < 512 && random.bool()).collect();
        let number = |bits: &[bool]| bits.iter().fold(0, |number, &bit| 2 * number + usize::from(bit));
        let digits: String = table.chunks(6).map(|bits| char::from(BASE_64[number(bits)])).collect();
        Self { rule: format!("MAP{digits}"), states: 2, lives: Box::new(move |block| table[number(&block)]) }
    }

    pub fn run(&self, start: &Pattern, edges: LifeEdges, generations: u64) -> Pattern {
        let size = start.size().as_ivec2();
        let next = |cells: Pattern, _| {
            let alive = |at: IVec2| {
                cells.state(if edges == LifeEdges::Wrap { at.rem_euclid(size) } else { at }.as_uvec2()) == 1
            };
            let state = |at: UVec2| match (
                cells.state(at),
                (self.lives)(std::array::from_fn(|place| {
                    alive(at.as_ivec2() + ivec2(place as i32 % 3 - 1, place as i32 / 3 - 1))
                })),
            ) {
                (0 | 1, true) => 1,
                (0, false) => 0,
                (state, _) => (state + 1) % self.states,
            };
            Pattern::from_fn(start.size(), state).unwrap()
        };
        (0..generations).fold(start.clone(), next)
    }
}
