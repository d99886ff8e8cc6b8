//! Fills samples that have no data.

use bevy::prelude::*;

use super::{HeightmapError, is_height, refuse};

/// Gives each void the height of a half-size copy of the map, itself filled the same way, so that
/// small voids follow their rim and large ones fade to the regional average.
pub(in crate::terrain::source) fn fill(size: UVec2, heights: &mut [f32]) -> Result<(), HeightmapError> {
    if heights.iter().copied().all(is_height) {
        return Ok(());
    }
    if size == UVec2::ONE {
        return Err(refuse("every sample is a void"));
    }
    let half = (size + 1) / 2;
    let position = |index: usize, size: UVec2| uvec2(index as u32 % size.x, index as u32 / size.x);
    let at = |heights: &[f32], size: UVec2, sample: UVec2| {
        let sample = sample.min(size - 1);
        heights[(sample.y * size.x + sample.x) as usize]
    };
    let block = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];

    let average = |index| {
        let known = block
            .map(|corner| at(heights, size, position(index, half) * 2 + corner))
            .into_iter()
            .filter(|&height| is_height(height));
        known.clone().sum::<f32>() / known.count() as f32
    };
    let mut coarse: Vec<_> = (0..half.element_product() as usize).map(average).collect();
    fill(half, &mut coarse)?;

    for (index, height) in heights.iter_mut().enumerate().filter(|(_, height)| !is_height(**height)) {
        let point = (position(index, size).as_vec2() / 2.0 - 0.25).max(Vec2::ZERO);
        let [nw, ne, sw, se] = block.map(|corner| at(&coarse, half, point.as_uvec2() + corner));
        let place = point.fract();
        *height = nw.lerp(ne, place.x).lerp(sw.lerp(se, place.x), place.y);
    }
    Ok(())
}
