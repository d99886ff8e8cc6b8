//! Static colliders for the instances that bodies are near.

use avian3d::prelude::*;
use bevy::{
    ecs::schedule::ScheduleLabel,
    math::DAffine3,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    models::{Catalog, Lack},
    placement::{Grower, Habitat, Rulebook, ScatterEdits, ScatterInstance},
    settings::{Scatter, ScatterCollider, ScatterKind, ScatterSystems},
};
use crate::{
    settings::within,
    terrain::{Area, Bodies, Lands, TerrainColliderFocus, TerrainStage, physics_schedules, samples_of},
};

/// In the terrain's units.
const CELL: f64 = 16.0;
/// The most to each side of a body or a focus, and along a body's way.
const MAX_REACH: f64 = 256.0;
const LOOKAHEAD_SECONDS: f32 = 0.25;
/// A trunk goes this far into the ground, in radii, so that nothing slips under it on a slope.
const ROOT_DEPTH: f32 = 2.0;

#[derive(Component)]
#[relationship(relationship_target = Solids)]
struct SolidOn(Entity);

#[derive(Component)]
#[relationship_target(relationship = SolidOn, linked_spawn)]
struct Solids(Vec<Entity>);

#[derive(Component, Default)]
struct Cells {
    habitat: Option<Habitat>,
    world_from_map: DAffine3,
    /// The kinds that `shapes` were made for. Nothing while a model of theirs loads.
    kinds: Option<Vec<ScatterKind>>,
    /// For each kind, and each of its models.
    shapes: Vec<Vec<Option<Collider>>>,
    /// How far from its origin the largest shape reaches.
    reach: f64,
    cells: HashMap<IVec2, Vec<(ScatterInstance, Entity)>>,
}

pub(super) struct ColliderPlugin;

impl Plugin for ColliderPlugin {
    fn build(&self, app: &mut App) {
        let release = |removed: On<Remove, Scatter>, mut terrains: Query<&mut Cells>, mut commands: Commands| {
            if let Ok(mut cells) = terrains.get_mut(removed.entity) {
                std::mem::take(&mut *cells).despawn_all(&mut commands);
            }
        };
        app.register_required_components::<Scatter, Cells>().add_observer(release);
    }

    /// Avian's plugins may come after this one, so only now is its schedule known.
    fn finish(&self, app: &mut App) {
        for schedule in physics_schedules(app) {
            let system = update_colliders.run_if(any_with_component::<Scatter>).after(TerrainStage::Physics);
            app.add_systems(schedule, system.before(PhysicsSystems::First).in_set(MakeColliders));
            // In `PostUpdate`, physics comes before transforms are propagated, and scatter's other systems after.
            if schedule != PostUpdate.intern() {
                app.configure_sets(schedule, MakeColliders.in_set(ScatterSystems));
            }
        }
    }
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct MakeColliders;

fn update_colliders(
    mut commands: Commands,
    mut terrains: Query<(Entity, (Ref<Scatter>, &Rulebook, &ScatterEdits), Option<&CollisionLayers>, &mut Cells)>,
    (scene, foci): (Bodies, Query<(Entity, &TerrainColliderFocus)>),
    (lands, catalog): (Lands, Catalog),
) {
    // The ends of each sphere's way through the world, and its radius.
    let mut ways = Vec::new();
    for body in scene.movable() {
        let ahead = LOOKAHEAD_SECONDS * body.velocity;
        ways.extend(body.spheres().map(|(center, radius)| ([center, center + ahead], radius)));
    }
    for (focus, TerrainColliderFocus { radius }) in &foci {
        let place = scene.transforms.compute_global_transform(focus);
        ways.extend(place.map(|place| ([place.translation(); 2], *radius)));
    }

    for (terrain, (scatter, rulebook, edits), layers, mut cells) in &mut terrains {
        let transform = scene.transforms.compute_global_transform(terrain).unwrap_or_default();
        let Some(world_from_map) = lands.world_from_map(terrain, &transform) else { continue };
        if scatter.is_changed() || cells.kinds.is_none() {
            cells.follow_kinds(&mut commands, scatter.used(), &catalog);
        }
        if std::mem::replace(&mut cells.world_from_map, world_from_map) != world_from_map {
            cells.despawn_all(&mut commands);
        }
        let changes = Habitat::follow(&mut cells.habitat, terrain, &lands, rulebook, edits);
        let reach = cells.habitat.as_ref().map_or(0.0, |habitat| habitat.rules.reach);
        let changed: Vec<_> = changes.of_kind(usize::MAX, reach).collect();
        cells.build(&mut commands, terrain, layers.copied().unwrap_or_default(), &ways, &changed);
    }
}

/// Nothing if the model cannot be used.
fn shape_of(collider: ScatterCollider, points: impl FnOnce() -> Option<Vec<Vec3>>) -> Option<Collider> {
    match collider {
        ScatterCollider::Trunk { radius, height } => {
            let radius = within(radius, 1e-3..=1e4);
            let (bottom, top) = (-ROOT_DEPTH * radius, within(height, 1e-3..=1e4));
            let trunk = (Vec3::Y * bottom.midpoint(top), Quat::IDENTITY, Collider::cylinder(radius, top - bottom));
            Some(Collider::compound(vec![trunk]))
        }
        ScatterCollider::Hull => Collider::convex_hull(points().filter(|points| points.len() > 3)?),
    }
}

impl Cells {
    fn despawn_all(&mut self, commands: &mut Commands) {
        self.cells.drain().flat_map(|(_, solids)| solids).for_each(|(_, solid)| commands.entity(solid).try_despawn());
    }

