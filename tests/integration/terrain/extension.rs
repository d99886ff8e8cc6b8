//! A game's own shader on top of the default material.

use bevy::{
    asset::uuid_handle,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass},
    pbr::{DefaultOpaqueRendererMethod, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_relief::{
    prelude::*,
    terrain::{Band, BrushEffect, TerrainExtension, TerrainExtensionPlugin},
};

use super::hilly;
use crate::{
    common::classic,
    rig::{Picture, Rig, degrees, looking, pixels},
};

const SIZE: UVec2 = UVec2::splat(96);
const SHADER: Handle<Shader> = uuid_handle!("7f0b1c52-3d0e-4a5b-9c57-0d6f6a1e2b34");
const SOURCE: &str = "
#import bevy_relief::terrain_material::{layer_weight, terrain_output, terrain_pixel}
#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif
@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> color: vec4f;
@fragment
fn fragment(in: VertexOutput) -> FragmentOutput {
    let pixel = terrain_pixel(in);
    var pbr = pixel.pbr;
    if layer_weight(pixel, 1u) > 0.5 && layer_weight(pixel, 99u) == 0.0 {
        pbr.material.base_color = color;
        pbr.N = vec3(0.6, 0.8, 0.0);
    }
    return terrain_output(in, pbr);
}";

/// Colours and tilts the ground where layer 1 lies.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Marker {
    #[uniform(100)]
    color: LinearRgba,
}

impl MaterialExtension for Marker {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

#[test]
fn an_extension_changes_the_same_pixels_in_every_pass_and_no_others() {
    let mut rig = Rig::with((ReliefPlugins, TerrainExtensionPlugin::<Marker>::default()));
    rig.world().resource_mut::<Assets<Shader>>().insert(&SHADER, Shader::from_wgsl(SOURCE, "marker.wgsl")).unwrap();
    let layers = [TerrainLayer::new(Color::srgb(0.2, 0.5, 0.2)), TerrainLayer::default().with_heights(Band::NONE)];
    let terrain = rig.spawn((hilly(128.0), TerrainLayers::new(layers)));
    rig.spawn(classic::sun(vec3(0.6, 0.7, 0.2)));
    let camera = rig.flat_camera(SIZE, 30.0, looking(Vec3::Y * 100.0, Vec3::ZERO));
    rig.insert(camera, (DepthPrepass, NormalPrepass, MotionVectorPrepass));
    rig.frames(1);
    rig.editor(|editor| editor.apply(terrain, &Brush::new(BrushEffect::Paint(1), vec3(4.0, 0.0, -3.0), 12.0))).unwrap();
    rig.settle();
    let spots: Vec<_> = pixels(SIZE).map(|pixel| rig.ray_through(camera, pixel).origin.xz()).collect();
    let weights: Vec<_> = rig.query(|query| spots.iter().map(|&spot| query.layer_weights(spot).unwrap()[1]).collect());
    let painted = rig.pixel_of(camera, vec3(4.0, 0.0, -3.0));

    let changed_pixels = |rig: &mut Rig| {
        let plain = rig.picture(camera);
        rig.insert(terrain, TerrainExtension(Marker { color: LinearRgba::BLUE }));
        let blue = rig.picture(camera).color(painted);
        rig.edit::<TerrainExtension<Marker>>(terrain).color = LinearRgba::RED;
        let red: Picture = rig.picture(camera);
        assert!(blue.z > 3.0 * blue.x && red.color(painted).x > 3.0 * red.color(painted).z);
        assert!(degrees(rig.prepass_normals(camera, &[painted])[0], vec3(0.6, 0.8, 0.0)) < 0.3);
        rig.world().entity_mut(terrain).remove::<TerrainExtension<Marker>>();
        assert_eq!(rig.picture(camera), plain);
        pixels(SIZE).map(|pixel| red.color(pixel) != plain.color(pixel)).collect::<Vec<_>>()
    };
    let forward = changed_pixels(&mut rig);
    assert!(forward.iter().filter(|&&changed| changed).count() > 1000);
    for (changed, weight) in forward.iter().zip(&weights) {
        assert!(*changed == (*weight > 0.5) || (weight - 0.5).abs() < 0.01, "{weight}");
    }

    rig.world().insert_resource(DefaultOpaqueRendererMethod::deferred());
    rig.insert(camera, DeferredPrepass);
    // A material takes the default method only when it changes.
    rig.edit::<TerrainLayers>(terrain).water_clarity += 1e-3;
    assert!(changed_pixels(&mut rig) == forward);
}
