//! Tells the game which parts of a terrain are near its cameras.

use bevy::{camera::visibility::RenderLayers, math::DVec2, platform::collections::HashMap, prelude::*};

use crate::{
    settings::within,
    terrain::{atlas::Viewers, components::Terrain, field::Ground, space::samples_of},
};

const MAX_REGIONS_IN_REACH: f32 = 32.0;

/// Put this on a terrain to get a [`TerrainRegion`] message as each square of it comes into and
/// goes out of range of a camera or a [`TerrainFocus`](crate::terrain::TerrainFocus): the time to plant
/// or remove its trees. It needs no renderer.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(RegionsInRange)]
#[type_path = "bevy_relief::terrain::regions"]
#[non_exhaustive]
pub struct TerrainRegions {
    /// The side of a region, in the terrain's local units.
    #[reflect(@1.0..=100_000.0_f32)]
    pub size: f32,
    /// How near a region must be, in the same units, seen from above; at most 32 regions.
    #[reflect(@0.0..=100_000.0_f32)]
    pub range: f32,
}

impl TerrainRegions {
    /// Regions of this [`size`](Self::size) and [`range`](Self::range).
    pub fn new(size: f32, range: f32) -> Self {
        Self { size, range }
    }
}

impl Default for TerrainRegions {
    fn default() -> Self {
        Self::new(128.0, 512.0)
    }
}

/// A square of a terrain with [`TerrainRegions`] has come into range or gone out of it.
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TerrainRegion {
    /// The terrain's entity.
    pub terrain: Entity,
    /// Counted from the source's origin, so it stays the same when [`Terrain::origin`] shifts.
    pub index: IVec2,
    /// The region in the terrain's local x and z.
    pub rect: Rect,
    /// False as it leaves. Queries on a region work from the moment that it enters.
    pub in_range: bool,
}

/// The regions that have entered, each with the size that it entered at.
#[derive(Component, Default)]
pub(super) struct RegionsInRange(HashMap<IVec2, f64>);

pub(super) fn announce_regions(
    mut terrains: Query<(
        Entity,
        &Terrain,
        &GlobalTransform,
        &Ground,
        Option<&RenderLayers>,
        &TerrainRegions,
        &mut RegionsInRange,
    )>,
    viewers: Viewers,
    mut messages: MessageWriter<TerrainRegion>,
) {
    for (entity, terrain, transform, ground, layers, regions, mut entered) in &mut terrains {
        let Some((field, placement)) = ground.placed(terrain, transform) else { continue };
        let size = within(regions.size, 1e-3..=1e9);
        let reach = f64::from(within(regions.range / size, 0.0..=MAX_REGIONS_IN_REACH));
        let size = f64::from(size);
        let in_regions = |sample: DVec2| field.grid.map_from_sample(sample) / size;
        let eyes: Vec<_> = viewers
            .positions(layers)
            .map(|eye| in_regions(placement.to_sample(eye).xz()))
            .filter(|eye| eye.length() < 1e9)
            .collect();
        let is_within = |index: IVec2, reach: f64| {
            eyes.iter().any(|eye| eye.clamp(index.as_dvec2(), index.as_dvec2() + 1.0).distance(*eye) <= reach)
        };
        let mut announce = |index: IVec2, size: f64, in_range: bool| {
            let corner = |index: IVec2| (index.as_dvec2() * size - terrain.origin).as_vec2();
            messages.write(TerrainRegion {
                terrain: entity,
                index,
                rect: Rect { min: corner(index), max: corner(index + 1) },
                in_range,
            });
        };

        // Leaving takes half a region more than entering, so a camera on the line does not flicker.
        let left = entered.0.extract_if(|&index, entered_size| *entered_size != size || !is_within(index, reach + 0.5));
        left.for_each(|(index, size)| announce(index, size, false));

        let bounds = field.grid.bounds();
        let (first, last) = (in_regions(bounds.min.as_dvec2()).floor(), in_regions(bounds.max.as_dvec2()).ceil() - 1.0);
        for eye in &eyes {
            let near = IRect {
                min: (eye - reach).floor().max(first).as_ivec2(),
                max: (eye + reach).floor().min(last).as_ivec2(),
            };
            for index in samples_of(near) {
                if !entered.0.contains_key(&index) && is_within(index, reach) {
                    entered.0.insert(index, size);
                    announce(index, size, true);
                }
            }
        }
    }
}
