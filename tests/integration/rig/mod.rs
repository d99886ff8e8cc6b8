//! A headless app that tests step by hand. Dropping it checks that the GPU saw no error.

pub mod bumpy;
mod gpu;
pub mod log;
mod picture;
mod scatter;
pub mod skyline;
mod terrain;
mod triangles;

pub use picture::Picture;
pub use triangles::Triangles;

use std::{
    path::{Path, PathBuf},
    sync::{PoisonError, RwLock},
    time::{Duration, Instant},
};

use bevy::{
    app::Plugins,
    camera::{RenderTarget, ScalingMode, ShadowLodOrigin},
    ecs::system::RunSystemOnce,
    log::LogPlugin,
    prelude::*,
    render::{
        RenderApp,
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        render_resource::{CachedPipelineState, PipelineCache, PipelineDescriptor, PollType},
        renderer::RenderDevice,
        settings::WgpuSettings,
    },
    shader::ShaderCacheError,
    state::state::FreelyMutableState,
    time::TimeUpdateStrategy,
};
use bevy_relief::{
    prelude::*,
    scatter::{Scatter, ScatterStatus},
    water::LakeStatus,
};

use crate::common::{self, headless};

pub const FRAME: Duration = Duration::from_micros(15_625);

/// The log is shared by the whole process, so a test that reads it must run alone.
static TURN: RwLock<()> = RwLock::new(());

pub fn alone() -> impl Drop {
    let turn = TURN.write().unwrap_or_else(PoisonError::into_inner);
    log::take();
    turn
}

pub fn with_others() -> impl Drop {
    TURN.read().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the calling test again in a process of its own, after the shell command `before`.
/// Returns whether this is that process.
pub fn in_own_process(before: &str) -> bool {
    if std::env::var_os("RELIEF_OWN_PROCESS").is_some() {
        return true;
    }
    let (_turn, test) = (alone(), std::thread::current());
    let mut shell = std::process::Command::new("sh");
    shell.arg("-c").arg(format!("{before} && exec \"$0\" --exact \"$1\"")).arg(std::env::current_exe().unwrap());
    let report =
        String::from_utf8(shell.arg(test.name().unwrap()).env("RELIEF_OWN_PROCESS", "1").output().unwrap().stdout)
            .unwrap();
    assert!(report.contains("1 passed"), "{report}");
    false
}

/// A file of outside data, from the folder that `RELIEF_TEST_DATA` names.
pub fn outside_data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("RELIEF_TEST_DATA").expect("RELIEF_TEST_DATA names the folder of test data")).join(name)
}

#[derive(Resource, Default)]
pub struct GpuErrors(pub Vec<String>);

