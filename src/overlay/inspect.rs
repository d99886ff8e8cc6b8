//! Edits components, resources and materials through reflection.

use std::{
    any::{Any, TypeId},
    ops::RangeInclusive,
};

use bevy::{
    asset::{ReflectAsset, ReflectHandle, UntypedHandle},
    ecs::resource::IsResource,
    prelude::*,
    reflect::{
        GetTypeRegistration, NamedField, ReflectMut, ReflectRef, TypeData, TypeInfo, TypeRegistration, TypeRegistry,
        Typed,
    },
};
use bevy_egui::egui::{self, Ui};
use bevy_inspector_egui::{
    DefaultInspectorConfigPlugin,
    inspector_options::{InspectorOptions, ReflectInspectorOptions, Target, std_options::NumberOptions},
    reflect_inspector::{Context, InspectorUi},
};

use super::entities::label;
use crate::settings::FoldedInParts;

/// Type data for the components that Bevy works out from others. They are listed apart, since editing
/// them is no use.
#[derive(Clone)]
struct Computed;

fn computed_types() -> [TypeId; 19] {
    use bevy::{
        camera::{primitives::*, visibility::*},
        light::cascade::Cascades,
        picking::hover::PickingInteraction,
        render::sync_world::SyncToRenderWorld,
    };
    [
        TypeId::of::<Aabb>(),
        TypeId::of::<NoAutoAabb>(),
        TypeId::of::<Cascades>(),
        TypeId::of::<CascadesFrusta>(),
        TypeId::of::<CascadesVisibleEntities>(),
        TypeId::of::<Children>(),
        TypeId::of::<ChildOf>(),
        TypeId::of::<CubemapFrusta>(),
        TypeId::of::<CubemapVisibleEntities>(),
        TypeId::of::<Frustum>(),
        TypeId::of::<GlobalTransform>(),
        TypeId::of::<InheritedVisibility>(),
        TypeId::of::<PickingInteraction>(),
        TypeId::of::<SyncToRenderWorld>(),
        TypeId::of::<TransformTreeChanged>(),
        TypeId::of::<ViewVisibility>(),
        TypeId::of::<VisibilityClass>(),
        TypeId::of::<VisibleEntities>(),
        TypeId::of::<VisibleMeshEntities>(),
    ]
}

/// Whether a type is Bevy's own of this name, with any generic arguments.
fn is_bevys(kind: &TypeInfo, name: &str) -> bool {
    let path = kind.type_path_table();
    path.ident() == Some(name) && matches!(path.crate_name(), Some("bevy_pbr" | "bevy_sprite_render" | "bevy_asset"))
}

/// It has its own copy of the type registry, so that the game's own inspectors see no change.
#[derive(Default)]
pub(super) struct Inspector {
    registry: AppTypeRegistry,
    types_copied: usize,
}

impl Inspector {
    pub fn refresh(&mut self, world: &World) {
        let source = world.resource::<AppTypeRegistry>().read();
        if std::mem::replace(&mut self.types_copied, source.iter().count()) == self.types_copied {
            return;
        }
        self.registry = default();
        let computed = computed_types();
        for mut registration in source.iter().cloned() {
            add_ranges(&mut registration);
            if computed.contains(&registration.type_id()) {
                registration.insert(Computed);
            }
            self.registry.write().overwrite_registration(registration);
        }
        let mut scratch = App::empty();
        scratch.insert_resource(self.registry.clone()).register_type::<Handle<Image>>().register_type::<Handle<Mesh>>();
        DefaultInspectorConfigPlugin.build(&mut scratch);
        // The inspector's own widgets for these two fail on assets that are only on the GPU.
        self.registry.write().overwrite_registration(TypeRegistration::of::<Handle<Image>>());
        self.registry.write().overwrite_registration(TypeRegistration::of::<Handle<Mesh>>());
    }

    pub fn entity(&self, ui: &mut Ui, world: &mut World, entity: Entity) {
        let registry = self.registry.read();
        ui.strong(label(world, entity));
        let (computed, authored): (Vec<_>, Vec<_>) =
            components(world, entity, &registry).partition(|(_, registration, _)| registration.contains::<Computed>());
        for component in authored {
            edit_component(ui, world, &registry, entity, component);
        }
        ui.collapsing("Computed by Bevy", |ui| {
            computed.into_iter().for_each(|(name, registration, _)| {
                edit_component(ui, world, &registry, entity, (name, registration, false))
            });
        });
    }

