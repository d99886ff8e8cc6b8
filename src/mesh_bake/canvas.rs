//! The texels of all the maps, while they are being made.

use bevy::prelude::*;
use rayon::prelude::*;

use super::{
    BakeError, BakeReport,
    layout::{BAND_ROWS, Band, Layout, Spot},
    task::Progress,
};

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
    /// Each texel gets the mean of what `find` gives for its samples. That is `share` of the whole work.
    pub fn draw(
        layout: &Layout,
        progress: &Progress,
        share: f32,
        find: impl Fn(&Spot) -> Option<Sample> + Sync,
    ) -> Result<Self, BakeError> {
        let size = layout.size;
        let mut texels = vec![Texel::new(Sample::FLAT); size.element_product() as usize];
        let mut is_filled = vec![false; texels.len()];
        let share_of_texel = share / texels.len() as f32;

        let draw_band = |(index, (texels, is_filled)): (usize, (&mut [Texel], &mut [bool]))| {
            let band = layout.band(index);
            let mut counts = BakeReport { overlapping_texels: band.overlapping_texels, ..default() };
            let rows = texels.len() as u32 / size.x;
            // Column by column, so that rays which follow each other meet the same triangles.
            for x in 0..size.x {
                for row in 0..rows {
                    let at = (row * size.x + x) as usize;
                    let texel = uvec2(x, index as u32 * BAND_ROWS + row);
                    if let Some(mean) = mean_of(&band, texel, &find, &mut counts) {
                        (texels[at], is_filled[at]) = (Texel::new(mean), true);
                    }
                }
                progress.advance(share_of_texel * rows as f32)?;
            }
            Ok::<_, BakeError>(counts)
        };
        let band_length = (BAND_ROWS * size.x) as usize;
        let bands = texels.par_chunks_mut(band_length).zip(is_filled.par_chunks_mut(band_length));
        let counts = bands.enumerate().with_max_len(1).map(draw_band).try_reduce(default, |a, b| Ok(a.plus(b)))?;
        Ok(Self { size, texels, is_filled, counts })
    }
}

/// Nothing off the faces. Where every ray misses, the simple mesh's own surface.
#[inline]
fn mean_of(
    band: &Band,
    texel: UVec2,
    find: impl Fn(&Spot) -> Option<Sample>,
    counts: &mut BakeReport,
) -> Option<Sample> {
    let (mut rays, mut hits) = (0, 0);
    let mut sum = Sample { normal: Vec3A::ZERO, height: 0.0, light: 0.0 };
    band.for_each_spot(texel, |spot| {
        rays += 1;
        if let Some(Sample { normal, height, light }) = find(spot) {
            hits += 1;
            sum = Sample { normal: sum.normal + normal, height: sum.height + height, light: sum.light + light };
        }
    });
    counts.rays += rays;
    counts.missed_rays += rays - hits;
    counts.texels += rays.min(1);
    match (rays, hits as f32) {
        (0, _) => None,
        (_, 0.0) => Some(Sample::FLAT),
        (_, hits) => Some(Sample {
            normal: sum.normal.normalize_or(Vec3A::Z),
            height: sum.height / hits,
            light: sum.light / hits,
        }),
    }
}
