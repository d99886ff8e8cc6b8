// Shades a surface by the map that map.rs makes. Not for use outside the crate.
#define_import_path bevy_relief::far_shade

#import bevy_pbr::pbr_types::PbrInput

// For what stands on a terrain; see `FarShade` in mod.rs.
struct FarShade {
    // To the map's UV in x and z, and its unit of height in y.
    map_from_world: mat4x4f,
    // Zero if there is no map, or no sun.
    to_sun: vec3f,
    sky_occlusion: f32,
    up: vec3f,
}

// Bevy's lighting has no input for one light's shadow, least of all in the deferred pass. So the normal
// is turned away from the sun, until it catches only the `lit` part of what it did.
fn turned_from_sun(normal: vec3f, to_sun: vec3f, up: vec3f, lit: f32) -> vec3f {
    let facing = dot(normal, to_sun);
    if facing <= 0.0 || lit >= 1.0 {
        return normal;
    }
    // Ground that faces the sun squarely turns toward the sky.
    let leaning = normal + 0.3 * (1.0 - lit) * up + vec3(1e-4, 0.0, 0.0);
    let across = normalize(leaning - dot(leaning, to_sun) * to_sun);
    return lit * facing * to_sun + sqrt(max(1.0 - lit * lit * facing * facing, 0.0)) * across;
}

// `texel` is the map's under the surface, and `height` is in its unit. The directions are in world space.
fn shade_by_texel(surface: ptr<function, PbrInput>, texel: vec4f, height: f32, to_sun: vec3f, up: vec3f, sky_occlusion: f32) {
    let lit = smoothstep(-1.0, 1.0, (height - (texel.x + texel.y)) / max(texel.z, 1e-7));
    (*surface).N = turned_from_sun((*surface).N, to_sun, up, lit);

    let sky = mix(1.0, texel.w, sky_occlusion);
    (*surface).diffuse_occlusion *= sky;
    (*surface).specular_occlusion *= sky;
}
