//! Bakes a detailed mesh onto a simple one. [`crate::tangent`] exports what is public here.

mod bundle;
mod cage;
mod canvas;
mod detail;
mod error;
mod faces;
mod layout;
mod maps;
mod margin;
mod outline;
mod placed;
mod png;
mod tangents;
mod task;
mod tracer;

pub use self::png::{save_png, to_png};
pub use error::BakeError;
pub use maps::{BakeReport, BakedMaps};
pub use placed::PlacedMesh;
pub use task::BakeTask;
pub(crate) use {error::require, outline::Outline};

use bevy::prelude::*;

use crate::{maps::bake::BitDepth, settings::builders, tangent::math::Green};
use bundle::Bundle;
use cage::Cage;
use canvas::{Canvas, Sample};
use detail::Detail;
use faces::Simple;
use layout::{Layout, Spot};
use task::Progress;
use tracer::{Hit, Segment};

pub(crate) const MAX_SIDE: u32 = 16_384;
pub(crate) const MAX_SAMPLES: u32 = 8;
/// The part of the time that comes before the first texel, more or less.
const PREPARING_SHARE: f32 = 0.1;

/// Makes the maps that let a simple mesh look like a detailed one. It uses every core, and no GPU.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::tangent::MeshBake;
/// let detailed = Sphere::new(1.0).mesh().uv(128, 64);
/// let simple = Sphere::new(1.0).mesh().uv(12, 6);
/// let baked = MeshBake::default().with_size(UVec2::splat(256)).bake([detailed], [simple])?;
/// println!("{}", baked.report);
/// // Draw `baked.meshes[0]` with `baked.normal_map`.
/// # Ok::<(), bevy_relief::tangent::BakeError>(())
/// ```
///
/// Each ray starts on a cage, which is the simple mesh pushed out along its averaged normals, and takes the first
/// surface that faces it. Distances are in the units of the meshes as they are placed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeshBake {
    /// In texels, up to 16384 a side.
    pub size: UVec2,
    /// How far outside the simple mesh the rays start. Without it, it is worked out.
    pub cage: Option<f32>,
    /// How far inside the simple mesh the rays end. Without it, it is worked out.
    pub depth: Option<f32>,
    /// Rays along each side of a texel, from 1 to 8.
    pub samples: u32,
    /// How many texels each UV island grows by. Mipmaps show no seam until their texels are about this large.
    pub margin: u32,
    /// Which way the normal map's green points.
    pub green: Green,
    /// The precision of every map.
    pub bits: BitDepth,
    /// Whether to make a height map.
    pub height: bool,
    /// Rays for the ambient occlusion of each texel, up to 4096. With 0 there is no such map; 64 gives a smooth one.
    pub occlusion_rays: u32,
    /// What is further away than this occludes nothing.
    pub occlusion_distance: f32,
}

impl Default for MeshBake {
    fn default() -> Self {
        Self {
            size: UVec2::splat(2048),
            cage: None,
            depth: None,
            samples: 2,
            margin: 16,
            green: default(),
            bits: default(),
            height: false,
            occlusion_rays: 0,
            occlusion_distance: f32::INFINITY,
        }
    }
}

impl MeshBake {
    builders! {
        with_size => size: UVec2,
        with_cage => cage: f32,
        with_depth => depth: f32,
        with_samples => samples: u32,
        with_margin => margin: u32,
        with_green => green: Green,
        with_bits => bits: BitDepth,
        with_height => height: bool,
        with_occlusion_rays => occlusion_rays: u32,
        with_occlusion_distance => occlusion_distance: f32,
    }

    /// Bakes, and blocks until it is done. Several simple meshes share one map.
    pub fn bake(
        &self,
        detailed: impl IntoIterator<Item: Into<PlacedMesh>>,
        simple: impl IntoIterator<Item: Into<PlacedMesh>>,
    ) -> Result<BakedMaps, BakeError> {
        self.run(placed(detailed), placed(simple), &default())
    }

    /// Bakes in the background.
    pub fn spawn(
        &self,
        detailed: impl IntoIterator<Item: Into<PlacedMesh>>,
        simple: impl IntoIterator<Item: Into<PlacedMesh>>,
    ) -> BakeTask {
        let (settings, detailed, simple) = (self.clone(), placed(detailed), placed(simple));
        BakeTask::spawn(move |progress| settings.run(detailed, simple, progress))
    }

