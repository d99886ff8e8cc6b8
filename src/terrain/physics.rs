//! Heightfield colliders for Avian, made only where bodies are.

use avian3d::{
    parry::{
        shape::{HeightField, HeightFieldCellStatus, HeightFieldFlags, SharedShape},
        utils::Array2,
    },
    prelude::*,
};
use bevy::{
    math::{DVec2, DVec3},
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    Terrain,
    field::{Field, Sample},
    grid::{Placement, lift, samples_of, touches},
    ground::Ground,
};
use crate::settings::within;

const TILE_CELLS: i32 = 32;
/// A body that nears a heightfield's outer edge is thrown up by it, even where a neighbour carries
/// on level. So colliders overlap, and curve away under each other: by this much, in cells, at each
/// sample past the seam.
const RIM_SINK: [f32; 6] = [0.0, 0.003, 0.009, 0.027, 0.08, 0.24];
const RIM: i32 = RIM_SINK.len() as i32 - 1;
/// Ground is made where a body could be within this time.
const LOOKAHEAD_SECONDS: f32 = 0.25;
/// The most tiles to each side of one body or request.
const MAX_TILES_IN_REACH: f64 = 16.0;

/// Asks for terrain colliders around an entity that is no body, such as one that casts rays.
/// Bodies that can move get them without it.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[non_exhaustive]
pub struct TerrainColliderFocus {
    /// In world units; at most 512 cells.
    #[reflect(@0.0..=1000.0_f32)]
    pub radius: f32,
}

impl TerrainColliderFocus {
    /// Colliders within `radius`.
    pub const fn new(radius: f32) -> Self {
        Self { radius }
    }
}

impl Default for TerrainColliderFocus {
    fn default() -> Self {
        Self::new(16.0)
    }
}

/// Marks a static body that is one square of a terrain, and names that terrain.
///
/// It takes the terrain's `Friction`, `Restitution` and `CollisionLayers`.
#[derive(Component, Debug)]
#[relationship(relationship_target = TerrainColliders)]
pub struct TerrainCollider(Entity);

impl TerrainCollider {
    /// The terrain's entity.
    pub fn terrain(&self) -> Entity {
        self.0
    }
}

/// The colliders that a terrain has at present.
#[derive(Component, Debug)]
#[relationship_target(relationship = TerrainCollider, linked_spawn)]
pub struct TerrainColliders(Vec<Entity>);

#[derive(Component, Default)]
pub(super) struct ColliderTiles {
    tiles: HashMap<IVec2, Entity>,
    /// What the tiles were made from.
    source: Option<(u32, Placement)>,
    surface: Surface,
    edited: HashSet<IVec2>,
}

type Surface = (Option<Friction>, Option<Restitution>, CollisionLayers);

pub(super) fn install(app: &mut App) {
    app.register_type::<TerrainColliderFocus>()
        .register_required_components::<Terrain, ColliderTiles>()
        .add_observer(|removed: On<Remove, Terrain>, mut commands: Commands| {
            commands.entity(removed.entity).queue_silenced(|mut terrain: EntityWorldMut| {
                terrain.despawn_related::<TerrainColliders>().remove::<ColliderTiles>();
            });
        })
        .add_systems(
            FixedPostUpdate,
            update_colliders
                .in_set(super::TerrainSystems)
                .before(PhysicsSystems::First)
                .run_if(resource_exists::<Time<Physics>>),
        );
}

fn tile_samples(tile: IVec2) -> IRect {
    IRect { min: tile * TILE_CELLS, max: (tile + 1) * TILE_CELLS }.inflate(RIM)
}

/// Physics does not step in every frame, so edits are remembered until it does.
pub(super) fn note_edits(mut terrains: Query<(&Ground, &mut ColliderTiles)>) {
    for (ground, mut colliders) in &mut terrains {
        let ColliderTiles { tiles, edited, .. } = &mut *colliders;
        edited.extend(tiles.keys().filter(|&&tile| is_edited(ground, tile)));
    }
}

fn is_edited(ground: &Ground, tile: IVec2) -> bool {
    ground.edited.iter().any(|&samples| touches(samples, tile_samples(tile)))
}

