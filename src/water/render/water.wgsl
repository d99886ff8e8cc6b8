// A transparent surface over the terrain. It takes its depth from the terrain's atlas, so it needs no
// prepass; where there is one, things in the water fade with their depth too.

#import bevy_pbr::{
    forward_io::{FragmentOutput, Vertex, VertexOutput},
    mesh_view_bindings::{globals, view},
    pbr_functions::apply_pbr_lighting,
    pbr_types,
    prepass_utils,
    view_transformations::{frag_coord_to_ndc, position_ndc_to_world, position_world_to_clip},
}
#import bevy_relief::{shading, terrain::ground_at, terrain_pattern::value_noise}

struct Water {
    // For each: its cycles for each unit along x and z, its cycles a second, and its amplitude.
    waves: array<vec4f, 4>,
    // The cameras that are under it, each with how far. That is 0 for none.
    divers: array<vec4f, 4>,
    // The least and the greatest world x and z.
    bounds: vec4f,
    // From world x, z and 1 to the mask's UV.
    mask_u: vec3f,
    level: f32,
    mask_v: vec3f,
    clarity: f32,
    color: vec3f,
    ripples: f32,
    shallow_color: vec3f,
    foam: f32,
    sky_color: vec3f,
    is_river: u32,
    // Multiplies Bevy's time, and is added to it.
    clock: vec2f,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> water: Water;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var atlas: texture_2d<u32>;
// 1 at a lake's wet samples.
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var mask: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var mask_sampler: sampler;

const TAU: f32 = 6.2831853;
const PERIOD_SECONDS: f32 = 3600.0;
const GROUND_ERROR_PIXELS: f32 = 2.5;
const UP: vec3f = vec3(0.0, 1.0, 0.0);
// With no prepass to tell the bed from a fish, the surface lets this much through, and the bed is coloured instead.
const LEAST_SEEN: f32 = 0.3;

fn seconds() -> f32 {
    return (globals.time * water.clock.x + water.clock.y) % PERIOD_SECONDS;
}

// The waves' height, then its slope along x and z. A wave fades out where `spacing` is too coarse for it.
// waves.rs has the same sum.
fn waves_at(point: vec2f, spacing: f32) -> vec3f {
    var sum = vec3(0.0);
    for (var index = 0u; index < 4u; index++) {
        let wave = water.waves[index];
        let phase = TAU * (fract(dot(wave.xy, point)) - fract(wave.z * seconds()));
        let amplitude = wave.w * (1.0 - smoothstep(0.2, 0.4, spacing * length(wave.xy)));
        sum += amplitude * vec3(sin(phase), TAU * wave.xy * cos(phase));
    }
    return sum;
}

// How far under this water the camera is; 0 if it is not.
fn camera_depth() -> f32 {
    var depth = 0.0;
    for (var index = 0u; index < 4u; index++) {
        let diver = water.divers[index];
        depth = max(depth, select(0.0, diver.w, distance(diver.xyz, view.world_position) < 0.02));
    }
    return depth;
}

// Far ground is drawn a pixel or two off, which on a gentle beach would move the shore by many. So in the
// depth test the water counts as that much higher, and the atlas alone says where it ends. This is the part
// of its distance that it comes nearer by. It is 0 close by, where things float, and in an orthographic view.
fn head_start(point: vec3f) -> f32 {
    let from_eye = point - view.world_position;
    let pixel = 2.0 * length(from_eye) / (view.clip_from_view[1].y * view.viewport.w);
    let nearer = min(GROUND_ERROR_PIXELS * pixel / max(abs(from_eye.y), 1e-3), 0.06);
    return nearer * smoothstep(30.0, 80.0, length(from_eye)) * (1.0 - view.clip_from_view[3].w);
}

// The normal holds the current. The UV holds the place across a river in half widths, and the opacity.
@vertex
fn vertex(in: Vertex) -> VertexOutput {
    var out: VertexOutput;
    out.world_normal = in.normal;
    out.uv = in.uv;
    out.instance_index = in.instance_index;
    if in.uv.x > 2.0 {
        // The veil lies just past the near plane, or shrinks to nothing.
        out.position = vec4(select(vec2(0.0), in.position.xy, camera_depth() > 0.0), 0.999, 1.0);
        out.world_position = vec4(position_ndc_to_world(out.position.xyz), 1.0);
        return out;
    }
#ifdef RIVER
    out.world_position = vec4(in.position, 1.0);
#else
    let point = clamp(view.world_position.xz + in.position.xz, water.bounds.xy, water.bounds.zw);
    let lift = waves_at(point, TAU / 96.0 * length(in.position.xz)).x;
    out.world_position = vec4(point.x, water.level + lift, point.y, 1.0);
#endif
    out.position = position_world_to_clip(out.world_position.xyz);
    out.position.z *= 1.0 + head_start(out.world_position.xyz);
    return out;
}

// The slope of the ripples along x and z, then a pattern for foam from -1 to 1. `drift` moves each size of
// ripple another way, and `pixel` is the size of one in world units.
fn ripples_at(point: vec2f, drift: f32, pixel: f32) -> vec3f {
    // The noise repeats after 4096 of its units, so an eighth of a world unit is one.
    let turned = 8.0 * vec2(point.x + point.y, point.y - point.x);
    let large = value_noise(8.0 * point * vec2(1.0, 2.0) + drift * vec2(3.0, 2.0), 32.0) * saturate(1.3 - 0.3 * pixel);
    let medium = value_noise(turned + drift * vec2(-3.0, 2.0), 8.0) * saturate(1.5 - 2.0 * pixel);
    let small = value_noise(8.0 * point + drift * vec2(1.0, -1.0), 2.0) * saturate(1.5 - 6.0 * pixel);
    let slope = 0.3 * large.yz * vec2(0.6, 1.0) + 0.2 * vec2(medium.y - medium.z, medium.y + medium.z) + 0.2 * small.yz;
    return vec3(slope, 0.3 * large.x + 0.5 * medium.x + 0.5 * small.x);
}

// Two copies are carried along by the current. Each fades out before it has been stretched far, and starts again.
fn flowing_ripples_at(point: vec2f, current: vec2f, pixel: f32) -> vec3f {
    let phase = fract(seconds());
    let first = ripples_at(point - current * (phase - 0.5), 0.0, pixel);
    let second = ripples_at(point - current * (fract(phase + 0.5) - 0.5), 37.0, pixel);
    let share = abs(2.0 * phase - 1.0);
    return mix(first, second, share) * inverseSqrt(share * share + (1.0 - share) * (1.0 - share));
}

// How far the opaque scene lies behind a fragment, if there is a prepass to say.
fn distance_to_scene(in: VertexOutput) -> f32 {
#ifdef DEPTH_PREPASS
    let depth = max(prepass_utils::prepass_depth(in.position, 0u), 1e-9);
    return distance(position_ndc_to_world(vec3(frag_coord_to_ndc(in.position).xy, depth)), in.world_position.xyz);
#else
    return 1e9;
#endif
}

// What a pixel of water does, before it is lit.
struct Film {
    normal: vec3f,
    roughness: f32,
    // The length of water that the eye looks through, and the least of what is behind that may show.
    thickness: f32,
    least_seen: f32,
    foam: f32,
    // 1 for a surface that reflects the sky.
    gloss: f32,
    opacity: f32,
}

fn surface_from_above(in: VertexOutput, to_eye: vec3f, pixel: f32) -> Film {
    let point = in.world_position.xyz;
    let ground = ground_at(atlas, point);
    let depth = select(1e9, max(point.y - ground.position.y, 0.0), ground.found);
    var film: Film;
    film.opacity = in.uv.y;
#ifdef RIVER
    let current = in.world_normal;
    let fall = -current.y / max(length(current.xz), 1e-3);
    let rapids = smoothstep(0.02, 0.4, fall);
    let ripples = flowing_ripples_at(point.xz, current.xz, pixel);
    let slope = (1.5 + 2.0 * rapids) * water.ripples * ripples.xy - fall * current.xz / max(length(current.xz), 1e-3);
    let churn = 1.3 * rapids * (1.0 - 0.4 * in.uv.x * in.uv.x);
    film.opacity *= 1.0 - smoothstep(0.95, 1.1, abs(in.uv.x));
#else
    let ripples = ripples_at(point.xz, seconds() * 4096.0 / PERIOD_SECONDS, pixel);
    // Wind comes in patches.
    let gust = 0.75 + 0.5 * value_noise(point.xz * vec2(1.0, 2.0), 256.0).x;
    let slope = waves_at(point.xz, pixel).yz + gust * water.ripples * ripples.xy;
    let churn = 0.0;
#endif
    film.normal = normalize(vec3(-slope.x, 1.0, -slope.y));
    // Ripples that are too small to see blur the reflection instead.
    film.roughness = 0.07 + water.ripples * saturate(0.5 * pixel);

    // Refraction steepens the eye's way down.
    let steepness = sqrt(1.0 - (1.0 - to_eye.y * to_eye.y) / 1.77);
    let to_scene = distance_to_scene(in);
    film.thickness = min(depth, to_scene * max(to_eye.y, 0.02)) / steepness;
    film.least_seen = select(0.0, LEAST_SEEN, ground.found && to_scene == 1e9);

    let at_shore = 1.0 - smoothstep(0.0, 0.1 + 2.0 * water.waves[0].w, min(depth, film.thickness));
    let froth = water.foam * max(at_shore * saturate(2.0 - 2.0 * pixel), churn);
    film.foam = min(froth, 1.0) * smoothstep(0.0, 0.8, froth - 0.35 + 0.7 * ripples.z);
    // It thins to nothing at the shore, so that the line there is soft.
    film.opacity *= smoothstep(0.0, 0.03 + 0.02 * pixel, depth);
    film.gloss = 1.0;
    return film;
}

// Seen from below, the surface shows the sky in a circle overhead, and mirrors the deep elsewhere.
fn surface_from_below(in: VertexOutput, to_eye: vec3f, pixel: f32) -> Film {
    let ripples = ripples_at(in.world_position.xz, seconds() * 4096.0 / PERIOD_SECONDS, pixel);
    let window = smoothstep(0.6, 0.72, -to_eye.y + water.ripples * (ripples.x + ripples.y));
    return Film(UP, 1.0, water.clarity * mix(1.5, 0.05, window), 0.0, 0.0, 0.0, 1.0);
}

// The water between a camera that is under it and all that it sees.
fn veil(in: VertexOutput, to_eye: vec3f) -> Film {
    let ground = ground_at(atlas, view.world_position);
    let to_bed = select(1e9, (view.world_position.y - ground.position.y) / max(to_eye.y, 1e-3), ground.found);
    let to_surface = camera_depth() / max(-to_eye.y, 1e-3);
    let to_scene = distance_to_scene(in);
    let way = min(to_surface, select(to_scene, to_bed, to_scene == 1e9));
    return Film(UP, 1.0, 0.2 * water.clarity + 0.3 * way, select(0.0, 0.5 * LEAST_SEEN, to_scene == 1e9), 0.0, 0.0, 1.0);
}

@fragment
fn fragment(in: VertexOutput) -> FragmentOutput {
    let to_eye = shading::direction_to_eye(in.world_position.xyz);
    let footprint = vec2(length(dpdx(in.world_position.xz)), length(dpdy(in.world_position.xz)));
    let pixel = sqrt(footprint.x * footprint.y);
    let is_veil = in.uv.x > 2.0;
#ifdef LAKE
    let place = vec3(in.world_position.xz, 1.0);
    if !is_veil && textureSampleLevel(mask, mask_sampler, vec2(dot(water.mask_u, place), dot(water.mask_v, place)), 0.0).r < 0.006 {
        discard;
    }
#endif
    var film: Film;
    if is_veil {
        film = veil(in, to_eye);
    } else if camera_depth() > 0.0 {
        film = surface_from_below(in, to_eye, pixel);
    } else {
        film = surface_from_above(in, to_eye, pixel);
    }

    // A ripple that leaned away from the eye would be hidden by the one before it.
    let normal = normalize(film.normal + film.gloss * to_eye * max(0.03 - dot(film.normal, to_eye), 0.0));
    let reflected = film.gloss * (0.02 + 0.98 * pow(1.0 - saturate(dot(normal, to_eye)), 5.0));
    let seen = exp2(-3.0 * film.thickness / water.clarity);
    let body = (1.0 - max(seen, film.least_seen)) * (1.0 - reflected);
    let color = mix(water.color, water.shallow_color, select(0.6, sqrt(sqrt(seen)), film.gloss > 0.0));

    var surface = shading::new_surface(in, UP, normal);
    surface.V = select(UP, surface.V, film.gloss > 0.0);
    surface.material.base_color = vec4(mix(body * color, vec3(0.75), film.foam), 1.0);
    surface.material.perceptual_roughness = mix(film.roughness, 0.8, film.foam);
    // 2% at a right angle.
    surface.material.reflectance = vec3(0.354 * film.gloss);
    var light = apply_pbr_lighting(surface).rgb;
#ifndef ENVIRONMENT_MAP
    light += 0.8 * reflected * (1.0 - film.foam) * water.sky_color;
#endif

    // Blending multiplies by alpha, which must not dim a glint.
    let cover = mix(body + reflected, 1.0, film.foam);
    let alpha = clamp(max(light.r, max(light.g, light.b)), cover, 1.0);
    surface.material.flags = (surface.material.flags & ~pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS) | pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_BLEND;
    return shading::color_output(surface, vec4(light / max(alpha, 1e-4), alpha * film.opacity));
}
