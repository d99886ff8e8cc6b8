//! Bakes models from 8 x 8 directions that cover the upper half of the sky, for `impostor.wgsl`.
//!
//! The directions are a grid over a half octahedron that is turned by 45°, so its border is the horizon, where
//! most trees are seen from (after Brucks, "Octahedral Impostors", 2018).

use bevy::{
    image::ImageSampler,
    prelude::*,
    render::render_resource::{TextureFormat, TextureViewDescriptor, TextureViewDimension},
    tasks::futures_lite::future::yield_now,
};

use super::{figure::Figure, raster::Raster};
use crate::maps::{
    coverage::scale_for_coverage,
    mips::{write_srgb, write_unorm},
    texels::image,
};

const VIEWS_A_SIDE: usize = 8;
/// In texels. It can be halved five times.
const VIEW_SIDE: usize = 96;
const LEVELS: u32 = 6;
const SAMPLES_A_TEXEL: usize = 2;
const SIDE: usize = VIEWS_A_SIDE * VIEW_SIDE;

/// An upright cylinder around the part of a model that is above the ground.
#[derive(Clone, Copy)]
pub(in crate::scatter) struct Extent {
    /// The height of its middle.
    pub middle: f32,
    pub radius: f32,
    pub half_height: f32,
}

impl Extent {
    pub(super) fn around(points: impl Iterator<Item = Vec3> + Clone) -> Self {
        /// Leaves a clear texel around each view.
        const MARGIN: f32 = 1.03;
        let radius = points.clone().map(|point| point.xz().length()).fold(1e-4, f32::max);
        let top = points.clone().map(|point| point.y).fold(1e-4, f32::max);
        // From above, a quad would show roots that the ground hides.
        let bottom = points.map(|point| point.y).fold(top, f32::min).max(-0.02 * top);
        Self {
            middle: bottom.midpoint(top),
            radius: MARGIN * radius,
            half_height: MARGIN * (top - bottom).max(1e-4) / 2.0,
        }
    }

    /// Depths count in this.
    fn half_diagonal(self) -> f32 {
        self.radius.hypot(self.half_height)
    }

    /// From the middle to x and y across the view, and depth, each from -1 to 1.
    fn projection(self, to_eye: Vec3) -> Mat3 {
        let right = Vec3::Y.cross(to_eye).normalize_or(Vec3::X);
        let up = to_eye.cross(right);
        let half_height = self.half_height * up.y.abs() + self.radius * to_eye.y.abs();
        Mat3::from_cols(right / self.radius, up / half_height, to_eye / self.half_diagonal()).transpose()
    }
}

fn direction_of(column: usize, row: usize) -> Vec3 {
    let place = vec2(column as f32, row as f32) / (VIEWS_A_SIDE - 1) as f32 * 2.0 - 1.0;
    let level = vec2(place.x + place.y, place.x - place.y) / 2.0;
    vec3(level.x, 1.0 - level.abs().element_sum(), level.y).normalize()
}

/// Every part is multiplied by the cover, so that texels can be averaged.
#[derive(Clone, Copy, Default)]
struct Texel {
    /// A linear colour, and that cover.
    color: Vec4,
    /// The normal, and the depth.
    relief: Vec4,
}

/// Colours, then reliefs, with a slice for each figure.
pub(super) async fn bake(figures: impl Iterator<Item = &Figure>) -> [Image; 2] {
    let mut bytes = [Vec::new(), Vec::new()];
    let mut slices = 0;
    for figure in figures {
        let mut texels = vec![Texel::default(); SIDE * SIDE];
        for view in 0..VIEWS_A_SIDE * VIEWS_A_SIDE {
            draw_view(figure, view % VIEWS_A_SIDE, view / VIEWS_A_SIDE, &mut texels);
            yield_now().await;
        }
        append_levels(texels, &mut bytes);
        slices += 1;
    }
    let [colors, reliefs] = bytes;
    [(colors, TextureFormat::Rgba8UnormSrgb), (reliefs, TextureFormat::Rgba8Unorm)].map(|(bytes, format)| {
        let mut image = image(UVec2::splat(SIDE as u32), format, bytes);
        image.texture_descriptor.size.depth_or_array_layers = slices;
        image.texture_descriptor.mip_level_count = LEVELS;
        let view = TextureViewDescriptor { dimension: Some(TextureViewDimension::D2Array), ..default() };
        Image { texture_view_descriptor: Some(view), sampler: ImageSampler::linear(), ..image }
    })
}

fn draw_view(figure: &Figure, column: usize, row: usize, texels: &mut [Texel]) {
    let extent = figure.extent();
    let projection = extent.projection(direction_of(column, row));
    let floor = extent.middle - extent.half_height;
    let raster =
        Raster::of(figure, VIEW_SIDE * SAMPLES_A_TEXEL, floor, |point| projection * (point - extent.middle * Vec3::Y));

    let share = 1.0 / (SAMPLES_A_TEXEL * SAMPLES_A_TEXEL) as f32;
    for (index, sight) in raster.sights.iter().enumerate().filter(|(_, sight)| sight.depth.is_finite()) {
        let x = column * VIEW_SIDE + index % raster.side / SAMPLES_A_TEXEL;
        let y = row * VIEW_SIDE + index / raster.side / SAMPLES_A_TEXEL;
        let texel = &mut texels[y * SIDE + x];
        texel.color += share * sight.color.extend(1.0);
        texel.relief += share * sight.normal.normalize_or_zero().extend(sight.depth);
    }
}

fn append_levels(mut texels: Vec<Texel>, [colors, reliefs]: &mut [Vec<u8>; 2]) {
    let coverage = texels.iter().map(|texel| f64::from(texel.color.w)).sum::<f64>() / texels.len() as f64;
    for level in 0..LEVELS {
        // The first level has too few steps of cover for a finer choice.
        let covers = texels.iter().map(|texel| texel.color.w);
        let scale = if level == 0 { 1.0 } else { scale_for_coverage(covers, coverage as f32) };
        for texel in &texels {
            let scale = scale.min(1.0 / texel.color.w);
            colors.extend(if texel.color.w > 0.0 { write_srgb(scale * texel.color) } else { [0; 4] });
            reliefs.extend(write_unorm(scale * texel.relief * 0.5 + 0.5));
        }
        let side = SIDE >> level;
        let mean = |index: usize| {
            let first = index / (side / 2) * 2 * side + index % (side / 2) * 2;
            [first, first + 1, first + side, first + side + 1].iter().fold(Texel::default(), |sum, &index| Texel {
                color: sum.color + texels[index].color / 4.0,
                relief: sum.relief + texels[index].relief / 4.0,
            })
        };
        texels = (0..side * side / 4).map(mean).collect();
    }
}
