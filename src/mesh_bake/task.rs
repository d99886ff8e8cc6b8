//! A bake in the background.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use bevy::{
    prelude::*,
    tasks::{AsyncComputeTaskPool, Task, TaskPool, futures::check_ready},
};

use super::{BakeError, BakedMaps};

/// Progress is counted in this many parts.
const WHOLE: f32 = 1e9;

#[derive(Default)]
pub(super) struct Progress {
    parts: AtomicU32,
    is_cancelled: AtomicBool,
}

impl Progress {
    /// `share` of the whole work has been done since the last call.
    pub fn advance(&self, share: f32) -> Result<(), BakeError> {
        self.parts.fetch_add((share * WHOLE) as u32, Relaxed);
        if self.is_cancelled.load(Relaxed) { Err(BakeError::Cancelled) } else { Ok(()) }
    }
}

/// A bake that [`MeshBake::spawn`](super::MeshBake::spawn) began. Ask it each frame, or await it. Dropping it cancels it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::tangent::BakeTask;
/// fn watch(mut commands: Commands, mut bakes: Query<(Entity, &mut BakeTask)>) {
///     for (entity, mut bake) in &mut bakes {
///         match bake.take_result() {
///             None => continue,
///             Some(Ok(baked)) => info!("{}", baked.report),
///             Some(Err(error)) => error!("{error}"),
///         }
///         commands.entity(entity).remove::<BakeTask>();
///     }
/// }
/// ```
#[derive(Component)]
#[must_use = "dropping it cancels the bake"]
pub struct BakeTask {
    progress: Arc<Progress>,
    /// Nothing once its result has been taken.
    task: Option<Task<Result<BakedMaps, BakeError>>>,
}

impl BakeTask {
    pub(super) fn spawn(bake: impl FnOnce(&Progress) -> Result<BakedMaps, BakeError> + Send + 'static) -> Self {
        let progress = Arc::<Progress>::default();
        let shared = progress.clone();
        let task = AsyncComputeTaskPool::get_or_init(TaskPool::new)
            .spawn(async move { bake(&shared).inspect(|_| shared.parts.store(WHOLE as u32, Relaxed)) });
        Self { progress, task: Some(task) }
    }

    /// The part that is done, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        (self.progress.parts.load(Relaxed) as f32 / WHOLE).min(1.0)
    }

    /// Has it end soon, with [`BakeError::Cancelled`].
    pub fn cancel(&self) {
        self.progress.is_cancelled.store(true, Relaxed);
    }

    /// The result, once, when it is there. It never blocks.
    pub fn take_result(&mut self) -> Option<Result<BakedMaps, BakeError>> {
        check_ready(self.task.as_mut()?).inspect(|_| self.task = None)
    }
}

impl Future for BakeTask {
    type Output = Result<BakedMaps, BakeError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let Some(task) = &mut self.task else { return Poll::Ready(Err(BakeError::Cancelled)) };
        let result = std::task::ready!(Pin::new(task).poll(context));
        self.task = None;
        Poll::Ready(result)
    }
}

impl Drop for BakeTask {
    fn drop(&mut self) {
        self.cancel();
    }
}
