//! The material as the GPU sees it: its uniform, and the variant of the shader that it needs.

use bevy::{
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey, StandardMaterialFlags as Flags},
    prelude::*,
    render::render_resource::{RenderPipelineDescriptor, ShaderType},
    shader::ShaderDefVal,
};

use super::{
    Lighting, MapProjection, NormalMapped, NormalMappedDebugView as View, NormalSource, Parallax,
    bind::{MAPS, Slot},
};
use crate::{settings::within, tangent::shading};

/// Mirrors `Settings` in `bindings.wgsl`.
#[derive(ShaderType)]
pub(super) struct GpuSettings {
    color: Vec4,
    emissive: Vec3,
    flags: u32,
    uv_columns: Vec4,
    uv_offset: Vec2,
    strength: f32,
    green: f32,
    height_scale: f32,
    detail_repeat: f32,
    detail_strength: f32,
    triplanar_sharpness: f32,
    parallax_scale: f32,
    parallax_steps: f32,
    parallax_distance: f32,
    roughness: f32,
    metallic: f32,
    reflectance: f32,
    specular: f32,
    shininess: f32,
    alpha_cutoff: f32,
}

impl From<&NormalMapped> for GpuSettings {
    fn from(material: &NormalMapped) -> Self {
        let (alpha, alpha_cutoff) = match material.alpha_mode {
            AlphaMode::Opaque => (Flags::ALPHA_MODE_OPAQUE, 0.5),
            AlphaMode::Mask(cutoff) => (Flags::ALPHA_MODE_MASK, cutoff),
            AlphaMode::Blend => (Flags::ALPHA_MODE_BLEND, 0.5),
            AlphaMode::Premultiplied => (Flags::ALPHA_MODE_PREMULTIPLIED, 0.5),
            AlphaMode::AlphaToCoverage => (Flags::ALPHA_MODE_ALPHA_TO_COVERAGE, 0.5),
            AlphaMode::Add => (Flags::ALPHA_MODE_ADD, 0.5),
            AlphaMode::Multiply => (Flags::ALPHA_MODE_MULTIPLY, 0.5),
        };
        let unlit = if material.lighting == Lighting::Unlit { Flags::UNLIT } else { Flags::NONE };
        let finite = |value| within(value, -1e6..=1e6);
        Self {
            color: material.color.to_linear().to_vec4().map(finite),
            emissive: material.emissive.to_vec3().map(finite),
            flags: (alpha | unlit | Flags::FOG_ENABLED).bits(),
            uv_columns: Vec4::from(material.uv_transform.matrix2.to_cols_array()).map(finite),
            uv_offset: material.uv_transform.translation.map(finite),
            strength: finite(material.strength),
            green: material.green.sign(),
            height_scale: finite(material.height_scale),
            detail_repeat: within(material.detail_repeat, 0.0..=1e6),
            detail_strength: finite(material.detail_strength),
            triplanar_sharpness: within(material.triplanar_sharpness, 1.0..=64.0),
            parallax_scale: within(material.parallax_scale, -1.0..=1.0),
            parallax_steps: material.parallax_steps.clamp(1, 128) as f32,
            parallax_distance: within(material.parallax_distance, 1e-6..=1e12),
            roughness: within(material.roughness, 0.0..=1.0),
            metallic: within(material.metallic, 0.0..=1.0),
            reflectance: within(material.reflectance, 0.0..=1.0),
            specular: finite(material.specular),
            shininess: within(material.shininess, 1.0..=1e6),
            alpha_cutoff,
        }
    }
}

/// What is compiled into the shader, so that a feature that is off costs nothing.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    slots: [Option<Slot>; MAPS.len()],
    source: Option<NormalSource>,
    projection: MapProjection,
    parallax: Parallax,
    transformed: bool,
    blinn_phong: bool,
    specular_antialiasing: bool,
    double_sided: bool,
    culls_by_pixel: bool,
    view: View,
}

