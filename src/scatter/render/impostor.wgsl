// Draws each far instance as one quad that faces the eye, from the views that models/impostor.rs baked.
//
// A pixel blends the three views that are nearest to the eye's direction. In each, it follows its ray to the
// depth that the view holds, so the three agree on where a bough is.

#import bevy_pbr::{mesh_view_bindings::view, pbr_functions}
#import bevy_relief::{
    scatter_foliage as foliage,
    scatter_footing::{COPIES, Instance, RegionHeader, local_from_model, swayed},
    shading,
}

#ifndef PREPASS_PIPELINE
#import bevy_pbr::forward_io::FragmentOutput
#else ifdef HAS_OUTPUT
#import bevy_pbr::prepass_io::FragmentOutput
#endif

const VIEWS_A_SIDE: f32 = 8.0;
const VIEW_SIDE: f32 = 96.0;
const LAST_LEVEL: f32 = 5.0;
// From this mip level on, an impostor is so small that the nearest view alone will do.
const ONE_VIEW_LEVEL: f32 = 1.3;
// In depths: a shadow is cast from this far behind the surface, which would otherwise shadow itself.
const SHADOW_BIAS: f32 = 0.1;

struct Region {
    header: RegionHeader,
    instances: array<Instance>,
}

struct Look {
    // For each model, an upright cylinder: the height of its middle, its radius and half its height.
    extents: array<vec4f, 8>,
    // Its perceptual roughness and its reflectance.
    glosses: array<vec4f, 8>,
    // The distances at which impostors start and finish fading in, and then out.
    span: vec4f,
}

@group(2) @binding(0) var<storage, read> region: Region;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var<uniform> look: Look;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var colors: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(5) var map_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(6) var reliefs: texture_2d_array<f32>;

// What is the same for a whole quad is worked out at its corners.
struct Varyings {
    @builtin(position) @invariant position: vec4f,
    @location(0) world_position: vec3f,
    // In the model's space; the point is from the middle of its cylinder.
    @location(1) point: vec3f,
    @location(2) @interpolate(flat) to_eye: vec3f,
    // The view that is nearest to that direction, and the point's place across it.
    @location(3) @interpolate(flat) nearest: vec2f,
    @location(4) across: vec2f,
    // In the world, from the quad to a depth of 1.
    @location(5) @interpolate(flat) rise: vec3f,
    @location(6) @interpolate(flat) extent: vec4f,
    @location(7) @interpolate(flat) index: u32,
    @location(8) @interpolate(flat) model: u32,
    @location(9) @interpolate(flat) dither: i32,
#ifdef MOTION_VECTOR_PREPASS
    @location(10) previous_world_position: vec3f,
#endif
}

// The axes of a view, and half its size along each.
struct Frame {
    right: vec3f,
    up: vec3f,
    half_size: vec2f,
}

fn frame_toward(to_eye: vec3f, extent: vec4f) -> Frame {
    let right = normalize(vec3(to_eye.z + 1e-6, 0.0, -to_eye.x));
    let up = cross(to_eye, right);
    return Frame(right, up, vec2(extent.y, extent.z * abs(up.y) + extent.y * abs(to_eye.y)));
}

// As Bevy counts it for a `VisibilityRange`: from -16 to 0 as it fades in, and on to 16 as it fades out.
fn dither_at(foot: vec3f) -> i32 {
#ifdef VISIBILITY_RANGE_DITHER
    let parts = saturate((distance(foot, view.world_position) - look.span.xz) / (look.span.yw - look.span.xz));
    return i32(round(16.0 * parts.x) + round(16.0 * parts.y)) - 16;
#else
    // This is a shadow pass, in which the meshes give way at once.
    var nearest = 1e30;
    for (var eye = 0u; eye < 4u; eye++) {
        nearest = min(nearest, distance(foot, region.header.shadow_eyes[eye].xyz));
    }
    let middles = (look.span.xz + look.span.yw) / 2.0;
    return select(16, 0, middles.x <= nearest && nearest < middles.y);
#endif
}

