//! The sphere's procedural UVs and frame.

use std::f32::consts::{PI, TAU};

use bevy::{
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, NormalPrepass},
    material::OpaqueRendererMethod,
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_relief::{
    prelude::*,
    sphere::SphereDebugView,
    tangent::{Green, encode_normal},
};

use super::{SIZE, image_from};
use crate::rig::{FRAME, Rig, degrees, looking, mean_and_worst, pixels};

/// Smooth, and averaging to flat, so that a wrongly chosen mipmap shows. The phases show a mirrored UV.
fn waves(uv: Vec2) -> Vec3 {
    vec3(0.5 * (TAU * uv.x + 0.7).cos(), 0.4 * (TAU * uv.y + 1.0).sin(), 1.0).normalize()
}

fn uv_of(direction: Vec3) -> Vec2 {
    vec2(direction.x.atan2(direction.z) / TAU + 0.5, 0.5 - direction.y.asin() / PI)
}

struct Globe {
    rig: Rig,
    camera: Entity,
    entity: Entity,
    material: Handle<SphereMaterial>,
}

impl Globe {
    fn new(base: impl FnOnce(Handle<Image>) -> StandardMaterial, extension: SphereMapping) -> Self {
        let mut rig = Rig::new();
        let map = image_from(UVec2::splat(256), TextureFormat::Rgba8UnormSrgb, |at| {
            let [x, y, z] = encode_normal(waves((at.as_vec2() + 0.5) / 256.0));
            [x, y, z, 255]
        });
        let base = base(rig.add(map));
        let material = rig.add(SphereMaterial { base, extension });
        let mesh =
            Mesh3d(rig.add(Sphere::new(1.0).mesh().ico(20).unwrap().with_removed_attribute(Mesh::ATTRIBUTE_UV_0)));
        let entity = rig.spawn((mesh, MeshMaterial3d(material.clone())));
        let camera = rig.flat_camera(SIZE, 2.0, looking(Vec3::Z * 3.0, Vec3::ZERO));
        Self { rig, camera, entity, material }
    }

    /// Each pixel well within the outline, with the world direction that it shows.
    fn directions(&self) -> Vec<(UVec2, Vec3)> {
        let direction = |pixel| {
            let ray = self.rig.ray_through(self.camera, pixel);
            let across = ray.origin.reject_from_normalized(*ray.direction);
            (across.length() < 0.85).then(|| (pixel, across - ray.direction * (1.0 - across.length_squared()).sqrt()))
        };
        pixels(SIZE).filter_map(direction).collect()
    }

    /// Right at a pole, a pixel covers many repeats and rightly shows their average.
    fn errors(&self, turn: Quat, green: f32, found: impl Fn(usize, UVec2) -> Vec3) -> (f32, f32) {
        let away_from_poles = self
            .directions()
            .into_iter()
            .enumerate()
            .filter(|(_, (_, world))| (turn.inverse() * *world).xz().length() > 0.15);
        mean_and_worst(away_from_poles.map(|(index, (pixel, world))| {
            let normal = turn.inverse() * world;
            let (tangent, mapped) = (vec3(normal.z, 0.0, -normal.x).normalize(), waves(uv_of(normal) * vec2(4.0, 2.0)));
            degrees(
                found(index, pixel),
                turn * (mapped.x * tangent + green * mapped.y * normal.cross(tangent) + mapped.z * normal),
            )
        }))
    }
}

