//! The Life tab.

use std::collections::VecDeque;

use bevy::{platform::collections::HashMap, prelude::*};
use bevy_egui::egui::{self, Ui};

use super::{entities::label, timings::plot};
use crate::life::{Life, LifeProcessor, LifeStatus, Pattern};

const POINTS: usize = 600;
const WELL_KNOWN: [(&str, &str); 5] = [
    ("Glider", "bo$2bo$3o!"),
    ("R-pentomino", "b2o$2o$bo!"),
    ("Acorn", "bo$3bo$2o2b3o!"),
    ("Diehard", "6bo$2o$bo3b3o!"),
    (
        "Gosper gun",
        "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o!",
    ),
];

#[derive(Default)]
pub(super) struct LifeTab(HashMap<Entity, BoardView>);

#[derive(Default)]
struct BoardView {
    /// Generations and their populations.
    history: VecDeque<[f64; 2]>,
    /// A rule that is being typed, while the board does not take it.
    draft: Option<String>,
    error: Option<String>,
    soups: u32,
}

impl LifeTab {
    pub fn record(&mut self, world: &mut World) {
        self.0.retain(|&entity, _| world.get::<Life>(entity).is_some());
        for (entity, status) in world.query_filtered::<(Entity, &LifeStatus), With<Life>>().iter(world) {
            let history = &mut self.0.entry(entity).or_default().history;
            let generation = status.generation as f64;
            history.retain(|&[earlier, _]| earlier < generation);
            history.push_back([generation, status.population as f64]);
            history.drain(..history.len().saturating_sub(POINTS));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, world: &mut World) {
        let boards: Vec<_> = world.query_filtered::<Entity, With<Life>>().iter(world).collect();
        if boards.is_empty() {
            ui.weak("There is no Life board.");
        }
        for entity in boards {
            ui.strong(label(world, entity));
            ui.push_id(entity, |ui| self.0.entry(entity).or_default().show(ui, world, entity));
            ui.separator();
        }
    }
}

impl BoardView {
    fn show(&mut self, ui: &mut Ui, world: &mut World, entity: Entity) -> Option<()> {
        let status = world.get::<LifeStatus>(entity)?;
        ui.label(format!("Generation {}, population {}", status.generation, status.population));
        let picked = egui::ComboBox::from_id_salt("patterns")
            .selected_text("Load a pattern")
            .show_ui(ui, |ui| pick_pattern(ui, world));
        let mut life = world.get_mut::<Life>(entity)?;
        if let Some(pattern) = picked.inner.flatten() {
            (self.draft, self.error) = (None, life.load(&pattern).err().map(|error| error.to_string()));
        }
        ui.horizontal(|ui| {
            life.paused ^= ui.button(if life.paused { "Play" } else { "Pause" }).clicked();
            if ui.button("Step").clicked() {
                life.paused = true;
                life.step(1);
            }
            if ui.button("New soup").clicked() {
                self.soups += 1;
                life.randomize(0.25, self.soups);
            }
            if ui.button("Clear").clicked() {
                life.clear();
            }
        });
        let mut on_cpu = life.processor == LifeProcessor::Cpu;
        if ui.checkbox(&mut on_cpu, "Run on the CPU").changed() {
            life.processor = if on_cpu { LifeProcessor::Cpu } else { LifeProcessor::Gpu };
        }
        let speed = egui::Slider::new(&mut life.speed, 0.5..=f32::INFINITY).logarithmic(true).largest_finite(1e5);
        ui.add(speed.clamping(egui::SliderClamping::Edits).text("Generations a second"));

        let mut text = self.draft.clone().unwrap_or_else(|| life.rule.clone());
        let field = ui.horizontal(|ui| {
            let name = ui.label("Rule");
            ui.text_edit_singleline(&mut text).labelled_by(name.id)
        });
        // Each rule that is typed on the way would wreck the board, so it is only checked until Enter.
        if field.inner.changed() {
            self.error = life.check_rule(&text).err().map(|error| error.to_string());
            self.draft = Some(text);
        }
        if let Some(rule) = self.draft.take_if(|_| field.inner.lost_focus() && self.error.is_none()) {
            self.error = life.set_rule(&rule).err().map(|error| error.to_string());
        }
        match (&self.error, &self.draft) {
            (Some(error), _) => {
                drop(ui.add(egui::Label::new(egui::RichText::new(error).color(ui.visuals().error_fg_color)).wrap()))
            }
            (None, Some(_)) => drop(ui.weak("Press Enter to run it.")),
            (None, None) => {}
        }
        plot(ui, "Population", self.history.iter().copied(), true);
        Some(())
    }
}

fn pick_pattern(ui: &mut Ui, world: &World) -> Option<Pattern> {
    let mut picked = None;
    for (name, rle) in WELL_KNOWN {
        if ui.button(name).clicked() {
            picked = rle.parse().ok();
        }
    }
    let server = world.get_resource::<AssetServer>()?;
    for (id, pattern) in world.get_resource::<Assets<Pattern>>().iter().flat_map(|patterns| patterns.iter()) {
        if ui.button(server.get_path(id).map_or_else(|| id.to_string(), |path| path.to_string())).clicked() {
            picked = Some(pattern.clone());
        }
    }
    picked
}