// A vertex has its corner of the quad, and the number of its copy.
@vertex
fn vertex(@location(0) corner: vec3f, @builtin(instance_index) batch: u32) -> Varyings {
    var out: Varyings;
    out.index = batch * COPIES + u32(corner.z);
    let count = arrayLength(&region.instances);
    let instance = region.instances[min(out.index, count - 1u)];
    let world_from_local = region.header.footing.world_from_local;
    out.dither = dither_at((world_from_local * vec4(instance.offset, 1.0)).xyz);
    // One that has no drawn ground under it lies very far below.
    if out.index >= count || abs(out.dither) >= 16 || instance.offset.y < -1e20 {
        out.position = vec4(2.0, 2.0, 0.0, 1.0);
        return out;
    }

    let extent = look.extents[instance.model];
    let axes = local_from_model(instance, region.header.footing.x_sign);
    let middle = world_from_local * vec4(instance.offset + axes[1] * extent.x, 1.0);
    let to_eye = region.header.footing.local_from_world * vec4(shading::direction_to_eye(middle.xyz), 0.0);
    out.to_eye = normalize(to_eye.xyz * axes);
    let frame = frame_toward(out.to_eye, extent);
    out.point = frame.right * corner.x * frame.half_size.x + frame.up * corner.y * frame.half_size.y;
    out.model = instance.model;
    out.extent = extent;
    out.nearest = round(place_of(out.to_eye));
    out.across = ray_in_view(out, out.nearest).across;
    out.rise = (world_from_local * vec4(axes * out.to_eye * length(extent.yz), 0.0)).xyz;

    let in_model = out.point + vec3(0.0, extent.x, 0.0);
    let now = instance.offset + swayed(axes, instance, region.header.footing.air, region.header.sway) * in_model;
    out.world_position = (world_from_local * vec4(now, 1.0)).xyz;
    // It is drawn in front of its cylinder, or the ground would hide the part that is nearer than the middle.
    let radius = extent.y * length((world_from_local * vec4(axes[0], 0.0)).xyz);
    let is_orthographic = view.clip_from_view[3].w == 1.0;
    let part_of_the_way = min(radius / distance(view.world_position, middle.xyz), 0.5);
    let nearer = select(part_of_the_way * (view.world_position - out.world_position), radius * view.world_from_view[2].xyz, is_orthographic);
    out.position = view.clip_from_world * vec4(out.world_position + nearer, 1.0);
#ifdef MOTION_VECTOR_PREPASS
    let before = instance.offset + swayed(axes, instance, region.header.footing.previous_air, region.header.sway) * in_model;
    out.previous_world_position = (region.header.footing.previous_world_from_local * vec4(before, 1.0)).xyz;
#endif
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.position.z = min(out.position.z, 1.0);
#endif
    return out;
}

// Both are multiplied by the cover, which is the colour's alpha. The relief has the normal and the depth.
struct Sight {
    color: vec4f,
    relief: vec4f,
}

fn direction_of(cell: vec2f) -> vec3f {
    let place = cell / (VIEWS_A_SIDE - 1.0) * 2.0 - 1.0;
    let level = vec2(place.x + place.y, place.x - place.y) / 2.0;
    return normalize(vec3(level.x, 1.0 - abs(level.x) - abs(level.y), level.y));
}

// Where a direction lies on the grid of views. From below, it lies on the horizon.
fn place_of(direction: vec3f) -> vec2f {
    let level = direction.xz / max(abs(direction.x) + max(direction.y, 0.0) + abs(direction.z), 1e-6);
    return saturate(vec2(level.x + level.y, level.x - level.y) * 0.5 + 0.5) * (VIEWS_A_SIDE - 1.0);
}

// `across` runs from -1 to 1 over the view. It stays half a texel inside, so that its neighbours do not bleed in.
fn uv_of(cell: vec2f, across: vec2f, level: f32) -> vec2f {
    let inside = 1.0 - exp2(ceil(level)) / VIEW_SIDE;
    return (cell + 0.5 + vec2(0.5, -0.5) * clamp(across, vec2(-inside), vec2(inside))) / VIEWS_A_SIDE;
}

// Where a point's ray crosses a view at a depth of 0, and how far it moves for a depth of 1.
struct Ray {
    across: vec2f,
    slant: vec2f,
}

fn ray_in_view(in: Varyings, cell: vec2f) -> Ray {
    let toward = direction_of(cell);
    let frame = frame_toward(toward, in.extent);
    // A step along the ray that comes one unit nearer to this view.
    let stride = in.to_eye / max(dot(in.to_eye, toward), 0.1);
    let flatten = transpose(mat2x3f(frame.right / frame.half_size.x, frame.up / frame.half_size.y));
    return Ray(flatten * (in.point - dot(in.point, toward) * stride), flatten * stride * length(in.extent.yz));
}

fn sight_in_view(model: u32, cell: vec2f, across: vec2f, level: f32) -> Sight {
    let uv = uv_of(cell, across, level);
    let is_inside = f32(all(abs(across) <= vec2(1.0)));
    let relief = textureSampleLevel(reliefs, map_sampler, uv, model, level) * 2.0 - 1.0;
    return Sight(is_inside * textureSampleLevel(colors, map_sampler, uv, model, level), is_inside * relief);
}

