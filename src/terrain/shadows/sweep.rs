//! Finds the height below which each point is in shadow.
//!
//! Light travels along parallel lines over the map. Each line keeps the height of the shadow's top, which
//! falls with the light and is lifted by any ground that it meets. So one pass serves every point.

use bevy::{math::DVec3, prelude::*};

use crate::{background::pause, terrain::space::Raster};

/// Calls `found` with the index of each point, the height of the shadow's top over it, and how many
/// points away the ground is that casts it.
///
/// `to_light` counts points of the lattice along x and z, and the terrain's units along y.
pub(super) async fn sweep(heights: &Raster<f32>, to_light: DVec3, mut found: impl FnMut(usize, f32, f32)) {
    let size = (heights.lattice.points.size() + 1).as_usizevec2();
    // The lines cross one *rank* of points with each step. A rank is a column or a row.
    let is_along_x = to_light.x.abs() > to_light.z.abs();
    let (ranks, files) = if is_along_x { (size.x, size.y) } else { (size.y, size.x) };
    let (rank_stride, file_stride) = if is_along_x { (1, size.x) } else { (size.x, 1) };
    let (forward, sideways) = if is_along_x { (to_light.x, to_light.z) } else { (to_light.z, to_light.x) };
    let per_step = 1.0 / forward.abs().max(1e-9);
    let drift = -sideways * per_step;
    let fall = (to_light.y * per_step).clamp(-1e9, 1e9) as f32;

    // Each line's top and the steps since it was lifted. Line `ranks + 1 + n` starts at file n.
    let mut lines = vec![vec2(-1e12, 0.0); files + 2 * ranks + 4];
    for step in 0..ranks {
        if step % 64 == 0 {
            pause().await;
        }
        let rank = if forward > 0.0 { ranks - 1 - step } else { step };
        let index_of = |file: usize| rank * rank_stride + file * file_stride;
        let first_line = (ranks + 1) as f64 - drift * step as f64;
        let (first_line, past) = (first_line as usize, first_line.fract() as f32);
        for file in 0..files {
            let [before, after] = [0, 1].map(|side| lines[first_line + file + side]);
            // A line that has only just come over the map's side knows nothing yet.
            let top = if before.x.min(after.x) < -1e11 { before.max(after) } else { before.lerp(after, past) };
            found(index_of(file), top.x, top.y);
        }
        for file in 0..=files {
            let [before, after] =
                [file.saturating_sub(1), file.min(files - 1)].map(|file| heights.values[index_of(file)]);
            let mut ground = after.lerp(before, past);
            // A crest may also lie where the line has crossed a file since the last rank.
            let (crossed, since) = if drift > 0.0 { (file.wrapping_sub(1), 1.0 - past) } else { (file, past) };
            let steps_back = since / drift.abs() as f32;
            if step > 0 && steps_back < 1.0 && crossed < files {
                let last_rank = if forward > 0.0 { rank + 1 } else { rank - 1 };
                let behind = heights.values[last_rank * rank_stride + crossed * file_stride];
                ground = ground.max(heights.values[index_of(crossed)].lerp(behind, steps_back) - fall * steps_back);
            }
            let line = &mut lines[first_line + file];
            *line = if ground > line.x { vec2(ground - fall, 1.0) } else { *line + vec2(-fall, 1.0) };
        }
    }
}