impl From<&NormalMapped> for Variant {
    fn from(material: &NormalMapped) -> Self {
        let mut slots = material.bound.slots;
        let [_, normals, heights, detail, ..] = &mut slots;
        if material.bound.off {
            (*normals, *heights, *detail) = default();
        }
        let source = match (material.source, normals.is_some(), heights.is_some()) {
            (NormalSource::NormalMap, false, true) => Some(NormalSource::CentralDifferences),
            (source, _, true) => Some(source),
            (_, has_normals, false) => has_normals.then_some(NormalSource::NormalMap),
        };
        Self {
            parallax: if heights.is_some() { material.parallax } else { Parallax::Off },
            slots,
            source,
            projection: material.projection,
            transformed: material.uv_transform != default(),
            blinn_phong: material.lighting == Lighting::BlinnPhong,
            specular_antialiasing: material.specular_antialiasing,
            double_sided: material.double_sided,
            culls_by_pixel: material.culls_by_pixel(),
            view: material.debug_view,
        }
    }
}

impl Variant {
    fn specialize(self, descriptor: &mut RenderPipelineDescriptor, layout: &MeshVertexBufferLayoutRef) {
        if self.double_sided || self.culls_by_pixel {
            descriptor.primitive.cull_mode = None;
        }
        shading::define(descriptor, self.flags(layout.0.contains(Mesh::ATTRIBUTE_UV_0)));
        if let Some(fragment) = &mut descriptor.fragment {
            for ((name, _), slot) in MAPS.into_iter().zip(self.slots) {
                fragment.shader_defs.extend(slot.map(|slot| ShaderDefVal::UInt(name.into(), slot.index.into())));
            }
        }
    }

    fn flags(self, has_uvs: bool) -> impl Iterator<Item = (&'static str, bool)> {
        let [_, normals, heights, detail, ..] = self.slots;
        let triplanar = self.projection != MapProjection::Uv || !has_uvs;
        [
            ("FROM_NORMAL_MAP", self.source == Some(NormalSource::NormalMap)),
            ("FROM_DIFFERENCES", self.source == Some(NormalSource::CentralDifferences)),
            ("FROM_DERIVATIVES", self.source == Some(NormalSource::ScreenDerivatives)),
            ("TWO_CHANNEL_NORMALS", normals.is_some_and(|slot| slot.two_channels)),
            ("TWO_CHANNEL_DETAIL", detail.is_some_and(|slot| slot.two_channels)),
            ("SPLIT_HEIGHTS", heights.is_some_and(|slot| slot.converted)),
            ("TRIPLANAR", triplanar),
            ("OBJECT_SPACE", triplanar && self.projection != MapProjection::WorldTriplanar),
            ("TRANSFORMED", self.transformed),
            ("PARALLAX", self.parallax != Parallax::Off),
            ("PARALLAX_OCCLUSION", matches!(self.parallax, Parallax::Occlusion | Parallax::ShadowedOcclusion)),
            ("SELF_SHADOWS", self.parallax == Parallax::ShadowedOcclusion),
            ("OWN_GRADIENTS", triplanar || self.parallax != Parallax::Off),
            ("BLINN_PHONG", self.blinn_phong),
            ("SPECULAR_ANTIALIASING", self.specular_antialiasing),
            ("DOUBLE_SIDED", self.double_sided),
            ("CULL_BY_PIXEL", self.culls_by_pixel),
            ("DEBUG_VIEW", self.view != View::Off),
            ("VIEW_TANGENTS", self.view == View::Tangents),
            ("VIEW_BITANGENTS", self.view == View::Bitangents),
            ("VIEW_UVS", self.view == View::Uvs),
        ]
        .into_iter()
    }
}

impl NormalMapped {
    /// A mirrored entity's triangles wind the other way, and a pipeline can cull only one winding.
    fn culls_by_pixel(&self) -> bool {
        self.bound.mirrored_users && !self.double_sided
    }
}

impl Material for NormalMapped {
    shading::one_shader_for_every_pass!(
        "embedded://bevy_relief/normal_mapped/material.wgsl",
        MaterialPipeline,
        MaterialPipelineKey<Self>
    );

    fn alpha_mode(&self) -> AlphaMode {
        // Bevy runs no fragment shader in the depth and shadow passes of an opaque material.
        if self.alpha_mode == AlphaMode::Opaque && self.culls_by_pixel() {
            AlphaMode::Mask(0.0)
        } else {
            self.alpha_mode
        }
    }

    fn opaque_render_method(&self) -> OpaqueRendererMethod {
        let Variant { blinn_phong, parallax, view, .. } = self.into();
        let needs_forward = blinn_phong || parallax == Parallax::ShadowedOcclusion || view != View::Off;
        if needs_forward { OpaqueRendererMethod::Forward } else { OpaqueRendererMethod::Auto }
    }
}
