//! Heights, occlusion, the cage and the margin, on shapes whose answers are known.

use std::f32::consts::{FRAC_PI_4, PI, SQRT_2};

use bevy::prelude::*;
use bevy_relief::tangent::{BakedMaps, BitDepth, MeshBake};

use super::{at_size, ball, normal_at, on_square, square, texel, with_uvs};
use crate::rig::{degrees, mean_and_worst, pixels};

const SIDE: u32 = 96;

fn everything() -> MeshBake {
    at_size(SIDE).with_bits(BitDepth::Sixteen).with_height(true).with_occlusion_rays(256)
}

fn height_at(baked: &BakedMaps, at: UVec2) -> f32 {
    baked.height_range.x.lerp(baked.height_range.y, texel(baked.height_map.as_ref().unwrap(), at).x)
}

/// `expected` gives the normal, height and light over a point of a square of side 2, unless it is on a crease.
#[track_caller]
fn check(baked: &BakedMaps, expected: impl Fn(Vec2) -> Option<(Vec3, f32, f32)>) {
    let errors: Vec<_> = pixels(UVec2::splat(SIDE))
        .filter_map(|at| {
            let (normal, height, light) = expected(on_square(2.0, SIDE, at))?;
            let found_light = texel(baked.occlusion_map.as_ref().unwrap(), at).x;
            Some([
                degrees(normal_at(&baked.normal_map, at), normal),
                height_at(baked, at) - height,
                found_light - light,
            ])
        })
        .collect();
    let [normal, height, light] = [0, 1, 2].map(|map| mean_and_worst(errors.iter().map(|errors| errors[map].abs())));
    println!("mean and worst errors: normal {normal:.3?}, height {height:.5?}, light {light:.4?}");
    assert!(normal.1 < 0.3 && height.1 < 0.001 && light.0 < 0.006 && light.1 < 0.04);
    assert_eq!(baked.report.missed_rays, 0);
}

#[test]
fn a_hemisphere_on_a_plane_has_its_heights_and_occlusion() {
    const RADIUS: f32 = 0.5;
    // The plane goes on under the dome, and is nearer to the simple mesh.
    let baked = everything().bake([ball(RADIUS), square(400.0)], [square(2.0)]).unwrap();
    check(&baked, |point| match point.length() / RADIUS {
        0.9..1.06 => None,
        ..0.9 => {
            let on_dome = point.extend((RADIUS * RADIUS - point.length_squared()).sqrt());
            Some((on_dome, on_dome.z, (1.0 + on_dome.z / RADIUS) / 2.0))
        }
        radii => {
            let angle = radii.recip().asin();
            Some((Vec3::Z, 0.0, 1.0 - (angle - angle.sin() * angle.cos()) / PI))
        }
    });
}

#[test]
fn a_right_angled_groove_has_its_heights_and_occlusion() {
    const DEPTH: f32 = 1.05;
    const WALL: f32 = DEPTH * SQRT_2;
    let wall = Mesh::from(Rectangle::new(WALL, 400.0));
    let walls = [-1.0, 1.0].map(|side| {
        let middle = Transform::from_xyz(side * DEPTH / 2.0, 0.0, -DEPTH / 2.0);
        (&wall, middle.with_rotation(Quat::from_rotation_y(-side * FRAC_PI_4)))
    });
    let groove = |light: fn(f32) -> f32| {
        move |point: Vec2| {
            Some((vec3(-point.x.signum(), 0.0, 1.0), point.x.abs() - DEPTH, light(point.x.abs() * SQRT_2)))
        }
    };
    let open_sky = |from_floor: f32| (1.0 + from_floor / from_floor.hypot(WALL)) / 2.0;
    check(&everything().bake(walls, [square(2.0)]).unwrap(), groove(open_sky));

    // A wall at a distance d hides, within a reach of 1, a part of the disc of projected directions.
    let within_reach = |from_floor: f32| {
        let angle = from_floor.min(1.0).acos();
        1.0 - (angle - angle.sin() * angle.cos()) / PI
    };
    check(&everything().with_occlusion_distance(1.0).bake(walls, [square(2.0)]).unwrap(), groove(within_reach));
}

#[test]
fn the_cage_clears_a_stud_and_keeps_out_of_the_part_across_a_gap() {
    // Two slabs face each other across a gap of 0.1, and a stud of 0.3 stands on the far side of one.
    let slab = Mesh::from(Cuboid::new(2.0, 2.0, 0.05));
    let at = |z: f32| Transform::from_xyz(0.0, 0.0, z);
    let detailed = [(slab.clone(), at(-0.025)), (slab, at(0.125)), (Sphere::new(0.3).into(), at(0.46))];
    let halves = |half: f32| with_uvs(square(1.9), move |uv| (uv + Vec2::X * half) * vec2(0.5, 1.0));
    let underside = Transform::from_xyz(0.0, 0.0, 0.1).with_rotation(Quat::from_rotation_x(PI));
    let simple = [(halves(0.0), at(0.0)), (halves(1.0), at(0.15)), (halves(2.0), underside)];
    let baked = at_size(SIDE).with_height(true).bake(detailed.clone(), simple.clone()).unwrap();
    let [lower, upper] = [1, 3].map(|quarter| uvec2(quarter * SIDE / 4, SIDE / 2));
    assert!(height_at(&baked, lower).abs() < 0.01 && (height_at(&baked, upper) - 0.61).abs() < 0.01);

    // A cage that is given is obeyed.
    let baked = at_size(SIDE).with_height(true).with_cage(0.2).bake(detailed, simple).unwrap();
    assert!((height_at(&baked, lower) - 0.15).abs() < 0.01 && height_at(&baked, upper).abs() < 0.01);
}

#[test]
fn samples_are_averaged_and_islands_grow_by_the_margin() {
    // Stripes a texel wide lean left and right in their halves.
    let strip = Mesh::from(Rectangle::new(0.5 / 32.0 * SQRT_2, 1.0));
    let stripes = (0..64).map(|index| {
        let lean = Quat::from_rotation_y(if index % 2 == 0 { -FRAC_PI_4 } else { FRAC_PI_4 });
        (&strip, Transform::from_xyz((index as f32 + 0.5) / 64.0 - 0.5, 0.0, 0.0).with_rotation(lean))
    });
    let lean = |samples| {
        let baked = at_size(32).with_samples(samples).bake(stripes.clone(), [square(1.0)]).unwrap();
        degrees(normal_at(&baked.normal_map, uvec2(9, 9)), Vec3::Z)
    };
    assert!(lean(1) > 44.0 && lean(2) < 0.5 && lean(4) < 0.5);

    // The island is texels 2 to 17, so its margin wraps around the map's edge.
    let slope = (square(2.0), Transform::from_rotation(Quat::from_rotation_y(0.3)));
    let island = with_uvs(square(1.0), |uv| (2.0 + 16.0 * uv) / 64.0);
    let baked = at_size(64).with_margin(8).bake([slope], [island]).unwrap();
    assert_eq!(baked.report.texels, 256);
    for at in pixels(UVec2::splat(64)) {
        let near = (at.as_ivec2() + 20) % 64 - 20;
        let is_grown = near.distance_squared(near.clamp(IVec2::splat(2), IVec2::splat(17))) <= 64;
        let expected = if is_grown { Quat::from_rotation_y(0.3) * Vec3::Z } else { Vec3::Z };
        assert!(degrees(normal_at(&baked.normal_map, at), expected) < 0.5, "{at}");
    }
}
