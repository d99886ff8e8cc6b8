//! Erosion: a bake that turns a source into a heightmap that rain has shaped.

mod carve;
mod drainage;
mod outcome;
mod plane;

pub use outcome::{Eroded, ErodedStream};

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use bevy::{
    prelude::*,
    tasks::{Task, futures::check_ready, futures_lite::future::block_on},
};

use super::{
    components::{Terrain, TerrainExtent, TerrainStatus},
    field::{Field, Ground},
    level::OpenLevels,
    query::{TerrainQuery, TerrainSnapshot},
    schedule::{TerrainStage, TerrainSystems},
    source::{HeightSource, Resampling, heightmap::Heightmap},
};
use crate::{background, settings::builders};
use carve::Carving;
use plane::Plane;

const MIN_SIDE: u32 = 17;
const MAX_SIDE: u32 = 8193;
/// The part of the time that reading the source takes, more or less.
const READING_SHARE: f32 = 0.2;

/// Erodes a bounded [`Terrain`] in the background: valleys branch, ridges sharpen and scree gathers.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::Erode};
/// fn setup(mut commands: Commands) {
///     commands.spawn((Terrain::landscape(7), Erode::default()));
/// }
/// ```
///
/// Meanwhile the entity has an [`ErosionProgress`], and [`terrain_loaded`](super::terrain_loaded) waits.
/// Then the terrain's source becomes the new heightmap, and [`Eroded`] takes this component's place.
/// Modifiers and edits stay, over the new ground. Remove it to give up.
///
/// The same source and settings give the same bits on every machine.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct Erode {
    /// The most samples along a side of the heightmap, up to 8193. The time grows with their number.
    #[reflect(@17..=8193_u32)]
    pub resolution: u32,
    /// How deep the valleys are cut, from 0 to 4.
    #[reflect(@0.0..=4.0_f32)]
    pub strength: f32,
    /// Rivers end at this height, and lower ground stays as it is. Without it, the terrain's `water_level`.
    pub sea_level: Option<f32>,
    /// Each gives other valleys in the same mountains.
    pub seed: u32,
}

impl Default for Erode {
    fn default() -> Self {
        Self { resolution: 2049, strength: 1.0, sea_level: None, seed: 0 }
    }
}

/// Why a terrain cannot be eroded.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn erode_now(terrain: &TerrainSnapshot) -> Result<Eroded, ErosionError> {
///     Erode::default().with_resolution(513).bake(terrain, |_| true)
/// }
/// ```
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErosionError {
    /// It has no edge.
    #[error("an endless terrain cannot be eroded, since its rivers would have nowhere to go; give it a size")]
    Endless,
    /// A field of [`Erode`] has a value that cannot be used, or the terrain is too small.
    #[error("erosion needs {0}")]
    Setting(&'static str),
    /// The caller gave up.
    #[error("erosion was cancelled")]
    Cancelled,
}

impl Erode {
    builders! {
        with_resolution => resolution: u32,
        with_strength => strength: f32,
        with_sea_level => sea_level: f32,
        with_seed => seed: u32,
    }

    /// Erodes a terrain's source on this thread, and leaves the terrain alone. `report` is given the part
    /// that is done, from 0 to 1, and returns whether to go on.
    pub fn bake(&self, terrain: &TerrainSnapshot, report: impl FnMut(f32) -> bool) -> Result<Eroded, ErosionError> {
        block_on(self.bake_with_pauses(terrain, report))
    }

    async fn bake_with_pauses(
        &self,
        terrain: &TerrainSnapshot,
        mut report: impl FnMut(f32) -> bool,
    ) -> Result<Eroded, ErosionError> {
        let (settings, field) = terrain.parts();
        let samples = self.samples_for(field)?;
        let size = (field.grid.cell_size * field.grid.bounds().size().as_dvec2()).as_vec2();
        let source =
            read_source(field, samples, |done| report(READING_SHARE * done)).await.ok_or(ErosionError::Cancelled)?;

        let sea_level = self.sea_level.or(settings.water_level).unwrap_or(f32::MIN);
        let carving = Carving { size: size.into(), sea_level, strength: self.strength, seed: self.seed };
        let carved =
            carving.carve(source, |done| report(READING_SHARE.lerp(1.0, done))).await.ok_or(ErosionError::Cancelled)?;
        Eroded::new(carved, size, field)
    }

    fn samples_for(&self, field: &Field) -> Result<UVec2, ErosionError> {
        let require = |holds: bool, need| holds.then_some(()).ok_or(ErosionError::Setting(need));
        let cells = field.grid.cells.ok_or(ErosionError::Endless)?.as_uvec2();
        require((MIN_SIDE..=MAX_SIDE).contains(&self.resolution), "a `resolution` from 17 to 8193")?;
        require((0.0..=4.0).contains(&self.strength), "a `strength` from 0 to 4")?;
        require(self.sea_level.is_none_or(f32::is_finite), "a finite `sea_level`")?;
        require(cells.min_element() + 1 >= MIN_SIDE, "a terrain of at least 17 samples a side")?;
        let shrink = (f64::from(self.resolution - 1) / f64::from(cells.max_element())).min(1.0);
        Ok(((cells.as_dvec2() * shrink).round().as_uvec2() + 1).max(UVec2::splat(MIN_SIDE)))
    }
}

/// The source's heights at `samples` points from edge to edge. Nothing if `report` returns false.
async fn read_source(field: &Field, samples: UVec2, mut report: impl FnMut(f32) -> bool) -> Option<Plane> {
    let step = field.grid.bounds().size().as_dvec2() / (samples - 1).as_dvec2();
    let mut values = Vec::with_capacity(samples.element_product() as usize);
    for z in 0..samples.y {
        values.extend((0..samples.x).map(|x| field.source_height_between(uvec2(x, z).as_dvec2() * step)));
        report(z as f32 / samples.y as f32).then_some(())?;
        background::pause().await;
    }
    Some(Plane { columns: samples.x as usize, rows: samples.y as usize, values })
}

/// On a terrain while it is being [eroded](Erode).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// fn fill_bar(erosion: Single<&ErosionProgress>) {
///     info!("{:.0}%", 100.0 * erosion.fraction());
/// }
/// ```
#[derive(Component)]
pub struct ErosionProgress {
    /// The bits of an f32. The task gives up once it alone has this.
    done: Arc<AtomicU32>,
    task: Task<Result<Eroded, ErosionError>>,
    /// What it was begun for.
    settings: Erode,
    source: u64,
}

impl ErosionProgress {
    /// From 0 to 1.
    pub fn fraction(&self) -> f32 {
        f32::from_bits(self.done.load(Ordering::Relaxed))
    }

    fn begin(settings: &Erode, terrain: TerrainSnapshot) -> Self {
        let done = Arc::new(AtomicU32::new(0));
        let source = terrain.parts().1.source.serial;
        let (shared, copy) = (Arc::downgrade(&done), settings.clone());
        let report = move |fraction: f32| {
            shared.upgrade().inspect(|done| done.store(fraction.to_bits(), Ordering::Relaxed)).is_some()
        };
        let task = background::spawn(async move { copy.bake_with_pauses(&terrain, report).await });
        Self { done, task, settings: settings.clone(), source }
    }
}

pub(super) struct ErosionPlugin;

impl Plugin for ErosionPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<Erode>()
            .add_systems(
                PreUpdate,
                finish_erosion.run_if(any_with_component::<Terrain>).before(OpenLevels).in_set(TerrainSystems),
            )
            .add_systems(
                PostUpdate,
                begin_erosion
                    .run_if(any_with_component::<Terrain>)
                    .after(TerrainStage::Field)
                    .before(TerrainStage::Atlas)
                    .in_set(TerrainSystems),
            );
    }
}

