//! Level ground for buildings.

use bevy::prelude::*;

use super::{PAD_ORDER, ShapeBuilder, VERGE, check_layer, paint_within, require};
use crate::{
    settings::{builders, smoothstep},
    terrain::field::{GroundUse, ModifierArea, TerrainChannels, TerrainModifier},
};

const MAX_CORNERS: usize = 4096;

/// Levels the ground within an outline, at the height of its entity. It follows its `Transform`, so it
/// can be put on the building itself.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::Pad;
/// fn build(mut commands: Commands) {
///     commands.spawn((Pad::rectangle(vec2(12.0, 8.0)), Transform::from_xyz(40.0, 22.0, -10.0)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct Pad {
    /// The local x and z of its corners, in order either way round.
    pub outline: Vec<Vec2>,
    /// How far beyond the outline it blends into the ground.
    #[reflect(@0.0..=200.0_f32)]
    pub shoulder: f32,
    /// The index of a layer to paint within the outline.
    pub layer: Option<usize>,
}

impl Default for Pad {
    fn default() -> Self {
        Self::rectangle(Vec2::splat(12.0))
    }
}

impl Pad {
    /// A rectangle of this size along x and z, around its entity.
    pub fn rectangle(size: Vec2) -> Self {
        Self::polygon([vec2(-0.5, -0.5), vec2(0.5, -0.5), vec2(0.5, 0.5), vec2(-0.5, 0.5)].map(|corner| corner * size))
    }

    /// Any outline, convex or not.
    pub fn polygon(outline: impl IntoIterator<Item = Vec2>) -> Self {
        Self { outline: outline.into_iter().collect(), shoulder: 8.0, layer: None }
    }

    builders! {
        with_shoulder => shoulder: f32,
        with_layer => layer: usize,
    }

    fn bed(&self) -> Result<PadBed, &'static str> {
        require((3..=MAX_CORNERS).contains(&self.outline.len()), "its `outline` needs from 3 to 4096 corners")?;
        let is_usable = |corner: &Vec2| corner.is_finite() && corner.abs().max_element() <= 1e6;
        require(self.outline.iter().all(is_usable), "its `outline` must be finite, within ±1e6")?;
        require((0.0..=200.0).contains(&self.shoulder), "its `shoulder` must be from 0 to 200")?;
        check_layer(self.layer)?;
        Ok(PadBed(self.clone().with_shoulder(self.shoulder.max(0.01))))
    }

    /// How far outside the outline a point lies; less than 0 within it.
    fn outside(&self, point: Vec2) -> f32 {
        let mut distance = f32::MAX;
        let mut is_within = false;
        for (&start, &end) in self.outline.iter().zip(self.outline.iter().cycle().skip(1)) {
            let edge = end - start;
            let part = ((point - start).dot(edge) / edge.length_squared().max(1e-12)).clamp(0.0, 1.0);
            distance = distance.min(point.distance(start + part * edge));
            // A ray toward +x from within crosses an odd number of edges.
            let spans_its_row = (start.y > point.y) != (end.y > point.y);
            is_within ^= spans_its_row && point.x < start.x + (point.y - start.y) / edge.y * edge.x;
        }
        if is_within { -distance } else { distance }
    }
}

/// A pad that has been checked.
#[derive(Component, Clone)]
pub(super) struct PadBed(Pad);

impl TerrainModifier for PadBed {
    fn bounds(&self) -> Rect {
        self.0
            .outline
            .iter()
            .fold(Rect::EMPTY, |rect, &corner| rect.union_point(corner))
            .inflate(VERGE + self.0.shoulder)
    }

    fn modify(&self, area: &mut ModifierArea) {
        let spacing = area.spacing();
        for sample in area.samples() {
            let outside = self.0.outside(sample.position());
            sample.height *= smoothstep(VERGE, VERGE + self.0.shoulder, outside);
            if let Some(layer) = self.0.layer {
                sample.paint(layer, paint_within(outside, spacing));
            }
        }
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::HEIGHTS | if self.0.layer.is_some() { TerrainChannels::PAINT } else { TerrainChannels::NONE }
    }

    fn order(&self) -> i32 {
        PAD_ORDER
    }

    fn ground_use(&self, point: Vec3) -> GroundUse {
        if self.0.outside(point.xz()) <= 0.0 { GroundUse::Built } else { GroundUse::Open }
    }
}

pub(super) fn build_pads(pads: Query<(Entity, &Pad), Changed<Pad>>, mut builder: ShapeBuilder) {
    for (entity, pad) in &pads {
        builder.finish(entity, "pad", pad.bed());
    }
}