fn sight_at_depth(in: Varyings, cell: vec2f, level: f32) -> Sight {
    let ray = ray_in_view(in, cell);
    // A blurred depth reaches a little beyond the outline, so rays that only just meet the model find it.
    let uv = uv_of(cell, ray.across, 2.0);
    let cover = textureSampleLevel(colors, map_sampler, uv, in.model, 2.0).a;
    let depth = textureSampleLevel(reliefs, map_sampler, uv, in.model, 2.0).a * 2.0 - 1.0;
    return sight_in_view(in.model, cell, ray.across + depth / max(cover, 0.25) * ray.slant, level);
}

fn level_at(in: Varyings) -> f32 {
    let pixel = max(length(dpdx(in.point)), length(dpdy(in.point)));
    let texel = 2.0 * sqrt(in.extent.y * in.extent.z) / VIEW_SIDE;
    return clamp(log2(pixel / texel) - 0.5, 0.0, LAST_LEVEL);
}

// This and the next discard a pixel that is clear. Their answers are no longer multiplied by the cover.
fn nearest_sight(in: Varyings, level: f32) -> Sight {
    let uv = uv_of(in.nearest, in.across, level);
    let color = textureSampleLevel(colors, map_sampler, uv, in.model, level);
    if color.a < 0.5 || any(abs(in.across) > vec2(1.0)) {
        discard;
    }
    return Sight(color / color.a, (textureSampleLevel(reliefs, map_sampler, uv, in.model, level) * 2.0 - 1.0) / color.a);
}

fn blended_sight(in: Varyings, level: f32) -> Sight {
    // The corners of the grid's triangle that holds the eye's direction.
    let place = place_of(in.to_eye);
    let first = min(floor(place), vec2(VIEWS_A_SIDE - 2.0));
    let within = place - first;
    let past_diagonal = within.x + within.y - 1.0;
    var cells = array(first + f32(past_diagonal > 0.0), first + vec2(1.0, 0.0), first + vec2(0.0, 1.0));
    var shares = vec3(abs(past_diagonal), select(within, 1.0 - within.yx, past_diagonal > 0.0));

    var sum: Sight;
    var cover = 0.0;
    for (var index = 0u; index < 3u; index++) {
        let sight = sight_at_depth(in, cells[index], level);
        cover += shares[index] * sight.color.a;
        // Mostly one view gives the look, since a mean of normals would be lit too evenly.
        let weight = pow(shares[index] * sight.color.a + 1e-3, 3.0);
        sum.color += weight * sight.color;
        sum.relief += weight * sight.relief;
    }
    // A little under a half, since the views never quite agree on a thin bough.
    if cover < 0.42 {
        discard;
    }
    return Sight(sum.color / sum.color.a, sum.relief / sum.color.a);
}

#ifdef VISIBILITY_RANGE_DITHER
fn sight_at(in: Varyings) -> Sight {
    let level = level_at(in);
    pbr_functions::visibility_range_dither(in.position, in.dither);
    if level >= ONE_VIEW_LEVEL {
        return nearest_sight(in, level);
    }
    return blended_sight(in, level);
}
#endif

#ifndef VISIBILITY_RANGE_DITHER
// A shadow is too vague to show a change of view or of mip level, so it blends neither.
@fragment
fn fragment(in: Varyings) -> @builtin(frag_depth) f32 {
    let depth = nearest_sight(in, round(level_at(in))).relief.w - SHADOW_BIAS;
    let clip = view.clip_from_world * vec4(in.world_position + depth * in.rise, 1.0);
    return saturate(clip.z / clip.w);
}
#else ifdef HAS_OUTPUT
@fragment
fn fragment(in: Varyings) -> FragmentOutput {
    let sight = sight_at(in);
    let axes = local_from_model(region.instances[in.index], region.header.footing.x_sign);
    let rise = sight.relief.w * in.rise;

    var surface: foliage::Foliage;
    surface.frag_coord = in.position;
    surface.position = in.world_position + rise;
#ifdef MOTION_VECTOR_PREPASS
    surface.previous_position = in.previous_world_position + rise;
#endif
    let normal = axes * (sight.relief.xyz + vec3(0.0, 1e-4, 0.0));
    surface.normal = normalize((vec4(normal, 0.0) * region.header.footing.local_from_world).xyz);
    surface.smooth_normal = surface.normal;
    surface.color = sight.color.rgb;
    surface.gloss = look.glosses[in.model].xy;
    return foliage::foliage_output(surface);
}
#else
@fragment
fn fragment(in: Varyings) {
    let sight = sight_at(in);
}
#endif
