//! The system parameter that fells, plants and paints.

use bevy::{
    ecs::system::SystemParam,
    math::{DAffine3, DVec2},
    prelude::*,
};

use super::ScatterQuery;
use crate::{
    scatter::placement::{GRASS_KEY, Planted, Point, Rulebook, ScatterEdits, ScatterId},
    settings::smoothstep,
    terrain::{Area, Lands},
};

/// In the terrain's units.
const MAX_RADIUS: f64 = 2048.0;

/// Why a [`ScatterQuery`] or a [`ScatterEditor`] refused. Nothing has changed.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn count(scatter: ScatterQuery) {
///     match scatter.within(Rect::new(0.0, 0.0, 50.0, 50.0)) {
///         Ok(instances) => info!("{} stand here", instances.len()),
///         Err(ScatterError::NotReady(_)) => {}
///         Err(error) => warn!("{error}"),
///     }
/// }
/// ```
#[derive(thiserror::Error, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ScatterError {
    /// The entity is no terrain with a `Scatter`, or its ground has yet to load.
    #[error("{0} has no `Scatter`, or no ground yet")]
    NotReady(Entity),
    /// The index is past the last of the kinds.
    #[error("the scatter has no kind {0}")]
    NoSuchKind(usize),
    /// The place is beyond the terrain's edge, or in a hole.
    #[error("there is no ground there")]
    NoGround,
    /// A number is NaN or out of range.
    #[error("{0}")]
    Invalid(&'static str),
    /// The rectangle could hold too many instances.
    #[error("the rectangle could hold over ten million instances; ask for it in parts")]
    TooLarge,
}

/// How [`ScatterEditor::paint`] changes the ground within a circle.
///
/// Paint has a sample every 2 of the terrain's units.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn clear_a_glade(terrain: Single<Entity, With<Scatter>>, mut editor: ScatterEditor) -> Result {
///     Ok(editor.paint(*terrain, 0, &ScatterBrush::clear(Vec3::ZERO, 30.0).with_hardness(0.5))?)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ScatterBrush {
    /// In the world.
    pub center: Vec3,
    /// In world units; at most 2048 of the terrain's.
    pub radius: f32,
    /// What the paint moves toward. At 1 a kind has its full density whatever its rules, though it still keeps
    /// clear of water, roads and other kinds. At 0 its rules decide, and at -1 there is none.
    pub goal: f32,
    /// The part of the way that it moves, from 0 to 1.
    pub strength: f32,
    /// The part of the radius, from 0 to 1, that has the full strength.
    pub hardness: f32,
}

impl ScatterBrush {
    /// One that fills a circle, at full strength and with a hard edge.
    pub fn grow(center: Vec3, radius: f32) -> Self {
        Self { center, radius, goal: 1.0, strength: 1.0, hardness: 1.0 }
    }

    /// One that clears it.
    pub fn clear(center: Vec3, radius: f32) -> Self {
        Self::grow(center, radius).with_goal(-1.0)
    }

    crate::settings::builders! {
        with_goal => goal: f32,
        with_strength => strength: f32,
        with_hardness => hardness: f32,
    }
}

/// Changes the [`ScatterEdits`] of a terrain. Queries see a change at once; the picture and colliders follow.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::scatter::ScatterEditor;
/// # #[derive(Component)] struct Axe;
/// fn fell(mut scatter: ScatterEditor, axe: Single<&GlobalTransform, With<Axe>>) -> Result {
///     if let Some(hit) = scatter.query().pick(Ray3d::new(axe.translation(), axe.forward()), 2.0) {
///         scatter.remove(hit.instance.terrain, hit.instance.id)?;
///     }
///     Ok(())
/// }
/// ```
#[derive(SystemParam)]
pub struct ScatterEditor<'w, 's> {
    either: ParamSet<'w, 's, (ScatterQuery<'static, 'static>, Query<'static, 'static, &'static mut ScatterEdits>)>,
    terrains: Query<'w, 's, (&'static Rulebook, &'static GlobalTransform)>,
    lands: Lands<'w, 's>,
}

impl ScatterEditor<'_, '_> {
    /// A system cannot take both this and a `ScatterQuery`, so ask here.
    pub fn query(&mut self) -> ScatterQuery<'_, '_> {
        self.either.p0()
    }

    /// Takes an instance away for good. Nothing else grows in its place.
    pub fn remove(&mut self, terrain: Entity, id: ScatterId) -> Result<(), ScatterError> {
        self.change(terrain, |edits| edits.remove(id.kind, id.point))
    }

