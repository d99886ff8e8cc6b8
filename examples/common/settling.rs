//! Tells when a scene has loaded, and keeps from drawing it before.

use bevy::{
    core_pipeline::Core3d,
    ecs::{schedule::ScheduleLabel, system::SystemParam},
    prelude::*,
    render::{RenderApp, camera::CameraRenderGraph},
};
use bevy_relief::{
    prelude::*,
    scatter::ScatterStatus,
    terrain::{ErosionProgress, TerrainError},
    water::LakeStatus,
};

use super::fail;

/// Shaders load, and meshes and shadows arrive, within this many frames.
pub const CALM_FRAMES: u32 = 6;

/// While any entity has this, the screenshot waits.
#[derive(Component, Default)]
pub struct Unfinished(Option<UntypedHandle>);

impl Unfinished {
    /// Waits only until this asset has loaded.
    pub fn until_loaded(asset: impl Into<UntypedHandle>) -> Self {
        Self(Some(asset.into()))
    }
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct DrawNothing;

pub fn install(app: &mut App) {
    app.sub_app_mut(RenderApp).init_schedule(DrawNothing);
}

#[derive(SystemParam)]
pub struct Scene<'w, 's> {
    unfinished: Query<'w, 's, &'static Unfinished>,
    terrains: Query<'w, 's, (&'static TerrainStatus, Option<&'static ScatterStatus>, &'static mut Visibility)>,
    erosion: Query<'w, 's, &'static ErosionProgress>,
    boards: Query<'w, 's, &'static LifeStatus>,
    lakes: Query<'w, 's, &'static LakeStatus>,
    materials: Res<'w, Assets<NormalMapped>>,
    spheres: Res<'w, Assets<SphereMaterial>>,
    assets: Res<'w, AssetServer>,
    cameras: Query<'w, 's, &'static mut CameraRenderGraph, With<Camera3d>>,
}

impl Scene<'_, '_> {
    /// Whether all stands still. `was_settled` keeps a terrain in sight while its scatter catches up.
    pub fn is_settled(&mut self, was_settled: bool) -> bool {
        let is_loaded = |waiting: &Unfinished| {
            waiting.0.as_ref().is_some_and(|asset| self.assets.is_loaded_with_dependencies(asset))
        };
        let is_finished = self.unfinished.iter().all(is_loaded) && self.boards.iter().all(LifeStatus::is_settled);
        self.is_loaded(was_settled) && is_finished
    }

    /// Whether all that is baked in the background is there.
    pub fn is_loaded(&mut self, was_loaded: bool) -> bool {
        let mut is_grown = true;
        for (status, scatter, mut visibility) in &mut self.terrains {
            status.error().filter(|error| !matches!(error, TerrainError::MissingMap(_))).inspect(|error| fail(error));
            let is_scattered = scatter.is_none_or(ScatterStatus::is_settled);
            // Drawing a terrain while it loads would only take the processor from its baking.
            let is_shown = status.is_loaded() && (was_loaded || is_scattered);
            visibility.set_if_neq(if is_shown { Visibility::Inherited } else { Visibility::Hidden });
            is_grown &= status.is_settled() && is_scattered;
        }
        is_grown
            && self.lakes.iter().all(LakeStatus::is_settled)
            && self.materials.iter().all(|(_, material)| material.is_ready())
            && self.spheres.iter().all(|(_, sphere)| sphere.extension.is_ready())
    }

    /// The part of an erosion that is done, while one is under way.
    pub fn erosion(&self) -> Option<f32> {
        self.erosion.iter().next().map(ErosionProgress::fraction)
    }

    /// A scene with no terrain is drawn either way.
    pub fn draw_terrain(&mut self, draws: bool) {
        let draws = draws || self.terrains.is_empty();
        for mut graph in &mut self.cameras {
            graph.0 = if draws { Core3d.intern() } else { DrawNothing.intern() };
        }
    }
}
