//! The extension's settings, and how the GPU sees them.

use bevy::{
    mesh::MeshVertexBufferLayoutRef,
    pbr::{ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, ShaderType},
    shader::ShaderDefVal,
};

use super::bind::PreparedMaps;
use crate::{
    settings::{builders, within},
    tangent::{Green, shading},
};

/// A `StandardMaterial` whose colour, emissive, metallic-roughness, occlusion and normal maps are
/// laid on by longitude and latitude, with Y up and the middle of the image toward +Z.
///
/// Load the maps with a plain `assets.load`. The sphere is drawn with copies that are linear,
/// repeating and mipmapped, and `base` keeps your handles. The base's depth map is not used.
pub type SphereMaterial = ExtendedMaterial<StandardMaterial, SphereMapping>;

/// The extension of a [`SphereMaterial`].
#[derive(Asset, AsBindGroup, Reflect, Clone, Debug)]
#[uniform(100, GpuMapping)]
#[bind_group_data(Variant)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct SphereMapping {
    /// How often the maps repeat around the equator, and from pole to pole. A whole number around
    /// the equator leaves no seam.
    pub repeat: Vec2,
    /// How fast the maps drift around the axis, in turns a second.
    #[reflect(@-2.0..=2.0_f32)]
    pub spin: f32,
    /// How far they have drifted, in turns. The plugin advances it.
    #[reflect(@0.0..=1.0_f32)]
    pub turn: f32,
    /// Multiplies the normal map's slopes; 0 is flat.
    #[reflect(@0.0..=4.0_f32)]
    pub strength: f32,
    /// The convention of the normal map. The base's `flip_normal_map_y` also means DirectX.
    pub green: Green,
    /// Shows a value of the shader in place of the lit colour, in the forward pass.
    pub debug_view: SphereDebugView,
    #[reflect(ignore, clone)]
    pub(super) maps: PreparedMaps,
    #[reflect(ignore, clone)]
    pub(super) off: bool,
}

/// Shows one of the shader's values in place of the lit colour.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum SphereDebugView {
    /// The usual look.
    #[default]
    Off,
    /// The world normal n, stored as n / 2 + 1 / 2.
    Normals,
    /// The fractional part of the UV, in red and green.
    Uvs,
}

impl Default for SphereMapping {
    fn default() -> Self {
        Self {
            repeat: Vec2::ONE,
            spin: 0.0,
            turn: 0.0,
            strength: 1.0,
            green: default(),
            debug_view: default(),
            maps: default(),
            off: false,
        }
    }
}

impl SphereMapping {
    /// Whether each map of the base has been prepared, or found unusable.
    pub fn is_ready(&self) -> bool {
        self.maps.is_ready()
    }

    /// The base's colour, emissive, metallic-roughness, occlusion and normal maps, as the plugin last
    /// saw them.
    pub fn original_maps(&self) -> [Option<&Handle<Image>>; 5] {
        self.maps.originals()
    }

    builders! {
        with_repeat => repeat: Vec2,
        with_spin => spin: f32,
        with_turn => turn: f32,
        with_strength => strength: f32,
        with_green => green: Green,
        with_debug_view => debug_view: SphereDebugView,
    }
}

/// Mirrors `Mapping` in `sphere.wgsl`.
#[derive(ShaderType)]
struct GpuMapping {
    repeat: Vec2,
    turn: f32,
    strength: f32,
    /// In a vector, since WebGL2 needs a uniform of a multiple of 16 bytes.
    green: Vec4,
}

impl From<&SphereMapping> for GpuMapping {
    fn from(mapping: &SphereMapping) -> Self {
        let finite = |value| within(value, -1e6..=1e6);
        Self {
            repeat: mapping.repeat.map(finite),
            turn: finite(mapping.turn),
            strength: finite(mapping.strength),
            green: Vec4::splat(mapping.green.sign()),
        }
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    off: bool,
    view: SphereDebugView,
}

impl From<&SphereMapping> for Variant {
    fn from(mapping: &SphereMapping) -> Self {
        Self { off: mapping.off, view: mapping.debug_view }
    }
}

impl MaterialExtension for SphereMapping {
    shading::one_shader_for_every_pass!(
        "embedded://bevy_relief/sphere/sphere.wgsl",
        MaterialExtensionPipeline,
        MaterialExtensionKey<Self>
    );
}

impl Variant {
    fn specialize(self, descriptor: &mut RenderPipelineDescriptor, _: &MeshVertexBufferLayoutRef) {
        let Self { off, view } = self;
        let Some(fragment) = &mut descriptor.fragment else { return };
        let has = |name: &str| fragment.shader_defs.contains(&ShaderDefVal::from(name));
        let forward = !has("PREPASS_PIPELINE");
        let flags = [
            ("MAPPED_NORMALS", !off && has("STANDARD_MATERIAL_NORMAL_MAP")),
            ("VIEW_NORMALS", forward && view == SphereDebugView::Normals),
            ("VIEW_UVS", forward && view == SphereDebugView::Uvs),
        ];
        // This keeps Bevy from sampling the maps by the mesh's own UVs.
        fragment.shader_defs.retain(|defined| *defined != "VERTEX_UVS".into());
        shading::define(descriptor, flags);
    }
}
