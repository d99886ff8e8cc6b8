//! Keeps systems from running until a game first needs them, so that an unused plugin costs next to nothing.
//!
//! Many of them are added by Bevy's or egui's plugins, in no set that could be given a condition. Those are
//! found by comparing the schedules before and after.

use std::{
    marker::PhantomData,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bevy::{
    ecs::{
        query::QueryFilter,
        schedule::{BoxedCondition, ConditionWithAccess, InternedScheduleLabel, ScheduleLabel, SystemKey},
        system::{ReadOnlySystemParam, StaticSystemParam, SystemParamItem},
    },
    platform::collections::HashSet,
    prelude::*,
    render::{Extract, RenderApp, RenderStartup},
};

/// A run condition that holds from the first such entity on, so that a system misses no removal or message.
pub(crate) fn once_spawned<F: QueryFilter>(entities: Query<(), F>, mut has_been: Local<bool>) -> bool {
    *has_been = *has_been || !entities.is_empty();
    *has_been
}

pub(crate) fn any_asset<A: Asset>(assets: Res<Assets<A>>) -> bool {
    !assets.is_empty()
}

/// Something in the main world that wakes systems. They stay awake, and so miss no removal or message.
pub(crate) trait Need: 'static {
    type Sign: ReadOnlySystemParam + 'static;

    fn has_arisen(sign: &SystemParamItem<Self::Sign>) -> bool;
}

pub(crate) struct AnyEntity<F>(PhantomData<F>);

impl<F: QueryFilter + 'static> Need for AnyEntity<F> {
    type Sign = Query<'static, 'static, (), F>;

    fn has_arisen(entities: &SystemParamItem<Self::Sign>) -> bool {
        !entities.is_empty()
    }
}

pub(crate) struct AnyAsset<A>(PhantomData<A>);

impl<A: Asset> Need for AnyAsset<A> {
    type Sign = Res<'static, Assets<A>>;

    fn has_arisen(assets: &SystemParamItem<Self::Sign>) -> bool {
        !assets.is_empty()
    }
}

/// A run condition that holds from the first need on.
pub(crate) fn once_needed<N: Need>(sign: StaticSystemParam<N::Sign>, mut has_been: Local<bool>) -> bool {
    *has_been = *has_been || N::has_arisen(&sign);
    *has_been
}

/// The systems that `add` adds, to either world, sleep until they are needed.
pub(crate) fn dormant_until<N: Need>(app: &mut App, add: impl FnOnce(&mut App)) {
    let before = Census::of(app);
    add(app);
    before.lull_newcomers::<N>(app);
}

/// Adds a `MaterialPlugin` that sleeps until there is such a material.
pub(crate) fn add_dormant_material<M: Material<Data: Eq + std::hash::Hash + Clone>>(app: &mut App) {
    dormant_until::<AnyAsset<M>>(app, |app| {
        // It adds more systems when it finishes, and plugins finish in the order that they were added.
        let census = Arc::new(OnceLock::new());
        let taken = census.clone();
        app.add_plugins((
            OnFinish(move |app: &mut App| _ = taken.set(Census::of(app))),
            MaterialPlugin::<M>::default(),
            OnFinish(move |app: &mut App| {
                census.get().inspect(|before| before.lull_newcomers::<AnyAsset<M>>(app));
            }),
        ));
    });
}

/// Gives a condition to each system that `add` adds to the main world.
pub(crate) fn add_with_condition<M>(
    app: &mut App,
    condition: impl IntoSystem<(), bool, M, System: ReadOnlySystem> + Copy,
    add: impl FnOnce(&mut App),
) {
    let before = systems_of(app.world());
    add(app);
    restrict_newcomers(app.world_mut(), &before, |_| boxed(condition));
}

struct OnFinish<F>(F);

