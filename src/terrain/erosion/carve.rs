//! Carves valleys, from the coarsest to the finest.
//!
//! At each level, streams cut down by the stream power law, solved implicitly from the outlets upward
//! (Braun and Willett, 2013). What they take from a region is then given back to it evenly, as uplift
//! would. So the mountains keep their places and heights, while valleys sink and ridges rise between them.

use super::{
    drainage::{Drainage, neighbours},
    plane::{Plane, random},
};
use crate::background::pause;

/// The first level has at most this many samples along its shorter side.
const COARSEST_SIDE: usize = 96;
/// Rounds at the finest level, the next, and so on. The last serves for the rest.
const ROUNDS: [u32; 4] = [2, 5, 10, 16];
/// How far a stream through one sample cuts toward its floor in a round, and the most that any does.
const ERODIBILITY: f32 = 0.045;
const MOST_POWER: f32 = 2.0;
/// The slope at which the smallest stream stops cutting, over that of the source.
const HEADWATER_GRADE: f32 = 2.5;
/// Uplift is even over about two to the power of this many samples, which is the width of a level's valleys.
const UPLIFT_HALVINGS: u32 = 4;
/// From one level to the next: the part of the source's finer detail that is kept, the height of new
/// bumps in cells of a unit slope, and how far valleys are bent.
const KEPT_DETAIL: f32 = 0.8;
const ROUGHNESS: f32 = 0.25;
const BEND_SAMPLES: f32 = 6.5;
/// In cells: what the steepest rock loses as scree.
const SHEDDING: f32 = 0.1;
/// Loose rock lies at this slope, and solid rock stands at up to that one.
const SCREE_SLOPE: f32 = 0.68;
const ROCK_SLOPE: f32 = 1.7;
/// Even a filled hollow falls by this much, so that it drains.
const LEAST_SLOPE: f32 = 2e-3;

pub(super) struct Carving {
    /// The ground's length along x and z.
    pub size: [f32; 2],
    pub sea_level: f32,
    pub strength: f32,
    pub seed: u32,
}

pub(super) struct Carved {
    pub heights: Plane,
    pub drainage: Drainage,
    /// How deep the loose ground lies.
    pub sediment: Plane,
}

impl Carving {
    /// `report` is given the part that is done. Nothing if it returns false.
    pub async fn carve(&self, source: Plane, mut report: impl FnMut(f32) -> bool) -> Option<Carved> {
        let mut sources = vec![source];
        while let Some(finer) = sources.last().filter(|finer| finer.columns.min(finer.rows) > COARSEST_SIDE) {
            sources.push(finer.halved());
        }
        let rounds_at = |level: usize| ROUNDS[level.min(ROUNDS.len() - 1)];
        let work_at = |level: usize| sources[level].values.len() as f32;
        let all_work =
            (0..sources.len()).map(|level| rounds_at(level) as f32 * work_at(level)).sum::<f32>() + 2.0 * work_at(0);

        let mut work_done = 0.0;
        let mut heights = sources.last()?.clone();
        for (level, source) in sources.iter().enumerate().rev() {
            let steepness = self.steepness(source);
            pause().await;
            if let Some(coarser) = sources.get(level + 1) {
                heights = self.refined(heights, coarser, source, &steepness);
            }
            for round in 0..rounds_at(level) {
                pause().await;
                heights = self.uplifted(heights, source);
                self.cut(&mut heights, &steepness, self.seed.wrapping_add(100 * level as u32 + round / 4)).await;
                work_done += work_at(level);
                report(work_done / all_work).then_some(())?;
            }
        }

        let bedrock = heights.clone();
        self.shed_scree(&mut heights).await;
        let drainage = self.fill_hollows(&mut heights).await;
        let sediment = heights.clone().zip(&bedrock, |top, rock| (top - rock).max(0.0));
        Some(Carved { heights, drainage, sediment })
    }

    fn cell(&self, plane: &Plane) -> [f32; 2] {
        [self.size[0] / (plane.columns - 1) as f32, self.size[1] / (plane.rows - 1) as f32]
    }

    /// The source's slope around each sample. Plains have none to cut into.
    fn steepness(&self, source: &Plane) -> Plane {
        let cell = self.cell(source);
        let slopes = Plane::from_fn(source.columns, source.rows, |x, z| {
            let (x, z) = (x.min(source.columns - 2), z.min(source.rows - 2));
            let along_x = (source.at(x + 1, z) - source.at(x, z)) / cell[0];
            let along_z = (source.at(x, z + 1) - source.at(x, z)) / cell[1];
            (along_x * along_x + along_z * along_z).sqrt()
        });
        slopes.blurred(2)
    }

