//! From a map's own coordinates to metres on the ground, with north up.

use bevy::{
    math::{DAffine2, DMat2, DVec2, dvec2},
    prelude::*,
};

use super::{Decoded, HeightmapError, MapPlace, Stored, checked_size};
use crate::terrain::space::{is_height, range_of, samples_of};

/// WGS 84: the equator's radius in metres, and the square of the eccentricity.
pub(super) const RADIUS: f64 = 6_378_137.0;
pub(super) const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_14;

/// What a map's coordinates are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::terrain::source) enum Coordinates {
    Degrees,
    /// Mercator's projection with the formulas of a sphere, as web maps use it.
    WebMercator,
    Mercator,
    /// Longitude and latitude as lengths along the equator.
    PlateCarree,
    /// Any projection made for its region, whose units are near enough true.
    Lengths,
}

/// Metres for each degree east and north, on the WGS 84 ellipsoid.
pub(super) fn metres_per_degree(latitude: f64) -> DVec2 {
    let cos = |times: f64| (times * latitude.to_radians()).cos();
    DVec2::new(111_412.84 * cos(1.0) - 93.5 * cos(3.0), 111_132.92 - 559.82 * cos(2.0))
}

impl Coordinates {
    /// From a coordinate system in well-known text, or as an old `.prj` file names it.
    pub fn named(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if has(&["mercator_auxiliary_sphere", "pseudo-mercator", "pseudo_mercator", "web_mercator"]) {
            Self::WebMercator
        } else if has(&["world_mercator", "world mercator"]) {
            Self::Mercator
        } else if has(&["equidistant_cylindrical", "equidistant cylindrical", "plate_carree"]) {
            Self::PlateCarree
        } else if has(&["geog"]) && !has(&["projcs", "projcrs"]) {
            Self::Degrees
        } else {
            Self::Lengths
        }
    }

    /// For a map that names none. No elevation model has cells of a centimetre, so those are degrees.
    pub fn guessed(map_from_pixel: DAffine2) -> Self {
        let cell = map_from_pixel.x_axis.length().max(map_from_pixel.y_axis.length());
        if cell < 0.01 && map_from_pixel.translation.y.abs() <= 90.5 { Self::Degrees } else { Self::Lengths }
    }

    /// Metres on the ground for each unit east and north, at this northing.
    fn metres_per_unit(self, northing: f64) -> DVec2 {
        let degrees_per_unit = (1.0 / RADIUS).to_degrees();
        let on_sphere = (northing / RADIUS).sinh().atan();
        match self {
            Self::Lengths => DVec2::ONE,
            Self::Degrees => metres_per_degree(northing),
            Self::PlateCarree => metres_per_degree(northing * degrees_per_unit) * degrees_per_unit,
            Self::WebMercator => {
                metres_per_degree(on_sphere.to_degrees()) * degrees_per_unit * dvec2(1.0, on_sphere.cos())
            }
            Self::Mercator => {
                // The first term of the series from conformal latitude; the next is under 0.0004°.
                let latitude = on_sphere + ECCENTRICITY_SQUARED / 2.0 * (2.0 * on_sphere).sin();
                DVec2::splat(metres_per_degree(latitude.to_degrees()).x * degrees_per_unit)
            }
        }
    }

    /// Metres east and south for each column and each row, at the middle of a map of `size` samples.
    /// `map_from_pixel` leads from its north-west corner to its coordinates.
    pub fn steps(self, map_from_pixel: DAffine2, size: UVec2) -> DMat2 {
        let middle = map_from_pixel.transform_point2(size.as_dvec2() / 2.0);
        DMat2::from_diagonal(self.metres_per_unit(middle.y) * dvec2(1.0, -1.0)) * map_from_pixel.matrix2
    }
}

/// Whether a unit, or a coordinate system in well-known text, is in feet.
pub(super) fn names_feet(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| ["ft", "ftus", "foot", "feet"].contains(&word))
}

