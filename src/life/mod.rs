//! Life and its relatives, stepped on the GPU or the CPU and painted into an ordinary image.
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
mod canvas;
mod cells;
mod component;
mod cpu;
mod journal;
mod pace;
mod pattern;
mod render;
mod request;
mod rule;
mod runner;
mod scene;
mod status;
mod view;

#[cfg(feature = "overlay")]
pub(crate) use cells::Cells;
pub use component::{Life, LifeEdges, LifeProcessor};
pub use cpu::LifeGrid;
pub use pace::LifeBudget;
pub use pattern::{LifePattern, Pattern, PatternError};
pub use rule::{LifeRuleTable, RuleTable};
pub use status::{LifeCells, LifeError, LifeLost, LifeSaved, LifeStatus};
pub use view::{LifeImage, LifePalette, LifeView};

use bevy::{asset::AssetEventSystems, prelude::*, render::renderer::RenderDevice};

use crate::{
    dormant::{AnyEntity, dormant_until, once_spawned},
    gpu::compute::{ComputeDevice, try_compute},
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
        /// Neither processor does anything. Boards are kept, and what is asked of them waits.
        Off,
    }
}

/// The systems in `PostUpdate` that do a frame's edits and steps, or send them to the GPU.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct LifeSystems;

impl Plugin for LifePlugin {
    fn build(&self, app: &mut App) {
        init_plugin_state::<LifeState>(app);
        let boards = (
            (rule::load_tables, pattern::load_patterns).chain().run_if(resource_exists::<Assets<Pattern>>),
            runner::prepare_boards,
            view::size_images.run_if(resource_exists::<RenderDevice>),
            runner::feed_gpu.run_if(resource_exists::<ComputeDevice>),
            runner::run_on_cpu,
            runner::report_status,
        );
        let systems = (
            runner::report_saves.run_if(once_spawned::<With<Life>>),
            boards.chain().run_if(any_with_component::<Life>),
        );
        app.register_type::<Life>()
            .register_type::<LifeView>()
            .register_type::<LifePalette>()
            .register_type::<LifeStatus>()
            .register_type::<LifeBudget>()
            .init_resource::<LifeBudget>()
            .add_message::<LifeCells>()
            .add_message::<LifeSaved>()
            .add_message::<LifeLost>()
            .init_resource::<SaveQueue<LifeSaved>>()
            .add_observer(runner::release_board)
            .configure_sets(PostUpdate, LifeSystems.before(AssetEventSystems))
            .add_systems(PostUpdate, systems.chain().in_set(LifeSystems));
        if app.world().contains_resource::<AssetServer>() {
            app.init_asset::<Pattern>().init_asset_loader::<pattern::PatternLoader>();
            app.init_asset::<RuleTable>().init_asset_loader::<rule::RuleTableLoader>();
        }
    }

    fn finish(&self, app: &mut App) {
        if try_compute(app) {
            dormant_until::<AnyEntity<With<Life>>>(app, render::install);
        }
    }
}
