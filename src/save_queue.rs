//! Writes files in the background, in order, and finishes them even as the game exits.

use std::{
    io,
    marker::PhantomData,
    path::PathBuf,
    sync::mpsc::{Sender, channel},
    thread::{Builder, JoinHandle},
};

use bevy::prelude::*;

use crate::{files, gpu::mail::Inbox};

type Job = Box<dyn FnOnce() + Send>;

/// One for each plugin, which `Owner` names. It has a thread of its own, since Bevy's tasks are dropped at exit.
#[derive(Resource)]
pub(crate) struct SaveQueue<Owner: Send + Sync + 'static> {
    worker: Option<(Sender<Job>, JoinHandle<()>)>,
    finished: Inbox<FinishedSave>,
    owner: PhantomData<Owner>,
}

pub(crate) struct FinishedSave {
    pub entity: Entity,
    pub path: PathBuf,
    /// A failure has been logged.
    pub result: io::Result<()>,
}

impl<Owner: Send + Sync> Default for SaveQueue<Owner> {
    fn default() -> Self {
        Self { worker: None, finished: default(), owner: PhantomData }
    }
}

impl<Owner: Send + Sync> SaveQueue<Owner> {
    /// `contents` is called in the background too.
    pub fn push(
        &mut self,
        entity: Entity,
        path: PathBuf,
        contents: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
    ) {
        let reply_to = self.finished.address();
        let job: Job = Box::new(move || {
            let result = contents().and_then(|bytes| files::save(&path, &bytes));
            if let Err(error) = &result {
                error!("{} was not saved: {error}", path.display());
            }
            reply_to.send(FinishedSave { entity, path, result });
        });
        if self.worker.is_none() {
            let (sender, jobs) = channel::<Job>();
            let thread = Builder::new().name("relief saves".into()).spawn(|| jobs.into_iter().for_each(|job| job()));
            self.worker = thread.ok().map(|thread| (sender, thread));
        }
        // Where there are no threads, it is done here.
        match &self.worker {
            Some((sender, _)) => sender.send(job).unwrap_or_else(|unsent| unsent.0()),
            None => job(),
        }
    }

    pub fn take_finished(&self) -> Vec<FinishedSave> {
        self.finished.take()
    }

    /// Blocks until every file is written.
    pub fn flush(&mut self) {
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}

impl<Owner: Send + Sync> Drop for SaveQueue<Owner> {
    fn drop(&mut self) {
        self.flush();
    }
}
