//! Between the world, a map's own coordinates, and latitude and longitude.

use bevy::{
    math::{DAffine2, DMat2, DVec2},
    prelude::*,
};

use super::placed::Placed;
use crate::terrain::source::heightmap::{LatLon, MapPlace};

/// Where one terrain's ground lies on the Earth, from [`TerrainQuery::places`](super::TerrainQuery::places).
///
/// Points of the world are x and z. A map has one cell size, which is true at its middle latitude, so across
/// degrees of latitude world lengths drift from true ones; [`LatLon::distance`] does not.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::LatLon};
/// fn summit(query: &TerrainQuery, terrain: Entity) -> Option<Vec3> {
///     let point = query.places(terrain)?.world_of(LatLon::new(44.2706, -71.3033))?;
///     Some(query.ground(point)?.position)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TerrainPlaces {
    place: MapPlace,
    coordinates_from_world: DAffine2,
}

impl TerrainPlaces {
    pub(super) fn of(placed: &Placed) -> Option<Self> {
        let (place, (_, map_from_grid)) = placed.field.source.place_on_earth().zip(placed.field.frame.map)?;
        let axes = placed.placement.world_from_sample;
        let world_from_grid = DAffine2::from_mat2_translation(
            DMat2::from_cols(axes.x_axis.xz(), axes.z_axis.xz()),
            axes.translation.xz(),
        );
        Some(Self { place, coordinates_from_world: place.from_sample * map_from_grid * world_from_grid.inverse() })
    }

    /// Nothing for a map in a regional projection, such as UTM, which has only [`coordinates_at`](Self::coordinates_at).
    pub fn lat_lon_at(&self, world: Vec2) -> Option<LatLon> {
        self.place.lat_lon(self.coordinates_at(world))
    }

    /// The way back. The point may lie beyond the terrain's edge.
    pub fn world_of(&self, place: LatLon) -> Option<Vec2> {
        self.place.point_of(place).map(|coordinates| self.world_of_coordinates(coordinates))
    }

    /// The map's own easting and northing; for a geographic map, longitude and latitude.
    pub fn coordinates_at(&self, world: Vec2) -> DVec2 {
        self.coordinates_from_world.transform_point2(world.as_dvec2())
    }

    /// The way back.
    pub fn world_of_coordinates(&self, coordinates: DVec2) -> Vec2 {
        self.coordinates_from_world.inverse().transform_point2(coordinates).as_vec2()
    }
}
