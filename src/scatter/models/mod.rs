//! Loads or generates each kind's models, and bakes their impostors.

mod catalog;
mod figure;
mod impostor;
mod nursery;
mod raster;

pub(super) use catalog::{Catalog, Lack, Part};
pub(super) use impostor::Extent;

use std::sync::Arc;

use bevy::{
    asset::UntypedAssetId,
    camera::primitives::Aabb,
    ecs::system::{SystemParam, SystemState},
    platform::collections::HashSet,
    prelude::*,
    tasks::{Task, futures::check_ready},
};

use super::{
    placement::Rulebook,
    settings::{Level, Scatter, ScatterKind, ScatterModel, ScatterState, ScatterStatus, Shape, Stage, report_problems},
};
use crate::{background, gpu::compute::ComputeDevice, settings::within};
use figure::{Figure, Swatches};
use nursery::Nursery;

/// The most levels of detail in one model.
const MAX_LEVELS: usize = 8;

/// The models of one terrain's kinds.
#[derive(Component, Default)]
pub(super) struct Models(Vec<Slot>);

pub(super) struct KindModels {
    pub models: Vec<Model>,
    /// No vertex is farther than this from its model's origin.
    pub reach: f32,
    /// Colours, then normals and depths, with a slice for each model.
    pub impostors: Option<[Handle<Image>; 2]>,
    bytes: u64,
}

pub(super) struct Model {
    /// Each with the distance at which it takes over. Those never fall, and the first is 0.
    pub levels: Vec<(f32, Vec<Part>)>,
    /// Its last level's triangles.
    pub figure: Figure,
    /// Around every level: its centre, and its radius as w.
    pub sphere: Vec4,
}

struct Slot {
    key: u32,
    /// What the latest work was begun for: the models, and whether they have impostors.
    wanted: (Vec<ScatterModel>, bool),
    work: Work,
    /// The old ones stay until new ones are ready.
    ready: Option<Arc<KindModels>>,
    /// The assets that they were made from, and whether any has changed since.
    sources: HashSet<UntypedAssetId>,
    is_stale: bool,
}

enum Work {
    Loading,
    Baking(Task<(KindModels, Option<[Image; 2]>)>),
    Done,
    Failed(String),
}

impl Models {
    pub fn of(&self, key: u32) -> Option<&Arc<KindModels>> {
        self.0.iter().find(|slot| slot.key == key)?.ready.as_ref()
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().filter_map(|slot| slot.ready.as_ref()).map(|models| models.bytes).sum()
    }
}

pub(super) struct ModelPlugin;

impl Plugin for ModelPlugin {
    fn build(&self, app: &mut App) {
        let release = |removed: On<Remove, Scatter>, mut terrains: Query<&mut Models>| {
            terrains.get_mut(removed.entity).into_iter().for_each(|mut models| models.0.clear());
        };
        app.register_required_components::<Scatter, Models>()
            .init_resource::<Nursery>()
            .add_observer(release)
            .add_systems(PostUpdate, follow_kinds.run_if(resource_exists::<ComputeDevice>).in_set(Stage::Models));
    }
}

#[derive(SystemParam)]
struct AssetNews<'w, 's> {
    meshes: MessageReader<'w, 's, AssetEvent<Mesh>>,
    images: MessageReader<'w, 's, AssetEvent<Image>>,
    materials: MessageReader<'w, 's, AssetEvent<StandardMaterial>>,
    scenes: Option<MessageReader<'w, 's, AssetEvent<WorldAsset>>>,
}

impl AssetNews<'_, '_> {
    /// Those that have changed, and those that have come.
    fn read(&mut self) -> Vec<(UntypedAssetId, bool)> {
        fn news<A: Asset>(event: &AssetEvent<A>) -> Option<(UntypedAssetId, bool)> {
            match *event {
                AssetEvent::Modified { id } => Some((id.untyped(), false)),
                AssetEvent::Added { id } => Some((id.untyped(), true)),
                _ => None,
            }
        }
        let mut all: Vec<_> = self.meshes.read().filter_map(news).collect();
        all.extend(self.images.read().filter_map(news));
        all.extend(self.materials.read().filter_map(news));
        all.extend(self.scenes.iter_mut().flat_map(MessageReader::read).filter_map(news));
        all
    }
}

fn has_impostors(kind: &ScatterKind) -> bool {
    kind.impostor_distance.is_none_or(|distance| distance < kind.usable_range())
}

