//! Brushes under the mouse, with undo, save and load.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, EditError, TerrainEdit},
};

use crate::{
    Arguments,
    common::{Help, ground::LAYER_NAMES},
};

const STROKES_KEPT: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Raise,
    Lower,
    Flatten,
    Smooth,
    Paint,
    Hole,
}

#[derive(Resource)]
pub struct Tools {
    tool: Tool,
    radius: f32,
    layer: usize,
    /// The height at which the present stroke began.
    level: f32,
    /// A stroke is the inverses of its dabs, in the order that they were made.
    undo: Vec<Vec<TerrainEdit>>,
    redo: Vec<Vec<TerrainEdit>>,
}

impl Tools {
    pub fn new(radius: f32) -> Self {
        Self { tool: Tool::Raise, radius, layer: 0, level: 0.0, undo: Vec::new(), redo: Vec::new() }
    }
}

pub fn plugin(app: &mut App) {
    // With the overlay open, a click selects instead.
    let mouse_is_free = |overlay: Res<Overlay>| !overlay.visible;
    let systems = ((choose_tool, undo_and_save).run_if(not(overlay_wants_keyboard)), use_tool.run_if(mouse_is_free));
    app.add_systems(Update, systems.chain().run_if(resource_exists::<Tools>));
}

fn choose_tool(keys: Res<ButtonInput<KeyCode>>, mut tools: ResMut<Tools>, mut help: ResMut<Help>) {
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::Digit1 => tools.tool = Tool::Raise,
            KeyCode::Digit2 => tools.tool = Tool::Lower,
            KeyCode::Digit3 => tools.tool = Tool::Flatten,
            KeyCode::Digit4 => tools.tool = Tool::Smooth,
            KeyCode::Digit5 if tools.tool == Tool::Paint => tools.layer = (tools.layer + 1) % LAYER_NAMES.len(),
            KeyCode::Digit5 => tools.tool = Tool::Paint,
            KeyCode::Digit6 => tools.tool = Tool::Hole,
            KeyCode::BracketLeft => tools.radius /= 1.4,
            KeyCode::BracketRight => tools.radius *= 1.4,
            _ => continue,
        }
        let paint = if tools.tool == Tool::Paint {
            format!(" {} (5 again for the next)", LAYER_NAMES[tools.layer])
        } else {
            String::new()
        };
        help.news = format!("{:?}{paint}, radius {:.1}", tools.tool, tools.radius);
    }
}

fn use_tool(
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    (mouse, time): (Res<ButtonInput<MouseButton>>, Res<Time>),
    (mut tools, mut help): (ResMut<Tools>, ResMut<Help>),
    mut editor: TerrainEditor,
    mut gizmos: Gizmos,
) {
    let ray = window.cursor_position().and_then(|cursor| camera.0.viewport_to_world(camera.1, cursor).ok());
    if mouse.just_pressed(MouseButton::Left) {
        tools.redo.clear();
        tools.undo.retain(|stroke| !stroke.is_empty());
        tools.undo.push(Vec::new());
        let forgotten = tools.undo.len().saturating_sub(STROKES_KEPT);
        tools.undo.drain(..forgotten);
    }
    let Some(hit) = ray.and_then(|ray| editor.query().pick(ray)) else { return };
    let rim = (0..=48)
        .map(|step| hit.position.xz() + tools.radius * Vec2::from_angle(step as f32 / 48.0 * std::f32::consts::TAU));
    let query = editor.query();
    gizmos.linestrip(
        rim.filter_map(|point| query.ground(point))
            .map(|ground| ground.position + Vec3::Y * (ground.water_depth + 0.03 * tools.radius)),
        Color::WHITE,
    );
    if mouse.just_pressed(MouseButton::Left) {
        tools.level = hit.position.y;
    }
    if !mouse.pressed(MouseButton::Left) {
        return;
    }

    let effect = match tools.tool {
        Tool::Raise => BrushEffect::Raise(0.2 * tools.radius),
        Tool::Lower => BrushEffect::Raise(-0.2 * tools.radius),
        Tool::Flatten => BrushEffect::Flatten,
        Tool::Smooth => BrushEffect::Smooth,
        Tool::Paint => BrushEffect::Paint(tools.layer),
        Tool::Hole => BrushEffect::CutHole,
    };
    let brush = Brush::new(effect, hit.position.with_y(tools.level), tools.radius)
        .with_hardness(0.0)
        .with_strength((5.0 * time.delta_secs()).min(1.0));
    match (editor.apply(hit.terrain, &brush), tools.undo.last_mut()) {
        (Ok(inverse), Some(stroke)) => stroke.push(inverse),
        (Ok(inverse), None) => tools.undo.push(vec![inverse]),
        (Err(error), _) => help.news = error.to_string(),
    }
}

fn undo_and_save(
    keys: Res<ButtonInput<KeyCode>>,
    terrain: Single<Entity, With<Terrain>>,
    (tools, mut help, arguments): (ResMut<Tools>, ResMut<Help>, Res<Arguments>),
    mut editor: TerrainEditor,
) {
    let (Tools { undo, redo, .. }, file) = (tools.into_inner(), &arguments.edits);
    for key in keys.get_just_pressed() {
        let outcome = match key {
            KeyCode::KeyZ => take_back(&mut editor, *terrain, undo, redo).map(|()| "Undone".into()),
            KeyCode::KeyY => take_back(&mut editor, *terrain, redo, undo).map(|()| "Redone".into()),
            KeyCode::F5 => editor.save(*terrain, file).map(|()| format!("Saved {}", file.display())),
            KeyCode::F9 => editor.load(*terrain, file).map(|()| {
                (*undo, *redo) = default();
                format!("Loaded {}", file.display())
            }),
            _ => continue,
        };
        help.news = outcome.unwrap_or_else(|error| error.to_string());
    }
}

fn take_back(
    editor: &mut TerrainEditor,
    terrain: Entity,
    from: &mut Vec<Vec<TerrainEdit>>,
    to: &mut Vec<Vec<TerrainEdit>>,
) -> Result<(), EditError> {
    if let Some(stroke) = from.pop() {
        to.push(stroke.iter().rev().map(|dab| editor.revert(terrain, dab)).collect::<Result<_, _>>()?);
    }
    Ok(())
}
