//! One kind of thing that is scattered, and its rules.

use std::{ops::RangeInclusive, sync::Arc};

use bevy::{math::DVec2, prelude::*};

use super::{InCode, ScatterModel};
use crate::{
    scatter::plants::Plant,
    settings::{builders, within},
    terrain::Band,
};

pub(in crate::scatter) type MaskFn = dyn Fn(DVec2) -> f32 + Send + Sync;

/// Trees, rocks or the like, and where they stand. Lengths are in the terrain's units.
///
/// None stands in a hole, in water, or on a road or pad. Each rule thins the density further.
///
/// ```
/// use bevy_relief::{scatter::{Plant, ScatterKind}, terrain::Band};
///
/// let reeds = ScatterKind::from_plant("Willow", Plant::Bush, 2)
///     .with_density(0.05)
///     .with_water_distance(Band::below(8.0, 4.0))
///     .with_mask_fn(|point| if point.x < 0.0 { 1.0 } else { 0.0 });
/// ```
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct ScatterKind {
    /// Its places, its ids and its edits go by this, so they survive a reordering of the kinds.
    pub name: String,
    /// Each instance has one of these. At most [`ScatterKind::MAX_MODELS`].
    pub models: Vec<ScatterModel>,
    /// Instances for each square unit, where every rule holds. At most 0.65 / `spacing`².
    #[reflect(@0.0..=100.0_f32)]
    pub density: f32,
    /// The least distance between two, seen from above. Between two kinds, the mean of theirs.
    #[reflect(@0.0..=1000.0_f32)]
    pub spacing: f32,
    /// Counted as the terrain's layers count them; see [`LayerHeights`](crate::terrain::LayerHeights).
    /// With [`Band::NONE`] it grows only where it is painted.
    pub heights: Band,
    /// In degrees from level.
    pub slopes: Band,
    /// The names of the terrain's layers that must cover half the ground or more. With none, it grows on any.
    pub layers: Vec<String>,
    /// It is measured to an eighth of the band's farthest end, which is at most 1000.
    pub water_distance: Band,
    /// From 0 for an even spread to 1 for twice the density on half the ground, and none on the rest.
    #[reflect(@0.0..=1.0_f32)]
    pub clumping: f32,
    /// About how wide a clump is.
    #[reflect(@0.1..=10_000.0_f32)]
    pub clump_size: f32,
    /// An image that is stretched over a bounded terrain. Its first channel multiplies the density.
    pub mask: Option<Handle<Image>>,
    /// Each instance is scaled by a factor from this range.
    pub scale: RangeInclusive<f32>,
    /// Each is turned about its own axis by an angle from this range, in degrees.
    pub turn: RangeInclusive<f32>,
    /// Each leans to any side by an angle from this range, in degrees.
    pub lean: RangeInclusive<f32>,
    /// From 0 for upright to 1 for square to the ground.
    #[reflect(@0.0..=1.0_f32)]
    pub align: f32,
    /// How far it bends in the [`Wind`](super::Wind): 0 for a rock, and 1 for a tree.
    #[reflect(@0.0..=10.0_f32)]
    pub sway: f32,
    /// How far from a camera it is drawn.
    #[reflect(@0.0..=100_000.0_f32)]
    pub range: f32,
    /// Where impostors take over from the meshes. Without one, that is 8 times the size of its largest
    /// instance. Past `range` there are none.
    pub impostor_distance: Option<f32>,
    /// What bodies meet, with the `avian` feature.
    pub collider: Option<ScatterCollider>,
    /// Whether pointers hit it. The hit is on the terrain's entity, with the
    /// [`ScatterInstance`](crate::scatter::ScatterInstance) as its extra data.
    pub pickable: bool,
    /// It stays true in a level, which cannot hold the closure.
    has_mask_fn: bool,
    #[reflect(ignore, clone)]
    pub(in crate::scatter) mask_fn: InCode<MaskFn>,
}

/// The solid part of a [`ScatterKind`], before an instance's scale.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// let trunk = ScatterCollider::Trunk { radius: 0.3, height: 8.0 };
/// let pines = ScatterKind::from_plant("Pines", Plant::Conifer, 2).with_collider(trunk);
/// ```
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub enum ScatterCollider {
    /// A cylinder that stands on the model's origin.
    Trunk {
        /// Half its width.
        radius: f32,
        /// From the ground up.
        height: f32,
    },
    /// The convex hull of the model's simplest level. A server must be able to load its meshes.
    #[default]
    Hull,
}

impl Default for ScatterKind {
    fn default() -> Self {
        Self::from_plant("Conifer", Plant::Conifer, 1)
    }
}

