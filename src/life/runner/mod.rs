//! Each frame: hands a board's requests to its processor, and the answers to the game.

mod cpu;
mod forecast;
mod gpu;
mod messages;

pub(super) use cpu::run_on_cpu;
pub(super) use gpu::feed_gpu;

use bevy::prelude::*;

use super::{
    Life, LifeImage, LifeLost, LifePalette, LifeProcessor, LifeSaved, LifeState, LifeStatus, LifeView, board::Board,
    canvas::Canvas, cpu::Painter, pace::Clock, request::Request,
};
use crate::{
    gpu::{compute::ComputeDevice, losses::DeviceLosses},
    save_queue::FinishedSave,
    settings::within,
};
use gpu::GpuLink;
use messages::Messages;

#[derive(Component, Default)]
pub(super) struct Runner {
    /// While the GPU holds the board, or still owes answers about it.
    link: Option<GpuLink>,
    painter: Painter,
    clock: Clock,
    /// Since which frame the board has had more to do than its share of the budget allows. Boards are served
    /// in this order: those that keep up go first, since they ask for little, and the others take turns.
    behind_since: Option<u32>,
    /// Whether this frame found anything to do.
    was_busy: bool,
    unwritten_saves: u32,
}

impl Runner {
    /// Lets `work` take requests from the front of the queue, and once that is empty the generations
    /// that the clock has due. It returns whether it did any. Returns whether it left some.
    fn serve(
        &mut self,
        life: &mut Life,
        (frame, state): (u32, LifeState),
        mut work: impl FnMut(&mut Self, &mut Life) -> bool,
    ) -> bool {
        let mut has_progressed = work(self, life);
        let mut is_behind = life.cells.next_request(state).is_some();
        let due = if is_behind || life.cells.board.is_none() { 0 } else { self.clock.take() };
        if due > 0 {
            life.cells.requests.push_back(Request::Step(due));
            has_progressed |= work(self, life);
            if let Some(Request::Step(left)) = life.cells.requests.pop_back() {
                self.clock.give_back(left);
                is_behind = true;
            }
        }
        self.behind_since = self.behind_since.filter(|_| !has_progressed).or(Some(frame)).filter(|_| is_behind);
        self.was_busy |= has_progressed;
        is_behind
    }
}

fn canvas(board: &Board, (view, palette, image): (&LifeView, &LifePalette, &LifeImage)) -> Option<Canvas> {
    Some(Canvas { image: image.image()?.id(), window: view.window(board.size), colors: palette.into() })
}

/// Takes in what has changed since the last frame: the fields, the GPU's answers, the device and the time.
pub(super) fn prepare_boards(
    mut boards: Query<(Entity, &mut Life, &mut Runner, &mut LifeStatus)>,
    (state, time): (Res<State<LifeState>>, Option<Res<Time>>),
    (gpu, losses): (Option<Res<ComputeDevice>>, Option<Res<DeviceLosses>>),
    mut messages: Messages,
) {
    for (entity, mut life, runner, mut status) in &mut boards {
        let (life, runner) = (life.bypass_change_detection(), runner.into_inner());
        life.cells.has_no_gpu = gpu.is_none();
        life.follow_fields();
        let mut report = status.clone();
        if report.error != life.cells.error {
            life.cells.error.iter().for_each(|error| error!("Life board {entity}: {error}"));
            report.error.clone_from(&life.cells.error);
        }

        if let Some(link) = &mut runner.link {
            runner.unwritten_saves += link.receive(entity, &mut report, &mut messages);
        }
        life.cells.journal.take_in_copy();
        let losses = losses.as_ref().map_or(0, |losses| losses.count());
        if let Some(link) = runner.link.take_if(|link| link.device_losses != losses) {
            messages.refuse_saves(entity, &link.unread_saves, "the GPU device was lost");
            messages.lost.write(LifeLost { board: entity });
            life.cells.rewind();
        }

        if life.runs_on_cpu() {
            runner.link.take_if(|link| link.is_idle());
            report.processor = LifeProcessor::Cpu;
        } else {
            life.cells.rewind_grid();
            runner.painter = default();
            report.processor = LifeProcessor::Gpu;
        }
        match &time {
            Some(time) if *state.get() == LifeState::Running && !life.paused => {
                runner.clock.advance(within(life.speed, 0.0..=1e12), time.delta_secs());
            }
            _ => runner.clock = default(),
        }
        runner.was_busy = *state.get() == LifeState::Off;
        status.set_if_neq(report);
    }
}

pub(super) fn report_status(
    mut boards: Query<(Entity, &mut Life, &mut Runner, &mut LifeStatus)>,
    mut messages: Messages,
) {
    for (entity, mut life, mut runner, mut status) in &mut boards {
        let life = life.bypass_change_detection();
        let mut report = status.clone();
        if let Some(grid) = &mut life.cells.grid {
            report.generation = grid.generation();
            report.population = grid.counted().population();
        }
        // The GPU's answers are to earlier reads.
        if runner.link.as_ref().is_none_or(GpuLink::is_idle) || report.processor == LifeProcessor::Gpu {
            for answer in life.cells.answers.drain(..) {
                runner.unwritten_saves += messages.pass_on(entity, answer);
            }
        }
        report.settled = !runner.was_busy
            && life.cells.requests.is_empty()
            && life.cells.answers.is_empty()
            && runner.link.as_ref().is_none_or(GpuLink::is_idle)
            && runner.unwritten_saves == 0;
        status.set_if_neq(report);
    }
}

/// Frees the GPU's board when its `Life` goes and the entity stays.
pub(super) fn release_board(
    removed: On<Remove, Life>,
    mut boards: Query<(&mut Life, &mut Runner)>,
    mut messages: Messages,
) {
    let Ok((mut life, mut runner)) = boards.get_mut(removed.entity) else { return };
    let mut link = std::mem::take(&mut *runner).link;
    if let Some(link) = &mut link {
        link.receive(removed.entity, &mut default(), &mut messages);
    }
    for answer in life.cells.answers.drain(..) {
        messages.pass_on(removed.entity, answer);
    }
    let sent = link.iter().flat_map(|link| &link.unread_saves);
    let unread = sent.chain(life.cells.requests.iter().filter_map(Request::save_to));
    messages.refuse_saves(
        removed.entity,
        unread,
        "its board was gone before the cells were read; wait for `LifeSaved`",
    );
}

pub(super) fn report_saves(mut runners: Query<&mut Runner>, mut messages: Messages) {
    for FinishedSave { entity, path, result } in messages.saves.take_finished() {
        if let Ok(mut runner) = runners.get_mut(entity) {
            runner.unwritten_saves = runner.unwritten_saves.saturating_sub(1);
        }
        messages.saved.write(LifeSaved { board: entity, path, result });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A board that is behind takes the others' right to overdraw the budget.
    #[test]
    fn a_board_whose_step_waits_for_a_pause_to_end_is_not_behind() {
        let mut life = Life::empty(8, 8);
        life.cells.requests.push_back(Request::Step(1));
        let mut is_behind = |state| Runner::default().serve(&mut life, (0, state), |_, _| false);
        assert!(is_behind(LifeState::Running) && !is_behind(LifeState::Paused));
    }
}
