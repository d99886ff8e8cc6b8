//! Work in the background: on Bevy's threads, or in a browser, which has one, in a slice of each frame.
//!
//! There Bevy polls every task to its end before the page may draw again. So each task of ours waits for its
//! turn in the frame's slice, and long ones [`pause`] now and then.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
    task::{Poll, Waker},
    time::Duration,
};

use bevy::{
    platform::time::Instant,
    prelude::*,
    tasks::{AsyncComputeTaskPool, Task, TaskPool, futures_lite::future::yield_now},
};

use crate::settings::builders;

pub(crate) const HAS_ONE_THREAD: bool = cfg!(target_family = "wasm");

/// How much of each frame goes to baking terrain, plants and maps in a browser. Elsewhere other threads do that.
///
/// ```
/// # use std::time::Duration;
/// # use bevy::prelude::*;
/// # use bevy_relief::BackgroundBudget;
/// fn while_loading(mut budget: ResMut<BackgroundBudget>) {
///     budget.slice = Duration::from_millis(100);
/// }
/// ```
#[derive(Resource, Reflect, Clone, Debug, PartialEq)]
#[reflect(Resource, Default, Clone)]
#[non_exhaustive]
pub struct BackgroundBudget {
    /// A piece of work that has begun is finished, so a frame may take a little more. Each does at least one.
    pub slice: Duration,
}

impl Default for BackgroundBudget {
    fn default() -> Self {
        Self { slice: Duration::from_millis(8) }
    }
}

impl BackgroundBudget {
    builders! {
        with_slice => slice: Duration,
    }
}

pub(crate) struct BackgroundPlugin;

impl Plugin for BackgroundPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<BackgroundBudget>().init_resource::<BackgroundBudget>();
        if HAS_ONE_THREAD {
            app.add_systems(Last, |budget: Res<BackgroundBudget>| SLICE.renew(budget.slice));
        }
    }
}

pub(crate) fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Task<T> {
    let pool = AsyncComputeTaskPool::get_or_init(TaskPool::default);
    if HAS_ONE_THREAD { pool.spawn(SLICE.share(work)) } else { pool.spawn(work) }
}

/// Lets the page go on, if the slice is spent. With threads it does nothing.
pub(crate) async fn pause() {
    if HAS_ONE_THREAD {
        yield_now().await;
    }
}

static SLICE: Slice = Slice::new();

struct Slice(Mutex<Turns>);

struct Turns {
    /// Before the first frame there is no limit, and nothing to renew one.
    left: Duration,
    waiting: Vec<Waker>,
}

impl Slice {
    const fn new() -> Self {
        Self(Mutex::new(Turns { left: Duration::MAX, waiting: Vec::new() }))
    }

    fn turns(&self) -> MutexGuard<'_, Turns> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tasks go on in the order in which they had to stop.
    fn renew(&self, slice: Duration) {
        self.turns().left = slice.max(Duration::from_nanos(1));
        let waiting = std::mem::take(&mut self.turns().waiting);
        waiting.into_iter().for_each(Waker::wake);
    }

    async fn share<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            if self.turns().left.is_zero() {
                self.turns().waiting.push(context.waker().clone());
                return Poll::Pending;
            }
            let start = Instant::now();
            let progress = work.as_mut().poll(context);
            let mut turns = self.turns();
            turns.left = turns.left.saturating_sub(start.elapsed());
            progress
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::task::Context;

    use super::*;

    #[test]
    fn tasks_stop_once_the_slice_is_spent_and_go_on_in_the_next() {
        let slice = Slice::new();
        let task = || Box::pin(slice.share(async { std::thread::sleep(Duration::from_millis(2)) }));
        let mut tasks = vec![task(), task(), task()];
        for left in [2, 1, 0] {
            slice.renew(Duration::from_millis(1));
            tasks.retain_mut(|task| task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            assert_eq!((tasks.len(), slice.turns().waiting.len()), (left, left));
        }
    }
}
