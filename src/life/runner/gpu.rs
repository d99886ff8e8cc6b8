//! Sends the GPU's boards their share of a frame, and takes in the answers.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{
    Runner, canvas,
    forecast::{Cost, Forecast, Stirring},
    messages::Messages,
};
use crate::{
    gpu::{
        losses::DeviceLosses,
        mail::{Inbox, Outbox},
    },
    life::{
        Life, LifeBudget, LifeImage, LifePalette, LifeProcessor, LifeState, LifeStatus, LifeView,
        board::Board,
        canvas::Canvas,
        pace::Throttle,
        render::{Order, Reply},
        request::{Request, SaveTo},
    },
};

/// More frames than an answer takes when the GPU keeps up.
const MAX_UNANSWERED: usize = 4;
/// A board that changes is copied once a second, or less often if it has more bytes than this.
const BYTES_COPIED_A_SECOND: f32 = (4 << 20) as f32;

/// The main world's end of a board on the GPU.
#[derive(Default)]
pub(super) struct GpuLink {
    inbox: Inbox<Reply>,
    pub device_losses: u32,
    /// As the GPU will have them once it has done what it was sent.
    board: Option<Board>,
    canvas: Option<Canvas>,
    unanswered: VecDeque<Sent>,
    /// As of the last answer.
    awake_tiles: u32,
    seconds_since_copy: f32,
    /// Saves whose cells are with the GPU.
    pub unread_saves: Vec<SaveTo>,
}

/// An order, as far as it matters until it is answered.
#[derive(Default)]
struct Sent {
    stirring: Stirring,
    /// Whether the game waits for it, which it does not for a mere copy.
    is_awaited: bool,
}

/// What is left of a frame's allowance.
struct Purse {
    left: Cost,
    likely_spent: f32,
    /// However short the budget, one board gets on in each frame.
    may_overdraw: bool,
}

#[derive(Default)]
pub(in crate::life) struct Pace {
    throttle: Throttle,
    seconds_waited: f32,
    frame: u32,
}

pub(in crate::life) fn feed_gpu(
    mut boards: Query<(&mut Life, &mut Runner, (&LifeView, &LifePalette, &LifeImage))>,
    (state, budget): (Res<State<LifeState>>, Res<LifeBudget>),
    (losses, time): (Res<DeviceLosses>, Res<Time<Real>>),
    mut outbox: ResMut<Outbox<Order>>,
    mut pace: Local<Pace>,
) {
    let state = *state.get();
    let mut boards: Vec<_> = boards.iter_mut().collect();
    boards.retain_mut(|(life, ..)| state != LifeState::Off && !life.bypass_change_detection().runs_on_cpu());
    let on_gpu = boards.len();
    boards.retain(|(_, runner, _)| runner.link.as_ref().is_none_or(|link| link.unanswered.len() < MAX_UNANSWERED));
    pace.seconds_waited += time.delta_secs();
    if boards.is_empty() && on_gpu > 0 {
        return;
    }
    boards.sort_by_key(|(_, runner, _)| runner.behind_since);
    pace.frame = pace.frame.wrapping_add(1);
    let seconds = std::mem::take(&mut pace.seconds_waited);
    let allowance = vec2(pace.throttle.allowance(&budget, seconds), budget.cpu_time().as_secs_f32());
    let mut purse = Purse { left: allowance, likely_spent: 0.0, may_overdraw: true };

    let mut was_short = false;
    for (boards_left, (mut life, mut runner, looks)) in (1..=boards.len()).rev().zip(boards) {
        let life = life.bypass_change_detection();
        let mut link = runner.link.take().unwrap_or_else(|| GpuLink { device_losses: losses.count(), ..default() });
        let mut order = Draft { requests: default(), stirring: default(), share: purse.left / boards_left as f32 };
        let is_leaving = life.processor == LifeProcessor::Cpu;
        link.seconds_since_copy += seconds;
        // A board that is to leave the GPU gets nothing more but the copy that it leaves with.
        if let Some(board) =
            link.board.as_ref().filter(|board| is_leaving || link.seconds_since_copy >= copy_period(board))
            && let Some(copy) = life.cells.journal.ask_for_copy(board)
        {
            link.seconds_since_copy = 0.0;
            order.add(copy, &mut link, &mut purse, looks.0);
        }
        let copies = order.requests.len();
        if is_leaving {
            runner.was_busy = true;
        } else {
            purse.may_overdraw = !was_short;
            was_short |= runner
                .serve(life, (pace.frame, state), |_, life| order.fill(life, &mut link, &mut purse, looks.0, state));
        }

        let canvas = link.board.as_ref().and_then(|board| canvas(board, looks));
        let is_awaited = order.requests.len() > copies || link.canvas != canvas;
        if let Some(canvas) = canvas.filter(|_| is_awaited || copies > 0) {
            link.unanswered.push_back(Sent { stirring: order.stirring, is_awaited });
            link.canvas = Some(canvas);
            outbox.0.push(Order { reply_to: link.inbox.address(), requests: order.requests, canvas });
        }
        runner.link = Some(link);
    }
    pace.throttle.spend(purse.likely_spent, was_short);
}

