//! Why a bake is refused.

use std::{io, path::PathBuf};

use bevy::{mesh::PrimitiveTopology, prelude::*};

use crate::maps::texels::MapError;

/// Why nothing was baked or saved. Any old file is as it was. `mesh` is "detailed" or "simple".
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, tangent::*};
/// fn advise(error: &BakeError) {
///     if matches!(error, BakeError::NoUvs) {
///         warn!("unwrap the simple mesh first");
///     }
/// }
/// ```
#[derive(thiserror::Error, Debug)]
#[non_exhaustive]
pub enum BakeError {
    /// A simple mesh has no UVs, or they cover no texel.
    #[error("the simple mesh has no UVs that cover a texel; unwrap it, and export it with its UVs")]
    NoUvs,
    /// No ray found the detailed mesh.
    #[error(
        "the meshes do not overlap: the detailed one spans {:.3} to {:.3}, and the simple one {:.3} to {:.3}; \
         give both the same place and scale, with their faces outward, or give a larger cage and depth",
        detailed[0], detailed[1], simple[0], simple[1]
    )]
    #[non_exhaustive]
    NoOverlap {
        /// The least and the greatest corner of the detailed meshes.
        detailed: [Vec3; 2],
        /// Those of the simple ones.
        simple: [Vec3; 2],
    },
    /// A mesh is made of points or lines.
    #[error("the {mesh} mesh is a {topology:?}, which has no surface; export it as triangles")]
    #[non_exhaustive]
    NotTriangles {
        /// Which one.
        mesh: &'static str,
        /// What it is made of.
        topology: PrimitiveTopology,
    },
    /// A mesh's data cannot be used.
    #[error("the {mesh} mesh {fault}")]
    #[non_exhaustive]
    Mesh {
        /// Which one.
        mesh: &'static str,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A setting has a value that cannot be used.
    #[error("baking needs {0}")]
    Setting(&'static str),
    /// The caller gave up.
    #[error("the bake was cancelled")]
    Cancelled,
    /// An image cannot be read.
    #[error("the image cannot be saved: {0}")]
    Image(#[from] MapError),
    /// The encoder of PNG or glTF refused.
    #[error("the file cannot be encoded: {0}")]
    Encoding(String),
    /// A file could not be written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
}

pub(crate) fn require(holds: bool, need: &'static str) -> Result<(), BakeError> {
    holds.then_some(()).ok_or(BakeError::Setting(need))
}
