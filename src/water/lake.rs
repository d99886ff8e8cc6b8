//! Lakes, which fill the hollow that they are put in.

use std::sync::Arc;

use bevy::{
    prelude::*,
    tasks::{Task, futures::check_ready},
};

use super::{
    WaterLook,
    basin::{Basin, Flood},
    body::Body,
};
use crate::{
    background,
    settings::builders,
    terrain::{Erode, Terrain, TerrainChanged, TerrainQuery, shapes::ShapeBuilder},
};

/// Fills the hollow around its entity's x and z, on the terrain that it is a descendant of or stands over.
///
/// It is worked out in the background, and again whenever that ground changes. [`LakeStatus`] says how it went.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// fn dam(mut commands: Commands, terrain: Single<Entity, With<Terrain>>) {
///     commands.spawn((Lake::default().with_height(40.0), Transform::from_xyz(1900.0, 0.0, 400.0), ChildOf(*terrain)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, WaterLook, LakeStatus, Filling)]
#[type_path = "bevy_relief::water"]
#[non_exhaustive]
pub struct Lake {
    /// How far above its entity the surface should lie. It fills every hollow that the water would reach
    /// on its way there, and stops lower where it would run away. Without it, the lake fills its own
    /// hollow to the brim.
    pub height: Option<f32>,
    /// In world units. Water that would get farther than this from the entity has run away.
    #[reflect(@1.0..=100_000.0_f32)]
    pub reach: f32,
}

impl Default for Lake {
    fn default() -> Self {
        Self { height: None, reach: 2000.0 }
    }
}

impl Lake {
    builders! {
        with_height => height: f32,
        with_reach => reach: f32,
    }
}

/// How far a [`Lake`] has come. The plugin writes it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// fn gauge(lake: Single<&LakeStatus, Changed<LakeStatus>>) {
///     info!("the lake stands at {:?}, over {} square units", lake.level, lake.area);
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct LakeStatus {
    /// The world height of its surface at rest. Nothing until it has filled, or if it has no hollow.
    pub level: Option<f32>,
    /// In square world units.
    pub area: f32,
    settled: bool,
}

impl LakeStatus {
    /// Whether it has been worked out for the ground as it is now.
    pub fn is_settled(&self) -> bool {
        self.settled
    }
}

#[derive(Component, Default)]
pub(super) struct Filling {
    /// World x and z of the ground that the last flood looked at.
    explored: Rect,
    /// The same of what has changed since the last was begun.
    changed: Option<Rect>,
    is_current: bool,
    task: Option<Task<(Option<Basin>, Rect)>>,
}

pub(super) fn fill_lakes(
    mut lakes: Query<(Entity, Ref<Lake>, Ref<GlobalTransform>, &mut Filling, &mut LakeStatus)>,
    terrains: Query<(Entity, &GlobalTransform, Has<Erode>), With<Terrain>>,
    (parents, bodies): (Query<&ChildOf>, Query<&Body>),
    (ground, mut changes): (TerrainQuery, MessageReader<TerrainChanged>),
    mut builder: ShapeBuilder,
) {
    let reshaped = changes.read().filter(|change| change.channels.heights).map(|change| change.rect);
    let reshaped = reshaped.reduce(|all, one| all.union(one));
    for (entity, lake, place, mut filling, mut status) in &mut lakes {
        if let Some((basin, explored)) = filling.task.as_mut().and_then(check_ready) {
            (filling.task, filling.explored) = (None, explored);
            status.level = basin.as_ref().map(|basin| basin.level);
            status.area = basin.as_ref().map_or(0.0, |basin| basin.area);
            // A new one would have the ground under the whole lake tinted again.
            let old = if let Ok(Body::Lake(old)) = bodies.get(entity) { Some(old) } else { None };
            let body = basin
                .map(|basin| Body::Lake(old.filter(|old| ***old == basin).cloned().unwrap_or_else(|| Arc::new(basin))));
            builder.finish(entity, "lake", body.ok_or("it has no hollow: water would run away from where it is"));
        }
        filling.changed = filling.changed.into_iter().chain(reshaped).reduce(|all, one| all.union(one));
        let is_reshaped = filling.task.is_none()
            && filling.changed.take().is_some_and(|changed| !changed.intersect(filling.explored).is_empty());
        filling.is_current &= !(lake.is_changed() || place.is_changed() || is_reshaped);

        if !filling.is_current && filling.task.is_none() {
            let start = place.translation();
            let own = parents.iter_ancestors(entity).find(|&ancestor| terrains.contains(ancestor));
            let under = || {
                ground.ground(start.xz()).map(|hit| hit.terrain).or(terrains.iter().next().map(|(terrain, ..)| terrain))
            };
            // Ground that is being eroded is about to be replaced.
            let terrain = own
                .or_else(under)
                .and_then(|terrain| terrains.get(terrain).ok())
                .filter(|(.., is_eroding)| !is_eroding);
            if !(start.is_finite() && lake.reach > 0.0 && lake.height.is_none_or(f32::is_finite)) {
                builder.finish::<Body>(
                    entity,
                    "lake",
                    Err("its place and `height` must be finite, and its `reach` positive"),
                );
                (status.level, filling.is_current) = (None, true);
            } else if let Some((ground, terrain)) =
                terrain.and_then(|(terrain, place, _)| Some((ground.snapshot(terrain)?, *place)))
            {
                let rivers = bodies
                    .iter()
                    .filter_map(|body| if let Body::River(river) = body { Some(river.clone()) } else { None });
                let wanted_level = lake.height.map(|height| place.transform_point(Vec3::Y * height).y);
                let flood = Flood {
                    ground,
                    terrain,
                    rivers: rivers.collect(),
                    start: start.xz(),
                    wanted_level,
                    reach: lake.reach,
                };
                filling.task = Some(background::spawn(async move { flood.run() }));
                (filling.is_current, filling.changed) = (true, None);
            }
        }
        let settled = filling.is_current && filling.task.is_none();
        if status.settled != settled {
            status.settled = settled;
        }
    }
}
