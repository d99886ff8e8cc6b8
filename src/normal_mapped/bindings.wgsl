// The settings and maps of `NormalMapped`. Each `*_MAP` that is defined holds its map's slot.
#define_import_path bevy_relief::normal_mapped_bindings

#import bevy_pbr::mesh_view_bindings::view
#import bevy_relief::tangent::{decode_normal, decode_two_channel_normal}

// The fields are described in material.rs.
struct Settings {
    color: vec4f,
    emissive: vec3f,
    // As `StandardMaterial` has them.
    flags: u32,
    uv_columns: vec4f,
    uv_offset: vec2f,
    strength: f32,
    // -1 for DirectX.
    green: f32,
    height_scale: f32,
    detail_repeat: f32,
    detail_strength: f32,
    triplanar_sharpness: f32,
    parallax_scale: f32,
    parallax_steps: f32,
    parallax_distance: f32,
    roughness: f32,
    metallic: f32,
    reflectance: f32,
    specular: f32,
    shininess: f32,
    alpha_cutoff: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> settings: Settings;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var map_0_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var map_0_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var map_1_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var map_1_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(5) var map_2_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(6) var map_2_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(7) var map_3_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(8) var map_3_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(9) var map_4_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(10) var map_4_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(11) var map_5_texture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(12) var map_5_sampler: sampler;

// A UV, and its change over one pixel along screen x and y.
struct Tap {
    uv: vec2f,
    dx: vec2f,
    dy: vec2f,
}

fn shifted(tap: Tap, offset: vec2f) -> Tap {
    return Tap(tap.uv + offset, tap.dx, tap.dy);
}

fn read_map(map: texture_2d<f32>, map_sampler: sampler, tap: Tap) -> vec4f {
#ifdef OWN_GRADIENTS
    let bias = exp2(view.mip_bias);
    return textureSampleGrad(map, map_sampler, tap.uv, tap.dx * bias, tap.dy * bias);
#else
    return textureSampleBias(map, map_sampler, tap.uv, view.mip_bias);
#endif
}

fn read_color(tap: Tap) -> vec4f {
#ifdef COLOR_MAP
    return read_map(map_#{COLOR_MAP}_texture, map_#{COLOR_MAP}_sampler, tap);
#else
    return vec4(1.0);
#endif
}

fn read_emissive(tap: Tap) -> vec3f {
#ifdef EMISSIVE_MAP
    return read_map(map_#{EMISSIVE_MAP}_texture, map_#{EMISSIVE_MAP}_sampler, tap).rgb;
#else
    return vec3(1.0);
#endif
}

fn read_occlusion_roughness_metallic(tap: Tap) -> vec3f {
    var texel = vec3(1.0);
#ifdef OCCLUSION_MAP
    texel.r = read_map(map_#{OCCLUSION_MAP}_texture, map_#{OCCLUSION_MAP}_sampler, tap).r;
#endif
#ifdef METALLIC_ROUGHNESS_MAP
    texel = vec3(texel.r, read_map(map_#{METALLIC_ROUGHNESS_MAP}_texture, map_#{METALLIC_ROUGHNESS_MAP}_sampler, tap).gb);
#endif
    return texel;
}

#ifdef NORMAL_MAP
fn read_normal(tap: Tap) -> vec3f {
    let texel = read_map(map_#{NORMAL_MAP}_texture, map_#{NORMAL_MAP}_sampler, tap);
#ifdef TWO_CHANNEL_NORMALS
    return decode_two_channel_normal(texel.xy) * vec3(1.0, settings.green, 1.0);
#else
    return decode_normal(texel.xyz) * vec3(1.0, settings.green, 1.0);
#endif
}
#endif

#ifdef DETAIL_MAP
fn read_detail(tap: Tap) -> vec3f {
    let repeat = settings.detail_repeat;
    let texel = read_map(map_#{DETAIL_MAP}_texture, map_#{DETAIL_MAP}_sampler, Tap(tap.uv * repeat, tap.dx * repeat, tap.dy * repeat));
#ifdef TWO_CHANNEL_DETAIL
    return decode_two_channel_normal(texel.xy) * vec3(1.0, settings.green, 1.0);
#else
    return decode_normal(texel.xyz) * vec3(1.0, settings.green, 1.0);
#endif
}
#endif

#ifdef HEIGHT_MAP
fn height_map_size() -> vec2f {
    return vec2f(textureDimensions(map_#{HEIGHT_MAP}_texture));
}

fn read_height(tap: Tap) -> f32 {
    let texel = read_map(map_#{HEIGHT_MAP}_texture, map_#{HEIGHT_MAP}_sampler, tap);
#ifdef SPLIT_HEIGHTS
    return texel.r + texel.g;
#else
    return texel.r;
#endif
}
#endif
