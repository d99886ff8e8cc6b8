// The terrain's default material, in every pass.

#import bevy_relief::{shading, tangent::encode_normal, terrain_material::{terrain_output, terrain_pixel}}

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
    let pixel = terrain_pixel(in);
#ifdef PREPASS_PIPELINE
    return terrain_output(in, pixel.pbr);
#else ifdef VIEW_LEVELS
    return shading::debug_output(level_color(max(in.uv_b.y, 0.0) + 1e-3));
#else ifdef VIEW_NORMALS
    return shading::debug_output(encode_normal(pixel.pbr.N));
#else
    return terrain_output(in, pixel.pbr);
#endif
}
