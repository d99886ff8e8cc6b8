//! The texels of all the maps, while they are being made.

use bevy::prelude::*;
use rayon::prelude::*;

use super::{
    BakeError, BakeReport,
    layout::{BAND_ROWS, Layout, Spot},
    task::Progress,
};

/// It divides the rows of a band.
const BLOCK_SIDE: u32 = 4;

/// What one ray found.
pub(super) struct Sample {
    /// In tangent space.
    pub normal: Vec3A,
    pub height: f32,
    pub light: f32,
}

impl Sample {
    /// The simple mesh's own surface.
    pub const FLAT: Self = Self { normal: Vec3A::Z, height: 0.0, light: 1.0 };
}

/// Small, since a map may have 268 million.
#[derive(Clone, Copy)]
pub(super) struct Texel {
    normal: [i16; 3],
    light: u16,
    pub height: f32,
}

impl Texel {
    #[inline]
    fn new(Sample { normal, height, light }: Sample) -> Self {
        let normal = (Vec3::from(normal) * f32::from(i16::MAX)).as_i16vec3().to_array();
        Self { normal, light: (light * f32::from(u16::MAX)) as u16, height }
    }

    #[inline]
    pub fn normal(self) -> Vec3 {
        bevy::math::I16Vec3::from(self.normal).as_vec3() / f32::from(i16::MAX)
    }

    pub fn light(self) -> f32 {
        f32::from(self.light) / f32::from(u16::MAX)
    }
}

pub(super) struct Canvas {
    pub size: UVec2,
    /// Row by row.
    pub texels: Vec<Texel>,
    /// Whether each lies on a face, or in the margin.
    pub is_filled: Vec<bool>,
    pub counts: BakeReport,
}

impl Canvas {
    /// `find` is given the samples of a few texels at a time, and buffers of its own. It adds what lies at each to the
    /// block. That is `share` of the whole work.
    pub fn draw<Buffers: Default>(
        layout: &Layout,
        progress: &Progress,
        share: f32,
        find: impl Fn(&mut Buffers, &[Spot], &mut Block) + Sync,
    ) -> Result<Self, BakeError> {
        let size = layout.size;
        let mut texels = vec![Texel::new(Sample::FLAT); size.element_product() as usize];
        let mut is_filled = vec![false; texels.len()];
        let share_of_texel = share / texels.len() as f32;

        let draw_band = |(index, (texels, is_filled)): (usize, (&mut [Texel], &mut [bool]))| {
            let (band, first_row) = (layout.band(index), index as u32 * BAND_ROWS);
            let mut counts = BakeReport { overlapping_texels: band.overlapping_texels, ..default() };
            let (mut buffers, mut spots) = (Buffers::default(), Vec::new());
            let rows = texels.len() as u32 / size.x;
            for left in (0..size.x).step_by(BLOCK_SIDE as usize) {
                for top in (first_row..first_row + rows).step_by(BLOCK_SIDE as usize) {
                    let rect = URect { min: uvec2(left, top), max: (uvec2(left, top) + BLOCK_SIDE).min(size) };
                    band.find_spots(rect, &mut spots);
                    let mut block = Block::default();
                    find(&mut buffers, &spots, &mut block);
                    for (place, sum) in (0..).zip(&block.0).filter(|(_, sum)| sum.rays > 0) {
                        let at = ((top - first_row + place / BLOCK_SIDE) * size.x + left + place % BLOCK_SIDE) as usize;
                        (texels[at], is_filled[at]) = (Texel::new(sum.mean()), true);
                        counts.rays += u64::from(sum.rays);
                        counts.missed_rays += u64::from(sum.rays - sum.hits);
                        counts.texels += 1;
                    }
                }
                progress.advance(share_of_texel * (rows * BLOCK_SIDE.min(size.x - left)) as f32)?;
            }
            Ok::<_, BakeError>(counts)
        };
        let band_length = (BAND_ROWS * size.x) as usize;
        let bands = texels.par_chunks_mut(band_length).zip(is_filled.par_chunks_mut(band_length));
        let counts = bands.enumerate().with_max_len(1).map(draw_band).try_reduce(default, |a, b| Ok(a.plus(b)))?;
        Ok(Self { size, texels, is_filled, counts })
    }
}

/// The texels that are drawn together, row by row.
#[derive(Default)]
pub(super) struct Block([Sum; (BLOCK_SIDE * BLOCK_SIDE) as usize]);

impl Block {
    #[inline]
    pub fn add(&mut self, spot: &Spot, found: Option<Sample>) {
        let sum = &mut self.0[(spot.texel.y % BLOCK_SIDE * BLOCK_SIDE + spot.texel.x % BLOCK_SIDE) as usize];
        sum.rays += 1;
        if let Some(Sample { normal, height, light }) = found {
            sum.hits += 1;
            sum.normal += normal;
            sum.height += height;
            sum.light += light;
        }
    }
}

#[derive(Default)]
struct Sum {
    rays: u32,
    hits: u32,
    normal: Vec3A,
    height: f32,
    light: f32,
}

impl Sum {
    /// Where every ray has missed, the simple mesh's own surface.
    #[inline]
    fn mean(&self) -> Sample {
        if self.hits == 0 {
            return Sample::FLAT;
        }
        let hits = self.hits as f32;
        Sample { normal: self.normal.normalize_or(Vec3A::Z), height: self.height / hits, light: self.light / hits }
    }
}
