//! Brushes under the mouse, with undo, save and load.

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{BrushEffect, BrushStroke, TerrainHistory},
};

use crate::{
    Arguments,
    common::{Help, ground::LAYER_NAMES},
};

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
    stroke: Option<BrushStroke>,
    history: TerrainHistory,
}

impl Tools {
    pub fn new(radius: f32) -> Self {
        Self { tool: Tool::Raise, radius, layer: 0, stroke: None, history: default() }
    }

    fn brush(&self, center: Vec3) -> Brush {
        let effect = match self.tool {
            Tool::Raise => BrushEffect::Raise(0.2 * self.radius),
            Tool::Lower => BrushEffect::Raise(-0.2 * self.radius),
            Tool::Flatten => BrushEffect::Flatten,
            Tool::Smooth => BrushEffect::Smooth,
            Tool::Paint => BrushEffect::Paint(self.layer),
            Tool::Hole => BrushEffect::CutHole,
        };
        Brush::new(effect, center, self.radius).with_hardness(0.0)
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
    let hit = ray.and_then(|ray| editor.query().pick(ray));
    if hit.is_none() || !mouse.pressed(MouseButton::Left) {
        tools.stroke = None;
    }
    if mouse.just_pressed(MouseButton::Left) {
        tools.history.end_stroke();
    }
    let Some(hit) = hit else { return };
    let rim = (0..=48)
        .map(|step| hit.position.xz() + tools.radius * Vec2::from_angle(step as f32 / 48.0 * std::f32::consts::TAU));
    let query = editor.query();
    gizmos.linestrip(
        rim.filter_map(|point| query.ground(point))
            .map(|ground| ground.position + Vec3::Y * (ground.water_depth + 0.03 * tools.radius)),
        Color::WHITE,
    );
    if !mouse.pressed(MouseButton::Left) {
        return;
    }

    let brush = tools.brush(hit.position);
    let stroke = tools.stroke.get_or_insert_with(|| BrushStroke::new(brush));
    for dab in stroke.drag_to(hit.position, time.delta_secs()) {
        match editor.apply(hit.terrain, &dab) {
            Ok(inverse) => tools.history.record(hit.terrain, inverse),
            Err(error) => help.news = error.to_string(),
        }
    }
}

fn undo_and_save(
    keys: Res<ButtonInput<KeyCode>>,
    terrain: Single<Entity, With<Terrain>>,
    (tools, mut help, arguments): (ResMut<Tools>, ResMut<Help>, Res<Arguments>),
    mut editor: TerrainEditor,
) {
    let history = &mut tools.into_inner().history;
    let file = &arguments.edits;
    for key in keys.get_just_pressed() {
        let outcome = match key {
            KeyCode::KeyZ => history.undo(&mut editor).map(|did| if did { "Undone" } else { "Nothing to undo" }.into()),
            KeyCode::KeyY => history.redo(&mut editor).map(|did| if did { "Redone" } else { "Nothing to redo" }.into()),
            KeyCode::F5 => editor.save(*terrain, file).map(|()| format!("Saved {}", file.display())),
            KeyCode::F9 => editor.load(*terrain, file).map(|()| {
                history.clear();
                format!("Loaded {}", file.display())
            }),
            _ => continue,
        };
        help.news = outcome.unwrap_or_else(|error| error.to_string());
    }
}
