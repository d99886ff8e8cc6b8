// Samples one layer's maps.
#define_import_path bevy_relief::terrain_maps

#import bevy_relief::{
    tangent,
    terrain_look::{color_maps, look, map_sampler, noise_strength, normal_maps, relief_maps},
    terrain_pattern::value_noise,
}

// A layer or projection with less weight than this is not sampled.
const NEGLIGIBLE: f32 = 0.02;

// One pixel's place on the terrain. Points are in sample space, less the anchor.
struct Pixel {
    point: vec3f,
    point_dx: vec3f,
    point_dy: vec3f,
    // In the terrain's local space.
    normal: vec3f,
}

// A layer's maps at one pixel, or a weighted sum of such.
struct MapSample {
    // The height is in w.
    color: vec4f,
    // In the terrain's local space. The roughness is in w.
    slope: vec4f,
}

struct Texel {
    // The height is in w.
    color: vec4f,
    // The normal's x and y, from 0 to 1, and the roughness.
    normal: vec3f,
}

fn read_maps(slices: vec4i, uv: vec2f, uv_dx: vec2f, uv_dy: vec2f) -> Texel {
    var texel = Texel(vec4(1.0, 1.0, 1.0, 0.5), vec3(0.5, 0.5, 1.0));
    if slices.x >= 0 {
        texel.color = textureSampleGrad(color_maps, map_sampler, uv, slices.x, uv_dx, uv_dy);
    }
    if slices.z >= 0 {
        texel.normal = textureSampleGrad(normal_maps, map_sampler, uv, slices.z, uv_dx, uv_dy).xyz;
    }
#ifdef RELIEF_MAPS
    texel.color.w = 0.5;
    texel.normal.z = 1.0;
    if slices.y >= 0 {
        texel.color.w = textureSampleGrad(relief_maps, map_sampler, uv, slices.y, uv_dx, uv_dy).x;
    }
    if slices.w >= 0 {
        texel.normal.z = textureSampleGrad(relief_maps, map_sampler, uv, slices.w, uv_dx, uv_dy)[look.roughness_channel];
    }
#endif
    return texel;
}

// Blends two copies of the maps, shifted by amounts that change from patch to patch, so that no grid
// of repeats shows (after Quilez, "Texture repetition"). The patches lie in the maps' own plane and
// have their scale, so they serve upright cliffs and large tiles too.
fn read_shifted_maps(slices: vec4i, uv: vec2f, uv_dx: vec2f, uv_dy: vec2f) -> Texel {
    let patches = 3.0 * noise_strength() * value_noise(64.0 * vec2(uv.x + uv.y, uv.y - uv.x), 256.0).x;
    var texel = read_maps(slices, uv + sin(vec2(3.0, 7.0) * floor(patches)), uv_dx, uv_dy);
    if fract(patches) > 0.6 {
        let other = read_maps(slices, uv + sin(vec2(3.0, 7.0) * (floor(patches) + 1.0)), uv_dx, uv_dy);
        let across = smoothstep(0.6, 1.0, fract(patches));
        // The higher copy wins, so that stones do not show through each other.
        let blend = saturate(across + 6.0 * across * (1.0 - across) * (other.color.w - texel.color.w));
        texel = Texel(mix(texel.color, other.color, blend), mix(texel.normal, other.normal, blend));
    }
    return texel;
}

// Sums the projections along each axis, of the near copy of the maps and of the far one.
fn sample_layer(layer: u32, pixel: Pixel) -> MapSample {
    let repeats = look.layers[layer].repeats;
    let slices = look.layers[layer].slices;
    let green = vec3(1.0, look.layers[layer].green, 1.0);
    // The top projection is favoured, so that only cliffs pay for the others.
    let by_axis = max(tangent::triplanar_weights(pixel.normal * vec3(1.0, 1.2, 1.0), 8.0) - NEGLIGIBLE, vec3(0.0));
    let tiles_a_pixel = min(length(pixel.point_dx * repeats), length(pixel.point_dy * repeats));
    let far_shrink = look.layers[layer].far_shrink;
    let far = select(smoothstep(1.0 / 150.0, 1.0 / 70.0, tiles_a_pixel), 0.0, far_shrink == 1.0);

    // A bit for each projection that counts: three of the near copy, then three of the far.
    let axes = dot(select(vec3(0u), vec3(1u, 2u, 4u), by_axis > vec3(0.0)), vec3(1u));
    var sum: MapSample;
    for (var left = select(0u, axes, far < 1.0) | select(0u, axes << 3u, far > 0.0); left != 0u; left &= left - 1u) {
        let is_far = firstTrailingBit(left) >= 3u;
        let axis = firstTrailingBit(left) - select(0u, 3u, is_far);
        let weight = select(1.0 - far, far, is_far) * by_axis[axis] / (by_axis.x + by_axis.y + by_axis.z);
        let scale = repeats * select(1.0, far_shrink, is_far);
        let position = pixel.point * scale + select(look.layers[layer].phase, look.layers[layer].far_phase, is_far);

        let frame = tangent::triplanar_frame(axis, pixel.normal);
        let uv_dx = tangent::project(frame, pixel.point_dx * scale);
        let uv_dy = tangent::project(frame, pixel.point_dy * scale);
        let texel = read_shifted_maps(slices, tangent::project(frame, position), uv_dx, uv_dy);
        let slope = tangent::slope_of(frame, green * tangent::decode_two_channel_normal(texel.normal.xy));
        sum = MapSample(sum.color + weight * texel.color, sum.slope + weight * vec4(slope, texel.normal.z));
    }
    return sum;
}

// How much brighter `color` is than the average of the layer's colour map, which is its last mip level.
fn grain_of(layer: u32, color: vec3f) -> f32 {
    let slice = look.layers[layer].slices.x;
    let average = textureSampleLevel(color_maps, map_sampler, vec2(0.5), max(slice, 0), 16.0).rgb;
    return select(1.0, (dot(color, vec3(1.0)) + 0.01) / (dot(average, vec3(1.0)) + 0.01), slice >= 0);
}
