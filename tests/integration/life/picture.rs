//! The image that a board paints.

use bevy::prelude::*;
use bevy_relief::{
    life::{LifeProcessor, LifeView, Pattern},
    prelude::*,
};

use super::PROCESSORS;
use crate::rig::{Rig, looking, pixels};

const ALIVE: Vec3 = vec3(1.0, 0.9, 0.5);
const TRAIL: Vec3 = vec3(0.15, 0.1, 0.45);

/// In sRGB, row by row.
pub fn painted(rig: &mut Rig, board: Entity) -> Vec<Vec3> {
    let image = rig.get::<LifeImage>(board).image().unwrap().clone();
    let channels: Vec<_> =
        rig.read_image(&image).1.as_chunks().0.iter().map(|&bytes| half::f16::from_le_bytes(bytes).to_f32()).collect();
    channels.chunks(4).map(|rgba| Srgba::from(LinearRgba::rgb(rgba[0], rgba[1], rgba[2])).to_vec3()).collect()
}

#[test]
fn the_image_and_its_trail_are_exact_after_up_to_four_steps_in_a_frame() {
    let mut rig = Rig::new();
    PROCESSORS.into_iter().for_each(|processor| check_trail(&mut rig, processor));
}

fn check_trail(rig: &mut Rig, processor: LifeProcessor) {
    let size = uvec2(37, 23);
    let [board, twin] =
        [(); 2].map(|()| rig.spawn(Life::new(size.x, size.y).with_paused(true).with_processor(processor)));
    let mut history = vec![rig.cells(twin)];
    for steps in [0, 1, 2, 3, 0, 4, 1] {
        for _ in 0..steps {
            rig.life(twin).step(1);
            history.push(rig.cells(twin));
        }
        rig.life(board).step(steps);
        rig.frames(1);
        for (cell, shown) in pixels(size).zip(painted(rig, board)) {
            let expected = match history.iter().rev().position(|cells| cells.state(cell) == 1) {
                Some(0) => ALIVE,
                Some(age) => TRAIL * 0.92_f32.powi(age as i32),
                None => Vec3::ZERO,
            };
            assert!(shown.abs_diff_eq(expected, 1e-3), "{cell} after {steps} steps: {shown} against {expected}");
        }
    }
    rig.life(board).step(37);
    let cells = rig.cells(board);
    assert!(pixels(size).zip(painted(rig, board)).all(|(cell, shown)| (cells.state(cell) == 1) == (shown.x > 0.9)));
}

#[test]
fn a_large_board_shows_density_and_zooms_to_its_cells() {
    let mut rig = Rig::new();
    PROCESSORS.into_iter().for_each(|processor| check_density(&mut rig, processor));
}

fn check_density(rig: &mut Rig, processor: LifeProcessor) {
    let mut life = Life::empty(4096, 4096).with_paused(true).with_processor(processor);
    life.stamp(
        &Pattern::from_fn(UVec2::splat(512), |cell| u8::from(cell % 2 == UVec2::ZERO)).unwrap(),
        ivec2(1024, 2048),
    )
    .unwrap();
    let board = rig.spawn((life, LifeView::default().with_resolution(UVec2::splat(256))));
    rig.settle();
    let (image, quarter) = (painted(rig, board), Srgba::gamma_function_inverse(0.25));
    assert!(
        pixels(UVec2::splat(256))
            .zip(image)
            .all(|(pixel, shown)| (shown.x - quarter * f32::from(pixel / 32 == uvec2(2, 4))).abs() < 2e-3)
    );

    rig.insert(
        board,
        LifeView::default().with_resolution(UVec2::splat(8)).with_center(vec2(0.25, 0.5)).with_zoom(1024.0),
    );
    rig.settle();
    assert!(
        pixels(UVec2::splat(8))
            .zip(painted(rig, board))
            .all(|(pixel, shown)| (shown.x > 0.9) == (pixel / 2 == uvec2(2, 2)))
    );
    assert_eq!(rig.get::<LifeView>(board).cell_at(rig.get(board), vec2(0.75, 0.5)), vec2(1025.0, 2048.0));
}

#[test]
fn a_material_shows_the_board_also_after_a_resize() {
    let mut rig = Rig::new();
    let image = rig.world().resource::<Assets<Image>>().reserve_handle();
    let board = rig.mesh(
        Rectangle::default(),
        StandardMaterial { base_color_texture: Some(image.clone()), unlit: true, ..default() },
        default(),
    );
    rig.insert(board, (Life::empty(2, 2).with_paused(true), LifeImage::new(image)));
    let camera = rig.flat_camera(UVec2::splat(32), 1.0, looking(Vec3::Z, Vec3::ZERO));
    rig.life(board).set_cell(ivec2(1, 0), 1);
    assert!(
        rig.picture(camera).color(uvec2(24, 8)).distance(ALIVE * 255.0) < 1.0 && rig.glimpse(camera).coverage() == 0.25
    );
    rig.life(board).size = uvec2(4, 4);
    assert!(rig.picture(camera).color(uvec2(12, 4)).x == 255.0 && rig.glimpse(camera).coverage() == 0.0625);
}
