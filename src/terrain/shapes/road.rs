//! Roads.

use bevy::prelude::*;

use super::{Corridor, Course, ROAD_ORDER, ShapeBuilder, VERGE, check_layer, paint_within, require};
use crate::{
    settings::{builders, smoothstep},
    terrain::{
        components::GroundTexture,
        field::{GroundUse, ModifierArea, ModifierPiece, TerrainChannels, TerrainModifier},
    },
};

/// A road that cuts and fills the ground to a smooth grade, and paints it.
///
/// Like any [`TerrainModifier`] it is in its entity's local space, and the ground returns when it moves or
/// goes. The entity gets a [`Course`], which says where the road runs.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::Road};
/// fn build(mut commands: Commands, terrain: Single<Entity, With<Terrain>>) {
///     let points = [vec3(0.0, 20.0, 0.0), vec3(80.0, 26.0, 30.0), vec3(120.0, 30.0, 110.0)];
///     commands.spawn((Road::through(points).with_width(4.0), ChildOf(*terrain)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct Road {
    /// It passes through these, at their heights as far as its grade allows. Where roads meet, give both
    /// a point.
    pub points: Vec<Vec3>,
    /// From edge to edge.
    #[reflect(@0.0..=200.0_f32)]
    pub width: f32,
    /// How far beyond each edge it blends into the ground.
    #[reflect(@0.0..=200.0_f32)]
    pub shoulder: f32,
    /// The most that it may rise for each unit along it.
    #[reflect(@0.0..=2.0_f32)]
    pub max_grade: f32,
    /// The index of the layer that it paints. Without one, the layer of [`GroundTexture::Earth`], or else the first.
    pub layer: Option<usize>,
}

impl Default for Road {
    fn default() -> Self {
        Self::through([Vec3::ZERO, 50.0 * Vec3::NEG_Z])
    }
}

impl Road {
    /// A road 6 wide, with a grade of at most 0.15.
    pub fn through(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self { points: points.into_iter().collect(), width: 6.0, shoulder: 10.0, max_grade: 0.15, layer: None }
    }

    builders! {
        with_width => width: f32,
        with_shoulder => shoulder: f32,
        with_max_grade => max_grade: f32,
        with_layer => layer: usize,
    }

    fn bed(&self, usual_layer: usize) -> Result<(RoadBed, Course), &'static str> {
        let is_size = |size: f32| (0.0..=200.0).contains(&size);
        require(is_size(self.width) && is_size(self.shoulder), "its `width` and `shoulder` must be from 0 to 200")?;
        require(self.max_grade >= 0.0, "its `max_grade` must be 0 or more")?;
        check_layer(self.layer)?;
        let course = Course::through(&self.points, |stations| limit_grade(stations, self.max_grade.min(1e3)))?;
        let (half_width, layer) = (self.width / 2.0, self.layer.unwrap_or(usual_layer));
        let shoulder = self.shoulder.max(0.01);
        let settings = [half_width, shoulder, layer as f32];
        let corridor = Corridor::new(course.clone(), half_width + VERGE, half_width + VERGE + shoulder, &settings);
        Ok((RoadBed { corridor, half_width, shoulder, layer }, course))
    }
}

/// Takes the middle of the highest profile that only cuts and the lowest that only fills. Both keep to
/// the grade, so their middle does; and where the stations already do, nothing moves.
fn limit_grade(stations: &mut [Vec3], max_grade: f32) {
    let envelope = |sign: f32| {
        let mut heights: Vec<_> = stations.iter().map(|station| sign * station.y).collect();
        let forward = (1..stations.len()).map(|index| (index - 1, index));
        for (from, to) in forward.clone().chain(forward.rev().map(|(before, after)| (after, before))) {
            heights[to] = heights[to].min(heights[from] + max_grade * stations[from].xz().distance(stations[to].xz()));
        }
        heights
    };
    let (cut, filled) = (envelope(1.0), envelope(-1.0));
    for (index, station) in stations.iter_mut().enumerate() {
        station.y = (cut[index] - filled[index]) / 2.0;
    }
}

#[derive(Component, Clone)]
pub(super) struct RoadBed {
    corridor: Corridor,
    half_width: f32,
    shoulder: f32,
    layer: usize,
}

impl TerrainModifier for RoadBed {
    fn bounds(&self) -> Rect {
        self.corridor.bounds()
    }

    fn modify(&self, area: &mut ModifierArea) {
        let spacing = area.spacing();
        self.corridor.modify(area, |sample, beside| {
            let outside = beside.distance - self.half_width;
            sample.height = beside.height.lerp(sample.height, smoothstep(VERGE, VERGE + self.shoulder, outside));
            sample.paint(self.layer, paint_within(outside, spacing));
        });
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::HEIGHTS | TerrainChannels::PAINT
    }

    fn order(&self) -> i32 {
        ROAD_ORDER
    }

    fn pieces(&self) -> Vec<ModifierPiece> {
        self.corridor.pieces()
    }

    fn ground_use(&self, point: Vec3) -> GroundUse {
        let is_on_it = self.corridor.beside(point.xz()).is_some_and(|beside| beside.distance <= self.half_width);
        if is_on_it { GroundUse::Built } else { GroundUse::Open }
    }
}

pub(super) fn build_roads(roads: Query<(Entity, Ref<Road>)>, mut builder: ShapeBuilder) {
    let have_layers_changed = builder.have_layers_changed();
    for (entity, road) in roads.iter().filter(|(_, road)| road.is_changed() || have_layers_changed) {
        builder.finish(entity, "road", road.bed(builder.layer_like(entity, GroundTexture::Earth)));
    }
}
