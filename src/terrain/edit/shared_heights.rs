//! Heights that the chunks of one stroke share.

use std::sync::OnceLock;

use bevy::prelude::*;

use crate::terrain::{
    field::{
        Field,
        edits::{chunks_of, samples_of_chunk},
    },
    space::{Lattice, Raster, overlap, samples_of},
};

/// Smoothing a chunk reads several around it. Each is worked out once, when it is first read.
pub(super) struct SharedHeights(Raster<OnceLock<Raster<f32>>>);

impl SharedHeights {
    /// Room for every chunk that holds any of `samples`.
    pub fn new(samples: IRect) -> Self {
        Self(Raster::from_fn(Lattice::new(0, chunks_of(samples)), |_| OnceLock::new()))
    }

    /// `field` must be the same in every call.
    pub fn get(&self, field: &Field, samples: IRect) -> Raster<f32> {
        let mut heights = Raster::filled(Lattice::new(0, samples), 0.0);
        for at in samples_of(chunks_of(samples)) {
            let chunk = self.0[at].get_or_init(|| {
                let Raster { lattice, values } = field.shapes(Lattice::new(0, samples_of_chunk(at)));
                Raster { lattice, values: values.iter().map(|shape| shape.height).collect() }
            });
            let Some(part) = overlap(samples, chunk.lattice.points) else { continue };
            for z in part.min.y..part.max.y + 1 {
                heights.row_mut(z, part.min.x, part.max.x).copy_from_slice(chunk.row(z, part.min.x, part.max.x));
            }
        }
        heights
    }
}
