//! Uses the chosen tool where the mouse points, and shows its reach on the ground.

use std::f32::consts::TAU;

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    TerrainTools,
    mouse::{Mouse, Step},
    tools::{Action, Gesture, Toolbox},
};
use crate::{
    overlay::select::{Outline, Views},
    settings::within,
    terrain::{Brush, BrushStroke, Terrain, TerrainEditor, TerrainHit, TerrainSnapshot},
};

/// The most points of the mouse's path that one frame follows. Each costs a ray.
const MAX_DRAGS: usize = 8;
/// A click that begins and ends within one frame lasts this long.
const CLICK_SECONDS: f32 = 0.1;
const RING_POINTS: u32 = 64;

/// A stroke in progress.
pub(super) struct Held {
    terrain: Entity,
    /// The mouse points at the ground as it was at the press. Otherwise the brush would creep toward
    /// the camera as the ground rose, at a pace that depended on the frame rate.
    ground: TerrainSnapshot,
    /// Nothing for a tool that places entities.
    brush: Option<Brush>,
    /// Nothing while the mouse is off the terrain, so that no line joins where it left and came back.
    stroke: Option<BrushStroke>,
}

/// What the mouse has done in this frame, for a tool that places entities.
#[derive(Resource, Default)]
pub(super) struct Gestures(Vec<Gesture>);

#[derive(SystemParam)]
pub(super) struct Hand<'w, 's> {
    editor: TerrainEditor<'w, 's>,
    terrains: Query<'w, 's, (Entity, &'static InheritedVisibility), With<Terrain>>,
    views: Views<'w, 's>,
    tools: ResMut<'w, TerrainTools>,
    toolbox: ResMut<'w, Toolbox>,
    gestures: ResMut<'w, Gestures>,
    held: Local<'s, Option<Held>>,
}

impl Hand<'_, '_> {
    /// The nearest ground under the cursor, or where it would be but for a hole.
    fn ground_under(&mut self, cursor: Vec2) -> Option<(TerrainHit, TerrainSnapshot)> {
        let ray = self.views.ray_through(cursor)?;
        if let Some(held) = &*self.held {
            return Some((pick(&held.ground, ray)?, held.ground.clone()));
        }
        let query = self.editor.query();
        let shown = self.terrains.iter().filter(|(_, visible)| visible.get());
        let grounds = shown.filter_map(|(terrain, _)| query.snapshot(terrain)).map(TerrainSnapshot::ignoring_holes);
        grounds
            .filter_map(|ground| Some((pick(&ground, ray)?, ground)))
            .min_by(|a, b| a.0.distance.total_cmp(&b.0.distance))
    }

    fn press(&mut self, cursor: Vec2) -> Option<()> {
        *self.held = None;
        self.tools.history.end_stroke();
        let (hit, ground) = self.ground_under(cursor)?;
        self.tools.message.clear();
        match self.toolbox.get(self.tools.tool?).press(hit.position, &self.tools) {
            Action::Drag(brush) => {
                let stroke = Some(BrushStroke::new(brush.clone()));
                *self.held = Some(Held { terrain: hit.terrain, ground, brush: Some(brush), stroke });
            }
            Action::Place => {
                self.gestures.0.push(Gesture::Press(hit, self.views.ray_through(cursor)?));
                *self.held = Some(Held { terrain: hit.terrain, ground, brush: None, stroke: None });
            }
            Action::Dab(brush) => self.apply(hit.terrain, &[brush]),
            Action::Say(message) => self.tools.message = message,
        }
        Some(())
    }

    fn drag(&mut self, cursor: Vec2, seconds: f32) {
        let Some(held) = &mut *self.held else { return };
        let Some(hit) = self.views.ray_through(cursor).and_then(|ray| pick(&held.ground, ray)) else {
            held.stroke = None;
            return;
        };
        let Some(mut brush) = held.brush.clone() else { return self.gestures.0.push(Gesture::Drag(hit.position)) };
        let stroke = held.stroke.get_or_insert_with(|| {
            brush.center = hit.position.with_y(brush.center.y);
            BrushStroke::new(brush)
        });
        let (terrain, dabs) = (held.terrain, stroke.drag_to(hit.position, seconds));
        self.apply(terrain, &dabs);
    }

    fn apply(&mut self, terrain: Entity, dabs: &[Brush]) {
        let outcome = self.editor.take_over_level_edits(terrain).and_then(|()| {
            dabs.iter().try_for_each(|dab| {
                self.editor.apply(terrain, dab).map(|inverse| self.tools.history.record(terrain, inverse))
            })
        });
        if let Err(error) = outcome {
            self.tools.message = error.to_string();
        }
    }

