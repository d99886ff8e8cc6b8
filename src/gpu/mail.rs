//! Carries orders to the render world, and its replies back.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use bevy::prelude::*;

/// This frame's orders, which extraction takes away.
#[derive(Resource)]
pub(crate) struct Outbox<Order: Send + Sync + 'static>(pub Vec<Order>);

impl<Order: Send + Sync> Default for Outbox<Order> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// The replies for one sender of orders. Dropping it tells the render world that the sender is gone.
pub(crate) struct Inbox<Reply>(Arc<Mutex<Vec<Reply>>>);

/// Leads to an [`Inbox`], from any thread.
pub(crate) struct ReplyTo<Reply>(Weak<Mutex<Vec<Reply>>>);

impl<Reply> Inbox<Reply> {
    pub fn address(&self) -> ReplyTo<Reply> {
        ReplyTo(Arc::downgrade(&self.0))
    }

    pub fn take(&self) -> Vec<Reply> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<Reply> ReplyTo<Reply> {
    pub fn send(&self, reply: Reply) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.lock().unwrap_or_else(PoisonError::into_inner).push(reply);
        }
    }

    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

// Deriving these would ask the same of `Reply`.

impl<Reply> Default for Inbox<Reply> {
    fn default() -> Self {
        Self(default())
    }
}

impl<Reply> Clone for ReplyTo<Reply> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Reply> PartialEq for ReplyTo<Reply> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}
