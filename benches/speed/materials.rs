//! `NormalMapped`, and making maps.

use bevy::prelude::*;
use bevy_relief::{
    normal_mapped::{Lighting, MapProjection, NormalSource, Parallax},
    prelude::*,
    tangent::{Bricks, Hemispheres, bake_normal_map},
};

use crate::{
    HD, Row,
    common::classic,
    frame_times, median,
    rig::{Picture, Rig, looking, pixels},
    seconds,
};

/// The bricks' colour and normal maps, with the mipmaps that `StandardMaterial` needs made for it.
fn prepared_bricks(rig: &mut Rig) -> Handle<SphereMaterial> {
    let [color, normals] =
        [Bricks::default().color_map(), Bricks::default().normal_map()].map(|map| Some(rig.add(map)));
    let base = StandardMaterial { base_color_texture: color, normal_map_texture: normals, ..default() };
    let holder = rig.add(SphereMaterial { base, extension: default() });
    rig.settle();
    holder
}

/// Fills the screen with `tiles` quads.
fn wall<M: Material>(tiles: UVec2, material: impl FnOnce(&mut Rig, StandardMaterial) -> M) -> (Rig, Picture) {
    let mut rig = Rig::new();
    let holder = prepared_bricks(&mut rig);
    let standard = rig.asset(&holder).base.clone();
    let material = material(&mut rig, standard);
    let size = vec2(6.0, 4.0) / tiles.as_vec2();
    let parts = (
        Mesh3d(rig.add(Mesh::from(Rectangle::from_size(size)).with_generated_tangents().unwrap())),
        MeshMaterial3d::<M>(rig.add(material)),
    );
    for tile in pixels(tiles) {
        rig.spawn((
            parts.clone(),
            Transform::from_translation(((tile.as_vec2() + 0.5) * size - vec2(3.0, 2.0)).extend(0.0)),
        ));
    }
    rig.spawn(classic::sun(vec3(0.6, 0.5, 0.6)));
    let camera = rig.camera(HD, looking(vec3(0.0, 0.3, 3.8), Vec3::ZERO));
    let picture = rig.picture(camera);
    assert_eq!(picture.coverage(), 1.0);
    (rig, picture)
}

pub fn against_standard() -> Row {
    let [one, many] = [UVec2::ONE, uvec2(50, 40)].map(|tiles| {
        let (mut ours, mut standard) =
            (wall(tiles, |_, standard| NormalMapped::from(&standard)), wall(tiles, |_, standard| standard));
        assert!(ours.1.difference(&standard.1).0 < 2.0);
        frame_times([&mut ours.0, &mut standard.0], 41, |_, _| {})
    });
    let details = format!(
        "one mesh {:.1} against {:.1} ms, 2,000 meshes {:.1} against {:.1} ms",
        one[0], one[1], many[0], many[1]
    );
    ((one[0] / one[1]).max(many[0] / many[1]), details)
}

pub fn features() -> Row {
    let features: [(&str, fn(NormalMapped) -> NormalMapped); 9] = [
        ("central differences", |material| material.with_source(NormalSource::CentralDifferences)),
        ("screen derivatives", |material| material.with_source(NormalSource::ScreenDerivatives)),
        ("detail map", |material| material.clone().with_detail_map(material.normal_map.unwrap())),
        ("triplanar", |material| material.with_projection(MapProjection::WorldTriplanar)),
        ("simple parallax", |material| material.with_parallax(Parallax::Simple)),
        ("parallax occlusion", |material| material.with_parallax(Parallax::Occlusion)),
        ("shadowed occlusion", |material| material.with_parallax(Parallax::ShadowedOcclusion)),
        ("specular anti-aliasing", |material| material.with_specular_antialiasing(true)),
        ("Blinn-Phong", |material| material.with_lighting(Lighting::BlinnPhong)),
    ];
    let with = |feature: fn(NormalMapped) -> NormalMapped| {
        wall(UVec2::ONE, |rig, standard| {
            feature(NormalMapped::from(&standard).with_height_map(rig.add(Bricks::default().height_map())))
        })
        .0
    };
    let mut plain = with(|material| material);
    let costs = features.map(|(name, feature)| {
        let [with, without] = frame_times([&mut with(feature), &mut plain], 9, |_, _| {});
        (name, with / without)
    });
    let details = costs.map(|(name, cost)| format!("{name} {cost:.2}")).join(", ");
    (costs.iter().map(|cost| cost.1).fold(0.0, f64::max), format!("frame time over a plain normal map's: {details}"))
}

pub fn bake() -> Row {
    let (mut rig, heights) = (Rig::new(), Hemispheres::new(32, 32).height_map());
    rig.settle();
    let runs = [(); 3].map(|()| {
        let mut map = None;
        let baking = seconds(|| map = bake_normal_map(&heights, default()).ok());
        let material = NormalMapped::from_normal_map(rig.add(map.unwrap()));
        let _material = rig.add::<NormalMapped>(material);
        [baking, seconds(|| rig.until(Rig::is_settled))]
    });
    let [baking, mipmaps] = [0, 1].map(|part| median(runs.map(|run| run[part])));
    (baking + mipmaps, format!("{baking:.2} s to bake, and {mipmaps:.2} s in the background for mipmaps and upload"))
}
