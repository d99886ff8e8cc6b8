// Draws a map's contour lines on a terrain, and wets one of its layers.

#import bevy_relief::terrain_material::{layer_weight, terrain_output, terrain_pixel}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

struct Contours {
    color: vec4f,
    // The height from one line to the next.
    interval: f32,
    wet_layer: u32,
    // From 0 to 1.
    wetness: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> contours: Contours;

@fragment
fn fragment(in: VertexOutput) -> FragmentOutput {
    let pixel = terrain_pixel(in);
    var pbr = pixel.pbr;

    let wet = contours.wetness * layer_weight(pixel, contours.wet_layer) * (1.0 - pixel.water);
    pbr.material.base_color *= vec4(vec3(1.0 - 0.5 * wet), 1.0);
    pbr.material.perceptual_roughness = mix(pbr.material.perceptual_roughness, 0.3, wet);

    // Lines are about two pixels wide, and fade out before they crowd together.
    let lines = in.world_position.y / contours.interval;
    let lines_a_pixel = max(fwidth(lines), 1e-6);
    let on_line = saturate(1.3 - abs(lines - round(lines)) / lines_a_pixel) * saturate(2.0 - 6.0 * lines_a_pixel);
    pbr.material.base_color = mix(pbr.material.base_color, contours.color, on_line * (1.0 - pixel.water));

    return terrain_output(in, pbr);
}
