//! The Materials tab: debug views, and thumbnails of the maps.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::thumbnails::{SIDE, Thumbnails};

/// More materials than this are reached through their entities.
const MAX_LISTED: usize = 32;

const NAMES: [&str; 7] = ["Colour", "Normals", "Heights", "Detail", "Roughness", "Occlusion", "Emissive"];

type Maps<'a> = [Option<&'a Handle<Image>>; NAMES.len()];

impl Thumbnails {
    /// One row for each different set of maps.
    fn list<M: Asset>(&mut self, ui: &mut Ui, world: &World, maps: impl Fn(&M) -> Maps) {
        let mut shown = Vec::new();
        for (_, material) in world.get_resource::<Assets<M>>().iter().flat_map(|materials| materials.iter()) {
            let maps = maps(material);
            if maps.iter().any(Option::is_some) && shown.len() < MAX_LISTED && !shown.contains(&maps) {
                self.row(ui, world, maps);
                shown.push(maps);
            }
        }
        if shown.is_empty() {
            ui.weak("None has a map.");
        }
        ui.separator();
    }

    fn row(&mut self, ui: &mut Ui, world: &World, maps: Maps) {
        ui.horizontal_wrapped(|ui| {
            for (name, image) in NAMES.into_iter().zip(maps).filter_map(|(name, image)| Some((name, image?.id()))) {
                let thumbnail = self.of_image(ui, world, image);
                ui.allocate_ui(egui::vec2(SIDE as f32, SIDE as f32 + 20.0), |ui| {
                    ui.vertical(|ui| {
                        match thumbnail {
                            Some(texture) => ui.image(texture),
                            None => ui.weak("No preview"),
                        };
                        ui.small(name);
                    })
                });
            }
        });
    }
}

pub(super) fn show(ui: &mut Ui, world: &mut World, thumbnails: &mut Thumbnails) {
    #[cfg(feature = "normal_mapped")]
    {
        use crate::normal_mapped::{NormalMapped, NormalMappedDebugView as View};
        let views = [
            (View::Off, "Lit"),
            (View::Normals, "Normals"),
            (View::Tangents, "Tangents"),
            (View::Bitangents, "Bitangents"),
            (View::Uvs, "UVs"),
        ];
        choose_view(ui, world, "NormalMapped", &views, |material: &mut NormalMapped| &mut material.debug_view);
        thumbnails.list(ui, world, |material: &NormalMapped| {
            let maps = [
                &material.color_map,
                &material.normal_map,
                &material.height_map,
                &material.detail_map,
                &material.metallic_roughness_map,
                &material.occlusion_map,
                &material.emissive_map,
            ];
            maps.map(Option::as_ref)
        });
    }
    #[cfg(feature = "sphere")]
    {
        use crate::sphere::{SphereDebugView as View, SphereMaterial};
        let views = [(View::Off, "Lit"), (View::Normals, "Normals"), (View::Uvs, "UVs")];
        choose_view(ui, world, "SphereMaterial", &views, |material: &mut SphereMaterial| {
            &mut material.extension.debug_view
        });
        thumbnails.list(ui, world, |material: &SphereMaterial| {
            let [color, emissive, roughness, occlusion, normals] = material.extension.original_maps();
            [color, normals, None, None, roughness, occlusion, emissive]
        });
    }
    ui.strong("StandardMaterial");
    thumbnails.list(ui, world, |material: &StandardMaterial| {
        let maps = [
            &material.base_color_texture,
            &material.normal_map_texture,
            &material.depth_map,
            &None,
            &material.metallic_roughness_texture,
            &material.occlusion_texture,
            &material.emissive_texture,
        ];
        maps.map(Option::as_ref)
    });
}

/// Sets the debug view of every material of a type.
#[cfg(any(feature = "normal_mapped", feature = "sphere"))]
fn choose_view<M: Asset, V: Copy + PartialEq>(
    ui: &mut Ui,
    world: &mut World,
    title: &str,
    views: &[(V, &str)],
    view: fn(&mut M) -> &mut V,
) {
    let Some(mut materials) = world.get_resource_mut::<Assets<M>>() else { return };
    let first = materials.ids().next();
    let current = first.and_then(|id| materials.get_mut_untracked(id)).map(|material| *view(material));
    ui.strong(title);
    ui.horizontal(|ui| {
        for &(choice, name) in views {
            if ui.selectable_label(current == Some(choice), name).clicked() {
                materials.iter_mut().for_each(|(_, material)| *view(material) = choice);
            }
        }
    });
}
