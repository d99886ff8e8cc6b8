// The terrain's default material in two halves, so that an extension can change the surface between
// them. Both work in the forward pass, the deferred pass and the prepasses.
#define_import_path bevy_relief::terrain_material

#import bevy_pbr::{mesh_functions::get_tag, pbr_types::{PbrInput, pbr_input_new}}
#import bevy_relief::{shading, terrain_cover::{Cover, weight_of}, terrain_shadows::add_far_shadows, terrain_surface::terrain_surface}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

struct TerrainPixel {
    // What the layers make. Of this, a prepass keeps only the normal `N`.
    pbr: PbrInput,
    // 0 on land, and 1 under `Terrain::water_level`.
    water: f32,
    // Private: call `layer_weight`.
    cover: Cover,
}

fn terrain_pixel(in: VertexOutput) -> TerrainPixel {
    var pixel: TerrainPixel;
    pixel.pbr = pbr_input_new();
    pixel.pbr.frag_coord = in.position;
    pixel.pbr.world_position = in.world_position;
#ifdef SURFACE_PASS
    // The second UV holds the coarseness of the normals, and the level.
    let ground = terrain_surface(in.world_position.xyz, get_tag(in.instance_index), in.uv_b.x);
#ifdef LIT_PASS
    pixel.pbr = shading::new_surface(in, ground.smooth_normal, ground.normal);
#else
    pixel.pbr.world_normal = ground.smooth_normal;
    pixel.pbr.N = ground.normal;
#endif
    pixel.pbr.material.base_color = vec4(ground.color, 1.0);
    pixel.pbr.material.perceptual_roughness = ground.roughness;
    pixel.pbr.material.reflectance = vec3(mix(0.12, 0.38, ground.water));
    pixel.water = ground.water;
    pixel.cover = ground.cover;
#endif
    return pixel;
}

// How much of one of the `TerrainLayers` covers the pixel, from 0 to 1, as `TerrainQuery::all_layer_weights` has it.
fn layer_weight(pixel: TerrainPixel, layer: u32) -> f32 {
    return weight_of(pixel.cover, layer);
}

// Lights the surface, or stores it, as the pass needs.
fn terrain_output(in: VertexOutput, pbr: PbrInput) -> FragmentOutput {
#ifdef LIT_PASS
    var surface = pbr;
    shading::add_scene_effects(&surface);
#ifdef FAR_SHADOWS
    add_far_shadows(&surface);
#endif
    return shading::lit_output(in, surface);
#else
    return shading::prepass_output(in, pbr.N);
#endif
}
