//! The tangent frame, on every kind of mesh and in every pass.

use bevy::{
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, NormalPrepass},
    math::Affine2,
    mesh::{
        VertexAttributeValues,
        morph::{MeshMorphWeights, MorphAttributes},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_relief::{
    normal_mapped::{ConvertToNormalMapped, MapProjection, NormalMappedDebugView, NormalSource},
    prelude::*,
    tangent::{Bricks, Green, Hemispheres, encode_normal},
};

use super::{Easel, SIZE, angles, solid};
use crate::rig::{Rig, degrees, looking, mean_and_worst, outside_data, pixels};

/// Checks domes of radius 0.1 that face +Z at `centers`: with the meshes' tangents and without,
/// forward and deferred, and with the wrong green.
fn check_domes(rig: &mut Rig, centers: &[Vec2]) {
    let camera = rig.flat_camera(uvec2(800, 500), 2.0, looking(Vec3::Z * 3.0, Vec3::ZERO));
    rig.insert(camera, (DepthPrepass, NormalPrepass, DeferredPrepass));
    rig.settle();
    let offset = |pixel: UVec2, center: Vec2| rig.ray_through(camera, pixel).origin.xy() - center;
    let around = |&center: &Vec2| {
        let corner = rig.pixel_of(camera, center.extend(0.0)) - 18;
        pixels(UVec2::splat(37))
            .step_by(3)
            .map(move |step| (corner + step, offset(corner + step, center)))
            .filter(|(_, offset)| offset.length() < 0.07)
    };
    let (chosen, expected): (Vec<_>, Vec<_>) = centers
        .iter()
        .flat_map(around)
        .map(|(pixel, offset)| (pixel, offset.extend((0.01 - offset.length_squared()).sqrt())))
        .unzip();
    let errors = |normals: Vec<Vec3>| {
        mean_and_worst(normals.into_iter().zip(&expected).map(|(found, &expected)| degrees(found, expected)))
    };
    let change = |rig: &mut Rig, change: &dyn Fn(&mut NormalMapped)| {
        rig.world().resource_mut::<Assets<NormalMapped>>().iter_mut().for_each(|(_, material)| change(material));
        rig.settle();
    };

    for tangents in [true, false] {
        for (_, mesh) in rig.world().resource_mut::<Assets<Mesh>>().iter_mut().filter(|_| !tangents) {
            mesh.remove_attribute(Mesh::ATTRIBUTE_TANGENT);
        }
        change(rig, &|material| material.debug_view = NormalMappedDebugView::Normals);
        let picture = rig.glimpse(camera);
        let (forward, prepass) = (
            errors(chosen.iter().map(|&pixel| picture.normal(pixel)).collect()),
            errors(rig.prepass_normals(camera, &chosen)),
        );
        rig.world().insert_resource(DefaultOpaqueRendererMethod::deferred());
        change(rig, &|material| material.debug_view = NormalMappedDebugView::Off);
        let deferred = errors(rig.deferred_normals(camera, &chosen));
        println!("tangents {tangents}: forward {forward:?}, prepass {prepass:?}, deferred {deferred:?}");
        assert!([forward, prepass, deferred].iter().all(|&(mean, worst)| mean < 1.0 && worst < 2.5));
    }
    change(rig, &|material| material.green = Green::DirectX);
    assert!(errors(rig.deferred_normals(camera, &chosen)).0 > 30.0);
}

#[test]
fn generated_domes_are_right_with_turned_and_mirrored_uvs() {
    let mut rig = Rig::new();
    let map = rig.add(Hemispheres::new(1, 1).normal_map());
    let centers: Vec<_> = pixels(uvec2(5, 2)).map(|at| at.as_vec2() * 0.4 - 0.8).collect();
    for (index, center) in centers.iter().enumerate() {
        let mut quad = Mesh::from(Rectangle::from_length(0.25));
        let Some(VertexAttributeValues::Float32x2(uvs)) = quad.attribute_mut(Mesh::ATTRIBUTE_UV_0) else {
            unreachable!()
        };
        let turn = Mat2::from_scale_angle(vec2(if index < 5 { 1.0 } else { -1.0 }, 1.0), index as f32 * 0.7);
        uvs.iter_mut().for_each(|uv| *uv = (turn * (Vec2::from(*uv) - 0.5) + 0.5).into());
        rig.mesh(
            quad.with_generated_tangents().unwrap(),
            NormalMapped::from_normal_map(map.clone()),
            Transform::from_translation(center.extend(0.0)),
        );
    }
    check_domes(&mut rig, &centers);
}

#[test]
#[ignore = "reads outside data"]
fn all_45_khronos_quads_are_right() {
    let mirror_columns = [-0.95463, -0.62931, -0.29121, 0.61993, 0.94085, 1.26359];
    for (file, columns) in
        [("NormalTangentTest.glb", &[-0.64, 0.16, 0.96][..]), ("NormalTangentMirrorTest.glb", &mirror_columns)]
    {
        let mut rig = Rig::new();
        let path = bevy::asset::AssetPath::from_path_buf(outside_data(file));
        let scene = rig.world().resource::<AssetServer>().load(GltfAssetLabel::Scene(0).from_asset(path));
        rig.spawn((WorldAssetRoot(scene), ConvertToNormalMapped::default()));
        rig.until(|rig| rig.run(|converted: Query<&MeshMaterial3d<NormalMapped>>| !converted.is_empty()));
        check_domes(
            &mut rig,
            &columns.iter().flat_map(|&x| [0.8, 0.4, 0.0, -0.4, -0.8].map(|y| vec2(x, y))).collect::<Vec<_>>(),
        );
    }
}

const TILT: Vec3 = vec3(0.36, 0.48, 0.8);

#[track_caller]
fn expect(easel: &mut Easel, material: &NormalMapped, [tangent, bitangent, normal]: [Vec3; 3]) {
    let (found, expected) =
        (easel.normals(material.clone()).normal(SIZE / 2 + 1), Mat3::from_cols(tangent, bitangent, normal) * TILT);
    assert!(degrees(found, expected) < 1.0, "{found} against {expected}");
}

#[test]
fn the_frame_follows_transforms_back_faces_skins_and_morphs() {
    let [x, y, z] = Vec3::AXES;
    let mut easel = Easel::new();
    let material = NormalMapped::from_normal_map(easel.rig.add(solid(encode_normal(TILT))));
    let plain = Mesh::from(Rectangle::default());
    for quad in [plain.clone(), plain.clone().with_generated_tangents().unwrap()] {
        let turn = Quat::from_euler(EulerRot::XYZ, 0.5, -0.7, 1.0);
        easel.shape(quad.clone(), Transform::from_rotation(turn).with_scale(vec3(3.0, 0.5, 7.0)));
        expect(&mut easel, &material, Vec3::AXES.map(|axis| turn * axis));
        easel.shape(quad.clone(), Transform::from_scale(vec3(-2.0, 1.0, 1.0)));
        expect(&mut easel, &material, [-x, y, z]);
        easel.shape(quad.clone(), Transform::from_scale(vec3(1.0, 1.0, -1.0)));
        expect(&mut easel, &material.clone().with_double_sided(true), [-x, -y, z]);
        easel.shape(quad.clone(), Transform::from_rotation(Quat::from_rotation_y(std::f32::consts::PI)));
        expect(&mut easel, &material.clone().with_double_sided(true), [x, -y, z]);

        // After this, u grows up the quad, and the image's top is to the left.
        easel.shape(quad.clone(), default());
        expect(
            &mut easel,
            &material.clone().with_uv_transform(Affine2::from_angle(std::f32::consts::FRAC_PI_2)),
            [y, -x, z],
        );
        expect(&mut easel, &material.clone().with_repeat(vec2(2.0, -3.0)), [x, -y, z]);

        let joint = easel.rig.spawn(Transform::from_rotation(turn));
        let inverse_bindposes = easel.rig.add(SkinnedMeshInverseBindposes::from(vec![Mat4::IDENTITY]));
        let skinned = quad
            .clone()
            .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, VertexAttributeValues::Uint16x4(vec![[0; 4]; 4]));
        easel.shape(skinned.with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, vec![Vec4::X; 4]), default());
        easel.rig.insert(easel.mesh, SkinnedMesh { inverse_bindposes, joints: vec![joint] });
        expect(&mut easel, &material, Vec3::AXES.map(|axis| turn * axis));
        easel.rig.world().entity_mut(easel.mesh).remove::<SkinnedMesh>();

        let corners = quad.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap();
        let targets = corners
            .iter()
            .map(|&corner| {
                MorphAttributes::new(turn * Vec3::from(corner) - Vec3::from(corner), turn * z - z, turn * x - x)
            })
            .collect();
        easel.rig.world().despawn(easel.mesh);
        easel.mesh = easel.rig.mesh(quad.with_morph_targets(targets), NormalMapped::default(), default());
        easel.rig.insert(easel.mesh, MeshMorphWeights::Value { weights: vec![1.0] });
        // Bevy starts to morph a mesh when something about it changes after its first frame.
        easel.rig.settle();
        expect(&mut easel, &material, Vec3::AXES.map(|axis| turn * axis));
        easel.rig.world().despawn(easel.mesh);
        easel.mesh = easel.rig.spawn(());
    }

    // Supplied tangents win over the UVs.
    easel.shape(
        plain.clone().with_inserted_attribute(Mesh::ATTRIBUTE_TANGENT, vec![vec4(0.0, 1.0, 0.0, -1.0); 4]),
        default(),
    );
    expect(&mut easel, &material, [y, x, z]);
    assert!(
        degrees(easel.paint(material.clone().with_debug_view(NormalMappedDebugView::Tangents)).normal(SIZE / 2), y)
            < 1.0
    );
    assert!(
        degrees(easel.paint(material.clone().with_debug_view(NormalMappedDebugView::Bitangents)).normal(SIZE / 2), x)
            < 1.0
    );
    easel.shape(
        plain.with_removed_attribute(Mesh::ATTRIBUTE_UV_0).with_removed_attribute(Mesh::ATTRIBUTE_NORMAL),
        default(),
    );
    expect(&mut easel, &material, [x, y, z]);
}