    /// Lets an instance that grew by the rules, and was removed, grow again.
    pub fn restore(&mut self, terrain: Entity, id: ScatterId) -> Result<(), ScatterError> {
        self.change(terrain, |edits| edits.restore(id.kind, id.point))
    }

    /// Stands an instance of a `kind` and one of its `model`s on the ground under a world `transform`, whatever
    /// the rules. It takes that one's rotation, and its scale along y.
    pub fn add(
        &mut self,
        terrain: Entity,
        kind: usize,
        model: usize,
        transform: Transform,
    ) -> Result<ScatterId, ScatterError> {
        let (key, map_from_world) = self.locate(terrain, Some(kind))?;
        let rotation = Vec4::from(transform.rotation).try_normalize().map(Quat::from_vec4);
        let rotation = rotation.filter(|_| transform.is_finite() && transform.scale.y > 0.0);
        let rotation = rotation.ok_or(ScatterError::Invalid("the transform must be finite, with a scale above 0"))?;
        let place = map_from_world.transform_point3(transform.translation.as_dvec3()).xz();
        self.lands.get(terrain).and_then(|land| land.plot(place)).ok_or(ScatterError::NoGround)?;

        let (terrain_scale, terrain_rotation, _) = map_from_world.inverse().to_scale_rotation_translation();
        let planted = Planted {
            rotation: terrain_rotation.as_quat().inverse() * rotation,
            scale: transform.scale.y / terrain_scale.y.abs() as f32,
            model: model as u32,
        };
        let id = ScatterId { kind: key, point: Point::at(place) };
        self.change(terrain, |edits| edits.plant(id.kind, id.point, planted))?;
        Ok(id)
    }

    /// Makes the kind with this index denser or thinner.
    pub fn paint(&mut self, terrain: Entity, kind: usize, brush: &ScatterBrush) -> Result<(), ScatterError> {
        self.paint_any(terrain, Some(kind), brush)
    }

    /// The same for the grass.
    pub fn paint_grass(&mut self, terrain: Entity, brush: &ScatterBrush) -> Result<(), ScatterError> {
        self.paint_any(terrain, None, brush)
    }

    fn paint_any(&mut self, terrain: Entity, kind: Option<usize>, brush: &ScatterBrush) -> Result<(), ScatterError> {
        let (key, map_from_world) = self.locate(terrain, kind)?;
        let center = map_from_world.transform_point3(brush.center.as_dvec3()).xz();
        let radius = f64::from(brush.radius) * map_from_world.matrix3.x_axis.length();
        if !(center.is_finite() && (0.0..=MAX_RADIUS).contains(&radius)) {
            return Err(ScatterError::Invalid("the brush must be finite, with a `radius` from 0 to 2048"));
        }
        if ![brush.goal.abs(), brush.strength, brush.hardness].iter().all(|part| (0.0..=1.0).contains(part)) {
            return Err(ScatterError::Invalid(
                "`goal` must be from -1 to 1, and `strength` and `hardness` from 0 to 1",
            ));
        }
        let amount = |place: DVec2| {
            let outward = (place.distance(center) / radius.max(1e-9)) as f32;
            brush.strength * (1.0 - smoothstep(brush.hardness.min(0.999), 1.0, outward))
        };
        let circle = Area::around([center]).inflate(radius);
        let Some(area) = self.lands.bounds(terrain).and_then(|bounds| bounds.overlap(circle)) else { return Ok(()) };
        self.change(terrain, |edits| edits.paint(key, area, brush.goal, amount))
    }

    /// The key of a kind, or else of the grass, and the way to the terrain's map space.
    fn locate(&self, terrain: Entity, kind: Option<usize>) -> Result<(u32, DAffine3), ScatterError> {
        let ready = self.terrains.get(terrain).ok().and_then(|(rulebook, transform)| {
            rulebook.rules.as_ref().zip(self.lands.world_from_map(terrain, transform))
        });
        let (rules, world_from_map) = ready.ok_or(ScatterError::NotReady(terrain))?;
        let key = match kind {
            Some(index) => rules.kinds.get(index).ok_or(ScatterError::NoSuchKind(index))?.key,
            None => GRASS_KEY,
        };
        Ok((key, world_from_map.inverse()))
    }

    fn change(&mut self, terrain: Entity, change: impl FnOnce(&mut ScatterEdits)) -> Result<(), ScatterError> {
        change(&mut *self.either.p1().get_mut(terrain).map_err(|_| ScatterError::NotReady(terrain))?);
        Ok(())
    }
}
