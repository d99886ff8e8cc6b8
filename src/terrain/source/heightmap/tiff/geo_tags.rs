//! What GeoTIFF's tags and GDAL's own say of a map.

use bevy::math::{DAffine2, DMat2, dvec2};
use tiff::tags::Tag;

use super::Tiff;
use crate::terrain::source::heightmap::{
    HeightmapError, MapPlace,
    geo::{Coordinates, names_feet},
    sidecars::Sidecars,
};

// GeoTIFF 1.1's keys.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

const GEOGRAPHIC_MODEL: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
/// EPSG's codes for the international foot and the US survey foot.
const FEET: [u16; 2] = [9002, 9003];
/// EPSG's vertical systems in feet: NGVD29, NAVD88 in both kinds of foot, and mean sea level in both.
const VERTICAL_SYSTEMS_IN_FEET: [u16; 5] = [5702, 6360, 8228, 8050, 8052];
const GDAL_METADATA: Tag = Tag::Unknown(42112);

pub(super) struct GeoTags {
    /// From the corner of the first pixel, in columns and rows, to the map's own coordinates.
    pub map_from_pixel: Option<DAffine2>,
    pub coordinates: Coordinates,
    /// EPSG's code for its projection, or 0.
    system: u16,
    /// Whether `map_from_pixel` counts from the first pixel's middle instead.
    is_point: bool,
    pub no_data: Option<f32>,
    /// A height is a stored value times the scale, plus the offset.
    pub scale: f64,
    pub offset: f64,
    pub cells_are_feet: bool,
    pub heights_are_feet: bool,
}

/// The text of the first band's item with this role, as in `<Item sample="0" role="scale">0.1</Item>`.
fn item(metadata: &str, role: &str) -> Option<String> {
    let document = roxmltree::Document::parse(metadata).ok()?;
    let mut items = document.root_element().children();
    let item = items.find(|item| item.attribute("role") == Some(role) && item.attribute("sample") == Some("0"))?;
    Some(item.text()?.trim().into())
}

impl GeoTags {
    pub fn read(tiff: &mut Tiff) -> Self {
        let keys = tiff.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
        let key =
            |id: u16| keys.as_chunks::<4>().0.iter().skip(1).find(|key| key[0] == id && key[1] == 0).map(|key| key[3]);
        let [pixel_scale, tie_point, matrix] =
            [Tag::ModelPixelScaleTag, Tag::ModelTiepointTag, Tag::ModelTransformationTag]
                .map(|tag| tiff.get_tag_f64_vec(tag).unwrap_or_default());
        let [no_data, metadata, citations] = [Tag::GdalNodata, GDAL_METADATA, Tag::GeoAsciiParamsTag]
            .map(|tag| tiff.get_tag_ascii_string(tag).unwrap_or_default());

        let [column, row, stored, x, y, z] = tie_point.first_chunk().copied().unwrap_or_default();
        let map_from_pixel = match (pixel_scale.first_chunk::<2>(), matrix.first_chunk::<8>()) {
            (Some(&[width, height]), _) => {
                // GDAL takes rows to run south, whatever the sign here.
                let steps = DMat2::from_diagonal(dvec2(width, -height.abs()));
                let origin =
                    if tie_point.is_empty() { dvec2(0.0, 0.0) } else { dvec2(x, y) - steps * dvec2(column, row) };
                Some(DAffine2::from_mat2_translation(steps, origin))
            }
            (None, Some(m)) => Some(DAffine2::from_cols(dvec2(m[0], m[4]), dvec2(m[1], m[5]), dvec2(m[3], m[7]))),
            (None, None) => None,
        };

        let guessed = map_from_pixel.map_or(Coordinates::Lengths, Coordinates::guessed);
        let names_web_mercator =
            ["Pseudo-Mercator", "Web_Mercator", "Google"].iter().any(|name| citations.contains(name));
        let coordinates = match key(PROJECTED_SYSTEM) {
            _ if key(MODEL_TYPE).map_or(guessed == Coordinates::Degrees, |model| model == GEOGRAPHIC_MODEL) => {
                Coordinates::Degrees
            }
            Some(3857 | 3785) => Coordinates::WebMercator,
            Some(3395) => Coordinates::Mercator,
            Some(4087 | 32662) => Coordinates::PlateCarree,
            _ if names_web_mercator => Coordinates::WebMercator,
            _ => Coordinates::Lengths,
        };

        // With a vertical system, GDAL keeps the scale and offset in the third axis of the model.
        let in_model = pixel_scale.get(2).filter(|&&scale| scale != 0.0 && key(VERTICAL_SYSTEM).is_some());
        let number = |role| item(&metadata, role).and_then(|text| text.parse::<f64>().ok());
        Self {
            map_from_pixel,
            coordinates,
            system: key(PROJECTED_SYSTEM).unwrap_or(0),
            is_point: key(RASTER_TYPE) == Some(PIXEL_IS_POINT),
            no_data: no_data.trim().parse().ok(),
            scale: number("scale").or(in_model.copied()).unwrap_or(1.0),
            offset: number("offset").or(in_model.map(|scale| z - stored * scale)).unwrap_or(0.0),
            cells_are_feet: key(LINEAR_UNITS).is_some_and(|unit| FEET.contains(&unit))
                || citations.contains("(ftUS) +"),
            heights_are_feet: item(&metadata, "unittype").is_some_and(|unit| names_feet(&unit))
                || key(VERTICAL_UNITS).is_some_and(|unit| FEET.contains(&unit))
                || key(VERTICAL_SYSTEM).is_some_and(|system| VERTICAL_SYSTEMS_IN_FEET.contains(&system)),
        }
    }

    pub fn place(&self) -> Option<MapPlace> {
        let place = MapPlace::of_pixels(self.coordinates, self.map_from_pixel?);
        let from_sample = self.map_from_pixel.filter(|_| self.is_point).unwrap_or(place.from_sample);
        Some(MapPlace { system: self.system, from_sample, ..place })
    }

    /// As in GDAL, an `.aux.xml` file comes before the tags, and a world file after them.
    pub fn with_sidecars(self, sidecars: &Sidecars) -> Result<Self, HeightmapError> {
        let auxiliary = sidecars.auxiliary()?;
        let map_from_pixel = match auxiliary.map_from_pixel.or(self.map_from_pixel) {
            None => sidecars.map_from_pixel()?,
            known => known,
        };
        let placed_beside =
            map_from_pixel.filter(|_| self.map_from_pixel.is_none() && self.coordinates == Coordinates::Lengths);
        let coordinates = placed_beside.map_or(self.coordinates, Coordinates::guessed);
        Ok(Self {
            map_from_pixel,
            coordinates: auxiliary.projection.as_deref().map_or(coordinates, Coordinates::named),
            system: self.system,
            is_point: self.is_point && auxiliary.map_from_pixel.is_none(),
            no_data: auxiliary.no_data.or(self.no_data),
            scale: auxiliary.scale.unwrap_or(self.scale),
            offset: auxiliary.offset.unwrap_or(self.offset),
            cells_are_feet: auxiliary.projection.as_deref().map_or(self.cells_are_feet, names_feet),
            heights_are_feet: auxiliary.unit.as_deref().map_or(self.heights_are_feet, names_feet),
        })
    }
}
