//! The browser's own file dialog. Saving needs none, since it is a download.

use std::path::Path;

use bevy::tasks::{IoTaskPool, Task, futures::check_ready};
use bevy_egui::egui::Ui;

use super::{Chosen, name_of};

/// Remembers what the dialog was opened for.
pub(in crate::overlay) struct Chooser<Purpose>(Option<(Purpose, Task<Option<Chosen>>)>);

impl<Purpose> Default for Chooser<Purpose> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Purpose> Chooser<Purpose> {
    /// Asks for a file that exists.
    pub fn open(&mut self, purpose: Purpose, title: &str, _folder: Option<&Path>) {
        let dialog = rfd::AsyncFileDialog::new().set_title(title);
        let choose = async move {
            let file = dialog.pick_file().await?;
            Some(Chosen { path: file.file_name().into(), contents: Some(file.read().await) })
        };
        self.0 = Some((purpose, IoTaskPool::get().spawn(choose)));
    }

    /// Chooses the suggestion.
    pub fn save(&mut self, purpose: Purpose, _title: &str, suggestion: &Path) {
        let chosen = Chosen { path: name_of(suggestion).into(), contents: None };
        self.0 = Some((purpose, IoTaskPool::get().spawn(async { Some(chosen) })));
    }

    /// Gives the file in the frame that it is chosen.
    pub fn show(&mut self, _: &Ui) -> Option<(Purpose, Chosen)> {
        let chosen = check_ready(&mut self.0.as_mut()?.1)?;
        Some((self.0.take()?.0, chosen?))
    }
}
