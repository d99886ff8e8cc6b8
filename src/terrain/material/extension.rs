//! A game's own additions to the default material.

use std::{hash::Hash, marker::PhantomData};

use bevy::{
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
};

use super::{
    default::{DefaultLook, TerrainMaterial, wear},
    mirror::mirror,
};
use crate::{dormant::add_dormant_material, gpu::has_renderer};

/// Extends a terrain's default material, as `ExtendedMaterial` extends `StandardMaterial`. It needs a
/// [`TerrainExtensionPlugin`], and a terrain can have one. Changes to it take effect at once.
///
/// Number its bindings from 100, and name its shader for every pass. That shader imports
/// `bevy_relief::terrain_material`; the `terrain_extension` example has one.
///
/// ```
/// # use bevy::{pbr::MaterialExtension, prelude::*, render::render_resource::AsBindGroup, shader::ShaderRef};
/// # use bevy_relief::{prelude::*, terrain::TerrainExtension};
/// #[derive(Asset, AsBindGroup, TypePath, Clone)]
/// struct Rain {
///     #[uniform(100)]
///     wetness: f32,
/// }
///
/// impl MaterialExtension for Rain {
///     fn fragment_shader() -> ShaderRef { "rain.wgsl".into() }
///     fn deferred_fragment_shader() -> ShaderRef { "rain.wgsl".into() }
///     fn prepass_fragment_shader() -> ShaderRef { "rain.wgsl".into() }
/// }
///
/// fn setup(mut commands: Commands) {
///     commands.spawn((Terrain::landscape(0), TerrainExtension(Rain { wetness: 0.8 })));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, Deref, DerefMut)]
pub struct TerrainExtension<E: MaterialExtension>(pub E);

/// Lets terrains have a [`TerrainExtension`] of this type. Without a renderer it does nothing.
///
/// ```
/// # use bevy::{pbr::MaterialExtension, prelude::*, render::render_resource::AsBindGroup};
/// # use bevy_relief::terrain::TerrainExtensionPlugin;
/// # #[derive(Asset, AsBindGroup, TypePath, Clone)] struct Rain {}
/// # impl MaterialExtension for Rain {}
/// App::new().add_plugins(TerrainExtensionPlugin::<Rain>::default());
/// ```
pub struct TerrainExtensionPlugin<E: MaterialExtension>(PhantomData<E>);

impl<E: MaterialExtension> Default for TerrainExtensionPlugin<E> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// The systems, for each type of extension, that put it on the patches.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extensions;

type Extended<E> = ExtendedMaterial<TerrainMaterial, E>;

impl<E: MaterialExtension<Data: Copy + Eq + Hash>> Plugin for TerrainExtensionPlugin<E> {
    fn build(&self, app: &mut App) {
        if has_renderer(app) {
            let systems = (wear_extension::<E>, mirror::<MeshMaterial3d<Extended<E>>>(Clone::clone)).chain();
            add_dormant_material::<Extended<E>>(app);
            app.add_systems(PostUpdate, systems.in_set(Extensions).ambiguous_with(Extensions));
        }
    }
}

fn wear_extension<E: MaterialExtension>(
    mut commands: Commands,
    mut terrains: Query<(
        Entity,
        &mut DefaultLook,
        Option<Ref<TerrainExtension<E>>>,
        Option<&MeshMaterial3d<Extended<E>>>,
    )>,
    mut materials: ResMut<Assets<Extended<E>>>,
) {
    for (entity, mut look, extension, worn) in &mut terrains {
        let is_changed = extension.as_ref().is_some_and(Ref::is_changed);
        // A debug view, or an extension of another type, comes first.
        let base = look.material.as_ref().filter(|base| !base.is_debug_view() && !look.extended && extension.is_some());
        if is_changed || base != worn.and_then(|worn| materials.get(worn)).map(|worn| &worn.base) {
            let wanted = base
                .zip(extension)
                .map(|(base, extension)| Extended { base: base.clone(), extension: extension.0.clone() });
            wear(commands.entity(entity), &mut materials, worn, wanted);
        }
        look.extended |= base.is_some();
    }
}
