//! Something for each square of the map that is near a camera, made in tasks.

use std::sync::Arc;

use bevy::{
    math::{DVec2, FloatOrd},
    platform::collections::HashMap,
    prelude::*,
    tasks::{AsyncComputeTaskPool, Task, futures::check_ready, futures_lite::future::yield_now},
};

use crate::{
    background,
    terrain::{Area, samples_of},
};

/// In sides of a square: how far a camera may move before the squares around it are looked at again.
const STRIDE: f64 = 0.125;
const MAX_BATCH: usize = 64;

pub(super) struct Squares<T> {
    side: f64,
    squares: HashMap<IVec2, Square<T>>,
    /// The eyes, range and bounds that they were chosen for.
    chosen_for: Option<(Vec<DVec2>, f64, Area)>,
    /// Whether any may be stale and in no task.
    has_work: bool,
    batches: Vec<Batch<T>>,
    batch_size: usize,
}

struct Square<T> {
    value: Option<Arc<T>>,
    /// The part that must be made again.
    stale: Option<Area>,
    is_in_task: bool,
}

/// What a task calls, with a square's area, its stale part and its old value.
pub(super) trait Maker<T, Made>: Fn(Area, Area, Option<Arc<T>>) -> Made + Send + 'static {}

impl<T, Made, Make: Fn(Area, Area, Option<Arc<T>>) -> Made + Send + 'static> Maker<T, Made> for Make {}

struct Batch<T> {
    task: Task<Vec<(IVec2, T)>>,
    frames: u32,
}

impl<T: Send + Sync + 'static> Squares<T> {
    pub fn new(side: f64) -> Self {
        Self { side, squares: default(), chosen_for: None, has_work: false, batches: Vec::new(), batch_size: 2 }
    }

    pub fn side(&self) -> f64 {
        self.side
    }

    pub fn values(&self) -> impl Iterator<Item = &Arc<T>> {
        self.squares.values().filter_map(|square| square.value.as_ref())
    }

    pub fn is_busy(&self) -> bool {
        self.has_work || !self.batches.is_empty()
    }

    /// What lies there stays until it has been made again.
    pub fn outdate(&mut self, area: Area) {
        let side = self.side;
        let mut mark = |index: IVec2, square: &mut Square<T>| {
            if let Some(part) = area.overlap(Area::square(index, side)) {
                square.stale = Some(square.stale.map_or(part, |stale| stale.union(part)));
                self.has_work = true;
            }
        };
        if (area.size() / side + 1.0).element_product() < self.squares.len() as f64 {
            for index in samples_of(area.squares(side)) {
                self.squares.get_mut(&index).into_iter().for_each(|square| mark(index, square));
            }
        } else {
            self.squares.iter_mut().for_each(|(&index, square)| mark(index, square));
        }
    }

    /// Returns whether any value has come, changed or gone.
    pub fn advance<Make: Maker<T, Made>, Made: Future<Output = T> + Send>(
        &mut self,
        eyes: impl Iterator<Item = DVec2>,
        range: f64,
        bounds: Area,
        maker: impl Fn() -> Make,
    ) -> bool {
        let eyes: Vec<_> = eyes.filter(|eye| eye.is_finite()).collect();
        let has_new = self.collect();
        let has_lost = self.choose(&eyes, range, bounds);
        // One more than there are threads, so that none waits for the next frame.
        let free_batches = (AsyncComputeTaskPool::get().thread_num() + 1).saturating_sub(self.batches.len());
        if self.has_work && free_batches > 0 {
            self.start(&eyes, free_batches, maker);
        }
        has_new || has_lost
    }

    fn collect(&mut self) -> bool {
        let mut has_new = false;
        self.batches.retain_mut(|batch| {
            batch.frames += 1;
            let Some(values) = check_ready(&mut batch.task) else { return true };
            // A batch should last about a frame, whether frames are short or long.
            self.batch_size =
                if batch.frames == 1 { 2 * values.len().max(self.batch_size / 2) } else { values.len() / 2 };
            self.batch_size = self.batch_size.clamp(1, MAX_BATCH);
            for (index, value) in values {
                let Some(square) = self.squares.get_mut(&index) else { continue };
                square.value = Some(Arc::new(value));
                square.is_in_task = false;
                self.has_work |= square.stale.is_some();
                has_new = true;
            }
            false
        });
        has_new
    }

    /// Returns whether any square has gone.
    fn choose(&mut self, eyes: &[DVec2], range: f64, bounds: Area) -> bool {
        let stride = STRIDE * self.side;
        let serves = |(old_eyes, old_range, old_bounds): &(Vec<DVec2>, f64, Area)| {
            (old_eyes.len(), *old_range, *old_bounds) == (eyes.len(), range, bounds)
                && old_eyes.iter().zip(eyes).all(|(old, new)| old.distance(*new) < stride)
        };
        if self.chosen_for.as_ref().is_some_and(serves) {
            return false;
        }
        self.chosen_for = Some((eyes.to_vec(), range, bounds));

        // Leaving takes farther than entering, so a camera on the line does not make one over and over.
        let side = self.side;
        let is_within =
            |index: IVec2, reach: f64| eyes.iter().any(|&eye| Area::square(index, side).distance_to(eye) <= reach);
        let count = self.squares.len();
        // One that is in a task stays, so that the task's answer cannot be taken for a later one's.
        self.squares.retain(|&index, square| square.is_in_task || is_within(index, range + 2.0 * stride));
        let has_lost = self.squares.len() != count;
        for around in eyes.iter().filter_map(|&eye| Area::around([eye]).inflate(range + stride).overlap(bounds)) {
            for index in samples_of(around.squares(side)).filter(|&index| is_within(index, range + stride)) {
                self.squares.entry(index).or_insert_with(|| {
                    self.has_work = true;
                    Square { value: None, stale: Some(Area::square(index, side)), is_in_task: false }
                });
            }
        }
        has_lost
    }

    fn start<Make: Maker<T, Made>, Made: Future<Output = T> + Send>(
        &mut self,
        eyes: &[DVec2],
        batches: usize,
        maker: impl Fn() -> Make,
    ) {
        let side = self.side;
        let waiting = self.squares.iter_mut().filter(|(_, square)| square.stale.is_some() && !square.is_in_task);
        let mut waiting: Vec<_> = waiting.collect();
        waiting.sort_by_cached_key(|(index, _)| {
            eyes.iter().map(|&eye| FloatOrd(Area::square(**index, side).distance_to(eye) as f32)).min()
        });
        self.has_work = waiting.len() > batches * self.batch_size;
        for batch in waiting.chunks_mut(self.batch_size).take(batches) {
            let jobs = batch.iter_mut().filter_map(|(index, square)| {
                square.is_in_task = true;
                Some((**index, square.stale.take()?, square.value.clone()))
            });
            let jobs: Vec<_> = jobs.collect();
            let make = maker();
            let task = background::spawn(async move {
                let mut values = Vec::new();
                for (index, stale, old) in jobs {
                    let made = make(Area::square(index, side), stale, old);
                    values.push((index, made.await));
                    // The terrain's own tiles share these threads.
                    yield_now().await;
                }
                values
            });
            self.batches.push(Batch { task, frames: 0 });
        }
    }
}
