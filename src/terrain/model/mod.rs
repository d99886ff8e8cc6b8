//! A rectangle of ground as a light mesh with a normal map.

mod glb;
mod samples;
mod simplify;

use std::path::Path;

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use super::{query::TerrainSnapshot, space::lift};
use crate::{
    files,
    mesh_bake::{BakeError, MAX_SAMPLES, MAX_SIDE, MeshBake, require},
    settings::builders,
};
use samples::Samples;

/// A finer map would show nothing more.
const TEXELS_PER_CELL: u32 = 2;

/// How closely a [`TerrainModel`] follows the ground.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// let for_a_minimap = TerrainModelSettings::default().with_max_error(5.0).with_resolution(512);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TerrainModelSettings {
    /// The most that the mesh lies above or below the ground, anywhere, in the terrain's units.
    pub max_error: f32,
    /// The most texels along a side of the normal map, up to 16384. It has two for each cell if that allows.
    pub resolution: u32,
}

impl Default for TerrainModelSettings {
    fn default() -> Self {
        Self { max_error: 1.0, resolution: 4096 }
    }
}

impl TerrainModelSettings {
    builders! {
        with_max_error => max_error: f32,
        with_resolution => resolution: u32,
    }
}

/// A rectangle of a terrain as a mesh of few triangles, and the normal map that gives it its detail back.
/// It is in the terrain's local space, with its edits and holes, and without its water.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TerrainModelSettings};
/// fn export(query: TerrainQuery, terrain: Single<Entity, With<Terrain>>) -> Result {
///     let ground = query.snapshot(*terrain).ok_or("it has not loaded")?;
///     let settings = TerrainModelSettings::default().with_max_error(0.25);
///     ground.model(Rect::new(-500.0, -500.0, 500.0, 500.0), settings)?.save_glb("village.glb")?;
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct TerrainModel {
    mesh: Mesh,
    normal_map: Image,
}

impl TerrainModel {
    /// It has normals, tangents, and UVs that run from 0 to 1 along x and z.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// In tangent space, with OpenGL's green.
    pub fn normal_map(&self) -> &Image {
        &self.normal_map
    }

    /// The mesh and the normal map.
    pub fn into_parts(self) -> (Mesh, Image) {
        (self.mesh, self.normal_map)
    }

    /// A binary glTF file that holds both.
    pub fn to_glb(&self) -> Result<Vec<u8>, BakeError> {
        glb::encode(&self.mesh, &self.normal_map)
    }

    /// Writes that file. A failure leaves the old one whole.
    pub fn save_glb(&self, path: impl AsRef<Path>) -> Result<(), BakeError> {
        let path = path.as_ref();
        files::save(path, &self.to_glb()?).map_err(|error| BakeError::File(path.into(), error))
    }
}

impl TerrainSnapshot {
    /// The cells that cover `rect`, which is in the terrain's local x and z and is cut to its edges.
    /// It blocks and uses every core, so call it in a task for a large one.
    pub fn model(&self, rect: Rect, settings: TerrainModelSettings) -> Result<TerrainModel, BakeError> {
        require(settings.max_error >= 0.0, "a `max_error` of 0 or more")?;
        require((1..=MAX_SIDE).contains(&settings.resolution), "a `resolution` from 1 to 16384")?;
        let (terrain, field) = self.parts();
        let samples = Samples::new(field, terrain.origin, rect)?;
        let (points, triangles) = simplify::simplify(&samples, settings.max_error)?;
        require(!triangles.is_empty(), "a rectangle with some ground that is not a hole")?;

        let position = |&point: &IVec2| {
            let place = field.grid.map_from_sample((samples.first + point).as_dvec2()) - terrain.origin;
            lift(place, samples.height(point).into()).as_vec3()
        };
        let uv = |point: &IVec2| point.as_vec2() / samples.cells.as_vec2();
        let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points.iter().map(position).collect::<Vec<_>>())
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, points.iter().map(uv).collect::<Vec<_>>())
            .with_inserted_indices(Indices::U32(triangles.into_flattened()))
            .with_computed_area_weighted_normals();

        let cells = samples.cells.as_uvec2();
        let size = (cells * TEXELS_PER_CELL).min(UVec2::splat(settings.resolution));
        let cells_per_texel = (cells.as_vec2() / size.as_vec2()).max_element().ceil() as u32;
        let bake = MeshBake::default().with_size(size).with_samples(cells_per_texel.clamp(1, MAX_SAMPLES));
        let mut baked = bake.bake_normals(mesh, |uv| samples.normal(uv * cells.as_vec2()))?;
        Ok(TerrainModel { mesh: baked.meshes.remove(0), normal_map: baked.normal_map })
    }
}
