//! The patch entities, and the compute node that cuts their meshes.

mod cut;
mod motion;
mod node;
mod patches;
mod pool;
mod surface;
mod views;

pub(crate) use node::Subdivide;
pub use pool::TerrainPatch;
pub(crate) use surface::{DrawnSurface, DrawnSurfaces, Traced};

use bevy::prelude::*;

use super::{
    atlas::Streamer,
    components::{Terrain, TerrainDetail, TerrainStatus},
    field::Ground,
    schedule::{TerrainStage, is_drawn},
};
use crate::{
    dormant::{AnyEntity, dormant_until},
    gpu::{
        compute::{ComputeDevice, require_compute},
        losses::DeviceLosses,
        mail::Outbox,
    },
};
use cut::Order;
use patches::{Frame, Patches};

/// It needs a renderer.
pub(super) struct MeshPlugin;

impl Plugin for MeshPlugin {
    fn build(&self, app: &mut App) {
        let systems = (show_patches.run_if(resource_exists::<ComputeDevice>), report_progress.run_if(is_drawn));
        app.register_required_components::<Terrain, Patches>()
            .add_observer(release_patches)
            .add_systems(PostUpdate, systems.chain().in_set(TerrainStage::Mesh));
    }

    fn finish(&self, app: &mut App) {
        if require_compute(app, "terrain") {
            dormant_until::<AnyEntity<With<Terrain>>>(app, |app| {
                node::install(app);
                motion::install(app);
            });
            surface::install(app);
        }
    }
}

fn show_patches(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        (&Terrain, &TerrainDetail, &GlobalTransform, Has<Traced>),
        &mut Streamer,
        &mut Patches,
    )>,
    existing: Query<(), With<TerrainPatch>>,
    losses: Res<DeviceLosses>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut outbox: ResMut<Outbox<Order>>,
    mut jumps: ResMut<Outbox<motion::Jump>>,
) {
    for (entity, (terrain, detail, transform, is_traced), mut streamer, mut patches) in &mut terrains {
        patches.replace_if_lost(&mut commands, losses.count(), |patch| existing.contains(patch));
        let Some(drawing) = streamer.drawing_mut() else {
            patches.hide(&mut commands);
            continue;
        };
        let news = drawing.take_news();
        let frame = Frame { entity, origin: terrain.origin, spacing: detail.spacing, transform, drawing, is_traced };
        jumps.0.extend(patches.place(&mut commands, &frame));
        outbox.0.extend(patches.advance(&mut commands, &mut meshes, &frame, news));
    }
}

fn report_progress(mut terrains: Query<(&Ground, &Streamer, &mut Patches, &mut TerrainStatus)>) {
    for (ground, streamer, mut patches, mut status) in &mut terrains {
        let mut report = status.clone();
        patches.report(ground, streamer, &mut report);
        status.set_if_neq(report);
    }
}

/// Frees what a terrain drew with when its `Terrain` goes and the entity stays.
fn release_patches(removed: On<Remove, Terrain>, mut terrains: Query<&mut Patches>, mut commands: Commands) {
    if let Ok(mut patches) = terrains.get_mut(removed.entity) {
        std::mem::take(&mut *patches).despawn(&mut commands);
    }
}
