//! Where the rain on each sample goes.
//!
//! A flood rises from the outlets, and takes the lowest sample on its shore each time (Barnes and others,
//! "Priority-flood", 2014). Each sample then drains to a neighbour that was reached before it, so the water
//! finds a way out of every hollow. Heights are sorted into buckets, which keeps the time linear.

use super::plane::{Plane, random};
use crate::background::pause;

const BUCKETS: usize = 1 << 16;
const SAMPLES_BETWEEN_PAUSES: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    OnShore,
    Flooded,
}

/// All that the flood needs of a sample, side by side, since it visits them in no order that a cache likes.
#[derive(Clone, Copy)]
struct Spot {
    height: f32,
    state: State,
    /// Which of [`neighbours`] it drains to; [`NO_WAY`] for an outlet.
    way: u8,
}

const NO_WAY: u8 = 8;
/// The way back along each of [`neighbours`].
const OPPOSITES: [u8; 8] = [2, 3, 0, 1, 6, 7, 4, 5];

pub(super) struct Drainage {
    /// Every sample but the outlets, each after the one that it drains to.
    pub order: Vec<u32>,
    /// For each sample, the one that it drains to. An outlet has itself.
    pub receivers: Vec<u32>,
    /// For each sample, how many drain through it, with itself.
    pub areas: Vec<f32>,
}

/// The way to each neighbour: what it adds to an index, and how long it is.
pub(super) fn neighbours(columns: usize, cell: [f32; 2]) -> [(isize, f32); 8] {
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)].map(|(x, z): (isize, isize)| {
        let (along_x, along_z) = (x as f32 * cell[0], z as f32 * cell[1]);
        (z * columns as isize + x, (along_x * along_x + along_z * along_z).sqrt())
    })
}

/// Samples by the bucket of their height.
struct Shore {
    buckets: Vec<Vec<u32>>,
    /// A bit for each bucket that holds any, and one for each of those words that is not 0.
    filled: Vec<u64>,
    filled_words: [u64; BUCKETS / 64 / 64],
}

impl Default for Shore {
    fn default() -> Self {
        Self { buckets: vec![Vec::new(); BUCKETS], filled: vec![0; BUCKETS / 64], filled_words: [0; _] }
    }
}

impl Shore {
    #[inline]
    fn push(&mut self, bucket: usize, sample: usize) {
        self.buckets[bucket].push(sample as u32);
        self.filled[bucket / 64] |= 1 << (bucket % 64);
        self.filled_words[bucket / 4096] |= 1 << (bucket / 64 % 64);
    }

    /// Any of the lowest. Taking them in no order makes the way across a flat wander.
    #[inline]
    fn pop(&mut self, turn: usize, seed: u32) -> Option<usize> {
        let group = self.filled_words.iter().position(|&words| words != 0)?;
        let word = 64 * group + self.filled_words[group].trailing_zeros() as usize;
        let bucket = &mut self.buckets[64 * word + self.filled[word].trailing_zeros() as usize];
        let chosen = (random(turn + bucket.len(), seed) * bucket.len() as f32) as usize;
        let sample = bucket.swap_remove(chosen.min(bucket.len() - 1));
        if bucket.is_empty() {
            self.filled[word] &= self.filled[word] - 1;
            self.filled_words[group] &= !(u64::from(self.filled[word] == 0) << (word % 64));
        }
        Some(sample as usize)
    }
}

impl Drainage {
    /// The outlets are the edge, and whatever lies at or under `sea_level`.
    pub async fn new(ground: &Plane, cell: [f32; 2], sea_level: f32, seed: u32) -> Self {
        let Plane { columns, rows, values: heights } = ground;
        let (low, high) = heights.iter().fold((f32::MAX, f32::MIN), |(low, high), &one| (low.min(one), high.max(one)));
        let buckets_a_unit = (BUCKETS - 1) as f32 / (high - low).max(1e-6);
        let bucket_of = |height: f32| (((height - low) * buckets_a_unit) as usize).min(BUCKETS - 1);
        let neighbours = neighbours(*columns, cell);

        let mut spots: Vec<_> =
            heights.iter().map(|&height| Spot { height, state: State::Unseen, way: NO_WAY }).collect();
        let mut shore = Shore::default();
        for z in 0..*rows {
            for x in 0..*columns {
                let is_edge = x == 0 || z == 0 || x == columns - 1 || z == rows - 1;
                if is_edge || ground.at(x, z) <= sea_level {
                    spots[z * columns + x].state = State::OnShore;
                    shore.push(bucket_of(ground.at(x, z)), z * columns + x);
                }
            }
        }

        let mut order = Vec::with_capacity(heights.len());
        // Past a rim, the flood runs down to the hollow's floor and rises from there.
        let mut flood_on = || {
            for _ in 0..SAMPLES_BETWEEN_PAUSES {
                let Some(sample) = shore.pop(order.len(), seed) else { return false };
                let mut spot = spots[sample];
                let is_outlet = spot.way == NO_WAY;
                let mut steepest = 0.0;
                for (way, &(offset, length)) in neighbours.iter().enumerate() {
                    // From an outlet on the edge a step may wrap around, but only to another outlet.
                    let index = sample.wrapping_add_signed(offset);
                    let Some(neighbour) = spots.get_mut(index) else { continue };
                    if neighbour.state == State::Unseen {
                        neighbour.state = State::OnShore;
                        neighbour.way = OPPOSITES[way];
                        shore.push(bucket_of(neighbour.height), index);
                    } else if neighbour.state == State::Flooded && !is_outlet {
                        // Chance keeps streams from running along the grid.
                        let luck = 0.6 + 0.4 * random(8 * sample + way, seed);
                        let slope = (spot.height - neighbour.height) / length * luck;
                        if slope > steepest {
                            steepest = slope;
                            spot.way = way as u8;
                        }
                    }
                }
                spots[sample] = Spot { state: State::Flooded, ..spot };
                if !is_outlet {
                    order.push(sample as u32);
                }
            }
            true
        };
        while flood_on() {
            pause().await;
        }

        let receiver = |(sample, spot): (usize, Spot)| {
            sample.wrapping_add_signed(neighbours.get(usize::from(spot.way)).map_or(0, |(offset, _)| *offset)) as u32
        };
        let receivers: Vec<_> = spots.into_iter().enumerate().map(receiver).collect();
        let mut areas = vec![1.0; heights.len()];
        for &sample in order.iter().rev() {
            areas[receivers[sample as usize] as usize] += areas[sample as usize];
        }
        Self { order, receivers, areas }
    }
}
