//! Each frame: hands a board's requests to the GPU, and its answers to the game.

use std::{collections::VecDeque, io};

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    Life, LifeCells, LifeImage, LifeLost, LifePalette, LifeSaved, LifeState, LifeStatus, LifeView,
    board::{Board, Request, SaveTo},
    pace::{Clock, Throttle},
    render::{Canvas, Order, Reply},
};
use crate::{
    gpu::{
        losses::DeviceLosses,
        mail::{Inbox, Outbox},
    },
    save_queue::{FinishedSave, SaveQueue},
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
    /// Saves whose cells are with the GPU, and how many more are being written.
    unread_saves: Vec<SaveTo>,
    unwritten_saves: u32,
}

#[derive(SystemParam)]
pub(super) struct Messages<'w> {
    cells: MessageWriter<'w, LifeCells>,
    saved: MessageWriter<'w, LifeSaved>,
    lost: MessageWriter<'w, LifeLost>,
    saves: ResMut<'w, SaveQueue<LifeSaved>>,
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
            messages.refuse_saves(board, request.save_to(), "no GPU runs this board");
        }
    }
}

/// Frees the GPU's board when its `Life` goes and the entity stays.
pub(super) fn release_board(
    removed: On<Remove, Life>,
    mut boards: Query<(&Life, &mut Runner)>,
    mut messages: Messages,
) {
    let Ok((life, mut runner)) = boards.get_mut(removed.entity) else { return };
    runner.receive(removed.entity, &mut default(), &mut messages);
    let unread = runner.unread_saves.iter().chain(life.queue.requests.iter().filter_map(Request::save_to));
    messages.refuse_saves(
        removed.entity,
        unread,
        "its board was gone before the cells came from the GPU; wait for `LifeSaved`",
    );
    *runner = default();
}

pub(super) fn report_saves(mut runners: Query<&mut Runner>, mut messages: Messages) {
    for FinishedSave { entity, path, result } in messages.saves.take_finished() {
        if let Ok(mut runner) = runners.get_mut(entity) {
            runner.unwritten_saves = runner.unwritten_saves.saturating_sub(1);
        }
        messages.saved.write(LifeSaved { board: entity, path, result });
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
            messages.refuse_saves(entity, &std::mem::take(&mut runner.unread_saves), "the GPU device was lost");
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
            runner.unread_saves.extend(requests.iter().filter_map(Request::save_to).cloned());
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
        report.settled = up_to_date
            && life.queue.requests.is_empty()
            && runner.unanswered == 0
            && runner.unread_saves.is_empty()
            && runner.unwritten_saves == 0;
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
                Reply::Cells { cells, save_to: Some(save_to), .. } => {
                    let Some(path) = save_to.take() else { continue };
                    messages.saves.push(board, path, move || Ok(cells.to_rle().into_bytes()));
                    self.unwritten_saves += 1;
                    self.unread_saves.retain(|save_to| !save_to.is_taken());
                }
                Reply::Cells { cells, rect, .. } => drop(messages.cells.write(LifeCells { board, rect, cells })),
            }
        }
    }
}

impl Messages<'_> {
    fn refuse_saves<'a>(&mut self, board: Entity, saves: impl IntoIterator<Item = &'a SaveTo>, cause: &str) {
        for path in saves.into_iter().filter_map(SaveTo::take) {
            error!("{} was not saved: {cause}", path.display());
            self.saved.write(LifeSaved { board, path, result: Err(io::Error::other(cause)) });
        }
    }
}
