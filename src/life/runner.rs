//! Each frame: hands a board's requests to the GPU, and its answers to the game.

use std::{collections::VecDeque, io, path::PathBuf};

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    tasks::{IoTaskPool, Task, futures::check_ready},
};

use super::{
    Life, LifeCells, LifeImage, LifeLost, LifePalette, LifeSaved, LifeState, LifeStatus, LifeView, Pattern,
    board::{Board, Request},
    pace::{Clock, Throttle},
    render::{Canvas, Order, Reply},
};
use crate::{
    files,
    gpu::{
        losses::DeviceLosses,
        mail::{Inbox, Outbox},
    },
    settings::within,
};

/// More frames than an answer takes when the GPU keeps up.
const MAX_UNANSWERED: u32 = 4;

#[derive(Component, Default)]
pub(super) struct Runner {
    inbox: Inbox<Reply>,
    /// As the GPU will have it once it has done what it was sent.
    board: Option<Board>,
    canvas: Option<Canvas>,
    unanswered: u32,
    device_losses: u32,
    clock: Clock,
    throttle: Throttle,
    seconds_waited: f32,
    /// Written one at a time, so that the last save to a file wins.
    saves: VecDeque<(PathBuf, Pattern)>,
    saving: Option<Task<(PathBuf, io::Result<()>)>>,
}

#[derive(SystemParam)]
pub(super) struct Messages<'w> {
    cells: MessageWriter<'w, LifeCells>,
    saved: MessageWriter<'w, LifeSaved>,
    lost: MessageWriter<'w, LifeLost>,
}

pub(super) fn check_settings(mut boards: Query<(Entity, &mut Life, &mut LifeStatus)>) {
    for (entity, mut life, mut status) in &mut boards {
        let life = life.bypass_change_detection();
        life.follow_fields();
        if status.error != life.queue.error {
            life.queue.error.iter().for_each(|error| error!("Life board {entity}: {error}"));
            status.error.clone_from(&life.queue.error);
        }
    }
}

/// With no GPU to run them, requests must not pile up.
pub(super) fn drop_requests(mut boards: Query<(Entity, &mut Life)>, mut messages: Messages) {
    for (board, mut life) in &mut boards {
        for request in life.bypass_change_detection().queue.requests.drain(..) {
            if let Request::Read { save_to: Some(path), .. } = request {
                messages.report_save(board, path, Err(io::Error::other("no GPU runs this board")));
            }
        }
    }
}

/// Frees the GPU's board when its `Life` goes and the entity stays.
pub(super) fn release_board(removed: On<Remove, Life>, mut runners: Query<&mut Runner>) {
    if let Ok(mut runner) = runners.get_mut(removed.entity) {
        *runner = default();
    }
}

pub(super) fn run_boards(
    mut boards: Query<(Entity, &mut Life, (&LifeView, &LifePalette, &LifeImage), &mut Runner, &mut LifeStatus)>,
    (state, losses): (Res<State<LifeState>>, Res<DeviceLosses>),
    (time, real_time): (Res<Time>, Res<Time<Real>>),
    mut outbox: ResMut<Outbox<Order>>,
    mut messages: Messages,
) {
    for (entity, mut life, (view, palette, image), mut runner, mut status) in &mut boards {
        let life = life.bypass_change_detection();
        let mut report = status.clone();
        runner.receive(entity, &mut report, &mut messages);
        if std::mem::replace(&mut runner.device_losses, losses.count()) != runner.device_losses
            && let Some(board) = runner.board.take()
        {
            (runner.inbox, runner.unanswered, runner.canvas) = default();
            life.queue.requests.push_front(Request::Become(board));
            messages.lost.write(LifeLost { board: entity });
        }

        let stepping = *state.get() == LifeState::Running;
        if stepping && !life.paused {
            runner.clock.advance(within(life.speed, 0.0..=1e12), time.delta_secs());
        } else {
            runner.clock = default();
        }
        runner.seconds_waited += real_time.delta_secs();
        let mut up_to_date = false;
        if *state.get() != LifeState::Off && runner.unanswered < MAX_UNANSWERED {
            let requests = runner.take_requests(&mut life.queue.requests, stepping);
            let canvas = runner.board.as_ref().zip(image.image()).map(|(board, image)| Canvas {
                image: image.id(),
                window: view.window(board.size),
                colors: palette.into(),
            });
            up_to_date = requests.is_empty() && runner.canvas == canvas;
            if let Some(canvas) = canvas.filter(|_| !up_to_date) {
                outbox.0.push(Order { reply_to: runner.inbox.address(), requests: requests.into(), canvas });
                (runner.canvas, runner.unanswered) = (Some(canvas), runner.unanswered + 1);
            }
        }
        report.settled =
            up_to_date && life.queue.requests.is_empty() && runner.unanswered == 0 && runner.saving.is_none();
        status.set_if_neq(report);
    }
}

impl Runner {
    /// The requests for this frame, in order. A long run is cut into what each frame can bear.
    fn take_requests(&mut self, queue: &mut VecDeque<Request>, stepping: bool) -> Vec<Request> {
        let seconds = std::mem::take(&mut self.seconds_waited);
        let mut allowance = None;
        let mut taken = Vec::new();
        while let Some(mut request) = queue.pop_front() {
            match (&mut request, &self.board) {
                (Request::Become(board), _) => (self.board, self.throttle) = (Some(board.clone()), default()),
                (Request::Step(generations), Some(board)) => {
                    let left = allowance
                        .get_or_insert_with(|| if stepping { self.throttle.allowance(board, seconds) } else { 0 });
                    let later = generations.saturating_sub(*left);
                    *generations -= later;
                    *left -= *generations;
                    if later > 0 {
                        taken.extend((*generations > 0).then_some(request));
                        queue.push_front(Request::Step(later));
                        self.throttle.spent(stepping);
                        return taken;
                    }
                }
                _ => {}
            }
            taken.push(request);
        }
        if let Some(board) = &self.board {
            let left = allowance.unwrap_or_else(|| self.throttle.allowance(board, seconds));
            let due = self.clock.take(left);
            taken.extend((due > 0).then_some(Request::Step(due)));
            self.throttle.spent(due == left);
        }
        taken
    }

    fn receive(&mut self, board: Entity, status: &mut LifeStatus, messages: &mut Messages) {
        for reply in self.inbox.take() {
            match reply {
                Reply::Done { generation, population } => {
                    (status.generation, status.population) = (generation, population.into());
                    self.unanswered -= 1;
                }
                Reply::Cells { cells, save_to: Some(path), .. } => self.saves.push_back((path, cells)),
                Reply::Cells { cells, rect, .. } => drop(messages.cells.write(LifeCells { board, rect, cells })),
            }
        }
        if let Some((path, result)) = self.saving.as_mut().and_then(check_ready) {
            messages.report_save(board, path, result);
            self.saving = None;
        }
        if self.saving.is_none() {
            self.saving = self.saves.pop_front().map(|(path, cells)| {
                IoTaskPool::get().spawn(async move {
                    let result = files::save(&path, cells.to_rle().as_bytes());
                    (path, result)
                })
            });
        }
    }
}

impl Messages<'_> {
    fn report_save(&mut self, board: Entity, path: PathBuf, result: io::Result<()>) {
        if let Err(error) = &result {
            error!("{} was not saved: {error}", path.display());
        }
        self.saved.write(LifeSaved { board, path, result });
    }
}
