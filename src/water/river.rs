//! Rivers, which carve a bed and only ever descend.

use std::sync::Arc;

use bevy::{math::Affine2, prelude::*};

use super::{
    WaterLook,
    basin::{around, seen_from_above},
    body::{Body, Surface},
    wetting::Soak,
};
use crate::{
    settings::{builders, smoothstep},
    terrain::{
        Course, CoursePoint, GroundTexture, GroundUse, ModifierArea, ModifierPiece, TerrainChannels, TerrainModifier,
        shapes::{Beside, Corridor, RIVER_ORDER, ShapeBuilder, VERGE, check_layer, paint_within, require},
    },
};

/// How high its banks stand above the water, at least, in depths.
const FREEBOARD: f32 = 0.35;
/// In widths: over this length at each end its banks are no longer built up, so that it can leave and enter a lake.
const OPEN_END: f32 = 1.5;

/// A river that carves its bed, builds its banks up where the ground is too low, and flows.
///
/// Like a [`Road`](crate::terrain::Road), it is a modifier in its entity's local space, and gets a [`Course`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// fn dig(mut commands: Commands, terrain: Single<Entity, With<Terrain>>) {
///     let bed = [vec3(0.0, 30.0, 0.0), vec3(40.0, 22.0, 90.0), vec3(10.0, 5.0, 200.0)];
///     commands.spawn((River::through(bed).with_width(8.0), ChildOf(*terrain)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, WaterLook)]
#[type_path = "bevy_relief::water"]
#[non_exhaustive]
pub struct River {
    /// On its surface, from its source to its mouth. Where they rise, it stays level and cuts through.
    pub points: Vec<Vec3>,
    /// From bank to bank.
    #[reflect(@0.5..=400.0_f32)]
    pub width: f32,
    /// In the middle.
    #[reflect(@0.05..=100.0_f32)]
    pub depth: f32,
    /// How far beyond each bank it blends into the ground.
    #[reflect(@0.0..=200.0_f32)]
    pub shoulder: f32,
    /// Units a second, in the middle and on the level. It is faster where it is steep.
    #[reflect(@0.0..=20.0_f32)]
    pub speed: f32,
    /// The index of the layer that its bed is painted with. Without one, that of [`GroundTexture::Scree`], or else the first.
    pub layer: Option<usize>,
}

impl Default for River {
    fn default() -> Self {
        Self::through([Vec3::ZERO, vec3(0.0, -1.0, -50.0)])
    }
}

impl River {
    /// A river 8 wide and 1.2 deep.
    pub fn through(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self { points: points.into_iter().collect(), width: 8.0, depth: 1.2, shoulder: 10.0, speed: 1.0, layer: None }
    }

    builders! {
        with_width => width: f32,
        with_depth => depth: f32,
        with_shoulder => shoulder: f32,
        with_speed => speed: f32,
        with_layer => layer: usize,
    }

    fn bed(&self, look: &WaterLook, usual_layer: usize) -> Result<(RiverBed, Course), &'static str> {
        require((0.5..=400.0).contains(&self.width), "its `width` must be from 0.5 to 400")?;
        require((0.05..=100.0).contains(&self.depth), "its `depth` must be from 0.05 to 100")?;
        require((0.0..=200.0).contains(&self.shoulder), "its `shoulder` must be from 0 to 200")?;
        require((0.0..=100.0).contains(&self.speed), "its `speed` must be from 0 to 100")?;
        check_layer(self.layer)?;
        let course = Course::through(&self.points, |stations| {
            (1..stations.len()).for_each(|index| stations[index].y = stations[index].y.min(stations[index - 1].y));
        })?;
        let (half_width, shoulder) = (self.width / 2.0, self.shoulder.max(0.01));
        let (layer, soak) = (self.layer.unwrap_or(usual_layer), Soak::new(look));
        // Its open ends are measured along the whole of it.
        let settings =
            [&[half_width, self.depth, shoulder, layer as f32, course.length()][..], &soak.numbers()].concat();
        let corridor =
            Corridor::new(course.clone(), half_width + VERGE, half_width + 2.0 * VERGE + shoulder, &settings);
        Ok((RiverBed { corridor, half_width, depth: self.depth, shoulder, speed: self.speed, layer, soak }, course))
    }
}

#[derive(Component, Clone)]
pub(super) struct RiverBed {
    pub corridor: Corridor,
    pub half_width: f32,
    depth: f32,
    shoulder: f32,
    speed: f32,
    layer: usize,
    soak: Soak,
}