fn begin_erosion(
    mut commands: Commands,
    mut terrains: Query<(Entity, &Ground, &mut TerrainStatus, Option<&Erode>, Option<&ErosionProgress>), With<Terrain>>,
    query: TerrainQuery,
) {
    for (entity, ground, mut status, erode, progress) in &mut terrains {
        if status.erosion_pending != erode.is_some() {
            status.erosion_pending = erode.is_some();
        }
        let is_current = |progress: &ErosionProgress| {
            Some(&progress.settings) == erode
                && ground.field().is_some_and(|field| field.source.serial == progress.source)
        };
        if progress.is_some_and(is_current) {
            continue;
        }
        match erode.and_then(|erode| Some((erode, query.snapshot(entity)?))) {
            Some((erode, terrain)) => _ = commands.entity(entity).try_insert(ErosionProgress::begin(erode, terrain)),
            None if progress.is_some() => _ = commands.entity(entity).try_remove::<ErosionProgress>(),
            None => {}
        }
    }
}

fn finish_erosion(
    mut commands: Commands,
    mut terrains: Query<(Entity, &mut Terrain, &Ground, &mut ErosionProgress), With<Erode>>,
    mut heightmaps: Option<ResMut<Assets<Heightmap>>>,
) {
    for (entity, mut terrain, ground, mut progress) in &mut terrains {
        let Some(outcome) = check_ready(&mut progress.task) else { continue };
        commands.entity(entity).try_remove::<(Erode, ErosionProgress)>();
        let outcome = outcome.and_then(|eroded| {
            let heightmaps =
                heightmaps.as_mut().ok_or(ErosionError::Setting("`AssetPlugin`, added before `TerrainPlugin`"))?;
            Ok((heightmaps.add(eroded.heightmap.clone()), eroded))
        });
        match (outcome, ground.field()) {
            (Ok((handle, eroded)), Some(field)) => {
                take_source(&mut terrain, field, handle, eroded.heightmap.size());
                commands.entity(entity).try_insert(eroded);
            }
            (Err(error), _) => error!("terrain {entity}: {error}"),
            _ => {}
        }
    }
}

/// The terrain keeps its size, and about its cells.
fn take_source(terrain: &mut Terrain, field: &Field, heightmap: Handle<Heightmap>, samples: UVec2) {
    let cells = field.grid.bounds().size();
    let is_coarser = (samples - 1).as_ivec2() != cells;
    let finer = Resampling::new(field.grid.cell_size.min_element() as f32);
    *terrain = Terrain {
        source: HeightSource::Heightmap(heightmap),
        extent: TerrainExtent::Size((field.grid.cell_size * cells.as_dvec2()).as_vec2()),
        height_scale: 1.0,
        crop: None,
        resampling: is_coarser.then_some(finer),
        ..terrain.clone()
    };
}