pub struct Rig {
    pub app: App,
    turn: Option<Box<dyn std::any::Any>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(ReliefPlugins)
    }

    pub fn with<M>(plugins: impl Plugins<M>) -> Self {
        let turn = with_others();
        Self::build(default(), plugins).holding(turn)
    }

    /// For a test that reads the log.
    pub fn alone() -> Self {
        let turn = alone();
        Self::build(default(), ReliefPlugins).holding(turn)
    }

    pub fn holding(mut self, turn: impl std::any::Any) -> Self {
        self.turn = Some(Box::new(turn));
        self
    }

    pub fn build<M>(settings: WgpuSettings, plugins: impl Plugins<M>) -> Self {
        let mut app = App::new();
        app.add_plugins(Self::bevy(settings)).add_plugins(plugins);
        Self::start(app)
    }

    pub fn bevy(settings: WgpuSettings) -> bevy::app::PluginGroupBuilder {
        log::capture();
        headless::plugins(settings).disable::<LogPlugin>().disable::<bevy::app::TerminalCtrlCHandlerPlugin>()
    }

    pub fn start(mut app: App) -> Self {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME)).init_resource::<GpuErrors>();
        app.insert_resource(RenderErrorHandler(|error, world, _| {
            world.resource_mut::<GpuErrors>().0.push(format!("{error:?}"));
            RenderErrorPolicy::Ignore
        }));
        headless::start(&mut app);
        Self { app, turn: None }
    }

    /// With no renderer at all.
    pub fn server<M>(plugins: impl Plugins<M>) -> Self {
        log::capture();
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, TransformPlugin)).add_plugins(plugins);
        Self::start(app)
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn render_world(&mut self) -> &mut World {
        self.app.sub_app_mut(RenderApp).world_mut()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world().spawn(bundle).id()
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.world().entity_mut(entity).insert(bundle);
    }

    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.app.world().get(entity).unwrap()
    }

    pub fn edit<C: Component<Mutability = bevy::ecs::component::Mutable>>(&mut self, entity: Entity) -> &mut C {
        self.world().get_mut::<C>(entity).unwrap().into_inner()
    }

    pub fn add<A: Asset>(&mut self, asset: impl Into<A>) -> Handle<A> {
        self.world().resource_mut::<Assets<A>>().add(asset)
    }

    pub fn asset<A: Asset>(&mut self, handle: &Handle<A>) -> &mut A {
        self.world().resource_mut::<Assets<A>>().into_inner().get_mut(handle).unwrap().into_inner()
    }

    pub fn load<A: Asset>(&mut self, path: impl Into<PathBuf>) -> Handle<A> {
        self.world().resource::<AssetServer>().load(path.into())
    }

    pub fn mesh<M: Material>(&mut self, mesh: impl Into<Mesh>, material: M, transform: Transform) -> Entity {
        let parts = (Mesh3d(self.add(mesh)), MeshMaterial3d::<M>(self.add(material)));
        self.spawn((parts, transform))
    }

    pub fn run<Out, M>(&mut self, system: impl IntoSystem<(), Out, M>) -> Out
    where
        Out: 'static,
    {
        self.world().run_system_once(system).unwrap()
    }

    pub fn set_state<S: FreelyMutableState>(&mut self, state: S) {
        self.world().resource_mut::<NextState<S>>().set(state);
    }

    pub fn messages<M: Message>(&mut self) -> Vec<M> {
        self.world().resource_mut::<Messages<M>>().drain().collect()
    }

    /// A camera that draws exact values, on black, into an image of its own.
    pub fn camera(&mut self, size: UVec2, transform: Transform) -> Entity {
        let target = RenderTarget::from(self.add::<Image>(headless::target(size)));
        self.spawn((Camera3d::default(), common::plain_output(), target, transform, ShadowLodOrigin))
    }

    /// An orthographic one that sees `height` world units from top to bottom.
    pub fn flat_camera(&mut self, size: UVec2, height: f32, transform: Transform) -> Entity {
        let camera = self.camera(size, transform);
        let scaling_mode = ScalingMode::FixedVertical { viewport_height: height };
        self.insert(
            camera,
            Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() }),
        );
        camera
    }

    /// Runs frames, each to its end on the GPU.
    pub fn frames(&mut self, count: u32) {
        for _ in 0..count {
            self.app.update();
            if let Some(device) = self.app.world().get_resource::<RenderDevice>() {
                device.poll(PollType::wait_indefinitely()).ok();
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        self.frames(1);
        while !done(self) {
            assert_eq!(self.gpu_errors().first(), None, "{:?}", log::take());
            assert!(
                start.elapsed().as_secs() < 150,
                "it never finished: {:?} {:?}",
                self.waiting_pipelines(),
                log::take()
            );
            self.frames(1);
        }
    }

    /// Runs until everything has loaded and stands still.
    #[track_caller]
    pub fn settle(&mut self) {
        let mut calm = 0;
        self.until(|rig| {
            calm = if rig.is_settled() { calm + 1 } else { 0 };
            calm == 3
        });
    }

    pub fn is_settled(&mut self) -> bool {
        let compiled = self.waiting_pipelines().is_empty();
        let world = self.world();
        compiled
            && world.query::<&TerrainStatus>().iter(world).all(|status| status.is_settled())
            && world.query_filtered::<&ScatterStatus, With<Scatter>>().iter(world).all(ScatterStatus::is_settled)
            && world.query::<&LakeStatus>().iter(world).all(LakeStatus::is_settled)
            && world.query::<&LifeStatus>().iter(world).all(LifeStatus::is_settled)
            && world
                .get_resource::<Assets<NormalMapped>>()
                .is_none_or(|all| all.iter().all(|(_, material)| material.is_ready()))
            && world
                .get_resource::<Assets<SphereMaterial>>()
                .is_none_or(|all| all.iter().all(|(_, material)| material.extension.is_ready()))
    }

    /// The labels of the pipelines that have yet to compile.
    fn waiting_pipelines(&self) -> Vec<String> {
        let Some(render) = self.app.get_sub_app(RenderApp) else { return Vec::new() };
        let cache = render.world().resource::<PipelineCache>();
        let labels = cache.waiting_pipelines().filter_map(|id| match &cache.pipelines().nth(id)?.descriptor {
            PipelineDescriptor::RenderPipelineDescriptor(pipeline) => Some(pipeline.label.clone()),
            // Under WebGL2 limits, Bevy queues one with no shader, which waits for ever.
            PipelineDescriptor::ComputePipelineDescriptor(pipeline) => {
                (pipeline.shader != Handle::default()).then(|| pipeline.label.clone())
            }
        });
        labels.map(|label| label.unwrap_or_default().into()).collect()
    }

    fn gpu_errors(&self) -> Vec<String> {
        let caches = self.app.get_sub_app(RenderApp).and_then(|render| render.world().get_resource::<PipelineCache>());
        let broken =
            caches.into_iter().flat_map(PipelineCache::pipelines).filter_map(|pipeline| match &pipeline.state {
                CachedPipelineState::Err(
                    error @ (ShaderCacheError::ProcessShaderError(_) | ShaderCacheError::CreateShaderModule(_)),
                ) => Some(error.to_string()),
                _ => None,
            });
        broken.chain(self.app.world().resource::<GpuErrors>().0.clone()).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let errors = self.gpu_errors();
        assert!(errors.is_empty() || std::thread::panicking(), "{:?}\n{:?}", &errors[..1], log::take());
    }
}

pub fn looking(from: Vec3, at: Vec3) -> Transform {
    Transform::from_translation(from).looking_at(at, if from.xz() == at.xz() { Vec3::NEG_Z } else { Vec3::Y })
}

pub fn degrees(a: Vec3, b: Vec3) -> f32 {
    a.cross(b).length().atan2(a.dot(b)).to_degrees()
}

/// The mean and the largest of at least one value.
pub fn mean_and_worst(values: impl IntoIterator<Item = f32>) -> (f32, f32) {
    let values: Vec<_> = values.into_iter().collect();
    assert!(!values.is_empty() && values.iter().all(|value| value.is_finite()));
    (values.iter().sum::<f32>() / values.len() as f32, values.iter().copied().fold(f32::MIN, f32::max))
}

/// Every pixel of a picture of this size, row by row.
pub fn pixels(size: UVec2) -> impl Iterator<Item = UVec2> + Clone {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| uvec2(x, y)))
}

/// From -1 to 1.
pub fn signed(random: &mut fastrand::Rng) -> f32 {
    2.0 * random.f32() - 1.0
}
