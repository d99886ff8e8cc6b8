//! What GeoTIFF's tags and GDAL's own say of a map.

use bevy::math::{DAffine2, DMat2, dvec2};
use tiff::tags::Tag;

use super::Tiff;
use crate::terrain::source::heightmap::geo::Coordinates;

// GeoTIFF 1.1's keys.
const MODEL_TYPE: u16 = 1024;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

const GEOGRAPHIC_MODEL: u16 = 2;
/// EPSG's codes for the international foot and the US survey foot.
const FEET: [u16; 2] = [9002, 9003];
/// EPSG's vertical systems in feet: NGVD29, NAVD88 in both kinds of foot, and mean sea level in both.
const VERTICAL_SYSTEMS_IN_FEET: [u16; 5] = [5702, 6360, 8228, 8050, 8052];
const GDAL_METADATA: Tag = Tag::Unknown(42112);

pub(super) struct GeoTags {
    /// From the corner of the first pixel, in columns and rows, to the map's own coordinates.
    pub map_from_pixel: Option<DAffine2>,
    pub coordinates: Coordinates,
    pub no_data: Option<f32>,
    /// A height is a stored value times the scale, plus the offset.
    pub scale: f64,
    pub offset: f64,
    pub cells_are_feet: bool,
    pub heights_are_feet: bool,
}

/// The text of the first band's item with this role, as in `<Item sample="0" role="scale">0.1</Item>`.
fn item<'a>(metadata: &'a str, role: &str) -> Option<&'a str> {
    let role = format!("role=\"{role}\"");
    let mut items = metadata.split("<Item").filter_map(|item| item.split_once('>'));
    let (_, text) = items.find(|(attributes, _)| attributes.contains(&role) && attributes.contains("sample=\"0\""))?;
    Some(text.split_once('<')?.0.trim())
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

        // Without the key, no elevation model has cells of a centimetre.
        let has_tiny_cells =
            map_from_pixel.is_some_and(|affine| affine.x_axis.length().max(affine.y_axis.length()) < 0.01);
        let names_web_mercator =
            ["Pseudo-Mercator", "Web_Mercator", "Google"].iter().any(|name| citations.contains(name));
        let coordinates = match key(PROJECTED_SYSTEM) {
            _ if key(MODEL_TYPE).map_or(has_tiny_cells, |model| model == GEOGRAPHIC_MODEL) => Coordinates::Degrees,
            Some(3857 | 3785) => Coordinates::WebMercator,
            Some(3395) => Coordinates::Mercator,
            Some(4087 | 32662) => Coordinates::PlateCarree,
            _ if names_web_mercator => Coordinates::WebMercator,
            _ => Coordinates::Lengths,
        };

        // With a vertical system, GDAL keeps the scale and offset in the third axis of the model.
        let in_model = pixel_scale.get(2).filter(|&&scale| scale != 0.0 && key(VERTICAL_SYSTEM).is_some());
        let number = |role| item(&metadata, role).and_then(|text| text.parse::<f64>().ok());
        let unit = item(&metadata, "unittype").unwrap_or_default().to_ascii_lowercase();
        Self {
            map_from_pixel,
            coordinates,
            no_data: no_data.trim().parse().ok(),
            scale: number("scale").or(in_model.copied()).unwrap_or(1.0),
            offset: number("offset").or(in_model.map(|scale| z - stored * scale)).unwrap_or(0.0),
            cells_are_feet: key(LINEAR_UNITS).is_some_and(|unit| FEET.contains(&unit))
                || citations.contains("(ftUS) +"),
            heights_are_feet: ["ft", "foot", "feet"].iter().any(|name| unit.contains(name))
                || key(VERTICAL_UNITS).is_some_and(|unit| FEET.contains(&unit))
                || key(VERTICAL_SYSTEM).is_some_and(|system| VERTICAL_SYSTEMS_IN_FEET.contains(&system)),
        }
    }
}
