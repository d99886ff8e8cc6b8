//! The material that [`TerrainLayers`] describes.

use bevy::{
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor},
};

use super::{
    look::GpuLook,
    textures::{LayerTextures, Texture},
};
use crate::{
    tangent::shading,
    terrain::{
        atlas::{Streamer, TerrainAtlas},
        components::{Terrain, TerrainDebugView, TerrainLayers, TerrainShadows},
        shadows::FarShadows,
    },
};

#[derive(Asset, AsBindGroup, TypePath, Clone, PartialEq)]
#[bind_group_data(Variant)]
pub(super) struct TerrainMaterial {
    #[uniform(0)]
    look: GpuLook,
    #[texture(1, sample_type = "u_int")]
    atlas: Handle<Image>,
    #[texture(2, dimension = "2d_array")]
    #[sampler(3)]
    color_maps: Option<Handle<Image>>,
    #[texture(4, dimension = "2d_array")]
    normal_maps: Option<Handle<Image>>,
    #[texture(5, dimension = "2d_array")]
    relief_maps: Option<Handle<Image>>,
    #[texture(6, dimension = "2d_array")]
    #[sampler(7)]
    color_map: Option<Handle<Image>>,
    #[texture(8)]
    #[sampler(9)]
    shadow_map: Option<Handle<Image>>,
    variant: Variant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    textured: bool,
    has_reliefs: bool,
    has_color_map: bool,
    has_shadows: bool,
    view: TerrainDebugView,
}

impl From<&TerrainMaterial> for Variant {
    fn from(material: &TerrainMaterial) -> Self {
        material.variant
    }
}

impl Material for TerrainMaterial {
    shading::one_shader_for_every_pass!(
        "embedded://bevy_relief/terrain/material/material.wgsl",
        MaterialPipeline,
        MaterialPipelineKey<Self>
    );

    fn opaque_render_method(&self) -> OpaqueRendererMethod {
        if self.is_debug_view() { OpaqueRendererMethod::Forward } else { OpaqueRendererMethod::Auto }
    }
}

impl Variant {
    fn specialize(self, descriptor: &mut RenderPipelineDescriptor, _: &MeshVertexBufferLayoutRef) {
        let Self { textured, has_reliefs, has_color_map, has_shadows, view } = self;
        let flags = [
            ("TEXTURED", textured),
            ("RELIEF_MAPS", has_reliefs),
            ("COLOR_MAP", has_color_map),
            ("FAR_SHADOWS", has_shadows),
            ("VIEW_LEVELS", view == TerrainDebugView::Levels),
            ("VIEW_NORMALS", view == TerrainDebugView::Normals),
        ];
        shading::define(descriptor, flags);
    }
}

#[derive(Component, Default)]
pub(super) struct DefaultLook {
    /// Set anew in each frame while the terrain has a material of the game's.
    pub displaced: bool,
    /// The same, while it wears an extension.
    pub extended: bool,
    /// Nothing while it is displaced, and before there is ground to show.
    pub material: Option<TerrainMaterial>,
}

impl TerrainMaterial {
    pub fn is_debug_view(&self) -> bool {
        self.variant.view != TerrainDebugView::Off
    }
}

pub(super) fn describe_default_look(
    mut terrains: Query<(
        (&Terrain, &TerrainLayers, &TerrainDebugView, Option<&TerrainShadows>),
        (&Streamer, &TerrainAtlas, &LayerTextures, &FarShadows),
        &mut DefaultLook,
    )>,
) {
    for ((terrain, layers, &view, shadow_settings), (streamer, atlas, textures, shadows), mut default_look) in
        &mut terrains
    {
        if std::mem::take(&mut default_look.displaced) {
            default_look.material = None;
            continue;
        }
        // The ground on show, which may be older than the terrain's settings.
        let Some(drawing) = streamer.drawing() else { continue };
        let field = drawing.field();
        let Some(range) = field.known_typical_range() else { continue };
        let handle = |texture: &Option<Texture>| texture.as_ref().map(|(handle, _)| handle.clone());
        let packed = textures.packed.as_ref();
        let [color_maps, normal_maps, relief_maps] =
            packed.map(|packed| packed.arrays.each_ref().map(handle)).unwrap_or_default();
        let mut look = GpuLook::new(layers, textures, &field.grid, drawing.anchor, layers.height_frame(terrain, range));
        let shadow_map = shadows.map.as_ref().filter(|map| map.grid == field.grid);
        if let Some((settings, map)) = shadow_settings.zip(shadow_map) {
            look.set_shadows(settings, map, shadows.to_sun, drawing.anchor);
        }
        default_look.material = Some(TerrainMaterial {
            look,
            shadow_map: shadow_map.map(|map| map.image.clone()),
            atlas: atlas.image().clone(),
            // The sampler of all three comes with this one.
            color_maps: color_maps.or(normal_maps.clone()).or(relief_maps.clone()),
            normal_maps,
            relief_maps,
            color_map: handle(&textures.color_map),
            variant: Variant {
                textured: packed.is_some(),
                has_reliefs: packed.is_some_and(|packed| !packed.is_merged),
                has_color_map: textures.color_map.is_some(),
                has_shadows: shadow_settings.is_some(),
                view,
            },
        });
    }
}

pub(super) fn wear_default_look(
    mut commands: Commands,
    mut terrains: Query<(Entity, &mut DefaultLook, Option<&MeshMaterial3d<TerrainMaterial>>)>,
    mut materials: ResMut<Assets<TerrainMaterial>>,
) {
    for (entity, mut look, worn) in &mut terrains {
        let is_extended = std::mem::take(&mut look.extended);
        let wanted = look.material.as_ref().filter(|_| !is_extended);
        if wanted != worn.and_then(|worn| materials.get(worn)) {
            wear(commands.entity(entity), &mut materials, worn, wanted.cloned());
        }
    }
}

/// Puts a material that is the terrain's own on it, changes it, or takes it off.
pub(super) fn wear<M: Material>(
    mut terrain: EntityCommands,
    materials: &mut Assets<M>,
    worn: Option<&MeshMaterial3d<M>>,
    wanted: Option<M>,
) {
    match (worn, wanted) {
        (Some(worn), Some(wanted)) => drop(materials.insert(worn, wanted)),
        (None, Some(wanted)) => _ = terrain.try_insert(MeshMaterial3d(materials.add(wanted))),
        (_, None) => _ = terrain.try_remove::<MeshMaterial3d<M>>(),
    }
}
