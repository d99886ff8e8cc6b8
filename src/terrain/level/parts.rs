//! Which components a level holds.

use bevy::{
    prelude::*,
    reflect::{GetTypeRegistration, Reflectable, TypeRegistry},
};

use super::{LevelError, error::damaged};
use crate::terrain::components::{Terrain, TerrainDetail, TerrainLayers, TerrainShadows};

/// Lets levels hold components of your own, such as modifiers.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// #[derive(Component, Reflect)]
/// struct SpawnPoint;
///
/// App::new().add_plugins(TerrainPlugin::default()).register_level_component::<SpawnPoint>();
/// ```
pub trait RegisterLevelComponent {
    /// After this, [`save_level`](super::save_level) writes a `C` that is on the terrain, and each child
    /// of the terrain that has one, with its `Transform` and `Name`. Those children are the level's
    /// *parts*, and opening a level replaces them.
    ///
    /// `C` may hold handles, but no `Entity`.
    fn register_level_component<C: Component + Reflectable + FromReflect>(&mut self) -> &mut Self;
}

impl RegisterLevelComponent for App {
    fn register_level_component<C: Component + Reflectable + FromReflect>(&mut self) -> &mut Self {
        register::<C>(self, InLevels::MakesParts);
        self.register_type_data::<C, ReflectComponent>()
    }
}

/// Type data for the components that levels hold.
#[derive(Clone, Copy, PartialEq)]
enum InLevels {
    OnTerrain,
    OnParts,
    OnBoth,
    /// On both; and a child that has it is a part.
    MakesParts,
}

fn register<C: GetTypeRegistration>(app: &mut App, role: InLevels) {
    let mut registry = app.world().resource::<AppTypeRegistry>().write();
    registry.register::<C>();
    if let Some(registration) = registry.get_mut(std::any::TypeId::of::<C>()) {
        registration.insert(role);
    }
}

/// For a component that is saved with a part, and does not make an entity one.
#[cfg(feature = "water")]
pub(crate) fn register_part_settings<C: GetTypeRegistration>(app: &mut App) {
    register::<C>(app, InLevels::OnParts);
}

/// For a component that is saved with the terrain itself.
pub(crate) fn register_terrain_settings<C: GetTypeRegistration>(app: &mut App) {
    register::<C>(app, InLevels::OnTerrain);
}

pub(super) fn register_own_components(app: &mut App) {
    register::<Terrain>(app, InLevels::OnTerrain);
    register::<TerrainDetail>(app, InLevels::OnTerrain);
    register::<TerrainLayers>(app, InLevels::OnTerrain);
    register::<TerrainShadows>(app, InLevels::OnTerrain);
    register::<Transform>(app, InLevels::OnBoth);
    register::<Name>(app, InLevels::OnParts);
}

/// The components that a level holds of an entity, in the order of their names.
pub(super) fn saved_components<'a>(
    entity: EntityRef<'a>,
    is_part: bool,
    registry: &TypeRegistry,
) -> Vec<&'a dyn Reflect> {
    let left_out = if is_part { InLevels::OnTerrain } else { InLevels::OnParts };
    let kinds = registry.iter_with_data::<InLevels>().filter(|(_, role)| **role != left_out);
    let mut components: Vec<_> =
        kinds.filter_map(|(kind, _)| kind.data::<ReflectComponent>()?.reflect(entity)).collect();
    components.sort_unstable_by_key(|component| component.reflect_type_info().type_path());
    components
}

pub(super) fn parts_of<'a>(world: &'a World, terrain: Entity, registry: &TypeRegistry) -> Vec<EntityRef<'a>> {
    let makers = registry.iter_with_data::<InLevels>().filter(|(_, role)| **role == InLevels::MakesParts);
    let makers: Vec<_> = makers.map(|(kind, _)| kind.type_id()).collect();
    let children =
        world.get::<Children>(terrain).into_iter().flatten().filter_map(|&child| world.get_entity(child).ok());
    children.filter(|child| makers.iter().any(|&kind| child.contains_type_id(kind))).collect()
}

pub(super) fn is_level_component(type_path: &str, registry: &TypeRegistry) -> bool {
    let kind = registry.get_with_type_path(type_path);
    kind.is_some_and(|kind| kind.contains::<InLevels>() && kind.contains::<ReflectComponent>())
}

/// Refuses what could not be put on an entity.
pub(super) fn check_component(component: &dyn PartialReflect, registry: &TypeRegistry) -> Result<(), LevelError> {
    let name = component.get_represented_type_info().map_or("a component", |info| info.type_path());
    component.try_as_reflect().ok_or_else(|| damaged(format!("`{name}` lacks a field")))?;
    is_level_component(name, registry).then_some(()).ok_or_else(|| LevelError::UnknownComponent(name.into()))
}

/// A copy of the same type, whose handles can be swapped.
pub(super) fn copy_of(component: &dyn PartialReflect, registry: &TypeRegistry) -> Box<dyn PartialReflect> {
    let from_fields = || {
        let kind = registry.get_type_data::<ReflectFromReflect>(component.get_represented_type_info()?.type_id())?;
        kind.from_reflect(component)
    };
    let copy = component.reflect_clone().ok().or_else(from_fields);
    copy.map_or_else(|| component.to_dynamic(), PartialReflect::into_partial_reflect)
}
