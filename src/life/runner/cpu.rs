//! Runs the CPU's boards for their share of a frame.

use bevy::{ecs::system::NonSendMarker, platform::time::Instant, prelude::*, render::renderer::RenderDevice};

use super::{Runner, canvas};
use crate::life::{
    Life, LifeBudget, LifeImage, LifePalette, LifeState, LifeView, canvas::Canvas, pace::PAINTED_STEPS,
    request::Request,
};

/// An edit looks at the time again after this many cells.
const CELLS_AT_ONCE: u32 = 1 << 17;

pub(in crate::life) fn run_on_cpu(
    mut boards: Query<(&mut Life, &mut Runner, (&LifeView, &LifePalette, &LifeImage))>,
    (state, budget): (Res<State<LifeState>>, Res<LifeBudget>),
    (mut images, renderer): (Option<ResMut<Assets<Image>>>, Option<Res<RenderDevice>>),
    mut frame: Local<u32>,
    // The main thread does not help with the tasks of a system that runs on another.
    _: NonSendMarker,
) {
    let state = *state.get();
    if state == LifeState::Off {
        return;
    }
    *frame = frame.wrapping_add(1);
    let end = Instant::now() + budget.cpu_time();
    let mut boards: Vec<_> = boards.iter_mut().collect();
    boards.retain_mut(|(life, ..)| life.bypass_change_detection().runs_on_cpu());
    boards.sort_by_key(|(_, runner, _)| runner.behind_since);

    let mut has_served_one_behind = false;
    for (boards_left, (mut life, mut runner, looks)) in (1..=boards.len() as u32).rev().zip(boards) {
        let life = life.bypass_change_detection();
        let now = Instant::now();
        let deadline = now + end.saturating_duration_since(now) / boards_left;
        let mut paint = |runner: &mut Runner, life: &mut Life| {
            let canvas = life.cells.grid.as_ref().and_then(|grid| canvas(grid.board(), looks));
            if let (Some(canvas), Some(images), Some(_)) = (canvas, &mut images, &renderer) {
                runner.paint(life, canvas, images);
            }
        };
        // However short the budget, one board gets on in each frame.
        let mut must_progress = !has_served_one_behind;
        has_served_one_behind |= runner.serve(life, (*frame, state), |runner, life| {
            let paints_steps = matches!(life.cells.requests.back(), Some(&Request::Step(..=PAINTED_STEPS)));
            let mut has_progressed = false;
            while let Some(request) = life.cells.next_request(state)
                && (std::mem::take(&mut must_progress) || Instant::now() < deadline)
            {
                let is_step = matches!(request, Request::Step(_));
                let parts = match &life.cells.grid {
                    Some(grid) if is_step && (paints_steps || !grid.is_asleep()) => 1,
                    Some(grid) if !is_step => (CELLS_AT_ONCE / request.cells_in_part(grid.board()).max(1)).into(),
                    _ => u64::MAX,
                };
                if is_step && paints_steps && request.parts() <= PAINTED_STEPS {
                    paint(runner, life);
                }
                has_progressed |= life.cells.run_next_on_cpu(parts).is_some();
            }
            has_progressed
        });
        paint(&mut runner, life);
    }
}

impl Runner {
    fn paint(&mut self, life: &mut Life, canvas: Canvas, images: &mut Assets<Image>) -> Option<()> {
        let grid = life.cells.grid.as_mut()?;
        let length = 8 * canvas.window.pixels.element_product() as usize;
        // The board may still have its old size, when the image already has the new one.
        let image = images.get(canvas.image).filter(|image| image.size() == canvas.window.pixels)?;
        if image.data.as_ref().is_none_or(|data| data.len() != length) {
            self.painter = default();
        }
        let blocks = self.painter.plan(grid, canvas)?;
        let mut image = images.get_mut(canvas.image)?;
        let data = image.data.get_or_insert_default();
        data.resize(length, 0);
        self.painter.paint(grid, canvas, &blocks, data);
        self.was_busy = true;
        Some(())
    }
}
