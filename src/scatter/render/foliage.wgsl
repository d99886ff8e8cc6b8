// Lights an impostor or a blade, or stores it, as the pass needs. Not for use outside the crate.
#define_import_path bevy_relief::scatter_foliage

#import bevy_pbr::{mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT, mesh_view_bindings::view, pbr_types}
#import bevy_relief::{far_shade::{FarShade, shade_by_texel}, shading}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#ifdef HAS_OUTPUT
#import bevy_pbr::prepass_io::FragmentOutput
#endif
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> far_shade: FarShade;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var shadow_map: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var shadow_sampler: sampler;

// In world space, with a linear colour.
struct Foliage {
    frag_coord: vec4f,
    position: vec3f,
    previous_position: vec3f,
    normal: vec3f,
    // What Bevy moves a point along, so that it does not shadow itself.
    smooth_normal: vec3f,
    color: vec3f,
    // Perceptual roughness, and reflectance.
    gloss: vec2f,
}

#ifdef LIT_PASS
fn surface_of(foliage: Foliage) -> pbr_types::PbrInput {
    var surface = pbr_types::pbr_input_new();
    surface.flags = MESH_FLAGS_SHADOW_RECEIVER_BIT;
    surface.is_orthographic = view.clip_from_view[3].w == 1.0;
    surface.frag_coord = foliage.frag_coord;
    surface.world_position = vec4(foliage.position, 1.0);
    surface.world_normal = foliage.smooth_normal;
    surface.N = foliage.normal;
    surface.V = shading::direction_to_eye(foliage.position);
    surface.material.base_color = vec4(foliage.color, 1.0);
    surface.material.perceptual_roughness = foliage.gloss.x;
    surface.material.reflectance = vec3(foliage.gloss.y);
    surface.material.flags |= pbr_types::STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    shading::add_scene_effects(&surface);

    let on_map = far_shade.map_from_world * surface.world_position;
    if any(far_shade.to_sun != vec3(0.0)) && all(on_map.xz == saturate(on_map.xz)) {
        let texel = textureSampleLevel(shadow_map, shadow_sampler, on_map.xz, 0.0);
        shade_by_texel(&surface, texel, on_map.y, far_shade.to_sun, far_shade.up, far_shade.sky_occlusion);
    }
    return surface;
}
#endif

#ifdef HAS_OUTPUT
fn foliage_output(foliage: Foliage) -> FragmentOutput {
    var in: VertexOutput;
    in.position = foliage.frag_coord;
    in.world_position = vec4(foliage.position, 1.0);
#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
    in.previous_world_position = vec4(foliage.previous_position, 1.0);
#endif
#endif
#ifdef LIT_PASS
    return shading::lit_output(in, surface_of(foliage));
#else
    return shading::prepass_output(in, foliage.normal);
#endif
}
#endif
