// Draws the blades that blades.wgsl has made.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_relief::{scatter_foliage as foliage, scatter_footing::{Blade, COPIES}}

#ifndef PREPASS_PIPELINE
#import bevy_pbr::forward_io::FragmentOutput
#else ifdef HAS_OUTPUT
#import bevy_pbr::prepass_io::FragmentOutput
#endif

struct Blades {
    draw_arguments: array<u32, 5>,
    count: u32,
    blades: array<Blade>,
}

@group(2) @binding(0) var<storage, read> made: Blades;

struct Varyings {
    @builtin(position) @invariant position: vec4f,
    @location(0) world_position: vec3f,
    @location(1) color: vec3f,
    @location(2) @interpolate(flat) normal: vec3f,
#ifdef MOTION_VECTOR_PREPASS
    @location(3) previous_world_position: vec3f,
#endif
}

// A blade rises straight from its root, and arches over toward its tip.
fn along_blade(tip: vec3f, up: vec3f, along: f32) -> vec3f {
    let rise = up * dot(tip, up);
    return rise * along * (1.6 - 0.6 * along) + (tip - rise) * along * (0.3 + 0.7 * along);
}

// A vertex has its place across the blade and along it, and the number of its copy.
@vertex
fn vertex(@location(0) corner: vec3f, @builtin(instance_index) batch: u32) -> Varyings {
    var out: Varyings;
    let index = batch * COPIES + u32(corner.z);
    if index >= min(made.count, arrayLength(&made.blades)) {
        out.position = vec4(2.0, 2.0, 0.0, 1.0);
        return out;
    }
    let blade = made.blades[index];
    let up = unpack4x8snorm(blade.up).xyz;
    let side = unpack4x8snorm(blade.side).xyz;
    let across = side * corner.x * blade.half_width;
    out.world_position = blade.root + across + along_blade(blade.tip, up, corner.y);
    out.position = view.clip_from_world * vec4(out.world_position, 1.0);
#ifdef MOTION_VECTOR_PREPASS
    out.previous_world_position = blade.previous_root + across + along_blade(blade.previous_tip, up, corner.y);
#endif

    // It is lit mostly as the ground is, so that the two match. Its lean lets gusts show as waves of light.
    let color = unpack4x8unorm(blade.color);
    out.normal = normalize(up + 0.55 * color.a * normalize(blade.tip));
    out.color = color.rgb * color.rgb * mix(1.0, mix(0.55, 1.9, corner.y), color.a);
    return out;
}

#ifdef HAS_OUTPUT
@fragment
fn fragment(in: Varyings) -> FragmentOutput {
    var surface: foliage::Foliage;
    surface.frag_coord = in.position;
    surface.position = in.world_position;
#ifdef MOTION_VECTOR_PREPASS
    surface.previous_position = in.previous_world_position;
#endif
    surface.normal = in.normal;
    surface.smooth_normal = in.normal;
    surface.color = in.color;
    // As the terrain's.
    surface.gloss = vec2(0.95, 0.12);
    return foliage::foliage_output(surface);
}
#endif