    pub fn resources(&self, ui: &mut Ui, world: &mut World, search: &mut String) {
        ui.add(egui::TextEdit::singleline(search).hint_text("Search resources"));
        let registry = self.registry.read();
        let holders: Vec<_> = world.query_filtered::<Entity, With<IsResource>>().iter(world).collect();
        let all = holders
            .into_iter()
            .flat_map(|entity| components(world, entity, &registry).map(move |component| (entity, component)));
        let wanted =
            |(name, ..): &Listed| *name != "IsResource" && name.to_lowercase().contains(&search.trim().to_lowercase());
        let mut found: Vec<_> = all.filter(|(_, component)| wanted(component)).collect();
        found.sort_by_key(|(_, (name, ..))| *name);
        for (entity, component) in found {
            edit_component(ui, world, &registry, entity, component);
        }
    }
}

/// A component's name, its type, and whether it may be changed.
type Listed<'a> = (&'static str, &'a TypeRegistration, bool);

fn components<'a>(
    world: &World,
    entity: Entity,
    registry: &'a TypeRegistry,
) -> impl Iterator<Item = Listed<'a>> + use<'a> {
    let reflected = world.inspect_entity(entity).into_iter().flatten().filter_map(|info| {
        let registration = registry.get(info.type_id()?).filter(|found| found.contains::<ReflectComponent>())?;
        Some((registration.type_info().type_path_table().short_path(), registration, info.mutable()))
    });
    let mut reflected: Vec<_> = reflected.collect();
    reflected.sort_by_key(|(name, ..)| *name);
    reflected.into_iter()
}

fn edit_component(
    ui: &mut Ui,
    world: &mut World,
    registry: &TypeRegistry,
    entity: Entity,
    (name, registration, mutable): Listed,
) {
    let Some(component) = registration.data::<ReflectComponent>() else { return };
    let worn = ["MeshMaterial3d", "MeshMaterial2d"]
        .iter()
        .any(|name| is_bevys(registration.type_info(), name))
        .then(|| material_handle(component.reflect(world.get_entity(entity).ok()?)?, registry))
        .flatten();
    let header =
        egui::CollapsingHeader::new(if worn.is_some() { "Material" } else { name }).id_salt(name).show(ui, |ui| {
            if let Some(handle) = worn {
                edit_asset(ui, world, registry, handle);
            } else if !mutable {
                let value = world.get_entity(entity).ok().and_then(|found| component.reflect(found));
                value.inspect(|value| {
                    widgets(registry, &mut default()).ui_for_reflect_readonly(value.as_partial_reflect(), ui)
                });
            } else if let Some(mut value) =
                world.get_entity_mut(entity).ok().as_mut().and_then(|found| component.reflect_mut(found))
                && edit(ui, registry, value.bypass_change_detection())
            {
                value.set_changed();
            }
        });
    if let Some(summary) = registration.type_info().docs().and_then(|docs| docs.split("\n\n").next()) {
        header.header_response.on_hover_text(summary.split_whitespace().collect::<Vec<_>>().join(" "));
    }
}

fn material_handle(component: &dyn Reflect, registry: &TypeRegistry) -> Option<UntypedHandle> {
    let handle = component.reflect_ref().as_tuple_struct().ok()?.field(0)?.try_as_reflect()?.as_any();
    registry.get_type_data::<ReflectHandle>(handle.type_id())?.downcast_handle_untyped(handle)
}

/// Works on a copy, because merely borrowing an asset to change it sends it to the GPU again.
fn edit_asset(ui: &mut Ui, world: &mut World, registry: &TypeRegistry, handle: UntypedHandle) {
    let Some(assets) = registry.get_type_data::<ReflectAsset>(handle.type_id()) else { return };
    let copy = assets.get(world, &handle).and_then(|asset| {
        asset
            .reflect_clone()
            .ok()
            .or_else(|| registry.get_type_data::<ReflectFromReflect>(handle.type_id())?.from_reflect(asset))
    });
    if let Some(mut copy) = copy
        && edit(ui, registry, &mut *copy)
        && let Some(asset) = assets.get_mut(world, &handle)
    {
        asset.apply(copy.as_partial_reflect());
    }
}

/// Returns whether the value changed. A NaN or an infinity that is typed in is taken back.
fn edit(ui: &mut Ui, registry: &TypeRegistry, value: &mut dyn Reflect) -> bool {
    // A board is dear to copy, and its speed may be infinite.
    #[cfg(feature = "life")]
    if value.is::<crate::life::Life>() {
        return edit_in_parts(ui, registry, value.as_partial_reflect_mut());
    }
    let (before, unusable_before) = (value.reflect_clone().ok(), unusable_numbers(value));
    let changed = edit_in_parts(ui, registry, value.as_partial_reflect_mut());
    match before {
        Some(before) if changed && unusable_numbers(value) > unusable_before => value.set(before).is_err(),
        _ => changed,
    }
}

