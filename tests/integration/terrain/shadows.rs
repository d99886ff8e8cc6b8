//! Far shadows, against rays marched over the source.

use bevy::{
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    light::CascadeShadowConfigBuilder,
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_relief::{prelude::*, terrain::TerrainShadows};

use super::colors::linear;
use crate::{
    common::classic,
    rig::{Picture, Rig, looking, pixels},
};

const SIZE: UVec2 = uvec2(160, 120);

/// A ridge along z with a wavy crest, on a plain.
fn ridge(x: f64, z: f64) -> f64 {
    (300.0 + 60.0 * (z / 130.0).sin() - 0.9 * (x + 600.0).abs()).max(0.0)
}

fn is_lit(point: Vec3, to_sun: Vec3) -> bool {
    (1..3000).map(|step| point + step as f32 * to_sun).all(|at| f64::from(at.y) > ridge(at.x.into(), at.z.into()))
}

/// The farthest, in pixels, that a pixel which is wrongly lit or dark lies from the true edge; and how many are dark.
fn compare(rig: &Rig, camera: Entity, picture: &Picture, to_sun: Vec3) -> (f32, usize) {
    let on_plain = |pixel| {
        let ray = rig.ray_through(camera, pixel);
        ray.get_point(-ray.origin.y / ray.direction.y)
    };
    let truth: Vec<_> = pixels(SIZE).map(|pixel| (pixel, is_lit(on_plain(pixel), to_sun))).collect();
    let brightest = pixels(SIZE).map(|pixel| linear(picture, pixel).y).fold(0.0, f32::max);
    let wrong = truth.iter().filter(|(pixel, is_lit)| (linear(picture, *pixel).y > 0.5 * brightest) != *is_lit);
    let to_edge = |&(pixel, is_lit): &(UVec2, bool)| {
        truth
            .iter()
            .filter(|other| other.1 != is_lit)
            .map(|other| other.0.as_vec2().distance(pixel.as_vec2()))
            .fold(f32::MAX, f32::min)
    };
    (wrong.map(to_edge).fold(0.0, f32::max), truth.iter().filter(|(_, is_lit)| !is_lit).count())
}

#[test]
fn a_ridge_5_km_away_casts_its_true_shadow_in_both_passes_as_the_sun_moves() {
    let mut rig = Rig::new();
    let layers = TerrainLayers::new([TerrainLayer::default().with_roughness(1.0)]).with_variation(0.0);
    rig.spawn((Terrain::from_fn(ridge), layers, TerrainShadows::default()));
    let sun = rig.spawn(());
    // Its pixels are those of a view 720 high, with Bevy's usual lens.
    let camera = rig.camera(SIZE, looking(vec3(200.0, 4000.0, 3000.0), vec3(200.0, 0.0, 0.0)));
    let fov = 2.0 * ((std::f32::consts::PI / 8.0).tan() * SIZE.y as f32 / 720.0).atan();
    rig.insert(camera, (Projection::from(PerspectiveProjection { fov, far: 1e5, ..default() }), classic::ambient(0.0)));

    for (case, to_sun) in [vec3(-1.0, 0.38, 0.2), vec3(-1.0, 0.3, -1.1), vec3(-1.0, 0.45, 0.0)]
        .map(Vec3::normalize)
        .into_iter()
        .enumerate()
    {
        rig.insert(sun, classic::sun(to_sun));
        match case {
            // Bevy's own shadows end in the middle of the view.
            1 => {
                rig.edit::<DirectionalLight>(sun).shadow_maps_enabled = true;
                rig.insert(
                    sun,
                    CascadeShadowConfigBuilder {
                        maximum_distance: 5000.0,
                        first_cascade_far_bound: 3000.0,
                        ..default()
                    }
                    .build(),
                );
            }
            2 => {
                rig.world().insert_resource(DefaultOpaqueRendererMethod::deferred());
                rig.insert(camera, (DepthPrepass, DeferredPrepass));
            }
            _ => {}
        }
        let picture = rig.picture(camera);
        let (farthest, dark) = compare(&rig, camera, &picture, to_sun);
        println!("case {case}: within {farthest} pixels, of {dark} in shadow");
        assert!(farthest <= 2.0 && (3000..16_000).contains(&dark));
    }
}

#[test]
fn a_valley_gets_less_of_the_sky_and_the_map_follows_edits() {
    let mut rig = Rig::new();
    let layers = TerrainLayers::new([TerrainLayer::default().with_roughness(1.0)]).with_variation(0.0);
    let terrain = rig.spawn((
        Terrain::from_fn(|_, _| 0.0).endless(300.0),
        layers,
        TerrainShadows::default().with_resolution(256),
    ));
    let camera = rig.flat_camera(UVec2::splat(64), 256.0, looking(Vec3::Y * 200.0, Vec3::ZERO));
    rig.insert(camera, classic::ambient(1.0));
    let open = linear(&rig.picture(camera), uvec2(32, 32)).y;

    // From the middle of a pit whose rim stands at 31 degrees, cos² of that of the sky's light is left.
    rig.editor(|editor| editor.apply(terrain, &Brush::lower(Vec3::ZERO, 100.0, 58.0).with_hardness(0.8))).unwrap();
    let picture = rig.picture(camera);
    let [floor, plain] = [uvec2(32, 32), uvec2(2, 2)].map(|pixel| linear(&picture, pixel).y / open);
    assert!((floor - 0.735).abs() < 0.1 && plain > 0.97, "{floor} and {plain}");
}
