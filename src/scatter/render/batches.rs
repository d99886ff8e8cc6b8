//! The few entities through which Bevy draws a terrain's scatter.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::{NoAutoAabb, NoFrustumCulling, RenderLayers, VisibilityRange},
    light::NotShadowCaster,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    render::batching::NoAutomaticBatching,
};

use super::materials::{GrassMaterial, ImpostorMaterial};
use crate::{
    scatter::{
        models::{KindModels, Models, Part},
        settings::{Scatter, ScatterKind},
        stream::Growth,
    },
    settings::within,
};

/// The mesh of impostors or of blades has this many copies, since drawing tiny instances one by one is slow.
pub(super) const COPIES: u32 = 64;
/// In the size of the largest instance, which then has about as many pixels at 720p as its impostor has texels.
const USUAL_IMPOSTOR_DISTANCE: f32 = 8.0;
/// Levels cross-fade from this part of the distance at which one takes over, up to all of it.
const FADE_START: f32 = 0.88;

/// Has `draw.rs` draw the entity's instances in its place.
#[derive(Component)]
#[require(NoFrustumCulling, NoAutomaticBatching, NoAutoAabb, Pickable::IGNORE)]
pub(super) struct Batch;

/// On the parent of some batches. It is no child of the terrain, whose transform they must not have.
#[derive(Component)]
#[relationship(relationship_target = BatchRoots)]
#[require(Transform, Visibility)]
pub(super) struct BatchRoot(Entity);

#[derive(Component)]
#[relationship_target(relationship = BatchRoot, linked_spawn)]
pub(super) struct BatchRoots(Vec<Entity>);

#[derive(Component, Default)]
pub(super) struct Batches {
    pub kinds: Vec<Arc<KindBatches>>,
    pub grass: Option<GrassBatches>,
}

/// Distances are in world units.
pub(super) struct KindBatches {
    pub key: u32,
    pub models: Arc<KindModels>,
    /// For each model.
    pub levels: Vec<Vec<LevelBatches>>,
    pub impostors: Option<ImpostorBatch>,
    pub distances: Distances,
    root: Entity,
    layers: RenderLayers,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Distances {
    /// World units for each of the terrain's.
    unit: f32,
    /// Where the last mesh, and then all, has faded out.
    pub meshes_end: f32,
    pub end: f32,
}

pub(super) struct LevelBatches {
    /// The distances at which it starts and finishes fading in, and then out.
    pub span: Vec4,
    /// An entity with those as its `VisibilityRange`, which puts them where Bevy's shaders look for them.
    pub range: Entity,
    pub parts: Vec<(Entity, Part)>,
    /// Whether any has its origin elsewhere than the model's.
    pub has_offset_parts: bool,
}

pub(super) struct ImpostorBatch {
    pub entity: Entity,
    pub material: Handle<ImpostorMaterial>,
    pub span: Vec4,
}

pub(super) struct GrassBatches {
    /// For near blades and for far ones.
    pub levels: [(Entity, Handle<Mesh>); 2],
    pub material: Handle<GrassMaterial>,
    root: Entity,
    layers: RenderLayers,
}

impl Distances {
    fn new(kind: &ScatterKind, models: &KindModels, transform: &GlobalTransform) -> Self {
        // In coarse steps, so that a terrain that grows smoothly does not remake its batches in every frame.
        let unit = ((within(transform.scale().abs().max_element(), 1e-9..=1e9).log2() * 4.0).round() / 4.0).exp2();
        let size = models.models.iter().map(|model| 2.0 * model.sphere.w).fold(0.0, f32::max);
        let usual = USUAL_IMPOSTOR_DISTANCE * size * kind.usable_scale().max_element();
        let range = kind.usable_range();
        let impostors_from = models.impostors.as_ref().map_or(range, |_| kind.impostor_distance.unwrap_or(usual));
        Self { unit, meshes_end: unit * within(impostors_from, 0.0..=range), end: unit * range }
    }
}

fn span(from: f32, to: f32) -> Vec4 {
    // Bevy divides by the length of each fade.
    let fade_in = if from > 0.0 { vec2(FADE_START * from, from) } else { vec2(-2.0, -1.0) };
    (fade_in, vec2((FADE_START * to).max(from), to)).into()
}

/// Gives a batch pipelines that dither, and never hides it.
fn always_fading() -> VisibilityRange {
    VisibilityRange { start_margin: 0.0..0.0, end_margin: 1e30..2e30, use_aabb: false }
}

/// [`COPIES`] of a flat shape. Each vertex has the number of its copy as its z.
fn copies(corners: &[Vec2], triangles: &[u16]) -> Mesh {
    let positions = (0..COPIES).flat_map(|copy| corners.iter().map(move |corner| corner.extend(copy as f32)));
    let indices =
        (0..COPIES as u16).flat_map(|copy| triangles.iter().map(move |index| index + copy * corners.len() as u16));
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions.collect::<Vec<_>>())
        // Bevy's normal prepass asks for them.
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::Z; corners.len() * COPIES as usize])
        .with_inserted_indices(Indices::U16(indices.collect()))
}

