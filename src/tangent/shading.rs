//! What this crate's materials share on the Rust side of `shading.wgsl`.

use bevy::{render::render_resource::RenderPipelineDescriptor, shader::ShaderDefVal};

/// Defines those `flags` that are set, and those that describe the pass.
pub(crate) fn define(descriptor: &mut RenderPipelineDescriptor, flags: impl IntoIterator<Item = (&'static str, bool)>) {
    let Some(fragment) = &mut descriptor.fragment else { return };
    let has = |name: &str| fragment.shader_defs.contains(&ShaderDefVal::from(name));
    let lit = !has("PREPASS_PIPELINE") || has("DEFERRED_PREPASS");
    let has_normals = lit || has("NORMAL_PREPASS");
    let passes = [
        // Forward or deferred, which need the whole material.
        ("LIT_PASS", lit),
        ("SURFACE_PASS", has_normals),
        ("NEEDS_SURFACE", has_normals || has("MAY_DISCARD")),
        ("HAS_NORMALS", has_normals && has("VERTEX_NORMALS")),
        ("HAS_TANGENTS", has_normals && has("VERTEX_NORMALS") && has("VERTEX_TANGENTS")),
        ("HAS_OUTPUT", lit || has("PREPASS_FRAGMENT")),
    ];
    let defined = flags.into_iter().chain(passes).filter(|&(_, set)| set);
    fragment.shader_defs.extend(defined.map(|(name, _)| name.into()));
}

/// The methods of `Material` or `MaterialExtension` for a material whose one fragment shader serves
/// every pass. Its bind group data has the method `specialize(descriptor, layout)`.
macro_rules! one_shader_for_every_pass {
    ($shader:literal, $pipeline:ty, $key:ty) => {
        fn fragment_shader() -> bevy::shader::ShaderRef {
            $shader.into()
        }

        fn prepass_fragment_shader() -> bevy::shader::ShaderRef {
            $shader.into()
        }

        fn deferred_fragment_shader() -> bevy::shader::ShaderRef {
            $shader.into()
        }

        fn specialize(
            _: &$pipeline,
            descriptor: &mut bevy::render::render_resource::RenderPipelineDescriptor,
            layout: &bevy::mesh::MeshVertexBufferLayoutRef,
            key: $key,
        ) -> Result<(), bevy::render::render_resource::SpecializedMeshPipelineError> {
            key.bind_group_data.specialize(descriptor, layout);
            Ok(())
        }
    };
}
pub(crate) use one_shader_for_every_pass;
