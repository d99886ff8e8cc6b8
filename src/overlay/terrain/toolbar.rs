//! The tools' buttons and settings, with undo and redo.

use bevy::prelude::*;
use bevy_egui::egui::{self, Key, Modifiers, Ui};

use super::{TerrainTools, edit, tools::Toolbox};

const COLUMNS: usize = 4;
const BUTTON_SIZE: egui::Vec2 = egui::vec2(76.0, 22.0);

pub(super) fn show(ui: &mut Ui, world: &mut World, tools: &mut TerrainTools) {
    let mut toolbox = world.resource_mut::<Toolbox>();
    egui::Grid::new("tools").spacing([4.0, 4.0]).show(ui, |ui| {
        for (index, (tool, label)) in toolbox.labels().enumerate() {
            let is_chosen = tools.tool == Some(tool);
            if ui.add_sized(BUTTON_SIZE, egui::Button::new(label).selected(is_chosen)).clicked() {
                tools.tool = (!is_chosen).then_some(tool);
            }
            if index % COLUMNS == COLUMNS - 1 {
                ui.end_row();
            }
        }
    });
    let radius = egui::Slider::new(&mut tools.radius, 0.5..=1000.0).clamping(egui::SliderClamping::Never);
    ui.add(radius.logarithmic(true).text("Size")).on_hover_text("The radius, in world units");
    ui.add(egui::Slider::new(&mut tools.strength, 0.0..=1.0).max_decimals(2).text("Strength"));
    ui.add(egui::Slider::new(&mut tools.falloff, 0.0..=1.0).max_decimals(2).text("Falloff"));

    // The same height for most tools, so that what is below stays under the mouse.
    ui.vertical(|ui| {
        ui.set_min_height(40.0);
        match tools.tool.map(|tool| toolbox.get(tool)) {
            Some(tool) => {
                ui.weak(tool.hint());
                tool.settings(ui, &mut tools.message);
            }
            None => drop(ui.weak("Choose a tool, and drag on the ground.")),
        }
    });
}

pub(super) fn undo_and_redo(ui: &mut Ui, world: &mut World, tools: &mut TerrainTools) {
    let is_typing = ui.ctx().egui_wants_keyboard_input();
    let pressed = |ui: &mut Ui, modifiers, key| !is_typing && ui.input_mut(|input| input.consume_key(modifiers, key));
    let redo_key =
        pressed(ui, Modifiers::COMMAND | Modifiers::SHIFT, Key::Z) || pressed(ui, Modifiers::COMMAND, Key::Y);
    let undo_key = pressed(ui, Modifiers::COMMAND, Key::Z);

    if ui.add_enabled(tools.history.can_undo(), egui::Button::new("Undo")).on_hover_text("Ctrl+Z").clicked() || undo_key
    {
        edit(world, tools, |editor, history| history.undo(editor));
    }
    if ui.add_enabled(tools.history.can_redo(), egui::Button::new("Redo")).on_hover_text("Ctrl+Y").clicked() || redo_key
    {
        edit(world, tools, |editor, history| history.redo(editor));
    }
}
