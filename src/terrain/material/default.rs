//! The material that [`TerrainLayers`] describes.

use bevy::{
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, ShaderType},
};

use super::{pattern, textures::LayerTextures};
use crate::{
    settings::within,
    tangent::shading,
    terrain::{
        atlas::{Streamer, TerrainAtlas},
        components::{Terrain, TerrainDebugView, TerrainLayer, TerrainLayers},
        space::{Grid, lift},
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
    view: TerrainDebugView,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    textured: bool,
    view: TerrainDebugView,
}

impl From<&TerrainMaterial> for Variant {
    fn from(material: &TerrainMaterial) -> Self {
        Self { textured: material.color_maps.is_some(), view: material.view }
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
        let Self { textured, view } = self;
        let flags = [
            ("TEXTURED", textured),
            ("VIEW_LEVELS", view == TerrainDebugView::Levels),
            ("VIEW_NORMALS", view == TerrainDebugView::Normals),
        ];
        shading::define(descriptor, flags);
    }
}

// These two mirror structs in `surface.wgsl`, where their fields are described.

#[derive(ShaderType, Clone, PartialEq)]
struct GpuLayer {
    color: Vec3,
    roughness: f32,
    heights: Vec3,
    strength: f32,
    slopes: Vec3,
    repeats: Vec3,
    phase: Vec3,
}

#[derive(ShaderType, Clone, PartialEq)]
struct GpuLook {
    layers: [GpuLayer; TerrainLayers::MAX],
    water_color: Vec3,
    water_clarity: f32,
    height_frame: Vec2,
    layer_count: u32,
    variation: f32,
    units_per_cell: f32,
}

fn albedo(color: Color) -> Vec3 {
    color.to_linear().to_vec3().map(|channel| within(channel, 0.0..=16.0))
}

impl GpuLayer {
    fn new(layer: &TerrainLayer, grid: &Grid, anchor: IVec2) -> Self {
        let tile_size = within(layer.tile_size, 1e-3..=1e9);
        let repeats = grid.cell_size / f64::from(tile_size);
        // In f64, so that the maps do not jump when the anchor does.
        let phase = (anchor.as_dvec2() * repeats).fract_gl();
        Self {
            color: albedo(layer.color),
            roughness: within(layer.roughness, 0.0..=1.0),
            heights: layer.heights.packed(),
            strength: within(layer.strength, -16.0..=16.0),
            slopes: layer.slopes.packed(),
            repeats: lift(repeats, 1.0 / f64::from(tile_size)).as_vec3(),
            phase: lift(phase, 0.0).as_vec3(),
        }
    }
}

impl GpuLook {
    fn new(layers: &TerrainLayers, grid: &Grid, anchor: IVec2, height_frame: Vec2) -> Self {
        let plain = TerrainLayer::default();
        Self {
            layers: std::array::from_fn(|index| {
                GpuLayer::new(layers.layers.get(index).unwrap_or(&plain), grid, anchor)
            }),
            water_color: albedo(layers.water_color),
            water_clarity: within(layers.water_clarity, 1e-6..=1e9),
            height_frame,
            layer_count: layers.used().len().max(1) as u32,
            variation: layers.usable_variation(),
            units_per_cell: pattern::units_per_cell(grid),
        }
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
        self.view != TerrainDebugView::Off
    }
}

pub(super) fn describe_default_look(
    mut terrains: Query<(
        (&Terrain, &TerrainLayers, &TerrainDebugView),
        (&Streamer, &TerrainAtlas, &LayerTextures),
        &mut DefaultLook,
    )>,
) {
    for ((terrain, layers, &view), (streamer, atlas, textures), mut default_look) in &mut terrains {
        if std::mem::take(&mut default_look.displaced) {
            default_look.material = None;
            continue;
        }
        // The ground on show, which may be older than the terrain's settings.
        let Some(drawing) = streamer.drawing() else { continue };
        let field = drawing.field();
        let Some(range) = field.known_typical_range() else { continue };
        let (color_maps, normal_maps) = textures.arrays.clone().unzip();
        let look = GpuLook::new(layers, &field.grid, drawing.anchor, layers.height_frame(terrain, range));
        default_look.material =
            Some(TerrainMaterial { look, atlas: atlas.image().clone(), color_maps, normal_maps, view });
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
