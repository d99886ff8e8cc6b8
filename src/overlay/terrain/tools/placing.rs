//! What the tools share that place entities, and drag their points.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, Gesture, TerrainTools, Tool};
use crate::{overlay::Overlay, terrain::TerrainHit};

/// A press takes a handle that lies within this part of its distance from the camera.
const GRIP: f32 = 0.015;

/// A component that a [`Placing`] tool makes.
pub trait Shape: Component + Clone + PartialEq {
    const NAME: &str;
    const HINT: &str;
    /// Whether it is a line through points. Otherwise it stands at its entity.
    const IS_LINE: bool = false;

    /// A line is given its first two points, in the terrain's space.
    fn new(points: &[Vec3]) -> Self;

    fn points(&mut self) -> Option<&mut Vec<Vec3>> {
        None
    }

    /// Why it does not show, if it does not.
    fn trouble(_entity: EntityRef) -> Option<&'static str> {
        None
    }
}

/// All that the tool can change of an entity. One that has been deleted keeps its id, for undo.
type State<S> = (Option<S>, Transform);

fn state_of<S: Shape>(world: &World, entity: Entity) -> State<S> {
    (world.get::<S>(entity).cloned(), world.get::<Transform>(entity).copied().unwrap_or_default())
}

fn set_state<S: Shape>(world: &mut World, entity: Entity, (shape, transform): State<S>) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    entity.insert(transform);
    match shape {
        Some(shape) => entity.insert(shape),
        None => entity.remove::<S>(),
    };
}

#[derive(Clone, Copy, PartialEq)]
struct Handle {
    entity: Entity,
    /// Which of a line's points.
    index: usize,
}

pub struct Placing<S: Shape> {
    chosen: Option<Handle>,
    terrain: Option<Entity>,
    /// In the world: the first click of a line that has no entity yet.
    first_point: Option<Vec3>,
    /// While the button is down: how the chosen entity was, and the way from the mouse's ground to its handle.
    held: Option<(State<S>, Vec3)>,
    /// In the world.
    handles: Vec<(Handle, Vec3)>,
    wants_delete: bool,
    trouble: Option<&'static str>,
}

impl<S: Shape> Default for Placing<S> {
    fn default() -> Self {
        Self {
            chosen: None,
            terrain: None,
            first_point: None,
            held: None,
            handles: Vec::new(),
            wants_delete: false,
            trouble: None,
        }
    }
}

impl<S: Shape> Placing<S> {
    fn find_handles(&mut self, world: &mut World) {
        self.handles.clear();
        for (entity, shape, place) in world.query::<(Entity, &S, &GlobalTransform)>().iter(world) {
            let points = shape.clone().points().map_or(vec![Vec3::ZERO], std::mem::take);
            let handles = points
                .into_iter()
                .enumerate()
                .map(|(index, point)| (Handle { entity, index }, place.transform_point(point)));
            self.handles.extend(handles);
        }
        self.chosen = self.chosen.filter(|chosen| self.handles.iter().any(|(handle, _)| handle == chosen));
        self.trouble = self.chosen.and_then(|chosen| S::trouble(world.entity(chosen.entity)));
    }

    /// Takes a handle, adds a point after the chosen one, or makes a new entity.
    fn take_or_add(&mut self, world: &mut World, hit: TerrainHit) -> Option<()> {
        self.terrain = Some(hit.terrain);
        let distance_to = |point: Vec3| point.xz().distance(hit.position.xz());
        let nearest = self.handles.iter().min_by(|a, b| distance_to(a.1).total_cmp(&distance_to(b.1)));
        if let Some(&(handle, point)) = nearest.filter(|(_, point)| distance_to(*point) < GRIP * hit.distance) {
            self.chosen = Some(handle);
            self.held = Some((state_of(world, handle.entity), point - hit.position));
            return Some(());
        }
        if let Some(Handle { entity, index }) = self.chosen.filter(|_| S::IS_LINE) {
            let before = state_of::<S>(world, entity);
            let point = world.get::<GlobalTransform>(entity)?.affine().inverse().transform_point3(hit.position);
            let mut shape = before.0.clone()?;
            // From its first point, a line grows backward.
            let index = if index == 0 { 0 } else { index + 1 };
            shape.points()?.insert(index, point);
            world.entity_mut(entity).insert(shape);
            self.chosen = Some(Handle { entity, index });
            self.held = Some((before, Vec3::ZERO));
            return Some(());
        }
        if S::IS_LINE && self.first_point.is_none() {
            self.first_point = Some(hit.position);
            return Some(());
        }
        let terrain_place = *world.get::<GlobalTransform>(hit.terrain)?;
        let in_world = self.first_point.take().into_iter().chain([hit.position]);
        let points: Vec<_> = in_world.map(|point| terrain_place.affine().inverse().transform_point3(point)).collect();
        let transform = if S::IS_LINE { Transform::IDENTITY } else { Transform::from_translation(points[0]) };
        let place = (transform, terrain_place.mul_transform(transform), ChildOf(hit.terrain));
        let entity = world.spawn((Name::new(S::NAME), S::new(&points), place)).id();
        self.chosen = Some(Handle { entity, index: points.len() - 1 });
        self.held = Some(((None, transform), Vec3::ZERO));
        Some(())
    }

