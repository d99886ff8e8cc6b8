//! Life and its relatives, stepped on the GPU and painted into an ordinary image.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_relief::prelude::*;
//!
//! fn setup(mut commands: Commands, images: Res<Assets<Image>>) {
//!     let image = images.reserve_handle();
//!     commands.spawn(Camera2d);
//!     commands.spawn((Life::new(200, 150), LifeImage::new(image.clone()), Sprite::from_image(image)));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, LifePlugin::default())).add_systems(Startup, setup).run();
//! ```

mod board;
mod component;
mod pace;
mod pattern;
mod render;
mod rule;
mod runner;
mod status;
mod view;

pub use component::{Life, LifeEdges};
pub use pattern::{LifePattern, Pattern, PatternError};
pub use status::{LifeCells, LifeError, LifeLost, LifeSaved, LifeStatus};
pub use view::{LifeImage, LifePalette, LifeView};

use bevy::{asset::AssetEventSystems, prelude::*};

use crate::{
    gpu::compute::{ComputeDevice, require_compute},
    save_queue::SaveQueue,
    state::{init_plugin_state, plugin_state},
};

/// Runs each [`Life`] board.
#[derive(Default)]
#[non_exhaustive]
pub struct LifePlugin;

plugin_state! {
    /// Switches [`LifePlugin`].
    LifeState {
        /// No board steps. Edits and reads still apply, unless a step was asked for before them.
        Paused,
        /// The GPU does nothing. Boards are kept, and what is asked of them waits.
        Off,
    }
}

/// The systems in `PostUpdate` that send a frame's edits and steps to the GPU.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct LifeSystems;

impl Plugin for LifePlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<LifeState>(app);
        let systems = (
            pattern::load_patterns.run_if(resource_exists::<Assets<Pattern>>),
            runner::check_settings,
            runner::report_saves,
            (view::size_images, runner::run_boards).chain().run_if(resource_exists::<ComputeDevice>),
            runner::drop_requests.run_if(not(resource_exists::<ComputeDevice>)),
        );
        app.register_type::<Life>()
            .register_type::<LifeView>()
            .register_type::<LifePalette>()
            .register_type::<LifeStatus>()
            .add_message::<LifeCells>()
            .add_message::<LifeSaved>()
            .add_message::<LifeLost>()
            .init_resource::<SaveQueue<LifeSaved>>()
            .add_observer(runner::release_board)
            .configure_sets(PostUpdate, LifeSystems.before(AssetEventSystems))
            .add_systems(PostUpdate, systems.chain().in_set(LifeSystems));
        if app.world().contains_resource::<AssetServer>() {
            app.init_asset::<Pattern>().init_asset_loader::<pattern::PatternLoader>();
        }
    }

    fn finish(&self, app: &mut App) {
        if require_compute(app, "Life") {
            render::install(app);
        }
    }
}
