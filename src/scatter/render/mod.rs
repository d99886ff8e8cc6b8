//! Draws instances and grass, with no entity for any of them.
//!
//! A *batch* is one ordinary mesh entity, so Bevy gives it a pipeline and a place in every pass. Where Bevy
//! would draw it once, `draw.rs` draws its instances from a buffer that a compute pass has just written. For a
//! model's meshes that buffer has Bevy's own layout, so any material works unchanged.

mod batches;
mod blades;
mod draw;
mod impostors;
mod materials;
mod meshes;
mod node;
mod plan;
mod views;

use bevy::{asset::embedded_asset, prelude::*, shader::load_shader_library};

use super::settings::{Scatter, Stage};
use crate::{
    dormant::{AnyEntity, add_dormant_material, dormant_until},
    gpu::compute::{ComputeDevice, require_compute},
    terrain::Traced,
};

pub(super) struct DrawPlugin;

impl Plugin for DrawPlugin {
    fn build(&self, app: &mut App) {
        load_shader_library!(app, "footing.wgsl");
        load_shader_library!(app, "foliage.wgsl");
        embedded_asset!(app, "meshes.wgsl");
        embedded_asset!(app, "settle.wgsl");
        embedded_asset!(app, "impostor.wgsl");
        embedded_asset!(app, "blades.wgsl");
        embedded_asset!(app, "grass.wgsl");
        let release = |removed: On<Remove, Scatter>, mut commands: Commands| {
            commands.entity(removed.entity).queue_silenced(|mut terrain: EntityWorldMut| {
                terrain
                    .despawn_related::<batches::BatchRoots>()
                    .remove::<(Traced, batches::Batches, plan::LastFrame)>();
            });
        };
        let batches = (batches::follow_models, batches::follow_grass).chain_ignore_deferred();
        let systems = (batches, materials::follow_far_shadows, plan::send_plans);
        add_dormant_material::<materials::ImpostorMaterial>(app);
        add_dormant_material::<materials::GrassMaterial>(app);
        app.register_required_components::<Scatter, Traced>()
            .register_required_components::<Scatter, batches::Batches>()
            .register_required_components::<Scatter, plan::LastFrame>()
            .add_observer(release)
            .add_systems(PostUpdate, systems.chain().run_if(resource_exists::<ComputeDevice>).in_set(Stage::Draw));
    }

    fn finish(&self, app: &mut App) {
        if require_compute(app, "scatter") {
            dormant_until::<AnyEntity<With<Scatter>>>(app, node::install);
            draw::install(app);
        }
    }
}
