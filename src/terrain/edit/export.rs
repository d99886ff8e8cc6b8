//! Writes a terrain's heights and layers as images, for other programs.

use std::{
    io,
    path::{Path, PathBuf},
};

use bevy::prelude::*;

use super::{EditError, TerrainEditor, saving::file_error};
use crate::{
    files,
    terrain::{query::TerrainSnapshot, source::heightmap::png},
};

impl TerrainEditor<'_, '_> {
    /// Writes the edited heights within `rect`, which is in the terrain's local x and z, as a
    /// 16-bit PNG. The file records its heights and cell size, so it loads back at the same scale.
    pub fn export_png(&mut self, terrain: Entity, rect: Rect, path: impl AsRef<Path>) -> Result<(), EditError> {
        self.query().snapshot(terrain).ok_or(EditError::NotReady(terrain))?.export_png(rect, path)
    }
}

/// These block until they are done, so call them in a task for a large terrain.
impl TerrainSnapshot {
    /// See [`TerrainEditor::export_png`].
    pub fn export_png(&self, rect: Rect, path: impl AsRef<Path>) -> Result<(), EditError> {
        files::save(path.as_ref(), &self.to_png(rect)?).map_err(file_error(path))
    }

    /// The contents of that file.
    pub fn to_png(&self, rect: Rect) -> Result<Vec<u8>, EditError> {
        let grid = self.height_grid(rect).ok_or(EditError::Rectangle)?;
        // The encoder refuses nothing but a size.
        png::encode(grid.size, grid.cell_size, &grid.heights).map_err(|_| EditError::Rectangle)
    }

    /// Writes the weights of the layers within `rect`, from rules and paint alike, as RGBA PNGs with a
    /// texel for each sample and a channel for each layer. Returns their paths: for `splat.png` those
    /// are `splat_0.png`, with the first four layers, `splat_1.png` and so on.
    pub fn export_splat_maps(&self, rect: Rect, path: impl AsRef<Path>) -> Result<Vec<PathBuf>, EditError> {
        let stem = path.as_ref().file_stem().unwrap_or_default().to_string_lossy();
        let save = |(index, png): (usize, &Vec<u8>)| {
            let path = path.as_ref().with_file_name(format!("{stem}_{index}.png"));
            files::save(&path, png).map_err(file_error(&path)).map(|()| path.clone())
        };
        self.to_splat_maps(rect)?.iter().enumerate().map(save).collect()
    }

    /// The contents of those files.
    pub fn to_splat_maps(&self, rect: Rect) -> Result<Vec<Vec<u8>>, EditError> {
        let (size, bands) = self.weight_bands(rect).ok_or(EditError::Rectangle)?;
        let mut pngs = vec![Vec::new(); self.layer_count().div_ceil(4)];
        let encode = || -> io::Result<()> {
            let start = |file| {
                let mut encoder = ::png::Encoder::new(file, size.x, size.y);
                encoder.set_color(::png::ColorType::Rgba);
                encoder.set_compression(::png::Compression::Fast);
                encoder.write_header()
            };
            let mut writers = pngs.iter_mut().map(start).collect::<Result<Vec<_>, _>>()?;
            let mut streams = writers.iter_mut().map(|writer| writer.stream_writer()).collect::<Result<Vec<_>, _>>()?;
            for band in bands {
                for (map, stream) in streams.iter_mut().enumerate() {
                    let bytes: Vec<_> = band.iter().flat_map(|weights| &weights[4 * map..][..4]).copied().collect();
                    io::Write::write_all(stream, &bytes)?;
                }
            }
            streams.into_iter().try_for_each(|stream| stream.finish())?;
            Ok(writers.into_iter().try_for_each(|writer| writer.finish())?)
        };
        encode().map_err(|_| EditError::Rectangle)?;
        Ok(pngs)
    }
}