#[test]
fn normals_match_the_formula_across_the_seam_and_beside_the_poles() {
    let mapping = SphereMapping::default().with_repeat(vec2(4.0, 2.0)).with_debug_view(SphereDebugView::Normals);
    let mut globe = Globe::new(|map| StandardMaterial { normal_map_texture: Some(map), ..default() }, mapping);
    for turn in [
        Quat::IDENTITY,
        Quat::from_rotation_y(3.0),
        Quat::from_rotation_x(1.4),
        Quat::from_euler(EulerRot::XYZ, -1.5, 2.0, 0.3),
    ] {
        globe.rig.insert(globe.entity, Transform::from_rotation(turn));
        let picture = globe.rig.picture(globe.camera);
        let errors = globe.errors(turn, 1.0, |_, pixel| picture.normal(pixel));
        println!("{errors:?}");
        assert!(errors.1 < 2.0, "{turn}: {errors:?}");
        assert!(globe.directions().iter().all(
            |&(pixel, world)| degrees(picture.normal(pixel), world) < 35.0 && picture.normal(pixel).length() > 0.98
        ));
    }

    globe.rig.insert(globe.entity, Transform::IDENTITY);
    globe.rig.insert(globe.camera, (DepthPrepass, NormalPrepass, DeferredPrepass));
    let chosen: Vec<_> = globe.directions().into_iter().map(|(pixel, _)| pixel).collect();
    globe.rig.asset(&globe.material).extension.green = Green::DirectX;
    globe.rig.settle();
    let prepass = globe.rig.prepass_normals(globe.camera, &chosen);
    globe.rig.asset(&globe.material).base.opaque_render_method = OpaqueRendererMethod::Deferred;
    globe.rig.settle();
    for normals in [prepass, globe.rig.deferred_normals(globe.camera, &chosen)] {
        assert!(globe.errors(Quat::IDENTITY, -1.0, |index, _| normals[index]).1 < 2.0);
    }

    globe.rig.set_state(SphereState::Off);
    globe.rig.settle();
    let flat = globe.rig.deferred_normals(globe.camera, &chosen);
    assert!(globe.directions().iter().zip(flat).all(|((_, world), normal)| degrees(normal, *world) < 0.5));
}

#[test]
fn the_colour_map_follows_the_uvs_and_spins_until_paused() {
    let base = |map| StandardMaterial { base_color_texture: Some(map), unlit: true, ..default() };
    let mut globe = Globe::new(base, SphereMapping::default().with_spin(0.5));
    // A mesh's own UVs must make no difference.
    let mesh = Mesh3d(globe.rig.add(Sphere::new(1.0).mesh().uv(128, 64)));
    globe.rig.insert(globe.entity, mesh);
    globe.rig.settle();
    let before = globe.rig.asset(&globe.material).extension.turn;
    globe.rig.frames(20);
    globe.rig.set_state(SphereState::Paused);
    let picture = globe.rig.picture(globe.camera);
    let turn = globe.rig.asset(&globe.material).extension.turn;
    assert!(((turn - before).rem_euclid(1.0) - 10.0 * FRAME.as_secs_f32()).abs() < 1e-4);
    let error = |&(pixel, direction): &(UVec2, Vec3)| {
        picture.color(pixel).distance(encode_normal(waves(uv_of(direction) + Vec2::X * turn)).map(f32::from).into())
    };
    assert!(mean_and_worst(globe.directions().iter().map(error)).1 < 4.0);
}

#[test]
fn a_white_cap_is_white_at_the_pole() {
    let mut globe = Globe::new(|_| StandardMaterial { unlit: true, ..default() }, default());
    let cap =
        image_from(
            uvec2(512, 256),
            TextureFormat::Rgba8UnormSrgb,
            |at| if at.y < 40 { [255; 4] } else { [0, 0, 0, 255] },
        );
    globe.rig.asset(&globe.material).base.base_color_texture = Some(globe.rig.add(cap));
    globe.rig.insert(globe.camera, looking(3.0 * Vec3::Y, Vec3::ZERO));
    let picture = globe.rig.picture(globe.camera);
    assert!(pixels(UVec2::splat(20)).all(|at| picture.color(SIZE / 2 - 10 + at) == Vec3::splat(255.0)));
}

#[test]
fn the_old_look_stays_until_a_new_map_is_ready_and_the_games_handles_are_kept() {
    let mut globe =
        Globe::new(|map| StandardMaterial { base_color_texture: Some(map), unlit: true, ..default() }, default());
    let old = globe.rig.picture(globe.camera);
    let red = globe.rig.add(image_from(UVec2::splat(1024), TextureFormat::Rgba8UnormSrgb, |_| [255, 0, 0, 255]));
    globe.rig.asset(&globe.material).base.base_color_texture = Some(red.clone());
    globe.rig.until(|rig| {
        let now = rig.glimpse(globe.camera);
        let is_red = now.color(SIZE / 2) == 255.0 * Vec3::X;
        assert!(is_red || now == old);
        is_red
    });
    assert_eq!(globe.rig.asset(&globe.material).base.base_color_texture, Some(red));
}
