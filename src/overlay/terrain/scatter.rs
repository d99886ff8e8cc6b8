//! The kinds that grow on a terrain, their rules, and what they cost.

use std::{ops::RangeInclusive, path::Path};

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{
    TerrainTools,
    chooser::{AssetFolder, Chooser, name_of},
    rows::{band, number, row},
};
use crate::{
    scatter::{Grass, Plant, Scatter, ScatterCollider, ScatterKind, ScatterModel, ScatterStatus, Wind},
    terrain::{Band, TerrainLayers},
};

#[derive(Default)]
pub(super) struct ScatterSettings {
    /// While a value is being dragged: the terrain, and what it had before.
    before: Option<(Entity, Option<Scatter>)>,
    chooser: Chooser<()>,
}

impl ScatterSettings {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, terrain: Entity, tools: &mut TerrainTools) {
        if !world.contains_resource::<Wind>() {
            ui.weak("It needs `ScatterPlugin`.");
            return;
        }
        let old = world.get::<Scatter>(terrain).cloned();
        let mut scatter = old.clone().unwrap_or_default();
        let status = world.get::<ScatterStatus>(terrain).filter(|_| old.is_some()).cloned().unwrap_or_default();

        let mut is_changed = list(ui, &mut scatter, &status, &mut tools.kind);
        is_changed |= self.add_and_remove(ui, world, &mut scatter, tools);
        let layers = world.get::<TerrainLayers>(terrain).map_or(Vec::new(), |layers| {
            layers.used().iter().map(|layer| layer.name.clone()).filter(|name| !name.is_empty()).collect()
        });
        is_changed |= match tools.kind {
            Some(index) => scatter.kinds.get_mut(index).is_some_and(|kind| rules(ui, kind, &layers)),
            None => scatter.grass.as_mut().is_some_and(|grass| grass_rules(ui, grass, &layers)),
        };
        if old.is_some() {
            cost(ui, &status);
        }

        if is_changed {
            self.before.get_or_insert((terrain, old));
            world.entity_mut(terrain).insert(scatter);
        }
        if let Some((terrain, before)) = self.before.take_if(|_| !ui.input(|input| input.pointer.any_down())) {
            tools.history.record_component(terrain, before, world.get::<Scatter>(terrain).cloned());
        }
    }

    /// Returns whether anything has changed.
    fn add_and_remove(&mut self, ui: &mut Ui, world: &World, scatter: &mut Scatter, tools: &mut TerrainTools) -> bool {
        let before = (scatter.kinds.len(), scatter.grass.is_some());
        let folder = world.resource::<AssetFolder>();
        let mut added = None;
        ui.horizontal(|ui| {
            if before == (0, false) && ui.button("Woods and grass").clicked() {
                *scatter = Scatter::temperate();
            }
            ui.menu_button("Add a kind", |ui| {
                for plant in [Plant::Conifer, Plant::Broadleaf, Plant::Bush, Plant::Rock] {
                    if ui.button(format!("{plant:?}")).clicked() {
                        added = Some(ScatterKind::from_plant(format!("{plant:?}"), plant, 2));
                    }
                }
                if scatter.grass.is_none() && ui.button("Grass").clicked() {
                    scatter.grass = Some(default());
                }
                // A page cannot look through the game's assets.
                if cfg!(not(target_family = "wasm")) && ui.button("A glTF file…").clicked() {
                    self.chooser.open((), "A model among the game's assets", Some(folder));
                }
            });
            if before != (0, false) && ui.button("Remove the kind").clicked() {
                match tools.kind {
                    Some(index) => _ = scatter.kinds.extract_if(index.min(before.0).., |_| true).next(),
                    None => scatter.grass = None,
                }
            }
        });
        if let Some(((), file)) = self.chooser.show(ui) {
            added = kind_from_file(world, folder, &file.path).inspect_err(|cause| tools.message = cause.clone()).ok();
        }
        if let Some(mut kind) = added {
            let stem = kind.name.clone();
            for count in 2.. {
                if scatter.kinds.iter().all(|other| other.name != kind.name) {
                    break;
                }
                kind.name = format!("{stem} {count}");
            }
            tools.kind = Some(scatter.kinds.len());
            scatter.kinds.push(kind);
        }
        (scatter.kinds.len(), scatter.grass.is_some()) != before
    }
}

fn kind_from_file(world: &World, assets: &AssetFolder, path: &Path) -> Result<ScatterKind, String> {
    let relative =
        assets.path_within(path).ok_or_else(|| format!("{} is not among the game's assets.", name_of(path)))?;
    let scene = world.resource::<AssetServer>().load(bevy::asset::AssetPath::from(relative).with_label("Scene0"));
    Ok(ScatterKind::new(path.file_stem().unwrap_or_default().to_string_lossy(), ScatterModel::scene(scene)))
}

