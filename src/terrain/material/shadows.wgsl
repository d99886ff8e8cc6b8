// Shades the ground by the map in shadows/map.rs.
#define_import_path bevy_relief::terrain_shadows

#import bevy_pbr::pbr_types::PbrInput
#import bevy_relief::{
    far_shade::shade_by_texel,
    terrain_atlas::read_world_to_anchor,
    terrain_look::{atlas, look, shadow_map, shadow_sampler},
}

fn add_far_shadows(surface: ptr<function, PbrInput>) {
    let world_to_anchor = read_world_to_anchor(atlas);
    let point = vec4((*surface).world_position.xyz, 1.0) * world_to_anchor;
    let uv = point.xz * look.shadow_uv.xy + look.shadow_uv.zw;
    if any(uv != saturate(uv)) {
        return;
    }
    let texel = textureSampleLevel(shadow_map, shadow_sampler, uv, 0.0);
    let height = (point.y - look.shadow_frame.x) / look.shadow_frame.y;
    shade_by_texel(surface, texel, height, look.to_sun, normalize(world_to_anchor[1].xyz), look.sky_occlusion);
}