impl ScatterKind {
    /// The most models of one kind.
    pub const MAX_MODELS: usize = 8;

    /// One for every 100 square units, at least 4 apart, on any ground, and drawn up to 2000 away.
    pub fn new(name: impl Into<String>, model: ScatterModel) -> Self {
        Self {
            name: name.into(),
            models: vec![model],
            density: 0.01,
            spacing: 4.0,
            heights: Band::ALL,
            slopes: Band::ALL,
            layers: Vec::new(),
            water_distance: Band::ALL,
            clumping: 0.0,
            clump_size: 100.0,
            mask: None,
            scale: 0.8..=1.2,
            turn: 0.0..=360.0,
            lean: 0.0..=0.0,
            align: 0.0,
            sway: 0.0,
            range: 2000.0,
            impostor_distance: None,
            collider: None,
            pickable: false,
            has_mask_fn: false,
            mask_fn: default(),
        }
    }

    /// A generated plant in this many `varieties`, with a spacing, sizes, sway, range and collider to suit it.
    pub fn from_plant(name: impl Into<String>, plant: Plant, varieties: u32) -> Self {
        let models = (0..varieties.min(Self::MAX_MODELS as u32)).map(|seed| ScatterModel::plant(plant, seed));
        let kind = Self::new(name, default()).with_models(models.collect());
        let tree = |kind: Self, radius: f32| {
            let trunk = ScatterCollider::Trunk { radius, height: 8.0 };
            kind.with_lean(0.0..=3.0).with_sway(1.0).with_range(5000.0).with_collider(trunk)
        };
        match plant {
            Plant::Conifer => tree(kind, 0.26).with_scale(0.55..=1.2),
            Plant::Broadleaf => tree(kind, 0.34).with_spacing(6.0).with_density(0.005).with_scale(0.65..=1.2),
            Plant::Bush => {
                kind.with_spacing(2.0).with_scale(0.5..=1.3).with_align(0.4).with_sway(2.0).with_range(500.0)
            }
            Plant::Rock => kind
                .with_spacing(3.0)
                .with_scale(0.25..=1.4)
                .with_lean(0.0..=15.0)
                .with_align(1.0)
                .with_range(600.0)
                .with_collider(ScatterCollider::Hull),
        }
    }

    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn with_layers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { layers: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Multiplies the density by a closure's answer, from 0 to 1. It is given x and z as the terrain's source
    /// has them, runs on any thread, and must always give the same answer for the same point.
    ///
    /// A level cannot hold it: spawn the level together with a `Scatter` that has this kind.
    #[must_use]
    pub fn with_mask_fn(self, mask: impl Fn(DVec2) -> f32 + Send + Sync + 'static) -> Self {
        Self { has_mask_fn: true, mask_fn: InCode(Some(Arc::new(mask))), ..self }
    }

    builders! {
        with_models => models: Vec<ScatterModel>,
        with_density => density: f32,
        with_spacing => spacing: f32,
        with_heights => heights: Band,
        with_slopes => slopes: Band,
        with_water_distance => water_distance: Band,
        with_clumping => clumping: f32,
        with_clump_size => clump_size: f32,
        with_mask => mask: Handle<Image>,
        with_scale => scale: RangeInclusive<f32>,
        with_turn => turn: RangeInclusive<f32>,
        with_lean => lean: RangeInclusive<f32>,
        with_align => align: f32,
        with_sway => sway: f32,
        with_range => range: f32,
        with_impostor_distance => impostor_distance: f32,
        with_collider => collider: ScatterCollider,
        with_pickable => pickable: bool,
    }

    pub(in crate::scatter) fn used_models(&self) -> &[ScatterModel] {
        &self.models[..self.models.len().min(Self::MAX_MODELS)]
    }

    pub(in crate::scatter) fn usable_range(&self) -> f32 {
        within(self.range, 0.0..=100_000.0)
    }

    /// Its ends, in either order.
    pub(in crate::scatter) fn usable_scale(&self) -> Vec2 {
        vec2(*self.scale.start(), *self.scale.end()).map(|scale| within(scale, 1e-4..=1e4))
    }

    pub(in crate::scatter) fn lacks_mask_fn(&self) -> bool {
        self.has_mask_fn && self.mask_fn.0.is_none()
    }

    /// Takes from the game's own kind what a level could not hold.
    pub(in crate::scatter) fn restore_code(&mut self, own: &Self) {
        if self.lacks_mask_fn() {
            self.mask_fn = own.mask_fn.clone();
        }
        if self.models.iter().any(ScatterModel::lacks_code) {
            self.models.clone_from(&own.models);
        }
    }
}
