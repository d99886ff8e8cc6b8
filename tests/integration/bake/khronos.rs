//! The real domes of the Khronos test models, against the normal maps that ship with them.

use bevy::prelude::*;

use super::{Corner, at_size, mesh_of, models, normal_at, triangles_of};
use crate::rig::{degrees, mean_and_worst, outside_data, pixels};

fn shipped_normal_map(file: &[u8]) -> image::RgbImage {
    let model = gltf::Gltf::from_slice(file).unwrap();
    let source = model.materials().find_map(|material| material.normal_texture()).unwrap().texture().source().source();
    let gltf::image::Source::View { view, .. } = source else { panic!("the map is not in the file") };
    image::load_from_memory(&model.blob.as_ref().unwrap()[view.offset()..][..view.length()]).unwrap().into_rgb8()
}

fn uv_at(quad: &[[Corner; 3]], point: Vec2) -> Vec2 {
    let [a, b, c] = quad[0];
    let edges = Mat2::from_cols((b.position - a.position).xy(), (c.position - a.position).xy());
    a.uv + Mat2::from_cols(b.uv - a.uv, c.uv - a.uv) * edges.inverse() * (point - a.position.xy())
}

#[test]
#[ignore = "reads outside data"]
fn the_khronos_domes_give_the_map_that_ships_with_them() {
    let mirrored = [
        (-1.27463, -0.95463),
        (-1.27463, -0.62931),
        (-1.27463, -0.29121),
        (0.29993, 0.61993),
        (0.29993, 0.94085),
        (0.29993, 1.26359),
    ];
    for (file, columns) in [
        ("NormalTangentTest.glb", &[(-0.96, -0.64), (-0.16, 0.16), (0.64, 0.96)][..]),
        ("NormalTangentMirrorTest.glb", &mirrored),
    ] {
        let shipped = shipped_normal_map(&std::fs::read(outside_data(file)).unwrap());
        let model = models::open(&outside_data(file)).unwrap();
        let triangles = triangles_of(&model[0].mesh.clone().transformed_by(model[0].transform.compute_transform()));
        let (mut on_domes, mut in_cells) = (Vec::new(), Vec::new());
        for (&(dome_x, quad_x), y) in columns.iter().flat_map(|column| [0.8, 0.4, 0.0, -0.4, -0.8].map(|y| (column, y)))
        {
            let is_in_cell = |corner: &Corner| (corner.position.xy() - vec2(quad_x, y)).abs().max_element() < 0.155;
            let quad: Vec<_> = triangles.iter().copied().filter(|corners| corners.iter().all(is_in_cell)).collect();
            let under_dome = (mesh_of(quad.clone()), Transform::from_xyz(dome_x - quad_x, 0.0, 0.0));
            let baked = at_size(shipped.width()).bake(model.clone(), [under_dome]).unwrap();
            for offset in pixels(UVec2::splat(57)).map(|at| (at.as_vec2() - 28.0) * 0.005) {
                let at = (uv_at(&quad, vec2(quad_x, y) + offset).fract_gl() * shipped.width() as f32).as_uvec2();
                let expected = Vec3::from(shipped[(at.x, at.y)].0.map(f32::from)) / 127.5 - 1.0;
                let error = degrees(normal_at(&baked.normal_map, at), expected);
                in_cells.push(error);
                on_domes.extend((offset.length() < 0.07).then_some(error));
            }
        }
        let [on_domes, in_cells] = [on_domes, in_cells].map(mean_and_worst);
        println!("{file}: mean and worst on the domes {on_domes:.2?}, over the whole quads {in_cells:.2?}");
        assert!(on_domes.0 < 2.0 && in_cells.0 < 2.0);
    }
}
