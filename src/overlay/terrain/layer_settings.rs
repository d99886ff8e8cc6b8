//! The look and the rules of the chosen layer.

use bevy::{
    asset::RenderAssetUsages,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    prelude::*,
};
use bevy_egui::egui::{self, Ui};

use super::{
    TerrainTools,
    chooser::{AssetFolder, Chooser, Chosen, name_of},
    rows::{band, number, row},
};
use crate::terrain::{Band, GroundTexture, TerrainLayer, TerrainLayers};

/// Leads to one of the maps, given the index of the chosen layer.
type MapOf = fn(&mut TerrainLayers, usize) -> &mut Option<Handle<Image>>;

const MAPS: [(&str, MapOf); 5] = [
    ("Colour map", |layers, index| &mut layers.layers[index].color_map),
    ("Normal map", |layers, index| &mut layers.layers[index].normal_map),
    ("Height map", |layers, index| &mut layers.layers[index].height_map),
    ("Roughness map", |layers, index| &mut layers.layers[index].roughness_map),
    ("Picture over all", |layers, _| &mut layers.color_map),
];

#[derive(Default)]
pub(super) struct LayerSettings {
    chooser: Chooser<MapOf>,
}

impl LayerSettings {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, terrain: Entity, tools: &mut TerrainTools) {
        let index = tools.layer;
        let Some(before) = world.get::<TerrainLayers>(terrain).filter(|layers| index < layers.layers.len()).cloned()
        else {
            return;
        };
        let mut layers = before.clone();
        let mut is_changed = false;
        let folder = world.resource::<AssetFolder>().clone();
        let title = format!("Settings of layer {index}: {}", layers.layers[index].name);
        egui::CollapsingHeader::new(title.trim_end_matches([':', ' '])).id_salt("layer settings").show(ui, |ui| {
            egui::Grid::new("layer").show(ui, |ui| {
                is_changed = look_and_rules(ui, &mut layers.layers[index]);
                for (name, map_of) in MAPS {
                    let map = map_of(&mut layers, index);
                    is_changed |= row(ui, name, |ui| {
                        let file = map
                            .as_ref()
                            .map(|map| map.path().map_or("In the level".into(), |path| name_of(path.path())));
                        if ui.button(file.as_deref().unwrap_or("Choose…")).clicked() {
                            self.chooser.open(map_of, name, Some(&folder));
                        }
                        map.take_if(|_| ui.button("Clear").clicked()).is_some()
                    });
                }
            });
        });
        if let Some((map_of, file)) = self.chooser.show(ui) {
            let name = name_of(&file.path);
            match load(world, &folder, file) {
                Ok(image) => {
                    *map_of(&mut layers, index) = Some(image);
                    is_changed = true;
                }
                Err(cause) => tools.message = format!("{name}: {cause}"),
            }
        }
        if is_changed {
            world.entity_mut(terrain).insert(layers);
        }
    }
}

/// An image among the game's assets is named by its path. Any other is read now, and saved in the level.
fn load(world: &mut World, assets: &AssetFolder, Chosen { path, contents }: Chosen) -> Result<Handle<Image>> {
    if let Some(relative) = assets.path_within(&path) {
        return Ok(world.resource::<AssetServer>().load(relative));
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let image = Image::from_buffer(
        &contents.map_or_else(|| std::fs::read(&path), Ok)?,
        ImageType::Extension(&extension),
        CompressedImageFormats::BC,
        true,
        ImageSampler::Default,
        RenderAssetUsages::MAIN_WORLD,
    )?;
    Ok(world.resource_mut::<Assets<Image>>().add(image))
}

/// Returns whether anything has changed.
fn look_and_rules(ui: &mut Ui, layer: &mut TerrainLayer) -> bool {
    let changes = [
        row(ui, "Name", |ui| ui.add(egui::TextEdit::singleline(&mut layer.name).desired_width(140.0)).changed()),
        row(ui, "Look", |ui| {
            let mut color = layer.color.to_linear().to_f32_array_no_alpha();
            let is_recolored = ui.color_edit_button_rgb(&mut color).changed();
            if is_recolored {
                layer.color = LinearRgba::from_f32_array_no_alpha(color).into();
            }
            let before = layer.texture;
            let name =
                |texture: Option<GroundTexture>| texture.map_or("Plain".into(), |texture| format!("{texture:?}"));
            egui::ComboBox::from_id_salt("texture").selected_text(name(before)).show_ui(ui, |ui| {
                for texture in [None].into_iter().chain(GroundTexture::ALL.map(Some)) {
                    ui.selectable_value(&mut layer.texture, texture, name(texture));
                }
            });
            is_recolored || layer.texture != before
        }),
        row(ui, "Tile size", |ui| number(ui, &mut layer.tile_size, 0.05)),
        row(ui, "Far scale", |ui| number(ui, &mut layer.far_scale, 0.05)),
        row(ui, "Roughness", |ui| number(ui, &mut layer.roughness, 0.005)),
        band(ui, "Heights", &mut layer.heights, Band::between(0.25, 0.75, 0.1), 0.002),
        band(ui, "Slopes", &mut layer.slopes, Band::between(30.0, 90.0, 8.0), 0.2),
        row(ui, "Hollows", |ui| number(ui, &mut layer.hollows, 0.02)),
    ];
    changes.contains(&true)
}
