//! What the GPU has been sent since its cells were last copied. With it they can be made again, exactly.

use std::sync::{Arc, OnceLock};

use super::{Pattern, board::Board, request::Request};

#[derive(Debug, Default)]
pub(super) struct Journal {
    requests: Vec<Request>,
    /// Whether they are more than the rebuilding of a copy.
    has_news: bool,
    /// A copy that is on its way: its board, and how many of the requests it holds.
    awaited: Option<(Arc<OnceLock<Pattern>>, Board, usize)>,
}

impl Journal {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn has_steps(&self) -> bool {
        self.requests.iter().any(|request| matches!(request, Request::Step(_)))
    }

    pub fn requests(&self) -> impl DoubleEndedIterator<Item = Request> {
        self.requests.iter().cloned()
    }

    pub fn record(&mut self, request: &Request) {
        if request.changes_board() {
            self.requests.push(request.clone());
            self.has_news = true;
        }
    }

    /// Nothing if there is no news, or if a copy is on its way. `board` is as the GPU has it now.
    pub fn ask_for_copy(&mut self, board: &Board) -> Option<Request> {
        if !self.has_news || self.awaited.is_some() {
            return None;
        }
        let copy = Arc::new(OnceLock::new());
        self.awaited = Some((copy.clone(), board.clone(), self.requests.len()));
        self.has_news = false;
        Some(Request::Copy(copy))
    }

    /// Lets a copy that has arrived stand for the requests before it.
    pub fn take_in_copy(&mut self) {
        if let Some((copy, board, held)) = self.awaited.take_if(|(copy, ..)| copy.get().is_some()) {
            self.requests.splice(..held, copy.get().into_iter().flat_map(|cells| Request::rebuilding(&board, cells)));
        }
    }
}
