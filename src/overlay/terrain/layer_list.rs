//! The layers' thumbnails, and the buttons that add, move and remove them.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{TerrainTool, TerrainTools, edit};
use crate::{
    overlay::thumbnails::Thumbnails,
    terrain::{Band, GroundTexture, TerrainLayer, TerrainLayers},
};

const SIDE: f32 = 36.0;

pub(super) fn show(
    ui: &mut Ui,
    world: &mut World,
    terrain: Entity,
    tools: &mut TerrainTools,
    thumbnails: &mut Thumbnails,
) {
    let Some(layers) = world.get::<TerrainLayers>(terrain).map(TerrainLayers::used) else { return };
    let count = layers.len();
    tools.layer = tools.layer.min(count.saturating_sub(1));
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = egui::vec2(4.0, 4.0);
        for (index, layer) in layers.iter().enumerate() {
            if swatch(ui, world, thumbnails, layer, index, index == tools.layer).clicked() {
                tools.layer = index;
                tools.tool = Some(TerrainTool::Paint);
            }
        }
    });

    let chosen = tools.layer;
    let mut order: Vec<_> = (0..count).collect();
    let mut next_chosen = None;
    ui.horizontal(|ui| {
        let mut button = |label: &str, is_enabled: bool, hint: &str| {
            ui.add_enabled(is_enabled, egui::Button::new(label)).on_hover_text(hint).clicked()
        };
        if button("Add", count < TerrainLayers::CAPACITY, "A layer that lies only where it is painted") {
            let layer = TerrainLayer::default().with_texture(GroundTexture::Earth).with_heights(Band::NONE);
            world
                .get_mut::<TerrainLayers>(terrain)
                .into_iter()
                .for_each(|mut layers| layers.layers.push(layer.clone()));
            tools.layer = count;
        }
        if button("Remove", count > 1, "Its paint goes with it") {
            order.remove(chosen);
            next_chosen = Some(chosen);
        }
        if button("Move earlier", chosen > 0, "Later layers cover earlier ones") {
            order.swap(chosen, chosen - 1);
            next_chosen = Some(chosen - 1);
        }
        if button("Move later", chosen + 1 < count, "Later layers cover earlier ones") {
            order.swap(chosen, chosen + 1);
            next_chosen = Some(chosen + 1);
        }
    });
    if let Some(next_chosen) = next_chosen {
        tools.layer = next_chosen;
        edit(world, tools, |editor, history| {
            history.end_stroke();
            history.record(terrain, editor.reorder_layers(terrain, &order)?);
            history.end_stroke();
            Ok(())
        });
    }
}

fn swatch(
    ui: &mut Ui,
    world: &World,
    thumbnails: &mut Thumbnails,
    layer: &TerrainLayer,
    index: usize,
    is_chosen: bool,
) -> egui::Response {
    let name = format!("Layer {index} {}", layer.name);
    let (rect, response) = ui.allocate_exact_size(egui::Vec2::splat(SIDE), egui::Sense::click());
    response.widget_info(|| egui::WidgetInfo::selected(egui::WidgetType::Button, true, is_chosen, name.trim()));

    let [red, green, blue] = layer.color.to_srgba().to_u8_array_no_alpha();
    let color = egui::Color32::from_rgb(red, green, blue);
    let thumbnail = match (&layer.color_map, layer.texture) {
        (Some(map), _) => thumbnails.of_image(ui, world, map.id()),
        (None, texture) => texture.and_then(|texture| thumbnails.of_ground(ui, texture)),
    };
    match thumbnail {
        Some(texture) => egui::Image::new(texture).tint(color).corner_radius(3.0).paint_at(ui, rect),
        None => drop(ui.painter().rect_filled(rect, 3.0, color)),
    }
    if is_chosen || response.hovered() {
        let outline = if is_chosen { ui.visuals().selection.stroke.color } else { egui::Color32::GRAY };
        ui.painter().rect_stroke(rect, 3.0, (2.0, outline), egui::StrokeKind::Middle);
    }
    response.on_hover_text(name.trim())
}