    fn follow_kinds(&mut self, commands: &mut Commands, kinds: &[ScatterKind], catalog: &Catalog) {
        let is_alike = |(old, new): (&ScatterKind, &ScatterKind)| {
            (old.collider, &old.models, &old.scale) == (new.collider, &new.models, &new.scale)
        };
        if self.kinds.as_ref().is_some_and(|old| old.len() == kinds.len() && old.iter().zip(kinds).all(is_alike)) {
            return;
        }
        let mut is_loading = false;
        let mut shapes_of = |kind: &ScatterKind| {
            let shapes = kind.used_models().iter().map(|model| {
                let points = || catalog.outline(model).inspect_err(|lack| is_loading |= *lack == Lack::Loading).ok();
                shape_of(kind.collider?, points)
            });
            shapes.collect::<Vec<_>>()
        };
        let shapes: Vec<_> = kinds.iter().map(&mut shapes_of).collect();
        let count = |shapes: &[Vec<Option<Collider>>]| shapes.iter().flatten().flatten().count();
        if !is_loading || count(&shapes) != count(&self.shapes) {
            self.despawn_all(commands);
        }
        let reaches = kinds.iter().zip(&shapes).flat_map(|(kind, shapes)| {
            shapes.iter().flatten().map(|shape| {
                let bounds = shape.shape().compute_local_aabb();
                f64::from(kind.usable_scale().max_element() * bounds.mins.abs().max(bounds.maxs.abs()).length())
            })
        });
        self.reach = reaches.fold(0.0, f64::max);
        self.shapes = shapes;
        self.kinds = (!is_loading).then(|| kinds.to_vec());
    }

    fn build(
        &mut self,
        commands: &mut Commands,
        terrain: Entity,
        layers: CollisionLayers,
        ways: &[([Vec3; 2], f32)],
        changed: &[Area],
    ) {
        let Some(habitat) = self.habitat.as_ref().filter(|_| self.reach > 0.0) else {
            return self.despawn_all(commands);
        };
        let map_from_world = self.world_from_map.inverse();
        let units = map_from_world.matrix3.x_axis.length().max(map_from_world.matrix3.z_axis.length());
        let cells_around = |margin: f64| -> HashSet<IVec2> {
            let areas = ways.iter().filter_map(|&(ends, radius)| {
                let [from, to] = ends.map(|end| map_from_world.transform_point3(end.as_dvec3()).xz());
                let way = Area::around([from, from + (to - from).clamp_length_max(MAX_REACH)]);
                let reach = f64::from(within(radius, 0.0..=f32::MAX)) * units + self.reach;
                way.inflate(reach.min(MAX_REACH) + margin).overlap(habitat.land.bounds())
            });
            areas.flat_map(|area| samples_of(area.squares(CELL))).collect()
        };
        // Cells are kept a little longer than needed, so a body on a line does not churn them.
        let kept = cells_around(CELL / 2.0);
        let gone = self.cells.extract_if(|index, _| !kept.contains(index)).flat_map(|(_, solids)| solids);
        gone.for_each(|(_, solid)| commands.entity(solid).try_despawn());

        let is_changed =
            |index: &&IVec2| changed.iter().any(|area| area.overlap(Area::square(**index, CELL)).is_some());
        let mut outdated: Vec<_> = self.cells.keys().filter(is_changed).copied().collect();
        outdated.extend(cells_around(0.0).into_iter().filter(|index| !self.cells.contains_key(index)));
        // In order, so that a simulation runs the same way each time.
        outdated.sort_unstable_by_key(IVec2::to_array);
        for index in outdated {
            let mut old = self.cells.remove(&index).unwrap_or_default();
            let mut solids = Vec::new();
            for (instance, shape) in self.instances_in(habitat, terrain, index) {
                // One that is unchanged keeps its entity, and so its contacts.
                let unchanged = old.extract_if(.., |(known, _)| *known == instance).next();
                solids.push(unchanged.unwrap_or_else(|| {
                    let Transform { translation, rotation, scale } = instance.transform;
                    let mut shape = shape.clone();
                    shape.set_scale(scale, 10);
                    let place = (Position(translation), Rotation(rotation), instance.transform);
                    (
                        instance,
                        commands.spawn((instance, SolidOn(terrain), RigidBody::Static, shape, layers, place)).id(),
                    )
                }));
            }
            old.into_iter().for_each(|(_, solid)| commands.entity(solid).try_despawn());
            self.cells.insert(index, solids);
        }
    }

    fn instances_in(&self, habitat: &Habitat, terrain: Entity, cell: IVec2) -> Vec<(ScatterInstance, &Collider)> {
        let Some(mut grower) = Grower::new(habitat, Area::square(cell, CELL)) else { return Vec::new() };
        let mut instances = Vec::new();
        let kinds = habitat.rules.kinds.iter().zip(&self.shapes).enumerate();
        for (index, (kind, shapes)) in kinds.filter(|(_, (_, shapes))| shapes.iter().any(Option::is_some)) {
            instances.extend(grower.sprouts(index).iter().filter_map(|sprout| {
                let shape = shapes.get(sprout.model as usize)?.as_ref()?;
                Some((sprout.in_world(terrain, (index, kind.key), &self.world_from_map), shape))
            }));
        }
        instances
    }
}
