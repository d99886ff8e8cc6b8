// The colour, roughness and normal of the ground at one pixel.
#define_import_path bevy_relief::terrain_surface

#import bevy_relief::{
    tangent,
    terrain_atlas as atlas_layout,
    terrain_pattern::{PERIOD, Pattern, pattern_at},
}

const MAX_LAYERS: u32 = 8u;
// A layer or projection with less weight than this is not sampled.
const NEGLIGIBLE: f32 = 0.02;

// Bands hold their start, their end and one over their fade.
struct Layer {
    color: vec3f,
    roughness: f32,
    heights: vec3f,
    strength: f32,
    slopes: vec3f,
    // Repeats of the maps for each step of sample space, and the anchor's place within one.
    repeats: vec3f,
    phase: vec3f,
}

struct Look {
    layers: array<Layer, MAX_LAYERS>,
    water_color: vec3f,
    water_clarity: f32,
    // The height that the bands call 0, and what they count for each unit above it.
    height_frame: vec2f,
    layer_count: u32,
    variation: f32,
    units_per_cell: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> look: Look;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var atlas: texture_2d<u32>;
// Colour and height; then the normal's x and y, and roughness.
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var color_maps: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var map_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var normal_maps: texture_2d_array<f32>;

struct Surface {
    color: vec3f,
    roughness: f32,
    // In world space, with and without the small detail.
    normal: vec3f,
    smooth_normal: vec3f,
    // 0 on land and 1 on water.
    water: f32,
    // How much of each layer covers the ground, before their height maps interlock.
    weights: array<f32, MAX_LAYERS>,
}

// One pixel's place on the terrain. Points are in sample space, less the anchor.
struct Pixel {
    point: vec3f,
    point_dx: vec3f,
    point_dy: vec3f,
    // The anchor's place within the period of the patterns.
    phase: vec2f,
    // In the terrain's local space.
    normal: vec3f,
    pattern: Pattern,
}

// A layer's maps at one pixel, or a weighted sum of such.
struct MapSample {
    // The height is in w.
    color: vec4f,
    // In the terrain's local space. The roughness is in w.
    slope: vec4f,
}

fn coverage(band: vec3f, value: f32, shift: f32) -> f32 {
    let past = smoothstep(vec2(-0.5), vec2(0.5), (value - band.xy) * band.z + shift);
    return past.x * (1.0 - past.y);
}

// weights.rs has the same sum.
fn layer_weights(cell: atlas_layout::Cell, pixel: Pixel, ground_height: f32) -> array<f32, MAX_LAYERS> {
    var weights: array<f32, MAX_LAYERS>;
    var uncovered = 1.0;
    let corners = atlas_layout::cell_layers(cell);
    var painted = (corners.x | corners.y | corners.z | corners.w) & ((1u << look.layer_count) - 1u);
    for (; painted != 0u; painted &= painted - 1u) {
        let index = firstTrailingBit(painted);
        weights[index] = atlas_layout::cell_paint(cell, index);
        uncovered = max(uncovered - weights[index], 0.0);
    }
    let height = (ground_height - look.height_frame.x) * look.height_frame.y;
    let slope = degrees(acos(min(pixel.normal.y, 1.0)));
    let shift = pixel.pattern.border * look.variation;
    for (var index = look.layer_count - 1u; index > 0u; index--) {
        let share = uncovered * coverage(look.layers[index].heights, height, shift) * coverage(look.layers[index].slopes, slope, shift);
        weights[index] += share;
        uncovered -= share;
    }
    weights[0] += uncovered;
    return weights;
}

// Blends two copies of the maps, shifted by amounts that change from patch to patch, so that no
// grid of repeats shows (after Quilez, "Texture repetition").
fn sample_plane(layer: u32, frame: tangent::Frame, position: vec3f, dx: vec3f, dy: vec3f, patches: f32) -> MapSample {
    let uv = tangent::project(frame, position);
    let uv_dx = tangent::project(frame, dx);
    let uv_dy = tangent::project(frame, dy);
    let first = uv + sin(vec2(3.0, 7.0) * floor(patches));
    var color = textureSampleGrad(color_maps, map_sampler, first, layer, uv_dx, uv_dy);
    var normal = textureSampleGrad(normal_maps, map_sampler, first, layer, uv_dx, uv_dy);
    if fract(patches) > 0.6 {
        let second = uv + sin(vec2(3.0, 7.0) * (floor(patches) + 1.0));
        let other = textureSampleGrad(color_maps, map_sampler, second, layer, uv_dx, uv_dy);
        let across = smoothstep(0.6, 1.0, fract(patches));
        // The higher copy wins, so that stones do not show through each other.
        let blend = saturate(across + 6.0 * across * (1.0 - across) * (other.w - color.w));
        color = mix(color, other, blend);
        normal = mix(normal, textureSampleGrad(normal_maps, map_sampler, second, layer, uv_dx, uv_dy), blend);
    }
    return MapSample(color, vec4(tangent::slope_of(frame, tangent::decode_two_channel_normal(normal.xy)), normal.z));
}

fn sample_layer(layer: u32, pixel: Pixel) -> MapSample {
    let scale = look.layers[layer].repeats;
    let position = pixel.point * scale + look.layers[layer].phase;
    let patches = 4.0 * pixel.pattern.patches * look.variation;
    // The top projection is favoured, so that only cliffs pay for the others.
    let weights = max(tangent::triplanar_weights(pixel.normal * vec3(1.0, 1.2, 1.0), 8.0) - NEGLIGIBLE, vec3(0.0));
    var sum: MapSample;
    for (var axis = 0u; axis < 3u; axis++) {
        let weight = weights[axis] / (weights.x + weights.y + weights.z);
        if weight > 0.0 {
            let frame = tangent::triplanar_frame(axis, pixel.normal);
            let texel = sample_plane(layer, frame, position, pixel.point_dx * scale, pixel.point_dy * scale, patches);
            sum = MapSample(sum.color + weight * texel.color, sum.slope + weight * texel.slope);
        }
    }
    return sum;
}

fn blend_layers(covering: array<f32, MAX_LAYERS>, pixel: Pixel) -> MapSample {
    var weights = covering;
    var sum: MapSample;
    var total = 1e-12;
    for (var index = 0u; index < look.layer_count; index++) {
        var weight = weights[index];
        var texel = MapSample(vec4(1.0), vec4(0.0, 0.0, 0.0, 1.0));
#ifdef TEXTURED
        if weight <= NEGLIGIBLE {
            continue;
        }
        texel = sample_layer(index, pixel);
        weight = (weight - NEGLIGIBLE) * exp2(4.0 * texel.color.w);
        weight *= weight;
#endif
        let layer = look.layers[index];
        sum.color += weight * texel.color * vec4(layer.color, 1.0);
        sum.slope += weight * texel.slope * vec4(vec3(layer.strength), layer.roughness);
        total += weight;
    }
    return MapSample(sum.color / total, sum.slope / total);
}

// `slot` names the patch's tile, and `coarseness` blends its normals toward its parent's.
fn terrain_surface(world_position: vec3f, slot: u32, coarseness: f32) -> Surface {
    let header = atlas_layout::read_header(atlas);
    let world_to_anchor = atlas_layout::read_world_to_anchor(atlas);
    var pixel: Pixel;
    pixel.point = vec4(world_position, 1.0) * world_to_anchor;
    pixel.point_dx = dpdx(pixel.point);
    pixel.point_dy = dpdy(pixel.point);
    pixel.phase = vec2f(header.anchor & vec2(PERIOD - 1));

    let cell = atlas_layout::read_cell(atlas, header, atlas_layout::read_tile(atlas, slot), pixel.point.xz);
    let height = dot(atlas_layout::cell_heights(cell), atlas_layout::bilinear_weights(cell.place));
    let shore_width = max(fwidth(height), 1e-6);
    pixel.normal = atlas_layout::cell_normal(cell, coarseness);
    if look.variation > 0.0 {
        let width = max(length(pixel.point_dx.xz), length(pixel.point_dy.xz));
        pixel.pattern = pattern_at((pixel.point.xz + pixel.phase) * look.units_per_cell, width * look.units_per_cell);
    }

    let weights = layer_weights(cell, pixel, height);
    let ground = blend_layers(weights, pixel);
    // Dark ground varies most; snow hardly does. Steep ground is the most broken.
    let variation = look.variation * saturate(1.1 - 1.3 * ground.color.g);
    let tint = 1.0 + variation * (0.2 * pixel.pattern.shade + pixel.pattern.broad * vec3(0.26, 0.18, 0.1));
    let bumps = pixel.pattern.bumps * variation * mix(0.1, 0.75, saturate(4.0 * (0.95 - pixel.normal.y)));
    let normal = tangent::apply_slope(pixel.normal, ground.slope.xyz - vec3(bumps.x, 0.0, bumps.y));

    let depth = header.water_level - height;
    let water = saturate(depth / shore_width + 0.5);
    let bed_seen = exp2(-3.0 * max(depth, 0.0) / look.water_clarity * vec3(1.5, 0.9, 0.8));
    let color = ground.color.rgb * max(tint, vec3(0.0));
    let up = vec3(0.0, 1.0, 0.0);
    return Surface(
        mix(color, mix(look.water_color, 0.6 * color, bed_seen), water),
        mix(ground.slope.w, 0.1, water),
        atlas_layout::normal_to_world(header, world_to_anchor, mix(normal, up, water)),
        atlas_layout::normal_to_world(header, world_to_anchor, mix(pixel.normal, up, water)),
        water,
        weights,
    );
}