fn update_colliders(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        &Terrain,
        &Ground,
        &mut ColliderTiles,
        (Option<&Friction>, Option<&Restitution>, Option<&CollisionLayers>),
    )>,
    bodies: Query<(Entity, &RigidBody, Option<&LinearVelocity>, Option<&RigidBodyColliders>, Has<Sleeping>)>,
    shapes: Query<&Collider>,
    foci: Query<(Entity, &TerrainColliderFocus)>,
    // `GlobalTransform` is stale for whatever was spawned or moved in this frame.
    transforms: TransformHelper,
) {
    let sphere = |entity: Entity, padding: f32| {
        let transform = transforms.compute_global_transform(entity).ok()?;
        let extent = shapes.get(entity).map_or(0.0, |shape| {
            let bounds = shape.shape().compute_local_aabb();
            bounds.mins.abs().max(bounds.maxs.abs()).length()
        });
        Some((transform.translation(), extent * transform.scale().abs().max_element() + padding))
    };
    let spheres_of = |body: Entity, velocity: Option<&LinearVelocity>, parts: Option<&RigidBodyColliders>| {
        let travel = velocity.map_or(0.0, |velocity| velocity.length() * LOOKAHEAD_SECONDS);
        let parts = parts.into_iter().flat_map(RigidBodyColliders::iter).filter(|&part| part != body);
        parts.chain([body]).filter_map(|part| sphere(part, travel)).collect::<Vec<_>>()
    };
    let mut wanted: Vec<_> =
        foci.iter().filter_map(|(entity, focus)| sphere(entity, focus.radius)).map(|sphere| (sphere, None)).collect();
    for (body, _, velocity, parts, asleep) in bodies.iter().filter(|(_, kind, ..)| !kind.is_static()) {
        wanted.extend(spheres_of(body, velocity, parts).into_iter().map(|sphere| (sphere, asleep.then_some(body))));
    }

    for (entity, terrain, ground, mut colliders, (friction, restitution, layers)) in &mut terrains {
        let transform = transforms.compute_global_transform(entity).unwrap_or_default();
        let placed = ground.placed(terrain, &transform);
        let source = placed.map(|(_, placement)| (ground.revision, placement));
        let surface = (friction.copied(), restitution.copied(), layers.copied().unwrap_or_default());
        let all_stale =
            (std::mem::replace(&mut colliders.source, source), std::mem::replace(&mut colliders.surface, surface))
                != (source, surface);
        let edited = std::mem::take(&mut colliders.edited);
        let is_stale = |tile: IVec2| all_stale || edited.contains(&tile) || is_edited(ground, tile);

        let (mut needed, mut kept) = (HashSet::new(), HashSet::new());
        if let Some((field, placement)) = placed {
            for &(sphere, sleeper) in &wanted {
                needed.extend(tiles_around(field, &placement, sphere, 2.0));
                // Kept a little longer than needed, so a body on a seam does not churn them.
                kept.extend(tiles_around(field, &placement, sphere, 12.0));
                if let Some(body) = sleeper.filter(|_| tiles_around(field, &placement, sphere, 2.0).any(is_stale)) {
                    commands.entity(body).try_remove::<Sleeping>();
                }
            }
        }
        for (_, collider) in colliders
            .tiles
            .extract_if(|&tile, collider| is_stale(tile) || !kept.contains(&tile) || !shapes.contains(*collider))
        {
            commands.entity(collider).try_despawn();
        }
        let Some((field, placement)) = placed else { continue };
        for tile in needed {
            colliders.tiles.entry(tile).or_insert_with(|| {
                let (shape, transform) = heightfield(field, &placement, tile);
                let mut collider =
                    commands.spawn((TerrainCollider(entity), RigidBody::Static, shape, transform, surface.2));
                surface.0.map(|friction| collider.insert(friction));
                surface.1.map(|restitution| collider.insert(restitution));
                collider.id()
            });
        }
    }
}

/// The tiles under a sphere of the world, widened by `margin` cells.
fn tiles_around(
    field: &Field,
    placement: &Placement,
    (center, radius): (Vec3, f32),
    margin: f64,
) -> impl Iterator<Item = IVec2> + use<> {
    let center = placement.to_sample(center).xz();
    let reach = f64::from(within(radius, 0.0..=f32::MAX)) / placement.scale().xz();
    let reach = reach.min(DVec2::splat(MAX_TILES_IN_REACH * f64::from(TILE_CELLS))) + margin;
    let last_cell = field.grid.bounds().max - 1;
    let tile = move |sample: IVec2| sample.min(last_cell).div_euclid(IVec2::splat(TILE_CELLS));
    let samples = field.grid.samples_within(center - reach, center + reach);
    samples.into_iter().flat_map(move |samples| samples_of(IRect { min: tile(samples.min), max: tile(samples.max) }))
}

fn heightfield(field: &Field, placement: &Placement, tile: IVec2) -> (Collider, Transform) {
    let samples = tile_samples(tile);
    let side = samples.width() as usize + 1;
    // Parry's rows run along z, and it stores columns whole.
    let columns: Vec<Sample> = samples_of(IRect::new(0, 0, samples.width(), samples.width()))
        .map(|at| field.sample(samples.min + at.yx()))
        .collect();
    let (scale, rotation, _) = placement.world_from_sample.to_scale_rotation_translation();
    // Heights count from the middle sample, to keep f32 precise on high ground.
    let base = columns[columns.len() / 2].height;
    let sink = |index: usize| {
        let past_seam =
            [index / side, index % side].map(|along| along.abs_diff(side / 2).saturating_sub(TILE_CELLS as usize / 2));
        RIM_SINK[past_seam[0].max(past_seam[1])] * (scale.xz().abs().max_element() / scale.y.abs()) as f32
    };
    let heights = Array2::new(
        side,
        side,
        columns.iter().enumerate().map(|(index, sample)| sample.height - base - sink(index)).collect(),
    );
    let size = (scale * DVec3::new(samples.width().into(), 1.0, samples.width().into())).as_vec3();
    let mut shape = HeightField::with_flags(heights, size, HeightFieldFlags::FIX_INTERNAL_EDGES);

    let own = field.grid.bounds();
    for cell in samples_of(IRect { min: samples.min, max: samples.max - 1 }) {
        let [x, z] = (cell - samples.min).to_array().map(|index| index as usize);
        let hole = |dx: usize, dz: usize| columns[(x + dx) * side + z + dz].hole;
        let whole_cell = cell.cmplt(own.min).any() || cell.cmpge(own.max).any() || hole(1, 0) || hole(0, 1);
        let mut status = HeightFieldCellStatus::empty();
        status.set(HeightFieldCellStatus::LEFT_TRIANGLE_REMOVED, whole_cell || hole(0, 0));
        status.set(HeightFieldCellStatus::RIGHT_TRIANGLE_REMOVED, whole_cell || hole(1, 1));
        shape.set_cell_status(z, x, status);
    }
    let middle = placement.to_world(lift(samples.center().as_dvec2(), base.into()));
    (SharedShape::new(shape).into(), Transform::from_translation(middle).with_rotation(rotation.as_quat()))
}
