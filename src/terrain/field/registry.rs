//! Follows the game's modifiers, and lays them on their terrains.

use std::{any::TypeId, sync::Arc};

use bevy::{
    ecs::change_detection::Tick,
    math::DAffine3,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    Ground, TerrainModifier,
    placed_modifier::{ModifierCopy, PlacedModifier},
};
use crate::terrain::{components::Terrain, schedule::TerrainStage};

/// Lets terrains take a [`TerrainModifier`] of your own.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::{RegisterTerrainModifier, TerrainModifier};
/// fn plugin<Crater: TerrainModifier>(app: &mut App) {
///     app.register_terrain_modifier::<Crater>();
/// }
/// ```
pub trait RegisterTerrainModifier {
    /// After this, each `M` changes the ground under it.
    fn register_terrain_modifier<M: TerrainModifier>(&mut self) -> &mut Self;
}

/// The systems, one for each type, that copy changed modifiers.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NoteModifiers;

impl RegisterTerrainModifier for App {
    fn register_terrain_modifier<M: TerrainModifier>(&mut self) -> &mut Self {
        if !self.world_mut().get_resource_or_init::<Modifiers>().types.insert(TypeId::of::<M>()) {
            return self;
        }
        let system =
            || copy_changed::<M>.in_set(NoteModifiers).ambiguous_with(NoteModifiers).in_set(TerrainStage::Field);
        // Observers, because only they see the order in which modifiers are added.
        self.add_observer(|added: On<Add, M>, mut modifiers: ResMut<Modifiers>| {
            modifiers.entry::<M>(added.entity);
        })
        .add_observer(|removed: On<Remove, M>, mut modifiers: ResMut<Modifiers>| {
            modifiers.entries.remove(&(removed.entity, TypeId::of::<M>()));
            modifiers.changed = true;
        })
        .add_systems(PreUpdate, system())
        .add_systems(PostUpdate, system())
    }
}

#[derive(Resource, Default)]
pub(super) struct Modifiers {
    types: HashSet<TypeId>,
    entries: HashMap<(Entity, TypeId), Entry>,
    added: u64,
    /// Whether any has changed, moved or gone since they were last placed.
    changed: bool,
}

struct Entry {
    /// How many were added before it.
    serial: u64,
    type_name: &'static str,
    /// With when the component was last changed.
    copy: Option<(Arc<ModifierCopy>, Tick)>,
    /// Whether it was placed with no fault known.
    in_use: bool,
    /// What has been logged about it, so that one that changes in every frame does not flood the log.
    reported: Option<&'static str>,
}

impl Modifiers {
    fn entry<M: TerrainModifier>(&mut self, entity: Entity) -> &mut Entry {
        self.entries.entry((entity, TypeId::of::<M>())).or_insert_with(|| {
            self.added += 1;
            Entry {
                serial: self.added,
                type_name: std::any::type_name::<M>(),
                copy: None,
                in_use: false,
                reported: None,
            }
        })
    }
}

fn copy_changed<M: TerrainModifier>(
    changed: Query<(Entity, Ref<M>), Changed<M>>,
    moved: Query<(), (With<M>, Or<(Changed<Transform>, Changed<GlobalTransform>, Changed<ChildOf>)>)>,
    mut modifiers: ResMut<Modifiers>,
) {
    modifiers.changed |= !moved.is_empty();
    for (entity, modifier) in &changed {
        let entry = modifiers.entry::<M>(entity);
        // This system runs in two schedules, and each sees the change.
        if entry.copy.as_ref().is_none_or(|(_, copied)| *copied != modifier.last_changed()) {
            entry.copy = Some((Arc::new(ModifierCopy::new(&*modifier, entry.serial)), modifier.last_changed()));
            modifiers.changed = true;
        }
    }
}

type Family<'w, 's> = Query<'w, 's, (Option<&'static Transform>, Option<&'static ChildOf>, Has<Terrain>)>;

/// The terrain that `entity` belongs to, and its transform within that; or its transform in the world.
///
/// It multiplies local transforms, so that moving a terrain changes no bit of its modifiers' places.
fn locate(family: &Family, mut entity: Entity) -> (Option<Entity>, DAffine3) {
    let mut outer_from_local = DAffine3::IDENTITY;
    while let Ok((transform, parent, is_terrain)) = family.get(entity) {
        if is_terrain {
            return (Some(entity), outer_from_local);
        }
        outer_from_local = transform.copied().unwrap_or_default().compute_affine().as_daffine3() * outer_from_local;
        let Some(parent) = parent else { break };
        entity = parent.parent();
    }
    (None, outer_from_local)
}

pub(super) fn place_modifiers(
    mut modifiers: ResMut<Modifiers>,
    mut terrains: Query<(Entity, Ref<Terrain>, Ref<GlobalTransform>, &mut Ground)>,
    family: Family,
) {
    let has_failed = |entry: &Entry| entry.in_use && entry.copy.iter().any(|(copy, _)| copy.fault.get().is_some());
    let outdated = std::mem::take(&mut modifiers.changed)
        || modifiers.entries.values().any(has_failed)
        || terrains.iter().any(|(_, terrain, transform, ground)| {
            terrain.is_changed() || transform.is_changed() || ground.lacks_modifiers()
        });
    if !outdated {
        return;
    }

    let mut entries: Vec<_> = modifiers.entries.iter_mut().map(|((entity, _), entry)| (*entity, entry)).collect();
    entries.sort_unstable_by_key(|(_, entry)| {
        (entry.copy.as_ref().map(|(copy, _)| (copy.sees_edits, copy.order)), entry.serial)
    });
    let mut stacks: HashMap<Entity, Vec<PlacedModifier>> = default();
    for (entity, entry) in entries {
        let Some((copy, _)) = &entry.copy else { continue };
        let (owner, outer_from_local) = locate(&family, entity);
        let mut fault = copy.fault.get().copied();
        for (candidate, terrain, transform, ground) in &terrains {
            let terrain_from_local = match owner {
                Some(owner) if owner == candidate => outer_from_local,
                Some(_) => continue,
                None => transform.affine().as_daffine3().inverse() * outer_from_local,
            };
            let Some((field, _)) = ground.placed(&terrain, &transform) else { continue };
            match PlacedModifier::new(copy, terrain_from_local, &field.grid, terrain.origin) {
                Ok(placed) => stacks.entry(candidate).or_default().extend(placed),
                Err(cause) => fault = Some(cause),
            }
        }
        entry.in_use = fault.is_none();
        if let Some(cause) = fault.filter(|&cause| entry.reported.replace(cause) != Some(cause)) {
            error!("the terrain modifier {} on {entity} is left out: {cause}", ShortName(entry.type_name));
        }
    }
    for (entity, .., mut ground) in &mut terrains {
        ground.set_modifiers(stacks.remove(&entity).unwrap_or_default());
    }
}
