//! Keeps a terrain's tiles and patches in step with its viewers.

mod atlas;
mod bake;
mod patches;
mod streamer;
mod tiles;
mod viewers;

pub use atlas::TerrainAtlas;
pub(super) use bake::Texel;
pub use patches::TerrainPatch;
pub(super) use viewers::Viewers;

use bevy::{camera::visibility::RenderLayers, prelude::*, render::renderer::RenderDevice};

use super::{Terrain, TerrainDetail, TerrainState, TerrainStatus, ground::Ground, render::Work};
use crate::gpu::{losses::DeviceLosses, mail::Outbox};
use atlas::Layout;
use streamer::{Frame, Streamer};

/// How long a patch that came late takes to ease out of its parent's shape.
const EASE_SECONDS: f32 = 0.25;

pub(super) fn stream_terrains(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        (&Terrain, &TerrainDetail, &GlobalTransform, Option<&RenderLayers>),
        (&Ground, Option<&mut Streamer>, &mut TerrainStatus),
    )>,
    patches: Query<(), With<TerrainPatch>>,
    viewers: Viewers,
    gpu: Res<RenderDevice>,
    (device, state, time): (Res<DeviceLosses>, Res<State<TerrainState>>, Res<Time<Real>>),
    (mut meshes, mut images, mut outbox): (ResMut<Assets<Mesh>>, ResMut<Assets<Image>>, ResMut<Outbox<Work>>),
) {
    for (entity, (terrain, detail, transform, layers), (ground, streamer, mut status)) in &mut terrains {
        let placed = ground.placed(terrain, transform).filter(|_| *state.get() != TerrainState::Off);
        let Some((field, placement)) = placed else {
            if let Some(mut streamer) = streamer {
                streamer.hide(&mut commands, &mut meshes, entity, ground);
            }
            continue;
        };

        let layout = Layout::new(&field.grid, detail.budget_mib, gpu.limits().max_texture_dimension_2d);
        let mut fresh = None;
        let streamer = match streamer.map(Mut::into_inner) {
            Some(streamer) if streamer.serves(layout, &device, |patch| patches.contains(patch)) => streamer,
            outdated => {
                if let Some(outdated) = outdated {
                    outdated.despawn_patches(&mut commands);
                }
                let atlas = images.add(layout.image());
                commands.entity(entity).try_insert(TerrainAtlas(atlas.clone()));
                fresh.insert(Streamer::new(layout, &device, atlas))
            }
        };

        let frozen = *state.get() == TerrainState::Paused && streamer.has_viewers();
        let frame = Frame {
            entity,
            terrain,
            detail,
            transform,
            ground,
            field,
            placement,
            demand: (!frozen).then(|| viewers.demand(&placement, layers, detail.triangle_pixels)),
            // Behind a loading screen, nobody sees a patch pop.
            ease: if status.loaded { (time.delta_secs() / EASE_SECONDS).clamp(1e-3, 0.5) } else { 1.0 },
        };
        let mut report = status.clone();
        outbox.0.extend(streamer.advance(&mut commands, &mut meshes, frame, &mut report));
        status.set_if_neq(report);
        if let Some(streamer) = fresh {
            commands.entity(entity).try_insert(streamer);
        }
    }
}

/// Frees what a terrain drew with when its `Terrain` goes and the entity stays.
pub(super) fn release_terrain(removed: On<Remove, Terrain>, streamers: Query<&Streamer>, mut commands: Commands) {
    if let Ok(streamer) = streamers.get(removed.entity) {
        streamer.despawn_patches(&mut commands);
        commands.entity(removed.entity).try_remove::<(Streamer, TerrainAtlas)>();
    }
}
