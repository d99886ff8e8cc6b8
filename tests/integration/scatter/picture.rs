//! Where instances are drawn, in every pass.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    scatter::{Scatter, ScatterKind, ScatterModel, ScatterState, ScatterStatus, Wind},
    terrain::{Band, TerrainViewer},
};

use super::{black, block, flat, foot, kind, square};
use crate::{
    common::classic,
    rig::{Picture, Rig, looking, mean_and_worst, pixels},
};

#[test]
fn instances_stand_on_the_drawn_ground_from_near_to_five_kilometres_and_while_it_is_sculpted() {
    /// Each instance is a plate this far above its foot, which a camera looks down on.
    const ABOVE: f32 = 60.0;
    const PIXELS_AT_UNIT_DISTANCE: f32 = 360.0 / 0.414_213_57;
    let mut rig = Rig::new();
    let strip = Rect::new(0.0, -60.0, 5000.0, 60.0);
    let plate = block(&mut rig, vec3(14.0, 0.01, 14.0), ABOVE);
    let plates =
        ScatterKind::new("Plate", plate).with_spacing(26.0).with_density(8e-4).with_scale(1.0..=1.0).with_range(9000.0);
    let plates = plates.with_mask_fn(|point| f32::from((point.y - 1500.0).abs() < 50.0));
    let ground = black(&mut rig);
    let terrain = rig.spawn((
        Terrain::landscape(0).without_water().with_origin([-2000.0, 1500.0].into()),
        ground,
        Scatter::new([plates]),
    ));
    rig.frames(2);
    rig.scatter(|editor| editor.add(terrain, 0, 0, Transform::from_xyz(8.0, 0.0, 55.0))).unwrap();
    let eye = vec3(6.5, rig.query(|query| query.height(vec2(6.5, 55.0))).unwrap() + 1.3, 55.0);
    rig.blind_camera(uvec2(1280, 720), looking(eye, eye + Vec3::X));
    let above = rig.flat_camera(uvec2(2000, 52), 130.0, looking(vec3(2500.0, 950.0, 0.0), vec3(2500.0, 0.0, 0.0)));
    rig.insert(above, (TerrainViewer::IGNORED, DepthPrepass));
    let Projection::Orthographic(lens) = rig.edit::<Projection>(above) else { unreachable!() };
    (lens.near, lens.far) = (-1500.0, 1500.0);
    rig.skip_easing();

    #[derive(Resource)]
    struct Sculpting;
    let sculpt = move |mut editor: TerrainEditor| {
        for x in [150.0, 900.0, 3000.0] {
            editor.apply(terrain, &Brush::raise(vec3(x, 0.0, 0.0), 70.0, 0.7)).unwrap();
        }
    };
    rig.app.add_systems(Update, sculpt.run_if(resource_exists::<Sculpting>));
    for (impostor_distance, is_sculpted) in [(8999.0, false), (1.0, false), (1.0, true), (8999.0, true)] {
        rig.world().remove_resource::<Sculpting>();
        rig.edit::<Scatter>(terrain).kinds[0].impostor_distance = Some(impostor_distance);
        rig.settle();
        if is_sculpted {
            rig.world().insert_resource(Sculpting);
            rig.frames(8);
        }
        let feet: Vec<_> = rig.instances(strip).iter().map(foot).collect();
        let pixels: Vec<_> = feet.iter().map(|&foot| rig.pixel_of(above, foot)).collect();
        let plates = rig.drawn_points(above, &pixels);
        let mut triangles = rig.terrain_triangles(terrain);
        let to_world = triangles.to_world;
        triangles.all.retain(|corners| {
            let z = Vec3::from(corners.map(|corner| to_world.transform_point(corner).z));
            z.min_element() < 60.0 && z.max_element() > -60.0
        });
        let drawn = |foot: Vec3| triangles.heights(Rect::from_corners(foot.xz(), foot.xz() + 1.0), 1)[0].y;
        let in_pixels =
            |foot: Vec3, height: f32| (height - drawn(foot)).abs() * PIXELS_AT_UNIT_DISTANCE / foot.distance(eye);
        // An impostor's quad is drawn one radius of its cylinder above the plate's middle.
        let thickness = if impostor_distance > 1.0 { 0.01 } else { 0.005 + 1.03 * 7.0 * 2.0_f32.sqrt() };
        let (mean, worst) =
            mean_and_worst(feet.iter().zip(&plates).map(|(&foot, plate)| in_pixels(foot, plate.y - ABOVE - thickness)));
        let (_, at_true_heights) = mean_and_worst(feet.iter().map(|&foot| in_pixels(foot, foot.y)));
        println!(
            "{} feet: {mean:.3} px on average, {worst:.3} at worst; {at_true_heights:.2} at their true heights",
            feet.len()
        );
        assert!(feet.len() > 300 && worst < 1.0 && at_true_heights > 1.0);
    }
}