impl KindBatches {
    fn spawn_meshes(&mut self, commands: &mut Commands) {
        let Distances { unit, meshes_end, .. } = self.distances;
        for model in &self.models.models {
            let starts = model.levels.iter().map(|(from, _)| (unit * from).min(meshes_end));
            let ends = starts.clone().skip(1).chain([meshes_end]);
            let shown = model.levels.iter().zip(starts.zip(ends)).filter(|(_, (from, to))| from < to);
            let levels = shown.map(|((_, parts), (from, to))| {
                let span = span(from, to);
                let range =
                    VisibilityRange { start_margin: span.x..span.y, end_margin: span.z..span.w, use_aabb: false };
                let range = commands.spawn((range, ChildOf(self.root))).id();
                let has_offset_parts = parts.iter().any(|part| part.model_from_part.translation != Vec3A::ZERO);
                let parts = parts.iter().map(|part| {
                    let mesh = Mesh3d(part.mesh.clone());
                    let mut batch =
                        commands.spawn((Batch, mesh, always_fading(), self.layers.clone(), ChildOf(self.root)));
                    part.material.put_on(&mut batch);
                    (batch.id(), part.clone())
                });
                LevelBatches { span, range, parts: parts.collect(), has_offset_parts }
            });
            self.levels.push(levels.collect());
        }
    }

    fn spawn_impostors(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        materials: &mut Assets<ImpostorMaterial>,
    ) {
        let Distances { meshes_end, end, .. } = self.distances;
        let Some(pictures) = self.models.impostors.clone().filter(|_| meshes_end < end) else { return };
        let span = span(meshes_end, end);
        let material = materials.add(ImpostorMaterial::new(&self.models, pictures, span));
        let corners = [vec2(-1.0, -1.0), vec2(1.0, -1.0), vec2(1.0, 1.0), vec2(-1.0, 1.0)];
        let look = (Mesh3d(meshes.add(copies(&corners, &[0, 1, 2, 0, 2, 3]))), MeshMaterial3d(material.clone()));
        let entity = commands.spawn((Batch, look, always_fading(), self.layers.clone(), ChildOf(self.root))).id();
        self.impostors = Some(ImpostorBatch { entity, material, span });
    }
}

pub(super) fn follow_models(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        (&Scatter, &Growth, &Models),
        (&GlobalTransform, Option<&RenderLayers>),
        &mut Batches,
    )>,
    roots: Query<(), With<BatchRoot>>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<ImpostorMaterial>>),
) {
    for (terrain, (scatter, growth, models), (transform, layers), mut batches) in &mut terrains {
        let layers = layers.unwrap_or_default();
        let mut old_kinds = std::mem::take(&mut batches.kinds);
        for (kind, stand) in scatter.used().iter().zip(&growth.stands) {
            let Some(models) = models.of(stand.key) else { continue };
            let distances = Distances::new(kind, models, transform);
            let serves = |old: &mut Arc<KindBatches>| {
                Arc::ptr_eq(&old.models, models)
                    && old.distances == distances
                    && old.layers == *layers
                    && roots.contains(old.root)
            };
            let kept = old_kinds.extract_if(.., serves).next();
            batches.kinds.push(kept.unwrap_or_else(|| {
                let mut new = KindBatches {
                    key: stand.key,
                    models: models.clone(),
                    levels: Vec::new(),
                    impostors: None,
                    distances,
                    root: commands.spawn((Name::new(format!("Scatter: {}", kind.name)), BatchRoot(terrain))).id(),
                    layers: layers.clone(),
                };
                new.spawn_meshes(&mut commands);
                new.spawn_impostors(&mut commands, &mut meshes, &mut materials);
                Arc::new(new)
            }));
        }
        old_kinds.iter().for_each(|old| commands.entity(old.root).try_despawn());
    }
}

pub(super) fn follow_grass(
    mut commands: Commands,
    mut terrains: Query<(Entity, &Growth, Option<&RenderLayers>, &mut Batches)>,
    roots: Query<(), With<BatchRoot>>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<GrassMaterial>>),
) {
    for (terrain, growth, layers, mut batches) in &mut terrains {
        let layers = layers.unwrap_or_default();
        let is_outdated =
            |old: &mut GrassBatches| growth.meadow.is_none() || old.layers != *layers || !roots.contains(old.root);
        if let Some(old) = batches.grass.take_if(is_outdated) {
            commands.entity(old.root).try_despawn();
        }
        if growth.meadow.is_none() || batches.grass.is_some() {
            continue;
        }
        // A blade's x runs across it, and its y from the root to the tip.
        let curved = [(-1.0, 0.0), (1.0, 0.0), (-0.85, 0.4), (0.85, 0.4), (-0.5, 0.75), (0.5, 0.75), (0.0, 1.0)];
        let shapes = [
            copies(&curved.map(Vec2::from), &[0, 1, 2, 2, 1, 3, 2, 3, 4, 4, 3, 5, 4, 5, 6]),
            copies(&[vec2(-1.35, 0.0), vec2(1.35, 0.0), Vec2::Y], &[0, 1, 2]),
        ];
        let root = commands.spawn((Name::new("Scatter: grass"), BatchRoot(terrain))).id();
        let material = materials.add(GrassMaterial::default());
        let levels = shapes.map(|shape| {
            let mesh = meshes.add(shape);
            let look = (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), NotShadowCaster);
            (commands.spawn((Batch, look, layers.clone(), ChildOf(root))).id(), mesh)
        });
        batches.grass = Some(GrassBatches { levels, material, root, layers: layers.clone() });
    }
}