fn copy_period(board: &Board) -> f32 {
    ((16 * board.columns() * board.size.y) as f32 / BYTES_COPIED_A_SECOND).max(1.0)
}

/// An order that is being filled.
struct Draft {
    requests: VecDeque<Request>,
    stirring: Stirring,
    /// What is left of this board's even share of the purse.
    share: Cost,
}

impl Draft {
    /// Takes what it can afford from the front of the queue. Returns whether that is anything.
    fn fill(
        &mut self,
        life: &mut Life,
        link: &mut GpuLink,
        purse: &mut Purse,
        view: &LifeView,
        state: LifeState,
    ) -> bool {
        let before = self.requests.len();
        while let Some(request) = life.cells.next_request(state) {
            let (least, affordable) = link.forecast(self.stirring, view).map_or((1, 1), |forecast| {
                // Boards whose shares buy nothing take turns instead.
                let least = forecast.least_parts(request);
                let first_bite = if self.requests.is_empty() { forecast.cost(request, least) } else { Cost::ZERO };
                (least, forecast.parts_within(request, self.share.max(first_bite).min(purse.left)))
            });
            if affordable == 0 && request.parts() > 0 && !purse.may_overdraw {
                break;
            }
            purse.may_overdraw = false;
            let Some((request, is_whole)) = life.cells.take_next(affordable.max(least)) else { break };
            life.cells.journal.record(&request);
            self.add(request, link, purse, view);
            if !is_whole {
                break;
            }
        }
        self.requests.len() > before
    }

    fn add(&mut self, request: Request, link: &mut GpuLink, purse: &mut Purse, view: &LifeView) {
        if let Request::Become { board, .. } = &request {
            link.board = Some(board.clone());
        }
        if let Some(forecast) = link.forecast(self.stirring, view) {
            let cost = forecast.cost(&request, request.parts());
            self.share -= cost;
            purse.left -= cost;
            purse.likely_spent += forecast.likely_cost(&request, request.parts()).x;
            self.stirring = self.stirring.and(forecast.stirring_of(&request));
        }
        link.unread_saves.extend(request.save_to().cloned());
        self.requests.push_back(request);
    }
}

impl GpuLink {
    /// Whether all that the game asked for has been answered.
    pub fn is_idle(&self) -> bool {
        self.unanswered.iter().all(|sent| !sent.is_awaited) && self.unread_saves.is_empty()
    }

    /// Returns how many saves that starts.
    pub fn receive(&mut self, board: Entity, status: &mut LifeStatus, messages: &mut Messages) -> u32 {
        let mut saves = 0;
        for reply in self.inbox.take() {
            match reply {
                Reply::Done { generation, population, awake_tiles } => {
                    status.generation = generation;
                    status.population = population.into();
                    self.awake_tiles = awake_tiles;
                    self.unanswered.pop_front();
                }
                Reply::Cells(answer) => saves += messages.pass_on(board, answer),
            }
        }
        self.unread_saves.retain(|save_to| !save_to.is_taken());
        saves
    }

    fn forecast(&self, drafted: Stirring, view: &LifeView) -> Option<Forecast<'_>> {
        let board = self.board.as_ref()?;
        let stirring = self.unanswered.iter().fold(drafted, |all, sent| all.and(sent.stirring));
        Some(Forecast { board, window: view.window(board.size), awake_tiles: self.awake_tiles, stirring })
    }
}