impl<F: Fn(&mut App) + Send + Sync + 'static> Plugin for OnFinish<F> {
    fn build(&self, _: &mut App) {}

    fn finish(&self, app: &mut App) {
        self.0(app);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

#[derive(Clone, Default)]
struct Alarm(Arc<AtomicBool>);

impl Alarm {
    fn has_rung(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Whether it has rung, now or earlier.
    fn ring_if(&self, is_needed: impl FnOnce() -> bool) -> bool {
        if !self.has_rung() && is_needed() {
            self.0.store(true, Relaxed);
        }
        self.has_rung()
    }
}

type Systems = HashSet<(InternedScheduleLabel, SystemKey)>;

/// The systems of both worlds at one moment.
struct Census {
    main: Systems,
    render: Systems,
}

impl Census {
    fn of(app: &App) -> Self {
        let render = app.get_sub_app(RenderApp).map(|render| systems_of(render.world()));
        Self { main: systems_of(app.world()), render: render.unwrap_or_default() }
    }

    fn lull_newcomers<N: Need>(&self, app: &mut App) {
        // A frame may be drawn while the next is updated, so what draws must be woken by what extracts.
        let (in_main, in_render) = (Alarm::default(), Alarm::default());
        let is_watched_in_main = systems_of(app.world()) != self.main;
        restrict_newcomers(app.world_mut(), &self.main, |_| {
            let in_main = in_main.clone();
            boxed(move |sign: StaticSystemParam<N::Sign>| in_main.ring_if(|| N::has_arisen(&sign)))
        });
        let Some(render) = app.get_sub_app_mut(RenderApp) else { return };
        restrict_newcomers(render.world_mut(), &self.render, |schedule| {
            let (in_main, in_render) = (in_main.clone(), in_render.clone());
            if schedule != ExtractSchedule.intern() {
                boxed(move || in_render.has_rung())
            } else if is_watched_in_main {
                boxed(move || in_render.ring_if(|| in_main.has_rung()))
            } else {
                boxed(move |sign: Extract<N::Sign>| in_render.ring_if(|| N::has_arisen(&sign)))
            }
        });
    }
}

fn boxed<M>(condition: impl IntoSystem<(), bool, M, System: ReadOnlySystem>) -> BoxedCondition {
    Box::new(IntoSystem::into_system(condition))
}

fn systems_of(world: &World) -> Systems {
    let schedules = world.get_resource::<Schedules>().into_iter().flat_map(Schedules::iter);
    schedules
        .flat_map(|(_, schedule)| schedule.graph().systems.iter().map(|(key, ..)| (schedule.label(), key)))
        .collect()
}

fn restrict_newcomers(
    world: &mut World,
    before: &Systems,
    condition_in: impl Fn(InternedScheduleLabel) -> BoxedCondition,
) {
    let run_once = [PreStartup.intern(), Startup.intern(), PostStartup.intern(), RenderStartup.intern()];
    for &(label, key) in systems_of(world).difference(before).filter(|(label, _)| !run_once.contains(label)) {
        let mut schedules = world.resource_mut::<Schedules>();
        if let Some(conditions) = schedules.entry(label).graph_mut().systems.get_conditions_mut(key) {
            conditions.push(ConditionWithAccess::new(condition_in(label)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Resource, Default, Debug, PartialEq)]
    struct Runs {
        older: u32,
        startup: u32,
        dormant: u32,
    }

    #[test]
    fn systems_wake_in_the_frame_of_the_need_and_stay_awake() {
        let mut app = App::new();
        app.init_resource::<Runs>().add_systems(Update, |mut runs: ResMut<Runs>| runs.older += 1);
        dormant_until::<AnyEntity<With<Name>>>(&mut app, |app| {
            app.add_systems(Startup, |mut runs: ResMut<Runs>| runs.startup += 1)
                .add_systems(Update, |mut runs: ResMut<Runs>| runs.dormant += 1);
        });
        app.update();
        assert_eq!(app.world().resource::<Runs>(), &Runs { older: 1, startup: 1, dormant: 0 });
        let named = app.world_mut().spawn(Name::new("Alarm")).id();
        app.update();
        app.world_mut().despawn(named);
        app.update();
        assert_eq!(app.world().resource::<Runs>(), &Runs { older: 3, startup: 1, dormant: 2 });
    }
}
