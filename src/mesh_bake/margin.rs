//! Grows the UV islands, so that filtering finds their own values beyond their edges.

use bevy::prelude::*;

use super::canvas::Canvas;

/// Texels are filled in rings, this many to a texel of distance.
const RINGS_PER_TEXEL: f32 = 2.0;

/// Each empty texel within `margin` of an island takes the nearest texel of one. The map wraps, as a sampler may.
pub(super) fn grow_islands(canvas: &mut Canvas, margin: u32) {
    let Canvas { size, texels, is_filled, .. } = canvas;
    let margin = margin.min(size.element_sum());
    let size = size.as_ivec2();
    let index = |at: IVec2| {
        let at = if at.cmpge(IVec2::ZERO).all() && at.cmplt(size).all() { at } else { at.rem_euclid(size) };
        (at.y * size.x + at.x) as usize
    };

    // In each ring: a texel of an island, and the offset from it to an empty one.
    let mut rings = vec![Vec::<(IVec2, IVec2)>::new(); (margin as f32 * RINGS_PER_TEXEL) as usize + 1];
    let spread = |rings: &mut [Vec<_>], is_filled: &[bool], ring: usize, source: IVec2, offset: IVec2| {
        for offset in [offset + IVec2::X, offset - IVec2::X, offset + IVec2::Y, offset - IVec2::Y] {
            if !is_filled[index(source + offset)] {
                let own = (offset.as_vec2().length() * RINGS_PER_TEXEL).ceil() as usize;
                rings.get_mut(own.max(ring)).into_iter().for_each(|ring| ring.push((source, offset)));
            }
        }
    };
    for y in 0..size.y {
        let row = |y: i32| &is_filled[index(ivec2(0, y))..][..size.x as usize];
        let (above, own, below) = (row(y - 1), row(y), row(y + 1));
        for x in 0..own.len() {
            let is_inside = x > 0 && own[x - 1] && own.get(x + 1) == Some(&true) && above[x] && below[x];
            if own[x] && !is_inside {
                spread(&mut rings, is_filled, 0, ivec2(x as i32, y), IVec2::ZERO);
            }
        }
    }
    for ring in 0..rings.len() {
        while let Some((source, offset)) = rings[ring].pop() {
            let target = index(source + offset);
            if !std::mem::replace(&mut is_filled[target], true) {
                texels[target] = texels[index(source)];
                spread(&mut rings, is_filled, ring, source, offset);
            }
        }
        rings[ring].shrink_to_fit();
    }
}