    fn check(&self) -> Result<(), BakeError> {
        let is_distance = |distance: f32| (0.0..f32::INFINITY).contains(&distance);
        require(self.size.min_element() > 0 && self.size.max_element() <= MAX_SIDE, "a `size` from 1 to 16384 a side")?;
        require(self.cage.is_none_or(is_distance), "a finite `cage` of 0 or more")?;
        require(self.depth.is_none_or(is_distance), "a finite `depth` of 0 or more")?;
        require((1..=MAX_SAMPLES).contains(&self.samples), "`samples` from 1 to 8")?;
        require(self.occlusion_rays <= 4096, "at most 4096 `occlusion_rays`")?;
        require(self.occlusion_distance > 0.0, "an `occlusion_distance` above 0")
    }

    fn run(
        &self,
        detailed: Vec<PlacedMesh>,
        simple: Vec<PlacedMesh>,
        progress: &Progress,
    ) -> Result<BakedMaps, BakeError> {
        self.check()?;
        let simple = Simple::new(simple)?;
        let layout = Layout::new(&simple.faces, self.size, self.samples)?;
        progress.advance(0.0)?;
        let detail = Detail::new(detailed, &simple.space)?;
        progress.advance(PREPARING_SHARE)?;
        let cage = Cage::new(&simple, &detail, self)?;

        let rays_per_sample = self.occlusion_rays.div_ceil(self.samples.pow(2));
        let reach = simple.space.length_in(self.occlusion_distance);
        let sample = |spot: &Spot, ray: &Segment, hit: Hit| {
            let (face, surface) = (&simple.faces[spot.face], detail.surface(ray, hit));
            let height =
                || (surface.point - face.point(spot.weights)).dot(face.normal(spot.weights).normalize_or_zero());
            Sample {
                normal: face.to_tangent_space(spot.weights, surface.normal),
                height: if self.height { simple.space.length_out(height()) } else { 0.0 },
                light: detail.light(&surface, spot, rays_per_sample, reach),
            }
        };
        let mut canvas =
            Canvas::draw(&layout, progress, 1.0 - PREPARING_SHARE, |bundle: &mut Bundle, spots, block| {
                bundle.rays.clear();
                bundle
                    .rays
                    .extend(spots.iter().map(|spot| cage.ray(spot, simple.faces[spot.face].point(spot.weights))));
                bundle.cast(&detail.tracer);
                for ((spot, ray), hit) in spots.iter().zip(&bundle.rays).zip(&bundle.hits) {
                    block.add(spot, hit.map(|hit| sample(spot, ray, hit)));
                }
            })?;
        if canvas.counts.rays == canvas.counts.missed_rays {
            return Err(cage::no_overlap(&simple, &detail));
        }
        margin::grow_islands(&mut canvas, self.margin);

        let report = BakeReport {
            skipped_triangles: simple.skipped_triangles + layout.skipped_faces + detail.skipped_triangles(),
            cage: simple.space.length_out(cage.height),
            depth: simple.space.length_out(cage.depth),
            ..canvas.counts
        };
        Ok(BakedMaps::new(simple.meshes, &canvas, report, self))
    }

    /// For a surface that needs no rays: `normal_at` gives its normal for a UV.
    pub(crate) fn bake_normals(
        &self,
        simple: Mesh,
        normal_at: impl Fn(Vec2) -> Vec3 + Sync,
    ) -> Result<BakedMaps, BakeError> {
        self.check()?;
        let simple = Simple::new(vec![simple.into()])?;
        let layout = Layout::new(&simple.faces, self.size, self.samples)?;
        let mut canvas = Canvas::draw(&layout, &default(), 1.0, |(): &mut (), spots, block| {
            for spot @ &Spot { face, weights, .. } in spots {
                let face = &simple.faces[face];
                let normal = face.to_tangent_space(weights, normal_at(face.uv(weights)));
                block.add(spot, Some(Sample { normal, ..Sample::FLAT }));
            }
        })?;
        margin::grow_islands(&mut canvas, self.margin);
        Ok(BakedMaps::new(simple.meshes, &canvas, canvas.counts, self))
    }
}

fn placed(meshes: impl IntoIterator<Item: Into<PlacedMesh>>) -> Vec<PlacedMesh> {
    meshes.into_iter().map(Into::into).collect()
}
