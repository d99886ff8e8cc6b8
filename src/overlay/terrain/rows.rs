//! Labelled rows of settings, for a grid of two columns.

use bevy_egui::egui::{self, Ui};

use crate::terrain::Band;

/// `widgets` returns whether it changed anything.
pub(super) fn row(ui: &mut Ui, name: &str, widgets: impl FnOnce(&mut Ui) -> bool) -> bool {
    ui.label(name);
    let is_changed = ui.horizontal(widgets).inner;
    ui.end_row();
    is_changed
}

pub(super) fn number(ui: &mut Ui, value: &mut f32, speed: f32) -> bool {
    ui.add(egui::DragValue::new(value).speed(speed).max_decimals(3)).changed()
}

/// `usual` gives the ends that an open band gets.
pub(super) fn band(ui: &mut Ui, name: &str, band: &mut Band, usual: Band, speed: f32) -> bool {
    let before = *band;
    row(ui, name, |ui| {
        let choices = [
            ("Any", Band::ALL),
            ("Only painted", Band::NONE),
            ("Above", Band::above(usual.start, usual.fade)),
            ("Below", Band::below(usual.start, usual.fade)),
            ("Between", usual),
        ];
        let is_open =
            |band: &Band| [band.start <= Band::ALL.start, band.start >= Band::NONE.start, band.end >= Band::ALL.end];
        let current = choices.iter().find(|(_, choice)| is_open(choice) == is_open(band)).map_or("", |(name, _)| name);
        egui::ComboBox::from_id_salt(name).width(60.0).selected_text(current).show_ui(ui, |ui| {
            for (name, choice) in choices {
                if ui.selectable_label(name == current, name).clicked() && name != current {
                    *band = choice;
                }
            }
        });
        let mut has_ends = false;
        for end in [&mut band.start, &mut band.end].into_iter().filter(|end| end.abs() < Band::ALL.end) {
            number(ui, end, speed);
            has_ends = true;
        }
        if has_ends {
            ui.add(egui::DragValue::new(&mut band.fade).speed(speed).max_decimals(3).prefix("fade "));
        }
        *band != before
    })
}
