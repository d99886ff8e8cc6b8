//! Takes the left button for the tools, before the game can see it.

use bevy::{
    ecs::message::MessageMutator,
    input::{ButtonState, mouse::MouseButtonInput},
    prelude::*,
    window::{PrimaryWindow, WindowEvent},
};
use bevy_egui::{EguiContext, egui, input::EguiWantsInput};

use super::TerrainTools;
use crate::overlay::{Overlay, OverlayState};

/// What the mouse did for a tool. Positions are in the window's logical pixels.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Press(Vec2),
    Drag(Vec2),
    Release,
}

#[derive(Resource, Default)]
pub(super) struct Mouse {
    /// Those of this frame, in order.
    pub steps: Vec<Step>,
    /// Where a press would use the tool, or is using it.
    pub aim: Option<Vec2>,
    cursor: Option<Vec2>,
    is_held: bool,
}

/// A message cannot be withdrawn without others being read twice. So it becomes one that means
/// nothing: the release of a button that no mouse has.
fn silence(input: &mut MouseButtonInput) {
    input.button = MouseButton::Other(u16::MAX);
    input.state = ButtonState::Released;
}

pub(super) fn take_clicks(
    (mut events, mut inputs): (If<MessageMutator<WindowEvent>>, If<MessageMutator<MouseButtonInput>>),
    window: Single<(Entity, &Window), With<PrimaryWindow>>,
    mut contexts: Query<(&mut EguiContext, &Camera)>,
    (overlay, state, wants): (Res<Overlay>, Res<State<OverlayState>>, Res<EguiWantsInput>),
    (mut mouse, mut tools): (ResMut<Mouse>, ResMut<TerrainTools>),
) {
    let (primary, window) = *window;
    tools.frames_since_shown = tools.frames_since_shown.saturating_add(1);
    let is_on_show = tools.frames_since_shown <= 1 || (tools.works_hidden && !overlay.visible);
    let is_armed = is_on_show && tools.tool.is_some() && *state.get() != OverlayState::Off;

    // egui says what it wanted a frame ago, and the mouse may since have moved and been pressed.
    let mut is_over_area = |cursor: Vec2| {
        contexts.iter_mut().any(|(mut context, camera)| {
            let context = context.get_mut();
            let corner = camera.physical_viewport_rect().map_or(Vec2::ZERO, |rect| rect.min.as_vec2());
            let point = (cursor * window.scale_factor() - corner) / context.pixels_per_point();
            context
                .layer_id_at(egui::pos2(point.x, point.y))
                .is_some_and(|layer| layer.order != egui::Order::Background)
        })
    };
    let is_wanted_elsewhere =
        wants.is_popup_open() || (wants.wants_any_pointer_input() && !mouse.cursor.is_some_and(&mut is_over_area));
    let mut is_free = |cursor: &Vec2| is_armed && !is_wanted_elsewhere && !is_over_area(*cursor);

    // Only the window's events have presses and moves in their true order.
    let mut taken = Vec::new();
    mouse.steps.clear();
    for event in events.read() {
        match event {
            WindowEvent::CursorMoved(moved) if moved.window == primary => {
                mouse.cursor = Some(moved.position);
                if mouse.is_held {
                    mouse.steps.push(Step::Drag(moved.position));
                }
            }
            WindowEvent::MouseButtonInput(input) if input.button == MouseButton::Left => {
                let cursor = mouse.cursor.or(window.cursor_position()).filter(|_| input.window == primary);
                let step = match input.state {
                    ButtonState::Pressed => cursor.filter(&mut is_free).map(Step::Press),
                    ButtonState::Released => mouse.is_held.then_some(Step::Release),
                };
                mouse.is_held = matches!(step, Some(Step::Press(_)));
                mouse.steps.extend(step);
                taken.push(step.is_some());
                if step.is_some() {
                    silence(input);
                }
            }
            WindowEvent::WindowFocused(focus) if !focus.focused && mouse.is_held => {
                mouse.is_held = false;
                mouse.steps.push(Step::Release);
            }
            _ => {}
        }
    }
    let mut taken = taken.into_iter();
    for input in inputs.read().filter(|input| input.button == MouseButton::Left) {
        if taken.next() == Some(true) {
            silence(input);
        }
    }
    mouse.aim = if mouse.is_held { mouse.cursor } else { window.cursor_position().filter(is_free) };
    tools.is_in_use = mouse.is_held || !mouse.steps.is_empty();
}