/// The part of the pixels that an instance has newly covered, for which the motion vector leads back onto one.
pub fn motion_that_leads_back(rig: &mut Rig, camera: Entity) -> f32 {
    let is_covered = |picture: &Picture, pixel: UVec2| picture.color(pixel.min(picture.size - 1)) != Vec3::ZERO;
    let (mut right, mut all) = (0, 0);
    for _ in 0..12 {
        let before = rig.glimpse(camera);
        rig.frames(1);
        let now = rig.glimpse(camera);
        let inner = pixels(now.size - 40).map(|pixel| pixel + 20);
        let is_deep = |pixel: UVec2| {
            [pixel - UVec2::X, pixel, pixel + UVec2::X].map(|near| (is_covered(&now, near), is_covered(&before, near)))
                == [(true, false); 3]
        };
        let arrived: Vec<_> = inner.filter(|&pixel| is_deep(pixel)).collect();
        for &pixel in arrived.iter().step_by(arrived.len() / 4 + 1) {
            let source = pixel.as_vec2() + 0.5 - rig.motion_vector(camera, pixel) * now.size.as_vec2();
            right += u32::from(is_covered(&before, source.as_uvec2()));
            all += 1;
        }
    }
    assert!(all >= 24, "too little moves: {all}");
    right as f32 / all as f32
}

#[test]
fn swaying_meshes_and_impostors_have_right_motion_vectors() {
    let mut rig = Rig::new();
    let pole =
        ScatterKind::new("Pole", block(&mut rig, vec3(0.25, 10.0, 0.25), 0.0)).with_heights(Band::NONE).with_sway(3.0);
    let ground = black(&mut rig);
    let terrain = rig.spawn((flat(2000.0), ground, Scatter::new([pole])));
    let camera = rig.flat_camera(uvec2(300, 240), 12.0, looking(vec3(2.0, 5.0, 40.0), vec3(2.0, 5.0, 0.0)));
    rig.insert(camera, (MotionVectorPrepass, DepthPrepass, classic::ambient(1.0)));
    rig.world().insert_resource(Wind::default().with_velocity(vec2(20.0, 0.0)));
    rig.skip_easing();
    rig.frames(2);
    rig.scatter(|editor| editor.add(terrain, 0, 0, default())).unwrap();
    for impostor_distance in [1000.0, 1.0] {
        rig.set_state(ScatterState::Running);
        rig.edit::<Scatter>(terrain).kinds[0].impostor_distance = Some(impostor_distance);
        rig.settle();
        let right = motion_that_leads_back(&mut rig, camera);
        assert!(right > 0.95, "{right} with impostors from {impostor_distance}");

        // A shift of origin moves nothing on screen.
        rig.set_state(ScatterState::Paused);
        let still = rig.picture(camera);
        rig.edit::<Terrain>(terrain).origin.x += 300.0;
        rig.edit::<Transform>(camera).translation.x -= 300.0;
        rig.frames(1);
        let on_pole = pixels(still.size).filter(|&pixel| still.color(pixel) != Vec3::ZERO).nth(200).unwrap();
        assert!(rig.motion_vector(camera, on_pole).length() < 1e-4 && rig.glimpse(camera).difference(&still).0 < 0.1);
    }
}