    /// The next level's heights: these, with some of the source's finer detail, and a roughness at which gullies begin.
    fn refined(&self, heights: Plane, coarser: &Plane, source: &Plane, steepness: &Plane) -> Plane {
        let finer = |plane: &Plane| plane.resized(source.columns, source.rows);
        // Streams run along the grid's eight directions. Bending what they have cut hides that.
        let cut = finer(&heights.zip(coarser, |now, source| now - source))
            .bent(BEND_SAMPLES, self.seed ^ source.columns as u32);
        let coarser = finer(coarser).softened();
        let heights = cut.zip(&coarser, |cut, source| source + cut);
        let roughness = ROUGHNESS * self.strength * self.cell(source)[0];
        Plane::from_fn(source.columns, source.rows, |x, z| {
            let bump = roughness * steepness.at(x, z) * (random(z * source.columns + x, !self.seed) - 0.5);
            heights.at(x, z) + KEPT_DETAIL * (source.at(x, z) - coarser.at(x, z)) + bump
        })
    }

    /// One round of streams cutting down.
    async fn cut(&self, ground: &mut Plane, steepness: &Plane, seed: u32) {
        let cell = self.cell(ground);
        let drainage = Drainage::new(ground, cell, self.sea_level, seed).await;
        let length_of = step_lengths(ground.columns, cell);
        let erodibility = ERODIBILITY * self.strength;
        let heights = &mut ground.values;
        // A hollow cuts a way out through its rim.
        for &sample in drainage.order.iter().rev() {
            let (sample, receiver) = (sample as usize, drainage.receivers[sample as usize] as usize);
            heights[receiver] -= (1.0 - 0.5 / drainage.areas[sample]) * (heights[receiver] - heights[sample]).max(0.0);
        }
        for &sample in &drainage.order {
            let sample = sample as usize;
            let receiver = drainage.receivers[sample] as usize;
            let length = length_of(sample, receiver);
            // A stream's power grows with the root of its area, and it stops cutting at a slope that falls with that.
            let flow = drainage.areas[sample].sqrt();
            let floor =
                heights[receiver] + length * (HEADWATER_GRADE * steepness.values[sample] / flow).max(LEAST_SLOPE);
            let power = (erodibility * flow).min(MOST_POWER);
            let cut = (heights[sample] + power * floor) / (1.0 + power);
            heights[sample] = cut
                .min(heights[sample])
                .clamp(heights[receiver] + length * LEAST_SLOPE, heights[receiver] + length * ROCK_SLOPE);
        }
    }

    fn uplifted(&self, heights: Plane, source: &Plane) -> Plane {
        let lost = source.clone().zip(&heights, |source, now| source - now).blurred(UPLIFT_HALVINGS);
        // The sea keeps its bed, and the land stays out of it.
        let lifted = heights.zip(&lost, |now, lost| now + lost);
        lifted.zip(source, |lifted, source| {
            if source <= self.sea_level { source } else { lifted.max(self.sea_level + 0.1 * (source - self.sea_level)) }
        })
    }

    /// Rock that is steeper than scree sheds a little, which slides until it can lie.
    async fn shed_scree(&self, ground: &mut Plane) {
        let cell = self.cell(ground);
        let neighbours = neighbours(ground.columns, cell);
        let drainage = Drainage::new(ground, cell, self.sea_level, self.seed).await;
        let shed = SHEDDING * self.strength * cell[0];
        let mut loads = vec![0.0_f32; ground.values.len()];
        let heights = &mut ground.values;
        // From the top down. A load spreads over every lower neighbour, so that it makes a fan.
        for &sample in drainage.order.iter().rev() {
            let sample = sample as usize;
            let slopes = neighbours.map(|(offset, length)| {
                ((heights[sample] - heights[sample.wrapping_add_signed(offset)]) / length).max(0.0)
            });
            let steepest = slopes.into_iter().fold(0.0, f32::max);
            let settling = if steepest > SCREE_SLOPE {
                -shed * (steepest - SCREE_SLOPE).min(1.0)
            } else {
                (0.25 * loads[sample]).min((SCREE_SLOPE - steepest) * cell[0])
            };
            heights[sample] += settling;
            let share = (loads[sample] - settling) / slopes.iter().sum::<f32>().max(1e-9);
            for ((offset, _), slope) in neighbours.into_iter().zip(slopes) {
                loads[sample.wrapping_add_signed(offset)] += share * slope;
            }
        }
        *ground = ground.softened().zip(ground, |soft, sharp| 0.5 * (soft + sharp));
    }

    /// Raises each sample above the one that it drains to.
    async fn fill_hollows(&self, ground: &mut Plane) -> Drainage {
        let cell = self.cell(ground);
        let drainage = Drainage::new(ground, cell, self.sea_level, self.seed).await;
        let length_of = step_lengths(ground.columns, cell);
        for &sample in &drainage.order {
            let (sample, receiver) = (sample as usize, drainage.receivers[sample as usize] as usize);
            let least = ground.values[receiver] + 0.1 * LEAST_SLOPE * length_of(sample, receiver);
            ground.values[sample] = ground.values[sample].max(least.next_up());
        }
        drainage
    }
}

/// Gives the distance between two samples that are neighbours.
fn step_lengths(columns: usize, cell: [f32; 2]) -> impl Fn(usize, usize) -> f32 {
    let diagonal = (cell[0] * cell[0] + cell[1] * cell[1]).sqrt();
    move |from, to| match from.abs_diff(to) {
        1 => cell[0],
        step if step == columns => cell[1],
        _ => diagonal,
    }
}
