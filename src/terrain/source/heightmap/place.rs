//! Where a map lies on the Earth.

use bevy::math::{DAffine2, DMat2, DVec2, UVec2, Vec2, dvec2};
use serde::{Deserialize, Serialize};

use super::geo::{Coordinates, ECCENTRICITY_SQUARED, RADIUS, metres_per_degree};

/// A place on the Earth, in degrees of WGS 84.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// let metres = LatLon::new(44.27, -71.30).distance(LatLon::new(44.32, -71.29));
/// assert!((5000.0..6000.0).contains(&metres));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LatLon {
    /// North of the equator.
    pub latitude: f64,
    /// East of Greenwich.
    pub longitude: f64,
}

impl LatLon {
    /// The place at this [`latitude`](Self::latitude) and [`longitude`](Self::longitude).
    pub const fn new(latitude: f64, longitude: f64) -> Self {
        Self { latitude, longitude }
    }

    /// Metres along the ground, at sea level. It is right to 0.1% up to some 300 km.
    pub fn distance(self, other: Self) -> f64 {
        let east = (other.longitude - self.longitude + 180.0).rem_euclid(360.0) - 180.0;
        (dvec2(east, other.latitude - self.latitude) * metres_per_degree(self.latitude.midpoint(other.latitude)))
            .length()
    }

    /// From 0 to 1 across the square of web maps, from its north-west corner.
    pub(crate) fn in_web_square(self) -> DVec2 {
        let northing = self.latitude.clamp(-85.06, 85.06).to_radians().tan().asinh();
        dvec2(self.longitude / 360.0 + 0.5, 0.5 - northing / std::f64::consts::TAU)
    }
}

/// Ties a map's samples to its coordinate system. [`TerrainPlaces`](crate::terrain::TerrainPlaces) puts it to use.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// // A sample for each second of arc, from 45° north and 72° west.
/// let place = MapPlace::geographic(LatLon::new(45.0, -72.0), bevy::math::DVec2::splat(1.0 / 3600.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapPlace {
    pub(in crate::terrain::source) coordinates: Coordinates,
    /// EPSG's code for a projection; 0 if there is none, or it is not known.
    pub(in crate::terrain::source) system: u16,
    /// From a column and row to the map's own coordinates.
    pub(crate) from_sample: DAffine2,
}

impl MapPlace {
    /// For a map whose first sample is at `north_west`, and whose samples are this many `degrees` apart, east and south.
    pub fn geographic(north_west: LatLon, degrees: DVec2) -> Self {
        Self::north_up(Coordinates::Degrees, dvec2(north_west.longitude, north_west.latitude), degrees)
    }

    /// For one in a projection, such as UTM: the easting and northing of its first sample, and the distance between samples.
    pub fn projected(north_west: DVec2, cell_size: DVec2) -> Self {
        Self::north_up(Coordinates::Lengths, north_west, cell_size)
    }

    /// For web tiles of this side, starting with a tile of this zoom.
    pub(in crate::terrain::source) fn of_web_tiles(zoom: u32, first_tile: DVec2, tile_side: u32) -> Self {
        let world = std::f64::consts::TAU * RADIUS;
        let cell = world / (f64::from(zoom).exp2() * f64::from(tile_side));
        let first = (first_tile * f64::from(tile_side) + 0.5) * cell - world / 2.0;
        Self::north_up(Coordinates::WebMercator, dvec2(first.x, -first.y), DVec2::splat(cell))
    }

    fn north_up(coordinates: Coordinates, first: DVec2, step: DVec2) -> Self {
        let from_sample = DAffine2::from_mat2_translation(DMat2::from_diagonal(dvec2(step.x, -step.y)), first);
        Self { coordinates, system: 0, from_sample }
    }

    /// `from_pixel` counts from the first pixel's corner.
    pub(super) fn of_pixels(coordinates: Coordinates, from_pixel: DAffine2) -> Self {
        Self { coordinates, system: 0, from_sample: from_pixel * DAffine2::from_translation(DVec2::splat(0.5)) }
    }

    /// Metres on the ground between samples, at the middle of a map of this size.
    pub(in crate::terrain::source) fn cell_size(&self, size: UVec2) -> Vec2 {
        let steps = self.coordinates.steps(self.from_sample * DAffine2::from_translation(DVec2::splat(-0.5)), size);
        dvec2(steps.x_axis.length(), steps.y_axis.length()).as_vec2()
    }

    /// Where a column and row of the map lie. Nothing for a regional projection.
    pub fn lat_lon_of(&self, sample: DVec2) -> Option<LatLon> {
        self.lat_lon(self.from_sample.transform_point2(sample))
    }

    /// The same for the map's own coordinates.
    pub(crate) fn lat_lon(&self, point: DVec2) -> Option<LatLon> {
        let radians = point / RADIUS;
        let latitude = match self.coordinates {
            Coordinates::Lengths => return None,
            Coordinates::Degrees => return Some(LatLon::new(point.y, point.x)),
            Coordinates::PlateCarree => radians.y,
            Coordinates::WebMercator => radians.y.sinh().atan(),
            // Each round gains two digits.
            Coordinates::Mercator => {
                (0..6).fold(0.0, |latitude, _| (radians.y + flattening_at(latitude)).sinh().atan())
            }
        };
        Some(LatLon::new(latitude.to_degrees(), radians.x.to_degrees()))
    }

    /// The way back.
    pub(crate) fn point_of(&self, place: LatLon) -> Option<DVec2> {
        let latitude = place.latitude.to_radians();
        let northing = match self.coordinates {
            Coordinates::Lengths => return None,
            Coordinates::Degrees => return Some(dvec2(place.longitude, place.latitude)),
            Coordinates::PlateCarree => latitude,
            Coordinates::WebMercator => latitude.tan().asinh(),
            Coordinates::Mercator => latitude.tan().asinh() - flattening_at(latitude),
        };
        Some(RADIUS * dvec2(place.longitude.to_radians(), northing))
    }
}

/// What the ellipsoid takes from a sphere's northing in Mercator's projection, in radii.
fn flattening_at(latitude: f64) -> f64 {
    let eccentricity = ECCENTRICITY_SQUARED.sqrt();
    eccentricity * (eccentricity * latitude.sin()).atanh()
}
