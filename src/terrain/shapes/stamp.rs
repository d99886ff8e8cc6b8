//! A heightmap that is placed on a terrain.

use bevy::prelude::*;

use super::{STAMP_ORDER, ShapeBuilder, require};
use crate::{
    settings::{builders, smoothstep},
    terrain::{
        field::{ModifierArea, TerrainChannels, TerrainModifier},
        source::heightmap::Heightmap,
    },
};

/// Adds a heightmap to the ground around its entity, for as long as it exists: a volcano, a crater, a dune.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::HeightStamp;
/// fn build(mut commands: Commands, assets: Res<AssetServer>) {
///     let volcano = HeightStamp::new(assets.load("volcano.png"), Vec2::splat(900.0), 300.0);
///     commands.spawn((volcano, Transform::from_xyz(1200.0, 0.0, 0.0)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct HeightStamp {
    /// It follows changes to this.
    pub heightmap: Handle<Heightmap>,
    /// The local length that it is stretched to, along x and z.
    pub size: Vec2,
    /// What its highest sample adds. Its lowest adds nothing.
    #[reflect(@-10_000.0..=10_000.0_f32)]
    pub height: f32,
    /// The part of the way from its edge to its middle over which it fades in.
    #[reflect(@0.0..=1.0_f32)]
    pub falloff: f32,
}

impl Default for HeightStamp {
    fn default() -> Self {
        Self::new(default(), Vec2::splat(100.0), 20.0)
    }
}

impl HeightStamp {
    /// A stamp that fades in over a quarter of the way to its middle.
    pub fn new(heightmap: Handle<Heightmap>, size: Vec2, height: f32) -> Self {
        Self { heightmap, size, height, falloff: 0.25 }
    }

    builders! {
        with_falloff => falloff: f32,
    }
}

#[derive(Component, Clone)]
pub(super) struct Stamped {
    settings: HeightStamp,
    map: Heightmap,
}

impl TerrainModifier for Stamped {
    fn bounds(&self) -> Rect {
        Rect::from_center_size(Vec2::ZERO, self.settings.size)
    }

    fn modify(&self, area: &mut ModifierArea) {
        let HeightStamp { size, height, falloff, .. } = self.settings;
        let (low, high) = self.map.height_range().into_inner();
        for sample in area.samples() {
            let uv = sample.position() / size + 0.5;
            let fades = (2.0 * uv.min(1.0 - uv)).map(|from_edge| smoothstep(0.0, falloff.max(1e-6), from_edge));
            sample.height += height * fades.element_product() * (self.map.bilinear(uv) - low) / (high - low).max(1e-12);
        }
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::HEIGHTS
    }

    fn order(&self) -> i32 {
        STAMP_ORDER
    }
}

pub(super) fn build_stamps(
    stamps: Query<(Entity, &HeightStamp, Option<&Stamped>)>,
    heightmaps: If<Res<Assets<Heightmap>>>,
    mut builder: ShapeBuilder,
) {
    for (entity, stamp, built) in &stamps {
        let Some(map) = heightmaps.get(&stamp.heightmap) else { continue };
        if built.is_none_or(|built| built.settings != *stamp || built.map != *map) {
            let is_sized = stamp.size.is_finite() && stamp.size.min_element() > 0.0;
            let checked = require(
                is_sized && stamp.height.is_finite() && stamp.falloff.is_finite(),
                "its numbers must be finite, and its `size` positive",
            );
            builder.finish(entity, "stamp", checked.map(|()| Stamped { settings: stamp.clone(), map: map.clone() }));
        }
    }
}