#[test]
fn triplanar_equals_uv_mapping_on_all_six_faces() {
    let mut easel = Easel::new();
    let material = NormalMapped::from_normal_map(easel.rig.add(Bricks::default().normal_map()));
    for facing in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let view = looking(facing * 3.0, Vec3::ZERO)
            .looking_to(-facing, if facing.y == 0.0 { Vec3::Y } else { Vec3::NEG_Z * facing.y });
        easel.rig.insert(easel.camera, view);
        easel.shape(Rectangle::default(), view.with_translation(facing / 2.0));
        let by_uv = easel.normals(material.clone());
        easel.shape(Cuboid::default(), default());
        for projection in [MapProjection::WorldTriplanar, MapProjection::ObjectTriplanar] {
            assert!(
                angles(&by_uv, &easel.normals(material.clone().with_projection(projection))).0 < 0.3,
                "{facing} {projection:?}"
            );
        }
    }

    let [on_object, in_world] = [MapProjection::ObjectTriplanar, MapProjection::WorldTriplanar].map(|projection| {
        let before = easel.normals(material.clone().with_projection(projection));
        [easel.camera, easel.mesh]
            .into_iter()
            .for_each(|entity| easel.rig.edit::<Transform>(entity).translation.y += 0.0625);
        angles(&before, &easel.normals(material.clone().with_projection(projection))).0
    });
    assert!(on_object < 0.1 && in_world > 5.0, "{on_object} and {in_world}");
}

