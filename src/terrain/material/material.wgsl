// The terrain's default material, in every pass.

#import bevy_pbr::mesh_functions::get_tag
#import bevy_relief::{shading, tangent::encode_normal, terrain_surface::terrain_surface}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

// One hue for each level, darkening as it gives way to the next.
fn level_color(level: f32) -> vec3f {
    let hue = 0.62 + 0.38 * cos(6.2831853 * (0.15 * floor(level) + vec3(0.0, 0.67, 0.33)));
    return hue * (1.0 - 0.3 * fract(level));
}

@fragment
fn fragment(in: VertexOutput) -> FragmentOutput {
#ifdef SURFACE_PASS
    // The second UV holds the coarseness of the normals, and the level.
    let ground = terrain_surface(in.world_position.xyz, get_tag(in.instance_index), in.uv_b.x);
#ifdef LIT_PASS
#ifdef VIEW_LEVELS
    return shading::debug_output(level_color(max(in.uv_b.y, 0.0) + 1e-3));
#else ifdef VIEW_NORMALS
    return shading::debug_output(encode_normal(ground.normal));
#else
    var surface = shading::new_surface(in, ground.smooth_normal, ground.normal);
    surface.material.base_color = vec4(ground.color, 1.0);
    surface.material.perceptual_roughness = ground.roughness;
    surface.material.reflectance = vec3(mix(0.12, 0.38, ground.water));
    shading::add_scene_effects(&surface);
    return shading::lit_output(in, surface);
#endif
#else
    return shading::prepass_output(in, ground.normal);
#endif
#else
    return shading::prepass_output(in, vec3(0.0));
#endif
}