#[test]
fn a_scene_and_any_material_are_drawn_as_entities_would_be_in_every_pass_with_shadows() {
    for is_deferred in [false, true] {
        let mut rig = Rig::new();
        rig.world().insert_resource(if is_deferred { DefaultOpaqueRendererMethod::deferred() } else { default() });
        let (ball, cone) = (rig.add::<Mesh>(Sphere::new(1.0)), rig.add::<Mesh>(Cone::new(1.0, 4.0)));
        let red = rig.add::<StandardMaterial>(Color::srgb(0.9, 0.2, 0.1));
        let mapped = rig.add::<NormalMapped>(NormalMapped::default());
        let (outer, inner) =
            (Transform::from_xyz(0.5, 1.0, 0.0).with_scale(vec3(1.0, 1.5, 0.5)), Transform::from_xyz(0.0, 0.4, 1.0));
        let mut scene = World::new();
        scene.spawn(outer).with_child((Mesh3d(ball.clone()), MeshMaterial3d(red.clone()), inner));
        let scene = ScatterModel::scene(rig.add(WorldAsset::new(scene)));
        let kinds =
            [("Scene", scene), ("Mapped", ScatterModel::mesh(cone.clone(), mapped.clone()))].map(|(name, model)| {
                kind(name, 0.01, 4.0).with_models(vec![model]).with_lean(0.0..=30.0).with_impostor_distance(1e9)
            });
        let place =
            Transform::from_xyz(1.0, 2.0, 3.0).with_rotation(Quat::from_rotation_y(0.5)).with_scale(Vec3::splat(0.5));
        let terrain = rig.spawn((flat(60.0), Scatter::new(kinds), place));
        let camera = rig.camera(uvec2(240, 160), looking(vec3(0.0, 14.0, 22.0), Vec3::ZERO));
        if is_deferred {
            rig.insert(camera, (DeferredPrepass, DepthPrepass, MotionVectorPrepass));
        }
        let sun = DirectionalLight { shadow_maps_enabled: true, illuminance: 2000.0, ..default() };
        rig.spawn((sun, looking(vec3(1.0, 1.0, 0.3), Vec3::ZERO)));
        rig.spawn((PointLight { shadow_maps_enabled: true, ..default() }, Transform::from_xyz(0.0, 6.0, 0.0)));
        let scattered = rig.picture(camera);

        let instances = rig.instances(square(100.0));
        let aimed = instances.iter().find(|one| one.kind == 0).unwrap();
        let middle = aimed.transform.transform_point(outer.transform_point(inner.translation));
        let ray = Ray3d::new(middle + 30.0 * aimed.transform.up(), aimed.transform.down());
        let hit = rig.scatter(|editor| editor.query().pick(ray, 100.0)).unwrap();
        assert!(
            hit.instance == *aimed && (30.0 - hit.distance - 1.5 * aimed.transform.scale.y).abs() < 0.02,
            "{hit:?}"
        );
        assert!(hit.normal.dot(*aimed.transform.up()) > 0.9);

        rig.set_state(ScatterState::Off);
        let bare = rig.picture(camera);
        assert_eq!(rig.get::<ScatterStatus>(terrain).memory_bytes, 0);
        for one in &instances {
            let mut entity = rig.world().spawn((one.transform, Visibility::default()));
            if one.kind == 0 {
                entity.with_child((
                    outer,
                    Visibility::default(),
                    children![(Mesh3d(ball.clone()), MeshMaterial3d(red.clone()), inner)],
                ));
            } else {
                entity.insert((Mesh3d(cone.clone()), MeshMaterial3d(mapped.clone())));
            }
        }
        let (from_entities, from_bare) = (scattered.difference(&rig.picture(camera)).0, scattered.difference(&bare).0);
        assert!(from_bare > 3.0 && from_entities < 0.01 * from_bare, "{from_entities} and {from_bare}");
    }
}

