// Walks over the scene's lights, for Blinn-Phong and for the shadows of parallax occlusion.
#define_import_path bevy_relief::normal_mapped_lights

#import bevy_pbr::{
    clustered_forward as clusters,
    lighting::getDistanceAttenuation,
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings::{clustered_lights, lights, view},
    mesh_view_types as light_types,
    pbr_types::PbrInput,
    shadows,
}
#import bevy_relief::{
    normal_mapped_bindings::settings,
    normal_mapped_surface::{Plane, self_shadow},
    tangent,
}

struct Light {
    direction: vec3f,
    // The colour of a white, matt surface that faces it.
    color: vec3f,
}

// The lights that may reach a pixel: the directional ones, then those of its cluster.
struct Reach {
    count: u32,
    first_point: u32,
    first_spot: u32,
    view_z: f32,
}

fn lights_in_reach(surface: PbrInput) -> Reach {
    let view_z = (view.view_from_world * surface.world_position).z;
    let cluster = clusters::view_fragment_cluster_index(surface.frag_coord.xy, view_z, surface.is_orthographic);
    let ranges = clusters::unpack_clusterable_object_index_ranges(cluster);
    let clustered = ranges.first_reflection_probe_index_offset - ranges.first_point_light_index_offset;
    return Reach(lights.n_directional_lights + clustered, ranges.first_point_light_index_offset, ranges.first_spot_light_index_offset, view_z);
}

fn spot_cone(data: vec4f, flags: u32, to_light: vec3f) -> f32 {
    let downward = (flags & light_types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u;
    let axis = vec3(data.x, sqrt(max(1.0 - dot(data.xy, data.xy), 0.0)) * select(1.0, -1.0, downward), data.y);
    let inside = saturate(data.w - dot(axis, to_light) * data.z);
    return inside * inside;
}

fn scene_light(surface: PbrInput, reach: Reach, index: u32) -> Light {
    let receives = (surface.flags & MESH_FLAGS_SHADOW_RECEIVER_BIT) != 0u;
    let position = surface.world_position;
    let pixel = surface.frag_coord.xy;
    var share = view.exposure / tangent::PI;
    if index < lights.n_directional_lights {
        let sun = &lights.directional_lights[index];
        if receives && ((*sun).flags & light_types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
            share *= shadows::fetch_directional_shadow(index, position, surface.world_normal, reach.view_z, pixel);
        }
        return Light((*sun).direction_to_light, (*sun).color.rgb * share);
    }

    let entry = reach.first_point + index - lights.n_directional_lights;
    let id = clusters::get_clusterable_object_id(entry);
    let lamp = clustered_lights.data[id];
    let offset = lamp.position_radius.xyz - position.xyz;
    let shadowed = receives && (lamp.flags & light_types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    share *= getDistanceAttenuation(dot(offset, offset), lamp.color_inverse_square_range.w);
    if entry >= reach.first_spot {
        share *= spot_cone(lamp.light_custom_data, lamp.flags, normalize(offset));
        if shadowed {
            share *= shadows::fetch_spot_shadow(id, position, surface.world_normal, lamp.shadow_map_near_z, pixel);
        }
    } else if shadowed {
        share *= shadows::fetch_point_shadow(id, position, surface.world_normal, pixel);
    }
    return Light(normalize(offset), lamp.color_inverse_square_range.rgb * share);
}

fn blinn_phong_color(surface: PbrInput, plane: Plane) -> vec4f {
    let albedo = surface.material.base_color;
    var color = albedo.rgb * lights.ambient_color.rgb * view.exposure * surface.diffuse_occlusion + surface.material.emissive.rgb;
    let reach = lights_in_reach(surface);
    for (var index = 0u; index < reach.count; index++) {
        let light = scene_light(surface, reach, index);
        let reflected = tangent::blinn_phong(albedo.rgb, surface.N, light.direction, surface.V, settings.specular, settings.shininess);
        color += reflected * light.color * self_shadow(plane, light.direction);
    }
    return vec4(color, albedo.a);
}

// The part of all direct light that gets past the bumps.
fn unshadowed_share(surface: PbrInput, plane: Plane) -> f32 {
    var arriving = 1e-9;
    var passing = 1e-9;
    let reach = lights_in_reach(surface);
    for (var index = 0u; index < reach.count; index++) {
        let light = scene_light(surface, reach, index);
        let weight = dot(light.color, vec3(dot(surface.N, light.direction)));
        if weight > 0.0 {
            arriving += weight;
            passing += weight * self_shadow(plane, light.direction);
        }
    }
    return passing / arriving;
}
