// `SphereMaterial`, in every pass.

#import bevy_pbr::{mesh_functions, mesh_view_bindings::view, pbr_bindings as base, pbr_functions, pbr_types}
#import bevy_relief::{shading, tangent}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

#ifdef LIT_PASS
#import bevy_pbr::pbr_fragment::pbr_input_from_standard_material
#endif

// The fields are described in mapping.rs.
struct Mapping {
    repeat: vec2f,
    turn: f32,
    strength: f32,
    // -1 for DirectX.
    green: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> mapping: Mapping;

// One pixel's place on the maps.
struct Spot {
    uv: vec2f,
    uv_dx: vec2f,
    uv_dy: vec2f,
    // In world space.
    frame: tangent::Frame,
}

fn has(flag: u32) -> bool {
    return (base::material.flags & flag) != 0u;
}

fn find_spot(in: VertexOutput, is_front: bool) -> Spot {
    let world_from_local = mesh_functions::get_world_from_local(in.instance_index);
    let local_from_world = mesh_functions::get_local_from_world(in.instance_index);
    let direction = normalize((local_from_world * vec4(in.world_position.xyz - world_from_local[3].xyz, 0.0)).xyz);
#ifdef HAS_NORMALS
    let normal = in.world_normal;
#else
    let normal = (vec4(direction, 0.0) * local_from_world).xyz;
#endif
    let east = world_from_local * vec4(tangent::sphere_frame(direction).tangent, 0.0);
    let mirrored = shading::is_mirrored(in.instance_index);
    var frame = tangent::orthonormal_frame(normal, vec4(east.xyz, select(1.0, -1.0, mirrored)));
    if has(pbr_types::STANDARD_MATERIAL_FLAGS_DOUBLE_SIDED_BIT) && is_front == mirrored {
        frame = tangent::back_frame(frame);
    }

    let own = base::material.uv_transform;
    let transform = mat2x2(own[0].xy * mapping.repeat.x, own[1].xy * mapping.repeat.y);
    let bias = exp2(view.mip_bias);
    return Spot(
        transform * (tangent::sphere_uv(direction) + vec2(mapping.turn, 0.0)) + own[2].xy,
        transform * tangent::sphere_uv_change(direction, dpdx(direction)) * bias,
        transform * tangent::sphere_uv_change(direction, dpdy(direction)) * bias,
        tangent::transform_frame(frame, transform),
    );
}

// White where the base has no such map.
fn read_map(flag: u32, map: texture_2d<f32>, map_sampler: sampler, spot: Spot) -> vec4f {
    if has(flag) {
        return textureSampleGrad(map, map_sampler, spot.uv, spot.uv_dx, spot.uv_dy);
    }
    return vec4(1.0);
}

fn read_color(spot: Spot) -> vec4f {
    return read_map(pbr_types::STANDARD_MATERIAL_FLAGS_BASE_COLOR_TEXTURE_BIT, base::base_color_texture, base::base_color_sampler, spot);
}

fn mapped_normal(spot: Spot) -> vec3f {
#ifdef MAPPED_NORMALS
    let texel = textureSampleGrad(base::normal_map_texture, base::normal_map_sampler, spot.uv, spot.uv_dx, spot.uv_dy);
    var normal = tangent::decode_normal(texel.xyz);
    if has(pbr_types::STANDARD_MATERIAL_FLAGS_TWO_COMPONENT_NORMAL_MAP) {
        normal = tangent::decode_two_channel_normal(texel.xy);
    }
    normal.y *= select(mapping.green, -1.0, has(pbr_types::STANDARD_MATERIAL_FLAGS_FLIP_NORMAL_MAP_Y));
    return tangent::from_tangent_space(spot.frame, tangent::scale_normal(normal, mapping.strength));
#else
    return spot.frame.normal;
#endif
}

#ifdef LIT_PASS
fn shade(in: VertexOutput, is_front: bool, spot: Spot) -> FragmentOutput {
    let normal = mapped_normal(spot);
    var input = pbr_input_from_standard_material(in, is_front);
    input.world_normal = spot.frame.normal;
    input.clearcoat_N = spot.frame.normal;
    input.N = normal;
    let emissive = read_map(pbr_types::STANDARD_MATERIAL_FLAGS_EMISSIVE_TEXTURE_BIT, base::emissive_texture, base::emissive_sampler, spot);
    let finish = read_map(pbr_types::STANDARD_MATERIAL_FLAGS_METALLIC_ROUGHNESS_TEXTURE_BIT, base::metallic_roughness_texture, base::metallic_roughness_sampler, spot);
    input.material.emissive *= vec4(emissive.rgb, 1.0);
    input.material.perceptual_roughness *= finish.g;
    input.material.metallic *= finish.b;
    input.diffuse_occlusion *= read_map(pbr_types::STANDARD_MATERIAL_FLAGS_OCCLUSION_TEXTURE_BIT, base::occlusion_texture, base::occlusion_sampler, spot).r;
    input.material.base_color = pbr_functions::alpha_discard(input.material, input.material.base_color * read_color(spot));
#ifdef VIEW_NORMALS
    return shading::debug_output(tangent::encode_normal(normal));
#else ifdef VIEW_UVS
    return shading::debug_output(vec3(fract(spot.uv), 0.0));
#else
    return shading::lit_output(in, input);
#endif
}
#endif

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool)
#ifdef HAS_OUTPUT
-> FragmentOutput
#endif
{
    shading::discard_out_of_range(in);
#ifdef LIT_PASS
    return shade(in, is_front, find_spot(in, is_front));
#else
    var normal = vec3(0.0);
#ifdef NEEDS_SURFACE
    let spot = find_spot(in, is_front);
    normal = mapped_normal(spot);
    shading::discard_transparent(base::material.flags, base::material.base_color.a * read_color(spot).a, base::material.alpha_cutoff);
#endif
#ifdef HAS_OUTPUT
    return shading::prepass_output(in, normal);
#endif
#endif
}
