//! The Timings tab.

use std::collections::{BTreeMap, VecDeque};

use bevy::{
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    prelude::*,
};
use bevy_egui::egui::{self, Ui};
use egui_plot::{Line, Plot, PlotPoints};

const POINTS: usize = 240;
/// This crate's passes, as `render/<name>/elapsed_gpu` has them.
const PASSES: [(&str, &str); 4] = [
    ("terrain_subdivide", "Terrain subdivision"),
    ("life", "Life"),
    ("mesh_explode", "Exploding"),
    ("mesh_debug", "Lines and wireframes"),
];

/// The latest times in milliseconds, by name.
#[derive(Default)]
pub(super) struct Timings(BTreeMap<(usize, &'static str), VecDeque<f64>>);

impl Timings {
    pub fn record(&mut self, world: &World) {
        let frame = world.get_resource::<Time<Real>>().map(|time| ("Frame", time.delta_secs_f64() * 1e3));
        let passes = PASSES.map(|(pass, name)| {
            let path = DiagnosticPath::from_components(["render", pass, "elapsed_gpu"]);
            let latest = world.get_resource::<DiagnosticsStore>()?.get_measurement(&path)?;
            // A pass that has stopped running keeps its last measurement.
            Some((name, if latest.time.elapsed().as_secs_f32() < 1.0 { latest.value } else { 0.0 }))
        });
        for (rank, latest) in [frame].into_iter().chain(passes).enumerate() {
            let Some((name, milliseconds)) = latest else { continue };
            let history = self.0.entry((rank, name)).or_default();
            history.push_back(milliseconds);
            history.drain(..history.len().saturating_sub(POINTS));
        }
    }

    pub fn show(&self, ui: &mut Ui) {
        for ((_, name), history) in &self.0 {
            let recent = history.iter().rev().take(30);
            ui.label(format!("{name}: {:.2} ms", recent.clone().sum::<f64>() / recent.len() as f64));
            plot(ui, name, (0..).zip(history).map(|(frame, &time)| [frame.into(), time]), false);
        }
        if self.0.len() < 2 {
            ui.weak("A GPU pass shows once it has run. That needs Bevy's RenderDiagnosticsPlugin, and a GPU with timestamps.");
        }
    }
}

pub(super) fn plot(ui: &mut Ui, name: &str, points: impl Iterator<Item = [f64; 2]>, x_axis: bool) {
    let plot =
        Plot::new(name).width(345.0).height(100.0).include_y(0.0).show_axes([x_axis, true]).y_axis_min_width(28.0);
    let line = Line::new(name, points.collect::<PlotPoints>()).color(egui::Color32::from_rgb(255, 190, 90));
    plot.allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .show(ui, |plot| plot.line(line));
}
