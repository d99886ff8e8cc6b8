// The default material's bindings. look.rs fills the uniform, and packing.rs the arrays.
#define_import_path bevy_relief::terrain_look

// Bands hold their start, their end and one over their fade.
struct Layer {
    color: vec3f,
    roughness: f32,
    heights: vec3f,
    hollows: f32,
    slopes: vec3f,
    strength: f32,
    // Repeats of the maps for each step of sample space.
    repeats: vec3f,
    // -1 for a normal map whose green points down.
    green: f32,
    // The anchor's place on the maps, in repeats.
    phase: vec3f,
    // Multiplies the repeats of the far copy, which has its own phase. 1 if there is none.
    far_shrink: f32,
    far_phase: vec3f,
    // The same in every layer; see `noise_strength`.
    variation: f32,
    // Those of its colour, height, normal and roughness; -1 for none.
    slices: vec4i,
}

struct Look {
    layers: array<Layer, 32>,
    // 64 bins each, with a bit for every layer whose band reaches into the bin.
    layers_by_height: array<vec4u, 16>,
    layers_by_slope: array<vec4u, 16>,
    // The value at which those bins start, and how many there are for each unit above it.
    height_bins: vec2f,
    slope_bins: vec2f,
    water_color: vec3f,
    water_clarity: f32,
    // The height that the bands call 0, and what they count for each unit above it.
    height_frame: vec2f,
    // A bit for each layer that there is.
    layer_bits: u32,
    units_per_cell: f32,
    // The coarsest level of tile that has hollows.
    hollows_level: u32,
    roughness_channel: u32,
    // From sample space, less the anchor, to the shadow map: a scale and an offset.
    shadow_uv: vec4f,
    // The height that the shadow map calls 0, and the one that it counts in.
    shadow_frame: vec2f,
    // In world space; zero if there is no sun.
    to_sun: vec3f,
    sky_occlusion: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> look: Look;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var atlas: texture_2d<u32>;
// Colour and height; then the normal's x and y, and roughness. With RELIEF_MAPS, heights and roughness
// are in `relief_maps` instead.
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var color_maps: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var map_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var normal_maps: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(5) var relief_maps: texture_2d_array<f32>;
// Its one slice lies over the whole terrain.
@group(#{MATERIAL_BIND_GROUP}) @binding(6) var color_map: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(7) var color_map_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(8) var shadow_map: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(9) var shadow_sampler: sampler;

// `TerrainLayers::variation`. Mesa 22's software driver compiles a uniform into the shader if many branches
// depend on it, and has crashed doing so. It leaves alone one whose address must be worked out.
fn noise_strength() -> f32 {
    return look.layers[firstLeadingBit(look.layer_bits)].variation;
}