    fn drag(&mut self, world: &mut World, ground: Vec3) -> Option<()> {
        let (Handle { entity, index }, (_, offset)) = self.chosen.zip(self.held.as_ref())?;
        let (mut shape, mut transform) = state_of::<S>(world, entity);
        let space = if S::IS_LINE { Some(entity) } else { world.get::<ChildOf>(entity).map(ChildOf::parent) };
        let space = space.and_then(|space| world.get::<GlobalTransform>(space)).copied().unwrap_or_default();
        let point = space.affine().inverse().transform_point3(ground + *offset);
        match shape.as_mut()?.points() {
            Some(points) => *points.get_mut(index)? = point,
            None => transform.translation = point,
        }
        set_state(world, entity, (shape, transform));
        Some(())
    }

    /// Removes the chosen point, or the whole if that leaves too few.
    fn delete(&mut self, world: &mut World, tools: &mut TerrainTools) -> Option<()> {
        let Handle { entity, index } = self.chosen?;
        let before = state_of::<S>(world, entity);
        let mut shape = before.0.clone()?;
        let stays = shape.points().filter(|points| points.len() > 2).map(|points| points.remove(index)).is_some();
        set_state(world, entity, (stays.then_some(shape), before.1));
        self.record(world, tools, before);
        self.chosen = Some(Handle { entity, index: index.saturating_sub(1) });
        Some(())
    }

    fn record(&self, world: &World, tools: &mut TerrainTools, before: State<S>) {
        let Some((Handle { entity, .. }, terrain)) = self.chosen.zip(self.terrain) else { return };
        let after = state_of::<S>(world, entity);
        if after != before {
            let restore = |state: State<S>| move |world: &mut World| set_state(world, entity, state.clone());
            tools.history.record_commands(terrain, restore(before), restore(after));
        }
    }
}

impl<S: Shape> Tool for Placing<S> {
    fn hint(&self) -> &'static str {
        self.trouble.unwrap_or(S::HINT)
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.horizontal(|ui| {
            let is_drawing = self.chosen.is_some() || self.first_point.is_some();
            if S::IS_LINE && ui.add_enabled(is_drawing, egui::Button::new("Finish it")).clicked() {
                (self.chosen, self.first_point) = (None, None);
            }
            let label = if S::IS_LINE { "Delete the point" } else { "Delete it" };
            self.wants_delete |= ui.add_enabled(self.chosen.is_some(), egui::Button::new(label)).clicked();
            ui.weak("Settings: Entities tab");
        });
    }

    fn press(&mut self, _: Vec3, _: &TerrainTools) -> Action {
        Action::Place
    }

    fn start(&self) -> Option<Vec3> {
        let chosen = self.handles.iter().find(|(handle, _)| S::IS_LINE && Some(*handle) == self.chosen);
        self.first_point.or(chosen.map(|(_, point)| *point))
    }

    fn handles(&self) -> Option<Vec<(Vec3, bool)>> {
        Some(self.handles.iter().map(|&(handle, point)| (point, Some(handle) == self.chosen)).collect())
    }

    fn place(&mut self, gestures: &[Gesture], world: &mut World, tools: &mut TerrainTools) {
        self.find_handles(world);
        for gesture in gestures {
            match *gesture {
                Gesture::Press(hit, _) => _ = self.take_or_add(world, hit),
                Gesture::Drag(ground) => _ = self.drag(world, ground),
                Gesture::Release => {
                    if let Some((before, _)) = self.held.take() {
                        self.record(world, tools, before);
                        world.resource_mut::<Overlay>().selected = self.chosen.map(|handle| handle.entity);
                    }
                }
            }
        }
        if std::mem::take(&mut self.wants_delete) {
            self.delete(world, tools);
        }
    }
}
