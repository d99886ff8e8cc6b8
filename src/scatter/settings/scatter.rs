//! The [`Scatter`] component, and its preset.

use bevy::prelude::*;

use super::{Grass, ScatterKind, ScatterStatus};
use crate::{
    scatter::plants::Plant,
    settings::{FoldedInParts, builders},
    terrain::Band,
};

/// What grows on a terrain. Put it on the terrain's entity.
///
/// What stands at a place depends only on these settings and the ground there. So a server has the same
/// instances as a client, and a wood that streams out and in again is the same wood.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::prelude::*;
/// use bevy_relief::{scatter::{Scatter, ScatterKind, ScatterModel}, terrain::Band};
///
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let palms = ScatterKind::new("Palm", ScatterModel::scene(assets.load("palm.glb#Scene0")))
///         .with_density(0.005)
///         .with_layers(["Sand"])
///         .with_water_distance(Band::below(30.0, 20.0));
///     commands.spawn((Terrain::landscape(0), Scatter::temperate().with_kind(palms)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone, @FoldedInParts)]
#[require(ScatterStatus)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct Scatter {
    /// Each keeps clear of those before it, so list the large ones first. At most [`Scatter::MAX_KINDS`].
    pub kinds: Vec<ScatterKind>,
    /// Blades around each camera.
    pub grass: Option<Grass>,
    /// Each gives other places.
    pub seed: u32,
    /// The memory for the instances around one camera, in MiB. Densities that could pass it are thinned
    /// evenly, so a server needs the same value as its clients.
    #[reflect(@1..=4096_u32)]
    pub budget_mib: u32,
}

/// Nothing grows.
impl Default for Scatter {
    fn default() -> Self {
        Self::new([])
    }
}

impl Scatter {
    /// The most kinds on one terrain.
    pub const MAX_KINDS: usize = 64;

    /// These kinds, and no grass.
    pub fn new(kinds: impl IntoIterator<Item = ScatterKind>) -> Self {
        Self { kinds: kinds.into_iter().collect(), grass: None, seed: 0, budget_mib: 256 }
    }

    /// Broadleaf woods in the valleys, conifers up to a tree line, bushes, rocks and grass, for a terrain in
    /// metres. It needs no files.
    ///
    /// Its plants grow on the layers named "Grass", "Dry grass" and "Earth", and it takes heights to be relative.
    pub fn temperate() -> Self {
        let soil = ["Grass", "Dry grass", "Earth"];
        let conifers = ScatterKind::from_plant("Conifer", Plant::Conifer, 3)
            .with_density(0.011)
            .with_heights(Band::between(0.03, 0.3, 0.1))
            .with_slopes(Band::below(36.0, 6.0))
            .with_layers(soil)
            .with_clumping(1.0)
            .with_clump_size(260.0);
        let broadleaves = ScatterKind::from_plant("Broadleaf", Plant::Broadleaf, 3)
            .with_density(0.005)
            .with_heights(Band::below(0.07, 0.08))
            .with_slopes(Band::below(28.0, 6.0))
            .with_layers(soil)
            .with_clumping(0.97)
            .with_clump_size(130.0);
        let rocks = ScatterKind::from_plant("Rock", Plant::Rock, 3)
            .with_density(0.002)
            .with_slopes(Band::below(38.0, 6.0))
            .with_clumping(0.9)
            .with_clump_size(40.0);
        let bushes = ScatterKind::from_plant("Bush", Plant::Bush, 2)
            .with_density(0.008)
            .with_heights(Band::below(0.36, 0.1))
            .with_slopes(Band::below(36.0, 6.0))
            .with_layers(soil)
            .with_clumping(0.95)
            .with_clump_size(30.0);
        Self::new([conifers, broadleaves, rocks, bushes]).with_grass(Grass::default())
    }

    /// Adds a kind after the others.
    #[must_use]
    pub fn with_kind(mut self, kind: ScatterKind) -> Self {
        self.kinds.push(kind);
        self
    }

    builders! {
        with_grass => grass: Grass,
        with_seed => seed: u32,
        with_budget_mib => budget_mib: u32,
    }

    pub(in crate::scatter) fn used(&self) -> &[ScatterKind] {
        &self.kinds[..self.kinds.len().min(Self::MAX_KINDS)]
    }
}
