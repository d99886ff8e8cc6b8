//! What a terrain costs, and how finely it is cut.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use crate::{
    mesh_debug::MeshWireframe,
    overlay::plugins::set_state,
    terrain::{HeightSource, Terrain, TerrainDebugView, TerrainDetail, TerrainState, TerrainStatus},
};

pub(super) fn show(ui: &mut Ui, world: &mut World, terrain: Entity) {
    let mut frozen =
        world.get_resource::<State<TerrainState>>().is_some_and(|state| *state.get() == TerrainState::Paused);
    if ui.checkbox(&mut frozen, "Freeze detail").on_hover_text("Fly away to see how the terrain was cut").changed() {
        set_state(world, if frozen { TerrainState::Paused } else { TerrainState::Running });
    }
    one_terrain(ui, world.entity_mut(terrain));
}

/// Returns whether anything has changed.
fn detail_controls(ui: &mut Ui, detail: &mut TerrainDetail) -> bool {
    let slider = |ui: &mut Ui, value: &mut f32, range, name: &str| {
        ui.add(egui::Slider::new(value, range).logarithmic(true).clamping(egui::SliderClamping::Edits).text(name));
    };
    let before = detail.clone();
    let mut by_error = detail.error_pixels.is_some();
    if ui
        .checkbox(&mut by_error, "Detail by error")
        .on_hover_text("Small triangles on crests, large ones on plains")
        .changed()
    {
        detail.error_pixels = TerrainDetail::default().error_pixels.filter(|_| by_error);
    }
    if let Some(error_pixels) = &mut detail.error_pixels {
        slider(ui, error_pixels, 0.5..=16.0, "Error in pixels");
    }
    slider(ui, &mut detail.triangle_pixels, 2.0..=64.0, "Triangle size in pixels");
    *detail != before
}

fn one_terrain(ui: &mut Ui, mut entity: EntityWorldMut) -> Option<()> {
    let (status, mut detail) = (entity.get::<TerrainStatus>()?, entity.get::<TerrainDetail>()?.clone());
    egui::Grid::new("figures").show(ui, |ui| {
        for (name, figure) in
            [("Patches", status.patches), ("Triangles", status.triangles), ("Tiles baking", status.tiles_baking)]
        {
            ui.label(name);
            ui.label(figure.to_string());
            ui.end_row();
        }
    });
    let used = status.memory_bytes as f32 / (1 << 20) as f32;
    let memory = format!("{used:.1} of {} MiB", detail.budget_mib);
    ui.add(egui::ProgressBar::new(used / detail.budget_mib.max(1) as f32).desired_width(320.0).text(memory));
    if status.texture_bytes > 0 {
        ui.weak(format!("Textures take {:.1} MiB more.", status.texture_bytes as f32 / (1 << 20) as f32));
    }
    if status.map_bytes > 0 {
        let mebibytes = status.map_bytes as f32 / (1 << 20) as f32;
        ui.weak(format!("The map's tiles take {mebibytes:.1} MiB, and {} are on their way.", status.map_tiles_missing));
    }
    if status.coarsening > 1.0 {
        ui.weak(format!("Detail is {:.1} times coarser than asked, to fit.", status.coarsening));
    }
    if detail_controls(ui, &mut detail) {
        entity.insert(detail);
    }

    let mut wireframe = entity.contains::<MeshWireframe>();
    if ui.checkbox(&mut wireframe, "Wireframe").changed() {
        if wireframe {
            entity.insert(MeshWireframe::default())
        } else {
            entity.remove::<MeshWireframe>()
        };
    }
    let mut view = entity.get_mut::<TerrainDebugView>()?;
    ui.horizontal(|ui| {
        for (choice, name) in [
            (TerrainDebugView::Off, "Lit"),
            (TerrainDebugView::Levels, "Level colours"),
            (TerrainDebugView::Normals, "Normals"),
        ] {
            if ui.selectable_label(*view == choice, name).clicked() {
                *view = choice;
            }
        }
    });
    let mut terrain = entity.get_mut::<Terrain>()?;
    if let HeightSource::Landscape { seed } = terrain.source
        && ui.button("New seed").on_hover_text(format!("This is seed {seed}")).clicked()
    {
        terrain.source = HeightSource::Landscape { seed: seed.wrapping_add(1) };
    }
    Some(())
}