/// Returns whether anything has changed.
fn list(ui: &mut Ui, scatter: &mut Scatter, status: &ScatterStatus, chosen: &mut Option<usize>) -> bool {
    let mut is_changed = false;
    ui.horizontal_wrapped(|ui| {
        for (index, kind) in scatter.kinds.iter().enumerate() {
            let count = status.instances.get(index).copied().unwrap_or(0);
            ui.selectable_value(chosen, Some(index), format!("{} ({count})", kind.name));
        }
        if scatter.grass.is_some() {
            ui.selectable_value(chosen, None, "Grass blades");
        }
        if !scatter.kinds.is_empty() {
            is_changed = ui.add(egui::DragValue::new(&mut scatter.seed).speed(0.05).prefix("seed ")).changed();
        }
    });
    is_changed
}

fn cost(ui: &mut Ui, status: &ScatterStatus) {
    let instances: u32 = status.instances.iter().sum();
    let growing = if status.is_settled() { "" } else { ", and growing" };
    ui.weak(format!("{instances} instances in {:.1} MiB{growing}", status.memory_bytes as f32 / (1 << 20) as f32));
    for problem in status.problems() {
        ui.colored_label(ui.visuals().warn_fg_color, problem);
    }
}

fn ends(ui: &mut Ui, range: &mut RangeInclusive<f32>, speed: f32) -> bool {
    let (mut start, mut end) = range.clone().into_inner();
    let is_changed = number(ui, &mut start, speed) | number(ui, &mut end, speed);
    *range = start..=end;
    is_changed
}

fn layer_choice(ui: &mut Ui, chosen: &mut Vec<String>, layers: &[String]) -> bool {
    let mut is_changed = false;
    let summary = if chosen.is_empty() { "Any".into() } else { chosen.join(", ") };
    egui::ComboBox::from_id_salt("grows on").truncate().selected_text(summary).show_ui(ui, |ui| {
        for layer in layers {
            let mut is_chosen = chosen.contains(layer);
            if ui.checkbox(&mut is_chosen, layer).changed() {
                chosen.retain(|name| name != layer);
                chosen.extend(is_chosen.then(|| layer.clone()));
                is_changed = true;
            }
        }
    });
    is_changed
}

fn folded(ui: &mut Ui, title: &str, rows: impl FnOnce(&mut Ui) -> Vec<bool>) -> bool {
    let fold = egui::CollapsingHeader::new(format!("Rules of {title}")).id_salt("scatter rules");
    fold.show(ui, |ui| egui::Grid::new("kind").show(ui, rows).inner.contains(&true)).body_returned.unwrap_or(false)
}

/// Returns whether anything has changed.
fn rules(ui: &mut Ui, kind: &mut ScatterKind, layers: &[String]) -> bool {
    folded(ui, &kind.name.clone(), |ui| {
        vec![
            row(ui, "Density", |ui| {
                let density = egui::Slider::new(&mut kind.density, 1e-5..=10.0).clamping(egui::SliderClamping::Never);
                ui.add(density.logarithmic(true)).on_hover_text("For each square unit").changed()
            }),
            row(ui, "Spacing", |ui| number(ui, &mut kind.spacing, 0.02)),
            row(ui, "Clumping, size", |ui| {
                number(ui, &mut kind.clumping, 0.005) | number(ui, &mut kind.clump_size, 0.5)
            }),
            band(ui, "Heights", &mut kind.heights, Band::between(0.1, 0.4, 0.1), 0.002),
            band(ui, "Slopes", &mut kind.slopes, Band::between(30.0, 90.0, 8.0), 0.2),
            band(ui, "From water", &mut kind.water_distance, Band::between(10.0, 50.0, 8.0), 0.2),
            row(ui, "Grows on", |ui| layer_choice(ui, &mut kind.layers, layers)),
            row(ui, "Scale", |ui| ends(ui, &mut kind.scale, 0.01)),
            row(ui, "Turn", |ui| ends(ui, &mut kind.turn, 1.0)),
            row(ui, "Lean", |ui| ends(ui, &mut kind.lean, 0.2)),
            row(ui, "Align, sway", |ui| number(ui, &mut kind.align, 0.005) | number(ui, &mut kind.sway, 0.01)),
            row(ui, "Range", |ui| number(ui, &mut kind.range, 5.0)),
            row(ui, "Collider", |ui| {
                let before = kind.collider;
                let trunk = before.filter(|&shape| shape != ScatterCollider::Hull);
                let trunk = trunk.unwrap_or(ScatterCollider::Trunk { radius: 0.3, height: 8.0 });
                for (name, choice) in [("None", None), ("Trunk", Some(trunk)), ("Hull", Some(ScatterCollider::Hull))] {
                    ui.selectable_value(&mut kind.collider, choice, name);
                }
                kind.collider != before
            }),
        ]
    })
}

fn grass_rules(ui: &mut Ui, grass: &mut Grass, layers: &[String]) -> bool {
    folded(ui, "the grass", |ui| {
        vec![
            row(ui, "Density", |ui| number(ui, &mut grass.density, 1.0)),
            row(ui, "Height, width", |ui| number(ui, &mut grass.height, 0.005) | number(ui, &mut grass.width, 0.0005)),
            row(ui, "Range", |ui| number(ui, &mut grass.range, 0.5)),
            row(ui, "Grows on", |ui| layer_choice(ui, &mut grass.layers, layers)),
        ]
    })
}
