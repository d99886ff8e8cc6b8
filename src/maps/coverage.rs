//! Keeps cut-outs from thinning in the distance.
//!
//! Averaging takes a thin twig's alpha under the cut-off, so far trees would go bald. Each level's alpha is
//! therefore scaled until as much of it passes as of the first (Castaño, "Computing Alpha Mipmaps", 2010).

use bevy::prelude::*;

use super::texels::to_u8;

const CUTOFF: f32 = 0.5;

/// The factor at which this part of some `alphas` passes the cut-off.
pub(crate) fn scale_for_coverage(alphas: impl Iterator<Item = f32>, coverage: f32) -> f32 {
    let mut counts = [0_u32; 256];
    alphas.for_each(|alpha| counts[usize::from(to_u8(alpha))] += 1);
    let wanted = coverage * counts.iter().sum::<u32>() as f32;
    let mut passing = 0;
    let least = (1..256).rev().find(|&alpha| {
        passing += counts[alpha];
        passing as f32 >= wanted
    });
    CUTOFF * 255.0 / (least.unwrap_or(1) as f32 - 0.5)
}

/// For an image of four bytes a texel, with mipmaps. Each level covers `growth` times what the one before does.
pub(crate) fn keep_coverage(image: &mut Image, growth: f32) {
    let (size, levels) = (image.size(), image.texture_descriptor.mip_level_count);
    let mut rest = image.data.as_mut().map_or(&mut [][..], |bytes| bytes.as_chunks_mut::<4>().0);
    let mut first_coverage = None;
    for level in 0..levels {
        let Some(texels) = rest.split_off_mut(..(size >> level).max(UVec2::ONE).element_product() as usize) else {
            return;
        };
        let alphas = || texels.iter().map(|texel| f32::from(texel[3]) / 255.0);
        let passing = || alphas().filter(|&alpha| alpha >= CUTOFF).count() as f32 / texels.len() as f32;
        let scale =
            scale_for_coverage(alphas(), *first_coverage.get_or_insert_with(passing) * growth.powi(level as i32));
        texels.iter_mut().for_each(|texel| texel[3] = (f32::from(texel[3]) * scale + 0.5) as u8);
    }
}