#[test]
fn screen_derivatives_are_right_at_any_angle() {
    let mut easel = Easel::new();
    let ramp = |at: UVec2| (0.001 * at.x as f32 + 0.002 * at.y as f32).to_le_bytes();
    let ramp = easel.rig.add(super::image_from(
        UVec2::splat(256),
        bevy::render::render_resource::TextureFormat::R32Float,
        ramp,
    ));
    let material = NormalMapped::from_height(ramp).with_height_scale(1.0).with_source(NormalSource::ScreenDerivatives);
    for turn in [Quat::IDENTITY, Quat::from_rotation_z(2.0), Quat::from_euler(EulerRot::XYZ, -1.1, 0.4, 0.8)] {
        easel.shape(Rectangle::default(), Transform::from_rotation(turn));
        let found = easel.normals(material.clone()).normal(SIZE / 2);
        assert!(degrees(found, turn * vec3(-0.256, 0.512, 1.0)) < 1.5, "{found}");
    }
    easel.shape(
        Rectangle::default().mesh().build().scaled_by(vec3(-1.0, 1.0, 1.0)).with_inverted_winding().unwrap(),
        default(),
    );
    let mirrored = easel.normals(material).normal(SIZE / 2);
    assert!(degrees(mirrored, vec3(0.256, 0.512, 1.0)) < 1.5, "{mirrored}");
}
