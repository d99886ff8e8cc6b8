// Hands a material's surface to Bevy, in whichever pass is being drawn. Not for use outside the
// crate. `define` in shading.rs sets the flags that describe the pass.
#define_import_path bevy_relief::shading

#import bevy_pbr::{
    mesh_bindings::mesh,
    mesh_types::MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT,
    mesh_view_bindings::view,
    pbr_types,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#ifdef HAS_OUTPUT
#import bevy_pbr::prepass_io::FragmentOutput
#endif
#ifdef MOTION_VECTOR_PREPASS
#import bevy_pbr::pbr_prepass_functions::calculate_motion_vector
#endif
#ifdef LIT_PASS
#import bevy_pbr::pbr_deferred_functions::deferred_output
#endif
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

#ifdef LIT_PASS
#import bevy_pbr::{decal::clustered::apply_decals, pbr_fragment::pbr_input_from_vertex_output}
#endif

#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
#import bevy_pbr::{mesh_view_bindings::screen_space_ambient_occlusion_texture, ssao_utils::ssao_multibounce}
#endif

#import bevy_pbr::pbr_functions

#ifdef OIT_ENABLED
#import bevy_core_pipeline::oit::oit_draw
#endif

fn is_mirrored(instance_index: u32) -> bool {
    return (mesh[instance_index].flags & MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT) == 0u;
}

fn direction_to_eye(world_position: vec3f) -> vec3f {
    let orthographic = view.clip_from_view[3].w == 1.0;
    return normalize(select(view.world_position - world_position, view.world_from_view[2].xyz, orthographic));
}

// The interpolated normal, or the triangle's own where the mesh or the pass has none.
fn mesh_normal(in: VertexOutput) -> vec3f {
#ifdef HAS_NORMALS
    return in.world_normal;
#else
    return normalize(cross(dpdy(in.world_position.xyz), dpdx(in.world_position.xyz)));
#endif
}

// Whether the eye sees the side that `mesh_normal` points away from. A mirroring transform turns
// the winding round.
fn is_back(in: VertexOutput, is_front: bool) -> bool {
#ifdef HAS_NORMALS
    return is_front == is_mirrored(in.instance_index);
#else
    return false;
#endif
}

// Discards the pixels that a mesh gives up as it fades at an end of its `VisibilityRange`.
fn discard_out_of_range(in: VertexOutput) {
#ifdef VISIBILITY_RANGE_DITHER
    pbr_functions::visibility_range_dither(in.position, in.visibility_range_dither);
#endif
}

// Discards what a depth, normal, motion or shadow pass must leave out.
fn discard_transparent(material_flags: u32, alpha: f32, alpha_cutoff: f32) {
#ifdef MAY_DISCARD
    let mode = material_flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    // Blended surfaces cast shadows wherever Bevy's own do.
    if mode != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_OPAQUE && alpha < select(0.05, alpha_cutoff, mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_MASK) {
        discard;
    }
#endif
}

#ifdef PREPASS_PIPELINE
#ifdef HAS_OUTPUT
// For the depth, normal and motion prepasses.
fn prepass_output(in: VertexOutput, normal: vec3f) -> FragmentOutput {
    var out: FragmentOutput;
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.frag_depth = in.unclipped_depth;
#endif
#ifdef NORMAL_PREPASS
    out.normal = vec4(normal * 0.5 + 0.5, 1.0);
#endif
#ifdef MOTION_VECTOR_PREPASS
    out.motion_vector = calculate_motion_vector(in.world_position, in.previous_world_position);
#endif
    return out;
}
#endif
#endif

#ifdef LIT_PASS
// An opaque, fogged surface, whose material is still to be filled in.
fn new_surface(in: VertexOutput, geometric_normal: vec3f, normal: vec3f) -> pbr_types::PbrInput {
    var surface = pbr_input_from_vertex_output(in, true, false);
    surface.world_normal = geometric_normal;
    surface.N = normal;
    surface.clearcoat_N = geometric_normal;
    surface.material.flags |= pbr_types::STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    return surface;
}

// Applies what Bevy adds to any material's surface: ambient occlusion and decals.
fn add_scene_effects(surface: ptr<function, pbr_types::PbrInput>) {
#ifndef PREPASS_PIPELINE
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
    let open = textureLoad(screen_space_ambient_occlusion_texture, vec2i((*surface).frag_coord.xy), 0).r;
    (*surface).diffuse_occlusion = min((*surface).diffuse_occlusion, ssao_multibounce(open, (*surface).material.base_color.rgb));
    // Lagarde and de Rousiers, "Moving Frostbite to PBR", 2014.
    let roughness = (*surface).material.perceptual_roughness * (*surface).material.perceptual_roughness;
    let facing = max(dot((*surface).N, (*surface).V), 1e-4);
    (*surface).specular_occlusion = saturate(pow(facing + open, exp2(-16.0 * roughness - 1.0)) - 1.0 + open);
#endif
#endif
    apply_decals(surface);
}

#ifdef PREPASS_PIPELINE
fn lit_output(in: VertexOutput, surface: pbr_types::PbrInput) -> FragmentOutput {
    var out = deferred_output(in, surface);
#ifdef NORMAL_PREPASS
    // Bevy writes the geometric normal here.
    out.normal = vec4(surface.N * 0.5 + 0.5, 1.0);
#endif
    return out;
}
#else
fn lit_output(in: VertexOutput, surface: pbr_types::PbrInput) -> FragmentOutput {
    if (surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT) != 0u {
        return color_output(surface, surface.material.base_color);
    }
    return color_output(surface, pbr_functions::apply_pbr_lighting(surface));
}

// For a debug view, whose picture holds exactly these fractions of 255.
fn debug_output(fractions: vec3f) -> FragmentOutput {
    let stored = saturate(fractions);
    // The linear colour that an sRGB target stores so.
    let color = select(pow((stored + 0.055) / 1.055, vec3(2.4)), stored / 12.92, stored <= vec3(0.04045));
    return FragmentOutput(vec4(color, 1.0));
}

// Fog, tonemapping and blending for a colour that is already lit.
fn color_output(surface: pbr_types::PbrInput, color: vec4f) -> FragmentOutput {
    var out: FragmentOutput;
    out.color = pbr_functions::main_pass_post_lighting_processing(surface, color);
#ifdef OIT_ENABLED
    let alpha_mode = surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    if alpha_mode != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_OPAQUE {
        oit_draw(surface.frag_coord, out.color);
        discard;
    }
#endif
    return out;
}
#endif
#endif
