//! Keeps a level's edits and the terrain's own apart, and whole while the grid changes under them.

use bevy::prelude::*;

use super::Ground;
use crate::terrain::field::{EditFrame, EditLayers, Sheet};

impl Ground {
    /// The terrain's own edits, in the frame that they were last made or loaded in.
    pub fn edits(&self) -> Option<Sheet> {
        let current =
            || self.field.as_ref().map(|field| Sheet { frame: field.frame, store: field.edits.own().clone() });
        self.original_edits.clone().or_else(current)
    }

    /// Whether the edits are kept but not shown, since they would be too many on this grid.
    pub fn lacks_edits(&self) -> bool {
        self.lacks_edits
    }

    /// Call it once the field's edits have changed, with what they were converted from if anything.
    pub fn set_original_edits(&mut self, original: Option<Sheet>) {
        self.original_edits = original;
        self.lacks_edits = false;
    }

    /// The level's edits and the terrain's own, as one. Nothing if some are kept but not shown.
    pub fn merged_edits(&self) -> Option<Sheet> {
        let field = self.field.as_ref().filter(|_| !self.lacks_edits);
        match (&self.level_edits, self.edits()) {
            (None, own) => own,
            (Some(level), Some(own)) if own.store.is_empty() => Some(level.clone()),
            _ => field.map(|field| Sheet { frame: field.frame, store: field.edits.merged().clone() }),
        }
    }

    /// Puts edits under the terrain's own, in place of any before. Those go even if they have been taken over.
    pub fn set_level_edits(&mut self, sheet: Option<Sheet>) {
        if std::mem::take(&mut self.owns_level_edits) {
            self.original_edits = self.edits().map(|own| Sheet { store: default(), ..own });
        }
        self.level_edits = sheet.filter(|sheet| !sheet.store.is_empty());
        self.original_edits = self.edits();
        let Some(frame) = self.field.as_ref().map(|field| field.frame) else { return };
        let edits = self.edits_for(&frame);
        self.change(|field| {
            let old = std::mem::replace(&mut field.edits, edits);
            old.merged().differences(field.edits.merged())
        });
    }

    /// Makes the level's edits part of the terrain's own, which changes no sample.
    pub fn take_over_level_edits(&mut self) {
        let Some((merged, field)) = self.merged_edits().zip(self.field.as_mut()) else { return };
        if self.level_edits.take().is_some() {
            field.edits = EditLayers::new(default(), field.edits.merged().clone());
            self.original_edits = Some(merged);
            self.owns_level_edits = true;
        }
    }

    pub fn owns_level_edits(&self) -> bool {
        self.owns_level_edits
    }

    /// Both layers of edits on the samples of `frame`. It notes whether they fit.
    pub(super) fn edits_for(&mut self, frame: &EditFrame) -> EditLayers {
        let [level, own] = [&self.level_edits, &self.original_edits]
            .map(|sheet| sheet.as_ref().map_or(Some(default()), |sheet| sheet.converted(frame)));
        self.lacks_edits = level.is_none() || own.is_none();
        EditLayers::new(level.unwrap_or_default(), own.unwrap_or_default())
    }
}