/// Warns of units that are kept as they are stored, with the settings that would make them metres.
pub(super) fn warn_of_feet(name: &str, decoded: &Decoded, cells_are_feet: bool, heights_are_feet: bool) {
    const FOOT: f32 = 0.3048;
    let mut cures = Vec::new();
    if let Some(steps) = decoded.steps.filter(|_| cells_are_feet) {
        let [x, z] = [steps.x_axis, steps.y_axis].map(|step| step.length() as f32 * FOOT);
        cures.push(format!("`cell_size` to {x}, {z}"));
    }
    if heights_are_feet {
        let range = FOOT * range_of(decoded.values.iter().copied().filter(|&value| is_height(value)));
        cures.push(format!("`height_range` to {}, {}", range.x, range.y));
    }
    if !cures.is_empty() {
        warn!("{name} is in feet, which are kept as they are; for metres, set {}", cures.join(" and "));
    }
}

/// Turns a map so that its first row is north and its first column west.
///
/// One that is only flipped keeps its very samples. One at an angle is resampled, with voids around it.
pub(super) fn north_up(decoded: Decoded) -> Result<(Decoded, Stored), HeightmapError> {
    let as_stored = Stored::upright(decoded.size);
    let Some(steps) = decoded.steps.filter(|steps| steps.is_finite() && steps.determinant() != 0.0) else {
        return Ok((decoded, as_stored));
    };
    let lengths = dvec2(steps.x_axis.length(), steps.y_axis.length());
    let columns_run_east = steps.x_axis.x.abs() >= steps.x_axis.y.abs();
    let cell_size = if columns_run_east { lengths } else { lengths.yx() };
    let turn = DMat2::from_diagonal(cell_size.recip()) * steps;
    let rounded = DMat2::from_cols(turn.x_axis.round(), turn.y_axis.round());
    let turn = if turn.abs_diff_eq(rounded, 1e-6) { rounded } else { turn };
    let steps = Some(DMat2::from_diagonal(cell_size));
    if turn == DMat2::IDENTITY {
        return Ok((Decoded { steps, ..decoded }, as_stored));
    }

    let last = (decoded.size - 1).as_dvec2();
    let corners = [DVec2::ZERO, dvec2(last.x, 0.0), dvec2(0.0, last.y), last].map(|corner| turn * corner);
    let first = corners.into_iter().fold(DVec2::MAX, DVec2::min);
    let span = (corners.into_iter().fold(DVec2::MIN, DVec2::max) - first).round().as_u64vec2();
    let size = checked_size(span.x.saturating_add(1), span.y.saturating_add(1))?;
    let sample_from_stored = DAffine2::from_mat2_translation(turn, -first);
    let stored_from_sample = sample_from_stored.inverse();

    let value = |sample: IVec2| {
        let point = stored_from_sample.transform_point2(sample.as_dvec2());
        if point.min_element() < 0.0 || point.cmpgt(last).any() {
            return f32::NAN;
        }
        // A sample that is met exactly takes nothing from its neighbours, which may be voids.
        let (low, high, place) = (point.as_uvec2(), point.ceil().as_uvec2(), point.fract().as_vec2());
        let at = |x: u32, y: u32| {
            Some(decoded.values[(y * decoded.size.x + x) as usize])
                .filter(|&value| is_height(value))
                .unwrap_or(f32::NAN)
        };
        let row = |y: u32| at(low.x, y).lerp(at(high.x, y), place.x);
        row(low.y).lerp(row(high.y), place.y)
    };
    let mut values = Vec::with_capacity(size.element_product() as usize);
    values.extend(samples_of(IRect { min: IVec2::ZERO, max: size.as_ivec2() - 1 }).map(value));
    let place = decoded.place.map(|place| MapPlace { from_sample: place.from_sample * stored_from_sample, ..place });
    Ok((
        Decoded { size, values, meaning: decoded.meaning, steps, place },
        Stored { size: decoded.size, sample_from_stored },
    ))
}