/// Folds the parts of an extended material and of a terrain's layers. Nested in one grid, they
/// would be too wide for the panel.
fn edit_in_parts(ui: &mut Ui, registry: &TypeRegistry, value: &mut dyn PartialReflect) -> bool {
    let mut changed = false;
    let mut fold = |name: &str, part: Option<&mut dyn PartialReflect>| {
        ui.collapsing(name, |ui| changed |= part.is_some_and(|part| edit_in_parts(ui, registry, part)));
    };
    let is_wide = value.get_represented_type_info().is_some_and(|kind| {
        is_bevys(kind, "ExtendedMaterial")
            || kind.as_struct().is_ok_and(|fields| fields.has_attribute::<FoldedInParts>())
    });
    match value.reflect_mut() {
        ReflectMut::Struct(fields) if is_wide => {
            for index in 0..fields.field_len() {
                let name = fields.name_at(index).unwrap_or_default().to_owned();
                fold(&name, fields.field_at_mut(index));
            }
        }
        ReflectMut::List(list) => (0..list.len()).for_each(|index| fold(&index.to_string(), list.get_mut(index))),
        _ => return widgets(registry, &mut default()).ui_for_reflect(value, ui),
    }
    changed
}

fn unusable_numbers(value: &dyn PartialReflect) -> usize {
    let fields: Vec<_> = match value.reflect_ref() {
        ReflectRef::Struct(value) => (0..value.field_len()).filter_map(|index| value.field_at(index)).collect(),
        ReflectRef::TupleStruct(value) => value.iter_fields().collect(),
        ReflectRef::Enum(value) => value.iter_fields().map(|field| field.value()).collect(),
        ReflectRef::List(value) => value.iter().collect(),
        _ => Vec::new(),
    };
    let number =
        value.try_downcast_ref::<f32>().map(|&number| number.into()).or(value.try_downcast_ref::<f64>().copied());
    usize::from(number.is_some_and(|number| !number.is_finite()))
        + fields.into_iter().map(unusable_numbers).sum::<usize>()
}

fn widgets<'a, 'c>(registry: &'a TypeRegistry, context: &'a mut Context<'c>) -> InspectorUi<'a, 'c> {
    fn show_summary(
        _: &mut InspectorUi,
        value: &dyn PartialReflect,
        ui: &mut Ui,
        _: egui::Id,
        _: &dyn Any,
    ) -> Option<()> {
        #[cfg(feature = "life")]
        if value.represents::<crate::life::Cells>() {
            ui.weak("See the Life tab");
            return Some(());
        }
        value.get_represented_type_info().filter(|kind| is_bevys(kind, "Handle"))?;
        let asset = value.reflect_short_type_path().strip_prefix("Handle<")?.strip_suffix('>')?;
        let path = value.try_downcast_ref::<Handle<Image>>().and_then(Handle::path);
        ui.weak(path.map_or(asset.into(), ToString::to_string));
        Some(())
    }
    InspectorUi::new(
        registry,
        context,
        Some(|widgets, value, ui, id, options| show_summary(widgets, value, ui, id, options).map(|()| false)),
        Some(show_summary),
        None,
    )
}

/// Turns `#[reflect(@0.0..=1.0_f32)]` on a struct's fields into limits for their widgets.
fn add_ranges(registration: &mut TypeRegistration) {
    fn limits<T: Send + Sync + TypePath + FromReflect + Typed + GetTypeRegistration + Copy + Into<f64>>(
        field: &NamedField,
    ) -> Option<Box<dyn TypeData>> {
        let range = field.get_attribute::<RangeInclusive<T>>()?;
        let speed = (((*range.end()).into() - (*range.start()).into()) / 300.0).min(0.5);
        Some(Box::new(NumberOptions::between(*range.start(), *range.end()).with_speed(speed as f32)))
    }
    let TypeInfo::Struct(info) = registration.type_info() else { return };
    let mut options = InspectorOptions::new();
    for (index, field) in info.iter().enumerate() {
        if let Some(limits) = limits::<f32>(field).or_else(|| limits::<u32>(field)) {
            options.insert_boxed(Target::Field(index), limits);
        }
    }
    if options.iter().next().is_some() {
        registration.insert(ReflectInspectorOptions(options));
    }
}