#[test]
fn impostors_and_grass_look_alike_in_every_pass() {
    let pictures = [0, 1, 2, 3].map(|mode| {
        let mut rig = Rig::new();
        rig.world().insert_resource(if mode == 1 { DefaultOpaqueRendererMethod::deferred() } else { default() });
        rig.set_state(ScatterState::Paused);
        let posts = ScatterKind::new("Post", block(&mut rig, vec3(1.0, 4.0, 1.0), 0.0)).with_impostor_distance(12.0);
        let grass = bevy_relief::scatter::Grass::default().with_range(20.0);
        rig.spawn((flat(100.0), Scatter::new([posts]).with_grass(grass)));
        let camera = rig.camera(uvec2(160, 100), looking(vec3(0.0, 2.0, 0.0), vec3(9.0, 0.5, 9.0)));
        match mode {
            1 => rig.insert(camera, (DeferredPrepass, DepthPrepass)),
            2 => rig.insert(camera, (Msaa::Sample4, DepthPrepass)),
            3 => rig.insert(camera, (TemporalAntiAliasing::default(), bevy::core_pipeline::prepass::NormalPrepass)),
            _ => {}
        }
        rig.spawn((
            DirectionalLight { shadow_maps_enabled: true, illuminance: 3000.0, ..default() },
            looking(vec3(-1.0, 1.0, 0.3), Vec3::ZERO),
        ));
        let picture = rig.picture(camera);
        rig.set_state(ScatterState::Off);
        (picture.difference(&rig.picture(camera)).0, picture)
    });
    for (mode, (from_bare, picture)) in pictures.iter().enumerate() {
        let from_forward = picture.difference(&pictures[0].1).0;
        assert!(*from_bare > 15.0 && from_forward < 0.3 * from_bare, "mode {mode}: {from_forward} and {from_bare}");
    }
}

#[test]
fn what_is_drawn_follows_edits_and_a_felled_tree_stays_gone_after_a_journey() {
    let mut rig = Rig::new();
    let posts =
        ScatterKind::new("Post", block(&mut rig, Vec3::splat(2.0), 0.0)).with_range(120.0).with_impostor_distance(62.0);
    let ground = black(&mut rig);
    let terrain = rig.spawn((flat(1.0).endless(300.0), ground, Scatter::new([posts.with_spacing(6.0)])));
    let home = looking(Vec3::Y * 50.0, Vec3::ZERO);
    let camera = rig.flat_camera(uvec2(240, 240), 120.0, home);
    rig.insert(camera, classic::ambient(1.0));
    rig.skip_easing();
    rig.settle();
    let all = rig.instances(square(55.0));
    let shown = |rig: &mut Rig| {
        let picture = rig.picture(camera);
        let shown = all.iter().filter(|one| picture.color(rig.pixel_of(camera, foot(one))) != Vec3::ZERO);
        shown.map(|one| one.id).collect::<Vec<_>>()
    };
    let listed = |rig: &mut Rig| rig.instances(square(55.0)).iter().map(|one| one.id).collect::<Vec<_>>();
    assert!(all.len() > 100 && shown(&mut rig) == listed(&mut rig));
    let memory = rig.get::<ScatterStatus>(terrain).memory_bytes;

    rig.scatter(|editor| all.iter().step_by(7).try_for_each(|one| editor.remove(terrain, one.id))).unwrap();
    let road = rig.spawn(bevy_relief::terrain::Road::through([vec3(-70.0, 0.0, 0.0), vec3(70.0, 0.0, 9.0)]));
    let with_road = shown(&mut rig);
    assert!(with_road == listed(&mut rig));
    rig.world().despawn(road);
    let felled = shown(&mut rig);
    assert!(with_road.len() + 5 < felled.len() && felled.len() == all.len() - all.len().div_ceil(7));

    rig.edit::<Transform>(camera).translation.x += 5000.0;
    rig.settle();
    assert!(rig.get::<ScatterStatus>(terrain).memory_bytes.abs_diff(memory) < 20_000);
    rig.insert(camera, home);
    assert!(shown(&mut rig) == felled);
}
