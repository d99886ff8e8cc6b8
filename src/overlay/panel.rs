//! The panel's tabs.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Overlay, OverlayState, entities, inspect::Inspector, materials, plugins, thumbnails::Thumbnails, timings};

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Entities,
    Resources,
    Plugins,
    #[cfg(feature = "terrain")]
    Terrain,
    #[cfg(feature = "life")]
    Life,
    Materials,
    Timings,
}

#[derive(Resource, Default)]
struct Panel {
    tab: Tab,
    last_selected: Option<Entity>,
    inspector: Inspector,
    entities: entities::EntityList,
    resource_search: String,
    thumbnails: Thumbnails,
    #[cfg(feature = "terrain")]
    terrain: super::terrain::TerrainTab,
    #[cfg(feature = "life")]
    life: super::life::LifeTab,
    timings: timings::Timings,
}

/// Draws the overlay's contents, for a game that wants them within egui windows of its own.
pub fn overlay_ui(ui: &mut Ui, world: &mut World) {
    world.init_resource::<Panel>();
    world.init_resource::<Overlay>();
    world.resource_scope(|world, mut panel: Mut<Panel>| panel.show(ui, world));
}

impl Panel {
    fn show(&mut self, ui: &mut Ui, world: &mut World) {
        let selected = world.resource::<Overlay>().selected.filter(|&entity| world.get_entity(entity).is_ok());
        if std::mem::replace(&mut self.last_selected, selected) != selected
            && let Some(entity) = selected
        {
            self.entities.reveal(world, entity);
        }
        if world.get_resource::<State<OverlayState>>().is_none_or(|state| *state.get() == OverlayState::Running) {
            self.timings.record(world);
            #[cfg(feature = "life")]
            self.life.record(world);
        }
        self.inspector.refresh(world);
        self.thumbnails.refresh(ui);

        ui.visuals_mut().override_text_color = ui.visuals().dark_mode.then_some(egui::Color32::from_gray(215));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let mut tab = |tab, name| ui.selectable_value(&mut self.tab, tab, name);
            tab(Tab::Entities, "Entities");
            tab(Tab::Resources, "Resources");
            tab(Tab::Plugins, "Plugins");
            #[cfg(feature = "terrain")]
            tab(Tab::Terrain, "Terrain");
            #[cfg(feature = "life")]
            tab(Tab::Life, "Life");
            tab(Tab::Materials, "Materials");
            tab(Tab::Timings, "Timings");
        });
        ui.separator();
        if self.tab == Tab::Entities {
            self.entities.show(ui, world, selected);
            ui.separator();
        }
        egui::ScrollArea::both().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| match self.tab {
            Tab::Entities => match selected {
                Some(entity) => self.inspector.entity(ui, world, entity),
                None => drop(ui.weak("Click an entity in the list, or a mesh in the scene.")),
            },
            Tab::Resources => self.inspector.resources(ui, world, &mut self.resource_search),
            Tab::Plugins => plugins::show(ui, world),
            #[cfg(feature = "terrain")]
            Tab::Terrain => self.terrain.show(ui, world, &mut self.thumbnails),
            #[cfg(feature = "life")]
            Tab::Life => self.life.show(ui, world),
            Tab::Materials => materials::show(ui, world, &mut self.thumbnails),
            Tab::Timings => self.timings.show(ui),
        });
    }
}
