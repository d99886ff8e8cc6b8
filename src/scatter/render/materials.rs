//! The materials of impostors and of grass.

use bevy::{
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{binding_types::storage_buffer_read_only_sized, *},
    shader::ShaderRef,
};

use super::batches::Batches;
use crate::{
    scatter::{models::KindModels, settings::ScatterKind},
    tangent::shading,
    terrain::{FarShade, Lands},
};

#[derive(Asset, AsBindGroup, TypePath, Clone)]
pub(super) struct ImpostorMaterial {
    #[uniform(0)]
    shade: FarShade,
    #[texture(1)]
    #[sampler(2)]
    shadow_map: Option<Handle<Image>>,
    #[uniform(3)]
    look: ImpostorLook,
    #[texture(4, dimension = "2d_array")]
    #[sampler(5)]
    colors: Handle<Image>,
    #[texture(6, dimension = "2d_array")]
    reliefs: Handle<Image>,
}

/// See `impostor.wgsl`.
#[derive(ShaderType, Clone)]
struct ImpostorLook {
    extents: [Vec4; ScatterKind::MAX_MODELS],
    glosses: [Vec4; ScatterKind::MAX_MODELS],
    span: Vec4,
}

impl ImpostorMaterial {
    /// `span` has the distances at which they start and finish fading in, and then out.
    pub fn new(models: &KindModels, [colors, reliefs]: [Handle<Image>; 2], span: Vec4) -> Self {
        let mut look = ImpostorLook { extents: default(), glosses: default(), span };
        for (index, model) in models.models.iter().enumerate() {
            let extent = model.figure.extent();
            look.extents[index] = vec4(extent.middle, extent.radius, extent.half_height, 0.0);
            look.glosses[index] = (model.figure.gloss(), 0.0, 0.0).into();
        }
        Self { shade: default(), shadow_map: None, look, colors, reliefs }
    }
}

#[derive(Asset, AsBindGroup, TypePath, Clone, Default)]
pub(super) struct GrassMaterial {
    #[uniform(0)]
    shade: FarShade,
    #[texture(1)]
    #[sampler(2)]
    shadow_map: Option<Handle<Image>>,
}

/// Takes the place of the group that holds Bevy's meshes.
pub(super) fn instances_layout() -> BindGroupLayoutDescriptor {
    let buffer = storage_buffer_read_only_sized(false, None);
    BindGroupLayoutDescriptor::new(
        "scatter_instances",
        &BindGroupLayoutEntries::single(ShaderStages::VERTEX_FRAGMENT, buffer),
    )
}

macro_rules! instanced_material {
    ($material:ty, $shader:literal, $alpha_mode:expr) => {
        impl Material for $material {
            instanced_material!(@stages $shader, vertex_shader, prepass_vertex_shader, deferred_vertex_shader);
            instanced_material!(@stages $shader, fragment_shader, prepass_fragment_shader, deferred_fragment_shader);

            fn alpha_mode(&self) -> AlphaMode {
                $alpha_mode
            }

            fn opaque_render_method(&self) -> OpaqueRendererMethod {
                OpaqueRendererMethod::Auto
            }

            fn specialize(
                _: &MaterialPipeline,
                descriptor: &mut RenderPipelineDescriptor,
                _: &MeshVertexBufferLayoutRef,
                _: MaterialPipelineKey<Self>,
            ) -> Result<(), SpecializedMeshPipelineError> {
                specialize(descriptor);
                Ok(())
            }
        }
    };
    (@stages $shader:literal, $($stage:ident),+) => {$(
        fn $stage() -> ShaderRef {
            $shader.into()
        }
    )+};
}

instanced_material!(ImpostorMaterial, "embedded://bevy_relief/scatter/render/impostor.wgsl", AlphaMode::Mask(0.5));
instanced_material!(GrassMaterial, "embedded://bevy_relief/scatter/render/grass.wgsl", AlphaMode::Opaque);

fn specialize(descriptor: &mut RenderPipelineDescriptor) {
    shading::define(descriptor, []);
    if let Some(fragment) = &descriptor.fragment {
        descriptor.vertex.shader_defs.clone_from(&fragment.shader_defs);
    }
    descriptor.layout[2] = instances_layout();
    descriptor.primitive.cull_mode = None;
}

pub(super) fn follow_far_shadows(
    terrains: Query<(Entity, &Batches, &GlobalTransform)>,
    lands: Lands,
    (mut impostors, mut grasses): (ResMut<Assets<ImpostorMaterial>>, ResMut<Assets<GrassMaterial>>),
) {
    for (terrain, batches, transform) in &terrains {
        let (shade, map) = lands.far_shade(terrain, transform).unzip();
        let shade = shade.unwrap_or_default();
        for handle in batches.kinds.iter().filter_map(|kind| Some(&kind.impostors.as_ref()?.material)) {
            if let Some(mut material) =
                impostors.get_mut(handle).filter(|old| old.shade != shade || old.shadow_map != map)
            {
                (material.shade, material.shadow_map) = (shade, map.clone());
            }
        }
        let grass = batches.grass.as_ref().and_then(|grass| grasses.get_mut(&grass.material));
        if let Some(mut material) = grass.filter(|old| old.shade != shade || old.shadow_map != map) {
            (material.shade, material.shadow_map) = (shade, map.clone());
        }
    }
}
