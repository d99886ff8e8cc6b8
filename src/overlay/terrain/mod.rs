//! The Terrain tab: an editor for levels.

mod brush;
mod chooser;
mod detail;
mod erosion;
mod files;
mod layer_list;
mod layer_settings;
mod mouse;
mod rows;
#[cfg(feature = "scatter")]
mod scatter;
mod toolbar;
mod tools;

pub use tools::TerrainTool;

use bevy::{
    ecs::{message::MessageUpdateSystems, system::SystemState},
    picking::PickingSystems,
    prelude::*,
    window::WindowEvent,
};
use bevy_egui::egui::{self, Ui};

use super::{Overlay, OverlaySystems, entities::label, select, thumbnails::Thumbnails};
use crate::{
    dormant::{dormant_until, once_needed},
    terrain::{EditError, Erode, Terrain, TerrainEditor, TerrainHistory, TerrainPlugin, TerrainStatus},
};

/// The tools of the overlay's Terrain tab. Change it to give them keys of your own.
///
/// While the tab shows and a tool is chosen, the left mouse button uses the tool, and the game does not see it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, overlay::*};
/// fn sculpt_on_r(keys: Res<ButtonInput<KeyCode>>, mut tools: ResMut<TerrainTools>) {
///     if keys.just_pressed(KeyCode::KeyR) {
///         tools.tool = Some(TerrainTool::Raise);
///     }
/// }
/// ```
#[derive(Resource, Debug)]
#[non_exhaustive]
pub struct TerrainTools {
    /// With `None`, clicks go to the game.
    pub tool: Option<TerrainTool>,
    /// In world units.
    pub radius: f32,
    /// From 0 to 1.
    pub strength: f32,
    /// The part of the radius, from 0 to 1, over which the effect fades out.
    pub falloff: f32,
    /// The index of the layer that is painted.
    pub layer: usize,
    /// The index of the kind that is grown, cleared or planted. With `None`, the grass.
    #[cfg(feature = "scatter")]
    pub kind: Option<usize>,
    /// Whether the tool works while the overlay is hidden too.
    pub works_hidden: bool,
    /// What the tools have done.
    pub history: TerrainHistory,
    /// The latest outcome or refusal, which the tab shows.
    pub message: String,
    is_in_use: bool,
    frames_since_shown: u32,
}

impl Default for TerrainTools {
    fn default() -> Self {
        Self {
            tool: None,
            radius: 30.0,
            strength: 1.0,
            falloff: 0.75,
            layer: 0,
            #[cfg(feature = "scatter")]
            kind: Some(0),
            works_hidden: false,
            history: default(),
            message: String::new(),
            is_in_use: false,
            frames_since_shown: u32::MAX,
        }
    }
}

impl TerrainTools {
    /// Whether the mouse has been down for a tool in this frame.
    pub fn is_in_use(&self) -> bool {
        self.is_in_use
    }
}

pub(super) fn install(app: &mut App) {
    if app.is_plugin_added::<TerrainPlugin>() {
        let has_tool = |tools: Res<TerrainTools>| tools.tool.is_some();
        app.init_resource::<tools::Toolbox>()
            .init_resource::<mouse::Mouse>()
            .init_resource::<files::Homes>()
            .init_resource::<brush::Gestures>();
        app.insert_resource(chooser::AssetFolder::of(app));
        // It must read every event, or it would take the click that chose a tool for a stroke.
        let has_events = |events: Option<Res<Messages<WindowEvent>>>| events.is_some_and(|events| !events.is_empty());
        let take_clicks = mouse::take_clicks.run_if(once_needed::<super::InUse>.or_else(has_events));
        app.add_systems(First, take_clicks.after(MessageUpdateSystems).before(PickingSystems::Input));
        let systems = (brush::use_tool, brush::place_entities.run_if(has_tool), files::report_saves).chain();
        dormant_until::<super::InUse>(app, |app| {
            app.add_systems(Update, systems.after_ignore_deferred(select::outline).in_set(OverlaySystems));
        });
    }
}

#[derive(Default)]
pub(super) struct TerrainTab {
    terrain: Option<Entity>,
    last_selected: Option<Entity>,
    files: files::Files,
    erosion: Erode,
    layer_settings: layer_settings::LayerSettings,
    #[cfg(feature = "scatter")]
    scatter: scatter::ScatterSettings,
}

impl TerrainTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, thumbnails: &mut Thumbnails) {
        let Some(terrain) = self.choose_terrain(ui, world) else {
            ui.weak("There is no terrain.");
            return;
        };
        if let Some(error) = world.get::<TerrainStatus>(terrain).and_then(TerrainStatus::error) {
            ui.colored_label(ui.visuals().error_fg_color, error.to_string());
        }
        let section = |title: &str| egui::CollapsingHeader::new(egui::RichText::new(title).strong()).default_open(true);
        if world.contains_resource::<tools::Toolbox>() {
            world.resource_scope(|world, mut tools: Mut<TerrainTools>| {
                tools.frames_since_shown = 0;
                self.files.show(ui, world, terrain, &mut tools);
                section("Tools").show(ui, |ui| toolbar::show(ui, world, &mut tools));
                section("Layers").show(ui, |ui| {
                    layer_list::show(ui, world, terrain, &mut tools, thumbnails);
                    self.layer_settings.show(ui, world, terrain, &mut tools);
                });
                #[cfg(feature = "scatter")]
                section("Scatter").show(ui, |ui| self.scatter.show(ui, world, terrain, &mut tools));
                section("Erosion")
                    .default_open(false)
                    .show(ui, |ui| erosion::show(ui, world, terrain, &mut tools, &mut self.erosion));
            });
        }
        section("Detail").show(ui, |ui| detail::show(ui, world, terrain));
    }

    /// The one that the files, layers and figures are about. Tools work on any.
    fn choose_terrain(&mut self, ui: &mut Ui, world: &mut World) -> Option<Entity> {
        let mut terrains: Vec<_> = world.query_filtered::<Entity, With<Terrain>>().iter(world).collect();
        terrains.sort_unstable_by_key(|terrain| terrain.index_u32());
        let selected = world.resource::<Overlay>().selected.filter(|entity| terrains.contains(entity));
        if std::mem::replace(&mut self.last_selected, selected) != selected {
            self.terrain = selected.or(self.terrain);
        }
        self.terrain = self.terrain.filter(|terrain| terrains.contains(terrain)).or(terrains.first().copied());
        if terrains.len() > 1 {
            ui.horizontal_wrapped(|ui| {
                for &terrain in &terrains {
                    ui.selectable_value(&mut self.terrain, Some(terrain), label(world, terrain));
                }
            });
        }
        self.terrain
    }
}

/// Runs `act` with an editor, and keeps a refusal as the message.
fn edit<T>(
    world: &mut World,
    tools: &mut TerrainTools,
    act: impl FnOnce(&mut TerrainEditor, &mut TerrainHistory) -> Result<T, EditError>,
) -> Option<T> {
    let mut state = SystemState::<TerrainEditor>::new(world);
    let outcome = act(&mut state.get_mut(world).ok()?, &mut tools.history);
    state.apply(world);
    outcome.inspect_err(|error| tools.message = error.to_string()).ok()
}
