//! Blades of grass.

use bevy::{
    core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass},
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    scatter::{Grass, GrassBender, Scatter, ScatterBrush, ScatterState, Wind},
    terrain::{Band, BrushEffect, Pad, Road},
};

use super::{black, flat, picture::motion_that_leads_back};
use crate::{
    common::classic,
    rig::{Picture, Rig, looking, pixels},
};

fn layers() -> TerrainLayers {
    let painted = |name: &str, color: Color| TerrainLayer::new(color).with_name(name).with_heights(Band::NONE);
    let green = TerrainLayer::new(Color::srgb(0.2, 0.5, 0.1)).with_name("Grass");
    TerrainLayers::new([green, painted("Dry grass", Color::srgb(0.6, 0.5, 0.2)), painted("Rock", Color::WHITE)])
}

/// The pixels that see the ground within a circle.
fn pixels_on(rig: &Rig, camera: Entity, picture: &Picture, center: Vec2, radius: f32) -> Vec<Vec3> {
    let is_on = |&pixel: &UVec2| {
        let ray = rig.ray_through(camera, pixel);
        ray.intersect_plane(Vec3::ZERO, InfinitePlane3d::new(Vec3::Y))
            .is_some_and(|far| ray.get_point(far).xz().distance(center) < radius)
    };
    pixels(picture.size).filter(is_on).map(|pixel| picture.color(pixel)).collect()
}

#[test]
fn it_keeps_off_roads_pads_and_other_layers_comes_back_the_same_and_bends() {
    let mut rig = Rig::new();
    rig.set_state(ScatterState::Paused);
    rig.world().insert_resource(Wind::default().with_velocity(Vec2::ZERO));
    let ground = black(&mut rig);
    let grass = Grass::default().with_range(120.0).with_density(120.0).with_width(0.04);
    let terrain = rig.spawn((flat(60.0), layers(), ground, Scatter::default().with_grass(grass)));
    let camera = rig.flat_camera(uvec2(400, 400), 20.0, looking(Vec3::Y * 3.0, Vec3::ZERO));
    rig.insert(camera, (classic::ambient(1.0), DepthPrepass));
    let whole = rig.picture(camera);
    let cover = |rig: &Rig, picture: &Picture, center: Vec2, radius: f32| {
        let colors = pixels_on(rig, camera, picture, center, radius);
        colors.iter().filter(|color| **color != Vec3::ZERO).count() as f32 / colors.len() as f32
    };

    let parts = [
        rig.spawn(Road::through([vec3(-30.0, 0.0, 0.0), vec3(30.0, 0.0, 0.0)]).with_width(3.0).with_layer(0)),
        rig.spawn((Pad::rectangle(Vec2::splat(3.0)), Transform::from_xyz(-6.0, 0.0, 6.0))),
    ];
    let undo = rig.editor(|editor| {
        editor.apply(terrain, &Brush::new(BrushEffect::Paint(2), vec3(6.0, 0.0, 6.0), 2.5).with_hardness(1.0))
    });
    let erased = ScatterBrush::clear(vec3(-6.0, 0.0, -6.0), 3.5);
    rig.scatter(|editor| editor.paint_grass(terrain, &erased)).unwrap();
    let cleared = rig.picture(camera);
    for center in [vec2(-4.0, 0.0), vec2(5.0, 0.0), vec2(-6.0, 6.0), vec2(6.0, 6.0), vec2(-6.0, -6.0)] {
        assert!(cover(&rig, &whole, center, 1.2) > 0.1 && cover(&rig, &cleared, center, 1.2) == 0.0, "at {center}");
    }
    assert_eq!(
        pixels_on(&rig, camera, &cleared, vec2(5.0, -6.0), 2.0),
        pixels_on(&rig, camera, &whole, vec2(5.0, -6.0), 2.0)
    );

    parts.into_iter().for_each(|part| _ = rig.world().despawn(part));
    rig.editor(|editor| editor.revert(terrain, &undo.unwrap())).unwrap();
    rig.scatter(|editor| editor.paint_grass(terrain, &erased.with_goal(0.0))).unwrap();
    assert!(rig.picture(camera).difference(&whole).0 < 0.01);

    let around: Vec<_> =
        pixels(uvec2(24, 24)).map(|offset| rig.pixel_of(camera, vec3(1.4, 0.0, 1.4)) + offset).collect();
    let tallest = |rig: &mut Rig| rig.drawn_points(camera, &around).iter().map(|point| point.y).fold(0.0, f32::max);
    let upright = tallest(&mut rig);
    rig.spawn((GrassBender::new(2.0), Transform::from_xyz(2.0, 0.3, 2.0)));
    let bent = rig.picture(camera);
    assert!(cover(&rig, &bent, vec2(2.0, 2.0), 0.15) < 0.7 * cover(&rig, &bent, vec2(2.0, 2.0), 1.0), "it parts");
    let flattened = tallest(&mut rig);
    assert!(flattened < 0.7 * upright, "{flattened} against {upright}");
    assert_eq!(
        pixels_on(&rig, camera, &bent, vec2(-3.0, -3.0), 2.0),
        pixels_on(&rig, camera, &whole, vec2(-3.0, -3.0), 2.0)
    );
}

