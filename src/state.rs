//! The Running, Paused and Off switch that every plugin has.

use bevy::{
    prelude::*,
    state::{
        app::StatesPlugin,
        state::{EnterSchedules, ExitSchedules, FreelyMutableState, StateTransitionSystems, TransitionSchedules},
        state_scoped::*,
    },
};

use crate::dormant::add_with_condition;

/// The state of one of this crate's plugins, for code that treats them all alike.
pub trait PluginState: FreelyMutableState + Copy + Default {
    /// The plugin works. This is the default.
    const RUNNING: Self;
    /// What the plugin shows stays on screen but stands still.
    const PAUSED: Self;
    /// The plugin does no GPU work.
    const OFF: Self;
}

/// Declares a plugin's state; the doc comments say what each variant means for that plugin.
macro_rules! plugin_state {
    ($(#[$doc:meta])* $name:ident { $(#[$paused:meta])* Paused, $(#[$off:meta])* Off, }) => {
        $(#[$doc])*
        #[derive(States, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            /// The plugin works.
            #[default]
            Running,
            $(#[$paused])*
            Paused,
            $(#[$off])*
            Off,
        }

        impl $crate::state::PluginState for $name {
            const RUNNING: Self = Self::Running;
            const PAUSED: Self = Self::Paused;
            const OFF: Self = Self::Off;
        }
    };
}
pub(crate) use plugin_state;

/// Lets a plugin's state follow one of the game's.
pub trait FollowState {
    /// Sets a plugin's state from `mapping` at each transition of the game's state `S`.
    ///
    /// Between transitions the plugin's state can still be set directly. While a sub-state does
    /// not exist, the plugin is Off.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_relief::prelude::*;
    /// #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    /// enum Screen {
    ///     #[default]
    ///     Menu,
    ///     Playing,
    /// }
    ///
    /// App::new().follow_state(|screen: &Screen| match screen {
    ///     Screen::Menu => TerrainState::Off,
    ///     Screen::Playing => TerrainState::Running,
    /// });
    /// ```
    fn follow_state<S: States, P: PluginState>(
        &mut self,
        mapping: impl Fn(&S) -> P + Send + Sync + 'static,
    ) -> &mut Self;
}

impl FollowState for App {
    fn follow_state<S: States, P: PluginState>(
        &mut self,
        mapping: impl Fn(&S) -> P + Send + Sync + 'static,
    ) -> &mut Self {
        init_plugin_state::<P>(self);
        // `NextState` would apply a frame late, so this makes the transition itself.
        let follow = move |game: Option<Res<State<S>>>,
                           mut followed: Local<Option<Option<S>>>,
                           mut state: ResMut<State<P>>,
                           mut transitions: MessageWriter<StateTransitionEvent<P>>| {
            let game = game.map(|game| game.get().clone());
            if followed.as_ref() == Some(&game) {
                return;
            }
            let (exited, entered) = (*state.get(), game.as_ref().map_or(P::OFF, &mapping));
            *followed = Some(game);
            if exited != entered {
                *state = State::new(entered);
                transitions.write(StateTransitionEvent {
                    exited: Some(exited),
                    entered: Some(entered),
                    allow_same_state_transitions: false,
                });
            }
        };
        self.add_systems(
            StateTransition,
            follow.after(StateTransitionSystems::DependentTransitions).before(StateTransitionSystems::ExitSchedules),
        )
    }
}

/// Adds the state `P`, unless the game has already chosen its first value.
pub(crate) fn init_plugin_state<P: PluginState>(app: &mut App) {
    if app.get_schedule(StateTransition).is_none() {
        app.add_plugins(StatesPlugin);
    }
    if app.world().contains_resource::<State<P>>() {
        return;
    }
    // This is `init_state`, but for one thing: its dozen systems run only in a frame with a transition.
    app.init_resource::<State<P>>().init_resource::<NextState<P>>().add_message::<StateTransitionEvent<P>>();
    let first = StateTransitionEvent { exited: None, entered: Some(P::default()), allow_same_state_transitions: true };
    app.world_mut().write_message(first);
    let exits =
        (despawn_entities_on_exit_state::<P>, disable_entities_on_exit_state::<P>, enable_entities_on_exit_state::<P>);
    let moves = (despawn_entities_when_state::<P>, disable_entities_when_state::<P>, enable_entities_when_state::<P>);
    let entries = (
        despawn_entities_on_enter_state::<P>,
        disable_entities_on_enter_state::<P>,
        enable_entities_on_enter_state::<P>,
    );
    let has_changed = || on_message::<StateTransitionEvent<P>>;
    let is_changing = |next: Res<NextState<P>>, transitions: Res<Messages<StateTransitionEvent<P>>>| {
        !matches!(*next, NextState::Unchanged) || !transitions.is_empty()
    };
    add_with_condition(app, is_changing, |app| _ = app.edit_schedule(StateTransition, P::register_state));
    app.add_systems(StateTransition, exits.in_set(ExitSchedules::<P>::default()))
        .add_systems(StateTransition, moves.in_set(TransitionSchedules::<P>::default()))
        .add_systems(StateTransition, entries.in_set(EnterSchedules::<P>::default()))
        .configure_sets(StateTransition, ExitSchedules::<P>::default().run_if(has_changed()))
        .configure_sets(StateTransition, TransitionSchedules::<P>::default().run_if(has_changed()))
        .configure_sets(StateTransition, EnterSchedules::<P>::default().run_if(has_changed()));
}

#[cfg(test)]
mod tests {
    use super::*;

    plugin_state! { Lamp { Paused, Off, } }

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    enum Screen {
        #[default]
        Menu,
        Game,
    }

    #[derive(SubStates, Clone, Debug, Default, PartialEq, Eq, Hash)]
    #[source(Screen = Screen::Game)]
    enum Play {
        #[default]
        Active,
        Halted,
    }

    fn after_setting<S: FreelyMutableState>(app: &mut App, state: S) -> Lamp {
        app.world_mut().resource_mut::<NextState<S>>().set(state);
        app.update();
        *app.world().resource::<State<Lamp>>().get()
    }

    #[test]
    fn a_plugins_state_runs_its_schedules_and_scopes_its_entities() {
        let mut app = App::new();
        init_plugin_state::<Lamp>(&mut app);
        app.add_systems(OnEnter(Lamp::Running), |mut commands: Commands| {
            commands.spawn((Name::new("Glow"), DespawnOnExit(Lamp::Running)));
        });
        for (state, glows) in [(Lamp::Paused, 0), (Lamp::Running, 1), (Lamp::Off, 0)] {
            (0..3).for_each(|_| app.update());
            assert_eq!(after_setting(&mut app, state), state);
            assert_eq!(app.world_mut().query::<&Name>().iter(app.world()).count(), glows);
        }
    }

    #[test]
    fn follows_a_sub_state_in_the_same_frame_and_can_be_overridden_between_transitions() {
        let mut app = App::new();
        app.follow_state(|play: &Play| match play {
            Play::Active => Lamp::Running,
            Play::Halted => Lamp::Paused,
        })
        .init_state::<Screen>()
        .add_sub_state::<Play>();

        assert_eq!(after_setting(&mut app, Screen::Menu), Lamp::Off);
        assert_eq!(after_setting(&mut app, Screen::Game), Lamp::Running);
        assert_eq!(after_setting(&mut app, Lamp::Off), Lamp::Off);
        assert_eq!(after_setting(&mut app, Play::Halted), Lamp::Paused);
    }
}
