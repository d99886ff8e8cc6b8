// `NormalMapped`, in every pass.

#import bevy_relief::{
    normal_mapped_bindings::settings,
    normal_mapped_surface::{Surface, read_surface},
    shading,
    tangent,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#import bevy_relief::normal_mapped_lights::{blinn_phong_color, unshadowed_share}
#endif

#import bevy_pbr::{pbr_functions, pbr_types::PbrInput}

#ifdef LIT_PASS
fn pbr_input(in: VertexOutput, surface: Surface) -> PbrInput {
    var input = shading::new_surface(in, surface.geometric_normal, surface.normal);
    let texel = surface.occlusion_roughness_metallic;
    input.material.flags = settings.flags;
    input.material.alpha_cutoff = settings.alpha_cutoff;
    input.material.emissive = vec4(surface.emissive * settings.emissive, 0.0);
    input.material.perceptual_roughness = texel.g * settings.roughness;
#ifdef SPECULAR_ANTIALIASING
    input.material.perceptual_roughness = tangent::antialias_roughness(input.material.perceptual_roughness, dpdx(surface.normal), dpdy(surface.normal));
#endif
    input.material.metallic = texel.b * settings.metallic;
    input.material.reflectance = vec3(settings.reflectance);
    input.diffuse_occlusion = vec3(texel.r);
    input.material.base_color = pbr_functions::alpha_discard(input.material, surface.color);
    shading::add_scene_effects(&input);
    return input;
}

fn debug_color(surface: Surface) -> vec3f {
#ifdef VIEW_TANGENTS
    return tangent::encode_normal(normalize(surface.plane.frame.tangent));
#else ifdef VIEW_BITANGENTS
    return tangent::encode_normal(normalize(surface.plane.frame.bitangent));
#else ifdef VIEW_UVS
    return vec3(fract(surface.plane.tap.uv), 0.0);
#else
    return tangent::encode_normal(surface.normal);
#endif
}

fn shade(in: VertexOutput, surface: Surface) -> FragmentOutput {
    var input = pbr_input(in, surface);
#ifdef DEBUG_VIEW
    return shading::debug_output(debug_color(surface));
#else ifdef BLINN_PHONG
    return shading::color_output(input, blinn_phong_color(input, surface.plane));
#else ifdef SELF_SHADOWS
    // Bevy lights in one call, so all of its result is dimmed, and what is not direct light is
    // raised beforehand to make up for that.
    let share = max(unshadowed_share(input, surface.plane), 0.01);
    input.diffuse_occlusion /= share;
    input.specular_occlusion /= share;
    input.material.emissive /= share;
    return shading::color_output(input, pbr_functions::apply_pbr_lighting(input) * vec4(vec3(share), 1.0));
#else
    return shading::lit_output(in, input);
#endif
}
#endif

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool)
#ifdef HAS_OUTPUT
-> FragmentOutput
#endif
{
    shading::discard_out_of_range(in);
#ifdef CULL_BY_PIXEL
    if is_front == shading::is_mirrored(in.instance_index) {
        discard;
    }
#endif
#ifdef LIT_PASS
    return shade(in, read_surface(in, is_front));
#else
    var surface: Surface;
#ifdef NEEDS_SURFACE
    surface = read_surface(in, is_front);
#endif
    shading::discard_transparent(settings.flags, surface.color.a, settings.alpha_cutoff);
#ifdef HAS_OUTPUT
    return shading::prepass_output(in, surface.normal);
#endif
#endif
}
