//! Which face of the simple mesh each sample of the map lies on.

use std::ops::Range;

use bevy::{math::I64Vec2, prelude::*};

use super::{
    BakeError,
    faces::Face,
    outline::{Outline, divide_up},
};

/// The map is drawn in bands of this many rows of texels.
pub(super) const BAND_ROWS: u32 = 16;
/// Corners are rounded to this part of the distance between samples.
const SUBDIVISIONS: i64 = 256;
/// A face that spans more repeats of the map than this is skipped.
const MOST_REPEATS: f32 = 16.0;
const NOBODY: u32 = u32::MAX;

pub(super) struct Layout {
    pub size: UVec2,
    pub samples: u32,
    /// In order of precedence.
    pieces: Vec<Piece>,
    /// Those that reach into each band.
    of_bands: Vec<Vec<u32>>,
    pub skipped_faces: usize,
}

/// The part of a face that lies in one repeat of the map.
struct Piece {
    face: usize,
    repeat: Vec2,
    outline: Outline,
}

/// Where a sample lies.
pub(super) struct Spot {
    pub face: usize,
    pub weights: Vec3,
    pub texel: UVec2,
    /// Its place among those of its texel.
    pub sample: u32,
    pub samples_in_texel: u32,
}

impl Layout {
    pub fn new(faces: &[Face], size: UVec2, samples: u32) -> Result<Self, BakeError> {
        let (mut pieces, mut skipped_faces) = (Vec::new(), 0);
        for (index, face) in faces.iter().enumerate() {
            let before = pieces.len();
            pieces.extend(pieces_of(index, face.uvs, size * samples));
            skipped_faces += usize::from(pieces.len() == before);
        }
        // Modellers move the copies of a part by whole repeats, to keep them out of a bake.
        pieces.sort_by_key(|piece| piece.repeat != Vec2::ZERO);

        let mut of_bands = vec![Vec::new(); size.y.div_ceil(BAND_ROWS) as usize];
        for (index, piece) in (0..).zip(&pieces) {
            let rows = samples_in(piece.outline.rows(), size.y * samples);
            let per_band = (BAND_ROWS * samples) as usize;
            of_bands[rows.start / per_band..rows.end.div_ceil(per_band)].iter_mut().for_each(|band| band.push(index));
        }
        let layout = Self { size, samples, pieces, of_bands, skipped_faces };
        let covers_a_sample = |piece: &Piece| {
            let mut rows = samples_in(piece.outline.rows(), size.y * samples);
            rows.any(|row| !layout.columns(piece, row).is_empty())
        };
        if layout.pieces.iter().any(covers_a_sample) { Ok(layout) } else { Err(BakeError::NoUvs) }
    }

    fn columns(&self, piece: &Piece, row: usize) -> Range<usize> {
        samples_in(piece.outline.columns(row as i64 * SUBDIVISIONS), self.size.x * self.samples)
    }

    pub fn band(&self, index: usize) -> Band<'_> {
        let [width, rows, samples] =
            [self.size.x * self.samples, BAND_ROWS * self.samples, self.samples].map(|n| n as usize);
        let first_row = index * rows;
        let mut owners = vec![NOBODY; width * rows];
        let mut is_overlapped = vec![false; owners.len() / samples.pow(2)];
        for &claimant in &self.of_bands[index] {
            let piece = &self.pieces[claimant as usize];
            let own_rows = samples_in(piece.outline.rows(), self.size.y * self.samples);
            for row in own_rows.start.max(first_row)..own_rows.end.min(first_row + rows) {
                let line = &mut owners[(row - first_row) * width..][..width];
                for column in self.columns(piece, row) {
                    match self.pieces.get(line[column] as usize) {
                        None => line[column] = claimant,
                        Some(owner) if owner.repeat == piece.repeat || owner.face == piece.face => {
                            is_overlapped[(row - first_row) / samples * (width / samples) + column / samples] = true;
                        }
                        Some(_) => {}
                    }
                }
            }
        }
        let overlapping_texels = is_overlapped.into_iter().filter(|&is| is).count() as u64;
        Band { layout: self, first_row: first_row as u32, owners, overlapping_texels }
    }
}

fn pieces_of(face: usize, uvs @ [a, b, c]: [Vec2; 3], samples: UVec2) -> impl Iterator<Item = Piece> {
    let (first, end) = (a.min(b).min(c).floor(), a.max(b).max(c).ceil());
    let is_usable = (a + b + c).is_finite() && (end - first).max_element() <= MOST_REPEATS;
    let repeats = if is_usable { (end - first).as_uvec2() } else { UVec2::ZERO };
    (0..repeats.element_product()).filter_map(move |index| {
        let repeat = first + uvec2(index % repeats.x, index / repeats.x).as_vec2();
        // The first sample is at the origin.
        let corner = |uv: Vec2| {
            let in_samples = (uv.as_dvec2() - repeat.as_dvec2()) * samples.as_dvec2() - 0.5;
            (in_samples * SUBDIVISIONS as f64).round().as_i64vec2()
        };
        Some(Piece { face, repeat, outline: Outline::new(uvs.map(corner))? })
    })
}

/// Those of `count` samples that lie within a range of subdivisions.
fn samples_in(range: Range<i64>, count: u32) -> Range<usize> {
    let sample = |place| divide_up(place, SUBDIVISIONS).clamp(0, count.into()) as usize;
    sample(range.start)..sample(range.end)
}

pub(super) struct Band<'a> {
    layout: &'a Layout,
    /// Of samples.
    first_row: u32,
    /// The piece on each sample, row by row.
    owners: Vec<u32>,
    pub overlapping_texels: u64,
}

impl Band<'_> {
    /// Fills `spots` with the samples of some `texels` that lie on a face, texel by texel.
    pub fn find_spots(&self, texels: URect, spots: &mut Vec<Spot>) {
        spots.clear();
        for y in texels.min.y..texels.max.y {
            for x in texels.min.x..texels.max.x {
                self.add_spots(uvec2(x, y), spots);
            }
        }
    }

    #[inline]
    fn add_spots(&self, texel: UVec2, spots: &mut Vec<Spot>) {
        let Layout { size, samples, ref pieces, .. } = *self.layout;
        let mut sample = 0;
        for row in texel.y * samples..(texel.y + 1) * samples {
            for column in texel.x * samples..(texel.x + 1) * samples {
                let owner = self.owners[((row - self.first_row) * size.x * samples + column) as usize];
                if let Some(piece) = pieces.get(owner as usize) {
                    let weights =
                        piece.outline.weights(I64Vec2::new(column.into(), row.into()) * SUBDIVISIONS).as_vec3();
                    spots.push(Spot { face: piece.face, weights, texel, sample, samples_in_texel: samples * samples });
                }
                sample += 1;
            }
        }
    }
}
