//! A file dialog within the overlay.

use std::path::{Path, PathBuf};

use bevy_egui::egui::Ui;
use egui_file::FileDialog;

use super::{Chosen, name_of};

/// A file dialog, which remembers what it was opened for and where it was last.
pub(in crate::overlay) struct Chooser<Purpose> {
    open: Option<(Purpose, FileDialog)>,
    folder: Option<PathBuf>,
}

impl<Purpose> Default for Chooser<Purpose> {
    fn default() -> Self {
        Self { open: None, folder: None }
    }
}

impl<Purpose> Chooser<Purpose> {
    /// Asks for a file that exists. The first time, it begins in `folder`.
    pub fn open(&mut self, purpose: Purpose, title: &str, folder: Option<&Path>) {
        self.begin(purpose, FileDialog::open_file().title(title), folder);
    }

    /// Asks for a file to write.
    pub fn save(&mut self, purpose: Purpose, title: &str, suggestion: &Path) {
        self.begin(
            purpose,
            FileDialog::save_file().title(title).default_filename(name_of(suggestion)),
            suggestion.parent(),
        );
    }

    fn begin(&mut self, purpose: Purpose, dialog: FileDialog, folder: Option<&Path>) {
        let folder =
            self.folder.as_deref().or(folder).and_then(|folder| folder.ancestors().find(|folder| folder.is_dir()));
        let dialog = dialog.show_rename(false).default_pos([40.0, 40.0]).default_size([480.0, 360.0]);
        let mut dialog = match folder {
            Some(folder) => dialog.initial_path(folder),
            None => dialog,
        };
        dialog.open();
        self.open = Some((purpose, dialog));
    }

    /// Gives the file in the frame that it is chosen.
    pub fn show(&mut self, ui: &Ui) -> Option<(Purpose, Chosen)> {
        let (_, dialog) = self.open.as_mut()?;
        if dialog.show(ui.ctx()).visible() {
            return None;
        }
        let (purpose, dialog) = self.open.take()?;
        self.folder = Some(dialog.directory().into());
        Some((purpose, dialog.path().filter(|_| dialog.selected())?.to_owned().into()))
    }
}