#[test]
fn it_has_the_colour_of_its_ground_and_ends_with_no_edge() {
    let mut rig = Rig::new();
    rig.set_state(ScatterState::Paused);
    let terrain = rig.spawn((flat(400.0), layers(), Scatter::default().with_grass(Grass::default())));
    let camera = rig.camera(uvec2(480, 480), looking(vec3(0.0, 6.0, 0.0), vec3(0.0, 0.0, -22.0)));
    rig.insert(camera, classic::ambient(0.3));
    rig.spawn(classic::sun(vec3(0.3, 1.0, 0.2)));
    rig.frames(1);
    rig.editor(|editor| {
        editor
            .apply(terrain, &Brush::new(BrushEffect::Paint(1), vec3(-4.0, 0.0, -16.0), 3.5).with_hardness(1.0))
            .unwrap();
        editor
            .apply(
                terrain,
                &Brush::new(BrushEffect::Tint(LinearRgba::rgb(0.1, 0.1, 0.5)), vec3(4.0, 0.0, -16.0), 3.5)
                    .with_hardness(1.0),
            )
            .unwrap();
    });
    let grassy = rig.picture(camera);
    rig.set_state(ScatterState::Off);
    let bare = rig.picture(camera);
    let change = |center: Vec2, radius: f32| {
        let [with, without] = [&grassy, &bare].map(|picture| pixels_on(&rig, camera, picture, center, radius));
        let of_pixels = with.iter().zip(&without).map(|(a, b)| a.distance(*b)).sum::<f32>() / with.len() as f32;
        let [with, without] = [with, without].map(|colors| colors.iter().sum::<Vec3>() / colors.len() as f32);
        (of_pixels, with.distance(without) / without.length())
    };
    for center in [vec2(0.0, -9.0), vec2(-4.0, -16.0), vec2(4.0, -16.0)] {
        let (of_pixels, of_mean) = change(center, 1.5);
        assert!(of_pixels > 4.0 && of_mean < 0.1, "at {center}: {of_pixels} {of_mean}");
    }
    let outward = [20.0, 35.0, 50.0, 64.0, 80.0].map(|distance| change(vec2(0.0, -distance), 5.0).0);
    assert!(outward.is_sorted_by(|near, far| near > far) && outward[3] < 1.0 && outward[4] == 0.0, "{outward:?}");
}

#[test]
fn blades_in_the_wind_have_right_motion_vectors() {
    let mut rig = Rig::new();
    let ground = black(&mut rig);
    let grass = Grass::default().with_density(0.5).with_height(1.0).with_width(0.05).with_range(100.0);
    rig.spawn((flat(20.0), layers(), ground, Scatter::default().with_grass(grass)));
    let camera = rig.camera(uvec2(400, 300), looking(vec3(0.0, 1.6, 3.0), vec3(0.0, 0.3, 0.0)));
    rig.insert(camera, (MotionVectorPrepass, DepthPrepass, classic::ambient(1.0)));
    rig.world().insert_resource(Wind::default().with_velocity(vec2(9.0, 0.0)));
    rig.skip_easing();
    rig.settle();
    let right = motion_that_leads_back(&mut rig, camera);
    assert!(right > 0.9, "{right}");
}