    fn follow(&mut self, mouse: &Mouse, seconds: f32) {
        // Each run of steps up to a release is one path, whose points share the frame's time.
        for steps in mouse
            .steps
            .split_inclusive(|step| matches!(step, Step::Release))
            .chain(mouse.steps.is_empty().then_some(&[][..]))
        {
            let mut path = Vec::new();
            let mut pressed_at = None;
            for step in steps {
                match *step {
                    Step::Press(cursor) => pressed_at = self.press(cursor).map(|()| cursor),
                    Step::Drag(cursor) => path.push(cursor),
                    Step::Release => {}
                }
            }
            let is_released = matches!(steps.last(), Some(Step::Release));
            let stride = path.len().div_ceil(MAX_DRAGS).max(1);
            let mut path: Vec<_> = path.into_iter().rev().step_by(stride).rev().collect();
            // A click that does not move leaves a point exactly where it is.
            if path.is_empty() && self.held.as_ref().is_some_and(|held| held.brush.is_some()) {
                path.extend(pressed_at.or(mouse.aim.filter(|_| !is_released)));
            }
            let seconds = if pressed_at.is_some() && is_released { CLICK_SECONDS } else { seconds };
            for &cursor in &path {
                self.drag(cursor, seconds / path.len() as f32);
            }
            if is_released {
                *self.held = None;
                self.gestures.0.push(Gesture::Release);
                self.tools.history.end_stroke();
            }
        }
    }

    fn draw_handles(&mut self, cursor: Vec2, gizmos: &mut Gizmos<Outline>) -> Option<()> {
        let eye = self.views.ray_through(cursor)?.origin;
        for (point, is_chosen) in self.toolbox.get(self.tools.tool?).handles()? {
            let color = if is_chosen { Color::srgb(1.0, 0.6, 0.1) } else { Color::WHITE };
            gizmos.sphere(point, 0.006 * point.distance(eye), color).resolution(12);
        }
        Some(())
    }

    /// A ring at the brush's edge, and a fainter one where its falloff begins.
    fn draw(&mut self, cursor: Vec2, gizmos: &mut Gizmos<Outline>) -> Option<()> {
        let (hit, _) = self.ground_under(cursor)?;
        let ground = self.editor.query().snapshot(hit.terrain)?.ignoring_holes();
        let mut drape = |points: &mut dyn Iterator<Item = Vec2>, alpha: f32| {
            let draped: Vec<_> =
                points.map(|point| ground.ground(point).map(|hit| hit.position + Vec3::Y * hit.water_depth)).collect();
            for run in draped.split(Option::is_none) {
                gizmos.linestrip(run.iter().flatten().copied(), Color::srgba(1.0, 0.9, 0.4, alpha));
            }
        };
        let center = hit.position.xz();
        let fractions = || (0..=RING_POINTS).map(|step| step as f32 / RING_POINTS as f32);
        let has_brush = self.toolbox.get(self.tools.tool?).handles().is_none();
        let radius = if has_brush { within(self.tools.radius, 0.0..=1e9) } else { 0.008 * hit.distance };
        for (radius, alpha) in [(radius, 1.0), (radius * (1.0 - within(self.tools.falloff, 0.0..=1.0)), 0.4)] {
            drape(&mut fractions().map(|turn| center + radius * Vec2::from_angle(TAU * turn)), alpha);
        }
        let start = self.toolbox.get(self.tools.tool?).start()?.xz();
        drape(&mut fractions().map(|along| start.lerp(center, along)), 1.0);
        Some(())
    }
}

pub(super) fn use_tool(mut hand: Hand, mouse: Res<Mouse>, time: Res<Time<Real>>, gizmos: Option<Gizmos<Outline>>) {
    hand.follow(&mouse, time.delta_secs());
    if let Some((cursor, mut gizmos)) = mouse.aim.zip(gizmos) {
        hand.draw_handles(cursor, &mut gizmos);
        hand.draw(cursor, &mut gizmos);
    }
}

pub(super) fn place_entities(world: &mut World) {
    let gestures = std::mem::take(&mut world.resource_mut::<Gestures>().0);
    let Some(tool) = world.resource::<TerrainTools>().tool else { return };
    world.resource_scope(|world, mut tools: Mut<TerrainTools>| {
        world.resource_scope(|world, mut toolbox: Mut<Toolbox>| toolbox.get(tool).place(&gestures, world, &mut tools));
    });
}

/// The ground under what the ray meets. A terrain's flat water hides its bed, so there that is the water.
fn pick(ground: &TerrainSnapshot, ray: Ray3d) -> Option<TerrainHit> {
    let hit = ground.pick(ray)?;
    let surface = hit.position + Vec3::Y * hit.water_depth;
    let to_water = ray.intersect_plane(surface, InfinitePlane3d::new(Vec3::Y)).filter(|_| hit.water_depth > 0.0);
    let under_water =
        to_water.and_then(|distance| Some(TerrainHit { distance, ..ground.ground(ray.get_point(distance).xz())? }));
    under_water.or(Some(hit))
}