fn follow_kinds(
    mut commands: Commands,
    mut terrains: Query<(Entity, Ref<Scatter>, &Rulebook, &mut Models, &mut ScatterStatus)>,
    (mut images, mut news): (ResMut<Assets<Image>>, AssetNews),
    state: Res<State<ScatterState>>,
) {
    let news = news.read();
    for (terrain, scatter, rulebook, mut models, mut status) in &mut terrains {
        let rules = rulebook.rules.iter().filter(|_| *state.get() != ScatterState::Off).flat_map(|rules| &rules.kinds);
        let mut old_slots = std::mem::take(&mut models.0);
        let mut problems = Vec::new();
        for (kind, rules) in scatter.used().iter().zip(rules) {
            let wanted = || (kind.used_models().to_vec(), has_impostors(kind));
            let mut slot = old_slots.extract_if(.., |old| old.key == rules.key).next().unwrap_or_else(|| Slot {
                key: rules.key,
                wanted: wanted(),
                work: Work::Loading,
                ready: None,
                sources: default(),
                is_stale: false,
            });
            if scatter.is_changed() && slot.wanted != wanted() {
                (slot.wanted, slot.work) = (wanted(), Work::Loading);
            }
            slot.advance(&news, &mut images);
            match &slot.work {
                Work::Loading => commands.queue({
                    let key = slot.key;
                    move |world: &mut World| begin(world, terrain, key)
                }),
                Work::Failed(cause) => problems.push(format!("the kind \"{}\" is not drawn: {cause}", kind.name)),
                _ => {}
            }
            models.0.push(slot);
        }
        let is_pending = models.0.iter().any(|slot| matches!(slot.work, Work::Loading | Work::Baking(_)));
        if status.models_pending != is_pending || status.model_problems != problems {
            status.models_pending = is_pending;
            report_problems(terrain, &mut status.model_problems, problems);
        }
    }
}

impl Slot {
    fn advance(&mut self, news: &[(UntypedAssetId, bool)], images: &mut Assets<Image>) {
        let has_failed = matches!(self.work, Work::Failed(_));
        self.is_stale |= news.iter().any(|(id, is_new)| (has_failed || !is_new) && self.sources.contains(id));
        match &mut self.work {
            Work::Baking(task) => {
                let Some((models, pictures)) = check_ready(task) else { return };
                let impostors = pictures.map(|pictures| pictures.map(|picture| images.add(picture)));
                self.ready = Some(Arc::new(KindModels { impostors, ..models }));
                self.work = Work::Done;
            }
            // A bake is let finish, or a material that changes in every frame would never show.
            _ if std::mem::take(&mut self.is_stale) => self.work = Work::Loading,
            _ => {}
        }
    }
}

/// Starts a kind's bake, if all that it needs has loaded.
fn begin(world: &mut World, terrain: Entity, key: u32) {
    let wanted = world.get::<Models>(terrain).and_then(|models| models.0.iter().find(|slot| slot.key == key));
    let Some((wanted, has_impostors)) = wanted.map(|slot| slot.wanted.clone()) else { return };
    let mut swatches = Swatches::default();
    let gathered: Result<Vec<_>, _> = wanted.iter().map(|model| gather(world, model, &mut swatches)).collect();

    let Some(mut models) = world.get_mut::<Models>(terrain) else { return };
    let Some(slot) = models.0.iter_mut().find(|slot| slot.key == key) else { return };
    slot.sources = swatches.sources;
    slot.work = match gathered {
        Ok(models) if models.is_empty() => Work::Failed("it has no models".into()),
        Ok(models) => Work::Baking(background::spawn(bake(models, has_impostors))),
        Err(Lack::Loading) => Work::Loading,
        Err(Lack::Unusable(cause)) => Work::Failed(cause),
    };
    if matches!(slot.work, Work::Failed(_)) {
        slot.ready = None;
    }
}

fn gather(world: &mut World, model: &ScatterModel, swatches: &mut Swatches) -> Result<Model, Lack> {
    let mut levels: Vec<(f32, Vec<Part>)> = Vec::new();
    let mut figure = Figure::default();
    let mut points = Vec::new();
    for level in model.levels.iter().take(MAX_LEVELS) {
        let parts = parts_of(world, level, &mut swatches.sources)?;
        figure = Figure::new(world, &parts, swatches)?;
        points.extend(figure.points());
        let from = levels.last().map_or(0.0, |(before, _)| within(level.from, *before..=1e9));
        levels.push((from, parts));
    }
    let bounds = Aabb::enclosing(&points).ok_or_else(|| Lack::Unusable("a model of its has no triangles".into()))?;
    let radius = points.iter().map(|point| point.distance(bounds.center.into())).fold(0.0, f32::max);
    Ok(Model { levels, figure, sphere: bounds.center.extend(radius) })
}

fn parts_of(world: &mut World, level: &Level, sources: &mut HashSet<UntypedAssetId>) -> Result<Vec<Part>, Lack> {
    match &level.shape {
        &Shape::Plant { plant, seed, is_simple } => return Nursery::parts(world, plant, seed, is_simple),
        Shape::Scene(scene) => _ = sources.insert(scene.id().untyped()),
        _ => {}
    }
    let mut parts = SystemState::<Catalog>::new(world).get(world).map_err(|_| Lack::Loading)?.parts(level)?;
    for part in &mut parts {
        sources.insert(part.mesh.id().untyped());
        part.make_rigid(world)?;
    }
    Ok(parts)
}

async fn bake(models: Vec<Model>, has_impostors: bool) -> (KindModels, Option<[Image; 2]>) {
    let reach = models.iter().map(|model| model.sphere.xyz().length() + model.sphere.w).fold(0.0, f32::max);
    let pictures =
        if has_impostors { Some(impostor::bake(models.iter().map(|model| &model.figure)).await) } else { None };
    // They are in main memory and on the GPU.
    let bytes = pictures.iter().flatten().flat_map(|picture| &picture.data).map(|data| 2 * data.len() as u64).sum();
    (KindModels { models, reach, impostors: None, bytes }, pictures)
}
