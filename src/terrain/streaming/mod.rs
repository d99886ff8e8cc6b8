//! Fetches the tiles of a streamed map that cameras, bodies and areas need, and its imagery.

mod cache;
mod imagery;
mod wants;

pub use imagery::TerrainImagery;

use bevy::{camera::visibility::RenderLayers, prelude::*};

use super::{
    atlas::{Viewers, data_spacing},
    components::{Terrain, TerrainDetail, TerrainStatus},
    error::TerrainError,
    field::{Field, FollowSources, Ground, ReportChanges},
    schedule::{TerrainStage, TerrainState},
    source::HeightSource,
    space::Placement,
};
use crate::settings::within;
use cache::TileCache;
use wants::Wants;

/// How long the first picture waits for finer tiles, which would have it baked all over again.
const GATHERING_SECONDS: f64 = 1.0;

/// Asks for the finest heights around an entity on every streamed terrain, and tells when they are there. It needs
/// no camera or renderer.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TerrainArea};
/// fn build_village(mut commands: Commands, site: Single<(Entity, &TerrainArea, &Transform)>, terrain: TerrainQuery) {
///     let (entity, area, place) = *site;
///     if area.is_loaded() {
///         info!("the well is at {:?}", terrain.height(place.translation.xz()));
///         commands.entity(entity).despawn();
///     }
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct TerrainArea {
    /// In world units.
    #[reflect(@0.0..=10_000.0_f32)]
    pub radius: f32,
    is_loaded: bool,
}

impl TerrainArea {
    /// The ground within `radius`.
    pub const fn new(radius: f32) -> Self {
        Self { radius, is_loaded: false }
    }

    /// Whether there is a terrain, and queries within it have their final answers on all.
    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }
}

impl Default for TerrainArea {
    fn default() -> Self {
        Self::new(64.0)
    }
}

#[derive(Component, Default)]
pub(super) struct TileStream {
    cache: Option<TileCache>,
    /// When it began, in seconds of real time.
    begun: f64,
    has_been_complete: bool,
    /// The samples that bodies are near.
    pub underfoot: Vec<IRect>,
}

pub(super) struct StreamingPlugin;

impl Plugin for StreamingPlugin {
    fn build(&self, app: &mut App) {
        let release = |removed: On<Remove, Terrain>, mut streams: Query<&mut TileStream>| {
            streams.get_mut(removed.entity).into_iter().for_each(|mut stream| *stream = default());
        };
        let after_field = (
            report_areas.run_if(any_with_component::<TerrainArea>),
            imagery::drape.run_if(any_with_component::<imagery::Draping>.and_then(resource_exists::<Assets<Image>>)),
        );
        app.register_type::<TerrainArea>()
            .register_type::<TerrainImagery>()
            .register_required_components::<Terrain, TileStream>()
            .add_observer(release)
            .add_systems(
                PostUpdate,
                (stream_tiles.before(FollowSources), after_field.after(ReportChanges)).in_set(TerrainStage::Field),
            );
    }
}

/// The samples within a world `radius` of a point, and those of the cells at its rim.
pub(super) fn samples_around(field: &Field, placement: &Placement, center: Vec3, radius: f32) -> Option<IRect> {
    let center = placement.to_sample(center).xz();
    let reach = f64::from(within(radius, 0.0..=f32::MAX)) / placement.scale().xz() + 2.0;
    field.grid.samples_within(center - reach, center + reach)
}

fn stream_tiles(
    mut terrains: Query<(
        (&Terrain, &TerrainDetail, &GlobalTransform, Option<&RenderLayers>),
        (&mut TileStream, &mut Ground, &mut TerrainStatus),
    )>,
    areas: Query<(&TerrainArea, &GlobalTransform)>,
    viewers: Viewers,
    (state, time): (Res<State<TerrainState>>, Option<Res<Time<Real>>>),
) {
    let now = time.map_or(0.0, |time| time.elapsed_secs_f64());
    for ((terrain, detail, transform, layers), (mut stream, mut ground, mut status)) in &mut terrains {
        let map = if let HeightSource::Tiles(map) = &terrain.source { Some(map) } else { None };
        if map != stream.cache.as_ref().map(|cache| &cache.map) {
            *stream = TileStream { cache: map.cloned().map(TileCache::new), begun: now, ..default() };
            ground.set_mosaic(None, Vec::new());
            ground.tile_error = None;
            (status.tiles_pending, status.first_tiles_pending, status.tiles_gathering) = default();
            (status.map_tiles_missing, status.map_bytes) = default();
        }
        let TileStream { cache: Some(cache), begun, has_been_complete, underfoot } = &mut *stream else { continue };
        cache.map = map.cloned().unwrap_or_else(|| cache.map.clone());

        let placed = ground
            .placed(terrain, transform)
            .filter(|(field, _)| field.source.mosaic().is_some_and(|own| own.map == cache.map));
        let wants = placed.map(|(field, placement)| {
            let mut demand = viewers.demand(terrain, detail, layers, field, &placement);
            demand.cameras.retain(|_| *state.get() != TerrainState::Off);
            let of_areas = areas
                .iter()
                .filter_map(|(area, place)| samples_around(field, &placement, place.translation(), area.radius));
            let areas = of_areas.chain(underfoot.iter().copied()).collect();
            Wants { demand, areas, data_spacing: data_spacing(detail), height_scale: terrain.height_scale }
        });
        let progress = cache.advance(wants.as_ref(), now, *has_been_complete);
        if let Some(changed) = progress.changed {
            ground.set_mosaic(cache.mosaic.clone(), changed);
        }
        ground.tile_error = cache.failure.clone().map(TerrainError::Heightmap);

        let is_pending = wants.is_none() || progress.is_busy;
        if !is_pending && !std::mem::replace(has_been_complete, true) {
            ground.restart_loading();
        }
        let report = TerrainStatus {
            map_tiles_missing: progress.missing,
            map_bytes: cache.bytes,
            tiles_pending: is_pending,
            first_tiles_pending: !*has_been_complete,
            tiles_gathering: !*has_been_complete && now - *begun < GATHERING_SECONDS,
            ..status.clone()
        };
        status.set_if_neq(report);
    }
}

fn report_areas(
    mut areas: Query<(&mut TerrainArea, &GlobalTransform)>,
    terrains: Query<(&Terrain, &GlobalTransform, &Ground)>,
) {
    for (mut area, place) in &mut areas {
        let is_there = |(terrain, transform, ground): (_, _, &Ground)| {
            let Some((field, placement)) = ground.placed(terrain, transform) else { return false };
            let samples = samples_around(field, &placement, place.translation(), area.radius);
            field.source.mosaic().zip(samples).is_none_or(|(mosaic, samples)| mosaic.is_final(samples))
        };
        let is_loaded = !terrains.is_empty() && terrains.iter().all(is_there);
        area.reborrow().map_unchanged(|area| &mut area.is_loaded).set_if_neq(is_loaded);
    }
}
