//! Paints scatter, and plants or fells one instance.

use bevy::{ecs::system::SystemState, prelude::*};
use bevy_egui::egui::Ui;

use super::{Action, Gesture, TerrainTools, Tool};
use crate::{
    scatter::{Scatter, ScatterBrush, ScatterEditor, ScatterEdits, ScatterError},
    terrain::TerrainHit,
};

/// In radii: how far the mouse moves between two dabs.
const DAB_SPACING: f32 = 0.25;
/// In the distance to the camera: how near a click must be to the foot of what it fells.
const GRIP: f32 = 0.02;

/// Runs `act` with an editor, and keeps a refusal as the message.
fn edit(world: &mut World, tools: &mut TerrainTools, act: impl FnOnce(&mut ScatterEditor) -> Result<(), ScatterError>) {
    let mut state = SystemState::<ScatterEditor>::new(world);
    if let Ok(Err(error)) = state.get_mut(world).map(|mut editor| act(&mut editor)) {
        tools.message = match error {
            ScatterError::NotReady(_) => "Nothing grows on this terrain: add a kind under Scatter.".into(),
            other => other.to_string(),
        };
    }
}

fn edits_of(world: &World, terrain: Entity) -> ScatterEdits {
    world.get::<ScatterEdits>(terrain).cloned().unwrap_or_default()
}

/// Makes all that has changed since `before` one step to undo.
fn record(world: &World, tools: &mut TerrainTools, terrain: Entity, before: ScatterEdits) {
    tools.history.record_component(terrain, Some(before), Some(edits_of(world, terrain)));
}

pub struct Sowing {
    goal: f32,
    returns_to_rules: bool,
    /// While the button is down: the terrain, its edits before the stroke, and the last dab.
    stroke: Option<(Entity, ScatterEdits, Vec3)>,
}

impl Sowing {
    pub fn toward(goal: f32) -> Self {
        Self { goal, returns_to_rules: false, stroke: None }
    }

    fn dab(&self, world: &mut World, tools: &mut TerrainTools, terrain: Entity, center: Vec3) {
        let brush = ScatterBrush::grow(center, tools.radius)
            .with_goal(if self.returns_to_rules { 0.0 } else { self.goal })
            .with_strength(tools.strength * tools.strength)
            .with_hardness(1.0 - tools.falloff);
        let kind = tools.kind;
        edit(world, tools, |editor| match kind {
            Some(kind) => editor.paint(terrain, kind, &brush),
            None => editor.paint_grass(terrain, &brush),
        });
    }

    /// Dabs go by distance, so a stroke does the same at any speed and frame rate.
    fn drag(&mut self, world: &mut World, tools: &mut TerrainTools, to: Vec3) -> Option<()> {
        const MAX_DABS: f32 = 256.0;
        let &(terrain, _, mut last) = self.stroke.as_ref()?;
        let spacing = (DAB_SPACING * tools.radius).max(last.distance(to) / MAX_DABS).max(1e-3);
        for _ in 0..(last.distance(to) / spacing) as u32 {
            last = last.move_towards(to, spacing);
            self.dab(world, tools, terrain, last);
        }
        self.stroke.as_mut()?.2 = last;
        Some(())
    }
}

impl Tool for Sowing {
    fn hint(&self) -> &'static str {
        if self.goal > 0.0 {
            "Paints the kind that is chosen under Scatter."
        } else {
            "Erases the kind that is chosen under Scatter."
        }
    }

    fn settings(&mut self, ui: &mut Ui, _: &mut String) {
        ui.checkbox(&mut self.returns_to_rules, "Let its rules choose again");
    }

    fn press(&mut self, _: Vec3, _: &TerrainTools) -> Action {
        Action::Place
    }

    fn place(&mut self, gestures: &[Gesture], world: &mut World, tools: &mut TerrainTools) {
        for gesture in gestures {
            match *gesture {
                Gesture::Press(TerrainHit { terrain, position, .. }, _) => {
                    self.stroke = Some((terrain, edits_of(world, terrain), position));
                    self.dab(world, tools, terrain, position);
                }
                Gesture::Drag(ground) => _ = self.drag(world, tools, ground),
                Gesture::Release => {
                    self.stroke
                        .take()
                        .into_iter()
                        .for_each(|(terrain, before, _)| record(world, tools, terrain, before));
                }
            }
        }
    }
}

pub enum OneByOne {
    Plant,
    Fell,
}

fn plant(world: &mut World, tools: &mut TerrainTools, hit: TerrainHit) {
    let Some(index) = tools.kind else { return tools.message = "Grass is painted with Grow.".into() };
    // No two clicks are on quite the same spot, so each gets a turn, a size and a model of its own.
    let [turn, size, model, _] =
        (hit.position.x.to_bits() ^ hit.position.z.to_bits()).wrapping_mul(0x9e37_79b1).to_be_bytes();
    let part = |byte: u8| f32::from(byte) / 255.0;
    let kind =
        world.get::<Scatter>(hit.terrain).and_then(|scatter| scatter.kinds.get(index)).cloned().unwrap_or_default();
    let terrain = world.get::<GlobalTransform>(hit.terrain).copied().unwrap_or_default();
    let up = Quat::from_rotation_arc(*terrain.up(), terrain.up().lerp(hit.normal, kind.align).normalize_or(Vec3::Y));
    let transform = Transform {
        translation: hit.position,
        rotation: up
            * terrain.rotation()
            * Quat::from_rotation_y(kind.turn.start().lerp(*kind.turn.end(), part(turn)).to_radians()),
        scale: terrain.scale().abs() * kind.scale.start().lerp(*kind.scale.end(), part(size)),
    };
    edit(world, tools, |editor| editor.add(hit.terrain, index, model.into(), transform).map(drop));
}

fn fell(editor: &mut ScatterEditor, hit: TerrainHit, ray: Ray3d) -> Result<(), ScatterError> {
    let query = editor.query();
    let foot = hit.position.xz();
    let around = query.within(Rect::from_center_half_size(foot, Vec2::splat((GRIP * hit.distance).min(50.0))))?;
    let nearest =
        around.into_iter().min_by_key(|one| bevy::math::FloatOrd(one.transform.translation.xz().distance(foot)));
    let chosen = query.pick(ray, hit.distance).map(|hit| hit.instance).or(nearest);
    chosen.filter(|one| one.terrain == hit.terrain).map_or(Ok(()), |one| editor.remove(one.terrain, one.id))
}

impl Tool for OneByOne {
    fn hint(&self) -> &'static str {
        match self {
            Self::Plant => "Click to place one of the kind that is chosen under Scatter.",
            Self::Fell => "Click a tree, a bush or a rock to take it away.",
        }
    }

    fn press(&mut self, _: Vec3, _: &TerrainTools) -> Action {
        Action::Place
    }

    fn handles(&self) -> Option<Vec<(Vec3, bool)>> {
        Some(Vec::new())
    }

    fn place(&mut self, gestures: &[Gesture], world: &mut World, tools: &mut TerrainTools) {
        for gesture in gestures {
            let &Gesture::Press(hit, ray) = gesture else { continue };
            let before = edits_of(world, hit.terrain);
            match self {
                Self::Plant => plant(world, tools, hit),
                Self::Fell => edit(world, tools, |editor| fell(editor, hit, ray)),
            }
            record(world, tools, hit.terrain, before);
        }
    }
}