impl RiverBed {
    /// 0 at each end, and 1 once it is clear of both.
    pub fn closedness(&self, distance: f32) -> f32 {
        smoothstep(0.0, OPEN_END * 2.0 * self.half_width, distance.min(self.corridor.course.length() - distance))
    }

    /// In local units a second. `across` is 0 in the middle and 1 at a bank.
    pub fn current(&self, place: &CoursePoint, across: f32) -> Vec3 {
        let by_slope = (1.0 + 30.0 * place.direction.y.abs()).sqrt();
        place.direction * self.speed * by_slope * (1.0 - 0.6 * (across * across).min(1.0))
    }

    fn height(&self, ground: f32, beside: &Beside) -> f32 {
        // A parabola that meets the surface at the bank, and goes on up to the bank's top.
        let across = beside.distance / self.half_width;
        let channel = beside.height + self.depth * (across * across - 1.0).min(FREEBOARD);
        let outside = beside.distance - self.half_width;
        let carved = channel.lerp(ground, smoothstep(2.0 * VERGE, 2.0 * VERGE + self.shoulder, outside));
        if carved > ground { ground.lerp(carved, self.closedness(beside.nearest.distance)) } else { carved }
    }
}

impl TerrainModifier for RiverBed {
    fn bounds(&self) -> Rect {
        self.corridor.bounds()
    }

    fn modify(&self, area: &mut ModifierArea) {
        let spacing = area.spacing();
        self.corridor.modify(area, |sample, beside| {
            sample.height = self.height(sample.height, &beside);
            let within = paint_within(beside.distance - self.half_width - 0.5, spacing.max(1.5));
            sample.paint(self.layer, within);
            self.soak.tint(sample, beside.height - sample.height, within * self.closedness(beside.nearest.distance));
        });
    }

    fn channels(&self) -> TerrainChannels {
        TerrainChannels::HEIGHTS | TerrainChannels::PAINT
    }

    fn order(&self) -> i32 {
        RIVER_ORDER
    }

    fn pieces(&self) -> Vec<ModifierPiece> {
        self.corridor.pieces()
    }

    fn ground_use(&self, point: Vec3) -> GroundUse {
        let is_in_it = |beside: Beside| beside.distance <= self.half_width + VERGE && point.y < beside.height;
        if self.corridor.beside(point.xz()).is_some_and(is_in_it) { GroundUse::Water } else { GroundUse::Open }
    }
}

pub(super) struct PlacedRiver {
    pub bed: RiverBed,
    pub place: GlobalTransform,
    local_from_world: Affine2,
}

impl PlacedRiver {
    /// World x and z.
    pub fn bounds(&self) -> Rect {
        around(self.bed.corridor.bounds(), seen_from_above(&self.place))
    }

    pub fn surface(&self, point: Vec2) -> Option<Surface> {
        let beside = self.bed.corridor.beside(self.local_from_world.transform_point2(point))?;
        // It ends square, and not in the round that the nearest places make.
        let is_alongside = beside.nearest.distance > 0.0 && beside.nearest.distance < self.bed.corridor.course.length();
        (is_alongside && beside.distance <= self.bed.half_width + VERGE).then(|| Surface {
            height: self.place.transform_point(beside.nearest.position).y,
            current: self
                .place
                .affine()
                .transform_vector3(self.bed.current(&beside.nearest, beside.distance / self.bed.half_width)),
        })
    }
}

pub(super) fn build_rivers(rivers: Query<(Entity, Ref<River>, Ref<WaterLook>)>, mut builder: ShapeBuilder) {
    let have_layers_changed = builder.have_layers_changed();
    for (entity, river, look) in &rivers {
        if river.is_changed() || look.is_changed() || have_layers_changed {
            builder.finish(entity, "river", river.bed(&look, builder.layer_like(entity, GroundTexture::Scree)));
        }
    }
}

pub(super) fn place_rivers(
    mut commands: Commands,
    moved: Query<(Entity, &RiverBed, &GlobalTransform), Or<(Changed<RiverBed>, Changed<GlobalTransform>)>>,
    refused: Query<Entity, (With<River>, With<Body>, Without<RiverBed>)>,
) {
    for (entity, bed, place) in moved.iter().filter(|(.., place)| place.affine().is_finite()) {
        let river = PlacedRiver { bed: bed.clone(), place: *place, local_from_world: seen_from_above(place).inverse() };
        commands.entity(entity).try_insert(Body::River(Arc::new(river)));
    }
    for entity in &refused {
        commands.entity(entity).try_remove::<Body>();
    }
}
