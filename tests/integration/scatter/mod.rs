mod changes;
mod grass;
mod impostors;
mod picture;
mod placement;

use avian3d::prelude::PhysicsPlugins;
use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    scatter::{Plant, ScatterInstance, ScatterKind, ScatterModel, ScatterPlugin},
    water::WaterPlugin,
};

use crate::{common::headless, rig::Rig};

fn server() -> Rig {
    let ours = (TerrainPlugin::default(), WaterPlugin::default(), ScatterPlugin::default());
    Rig::server((headless::assets(), ours, PhysicsPlugins::default()))
}

fn flat(side: f32) -> Terrain {
    Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(side))
}

fn kind(name: &str, density: f32, spacing: f32) -> ScatterKind {
    ScatterKind::new(name, ScatterModel::plant(Plant::Rock, 0)).with_density(density).with_spacing(spacing)
}

fn square(half: f32) -> Rect {
    Rect::from_center_half_size(Vec2::ZERO, Vec2::splat(half))
}

fn foot(instance: &ScatterInstance) -> Vec3 {
    instance.transform.translation
}

/// As if on no terrain in particular, so that those of two apps can be compared.
fn anonymous(mut instances: Vec<ScatterInstance>) -> Vec<ScatterInstance> {
    instances.iter_mut().for_each(|instance| instance.terrain = Entity::PLACEHOLDER);
    instances
}

/// What makes a terrain black, so that all else in a picture is scatter.
fn black(rig: &mut Rig) -> MeshMaterial3d<StandardMaterial> {
    MeshMaterial3d(rig.add(StandardMaterial { base_color: Color::BLACK, unlit: true, ..default() }))
}

/// A white model of this size, whose bottom is `above` its origin.
fn block(rig: &mut Rig, size: Vec3, above: f32) -> ScatterModel {
    let mesh = Mesh::from(Cuboid::from_size(size)).translated_by(Vec3::Y * (above + size.y / 2.0));
    ScatterModel::mesh(rig.add::<Mesh>(mesh), rig.add::<StandardMaterial>(Color::WHITE))
}
