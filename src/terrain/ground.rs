//! Keeps each terrain's [`Field`] in step with its settings and assets.

use std::sync::Arc;

use bevy::{asset::LoadState, prelude::*};

use super::{
    HeightFn, HeightSource, Heightmap, Terrain, TerrainError, TerrainStatus,
    edit::store::EditStore,
    field::{Field, Heights, MAX_HEIGHT},
    grid::{Grid, Placement, require, require_length},
    landscape::Landscape,
};

/// The computed side of a [`Terrain`]. It needs no renderer.
#[derive(Component, Default)]
pub(super) struct Ground {
    /// Nothing while a file loads or the settings are unusable.
    pub field: Option<Field>,
    /// Counts the times that every sample has changed at once.
    pub revision: u32,
    /// The rectangles of samples edited since the end of the last frame.
    pub edited: Vec<IRect>,
    /// Whether the layers' textures are still being prepared.
    pub textures_pending: bool,
    recipe: Option<Recipe>,
    /// The edits, while there is no field to hold them.
    parked_edits: Arc<EditStore>,
}

/// Everything that decides the source's samples.
#[derive(PartialEq)]
struct Recipe {
    grid: Grid,
    source: HeightSource,
    heightmap: Option<Heightmap>,
    feature_size: f64,
    height_scale: f32,
}

impl Ground {
    /// The field and where it lies, if the terrain is usable.
    pub fn placed(&self, terrain: &Terrain, transform: &GlobalTransform) -> Option<(&Field, Placement)> {
        let field = self.field.as_ref()?;
        Some((field, Placement::new(&field.grid, terrain.origin, transform).ok()?))
    }

    fn follow(&mut self, recipe: Option<Recipe>) {
        if self.recipe == recipe {
            return;
        }
        if let Some(field) = self.field.take() {
            self.parked_edits = field.edits;
        }
        self.field = recipe.as_ref().and_then(|recipe| {
            let generated = |function| Heights::Generated { function, feature_size: recipe.feature_size };
            let heights = match &recipe.source {
                HeightSource::Heightmap(_) => Heights::Map(recipe.heightmap.clone()?),
                HeightSource::Function(function) => generated(function.clone()),
                HeightSource::Landscape { seed } => {
                    let landscape = Landscape::new(*seed);
                    generated(HeightFn::new(move |x, z| landscape.height((x, z).into())))
                }
            };
            let edits = std::mem::take(&mut self.parked_edits);
            Some(Field::new(recipe.grid, heights, recipe.height_scale, edits))
        });
        self.recipe = recipe;
        self.revision += 1;
    }
}

/// Nothing while the heightmap loads.
fn recipe(
    terrain: &Terrain,
    heightmaps: Option<&Assets<Heightmap>>,
    server: Option<&AssetServer>,
) -> Result<Option<Recipe>, TerrainError> {
    let mut heightmap = None;
    if let HeightSource::Heightmap(handle) = &terrain.source {
        heightmap = heightmaps.and_then(|heightmaps| heightmaps.get(handle));
        if heightmap.is_none() {
            return match server.map(|server| server.load_state(handle)) {
                Some(LoadState::Failed(error)) => Err(TerrainError::Heightmap(error.to_string())),
                _ => Ok(None),
            };
        }
    }
    let is_height = |height: f32| height.abs() <= MAX_HEIGHT;
    require(is_height(terrain.height_scale), "height_scale", "finite, within ±1e9")?;
    require(terrain.water_level.is_none_or(is_height), "water_level", "finite, within ±1e9")?;
    Ok(Some(Recipe {
        grid: Grid::new(terrain, heightmap)?,
        source: terrain.source.clone(),
        heightmap: heightmap.cloned(),
        feature_size: require_length(terrain.feature_size, "feature_size")?,
        height_scale: terrain.height_scale,
    }))
}

pub(super) fn refresh_ground(
    mut terrains: Query<(Entity, &Terrain, &GlobalTransform, &mut Ground, &mut TerrainStatus)>,
    heightmaps: Option<Res<Assets<Heightmap>>>,
    server: Option<Res<AssetServer>>,
) {
    for (entity, terrain, transform, mut ground, mut status) in &mut terrains {
        let recipe = recipe(terrain, heightmaps.as_deref(), server.as_deref());
        let mut error = recipe.as_ref().err().cloned();
        let revision = ground.revision;
        ground.follow(recipe.ok().flatten());
        if ground.revision != revision {
            (status.loaded, status.settled) = (false, false);
        }
        if let Some(field) = &ground.field {
            error = Placement::new(&field.grid, terrain.origin, transform)
                .err()
                .or(field.first_bad_point().map(TerrainError::BadHeight));
        }
        if status.error != error {
            // The asset server has already logged why a file did not load.
            if let Some(error) = error.as_ref().filter(|error| !matches!(error, TerrainError::Heightmap(_))) {
                error!("terrain {entity}: {error}");
            }
            status.error = error;
        }
    }
}

/// Where nothing is drawn, a terrain is loaded as soon as it has samples.
pub(super) fn report_undrawn(mut terrains: Query<(&Ground, &mut TerrainStatus)>) {
    for (ground, mut status) in &mut terrains {
        let ready = ground.field.is_some();
        if (status.loaded, status.settled) != (ready, ready) {
            (status.loaded, status.settled) = (ready, ready);
        }
    }
}

pub(super) fn forget_edits(mut terrains: Query<&mut Ground>) {
    terrains.iter_mut().for_each(|mut ground| ground.edited.clear());
}
