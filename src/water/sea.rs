//! Water out to the horizon.

use bevy::prelude::*;

use super::{WaterLook, body::Body};

/// Water everywhere that the ground is lower than this entity, out to the horizon.
///
/// It takes the place of [`Terrain::water_level`](crate::terrain::Terrain::water_level), so turn that
/// off, and give [`TerrainLayers::shore`](crate::terrain::TerrainLayers::shore) the same height.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// let high_tide = (Sea::default(), Transform::from_xyz(0.0, 2.0, 0.0));
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, WaterLook = WaterLook::default().with_wave_height(0.5).with_foam(1.0))]
#[type_path = "bevy_relief::water"]
#[non_exhaustive]
pub struct Sea {}

pub(super) fn place_seas(
    mut commands: Commands,
    seas: Query<(Entity, &GlobalTransform), (With<Sea>, Or<(Changed<GlobalTransform>, Without<Body>)>)>,
) {
    for (entity, place) in seas.iter().filter(|(_, place)| place.translation().is_finite()) {
        commands.entity(entity).try_insert(Body::Sea { level: place.translation().y });
    }
}
