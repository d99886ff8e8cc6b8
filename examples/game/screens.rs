//! The menu, the loading screen and the pause screen.

use bevy::prelude::*;
use bevy_relief::prelude::*;

use crate::Screen;

pub fn plugin(app: &mut App) {
    let finish_loading = |mut next: ResMut<NextState<Screen>>| next.set(Screen::Playing);
    app.add_systems(Update, show_screen.run_if(state_changed::<Screen>))
        .add_systems(Update, press_keys.run_if(not(overlay_wants_keyboard)))
        .add_systems(Update, finish_loading.run_if(in_state(Screen::Loading).and_then(terrain_loaded)));
}

fn show_screen(mut commands: Commands, screen: Res<State<Screen>>) {
    let (title, hint, opacity) = match screen.get() {
        Screen::Menu => ("Crater golf", "Trap the rolling balls in craters. Press Enter to start.", 1.0),
        Screen::Loading => ("Loading", "Raising the mountains", 1.0),
        Screen::Paused => ("Paused", "Escape: go on   M: menu", 0.6),
        Screen::Playing => return,
    };
    let centered = Node {
        width: percent(100),
        height: percent(100),
        flex_direction: FlexDirection::Column,
        align_items: AlignItems::Center,
        justify_content: JustifyContent::Center,
        row_gap: px(16),
        ..default()
    };
    let lines = children![(Text::new(title), TextFont::from_font_size(56.0)), Text::new(hint)];
    commands.spawn((
        centered,
        BackgroundColor(Color::srgba(0.05, 0.08, 0.12, opacity)),
        GlobalZIndex(1),
        DespawnOnExit(*screen.get()),
        lines,
    ));
}

fn press_keys(keys: Res<ButtonInput<KeyCode>>, screen: Res<State<Screen>>, mut next: ResMut<NextState<Screen>>) {
    for key in keys.get_just_pressed() {
        next.set(match (screen.get(), key) {
            (Screen::Menu, KeyCode::Enter) => Screen::Loading,
            (Screen::Playing, KeyCode::Escape) => Screen::Paused,
            (Screen::Paused, KeyCode::Escape) => Screen::Playing,
            (Screen::Paused, KeyCode::KeyM) => Screen::Menu,
            _ => continue,
        });
    }
}
