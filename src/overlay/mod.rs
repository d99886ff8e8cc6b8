//! An egui side panel for looking inside a running game and tuning it. F1 shows and hides it.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! fn shoot() {}
//!
//! App::new()
//!     .add_plugins((DefaultPlugins, OverlayPlugin::default()))
//!     .add_systems(Update, shoot.run_if(not(overlay_wants_pointer)))
//!     .run();
//! ```

mod entities;
mod host;
mod inspect;
#[cfg(feature = "life")]
mod life;
mod materials;
mod panel;
mod plugins;
mod select;
#[cfg(feature = "terrain")]
mod terrain;
mod thumbnails;
mod timings;

/// The version of `egui` that [`overlay_ui`] takes.
pub use bevy_egui::egui;
pub use panel::overlay_ui;
#[cfg(feature = "terrain")]
pub use terrain::{TerrainTool, TerrainTools};

use bevy::{
    ecs::system::{SystemParam, SystemParamItem},
    prelude::*,
};
use bevy_egui::input::EguiWantsInput;

use crate::{
    dormant::{Need, dormant_until},
    gpu::has_renderer,
    mesh_debug::MeshDebugPlugin,
    settings::builders,
    state::{init_plugin_state, plugin_state},
};

/// Adds the overlay, hidden. It adds `EguiPlugin` and [`MeshDebugPlugin`] if the game does not.
#[derive(Default)]
#[non_exhaustive]
pub struct OverlayPlugin;

plugin_state! {
    /// Switches [`OverlayPlugin`].
    OverlayState {
        /// Its plots stand still.
        Paused,
        /// It is not drawn, and its key does nothing.
        Off,
    }
}

/// The overlay's systems in `Update`. It is drawn in egui's own pass.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct OverlaySystems;

/// The overlay's settings.
#[derive(Resource, Reflect, Clone, Debug)]
#[reflect(Resource, Default, Clone)]
#[non_exhaustive]
pub struct Overlay {
    /// Whether it shows.
    pub visible: bool,
    /// Shows and hides it.
    pub key: KeyCode,
    /// The entity that is outlined and open for editing.
    pub selected: Option<Entity>,
}

impl Default for Overlay {
    fn default() -> Self {
        Self { visible: false, key: KeyCode::F1, selected: None }
    }
}

impl Overlay {
    builders! {
        with_visible => visible: bool,
        with_key => key: KeyCode,
    }
}

/// A run condition: the pointer is over egui or dragging in it, so the game should ignore it.
pub fn overlay_wants_pointer(wants: Option<Res<EguiWantsInput>>) -> bool {
    wants.is_some_and(|wants| wants.wants_any_pointer_input())
}

/// A run condition: an egui field is being typed in, so the game should ignore the keyboard.
pub fn overlay_wants_keyboard(wants: Option<Res<EguiWantsInput>>) -> bool {
    wants.is_some_and(|wants| wants.wants_any_keyboard_input())
}

fn is_shown(overlay: Res<Overlay>, state: Res<State<OverlayState>>) -> bool {
    overlay.visible && *state.get() != OverlayState::Off
}

#[derive(SystemParam)]
struct Controls<'w> {
    overlay: Res<'w, Overlay>,
    #[cfg(feature = "terrain")]
    tools: Res<'w, TerrainTools>,
}

/// The overlay is shown, or a tool has been taken up without it.
struct InUse;

impl Need for InUse {
    type Sign = Controls<'static>;

    fn has_arisen(controls: &SystemParamItem<Self::Sign>) -> bool {
        #[cfg(feature = "terrain")]
        if controls.tools.tool.is_some() {
            return true;
        }
        controls.overlay.visible
    }
}

impl Plugin for OverlayPlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<OverlayState>(app);
        app.register_type::<Overlay>().init_resource::<Overlay>();
        #[cfg(feature = "terrain")]
        app.init_resource::<TerrainTools>();
    }

    /// The plugins that it needs are added this late so that the game may add them in any order.
    fn finish(&self, app: &mut App) {
        if !has_renderer(app) {
            return;
        }
        host::install(app);
        if !app.is_plugin_added::<MeshDebugPlugin>() {
            app.add_plugins(MeshDebugPlugin);
            MeshDebugPlugin.finish(app);
        }
        dormant_until::<InUse>(app, select::install);
        #[cfg(feature = "terrain")]
        terrain::install(app);
        let shown = (host::choose_host, select::pick.run_if(not(overlay_wants_pointer)), select::outline)
            .chain_ignore_deferred()
            .run_if(is_shown);
        app.add_systems(
            Update,
            (toggle.run_if(is_key_pressed.and_then(not(in_state(OverlayState::Off)))), shown)
                .chain()
                .in_set(OverlaySystems),
        );
    }
}

fn is_key_pressed(keys: Option<Res<ButtonInput<KeyCode>>>, overlay: Res<Overlay>) -> bool {
    keys.is_some_and(|keys| keys.just_pressed(overlay.key))
}

fn toggle(mut overlay: ResMut<Overlay>) {
    overlay.visible ^= true;
}
