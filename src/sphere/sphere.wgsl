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
    // Its x is -1 for DirectX.
    green: vec4f,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> mapping: Mapping;

// Within this part of the radius from the axis, the maps are blurred no further.
const NARROWEST_RING: f32 = 0.2;

// One pixel's place on the maps.
struct Place {
    uv: vec2f,
    uv_dx: vec2f,
    uv_dy: vec2f,
    // From 0 at the north pole to 1 at the south, and the change in the UV over that.
    latitude: f32,
    uv_per_latitude: vec2f,
    // In world space.
    frame: tangent::Frame,
}

fn has(flag: u32) -> bool {
    return (base::material.flags & flag) != 0u;
}

fn find_place(in: VertexOutput, is_front: bool) -> Place {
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
    // At a pole a pixel spans every longitude. A mipmap that small would blur all latitudes too.
    let off_pole = vec2(min(length(direction.xz) / NARROWEST_RING, 1.0), 1.0) * bias;
    let uv = tangent::sphere_uv(direction);
    return Place(
        transform * (uv + vec2(mapping.turn, 0.0)) + own[2].xy,
        transform * (tangent::sphere_uv_change(direction, dpdx(direction)) * off_pole),
        transform * (tangent::sphere_uv_change(direction, dpdy(direction)) * off_pole),
        uv.y,
        transform[1],
        tangent::transform_frame(frame, transform),
    );
}

// Maps repeat, so it keeps far enough from each pole that the filter does not reach the other.
fn sample_map(map: texture_2d<f32>, map_sampler: sampler, place: Place) -> vec4f {
    let size = vec2f(textureDimensions(map));
    let footprint = max(length(place.uv_dx * size), length(place.uv_dy * size));
    let texels = select(0.5, footprint, footprint > 1.0);
    let margin = min(texels / max(length(place.uv_per_latitude * size), 1e-6), 0.5);
    let shift = clamp(place.latitude, margin, 1.0 - margin) - place.latitude;
    return textureSampleGrad(map, map_sampler, place.uv + shift * place.uv_per_latitude, place.uv_dx, place.uv_dy);
}

// White where the base has no such map.
fn read_map(flag: u32, map: texture_2d<f32>, map_sampler: sampler, place: Place) -> vec4f {
    if has(flag) {
        return sample_map(map, map_sampler, place);
    }
    return vec4(1.0);
}

fn read_color(place: Place) -> vec4f {
    return read_map(pbr_types::STANDARD_MATERIAL_FLAGS_BASE_COLOR_TEXTURE_BIT, base::base_color_texture, base::base_color_sampler, place);
}

fn mapped_normal(place: Place) -> vec3f {
#ifdef MAPPED_NORMALS
    let texel = sample_map(base::normal_map_texture, base::normal_map_sampler, place);
    var normal = tangent::decode_normal(texel.xyz);
    if has(pbr_types::STANDARD_MATERIAL_FLAGS_TWO_COMPONENT_NORMAL_MAP) {
        normal = tangent::decode_two_channel_normal(texel.xy);
    }
    normal.y *= select(mapping.green.x, -1.0, has(pbr_types::STANDARD_MATERIAL_FLAGS_FLIP_NORMAL_MAP_Y));
    return tangent::from_tangent_space(place.frame, tangent::scale_normal(normal, mapping.strength));
#else
    return place.frame.normal;
#endif
}

#ifdef LIT_PASS
fn shade(in: VertexOutput, is_front: bool, place: Place) -> FragmentOutput {
    let normal = mapped_normal(place);
    var input = pbr_input_from_standard_material(in, is_front);
    input.world_normal = place.frame.normal;
    input.clearcoat_N = place.frame.normal;
    input.N = normal;
    let emissive = read_map(pbr_types::STANDARD_MATERIAL_FLAGS_EMISSIVE_TEXTURE_BIT, base::emissive_texture, base::emissive_sampler, place);
    let finish = read_map(pbr_types::STANDARD_MATERIAL_FLAGS_METALLIC_ROUGHNESS_TEXTURE_BIT, base::metallic_roughness_texture, base::metallic_roughness_sampler, place);
    input.material.emissive *= vec4(emissive.rgb, 1.0);
    input.material.perceptual_roughness *= finish.g;
    input.material.metallic *= finish.b;
    input.diffuse_occlusion *= read_map(pbr_types::STANDARD_MATERIAL_FLAGS_OCCLUSION_TEXTURE_BIT, base::occlusion_texture, base::occlusion_sampler, place).r;
    input.material.base_color = pbr_functions::alpha_discard(input.material, input.material.base_color * read_color(place));
#ifdef VIEW_NORMALS
    return shading::debug_output(tangent::encode_normal(normal));
#else ifdef VIEW_UVS
    return shading::debug_output(vec3(fract(place.uv), 0.0));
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
    return shade(in, is_front, find_place(in, is_front));
#else
    var normal = vec3(0.0);
#ifdef NEEDS_SURFACE
    let place = find_place(in, is_front);
    normal = mapped_normal(place);
    shading::discard_transparent(base::material.flags, base::material.base_color.a * read_color(place).a, base::material.alpha_cutoff);
#endif
#ifdef HAS_OUTPUT
    return shading::prepass_output(in, normal);
#endif
#endif
}
