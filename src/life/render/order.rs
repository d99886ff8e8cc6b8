//! What passes between the main world and the compute node.

use std::collections::VecDeque;

use crate::{
    gpu::mail::ReplyTo,
    life::{canvas::Canvas, cells::Answer, request::Request},
};

/// One frame's work for one board. It ends with painting and counting.
pub(in crate::life) struct Order {
    pub reply_to: ReplyTo<Reply>,
    pub requests: VecDeque<Request>,
    pub canvas: Canvas,
}

pub(in crate::life) enum Reply {
    Cells(Answer),
    Done { generation: u64, population: u32, awake_tiles: u32 },
}
