// Shades the ground by the map in shadows/map.rs.
#define_import_path bevy_relief::terrain_shadows

#import bevy_pbr::pbr_types::PbrInput
#import bevy_relief::{terrain_atlas::read_world_to_anchor, terrain_look::{atlas, look, shadow_map, shadow_sampler}}

// Bevy's lighting has no input for one light's shadow, least of all in the deferred pass. So the normal
// is turned away from the sun, until it catches only the `lit` part of what it did.
fn turned_from_sun(normal: vec3f, up: vec3f, lit: f32) -> vec3f {
    let facing = dot(normal, look.to_sun);
    if facing <= 0.0 || lit >= 1.0 {
        return normal;
    }
    // Ground that faces the sun squarely turns toward the sky.
    let leaning = normal + 0.3 * (1.0 - lit) * up + vec3(1e-4, 0.0, 0.0);
    let across = normalize(leaning - dot(leaning, look.to_sun) * look.to_sun);
    return lit * facing * look.to_sun + sqrt(max(1.0 - lit * lit * facing * facing, 0.0)) * across;
}

fn add_far_shadows(surface: ptr<function, PbrInput>) {
    let world_to_anchor = read_world_to_anchor(atlas);
    let point = vec4((*surface).world_position.xyz, 1.0) * world_to_anchor;
    let uv = point.xz * look.shadow_uv.xy + look.shadow_uv.zw;
    if any(uv != saturate(uv)) {
        return;
    }
    let texel = textureSampleLevel(shadow_map, shadow_sampler, uv, 0.0);
    let over_top = (point.y - look.shadow_frame.x) / look.shadow_frame.y - (texel.x + texel.y);
    let lit = smoothstep(-1.0, 1.0, over_top / max(texel.z, 1e-7));
    (*surface).N = turned_from_sun((*surface).N, normalize(world_to_anchor[1].xyz), lit);

    let sky = mix(1.0, texel.w, look.sky_occlusion);
    (*surface).diffuse_occlusion *= sky;
    (*surface).specular_occlusion *= sky;
}
