//! What this crate's materials share on the Rust side of `shading.wgsl`.

use bevy::{asset::LoadState, prelude::*, render::render_resource::RenderPipelineDescriptor, shader::ShaderDefVal};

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

/// Whether an image that is not in `Assets` is still on its way.
pub(crate) fn is_loading(server: &AssetServer, image: AssetId<Image>) -> bool {
    matches!(server.load_state(image), LoadState::Loading)
}

/// Logs that an image is left out, and why.
pub(crate) fn report_unusable(server: &AssetServer, image: AssetId<Image>, cause: &super::MapError) {
    let name = server.get_path(image).map_or_else(|| image.to_string(), |path| path.to_string());
    error!("the map {name} is left out: {cause}");
}
