//! The files beside a map, in which GDAL keeps what the map's own format cannot hold.

use std::{fs, path::Path};

use bevy::{
    asset::{AssetLoader, LoadContext, io::Reader},
    math::{DAffine2, DVec2, dvec2},
    platform::collections::HashMap,
    prelude::*,
};

use super::{HeightmapError, format::Format, refuse};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sidecar {
    /// `.msk`: a TIFF that is 0 where the map has no data.
    Mask,
    /// `.prj`: the coordinate system, in well-known text.
    Projection,
    /// `.tfw`: six numbers that place the pixels.
    WorldFile,
    /// `.aux.xml`: anything else. It overrides the map's own tags.
    Auxiliary,
}

/// The contents of those that exist.
#[derive(Default)]
pub(super) struct Sidecars(pub HashMap<Sidecar, Vec<u8>>);

/// What an `.aux.xml` file says of the map and of its first band.
#[derive(Default)]
pub(super) struct Auxiliary {
    pub projection: Option<String>,
    pub map_from_pixel: Option<DAffine2>,
    pub no_data: Option<f32>,
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    pub unit: Option<String>,
}

impl Sidecars {
    /// Those that a map may have, with their file names.
    pub fn names(name: &str) -> Vec<(Sidecar, String)> {
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let auxiliary = (Sidecar::Auxiliary, format!("{name}.aux.xml"));
        match Format::of(name) {
            Ok(Format::Tiff) => {
                vec![auxiliary, (Sidecar::Mask, format!("{name}.msk")), (Sidecar::WorldFile, format!("{stem}.tfw"))]
            }
            Ok(Format::Asc) => vec![auxiliary, (Sidecar::Projection, format!("{stem}.prj"))],
            _ => Vec::new(),
        }
    }

    /// Reads those of a file on disk.
    pub fn beside(path: &Path) -> Self {
        let read = |(sidecar, name): (_, String)| Some((sidecar, fs::read(path.with_file_name(name)).ok()?));
        Self(
            Self::names(&path.file_name().unwrap_or_default().to_string_lossy()).into_iter().filter_map(read).collect(),
        )
    }

    pub fn text(&self, sidecar: Sidecar) -> Option<String> {
        self.0.get(&sidecar).map(|bytes| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').into())
    }

    /// From the corner of the first pixel to the map's coordinates, by the world file.
    pub fn map_from_pixel(&self) -> Result<Option<DAffine2>, HeightmapError> {
        let Some(text) = self.text(Sidecar::WorldFile) else { return Ok(None) };
        // GDAL reads a decimal comma.
        let numbers = six_numbers(text.replace(',', ".").split_whitespace());
        let from_middle = numbers.ok_or_else(|| refuse("the .tfw file beside it must hold six numbers"))?;
        Ok(Some(DAffine2::from_cols_array(&from_middle) * DAffine2::from_translation(DVec2::splat(-0.5))))
    }

    pub fn auxiliary(&self) -> Result<Auxiliary, HeightmapError> {
        let Some(text) = self.text(Sidecar::Auxiliary).filter(|text| !text.trim().is_empty()) else {
            return Ok(default());
        };
        let document = roxmltree::Document::parse(&text)
            .map_err(|error| refuse(format!("the .aux.xml file beside it is damaged: {error}")))?;
        let map = document.root_element();
        let first_band =
            map.children().find(|band| band.has_tag_name("PAMRasterBand") && band.attribute("band") == Some("1"));
        let of_band = |name: &str| first_band.and_then(|band| child_text(band, name));
        let transform = child_text(map, "GeoTransform").and_then(|text| six_numbers(text.split(',')));
        Ok(Auxiliary {
            projection: child_text(map, "SRS").map(Into::into),
            map_from_pixel: transform.map(|gdal| {
                DAffine2::from_cols(dvec2(gdal[1], gdal[4]), dvec2(gdal[2], gdal[5]), dvec2(gdal[0], gdal[3]))
            }),
            no_data: of_band("NoDataValue").and_then(|text| text.parse().ok()),
            scale: of_band("Scale").and_then(|text| text.parse().ok()),
            offset: of_band("Offset").and_then(|text| text.parse().ok()),
            unit: of_band("UnitType").map(Into::into),
        })
    }
}

fn child_text<'a>(parent: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|child| child.has_tag_name(name))?.text().map(str::trim)
}

fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Option<[f64; 6]> {
    words.take(6).map(|word| word.trim().parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Has Bevy's asset processor copy sidecars. Reading a file that it has left out never ends.
#[derive(TypePath)]
#[type_path = "bevy_relief::terrain"]
pub(crate) struct SidecarLoader;

impl AssetLoader for SidecarLoader {
    type Asset = ();
    type Settings = ();
    type Error = HeightmapError;

    async fn load(&self, _: &mut dyn Reader, (): &(), _: &mut LoadContext<'_>) -> Result<(), HeightmapError> {
        Ok(())
    }

    fn extensions(&self) -> &[&str] {
        &["msk", "prj", "tfw", "aux.xml"]
    }
}
