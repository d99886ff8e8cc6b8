//! Keys for the overlay's tools, which here work while it is hidden too.

use bevy::prelude::*;
use bevy_relief::{
    overlay::{TerrainTool, TerrainTools},
    prelude::*,
};

use crate::{Arguments, common::Help};

pub fn plugin(app: &mut App) {
    let mut tools = app.world_mut().resource_mut::<TerrainTools>();
    tools.tool = Some(TerrainTool::Raise);
    tools.works_hidden = true;
    app.add_systems(Update, ((choose_tool, undo_and_save).run_if(not(overlay_wants_keyboard)), show_news).chain());
}

fn choose_tool(keys: Res<ButtonInput<KeyCode>>, layers: Single<&TerrainLayers>, mut tools: ResMut<TerrainTools>) {
    use TerrainTool::*;
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::Digit1 => tools.tool = Some(Raise),
            KeyCode::Digit2 => tools.tool = Some(Lower),
            KeyCode::Digit3 => tools.tool = Some(Flatten),
            KeyCode::Digit4 => tools.tool = Some(Smooth),
            KeyCode::Digit5 if tools.tool == Some(Paint) => {
                tools.layer = (tools.layer + 1) % layers.layers.len().max(1)
            }
            KeyCode::Digit5 => tools.tool = Some(Paint),
            KeyCode::Digit6 => tools.tool = Some(CutHole),
            KeyCode::BracketLeft => tools.radius /= 1.4,
            KeyCode::BracketRight => tools.radius *= 1.4,
            _ => continue,
        }
        let tool = match (tools.tool, layers.layers.get(tools.layer)) {
            (Some(Paint), Some(layer)) => format!("Paint {} (5 again for the next)", layer.name),
            (Some(tool), _) => format!("{tool:?}"),
            (None, _) => "No tool".into(),
        };
        tools.message = format!("{tool}, radius {:.1}", tools.radius);
    }
}

fn undo_and_save(
    keys: Res<ButtonInput<KeyCode>>,
    terrain: Single<Entity, With<Terrain>>,
    (tools, arguments): (ResMut<TerrainTools>, Res<Arguments>),
    mut editor: TerrainEditor,
) {
    // The overlay has Ctrl+Z and Ctrl+Y.
    if keys.any_pressed([KeyCode::ControlLeft, KeyCode::ControlRight, KeyCode::SuperLeft, KeyCode::SuperRight]) {
        return;
    }
    let TerrainTools { history, message, .. } = tools.into_inner();
    let file = &arguments.edits;
    for key in keys.get_just_pressed() {
        // Here the edits of a level are the user's own, to save or replace with the rest.
        if matches!(key, KeyCode::F5 | KeyCode::F9) {
            editor.take_over_level_edits(*terrain).ok();
        }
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
        *message = outcome.unwrap_or_else(|error| error.to_string());
    }
}

fn show_news(tools: Res<TerrainTools>, mut help: ResMut<Help>, mut shown: Local<String>) {
    if *shown != tools.message {
        shown.clone_from(&tools.message);
        help.news.clone_from(&tools.message);
    }
}
